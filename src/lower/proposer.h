// What the sources of candidate schedules share.
#ifndef LOWER_PROPOSER_H
#define LOWER_PROPOSER_H

#include "base/integer.h"
#include "lower/tiling.h"

enum { THREADS = 256, MAX_LEADERS = 3 };

typedef struct {
  const Problem *problem;
  Judge *consider;
  void *context;
  bool tuned, steady; // steady: the choice should not move with the outer sizes
  int64_t most_lanes;
  int seed_count;
  Sketch seeds[MAX_LEADERS * 7]; // an order and inner lanes; all else is 1
} Proposer;

// The least share that takes as few turns over `count` as `most` would.
static inline int64_t even_share(int64_t count, int64_t most) {
  return ceiling_divide(count, ceiling_divide(count, maximum(most, 1)));
}

// Hands the sketch to the judge, unless it has too many lanes.
double offer(const Proposer *proposer, const Sketch *sketch);

// tiles.c
void propose_tiles(const Proposer *proposer, bool may_climb);

#endif
