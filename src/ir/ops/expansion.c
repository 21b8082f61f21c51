// Refusals, and an op's operands and arguments.
#include "ir/ops/expansion.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>

sw_status expansion_run(Expansion *e, void (*work)(Expansion *e)) {
  if (setjmp(e->on_refusal)) return e->error->status;
  work(e);
  return SW_OK;
}

static _Noreturn void unwind(Expansion *e, Position position) {
  error_locate(e->error, e->entry->name, position);
  longjmp(e->on_refusal, 1);
}

static Position position_of(const Expansion *e, Keyword key) {
  const Attribute *attribute = entry_attribute(e->entry, key);
  return attribute ? attribute->position : e->entry->position;
}

void refuse_as(Expansion *e, sw_status status, Keyword key, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(e->error->message, sizeof e->error->message, format, arguments);
  va_end(arguments);
  e->error->status = status;
  unwind(e, position_of(e, key));
}

void require(Expansion *e, sw_status status, Keyword key) {
  if (status != SW_OK) unwind(e, position_of(e, key));
}

const char *show_list(Expansion *e, const int64_t *numbers, int count) {
  Text text = {.arena = e->arena};
  text_add_list(&text, numbers, count);
  return text_string(&text);
}

const char *show(Expansion *e, int value) {
  const Node *node = node_of(e, value);
  return arena_printf(e->arena, "`%s` (%s %s)", node->name, dtype_name(node->dtype),
                      show_list(e, node->layout.shape, node->layout.rank));
}

static int64_t unless_overflow(Expansion *e, int64_t value, bool overflow) {
  if (overflow)
    refuse_as(e, SW_LIMIT, KEY_NONE, "a size, stride or offset does not fit in 63 bits");
  return value;
}

int64_t size_add(Expansion *e, int64_t a, int64_t b) {
  bool overflow = false;
  const int64_t sum = checked_add(a, b, &overflow);
  return unless_overflow(e, sum, overflow);
}

int64_t size_multiply(Expansion *e, int64_t a, int64_t b) {
  bool overflow = false;
  const int64_t product = checked_multiply(a, b, &overflow);
  return unless_overflow(e, product, overflow);
}

// ---- Operands ----

void require_dtype(Expansion *e, sw_dtype dtype) {
  static const unsigned needs[] = {TAKES_BOOL, TAKES_INTEGER, TAKES_REAL};
  const Op *op = e->entry->op;
  if (op->traits & (is_fp8(dtype) ? TAKES_FP8 : needs[dtype_kind(dtype)])) return;
  const char *wanted = !(op->traits & TAKES_REAL)     ? "an integer dtype"
                       : is_fp8(dtype)                ? "a wider real"
                       : (op->traits & TAKES_INTEGER) ? "an integer or real dtype"
                                                      : "a real dtype";
  refuse(e, KEY_NONE, "%s does not take %s; `cast` to %s first", op->name, dtype_name(dtype),
         wanted);
}

sw_dtype promote(Expansion *e, sw_dtype a, sw_dtype b) {
  if (a != b && (is_fp8(a) || is_fp8(b)))
    refuse(e, KEY_NONE, "%s cannot mix %s with %s: the 8-bit reals are only cast and moved",
           e->entry->op->name, dtype_name(a), dtype_name(b));
  if ((a == SW_U64 || b == SW_U64) && dtype_kind(a) == dtype_kind(b) &&
      dtype_is_unsigned(a) != dtype_is_unsigned(b))
    refuse(e, KEY_NONE, "%s cannot mix %s with %s: no dtype holds both, so `cast` one",
           e->entry->op->name, dtype_name(a), dtype_name(b));
  return dtype_promote(a, b);
}

int operand(Expansion *e, int index) {
  const EntryOperand *given = &e->entry->operands[index];
  const int value = given->entry < 0 ? -1 : e->resolver->values.items[given->entry];
  if (value < 0 || node_of(e, value)->scalar) {
    fail(e->error, SW_INVALID_GRAPH, "%s needs a tensor here, not a %s; `cast` makes one of it",
         e->entry->op->name, value < 0 ? "number" : "scalar input");
    unwind(e, given->position);
  }
  require_dtype(e, dtype_of(e, value));
  return value;
}

int operand_or_number(Expansion *e, int index, sw_dtype dtype) {
  const EntryOperand *given = &e->entry->operands[index];
  if (given->entry < 0) return emit_number(e, dtype, literal_of(e, &given->number));
  const int value = e->resolver->values.items[given->entry];
  return node_of(e, value)->scalar ? emit_copy(e, value, dtype, (Layout){0}) : operand(e, index);
}

// ---- Arguments ----

bool has_argument(const Expansion *e, Keyword key) { return entry_attribute(e->entry, key); }

int launched_argument(Expansion *e, Keyword key) {
  for (int at = 0; at < e->entry->operand_count; at++) {
    const EntryOperand *given = &e->entry->operands[at];
    if (!given->has_key || given->key != key) continue;
    const int value = e->resolver->values.items[given->entry];
    if (node_of(e, value)->scalar) return value;
    fail(e->error, SW_INVALID_GRAPH, "`%s` may name an input with `scalar: true`, but not %s",
         key_name(key), show(e, value));
    unwind(e, given->position);
  }
  return -1;
}

int choice_argument(const Expansion *e, Keyword key, int absent) {
  const Attribute *attribute = entry_attribute(e->entry, key);
  return attribute ? attribute->choice : absent;
}

Literal literal_of(Expansion *e, const Quantity *term) {
  if (term->is_real) return (Literal){SW_F64, .number.real = term->real};
  Literal literal = {SW_I64, .follows_sizes = term->expression.formula};
  if (expression_evaluate(term->expression, e->resolver->sizes, &literal.number.integer, e->error))
    unwind(e, term->position);
  return literal;
}

// The least i64 is a fine value, but as a size it could not be negated.
static int64_t integer_of(Expansion *e, const Quantity *term) {
  return maximum(literal_of(e, term).number.integer, -INT64_MAX);
}

int64_t integer_argument(Expansion *e, Keyword key, int64_t absent) {
  const Attribute *attribute = entry_attribute(e->entry, key);
  return attribute ? integer_of(e, attribute->terms) : absent;
}

Integers list_argument(Expansion *e, Keyword key) {
  const Attribute *attribute = entry_attribute(e->entry, key);
  Integers list = {.count = attribute ? attribute->count : 0};
  for (int at = 0; at < list.count; at++) list.items[at] = integer_of(e, &attribute->terms[at]);
  return list;
}

Literal number_argument(Expansion *e, Keyword key) {
  const Attribute *attribute = entry_attribute(e->entry, key);
  return attribute ? literal_of(e, attribute->terms) : (Literal){.dtype = SW_I64};
}

Number fill_argument(Expansion *e, Keyword key, sw_dtype dtype) {
  const Literal literal = number_argument(e, key);
  const Number number = number_cast(dtype, literal.dtype, literal.number);
  const double real = number_cast(SW_F64, literal.dtype, literal.number).real;
  bool fits = true;
  if (dtype_is_real(dtype)) {
    fits = isfinite(number.real) || !isfinite(real);
  } else if (dtype != SW_BOOL && literal.dtype == SW_F64) {
    fits = trunc(real) == number_cast(SW_F64, dtype, number).real;
  } else if (dtype != SW_BOOL) {
    // PyTorch lets a negative integer wrap around into an unsigned type.
    const int64_t lowest = dtype_is_unsigned(dtype) ? -dtype_highest(dtype) : dtype_lowest(dtype);
    fits = literal.number.integer >= lowest && literal.number.integer <= dtype_highest(dtype);
  }
  if (!fits) refuse(e, key, "`%s` is outside the range of %s", key_name(key), dtype_name(dtype));
  return number;
}

Layout shape_argument(Expansion *e, Keyword key) {
  const Integers sizes = list_argument(e, key);
  Layout layout = {.rank = sizes.count};
  for (int axis = 0; axis < sizes.count; axis++) {
    if (sizes.items[axis] < 0)
      refuse(e, key, "the shape %s has a negative size", show_list(e, sizes.items, sizes.count));
    layout.shape[axis] = sizes.items[axis];
  }
  return layout;
}

void strides_argument(Expansion *e, Keyword key, Layout *layout) {
  const Integers strides = list_argument(e, key);
  if (strides.count != layout->rank)
    refuse_as(e, key == KEY_EXPECT_STRIDES ? SW_LAYOUT_MISMATCH : SW_INVALID_GRAPH, key,
              "the shape %s needs one stride for each axis, not %s",
              show_list(e, layout->shape, layout->rank),
              show_list(e, strides.items, strides.count));
  for (int axis = 0; axis < strides.count; axis++) layout->strides[axis] = strides.items[axis];
}

int normal_axis(Expansion *e, Keyword key, int value, int64_t axis, int count) {
  if (!count)
    refuse(e, key, "%s needs an axis, and %s has none", e->entry->op->name, show(e, value));
  if (axis < -count || axis >= count)
    refuse(e, key, "axis %" PRId64 " is out of range for %s: %s takes %d to %d", axis,
           show(e, value), e->entry->op->name, -count, count - 1);
  return (int)(axis < 0 ? axis + count : axis);
}

int axis_argument(Expansion *e, Keyword key, int value) {
  return normal_axis(e, key, value, integer_argument(e, key, 0), layout_of(e, value)->rank);
}

uint32_t axes_argument(Expansion *e, Keyword key, int value) {
  const Integers list = list_argument(e, key);
  const int rank = layout_of(e, value)->rank;
  uint32_t axes = 0;
  for (int at = 0; at < list.count; at++) {
    const int axis = normal_axis(e, key, value, list.items[at], rank ? rank : 1);
    if (axes >> axis & 1)
      refuse(e, key, "%s names axis %d of %s twice", show_list(e, list.items, list.count), axis,
             show(e, value));
    axes |= 1U << axis;
  }
  return rank ? axes : 0;
}
