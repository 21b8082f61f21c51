// Gives axes the names of the sizes that the user wrote for them. Only reports and generated text
// use these.
#ifndef IR_OPS_AXIS_NAMES_H
#define IR_OPS_AXIS_NAMES_H

#include "ir/graph/graph.h"
#include "ir/read/description.h"

// Fills in each node's `axis_names`. `values` has the node of each of the description's entries.
void name_axes(Arena *arena, const Description *description, const int *values, Graph *graph);

#endif
