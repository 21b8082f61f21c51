// One way to time a launch, for a plan and for its export.
#ifndef TESTS_GPU_STANDALONE_TIMING_H
#define TESTS_GPU_STANDALONE_TIMING_H

#include <cuda_runtime_api.h>

// The least of several means, on the default stream; or 0 if anything fails.
static inline double least_microseconds(int (*launch)(void *), void *context) {
  enum { BATCHES = 15, CALLS = 50 };
  cudaEvent_t start, end;
  if (cudaEventCreate(&start) || cudaEventCreate(&end)) return 0;
  double least = 1e30;
  for (int batch = 0; batch < BATCHES; batch++) {
    // The first call keeps the GPU from waiting for the host.
    int failed = launch(context) || cudaEventRecord(start, NULL);
    for (int call = 0; call < CALLS; call++) failed |= launch(context);
    float milliseconds = 0;
    if (failed || cudaEventRecord(end, NULL) || cudaEventSynchronize(end) ||
        cudaEventElapsedTime(&milliseconds, start, end))
      return 0;
    if (least > 1e3 * milliseconds / CALLS) least = 1e3 * milliseconds / CALLS;
  }
  return cudaEventDestroy(start) || cudaEventDestroy(end) ? 0 : least;
}

#endif
