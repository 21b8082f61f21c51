#include "ir/ops/ops.h"

#include "base/vector.h"
#include "ir/ops/expand.h"

#include <string.h>

enum {
  BITS = TAKES_BOOL | TAKES_INTEGER,
  NUMERIC = TAKES_INTEGER | TAKES_REAL,
  ORDERED = TAKES_BOOL | NUMERIC,
  ANY = ORDERED | TAKES_FP8,
  TO_REAL = ORDERED | GIVES_REAL,
  TO_BOOL = ORDERED | GIVES_BOOL
};

#define K(NAME) KEY_BIT(KEY_##NAME)
#define OP(name, operands, expand, traits, required, optional)                                     \
  { #name, operands, expand_##expand, traits, required, optional, FUNCTION_COPY }
#define POINTWISE(name, NAME, operands, traits)                                                    \
  { #name, operands, expand_pointwise, TAKES_NUMBERS | (traits), 0, 0, FUNCTION_##NAME }
#define SHARED(name, expand, traits, optional, NAME)                                               \
  { #name, 1, expand_##expand, traits, 0, optional, FUNCTION_##NAME }

const Op input_op = OP(input, 0, input, ANY, K(DTYPE) | K(SHAPE),
                       K(STRIDES) | K(OFFSET) | K(STORAGE) | K(RANGE) | K(SCALAR));

static const Op ops[] = {
    OP(unsqueeze, 1, unsqueeze, ANY, K(DIM), 0),
    OP(squeeze, 1, squeeze, ANY, 0, K(DIMS)),
    OP(expand, 1, expand, ANY, K(SHAPE), 0),
    OP(permute, 1, permute, ANY, K(DIMS), 0),
    OP(transpose, 1, transpose, ANY, K(DIMS), 0),
    OP(view, 1, view, ANY, K(SHAPE), 0),
    OP(slice, 1, slice, ANY, K(DIM), K(START) | K(END) | K(STEP)),
    OP(select, 1, select, ANY, K(DIM) | K(INDEX), 0),
    OP(diagonal, 1, diagonal, ANY, 0, K(OFFSET) | K(DIMS)),
    OP(unfold, 1, unfold, ANY, K(DIM) | K(SIZE) | K(STEP), 0),
    OP(as_strided, 1, as_strided, ANY, K(SHAPE) | K(STRIDES), K(OFFSET)),

    OP(reshape, 1, reshape, ANY, K(SHAPE), 0),
    OP(flatten, 1, flatten, ANY, 0, K(START) | K(END)),
    OP(contiguous, 1, contiguous, ANY, 0, K(FORMAT)),
    OP(cast, 1, cast, ANY | TAKES_NUMBERS, K(DTYPE), 0),
    OP(clone, 1, clone, ANY, 0, 0),
    OP(restride, 1, restride, ANY, K(STRIDES), 0),
    OP(copy_, 2, write, ANY | TAKES_NUMBERS, 0, 0),

    POINTWISE(neg, NEG, 1, NUMERIC),
    POINTWISE(abs, ABS, 1, NUMERIC),
    POINTWISE(sign, SIGN, 1, ORDERED),
    POINTWISE(reciprocal, RECIPROCAL, 1, TO_REAL),
    POINTWISE(sqrt, SQRT, 1, TO_REAL),
    POINTWISE(rsqrt, RSQRT, 1, TO_REAL),
    POINTWISE(exp, EXP, 1, TO_REAL),
    POINTWISE(expm1, EXPM1, 1, TO_REAL),
    POINTWISE(log, LOG, 1, TO_REAL),
    POINTWISE(log1p, LOG1P, 1, TO_REAL),
    POINTWISE(sin, SIN, 1, TO_REAL),
    POINTWISE(cos, COS, 1, TO_REAL),
    POINTWISE(tanh, TANH, 1, TO_REAL),
    POINTWISE(sigmoid, SIGMOID, 1, TO_REAL),
    POINTWISE(erf, ERF, 1, TO_REAL),
    POINTWISE(relu, RELU, 1, NUMERIC),
    POINTWISE(silu, SILU, 1, TAKES_REAL),
    POINTWISE(floor, FLOOR, 1, NUMERIC),
    POINTWISE(ceil, CEIL, 1, NUMERIC),
    POINTWISE(round, ROUND, 1, NUMERIC),
    POINTWISE(trunc, TRUNC, 1, NUMERIC),
    POINTWISE(isnan, ISNAN, 1, TO_BOOL),
    POINTWISE(logical_not, LOGICAL_NOT, 1, TO_BOOL),
    POINTWISE(bitwise_not, BITWISE_NOT, 1, BITS),
    POINTWISE(add, ADD, 2, ORDERED | KEEPS_NUMBERS),
    POINTWISE(sub, SUB, 2, NUMERIC | KEEPS_NUMBERS),
    POINTWISE(mul, MUL, 2, ORDERED | KEEPS_NUMBERS),
    POINTWISE(div, DIV, 2, TO_REAL | KEEPS_NUMBERS),
    POINTWISE(floor_divide, FLOOR_DIVIDE, 2, NUMERIC),
    POINTWISE(remainder, REMAINDER, 2, NUMERIC),
    POINTWISE(fmod, FMOD, 2, NUMERIC),
    POINTWISE(minimum, MINIMUM, 2, ORDERED),
    POINTWISE(maximum, MAXIMUM, 2, ORDERED),
    POINTWISE(eq, EQ, 2, TO_BOOL),
    POINTWISE(ne, NE, 2, TO_BOOL),
    POINTWISE(lt, LT, 2, TO_BOOL),
    POINTWISE(le, LE, 2, TO_BOOL),
    POINTWISE(gt, GT, 2, TO_BOOL),
    POINTWISE(ge, GE, 2, TO_BOOL),
    POINTWISE(logical_and, LOGICAL_AND, 2, TO_BOOL),
    POINTWISE(logical_or, LOGICAL_OR, 2, TO_BOOL),
    POINTWISE(bitwise_and, BITWISE_AND, 2, BITS),
    POINTWISE(bitwise_or, BITWISE_OR, 2, BITS),
    POINTWISE(bitwise_xor, BITWISE_XOR, 2, BITS),
    POINTWISE(bitwise_left_shift, BITWISE_LEFT_SHIFT, 2, TAKES_INTEGER),
    POINTWISE(bitwise_right_shift, BITWISE_RIGHT_SHIFT, 2, TAKES_INTEGER),
    SHARED(gelu, pointwise, TAKES_REAL | TAKES_NUMBERS, K(APPROXIMATE), GELU),
    OP(pow, 2, pow, NUMERIC | TAKES_NUMBERS, 0, 0),
    OP(clamp, 1, clamp, NUMERIC | TAKES_NUMBERS, 0, K(MIN) | K(MAX)),
    OP(where, 3, where, ANY | TAKES_NUMBERS, 0, 0),
    OP(quantize, 1, quantize, ORDERED, K(SCALE) | K(ZERO_POINT) | K(DTYPE), 0),
    OP(dequantize, 1, dequantize, ORDERED, K(SCALE) | K(ZERO_POINT), 0),

    OP(cat, ONE_OR_MORE, cat, ANY, 0, K(DIM)),
    OP(stack, ONE_OR_MORE, stack, ANY, 0, K(DIM)),
    OP(pad, 1, pad, ANY, K(PAD), K(MODE) | K(VALUE)),
    OP(flip, 1, flip, ANY, K(DIMS), 0),
    OP(roll, 1, roll, ANY, K(SHIFTS), K(DIMS)),
    OP(repeat, 1, repeat, ANY, K(REPEATS), 0),
    OP(repeat_interleave, 1, repeat_interleave, ANY, K(REPEATS) | K(DIM), 0),
    OP(pixel_shuffle, 1, pixel_shuffle, ANY, K(FACTOR), 0),
    OP(pixel_unshuffle, 1, pixel_unshuffle, ANY, K(FACTOR), 0),
    SHARED(tril, triangle, ANY, K(DIAGONAL), LE),
    SHARED(triu, triangle, ANY, K(DIAGONAL), GE),
    OP(index_select, 2, index_select, ANY, K(DIM), 0),
    OP(gather, 2, gather, ANY, K(DIM), 0),
    OP(full, 0, full, ANY, K(SHAPE) | K(VALUE) | K(DTYPE), 0),
    OP(arange, 0, arange, ANY, K(END), K(START) | K(STEP) | K(DTYPE)),

    SHARED(sum, sum, ORDERED, K(DIMS) | K(KEEPDIM), ADD),
    SHARED(mean, mean, TAKES_REAL, K(DIMS) | K(KEEPDIM), ADD),
    SHARED(amax, extreme, ORDERED, K(DIMS) | K(KEEPDIM), MAXIMUM),
    SHARED(amin, extreme, ORDERED, K(DIMS) | K(KEEPDIM), MINIMUM),
    OP(softmax, 1, softmax, TAKES_REAL, K(DIM), 0),
    OP(matmul, 2, matmul, NUMERIC, 0, 0),
};

const Op *op_at(int index) { return index < COUNT_OF(ops) ? &ops[index] : NULL; }

const Op *op_find(const char *name) {
  for (const Op *op = ops; op < ops + COUNT_OF(ops); op++)
    if (*op->name == *name && !strcmp(op->name, name)) return op;
  return NULL;
}
