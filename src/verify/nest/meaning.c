// Pulls each base's layout back through the definitions of its views, and numbers the versions of
// each storage. Views' own strides are never read: a mistake in inferring them must not be proved
// right.
#include "base/integer.h"
#include "verify/nest/checker.h"

// Row-major order is kept within each least group of axes that holds as many elements on both
// sides.
static bool through_reshape(const Layout *to, const Layout *from, const Meaning *source,
                            Meaning *view) {
  bool overflow = false;
  int64_t inner = 1, outer = 1, stride = 0; // elements so far of the group, in `to` and in `from`
  for (int axis = to->rank - 1, next = from->rank - 1; axis >= 0; axis--) {
    if (to->shape[axis] == 1) continue;
    if (inner == outer) inner = outer = 1;
    for (; outer < inner * to->shape[axis]; next--) {
      if (next < 0) return false;
      if (from->shape[next] == 1) continue;
      if (outer == 1) stride = source->strides[next];
      if (source->strides[next] != checked_multiply(stride, outer, &overflow)) return false;
      outer *= from->shape[next];
    }
    view->strides[axis] = checked_multiply(stride, inner, &overflow);
    inner *= to->shape[axis];
  }
  return inner == outer && !overflow;
}

// Says that the source's coordinate on `source_axis` has the term `step * c[axis]`.
static void link(const Node *node, const Meaning *source, Meaning *view, int axis, int source_axis,
                 int64_t step) {
  bool overflow = false;
  if (node->layout.shape[axis] == 1) return;
  view->strides[axis] =
      checked_add(view->strides[axis],
                  checked_multiply(step, source->strides[source_axis], &overflow), &overflow);
  view->mapped &= !overflow;
}

static void shift(const Meaning *source, Meaning *view, int source_axis, int64_t start) {
  bool overflow = false;
  view->offset = checked_add(
      view->offset, checked_multiply(start, source->strides[source_axis], &overflow), &overflow);
  view->mapped &= !overflow;
}

static void through_view(const Node *node, const Layout *from, const Meaning *source,
                         Meaning *view) {
  const int rank = node->layout.rank, last = rank - 1;
  view->offset = source->offset;
  view->mapped = source->mapped;
  switch (node->kind) {
  case NODE_RESHAPE: view->mapped &= through_reshape(&node->layout, from, source, view); break;
  case NODE_UNSQUEEZE:
    for (int axis = 0; axis < from->rank; axis++)
      link(node, source, view, axis + (axis >= node->axis), axis, 1);
    break;
  case NODE_PERMUTE:
    for (int axis = 0; axis < rank; axis++) link(node, source, view, axis, node->order[axis], 1);
    break;
  case NODE_SELECT:
    for (int axis = 0; axis < rank; axis++)
      link(node, source, view, axis, axis + (axis >= node->axis), 1);
    shift(source, view, node->axis, node->start);
    break;
  case NODE_SLICE:
  case NODE_UNFOLD:
    for (int axis = 0; axis < from->rank; axis++)
      link(node, source, view, axis, axis, axis == node->axis ? node->step : 1);
    if (node->kind == NODE_SLICE)
      shift(source, view, node->axis, node->start);
    else
      link(node, source, view, last, node->axis, 1);
    break;
  case NODE_DIAGONAL:
    for (int axis = 0, kept = 0; axis < from->rank; axis++)
      link(node, source, view, axis == node->axis || axis == node->other_axis ? last : kept++, axis,
           1);
    shift(source, view, node->start < 0 ? node->axis : node->other_axis, magnitude(node->start));
    break;
  default: // an expand or a write; an axis of size 1 has stride 0 here, which broadcasts it
    for (int axis = 0; axis < from->rank; axis++)
      link(node, source, view, axis + rank - from->rank, axis, 1);
  }
}

static void take_stated_layout(const Layout *layout, Meaning *meaning) {
  meaning->mapped = true;
  meaning->offset = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++)
    meaning->strides[axis] = layout->shape[axis] == 1 ? 0 : layout->strides[axis];
}

Meaning *derive_meanings(Arena *arena, const Graph *graph) {
  const Node *nodes = graph->nodes.items;
  Meaning *meanings = NEW(arena, Meaning, graph->nodes.count);
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &nodes[index];
    Meaning *meaning = &meanings[index];
    const bool empty = !layout_count(&node->layout);
    if (!node_is_view(node) || node->kind == NODE_AS_STRIDED)
      take_stated_layout(&node->layout, meaning);
    else if (!empty)
      through_view(node, &nodes[node->operands[0]].layout, &meanings[node->operands[0]], meaning);

    int *versions = NEW(arena, int, node->operand_count);
    for (int at = 0; at < node->operand_count; at++)
      versions[at] = meanings[nodes[node->operands[at]].base].last_version;
    meaning->versions = versions;
    meaning->last_version = index;
    if (node->kind == NODE_WRITE && !empty) meanings[node->base].last_version = index;

    if (node->kind != NODE_CAT) continue;
    int64_t *starts = NEW(arena, int64_t, node->operand_count + 1);
    for (int at = 0; at < node->operand_count; at++)
      starts[at + 1] = starts[at] + nodes[node->operands[at]].layout.shape[node->axis];
    meaning->starts = starts;
  }
  return meanings;
}
