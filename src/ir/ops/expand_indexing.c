// The ops that read or write at indices from the data.
#include "base/text.h"
#include "ir/ops/expand.h"
#include "ir/ops/scatter.h"

#include <string.h>

// These ops take a tensor of rank 0 as one of shape [1].
static int with_an_axis(Expansion *e, int x) {
  return layout_of(e, x)->rank ? x : emit_unsqueeze(e, x, 0);
}

static int index_operand(Expansion *e, int which) {
  const int index = operand(e, which);
  if (dtype_of(e, index) != SW_I32 && dtype_of(e, index) != SW_I64)
    refuse(e, KEY_NONE, "the index %s must be i32 or i64", show(e, index));
  return index;
}

static void require_elements(Expansion *e, int x, int axis, const Layout *indices) {
  if (layout_count(indices) && !layout_of(e, x)->shape[axis])
    refuse_as(e, SW_INDEX_OUT_OF_RANGE, KEY_NONE,
              "every index is out of range, since axis %d of %s is empty", axis, show(e, x));
}

// The index of an op that takes whole slices of `given`, which is `x` but for its rank.
static int index_of_slices(Expansion *e, int given, int x, int axis, const char *otherwise) {
  const int index = index_operand(e, 1);
  require_elements(e, x, axis, layout_of(e, index));
  if (x != given && layout_count(layout_of(e, index)) != 1)
    refuse(e, KEY_NONE, "%s has no axis, so it takes one index, not %s", show(e, given),
           show(e, index));
  if (layout_of(e, index)->rank > 1)
    refuse(e, KEY_NONE, "the index %s may have one axis; `flatten` it, or use `%s`", show(e, index),
           otherwise);
  return index;
}

// The corner of `x` that has the index's size on every axis but `axis`, which may be -1.
static int corner_for(Expansion *e, int x, int index, int axis) {
  const Layout *from = layout_of(e, x), *picks = layout_of(e, index);
  int corner = x;
  for (int other = 0; other < from->rank; other++) {
    if (picks->rank != from->rank || (other != axis && picks->shape[other] > from->shape[other]))
      refuse(e, KEY_NONE, "the index %s needs the rank of %s, and may %s", show(e, index),
             show(e, x),
             axis < 0 ? "not be longer on any axis"
                      : arena_printf(e->arena, "be longer only on axis %d", axis));
    if (other != axis && picks->shape[other] < from->shape[other])
      corner = emit_slice(e, corner, other, 0, picks->shape[other], 1);
  }
  return corner;
}

// ---- Reading ----

int expand_index_select(Expansion *e) {
  const int source = operand(e, 0), x = with_an_axis(e, source);
  const int axis = axis_argument(e, KEY_DIM, x);
  int index = index_of_slices(e, source, x, axis, "gather");
  const Layout shape = resized(layout_of(e, x), axis, layout_count(layout_of(e, index)));
  while (layout_of(e, index)->rank < shape.rank - axis)
    index = emit_unsqueeze(e, index, layout_of(e, index)->rank);
  const int picked = emit_gather(e, x, emit_expand(e, index, &shape), axis);
  return x == source ? picked : emit_reshape(e, picked, (Layout){0});
}

int expand_gather(Expansion *e) {
  const int x = with_an_axis(e, operand(e, 0)), axis = axis_argument(e, KEY_DIM, x);
  const int given = index_operand(e, 1), index = with_an_axis(e, given);
  const Layout *picks = layout_of(e, index);
  require_elements(e, x, axis, picks);
  if (!layout_count(picks))
    return emit_constant(e, dtype_of(e, x), row_major(e, *picks), (Number){0});
  const int picked = emit_gather(e, corner_for(e, x, index, axis), index, axis);
  return index == given ? picked : emit_reshape(e, picked, (Layout){0});
}

// ---- Writing ----

// The first operand if the op's name ends in `_`, as in PyTorch. Else a copy of it.
static int destination_operand(Expansion *e) {
  const int x = operand(e, 0);
  if (strchr(e->entry->op->name, '\0')[-1] != '_')
    return emit_copy(e, x, dtype_of(e, x), row_major(e, *layout_of(e, x)));
  if (layout_count(layout_of(e, x)))
    require_no_overlap(e, KEY_NONE, "the destination", layout_of(e, x));
  return x;
}

// The last operand. A number is cast to the destination's dtype, which a tensor must have.
static int source_operand(Expansion *e, int destination) {
  const int source = operand_or_number(e, e->entry->operand_count - 1, dtype_of(e, destination));
  if (dtype_of(e, source) != dtype_of(e, destination))
    refuse(e, KEY_NONE, "cannot write %s into %s; `cast` it to that dtype", show(e, source),
           show(e, destination));
  return source;
}

static int spread_source(Expansion *e, int source, const Layout *shape) {
  Layout both = *shape;
  if (!broadcast_shape(&both, layout_of(e, source)) || !layout_same_shape(&both, shape))
    refuse(e, KEY_NONE, "cannot broadcast the source %s to %s, the shape that the indices select",
           show(e, source), show_list(e, shape->shape, shape->rank));
  return emit_expand(e, source, shape);
}

// Gives the op's value, which is all of its destination.
static int finish(Expansion *e, int destination, const Scatter *scatter) {
  const bool adds =
      e->entry->op->function == FUNCTION_ADD || choice_argument(e, KEY_ACCUMULATE, false);
  if (adds && is_fp8(dtype_of(e, destination)))
    refuse(e, KEY_NONE, "%s does not take %s; `cast` to a wider real to accumulate",
           e->entry->op->name, dtype_name(dtype_of(e, destination)));
  if (layout_count(layout_of(e, scatter->source)))
    (adds ? scatter_add : scatter_replace)(e, *scatter, choice_argument(e, KEY_ANY_ORDER, false));
  return emit_same(e, destination);
}

// An index that only repeats itself along an axis is looked at once.
static int without_repeats(Expansion *e, int index) {
  const uint32_t axes = repeating_axes(e, index);
  for (int axis = 0; axes >> axis; axis++)
    if (axes >> axis & 1) index = emit_slice(e, index, axis, 0, 1, 1);
  return index;
}

int expand_scatter(Expansion *e) {
  const int destination = destination_operand(e), x = with_an_axis(e, destination);
  const int axis = axis_argument(e, KEY_DIM, x), index = with_an_axis(e, index_operand(e, 1));
  const int source = source_operand(e, x);
  const Layout *shape = layout_of(e, index);
  require_elements(e, x, axis, shape);
  if (!layout_count(shape)) return emit_same(e, destination);
  const int corner = corner_for(e, x, index, axis);
  const int points =
      layout_of(e, source)->rank ? corner_for(e, source, index, -1) : emit_expand(e, source, shape);
  return finish(e, destination, &(Scatter){corner, points, axis, 1, {without_repeats(e, index)}});
}

// The index as one row along `axis`, in a tensor of this rank.
static int along_axis(Expansion *e, int index, int axis, int rank) {
  Layout shape = {.rank = rank};
  for (int at = 0; at < rank; at++)
    shape.shape[at] = at == axis ? layout_count(layout_of(e, index)) : 1;
  return emit_reshape(e, index, shape);
}

int expand_index_copy(Expansion *e) {
  const int destination = destination_operand(e), x = with_an_axis(e, destination);
  const int axis = axis_argument(e, KEY_DIM, x);
  const int index = index_of_slices(e, destination, x, axis, "index_put");
  const Layout shape = resized(layout_of(e, x), axis, layout_count(layout_of(e, index)));
  const int source = spread_source(e, source_operand(e, x), &shape);
  return finish(e, destination,
                &(Scatter){x, source, axis, 1, {along_axis(e, index, axis, shape.rank)}});
}

// As in Python, a negative index counts from the end.
static int wrapped(Expansion *e, int index, int64_t size) {
  const int length = emit_size(e, SW_I64, size);
  const int raised = emit_binary(e, FUNCTION_ADD, SW_I64, index, length);
  return emit_choice(e, *layout_of(e, raised),
                     emit_binary(e, FUNCTION_LT, SW_I64, index, emit_integer(e, 0)), raised,
                     emit_cast(e, index, SW_I64));
}

// Reads the indices, and gives the shape that they broadcast to.
static Layout read_indices(Expansion *e, Scatter *scatter) {
  const int x = scatter->destination, axes = layout_of(e, x)->rank - scatter->axis;
  if (scatter->count > axes)
    refuse(e, KEY_NONE, "%d indices are too many, since %s has %d axes from axis %d on",
           scatter->count, show(e, x), axes, scatter->axis);
  Layout shape = {0};
  for (int at = 0; at < scatter->count; at++) {
    scatter->indices[at] = index_operand(e, 1 + at);
    if (!broadcast_shape(&shape, layout_of(e, scatter->indices[at])))
      refuse(e, KEY_NONE, "cannot broadcast the index %s with those before it, of shape %s",
             show(e, scatter->indices[at]), show_list(e, shape.shape, shape.rank));
  }
  require_countable(e, &shape, SW_I64);
  return shape;
}

int expand_index_put(Expansion *e) {
  if (e->entry->operand_count < 3)
    refuse(e, KEY_NONE, "%s takes a destination, one or more indices and a source",
           e->entry->op->name);
  const int x = destination_operand(e), axis = axis_argument(e, KEY_DIM, x);
  const Layout *whole = layout_of(e, x);
  Scatter scatter = {.destination = x, .axis = axis, .count = e->entry->operand_count - 2};
  const Layout indexed = read_indices(e, &scatter);

  // What the indices select has their axes in place of those that they index.
  Layout selected = *whole, points = *whole;
  selected.rank = axis;
  for (int at = 0; at < indexed.rank; at++) append_axis(e, &selected, indexed.shape[at], 0);
  for (int at = axis + scatter.count; at < whole->rank; at++)
    append_axis(e, &selected, whole->shape[at], 0);
  for (int at = 0; at < scatter.count; at++) {
    require_elements(e, x, axis + at, &indexed);
    const int index = wrapped(e, scatter.indices[at], whole->shape[axis + at]);
    scatter.indices[at] = along_axis(e, emit_expand(e, index, &indexed), axis, whole->rank);
    points.shape[axis + at] = at ? 1 : layout_count(&indexed);
  }
  const int source = source_operand(e, x);
  scatter.source = layout_of(e, source)->rank
                       ? emit_reshape(e, spread_source(e, source, &selected), points)
                       : emit_expand(e, source, &points);
  return finish(e, x, &scatter);
}
