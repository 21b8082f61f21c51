// Proposes the ops that take indices from the data or positions from the launch, and bitcasts.
#include "base/integer.h"
#include "support/random_builder.h"

#include <inttypes.h>
#include <string.h>

// An index that comes from `arange` alone, by steps that are exact or nearly so. It lies in range.
static const Tensor *known_index(Builder *builder, int64_t count, int64_t size) {
  Dice *dice = builder->dice;
  const Tensor *index = NODE("arange", OF(NULL), "start=0;end=%" PRId64, count);
  const Tensor scale = {.name = WORD("0.5", "0.25", "0.75", "0.3333")}, half = {.name = "0.5"};
  if (one_in(dice, 2)) {
    index = builder_cast(builder, index, ONE_OF(dice, sw_dtype, SW_F32, SW_F32, SW_F64, SW_F16));
    if (one_in(dice, 2)) index = NODE(WORD("add", "sub"), OF(index, &half), NONE);
    index = NODE("mul", OF(index, &scale), NONE);
    index = builder_cast(builder, one_in(dice, 3) ? NODE("floor", OF(index), NONE) : index, SW_I64);
  } else {
    index = NODE(WORD("floor_divide", "mul", "add"),
                 OF(index, builder_literal(builder, 1 + roll(dice, 3))), NONE);
  }
  const Tensor *end = builder_literal(builder, size), *last = builder_literal(builder, size - 1);
  if (one_in(dice, 2)) return NODE("remainder", OF(index, end), NONE);
  const Tensor *past =
      one_in(dice, 2) ? NODE("ge", OF(index, end), NONE) : NODE("lt", OF(last, index), NONE);
  index = NODE("maximum", OF(index, builder_literal(builder, 0)), NONE);
  return one_in(dice, 2) ? NODE("minimum", OF(index, last), NONE)
                         : NODE("where", OF(past, last, index), NONE);
}

Tensor *random_gather(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const int axis = builder_axis(builder, x);
  const int64_t size = x->shape[axis];
  if (!x->rank || !size) return NULL;
  const bool selects = one_in(dice, 2);
  Tensor wanted = *x;
  wanted.shape[axis] = one_in(dice, 2) ? size : builder_size(builder, 2 * size);
  if (selects && one_in(dice, 2))
    return builder_as_small_as(
        NODE("index_select", OF(x, known_index(builder, wanted.shape[axis], size)), "dim=%d", axis),
        x);
  const bool computed = one_in(dice, 3);
  const Tensor *index =
      builder_input(builder, one_in(dice, 2) ? SW_I64 : SW_I32, selects ? 1 : x->rank,
                    wanted.shape + (selects ? axis : 0), computed ? 0 : size);
  if (computed) {
    const Tensor modulus = {.name = arena_printf(&builder->arena, "%" PRId64, size)};
    if (!selects && one_in(dice, 2)) index = builder_cast(builder, x, SW_I64);
    index = NODE("remainder", OF(index, &modulus), NONE);
  }
  return builder_as_small_as(
      NODE(selects ? "index_select" : "gather", OF(x, index), "dim=%d", axis), x);
}

// ---- Scatters ----

static const Tensor *indices(Builder *builder, int rank, const int64_t *shape, int64_t size) {
  return builder_input(builder, one_in(builder->dice, 2) ? SW_I64 : SW_I32, rank, shape, size);
}

// Its elements are small, so that they add up exactly in any order. Some come from the destination.
static const Tensor *source_for(Builder *builder, Tensor *x, const Tensor *shape, bool adds) {
  Dice *dice = builder->dice;
  if (one_in(dice, 8)) return builder_literal(builder, 3);
  const bool fits = shape->rank == x->rank && !memcmp(shape->shape, x->shape, sizeof x->shape);
  if (fits && (x->small || !adds) && one_in(dice, 2)) return x;
  const Tensor *source = builder_input(builder, x->dtype, shape->rank, shape->shape, 0);
  return one_in(dice, 3) ? NODE("flip", OF(source), "dims=[0]") : source;
}

// The operands of an index_put, up to its source. Gives how many, and the shape that they select.
static int put_operands(Builder *builder, int axis, const Tensor **operands, Tensor *selected) {
  const Tensor *x = operands[0];
  const int count = axis + 1 < x->rank ? 1 + roll(builder->dice, 2) : 1;
  const int64_t shape[] = {builder_size(builder, 3), builder_size(builder, x->shape[axis])};
  const int rank = 1 + roll(builder->dice, 2);
  for (int at = 0; at < count; at++) {
    const int own = at ? 1 : rank;
    const Tensor *index = indices(builder, own, shape + 2 - own, x->shape[axis + at]);
    operands[1 + at] = one_in(builder->dice, 3) ? NODE("bitwise_not", OF(index), NONE) : index;
  }
  selected->rank = axis;
  for (int at = 2 - rank; at < 2; at++) selected->shape[selected->rank++] = shape[at];
  for (int at = axis + count; at < x->rank; at++) selected->shape[selected->rank++] = x->shape[at];
  return 1 + count;
}

Tensor *random_scatter(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const int some_axis = builder_axis(builder, x), kind = roll(dice, 3);
  // Only whole rows are added in vectors, so they come up more often.
  const int axis = kind == 1 && one_in(dice, 2) ? 0 : some_axis;
  const int64_t size = x->shape[axis];
  if (!x->rank || !x->count) return NULL;
  const bool adds = one_in(dice, 2), in_place = one_in(dice, 2);
  const Tensor *operands[5] = {x};
  Tensor selected = *x;
  selected.shape[axis] = one_in(dice, 3) ? size : builder_size(builder, 2 * size);
  int count = 2;
  if (kind == 0) {
    if (one_in(dice, 3)) selected.shape[builder_axis(builder, x)] = 1;
    operands[1] = indices(builder, x->rank, selected.shape, size);
  } else if (kind == 1) {
    operands[1] = indices(builder, 1, &selected.shape[axis], size);
  } else {
    count = put_operands(builder, axis, operands, &selected);
  }
  operands[count] = source_for(builder, x, &selected, adds);
  static const char *const names[][2] = {
      {"scatter", "scatter_add"}, {"index_copy", "index_add"}, {"index_put", "index_put"}};
  // Which of two values stays would not repeat, and neither would a sum that rounds.
  const bool any_order = adds && (x->small || !dtype_is_real(x->dtype)) && !one_in(dice, 3);
  Tensor *made =
      NODE(arena_printf(&builder->arena, "%s%s", names[kind][adds], in_place ? "_" : ""), operands,
           "dim=%d;any_order=%d%s", axis, any_order, kind == 2 && adds ? ";accumulate=1" : "");
  if (in_place) builder_note_write(builder, x);
  return made && in_place ? x : made;
}

// ---- Positions ----

Tensor *random_position(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  const int axis = builder_axis(builder, x), step = ONE_OF(dice, int, 1, 1, 2);
  const int64_t length = x->shape[axis];
  if (!x->rank || !length) return NULL;
  if (one_in(dice, 3))
    return NODE("select", OF(x), "dim=%d;index=%s", axis, builder_position(builder, length));
  const int64_t size = builder_size(builder, ceiling_divide(length, step));
  return NODE("slice", OF(x), "dim=%d;size=%" PRId64 ";step=%d;start=%s", axis, size, step,
              builder_position(builder, length - step * (size - 1)));
}

// ---- Bitcasts ----

// The bits of a computed NaN or zero are not defined, nor is the byte of a bool. So only integers
// are taken for others, and reals only on the way from one integer type to another.
Tensor *random_bitcast(Builder *builder, Tensor *x) {
  Dice *dice = builder->dice;
  if (dtype_kind(x->dtype) != KIND_INTEGER) return NULL;
  if (one_in(dice, 3))
    x = NODE("bitcast", OF(x), "dtype=%s", WORD("f32", "f16", "f64", "bf16", "f8e4m3"));
  return NODE("bitcast", OF(x), "dtype=%s", WORD("u8", "i8", "u16", "i16", "u32", "i32", "u64"));
}
