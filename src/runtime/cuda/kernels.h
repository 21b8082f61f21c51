// Puts a unit's kernels on a GPU.
#ifndef RUNTIME_CUDA_KERNELS_H
#define RUNTIME_CUDA_KERNELS_H

#include "kernel/source.h"
#include "runtime/modules.h"

// `scratch` must be under a guard.
sw_status cuda_load(Arena *scratch, int gpu, const Unit *unit, Module **module, Error *error);

// Gives what a Launch takes as its kernel.
sw_status cuda_find_kernel(const Module *module, const KernelFunction *function, void **kernel,
                           Error *error);

#endif
