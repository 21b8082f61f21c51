// A program's kernels as CUDA C.
#ifndef KERNEL_SOURCE_H
#define KERNEL_SOURCE_H

#include "kernel/code.h"

// What a step launches. Steps whose code differs only in names share a function.
typedef struct {
  const char *name;
  int unit;         // that defines it
  const Code *code; // the step's own, with the numbers to pass
  int place;        // among its unit's kernels
} KernelFunction;

// What a device compiles. It has no comments, which name shapes and so would spoil the caches.
typedef struct {
  const char *text; // the helpers, and then each kernel
  const char *helpers;
  VECTOR(const char *) kernels;
} Unit;

typedef struct {
  const char *text;          // every kernel, with comments, as one translation unit
  VECTOR(Unit) units;        // more than one if that text is long
  KernelFunction *functions; // for each step
} Source;

#endif
