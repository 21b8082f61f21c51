#include "base/integer.h"
#include "verify/nest/checker.h"

static void add_product(Checker *checker, int64_t *total, int64_t a, int64_t b) {
  *total = checked_add(*total, checked_multiply(a, b, &checker->overflow), &checker->overflow);
}

Sum sum_of(Checker *checker, Form form) {
  Sum sum = {NEW(checker->arena, int64_t, checker->nest->atoms.count), 0};
  sum_add_form(checker, &sum, 1, form);
  return sum;
}

void sum_add_form(Checker *checker, Sum *sum, int64_t scale, Form form) {
  add_product(checker, &sum->constant, scale, form.constant);
  for (int at = 0; at < form.count; at++)
    add_product(checker, &sum->coefficients[form.terms[at].atom], scale,
                form.terms[at].coefficient);
}

Sum sum_difference(Checker *checker, Sum a, Sum b) {
  const int count = checker->nest->atoms.count;
  Sum difference = {COPY(checker->arena, int64_t, a.coefficients, count), a.constant};
  add_product(checker, &difference.constant, -1, b.constant);
  for (int atom = 0; atom < count; atom++)
    if (b.coefficients[atom])
      add_product(checker, &difference.coefficients[atom], -1, b.coefficients[atom]);
  return difference;
}

void sum_expand(Checker *checker, Sum *sum) {
  const Atom *atoms = checker->nest->atoms.items;
  for (int atom = checker->nest->atoms.count - 1; atom >= 0; atom--) {
    const int64_t coefficient = sum->coefficients[atom];
    if (!coefficient || atoms[atom].kind != ATOM_REMAINDER) continue;
    const Atom *quotient = &atoms[atoms[atom].source];
    sum->coefficients[atom] = 0;
    sum_add_form(checker, sum, coefficient, quotient->operand);
    add_product(checker, &sum->coefficients[atoms[atom].source], coefficient, -quotient->size);
  }
}

bool sum_is_multiple(const Checker *checker, Sum sum, int64_t modulus) {
  for (int atom = 0; atom < checker->nest->atoms.count; atom++)
    if (sum.coefficients[atom] && (!modulus || sum.coefficients[atom] % modulus)) return false;
  return !checker->overflow && (modulus ? sum.constant % modulus : sum.constant) == 0;
}

// A linear form on a box has its extremes at corners.
Interval sum_interval(Checker *checker, Sum sum) {
  Interval interval = {sum.constant, sum.constant};
  for (int atom = 0; atom < checker->nest->atoms.count; atom++) {
    const int64_t coefficient = sum.coefficients[atom];
    if (coefficient)
      add_product(checker, coefficient < 0 ? &interval.low : &interval.high, coefficient,
                  checker->atoms[atom].top);
  }
  return interval;
}

int64_t sum_numbering(Checker *checker, Sum sum, int first, Mask members, int64_t unit) {
  for (int atom = 0; atom < checker->nest->atoms.count; atom++)
    if (sum.coefficients[atom] &&
        (atom < first || atom >= first + 64 || !has(members, atom - first)))
      return 0;
  int64_t count = 1;
  while (members) {
    const int64_t weight = checked_multiply(count, unit, &checker->overflow);
    int next = next_bit(members, 0);
    while (next >= 0 && sum.coefficients[first + next] != weight)
      next = next_bit(members, next + 1);
    if (next < 0) return 0;
    members &= ~bit(next);
    count =
        checked_multiply(count, checker->nest->atoms.items[first + next].size, &checker->overflow);
  }
  return sum.constant || checker->overflow ? 0 : count;
}

bool forms_have_same_terms(Form a, Form b) {
  bool same = a.count == b.count;
  for (int at = 0; same && at < a.count; at++)
    same =
        a.terms[at].atom == b.terms[at].atom && a.terms[at].coefficient == b.terms[at].coefficient;
  return same;
}

int64_t form_coefficient_of(Form form, int atom) {
  int64_t coefficient = 0;
  for (int at = 0; at < form.count; at++)
    if (form.terms[at].atom == atom) coefficient += form.terms[at].coefficient;
  return coefficient;
}
