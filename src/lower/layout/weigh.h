// The cost model of layouts. It counts bytes of traffic beyond what any layout would need.
#ifndef LOWER_LAYOUT_WEIGH_H
#define LOWER_LAYOUT_WEIGH_H

#include "lower/layout/elimination.h"
#include "lower/layout/storages.h"

typedef struct {
  // Each node is a variable. A call's value is its variant, which also arranges its results. Any
  // other base's is its arrangement.
  Objective objective;
  IntVector payers; // for each factor, the node that it is the cost of
} Weights;

Weights weigh_layouts(Arena *arena, const Graph *graph, const Storages *storages);

// The variable that arranges a base.
int deciding_variable(const Graph *graph, int base);

// How a base's readers see it, at a value of that variable.
Arrangement arrangement_at(const Storages *storages, int base, int value);

#endif
