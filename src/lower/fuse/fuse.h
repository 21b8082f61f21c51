// Graph -> Body: decides which values are stored, and fuses all others into their readers.
#ifndef LOWER_FUSE_FUSE_H
#define LOWER_FUSE_FUSE_H

#include "kernel/program.h"
#include "lower/options.h"

typedef struct {
  const Body *body; // or NULL, for a product that cuBLAS computes
  int product;      // its node
  int result;       // of a body that stores partial results: the buffer that their sum goes to
} Task;

typedef struct {
  Buffers buffers;
  VECTOR(Task) tasks; // in an order in which each reads what the graph says
} Fusion;

sw_status fuse(Arena *arena, const Graph *graph, const LowerOptions *options, Fusion *fusion,
               Error *error);

// The body that adds up the partial results in the buffer `partials`, and stores them in `result`.
const Body *second_pass(Arena *arena, const Graph *graph, const Buffer *buffers, int partials,
                        int result);

#endif
