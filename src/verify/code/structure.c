// Shows that an instruction is well formed. The other checks count on this, and index without
// looking; so does the printer.
#include "verify/code/walker.h"

static bool is_below(int index, int count) { return index >= 0 && index < count; }

// The instruction of a variable that is in sight, or NULL.
static const Instruction *in_sight(const Walker *walker, int variable) {
  if (variable < 1 || variable >= walker->at) return NULL;
  const bool open = walker->variables[walker->variables[variable].block].is_open;
  return open ? instruction_at(walker, variable) : NULL;
}

static bool is_opcode(const Walker *walker, int variable, Opcode opcode) {
  return in_sight(walker, variable) && instruction_at(walker, variable)->opcode == opcode;
}

static bool is_array(const Walker *walker, int variable) {
  return is_opcode(walker, variable, CODE_REGISTERS) || is_opcode(walker, variable, CODE_SHARED);
}

static bool is_value(const Walker *walker, int variable) {
  const Instruction *defined = in_sight(walker, variable);
  return defined && defined->opcode != CODE_TEST &&
         (defined->opcode == CODE_LOOP ||
          (defined->opcode >= CODE_BLOCK && !opcode_is_effect(defined->opcode)));
}

static bool is_index_dtype(sw_dtype dtype) { return dtype == SW_I32 || dtype == SW_I64; }

static bool is_integer(const Walker *walker, int variable) {
  return is_value(walker, variable) && is_index_dtype(instruction_at(walker, variable)->dtype);
}

static bool is_amount(const Walker *walker, Amount amount) {
  return is_below(amount.passed, walker->code->numbers.count + 1);
}

static bool is_index(const Walker *walker, Index index) {
  bool formed = index.bits == 32 || index.bits == 64;
  for (int at = 0; at < index.count; at++) {
    const Addend *addend = &index.addends[at];
    formed &= is_amount(walker, addend->factor) &&
              (!addend->variable || is_integer(walker, addend->variable));
  }
  return formed;
}

static bool is_condition(const Walker *walker, Condition condition) {
  bool formed = true;
  EACH (test, condition)
    formed &= test->kind == TEST_HOLDS || test->kind == TEST_FAILS
                  ? is_opcode(walker, test->variable, CODE_TEST)
                  : is_index(walker, test->left) && is_index(walker, test->right);
  return formed;
}

static bool are_values(const Walker *walker, const int *variables, int count) {
  bool formed = true;
  for (int at = 0; at < count; at++) formed &= is_value(walker, variables[at]);
  return formed;
}

static bool is_function(Function function) { return is_below((int)function, FUNCTION_COUNT); }

// Arrays are claimed before the nest's first statement, so that none is set afresh by a loop. Only
// a total that is to be set afresh is claimed at the start of the serial loop.
static bool is_claim(const Walker *walker, const Instruction *instruction) {
  const Nest *nest = walker->nest;
  const Opcode opcode = instruction->opcode;
  const int which = instruction->claim.which;
  const bool declares = nest && (opcode == CODE_REGISTERS || opcode == CODE_SHARED);
  const Statement *statement = walker->statement;
  switch (instruction->claim.kind) {
  case CLAIM_NOTHING: return true;
  case CLAIM_BUFFER: return is_below(which, walker->program->buffers.count);
  case CLAIM_PART: return nest && is_below(which, nest->parts.count);
  case CLAIM_WINDOW: return declares && !statement && is_below(which, nest->windows.count);
  case CLAIM_KEPT: return declares && !statement && is_below(which, nest->body.values.count);
  case CLAIM_BEFORE:
  case CLAIM_CARRY:
    return declares && !statement && is_below(which, nest->body.values.count) &&
           nest->body.values.items[which].scans;
  case CLAIM_TOTAL:
    return declares && is_below(which, nest->body.values.count) &&
           nest->body.values.items[which].kind == VALUE_REDUCE &&
           (!statement || (statement->kind == STATEMENT_BEGIN && nest_restarts(nest, which)));
  }
  return false;
}

static bool has_its_operands(const Walker *walker, const Instruction *given) {
  const bool integer = is_index_dtype(given->dtype), outermost = walker->blocks.count == 1;
  const bool indexed = is_index(walker, given->index);
  const bool element = is_array(walker, given->array) && is_index(walker, given->slot);
  const int *operands = given->operands;
  switch (given->opcode) {
  case CODE_KERNEL: return false;
  case CODE_FOLLOW:
  case CODE_NEST: return outermost;
  case CODE_STATEMENT:
  case CODE_END:
  case CODE_IF:
  case CODE_WAIT:
  case CODE_BARRIER:
  case CODE_CLUSTER_BARRIER:
  case CODE_CLUSTER_RELEASE:
  case CODE_REPORT: return !outermost;
  case CODE_LOOP: return !outermost && integer;
  case CODE_POINTER:
  case CODE_SCALAR: return outermost && given->claim.kind == CLAIM_BUFFER;
  case CODE_REGISTERS:
    return given->count > 0 && (!operands[0] || (is_value(walker, operands[0]) && !given->packed));
  case CODE_SHARED: return given->count > 0;
  case CODE_BLOCK:
  case CODE_THREAD: return integer;
  case CODE_SUM:
  case CODE_DIVIDE:
  case CODE_MULTIPLY_SHIFT: return integer && indexed;
  case CODE_REST: return integer && indexed && is_integer(walker, operands[0]);
  case CODE_MINIMUM:
  case CODE_MAXIMUM: return integer && indexed && is_index(walker, given->other);
  case CODE_TEST:
  case CODE_CONSTANT: return true;
  case CODE_REINTERPRET:
  case CODE_CAST: return are_values(walker, operands, 1);
  case CODE_APPLY:
    return is_function(given->function) &&
           are_values(walker, operands, function_rows[given->function].operand_count);
  case CODE_CHOOSE: return are_values(walker, operands, 2);
  case CODE_READ:
  case CODE_SHUFFLE: return element;
  case CODE_READ_JOINED:
  case CODE_READ_FAR: return element && indexed && is_opcode(walker, given->array, CODE_SHARED);
  case CODE_WRITE: return element && are_values(walker, operands, 1);
  case CODE_ACCUMULATE:
    return element && are_values(walker, operands, 1) && is_function(given->function);
  case CODE_LOAD:
  case CODE_STORE:
  case CODE_COPY_ASYNC:
    return element && indexed && is_opcode(walker, given->pointer, CODE_POINTER);
  }
  return false;
}

bool is_well_formed(const Walker *walker) {
  const Instruction *given = instruction_at(walker, walker->at);
  return is_below((int)given->dtype, KERNEL_DTYPE_COUNT) &&
         is_below(given->operands[0], walker->at) && is_amount(walker, given->amount) &&
         is_amount(walker, given->divisor) && is_amount(walker, given->modulus) &&
         is_amount(walker, given->shift) && is_condition(walker, given->condition) &&
         (!given->packed || given->opcode == CODE_REGISTERS) &&
         (!given->opaque || given->dtype == SW_I32) && is_claim(walker, given) &&
         has_its_operands(walker, given);
}
