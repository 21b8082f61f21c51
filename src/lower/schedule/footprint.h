// Which bytes of a stream some threads touch together: a warp in one instruction, a block, or all
// the blocks that L2 remembers. It is worked out from the strides, as an average over the launch.
#ifndef LOWER_SCHEDULE_FOOTPRINT_H
#define LOWER_SCHEDULE_FOOTPRINT_H

#include "lower/schedule/tiling.h"

// A stream's strides in bytes, in the order that a launch runs through them.
typedef struct {
  int count, unrolled_count;
  struct Stride {
    double bytes, size;
    int64_t alignment;
  } strides[MAX_PARTS];
} Walk;

// Equal runs of bytes, each starting on a multiple of `alignment`.
typedef struct {
  double run, runs;
  int64_t alignment;
} Footprint;

// `together` are the parts whose points one move takes for each thread.
void walk_of(const Stream *stream, const Tiling *tiling, Mask together, Walk *walk);

// What the first `threads` threads touch: with all that is unrolled, or in one instruction that
// moves `run` bytes.
Footprint footprint(const Stream *stream, const Walk *walk, double threads, double run);

// The threads that follow one another through one run, when each moves `bytes`.
int64_t threads_in_run(const Walk *walk, double bytes);

// How many aligned pieces of `grain` bytes it touches, on average.
double pieces(Footprint footprint, int grain);

// The sectors that it touches without filling them, if `bytes` of it are real.
double partial_sectors(Footprint footprint, double bytes);

#endif
