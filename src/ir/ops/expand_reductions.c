// The ops that combine many elements into one.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

// Over no elements a product gives 1, as does the minimum that stands for `all`, and the others
// give 0.
int emit_reduce(Expansion *e, Function function, int x, uint32_t axes, sw_dtype dtype) {
  Layout shape = *layout_of(e, x);
  for (int axis = 0; axis < shape.rank; axis++)
    if (axes >> axis & 1) shape.shape[axis] = 1;
  const Node node = {.kind = NODE_REDUCE,
                     .dtype = dtype,
                     .layout = ordered_like(e, shape, x),
                     .function = function,
                     .computing = dtype_computing(dtype),
                     .axes = axes};
  if (!layout_count(layout_of(e, x))) {
    const Number empty = {function == FUNCTION_MUL || function == FUNCTION_MINIMUM};
    return emit_constant(e, dtype, node.layout, number_cast(dtype, SW_I64, empty));
  }
  const uint32_t repeating = repeating_axes(e, x) & ~axes;
  if (!repeating) return emit_base(e, node, &x, 1);
  // Results that would be equal are computed once.
  for (int axis = 0; axis < shape.rank; axis++)
    if (repeating >> axis & 1) x = emit_slice(e, x, axis, 0, 1, 1);
  return emit_copy(e, emit_expand(e, emit_reduce(e, function, x, axes, dtype), &shape), dtype,
                   node.layout);
}

int emit_chunks(Expansion *e, int x, int axis, int64_t length) {
  const int64_t count = layout_of(e, x)->shape[axis] / length;
  const int whole = emit_unsqueeze(e, emit_slice(e, x, axis, 0, count * length, 1), axis);
  Layout shape = resized(layout_of(e, whole), axis, count);
  shape.shape[axis + 1] = length;
  return emit_reshape(e, whole, shape);
}

static uint32_t reduced_axes(Expansion *e, Keyword key, int x) {
  const uint32_t axes = axes_argument(e, key, x);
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

int expand_total(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, KEY_DIMS, x);
  return finish(e, emit_reduce(e, e->entry->op->function, x, axes, dtype_of_total(e, x)), axes);
}

int expand_truth(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, KEY_DIMS, x);
  const int truth = emit_reduce(e, e->entry->op->function, emit_cast(e, x, SW_BOOL), axes, SW_BOOL);
  // PyTorch keeps u8, which was its type for masks before it had bool.
  return finish(e, emit_cast(e, truth, dtype_of(e, x) == SW_U8 ? SW_U8 : SW_BOOL), axes);
}

// ---- Means ----

static int divided_sum(Expansion *e, int x, uint32_t axes, double divisor, sw_dtype dtype) {
  const sw_dtype wide = dtype_computing(dtype);
  const int sum = emit_reduce(e, FUNCTION_ADD, x, axes, wide);
  return emit_pointwise(
      e, FUNCTION_DIV, wide, dtype, *layout_of(e, sum), sum,
      emit_number(e, wide, (Literal){SW_F64, {.real = divisor}, .follows_sizes = true}));
}

int expand_mean(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, KEY_DIMS, x);
  const double count = (double)reduced_count(layout_of(e, x), axes);
  return finish(e, divided_sum(e, x, axes, count, dtype_of(e, x)), axes);
}

// From the deviations, since a mean of squares cancels. Fusion may still read `x` only once.
int expand_variance(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, KEY_DIMS, x);
  const sw_dtype dtype = dtype_of(e, x), wide = dtype_computing(dtype);
  const double count = (double)reduced_count(layout_of(e, x), axes);
  const Literal given = number_argument(e, KEY_CORRECTION);
  const double correction =
      has_argument(e, KEY_CORRECTION) ? number_cast(SW_F64, given.dtype, given.number).real : 1;
  const Layout layout = ordered_like(e, *layout_of(e, x), x);
  const int mean = divided_sum(e, x, axes, count, wide);
  const int deviation = emit_pointwise(e, FUNCTION_SUB, wide, wide, layout, x, mean);
  const int square = emit_pointwise(e, FUNCTION_MUL, wide, wide, layout, deviation, deviation);
  return finish(e, divided_sum(e, square, axes, correction > count ? 0 : count - correction, dtype),
                axes);
}

// ---- Extremes ----

static int extreme(Expansion *e, Keyword key, int x, uint32_t axes) {
  if (!reduced_count(layout_of(e, x), axes))
    refuse(e, key, "%s over an empty axis of %s has no value", e->entry->op->name, show(e, x));
  return emit_reduce(e, e->entry->op->function, x, axes, dtype_of(e, x));
}

int expand_extreme(Expansion *e) {
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, KEY_DIMS, x);
  return finish(e, extreme(e, KEY_DIMS, x, axes), axes);
}

// Whether each element of `x` is the extreme `best`. A NaN is, wherever there is one.
static int attains(Expansion *e, int x, int best) {
  const sw_dtype computing = dtype_computing(dtype_of(e, x));
  const Layout layout = ordered_like(e, *layout_of(e, x), x);
  // An order rather than an equality, so that error bounds can be carried through it.
  const Function reaches = e->entry->op->function == FUNCTION_MAXIMUM ? FUNCTION_GE : FUNCTION_LE;
  const int reached = emit_pointwise(e, reaches, computing, SW_BOOL, layout, x, best);
  if (!dtype_is_real(computing)) return reached;
  const int nan = emit_pointwise(e, FUNCTION_ISNAN, computing, SW_BOOL, layout, x, -1);
  return emit_pointwise(e, FUNCTION_LOGICAL_OR, SW_BOOL, SW_BOOL, layout, reached, nan);
}

// The least place among those that attain the extreme.
static int first_place(Expansion *e, int x, uint32_t axes) {
  const int attained = attains(e, x, extreme(e, KEY_DIM, x, axes));
  const int64_t count = reduced_count(layout_of(e, x), axes);
  const sw_dtype dtype = dtype_of_places(count);
  const int places = emit_places(e, *layout_of(e, x), axes, dtype);
  const int marked =
      emit_choice(e, *layout_of(e, attained), attained, places, emit_size(e, dtype, count));
  return emit_cast(e, emit_reduce(e, FUNCTION_MINIMUM, marked, axes, dtype), SW_I64);
}

// first_place goes over its operand twice, which is slow once neither registers nor the cache can
// keep it. So this takes each chunk's extreme, and goes back only to the first chunk that wins.
static int first_place_by_chunks(Expansion *e, int x, int axis, int64_t length) {
  const Layout *shape = layout_of(e, x);
  const int64_t size = shape->shape[axis], count = size / length, rest = size % length;
  const uint32_t axes = 1U << axis;
  const int whole = extreme(e, KEY_DIM, emit_chunks(e, x, axis, length), axes << 1);
  int peaks[2] = {emit_reshape(e, whole, resized(shape, axis, count))};
  if (rest) {
    peaks[1] = extreme(e, KEY_DIM, emit_slice(e, x, axis, size - rest, rest, 1), axes);
    *peaks = emit_join(e, peaks, 2, axis, dtype_of(e, x),
                       ordered_like(e, resized(shape, axis, count + 1), x));
  }
  const int start =
      emit_binary(e, FUNCTION_MUL, SW_I64, first_place(e, *peaks, axes), emit_integer(e, length));
  const int within = emit_places(e, resized(shape, axis, length), axes, SW_I64);
  const int last = emit_size(e, SW_I64, size - 1);
  const int places = emit_binary(e, FUNCTION_MINIMUM, SW_I64,
                                 emit_binary(e, FUNCTION_ADD, SW_I64, start, within), last);
  return emit_binary(e, FUNCTION_ADD, SW_I64, start,
                     first_place(e, emit_gather(e, x, places, axis), axes));
}

int expand_place_of_extreme(Expansion *e) {
  enum { LARGE = 1 << 22, ROW_CHUNK = 512, COLUMN_CHUNK = 64, FEW_CHUNKS = 16 };
  const int x = operand(e, 0);
  const uint32_t axes = reduced_axes(e, KEY_DIM, x);
  Layout shape = *layout_of(e, x);
  const int64_t elements = layout_count(&shape);
  if (elements < LARGE || shape.rank == MAX_RANK) return finish(e, first_place(e, x, axes), axes);
  const bool flattens = axes & (axes - 1);
  const int axis = __builtin_ctz(axes);
  const int length = flattens || magnitude(shape.strides[axis]) <= 1 ? ROW_CHUNK : COLUMN_CHUNK;
  if (reduced_count(&shape, axes) <= FEW_CHUNKS * length)
    return finish(e, first_place(e, x, axes), axes);
  for (int at = 0; flattens && at < shape.rank; at++) shape.shape[at] = at ? 1 : elements;
  return finish(e, first_place_by_chunks(e, emit_reshape(e, x, shape), axis, length), axes);
}

// ---- Softmax ----

// In the computing type. Each exponent is at most 0, so no weight overflows, and each total is at
// least 1.
typedef struct {
  int exponent, weight, total;
} Exponentials;

static Exponentials exponentials(Expansion *e, int x) {
  const uint32_t axis = axes_argument(e, KEY_DIM, x);
  const sw_dtype wide = dtype_computing(dtype_of(e, x));
  const Layout layout = ordered_like(e, *layout_of(e, x), x);
  const int greatest = emit_reduce(e, FUNCTION_MAXIMUM, x, axis, wide);
  const int exponent = emit_pointwise(e, FUNCTION_SUB, wide, wide, layout, x, greatest);
  const int weight = emit_pointwise(e, FUNCTION_EXP, wide, wide, layout, exponent, -1);
  return (Exponentials){exponent, weight, emit_reduce(e, FUNCTION_ADD, weight, axis, wide)};
}

// `join(each, prepare(total))` as the op's result, with `prepare` taken once for each total.
static int normalise(Expansion *e, Function join, int each, Function prepare, int total) {
  const sw_dtype dtype = dtype_of(e, operand(e, 0)), wide = dtype_computing(dtype);
  const int shared = emit_pointwise(e, prepare, wide, wide, *layout_of(e, total), total, -1);
  return emit_packed(e, emit_pointwise(e, join, wide, dtype, *layout_of(e, each), each, shared));
}

int expand_softmax(Expansion *e) {
  const Exponentials parts = exponentials(e, operand(e, 0));
  return normalise(e, FUNCTION_MUL, parts.weight, FUNCTION_RECIPROCAL, parts.total);
}

int expand_log_softmax(Expansion *e) {
  const Exponentials parts = exponentials(e, operand(e, 0));
  return normalise(e, FUNCTION_SUB, parts.exponent, FUNCTION_LOG, parts.total);
}
