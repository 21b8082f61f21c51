// Arithmetic on linear forms. Results live in the arena.
#ifndef LOWER_FORM_H
#define LOWER_FORM_H

#include "kernel/form.h"

typedef struct {
  int64_t low, high;
} Range;

static inline Form form_constant(int64_t constant) { return (Form){.constant = constant}; }
Form form_term(Arena *arena, int atom, int64_t coefficient);
// a + scale * b
Form form_add(Arena *arena, Form a, int64_t scale, Form b);
Form form_add_term(Arena *arena, Form a, int atom, int64_t coefficient);
static inline Form form_shift(Form form, int64_t amount) {
  form.constant += amount;
  return form;
}

int64_t form_coefficient(Form form, int atom);
bool form_same_terms(Form a, Form b);
static inline bool form_equal(Form a, Form b) {
  return a.constant == b.constant && form_same_terms(a, b);
}

// The largest value of an atom. Lowering takes 0 for the least.
int64_t atom_top(const Atoms *atoms, int atom);
Range form_range(const Atoms *atoms, Form form);

// The digits that these depend on, through any atoms and values.
Mask atom_digits(const Atoms *atoms, int atom);
Mask form_digits(const Atoms *atoms, Form form);
// Whether it has no atoms but digits.
bool form_is_linear(const Atoms *atoms, Form form);
// Whether it depends on an index in the data.
bool form_reads_data(const Atoms *atoms, Form form);
// How many operations it has if every atom is written out in full wherever it is used. An atom uses
// its operand twice, as in `x - x / n * n`, so this doubles with each level of nesting.
double form_expansion(const Atoms *atoms, Form form);

#endif
