// Prints a program's kernels as CUDA C. It decides nothing.
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "kernel/program.h"

// Returns one translation unit with every kernel. It includes no header, and is also C11 behind
// src/runtime's host prelude. With `share_sizes`, outer sizes, strides and offsets go to each
// kernel's `numbers` instead of into the text. Kernels that differ only in names, as a model's
// layers do, are printed once, and all take the name of the first.
// The devices compile the same kernels from `program->units`, of which a long program has several.
const char *codegen(Arena *arena, const Graph *graph, Program *program, bool share_sizes);

#endif
