// Inputs, and the ops that state a layout or make values from nothing.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

#include <math.h>

static void find_extent(Expansion *e, const Layout *layout, int64_t *lowest, int64_t *highest) {
  if (!layout_extent(layout, lowest, highest) || *highest == INT64_MAX)
    refuse_as(e, SW_LIMIT, KEY_STRIDES, "the shape %s with strides %s reaches past 63 bits",
              show_list(e, layout->shape, layout->rank),
              show_list(e, layout->strides, layout->rank));
}

static void require_inside(Expansion *e, const Layout *layout, int base) {
  int64_t lowest = layout->offset, highest = -1;
  if (layout_count(layout)) find_extent(e, layout, &lowest, &highest);
  const Node *owner = node_of(e, base);
  if (lowest >= 0 && highest < owner->storage) return;
  refuse_as(e, SW_OUT_OF_BOUNDS, KEY_NONE,
            "the shape %s with strides %s at offset %" PRId64 " reaches element %" PRId64
            ", but the storage of `%s` holds %" PRId64 "%s",
            show_list(e, layout->shape, layout->rank), show_list(e, layout->strides, layout->rank),
            layout->offset, lowest < 0 ? lowest : highest, owner->name, owner->storage,
            lowest < 0 && layout->offset >= 0
                ? "; `offset` is where element [0, ..., 0] lies, so negative strides need one"
                : "");
}

static const double *read_range(Expansion *e, const Layout *layout) {
  const Attribute *attribute = entry_attribute(e->entry, KEY_RANGE);
  if (!attribute) return NULL;
  double *range = NEW(e->arena, double, 2);
  for (int at = 0; attribute->count == 2 && at < 2; at++) {
    const Literal end = literal_of(e, &attribute->terms[at]);
    range[at] = number_cast(SW_F64, end.dtype, end.number).real;
  }
  const bool ordered = layout_count(layout) ? range[0] < range[1] : range[0] <= range[1];
  if (attribute->count != 2 || !ordered || !isfinite(range[0]) || !isfinite(range[1]))
    refuse(e, KEY_RANGE, "`range` is [low, high): two finite numbers, the first the smaller");
  return range;
}

// Sets the strides and the offset. Gives the storage, or -1 for the least that will do.
static int64_t place_input(Expansion *e, Layout *layout) {
  const Placement *placement = e->placement;
  if (placement && placement->given) {
    for (int axis = 0; placement->strides && axis < layout->rank; axis++)
      layout->strides[axis] = size_add(e, placement->strides[axis], 0);
    layout->offset = size_add(e, placement->offset, 0);
    return placement->storage;
  }
  if (has_argument(e, KEY_STRIDES)) strides_argument(e, KEY_STRIDES, layout);
  layout->offset = integer_argument(e, KEY_OFFSET, 0);
  if (integer_argument(e, KEY_STORAGE, 0) < 0) refuse(e, KEY_STORAGE, "`storage` is negative");
  return integer_argument(e, KEY_STORAGE, -1);
}

int expand_input(Expansion *e) {
  Node node = {.kind = NODE_INPUT,
               .dtype = (sw_dtype)choice_argument(e, KEY_DTYPE, 0),
               .layout = row_major(e, shape_argument(e, KEY_SHAPE)),
               .scalar = choice_argument(e, KEY_SCALAR, false)};
  node.range = read_range(e, &node.layout);
  if (node.scalar) e->placement = NULL;
  node.storage = place_input(e, &node.layout);
  if (node.storage < 0) {
    int64_t lowest, highest = node.layout.offset - 1;
    if (layout_count(&node.layout)) find_extent(e, &node.layout, &lowest, &highest);
    node.storage = maximum(highest + 1, 0);
  }
  if (node.scalar && (node.layout.rank || node.layout.offset || node.storage != 1))
    refuse(e, KEY_SCALAR,
           "a scalar input is one value: its shape is [], with no offset or storage");
  const int value = emit_input(e, node);
  require_inside(e, &node.layout, value);
  return value;
}

int expand_as_strided(Expansion *e) {
  const int x = operand(e, 0);
  if (node_of(e, x)->displaced_by && !has_argument(e, KEY_OFFSET))
    refuse(e, KEY_NONE, "as_strided needs an `offset`, since only a launch gives that of %s",
           show(e, x));
  Layout layout = shape_argument(e, KEY_SHAPE);
  strides_argument(e, KEY_STRIDES, &layout);
  layout.offset = integer_argument(e, KEY_OFFSET, layout_of(e, x)->offset);
  const int value = emit_view(e, x,
                              (Node){.kind = NODE_AS_STRIDED,
                                     .layout = layout,
                                     .starts_at_operand = !has_argument(e, KEY_OFFSET)});
  require_inside(e, &layout, node_of(e, x)->base);
  return value;
}

int expand_contiguous(Expansion *e) {
  const int x = operand(e, 0);
  Layout layout = *layout_of(e, x);
  const bool last = choice_argument(e, KEY_FORMAT, FORMAT_ROW_MAJOR) == FORMAT_CHANNELS_LAST;
  if (last && layout.rank != 4 && layout.rank != 5)
    refuse(e, KEY_FORMAT, "channels_last needs 4 or 5 axes, and %s has %d", show(e, x),
           layout.rank);
  (last ? layout_pack_channels_last : layout_pack_row_major)(&layout);
  // Strides are compared with their signs, so a reversed axis is put right.
  layout.offset = layout_of(e, x)->offset;
  if (layout_same(&layout, layout_of(e, x))) return emit_same(e, x);
  layout.offset = 0;
  return emit_copy(e, x, dtype_of(e, x), layout);
}

int expand_clone(Expansion *e) {
  const int x = operand(e, 0);
  Layout layout = *layout_of(e, x);
  layout_pack_like(&layout);
  return emit_copy(e, x, dtype_of(e, x), layout);
}

int expand_restride(Expansion *e) {
  const int x = operand(e, 0);
  Layout layout = *layout_of(e, x);
  layout.offset = 0;
  strides_argument(e, KEY_STRIDES, &layout);
  for (int axis = 0; axis < layout.rank; axis++)
    if (layout.strides[axis] < 0)
      refuse(e, KEY_STRIDES, "restride starts at offset 0, so no stride may be negative");
  const int value = emit_copy(e, x, dtype_of(e, x), layout);
  require_no_overlap(e, KEY_STRIDES, "the result", &layout);
  return value;
}

int expand_full(Expansion *e) {
  const sw_dtype dtype = (sw_dtype)choice_argument(e, KEY_DTYPE, 0);
  const Layout layout = row_major(e, shape_argument(e, KEY_SHAPE));
  return emit_constant(e, dtype, layout, fill_argument(e, KEY_VALUE, dtype));
}

int expand_arange(Expansion *e) {
  const int64_t start = integer_argument(e, KEY_START, 0), end = integer_argument(e, KEY_END, 0);
  const int64_t step = integer_argument(e, KEY_STEP, 1), span = size_add(e, end, -start);
  if (!step || (span && (span < 0) != (step < 0)))
    refuse(e, KEY_STEP, "steps of %" PRId64 " do not lead from %" PRId64 " to %" PRId64, step,
           start, end);
  const int iota = emit_iota(e, start, step, ceiling_divide(magnitude(span), magnitude(step)));
  return emit_cast(e, iota, (sw_dtype)choice_argument(e, KEY_DTYPE, SW_I64));
}
