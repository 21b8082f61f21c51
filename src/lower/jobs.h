// Body -> Schedule -> Nest, for each of a program's bodies in turn. A body's schedule depends on
// what those before it have left in L2, and on whether it could share their launch.
#ifndef LOWER_JOBS_H
#define LOWER_JOBS_H

#include "lower/fuse/fuse.h"
#include "lower/steps.h"

// `buffers` gets those of the fusion, with their partial results counted, and then any that staging
// adds.
sw_status schedule_jobs(Arena *arena, const Graph *graph, const LowerOptions *options,
                        const Fusion *fusion, Departing *departing, Buffers *buffers, Jobs *jobs,
                        Error *error);

#endif
