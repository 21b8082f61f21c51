#include "ir/graph/pointwise.h"

#include <stddef.h>

const FunctionRow function_rows[FUNCTION_COUNT] = {
#define X(NAME, name, operands, traits, instructions, accuracy, real, integer, ...)                \
  {#name, operands, traits, instructions, accuracy, __VA_ARGS__},
    POINTWISE_FUNCTIONS(X, X)
#undef X
};
