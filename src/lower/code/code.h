// Nest -> Code: writes out the instructions that a kernel's nests stand for. Nothing that this
// returns is trusted.
#ifndef LOWER_CODE_CODE_H
#define LOWER_CODE_CODE_H

#include "kernel/code.h"
#include "kernel/program.h"

// Returns an entry for each step, which is empty unless the step is a kernel. With `share_sizes`,
// outer sizes, strides and offsets are passed at launch. The nests must have been proved.
Code *write_code(Arena *arena, const Graph *graph, const Program *program, bool share_sizes);

#endif
