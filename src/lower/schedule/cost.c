#include "lower/schedule/cost.h"

#include "base/integer.h"
#include "lower/schedule/correction.h"
#include "lower/schedule/counting.h"

#include <math.h>
#include <string.h>

static const struct {
  Resource resource;
  double each;
} weights[COST_FEATURES] = {
#define X(NAME, resource, each) {resource, each},
    FEATURES(X)
#undef X
};

static int64_t totals_per_thread(const Tiling *tiling, const Reductions *reductions) {
  return tiling_settings(tiling,
                         tiling->roles[PART_UNROLLED] & ~tiling_parts(tiling, reductions->loops));
}

static int scratch_for(const Tiling *tiling, const Reductions *reductions) {
  const Reducers reducers = tiling_reducers(tiling, reductions);
  const bool in_warps = reducers.count == 1 || reducers.spacing * reducers.count <= WARP;
  const int bytes =
      (in_warps ? 0 : reductions->widest) + (tiling->cluster > 1 ? reductions->bytes : 0);
  return (int)totals_per_thread(tiling, reductions) * tiling->threads * bytes;
}

int scratch_bytes(const Problem *problem, const Tiling *tiling) {
  return (int)maximum(scratch_for(tiling, &problem->whole), scratch_for(tiling, &problem->partial));
}

// Adds the joining of threads' totals, which a block does `times` times.
static void add_combining(const Tiling *tiling, const Reductions *reductions, double times,
                          Demand *demand) {
  if (!reductions->count) return;
  const Reducers reducers = tiling_reducers(tiling, reductions);
  const double words = (double)totals_per_thread(tiling, reductions) * reductions->bytes / 4;
  const double span = reducers.count > 1 ? reducers.spacing * reducers.count : 1;
  const double shuffles = larger(0, log2(smaller(span, WARP) / reducers.spacing));
  const double steps = shuffles + (span > WARP ? 1 + span / larger(reducers.spacing, WARP) : 0) +
                       (tiling->cluster > 1 ? 1 + tiling->cluster : 0);
  const double warps = (double)tiling->blocks * tiling->threads / WARP;
  demand->features[COMBINING] += warps * times * 2 * words * steps;
  demand->features[SHARED_PASSES] += warps * times * words * steps;
  if (tiling->cluster > 1) demand->features[FAR_READS] += warps * words * tiling->cluster;
  demand->block_shuffles += times * shuffles;
  demand->block_barriers += times * (span > WARP ? 2 * reductions->count : 0);
  demand->registers += (int)words;
}

Demand tiling_demand(const Problem *problem, const Tiling *tiling) {
  Demand demand = {.shared_bytes = scratch_bytes(problem, tiling), .registers = 10};
  const Mask unrolled = tiling->roles[PART_UNROLLED];
  const double warps = (double)tiling->blocks * tiling->threads / WARP;
  double arithmetic = 0, decoding = 6;
  EACH (work, problem->work) {
    const Mask parts = tiling_parts(tiling, work->loops);
    const double times =
        (double)tiling_settings(tiling, parts & (unrolled | tiling->roles[PART_SERIAL]));
    arithmetic += work->instructions * times;
    demand.repeated_arithmetic += warps * work->again * times;
  }
  EACH_BIT (part, tiling->roles[PART_THREAD] | tiling->roles[PART_BLOCK])
    decoding += is_power_of_two(tiling->parts[part].size) ? 2 : 4;
  add_combining(tiling, &problem->whole,
                problem->partial.loops || problem->scans ? serial_turns(tiling) : 1, &demand);
  add_combining(tiling, &problem->partial, 1, &demand);
  // A row that is used again after its reduction stays in registers, widened.
  if (problem->whole.loops && serial_passes(problem, tiling) == 1 && problem->stores_everywhere) {
    const int row = (int)tiling_settings(tiling, unrolled) * 3 / 4;
    demand.registers += row;
    demand.optional_registers += row * (int)maximum(problem->kept - 1, 0);
  }
  if (tiling->roles[PART_SERIAL]) demand.optional_registers += 4;
  demand.features[ARITHMETIC] += warps * arithmetic;
  demand.features[ADDRESSING] = warps * decoding;
  demand.features[WARPS] = warps;
  if (tiling->tails & reducing_loops(problem))
    demand.features[GUARDS] =
        padded_points(tiling) / WARP * (problem->level_count + (problem->partial.count > 0));
  // The fewer of a scatter's points are under way at once, the more of their sectors L2 can join.
  EACH (stream, problem->streams)
    if (stream->store && stream->reads_data)
      demand.features[SCATTERED_UNROLL] = log2((double)tiling_settings(
          tiling, unrolled & tiling_parts(tiling, stream->nonlinear_loops)));
  EACH (stream, problem->streams)
    if (problem->setting.buffers[stream->buffer].staging) demand.features[STAGES] = 1;
  demand.features[CLUSTERS] = tiling->cluster > 1 ? log2(tiling->cluster) : 0;
  demand.features[UNEVEN_WARPS] =
      (double)round_up(tiling->threads, SCHEDULERS * WARP) / tiling->threads - 1;
  demand.features[BLOCKS] = (double)tiling->blocks;
  for (int loop = 0; loop < problem->loop_count; loop++)
    if (__builtin_popcountll(tiling->of_loop[loop] & tiling->roles[PART_BLOCK]) > 1)
      demand.features[GROUPED_BLOCKS] = 1;
  return demand;
}

void demand_add(Demand *restrict total, const Demand *restrict more) {
  for (int feature = 0; feature < COST_FEATURES; feature++)
    total->features[feature] += more->features[feature];
  total->sectors_needed += more->sectors_needed;
  total->least_passes += more->least_passes;
  total->shared_passes += more->shared_passes;
  total->joined_passes += more->joined_passes;
  total->shared_bytes += more->shared_bytes;
  total->registers += more->registers;
  total->optional_registers += more->optional_registers;
  total->repeated_arithmetic += more->repeated_arithmetic;
  total->block_shuffles += more->block_shuffles;
  total->block_barriers += more->block_barriers;
  total->tile_loads |= more->tile_loads;
  total->tile_stores |= more->tile_stores;
  total->resident_loads |= more->resident_loads;
  total->loading_passes = (int)maximum(total->loading_passes, more->loading_passes);
}

void demand_add_common(Demand *total, Demand *alternatives, Mask among) {
  double common[COST_FEATURES];
  memcpy(common, alternatives[next_bit(among, 0)].features, sizeof common);
  EACH_BIT (at, among)
    for (int feature = 0; feature < COST_FEATURES; feature++)
      common[feature] = smaller(common[feature], alternatives[at].features[feature]);
  EACH_BIT (at, among)
    for (int feature = 0; feature < COST_FEATURES; feature++)
      alternatives[at].features[feature] -= common[feature];
  for (int feature = 0; feature < COST_FEATURES; feature++)
    total->features[feature] += common[feature];
}

// A small problem finds much of its data in L2, where the kernels before have left it.
static double uncached_share(const Problem *problem) {
  const double bytes = problem->points * problem->bytes_per_point;
  return smaller(1, 0.4 + 0.6 * bytes / problem->setting.target->cache_bytes);
}

// How many times longer than an H100 the target takes for the same demand on a resource.
static double slowness(const Problem *problem, Resource resource) {
  const Target *fitted = &h100_target, *target = problem->setting.target;
  if (resource == DRAM)
    return uncached_share(problem) * fitted->copy_bytes_a_microsecond /
           target->copy_bytes_a_microsecond;
  if (resource >= LATENCY) return 1;
  return fitted->multiprocessors * fitted->megahertz /
         (target->multiprocessors * target->megahertz);
}

double predict(const Problem *problem, const Tiling *tiling, Demand *demand) {
  const Target *target = problem->setting.target;
  const bool spills = demand->registers > minimum(200, target->registers / tiling->threads) &&
                      tiling->roles[PART_UNROLLED];
  if (demand->shared_bytes > target->block_shared_bytes || spills) return INFINITY;
  add_occupancy(problem, tiling, demand);
  const double *features = demand->features;
  double busy[RESOURCES] = {0}, sum = 0, fourth_powers = 0;
  const double *scales = problem->scales;
  // Unrolled, the sums stay in registers.
#pragma GCC unroll COST_FEATURES
  for (int feature = 0; feature < COST_FEATURES; feature++) {
    const double cost = features[feature] * weights[feature].each;
    busy[weights[feature].resource] += scales ? cost * scales[feature] : cost;
  }
  for (int resource = 0; resource < FRICTION; resource++) {
    busy[resource] *= slowness(problem, (Resource)resource);
    const double square = busy[resource] * busy[resource];
    sum += busy[resource];
    fourth_powers += square * square;
  }
  return (sqrt(sqrt(fourth_powers)) + interference * sum) * (1 + busy[FRICTION]) / 1e6;
}

double copy_microseconds(const Problem *problem) {
  double bytes = 0;
  EACH (stream, problem->streams) bytes += stream->footprint * stream->twins;
  return bytes / problem->setting.target->copy_bytes_a_microsecond;
}

static Demand place_schedule(const Problem *problem, const Schedule *schedule, const Tiling *tiling,
                             Placement *placements) {
  Demand total = tiling_demand(problem, tiling);
  for (int index = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    Route route = ROUTE_REGISTERS;
    for (int at = 0; at < schedule->in_shared_count; at++)
      if (schedule->in_shared[at].stream == stream->twin) route = schedule->in_shared[at].route;
    if (!place_stream(problem, stream, tiling, route, &placements[index]))
      (void)place_stream(problem, stream, tiling, ROUTE_REGISTERS, &placements[index]);
    if (!stream->twins) continue;
    Traffic traffic;
    find_traffic(problem, stream, tiling, &traffic);
    const Demand demand = window_demand(stream, tiling, &traffic, &placements[index]);
    demand_add(&total, &traffic.demand);
    demand_add(&total, &demand);
  }
  return total;
}

static double corrected(const double *features, double microseconds) {
  double shares[COST_FEATURES];
  for (int feature = 0; feature < COST_FEATURES; feature++)
    shares[feature] = features[feature] * weights[feature].each /
                      (weights[feature].resource == FRICTION ? 1 : 1e6 * microseconds);
  return microseconds * correction(shares);
}

KernelCost cost_report(const Problem *problem, const Schedule *schedule, const Tiling *tiling,
                       Placement *placements, double *features) {
  const Target *target = problem->setting.target;
  Demand demand = place_schedule(problem, schedule, tiling, placements);
  const double microseconds = predict(problem, tiling, &demand);
  for (int feature = 0; feature < COST_FEATURES; feature++)
    features[feature] = demand.features[feature] * slowness(problem, weights[feature].resource);
  return (KernelCost){
      .microseconds = tiling->reviewed ? corrected(features, microseconds) : microseconds,
      .rounds = (double)tiling->blocks /
                (double)(target->multiprocessors * resident_blocks(target, tiling, &demand)),
      .sectors_needed = demand.sectors_needed,
      .sectors_touched = demand.features[READ_SECTORS] + demand.features[WRITTEN_SECTORS],
      .bank_conflict_ways =
          demand.least_passes > 0 ? demand.shared_passes / demand.least_passes : 0,
      .instructions_per_element = warp_instructions(&demand) * WARP / problem->points};
}
