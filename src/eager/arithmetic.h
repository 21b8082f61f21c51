// The reference arithmetic of the pointwise functions.
#ifndef EAGER_ARITHMETIC_H
#define EAGER_ARITHMETIC_H

#include "ir/graph/number.h"
#include "ir/graph/pointwise.h"

// The operands and the result are of the type `computing`; a test gives 0 or 1. A function ignores
// the operands past its own. `where` only picks, and is left to the caller.
Number arithmetic_apply(Function function, sw_dtype computing, const Number operands[3]);

// A sum of reals whose error does not grow with their number. A zeroed one is 0.
typedef struct {
  double rounded, lost;
} Sum;

void sum_add(Sum *sum, double term);
double sum_total(const Sum *sum);

#endif
