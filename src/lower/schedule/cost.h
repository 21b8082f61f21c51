// The cost model: counts what a schedule asks of each part of a GPU, and predicts its time.
#ifndef LOWER_SCHEDULE_COST_H
#define LOWER_SCHEDULE_COST_H

#include "lower/schedule/footprint.h"
#include "lower/schedule/placement.h"

// Totals over the launch. They add up over windows.
typedef struct {
  double features[COST_FEATURES];
  double sectors_needed;
  double shared_passes, least_passes;    // through the banks; the least is with no conflict
  double joined_passes;                  // that joined reads save, unless a tile is stored too
  double repeated_arithmetic;            // that its passes do again, if each has a serial loop
  double block_shuffles, block_barriers; // in a row, as a block joins its threads' totals
  int shared_bytes, registers;
  int optional_registers;       // that the compiler takes if it may, and else does without
  bool tile_loads, tile_stores; // in each turn
  bool resident_loads;          // of tiles that hold every turn
  int loading_passes;           // that go to memory in each of their turns
} Demand;

// What a stream moves under a tiling, wherever its window is. Each covers the stream's twins too.
typedef struct {
  Walk walk;
  bool resides;          // in a tile that holds every turn
  double used;           // times that a block goes through its unrolled points of the window
  double issued, moving; // times that it moves the window; less those past a tail
  double sectors, partial_sectors, lines; // that it then touches
  int64_t alignment;                      // in bytes, of the runs that those make up
  Demand demand;
} Traffic;

void find_traffic(const Problem *problem, const Stream *stream, const Tiling *tiling,
                  Traffic *traffic);

// What one window for that traffic adds.
Demand window_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                     const Placement *placement);

// Whether a tile with this demand makes many more requests of L2 than it would through L1.
bool tile_splits_requests(const Demand *demand);

// What the tiling asks for besides its windows: arithmetic, decoding and combining.
Demand tiling_demand(const Problem *problem, const Tiling *tiling);

void demand_add(Demand *restrict total, const Demand *restrict more);

// Takes out of each of the alternatives `among` what all of them ask for, and adds it to `total`.
void demand_add_common(Demand *total, Demand *alternatives, Mask among);

// The shared memory that combining threads' results needs.
int scratch_bytes(const Problem *problem, const Tiling *tiling);

// In microseconds; infinite if it does not fit a block. Fills in the features that do not add up.
double predict(const Problem *problem, const Tiling *tiling, Demand *demand);

// What a copy of the problem's distinct bytes takes.
double copy_microseconds(const Problem *problem);

// The cost of a whole schedule, with its time corrected if it is reviewed. Also gives each stream's
// placement, and the features, scaled to the card that the weights are for.
KernelCost cost_report(const Problem *problem, const Schedule *schedule, const Tiling *tiling,
                       Placement *placements, double *features);

#endif
