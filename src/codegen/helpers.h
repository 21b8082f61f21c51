#ifndef CODEGEN_HELPERS_H
#define CODEGEN_HELPERS_H

#include "base/text.h"

// The prelude's types, and those of its helpers that `kernels` calls.
const char *print_helpers(Arena *arena, const char *kernels);

#endif
