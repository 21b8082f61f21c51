// A program's kernels as CUDA C.
#ifndef KERNEL_SOURCE_H
#define KERNEL_SOURCE_H

#include "kernel/code.h"

// What a step launches. Steps whose code differs only in names share a function.
typedef struct {
  const char *name;
  int unit;         // that defines it
  const Code *code; // the step's own, with the numbers to pass
} KernelFunction;

typedef struct {
  const char *text; // every kernel, with comments, as one translation unit
  // What the devices compile: that text without the comments, which name shapes and so would spoil
  // the caches. A long one is cut into several units.
  VECTOR(const char *) units;
  KernelFunction *functions; // for each step
} Source;

#endif
