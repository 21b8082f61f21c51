// A front end with its own runtime: it launches a program through CUDA's driver API, and knows of
// Stridewise only what the public header says.
#ifndef TESTS_SUPPORT_CUDA_FRONT_END_H
#define TESTS_SUPPORT_CUDA_FRONT_END_H

#include "support/plans.h"

#ifdef HAVE_CUDA
#include <cuda.h>

// The driver is not there to link against on every machine, and a test may stand in for it.
typedef struct {
  __typeof__(&cuModuleLoadData) load;
  __typeof__(&cuModuleUnload) unload;
  __typeof__(&cuModuleGetFunction) find;
  __typeof__(&cuFuncSetAttribute) set_attribute;
  __typeof__(&cuLaunchKernelEx) launch;
  __typeof__(&cuMemsetD8Async) clear;
  __typeof__(&cuStreamSynchronize) synchronize;
} Driver;

// Runs a program that has no product on the tensors and the workspace of `call`, and waits for it.
void front_end_call(const Driver *driver, const sw_program *program, const Call *call,
                    int *bad_index);
#endif

// Graphs that between them have each kind of parameter, and each kind of step but a product. Their
// results are exact. NULL past the last.
const char *front_end_graph(int index);

#endif
