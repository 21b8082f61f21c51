// The verifier accepts no planted fault that changes what a program does.
#include "mutations.h"
#include "specimens.h"
#include "support/features.h"
#include "support/subject.h"
#include "tokens.h"
#include "verify/nest/checker.h"

#include <criterion/criterion.h>

enum { MOST_MUTATIONS = 80, TRIES_A_PROGRAM = 8 };

typedef struct {
  int planted, harmful;
} Tally;

static Subject subject;
static Cells reference;
static Tally total, tallies[MOST_MUTATIONS];
static Features features;

static void clean_up(void) { subject_free(&subject); }
TestSuite(mutants, .fini = clean_up);

static const char *find_fault(void) {
  if (!reference.arena) reference = reference_run(&subject.arena, &subject.graph);
  return machine_find_fault(&subject.graph, &subject.compilation.program, NULL, &reference);
}

static void judge(int kind) {
  const sw_status verdict = subject_verify(&subject);
  const char *fault = find_fault();
  total.planted++;
  tallies[kind].planted++;
  total.harmful += fault != NULL;
  tallies[kind].harmful += fault != NULL;
  if (fault && verdict == SW_OK)
    cr_expect_fail("after %s the verifier accepts a program in which %s\n%s",
                   mutation_at(kind)->name, fault, subject_describe(&subject));
}

// The kind that has done no harm yet, or -1.
static int harmless_kind(void) {
  int kind = mutation_count() - 1;
  while (kind >= 0 && tallies[kind].harmful) kind--;
  return kind;
}

// Once there are `enough`, it only fills in the features and the kinds of fault still missing.
static void plant_faults(uint64_t seed, bool enough) {
  Program *program = subject_lower(&subject);
  if (subject_verify(&subject) != SW_OK) return;
  Features own = {0};
  features_count(&own, &subject.graph, program);
  enough &= !features_novelty(&features, &own, 1);
  if (!enough) {
    features_count(&features, &subject.graph, program);
    const char *fault = find_fault();
    if (fault) cr_assert_fail("in a proved program %s\n%s", fault, subject_describe(&subject));
  }
  Dice dice = {seed};
  Mutator mutator = {&subject.arena, &dice, &subject.graph, .program = program};
  for (int kind = 0; kind < mutation_count(); kind++) {
    // A kind that few programs have a place for is tried in all of them.
    const bool rare = tallies[kind].planted * mutation_count() * 3 < total.planted * 2;
    const bool due = rare || roll(&dice, mutation_count()) < TRIES_A_PROGRAM;
    if (enough ? tallies[kind].harmful : !due) continue;
    if (mutator_aim(&mutator) && mutation_at(kind)->plant(&mutator)) judge(kind);
    mutator_undo(&mutator);
  }
}

static void choose_subject(uint64_t seed) {
  choose_specimen(&subject, seed);
  reference = (Cells){0};
}

Test(mutants, none_that_changes_behaviour_is_accepted) {
  cr_assert_leq(mutation_count(), MOST_MUTATIONS);
  const int wanted = test_cases(400);
  for (uint64_t seed = test_seed();
       total.harmful < wanted || harmless_kind() >= 0 || features_missing(&features); seed++) {
    if (seed - test_seed() > 2000 + (uint64_t)wanted)
      cr_assert_fail("never reached: %s", harmless_kind() >= 0 ? mutation_at(harmless_kind())->name
                                                               : features_missing(&features));
    choose_subject(seed);
    plant_faults(seed, total.harmful >= wanted);
  }
  for (int kind = 0; kind < mutation_count(); kind++)
    cr_log_info("%-22s %6d planted, %6d harmful", mutation_at(kind)->name, tallies[kind].planted,
                tallies[kind].harmful);
  cr_log_info("%d planted, %d harmful", total.planted, total.harmful);
}

// Mutations index without looking.
static bool is_well_formed(const Mutator *mutator) {
  Proofs proofs = {0};
  Checker checker = {.graph = mutator->graph,
                     .program = mutator->program,
                     .error = &subject.error,
                     .proofs = &proofs,
                     .step = "",
                     .nest = mutator->nest};
  return mutator->nest->statements.count && check_structure(&checker) == SW_OK;
}

// Plants up to three faults in one nest, each of which may hide the one before. Returns whether the
// verifier accepts the result.
static bool plant_until_accepted(Mutator *mutator, Text *names) {
  if (!mutator_aim(mutator)) return false;
  for (int count = 0; count < 3; count++) {
    const Mutation *mutation = mutation_at(roll(mutator->dice, mutation_count()));
    if (!mutation->plant(mutator)) return false;
    text_printf(names, " %s", mutation->name);
    if (subject_verify(&subject) == SW_OK) return true;
    if (mutation->moves_nests || !is_well_formed(mutator)) return false;
  }
  return false;
}

// Verifying is a hundred times as fast as running. So this runs only what is accepted, and keeps
// it: a walk through programs that lowering would never make.
Test(mutants, every_program_on_a_walk_through_the_accepted_ones_is_right) {
  enum { ATTEMPTS = 1500, KEPT = 24, RUN_EVERY = 8 };
  int tried = 0, accepted = 0;
  for (uint64_t seed = test_seed() + 1; seed <= test_seed() + (uint64_t)test_cases(20); seed++) {
    choose_subject(seed);
    Dice dice = {seed};
    Mutator mutator = {&subject.arena, &dice, &subject.graph, .program = subject_lower(&subject)};
    Text history = {.arena = &subject.arena};
    for (int attempt = 0, kept = 0; attempt < ATTEMPTS && kept < KEPT; attempt++, tried++) {
      Text names = {.arena = &subject.arena};
      if (!plant_until_accepted(&mutator, &names)) {
        mutator_undo(&mutator);
        continue;
      }
      accepted++;
      mutator.changes.count = 0;
      text_add(&history, names.bytes);
      const char *fault = ++kept % RUN_EVERY ? NULL : find_fault();
      if (fault)
        cr_assert_fail("after%s the verifier accepts a program in which %s\n%s", history.bytes,
                       fault, subject_describe(&subject));
    }
  }
  cr_log_info("%d tried, %d accepted", tried, accepted);
  cr_expect_gt(accepted, 0);
}

// Changes one node. Returns false if it has nothing to change.
static bool misread(Dice *dice, Node *nodes, Node *node) {
  Layout *layout = &node->layout;
  const int a = roll(dice, layout->rank + !layout->rank),
            b = roll(dice, layout->rank + !layout->rank);
  if (node->kind == NODE_WRITE && one_in(dice, 2)) {
    node->kind = NODE_RESHAPE;
  } else if (node->kind == NODE_REMAP && one_in(dice, 2)) {
    node->start += ONE_OF(dice, int, 1, -1);
  } else if (node->kind == NODE_REMAP) {
    node->edge = node->edge == EDGE_WRAP ? EDGE_CLAMP : EDGE_WRAP;
  } else if (node_is_view(node) || node->kind == NODE_INPUT) {
    const int64_t stride = layout->strides[a];
    if (one_in(dice, 3)) layout->offset += ONE_OF(dice, int, 1, -1, 4);
    layout->strides[a] = one_in(dice, 2) ? layout->strides[b] : stride / 2;
    if (one_in(dice, 2)) layout->strides[b] = stride;
  } else if (node->operand_count) {
    int *operands = COPY(&subject.arena, int, node->operands, node->operand_count);
    int *operand = &operands[roll(dice, node->operand_count)];
    const int other = roll(dice, (int)(node - nodes));
    if (!layout_same_shape(&nodes[other].layout, &nodes[*operand].layout)) return false;
    *operand = other;
    node->operands = operands;
  }
  return node->kind == NODE_INPUT || node->operand_count;
}

// Here the kernel and its certificate agree in everything, as after a mistake in an early pass.
Test(mutants, no_program_of_a_slightly_different_graph_is_accepted) {
  int harmful = 0, lowered = 0;
  for (uint64_t seed = test_seed(); harmful < test_cases(150); seed++) {
    subject_random(&subject, seed, (GraphScale){.elements = seed % 4 ? 150 : 1500}, false);
    reference = (Cells){0};
    Dice dice = {seed};
    for (int attempt = 0; attempt < 4; attempt++) {
      Graph other = subject.graph;
      Node *nodes = other.nodes.items =
          COPY(&subject.arena, Node, other.nodes.items, other.nodes.count);
      if (!misread(&dice, nodes, &nodes[roll(&dice, other.nodes.count)]) ||
          lower(&subject.arena, &other, &subject.options, &subject.compilation.program,
                &subject.error) != SW_OK)
        continue;
      const sw_status verdict = subject_verify(&subject);
      const char *fault = find_fault();
      lowered++;
      harmful += fault != NULL;
      if (fault && verdict == SW_OK)
        cr_expect_fail("the verifier accepts a program in which %s\n%s", fault,
                       subject_describe(&subject));
    }
  }
  cr_log_info("%d lowered, %d harmful", lowered, harmful);
}
