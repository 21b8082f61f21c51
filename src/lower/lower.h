// From a graph to a program of scheduled kernels. Nothing that this returns is trusted.
#ifndef LOWER_LOWER_H
#define LOWER_LOWER_H

#include "kernel/program.h"

// Each is plainer than the one before: the pipeline moves on when the verifier cannot decide.
typedef enum {
  EFFORT_TUNED,
  EFFORT_PLAIN,   // fused, one element a thread
  EFFORT_UNFUSED, // and every base stored
  EFFORT_COUNT
} Effort;

typedef struct {
  Effort effort;
  bool blas;            // real matrix products become STEP_PRODUCT
  bool share_sizes;     // choose schedules that stay the same as outer sizes change
  const int *phases;    // for each node, Buffer.phase should it get a buffer; NULL if all are 0
  int rank;             // 0 takes the cheapest schedules; tests take the others too
  const double *scales; // NULL, or a factor on each weight of the cost model, for bench/ to explore
} LowerOptions;

// `arena` must be under a guard. The program lives in it and refers to `graph`.
sw_status lower(Arena *arena, const Graph *graph, const LowerOptions *options, Program *program,
                Error *error);

#endif
