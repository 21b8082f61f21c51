// Schedule -> Nest: works out the parts, windows, guards and statements that a schedule implies.
#ifndef LOWER_SCHEDULE_BUILD_H
#define LOWER_SCHEDULE_BUILD_H

#include "lower/schedule/streams.h"

// Each stream becomes the window of its number.
Nest *build_nest(const Problem *problem, const Schedule *schedule);

#endif
