// Minimises a sum of costs, each of which depends on a few variables that have a few values.
//
// A variable is eliminated by tabulating, for each setting of its neighbours, the least that its
// costs can come to. A model's graph is nearly a chain, so the tables stay small and the result is
// exact. Where one would not stay small, the variable's costs are eliminated in several groups,
// and the result is only never worse than giving every variable the value 0.
#ifndef LOWER_LAYOUT_ELIMINATION_H
#define LOWER_LAYOUT_ELIMINATION_H

#include "base/vector.h"

enum { MAX_SCOPE = 12, MAX_TABLE = 1 << MAX_SCOPE };

// A table with a cost for each setting of its variables, the first of which changes fastest.
typedef struct {
  int variable_count, variables[MAX_SCOPE];
  double *costs;
} Factor;

typedef struct {
  IntVector sizes; // for each variable, how many values it has: 64 at most
  VECTOR(Factor) factors;
} Objective;

// Adds a table of zeros over two variables, or over one if they are the same.
Factor objective_add(Arena *arena, Objective *objective, int first, int second);

// The cell for the setting in which each variable has its `values[variable]`.
double *factor_cell(const Objective *objective, const Factor *factor, const int *values);

double objective_total(const Objective *objective, const int *values);

// A value for each variable. Of equally good ones it takes the lowest.
int *objective_minimise(Arena *arena, const Objective *objective);

#endif
