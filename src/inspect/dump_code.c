// Code, an instruction a line, under the numbers by which instructions and verdicts name them.
#include "inspect/dump.h"

#include <inttypes.h>

typedef struct {
  Text *text;
  const Code *code;
} Listing;

// A number that the launch passes is in braces.
static void add_amount(const Listing *listing, const char *before, Amount amount) {
  text_printf(listing->text, amount.passed ? "%s{%" PRId64 "}" : "%s%" PRId64, before,
              amount_value(listing->code, amount));
}

static void add_index(const Listing *listing, const char *before, Index index) {
  text_printf(listing->text, "%s%s", before, index.count ? "" : "0");
  for (int at = 0; at < index.count; at++) {
    const Addend *addend = &index.addends[at];
    const bool unit = addend->variable && !addend->factor.passed && addend->factor.literal == 1;
    if (at) text_add(listing->text, " + ");
    if (!unit) add_amount(listing, "", addend->factor);
    if (addend->variable) text_printf(listing->text, "%s%%%d", unit ? "" : "*", addend->variable);
  }
}

static void add_element(const Listing *listing, const char *before, int memory, Index index) {
  text_printf(listing->text, "%s%%%d", before, memory);
  add_index(listing, "[", index);
  text_add(listing->text, "]");
}

static void add_condition(const Listing *listing, const Instruction *instruction) {
  const bool tests = instruction->opcode == CODE_IF || instruction->opcode == CODE_TEST;
  EACH (test, instruction->condition) {
    const char *before = test > instruction->condition.items ? " and " : tests ? " " : " where ";
    if (test->kind == TEST_HOLDS || test->kind == TEST_FAILS) {
      text_printf(listing->text, "%s%s%%%d", before, test->kind == TEST_FAILS ? "not " : "",
                  test->variable);
    } else {
      add_index(listing, before, test->left);
      add_index(listing, test->kind == TEST_LESS ? " < " : " <= ", test->right);
    }
  }
}

// The fields that the instruction uses.
static void add_fields(const Listing *listing, const Instruction *given) {
  Text *text = listing->text;
  const Opcode opcode = given->opcode;
  const bool moves = given->pointer;
  if (given->function != FUNCTION_COPY)
    text_printf(text, " %s", function_rows[given->function].name);
  if (given->array) add_element(listing, " ", given->array, given->slot);
  if (moves)
    add_element(listing, opcode == CODE_STORE ? " to " : " from ", given->pointer, given->index);
  if (given->index.bits && !moves)
    add_index(listing,
              opcode == CODE_READ_FAR      ? " of block "
              : opcode == CODE_READ_JOINED ? ", element "
                                           : " ",
              given->index);
  if (given->other.bits) add_index(listing, ", ", given->other);
  if (given->amount.literal || given->amount.passed)
    add_amount(listing, given->index.bits ? " times " : " ", given->amount);
  if (opcode == CODE_MULTIPLY_SHIFT) add_amount(listing, ", shifted by ", given->shift);
  if (given->divisor.literal > 1 || given->divisor.passed)
    add_amount(listing, opcode == CODE_DIVIDE ? " by " : ", for ", given->divisor);
  if (given->modulus.literal || given->modulus.passed)
    add_amount(listing, " modulo ", given->modulus);
  for (int at = 0; at < 3 && given->operands[at]; at++)
    text_printf(text, "%s %%%d", at || given->array || given->index.bits ? "," : "",
                given->operands[at]);
  if (given->count)
    text_printf(text,
                moves                    ? ", %d wide"
                : opcode == CODE_SHUFFLE ? ", %d apart"
                : opcode == CODE_LOOP    ? ", by %d threads"
                                         : " of %d",
                given->count);
  if (opcode == CODE_SHARED) text_printf(text, " at byte %d", given->offset);
  if (given->cached) text_add(text, ", by way of L1");
  if (given->opaque) text_add(text, ", opaque");
  if (given->unrolled) text_add(text, ", unrolled");
  if (opcode != CODE_CONSTANT || given->amount.passed) return;
  text_add(text, " ");
  add_number(text, given->dtype, given->number);
}

void dump_code(const Dump *dump, const Code *code) {
  static const char *const names[] = {
#define X(NAME, name, ...) #name,
      OPCODES(X)
#undef X
  };
  const Listing listing = {dump->text, code};
  for (int at = 1, depth = 0; at < code->instructions.count; at++) {
    const Instruction *given = &code->instructions.items[at];
    const Opcode opcode = given->opcode;
    const bool gives = opcode == CODE_LOOP || (opcode >= CODE_POINTER && !opcode_is_effect(opcode));
    depth -= opcode == CODE_END;
    text_printf(dump->text, "%4d %*s", at, 2 * depth, "");
    if (gives)
      text_printf(dump->text, "%s%s%s = ", given->name ? given->name : "", given->name ? ": " : "",
                  dtype_name(given->dtype));
    text_add(dump->text, names[opcode]);
    add_fields(&listing, given);
    add_condition(&listing, given);
    if (!gives && given->name) text_printf(dump->text, ": %s", given->name);
    text_add(dump->text, "\n");
    depth += opcode == CODE_NEST || opcode == CODE_LOOP || opcode == CODE_IF;
  }
}
