// The ops that combine many elements into one.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

// The axes along which `x` only repeats itself, by its op or by the strides that an input states.
static uint32_t repeating_axes(Expansion *e, int x) {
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

// Keeps the axes, with size 1. Over no elements it gives 0.
static int reduce(Expansion *e, Function function, int x, uint32_t axes, sw_dtype dtype) {
  Layout shape = *layout_of(e, x);
  for (int axis = 0; axis < shape.rank; axis++)
    if (axes >> axis & 1) shape.shape[axis] = 1;
  const Node node = {.kind = NODE_REDUCE,
                     .dtype = dtype,
                     .layout = ordered_like(e, shape, x),
                     .function = function,
                     .computing = dtype_computing(dtype),
                     .axes = axes};
  if (!layout_count(layout_of(e, x))) return emit_constant(e, dtype, node.layout, (Number){0});
  const uint32_t repeating = repeating_axes(e, x) & ~axes;
  if (!repeating) return emit_base(e, node, &x, 1);
  // Results that would be equal are computed once.
  for (int axis = 0; axis < shape.rank; axis++)
    if (repeating >> axis & 1) x = emit_slice(e, x, axis, 0, 1, 1);
  return emit_copy(e, emit_expand(e, reduce(e, function, x, axes, dtype), &shape), dtype,
                   node.layout);
}

static uint32_t reduced_axes(Expansion *e, int x) {
  const uint32_t axes = axes_argument(e, KEY_DIMS, x);
  return axes ? axes : (1U << layout_of(e, x)->rank) - 1;
}

static int64_t reduced_count(const Layout *layout, uint32_t axes) {
  int64_t count = 1;
  for (int axis = 0; axis < layout->rank; axis++)
    if (axes >> axis & 1) count *= layout->shape[axis];
  return count;
}

static int finish(Expansion *e, int reduced, uint32_t axes) {
  const int packed = emit_packed(e, reduced);
  if (choice_argument(e, KEY_KEEPDIM, false)) return packed;
  const Layout *kept = layout_of(e, packed);
  Layout shape = {0};
  for (int axis = 0; axis < kept->rank; axis++)
    if (!(axes >> axis & 1)) shape.shape[shape.rank++] = kept->shape[axis];
  return emit_reshape(e, packed, shape);
}

int expand_sum(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, x);
  const sw_dtype dtype = dtype_is_real(dtype_of(e, x)) ? dtype_of(e, x) : SW_I64;
  return finish(e, reduce(e, FUNCTION_ADD, x, axes, dtype), axes);
}

int expand_mean(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, x);
  const sw_dtype dtype = dtype_of(e, x), computing = dtype_computing(dtype);
  const int sum = reduce(e, FUNCTION_ADD, x, axes, computing);
  const int count =
      emit_number(e, computing, (Literal){SW_I64, {reduced_count(layout_of(e, x), axes)}});
  return finish(
      e, emit_pointwise(e, FUNCTION_DIV, computing, dtype, *layout_of(e, sum), sum, count), axes);
}

int expand_extreme(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, x);
  if (!reduced_count(layout_of(e, x), axes))
    refuse(e, KEY_DIMS, "%s over an empty axis of %s has no value", e->entry->op->name, show(e, x));
  return finish(e, reduce(e, e->entry->op->function, x, axes, dtype_of(e, x)), axes);
}

int expand_softmax(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axis = axes_argument(e, KEY_DIM, x);
  const sw_dtype dtype = dtype_of(e, x), wide = dtype_computing(dtype);
  const Layout layout = ordered_like(e, *layout_of(e, x), x);
  const int greatest = reduce(e, FUNCTION_MAXIMUM, x, axis, wide);
  const int shifted = emit_pointwise(e, FUNCTION_SUB, wide, wide, layout, x, greatest);
  const int weight = emit_pointwise(e, FUNCTION_EXP, wide, wide, layout, shifted, -1);
  const int total = reduce(e, FUNCTION_ADD, weight, axis, wide);
  // The total is at least 1, so its reciprocal is as accurate as it is.
  const int scale =
      emit_pointwise(e, FUNCTION_RECIPROCAL, wide, wide, *layout_of(e, total), total, -1);
  return emit_packed(e, emit_pointwise(e, FUNCTION_MUL, wide, dtype, layout, weight, scale));
}

// ---- Matrix products ----

// Whether NODE_MATMUL takes the last two axes of `layout` as they lie.
static bool multiplies_in_place(const Layout *layout, sw_dtype dtype) {
  if (!dtype_is_real(dtype)) return true;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->strides[axis] < 0) return false;
  const int64_t *sizes = layout->shape + layout->rank - 2;
  const int64_t *strides = layout->strides + layout->rank - 2;
  for (int inner = 0, outer = 1; inner < 2; inner++, outer--)
    if ((strides[inner] == 1 || sizes[inner] == 1) &&
        (sizes[outer] == 1 || strides[outer] >= sizes[inner]))
      return true;
  return false;
}

static Layout batch_of(const Layout *layout) {
  Layout batch = *layout;
  batch.rank -= 2;
  return batch;
}

// `x` broadcast to `batch`, as [batch, rows, columns].
static int matrices(Expansion *e, int x, Layout batch) {
  const Layout *from = layout_of(e, x);
  const int64_t rows = from->shape[from->rank - 2], columns = from->shape[from->rank - 1];
  const Layout flat = {.rank = 3, .shape = {layout_count(&batch), rows, columns}};
  // Before broadcasting, while there is less to copy.
  if (!multiplies_in_place(from, dtype_of(e, x)))
    x = emit_copy(e, x, dtype_of(e, x), row_major(e, *from));
  batch.shape[batch.rank++] = rows;
  batch.shape[batch.rank++] = columns;
  if (layout_count(&batch) != layout_count(from)) x = emit_expand(e, x, &batch);
  return emit_reshape(e, x, flat);
}

static int multiply(Expansion *e, int a, int b, Layout batch) {
  const sw_dtype dtype = dtype_of(e, a);
  // Against a single matrix, one tall product is faster than a batch of short ones.
  const Layout *left = layout_of(e, a), right_batch = batch_of(layout_of(e, b));
  const int64_t depth = left->shape[left->rank - 1];
  Layout tall = {.rank = 2, .shape = {layout_count(left) / depth, depth}};
  if (left->rank > 2 && layout_count(&right_batch) == 1 && layout_view(&tall, left) &&
      multiplies_in_place(&tall, dtype)) {
    a = emit_reshape(e, a, tall);
    batch.rank = 0;
  }
  a = matrices(e, a, batch);
  b = matrices(e, b, batch);
  Layout shape = *layout_of(e, a);
  shape.shape[2] = layout_of(e, b)->shape[2];
  const Node node = {.kind = NODE_MATMUL,
                     .dtype = dtype,
                     .layout = row_major(e, shape),
                     .computing = dtype_computing(dtype)};
  return emit_base(e, node, (int[]){a, b}, 2);
}

int expand_matmul(Expansion *e) {
  const int first = operand(e, 0), second = operand(e, 1);
  const int first_rank = layout_of(e, first)->rank, second_rank = layout_of(e, second)->rank;
  const sw_dtype dtype = dtype_of(e, first);
  const int a = first_rank == 1 ? emit_unsqueeze(e, first, 0) : first;
  const int b = second_rank == 1 ? emit_unsqueeze(e, second, 1) : second;
  const Layout *left = layout_of(e, a), *right = layout_of(e, b), right_batch = batch_of(right);
  Layout batch = batch_of(left);
  const char *fault = NULL;
  if (dtype != dtype_of(e, second))
    fault = "`cast` one, so that they have one dtype";
  else if (!first_rank || !second_rank)
    fault = "each needs an axis; `mul` scales by a single value";
  else if (left->shape[left->rank - 1] != right->shape[right->rank - 2])
    fault = "the first needs as many columns as the second has rows";
  else if (!broadcast_shape(&batch, &right_batch))
    fault = "their batch axes do not broadcast";
  if (fault)
    refuse(e, KEY_NONE, "cannot multiply %s by %s: %s", show(e, first), show(e, second), fault);

  Layout result = batch;
  if (first_rank > 1) result.shape[result.rank++] = left->shape[left->rank - 2];
  if (second_rank > 1) result.shape[result.rank++] = right->shape[right->rank - 1];
  result = row_major(e, result);
  if (!layout_count(left) || !layout_count(right))
    return emit_constant(e, dtype, result, (Number){0});
  return emit_reshape(e, multiply(e, a, b, batch), result);
}
