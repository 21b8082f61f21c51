#include "ir/graph/dtype.h"

const char *sw_dtype_name(sw_dtype dtype) {
  return (unsigned)dtype < DTYPE_COUNT ? dtype_name(dtype) : NULL;
}

size_t sw_dtype_size(sw_dtype dtype) {
  return (unsigned)dtype < DTYPE_COUNT ? (size_t)dtype_size(dtype) : 0;
}
