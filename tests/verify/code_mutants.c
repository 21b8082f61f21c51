// The verifier accepts no fault in Code that changes what a kernel does.
#include "mutations.h"
#include "specimens.h"
#include "support/features.h"
#include "tokens.h"

#include <criterion/criterion.h>

enum { FAULTS_AN_OPCODE = 3 }; // in each program

typedef struct {
  int planted, accepted, run, harmful;
} Tally;

typedef struct {
  int step, place;
} Site;

static const char *const opcode_names[] = {
#define X(NAME, name, ...) #name,
    OPCODES(X)
#undef X
};

static Subject subject;
static Cells outcome;
static Tally total, tallies[OPCODE_COUNT];

static void clean_up(void) { subject_free(&subject); }
TestSuite(code_mutants, .fini = clean_up);

static bool is_scaled(void) { return test_cases(1) > 1; }

static const char *find_fault(void) {
  const Compilation *compilation = &subject.compilation;
  return machine_find_fault(&subject.graph, &compilation->program, compilation->codes, &outcome);
}

// Whatever is accepted is run. What is refused is run only to show that such faults do harm, which
// takes a few of each kind; a scaled test runs them all, for its figures.
static void judge(Opcode opcode, int step, int place) {
  const bool accepted = subject_verify_code(&subject) == SW_OK;
  const bool runs = accepted || tallies[opcode].harmful < 3 || is_scaled();
  const char *fault = runs ? find_fault() : NULL;
  for (Tally *tally = &total; tally; tally = tally == &total ? &tallies[opcode] : NULL) {
    tally->planted++;
    tally->accepted += accepted;
    tally->run += runs;
    tally->harmful += fault != NULL;
  }
  if (fault && accepted)
    cr_expect_fail("after a fault in instruction %d (%s) of step %d, the verifier accepts code in "
                   "which %s\n%s",
                   place, opcode_names[opcode], step, fault, subject_describe(&subject));
}

static void plant_faults(Dice *dice, Opcode opcode) {
  Code *codes = subject.compilation.codes;
  Arena scratch = {0};
  VECTOR(Site) sites = {0};
  for (int step = 0; step < subject.compilation.program.steps.count; step++)
    for (int place = 0; place < codes[step].instructions.count; place++)
      if (codes[step].instructions.items[place].opcode == opcode)
        PUSH(&scratch, sites, (Site){step, place});
  // An opcode that few programs have gets more faults in each.
  const bool rare = tallies[opcode].planted * OPCODE_COUNT * 2 < total.planted;
  const bool idle = opcode == CODE_KERNEL || opcode == CODE_STATEMENT;
  for (int left = idle ? 1 : FAULTS_AN_OPCODE * (rare ? 4 : 1); sites.count && left; left--) {
    const Site site = sites.items[roll(dice, sites.count)];
    const Code original = codes[site.step];
    codes[site.step] = mutate_code(&scratch, dice, &original, site.place);
    judge(opcode, site.step, site.place);
    codes[site.step] = original;
  }
  arena_free(&scratch);
}

// The first opcode in which no fault has done harm yet. A statement's heading can do none.
static const char *harmless_opcode(void) {
  for (Opcode opcode = 0; (int)opcode < OPCODE_COUNT; opcode++)
    if (!(opcode == CODE_STATEMENT ? tallies[opcode].planted : tallies[opcode].harmful))
      return opcode_names[opcode];
  return NULL;
}

static void plant_everywhere(uint64_t seed) {
  const Compilation *compilation = &subject.compilation;
  outcome = (Cells){.arena = &subject.arena};
  const char *fault =
      machine_run_code(&subject.graph, &compilation->program, compilation->codes, &outcome);
  if (fault) cr_assert_fail("in proved code %s\n%s", fault, subject_describe(&subject));
  Dice dice = {seed};
  for (Opcode opcode = 0; (int)opcode < OPCODE_COUNT; opcode++) plant_faults(&dice, opcode);
}

// Graphs large enough to tile are slow to run. So the quick test takes one only for a feature that
// it has not met, and makes up the number with tiny ones. A scaled test takes both in turn.
Test(code_mutants, none_that_changes_behaviour_is_accepted) {
  const int wanted = test_cases(10000);
  Features features = {
      .blas = 1, .cleared = 1, .two_passes = !is_scaled()}; // which Code does not show
  for (uint64_t seed = test_seed() + 1;
       total.planted < wanted || harmless_opcode() || features_missing(&features); seed++) {
    if (seed - test_seed() > 4000 + (uint64_t)wanted)
      cr_assert_fail("never reached: %s",
                     harmless_opcode() ? harmless_opcode() : features_missing(&features));
    choose_specimen(&subject, seed);
    Features own = {0};
    features_count(&own, &subject.graph, subject_compile(&subject));
    if ((is_scaled() && total.planted < wanted) || features_novelty(&features, &own, 1)) {
      features_count(&features, &subject.graph, &subject.compilation.program);
      plant_everywhere(seed);
    }
    if (total.planted >= wanted && !harmless_opcode()) continue;
    subject_random(&subject, seed, (GraphScale){.elements = 60}, false);
    subject_compile(&subject);
    plant_everywhere(seed);
  }
  for (int opcode = 0; opcode <= OPCODE_COUNT; opcode++) {
    const Tally *tally = opcode < OPCODE_COUNT ? &tallies[opcode] : &total;
    cr_log_info("%-15s %7d planted, %6d accepted, %7d run, %7d harmful",
                opcode < OPCODE_COUNT ? opcode_names[opcode] : "all", tally->planted,
                tally->accepted, tally->run, tally->harmful);
  }
}
