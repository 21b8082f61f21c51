#include "ir/graph/pointwise.h"

const char *function_name(Function function) {
  static const char *const names[] = {
#define X(NAME, name, operands) #name,
      POINTWISE_FUNCTIONS(X)
#undef X
  };
  return names[function];
}
