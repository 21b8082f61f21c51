// Compiles a unit on several cores. NVRTC takes its kernels one after another, so they are dealt
// out into batches, and each batch is compiled and cached by itself.
#ifndef RUNTIME_CUDA_BATCHES_H
#define RUNTIME_CUDA_BATCHES_H

#include "base/parallel.h"
#include "kernel/source.h"
#include "runtime/cuda/nvrtc.h"

// It is the same on every machine, so that they can share a cache.
enum { MOST_BATCHES = MOST_PARALLEL_JOBS };

typedef struct {
  int count;
  const char *images[MOST_BATCHES];
} Batches;

static inline int batch_of(const KernelFunction *function) {
  return function->place % MOST_BATCHES;
}

// The arena must be under a guard.
sw_status compile_batches(Arena *arena, const Unit *unit, int architecture, ImageFormat format,
                          Batches *batches, Error *error);

#endif
