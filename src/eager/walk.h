// Visits every coordinate of a shape, keeping track of where it lies in a few tensors.
#ifndef EAGER_WALK_H
#define EAGER_WALK_H

#include "ir/graph/layout.h"

enum { WALK_TENSORS = 4 };

typedef struct {
  int64_t coordinate[MAX_RANK];
  int64_t places[WALK_TENSORS]; // offset + sum(coordinate * strides), in each tensor
} Cursor;

typedef struct {
  int64_t count, offsets[WALK_TENSORS];
  int axis_count;
  struct {
    int axis;
    int64_t size, strides[WALK_TENSORS];
  } axes[MAX_RANK]; // those longer than 1, fastest first
} Walk;

// Over the shape of the first tensor, in its memory order. Of the others, which have its rank,
// only strides and offsets are read.
Walk walk_over(const Layout *tensors, int count);

// The cursor after so many steps.
Cursor walk_seek(const Walk *walk, int64_t steps);

// After the last coordinate comes the first.
static inline void walk_step(const Walk *walk, Cursor *cursor) {
  for (int at = 0; at < walk->axis_count; at++) {
    int64_t *coordinate = &cursor->coordinate[walk->axes[at].axis];
    const int64_t move = *coordinate + 1 < walk->axes[at].size ? 1 : -*coordinate;
    *coordinate += move;
    for (int k = 0; k < WALK_TENSORS; k++) cursor->places[k] += move * walk->axes[at].strides[k];
    if (move == 1) return;
  }
}

typedef struct {
  // Returns false to report a fault. It may run on several threads at once.
  bool (*visit)(const void *context, const Cursor *cursor);
  const void *context;
  int64_t cost; // of one visit, in elements read
  // Called on the caller's thread, with the share of the visits that are made.
  void (*progress)(void *context, double done);
  void *progress_context;
} Visitor;

// Returns the steps to the first coordinate at which `visit` fails, or -1.
int64_t walk_visit(const Walk *walk, const Visitor *visitor);

#endif
