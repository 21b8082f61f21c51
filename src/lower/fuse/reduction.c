#include "lower/fuse/reduction.h"

#include "base/integer.h"
#include "kernel/form.h"

int64_t reduction_terms(const Graph *graph, const Node *node) {
  const Layout *layout = &graph->nodes.items[node->operands[0]].layout;
  if (node->kind == NODE_MATMUL) return layout->shape[2];
  int64_t terms = 1;
  EACH_BIT (axis, node->axes) terms *= layout->shape[axis];
  return terms;
}

static bool is_fastest_along(const Layout *layout, Mask axes) {
  int fastest = -1;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->shape[axis] > 1 && layout->strides[axis] &&
        (fastest < 0 || magnitude(layout->strides[axis]) < magnitude(layout->strides[fastest])))
      fastest = axis;
  return fastest >= 0 && has(axes, fastest);
}

static bool fills_shape(const Layout *layout, const Layout *whole) {
  bool fills = layout_same_shape(layout, whole);
  for (int axis = 0; axis < layout->rank; axis++)
    fills &= layout->shape[axis] == 1 || layout->strides[axis];
  return fills;
}

// Whether a result's terms lie together in memory. A fused operand is never there, so its nearest
// sources must agree, unless rows are so short that one block can take several.
static bool reads_along_rows(const Graph *graph, const Node *reduction, int64_t terms) {
  enum { MAX_VISITS = 32, SHORT_ROW = 1 << 13 };
  const Node *nodes = graph->nodes.items, *queue[MAX_VISITS] = {&nodes[reduction->operands[0]]};
  for (int next = 0, count = 1; next < count; next++) {
    const Node *node = queue[next];
    if (!is_fastest_along(&node->layout, reduction->axes)) return false;
    if (terms <= SHORT_ROW || node->kind != NODE_POINTWISE) continue;
    for (int at = 0; at < node->operand_count && count < MAX_VISITS; at++)
      if (fills_shape(&nodes[node->operands[at]].layout, &node->layout))
        queue[count++] = &nodes[node->operands[at]];
  }
  return true;
}

bool reduction_takes_two_passes(const Graph *graph, const Node *node, bool normalises) {
  const int64_t terms = reduction_terms(graph, node), results = layout_count(&node->layout);
  const bool along_rows = node->kind == NODE_REDUCE && reads_along_rows(graph, node, terms);
  if (terms > (along_rows ? 1 << 18 : 1 << 15)) return true;
  // Across rows, a block takes many neighbouring results so as to stay coalesced.
  const int64_t per_block = along_rows ? 1 : minimum(results, 64);
  return results / per_block < (normalises ? 64 : 512) && terms * per_block >= 1 << 16;
}
