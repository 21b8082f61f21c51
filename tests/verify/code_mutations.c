// Plants one fault in one instruction: in any of its fields, or in where it stands.
#include "base/integer.h"
#include "mutations.h"

typedef struct {
  Arena *arena;
  Dice *dice;
  Code code; // a copy, whose indices and conditions are still the original's
  int place;
} Planter;

#define ROLL(sides) roll(planter->dice, sides)

static Instruction *instruction(const Planter *planter, int at) {
  return &planter->code.instructions.items[at];
}

static Addend *own_addends(Planter *planter, Index *index) {
  Addend *addends = NEW(planter->arena, Addend, index->count + 1);
  for (int at = 0; at < index->count; at++) addends[at] = index->addends[at];
  index->addends = addends;
  return addends;
}

static void own_tests(Planter *planter, Condition *condition) {
  const Condition given = *condition;
  *condition = (Condition){0};
  EACH (test, given) PUSH(planter->arena, *condition, *test);
}

// ---- Fields. Each returns false if the instruction has no such field ----

// Mostly one that is near and of the same kind, since that is likeliest to pass.
static bool other_variable(Planter *planter, int *variable) {
  if (!*variable) return false;
  const Instruction *was = instruction(planter, *variable);
  for (int tries = ROLL(8) ? 30 : 0;; tries--) {
    const int other = planter->place - 1 - ROLL((int)minimum(planter->place, ROLL(2) ? 12 : 1000));
    const Instruction *candidate = instruction(planter, other);
    const bool alike = candidate->dtype == was->dtype &&
                       (candidate->opcode < CODE_BLOCK) == (was->opcode < CODE_BLOCK);
    if (other != *variable && (alike || tries <= 0)) return *variable = other, true;
  }
}

static bool nudge(Planter *planter, Amount *amount) {
  if (amount->passed && !ROLL(4)) return amount->passed += 2 * ROLL(2) - 1, true;
  int64_t *number =
      amount->passed ? &planter->code.numbers.items[amount->passed - 1] : &amount->literal;
  *number = ROLL(10) ? near(planter->dice, *number) : -*number;
  return true;
}

static bool disturb(Planter *planter, Index *index) {
  if (!index->bits) return false;
  Addend *addends = own_addends(planter, index),
         *addend = &addends[ROLL(index->count + !index->count)];
  switch (index->count ? ROLL(7) : 0) {
  case 0: addends[index->count++] = (Addend){{near(planter->dice, 0), 0}, 0}; return true;
  case 1: *addend = addends[--index->count]; return true;
  case 2: index->bits = 96 - index->bits; return true;
  case 3:
  case 4: return other_variable(planter, &addend->variable);
  default: return nudge(planter, &addend->factor);
  }
}

static bool wrong_test(Planter *planter, Condition *condition) {
  if (!condition->count) return false;
  own_tests(planter, condition);
  Test *test = &condition->items[ROLL(condition->count)];
  switch (ROLL(4)) {
  case 0: *test = condition->items[--condition->count]; return true;
  case 1: test->kind ^= 1; return true;
  default:
    return other_variable(planter, &test->variable) ||
           disturb(planter, ROLL(2) ? &test->left : &test->right);
  }
}

static bool stray_test(Planter *planter, Instruction *given) {
  const Condition from = instruction(planter, ROLL(planter->place + 1))->condition;
  if (!from.count || !(given->condition.count || opcode_is_effect(given->opcode))) return false;
  own_tests(planter, &given->condition);
  PUSH(planter->arena, given->condition, from.items[ROLL(from.count)]);
  return true;
}

static bool wrong_opcode(Planter *planter, Instruction *given) {
  static const Opcode pairs[][2] = {{CODE_MINIMUM, CODE_MAXIMUM},
                                    {CODE_LOAD, CODE_STORE},
                                    {CODE_LOAD, CODE_COPY_ASYNC},
                                    {CODE_WAIT, CODE_BARRIER},
                                    {CODE_WRITE, CODE_ACCUMULATE},
                                    {CODE_BLOCK, CODE_THREAD},
                                    {CODE_READ, CODE_SHUFFLE},
                                    {CODE_SHARED, CODE_REGISTERS},
                                    {CODE_POINTER, CODE_SCALAR},
                                    {CODE_SUM, CODE_DIVIDE},
                                    {CODE_CAST, CODE_REINTERPRET},
                                    {CODE_READ, CODE_READ_FAR},
                                    {CODE_READ, CODE_READ_JOINED},
                                    {CODE_BARRIER, CODE_CLUSTER_BARRIER},
                                    {CODE_CLUSTER_BARRIER, CODE_CLUSTER_RELEASE}};
  for (int tried = 0, at = ROLL(COUNT_OF(pairs)); tried < COUNT_OF(pairs); tried++, at++)
    for (int side = 0; side < 2; side++)
      if (pairs[at % COUNT_OF(pairs)][side] == given->opcode)
        return given->opcode = pairs[at % COUNT_OF(pairs)][!side], true;
  return false;
}

static bool wrong_amount(Planter *planter, Instruction *given) {
  Amount *amount = ONE_OF(planter->dice, Amount *, &given->amount, &given->divisor, &given->modulus,
                          &given->shift);
  if (!amount->passed && !amount->literal) return false;
  if (amount == &given->modulus && !ROLL(4)) return *amount = (Amount){0}, true;
  return nudge(planter, amount);
}

static bool wrong_attribute(Planter *planter, Instruction *given) {
  const Opcode opcode = given->opcode;
  const bool typed = opcode == CODE_LOOP || (opcode >= CODE_POINTER && !opcode_is_effect(opcode));
  switch (ROLL(7)) {
  case 0:
    given->dtype = given->dtype == SW_I64 ? SW_I32 : (sw_dtype)ROLL(DTYPE_COUNT);
    return typed;
  case 1: given->offset = (int)near(planter->dice, given->offset); return opcode == CODE_SHARED;
  case 2:
    given->function = opcode == CODE_STORE ? ONE_OF(planter->dice, Function, FUNCTION_COPY,
                                                    FUNCTION_ADD, FUNCTION_MAXIMUM)
                                           : (Function)ROLL(FUNCTION_COUNT);
    return opcode == CODE_APPLY || opcode == CODE_ACCUMULATE || opcode == CODE_STORE;
  case 3: given->number.integer ^= 1 << ROLL(8); return opcode == CODE_CONSTANT;
  case 4:
    given->packed ^= opcode == CODE_REGISTERS;
    given->written ^= opcode == CODE_POINTER;
    given->cached ^= opcode == CODE_COPY_ASYNC;
    return opcode == CODE_REGISTERS || opcode == CODE_POINTER || opcode == CODE_COPY_ASYNC;
  case 5: given->claim.which += 2 * ROLL(2) - 1; return given->claim.kind != CLAIM_NOTHING;
  default: return given->count && (given->count = (int)near(planter->dice, given->count), true);
  }
}

// ---- Places ----

static void renumber_index(Planter *planter, const int *places, Index *index) {
  Addend *addends = own_addends(planter, index);
  for (int at = 0; at < index->count; at++) addends[at].variable = places[addends[at].variable];
}

// Makes the code the instructions in `order`. What names one that is left out names nothing.
static bool rearrange(Planter *planter, IntVector order) {
  const int count = planter->code.instructions.count;
  int *places = NEW(planter->arena, int, count);
  for (int at = 1; at < count; at++) places[at] = -1;
  for (int at = order.count - 1; at > 0; at--)
    if (order.items[at]) places[order.items[at]] = at;
  Code code = {.numbers = planter->code.numbers};
  EACH (from, order) {
    Instruction moved = *instruction(planter, *from);
    for (int at = 0; at < 3; at++) moved.operands[at] = places[moved.operands[at]];
    moved.array = places[moved.array];
    moved.pointer = places[moved.pointer];
    renumber_index(planter, places, &moved.index);
    renumber_index(planter, places, &moved.other);
    renumber_index(planter, places, &moved.slot);
    own_tests(planter, &moved.condition);
    EACH (test, moved.condition) {
      test->variable = places[test->variable];
      renumber_index(planter, places, &test->left);
      renumber_index(planter, places, &test->right);
    }
    PUSH(planter->arena, code.instructions, moved);
  }
  planter->code = code;
  return true;
}

static bool opens(Opcode opcode) {
  return opcode == CODE_NEST || opcode == CODE_LOOP || opcode == CODE_IF;
}

// Drops, repeats or moves the instruction. A loop or a condition is dropped with its end.
static bool misplace(Planter *planter) {
  const int count = planter->code.instructions.count, place = planter->place;
  int end = place;
  for (int depth = opens(instruction(planter, place)->opcode); depth;) {
    const Opcode opcode = instruction(planter, ++end)->opcode;
    depth += opens(opcode) - (opcode == CODE_END);
  }
  enum { DROP, REPEAT, MOVE };
  const int how = (int)minimum(ROLL(4), MOVE),
            to = place + ONE_OF(planter->dice, int, -6, -3, -2, -1, 2, 3, 4, 7);
  if (how != DROP && (to < 1 || to >= count)) return false;
  IntVector order = {0};
  for (int at = 0; at < count; at++) {
    if (how != DROP && at == to) PUSH(planter->arena, order, place);
    if (how == REPEAT || (at != place && (how == MOVE || at != end)))
      PUSH(planter->arena, order, at);
  }
  return rearrange(planter, order);
}

static bool plant(Planter *planter) {
  Instruction *given = instruction(planter, planter->place);
  switch (ROLL(16)) {
  case 0: return !ROLL(2) && misplace(planter);
  case 1: return wrong_opcode(planter, given);
  case 2: return other_variable(planter, &given->operands[ROLL(3)]);
  case 3: return other_variable(planter, ROLL(2) ? &given->array : &given->pointer);
  case 4:
  case 5: return disturb(planter, &given->index);
  case 6: return disturb(planter, &given->other);
  case 7: return disturb(planter, &given->slot);
  case 8:
  case 9: return wrong_test(planter, &given->condition);
  case 10: return stray_test(planter, given);
  case 11:
  case 12:
  case 13: return wrong_amount(planter, given);
  default: return wrong_attribute(planter, given);
  }
}

Code mutate_code(Arena *arena, Dice *dice, const Code *code, int place) {
  Planter planter = {arena, dice, *code, place};
  Code *copy = &planter.code;
  copy->instructions.items =
      COPY(arena, Instruction, code->instructions.items, code->instructions.count);
  copy->numbers.items = COPY(arena, int64_t, code->numbers.items, code->numbers.count);
  while (!plant(&planter)) copy->instructions.items[place] = code->instructions.items[place];
  return *copy;
}
