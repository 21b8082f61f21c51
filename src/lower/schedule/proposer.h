// What the sources of candidate schedules share.
#ifndef LOWER_SCHEDULE_PROPOSER_H
#define LOWER_SCHEDULE_PROPOSER_H

#include "base/integer.h"
#include "lower/schedule/tiling.h"

enum { MAX_LEADERS = 3, MAX_OUTLINES = 8 * MAX_LEADERS, SHORTLIST = 4 };

typedef struct {
  Splitting splitting;
  double microseconds;
} Shortlisted;

typedef struct {
  const Problem *problem;
  Judge *consider;
  void *context;
  bool thorough, steady; // steady: the choice should not move with the outer sizes
  int64_t most_unroll;
  // Every candidate grows from an outline: a thread order and inner unrolling, with all else 1.
  int outline_count;
  Splitting outlines[MAX_OUTLINES];
  // The best first passes so far, before their terms are split among blocks.
  int shortlist_count;
  Shortlisted shortlist[SHORTLIST];
} Proposer;

// Whether the search goes on from the grown tiles by climbing.
bool may_climb(const Problem *problem);

// The least part that takes as few turns over `count` as `most` would.
static inline int64_t even_part(int64_t count, int64_t most) {
  return ceiling_divide(count, ceiling_divide(count, maximum(most, 1)));
}

static inline Mask all_loops(const Problem *problem) { return bit(problem->loop_count) - 1; }

// How many settings a thread unrolls of these loops.
int64_t unroll_of(const Problem *problem, const Splitting *splitting, Mask loops);
// How many threads it lays over the loops.
double threads_of(const Problem *problem, const Splitting *splitting);
// The values of a loop that its parts so far do not cover.
int64_t left_of(const Problem *problem, const Splitting *splitting, int loop);
// The same, multiplied over some loops.
double left_in(const Problem *problem, const Splitting *splitting, Mask loops);
// The least power of two that is `count` or more, or else the most threads that a block has.
int64_t power_of_two_from(int64_t count);
// One of the loops `among` along which a thread could reuse what it has loaded; else -1.
int reusing_loop(const Problem *problem, const Splitting *splitting, Mask among);

// Hands the splitting to the judge, unless it unrolls too much. See Judge for `rival`.
double offer_against(const Proposer *proposer, const Splitting *splitting, double rival);
static inline double offer(const Proposer *proposer, const Splitting *splitting) {
  return offer_against(proposer, splitting, 0);
}

// reductions.c
void propose_reductions(Proposer *proposer);

// turns.c
// As `offer`, unless a thread would add so many terms in a row that accuracy suffers.
double offer_short_chain(const Proposer *proposer, const Splitting *splitting);
// Offers the terms in resident tiles, and in clusters of each size.
void offer_held(const Proposer *proposer, const Splitting *splitting);
void enter_in_shortlist(Proposer *proposer, const Splitting *splitting);
void vary_blocks(const Proposer *proposer);

// tiles.c
// Puts each outline's best tile into `starts`, if it beats `rival` microseconds, and counts those.
int propose_tiles(const Proposer *proposer, double rival, Shortlisted *starts);
int64_t tile_points(const Problem *problem, const int64_t *extents);
// Doubles the run of the stream that suffers most from short ones. Returns false if none can grow.
bool grow_tile(const Problem *problem, int64_t *tile, double store_weight);

// climb.c
void climb(const Proposer *proposer, const Shortlisted *starts, int count);

#endif
