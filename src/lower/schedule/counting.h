// What the parts of the cost model count with: traffic.c for streams, window_cost.c for their
// windows, cost.c for the nest, and occupancy.c for its launch.
#ifndef LOWER_SCHEDULE_COUNTING_H
#define LOWER_SCHEDULE_COUNTING_H

#include "lower/schedule/cost.h"
#include "lower/schedule/weights.h"

enum { SECTOR = 32, LINE = 128, DRAM_GRAIN = 64 };
enum { SCHEDULERS = 4 }; // of a multiprocessor, which deals its warps and registers out among them

// The search calls these very often, and libm's are not inlined.
static inline double smaller(double a, double b) { return a < b ? a : b; }
static inline double larger(double a, double b) { return a > b ? a : b; }
static inline double whole_above(double x) {
  const double below = x < 0x1p52 ? (double)(int64_t)x : x;
  return below + (below < x);
}

// What L2 remembers of the traffic before.
static inline double wave_bytes(const Target *target) { return 0.28 * target->cache_bytes; }

static inline double serial_turns(const Tiling *tiling) {
  return (double)tiling_settings(tiling, tiling->roles[PART_SERIAL]);
}

// A serial loop along whole terms reads its windows once for each reduction in a row, and once more
// to store.
static inline double serial_passes(const Problem *problem, const Tiling *tiling) {
  if (!tiling->roles[PART_SERIAL] || problem->partial.loops || problem->scans) return 1;
  return problem->level_count + problem->stores_everywhere;
}

static inline double working_threads(const Tiling *tiling) {
  return tiling->flat ? tiling->threads : (double)tiling->items;
}

static inline void scale_by_twins(const Stream *stream, Demand *demand) {
  for (int feature = 0; stream->twins > 1 && feature < COST_FEATURES; feature++)
    demand->features[feature] *= stream->twins;
}

static inline double padded_points(const Tiling *tiling) {
  double points = 1;
  for (int part = 0; part < tiling->count; part++) points *= (double)tiling->parts[part].size;
  return points;
}

static inline double warp_instructions(const Demand *demand) {
  const double *features = demand->features;
  return features[REPEATED_ARITHMETIC] + features[COMBINING] + features[ARITHMETIC] +
         features[ADDRESSING] + features[TILE_MOVES] + features[EDGES];
}

// occupancy.c
// How many blocks a multiprocessor holds at once.
int64_t resident_blocks(const Target *target, const Tiling *tiling, const Demand *demand);
void add_occupancy(const Problem *problem, const Tiling *tiling, Demand *demand);

#endif
