// Each function proposes an op with likely arguments. The library's builder refuses those that are
// not valid, so none of its rules is repeated here.
#include "base/integer.h"
#include "ir/ops/ops.h"
#include "support/random_builder.h"

#include <inttypes.h>
#include <string.h>

static const char *some_axes(Builder *builder, const Tensor *x, int count) {
  int64_t order[MAX_RANK];
  builder_order(builder, order, x->rank);
  return builder_list(builder, order, (int)minimum(count, x->rank));
}

static const Tensor *number(Builder *builder) {
  Tensor *tensor = NEW(&builder->arena, Tensor, 1);
  tensor->name = WORD("2", "3", "-7", "0.5", "1.25");
  return tensor;
}

// ---- Views and moves ----

static Tensor *reshape(Builder *builder, const Tensor *x) {
  int64_t shape[MAX_RANK], left = x->count;
  const int rank = 1 + roll(builder->dice, 4);
  for (int axis = rank - 1; axis > 0; axis--) {
    for (shape[axis] = builder_size(builder, left); left % shape[axis];) shape[axis]--;
    left /= shape[axis];
  }
  shape[0] = left;
  return NODE(WORD("reshape", "reshape", "view"), OF(x), "shape=%s",
              builder_list(builder, shape, rank));
}

static Tensor *slice(Builder *builder, const Tensor *x, int axis) {
  const int64_t size = x->shape[axis];
  const int64_t start = ONE_OF(builder->dice, int64_t, 0, 1, size / 2, size / 3);
  const int64_t end = size - ONE_OF(builder->dice, int64_t, 0, 0, 1, size / 4);
  return NODE("slice", OF(x), "dim=%d;start=%" PRId64 ";end=%" PRId64 ";step=%d", axis, start, end,
              ONE_OF(builder->dice, int, 1, 1, 1, 2, 3));
}

static Tensor *split(Builder *builder, const Tensor *x, int axis) {
  const int64_t size = builder_size(builder, x->shape[axis]);
  const int index = roll(builder->dice, 2) - 1;
  if (one_in(builder->dice, 2))
    return NODE("split", OF(x), "dim=%d;index=%d;size=%" PRId64, axis, index, size);
  return NODE("split", OF(x), "dim=%d;index=%d;sizes=%s", axis, index,
              builder_list(builder, (int64_t[]){size, x->shape[axis] - size}, 2));
}

static Tensor *as_strided(Builder *builder, const Tensor *x) {
  const int64_t columns = builder_size(builder, x->count / 2), step = 1 + roll(builder->dice, 2);
  const int64_t pitch = roll_between(builder->dice, 1, 2 * columns);
  const int64_t rows = minimum((x->storage - step * columns) / pitch, x->count / columns);
  return NODE("as_strided", OF(x),
              "shape=[%" PRId64 ", %" PRId64 "];strides=[%" PRId64 ", %" PRId64 "];offset=%d", rows,
              columns, pitch, step, roll(builder->dice, 2));
}

static Tensor *view(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const int axis = builder_axis(builder, x), choice = roll(dice, 18);
  const int64_t size = maximum(x->shape[axis], 1);
  if (choice < 3) return NODE("permute", OF(x), "dims=%s", some_axes(builder, x, x->rank));
  if (choice < 6) return reshape(builder, x);
  if (choice < 8) return one_in(dice, 4) ? split(builder, x, axis) : slice(builder, x, axis);
  switch (choice) {
  case 8: return NODE("transpose", OF(x), "dims=%s", some_axes(builder, x, 2));
  case 9:
    return NODE("select", OF(x), "dim=%d;index=%" PRId64, axis, roll_between(dice, 0, size - 1));
  case 10: return NODE("diagonal", OF(x), "offset=%" PRId64, roll_between(dice, -1, 1));
  case 11: {
    const int64_t window = builder_size(builder, size);
    return NODE("unfold", OF(x), "dim=%d;size=%" PRId64 ";step=%" PRId64, axis, window,
                roll_between(dice, window / 3 + 1, window + 1));
  }
  case 16:
  case 17: return random_position(builder, x);
  case 12: return as_strided(builder, x);
  case 13:
    return one_in(dice, 2) ? NODE("squeeze", OF(x), NONE) //
                           : NODE("flatten", OF(x), "start=%d", axis);
  default: {
    Tensor *wider = NODE("unsqueeze", OF(x), "dim=%d", axis);
    if (!wider || one_in(dice, 4)) return wider;
    Tensor expanded = *wider;
    expanded.shape[axis] = 2 + roll(dice, 3);
    return NODE("expand", OF(wider), "shape=%s",
                builder_list(builder, expanded.shape, wider->rank));
  }
  }
}

static Tensor *restride(Builder *builder, const Tensor *x) {
  int64_t order[MAX_RANK], strides[MAX_RANK], span = 1;
  builder_order(builder, order, x->rank);
  for (int at = 0; at < x->rank; at++) {
    strides[order[at]] = span += one_in(builder->dice, 6);
    span *= maximum(x->shape[order[at]], 1);
  }
  return NODE("restride", OF(x), "strides=%s", builder_list(builder, strides, x->rank));
}

static Tensor *pad(Builder *builder, const Tensor *x) {
  int64_t widths[4];
  for (int at = 0; at < COUNT_OF(widths); at++)
    widths[at] = ONE_OF(builder->dice, int, 0, 1, 1, 2, 3, 8, -1);
  const char *list = builder_list(builder, widths, x->rank > 1 && one_in(builder->dice, 2) ? 4 : 2);
  return NODE("pad", OF(x), "pad=%s;%s", list,
              WORD("value=3", "mode=reflect", "mode=replicate", "mode=circular"));
}

static Tensor *move(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const int axis = builder_axis(builder, x);
  int64_t repeats[MAX_RANK];
  for (int at = 0; at < x->rank; at++) repeats[at] = at == axis ? 2 + roll(dice, 2) : 1;
  switch (roll(dice, 14)) {
  case 0: return NODE("contiguous", OF(x), "format=%s", WORD("row_major", "channels_last"));
  case 1: return NODE(WORD("clone", "contiguous"), OF(x), NONE);
  case 2:
  case 3: return restride(builder, x);
  case 4: return NODE("flip", OF(x), "dims=%s", some_axes(builder, x, 1 + roll(dice, 2)));
  case 5:
    return NODE("roll", OF(x), "shifts=[%d];dims=[%d]", ONE_OF(dice, int, 1, -3, 4, 16), axis);
  case 6: return NODE("repeat", OF(x), "repeats=%s", builder_list(builder, repeats, x->rank));
  case 7: return NODE("repeat_interleave", OF(x), "repeats=%d;dim=%d", 2 + roll(dice, 3), axis);
  case 8: return NODE("pixel_shuffle", OF(x), "factor=2");
  case 9: return NODE("pixel_unshuffle", OF(x), "factor=2");
  case 10: return NODE(WORD("tril", "triu"), OF(x), "diagonal=%d", roll(dice, 5) - 2);
  default: return pad(builder, x);
  }
}

// ---- Several operands ----

static bool broadcasts_to(const Tensor *other, const Tensor *x) {
  bool fits = other->rank <= x->rank;
  for (int back = 1; fits && back <= other->rank; back++)
    fits = other->shape[other->rank - back] == 1 ||
           other->shape[other->rank - back] == x->shape[x->rank - back];
  return fits;
}

// A value that broadcasts to `x`: an earlier one, `x` rearranged, or a new one.
static const Tensor *partner(Builder *builder, const Tensor *x) {
  Dice *dice = builder->dice;
  const Tensor *earlier = builder->pool.items[roll(dice, builder->pool.count)];
  if (broadcasts_to(earlier, x) && !one_in(dice, earlier == x ? 1 : 4)) return earlier;
  const int axis = builder_axis(builder, x);
  Tensor other = *x;
  switch (roll(dice, 12)) {
  case 0: return number(builder);
  case 1: return builder_scalar(builder);
  case 2: return NODE("flip", OF(x), "dims=[%d]", axis);
  case 3: return NODE("roll", OF(x), "shifts=[1];dims=[%d]", axis);
  case 4: return NODE("arange", OF(NULL), "end=%" PRId64, x->rank ? x->shape[x->rank - 1] : 1);
  case 5:
    return NODE("full", OF(NULL), "shape=%s;value=5;dtype=%s",
                builder_list(builder, x->shape, x->rank), dtype_name(x->dtype));
  case 6:
  case 7: other.shape[axis] = other.shape[builder_axis(builder, x)] = 1; break;
  default: break;
  }
  return builder_input(builder, one_in(dice, 3) ? builder_dtype(builder) : x->dtype, other.rank,
                       other.shape, 0);
}

// The sign of a zero is not always defined, and dividing by it would show that.
static const Tensor *without_negative_zero(Builder *builder, const Tensor *x) {
  return x ? NODE("add", OF(x, &(Tensor){.name = "0"}), NONE) : NULL;
}

// Any pointwise op of the table, so that a new one is tested as soon as it has a row.
static const char *pointwise_op(Builder *builder, int operands, bool rough) {
  const char *name = NULL;
  for (int function = 0, count = 0; function < FUNCTION_COUNT; function++) {
    const FunctionRow *row = &function_rows[function];
    if (row->operand_count == operands && (row->accuracy >= ULPS_OF_RESULT) == rough &&
        op_find(row->name) && one_in(builder->dice, ++count))
      name = row->name;
  }
  return name;
}

static Tensor *unary(Builder *builder, Tensor *x) {
  switch (roll(builder->dice, 10)) {
  case 0:
    return NODE("clamp", OF(x), "min=-20;max=%s",
                one_in(builder->dice, 2) ? "50" : builder_scalar(builder)->name);
  case 1: return NODE("quantize", OF(x), "scale=0.75;zero_point=3;dtype=%s", WORD("u8", "i8"));
  case 2: return NODE("dequantize", OF(x), "scale=0.3;zero_point=2");
  case 3: return NODE(WORD("neg", "abs", "sign", "relu"), OF(x), NONE);
  case 4:
  case 5:
  case 6: return builder_cast(builder, x, builder_dtype(builder));
  default:
    return NODE(pointwise_op(builder, 1, false), OF(without_negative_zero(builder, x)), NONE);
  }
}

static Tensor *binary(Builder *builder, Tensor *x) {
  const Tensor *other = partner(builder, x);
  if (!other) return NULL;
  switch (roll(builder->dice, 10)) {
  case 0:
  case 4:
    other = without_negative_zero(builder, other);
    return NODE(pointwise_op(builder, 2, false), OF(x, other), NONE);
  case 1:
    return NODE(WORD("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift",
                     "bitwise_right_shift"),
                OF(x, other), NONE);
  case 2: {
    const Tensor *condition = NODE(
        WORD("eq", "ne", "lt", "le", "gt", "ge", "logical_and", "logical_or"), OF(x, other), NONE);
    return NODE("where", OF(condition, partner(builder, x), x), NONE);
  }
  case 3: return NODE(WORD("minimum", "maximum"), OF(x, other), NONE);
  case 5: return NODE(pointwise_op(builder, 3, false), OF(x, other, partner(builder, x)), NONE);
  default:
    return NODE(WORD("add", "sub", "mul"), one_in(builder->dice, 2) ? OF(x, other) : OF(other, x),
                NONE);
  }
}

static Tensor *join(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const bool stacks = one_in(dice, 4), many = !stacks && one_in(dice, 12);
  const int axis = builder_axis(builder, x), count = many ? 20 : 2 + roll(dice, 2);
  const Tensor *operands[24] = {0};
  for (int at = 0; at < count; at++) {
    Tensor other = *x;
    if (!stacks && (many || one_in(dice, 2)))
      other.shape[axis] = builder_size(builder, x->shape[axis] / (many ? 8 : 1));
    operands[at] = !stacks && !many && one_in(dice, 3)
                       ? slice(builder, x, axis)
                       : builder_input(builder, x->dtype, x->rank, other.shape, 0);
  }
  operands[roll(dice, count)] = x;
  return NODE(stacks ? "stack" : "cat", operands, "dim=%d", axis);
}

// Writes once, or several times over one view, or to some neighbouring columns.
static Tensor *write(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const bool columns = x->rank > 1 && one_in(dice, 4);
  Tensor *destination = one_in(dice, 2) ? view(builder, x) : x;
  const Tensor *written = NULL;
  for (int left = columns ? 2 + roll(dice, 3) : ONE_OF(dice, int, 1, 1, 2, 3); left; left--) {
    if (columns) destination = NODE("select", OF(x), "dim=-1;index=%d", left - 1);
    if (!destination) continue;
    const Tensor *source = one_in(dice, columns ? 6 : 2) ? binary(builder, destination)
                                                         : partner(builder, destination);
    written = NODE("copy_", OF(destination, source), NONE);
    builder_note_write(builder, x);
  }
  return written ? x : NULL;
}

// ---- Sums ----

// Reals add up exactly, in any order, while they are whole and their total is under 2^24.
static Tensor *summable(Builder *builder, Tensor *x, bool fits) {
  if (!x || !dtype_is_real(x->dtype)) return x;
  if (!fits) return builder_cast(builder, x, SW_I32);
  return x->small ? x : builder_cast(builder, builder_cast(builder, x, SW_I8), x->dtype);
}

// Odd integers and signs multiply exactly, in any order, and never come to 0.
static const Tensor *multipliable(Builder *builder, const Tensor *x) {
  if (!dtype_is_real(x->dtype)) return NODE("bitwise_or", OF(x, builder_literal(builder, 1)), NONE);
  const Tensor *negative = NODE("lt", OF(x, builder_literal(builder, 0)), NONE);
  return builder_cast(
      builder,
      NODE("where", OF(negative, builder_literal(builder, -1), builder_literal(builder, 1)), NONE),
      x->dtype);
}

static Tensor *locate_extreme(Builder *builder, const Tensor *x) {
  const char *op = WORD("argmax", "argmin"), *keepdim = WORD("true", "false");
  if (one_in(builder->dice, 4)) return NODE(op, OF(x), "keepdim=%s", keepdim);
  return NODE(op, OF(x), "dim=%d;keepdim=%s", builder_axis(builder, x), keepdim);
}

// Many short rows are centred, and the columns of that summed. A thread then meets row after row.
static Tensor *rows_then_columns(Builder *builder, const Tensor *x) {
  const int64_t columns = 4 + roll(builder->dice, 5), shape[] = {x->count / columns, columns};
  Tensor *terms =
      summable(builder, builder_input(builder, x->dtype, 2, shape, 0), x->count <= 1 << 16);
  Tensor *centred = NODE("sub", OF(terms, NODE("sum", OF(terms), "dims=[1];keepdim=true")), NONE);
  const Tensor *totals = NODE("sum", OF(centred), "dims=[0]");
  if (totals) (void)sw_graph_add_output(builder->graph, totals->name, NULL);
  return centred;
}

static Tensor *reduce(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  if (one_in(dice, 12)) return rows_then_columns(builder, x);
  if (one_in(dice, 12)) return locate_extreme(builder, x);
  const char *op =
      WORD("sum", "sum", "sum", "sum", "mean", "mean", "amax", "amin", "prod", "any", "all");
  const bool adds = !strcmp(op, "sum") || !strcmp(op, "mean");
  const Tensor *terms = adds                  ? summable(builder, x, x->count <= 1 << 17)
                        : !strcmp(op, "prod") ? multipliable(builder, x)
                                              : x;
  const bool normalises = one_in(dice, 3);
  int64_t order[MAX_RANK];
  builder_order(builder, order, x->rank);
  const int count = (int)minimum(ONE_OF(dice, int, 1, 1, 1, 2, 2, 9), x->rank);
  Tensor *result = NODE(op, OF(terms), "dims=%s;keepdim=%s", builder_list(builder, order, count),
                        normalises || one_in(dice, 2) ? "true" : "false");
  // As in a layer norm's gradient, the other axes of the same terms are summed too.
  if (result && normalises && count < x->rank && one_in(dice, 2)) {
    const Tensor *columns =
        NODE(op, OF(terms), "dims=%s", builder_list(builder, order + count, x->rank - count));
    if (columns) (void)sw_graph_add_output(builder->graph, columns->name, NULL);
  }
  return result && normalises ? NODE("sub", OF(x, result), NONE) : result;
}

static Tensor *multiply(Builder *builder, Tensor *x) {
  if (!x->rank) return NULL;
  const int64_t terms = x->shape[x->rank - 1];
  const Tensor *left = summable(builder, x, terms <= 256);
  if (!left) return NULL;
  const int rank = x->rank > 2 && one_in(builder->dice, 2) ? 3 : 2;
  const int64_t columns = builder_size(builder, minimum(terms, 16));
  const int64_t shape[] = {x->shape[maximum(x->rank - 3, 0)], terms, columns};
  return NODE("matmul", OF(left, builder_input(builder, left->dtype, rank, shape + 3 - rank, 0)),
              NONE);
}

// ---- Windows ----

static const char *pool_keys(Builder *builder, const Tensor *x, bool dilates) {
  Dice *dice = builder->dice;
  const int count = (int)minimum(ONE_OF(dice, int, 1, 1, 2, 2, 3), x->rank);
  int64_t kernel[MAX_RANK], stride[MAX_RANK], padding[MAX_RANK];
  for (int at = 0; at < count; at++) {
    kernel[at] = 1 + roll(dice, 3);
    stride[at] = 1 + roll(dice, 3);
    padding[at] = kernel[at] > 1 && one_in(dice, 2);
  }
  const char *own = dilates ? WORD("dilation=1", "dilation=1", "dilation=2")
                            : WORD("count_include_pad=true", "count_include_pad=false");
  return arena_printf(&builder->arena, "kernel_size=%s;stride=%s;padding=%s;ceil_mode=%s;%s",
                      builder_list(builder, kernel, count), builder_list(builder, stride, count),
                      builder_list(builder, padding, count), WORD("true", "false"), own);
}

static Tensor *pool_gradient(Builder *builder, Tensor *x, bool of_maxima) {
  const char *keys = pool_keys(builder, x, of_maxima);
  const char *shape = builder_list(builder, x->shape, x->rank);
  Tensor *pooled = NODE(of_maxima ? "max_pool" : "avg_pool", OF(x), "%s", keys);
  const Tensor *gradient = summable(builder, pooled, true);
  // Quarters add up exactly too.
  if (!of_maxima)
    return NODE("avg_pool_backward", OF(gradient), "shape=%s;divisor_override=4;%s", shape, keys);
  return NODE("max_pool_backward", OF(gradient, NODE("argmax_pool", OF(x), "%s", keys)),
              "shape=%s;%s", shape, keys);
}

static Tensor *window(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const int choice = roll(dice, 9);
  if (choice < 2)
    return NODE(choice ? "max_pool" : "argmax_pool", OF(x), "%s", pool_keys(builder, x, true));
  Tensor *terms = summable(builder, x, x->count <= 1 << 17);
  if (!terms) return NULL;
  const int64_t widths[] = {roll(dice, 4) - 1, roll(dice, 3), roll(dice, 2), roll(dice, 2)};
  switch (choice) {
  case 2: return NODE("avg_pool", OF(terms), "%s", pool_keys(builder, x, false));
  case 3:
  case 7:
  case 8: return NODE("cumsum", OF(terms), "dim=%d", builder_axis(builder, x));
  case 4:
    return NODE("pad_backward", OF(terms), "pad=%s;mode=%s",
                builder_list(builder, widths, one_in(dice, 2) ? 2 : 4),
                WORD("reflect", "replicate"));
  default: return pool_gradient(builder, terms, choice == 5);
  }
}

Tensor *random_op(Builder *builder, Tensor *x) {
  const int choice = roll(builder->dice, 28);
  if (choice < 6) return builder_as_small_as(view(builder, x), x);
  if (choice < 10) return builder_as_small_as(move(builder, x), x);
  if (choice < 12) return unary(builder, x);
  if (choice < 15) return binary(builder, x);
  if (choice < 17) return join(builder, x);
  if (choice < 19) return write(builder, x);
  if (choice < 22) return reduce(builder, x);
  if (choice == 24) return window(builder, x);
  if (choice == 25) return random_bitcast(builder, x);
  if (choice > 25) return random_scatter(builder, x);
  return choice == 22 ? random_gather(builder, x) : multiply(builder, x);
}

static Tensor *rough_op(Builder *builder, const Tensor *x, const Tensor *bounded) {
  const int axis = builder_axis(builder, x);
  switch (roll(builder->dice, 16)) {
  case 0: return NODE(pointwise_op(builder, 2, true), OF(x, number(builder)), NONE);
  case 1:
  case 2:
  case 3:
  case 4: return NODE("softmax", OF(x), "dim=%d", axis);
  case 5: return NODE("log_softmax", OF(x), "dim=%d", axis);
  case 6:
  case 7: return NODE("var", OF(bounded), "dims=[%d];correction=%d", axis, roll(builder->dice, 2));
  default: return NODE(pointwise_op(builder, 1, true), OF(x), NONE);
  }
}

Tensor *random_rough_op(Builder *builder, Tensor *x) {
  const Tensor *operand = without_negative_zero(builder, x), *bounded = summable(builder, x, true);
  if (!operand) return NULL;
  builder->prefix = "rough";
  Tensor *made = rough_op(builder, operand, bounded);
  builder->prefix = "n";
  return made;
}
