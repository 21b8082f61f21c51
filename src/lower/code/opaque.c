#include "lower/code/opaque.h"

#include "base/integer.h"

#include <math.h>

// `constants` bounds, for each variable, the constant that a compiler could take out of it. A
// number that the launch passes is no constant.
static double constant_in(const double *constants, Index index) {
  double sum = 0;
  for (int at = 0; at < index.count; at++) {
    const Addend addend = index.addends[at];
    if (!addend.factor.passed)
      sum +=
          fabs((double)addend.factor.literal) * (addend.variable ? constants[addend.variable] : 1);
  }
  return sum;
}

// One by a power of two is a mask, and is left as it is.
static bool is_rewritten_remainder(const Instruction *given) {
  const Amount modulus = given->modulus;
  return given->opcode == CODE_REST ||
         (given->opcode == CODE_DIVIDE &&
          (modulus.passed || (modulus.literal && !is_power_of_two(modulus.literal))));
}

static double constant_of(const double *constants, const Instruction *given) {
  const double own = constant_in(constants, given->index);
  switch (given->opcode) {
  case CODE_LOOP: return given->amount.passed ? 0 : (double)given->amount.literal - 1;
  case CODE_DIVIDE: {
    const double quotient = given->divisor.passed ? 0 : own / (double)given->divisor.literal;
    const bool masked = given->modulus.literal && !is_rewritten_remainder(given);
    return masked ? fmin(quotient, (double)given->modulus.literal - 1) : quotient;
  }
  case CODE_MINIMUM:
  case CODE_MAXIMUM: return fmax(own, constant_in(constants, given->other));
  case CODE_SUM:
  case CODE_REST: return own;
  default: return 0;
  }
}

void mark_opaque_remainders(Arena *arena, Code *code) {
  Instruction *instructions = code->instructions.items;
  double *constants = NEW(arena, double, code->instructions.count);
  bool may_wrap = false;
  for (int at = 0; at < code->instructions.count; at++) {
    const Instruction *given = &instructions[at];
    constants[at] = constant_of(constants, given);
    may_wrap |= given->pointer && given->index.bits == 32 &&
                constant_in(constants, given->index) > INT32_MAX;
  }
  for (int at = 0; may_wrap && at < code->instructions.count; at++)
    instructions[at].opaque = instructions[at].dtype == SW_I32 && constants[at] > 0 &&
                              is_rewritten_remainder(&instructions[at]);
}
