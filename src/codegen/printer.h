// One kernel as CUDA C.
#ifndef CODEGEN_PRINTER_H
#define CODEGEN_PRINTER_H

#include "kernel/code.h"
#include "kernel/program.h"

// `nameless` leaves out all that differs between kernels that do the same: names and comments.
const char *print_kernel(Arena *arena, const Kernel *kernel, const Code *code, bool nameless);

#endif
