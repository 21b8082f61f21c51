// The reference interpreter. It runs one primitive at a time on strided host buffers, and shares
// no index code with the compiler. ir/graph/number.h has its conversions.
#ifndef EAGER_EAGER_H
#define EAGER_EAGER_H

#include "ir/graph/graph.h"

typedef struct {
  // For each input, the start of its storage; for a scalar, its value in the input's dtype.
  void *const *inputs;
  // For each output, the start of its base's storage. It is not read where that base is an input,
  // or is the base of an earlier output.
  void *const *outputs;
  // May be NULL. Called on the caller's thread, with the share of the work that is done.
  void (*progress)(void *context, double done);
  void *context;
} EagerArguments;

// Fails with SW_INDEX_OUT_OF_RANGE, or with SW_ENVIRONMENT if host memory is short.
sw_status eager_run(const Graph *graph, const EagerArguments *arguments, Error *error);

#endif
