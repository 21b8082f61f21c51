// Two stages that are each right, but were made for different programs, are not right together.
#include "support/subject.h"
#include "tokens.h"

#include <criterion/criterion.h>

enum { CHOICES = 17 }; // four values in four orders, and the cost model's own

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(stages, .fini = clean_up);

// A cube, so that every order has the same digits and the same extent.
static const char tangle[] = "inputs:\n"
                             "  - {name: a, dtype: i32, shape: [5, 5, 5], strides: [1, 5, 25]}\n"
                             "  - {name: b, dtype: i32, shape: [5, 5, 5], strides: [25, 1, 5]}\n"
                             "  - {name: c, dtype: i32, shape: [5, 5, 5], strides: [5, 25, 1]}\n"
                             "nodes:\n"
                             "  - {name: ab, op: sub, in: [a, b]}\n"
                             "  - {name: abc, op: sub, in: [ab, c]}\n"
                             "  - {name: out, op: contiguous, in: abc}\n"
                             "outputs: [out]";

static Program staged(int choice) {
  subject.options.departures = DEPART_STAGE;
  subject.options.choice = choice;
  const Program program = *subject_lower(&subject);
  cr_assert_eq(program.steps.count, 2);
  return program;
}

Test(stages, a_stage_of_another_value_or_order_is_refused) {
  subject_parse(&subject, "%s", tangle);
  const Cells reference = reference_run(&subject.arena, &subject.graph);
  Program programs[CHOICES];
  for (int choice = 0; choice < CHOICES; choice++) programs[choice] = staged(choice);
  int harmful = 0;
  for (int pair = 0; pair < CHOICES * CHOICES; pair++) {
    const Program *first = &programs[pair / CHOICES], *second = &programs[pair % CHOICES];
    Step steps[] = {first->steps.items[0], second->steps.items[1]};
    // The buffers, and so the staging that is claimed, are either one's.
    for (int claim = 0; claim < 2; claim++) {
      Program *mixed = &subject.compilation.program;
      *mixed = claim ? *first : *second;
      mixed->steps.items = steps;
      const char *fault = machine_find_fault(&subject.graph, mixed, NULL, &reference);
      const bool accepted = subject_verify(&subject) == SW_OK;
      harmful += fault != NULL;
      if (fault && accepted) cr_expect_fail("in pair %d, which is accepted, %s", pair, fault);
      if (first == second) cr_expect(accepted, "%s", subject.error.message);
    }
  }
  cr_expect_gt(harmful, CHOICES * CHOICES);
}
