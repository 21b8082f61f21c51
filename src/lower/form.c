#include "lower/form.h"

#include "base/integer.h"

Form form_term(Arena *arena, int atom, int64_t coefficient) {
  return form_add_term(arena, form_constant(0), atom, coefficient);
}

Form form_add(Arena *arena, Form a, int64_t scale, Form b) {
  a.constant += scale * b.constant;
  if (!scale || !b.count) return a;
  Term *terms = NEW(arena, Term, a.count + b.count);
  int count = 0;
  for (int i = 0, j = 0; i < a.count || j < b.count;) {
    const bool from_a = j == b.count || (i < a.count && a.terms[i].atom <= b.terms[j].atom);
    Term term = from_a ? a.terms[i++] : (Term){b.terms[j].atom, 0};
    if (j < b.count && b.terms[j].atom == term.atom)
      term.coefficient += scale * b.terms[j++].coefficient;
    if (term.coefficient) terms[count++] = term;
  }
  return (Form){terms, count, a.constant};
}

Form form_add_term(Arena *arena, Form a, int atom, int64_t coefficient) {
  const Term term = {atom, 1};
  return form_add(arena, a, coefficient, (Form){&term, 1, 0});
}

int64_t form_coefficient(Form form, int atom) {
  for (int at = 0; at < form.count; at++)
    if (form.terms[at].atom == atom) return form.terms[at].coefficient;
  return 0;
}

bool form_same_terms(Form a, Form b) {
  if (a.count != b.count) return false;
  for (int at = 0; at < a.count; at++)
    if (a.terms[at].atom != b.terms[at].atom || a.terms[at].coefficient != b.terms[at].coefficient)
      return false;
  return true;
}

Range form_range(const Atoms *atoms, Form form) {
  Range range = {form.constant, form.constant};
  for (int at = 0; at < form.count; at++) {
    const int64_t reach = form.terms[at].coefficient * atom_top(atoms, form.terms[at].atom);
    *(reach < 0 ? &range.low : &range.high) += reach;
  }
  return range;
}

int64_t atom_top(const Atoms *atoms, int atom) { return atoms->items[atom].facts.top; }

Mask atom_digits(const Atoms *atoms, int atom) { return atoms->items[atom].facts.digits; }

Mask form_digits(const Atoms *atoms, Form form) {
  Mask digits = 0;
  for (int at = 0; at < form.count; at++) digits |= atom_digits(atoms, form.terms[at].atom);
  return digits;
}

bool form_is_linear(const Atoms *atoms, Form form) {
  return !form.count || atoms->items[form.terms[form.count - 1].atom].kind == ATOM_DIGIT;
}

bool form_reads_data(const Atoms *atoms, Form form) {
  for (int at = 0; at < form.count; at++)
    if (atoms->items[form.terms[at].atom].facts.reads_data) return true;
  return false;
}

double form_expansion(const Atoms *atoms, Form form) {
  double operations = 0;
  for (int at = 0; at < form.count; at++)
    operations += 1 + atoms->items[form.terms[at].atom].facts.expansion;
  return operations;
}
