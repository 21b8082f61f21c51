// The ops that move elements to new places without changing them.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

static int emit_empty(Expansion *e, sw_dtype dtype, Layout shape) {
  return emit_constant(e, dtype, row_major(e, shape), (Number){0});
}

// ---- Joining ----

static int *all_operands(Expansion *e, sw_dtype *dtype) {
  int *parts = NEW(e->arena, int, e->entry->operand_count);
  *dtype = dtype_of(e, operand(e, 0));
  for (int at = 0; at < e->entry->operand_count; at++) {
    parts[at] = operand(e, at);
    *dtype = promote(e, *dtype, dtype_of(e, parts[at]));
  }
  return parts;
}

static bool cat_skips(const Layout *layout) { return layout->rank == 1 && !layout->shape[0]; }

int expand_cat(Expansion *e) {
  sw_dtype dtype;
  int *parts = all_operands(e, &dtype), model = 0;
  const int count = e->entry->operand_count;
  while (model < count && cat_skips(layout_of(e, parts[model]))) model++;
  if (model == count) return emit_empty(e, dtype, *layout_of(e, parts[0]));
  const int axis = axis_argument(e, KEY_DIM, parts[model]);
  Layout shape = resized(layout_of(e, parts[model]), axis, 0);
  for (int at = model; at < count; at++) {
    const Layout *part = layout_of(e, parts[at]);
    if (cat_skips(part)) continue;
    const Layout others = resized(part, axis, shape.shape[axis]);
    if (!layout_same_shape(&others, &shape))
      refuse(e, KEY_NONE, "cannot join %s and %s along axis %d: their other axes must agree",
             show(e, parts[model]), show(e, parts[at]), axis);
    shape.shape[axis] = size_add(e, shape.shape[axis], part->shape[axis]);
  }
  return emit_join(e, parts, count, axis, dtype, row_major(e, shape));
}

int expand_stack(Expansion *e) {
  sw_dtype dtype;
  int *parts = all_operands(e, &dtype);
  const int count = e->entry->operand_count, model = parts[0];
  const int axis = normal_axis(e, KEY_DIM, model, integer_argument(e, KEY_DIM, 0),
                               layout_of(e, model)->rank + 1);
  for (int at = 0; at < count; at++) {
    if (!layout_same_shape(layout_of(e, model), layout_of(e, parts[at])))
      refuse(e, KEY_NONE, "cannot stack %s and %s: their shapes must be equal", show(e, model),
             show(e, parts[at]));
    parts[at] = emit_unsqueeze(e, parts[at], axis);
  }
  return emit_join(e, parts, count, axis, dtype,
                   row_major(e, resized(layout_of(e, parts[0]), axis, count)));
}

// ---- Flipping and rolling ----

int expand_flip(Expansion *e) {
  int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const uint32_t axes = axes_argument(e, KEY_DIMS, x);
  for (int axis = 0; axis < from->rank; axis++)
    if ((axes >> axis & 1) && from->shape[axis] > 1)
      x = emit_remap(e, x, axis, from->shape[axis], from->shape[axis] - 1, -1, EDGE_CLAMP);
  return emit_packed(e, x);
}

static int roll_axis(Expansion *e, int x, int axis, int64_t shift) {
  const int64_t size = layout_of(e, x)->shape[axis];
  const int64_t start = size ? floor_modulo(-shift, size) : 0;
  return start ? emit_remap(e, x, axis, size, start, 1, EDGE_WRAP) : x;
}

int expand_roll(Expansion *e) {
  const int source = operand(e, 0);
  const Layout *from = layout_of(e, source);
  const Integers shifts = list_argument(e, KEY_SHIFTS), axes = list_argument(e, KEY_DIMS);
  if (shifts.count != maximum(axes.count, 1))
    refuse(e, KEY_SHIFTS, "roll needs one shift for each of the axes %s, not %s",
           show_list(e, axes.items, axes.count), show_list(e, shifts.items, shifts.count));
  if (!axes.count) {
    const int flat = emit_reshape(e, source, (Layout){.rank = 1, .shape = {layout_count(from)}});
    return emit_reshape(e, emit_packed(e, roll_axis(e, flat, 0, shifts.items[0])), *from);
  }
  int x = source;
  for (int at = 0; at < axes.count; at++)
    x = roll_axis(e, x, normal_axis(e, KEY_DIMS, source, axes.items[at], from->rank),
                  shifts.items[at]);
  return emit_packed(e, x);
}

// ---- Repeating and shuffling ----

static int64_t product(const Layout *layout, int from, int to) {
  int64_t count = 1;
  for (int axis = from; axis < to; axis++) count *= layout->shape[axis];
  return count;
}

int emit_repeat(Expansion *e, int x, int axis, int64_t times, bool each) {
  const Layout *from = layout_of(e, x);
  if (times < 0) refuse(e, KEY_REPEATS, "cannot repeat %" PRId64 " times", times);
  const Layout result = resized(from, axis, size_multiply(e, from->shape[axis], times));
  if (from->rank == MAX_RANK) { // make room for one more axis
    const Layout folded = {
        .rank = 3,
        .shape = {product(from, 0, axis), from->shape[axis], product(from, axis + 1, from->rank)}};
    x = emit_reshape(e, x, folded);
    axis = 1;
  }
  x = emit_unsqueeze(e, x, axis + each);
  const Layout spread = resized(layout_of(e, x), axis + each, times);
  return emit_reshape(e, emit_packed(e, emit_expand(e, x, &spread)), result);
}

int expand_repeat(Expansion *e) {
  int x = operand(e, 0);
  const Integers repeats = list_argument(e, KEY_REPEATS);
  if (repeats.count < layout_of(e, x)->rank)
    refuse(e, KEY_REPEATS, "repeat needs a count for each axis of %s, not %s", show(e, x),
           show_list(e, repeats.items, repeats.count));
  while (layout_of(e, x)->rank < repeats.count) x = emit_unsqueeze(e, x, 0);
  const int unrepeated = x;
  for (int axis = repeats.count - 1; axis >= 0; axis--)
    if (repeats.items[axis] != 1) x = emit_repeat(e, x, axis, repeats.items[axis], false);
  return x == unrepeated ? emit_packed(e, x) : x;
}

int expand_repeat_interleave(Expansion *e) {
  const int x = operand(e, 0);
  const Integers repeats = list_argument(e, KEY_REPEATS);
  if (repeats.count != 1) refuse(e, KEY_REPEATS, "repeat_interleave takes one count, not a list");
  return emit_repeat(e, x, axis_argument(e, KEY_DIM, x), repeats.items[0], true);
}

static int64_t shuffle_factor(Expansion *e, int x) {
  if (layout_of(e, x)->rank < 3)
    refuse(e, KEY_NONE, "%s needs axes of channels, height and width, but has %s",
           e->entry->op->name, show(e, x));
  const int64_t factor = integer_argument(e, KEY_FACTOR, 0);
  if (factor <= 0) refuse(e, KEY_FACTOR, "`factor` must be positive, not %" PRId64, factor);
  return factor;
}

// Splits the last three axes into five, reorders those, and merges them into three again.
static int shuffle(Expansion *e, int x, const int64_t split[5], const int moved[5],
                   const int64_t merged[3]) {
  Layout result = *layout_of(e, x), blocks = result;
  int batch = result.rank - 3, order[MAX_RANK];
  for (int at = 0; at < 3; at++) result.shape[batch + at] = merged[at];
  if (batch + 5 > MAX_RANK) {
    blocks.shape[0] = product(&result, 0, batch);
    batch = 1;
  }
  blocks.rank = batch + 5;
  for (int axis = 0; axis < blocks.rank; axis++) {
    order[axis] = axis < batch ? axis : batch + moved[axis - batch];
    if (axis >= batch) blocks.shape[axis] = split[axis - batch];
  }
  return emit_reshape(e, emit_packed(e, emit_permute(e, emit_reshape(e, x, blocks), order)),
                      result);
}

int expand_pixel_shuffle(Expansion *e) {
  const int x = operand(e, 0);
  const int64_t factor = shuffle_factor(e, x), square = size_multiply(e, factor, factor);
  const int64_t *last = layout_of(e, x)->shape + layout_of(e, x)->rank - 3;
  if (last[0] % square)
    refuse(e, KEY_FACTOR, "the %" PRId64 " channels of %s do not divide by %" PRId64 " squared",
           last[0], show(e, x), factor);
  const int64_t channels = last[0] / square;
  return shuffle(
      e, x, (int64_t[]){channels, factor, factor, last[1], last[2]}, (int[]){0, 3, 1, 4, 2},
      (int64_t[]){channels, size_multiply(e, last[1], factor), size_multiply(e, last[2], factor)});
}

int expand_pixel_unshuffle(Expansion *e) {
  const int x = operand(e, 0);
  const int64_t factor = shuffle_factor(e, x), square = size_multiply(e, factor, factor);
  const int64_t *last = layout_of(e, x)->shape + layout_of(e, x)->rank - 3;
  if (last[1] % factor || last[2] % factor)
    refuse(e, KEY_FACTOR, "the height and width of %s do not both divide by %" PRId64, show(e, x),
           factor);
  const int64_t height = last[1] / factor, width = last[2] / factor;
  return shuffle(e, x, (int64_t[]){last[0], height, factor, width, factor}, (int[]){0, 2, 4, 1, 3},
                 (int64_t[]){size_multiply(e, last[0], square), height, width});
}

// ---- Selecting ----

int expand_triangle(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  if (from->rank < 2)
    refuse(e, KEY_NONE, "%s needs two axes or more, but has %s", e->entry->op->name, show(e, x));
  const int64_t rows = from->shape[from->rank - 2], columns = from->shape[from->rank - 1];
  const int64_t diagonal = maximum(-rows, minimum(integer_argument(e, KEY_DIAGONAL, 0), columns));
  const int column = emit_iota(e, 0, 1, columns);
  const int border = emit_unsqueeze(e, emit_iota(e, diagonal, 1, rows), 1);
  const Layout matrix = row_major(e, (Layout){.rank = 2, .shape = {rows, columns}});
  const int kept =
      emit_pointwise(e, e->entry->op->function, SW_I64, SW_BOOL, matrix, column, border);
  return emit_packed(e, emit_masked(e, kept, x));
}
