// Reals are computed in f64 and rounded once. For f32 that gives the correctly rounded result of
// + - * / and sqrt, since f64 has more than twice its digits.
#include "eager/arithmetic.h"

#include "base/wide.h"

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

// Through f64, an f32 would be rounded twice.
static double real_fma(sw_dtype computing, double a, double b, double c) {
  return computing == SW_F32 ? (double)fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

static double real_lerp(sw_dtype computing, double start, double end, double weight) {
  const double distance = rounded(computing, end - start);
  if (fabs(weight) < 0.5) return real_fma(computing, weight, distance, start);
  return real_fma(computing, rounded(computing, weight - 1), distance, end);
}

static double gelu_tanh(double a) {
  const double inner = M_2_SQRTPI * M_SQRT1_2 * (a + 0.044715 * a * a * a);
  return 0.5 * a * (1 + tanh(inner));
}

static double apply_real(Function function, sw_dtype computing, double a, double b, double c) {
  switch (function) {
#define X(NAME, name, operands, traits, instructions, accuracy, real, ...)                         \
  case FUNCTION_##NAME: return real;
    POINTWISE_FUNCTIONS(X, X)
#undef X
  case FUNCTION_COUNT: break;
  }
  return NAN;
}

// C's `%`, but for a divisor of 0.
static Wide truncated_rest(Wide a, Wide b) { return b ? a % b : 0; }

// Whether rounding the quotient down differs from rounding it toward zero.
static bool rounds_down(Wide a, Wide b) { return truncated_rest(a, b) && (a < 0) != (b < 0); }

static Wide integer_floor_divide(Wide a, Wide b) { return b ? a / b - rounds_down(a, b) : 0; }

// A negative exponent gives the power truncated, as in PyTorch.
static uint64_t integer_power(Wide base, Wide exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t power = 1, square = (uint64_t)base;
  for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square)
    if (bits & 1) power *= square;
  return power;
}

static Wide widened(sw_dtype dtype, Number number) {
  return dtype == SW_U64 ? (Wide)(uint64_t)number.integer : (Wide)number.integer;
}

// It gives the low 64 bits, which the caller wraps to `width`.
static int64_t apply_integer(Function function, int width, Wide a, Wide b, Wide c) {
  switch (function) {
#define X(NAME, name, operands, traits, instructions, accuracy, real, integer, ...)                \
  case FUNCTION_##NAME: return (int64_t)(integer);
    POINTWISE_FUNCTIONS(X, X)
#undef X
  case FUNCTION_COUNT: break;
  }
  return 0;
}

Number arithmetic_apply(Function function, sw_dtype computing, const Number operands[3]) {
  const Number a = operands[0], b = operands[1], c = operands[2];
  if (dtype_is_real(computing))
    return (Number){
        .real = rounded(computing, apply_real(function, computing, a.real, b.real, c.real))};
  const int64_t wide = apply_integer(function, 8 * dtype_size(computing), widened(computing, a),
                                     widened(computing, b), widened(computing, c));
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
