// Running totals. One block of threads takes a whole row, so rows that are long or few are cut into
// chunks. A chunk then starts from the total of those before it, which a shorter scan gives.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

enum {
  CHUNK = 1 << 12,
  LONGEST_ROW = 1 << 18, // that a block adds accurately
  LONG_ROW = 1 << 14,    // past which it pays to read twice, if there are not
  ENOUGH_BLOCKS = 32,    // this many blocks
  COLUMNS_A_BLOCK = 8
};

// In the computing type.
static int emit_scan(Expansion *e, int x, int axis) {
  const sw_dtype wide = dtype_computing(dtype_of_total(e, x));
  const Layout layout = ordered_like(e, *layout_of(e, x), x);
  if (layout.shape[axis] == 1) return emit_copy(e, x, wide, layout);
  const Node node = {.kind = NODE_SCAN,
                     .dtype = wide,
                     .layout = layout,
                     .function = FUNCTION_ADD,
                     .computing = wide,
                     .axis = axis};
  return emit_base(e, node, &x, 1);
}

static bool needs_chunks(const Layout *layout, int axis) {
  const int64_t size = layout->shape[axis];
  const int64_t together = magnitude(layout->strides[axis]) > 1 ? COLUMNS_A_BLOCK : 1;
  return size > LONGEST_ROW ||
         (size > LONG_ROW && layout_count(layout) / size < ENOUGH_BLOCKS * together);
}

static int scan(Expansion *e, int x, int axis) {
  const Layout *from = layout_of(e, x);
  if (!needs_chunks(from, axis)) return emit_scan(e, x, axis);
  const sw_dtype wide = dtype_computing(dtype_of_total(e, x));
  const int64_t count = from->shape[axis] / CHUNK, rest = from->shape[axis] % CHUNK;
  const int chunks = emit_chunks(e, x, axis, CHUNK);
  const int sums = emit_reduce(e, FUNCTION_ADD, chunks, 2U << axis, wide);
  const int totals = scan(e, emit_reshape(e, sums, resized(from, axis, count)), axis);
  const int before = emit_unsqueeze(e, emit_pad(e, totals, axis, 1, -1, (Number){0}), axis + 1);
  const int joined = emit_binary(e, FUNCTION_ADD, wide, emit_scan(e, chunks, axis + 1), before);
  int parts[2] = {emit_reshape(e, joined, resized(from, axis, count * CHUNK))};
  if (!rest) return parts[0];
  const int last = emit_scan(e, emit_slice(e, x, axis, count * CHUNK, rest, 1), axis);
  parts[1] = emit_binary(e, FUNCTION_ADD, wide, last, emit_slice(e, totals, axis, count - 1, 1, 1));
  return emit_join(e, parts, 2, axis, wide, ordered_like(e, *from, x));
}

int expand_cumsum(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const sw_dtype dtype = dtype_of_total(e, x);
  if (!axes_argument(e, KEY_DIM, x) || !layout_count(from))
    return emit_copy(e, x, dtype, row_major(e, *from));
  return emit_packed(e, emit_cast(e, scan(e, x, axis_argument(e, KEY_DIM, x)), dtype));
}
