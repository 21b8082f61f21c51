// Shows that the combine of a scan leaves in `before` all the terms ahead of the thread's own, and
// adds those of this turn to `carry`.
//
// `before` starts as the carry. Then the totals are joined as in any combine, a few bits of the
// thread's number at a time, and from the lowest bit up. Just ahead of each such step, a total is
// that of a run of neighbouring threads. `before` then takes in the runs of the step that lie below
// the thread's own. `Walker.preceded` has the bits for which it has done so.
#include "verify/code/walker.h"

enum { UNSTARTED, CARRY_TAKEN, CARRY_PASSED };

bool scan_is_complete(const Walker *walker) { return walker->carried == CARRY_PASSED; }

static bool is_update(const Effect *effect, Opcode opcode, Form result, Symbolic value) {
  return effect->opcode == opcode && forms_equal(effect->slot, result) &&
         symbolics_equal(effect->value, value) &&
         (opcode == CODE_WRITE || effect->function == FUNCTION_ADD);
}

// The effect happens where the run `earlier` lies below the thread's, of `runs` that lie `spacing`
// threads apart.
static void require_below(Walker *walker, const Effect *effect, Form earlier, int spacing,
                          int runs) {
  Symbols *symbols = walker->symbols;
  Facts below = {0};
  add_less(symbols, &below, earlier,
           remainder_of(symbols, quotient(symbols, walker->thread, spacing), runs));
  require_guarded(walker, PROOF_REDUCTIONS, effect, &below);
}

static bool takes_earlier_runs(Walker *walker, const Effect *effect) {
  const int left = combine_bits_left(walker), spacing = left & -left;
  const bool shared = walker->step == TAKE_FIRST;
  if (!left || walker->preceded != walker->joined || (!shared && walker->step != PUBLISH))
    return false;
  const int runs = shared ? left / spacing + 1 : 2;
  IntVector loops = open_loops(walker);
  Form result, earlier;
  if (!take_counter(walker, &loops, runs - 1, &earlier) || !over_results(walker, loops, &result))
    return false;
  require_below(walker, effect, earlier, spacing, runs);
  walker->preceded |= spacing * (runs - 1);
  const int total = walker->totals[walker->statement->target];
  return is_update(effect, CODE_ACCUMULATE, result,
                   shared ? combine_published(walker, result, earlier)
                          : element_now(walker, total, result, spacing));
}

static bool advances(Walker *walker, const Effect *effect) {
  const int value = walker->statement->target;
  const bool on_carry = effect->array == walker->carries[value];
  const bool on_before = effect->array == walker->befores[value];
  if (walker->carried == CARRY_TAKEN && on_before) return takes_earlier_runs(walker, effect);
  if (walker->carried == CARRY_TAKEN && !on_carry) {
    check_combine_effect(walker, effect);
    return !(walker->joined & ~walker->preceded);
  }
  Form result;
  if (effect->facts.count || !over_results(walker, open_loops(walker), &result)) return false;
  if (walker->carried++ == UNSTARTED)
    return on_before && is_update(effect, CODE_WRITE, result,
                                  element_now(walker, walker->carries[value], result, 0));
  return walker->carried == CARRY_PASSED && combine_is_complete(walker) &&
         is_update(effect, CODE_ACCUMULATE, result,
                   element_now(walker, walker->totals[value], result, 0));
}

void check_scan_effect(Walker *walker, const Effect *effect) {
  oblige(walker, PROOF_REDUCTIONS, advances(walker, effect),
         "a thread may not take in each of the terms ahead of its own once");
}
