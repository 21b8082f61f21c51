// The CUDA spelling of types, numbers, casts and pointwise functions.
#ifndef CODEGEN_SPELLING_H
#define CODEGEN_SPELLING_H

#include "base/arena.h"
#include "ir/graph/number.h"
#include "ir/graph/pointwise.h"

// An expression. A loose one needs parentheses to be the operand of an operator.
typedef struct {
  const char *text;
  bool loose;
} Phrase;

const char *enclosed(Arena *arena, Phrase phrase);

const char *type_name(sw_dtype dtype);
Phrase spell_function(Arena *arena, Function function, sw_dtype computing, const Phrase *operands);
Phrase spell_cast(Arena *arena, sw_dtype to, sw_dtype from, Phrase operand);
const char *spell_number(Arena *arena, sw_dtype dtype, Number number);
// A value as the integer with its bits, and back.
const char *spell_bits(Arena *arena, sw_dtype dtype, const char *operand);
const char *spell_from_bits(Arena *arena, sw_dtype dtype, const char *operand);

#endif
