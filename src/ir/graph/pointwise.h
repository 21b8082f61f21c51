// The pointwise functions. A new one takes a row here, its reference arithmetic in src/eager and
// its CUDA spelling in src/codegen.
#ifndef IR_GRAPH_POINTWISE_H
#define IR_GRAPH_POINTWISE_H

// X(NAME, name, operands)
// clang-format off
#define POINTWISE_FUNCTIONS(X) \
  X(COPY, copy, 1) \
  X(NEG, neg, 1) \
  X(ABS, abs, 1) \
  X(SIGN, sign, 1) \
  X(RECIPROCAL, reciprocal, 1) \
  X(SQRT, sqrt, 1) \
  X(RSQRT, rsqrt, 1) \
  X(EXP, exp, 1) \
  X(EXPM1, expm1, 1) \
  X(LOG, log, 1) \
  X(LOG1P, log1p, 1) \
  X(SIN, sin, 1) \
  X(COS, cos, 1) \
  X(TANH, tanh, 1) \
  X(SIGMOID, sigmoid, 1) \
  X(ERF, erf, 1) \
  X(RELU, relu, 1) \
  X(SILU, silu, 1) \
  X(GELU, gelu, 1) \
  X(GELU_TANH, gelu_tanh, 1) \
  X(FLOOR, floor, 1) \
  X(CEIL, ceil, 1) \
  X(ROUND, round, 1) \
  X(TRUNC, trunc, 1) \
  X(ISNAN, isnan, 1) \
  X(LOGICAL_NOT, logical_not, 1) \
  X(BITWISE_NOT, bitwise_not, 1) \
  X(ADD, add, 2) \
  X(SUB, sub, 2) \
  X(MUL, mul, 2) \
  X(DIV, div, 2) \
  X(FLOOR_DIVIDE, floor_divide, 2) \
  X(REMAINDER, remainder, 2) \
  X(FMOD, fmod, 2) \
  X(POW, pow, 2) \
  X(MINIMUM, minimum, 2) \
  X(MAXIMUM, maximum, 2) \
  X(EQ, eq, 2) \
  X(NE, ne, 2) \
  X(LT, lt, 2) \
  X(LE, le, 2) \
  X(GT, gt, 2) \
  X(GE, ge, 2) \
  X(LOGICAL_AND, logical_and, 2) \
  X(LOGICAL_OR, logical_or, 2) \
  X(BITWISE_AND, bitwise_and, 2) \
  X(BITWISE_OR, bitwise_or, 2) \
  X(BITWISE_XOR, bitwise_xor, 2) \
  X(BITWISE_LEFT_SHIFT, bitwise_left_shift, 2) \
  X(BITWISE_RIGHT_SHIFT, bitwise_right_shift, 2) \
  X(WHERE, where, 3)

typedef enum {
#define X(NAME, ...) FUNCTION_##NAME,
  POINTWISE_FUNCTIONS(X)
#undef X
  FUNCTION_COUNT
} Function;
// clang-format on

const char *function_name(Function function);

#endif
