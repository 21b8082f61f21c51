#include "lower/index.h"

#include "base/integer.h"

#include <stdlib.h>

int index_atom(Algebra *algebra, Atom atom) {
  Atoms *atoms = algebra->atoms;
  for (int at = 0; at < atoms->count; at++) {
    const Atom *other = &atoms->items[at];
    if (other->kind == atom.kind && other->size == atom.size && other->source == atom.source &&
        form_equal(other->operand, atom.operand))
      return at;
  }
  const Form input = atom.kind == ATOM_REMAINDER ? atoms->items[atom.source].operand : atom.operand;
  atom.facts.top =
      atom.kind == ATOM_QUOTIENT ? form_range(atoms, input).high / atom.size : atom.size - 1;
  atom.facts.digits |= form_digits(atoms, input);
  atom.facts.reads_data |= form_reads_data(atoms, input);
  atom.facts.expansion = 2 * form_expansion(atoms, input);
  return PUSH(algebra->arena, *atoms, atom);
}

static int by_magnitude(const void *a, const void *b) {
  const Term *first = a, *second = b;
  const int64_t x = magnitude(first->coefficient), y = magnitude(second->coefficient);
  return x != y ? (x > y) - (x < y) : first->atom - second->atom;
}

// Asks to split the digit of `term` so that its fast half, with the terms below, stays under a
// factor of `common`. `least` is the form's least value, and `below` the span of those terms.
static void consider_split(Algebra *algebra, Term term, int64_t common, int64_t least,
                           int64_t below) {
  const Atoms *atoms = algebra->atoms;
  if (atoms->items[term.atom].kind != ATOM_DIGIT || !has(algebra->splittable, term.atom)) return;
  const int64_t step = magnitude(term.coefficient), size = atoms->items[term.atom].size;
  if (algebra->split_size || common % step || least % step + below >= step) return;
  const int64_t fast =
      greatest_common_divisor(greatest_common_divisor(common / step, size), least / step);
  if (fast == 1 || fast == size) return;
  algebra->split_digit = term.atom;
  algebra->split_size = fast;
}

// The largest factor g of `divisor` such that the form is g * (its large terms) + something in
// [0, g). The small terms then pass through a division untouched, and so do vectors along them.
static int64_t inner_factor(Algebra *algebra, Form form, int64_t divisor) {
  const Atoms *atoms = algebra->atoms;
  Term *terms = COPY(algebra->arena, Term, form.terms, form.count);
  qsort(terms, (size_t)form.count, sizeof *terms, by_magnitude);
  const Range range = form_range(atoms, form);
  int64_t common = divisor, below = range.high - range.low;
  for (int at = form.count - 1; at >= 0; at--) {
    below -= magnitude(terms[at].coefficient) * atom_top(atoms, terms[at].atom);
    consider_split(algebra, terms[at], common, range.low, below);
    common = greatest_common_divisor(common, terms[at].coefficient);
    if (range.low % common + below < common) return common;
  }
  return 1;
}

// Moves whole multiples of `divisor` to the quotient, leaving a least value in [0, divisor).
// Coefficients are truncated, so both halves have their extremes at the same corners as the form.
static Division take_multiples(Algebra *algebra, Form form, int64_t divisor) {
  Term *terms = NEW(algebra->arena, Term, form.count);
  Form quotient = {terms, 0, 0};
  for (int at = 0; at < form.count; at++)
    if (form.terms[at].coefficient / divisor)
      terms[quotient.count++] = (Term){form.terms[at].atom, form.terms[at].coefficient / divisor};
  const Form rest = form_add(algebra->arena, form, -divisor, quotient);
  quotient.constant = floor_divide(form_range(algebra->atoms, rest).low, divisor);
  return (Division){quotient, form_shift(rest, -divisor * quotient.constant)};
}

Division index_divide(Algebra *algebra, Form form, int64_t divisor) {
  Arena *arena = algebra->arena;
  const Division whole = take_multiples(algebra, form, divisor);
  if (form_range(algebra->atoms, whole.remainder).high < divisor) return whole;

  const int64_t factor = inner_factor(algebra, whole.remainder, divisor);
  const Division inner = take_multiples(algebra, whole.remainder, factor);
  const int64_t size = divisor / factor;
  const int quotient =
      index_atom(algebra, (Atom){.kind = ATOM_QUOTIENT, .size = size, .operand = inner.quotient});
  const int remainder =
      index_atom(algebra, (Atom){.kind = ATOM_REMAINDER, .size = size, .source = quotient});
  return (Division){form_add_term(arena, whole.quotient, quotient, 1),
                    form_add_term(arena, inner.remainder, remainder, factor)};
}

Form index_edge(Algebra *algebra, Form coordinate, Edge edge, int64_t size) {
  const Range range = form_range(algebra->atoms, coordinate);
  if (range.low >= 0 && range.high < size) return coordinate;
  if (size == 1) return form_constant(0);
  if (edge == EDGE_WRAP) return index_divide(algebra, coordinate, size).remainder;
  const Atom atom = {
      .kind = edge == EDGE_CLAMP ? ATOM_CLAMP : ATOM_REFLECT, .size = size, .operand = coordinate};
  return form_term(algebra->arena, index_atom(algebra, atom), 1);
}

// Undoes each division whose halves meet again as `divisor * quotient + remainder`.
static Form recombine(Algebra *algebra, Form form) {
  for (int at = form.count - 1; at >= 0; at--) {
    const Term term = form.terms[at];
    const Atom *atom = &algebra->atoms->items[term.atom];
    if (atom->kind != ATOM_REMAINDER) continue;
    const int64_t outer = form_coefficient(form, atom->source);
    if (outer % atom->size || outer / atom->size != term.coefficient) continue;
    form = form_add_term(algebra->arena, form, term.atom, -term.coefficient);
    form = form_add_term(algebra->arena, form, atom->source, -outer);
    form = form_add(algebra->arena, form, term.coefficient,
                    algebra->atoms->items[atom->source].operand);
    at = form.count;
  }
  return form;
}

Form index_element(Algebra *algebra, const Layout *layout, const Form *coordinates) {
  Form element = form_constant(layout->offset);
  for (int axis = 0; axis < layout->rank; axis++)
    element = form_add(algebra->arena, element, layout->strides[axis], coordinates[axis]);
  return recombine(algebra, element);
}

const Form *index_coordinates(Algebra *algebra, const Layout *layout, Form element) {
  Form *coordinates = NEW(algebra->arena, Form, layout->rank);
  for (Mask done = 0;;) {
    int slowest = -1;
    for (int axis = 0; axis < layout->rank; axis++)
      if (!has(done, axis) && layout->shape[axis] > 1 &&
          (slowest < 0 || layout->strides[axis] > layout->strides[slowest]))
        slowest = axis;
    if (slowest < 0) break;
    if (layout->strides[slowest] <= 0) return NULL;
    done |= bit(slowest);
    const Division division = index_divide(algebra, element, layout->strides[slowest]);
    const Range range = form_range(algebra->atoms, division.quotient);
    if (range.low < 0 || range.high >= layout->shape[slowest]) return NULL;
    coordinates[slowest] = division.quotient;
    element = division.remainder;
  }
  return form_equal(element, form_constant(0)) ? coordinates : NULL;
}
