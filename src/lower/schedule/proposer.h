// What the sources of candidate schedules share.
#ifndef LOWER_SCHEDULE_PROPOSER_H
#define LOWER_SCHEDULE_PROPOSER_H

#include "base/integer.h"
#include "lower/schedule/tiling.h"

enum { THREADS = 256, MAX_LEADERS = 3 };

typedef struct {
  const Problem *problem;
  Judge *consider;
  void *context;
  bool tuned, steady; // steady: the choice should not move with the outer sizes
  int64_t most_unroll;
  // Every candidate grows from an outline: a thread order and inner unrolling, with all else 1.
  int outline_count;
  Splitting outlines[MAX_LEADERS * 7];
} Proposer;

// The least part that takes as few turns over `count` as `most` would.
static inline int64_t even_part(int64_t count, int64_t most) {
  return ceiling_divide(count, ceiling_divide(count, maximum(most, 1)));
}

// Hands the splitting to the judge, unless it unrolls too much.
double offer(const Proposer *proposer, const Splitting *splitting);

// tiles.c
void propose_tiles(const Proposer *proposer, bool may_climb);

#endif
