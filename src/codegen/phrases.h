// Instructions that give a result, as C expressions.
#ifndef CODEGEN_PHRASES_H
#define CODEGEN_PHRASES_H

#include "codegen/spelling.h"
#include "kernel/code.h"

typedef struct {
  Arena *arena;
  const Code *code;
  Phrase *variables; // each one's name or, if it has none, its whole expression
} Phrases;

const char *amount_text(const Phrases *phrases, Amount amount, int bits);
Phrase index_phrase(const Phrases *phrases, Index index);
const char *condition_text(const Phrases *phrases, Condition condition);
// The element `slot` of an array.
Phrase read_phrase(const Phrases *phrases, int array, Index slot);
Phrase result_phrase(const Phrases *phrases, const Instruction *instruction);

#endif
