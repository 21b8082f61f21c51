// Reals are computed in f64 and rounded once. For f32 that gives the correctly rounded result of
// + - * / and sqrt, since f64 has more than twice its digits.
#include "eager/arithmetic.h"

#include <math.h>

static double rounded(sw_dtype computing, double value) {
  return computing == SW_F32 ? (double)(float)value : value;
}

// Python's `//`, step by step as PyTorch rounds it.
static double real_floor_divide(sw_dtype computing, double a, double b) {
  if (b == 0) return a / b;
  const double rest = fmod(a, b);
  double quotient = rounded(computing, rounded(computing, a - rest) / b);
  if (rest != 0 && (b < 0) != (rest < 0)) quotient = rounded(computing, quotient - 1);
  if (quotient == 0) return copysign(0, a / b);
  const double whole = floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

static double real_remainder(double a, double b) {
  const double rest = fmod(a, b);
  return rest != 0 && (b < 0) != (rest < 0) ? rest + b : rest;
}

static double gelu_tanh(double a) {
  const double inner = M_2_SQRTPI * M_SQRT1_2 * (a + 0.044715 * a * a * a);
  return 0.5 * a * (1 + tanh(inner));
}

static double apply_real(Function function, sw_dtype computing, double a, double b) {
  switch (function) {
  case FUNCTION_NEG: return -a;
  case FUNCTION_ABS: return fabs(a);
  case FUNCTION_SIGN: return (a > 0) - (a < 0);
  case FUNCTION_RECIPROCAL: return 1 / a;
  case FUNCTION_SQRT: return sqrt(a);
  case FUNCTION_RSQRT: return 1 / sqrt(a);
  case FUNCTION_EXP: return exp(a);
  case FUNCTION_EXPM1: return expm1(a);
  case FUNCTION_LOG: return log(a);
  case FUNCTION_LOG1P: return log1p(a);
  case FUNCTION_SIN: return sin(a);
  case FUNCTION_COS: return cos(a);
  case FUNCTION_TANH: return tanh(a);
  case FUNCTION_SIGMOID: return 1 / (1 + exp(-a));
  case FUNCTION_ERF: return erf(a);
  case FUNCTION_RELU: return a < 0 ? 0 : a;
  case FUNCTION_SILU: return a / (1 + exp(-a));
  case FUNCTION_GELU: return 0.5 * a * erfc(-a * M_SQRT1_2);
  case FUNCTION_GELU_TANH: return gelu_tanh(a);
  case FUNCTION_FLOOR: return floor(a);
  case FUNCTION_CEIL: return ceil(a);
  case FUNCTION_ROUND: return nearbyint(a);
  case FUNCTION_TRUNC: return trunc(a);
  case FUNCTION_ISNAN: return isnan(a) != 0;
  case FUNCTION_LOGICAL_NOT: return a == 0;
  case FUNCTION_ADD: return a + b;
  case FUNCTION_SUB: return a - b;
  case FUNCTION_MUL: return a * b;
  case FUNCTION_DIV: return a / b;
  case FUNCTION_FLOOR_DIVIDE: return real_floor_divide(computing, a, b);
  case FUNCTION_REMAINDER: return real_remainder(a, b);
  case FUNCTION_FMOD: return fmod(a, b);
  case FUNCTION_POW: return pow(a, b);
  case FUNCTION_MINIMUM: return a < b || isnan(a) ? a : b;
  case FUNCTION_MAXIMUM: return a > b || isnan(a) ? a : b;
  case FUNCTION_EQ: return a == b;
  case FUNCTION_NE: return a != b;
  case FUNCTION_LT: return a < b;
  case FUNCTION_LE: return a <= b;
  case FUNCTION_GT: return a > b;
  case FUNCTION_GE: return a >= b;
  case FUNCTION_LOGICAL_AND: return a != 0 && b != 0;
  case FUNCTION_LOGICAL_OR: return a != 0 || b != 0;
  default: return a;
  }
}

static int64_t negated(int64_t a) { return (int64_t)(0 - (uint64_t)a); }

// C's `%`, without its two undefined cases.
static int64_t truncated_rest(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

// Whether rounding the quotient down differs from rounding it toward zero.
static bool rounds_down(int64_t a, int64_t b) { return truncated_rest(a, b) && (a < 0) != (b < 0); }

static int64_t integer_floor_divide(int64_t a, int64_t b) {
  if (b == 0) return 0;
  return b == -1 ? negated(a) : a / b - rounds_down(a, b);
}

// A negative exponent gives the power truncated, as in PyTorch.
static int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t power = 1, square = (uint64_t)base;
  for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square)
    if (bits & 1) power *= square;
  return (int64_t)power;
}

// In 64 bits; the caller wraps the result to `width`.
static int64_t apply_integer(Function function, int width, int64_t a, int64_t b) {
  switch (function) {
  case FUNCTION_NEG: return negated(a);
  case FUNCTION_ABS: return a < 0 ? negated(a) : a;
  case FUNCTION_SIGN: return (a > 0) - (a < 0);
  case FUNCTION_RELU: return a < 0 ? 0 : a;
  case FUNCTION_LOGICAL_NOT: return !a;
  case FUNCTION_BITWISE_NOT: return ~a;
  case FUNCTION_ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
  case FUNCTION_SUB: return (int64_t)((uint64_t)a - (uint64_t)b);
  case FUNCTION_MUL: return (int64_t)((uint64_t)a * (uint64_t)b);
  case FUNCTION_FLOOR_DIVIDE: return integer_floor_divide(a, b);
  case FUNCTION_REMAINDER: return truncated_rest(a, b) + (rounds_down(a, b) ? b : 0);
  case FUNCTION_FMOD: return truncated_rest(a, b);
  case FUNCTION_POW: return integer_power(a, b);
  case FUNCTION_MINIMUM: return a < b ? a : b;
  case FUNCTION_MAXIMUM: return a > b ? a : b;
  case FUNCTION_EQ: return a == b;
  case FUNCTION_NE: return a != b;
  case FUNCTION_LT: return a < b;
  case FUNCTION_LE: return a <= b;
  case FUNCTION_GT: return a > b;
  case FUNCTION_GE: return a >= b;
  case FUNCTION_LOGICAL_AND: return a && b;
  case FUNCTION_LOGICAL_OR: return a || b;
  case FUNCTION_BITWISE_AND: return a & b;
  case FUNCTION_BITWISE_OR: return a | b;
  case FUNCTION_BITWISE_XOR: return a ^ b;
  case FUNCTION_BITWISE_LEFT_SHIFT: return b < 0 || b >= width ? 0 : (int64_t)((uint64_t)a << b);
  case FUNCTION_BITWISE_RIGHT_SHIFT: return a >> (b < 0 || b >= width ? 63 : b);
  default: return a;
  }
}

Number arithmetic_apply(Function function, sw_dtype computing, Number a, Number b) {
  if (dtype_is_real(computing))
    return (Number){.real = rounded(computing, apply_real(function, computing, a.real, b.real))};
  const int64_t wide = apply_integer(function, 8 * dtype_size(computing), a.integer, b.integer);
  return number_cast(computing, SW_I64, (Number){.integer = wide});
}

// Neumaier's compensated summation.
void sum_add(Sum *sum, double term) {
  const double next = sum->rounded + term;
  sum->lost += fabs(sum->rounded) >= fabs(term) ? (sum->rounded - next) + term
                                                : (term - next) + sum->rounded;
  sum->rounded = next;
}

double sum_total(const Sum *sum) {
  return isfinite(sum->rounded) ? sum->rounded + sum->lost : sum->rounded;
}
