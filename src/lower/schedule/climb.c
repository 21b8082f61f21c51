// Where streams run along three or more axes, the grown tiles are far from the best, and there are
// too many others to list. A climber makes small changes at random, and keeps those that gain. It
// seldom gets far from its outline, so several race, and after each lap the slowest drops out.
// The dice always start alike, so one problem always gets one schedule.
#include "lower/schedule/cost.h"
#include "lower/schedule/proposer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_IN_GROUP = 64, LEAST_TRIES = 200, MOST_TRIES = 14400, TRIES_IN_LAP = 1200 };
static const double MOST_LOSS = 0.02; // that one step may take, as a share of the time

typedef struct {
  const Proposer *proposer;
  unsigned short *dice;
  Splitting splitting;
  double microseconds;
  int64_t reach[MAX_LOOPS]; // about the extent of a group of blocks; 0 for none
} Climber;

// ---- One climber ----

// A number below `sides`.
static int roll(Climber *climber, int64_t sides) { return (int)(nrand48(climber->dice) % sides); }

static int64_t extent_of(const Split *split) { return split->inner * split->thread * split->outer; }

// Gives a loop about this extent, by its threads or else by its outer unrolling.
static void fit(Climber *climber, int loop, double wanted, bool by_threads) {
  Split *split = &climber->splitting.splits[loop];
  int64_t *fitted = by_threads ? &split->thread : &split->outer;
  const int64_t others = extent_of(split) / *fitted;
  const int64_t whole = ceiling_divide(climber->proposer->problem->sizes[loop], others);
  const int64_t part = minimum(whole, maximum(1, llround(wanted / (double)others)));
  // A power of two may keep rows aligned or fill a warp. The others leave the least tail.
  *fitted = roll(climber, 3) ? even_part(whole, part + part / 8)
                             : minimum(whole, INT64_C(1) << llround(log2((double)part)));
}

static void scale(Climber *climber, int loop, double factor) {
  fit(climber, loop, (double)extent_of(&climber->splitting.splits[loop]) * factor,
      roll(climber, 2));
}

// Gives a loop about `factor` times the threads, and keeps its extent.
static void scale_threads(Climber *climber, int loop, double factor) {
  Split *split = &climber->splitting.splits[loop];
  const double extent = (double)extent_of(split);
  split->outer =
      llround(fmax(1, fmin((double)split->outer / factor, (double)climber->proposer->most_unroll)));
  fit(climber, loop, extent, true);
}

static void change_inner(Climber *climber, int loop) {
  const Proposer *proposer = climber->proposer;
  Split *split = &climber->splitting.splits[loop];
  const double extent = (double)extent_of(split);
  split->inner = proposer->outlines[roll(climber, proposer->outline_count)].splits[loop].inner;
  fit(climber, loop, extent, false);
  fit(climber, loop, extent, true);
}

// Groups blocks into a tile of tiles, of about `bytes`, in which every stream has long runs.
static void regroup(Climber *climber, double bytes) {
  const Problem *problem = climber->proposer->problem;
  for (int loop = 0; loop < problem->loop_count; loop++)
    climber->reach[loop] = extent_of(&climber->splitting.splits[loop]);
  while ((double)tile_points(problem, climber->reach) * problem->bytes_per_point < bytes &&
         grow_tile(problem, climber->reach, 1))
    ;
}

// The blocks of a group along a loop: near its reach, and leaving few idle in the last group.
static int64_t group_of(const Climber *climber, int loop) {
  const int64_t extent = extent_of(&climber->splitting.splits[loop]);
  const int64_t blocks = ceiling_divide(climber->proposer->problem->sizes[loop], extent);
  const int64_t wanted = minimum(minimum(blocks, MOST_IN_GROUP),
                                 maximum(1, (climber->reach[loop] + extent / 2) / extent));
  int64_t group = wanted;
  for (int64_t other = (2 * wanted + 2) / 3; other <= 3 * wanted / 2; other++)
    if (round_up(blocks, other) < round_up(blocks, group)) group = other;
  return minimum(group, blocks);
}

static void swap(int *a, int *b) {
  const int first = *a;
  *a = *b;
  *b = first;
}

static void change(Climber *climber) {
  typedef enum { RESIZE, RESHAPE, THREADS, SHIFT_THREADS, INNER, ORDER, REGROUP, REACH } Change;
  static const Change changes[] = {RESIZE, RESHAPE, RESHAPE, THREADS, SHIFT_THREADS,
                                   INNER,  ORDER,   REGROUP, REACH,   REACH};
  const int count = climber->proposer->problem->loop_count, loop = roll(climber, count);
  const int other = (loop + 1 + roll(climber, maximum(count - 1, 1))) % count;
  const double factor = exp2(2.4 * erand48(climber->dice) - 1.2);
  Splitting *splitting = &climber->splitting;
  switch (changes[roll(climber, COUNT_OF(changes))]) {
  case RESIZE: scale(climber, loop, factor); break;
  case RESHAPE:
    scale(climber, loop, factor);
    scale(climber, other, 1 / factor);
    break;
  case THREADS: scale_threads(climber, loop, pow(factor, 2)); break;
  case SHIFT_THREADS:
    scale_threads(climber, loop, pow(factor, 3));
    scale_threads(climber, other, pow(factor, -3));
    break;
  case INNER: change_inner(climber, loop); break;
  case ORDER: swap(&splitting->order[loop], &splitting->order[other]); break;
  case REGROUP: regroup(climber, exp2(16 + roll(climber, 9))); break;
  case REACH: climber->reach[loop] = extent_of(&splitting->splits[loop]) << roll(climber, 6); break;
  }
}

// Moves the climber to a splitting nearby, if the one that the dice give takes less than `limit`.
static void wander(Climber *climber, double limit) {
  const Problem *problem = climber->proposer->problem;
  Climber next = *climber;
  do change(&next);
  while (roll(&next, 2));
  // How many blocks run at once hangs on their threads, so most changes do better to keep those.
  if (roll(&next, 2))
    scale_threads(&next, roll(&next, problem->loop_count),
                  threads_of(problem, &climber->splitting) / threads_of(problem, &next.splitting));
  for (int loop = 0; loop < problem->loop_count; loop++) {
    Split *split = &next.splitting.splits[loop];
    // Its last unrolled step would have no point at all.
    if (split->inner * split->thread * (split->outer - 1) >= problem->sizes[loop]) return;
    split->group = group_of(&next, loop);
  }
  next.microseconds = offer_against(climber->proposer, &next.splitting, limit);
  if (next.microseconds < limit) *climber = next;
}

// Leaves the climber at the best place that it has passed. To get out of a dip, a step may lose a
// share of the time: `loss` at first, and nothing in the end.
static void run_lap(Climber *climber, int tries, double loss) {
  Climber wanderer = *climber;
  for (int left = tries; left > 0; left--) {
    wander(&wanderer, wanderer.microseconds * (1 + loss * left / tries));
    if (wanderer.microseconds < climber->microseconds) *climber = wanderer;
  }
}

// ---- The race ----

// From 0, for a tile that has 0.9 of a copy's speed, to 1 for one that has 0.6.
static double shortfall_of(double share_of_copy) {
  return fmin(1, fmax(0, 0.9 - share_of_copy) / 0.3);
}

static int without_slowest(Climber *climbers, int count) {
  Climber *slowest = climbers;
  for (Climber *climber = climbers; climber < climbers + count; climber++)
    if (climber->microseconds > slowest->microseconds) slowest = climber;
  *slowest = climbers[count - 1];
  return count - 1;
}

void climb(const Proposer *proposer, const Shortlisted *starts, int count) {
  const double copy = copy_microseconds(proposer->problem);
  unsigned short dice[3] = {0x330e, 1, 2};
  Climber climbers[MAX_OUTLINES];
  double best = INFINITY;
  for (int at = 0; at < count; at++) {
    climbers[at] = (Climber){proposer, dice, starts[at].splitting, starts[at].microseconds, {0}};
    best = fmin(best, starts[at].microseconds);
  }
  // A thousand tries take milliseconds, so only problems that are far from a copy's speed get many.
  const double shortfall = shortfall_of(copy / best);
  const int tries = LEAST_TRIES + (int)((MOST_TRIES - LEAST_TRIES) * shortfall * shortfall);
  const int laps = (int)minimum(count, ceiling_divide(tries, TRIES_IN_LAP));
  while (count > laps) count = without_slowest(climbers, count);
  for (; count; count = without_slowest(climbers, count))
    for (int at = 0; at < count; at++)
      run_lap(&climbers[at], tries / laps / count, MOST_LOSS * shortfall);
}
