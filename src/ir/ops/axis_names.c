#include "ir/ops/axis_names.h"

#include "base/text.h"

// The named sizes that an expression mentions, as in "H" for `2 * H` and "H_W" for `H * W`.
static const char *name_of_size(Arena *arena, const Description *description, Expression size) {
  enum { MOST_NAMES = 2 };
  Text text = {.arena = arena};
  for (int at = 0, dim; at < MOST_NAMES && (dim = expression_size(size, at)) >= 0; at++) {
    // What starts with an underscore may be the C compiler's own.
    const char *name = description->dims.items[dim].name;
    name += strspn(name, "_0123456789");
    if (*name) text_printf(&text, "%s%.20s", text.length ? "_" : "", name);
  }
  return text.bytes;
}

// The axis of `from` that the slowest steps of this axis of a reshape run along.
static int axis_before_reshape(const Layout *to, const Layout *from, int axis) {
  int64_t outside = 1, passed = 1;
  for (int earlier = 0; earlier < axis; earlier++) outside *= to->shape[earlier];
  for (int source = 0; source < from->rank; source++)
    if ((passed *= from->shape[source]) > outside) return source;
  return -1;
}

// The axis of an operand that an axis of the node comes from; out of range if there is none.
static int source_axis(const Node *node, int which, const Layout *from, int axis) {
  const int last = node->layout.rank - 1;
  switch (node->kind) {
  case NODE_RESHAPE: return axis_before_reshape(&node->layout, from, axis);
  case NODE_UNSQUEEZE: return axis == node->axis ? -1 : axis - (axis > node->axis);
  case NODE_PERMUTE: return node->order[axis];
  case NODE_SELECT: return axis + (axis >= node->axis);
  case NODE_UNFOLD: return axis;
  case NODE_SCATTER:
  case NODE_GATHER: return which == 0 && axis == node->axis ? -1 : axis;
  case NODE_MATMUL: return (axis == last) == which ? axis : -1;
  case NODE_DIAGONAL:
  case NODE_AS_STRIDED: return -1;
  default: return axis + from->rank - node->layout.rank;
  }
}

static const char *inherited_name(const Graph *graph, const Node *node, int axis) {
  for (int which = 0; which < node->operand_count; which++) {
    const Node *operand = &graph->nodes.items[node->operands[which]];
    if (!layout_count(&operand->layout)) continue;
    const int source = source_axis(node, which, &operand->layout, axis);
    if (source >= 0 && source < operand->layout.rank && operand->axis_names[source])
      return operand->axis_names[source];
  }
  return NULL;
}

void name_axes(Arena *arena, const Description *description, const int *values, Graph *graph) {
  if (!description->dims.count) return;
  const Attribute **shapes = NEW(arena, const Attribute *, graph->nodes.count);
  for (int entry = 0; entry < description->entries.count; entry++)
    shapes[values[entry]] = entry_attribute(&description->entries.items[entry], KEY_SHAPE);
  EACH (node, graph->nodes) {
    const Attribute *shape = shapes[node - graph->nodes.items];
    const char **names = NEW(arena, const char *, node->layout.rank);
    for (int axis = 0; axis < node->layout.rank; axis++) {
      if (shape && axis < shape->count)
        names[axis] = name_of_size(arena, description, shape->terms[axis].expression);
      if (!names[axis]) names[axis] = inherited_name(graph, node, axis);
    }
    node->axis_names = names;
  }
}
