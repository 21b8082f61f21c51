// The pointwise functions. All that is known of one stands in its row.
#ifndef IR_GRAPH_POINTWISE_H
#define IR_GRAPH_POINTWISE_H

// The dtypes that an op takes, once its operands are promoted, and what it makes of them.
enum {
  TAKES_BOOL = 1 << 0,
  TAKES_INTEGER = 1 << 1,
  TAKES_REAL = 1 << 2,
  TAKES_FP8 = 1 << 3,
  TAKES_NUMBERS = 1 << 4, // an operand may be a number or a scalar input
  GIVES_REAL = 1 << 5,    // bool and integers are taken as f32
  GIVES_BOOL = 1 << 6,
  KEEPS_NUMBERS = 1 << 7, // a number stays in the computing type
  // A kernel may apply it to f16 or bf16 directly. That is the same as applying it in f32 and
  // rounding the result, and two elements may then share an instruction. See codegen/narrow.h.
  HAS_NARROW = 1 << 8,

  BITS = TAKES_BOOL | TAKES_INTEGER,
  NUMERIC = TAKES_INTEGER | TAKES_REAL,
  ORDERED = TAKES_BOOL | NUMERIC,
  ANY_DTYPE = ORDERED | TAKES_FP8,
  TO_REAL = ORDERED | GIVES_REAL,
  TO_BOOL = ORDERED | GIVES_BOOL
};

// How a kernel's real result may differ from the interpreter's.
typedef enum {
  EXACT,
  EITHER_ZERO,     // exact, but a zero may have either sign
  ULPS_OF_RESULT,  // by the 4 ulp that the graph format allows
  ULPS_OF_OPERAND, // by as many, of its operand, since its formula cancels
} Accuracy;

// OP(NAME, name, operands, dtypes, instructions, accuracy,
//    the interpreter's formula for reals, its formula for integers,
//    the CUDA for reals, the CUDA for integers)
//
// An OP row is also the op of that name in the graph format. A STEP row is reached only through an
// op that ir/ops defines by hand, or by a kernel: where many dividends share a divisor, it may
// spell `div(a, b)` as `shared_div(a, b, divisor(b))`, and a mean's as `wide_div(a, b)`.
// `instructions` is about how many a GPU takes in f32.
//
// The formulas are C over `a`, `b` and `c`, in double or in 128 bits, and may call
// eager/arithmetic.c. The result is then rounded or wrapped. For a kind of dtype that the op does
// not take, write 0.
//
// In the CUDA, $0, $1 and $2 are the operands, and $f is the suffix of a float, as in `sin$f`. $T
// is the type, or i32 for an integer under 32 bits; $U is that one unsigned, in which integers
// wrap; $B is the type's width. A real result must have the type $T. With NULL, integers take the
// reals' text.
// clang-format off
#define POINTWISE_FUNCTIONS(OP, STEP) \
  STEP(COPY, copy, 1, ANY_DTYPE, 0, EXACT, a, a, "$0", NULL) \
  STEP(REINTERPRET, reinterpret, 1, ANY_DTYPE, 0, EXACT, a, a, "$0", NULL) \
  OP(NEG, neg, 1, NUMERIC, 1, EXACT, -a, -a, "-$0", "0 - ($U)$0") \
  OP(ABS, abs, 1, NUMERIC, 1, EXACT, fabs(a), a < 0 ? -a : a, \
     "fabs$f($0)", "$0 < 0 ? 0 - ($U)$0 : ($U)$0") \
  OP(SIGN, sign, 1, ORDERED, 1, EITHER_ZERO, (a > 0) - (a < 0), (a > 0) - (a < 0), \
     "($T)(($0 > 0) - ($0 < 0))", NULL) \
  OP(RECIPROCAL, reciprocal, 1, TO_REAL, 12, EXACT, 1 / a, 0, "1 / $0", NULL) \
  OP(SQRT, sqrt, 1, TO_REAL, 12, EXACT, sqrt(a), 0, "sqrt$f($0)", NULL) \
  OP(RSQRT, rsqrt, 1, TO_REAL, 3, ULPS_OF_RESULT, 1 / sqrt(a), 0, "rsqrt$f($0)", NULL) \
  OP(EXP, exp, 1, TO_REAL, 9, ULPS_OF_RESULT, exp(a), 0, "exp$f($0)", NULL) \
  OP(EXP2, exp2, 1, TO_REAL, 5, ULPS_OF_RESULT, exp2(a), 0, "exp2$f($0)", NULL) \
  OP(EXPM1, expm1, 1, TO_REAL, 20, ULPS_OF_RESULT, expm1(a), 0, "expm1$f($0)", NULL) \
  OP(LOG, log, 1, TO_REAL, 20, ULPS_OF_RESULT, log(a), 0, "log$f($0)", NULL) \
  OP(LOG2, log2, 1, TO_REAL, 22, ULPS_OF_RESULT, log2(a), 0, "log2$f($0)", NULL) \
  OP(LOG1P, log1p, 1, TO_REAL, 20, ULPS_OF_RESULT, log1p(a), 0, "log1p$f($0)", NULL) \
  OP(SIN, sin, 1, TO_REAL, 60, ULPS_OF_RESULT, sin(a), 0, "sin$f($0)", NULL) \
  OP(COS, cos, 1, TO_REAL, 60, ULPS_OF_RESULT, cos(a), 0, "cos$f($0)", NULL) \
  OP(TAN, tan, 1, TO_REAL, 60, ULPS_OF_RESULT, tan(a), 0, "tan$f($0)", NULL) \
  OP(ATAN, atan, 1, TO_REAL, 20, ULPS_OF_RESULT, atan(a), 0, "atan$f($0)", NULL) \
  OP(TANH, tanh, 1, TO_REAL, 20, ULPS_OF_RESULT, tanh(a), 0, "tanh$f($0)", NULL) \
  OP(SIGMOID, sigmoid, 1, TO_REAL, 20, ULPS_OF_RESULT, 1 / (1 + exp(-a)), 0, \
     "1 / (1 + exp$f(-$0))", NULL) \
  OP(ERF, erf, 1, TO_REAL, 17, ULPS_OF_RESULT, erf(a), 0, "erf_$T($0)", NULL) \
  OP(RELU, relu, 1, NUMERIC | HAS_NARROW, 1, EITHER_ZERO, a < 0 ? 0 : a, a < 0 ? 0 : a, \
     "maximum_$T($0, 0)", "$0 < 0 ? 0 : $0") \
  OP(SILU, silu, 1, TAKES_REAL | HAS_NARROW, 24, ULPS_OF_RESULT, a / (1 + exp(-a)), 0, \
     "$0 / (1 + exp$f(-$0))", NULL) \
  STEP(GELU, gelu, 1, TAKES_REAL, 12, ULPS_OF_OPERAND, 0.5 * a * erfc(-a * M_SQRT1_2), 0, \
     "gelu_$T($0)", NULL) \
  STEP(GELU_TANH, gelu_tanh, 1, TAKES_REAL, 20, ULPS_OF_OPERAND, gelu_tanh(a), 0, \
     "0.5$f * $0 * (1 + tanh$f(0.79788456080286536$f * ($0 + 0.044715$f * $0 * $0 * $0)))", NULL) \
  OP(FLOOR, floor, 1, NUMERIC, 1, EXACT, floor(a), a, "floor$f($0)", "$0") \
  OP(CEIL, ceil, 1, NUMERIC, 1, EXACT, ceil(a), a, "ceil$f($0)", "$0") \
  OP(ROUND, round, 1, NUMERIC, 1, EXACT, nearbyint(a), a, "rint$f($0)", "$0") \
  OP(TRUNC, trunc, 1, NUMERIC, 1, EXACT, trunc(a), a, "trunc$f($0)", "$0") \
  OP(ISNAN, isnan, 1, TO_BOOL, 1, EXACT, isnan(a) != 0, 0, "$0 != $0", "0") \
  OP(LOGICAL_NOT, logical_not, 1, TO_BOOL, 1, EXACT, a == 0, !a, "$0 == 0", NULL) \
  OP(BITWISE_NOT, bitwise_not, 1, BITS, 1, EXACT, 0, ~a, "~$0", NULL) \
  OP(ADD, add, 2, ORDERED | KEEPS_NUMBERS | HAS_NARROW, 1, EXACT, a + b, \
     (uint64_t)a + (uint64_t)b, "$0 + $1", "($U)$0 + ($U)$1") \
  OP(SUB, sub, 2, NUMERIC | KEEPS_NUMBERS | HAS_NARROW, 1, EXACT, a - b, \
     (uint64_t)a - (uint64_t)b, "$0 - $1", "($U)$0 - ($U)$1") \
  OP(MUL, mul, 2, ORDERED | KEEPS_NUMBERS | HAS_NARROW, 1, EXACT, a * b, \
     (uint64_t)a * (uint64_t)b, "$0 * $1", "($U)$0 * ($U)$1") \
  OP(DIV, div, 2, TO_REAL | KEEPS_NUMBERS, 14, EXACT, a / b, 0, "$0 / $1", NULL) \
  STEP(DIVISOR, divisor, 1, TAKES_REAL, 6, ULPS_OF_RESULT, 0, 0, "divisor_$T($0)", NULL) \
  STEP(SHARED_DIV, shared_div, 3, TAKES_REAL, 10, EXACT, 0, 0, "shared_div_$T($0, $1, $2)", NULL) \
  STEP(WIDE_DIV, wide_div, 2, TAKES_REAL, 10, EXACT, 0, 0, "wide_div_$T($0, $1)", NULL) \
  OP(FLOOR_DIVIDE, floor_divide, 2, NUMERIC, 60, EITHER_ZERO, real_floor_divide(computing, a, b), \
     integer_floor_divide(a, b), "floor_divide_$T($0, $1)", NULL) \
  OP(REMAINDER, remainder, 2, NUMERIC, 60, EITHER_ZERO, real_remainder(a, b), \
     truncated_rest(a, b) + (rounds_down(a, b) ? b : 0), "remainder_$T($0, $1)", NULL) \
  OP(FMOD, fmod, 2, NUMERIC, 60, EXACT, fmod(a, b), truncated_rest(a, b), \
     "fmod$f($0, $1)", "fmod_$T($0, $1)") \
  STEP(POW, pow, 2, NUMERIC, 60, ULPS_OF_RESULT, pow(a, b), integer_power(a, b), \
     "pow$f($0, $1)", "integer_power($0, $1, $1 < 0)") \
  OP(MINIMUM, minimum, 2, ORDERED, 1, EITHER_ZERO, a < b || isnan(a) ? a : b, a < b ? a : b, \
     "minimum_$T($0, $1)", "$0 < $1 ? $0 : $1") \
  OP(MAXIMUM, maximum, 2, ORDERED, 1, EITHER_ZERO, a > b || isnan(a) ? a : b, a > b ? a : b, \
     "maximum_$T($0, $1)", "$0 > $1 ? $0 : $1") \
  OP(EQ, eq, 2, TO_BOOL, 1, EXACT, a == b, a == b, "$0 == $1", NULL) \
  OP(NE, ne, 2, TO_BOOL, 1, EXACT, a != b, a != b, "$0 != $1", NULL) \
  OP(LT, lt, 2, TO_BOOL, 1, EXACT, a < b, a < b, "$0 < $1", NULL) \
  OP(LE, le, 2, TO_BOOL, 1, EXACT, a <= b, a <= b, "$0 <= $1", NULL) \
  OP(GT, gt, 2, TO_BOOL, 1, EXACT, a > b, a > b, "$0 > $1", NULL) \
  OP(GE, ge, 2, TO_BOOL, 1, EXACT, a >= b, a >= b, "$0 >= $1", NULL) \
  OP(LOGICAL_AND, logical_and, 2, TO_BOOL, 1, EXACT, a != 0 && b != 0, a && b, \
     "($0 != 0) & ($1 != 0)", NULL) \
  OP(LOGICAL_OR, logical_or, 2, TO_BOOL, 1, EXACT, a != 0 || b != 0, a || b, \
     "($0 != 0) | ($1 != 0)", NULL) \
  OP(BITWISE_AND, bitwise_and, 2, BITS, 1, EXACT, 0, a & b, "$0 & $1", NULL) \
  OP(BITWISE_OR, bitwise_or, 2, BITS, 1, EXACT, 0, a | b, "$0 | $1", NULL) \
  OP(BITWISE_XOR, bitwise_xor, 2, BITS, 1, EXACT, 0, a ^ b, "$0 ^ $1", NULL) \
  OP(BITWISE_LEFT_SHIFT, bitwise_left_shift, 2, TAKES_INTEGER, 1, EXACT, 0, \
     b < 0 || b >= width ? 0 : (uint64_t)a << b, "($U)$1 < $B ? ($U)$0 << $1 : 0", NULL) \
  OP(BITWISE_RIGHT_SHIFT, bitwise_right_shift, 2, TAKES_INTEGER, 1, EXACT, 0, \
     a >> (b < 0 || b >= width ? 64 : b), "($U)$1 < $B ? $0 >> $1 : -($0 < 0)", NULL) \
  OP(FMA, fma, 3, NUMERIC | KEEPS_NUMBERS, 1, EXACT, real_fma(computing, a, b, c), \
     (uint64_t)a * (uint64_t)b + (uint64_t)c, "fma$f($0, $1, $2)", "($U)$0 * ($U)$1 + ($U)$2") \
  OP(LERP, lerp, 3, TAKES_REAL | KEEPS_NUMBERS, 6, EXACT, real_lerp(computing, a, b, c), 0, \
     "lerp_$T($0, $1, $2)", NULL) \
  STEP(WHERE, where, 3, ANY_DTYPE, 1, EXACT, 0, 0, "$0 ? $1 : $2", NULL)

typedef enum {
#define X(NAME, ...) FUNCTION_##NAME,
  POINTWISE_FUNCTIONS(X, X)
#undef X
  FUNCTION_COUNT
} Function;
// clang-format on

// A row, but for the interpreter's formulas.
typedef struct {
  const char *name;
  int operand_count;
  unsigned traits;
  int instructions;
  Accuracy accuracy;
  const char *real_cuda, *integer_cuda;
} FunctionRow;

extern const FunctionRow function_rows[FUNCTION_COUNT];

#endif
