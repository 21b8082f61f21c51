#ifndef TESTS_LAYOUT_BRUTE_FORCE_H
#define TESTS_LAYOUT_BRUTE_FORCE_H

#include "lower/layout/elimination.h"

#include <math.h>

static inline double least_by_brute_force(Arena *arena, const Objective *objective) {
  int *values = NEW(arena, int, objective->sizes.count);
  double least = INFINITY;
  for (int carried = 0; carried < objective->sizes.count;) {
    least = fmin(least, objective_total(objective, values));
    for (carried = 0; carried < objective->sizes.count; carried++) {
      if (++values[carried] < objective->sizes.items[carried]) break;
      values[carried] = 0;
    }
  }
  return least;
}

#endif
