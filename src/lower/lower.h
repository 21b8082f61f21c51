// From a graph to a program of nests. Nothing that this returns is trusted.
#ifndef LOWER_LOWER_H
#define LOWER_LOWER_H

#include "kernel/program.h"
#include "lower/options.h"

// `arena` must be under a guard. The program lives in it and refers to `graph`.
sw_status lower(Arena *arena, const Graph *graph, const LowerOptions *options, Program *program,
                Error *error);

#endif
