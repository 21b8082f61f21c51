#include "lower/code/writer.h"

#include "base/integer.h"

// With the pointers, this many fit the 4 KB of a launch's parameters.
enum { MAX_NUMBERS = 300 };

int emit(Writer *writer, const Instruction *instruction) {
  return PUSH(writer->arena, writer->code->instructions, *instruction);
}

sw_dtype variable_dtype(const Writer *writer, int variable) {
  return writer->code->instructions.items[variable].dtype;
}

const char *name_after(const Writer *writer, const char *role, int node) {
  const char *name = arena_identifier(writer->arena, writer->graph->nodes.items[node].name);
  return arena_printf(writer->arena, "%s_%s", role, name);
}

// ---- Numbers ----

Amount passed(Writer *writer, const void *origin, int use, int64_t number) {
  const uintptr_t key[] = {(uintptr_t)origin, (uintptr_t)use};
  int place = table_find(&writer->passed, key, sizeof key);
  if (place < 0 && writer->code->numbers.count == MAX_NUMBERS) return literal(number);
  if (place < 0) {
    place = PUSH(writer->arena, writer->code->numbers, number);
    table_set(writer->arena, &writer->passed, key, sizeof key, place);
  }
  return (Amount){.passed = place + 1};
}

Amount size_amount(Writer *writer, const void *origin, int use, int64_t number) {
  return writer->share_sizes ? passed(writer, origin, use, number) : literal(number);
}

// ---- Sums ----

static bool is_literal(Addend addend) { return !addend.variable && !addend.factor.passed; }

Index index_of(Writer *writer, Amount factor, int variable, int bits) {
  const Addend addend = {factor, variable};
  return (Index){COPY(writer->arena, Addend, &addend, 1), factor.passed || factor.literal, bits};
}

Index index_literal(Writer *writer, int64_t number, int bits) {
  return index_of(writer, literal(number), 0, bits);
}

Index index_variable(Writer *writer, int variable) {
  return index_of(writer, literal(1), variable, 8 * dtype_size(variable_dtype(writer, variable)));
}

// The literals are added up and come last, so that unrolled copies differ by a final constant.
Index index_add(Writer *writer, Index a, int64_t scale, Index b) {
  Addend *addends = NEW(writer->arena, Addend, a.count + b.count);
  Index sum = {addends, 0, (int)maximum(a.bits, b.bits)};
  int64_t constant = 0;
  for (int at = 0; at < a.count + b.count; at++) {
    Addend addend = at < a.count ? a.addends[at] : b.addends[at - a.count];
    if (at >= a.count) addend.factor.literal *= scale;
    if (is_literal(addend))
      constant += addend.factor.literal;
    else
      addends[sum.count++] = addend;
  }
  if (constant) addends[sum.count++] = (Addend){literal(constant), 0};
  return sum;
}

Index index_shift(Writer *writer, Index index, int64_t amount) {
  return index_add(writer, index, 1, index_literal(writer, amount, index.bits));
}

Index index_named(Writer *writer, const char *name, Index index) {
  const Addend *only = index.count == 1 ? index.addends : NULL;
  if (!index.count || (only && (is_literal(*only) || only->factor.literal == 1))) return index;
  return index_variable(writer,
                        EMIT(writer, CODE_SUM, index_dtype(index.bits), name, .index = index));
}

// ---- Conditions and blocks ----

// Conditions are passed by value and extended in several ways, so the tests are always copied.
static Condition extended(Writer *writer, Condition condition, Test test) {
  Test *tests = NEW(writer->arena, Test, condition.count + 1);
  for (int at = 0; at < condition.count; at++) tests[at] = condition.items[at];
  tests[condition.count] = test;
  return (Condition){tests, condition.count + 1, condition.count + 1};
}

void require_less(Writer *writer, Condition *condition, Index left, Index right) {
  *condition = extended(writer, *condition, (Test){TEST_LESS, left, right, 0});
}

void require_at_most(Writer *writer, Condition *condition, Index left, Index right) {
  *condition = extended(writer, *condition, (Test){TEST_AT_MOST, left, right, 0});
}

Condition with_test(Writer *writer, Condition condition, TestKind kind, int variable) {
  return extended(writer, condition, (Test){.kind = kind, .variable = variable});
}

Index open_loop(Writer *writer, const char *name, int64_t count, bool unrolled, int *depth) {
  if (count == 1) return index_literal(writer, 0, 32);
  ++*depth;
  return index_variable(writer, EMIT(writer, CODE_LOOP, SW_I32, name, .amount = literal(count),
                                     .unrolled = unrolled));
}

void open_if(Writer *writer, Condition condition, int *depth) {
  if (!condition.count) return;
  ++*depth;
  EMIT(writer, CODE_IF, .condition = condition);
}

void close_blocks(Writer *writer, int depth) {
  for (; depth > 0; depth--) EMIT(writer, CODE_END);
}
