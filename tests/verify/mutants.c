// The verifier accepts no planted fault that changes what a program does.
#include "mutations.h"
#include "support/features.h"
#include "support/subject.h"
#include "tokens.h"

#include <criterion/criterion.h>

enum { MOST_MUTATIONS = 64, TRIES_A_PROGRAM = 8 };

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
  return machine_find_fault(&subject.graph, &subject.compilation.program, &reference);
}

static void judge(int kind) {
  const sw_status verdict = subject_verify(&subject);
  const char *fault = find_fault();
  total.planted++;
  tallies[kind].planted++;
  total.harmful += fault != NULL;
  tallies[kind].harmful += fault != NULL;
  if (fault && verdict == SW_OK)
    cr_expect_fail("after %s the verifier accepts a program in which %s\n%s", mutations[kind].name,
                   fault, subject_describe(&subject));
}

// The kind that has done no harm yet, or -1.
static int harmless_kind(void) {
  int kind = mutation_count - 1;
  while (kind >= 0 && tallies[kind].harmful) kind--;
  return kind;
}

// Once there are `enough`, it only fills in the features and the kinds of fault still missing.
static void plant_faults(uint64_t seed, bool enough) {
  Program *program = subject_lower(&subject);
  if (subject_verify(&subject) != SW_OK) return;
  reference = (Cells){0};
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
  for (int kind = 0; kind < mutation_count; kind++) {
    // A kind that few programs have a place for is tried in all of them.
    const bool rare = tallies[kind].planted * mutation_count * 3 < total.planted * 2;
    const bool due = rare || roll(&dice, mutation_count) < TRIES_A_PROGRAM;
    if (enough ? tallies[kind].harmful : !due) continue;
    if (mutator_aim(&mutator) && mutations[kind].plant(&mutator)) judge(kind);
    mutator_undo(&mutator);
  }
}

// Small random graphs seldom or never have these.
static const char *const special_graphs[] = {
    "inputs: [{name: x, dtype: f32, shape: [11000, 6]}]\n"
    "nodes: [{name: out, op: sum, in: x, dims: [0]}]",
    "inputs: [{name: x, dtype: f32, shape: [150, 7]}]\n"
    "nodes: [{name: out, op: softmax, in: x, dim: 1}]",
    "inputs: [{name: x, dtype: f16, shape: [3, 900]}]\n"
    "nodes: [{name: out, op: softmax, in: x, dim: 1}]",
    "inputs: [{name: x, dtype: f32, shape: [37, 45]}, {name: y, dtype: f32, shape: [45, 37]}]\n"
    "nodes: [{name: t, op: transpose, in: y, dims: [0, 1]}, {name: s, op: add, in: [t, x]},\n"
    "        {name: out, op: copy_, in: [x, s]}]"};

Test(mutants, none_that_changes_behaviour_is_accepted) {
  cr_assert_leq(mutation_count, MOST_MUTATIONS);
  const int wanted = test_cases(400);
  for (uint64_t seed = test_seed();
       total.harmful < wanted || harmless_kind() >= 0 || features_missing(&features); seed++) {
    if (seed - test_seed() > 2000 + (uint64_t)wanted)
      cr_assert_fail("never reached: %s", harmless_kind() >= 0 ? mutations[harmless_kind()].name
                                                               : features_missing(&features));
    const int special = (int)(seed % 32);
    if (special < COUNT_OF(special_graphs) && (special || seed % 512 == 0)) {
      subject_parse(&subject, "%s\noutputs: [out]", special_graphs[special]);
      subject.options.rank = (int)(scramble(seed) % 4 * seed);
    } else {
      const int64_t elements = seed % 8 ? 1100 + (int64_t)(scramble(seed) % 1500) : 200;
      subject_random(&subject, seed, (GraphScale){elements, .huge_strides = seed % 5 == 0}, true);
    }
    plant_faults(seed, total.harmful >= wanted);
  }
  for (int kind = 0; kind < mutation_count; kind++)
    cr_log_info("%-22s %6d planted, %6d harmful", mutations[kind].name, tallies[kind].planted,
                tallies[kind].harmful);
  cr_log_info("%d planted, %d harmful", total.planted, total.harmful);
}
