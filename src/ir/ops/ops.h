// The op table: what each op takes, and the function that defines it by primitives.
#ifndef IR_OPS_OPS_H
#define IR_OPS_OPS_H

#include "ir/graph/pointwise.h"
#include "ir/ops/keys.h"

#include <stdbool.h>

enum { ONE_OR_MORE = -1 };

// The dtypes that an op takes, once its operands are promoted, and what it makes of them.
enum {
  TAKES_BOOL = 1 << 0,
  TAKES_INTEGER = 1 << 1,
  TAKES_REAL = 1 << 2,
  TAKES_FP8 = 1 << 3,
  TAKES_NUMBERS = 1 << 4, // an operand may be a number or a scalar input
  GIVES_REAL = 1 << 5,    // bool and integers are taken as f32
  GIVES_BOOL = 1 << 6,
  KEEPS_NUMBERS = 1 << 7 // a number stays in the computing type
};

struct Expansion;

typedef struct Op {
  const char *name;
  int operand_count;
  // Adds the op's primitives, and returns the last, which is its value.
  int (*expand)(struct Expansion *expansion);
  unsigned traits;
  KeyMask required, optional;
  Function function; // for an `expand` that serves several ops
} Op;

extern const Op input_op;

// NULL past the last, and for an unknown name.
const Op *op_at(int index);
const Op *op_find(const char *name);

#endif
