// Index algebra. Division is avoided by splitting digits wherever cuts nest. Where they do not, it
// becomes two atoms: the quotient and the remainder of one non-negative form.
#ifndef LOWER_INDEX_H
#define LOWER_INDEX_H

#include "ir/graph/graph.h"
#include "lower/form.h"

typedef struct {
  Arena *arena;
  Atoms *atoms;
  Mask splittable; // the digits that it may ask to split
  // The first split that would have removed a division, or kept inner digits out of one: the digit
  // should become a fast one of `split_size`, and a slow one. Results are right without it.
  int split_digit;
  int64_t split_size; // 0 if there is none
} Algebra;

typedef struct {
  Form quotient, remainder;
} Division;

// The index of an atom equal to this one, which is added if need be.
int index_atom(Algebra *algebra, Atom atom);

// Floor division, of a form of any sign.
Division index_divide(Algebra *algebra, Form form, int64_t divisor);

// Brings a coordinate into [0, size).
Form index_edge(Algebra *algebra, Form coordinate, Edge edge, int64_t size);

// Where an element lies in its storage.
Form index_element(Algebra *algebra, const Layout *layout, const Form *coordinates);

// The inverse, for a layout without overlap. NULL if the element may lie in a gap.
const Form *index_coordinates(Algebra *algebra, const Layout *layout, Form element);

#endif
