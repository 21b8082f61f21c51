// Pooling and its gradients, each as a reduction over a view of windows. In a gradient each element
// sums over the windows that cover it, so nothing is scattered and the order of the terms is fixed.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

enum { MAX_POOLED_AXES = 3 };

// Windows along an axis of `size`. Tap k of window w is at `w * stride + k * dilation - before`.
typedef struct {
  int64_t size, windows, taps, stride, dilation, before;
} Sweep;

// A sweep for each of a tensor's last axes, from the axis `first` on.
typedef struct {
  int first, count;
  Sweep sweeps[MAX_POOLED_AXES];
  Layout unpooled, pooled;
} Pool;

static int64_t span(Expansion *e, const Sweep *sweep) {
  return size_add(e, size_multiply(e, sweep->taps - 1, sweep->dilation), 1);
}

// How far the last window reaches beyond the axis. Negative if it stops short.
static int64_t overhang(Expansion *e, const Sweep *sweep) {
  const int64_t last = size_multiply(e, sweep->windows - 1, sweep->stride) - sweep->before;
  return size_add(e, size_add(e, last, span(e, sweep)), -sweep->size);
}

// ---- Arguments ----

// One number serves every pooled axis.
static int64_t setting(Expansion *e, Keyword key, const Pool *pool, int at, int64_t absent) {
  const Integers list = list_argument(e, key);
  if (list.count > 1 && list.count != pool->count)
    refuse(e, key, "`%s` needs one number, or as many as `kernel_size` has, not %s", key_name(key),
           show_list(e, list.items, list.count));
  const int64_t value = list.count ? list.items[list.count > 1 ? at : 0] : absent;
  const int least = key != KEY_PADDING;
  if (value < least)
    refuse(e, key, "`%s` must be at least %d, not %" PRId64, key_name(key), least, value);
  return value;
}

static Sweep sweep_argument(Expansion *e, const Pool *pool, int at) {
  Sweep sweep = {.size = pool->unpooled.shape[pool->first + at]};
  sweep.taps = setting(e, KEY_KERNEL_SIZE, pool, at, 0);
  sweep.stride = setting(e, KEY_STRIDE, pool, at, sweep.taps);
  sweep.dilation = setting(e, KEY_DILATION, pool, at, 1);
  sweep.before = setting(e, KEY_PADDING, pool, at, 0);
  if (sweep.before > sweep.taps / 2)
    refuse(e, KEY_PADDING, "a padding of %" PRId64 " is over half the kernel size of %" PRId64,
           sweep.before, sweep.taps);
  const int64_t end = size_add(e, sweep.size, sweep.before);
  const int64_t slack = size_add(e, end, sweep.before) - span(e, &sweep);
  sweep.windows = floor_divide(slack, sweep.stride) + 1;
  // One more window may hang over the end, unless it would start in the padding.
  if (choice_argument(e, KEY_CEIL_MODE, false) && slack % sweep.stride)
    sweep.windows += sweep.windows <= (end - 1) / sweep.stride;
  if (!sweep.size || sweep.windows < 1)
    refuse(e, KEY_KERNEL_SIZE,
           "a window that spans %" PRId64 " does not fit axis %d of the shape %s", span(e, &sweep),
           pool->first + at, show_list(e, pool->unpooled.shape, pool->unpooled.rank));
  if (sweep.windows == 1) sweep.stride = span(e, &sweep); // a gradient's work grows with the stride
  return sweep;
}

static Pool pool_argument(Expansion *e, Layout unpooled) {
  const int count = list_argument(e, KEY_KERNEL_SIZE).count;
  if (count < 1 || count > minimum(MAX_POOLED_AXES, unpooled.rank))
    refuse(
        e, KEY_KERNEL_SIZE,
        "`kernel_size` has a size for each of the last 1 to %d axes of the shape %s, not %d sizes",
        MAX_POOLED_AXES, show_list(e, unpooled.shape, unpooled.rank), count);
  if (unpooled.rank + 2 * count > MAX_RANK)
    refuse_as(e, SW_LIMIT, KEY_NONE, "a tensor that is pooled along %d axes may have %d", count,
              MAX_RANK - 2 * count);
  Pool pool = {.first = unpooled.rank - count, .count = count, .unpooled = row_major(e, unpooled)};
  pool.pooled = unpooled;
  for (int at = 0; at < count; at++) {
    pool.sweeps[at] = sweep_argument(e, &pool, at);
    pool.pooled.shape[pool.first + at] = pool.sweeps[at].windows;
  }
  return pool;
}

static int pooled_operand(Expansion *e, const Pool *pool, int index) {
  const int value = operand(e, index);
  if (!layout_same_shape(layout_of(e, value), &pool->pooled))
    refuse(e, KEY_SHAPE, "pooling the shape %s gives %s, and not that of %s",
           show_list(e, pool->unpooled.shape, pool->unpooled.rank),
           show_list(e, pool->pooled.shape, pool->pooled.rank), show(e, value));
  return value;
}

// ---- Windows ----

// The pooled axes count windows, and a new last axis for each counts taps. A tap beyond the tensor
// reads `outside`.
static int windows_of(Expansion *e, int x, const Pool *pool, Number outside) {
  for (int at = 0; at < pool->count; at++) {
    const Sweep *sweep = &pool->sweeps[at];
    x = emit_pad(e, x, pool->first + at, sweep->before, overhang(e, sweep), outside);
  }
  for (int at = 0; at < pool->count; at++) {
    const Sweep *sweep = &pool->sweeps[at];
    x = emit_unfold(e, x, pool->first + at, span(e, sweep), sweep->stride);
    if (sweep->dilation > 1)
      x = emit_slice(e, x, pool->unpooled.rank + at, 0, sweep->taps, sweep->dilation);
  }
  return x;
}

static int reduce_taps(Expansion *e, Function function, int windows, const Pool *pool,
                       sw_dtype dtype) {
  const uint32_t taps = ((1U << pool->count) - 1) << pool->unpooled.rank;
  return emit_reduce(e, function, windows, taps, dtype);
}

static int without_taps(Expansion *e, int reduced, const Pool *pool) {
  Layout shape = *layout_of(e, reduced);
  shape.rank = pool->unpooled.rank;
  return emit_reshape(e, emit_packed(e, reduced), shape);
}

// ---- Arithmetic on places ----

// No place or width in a window exceeds its padded plane's size.
static sw_dtype place_dtype(Expansion *e, const Pool *pool) {
  int64_t plane = 1;
  for (const Sweep *sweep = pool->sweeps; sweep < pool->sweeps + pool->count; sweep++)
    plane = size_multiply(e, plane, size_add(e, sweep->size, size_multiply(e, 2, span(e, sweep))));
  return dtype_of_places(plane);
}

static int integer(Expansion *e, sw_dtype dtype, int64_t value) {
  return emit_number(e, dtype, (Literal){SW_I64, .number.integer = value});
}

// Counts along the axis that has `later` axes after it.
static int ramp(Expansion *e, const Pool *pool, int64_t start, int64_t step, int64_t count,
                int later) {
  int x = emit_cast(e, emit_iota(e, start, step, count), place_dtype(e, pool));
  for (int axis = 1; axis <= later; axis++) x = emit_unsqueeze(e, x, axis);
  return x;
}

// Of two operands that broadcast, in the first one's computing type.
static int combine(Expansion *e, Function function, sw_dtype dtype, int a, int b) {
  Layout shape = *layout_of(e, a);
  (void)broadcast_shape(&shape, layout_of(e, b));
  const Layout layout =
      shape.rank == layout_of(e, a)->rank ? ordered_like(e, shape, a) : row_major(e, shape);
  return emit_pointwise(e, function, dtype_computing(dtype_of(e, a)), dtype, layout, a, b);
}

// The place of each element among the pooled axes, counted in row-major order.
static int places_of(Expansion *e, const Pool *pool) {
  Layout plane = pool->unpooled;
  for (int axis = 0; axis < pool->first; axis++) plane.shape[axis] = 1;
  return emit_reshape(e, ramp(e, pool, 0, 1, layout_count(&plane), 0), plane);
}

// ---- Gradients ----
//
// Element `stride * q + r` of an axis can only lie in windows that are a fixed distance from `q`.
// So a gradient is worked out with each pooled axis split into `q` and `r`, and a tap for each such
// window. No address then needs a division, and the elements of one `q` share their loads.

// The distances of those windows run from `least` to `most`.
typedef struct {
  int64_t least, most;
} Reach;

static Reach reach_of(Expansion *e, const Sweep *sweep) {
  return (Reach){floor_divide(sweep->before - span(e, sweep), sweep->stride) + 1,
                 ceiling_divide(sweep->before, sweep->stride)};
}

// How many axes follow the `r` of a pooled axis: the later ones' `q` and `r`, and all the taps.
static int after_phase(const Pool *pool, int at) { return 3 * pool->count - 2 * (at + 1); }

// Each `r` has size 1.
static int covering_windows(Expansion *e, int pooled, const Pool *pool) {
  Pool reverse = *pool;
  for (int at = 0; at < pool->count; at++) {
    const Sweep *sweep = &pool->sweeps[at];
    const Reach reach = reach_of(e, sweep);
    reverse.sweeps[at] = (Sweep){.size = sweep->windows,
                                 .windows = ceiling_divide(sweep->size, sweep->stride),
                                 .taps = reach.most - reach.least + 1,
                                 .stride = 1,
                                 .dilation = 1,
                                 .before = -reach.least};
  }
  int windows = windows_of(e, pooled, &reverse, (Number){0});
  for (int at = pool->count; at > 0; at--) windows = emit_unsqueeze(e, windows, pool->first + at);
  return windows;
}

// `terms` broadcasts to the shape of the covering windows, with each `r` as long as its stride.
static int gradient_from(Expansion *e, int terms, const Pool *pool, sw_dtype dtype) {
  Layout split = *layout_of(e, terms), whole = pool->unpooled;
  for (int at = 0; at < pool->count; at++) {
    const int phase = pool->first + 2 * at + 1;
    split.shape[phase] = pool->sweeps[at].stride;
    whole.shape[pool->first + at] = size_multiply(e, split.shape[phase - 1], split.shape[phase]);
  }
  const uint32_t taps = ((1U << pool->count) - 1) << (split.rank - pool->count);
  const int sums = emit_reduce(e, FUNCTION_ADD, emit_expand(e, terms, &split), taps, dtype);
  int x = emit_reshape(e, emit_packed(e, sums), whole);
  for (int at = 0; at < pool->count; at++)
    x = emit_slice(e, x, pool->first + at, 0, pool->sweeps[at].size, 1);
  return emit_packed(e, x);
}

// ---- Maxima ----

static int windows_for_maximum(Expansion *e, int x, const Pool *pool) {
  return windows_of(e, x, pool, number_extreme(dtype_of(e, x), false));
}

int expand_max_pool(Expansion *e) {
  const int x = operand(e, 0);
  const Pool pool = pool_argument(e, *layout_of(e, x));
  const int windows = windows_for_maximum(e, x, &pool);
  return without_taps(e, reduce_taps(e, FUNCTION_MAXIMUM, windows, &pool, dtype_of(e, x)), &pool);
}

// As in PyTorch, the first of equal maxima, but the last NaN. A NaN bids with the complement of its
// place, which is negative and falls as the place rises, so one minimum decides both.
int expand_argmax_pool(Expansion *e) {
  const int x = operand(e, 0);
  const Pool pool = pool_argument(e, *layout_of(e, x));
  const int windows = windows_for_maximum(e, x, &pool), plane = places_of(e, &pool);
  const sw_dtype dtype = dtype_of(e, plane);
  const int64_t nowhere = layout_count(layout_of(e, plane));
  const int places = windows_of(e, plane, &pool, (Number){nowhere});
  const int best = reduce_taps(e, FUNCTION_MAXIMUM, windows, &pool, dtype_of(e, x));
  const int attains = combine(e, FUNCTION_GE, SW_BOOL, windows, best);
  const Layout layout = *layout_of(e, attains);
  int bids = emit_choice(e, layout, attains, places, integer(e, dtype, nowhere));
  const int ones = integer(e, dtype, -1);
  if (dtype_is_real(dtype_of(e, x))) {
    const int nan = emit_pointwise(e, FUNCTION_ISNAN, dtype_computing(dtype_of(e, x)), SW_BOOL,
                                   layout, windows, -1);
    bids = emit_choice(e, layout, nan, combine(e, FUNCTION_BITWISE_XOR, dtype, places, ones), bids);
  }
  const int least = reduce_taps(e, FUNCTION_MINIMUM, bids, &pool, dtype);
  const int complement = combine(e, FUNCTION_BITWISE_XOR, dtype, least, ones);
  return without_taps(e, combine(e, FUNCTION_MAXIMUM, SW_I64, least, complement), &pool);
}

int expand_max_pool_backward(Expansion *e) {
  const Pool pool = pool_argument(e, shape_argument(e, KEY_SHAPE));
  const int gradient = pooled_operand(e, &pool, 0), winners = pooled_operand(e, &pool, 1);
  const sw_dtype dtype = dtype_of(e, gradient);
  if (!dtype_is_real(dtype)) refuse(e, KEY_NONE, "the gradient %s must be real", show(e, gradient));
  if (dtype_of(e, winners) != SW_I32 && dtype_of(e, winners) != SW_I64)
    refuse(e, KEY_NONE, "the places %s must be i32 or i64", show(e, winners));
  int places = integer(e, place_dtype(e, &pool), 0);
  for (int at = 0; at < pool.count; at++) {
    const Sweep *sweep = &pool.sweeps[at];
    const int64_t row = pool.unpooled.strides[pool.first + at];
    const int later = after_phase(&pool, at);
    const int parts[] = {ramp(e, &pool, 0, row * sweep->stride,
                              ceiling_divide(sweep->size, sweep->stride), later + 1),
                         ramp(e, &pool, 0, row, sweep->stride, later)};
    for (int part = 0; part < 2; part++)
      places = combine(e, FUNCTION_ADD, dtype_of(e, places), places, parts[part]);
  }
  const int candidates = covering_windows(e, emit_cast(e, winners, SW_I64), &pool);
  const int won = combine(e, FUNCTION_EQ, SW_BOOL, candidates, emit_cast(e, places, SW_I64));
  const int terms = emit_expand(e, covering_windows(e, gradient, &pool), layout_of(e, won));
  return gradient_from(e, emit_masked(e, won, terms), &pool, dtype);
}

// ---- Averages ----

// How many taps of each window count, along one axis that has `later` axes after it.
static int counted_taps(Expansion *e, const Pool *pool, const Sweep *sweep, int later) {
  const sw_dtype dtype = place_dtype(e, pool);
  const int64_t margin = choice_argument(e, KEY_COUNT_PADDING, true) ? sweep->before : 0;
  if (sweep->before <= margin && overhang(e, sweep) <= margin)
    return integer(e, dtype, sweep->taps);
  const int starts = ramp(e, pool, -sweep->before, sweep->stride, sweep->windows, later);
  const int ends = ramp(e, pool, sweep->taps - sweep->before, sweep->stride, sweep->windows, later);
  return combine(e, FUNCTION_SUB, dtype,
                 combine(e, FUNCTION_MINIMUM, dtype, ends, integer(e, dtype, sweep->size + margin)),
                 combine(e, FUNCTION_MAXIMUM, dtype, starts, integer(e, dtype, -margin)));
}

// It broadcasts to a tensor of `rank`, whose pooled axes may be followed by those of taps.
static int divisor_of(Expansion *e, const Pool *pool, int rank) {
  if (has_argument(e, KEY_DIVISOR)) {
    const int64_t given = integer_argument(e, KEY_DIVISOR, 0);
    if (!given) refuse(e, KEY_DIVISOR, "`divisor_override` cannot be 0");
    return integer(e, SW_I64, given);
  }
  const int later = rank - 1 - pool->first;
  int product = counted_taps(e, pool, &pool->sweeps[0], later);
  for (int at = 1; at < pool->count; at++)
    product = combine(e, FUNCTION_MUL, dtype_of(e, product), product,
                      counted_taps(e, pool, &pool->sweeps[at], later - at));
  return product;
}

static int averaged(Expansion *e, int x, const Pool *pool, sw_dtype dtype) {
  const int divisor = divisor_of(e, pool, layout_of(e, x)->rank);
  if (dtype_is_real(dtype)) return combine(e, FUNCTION_DIV, dtype, x, divisor);
  // PyTorch rounds an average of integers towards zero.
  const int rest = combine(e, FUNCTION_FMOD, SW_I64, x, divisor);
  return combine(e, FUNCTION_FLOOR_DIVIDE, dtype, combine(e, FUNCTION_SUB, SW_I64, x, rest),
                 divisor);
}

int expand_avg_pool(Expansion *e) {
  const int x = operand(e, 0);
  const sw_dtype dtype = dtype_of(e, x);
  const Pool pool = pool_argument(e, *layout_of(e, x));
  const int windows = windows_of(e, x, &pool, (Number){0});
  const sw_dtype wide = dtype_computing(dtype_of_total(e, x));
  const int sums = reduce_taps(e, FUNCTION_ADD, windows, &pool, wide);
  return without_taps(e, averaged(e, sums, &pool, dtype), &pool);
}

// A window that covers some `r` of a `q` need not cover the others.
static int drop_windows_that_miss(Expansion *e, int terms, const Pool *pool, int at) {
  const Sweep *sweep = &pool->sweeps[at];
  const Reach reach = reach_of(e, sweep);
  const int64_t furthest = sweep->before - reach.least * sweep->stride; // the tap that `r` = 0 is
  if (sweep->before % sweep->stride == 0 && furthest + sweep->stride <= sweep->taps) return terms;
  const sw_dtype dtype = place_dtype(e, pool);
  const int tap = combine(
      e, FUNCTION_SUB, dtype, ramp(e, pool, furthest, 1, sweep->stride, after_phase(pool, at)),
      ramp(e, pool, 0, sweep->stride, reach.most - reach.least + 1, pool->count - 1 - at));
  const int covers = combine(e, FUNCTION_BITWISE_AND, SW_BOOL,
                             combine(e, FUNCTION_GE, SW_BOOL, tap, integer(e, dtype, 0)),
                             combine(e, FUNCTION_LT, SW_BOOL, tap, integer(e, dtype, sweep->taps)));
  const Layout phased = resized(layout_of(e, terms), pool->first + 2 * at + 1, sweep->stride);
  return emit_masked(e, covers, emit_expand(e, terms, &phased));
}

int expand_avg_pool_backward(Expansion *e) {
  const Pool pool = pool_argument(e, shape_argument(e, KEY_SHAPE));
  const int gradient = pooled_operand(e, &pool, 0);
  const sw_dtype dtype = dtype_of(e, gradient);
  int terms = covering_windows(e, averaged(e, gradient, &pool, dtype_computing(dtype)), &pool);
  for (int at = 0; at < pool.count; at++) terms = drop_windows_that_miss(e, terms, &pool, at);
  return gradient_from(e, terms, &pool, dtype);
}
