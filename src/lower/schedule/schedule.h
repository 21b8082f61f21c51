// Body -> Schedule: proposes candidates from the strides alone, and ranks them by predicted time.
#ifndef LOWER_SCHEDULE_SCHEDULE_H
#define LOWER_SCHEDULE_SCHEDULE_H

#include "lower/schedule/streams.h"

// Gives the cheapest schedule, a precedent that is nearly as cheap, or the one that
// LowerOptions.choice asks for. `body` counts the nests before this one, and `seed` is as in
// Reseeding. Returns its predicted microseconds, which are infinite if no launch can take the body.
double choose_schedule(const Problem *problem, int body, int seed, Schedule *schedule);

#endif
