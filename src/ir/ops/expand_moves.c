// The ops that move elements to new places without changing them.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

static Layout resized(const Layout *from, int axis, int64_t size) {
  Layout layout = *from;
  layout.shape[axis] = size;
  return layout;
}

static int emit_empty(Expansion *e, sw_dtype dtype, Layout shape) {
  return emit_constant(e, dtype, row_major(e, shape), (Number){0});
}

// ---- Joining ----

// The parts fill `layout` along `axis`. Overwrites `parts`.
static int join(Expansion *e, int *parts, int count, int axis, sw_dtype dtype, Layout layout) {
  int kept = 0;
  for (int at = 0; at < count; at++)
    if (layout_count(layout_of(e, parts[at]))) parts[kept++] = parts[at];
  if (kept == 1) return emit_copy(e, parts[0], dtype, layout);
  for (int at = 0; at < kept; at++) parts[at] = emit_cast(e, parts[at], dtype);
  return emit_base(e, (Node){.kind = NODE_CAT, .dtype = dtype, .layout = layout, .axis = axis},
                   parts, kept);
}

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
  return join(e, parts, count, axis, dtype, row_major(e, shape));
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
  return join(e, parts, count, axis, dtype,
              row_major(e, resized(layout_of(e, parts[0]), axis, count)));
}

// ---- Padding, flipping and rolling ----

static int remap(Expansion *e, int x, int axis, int64_t size, int64_t start, int64_t step,
                 Edge edge) {
  const Node node = {.kind = NODE_REMAP,
                     .dtype = dtype_of(e, x),
                     .layout = ordered_like(e, resized(layout_of(e, x), axis, size), x),
                     .edge = edge,
                     .axis = axis,
                     .start = start,
                     .step = step};
  return emit_base(e, node, &x, 1);
}

static int pad_with_value(Expansion *e, int x, int axis, int64_t before, int64_t after) {
  const Layout *from = layout_of(e, x);
  const sw_dtype dtype = dtype_of(e, x);
  const Number value = fill_argument(e, KEY_VALUE, dtype);
  int parts[3], count = 0;
  if (before)
    parts[count++] =
        emit_constant(e, dtype, ordered_like(e, resized(from, axis, before), x), value);
  parts[count++] = x;
  if (after)
    parts[count++] = emit_constant(e, dtype, ordered_like(e, resized(from, axis, after), x), value);
  return join(e, parts, count, axis, dtype,
              ordered_like(e, resized(from, axis, before + from->shape[axis] + after), x));
}

// Why an axis of `size` cannot be padded so, or NULL. `left` is what the crops leave of it.
static const char *pad_fault(int mode, int64_t size, int64_t left, int64_t widest, int64_t total) {
  if (mode == MODE_CONSTANT || mode == MODE_CIRCULAR) {
    if (left < 0) return "that crops more than there is";
  } else if (total < 1) {
    return "that leaves nothing";
  }
  if (mode == MODE_REFLECT && widest >= size) return "reflect needs widths under the axis's size";
  if (mode == MODE_CIRCULAR && widest > size) return "circular wraps around at most once";
  if (mode != MODE_CONSTANT && total && !(mode == MODE_CIRCULAR ? left : size))
    return "there is nothing to repeat";
  return NULL;
}

static int pad_axis(Expansion *e, int x, int axis, int mode, int64_t before, int64_t after) {
  const int64_t size = layout_of(e, x)->shape[axis];
  const int64_t total = size_add(e, size_add(e, size, before), after);
  const int64_t left = size_add(e, size + minimum(before, 0), minimum(after, 0));
  const char *fault = pad_fault(mode, size, left, maximum(before, after), total);
  if (fault)
    refuse(e, KEY_PAD, "cannot pad axis %d of %s by %" PRId64 " and %" PRId64 ": %s", axis,
           show(e, operand(e, 0)), before, after, fault);
  const bool grows = before > 0 || after > 0;
  if (grows && mode == MODE_REFLECT) return remap(e, x, axis, total, -before, 1, EDGE_REFLECT);
  // A start further out reads the same elements, and could overflow an index.
  if (grows && mode == MODE_REPLICATE)
    return remap(e, x, axis, total, maximum(-total, minimum(-before, size)), 1, EDGE_CLAMP);
  if (left != size) x = emit_slice(e, x, axis, maximum(-before, 0), left, 1);
  if (!grows) return x;
  if (mode == MODE_CIRCULAR) return remap(e, x, axis, total, -maximum(before, 0), 1, EDGE_WRAP);
  return pad_with_value(e, x, axis, maximum(before, 0), maximum(after, 0));
}

int expand_pad(Expansion *e) {
  int x = operand(e, 0);
  const int rank = layout_of(e, x)->rank, mode = choice_argument(e, KEY_MODE, MODE_CONSTANT);
  const Integers widths = list_argument(e, KEY_PAD);
  if (widths.count % 2 || widths.count > 2 * rank)
    refuse(e, KEY_PAD, "`pad` has a pair of widths for each of the last axes of %s, not %s",
           show(e, x), show_list(e, widths.items, widths.count));
  const Literal value = number_argument(e, KEY_VALUE);
  if (mode != MODE_CONSTANT && number_cast(SW_BOOL, value.dtype, value.number).integer)
    refuse(e, KEY_VALUE, "only the mode `constant` takes a `value`");
  for (int at = 0; at < widths.count; at += 2)
    x = pad_axis(e, x, rank - 1 - at / 2, mode, widths.items[at], widths.items[at + 1]);
  return emit_packed(e, x);
}

int expand_flip(Expansion *e) {
  int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const uint32_t axes = axes_argument(e, KEY_DIMS, x);
  for (int axis = 0; axis < from->rank; axis++)
    if ((axes >> axis & 1) && from->shape[axis] > 1)
      x = remap(e, x, axis, from->shape[axis], from->shape[axis] - 1, -1, EDGE_CLAMP);
  return emit_packed(e, x);
}

static int roll_axis(Expansion *e, int x, int axis, int64_t shift) {
  const int64_t size = layout_of(e, x)->shape[axis];
  const int64_t start = size ? floor_modulo(-shift, size) : 0;
  return start ? remap(e, x, axis, size, start, 1, EDGE_WRAP) : x;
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

// A row-major copy with `axis` repeated as a whole, or with `each` one element at a time.
static int repeat_axis(Expansion *e, int x, int axis, int64_t times, bool each) {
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
    if (repeats.items[axis] != 1) x = repeat_axis(e, x, axis, repeats.items[axis], false);
  return x == unrepeated ? emit_packed(e, x) : x;
}

int expand_repeat_interleave(Expansion *e) {
  const int x = operand(e, 0);
  const Integers repeats = list_argument(e, KEY_REPEATS);
  if (repeats.count != 1) refuse(e, KEY_REPEATS, "repeat_interleave takes one count, not a list");
  return repeat_axis(e, x, axis_argument(e, KEY_DIM, x), repeats.items[0], true);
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
  const sw_dtype dtype = dtype_of(e, x);
  if (from->rank < 2)
    refuse(e, KEY_NONE, "%s needs two axes or more, but has %s", e->entry->op->name, show(e, x));
  const int64_t rows = from->shape[from->rank - 2], columns = from->shape[from->rank - 1];
  const int64_t diagonal = maximum(-rows, minimum(integer_argument(e, KEY_DIAGONAL, 0), columns));
  const int column = emit_iota(e, 0, 1, columns);
  const int border = emit_unsqueeze(e, emit_iota(e, diagonal, 1, rows), 1);
  const Layout matrix = row_major(e, (Layout){.rank = 2, .shape = {rows, columns}});
  const int kept =
      emit_pointwise(e, e->entry->op->function, SW_I64, SW_BOOL, matrix, column, border);
  const int zero = emit_constant(e, dtype, (Layout){0}, (Number){0});
  return emit_choice(e, row_major(e, *from), kept, x, zero);
}

static int index_operand(Expansion *e, int x, int axis) {
  const int index = operand(e, 1);
  if (dtype_of(e, index) != SW_I32 && dtype_of(e, index) != SW_I64)
    refuse(e, KEY_NONE, "the index %s must be i32 or i64", show(e, index));
  if (layout_count(layout_of(e, index)) && !layout_of(e, x)->shape[axis])
    refuse_as(e, SW_INDEX_OUT_OF_RANGE, KEY_NONE,
              "every index is out of range, since axis %d of %s is empty", axis, show(e, x));
  return index;
}

static int emit_gather(Expansion *e, int x, int index, int axis) {
  const Node node = {.kind = NODE_GATHER,
                     .dtype = dtype_of(e, x),
                     .layout = row_major(e, *layout_of(e, index)),
                     .axis = axis};
  return emit_base(e, node, (int[]){x, index}, 2);
}

// The gathers take a tensor of rank 0 as one of shape [1].
static int with_an_axis(Expansion *e, int x) {
  return layout_of(e, x)->rank ? x : emit_unsqueeze(e, x, 0);
}

int expand_index_select(Expansion *e) {
  const int source = operand(e, 0), x = with_an_axis(e, source);
  const int axis = axis_argument(e, KEY_DIM, x);
  int index = index_operand(e, x, axis);
  if (x != source && layout_count(layout_of(e, index)) != 1)
    refuse(e, KEY_NONE, "%s has no axis, so it takes one index, not %s", show(e, source),
           show(e, index));
  if (layout_of(e, index)->rank > 1)
    refuse(e, KEY_NONE, "the index %s may have one axis; `flatten` it, or use `gather`",
           show(e, index));
  const Layout shape = resized(layout_of(e, x), axis, layout_count(layout_of(e, index)));
  while (layout_of(e, index)->rank < shape.rank - axis)
    index = emit_unsqueeze(e, index, layout_of(e, index)->rank);
  const int picked = emit_gather(e, x, emit_expand(e, index, &shape), axis);
  return x == source ? picked : emit_reshape(e, picked, (Layout){0});
}

int expand_gather(Expansion *e) {
  const int source = with_an_axis(e, operand(e, 0)), axis = axis_argument(e, KEY_DIM, source);
  const int given = index_operand(e, source, axis), index = with_an_axis(e, given);
  const Layout *from = layout_of(e, source), *picks = layout_of(e, index);
  if (!layout_count(picks)) return emit_empty(e, dtype_of(e, source), *picks);
  int x = source;
  for (int other = 0; other < from->rank; other++) {
    if (picks->rank != from->rank || (other != axis && picks->shape[other] > from->shape[other]))
      refuse(e, KEY_NONE, "the index %s needs the rank of %s, and may be longer only on axis %d",
             show(e, index), show(e, source), axis);
    if (other != axis && picks->shape[other] < from->shape[other])
      x = emit_slice(e, x, other, 0, picks->shape[other], 1);
  }
  const int picked = emit_gather(e, x, index, axis);
  return index == given ? picked : emit_reshape(e, picked, (Layout){0});
}
