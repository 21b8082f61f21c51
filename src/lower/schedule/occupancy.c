// The features that follow from how many blocks run at once. They do not add up over windows.
#include "base/integer.h"
#include "lower/schedule/counting.h"

// How a launch passes through the GPU.
typedef struct {
  double resident;  // blocks that a multiprocessor has room for
  double occupancy; // their share of its threads
  double each;      // blocks for each multiprocessor, in all
  double rounds;    // times that the GPU is filled
  double turns;     // of a block's serial loops, over all its passes
} Launch;

// The driver keeps a kilobyte beside each block's own.
static int shared_bytes_taken(const Demand *demand) { return demand->shared_bytes + 1024; }

int64_t resident_blocks(const Target *target, const Tiling *tiling, const Demand *demand) {
  const int taken = demand->registers + demand->optional_registers + 4 * demand->tile_loads;
  const int64_t registers = round_up(maximum(32, minimum(taken, 168)), 8);
  // A warp's registers all come from one scheduler's share.
  const int64_t warps = target->registers / SCHEDULERS / (registers * WARP) * SCHEDULERS;
  const int64_t by_registers = warps * WARP / tiling->threads;
  const int64_t by_shared = target->shared_bytes / shared_bytes_taken(demand);
  return maximum(1, minimum(minimum(target->blocks, target->threads / tiling->threads),
                            minimum(by_registers, by_shared)));
}

// L1 has a part of its own, and what the resident blocks leave of shared memory, in large steps.
static double l1_lines(const Target *target, double shared_bytes) {
  enum { OWN = 28 << 10, STEP = 32 << 10 };
  return (OWN + STEP * (double)(int)(larger(target->shared_bytes - shared_bytes, 0) / STEP)) / LINE;
}

// What a multiprocessor waits for, one round after another.
static void add_waits(const Problem *problem, const Tiling *tiling, const Launch *launch,
                      Demand *demand) {
  const Target *target = problem->setting.target;
  double *features = demand->features;
  const double rounds = launch->rounds;
  const double trips =
      demand->resident_loads ? 1 + serial_turns(tiling) * demand->loading_passes : launch->turns;
  features[ROUND_TRIPS] = rounds * trips * (1 + problem->gathers);
  features[TURN_TRIPS] = rounds * (trips - 1);
  features[BARRIERS] =
      rounds * (demand->resident_loads + (trips - demand->resident_loads) * demand->tile_loads +
                demand->block_barriers);
  features[CLUSTER_BARRIERS] = rounds * (tiling->cluster > 1 ? problem->whole.count + 2 : 0);
  features[SHUFFLES] = rounds * demand->block_shuffles;
  features[DRAINS] = rounds * launch->turns * demand->tile_stores;
  features[WAITING_MISSES] = features[CACHED_REQUESTS] / target->multiprocessors /
                             l1_lines(target, launch->resident * shared_bytes_taken(demand));
  // A block loads, computes and stores in turn, so each of those adds to its time, even where the
  // resource has room.
  const double at_once = (double)tiling->blocks / rounds;
  features[OWN_BYTES] = features[PASSING_BYTES] / at_once;
  features[OWN_PASSES] =
      (features[SHARED_PASSES] + demand->tile_stores * demand->joined_passes) / at_once;
  features[OWN_INSTRUCTIONS] = warp_instructions(demand) / at_once;
}

// Rounds that leave part of the GPU idle.
static void add_rounds(const Launch *launch, Demand *demand) {
  double *features = demand->features;
  const double rounds = launch->rounds;
  features[IDLE_WARPS] = 1 - launch->occupancy;
  features[LAST_ROUND] = 1 / (rounds * (demand->resident_loads ? 1 : launch->turns));
  features[PART_ROUND] = whole_above(rounds) / rounds - 1;
  features[UNEVEN_BLOCKS] = smaller(whole_above(launch->each) / launch->each - 1, 8);
  features[CLUSTER_ROUNDS] = features[CLUSTERS] / rounds;
  const bool tight = rounds == 1 && launch->each > 0.75 * launch->resident;
  features[TIGHT_ROUND] = tight ? features[IDLE_WARPS] : 0;
}

// Between two turns a block has nothing in flight. That matters the more, the less a turn loads and
// the fewer other blocks there are.
static void add_turns(const Problem *problem, const Launch *launch, Demand *demand) {
  double *features = demand->features;
  const bool has_turns = launch->turns > 1, loads_in_turns = has_turns && !demand->resident_loads;
  const bool direct = loads_in_turns && !demand->tile_loads && !demand->tile_stores;
  const double running = launch->occupancy * smaller(1, launch->each / launch->resident);
  const double copied_bytes = features[TILE_COPIES] * WARP * VECTOR_BYTES;
  features[TURNS] = has_turns;
  features[THIN_TURNS] = direct ? larger(0, 1 - features[HELD_REGISTERS] * running / 12) : 0;
  features[LONELY_TURNS] = loads_in_turns ? (1 - running) * (1 - running) : 0;
  features[COPIES_IN_TURNS] = has_turns ? copied_bytes / larger(features[PASSING_BYTES], 1) : 0;
  // A turn of a scan loads only once the last has stored.
  features[SCAN_TURNS] = problem->scans ? 1 - 1 / launch->turns : 0;
}

// What later passes over a row do again.
static void add_repeats(const Problem *problem, const Tiling *tiling, const Launch *launch,
                        Demand *demand) {
  double *features = demand->features;
  const double later_passes = serial_passes(problem, tiling) - 1;
  features[REPEATED_ARITHMETIC] = later_passes > 0 ? demand->repeated_arithmetic : 0;
  // They find their rows in L2 only if those of all the running blocks fit there.
  const double held = features[REREAD_BYTES] / larger(later_passes, 1) / launch->rounds;
  features[FORGOTTEN_BYTES] =
      features[REREAD_BYTES] * larger(0, 1 - wave_bytes(problem->setting.target) / larger(held, 1));
}

// What a block loses by its size and shape.
static void add_block(const Problem *problem, const Tiling *tiling, Demand *demand) {
  const Target *target = problem->setting.target;
  double *features = demand->features;
  features[SMALL_BLOCKS] = 128.0 / tiling->threads;
  features[LARGE_BLOCKS] = (double)tiling->threads / MAX_THREADS;
  features[UNROLL] = (double)tiling_settings(tiling, tiling->roles[PART_UNROLLED]) / 64;
  features[PADDING] = 1 - problem->points / padded_points(tiling);
  // Shared memory is taken out of the L1 cache.
  features[SMALL_L1] = smaller(1, (double)target->threads / tiling->threads *
                                      shared_bytes_taken(demand) / target->shared_bytes);
  const double tiles = (double)demand->shared_bytes / DECLARED_SHARED_BYTES;
  features[RESIDENT_TILES] = demand->resident_loads ? tiles : 0;
  features[LARGE_TILES] = demand->resident_loads ? 0 : larger(0, tiles - 1);
  const double spare_bytes = larger(0, features[READ_SECTORS] * SECTOR - features[READ_BYTES]);
  features[SPARE_SECTORS] = smaller(0.5, spare_bytes / larger(features[PASSING_BYTES], 1));
}

void add_occupancy(const Problem *problem, const Tiling *tiling, Demand *demand) {
  const Target *target = problem->setting.target;
  const double resident = (double)resident_blocks(target, tiling, demand);
  const double each = (double)tiling->blocks / target->multiprocessors;
  const Launch launch = {resident, resident * tiling->threads / target->threads, each,
                         .rounds = larger(1, each / resident),
                         .turns = serial_turns(tiling) * serial_passes(problem, tiling)};
  add_repeats(problem, tiling, &launch, demand); // first, since a block waits for them
  add_waits(problem, tiling, &launch, demand);
  add_rounds(&launch, demand);
  add_turns(problem, &launch, demand);
  add_block(problem, tiling, demand);
}
