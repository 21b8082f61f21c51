// A kernel in words and figures, for reports.
#ifndef INSPECT_DESCRIBE_H
#define INSPECT_DESCRIBE_H

#include "kernel/program.h"

typedef struct {
  int index_bits;
  int64_t bytes_read, bytes_written; // distinct bytes that the kernel needs
  KernelCost cost;
  IntVector nodes;                // those that it computes or stores, ascending
  VECTOR(const char *) schedules; // a line for each nest
  VECTOR(const char *) accesses;  // "load x[120*c + t] in 16-byte vectors, through a shared tile"
} KernelSummary;

KernelSummary describe_kernel(Arena *arena, const Graph *graph, const Program *program,
                              const Kernel *kernel);

// One entry of `schedules`.
const char *describe_schedule(Arena *arena, const Nest *nest);

// "x" for its storage; else "x.partials" or "x.staged".
const char *name_buffer(Arena *arena, const Graph *graph, const Buffer *buffer);

// Why a buffer exists: "an output", "needed at too many different indices".
const char *describe_buffer(const Buffer *buffer);

#endif
