// 128-bit integers, which hold any product of two 64-bit ones.
#ifndef BASE_WIDE_H
#define BASE_WIDE_H

#include <stdint.h>

__extension__ typedef __int128 Wide;

static inline Wide wide_minimum(Wide a, Wide b) { return a < b ? a : b; }
static inline Wide wide_maximum(Wide a, Wide b) { return a > b ? a : b; }
static inline Wide wide_magnitude(Wide a) { return a < 0 ? -a : a; }

// Rounds down. The divisor has either sign, and is not 0.
static inline Wide wide_divide(Wide a, Wide b) {
  const Wide quotient = a / b;
  return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

#endif
