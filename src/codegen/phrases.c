#include "codegen/phrases.h"

#include "base/integer.h"
#include "base/text.h"

#include <inttypes.h>

#define TIGHT(...) ((Phrase){arena_printf(phrases->arena, __VA_ARGS__), false})
#define LOOSE(...) ((Phrase){arena_printf(phrases->arena, __VA_ARGS__), true})

static sw_dtype dtype_of(const Phrases *phrases, int variable) {
  return phrases->code->instructions.items[variable].dtype;
}

static const char *operand_text(const Phrases *phrases, int variable) {
  return enclosed(phrases->arena, phrases->variables[variable]);
}

const char *amount_text(const Phrases *phrases, Amount amount, int bits) {
  if (amount.passed)
    return arena_printf(phrases->arena, "%snumbers.at[%d]", bits == 64 ? "" : "(i32)",
                        amount.passed - 1);
  return arena_printf(phrases->arena, "%" PRId64 "%s", amount.literal, bits == 64 ? "ll" : "");
}

// Every factor has the index's type. So has the first addend, and with it each partial sum.
Phrase index_phrase(const Phrases *phrases, Index index) {
  if (!index.count) return (Phrase){"0", false};
  Text sum = {.arena = phrases->arena};
  bool loose = index.count > 1;
  for (int at = 0; at < index.count; at++) {
    const int variable = index.addends[at].variable;
    Amount factor = index.addends[at].factor;
    const bool subtracts = !factor.passed && factor.literal < 0;
    const bool unit = variable && !factor.passed && magnitude(factor.literal) == 1;
    if (unit && !subtracts && index.count == 1) return phrases->variables[variable];
    factor.literal = magnitude(factor.literal);
    text_add(&sum, at ? (subtracts ? " - " : " + ") : subtracts ? "-" : "");
    if (!unit) text_add(&sum, amount_text(phrases, factor, index.bits));
    if (!unit && variable) text_add(&sum, " * ");
    if (unit && !at && index.bits == 64 && dtype_of(phrases, variable) != SW_I64)
      text_add(&sum, "(i64)");
    if (variable) text_add(&sum, operand_text(phrases, variable));
    loose |= subtracts || (variable && !unit);
  }
  return (Phrase){sum.bytes, loose};
}

// Sums bind more tightly than comparisons, but a lone variable may stand for any expression.
static const char *compared_text(const Phrases *phrases, Index index) {
  const Phrase phrase = index_phrase(phrases, index);
  const bool lone =
      index.count == 1 && phrase.text == phrases->variables[index.addends->variable].text;
  return lone ? enclosed(phrases->arena, phrase) : phrase.text;
}

const char *condition_text(const Phrases *phrases, Condition condition) {
  Text text = {.arena = phrases->arena};
  EACH (test, condition) {
    if (text.length) text_add(&text, " && ");
    if (test->kind == TEST_HOLDS || test->kind == TEST_FAILS)
      text_printf(&text, "%s%s", test->kind == TEST_FAILS ? "!" : "",
                  operand_text(phrases, test->variable));
    else
      text_printf(&text, "%s %s %s", compared_text(phrases, test->left),
                  test->kind == TEST_LESS ? "<" : "<=", compared_text(phrases, test->right));
  }
  return text.length ? text.bytes : "1";
}

Phrase read_phrase(const Phrases *phrases, int array, Index slot) {
  const Instruction *declared = &phrases->code->instructions.items[array];
  const char *name = phrases->variables[array].text, *at = index_phrase(phrases, slot).text;
  if (!declared->packed) return TIGHT("%s[%s]", name, at);
  const Phrase bits = TIGHT("get%d(%s, %s)", 8 * dtype_size(declared->dtype), name, at);
  return (Phrase){spell_from_bits(phrases->arena, declared->dtype, bits.text), false};
}

static Phrase joined_phrase(const Phrases *phrases, const Instruction *read) {
  const int bytes = dtype_size(read->dtype);
  const Phrase bits = TIGHT("get%d(fetch%d(%s + %s).words, %s)", 8 * bytes, read->count * bytes,
                            operand_text(phrases, read->array),
                            enclosed(phrases->arena, index_phrase(phrases, read->slot)),
                            index_phrase(phrases, read->index).text);
  return (Phrase){spell_from_bits(phrases->arena, read->dtype, bits.text), false};
}

static Phrase division_phrase(const Phrases *phrases, const Instruction *division) {
  const int bits = division->index.bits;
  Text text = {.arena = phrases->arena};
  text_printf(&text, "(u%d)%s", bits,
              enclosed(phrases->arena, index_phrase(phrases, division->index)));
  if (division->divisor.passed || division->divisor.literal != 1)
    text_printf(&text, " / %s", amount_text(phrases, division->divisor, bits));
  if (division->modulus.passed || division->modulus.literal)
    text_printf(&text, " %% %s", amount_text(phrases, division->modulus, bits));
  return (Phrase){text.bytes, true};
}

static Phrase integer_phrase(const Phrases *phrases, const Instruction *instruction) {
  const Phrase index = index_phrase(phrases, instruction->index);
  switch (instruction->opcode) {
  case CODE_MULTIPLY_SHIFT:
    return LOOSE("(u64)(u32)%s * (u32)%s >> (u32)%s", enclosed(phrases->arena, index),
                 amount_text(phrases, instruction->amount, 64),
                 amount_text(phrases, instruction->shift, 64));
  case CODE_REST:
    return LOOSE("%s - %s * %s", compared_text(phrases, instruction->index),
                 amount_text(phrases, instruction->modulus, instruction->index.bits),
                 operand_text(phrases, instruction->operands[0]));
  case CODE_MINIMUM:
  case CODE_MAXIMUM:
    return TIGHT("%s_%s(%s, %s)", instruction->opcode == CODE_MINIMUM ? "min" : "max",
                 type_name(instruction->dtype), index.text,
                 index_phrase(phrases, instruction->other).text);
  default: return index;
  }
}

static Phrase shuffle_phrase(const Phrases *phrases, const Instruction *shuffle) {
  Arena *arena = phrases->arena;
  const char *own = read_phrase(phrases, shuffle->array, shuffle->slot).text;
  if (dtype_is_compound(shuffle->dtype))
    return TIGHT("shuffle_%s(%s, %d)", type_name(shuffle->dtype), own, shuffle->count);
  const Phrase bits = TIGHT("shuffle%d(%s, %d)", dtype_size(shuffle->dtype) == 8 ? 64 : 32,
                            spell_bits(arena, shuffle->dtype, own), shuffle->count);
  return (Phrase){spell_from_bits(arena, shuffle->dtype, bits.text), false};
}

static Phrase application_phrase(const Phrases *phrases, const Instruction *applied) {
  const int count = function_rows[applied->function].operand_count;
  Phrase operands[3];
  for (int at = 0; at < count; at++) operands[at] = phrases->variables[applied->operands[at]];
  return spell_function(phrases->arena, applied->function,
                        dtype_of(phrases, applied->operands[count - 1]), operands);
}

Phrase result_phrase(const Phrases *phrases, const Instruction *instruction) {
  const int *operands = instruction->operands;
  switch (instruction->opcode) {
  case CODE_BLOCK: return (Phrase){"blockIdx.x", false};
  case CODE_THREAD: return (Phrase){"threadIdx.x", false};
  case CODE_DIVIDE: return division_phrase(phrases, instruction);
  case CODE_TEST: return (Phrase){condition_text(phrases, instruction->condition), true};
  case CODE_CONSTANT:
    if (instruction->amount.passed)
      return (Phrase){amount_text(phrases, instruction->amount, 64), false};
    return (Phrase){spell_number(phrases->arena, instruction->dtype, instruction->number), false};
  case CODE_CAST:
    return spell_cast(phrases->arena, instruction->dtype, dtype_of(phrases, operands[0]),
                      phrases->variables[operands[0]]);
  case CODE_REINTERPRET: {
    const char *bits = spell_bits(phrases->arena, dtype_of(phrases, operands[0]),
                                  operand_text(phrases, operands[0]));
    return (Phrase){spell_from_bits(phrases->arena, instruction->dtype, bits), false};
  }
  case CODE_APPLY: return application_phrase(phrases, instruction);
  case CODE_CHOOSE:
    return LOOSE("%s ? %s : %s", condition_text(phrases, instruction->condition),
                 operand_text(phrases, operands[0]), phrases->variables[operands[1]].text);
  case CODE_READ: return read_phrase(phrases, instruction->array, instruction->slot);
  case CODE_READ_JOINED: return joined_phrase(phrases, instruction);
  case CODE_READ_FAR:
    return TIGHT("((const %s *)in_cluster(%s, %s))[%s]", type_name(instruction->dtype),
                 operand_text(phrases, instruction->array),
                 index_phrase(phrases, instruction->index).text,
                 index_phrase(phrases, instruction->slot).text);
  case CODE_SHUFFLE: return shuffle_phrase(phrases, instruction);
  default: return integer_phrase(phrases, instruction);
  }
}
