// Another way to lay out a storage, stated so that it means something through every view of it.
//
// An order of axes would not survive a reshape, but strides do. So an arrangement cuts the range of
// a storage's present strides into runs, and lists those from the one that is to change fastest.
// For a row-major [N, C, H, W], channels-last is [HW, CHW), [1, HW), [CHW, NCHW), whichever shape
// the storage is seen in.
//
// Sizes that do not divide one another make these functions round. They only guide the choice:
// what is written into a graph is checked there like any other layout.
#ifndef LOWER_LAYOUT_ARRANGEMENT_H
#define LOWER_LAYOUT_ARRANGEMENT_H

#include "base/arena.h"
#include "ir/graph/layout.h"

enum { MAX_RUNS = 2 * MAX_RANK };

// The present strides from `low` up to `high`. `low` becomes `stride`, and the rest in proportion.
typedef struct {
  int64_t low, high, stride;
} Run;

typedef struct {
  int count;
  const Run *runs;
} Arrangement;

// The steps along one axis of a view, from `from` up to `to` elements long.
typedef struct {
  int axis;
  int64_t from, to;
} Leg;

// The order in which a view's elements lie in memory, from the fastest leg to the slowest.
typedef struct {
  int count;
  Leg legs[MAX_RUNS];
} Route;

// In all of these, `storage` counts the elements of the storage as it is.
Arrangement arrangement_present(Arena *arena, int64_t storage);
// The one that gives `view` these strides, or comes nearest to it.
Arrangement arrangement_giving(Arena *arena, const Layout *view, const int64_t *strides,
                               int64_t storage);
// A dense one in which `view` takes this route.
Arrangement arrangement_along(Arena *arena, const Layout *view, const Route *route,
                              int64_t storage);
bool arrangement_same(Arrangement a, Arrangement b);

Route arrangement_route(Arrangement arrangement, const Layout *view);
// Whether their fastest steps are the same.
bool routes_start_alike(const Route *a, const Route *b);
bool routes_same(const Route *a, const Route *b);

// Whether `view` would have exactly these strides.
bool arrangement_gives(Arrangement arrangement, const Layout *view, const int64_t *strides);
// A layout in new storage for `view`'s shape, as near to the arrangement as strides can come.
Layout arrangement_layout(Arrangement arrangement, const Layout *view);

#endif
