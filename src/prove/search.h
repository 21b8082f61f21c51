// Looks for a point at which a condition holds.
#ifndef PROVE_SEARCH_H
#define PROVE_SEARCH_H

#include "base/equation.h"
#include "prove/formula.h"

// Reused by each search, and by each attempt within one. Both need a guardian.
typedef struct {
  Arena search, attempt;
} SearchMemory;

// Searches the claim's whole box, which is not empty, and is undecided only if `*steps_left` runs
// out. `point` is written only if one is found, and the condition has then been evaluated there.
Solution search_point(const Formula *formula, SearchMemory *memory, int condition,
                      int64_t *steps_left, int64_t *point);

#endif
