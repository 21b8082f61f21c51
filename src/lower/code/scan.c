// A scan's value at a point is the sum of two numbers. The thread's `prefix` there adds up its own
// terms so far, in this turn of the serial loop. `before` has all the terms ahead of the thread's
// first: those of earlier turns, which are the `carry`, and those of the threads below it.
#include "lower/code/writer.h"

static int declare(Writer *writer, const char *role, Claim claim, Mask parts) {
  const Value *scan = &writer->nest->body.values.items[claim.which];
  return EMIT(writer, CODE_REGISTERS, scan->accumulator, name_after(writer, role, scan->node),
              claim, .count = (int)nest_settings(writer->nest, parts));
}

void declare_scan(Writer *writer, int value) {
  const Mask results = nest_result_parts(writer->nest, value);
  writer->kept[value] = declare(writer, "prefix", (Claim){CLAIM_KEPT, value},
                                nest_parts(writer->nest, PART_UNROLLED));
  writer->befores[value] = declare(writer, "before", (Claim){CLAIM_BEFORE, value}, results);
  writer->carries[value] = declare(writer, "carry", (Claim){CLAIM_CARRY, value}, results);
}

// Writes or adds each of the thread's elements of one array to those of another.
static void pass_along(Writer *writer, int value, Opcode opcode, int to, int from) {
  const Nest *nest = writer->nest;
  int depth = 0;
  const Index result = open_loop(writer, "result",
                                 nest_settings(nest, nest_result_parts(nest, value)), true, &depth);
  const int read = EMIT(writer, CODE_READ, variable_dtype(writer, from), "passed", .array = from,
                        .slot = result);
  EMIT(writer, opcode, .operands = {read}, .array = to, .slot = result,
       .function = opcode == CODE_ACCUMULATE ? FUNCTION_ADD : FUNCTION_COPY);
  close_blocks(writer, depth);
}

void write_scan(Writer *writer, const Statement *statement) {
  const int value = statement->target;
  pass_along(writer, value, CODE_WRITE, writer->befores[value], writer->carries[value]);
  write_combine(writer, statement);
  pass_along(writer, value, CODE_ACCUMULATE, writer->carries[value], writer->totals[value]);
}
