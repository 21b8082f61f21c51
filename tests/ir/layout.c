// The laws of layouts, by enumerating small ones and listing their places.
#include "ir/graph/layout.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { SIZES = 3, STRIDES = 8, CHOICES = SIZES * STRIDES, LAYOUTS = CHOICES * CHOICES * CHOICES };

static Layout numbered(int number) {
  static const int64_t strides[STRIDES] = {-2, -1, 0, 1, 2, 3, 4, 6};
  Layout layout = {.rank = 3, .offset = 20};
  for (int axis = 0; axis < 3; axis++, number /= CHOICES) {
    layout.shape[axis] = 1 + number % SIZES;
    layout.strides[axis] = strides[number % CHOICES / SIZES];
  }
  return layout;
}

// Of the element that is `index` in row-major order.
static int64_t place(const Layout *layout, int64_t index) {
  int64_t sum = layout->offset;
  for (int axis = layout->rank - 1; axis >= 0; index /= layout->shape[axis--])
    sum += index % layout->shape[axis] * layout->strides[axis];
  return sum;
}

static bool same_places(const Layout *a, const Layout *b) {
  for (int64_t index = 0; index < layout_count(a); index++)
    if (place(a, index) != place(b, index)) return false;
  return true;
}

Test(layout, extent_and_density_agree_with_the_places) {
  for (int number = 0; number < LAYOUTS; number++) {
    const Layout layout = numbered(number);
    bool seen[64] = {0}, distinct = true;
    int64_t least = 64, greatest = 0, lowest, highest;
    for (int64_t index = 0; index < layout_count(&layout); index++) {
      const int64_t at = place(&layout, index);
      distinct &= !seen[at];
      seen[at] = true;
      least = at < least ? at : least;
      greatest = at > greatest ? at : greatest;
    }
    const bool dense = distinct && greatest - least + 1 == layout_count(&layout);
    if (!layout_extent(&layout, &lowest, &highest) || lowest != least || highest != greatest ||
        layout_is_dense(&layout) != dense)
      cr_assert_fail("layout %d", number);
  }
}

Test(layout, a_view_exists_exactly_where_some_strides_show_the_same_places) {
  int views = 0, refusals = 0;
  for (int number = 0; number < LAYOUTS; number++) {
    const Layout source = numbered(number);
    const int64_t count = layout_count(&source);
    for (int64_t a = 1; a <= count; a++) {
      for (int64_t b = 1; a * b <= count; b++) {
        if (count % (a * b)) continue;
        // One step along each axis leaves only one candidate.
        Layout only = {3, {a, b, count / (a * b)}, {0}, source.offset}, view = only;
        for (int64_t axis = 2, step = 1; axis >= 0; step *= only.shape[axis--])
          only.strides[axis] = place(&source, step) - source.offset;
        const bool found = layout_view(&view, &source);
        if (found != same_places(&only, &source) || (found && !layout_same(&view, &only)))
          cr_assert_fail("layout %d as [%d, %d, -1]", number, (int)a, (int)b);
        ++*(found ? &views : &refusals);
      }
    }
  }
  cr_assert(views > 1000 && refusals > 1000);
}

Test(layout, results_are_dense_and_keep_the_places_of_a_dense_operand) {
  for (int number = 0; number < LAYOUTS; number++) {
    Layout source = numbered(number), clone = source, result = source;
    layout_pack_like(&clone);
    layout_pack_pointwise(&result, &source, 1);
    source.offset = 0;
    for (int axis = 0; axis < 3; axis++) source.strides[axis] = llabs(source.strides[axis]);
    const bool kept = same_places(&clone, &source) && same_places(&result, &source);
    if (!layout_is_dense(&clone) || !layout_is_dense(&result) || kept != layout_is_dense(&source))
      cr_assert_fail("layout %d", number);
  }
}

Test(layout, a_mismatch_marks_the_axes_that_differ) {
  const Layout expected = {3, {1, 4, 5}, {20, 5, 1}, 0}, actual = {3, {1, 4, 5}, {7, 100, 1}, 0};
  Error error;
  cr_assert_eq(layout_expect("x", &expected, &actual, &error), SW_LAYOUT_MISMATCH);
  cr_assert_str_eq(error.message, "x does not have the expected strides\n"
                                  "  expected [20,   5, 1]\n"
                                  "  actual   [ 7, 100, 1]\n"
                                  "                ^^^");
  const Layout empty = {2, {0, 3}, {3, 1}, 0}, other_empty = {2, {0, 3}, {1, 9}, 4};
  cr_assert_eq(layout_expect("x", &empty, &other_empty, &error), SW_OK);
}
