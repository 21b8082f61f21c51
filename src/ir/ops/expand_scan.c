// Running totals, as sums over windows. No element waits for another, and the order of the terms is
// fixed.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

// Each element adds up its block's terms afresh. So a longer block costs more arithmetic, and a
// shorter one more kernels. Up to CHEAP_TERMS in all, one block serves for the whole axis.
enum { BLOCK = 8, CHEAP_TERMS = 1 << 22 };

// A new last axis holds the `size` elements that end at each one, with zeros before the first.
static int trailing_windows(Expansion *e, int x, int axis, int64_t size) {
  return emit_unfold(e, emit_pad(e, x, axis, size - 1, 0, (Number){0}), axis, size, 1);
}

static int sum_windows(Expansion *e, int windows) {
  Layout shape = *layout_of(e, windows);
  const uint32_t taps = 1U << --shape.rank;
  const sw_dtype wide = dtype_computing(dtype_of_total(e, windows));
  return emit_reshape(e, emit_reduce(e, FUNCTION_ADD, windows, taps, wide), shape);
}

// The running totals that start again with each block.
static int scan_blocks(Expansion *e, int x, int axis) {
  const Layout *from = layout_of(e, x);
  const Layout grid = {.rank = 2, .shape = {BLOCK, BLOCK}};
  // Tap k of a block's element i is in the block if i + k >= BLOCK - 1.
  int inside = emit_pointwise(e, FUNCTION_GE, SW_I32, SW_BOOL, row_major(e, grid),
                              emit_unsqueeze(e, emit_iota(e, 0, 1, BLOCK), 1),
                              emit_iota(e, BLOCK - 1, -1, BLOCK));
  inside = emit_remap(e, inside, 0, from->shape[axis], 0, 1, EDGE_WRAP);
  for (int later = axis + 1; later < from->rank; later++) inside = emit_unsqueeze(e, inside, 1);
  const int windows = trailing_windows(e, x, axis, BLOCK);
  return sum_windows(e, emit_masked(e, inside, windows));
}

// The total of the blocks before an element's own comes from a shorter scan.
static int scan(Expansion *e, int x, int axis) {
  const Layout *from = layout_of(e, x);
  const int64_t size = from->shape[axis];
  if (size <= BLOCK || layout_count(from) <= CHEAP_TERMS / size)
    return sum_windows(e, trailing_windows(e, x, axis, size));
  const int totals = scan(e, sum_windows(e, emit_unfold(e, x, axis, BLOCK, BLOCK)), axis);
  const int earlier = emit_pad(e, emit_repeat(e, totals, axis, BLOCK, true), axis, BLOCK,
                               size % BLOCK - BLOCK, (Number){0});
  const sw_dtype wide = dtype_of(e, totals);
  return emit_pointwise(e, FUNCTION_ADD, wide, wide, ordered_like(e, *from, x),
                        scan_blocks(e, x, axis), earlier);
}

int expand_cumsum(Expansion *e) {
  const int x = operand(e, 0);
  const Layout *from = layout_of(e, x);
  const sw_dtype dtype = dtype_of_total(e, x);
  if (!axes_argument(e, KEY_DIM, x) || !layout_count(from))
    return emit_copy(e, x, dtype, row_major(e, *from));
  return emit_packed(e, emit_cast(e, scan(e, x, axis_argument(e, KEY_DIM, x)), dtype));
}
