#include "lower/layout/arrangement.h"

#include "base/integer.h"

#include <string.h>

typedef struct {
  int count;
  int items[MAX_RANK];
} Axes;

// The axes that have a second element, from the least of these strides to the greatest.
static Axes by_stride(const Layout *view, const int64_t *strides) {
  Axes axes = {0};
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    if (view->shape[axis] < 2) continue;
    int place = axes.count++;
    for (; place && magnitude(strides[axes.items[place - 1]]) > magnitude(strides[axis]); place--)
      axes.items[place] = axes.items[place - 1];
    axes.items[place] = axis;
  }
  return axes;
}

// Overlapping views can make runs that multiply to more than any storage.
static int64_t product(int64_t a, int64_t b) {
  bool overflow = false;
  const int64_t result = checked_multiply(a, b, &overflow);
  return overflow ? INT64_MAX / 2 : minimum(result, INT64_MAX / 2);
}

static int64_t stride_after(const Run *run) {
  return product(run->stride, ceiling_divide(run->high, run->low));
}

// Joins each run to the one before where nothing happens between them, so that one arrangement has
// one spelling.
static Arrangement joined(Arena *arena, Run *runs, int count) {
  int kept = 0;
  for (int at = 0; at < count; at++) {
    Run *last = &runs[kept ? kept - 1 : 0];
    if (kept && last->high == runs[at].low && stride_after(last) == runs[at].stride)
      last->high = runs[at].high;
    else
      runs[kept++] = runs[at];
  }
  return (Arrangement){kept, COPY(arena, Run, runs, kept)};
}

Arrangement arrangement_present(Arena *arena, int64_t storage) {
  return joined(arena, &(Run){1, maximum(storage, 2), 1}, 1);
}

Arrangement arrangement_along(Arena *arena, const Layout *view, const Route *route,
                              int64_t storage) {
  Run runs[MAX_RUNS];
  int count = 0;
  for (const Leg *leg = route->legs; leg < route->legs + route->count; leg++) {
    const int64_t low = product(leg->from, magnitude(view->strides[leg->axis]));
    bool is_new = low > 0 && low < storage;
    for (int at = 0; at < count; at++) is_new &= runs[at].low != low;
    if (is_new) runs[count++] = (Run){.low = low, .high = storage};
  }
  if (!count) return arrangement_present(arena, storage);

  // What the view does not reach, as beside a slice, goes with the run below it.
  Run *lowest = runs;
  for (Run *run = runs; run < runs + count; run++) {
    if (run->low < lowest->low) lowest = run;
    for (const Run *other = runs; other < runs + count; other++)
      if (other->low > run->low) run->high = minimum(run->high, other->low);
  }
  lowest->low = 1;
  for (int at = 0; at < count; at++) runs[at].stride = at ? stride_after(&runs[at - 1]) : 1;
  return joined(arena, runs, count);
}

Arrangement arrangement_giving(Arena *arena, const Layout *view, const int64_t *strides,
                               int64_t storage) {
  const Axes axes = by_stride(view, strides);
  Route route = {.count = axes.count};
  Run runs[MAX_RANK];
  for (int at = 0; at < axes.count; at++) {
    const int axis = axes.items[at];
    const int64_t low = magnitude(view->strides[axis]);
    route.legs[at] = (Leg){axis, 1, view->shape[axis]};
    runs[at] = (Run){low, product(low, view->shape[axis]), magnitude(strides[axis])};
  }
  // Only a view of the whole storage can say where the padding goes.
  if (axes.count && layout_count(view) == storage && layout_is_dense(view))
    return joined(arena, runs, axes.count);
  return arrangement_along(arena, view, &route, storage);
}

bool arrangement_same(Arrangement a, Arrangement b) {
  return a.count == b.count && !memcmp(a.runs, b.runs, (size_t)a.count * sizeof(Run));
}

// ---- Routes ----

static void add_leg(Route *route, Leg leg) {
  Leg *last = &route->legs[route->count ? route->count - 1 : 0];
  if (route->count && last->axis == leg.axis && last->to == leg.from)
    last->to = leg.to;
  else if (route->count < MAX_RUNS)
    route->legs[route->count++] = leg;
}

Route arrangement_route(Arrangement arrangement, const Layout *view) {
  const Axes axes = by_stride(view, view->strides);
  Route route = {0};
  for (const Run *run = arrangement.runs; run < arrangement.runs + arrangement.count; run++)
    for (const int *axis = axes.items; axis < axes.items + axes.count; axis++) {
      const int64_t stride = magnitude(view->strides[*axis]);
      if (!stride) continue;
      const Leg leg = {*axis, ceiling_divide(run->low, stride),
                       minimum(ceiling_divide(run->high, stride), view->shape[*axis])};
      if (leg.from < leg.to) add_leg(&route, leg);
    }
  return route;
}

bool routes_start_alike(const Route *a, const Route *b) {
  return !a->count || !b->count ||
         (a->legs->axis == b->legs->axis && a->legs->from == b->legs->from);
}

bool routes_same(const Route *a, const Route *b) {
  bool same = a->count == b->count;
  for (int at = 0; same && at < a->count; at++)
    same = a->legs[at].axis == b->legs[at].axis && a->legs[at].from == b->legs[at].from;
  return same;
}

// ---- Strides ----

// The stride that a step along `axis` would have. False if the axis would not have just that one.
static bool new_stride(Arrangement arrangement, const Layout *view, int axis, int64_t *stride) {
  const int64_t present = magnitude(view->strides[axis]);
  *stride = 0;
  for (const Run *run = arrangement.runs; run < arrangement.runs + arrangement.count; run++) {
    if (present < run->low || present >= run->high) continue;
    *stride = product(present / run->low, run->stride) * (view->strides[axis] < 0 ? -1 : 1);
    return present % run->low == 0 && product(present, view->shape[axis] - 1) < run->high;
  }
  return !present;
}

bool arrangement_gives(Arrangement arrangement, const Layout *view, const int64_t *strides) {
  int64_t stride;
  for (int axis = 0; axis < view->rank && layout_count(view); axis++)
    if (view->shape[axis] > 1 &&
        (!new_stride(arrangement, view, axis, &stride) || stride != strides[axis]))
      return false;
  return true;
}

Layout arrangement_layout(Arrangement arrangement, const Layout *view) {
  Layout layout = *view;
  layout.offset = 0;
  bool exact = true;
  for (int axis = 0; axis < view->rank; axis++)
    exact &= new_stride(arrangement, view, axis, &layout.strides[axis]) || view->shape[axis] < 2;
  const Axes axes = by_stride(view, layout.strides);
  int64_t least = 1; // that overlaps no faster axis
  for (const int *axis = axes.items; axis < axes.items + axes.count; axis++) {
    layout.strides[*axis] = exact ? maximum(layout.strides[*axis], least) : least;
    least = product(layout.strides[*axis], layout.shape[*axis]);
  }
  // An axis of size 1 goes outside those after it, where PyTorch looks for it to guess a format.
  int64_t beyond = 1;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    if (view->shape[axis] < 2) layout.strides[axis] = beyond;
    beyond = maximum(beyond, product(layout.strides[axis], layout.shape[axis]));
  }
  return layout;
}
