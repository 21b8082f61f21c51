// What to tell someone who names an op that does not exist.
#ifndef IR_OPS_OP_ADVICE_H
#define IR_OPS_OP_ADVICE_H

#include "base/arena.h"

// The end of a message, such as "; did you mean `cat`?", or nothing.
const char *op_advice(Arena *arena, const char *name);

#endif
