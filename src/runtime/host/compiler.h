// The cpu device's compiler: the kernels' CUDA text, built as C by the host's own.
#ifndef RUNTIME_HOST_COMPILER_H
#define RUNTIME_HOST_COMPILER_H

#include "kernel/program.h"
#include "kernel/source.h"
#include "runtime/host/grid.h"
#include "runtime/modules.h"

// Test switches, which STRIDEWISE_CPU_CHECKS lists by name.
typedef struct {
  bool reversed; // "reverse": blocks and threads run last first
  bool checked;  // "sanitize": accesses are checked, and shared memory is poisoned between blocks
} HostChecks;

HostChecks host_checks(void);

// Loads one of the source's units. `scratch` must be under a guard.
sw_status host_load(Arena *scratch, const Program *program, const Source *source, int unit,
                    HostChecks checks, Module **module, Error *error);

// Fills in all of `grid` but its parameters.
sw_status host_find_kernel(Arena *scratch, const Module *module, const Kernel *kernel,
                           const char *name, HostChecks checks, HostGrid *grid, Error *error);

#endif
