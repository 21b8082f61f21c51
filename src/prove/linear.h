// Whether linear inequalities have a solution in integers, by Pugh's Omega test.
#ifndef PROVE_LINEAR_H
#define PROVE_LINEAR_H

#include "base/equation.h"
#include "base/vector.h"
#include "base/wide.h"

#include <stdbool.h>

// A coefficient for each column, and then a constant. As a constraint: the sum is not negative.
typedef Wide *Row;
typedef VECTOR(Row) Rows;

typedef struct {
  Arena *arena; // grows by a few bytes a step
  int columns;
  int64_t steps_left;
  bool overflow; // of 128 bits, which leaves everything undecided
} Linear;

// The answer for a problem that was cut into two cases. The first was not found to have a solution.
static inline Solution solution_either(Solution first, Solution second) {
  return first == SOLUTION_NONE || second == SOLUTION_FOUND ? second : first;
}

// `a * x + b * y`, in a new row. Either row may be NULL, for zero.
Row linear_combine(Linear *linear, Wide a, const Wide *x, Wide b, const Wide *y);

// Exact, and undecided only when the steps or the bits run out. `solution` has room for each
// column. Rows may be rewritten to ones with the same integer solutions.
Solution linear_solve(Linear *linear, Rows rows, Wide *solution);

#endif
