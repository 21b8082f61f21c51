// What one instruction of a warp touches, found by going through every thread of a block. The
// search takes the first warp for all, which is far quicker. But with 49 threads along a row, each
// later warp starts at another place in it, and may touch twice the lines or meet in the banks.
#ifndef LOWER_SCHEDULE_WARPS_H
#define LOWER_SCHEDULE_WARPS_H

#include "lower/schedule/placement.h"

typedef struct {
  double lines, sectors;
  double partial_sectors; // that it does not fill
} Touched;

// Both give the mean over the block's warps, and take a stream whose address is linear.
Touched mean_touched(const Stream *stream, const Tiling *tiling, const Placement *registers);
double mean_ways(const Stream *stream, const Tiling *tiling, const Placement *tile);

#endif
