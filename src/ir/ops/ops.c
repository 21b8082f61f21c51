#include "ir/ops/ops.h"

#include "base/vector.h"
#include "ir/ops/expand.h"

#include <string.h>

#define K(NAME) KEY_BIT(KEY_##NAME)
#define OP(name, operands, expand, traits, required, optional)                                     \
  { #name, operands, expand_##expand, traits, required, optional, FUNCTION_COPY, 0 }
#define LAUNCHED(name, traits, required, optional, launched)                                       \
  { #name, 1, expand_##name, traits, required, optional, FUNCTION_COPY, launched }
#define POINTWISE(NAME, name, operands, traits, ...)                                               \
  {#name, operands, expand_pointwise, TAKES_NUMBERS | (traits), 0, 0, FUNCTION_##NAME, 0},
#define NO_OP(...)
#define SHARED(name, expand, traits, optional, NAME)                                               \
  { #name, 1, expand_##expand, traits, 0, optional, FUNCTION_##NAME, 0 }
#define SCATTER(name, operands, expand, traits, required, optional, NAME)                          \
  {                                                                                                \
#name, operands, expand_##expand, TAKES_NUMBERS | (traits), required,                          \
        K(ANY_ORDER) | (optional), FUNCTION_##NAME, 0                                              \
  }
#define SCATTERS(name, ...) SCATTER(name, __VA_ARGS__), SCATTER(name##_, __VA_ARGS__)
#define MAX_POOL_KEYS (K(STRIDE) | K(PADDING) | K(CEIL_MODE) | K(DILATION))
#define AVG_POOL_KEYS (K(STRIDE) | K(PADDING) | K(CEIL_MODE) | K(COUNT_PADDING) | K(DIVISOR))

const Op input_op = OP(input, 0, input, ANY_DTYPE, K(DTYPE) | K(SHAPE),
                       K(STRIDES) | K(OFFSET) | K(STORAGE) | K(RANGE) | K(SCALAR));

static const Op ops[] = {
    OP(unsqueeze, 1, unsqueeze, ANY_DTYPE, K(DIM), 0),
    OP(squeeze, 1, squeeze, ANY_DTYPE, 0, K(DIMS)),
    OP(expand, 1, expand, ANY_DTYPE, K(SHAPE), 0),
    OP(permute, 1, permute, ANY_DTYPE, K(DIMS), 0),
    OP(transpose, 1, transpose, ANY_DTYPE, K(DIMS), 0),
    OP(view, 1, view, ANY_DTYPE, K(SHAPE), 0),
    LAUNCHED(slice, ANY_DTYPE, K(DIM), K(START) | K(END) | K(SIZE) | K(STEP), K(START)),
    OP(split, 1, split, ANY_DTYPE, K(INDEX), K(DIM) | K(SIZE) | K(SIZES)),
    LAUNCHED(select, ANY_DTYPE, K(DIM) | K(INDEX), 0, K(INDEX)),
    OP(diagonal, 1, diagonal, ANY_DTYPE, 0, K(OFFSET) | K(DIMS)),
    OP(unfold, 1, unfold, ANY_DTYPE, K(DIM) | K(SIZE) | K(STEP), 0),
    OP(as_strided, 1, as_strided, ANY_DTYPE, K(SHAPE) | K(STRIDES), K(OFFSET)),

    OP(reshape, 1, reshape, ANY_DTYPE, K(SHAPE), 0),
    OP(flatten, 1, flatten, ANY_DTYPE, 0, K(START) | K(END)),
    OP(contiguous, 1, contiguous, ANY_DTYPE, 0, K(FORMAT)),
    OP(cast, 1, cast, ANY_DTYPE | TAKES_NUMBERS, K(DTYPE), 0),
    OP(bitcast, 1, bitcast, ANY_DTYPE, K(DTYPE), 0),
    OP(clone, 1, clone, ANY_DTYPE, 0, 0),
    OP(restride, 1, restride, ANY_DTYPE, K(STRIDES), 0),
    OP(copy_, 2, write, ANY_DTYPE | TAKES_NUMBERS, 0, 0),
    SCATTERS(scatter, 3, scatter, ANY_DTYPE, K(DIM), 0, COPY),
    SCATTERS(scatter_add, 3, scatter, ORDERED, K(DIM), 0, ADD),
    SCATTERS(index_copy, 3, index_copy, ANY_DTYPE, K(DIM), 0, COPY),
    SCATTERS(index_add, 3, index_copy, ORDERED, K(DIM), 0, ADD),
    SCATTERS(index_put, ONE_OR_MORE, index_put, ANY_DTYPE, 0, K(DIM) | K(ACCUMULATE), COPY),

    // clang-format off
    POINTWISE_FUNCTIONS(POINTWISE, NO_OP)
    SHARED(gelu, pointwise, TAKES_REAL | TAKES_NUMBERS, K(APPROXIMATE), GELU),
    // clang-format on
    OP(pow, 2, pow, NUMERIC | TAKES_NUMBERS, 0, 0),
    LAUNCHED(clamp, NUMERIC | TAKES_NUMBERS, 0, K(MIN) | K(MAX), K(MIN) | K(MAX)),
    OP(where, 3, where, ANY_DTYPE | TAKES_NUMBERS, 0, 0),
    OP(quantize, 1, quantize, ORDERED, K(SCALE) | K(ZERO_POINT) | K(DTYPE), 0),
    OP(dequantize, 1, dequantize, ORDERED, K(SCALE) | K(ZERO_POINT), 0),

    OP(cat, ONE_OR_MORE, cat, ANY_DTYPE, 0, K(DIM)),
    OP(stack, ONE_OR_MORE, stack, ANY_DTYPE, 0, K(DIM)),
    OP(pad, 1, pad, ANY_DTYPE, K(PAD), K(MODE) | K(VALUE)),
    OP(pad_backward, 1, pad_backward, TAKES_REAL, K(PAD) | K(MODE), 0),
    OP(flip, 1, flip, ANY_DTYPE, K(DIMS), 0),
    OP(roll, 1, roll, ANY_DTYPE, K(SHIFTS), K(DIMS)),
    OP(repeat, 1, repeat, ANY_DTYPE, K(REPEATS), 0),
    OP(repeat_interleave, 1, repeat_interleave, ANY_DTYPE, K(REPEATS) | K(DIM), 0),
    OP(pixel_shuffle, 1, pixel_shuffle, ANY_DTYPE, K(FACTOR), 0),
    OP(pixel_unshuffle, 1, pixel_unshuffle, ANY_DTYPE, K(FACTOR), 0),
    SHARED(tril, triangle, ANY_DTYPE, K(DIAGONAL), LE),
    SHARED(triu, triangle, ANY_DTYPE, K(DIAGONAL), GE),
    OP(index_select, 2, index_select, ANY_DTYPE, K(DIM), 0),
    OP(gather, 2, gather, ANY_DTYPE, K(DIM), 0),
    OP(full, 0, full, ANY_DTYPE, K(SHAPE) | K(VALUE) | K(DTYPE), 0),
    OP(arange, 0, arange, ANY_DTYPE, K(END), K(START) | K(STEP) | K(DTYPE)),

    SHARED(sum, total, ORDERED, K(DIMS) | K(KEEPDIM), ADD),
    SHARED(prod, total, ORDERED, K(DIMS) | K(KEEPDIM), MUL),
    SHARED(any, truth, ORDERED, K(DIMS) | K(KEEPDIM), MAXIMUM),
    SHARED(all, truth, ORDERED, K(DIMS) | K(KEEPDIM), MINIMUM),
    OP(mean, 1, mean, TAKES_REAL, 0, K(DIMS) | K(KEEPDIM)),
    OP(var, 1, variance, TAKES_REAL, 0, K(DIMS) | K(KEEPDIM) | K(CORRECTION)),
    SHARED(amax, extreme, ORDERED, K(DIMS) | K(KEEPDIM), MAXIMUM),
    SHARED(amin, extreme, ORDERED, K(DIMS) | K(KEEPDIM), MINIMUM),
    SHARED(argmax, place_of_extreme, NUMERIC, K(DIM) | K(KEEPDIM), MAXIMUM),
    SHARED(argmin, place_of_extreme, NUMERIC, K(DIM) | K(KEEPDIM), MINIMUM),
    OP(softmax, 1, softmax, TAKES_REAL, K(DIM), 0),
    OP(log_softmax, 1, log_softmax, TAKES_REAL, K(DIM), 0),
    OP(cumsum, 1, cumsum, ORDERED, K(DIM), 0),
    OP(matmul, 2, matmul, NUMERIC, 0, 0),

    OP(max_pool, 1, max_pool, NUMERIC, K(KERNEL_SIZE), MAX_POOL_KEYS),
    OP(argmax_pool, 1, argmax_pool, NUMERIC, K(KERNEL_SIZE), MAX_POOL_KEYS),
    OP(avg_pool, 1, avg_pool, NUMERIC, K(KERNEL_SIZE), AVG_POOL_KEYS),
    OP(max_pool_backward, 2, max_pool_backward, NUMERIC, K(SHAPE) | K(KERNEL_SIZE), MAX_POOL_KEYS),
    OP(avg_pool_backward, 1, avg_pool_backward, TAKES_REAL, K(SHAPE) | K(KERNEL_SIZE),
       AVG_POOL_KEYS),

    OP(call, ONE_OR_MORE, call, ANY_DTYPE, K(DTYPE) | K(SHAPE) | K(VARIANTS), 0),
    OP(result, 1, result, ANY_DTYPE, K(DTYPE) | K(SHAPE) | K(INDEX), 0),
};

_Static_assert(COUNT_OF(ops) <= MAX_OPS, "raise MAX_OPS");

bool op_is_opaque(const Op *op) { return op->expand == expand_call || op->expand == expand_result; }

const Op *op_at(int index) { return index < COUNT_OF(ops) ? &ops[index] : NULL; }

const Op *op_find(const char *name) {
  for (const Op *op = ops; op < ops + COUNT_OF(ops); op++)
    if (*op->name == *name && !strcmp(op->name, name)) return op;
  return NULL;
}
