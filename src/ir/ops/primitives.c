// Adds primitives to the graph, each with its layout, and holds them to the limits.
#include "ir/ops/expansion.h"

#include "base/equation.h"
#include "ir/ops/scatter.h"

void require_countable(Expansion *e, const Layout *layout, sw_dtype dtype) {
  bool overflow = false;
  int64_t bytes = dtype_size(dtype);
  for (int axis = 0; axis < layout->rank; axis++)
    bytes = checked_multiply(bytes, maximum(layout->shape[axis], 1), &overflow);
  if (overflow || bytes >= MAX_BYTES)
    refuse_as(e, SW_LIMIT, KEY_SHAPE, "the shape %s is too large: a tensor is under 2^62 bytes",
              show_list(e, layout->shape, layout->rank));
}

void require_no_overlap(Expansion *e, Keyword key, const char *subject, const Layout *layout) {
  if (layout_is_dense(layout)) return;
  int64_t difference[MAX_RANK] = {0}, first[MAX_RANK], second[MAX_RANK];
  const Solution solution =
      equation_collide(layout->shape, layout->strides, layout->rank, difference);
  if (solution == SOLUTION_NONE) return;
  const char *shape = show_list(e, layout->shape, layout->rank);
  const char *strides = show_list(e, layout->strides, layout->rank);
  if (solution == SOLUTION_UNDECIDED)
    refuse_as(e, SW_UNPROVED, key,
              "cannot tell whether %s, of shape %s and strides %s, overlaps itself", subject, shape,
              strides);
  for (int axis = 0; axis < layout->rank; axis++) {
    first[axis] = maximum(-difference[axis], 0);
    second[axis] = maximum(difference[axis], 0);
  }
  refuse_as(e, SW_OVERLAP, key,
            "%s, of shape %s and strides %s, overlaps itself: elements %s and %s share memory",
            subject, shape, strides, show_list(e, first, layout->rank),
            show_list(e, second, layout->rank));
}

bool broadcast_shape(Layout *shape, const Layout *other) {
  Layout result = {.rank = (int)maximum(shape->rank, other->rank)};
  for (int back = 1; back <= result.rank; back++) {
    const int64_t a = back <= shape->rank ? shape->shape[shape->rank - back] : 1;
    const int64_t b = back <= other->rank ? other->shape[other->rank - back] : 1;
    if (a != b && a != 1 && b != 1) return false;
    result.shape[result.rank - back] = a == 1 ? b : a;
  }
  *shape = result;
  return true;
}

uint32_t repeating_axes(Expansion *e, int x) {
  const Node *node = &e->resolver->graph.nodes.items[x];
  uint32_t axes = 0;
  for (int axis = 0; axis < node->layout.rank; axis++) {
    const Layout *from = node->kind == NODE_EXPAND ? layout_of(e, node->operands[0]) : NULL;
    const int own = from ? axis + from->rank - node->layout.rank : 0;
    const bool repeats = from ? own < 0 || from->shape[own] == 1
                              : node->kind == NODE_INPUT && !node->layout.strides[axis];
    if (repeats && node->layout.shape[axis] > 1) axes |= 1U << axis;
  }
  return axes;
}

Layout resized(const Layout *from, int axis, int64_t size) {
  Layout layout = *from;
  layout.shape[axis] = size;
  return layout;
}

void append_axis(Expansion *e, Layout *layout, int64_t size, int64_t stride) {
  if (layout->rank == MAX_RANK)
    refuse_as(e, SW_LIMIT, KEY_NONE, "a tensor may have %d axes", MAX_RANK);
  layout->shape[layout->rank] = size;
  layout->strides[layout->rank++] = stride;
}

Layout row_major(Expansion *e, Layout shape) {
  require_countable(e, &shape, SW_U8);
  layout_pack_row_major(&shape);
  return shape;
}

Layout ordered_like(Expansion *e, Layout shape, int model) {
  require_countable(e, &shape, SW_U8);
  Layout stretched = shape;
  for (int axis = 0; axis < shape.rank; axis++)
    stretched.strides[axis] = layout_of(e, model)->strides[axis];
  layout_pack_pointwise(&shape, &stretched, 1);
  return shape;
}

// ---- Nodes ----

static int emit(Expansion *e, Node *node, const int *operands, int count) {
  Graph *graph = &e->resolver->graph;
  if (graph->nodes.count == MAX_PRIMITIVES)
    refuse_as(e, SW_LIMIT, KEY_NONE, "a graph's ops may come to %d primitives", MAX_PRIMITIVES);
  require_countable(e, &node->layout, node->dtype);
  if (node->storage >= MAX_BYTES / dtype_size(node->dtype))
    refuse_as(e, SW_LIMIT, KEY_STORAGE,
              "a storage of %" PRId64 " elements is too large: it must be under 2^62 bytes",
              node->storage);
  node->name = e->entry->name;
  node->op = e->entry->op->name;
  node->position = e->entry->position;
  node->operand_count = count;
  node->operands = COPY(e->arena, int, operands, count);
  if (!node_is_view(node)) node->base = graph->nodes.count;
  return PUSH(e->arena, graph->nodes, *node);
}

int emit_input(Expansion *e, Node node) {
  const int value = emit(e, &node, NULL, 0);
  PUSH(e->arena, e->resolver->graph.inputs, value);
  return value;
}

int emit_view(Expansion *e, int x, Node node) {
  node.dtype = dtype_of(e, x);
  node.base = node_of(e, x)->base;
  if (node.kind != NODE_AS_STRIDED) node.displaced_by = node_of(e, x)->displaced_by;
  return emit(e, &node, &x, 1);
}

int emit_base(Expansion *e, Node node, const int *operands, int count) {
  require_countable(e, &node.layout, node.dtype);
  if (!layout_count(&node.layout)) {
    if (node.kind == NODE_CALL) return emit(e, &node, operands, count);
    node = (Node){.kind = NODE_CONSTANT, .dtype = node.dtype, .layout = node.layout};
    return emit(e, &node, NULL, 0);
  }
  node.storage = 1;
  for (int axis = 0; axis < node.layout.rank; axis++)
    node.storage = size_add(
        e, node.storage, size_multiply(e, node.layout.shape[axis] - 1, node.layout.strides[axis]));
  return emit(e, &node, operands, count);
}

// ---- Views ----

int emit_same(Expansion *e, int x) {
  return emit_view(e, x, (Node){.kind = NODE_RESHAPE, .layout = *layout_of(e, x)});
}

int emit_unsqueeze(Expansion *e, int x, int axis) {
  const Layout *from = layout_of(e, x);
  if (from->rank == MAX_RANK)
    refuse_as(e, SW_LIMIT, KEY_NONE, "a tensor may have %d axes", MAX_RANK);
  Layout layout = *from;
  for (int at = layout.rank++; at > axis; at--) {
    layout.shape[at] = from->shape[at - 1];
    layout.strides[at] = from->strides[at - 1];
  }
  layout.shape[axis] = 1;
  layout.strides[axis] =
      axis < from->rank ? size_multiply(e, from->shape[axis], from->strides[axis]) : 1;
  return emit_view(e, x, (Node){.kind = NODE_UNSQUEEZE, .layout = layout, .axis = axis});
}

int emit_expand(Expansion *e, int x, const Layout *shape) {
  const Layout *from = layout_of(e, x);
  Layout layout = *shape;
  layout.offset = from->offset;
  for (int axis = layout.rank - 1, old = from->rank - 1; axis >= 0; axis--, old--) {
    if (old >= 0)
      layout.strides[axis] = layout.shape[axis] == from->shape[old] ? from->strides[old] : 0;
    else if (layout.shape[axis] == 1 && axis + 1 < layout.rank)
      layout.strides[axis] = size_multiply(e, layout.shape[axis + 1], layout.strides[axis + 1]);
    else
      layout.strides[axis] = 0;
  }
  return emit_view(e, x, (Node){.kind = NODE_EXPAND, .layout = layout});
}

int emit_permute(Expansion *e, int x, const int *order) {
  const Layout *from = layout_of(e, x);
  Node node = {.kind = NODE_PERMUTE, .layout = *from};
  for (int axis = 0; axis < from->rank; axis++) {
    node.order[axis] = (uint8_t)order[axis];
    node.layout.shape[axis] = from->shape[order[axis]];
    node.layout.strides[axis] = from->strides[order[axis]];
  }
  return emit_view(e, x, node);
}

int emit_slice(Expansion *e, int x, int axis, int64_t start, int64_t size, int64_t step) {
  Layout layout = *layout_of(e, x);
  layout.offset = size_add(e, layout.offset, size_multiply(e, start, layout.strides[axis]));
  layout.shape[axis] = size;
  layout.strides[axis] = size_multiply(e, layout.strides[axis], step);
  return emit_view(e, x,
                   (Node){.kind = NODE_SLICE,
                          .layout = layout,
                          .axis = axis,
                          .start = start,
                          .step = size > 1 ? step : 1});
}

int displace(Expansion *e, int view, int position) {
  Node *node = &e->resolver->graph.nodes.items[view];
  node->operands = COPY(e->arena, int, ((int[]){node->operands[0], position}), 2);
  node->operand_count = 2;
  return node->displaced_by = view;
}

int emit_unfold(Expansion *e, int x, int axis, int64_t size, int64_t step) {
  Layout layout = *layout_of(e, x);
  append_axis(e, &layout, size, layout.strides[axis]);
  layout.shape[axis] = (layout.shape[axis] - size) / step + 1;
  layout.strides[axis] = size_multiply(e, layout.strides[axis], step);
  return emit_view(e, x,
                   (Node){.kind = NODE_UNFOLD,
                          .layout = layout,
                          .axis = axis,
                          .step = layout.shape[axis] > 1 ? step : 1});
}

int emit_reshape(Expansion *e, int x, Layout shape) {
  require_countable(e, &shape, dtype_of(e, x));
  if (!layout_view(&shape, layout_of(e, x))) {
    x = emit_copy(e, x, dtype_of(e, x), row_major(e, *layout_of(e, x)));
    shape = row_major(e, shape);
  }
  return emit_view(e, x, (Node){.kind = NODE_RESHAPE, .layout = shape});
}

// ---- Writes ----

static Node write_into(const Node *target, NodeKind kind) {
  return (Node){.kind = kind,
                .dtype = target->dtype,
                .layout = target->layout,
                .base = target->base,
                .displaced_by = target->displaced_by};
}

int emit_write(Expansion *e, int destination, int source) {
  Node node = write_into(node_of(e, destination), NODE_WRITE);
  Layout dense = node.layout;
  layout_pack_like(&dense);
  const int operands[] = {destination, emit_copy(e, source, node.dtype, dense)};
  return emit(e, &node, operands, 2);
}

void emit_scatter(Expansion *e, Function function, const Scatter *scatter) {
  Node node = write_into(node_of(e, scatter->destination), NODE_SCATTER);
  const Layout shape = row_major(e, *layout_of(e, scatter->source));
  int operands[SCATTER_FIRST_INDEX + MAX_RANK] = {scatter->destination,
                                                  emit_copy(e, scatter->source, node.dtype, shape)};
  node.function = function;
  node.computing = node.dtype;
  node.axis = scatter->axis;
  for (int at = 0; at < scatter->count; at++) {
    const int index = scatter->indices[at];
    const int copy = emit_copy(e, index, dtype_of(e, index), row_major(e, *layout_of(e, index)));
    operands[SCATTER_FIRST_INDEX + at] = emit_expand(e, copy, &shape);
    node.layout.shape[node.axis + at] = shape.shape[node.axis + at];
    node.layout.strides[node.axis + at] = 0;
  }
  emit(e, &node, operands, SCATTER_FIRST_INDEX + scatter->count);
}

// ---- Bases ----

int emit_constant(Expansion *e, sw_dtype dtype, Layout layout, Number number) {
  return emit_base(
      e, (Node){.kind = NODE_CONSTANT, .dtype = dtype, .layout = layout, .constant = number}, NULL,
      0);
}

int emit_number(Expansion *e, sw_dtype dtype, Literal literal) {
  const Node node = {.kind = NODE_CONSTANT,
                     .dtype = dtype,
                     .constant = number_cast(dtype, literal.dtype, literal.number),
                     .follows_sizes = literal.follows_sizes};
  return emit_base(e, node, NULL, 0);
}

int emit_integer(Expansion *e, int64_t integer) {
  return emit_constant(e, SW_I64, (Layout){0}, (Number){integer});
}

int emit_size(Expansion *e, sw_dtype dtype, int64_t size) {
  return emit_number(e, dtype, (Literal){SW_I64, {size}, .follows_sizes = true});
}

int emit_iota(Expansion *e, int64_t start, int64_t step, int64_t count) {
  const Layout layout = {.rank = 1, .shape = {count}, .strides = {1}};
  return emit_base(
      e, (Node){.kind = NODE_IOTA, .dtype = SW_I64, .layout = layout, .start = start, .step = step},
      NULL, 0);
}

int emit_pointwise(Expansion *e, Function function, sw_dtype computing, sw_dtype dtype,
                   Layout layout, int a, int b) {
  const Node node = {.kind = NODE_POINTWISE,
                     .dtype = dtype,
                     .layout = layout,
                     .function = function,
                     .computing = computing};
  return emit_base(e, node, (int[]){a, b}, b < 0 ? 1 : 2);
}

int emit_binary(Expansion *e, Function function, sw_dtype computing, int a, int b) {
  Layout shape = *layout_of(e, a);
  (void)broadcast_shape(&shape, layout_of(e, b));
  const sw_dtype dtype = function_rows[function].traits & GIVES_BOOL ? SW_BOOL : computing;
  return emit_pointwise(e, function, computing, dtype, row_major(e, shape), a, b);
}

int emit_choice(Expansion *e, Layout layout, int condition, int a, int b) {
  const Node node = {.kind = NODE_POINTWISE,
                     .dtype = dtype_of(e, a),
                     .layout = layout,
                     .function = FUNCTION_WHERE,
                     .computing = dtype_of(e, a)};
  return emit_base(e, node, (int[]){condition, a, b}, 3);
}

int emit_masked(Expansion *e, int condition, int x) {
  return emit_choice(e, ordered_like(e, *layout_of(e, x), x), condition, x,
                     emit_constant(e, dtype_of(e, x), (Layout){0}, (Number){0}));
}

int emit_places(Expansion *e, Layout shape, uint32_t axes, sw_dtype dtype) {
  for (int axis = 0; axis < shape.rank; axis++)
    if (!(axes >> axis & 1)) shape.shape[axis] = 1;
  return emit_reshape(e, emit_cast(e, emit_iota(e, 0, 1, layout_count(&shape)), dtype), shape);
}

int emit_copy(Expansion *e, int x, sw_dtype dtype, Layout layout) {
  const sw_dtype from = dtype_of(e, x);
  return emit_pointwise(e, FUNCTION_COPY, from == dtype ? from : dtype_computing(from), dtype,
                        layout, x, -1);
}

int emit_join(Expansion *e, int *parts, int count, int axis, sw_dtype dtype, Layout layout) {
  int kept = 0;
  for (int at = 0; at < count; at++)
    if (layout_count(layout_of(e, parts[at]))) parts[kept++] = parts[at];
  if (kept == 1) return emit_copy(e, parts[0], dtype, layout);
  for (int at = 0; at < kept; at++) parts[at] = emit_cast(e, parts[at], dtype);
  return emit_base(e, (Node){.kind = NODE_CAT, .dtype = dtype, .layout = layout, .axis = axis},
                   parts, kept);
}

int emit_remap(Expansion *e, int x, int axis, int64_t size, int64_t start, int64_t step,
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

int emit_gather(Expansion *e, int x, int index, int axis) {
  const Node node = {.kind = NODE_GATHER,
                     .dtype = dtype_of(e, x),
                     .layout = row_major(e, *layout_of(e, index)),
                     .axis = axis};
  return emit_base(e, node, (int[]){x, index}, 2);
}

int emit_cast(Expansion *e, int x, sw_dtype dtype) {
  if (dtype_of(e, x) == dtype) return x;
  Layout layout = *layout_of(e, x);
  layout_pack_like(&layout);
  return emit_copy(e, x, dtype, layout);
}

int emit_packed(Expansion *e, int x) {
  Graph *graph = &e->resolver->graph;
  Node *node = &graph->nodes.items[x];
  if (x < e->first || x != graph->nodes.count - 1 || node_is_view(node))
    return emit_copy(e, x, node->dtype, row_major(e, node->layout));
  // Nothing has seen this step's layout yet, and it is dense either way.
  layout_pack_row_major(&node->layout);
  return x;
}
