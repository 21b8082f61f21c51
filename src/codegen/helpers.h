#ifndef CODEGEN_HELPERS_H
#define CODEGEN_HELPERS_H

#include "base/text.h"

// Appends the prelude's types, and those of its helpers that `kernels` calls.
void print_helpers(Text *text, const char *kernels);

#endif
