// Code -> CUDA C. The printer spells each instruction by itself, and decides nothing.
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "kernel/program.h"
#include "kernel/source.h"

// `codes` has an entry for each step. The text includes no header, and is also C11 behind the
// prelude of src/runtime/host. Kernels that differ only in names, as a model's layers do, are
// printed once, under the name of the first.
Source print_cuda(Arena *arena, const Program *program, const Code *codes);

#endif
