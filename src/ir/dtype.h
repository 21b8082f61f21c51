// Element types.
#ifndef IR_DTYPE_H
#define IR_DTYPE_H

#include "stridewise.h"

#include <stdbool.h>

enum { DTYPE_COUNT = SW_F8E5M2 + 1 };

const char *dtype_name(sw_dtype dtype); // as graph files spell it
int dtype_size(sw_dtype dtype);
bool dtype_is_real(sw_dtype dtype);
// The type that arithmetic is done in: f32 for the reals narrower than it, else `dtype` itself.
sw_dtype dtype_computing(sw_dtype dtype);

#endif
