// The ops that take numbers as well as tensors: promotion, broadcasting, and the result's layout.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

#include "base/text.h"

// How much say an operand has in the result's dtype.
typedef enum { STANDING_NUMBER, STANDING_RANK_0, STANDING_TENSOR, STANDING_COUNT } Standing;

typedef struct {
  int value; // or -1 for a literal
  Literal literal;
  Standing standing;
  sw_dtype dtype; // as it promotes
} Party;

static sw_dtype number_dtype(sw_dtype dtype) {
  static const sw_dtype by_kind[] = {SW_BOOL, SW_I64, SW_F32};
  return by_kind[dtype_kind(dtype)];
}

static Party literal_party(Literal literal) {
  return (Party){-1, literal, STANDING_NUMBER, number_dtype(literal.dtype)};
}

static Party scalar_party(Expansion *e, int input) {
  return (Party){.value = input, .dtype = number_dtype(dtype_of(e, input))};
}

static Party party(Expansion *e, int index) {
  const EntryOperand *given = &e->entry->operands[index];
  if (given->entry < 0) {
    Literal literal = literal_of(e, &given->number);
    literal.dtype = given->dtype;
    return literal_party(literal);
  }
  const int value = e->resolver->values.items[given->entry];
  const Node *node = node_of(e, value);
  if (node->scalar) return scalar_party(e, value);
  return (Party){.value = value,
                 .standing = node->layout.rank ? STANDING_TENSOR : STANDING_RANK_0,
                 .dtype = node->dtype};
}

// A lower standing counts only if it is of a higher kind.
static sw_dtype common_dtype(Expansion *e, const Party *parties, int count) {
  sw_dtype common = SW_BOOL;
  bool found = false;
  for (int standing = STANDING_COUNT - 1; standing >= 0; standing--) {
    const Party *first = NULL;
    sw_dtype level = SW_BOOL;
    for (const Party *at = parties; at < parties + count; at++) {
      if ((int)at->standing != standing) continue;
      if (standing != STANDING_NUMBER && is_fp8(at->dtype)) require_dtype(e, at->dtype);
      level = first ? promote(e, level, at->dtype) : at->dtype;
      first = at;
    }
    if (first && (!found || dtype_kind(level) > dtype_kind(common))) common = level;
    found |= first != NULL;
  }
  require_dtype(e, common);
  return (e->entry->op->traits & GIVES_REAL) && !dtype_is_real(common) ? SW_F32 : common;
}

static const char *show_parties(Expansion *e, const Party *parties, int count) {
  Text text = {.arena = e->arena};
  for (const Party *at = parties; at < parties + count; at++)
    if (at->standing == STANDING_TENSOR)
      text_printf(&text, "%s%s", text.length ? " with " : "", show(e, at->value));
  return text_string(&text);
}

// Parties from `first_converted` on count as their casts to `common`.
static Layout result_layout(Expansion *e, const Party *parties, int count, int first_converted,
                            sw_dtype common) {
  Layout result = {0}, layouts[3] = {0};
  for (int at = 0; at < count; at++) {
    if (parties[at].value < 0) continue;
    layouts[at] = *layout_of(e, parties[at].value);
    if (at >= first_converted && parties[at].dtype != common) layout_pack_like(&layouts[at]);
    if (!broadcast_shape(&result, &layouts[at]))
      refuse(e, KEY_NONE, "cannot broadcast %s: from the last axis back, sizes must be equal or 1",
             show_parties(e, parties, count));
  }
  require_countable(e, &result, SW_U8);
  layout_pack_pointwise(&result, layouts, count);
  return result;
}

// A value that, once cast to the computing type of `common`, is the party cast to `common`.
static int converted(Expansion *e, const Party *party, sw_dtype common) {
  const sw_dtype computing = dtype_computing(common);
  if (party->standing == STANDING_NUMBER && (e->entry->op->traits & KEEPS_NUMBERS))
    common = computing;
  if (party->value < 0) return emit_number(e, common, party->literal);
  if (common == computing || dtype_holds(common, dtype_of(e, party->value))) return party->value;
  return emit_cast(e, party->value, common);
}

// What `function` comes to in a type that is not real, so that later stages meet fewer cases.
static Function plain_function(Function function, sw_dtype dtype) {
  if (dtype_is_real(dtype)) return function;
  switch (function) {
  case FUNCTION_FLOOR:
  case FUNCTION_CEIL:
  case FUNCTION_ROUND:
  case FUNCTION_TRUNC: return FUNCTION_COPY;
  default: break;
  }
  if (dtype != SW_BOOL) return function;
  switch (function) {
  case FUNCTION_SIGN: return FUNCTION_COPY;
  case FUNCTION_BITWISE_NOT: return FUNCTION_LOGICAL_NOT;
  case FUNCTION_BITWISE_XOR: return FUNCTION_NE;
  case FUNCTION_ADD:
  case FUNCTION_MAXIMUM:
  case FUNCTION_BITWISE_OR: return FUNCTION_LOGICAL_OR;
  case FUNCTION_MUL:
  case FUNCTION_MINIMUM:
  case FUNCTION_BITWISE_AND: return FUNCTION_LOGICAL_AND;
  default: return function;
  }
}

int expand_pointwise(Expansion *e) {
  const Op *op = e->entry->op;
  const int count = op->operand_count;
  Party parties[3] = {0};
  for (int at = 0; at < count; at++) parties[at] = party(e, at);
  const sw_dtype common = common_dtype(e, parties, count);
  // In PyTorch, such a weight has no say in the layout.
  const bool by_number = op->function == FUNCTION_LERP && parties[2].standing == STANDING_NUMBER;
  const Layout layout = result_layout(e, parties, count - by_number, 0, common);
  Function function = plain_function(op->function, common);
  if (choice_argument(e, KEY_APPROXIMATE, APPROXIMATE_NONE) == APPROXIMATE_TANH)
    function = FUNCTION_GELU_TANH;
  if (function == FUNCTION_ISNAN && !dtype_is_real(common))
    return emit_constant(e, SW_BOOL, layout, (Number){0});
  int operands[3];
  for (int at = 0; at < count; at++) operands[at] = converted(e, &parties[at], common);
  const Node node = {.kind = NODE_POINTWISE,
                     .dtype = op->traits & GIVES_BOOL ? SW_BOOL : common,
                     .layout = layout,
                     .function = function,
                     .computing = dtype_computing(common)};
  return emit_base(e, node, operands, count);
}

int expand_pow(Expansion *e) {
  const Party parties[] = {party(e, 0), party(e, 1)}, *exponent = &parties[1];
  const sw_dtype dtype = common_dtype(e, parties, 2), computing = dtype_computing(dtype);
  Layout layout =
      result_layout(e, parties, exponent->standing == STANDING_NUMBER ? 1 : 2, 0, dtype);
  if (parties[0].standing == STANDING_NUMBER) layout = row_major(e, layout);
  const int x = converted(e, &parties[0], dtype);
  if (exponent->value < 0) {
    const double power =
        number_cast(SW_F64, exponent->literal.dtype, exponent->literal.number).real;
    if (power < 0 && !dtype_is_real(dtype))
      refuse(e, KEY_NONE,
             "pow of integers takes no negative exponent; `cast` to a real dtype first");
    // PyTorch takes the same short cuts.
    if (power == 2 || power == 3) {
      const int rest =
          power == 2 ? x : emit_pointwise(e, FUNCTION_MUL, computing, computing, layout, x, x);
      return emit_pointwise(e, FUNCTION_MUL, computing, dtype, layout, rest, x);
    }
    if (power == 1) return emit_copy(e, x, dtype, layout);
    const Function root = power == 0.5    ? FUNCTION_SQRT
                          : power == -0.5 ? FUNCTION_RSQRT
                                          : FUNCTION_RECIPROCAL;
    if (power == 0.5 || power == -0.5 || power == -1)
      return emit_pointwise(e, root, computing, dtype, layout, x, -1);
  }
  return emit_pointwise(e, FUNCTION_POW, computing, dtype, layout, x,
                        converted(e, exponent, dtype));
}

static bool has_bound(Expansion *e, Keyword key) {
  return has_argument(e, key) || launched_argument(e, key) >= 0;
}

static Party bound_party(Expansion *e, Keyword key) {
  const int input = launched_argument(e, key);
  return input < 0 ? literal_party(number_argument(e, key)) : scalar_party(e, input);
}

// An integer that is given at launch cannot be refused here, so it is held to the dtype's range.
static int launched_bound(Expansion *e, int input, sw_dtype dtype) {
  const sw_dtype own = dtype_of(e, input);
  if (dtype_is_real(dtype) || dtype_holds(dtype, own)) return emit_cast(e, input, dtype);
  const int64_t lowest = maximum(dtype_lowest(dtype), dtype_lowest(own));
  const int64_t highest = minimum(dtype_highest(dtype), dtype_highest(own));
  const int raised = emit_binary(e, FUNCTION_MAXIMUM, own, input, emit_integer(e, lowest));
  return emit_cast(e, emit_binary(e, FUNCTION_MINIMUM, own, raised, emit_integer(e, highest)),
                   dtype);
}

static int bound_of(Expansion *e, Keyword key, sw_dtype dtype) {
  const Party bound = bound_party(e, key);
  if (bound.value >= 0) return launched_bound(e, bound.value, dtype);
  const Number number = dtype_is_real(dtype)
                            ? number_cast(dtype, bound.literal.dtype, bound.literal.number)
                            : fill_argument(e, key, dtype);
  return emit_constant(e, dtype, (Layout){0}, number);
}

static int apply_bound(Expansion *e, int x, Keyword key, sw_dtype dtype, Layout layout) {
  if (!has_bound(e, key)) return x;
  return emit_pointwise(e, key == KEY_MIN ? FUNCTION_MAXIMUM : FUNCTION_MINIMUM,
                        dtype_computing(dtype), dtype, layout, x, bound_of(e, key, dtype));
}

int expand_clamp(Expansion *e) {
  if (!has_bound(e, KEY_MIN) && !has_bound(e, KEY_MAX))
    refuse(e, KEY_NONE, "clamp needs `min`, `max` or both");
  const Party parties[] = {party(e, 0), bound_party(e, KEY_MIN), bound_party(e, KEY_MAX)};
  const sw_dtype dtype = common_dtype(e, parties, 3);
  const Layout layout = result_layout(e, parties, 1, 0, dtype);
  const int raised = apply_bound(e, converted(e, &parties[0], dtype), KEY_MIN, dtype, layout);
  return apply_bound(e, raised, KEY_MAX, dtype, layout);
}

int expand_where(Expansion *e) {
  const Party parties[] = {party(e, 0), party(e, 1), party(e, 2)};
  if (parties[0].dtype != SW_BOOL)
    refuse(e, KEY_NONE, "where's first operand is its condition, a bool, not %s; compare it first",
           dtype_name(parties[0].dtype));
  Node node = {.kind = NODE_POINTWISE, .function = FUNCTION_WHERE};
  node.dtype = common_dtype(e, parties + 1, 2);
  node.layout = result_layout(e, parties, 3, 1, node.dtype);
  int operands[3];
  for (int at = 0; at < 3; at++)
    operands[at] = converted(e, &parties[at], at ? node.dtype : SW_BOOL);
  const bool moves =
      dtype_of(e, operands[1]) == node.dtype && dtype_of(e, operands[2]) == node.dtype;
  node.computing = moves ? node.dtype : dtype_computing(node.dtype);
  return emit_base(e, node, operands, 3);
}

int expand_cast(Expansion *e) {
  const Party x = party(e, 0);
  const sw_dtype dtype = (sw_dtype)choice_argument(e, KEY_DTYPE, 0);
  if (x.value < 0) return emit_number(e, dtype, x.literal);
  if (x.standing == STANDING_NUMBER) return emit_copy(e, x.value, dtype, (Layout){0});
  return x.dtype == dtype ? emit_same(e, x.value) : emit_cast(e, x.value, dtype);
}

int expand_write(Expansion *e) {
  const int destination = operand(e, 0);
  const Party given = party(e, 1);
  const int source =
      given.value < 0 ? emit_number(e, dtype_of(e, destination), given.literal) : given.value;
  const Layout *layout = layout_of(e, destination);
  Layout both = *layout;
  if (!broadcast_shape(&both, layout_of(e, source)) || !layout_same_shape(&both, layout))
    refuse(e, KEY_NONE, "cannot broadcast the source %s to the destination %s", show(e, source),
           show(e, destination));
  if (!layout_count(layout)) return emit_same(e, destination);
  require_no_overlap(e, KEY_NONE, "the destination", layout);
  return emit_write(e, destination, source);
}

// ---- Quantization, all in f32 ----

static int with_f32(Expansion *e, Function function, int x, Literal literal, sw_dtype dtype) {
  const int number = emit_number(e, SW_F32, literal);
  return emit_pointwise(e, function, SW_F32, dtype, ordered_like(e, *layout_of(e, x), x), x,
                        number);
}

int expand_quantize(Expansion *e) {
  const int x = operand(e, 0);
  const sw_dtype dtype = (sw_dtype)choice_argument(e, KEY_DTYPE, 0);
  if (dtype != SW_U8 && dtype != SW_I8)
    refuse(e, KEY_DTYPE, "quantize gives u8 or i8, not %s", dtype_name(dtype));
  const Literal scale = number_argument(e, KEY_SCALE);
  const float inverse = 1 / (float)number_cast(SW_F32, scale.dtype, scale.number).real;
  const int scaled =
      with_f32(e, FUNCTION_MUL, x, (Literal){SW_F64, .number.real = inverse}, SW_F32);
  const int level =
      emit_pointwise(e, FUNCTION_ROUND, SW_F32, SW_F32, *layout_of(e, scaled), scaled, -1);
  // The cast of the sum saturates, which is the clamp.
  return emit_packed(e,
                     with_f32(e, FUNCTION_ADD, level, number_argument(e, KEY_ZERO_POINT), dtype));
}

int expand_dequantize(Expansion *e) {
  const int x = operand(e, 0);
  const int level = with_f32(e, FUNCTION_SUB, x, number_argument(e, KEY_ZERO_POINT), SW_F32);
  return emit_packed(e, with_f32(e, FUNCTION_MUL, level, number_argument(e, KEY_SCALE), SW_F32));
}
