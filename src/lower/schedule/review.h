// The search ranks thousands of tiles, so its counts are rough, and the tile that wins is often the
// one that they flatter most. Where it ends far from a copy's speed, its finalists get a second
// look: every warp of a block is counted, and the predicted time is corrected for how the counts
// interact.
#ifndef LOWER_SCHEDULE_REVIEW_H
#define LOWER_SCHEDULE_REVIEW_H

#include "lower/schedule/streams.h"

typedef struct {
  Schedule schedule;
  double microseconds; // 0 if the place is empty
} Finalist;

// Room for the finalists, or NULL if the problem is of a kind that is never reviewed.
Finalist *new_finalists(const Problem *problem);

// Keeps the schedule, unless a faster one has its place.
void enter_finalist(const Problem *problem, Finalist *finalists, const Schedule *schedule,
                    double microseconds);

// Gives the search's winner back if that is good enough, and else the finalist that is now fastest.
Finalist review(const Problem *problem, const Finalist *finalists, Finalist winner);

#endif
