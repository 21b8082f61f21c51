// Shows that a scan meets its terms in order. A thread's own come in a row, then those of the next
// thread, and after all the threads come those of the next turn. So the terms up to a point are
// those of earlier turns, of earlier threads in its turn, and its thread's own so far, which are
// the three sums that its code adds.
#include "verify/nest/checker.h"

static bool runs_in_order(const Checker *checker, int loop) {
  static const PartRole roles[] = {PART_UNROLLED, PART_THREAD, PART_SERIAL};
  const Nest *nest = checker->nest;
  int64_t weight = 1;
  for (int at = 0; at < COUNT_OF(roles); at++) {
    const Mask parts = checker->of_loop[loop] & checker->roles[roles[at]];
    if (!parts) continue;
    const int part = next_bit(parts, 0);
    if (parts != bit(part) ||
        form_coefficient_of(nest->loops.items[loop].parts, nest->first_part + part) != weight)
      return false;
    weight *= part_size(nest, part);
  }
  return true;
}

sw_status check_scan(Checker *checker, const Node *node, const Value *value) {
  const Nest *nest = checker->nest;
  const Form along = value->coordinates[node->axis];
  const bool is_digit = along.count == 1 && !along.constant && along.terms->coefficient == 1 &&
                        along.terms->atom < nest->body.digit_count;
  TRY(rely_on(checker, PROOF_REDUCTIONS,
              is_digit && nest->body.whole == bit(along.terms->atom) && !nest->body.partial,
              "its coordinate may not count its terms"));
  for (int axis = 0; axis < node->layout.rank; axis++)
    TRY(rely_on(checker, PROOF_REDUCTIONS,
                axis == node->axis ||
                    !(form_digit_mask(checker, value->coordinates[axis]) & nest->body.whole),
                "its other coordinates move with its terms"));
  TRY(require_that(checker, PROOF_REDUCTIONS,
                   runs_in_order(checker, checker->loop_of[along.terms->atom]),
                   "its threads and turns do not meet its terms in order"));
  int loops = 0;
  EACH (statement, nest->statements) loops += statement->kind == STATEMENT_BEGIN;
  TRY(rely_on(checker, PROOF_REDUCTIONS, loops <= 1,
              "its carry may pass from one serial loop into another"));
  return check_operand(checker, 0, value->operands->value, value->coordinates);
}
