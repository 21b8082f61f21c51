#include "ir/graph/layout.h"

#include "base/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int64_t layout_count(const Layout *layout) {
  uint64_t count = 1;
  for (int axis = 0; axis < layout->rank; axis++) count *= (uint64_t)layout->shape[axis];
  return (int64_t)count;
}

bool layout_extent(const Layout *layout, int64_t *lowest, int64_t *highest) {
  bool overflow = false;
  *lowest = *highest = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++) {
    const int64_t reach =
        checked_multiply(layout->shape[axis] - 1, layout->strides[axis], &overflow);
    int64_t *end = reach < 0 ? lowest : highest;
    *end = checked_add(*end, reach, &overflow);
  }
  return !overflow;
}

// ---- Comparing ----

bool layout_same_shape(const Layout *a, const Layout *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

// A mask of the axes whose strides count and differ. The shapes are equal.
static uint32_t differing_strides(const Layout *a, const Layout *b) {
  uint32_t axes = 0;
  for (int axis = 0; axis < a->rank; axis++)
    if (a->shape[axis] != 1 && a->strides[axis] != b->strides[axis]) axes |= 1U << axis;
  return axes;
}

bool layout_same(const Layout *a, const Layout *b) {
  if (!layout_same_shape(a, b)) return false;
  return !layout_count(a) || (!differing_strides(a, b) && a->offset == b->offset);
}

typedef struct {
  char bytes[MAX_RANK * 22 + 1];
  int length;
} Row;

static void add_cell(Row *row, int axis, int width, const char *separator, const char *cell) {
  row->length += snprintf(row->bytes + row->length, sizeof row->bytes - (size_t)row->length,
                          "%s%*s", axis ? separator : "", width, cell);
}

static sw_status show_lists(const char *subject, const char *what, const int64_t *const lists[2],
                            const int counts[2], uint32_t marked, Error *error) {
  Row rows[2] = {0}, marks = {0};
  for (int axis = 0; axis < counts[0] || axis < counts[1]; axis++) {
    char cells[2][21] = {0}, carets[21] = {0};
    int width = 0;
    for (int k = 0; k < 2; k++)
      if (axis < counts[k])
        width = (int)maximum(width, snprintf(cells[k], sizeof *cells, "%" PRId64, lists[k][axis]));
    for (int k = 0; k < 2; k++)
      if (axis < counts[k]) add_cell(&rows[k], axis, width, ", ", cells[k]);
    if (marked >> axis & 1) memset(carets, '^', (size_t)width);
    if (marked >> axis) add_cell(&marks, axis, width, "  ", carets);
  }
  return fail(error, SW_LAYOUT_MISMATCH,
              "%s does not have the expected %s\n  expected [%s]\n  actual   [%s]\n            %s",
              subject, what, rows[0].bytes, rows[1].bytes, marks.bytes);
}

sw_status layout_refuse_offset(const char *subject, int64_t expected, int64_t actual,
                               Error *error) {
  return fail(error, SW_LAYOUT_MISMATCH, "%s is at offset %" PRId64 ", but %" PRId64 " is expected",
              subject, actual, expected);
}

sw_status layout_expect(const char *subject, const Layout *expected, const Layout *actual,
                        Error *error) {
  if (layout_same(expected, actual)) return SW_OK;
  const int ranks[] = {expected->rank, actual->rank};
  uint32_t axes = 0;
  for (int axis = 0; axis < ranks[0] || axis < ranks[1]; axis++)
    if (axis >= minimum(ranks[0], ranks[1]) || expected->shape[axis] != actual->shape[axis])
      axes |= 1U << axis;
  const int64_t *const shapes[] = {expected->shape, actual->shape};
  if (axes) return show_lists(subject, "shape", shapes, ranks, axes, error);
  axes = differing_strides(expected, actual);
  const int64_t *const strides[] = {expected->strides, actual->strides};
  if (axes) return show_lists(subject, "strides", strides, ranks, axes, error);
  return layout_refuse_offset(subject, expected->offset, actual->offset, error);
}

// ---- Memory orders: lists of the axes, innermost first ----

static void order_row_major(int rank, int *order) {
  for (int at = 0; at < rank; at++) order[at] = rank - 1 - at;
}

static void order_channels_last(int rank, int *order) {
  order[0] = 1;
  for (int at = 1; at < rank - 1; at++) order[at] = rank - at;
  order[rank - 1] = 0;
}

// Positive if `a` is inside `b`, negative if outside, and 0 if the operands leave it open.
static int compare_axes(const Layout *result, const Layout *operands, int count, int a, int b) {
  for (const Layout *operand = operands; operand < operands + count; operand++) {
    const int missing = result->rank - operand->rank;
    if (a < missing || b < missing) continue;
    if (operand->shape[a - missing] != result->shape[a]) continue;
    if (operand->shape[b - missing] != result->shape[b]) continue;
    const int64_t stride_a = magnitude(operand->strides[a - missing]);
    const int64_t stride_b = magnitude(operand->strides[b - missing]);
    if (!stride_a || !stride_b) continue;
    if (stride_a != stride_b) return stride_a < stride_b ? 1 : -1;
    if (result->shape[a] < result->shape[b]) return 1;
  }
  return 0;
}

// The comparison is not a total order, so the result depends on this being PyTorch's very sort.
static void order_like(const Layout *result, const Layout *operands, int count, int *order) {
  order_row_major(result->rank, order);
  for (int next = 1; next < result->rank; next++) {
    const int axis = order[next];
    for (int at = next, before = next - 1; before >= 0; before--) {
      const int inside = compare_axes(result, operands, count, axis, order[before]);
      if (inside < 0) break;
      if (!inside) continue;
      order[at] = order[before];
      order[before] = axis;
      at = before;
    }
  }
}

static bool is_packed(const Layout *layout, const int *order) {
  int64_t stride = 1;
  for (int at = 0; at < layout->rank; at++) {
    const int axis = order[at];
    if (layout->shape[axis] != 1 && magnitude(layout->strides[axis]) != stride) return false;
    stride *= layout->shape[axis];
  }
  return true;
}

static void pack(Layout *layout, const int *order) {
  int64_t stride = 1;
  for (int at = 0; at < layout->rank; at++) {
    layout->strides[order[at]] = stride;
    stride *= maximum(layout->shape[order[at]], 1);
  }
  layout->offset = 0;
}

bool layout_is_row_major(const Layout *layout) {
  int order[MAX_RANK];
  order_row_major(layout->rank, order);
  return !layout_count(layout) || is_packed(layout, order);
}

bool layout_is_channels_last(const Layout *layout) {
  if (layout->rank != 4 && layout->rank != 5) return false;
  int order[MAX_RANK];
  order_channels_last(layout->rank, order);
  return is_packed(layout, order);
}

bool layout_is_dense(const Layout *layout) {
  int order[MAX_RANK];
  for (int axis = 0; axis < layout->rank; axis++) {
    int at = axis;
    for (; at && magnitude(layout->strides[order[at - 1]]) > magnitude(layout->strides[axis]); at--)
      order[at] = order[at - 1];
    order[at] = axis;
  }
  return !layout_count(layout) || is_packed(layout, order);
}

void layout_pack_row_major(Layout *layout) {
  int order[MAX_RANK];
  order_row_major(layout->rank, order);
  pack(layout, order);
}

void layout_pack_channels_last(Layout *layout) {
  int order[MAX_RANK];
  order_channels_last(layout->rank, order);
  pack(layout, order);
}

static void take_strides(Layout *layout, const Layout *source) {
  for (int axis = 0; axis < layout->rank; axis++)
    layout->strides[axis] = magnitude(source->strides[axis]);
  layout->offset = 0;
}

void layout_pack_like(Layout *layout) {
  if (layout_is_dense(layout)) {
    take_strides(layout, layout);
    return;
  }
  int order[MAX_RANK];
  order_like(layout, layout, 1, order);
  pack(layout, order);
}

void layout_pack_pointwise(Layout *layout, const Layout *operands, int count) {
  bool row_major = true, channels_last = layout->rank == 4, alike = true;
  for (const Layout *operand = operands; operand < operands + count; operand++) {
    const bool whole = layout_same_shape(operand, layout);
    row_major = row_major && whole && layout_is_row_major(operand);
    channels_last = channels_last && whole && layout_is_channels_last(operand);
    alike = alike && whole && layout_is_dense(operand);
    for (int axis = 0; alike && axis < layout->rank; axis++)
      alike = magnitude(operand->strides[axis]) == magnitude(operands->strides[axis]);
  }
  if (row_major) {
    layout_pack_row_major(layout);
  } else if (channels_last) {
    layout_pack_channels_last(layout);
  } else if (alike) {
    take_strides(layout, operands);
  } else {
    int order[MAX_RANK];
    order_like(layout, operands, count, order);
    pack(layout, order);
  }
}

// ---- Views ----

bool layout_view(Layout *view, const Layout *source) {
  if (!source->rank || !layout_count(source)) {
    layout_pack_row_major(view);
    if (layout_same_shape(view, source)) *view = *source;
    view->offset = source->offset;
    return true;
  }
  // The source falls into runs of axes that step evenly through memory. From the last run to the
  // first, each must be covered by whole axes of the view.
  view->offset = source->offset;
  int next = view->rank - 1;
  int64_t step = source->strides[source->rank - 1], run = 1;
  for (int axis = source->rank - 1; axis >= 0; axis--) {
    run *= source->shape[axis];
    bool overflow = false;
    const int64_t after_run = checked_multiply(run, step, &overflow);
    if (axis && source->shape[axis - 1] == 1) continue;
    if (axis && !overflow && source->strides[axis - 1] == after_run) continue;
    int64_t covered = 1;
    for (; next >= 0 && (covered < run || view->shape[next] == 1); next--) {
      // Only a stride that addresses nothing can overflow here.
      overflow = false;
      const int64_t stride = checked_multiply(covered, step, &overflow);
      view->strides[next] = overflow ? step : stride;
      covered *= view->shape[next];
    }
    if (covered != run) return false;
    if (axis) step = source->strides[axis - 1];
    run = 1;
  }
  return next < 0;
}
