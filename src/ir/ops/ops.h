// The op table: what each op takes, and the function that defines it by primitives.
#ifndef IR_OPS_OPS_H
#define IR_OPS_OPS_H

#include "ir/graph/pointwise.h"
#include "ir/ops/keys.h"

#include <stdbool.h>

enum { ONE_OR_MORE = -1, MAX_OPS = 160 };

struct Expansion;

typedef struct Op {
  const char *name;
  int operand_count;
  // Adds the op's primitives, and returns the last, which is its value.
  int (*expand)(struct Expansion *expansion);
  unsigned traits; // see ir/graph/pointwise.h
  KeyMask required, optional;
  Function function; // for an `expand` that serves several ops
  KeyMask launched;  // the keys that may name a scalar input
} Op;

extern const Op input_op;

// `call` and `result`, which the front end runs itself.
bool op_is_opaque(const Op *op);

// NULL past the last, and for an unknown name.
const Op *op_at(int index);
const Op *op_find(const char *name);

#endif
