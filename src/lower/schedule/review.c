#include "lower/schedule/review.h"

#include "lower/schedule/cost.h"
#include "lower/schedule/proposer.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
  PLACES = 512,
  MOST_INSTRUCTIONS = 8 // for each point
};
static const double GOOD_SHARE = 0.85;  // of a copy's speed, at which a winner needs no review
static const double MOST_BEHIND = 1.15; // times the winner's time, that a finalist may take

// ---- The finalists ----

// The correction is fitted to such bodies alone, and has been seen to mislead on others.
static bool only_moves_data(const Problem *problem) {
  bool plain = !reducing_loops(problem) && problem->instructions <= MOST_INSTRUCTIONS &&
               problem->streams.count <= MAX_IN_SHARED;
  EACH (stream, problem->streams)
    plain &=
        stream->accesses == 1 && stream->loops == all_loops(problem) && !stream->nonlinear.count;
  return plain;
}

Finalist *new_finalists(const Problem *problem) {
  const LowerOptions *options = &problem->setting.options;
  const bool chooses_freely = options->effort == EFFORT_FULL && !options->choice &&
                              !problem->given_threads && !problem->company_threads;
  return chooses_freely && may_climb(problem) && only_moves_data(problem)
             ? NEW(problem->setting.arena, Finalist, PLACES)
             : NULL;
}

// Schedules that differ only in the order of their threads or blocks compete for one place. Else
// the many variants of the winner would crowd out the other tiles.
static size_t place_of(const Problem *problem, const Schedule *schedule) {
  int64_t key[3 * MAX_LOOPS + MAX_IN_SHARED];
  size_t count = 0;
  for (int loop = 0; loop < problem->loop_count; loop++) {
    const Split *split = &schedule->splitting.splits[loop];
    key[count++] = split->inner;
    key[count++] = split->thread;
    key[count++] = split->outer;
  }
  for (int at = 0; at < schedule->in_shared_count; at++) {
    const Routing *tile = &schedule->in_shared[at];
    key[count++] = (int64_t)tile->stream * ROUTE_COUNT + tile->route;
  }
  return XXH3_64bits(key, count * sizeof *key) % PLACES;
}

void enter_finalist(const Problem *problem, Finalist *finalists, const Schedule *schedule,
                    double microseconds) {
  Finalist *place = &finalists[place_of(problem, schedule)];
  if (place->microseconds == 0 || microseconds < place->microseconds)
    *place = (Finalist){*schedule, microseconds};
}

// ---- The second look ----

static double time_of(const Problem *problem, const Schedule *schedule, Placement *placements) {
  Tiling tiling;
  (void)tiling_of(problem, &schedule->splitting, &tiling);
  double features[COST_FEATURES];
  return cost_report(problem, schedule, &tiling, placements, features).microseconds;
}

// By the true weights, however tuning has disturbed them.
static bool is_good_enough(Problem problem, const Schedule *winner, Placement *placements) {
  problem.scales = NULL;
  return copy_microseconds(&problem) > GOOD_SHARE * time_of(&problem, winner, placements);
}

Finalist review(const Problem *problem, const Finalist *finalists, Finalist winner) {
  Placement *placements = NEW(problem->setting.arena, Placement, problem->streams.count);
  if (isinf(winner.microseconds) || is_good_enough(*problem, &winner.schedule, placements))
    return winner;
  Finalist best = {.microseconds = INFINITY};
  for (int place = 0; place < PLACES; place++) {
    Finalist next = finalists[place];
    if (next.microseconds == 0 || next.microseconds > MOST_BEHIND * winner.microseconds) continue;
    next.schedule.splitting.reviewed = true;
    next.microseconds = time_of(problem, &next.schedule, placements);
    if (next.microseconds < best.microseconds) best = next;
  }
  return best;
}
