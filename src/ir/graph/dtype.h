// Element types.
#ifndef IR_GRAPH_DTYPE_H
#define IR_GRAPH_DTYPE_H

#include "stridewise.h"

#include <stdbool.h>

enum { DTYPE_COUNT = SW_U64 + 1 };

// Compound types, which no graph has. Each is a running total of several numbers, with which a
// kernel finishes in one pass a reduction that needs another first. Casting an f32 to one makes a
// total of that one term, `add` joins two totals, and casting back gives the result. Zero is the
// total of no terms.
//
// The count, mean and squared deviations of the terms. It gives `sum((x - mean(x))^2)`.
#define DTYPE_MOMENTS ((sw_dtype)DTYPE_COUNT)
// The greatest term, and the sum so far. It gives `sum(exp(x - amax(x)))`.
#define DTYPE_EXPONENTIALS ((sw_dtype)(DTYPE_COUNT + 1))
enum { KERNEL_DTYPE_COUNT = DTYPE_COUNT + 2 };

typedef enum { KIND_BOOL, KIND_INTEGER, KIND_REAL, KIND_COMPOUND } DtypeKind;

const char *dtype_name(sw_dtype dtype); // as graph files spell it
int dtype_size(sw_dtype dtype);
DtypeKind dtype_kind(sw_dtype dtype);
bool dtype_is_real(sw_dtype dtype);
bool dtype_is_unsigned(sw_dtype dtype); // bool too
bool dtype_is_compound(sw_dtype dtype);
// The type that arithmetic is done in: f32 for the reals narrower than it, else `dtype` itself.
sw_dtype dtype_computing(sw_dtype dtype);

// The unsigned integer of this many bytes.
sw_dtype dtype_unsigned(int size);

// The ends of the range of bool or an integer type, as far as an int64_t reaches.
int64_t dtype_lowest(sw_dtype dtype);
int64_t dtype_highest(sw_dtype dtype);

// The type that two tensors of equal standing meet in. Neither is an 8-bit real, or both are one;
// and a u64 is not beside a signed integer.
sw_dtype dtype_promote(sw_dtype a, sw_dtype b);
// Whether every value of `from` is a value of `to`.
bool dtype_holds(sw_dtype to, sw_dtype from);

// Takes our names, and PyTorch's, NumPy's and the usual short ones, in any case.
bool dtype_parse(const char *text, sw_dtype *dtype);

#endif
