// Padding, and its gradient.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

static int crop(Expansion *e, int x, int axis, int64_t before, int64_t after) {
  if (before >= 0 && after >= 0) return x;
  const int64_t left = layout_of(e, x)->shape[axis] + minimum(before, 0) + minimum(after, 0);
  return emit_slice(e, x, axis, maximum(-before, 0), left, 1);
}

int emit_pad(Expansion *e, int x, int axis, int64_t before, int64_t after, Number value) {
  const int64_t total = size_add(e, size_add(e, layout_of(e, x)->shape[axis], before), after);
  x = crop(e, x, axis, before, after);
  if (before <= 0 && after <= 0) return x;
  const Layout *from = layout_of(e, x);
  const sw_dtype dtype = dtype_of(e, x);
  int parts[3], count = 0;
  if (before > 0)
    parts[count++] =
        emit_constant(e, dtype, ordered_like(e, resized(from, axis, before), x), value);
  parts[count++] = x;
  if (after > 0)
    parts[count++] = emit_constant(e, dtype, ordered_like(e, resized(from, axis, after), x), value);
  return emit_join(e, parts, count, axis, dtype, ordered_like(e, resized(from, axis, total), x));
}

// ---- Arguments ----

// An axis of `size` that is padded to `total`.
typedef struct {
  int axis, mode;
  int64_t before, after, size, total;
} Padding;

static int padded_axis_count(Expansion *e, int x) {
  const Integers widths = list_argument(e, KEY_PAD);
  if (widths.count % 2 || widths.count > 2 * layout_of(e, x)->rank)
    refuse(e, KEY_PAD, "`pad` has a pair of widths for each of the last axes of %s, not %s",
           show(e, x), show_list(e, widths.items, widths.count));
  return widths.count / 2;
}

// Without its sizes. The first pair of widths is the last axis's.
static Padding padding_argument(Expansion *e, int x, int pair) {
  const Integers widths = list_argument(e, KEY_PAD);
  const int first = 2 * pair;
  return (Padding){.axis = layout_of(e, x)->rank - 1 - pair,
                   .mode = choice_argument(e, KEY_MODE, MODE_CONSTANT),
                   .before = widths.items[first],
                   .after = widths.items[first + 1]};
}

// Why the axis cannot be padded so, or NULL.
static const char *pad_fault(Expansion *e, const Padding *padding) {
  const int mode = padding->mode;
  const int64_t size = padding->size, total = padding->total;
  const int64_t widest = maximum(padding->before, padding->after);
  const int64_t left = size_add(e, size + minimum(padding->before, 0), minimum(padding->after, 0));
  if (mode == MODE_CONSTANT || mode == MODE_CIRCULAR) {
    if (left < 0) return "that crops more than there is";
  } else if (total < 1) {
    return "that leaves nothing";
  }
  if (mode == MODE_REFLECT && widest >= size) return "reflect needs widths under the axis's size";
  if (mode == MODE_CIRCULAR && widest > size) return "circular wraps around at most once";
  if (mode != MODE_CONSTANT && total && !(mode == MODE_CIRCULAR ? left : size))
    return "there is nothing to repeat";
  return NULL;
}

// `relation` leads from the op's operand to the tensor that is padded.
static void require_possible(Expansion *e, const Padding *padding, const char *relation) {
  const char *fault = pad_fault(e, padding);
  if (fault)
    refuse(e, KEY_PAD, "cannot pad axis %d of %s%s by %" PRId64 " and %" PRId64 ": %s",
           padding->axis, relation, show(e, operand(e, 0)), padding->before, padding->after, fault);
}

// ---- Padding ----

static int pad_axis(Expansion *e, int x, const Padding *padding) {
  const int axis = padding->axis;
  const int64_t before = padding->before, after = padding->after, total = padding->total;
  if (before <= 0 && after <= 0) return crop(e, x, axis, before, after);
  switch (padding->mode) {
  case MODE_REFLECT: return emit_remap(e, x, axis, total, -before, 1, EDGE_REFLECT);
  case MODE_REPLICATE:
    // A start further out reads the same elements, and could overflow an index.
    return emit_remap(e, x, axis, total, maximum(-total, minimum(-before, padding->size)), 1,
                      EDGE_CLAMP);
  case MODE_CIRCULAR:
    return emit_remap(e, crop(e, x, axis, before, after), axis, total, -maximum(before, 0), 1,
                      EDGE_WRAP);
  default: return emit_pad(e, x, axis, before, after, fill_argument(e, KEY_VALUE, dtype_of(e, x)));
  }
}

int expand_pad(Expansion *e) {
  int x = operand(e, 0);
  const int pairs = padded_axis_count(e, x);
  const Literal value = number_argument(e, KEY_VALUE);
  if (choice_argument(e, KEY_MODE, MODE_CONSTANT) != MODE_CONSTANT &&
      number_cast(SW_BOOL, value.dtype, value.number).integer)
    refuse(e, KEY_VALUE, "only the mode `constant` takes a `value`");
  for (int pair = 0; pair < pairs; pair++) {
    Padding padding = padding_argument(e, x, pair);
    padding.size = layout_of(e, x)->shape[padding.axis];
    padding.total = size_add(e, size_add(e, padding.size, padding.before), padding.after);
    require_possible(e, &padding, "");
    x = pad_axis(e, x, &padding);
  }
  return emit_packed(e, x);
}

// ---- The gradient ----

enum { MAX_UNPADDED_AXES = 3 }; // the terms of the gradient triple with each

static int unpad(Expansion *e, int gradient, const Padding *paddings, int count);

// The share of the padded elements from `start` to `end`, which are all before the unpadded axis,
// all within it, or all after it. It has that axis's size, and zeros where they copied nothing.
static int share(Expansion *e, int gradient, const Padding *paddings, int count, int64_t start,
                 int64_t end) {
  const int axis = paddings->axis;
  const int64_t size = paddings->size, width = end - start;
  int64_t place = start - paddings->before;
  int part = emit_slice(e, gradient, axis, start, width, 1);
  const bool outside = place < 0 || place >= size;
  if (outside && paddings->mode == MODE_REFLECT) {
    part = emit_remap(e, part, axis, width, width - 1, -1, EDGE_CLAMP);
    place = (place < 0 ? 0 : 2 * (size - 1)) - (place + width - 1);
  } else if (outside) {
    part = emit_reduce(e, FUNCTION_ADD, part, 1U << axis, dtype_computing(dtype_of(e, part)));
    place = place < 0 ? 0 : size - 1;
  }
  // Each share undoes the other axes by itself. A sum that three of them read would be stored.
  part = unpad(e, part, paddings + 1, count - 1);
  return emit_pad(e, part, axis, place, size - place - layout_of(e, part)->shape[axis],
                  (Number){0});
}

// Whether each place is one of the `count` from `first` on.
static int among(Expansion *e, int places, int64_t first, int64_t count) {
  const sw_dtype dtype = dtype_of(e, places);
  const int start = emit_size(e, dtype, first);
  // As unsigned, a place before the first is too far.
  return emit_binary(e, FUNCTION_LT, dtype_unsigned(dtype_size(dtype)),
                     emit_binary(e, FUNCTION_SUB, dtype, places, start), emit_integer(e, count));
}

// Where the two reflections do not meet, one load serves both: element i was reflected from
// `before - i`, counted round a circle of 2 * (size - 1) padded elements.
static int unreflect(Expansion *e, int gradient, const Padding *paddings, int count) {
  const int axis = paddings->axis;
  const int64_t size = paddings->size, before = paddings->before;
  const int circle = emit_remap(e, gradient, axis, 2 * (size - 1), 0, 1, EDGE_CLAMP);
  const int far =
      unpad(e, emit_remap(e, circle, axis, size, before, -1, EDGE_WRAP), paddings + 1, count - 1);
  const int near =
      unpad(e, emit_slice(e, gradient, axis, before, size, 1), paddings + 1, count - 1);
  const int places = emit_places(e, *layout_of(e, near), 1U << axis, dtype_of_places(size));
  const int reflected = emit_binary(e, FUNCTION_LOGICAL_OR, SW_BOOL, among(e, places, 1, before),
                                    among(e, places, size - 1 - paddings->after, paddings->after));
  const sw_dtype wide = dtype_of(e, near);
  return emit_pointwise(e, FUNCTION_ADD, wide, wide, ordered_like(e, *layout_of(e, near), gradient),
                        near, emit_masked(e, reflected, far));
}

static int unpad(Expansion *e, int gradient, const Padding *paddings, int count) {
  const sw_dtype wide = dtype_computing(dtype_of(e, gradient));
  if (!count) return emit_cast(e, gradient, wide);
  if (paddings->mode == MODE_REFLECT && minimum(paddings->before, paddings->after) > 0 &&
      paddings->total <= 2 * (paddings->size - 1))
    return unreflect(e, gradient, paddings, count);
  const int64_t total = paddings->total, start = maximum(0, minimum(paddings->before, total));
  const int64_t cuts[] = {0, start, maximum(start, total - maximum(paddings->after, 0)), total};
  int sum = -1;
  for (int at = 1; at < COUNT_OF(cuts); at++) {
    if (cuts[at - 1] == cuts[at]) continue;
    const int term = share(e, gradient, paddings, count, cuts[at - 1], cuts[at]);
    const Layout layout = ordered_like(e, *layout_of(e, term), gradient);
    sum = sum < 0 ? term : emit_pointwise(e, FUNCTION_ADD, wide, wide, layout, sum, term);
  }
  return sum;
}

int expand_pad_backward(Expansion *e) {
  const int gradient = operand(e, 0), count = padded_axis_count(e, gradient);
  const int mode = choice_argument(e, KEY_MODE, MODE_CONSTANT);
  if (mode != MODE_REFLECT && mode != MODE_REPLICATE)
    refuse(e, KEY_MODE, "pad_backward takes the modes `reflect` and `replicate`");
  if (count > MAX_UNPADDED_AXES)
    refuse(e, KEY_PAD, "pad_backward takes widths for %d axes, not %d", MAX_UNPADDED_AXES, count);
  Padding paddings[MAX_UNPADDED_AXES];
  for (int at = 0; at < count; at++) {
    Padding padding = padding_argument(e, gradient, at);
    padding.total = layout_of(e, gradient)->shape[padding.axis];
    padding.size = size_add(e, size_add(e, padding.total, -padding.before), -padding.after);
    if (padding.size < 0)
      refuse(e, KEY_PAD, "axis %d of %s is shorter than its padding of %" PRId64 " and %" PRId64,
             padding.axis, show(e, gradient), padding.before, padding.after);
    require_possible(e, &padding, "the unpadded form of ");
    const Layout unpadded = resized(layout_of(e, gradient), padding.axis, padding.size);
    require_countable(e, &unpadded, dtype_of(e, gradient));
    paddings[at] = padding;
  }
  return emit_packed(e, emit_cast(e, unpad(e, gradient, paddings, count), dtype_of(e, gradient)));
}
