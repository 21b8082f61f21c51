// Graph -> Body: decides which values are stored, and fuses all others into their readers.
#ifndef LOWER_FUSE_FUSE_H
#define LOWER_FUSE_FUSE_H

#include "kernel/program.h"
#include "lower/options.h"

typedef struct {
  const Body *body; // or NULL, for a product that cuBLAS computes
  int product;      // its node
} Task;

typedef struct {
  Buffers buffers;
  VECTOR(Task) tasks; // in an order in which each reads what the graph says
} Fusion;

// How many partial results there are follows from the schedule of the body that stores them. Until
// then their buffer has no extent, and a body that joins them has a digit of a size to be replaced.
sw_status fuse(Arena *arena, const Graph *graph, const LowerOptions *options, Departing *departing,
               Fusion *fusion, Error *error);

#endif
