// Stands in for CUDA, NVRTC and cuBLAS: two GPUs whose memory the host cannot touch. It runs no
// kernel, but it copies, clears, multiplies, and holds its caller to the vendors' rules.
#ifndef TESTS_SUPPORT_GPU_DOUBLE_H
#define TESTS_SUPPORT_GPU_DOUBLE_H

#include "runtime/cuda/vendor.h"

#include <stdio.h>

typedef struct {
  // NVRTC is called from several threads at once.
  _Atomic long calls;
  _Atomic int compiles, programs; // the second counts those that are alive
  long failing_call;              // the call with that number, from 1, fails
  int launches, launch_device, products;
  void *launch_stream;
  int libraries, allocations, events; // that are alive
  void *busy_stream;                  // its work does not end until this changes; NULL for none
  int current;                        // the GPU, or -1 for no context
  int capture_mode;
  bool capturing;
  int driver; // its version; we count as built for 13.0, which is the default
  int *last_pinned;
  FILE *trace;
} GpuDouble;

extern GpuDouble gpu_double;

// Also turns the disk cache off, so that no real compile meets a made-up one.
void gpu_double_install(void);
// The same with the real NVRTC and cuBLAS.
void gpu_double_install_cuda(void);

extern const BlasCalls gpu_double_blas;

// What was queued between these two, a line for each clear, product and launch, with the launch's
// code, geometry and parameters. The caller frees it.
void gpu_double_start_trace(void);
char *gpu_double_end_trace(void);

// Memory that the library did not allocate.
void *gpu_double_allocate(MemoryKind kind, int device, size_t bytes);
void gpu_double_free(void *memory);

#endif
