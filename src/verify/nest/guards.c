// A guard has one of three jobs: it keeps a loop inside its size, keeps out threads past the last
// item, or picks one of the threads that share a result.
#include "base/integer.h"
#include "verify/nest/checker.h"

static int64_t weight_of(const Checker *checker, int part) {
  const Nest *nest = checker->nest;
  return form_coefficient_of(nest->loops.items[nest->parts.items[part].loop].parts,
                             nest->first_part + part);
}

int64_t counter_top(const Checker *checker, int loop, Mask parts) {
  int64_t top = 0;
  EACH_BIT (part, parts & checker->of_loop[loop])
    top += weight_of(checker, part) * (part_size(checker->nest, part) - 1);
  return top;
}

int64_t guarded_counter_top(const Checker *checker, int loop, Mask parts) {
  int64_t step = 0;
  EACH_BIT (part, parts & checker->of_loop[loop])
    step = greatest_common_divisor(step, weight_of(checker, part));
  const int64_t last = checker->nest->loops.items[loop].size - 1;
  return step ? minimum(counter_top(checker, loop, parts), last - last % step) : 0;
}

// The parts that the guard adds up, if it has nothing else; else 0.
static Mask guard_parts(const Checker *checker, const Guard *guard) {
  Mask parts = 0;
  for (int at = 0; at < guard->form.count; at++) {
    const int atom = guard->form.terms[at].atom;
    if (checker->nest->atoms.items[atom].kind != ATOM_PART || (parts & checker->atoms[atom].parts))
      return 0;
    parts |= checker->atoms[atom].parts;
  }
  return guard->form.constant ? 0 : parts;
}

int guarded_loop(const Checker *checker, const Guard *guard, Mask *parts) {
  const Nest *nest = checker->nest;
  *parts = guard_parts(checker, guard);
  if (!*parts) return -1;
  const int loop = nest->parts.items[next_bit(*parts, 0)].loop;
  bool exact = !(*parts & ~checker->of_loop[loop]) && guard->limit == nest->loops.items[loop].size;
  EACH_BIT (part, *parts)
    exact &= form_coefficient_of(guard->form, nest->first_part + part) == weight_of(checker, part);
  return exact ? loop : -1;
}

static bool is_idle_guard(const Checker *checker, const Guard *guard) {
  return guard->form.count == 1 && !guard->form.constant && guard->form.terms->coefficient == 1 &&
         checker->nest->atoms.items[guard->form.terms->atom].kind == ATOM_THREAD &&
         guard->limit == checker->items;
}

static bool is_leader_guard(const Checker *checker, const Guard *guard, Mask sharing) {
  bool positive = guard->form.count > 0;
  for (int at = 0; at < guard->form.count; at++) positive &= guard->form.terms[at].coefficient > 0;
  return positive && guard->limit == 1 && sharing && guard_parts(checker, guard) == sharing;
}

sw_status require_harmless(Checker *checker, const Guards *guards, Mask parts, Mask sharing) {
  const int bits = checker->nest->index_bits;
  EACH (guard, *guards) {
    Mask guarded;
    const bool tail = guarded_loop(checker, guard, &guarded) >= 0 && !(guarded & ~parts);
    if (!tail && !is_idle_guard(checker, guard) && !is_leader_guard(checker, guard, sharing))
      return show_outside(checker, PROOF_COVERAGE, "a guarded index", sum_of(checker, guard->form),
                          (Interval){0, guard->limit - 1}, NULL);
    TRY(require_no_overflow(checker, guard->form, bits, 0));
  }
  return SW_OK;
}

sw_status require_idle_guard(Checker *checker, const Guards *guards) {
  bool present = checker->numbered_threads == checker->items;
  EACH (guard, *guards) present |= is_idle_guard(checker, guard);
  return rely_on(checker, PROOF_RACE, present, "threads past the last item are not shut out");
}

sw_status require_leader_guard(Checker *checker, const Guards *guards, Mask sharing) {
  bool present = !sharing;
  EACH (guard, *guards) present |= is_leader_guard(checker, guard, sharing);
  return rely_on(checker, PROOF_RACE, present, "every thread that shares a result writes it");
}

sw_status require_tail_guard(Checker *checker, const Guards *guards, int loop, Mask parts) {
  const Nest *nest = checker->nest;
  const int64_t size = nest->loops.items[loop].size;
  parts &= checker->of_loop[loop];
  bool present = counter_top(checker, loop, parts) < size;
  EACH (guard, *guards) {
    Mask guarded;
    present |=
        guarded_loop(checker, guard, &guarded) == loop && !(guarded & ~parts) &&
        guarded_counter_top(checker, loop, guarded) + counter_top(checker, loop, parts & ~guarded) <
            size;
  }
  if (present) return count_proved(checker, PROOF_BOUNDS);
  Sum counter = sum_of(checker, (Form){0});
  EACH_BIT (part, parts) counter.coefficients[nest->first_part + part] = weight_of(checker, part);
  return show_outside(checker, PROOF_BOUNDS, "a loop's counter", counter, (Interval){0, size - 1},
                      guards);
}
