// Stands in for CUDA, NVRTC and cuBLAS: two GPUs whose memory the host cannot touch. It runs no
// kernel, but it copies, clears, multiplies, and holds its caller to the vendors' rules.
#ifndef TESTS_SUPPORT_GPU_DOUBLE_H
#define TESTS_SUPPORT_GPU_DOUBLE_H

#include "runtime/cuda/vendor.h"

typedef struct {
  long calls, failing_call; // the call with that number, from 1, fails
  int launches, launch_device, compiles, products;
  void *launch_stream;
  int programs, libraries, allocations; // that are alive
  int current;                          // the GPU, or -1 for no context
  int capture_mode;
  bool capturing;
  int driver; // its version; we count as built for 13.0, which is the default
  int *last_pinned;
} GpuDouble;

extern GpuDouble gpu_double;

// Also turns the disk cache off, so that no real compile meets a made-up one.
void gpu_double_install(void);

// Memory that the library did not allocate.
void *gpu_double_allocate(MemoryKind kind, int device, size_t bytes);
void gpu_double_free(void *memory);

#endif
