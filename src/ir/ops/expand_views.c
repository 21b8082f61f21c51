// The ops that rearrange a tensor's axes.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

static Layout without_axes(Expansion *e, const Layout *from, uint32_t axes) {
  Layout layout = {.offset = from->offset};
  for (int axis = 0; axis < from->rank; axis++)
    if (!(axes >> axis & 1)) append_axis(e, &layout, from->shape[axis], from->strides[axis]);
  return layout;
}

// For the ops in which a tensor of rank 0 takes axis 0 or -1.
static int lenient_axis(Expansion *e, Keyword key, int x, int64_t axis) {
  return normal_axis(e, key, x, axis, (int)maximum(layout_of(e, x)->rank, 1));
}

static Integers axis_pair(Expansion *e) {
  if (!has_argument(e, KEY_DIMS)) return (Integers){2, {0, 1}};
  const Integers pair = list_argument(e, KEY_DIMS);
  if (pair.count != 2)
    refuse(e, KEY_DIMS, "%s takes two axes, not %s", e->entry->op->name,
           show_list(e, pair.items, pair.count));
  return pair;
}

static int64_t step_argument(Expansion *e) {
  const int64_t step = integer_argument(e, KEY_STEP, 1);
  if (step <= 0)
    refuse(e, KEY_STEP, "`step` must be positive, not %" PRId64 "%s", step,
           step ? "; `flip` reverses an axis" : "");
  return step;
}

int expand_unsqueeze(Expansion *e) {
  const int x = operand(e, 0), places = layout_of(e, x)->rank + 1;
  return emit_unsqueeze(e, x, normal_axis(e, KEY_DIM, x, integer_argument(e, KEY_DIM, 0), places));
}

int expand_squeeze(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  uint32_t axes = has_argument(e, KEY_DIMS) ? axes_argument(e, KEY_DIMS, x) : UINT32_MAX;
  for (int axis = 0; axis < from->rank; axis++)
    if (from->shape[axis] != 1) axes &= ~(1U << axis);
  return emit_view(e, x, (Node){.kind = NODE_RESHAPE, .layout = without_axes(e, from, axes)});
}

int expand_expand(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const Integers sizes = list_argument(e, KEY_SHAPE);
  Layout shape = {.rank = sizes.count};
  const char *fault = sizes.count < from->rank ? "that has fewer axes" : NULL;
  for (int axis = 0; !fault && axis < sizes.count; axis++) {
    const int old = axis - (sizes.count - from->rank);
    shape.shape[axis] = old >= 0 && sizes.items[axis] == -1 ? from->shape[old] : sizes.items[axis];
    if (shape.shape[axis] < 0)
      fault = "no size may be negative, but for -1 on an axis that it has";
    else if (old >= 0 && from->shape[old] != 1 && from->shape[old] != shape.shape[axis])
      fault = "only an axis of size 1 can grow, and new axes go in front";
  }
  if (fault)
    refuse(e, KEY_SHAPE, "cannot expand %s to %s: %s", show(e, x),
           show_list(e, sizes.items, sizes.count), fault);
  return emit_expand(e, x, &shape);
}

int expand_permute(Expansion *e) {
  const int x = operand(e, 0), rank = layout_of(e, x)->rank;
  const Integers axes = list_argument(e, KEY_DIMS);
  if (axes.count != rank)
    refuse(e, KEY_DIMS, "permute needs each of the %d axes of %s once, not %s", rank, show(e, x),
           show_list(e, axes.items, axes.count));
  axes_argument(e, KEY_DIMS, x);
  int order[MAX_RANK];
  for (int at = 0; at < rank; at++) order[at] = normal_axis(e, KEY_DIMS, x, axes.items[at], rank);
  return emit_permute(e, x, order);
}

int expand_transpose(Expansion *e) {
  const int x = operand(e, 0);
  const Integers pair = axis_pair(e);
  const int a = lenient_axis(e, KEY_DIMS, x, pair.items[0]);
  const int b = lenient_axis(e, KEY_DIMS, x, pair.items[1]);
  int order[MAX_RANK];
  for (int axis = 0; axis < MAX_RANK; axis++) order[axis] = axis == a ? b : axis == b ? a : axis;
  return emit_permute(e, x, order);
}

// The shape that `view` or `reshape` asks for, with its -1 worked out.
static Layout new_shape(Expansion *e, int x) {
  const Integers sizes = list_argument(e, KEY_SHAPE);
  Layout shape = {.rank = sizes.count};
  int open = -1;
  for (int axis = 0; axis < sizes.count; axis++) {
    if (sizes.items[axis] < (open < 0 ? -1 : 0))
      refuse(e, KEY_SHAPE, "the shape %s may have one -1, and no other negative size",
             show_list(e, sizes.items, sizes.count));
    if (sizes.items[axis] == -1) open = axis;
    shape.shape[axis] = magnitude(sizes.items[axis]);
  }
  require_countable(e, &shape, dtype_of(e, x));
  const int64_t count = layout_count(layout_of(e, x)), stated = layout_count(&shape);
  if (open >= 0 && !stated && !count)
    refuse(e, KEY_SHAPE, "the -1 in %s could be any size, since %s is empty",
           show_list(e, sizes.items, sizes.count), show(e, x));
  if (open < 0 ? stated != count : !stated || count % stated)
    refuse(e, KEY_SHAPE, "%s has %" PRId64 " elements, but the shape %s holds %s%" PRId64,
           show(e, x), count, show_list(e, sizes.items, sizes.count),
           open < 0 ? "" : "a multiple of ", stated);
  if (open >= 0) shape.shape[open] = count / stated;
  require_countable(e, &shape, dtype_of(e, x));
  return shape;
}

int expand_view(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  Layout layout = new_shape(e, x);
  if (!layout_view(&layout, from))
    refuse(e, KEY_SHAPE,
           "no strides can show %s, whose strides are %s, as %s; use `reshape`, which copies where "
           "it must",
           show(e, x), show_list(e, from->strides, from->rank),
           show_list(e, layout.shape, layout.rank));
  return emit_view(e, x, (Node){.kind = NODE_RESHAPE, .layout = layout});
}

int expand_reshape(Expansion *e) {
  const int x = operand(e, 0);
  return emit_reshape(e, x, new_shape(e, x));
}

int expand_flatten(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const int start = lenient_axis(e, KEY_START, x, integer_argument(e, KEY_START, 0));
  const int end = lenient_axis(e, KEY_END, x, integer_argument(e, KEY_END, -1));
  if (start > end)
    refuse(e, KEY_START, "`start` is axis %d of %s, which comes after `end`, axis %d", start,
           show(e, x), end);
  if (!from->rank) return emit_unsqueeze(e, x, 0);
  if (start == end) return emit_same(e, x);
  Layout shape = {0};
  for (int axis = 0; axis < from->rank; axis++) {
    if (axis > start && axis <= end)
      shape.shape[start] *= from->shape[axis];
    else
      append_axis(e, &shape, from->shape[axis], 0);
  }
  return emit_reshape(e, x, shape);
}

static int64_t clamp_bound(int64_t bound, int64_t size) {
  return bound < 0 ? maximum(bound + size, 0) : minimum(bound, size);
}

// The scalar input that `key` names, or -1.
static int position_argument(Expansion *e, Keyword key) {
  const int position = launched_argument(e, key);
  if (position >= 0 && dtype_kind(dtype_of(e, position)) != KIND_INTEGER)
    refuse(e, KEY_NONE, "the position %s must have an integer dtype", show(e, position));
  return position;
}

// Unlike an `end`, a `size` is not clamped.
static int slice_by_size(Expansion *e, int x, int axis, int64_t step) {
  const int64_t length = layout_of(e, x)->shape[axis], size = integer_argument(e, KEY_SIZE, 0);
  const int64_t given = integer_argument(e, KEY_START, 0), start = given + (given < 0) * length;
  if (has_argument(e, KEY_END)) refuse(e, KEY_SIZE, "slice takes `end` or `size`, not both");
  if (start < 0 || start > length || size < 0 || size > ceiling_divide(length - start, step))
    refuse(e, KEY_SIZE, "%" PRId64 " elements from %" PRId64 " on do not fit axis %d of %s", size,
           given, axis, show(e, x));
  return emit_slice(e, x, axis, start, size, step);
}

int expand_slice(Expansion *e) {
  const int x = operand(e, 0), axis = axis_argument(e, KEY_DIM, x);
  const int position = position_argument(e, KEY_START);
  const int64_t size = layout_of(e, x)->shape[axis], step = step_argument(e);
  if (has_argument(e, KEY_SIZE)) {
    const int view = slice_by_size(e, x, axis, step);
    return position < 0 ? view : displace(e, view, position);
  }
  if (position >= 0)
    refuse(e, KEY_NONE, "a slice that starts at the scalar input `%s` needs a `size`",
           node_of(e, position)->name);
  const int64_t start = clamp_bound(integer_argument(e, KEY_START, 0), size);
  const int64_t end = clamp_bound(integer_argument(e, KEY_END, size), size);
  return emit_slice(e, x, axis, start, ceiling_divide(maximum(end - start, 0), step), step);
}

static int64_t piece_argument(Expansion *e, int x, int64_t pieces) {
  const int64_t index = integer_argument(e, KEY_INDEX, 0);
  if (index < -pieces || index >= pieces)
    refuse(e, KEY_INDEX, "there is no piece %" PRId64 ", since %s is split into %" PRId64, index,
           show(e, x), pieces);
  return index < 0 ? index + pieces : index;
}

static int split_evenly(Expansion *e, int x, int axis) {
  const int64_t length = layout_of(e, x)->shape[axis], size = integer_argument(e, KEY_SIZE, 0);
  if (size < (length > 0))
    refuse(e, KEY_SIZE, "cannot split %s into pieces of size %" PRId64, show(e, x), size);
  const int64_t start = size * piece_argument(e, x, length ? ceiling_divide(length, size) : 1);
  return emit_slice(e, x, axis, start, minimum(size, length - start), 1);
}

static int split_by_sizes(Expansion *e, int x, int axis) {
  const Attribute *sizes = entry_attribute(e->entry, KEY_SIZES);
  const int64_t piece = piece_argument(e, x, sizes->count);
  int64_t start = 0, total = 0;
  for (int at = 0; at < sizes->count; at++) {
    const int64_t size = literal_of(e, &sizes->terms[at]).number.integer;
    if (size < 0) refuse(e, KEY_SIZES, "a piece cannot have the size %" PRId64, size);
    if (at == piece) start = total;
    total = size_add(e, total, size);
  }
  if (total != layout_of(e, x)->shape[axis])
    refuse(e, KEY_SIZES, "the sizes add up to %" PRId64 ", which is not that of axis %d of %s",
           total, axis, show(e, x));
  return emit_slice(e, x, axis, start, literal_of(e, &sizes->terms[piece]).number.integer, 1);
}

int expand_split(Expansion *e) {
  const int x = operand(e, 0), axis = axis_argument(e, KEY_DIM, x);
  if (has_argument(e, KEY_SIZE) == has_argument(e, KEY_SIZES))
    refuse(e, KEY_NONE, "split takes either `size`, for equal pieces, or the list `sizes`");
  return (has_argument(e, KEY_SIZE) ? split_evenly : split_by_sizes)(e, x, axis);
}

int expand_select(Expansion *e) {
  const int x = operand(e, 0), axis = axis_argument(e, KEY_DIM, x);
  const Layout *from = layout_of(e, x);
  const int64_t size = from->shape[axis], index = integer_argument(e, KEY_INDEX, 0);
  if (index < -size || index >= size)
    refuse(e, KEY_INDEX, "index %" PRId64 " is out of range for axis %d of %s", index, axis,
           show(e, x));
  Node node = {.kind = NODE_SELECT,
               .layout = without_axes(e, from, 1U << axis),
               .axis = axis,
               .start = index < 0 ? index + size : index};
  node.layout.offset = size_add(e, from->offset, size_multiply(e, node.start, from->strides[axis]));
  const int view = emit_view(e, x, node), position = position_argument(e, KEY_INDEX);
  return position < 0 ? view : displace(e, view, position);
}

int expand_diagonal(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const Integers pair = axis_pair(e);
  const int row = normal_axis(e, KEY_DIMS, x, pair.items[0], from->rank);
  const int column = normal_axis(e, KEY_DIMS, x, pair.items[1], from->rank);
  if (row == column)
    refuse(e, KEY_DIMS, "a diagonal needs two axes, but both are axis %d of %s", row, show(e, x));
  const int64_t start =
      maximum(-from->shape[row], minimum(integer_argument(e, KEY_OFFSET, 0), from->shape[column]));
  const int64_t first_row = maximum(-start, 0), first_column = maximum(start, 0);
  const int64_t size = minimum(from->shape[row] - first_row, from->shape[column] - first_column);
  Layout layout = without_axes(e, from, 1U << row | 1U << column);
  append_axis(e, &layout, size, size_add(e, from->strides[row], from->strides[column]));
  if (size)
    layout.offset =
        size_add(e, layout.offset,
                 size_multiply(e, magnitude(start), from->strides[start < 0 ? row : column]));
  return emit_view(e, x,
                   (Node){.kind = NODE_DIAGONAL,
                          .layout = layout,
                          .axis = row,
                          .other_axis = column,
                          .start = start});
}

int expand_unfold(Expansion *e) {
  const int x = operand(e, 0), axis = lenient_axis(e, KEY_DIM, x, integer_argument(e, KEY_DIM, 0));
  const Layout *from = layout_of(e, x);
  const int64_t length = from->rank ? from->shape[axis] : 1;
  const int64_t size = integer_argument(e, KEY_SIZE, 0), step = step_argument(e);
  if (size < 0 || size > length)
    refuse(e, KEY_SIZE, "a window of size %" PRId64 " does not fit axis %d of %s", size, axis,
           show(e, x));
  if (!from->rank) return emit_slice(e, emit_unsqueeze(e, x, 0), 0, 0, size, 1);
  return emit_unfold(e, x, axis, size, step);
}
