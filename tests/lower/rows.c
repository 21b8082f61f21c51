// Which schedules store their results a row at a time.
#include "support/subject.h"

#include <criterion/criterion.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(rows, .fini = clean_up);

// Of the schedules that read a tile, store from registers and have several rows to store.
typedef struct {
  int at_once, in_a_loop, written_out;
} Tally;

static void tally_nest(Tally *tally, const Nest *nest) {
  const Window *result = &nest->windows.items[nest->store_accesses->window];
  if (result->shared || !nest->shared_bytes) return;
  if (!nest_parts(nest, PART_SERIAL)) {
    tally->at_once += result->rows.count > 0;
    return;
  }
  ++*(nest->unrolls_turns ? &tally->written_out : &tally->in_a_loop);
  cr_expect_eq(result->slots, result->run, "it has registers for more than one row");
  EACH (window, nest->windows)
    cr_expect(nest->unrolls_turns || window->shared || !window_is_resident(nest, window),
              "a turn picks its registers at run time");
  const Statement *last = nest->statements.items + nest->statements.count - 1;
  cr_expect_eq(last[-3].kind, STATEMENT_BEGIN, "a turn does more than compute and store");
}

// Adds a transposed matrix to a costly function of a tensor with this layout.
static Tally tally_schedules(const char *layout) {
  Tally tally = {0};
  for (int choice = 0; choice < 100; choice++) {
    subject_parse(&subject,
                  "inputs:\n"
                  "- {name: a, dtype: f16, shape: [1001, 1000], strides: [1, 1001]}\n"
                  "- {name: b, dtype: f16, %s}\n"
                  "nodes: [{name: c, op: erf, in: b}, {name: sum, op: add, in: [a, c]},\n"
                  "        {name: out, op: restride, in: sum, strides: [1000, 1]}]\n"
                  "outputs: [out]",
                  layout);
    subject.options.choice = choice;
    const Program *program = subject_compile(&subject);
    EACH_NEST (nest, program) tally_nest(&tally, nest);
  }
  return tally;
}

Test(rows, turns_are_written_out_where_an_operand_waits_in_registers) {
  const Tally tally = tally_schedules("shape: [1001, 1000]");
  cr_expect_gt(tally.written_out, 0);
  cr_expect_eq(tally.at_once, 0);
}

Test(rows, turns_stay_a_loop_where_every_operand_waits_in_a_tile) {
  const Tally tally = tally_schedules("shape: [1001, 1000], strides: [1, 1001]");
  cr_expect_gt(tally.in_a_loop, 0);
  cr_expect_eq(tally.at_once, 0);
}

Test(rows, work_that_the_rows_share_is_not_done_again_for_each) {
  cr_expect_gt(tally_schedules("shape: [1000]").at_once, 0);
}
