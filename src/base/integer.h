// Arithmetic on 64-bit sizes and indices.
#ifndef BASE_INTEGER_H
#define BASE_INTEGER_H

#include <stdbool.h>
#include <stdint.h>

// These set `*overflow` and never clear it, so that a whole formula needs one test.
static inline int64_t checked_add(int64_t a, int64_t b, bool *overflow) {
  int64_t sum;
  *overflow |= __builtin_add_overflow(a, b, &sum) || sum == INT64_MIN;
  return sum;
}

static inline int64_t checked_multiply(int64_t a, int64_t b, bool *overflow) {
  int64_t product;
  *overflow |= __builtin_mul_overflow(a, b, &product) || product == INT64_MIN;
  return product;
}

static inline int64_t minimum(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t maximum(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t magnitude(int64_t a) { return a < 0 ? (int64_t)(0 - (uint64_t)a) : a; }

// The divisor is positive in all of these.
static inline int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t ceiling_divide(int64_t a, int64_t b) { return a / b + (a % b > 0); }
static inline int64_t floor_modulo(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return ceiling_divide(a, b) * b; }

static inline int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return magnitude(a);
}

static inline bool is_power_of_two(int64_t a) { return a > 0 && !(a & (a - 1)); }

#endif
