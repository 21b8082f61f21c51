// Bounded linear equations over the integers: whether two strided patterns can meet.
#ifndef BASE_EQUATION_H
#define BASE_EQUATION_H

#include <stdint.h>

enum { EQUATION_MAX_UNKNOWNS = 128 };

typedef struct {
  int64_t coefficient, low, high; // the unknown lies in [low, high]
} Unknown;

typedef enum { SOLUTION_NONE, SOLUTION_FOUND, SOLUTION_UNDECIDED } Solution;

// Looks for x with sum(coefficient[k] * x[k]) == target. The search is exact, and undecided only
// past a fixed count of steps. `x` may be NULL.
Solution equation_solve(const Unknown *unknowns, int count, int64_t target, int64_t *x);

// Looks for two points of the box `sizes` that `strides` send to one place, and gives their
// difference, which may be NULL.
Solution equation_collide(const int64_t *sizes, const int64_t *strides, int count,
                          int64_t *difference);

#endif
