// Matrix products, brought to the one form that NODE_MATMUL takes.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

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
  if (!multiplies_in_place(from, dtype_of(e, x)) || node_of(e, x)->displaced_by)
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
