// Packs ordered jobs into steps, and temporaries into the workspace.
#ifndef LOWER_STEPS_H
#define LOWER_STEPS_H

#include "kernel/program.h"

// A larger nest does not share a launch with one that needs other resources: they would set its
// occupancy, and a launch costs little beside it.
enum { SMALL_NEST_BLOCKS = 2048 };

typedef struct {
  Nest *nest;  // or NULL, for a product that cuBLAS computes
  int product; // its node
} Job;
typedef VECTOR(Job) Jobs;

// The program's buffers are copies of `buffers`, with what the steps ask of them filled in.
sw_status plan_steps(Arena *arena, const Graph *graph, const Buffers *buffers, const Jobs *jobs,
                     Program *program, Error *error);

#endif
