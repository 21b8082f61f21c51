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

// A view as a map from its coordinates to its operand's: where it starts on each of those axes, and
// how far it gets from there.
typedef struct {
  const Layout *to;
  const Meaning *source;
  Meaning *view;
  int64_t first[MAX_RANK], reach[MAX_RANK];
  bool overflow;
} Mapping;

static void add_product(Mapping *mapping, int64_t *total, int64_t a, int64_t b) {
  *total = checked_add(*total, checked_multiply(a, b, &mapping->overflow), &mapping->overflow);
}

// Says that the operand's coordinate on `source_axis` has the term `step * c[axis]`.
static void link(Mapping *mapping, int axis, int source_axis, int64_t step) {
  if (mapping->to->shape[axis] == 1) return;
  add_product(mapping, &mapping->view->strides[axis], step, mapping->source->strides[source_axis]);
  add_product(mapping, &mapping->reach[source_axis], step, mapping->to->shape[axis] - 1);
}

static void shift(Mapping *mapping, int source_axis, int64_t start) {
  add_product(mapping, &mapping->view->offset, start, mapping->source->strides[source_axis]);
  mapping->first[source_axis] = start;
}

// Returns false for a kind that it has no rule for.
static bool map_axes(Mapping *mapping, const Node *node, const Layout *from) {
  const int rank = node->layout.rank, last = rank - 1;
  switch (node->kind) {
  case NODE_RESHAPE:
    return layout_count(&node->layout) == layout_count(from) &&
           through_reshape(&node->layout, from, mapping->source, mapping->view);
  case NODE_UNSQUEEZE:
    for (int axis = 0; axis < from->rank; axis++)
      link(mapping, axis + (axis >= node->axis), axis, 1);
    return true;
  case NODE_PERMUTE:
    for (int axis = 0; axis < rank; axis++) link(mapping, axis, node->order[axis], 1);
    return true;
  case NODE_SELECT:
    for (int axis = 0; axis < rank; axis++) link(mapping, axis, axis + (axis >= node->axis), 1);
    shift(mapping, node->axis, node->start);
    return true;
  case NODE_SLICE:
  case NODE_UNFOLD:
    for (int axis = 0; axis < from->rank; axis++)
      link(mapping, axis, axis, axis == node->axis ? node->step : 1);
    if (node->kind == NODE_SLICE)
      shift(mapping, node->axis, node->start);
    else
      link(mapping, last, node->axis, 1);
    return true;
  case NODE_DIAGONAL:
    for (int axis = 0, kept = 0; axis < from->rank; axis++)
      link(mapping, axis == node->axis || axis == node->other_axis ? last : kept++, axis, 1);
    shift(mapping, node->start < 0 ? node->axis : node->other_axis, magnitude(node->start));
    return true;
  case NODE_SCATTER:
    for (int axis = 0; axis < rank; axis++)
      if (axis < node->axis || axis >= node->axis + node->operand_count - SCATTER_FIRST_INDEX)
        link(mapping, axis, axis, 1);
    return true;
  case NODE_EXPAND:
  case NODE_WRITE:
    for (int axis = 0; axis < from->rank; axis++)
      if (from->shape[axis] != 1) link(mapping, axis + rank - from->rank, axis, 1);
    return true;
  default: return false;
  }
}

static void through_view(Arena *arena, const Node *node, const Layout *from, const Meaning *source,
                         Meaning *view) {
  Mapping mapping = {.to = &node->layout, .source = source, .view = view};
  view->offset = source->offset;
  view->mapped = map_axes(&mapping, node, from) && source->mapped && !mapping.overflow;
  for (int axis = 0; axis < from->rank; axis++)
    view->inside &= mapping.first[axis] >= 0 && mapping.reach[axis] >= 0 &&
                    mapping.reach[axis] < from->shape[axis] - mapping.first[axis];
  view->displacement = source->displacement;
  if (!node_takes_position(node) || !view->inside) return;
  // The view stays inside its operand for as many positions as there is room for.
  const int axis = node->axis;
  const Displacement own = {node->operands[1],
                            from->shape[axis] - mapping.first[axis] - mapping.reach[axis],
                            source->strides[axis], source->displacement};
  if (own.count > 1 && own.stride) view->displacement = COPY(arena, Displacement, &own, 1);
}

static void take_stated_layout(const Layout *layout, Meaning *meaning) {
  meaning->mapped = true;
  meaning->offset = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++)
    meaning->strides[axis] = layout->shape[axis] == 1 ? 0 : layout->strides[axis];
}

// Without an offset of its own, it starts where its operand does. An empty operand has no element
// whose place could be derived.
static void through_as_strided(const Node *nodes, const Node *node, const Meaning *meanings,
                               Meaning *view) {
  Layout layout = node->layout;
  const int operand = node->operands[0];
  const bool derived = node->starts_at_operand && layout_count(&nodes[operand].layout);
  if (derived) layout.offset = meanings[operand].offset;
  take_stated_layout(&layout, view);
  view->mapped = !derived || (meanings[operand].mapped && !meanings[operand].displacement);
  int64_t lowest, highest;
  view->inside = !layout_count(&layout) || (layout_extent(&layout, &lowest, &highest) &&
                                            lowest >= 0 && highest < nodes[node->base].storage);
}

Meaning *derive_meanings(Arena *arena, const Graph *graph) {
  const Node *nodes = graph->nodes.items;
  Meaning *meanings = NEW(arena, Meaning, graph->nodes.count);
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &nodes[index];
    Meaning *meaning = &meanings[index];
    const bool empty = !layout_count(&node->layout);
    meaning->inside = true;
    if (!node_is_view(node))
      take_stated_layout(&node->layout, meaning);
    else if (node->kind == NODE_AS_STRIDED)
      through_as_strided(nodes, node, meanings, meaning);
    else if (!empty)
      through_view(arena, node, &nodes[node->operands[0]].layout, &meanings[node->operands[0]],
                   meaning);

    int *versions = NEW(arena, int, node->operand_count);
    for (int at = 0; at < node->operand_count; at++)
      versions[at] = meanings[nodes[node->operands[at]].base].last_version;
    meaning->versions = versions;
    meaning->last_version = index;
    if (node_is_write(node) && !empty) meanings[node->base].last_version = index;

    if (node->kind != NODE_CAT) continue;
    int64_t *starts = NEW(arena, int64_t, node->operand_count + 1);
    for (int at = 0; at < node->operand_count; at++)
      starts[at + 1] = starts[at] + nodes[node->operands[at]].layout.shape[node->axis];
    meaning->starts = starts;
  }
  return meanings;
}

sw_status check_views(Checker *checker) {
  for (int node = 0; node < checker->graph->nodes.count; node++)
    if (!checker->meanings[checker->node = node].inside)
      return require_that(checker, PROOF_BOUNDS, false, "the view reaches outside its operand");
  return SW_OK;
}
