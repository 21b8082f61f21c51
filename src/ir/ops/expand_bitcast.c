// A tensor's bits as another dtype. Every storage has one dtype, so the result is a storage of its
// own, the operand's twin. It acts as a view since each write to either is repeated in the other.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

enum { MAX_NESTED_TWINS = 64 };

static int reinterpret(Expansion *e, int x, sw_dtype dtype) {
  if (dtype_of(e, x) == dtype) return x;
  Layout layout = *layout_of(e, x);
  layout_pack_like(&layout);
  return emit_pointwise(e, FUNCTION_REINTERPRET, dtype_of(e, x), dtype, layout, x, -1);
}

static int as_unsigned(Expansion *e, int x) {
  return reinterpret(e, x, dtype_unsigned(dtype_size(dtype_of(e, x))));
}

// Cuts each unsigned element into pieces of the `narrow` type, the lowest first.
static int cut_up(Expansion *e, int x, sw_dtype narrow, const Layout *shape) {
  const sw_dtype wide = dtype_of(e, x);
  const int last = shape->rank, pieces = dtype_size(wide) / dtype_size(narrow);
  const int words = emit_unsqueeze(e, x, last);
  const Layout layout = row_major(e, resized(layout_of(e, words), last, pieces));
  const int counts = emit_iota(e, 0, 8 * dtype_size(narrow), pieces);
  return emit_reshape(
      e, emit_pointwise(e, FUNCTION_BITWISE_RIGHT_SHIFT, wide, narrow, layout, words, counts),
      *shape);
}

// Joins neighbouring unsigned elements into one of the `wide` type.
static int join_up(Expansion *e, int x, sw_dtype wide, const Layout *shape) {
  const int last = shape->rank - 1, bytes = dtype_size(dtype_of(e, x));
  const int pieces = dtype_size(wide) / bytes;
  int word = emit_slice(e, x, last, 0, shape->shape[last], pieces);
  for (int at = 1; at < pieces; at++) {
    const int piece = emit_slice(e, x, last, at, shape->shape[last], pieces);
    const int raised =
        emit_binary(e, FUNCTION_BITWISE_LEFT_SHIFT, wide, piece, emit_integer(e, 8 * bytes * at));
    word = emit_binary(e, FUNCTION_BITWISE_OR, wide, word, raised);
  }
  return word;
}

// In new storage. The dtype is not x's own, and x is not empty.
static int emit_bitcast(Expansion *e, int x, sw_dtype dtype, const Layout *shape) {
  const int from = dtype_size(dtype_of(e, x)), to = dtype_size(dtype);
  if (from == to) return reinterpret(e, x, dtype);
  const int bits = (from > to ? cut_up : join_up)(e, as_unsigned(e, x), dtype_unsigned(to), shape);
  return emit_copy(e, reinterpret(e, bits, dtype), dtype, ordered_like(e, *shape, x));
}

static Layout bitcast_shape(Expansion *e, int x, sw_dtype dtype) {
  const Layout *layout = layout_of(e, x);
  const int from = dtype_size(dtype_of(e, x)), to = dtype_size(dtype), last = layout->rank - 1;
  if (from == to) return *layout;
  if (last < 0)
    refuse(e, KEY_DTYPE, "%s needs an axis, to take a dtype of another size", show(e, x));
  const int64_t bytes = size_multiply(e, layout->shape[last], from);
  if (bytes % to)
    refuse(e, KEY_DTYPE, "the last axis of %s has %" PRId64 " bytes, and each %s takes %d",
           show(e, x), bytes, dtype_name(dtype), to);
  return resized(layout, last, bytes / to);
}

int expand_bitcast(Expansion *e) {
  const int x = operand(e, 0);
  const sw_dtype dtype = (sw_dtype)choice_argument(e, KEY_DTYPE, 0);
  if (dtype == dtype_of(e, x)) return emit_same(e, x);
  const Layout shape = bitcast_shape(e, x, dtype);
  if (!layout_count(&shape)) return emit_constant(e, dtype, row_major(e, shape), (Number){0});
  const Twin twin = {emit_bitcast(e, x, dtype, &shape), x, node_of(e, x)->base};
  PUSH(e->arena, e->resolver->twins, twin);
  return twin.node;
}

// `base` has just been written, to follow the base `from` or else by an op.
static void pass_on(Expansion *e, int base, int from, int depth) {
  if (depth > MAX_NESTED_TWINS)
    refuse_as(e, SW_LIMIT, KEY_NONE, "a write may pass through %d nested bitcasts",
              MAX_NESTED_TWINS);
  EACH (twin, e->resolver->twins) {
    const bool forward = twin->base == base;
    if ((!forward && twin->node != base) || (forward ? twin->node : twin->base) == from) continue;
    const int changed = forward ? twin->operand : twin->node;
    const int stale = forward ? twin->node : twin->operand;
    require_no_overlap(e, KEY_NONE, "the operand of the bitcast that is written",
                       layout_of(e, stale));
    emit_write(e, stale, emit_bitcast(e, changed, dtype_of(e, stale), layout_of(e, stale)));
    pass_on(e, node_of(e, stale)->base, base, depth + 1);
  }
}

void update_twins(Expansion *e, int base) { pass_on(e, base, -1, 0); }
