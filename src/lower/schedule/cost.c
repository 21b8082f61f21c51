#include "lower/schedule/cost.h"

#include "base/integer.h"

#include <math.h>

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times on an H100.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.24)                                                                        \
  X(WRITTEN_BYTES, DRAM, 0.305)                                                                    \
  X(BLOCK_READ_RUNS, DRAM, 3.12)                                                                   \
  X(BLOCK_WRITTEN_RUNS, DRAM, 2.19)                                                                \
  X(BURST_READ_RUNS, DRAM, 3.9)                                                                    \
  X(BURST_WRITTEN_RUNS, DRAM, 14.6)                                                                \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 10.8)                                                             \
  X(READ_SECTORS, L2_CACHE, 3.33)                                                                  \
  X(WRITTEN_SECTORS, L2_CACHE, 2.33)                                                               \
  X(PARTIAL_SECTORS, L2_CACHE, 4.16)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 10.9)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.327)                                                               \
  X(READ_LINES, L1_CACHE, 1.67)                                                                    \
  X(TILE_LINES, L1_CACHE, 8.9)                                                                     \
  X(SHARED_PASSES, L1_CACHE, 2.31)                                                                 \
  X(ARITHMETIC, ISSUE, 1.14)                                                                       \
  X(ADDRESSING, ISSUE, 1.54)                                                                       \
  X(TILE_MOVES, ISSUE, 1.46)                                                                       \
  X(EDGES, ISSUE, 1.24)                                                                            \
  X(ROUND_TRIPS, LATENCY, 484000)                                                                  \
  X(BARRIERS, LATENCY, 191000)                                                                     \
  X(THREAD_INSTRUCTIONS, LATENCY, 3280)                                                            \
  X(BLOCKS, LATENCY, 150)                                                                          \
  X(DRAINS, LATENCY, 736000)                                                                       \
  X(DIRECT_WRITTEN_BYTES, DRAM, 0.0106)                                                            \
  X(DIRECT_READ_LINES, DRAM, 1.27)                                                                 \
  X(FEW_BLOCKS, FRICTION, 0.0889)                                                                  \
  X(SMALL_BLOCKS, FRICTION, 0.0273)                                                                \
  X(UNROLL, FRICTION, 0.0426)                                                                      \
  X(TILE_LOADS, FRICTION, 0.0295)                                                                  \
  X(SMALL_L1, FRICTION, 0.0345)                                                                    \
  X(LAST_ROUND, FRICTION, 0.368)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.03)                                                                  \
  X(IDLE_WARPS, FRICTION, 0.0196)                                                                  \
  X(PADDING, FRICTION, 0.0309)                                                                     \
  X(TILE_STORES, FRICTION, 0.00928)

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

static const struct {
  Resource resource;
  double each;
} weights[COST_FEATURES] = {
#define X(NAME, resource, each) {resource, each},
    FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0199;

enum { SECTOR = 32, LINE = 128, DRAM_GRAIN = 64 };

// The search calls these very often, and libm's are not inlined.
static double smaller(double a, double b) { return a < b ? a : b; }
static double larger(double a, double b) { return a > b ? a : b; }
static double whole_above(double x) {
  const double below = x < 0x1p52 ? (double)(int64_t)x : x;
  return below + (below < x);
}

// ---- Footprints ----

// Equal runs of bytes, each starting on a multiple of `alignment`.
typedef struct {
  double run, runs;
  int64_t alignment;
} Footprint;

static void walk_of(const Stream *stream, const Tiling *tiling, Walk *walk) {
  walk->count = walk->unrolled_count = 0;
  for (int part = 0; part < tiling->count; part++) {
    const TilingPart *own = &tiling->parts[part];
    const uint64_t bytes =
        (uint64_t)stream->strides[own->loop] * (uint64_t)own->weight * (uint64_t)stream->bytes;
    const uint64_t bits = has(stream->nonlinear_loops, own->loop) && bytes < SECTOR
                              ? bytes | (uint64_t)stream->bytes
                              : bytes;
    struct Stride *last = &walk->strides[walk->count > 0 ? walk->count - 1 : 0];
    if (own->role != PART_UNROLLED && walk->count > walk->unrolled_count &&
        last->bytes * last->size == (double)bytes)
      last->size *= (double)own->size;
    else
      walk->strides[walk->count++] =
          (struct Stride){(double)bytes, (double)own->size, (int64_t)(bits % LINE)};
    walk->unrolled_count += own->role == PART_UNROLLED;
  }
}

// What the first `threads` threads touch: with all that is unrolled, or in one instruction that
// moves `run` bytes.
static Footprint footprint(const Stream *stream, const Walk *walk, double threads, double run) {
  struct Stride taken[MAX_PARTS];
  int count = 0;
  Footprint result = {run > 0 ? run : (double)((stream->spread + 1) * stream->bytes), 1, LINE};
  int64_t start = stream->start;
  for (int at = 0; at < walk->count; at++) {
    struct Stride stride = walk->strides[at];
    const bool is_unrolled = at < walk->unrolled_count;
    const double size = is_unrolled             ? (run > 0 ? 1 : stride.size)
                        : threads < stride.size ? threads
                                                : stride.size;
    if (!is_unrolled) threads = threads < stride.size ? 1 : threads / stride.size;
    if (size < stride.size && !(is_unrolled && stride.bytes < SECTOR))
      result.alignment |= stride.alignment * (size == whole_above(size) ? (int64_t)size % LINE : 1);
    if (size <= 1 || stride.bytes == 0) continue;
    stride.size = size;
    int to = count++;
    for (; to > 0 && taken[to - 1].bytes > stride.bytes; to--) taken[to] = taken[to - 1];
    taken[to] = stride;
  }
  for (int at = 0; at < count; at++) {
    if (taken[at].bytes < result.run + SECTOR) {
      result.run += taken[at].bytes * (taken[at].size - 1);
    } else {
      result.runs *= taken[at].size;
      result.alignment |= taken[at].alignment;
    }
  }
  // A reversed row starts at its far end.
  if (stream->linear[stream->order[0]] < 0) start += stream->spread + 1;
  result.alignment |= start % LINE * stream->bytes;
  result.alignment &= -result.alignment;
  return result;
}

// How many aligned pieces of `grain` bytes it touches, on average.
static double pieces(Footprint footprint, int grain) {
  const double alignment = (double)minimum(footprint.alignment, grain);
  return footprint.runs * ((whole_above(footprint.run / alignment) - 1) * alignment / grain + 1);
}

// The sectors that it touches without filling them, if `bytes` of it are real.
static double partial_sectors(Footprint footprint, double bytes) {
  const double touched = pieces(footprint, SECTOR);
  const double missing = 2 * (touched - bytes / SECTOR);
  return missing < 0 ? 0 : missing < touched ? missing : touched;
}

// ---- Windows ----

static double serial_turns(const Tiling *tiling) {
  return (double)tiling_settings(tiling, tiling->roles[PART_SERIAL]);
}

// A serial loop reads its windows once for each reduction in a row, and once more to store.
static double serial_passes(const Problem *problem, const Tiling *tiling) {
  if (!tiling->roles[PART_SERIAL]) return 1;
  return problem->level_count + ((problem->streams.items->loops & problem->reducing) != 0);
}

static double working_threads(const Tiling *tiling) {
  return tiling->flat ? tiling->threads : (double)tiling->items;
}

static double padded_points(const Tiling *tiling) {
  double points = 1;
  for (int part = 0; part < tiling->count; part++) points *= (double)tiling->parts[part].size;
  return points;
}

// A sector is fetched once for each wave that touches it, and DRAM is fastest on long runs of what
// is asked for at one time.
static void add_dram(const Problem *problem, const Stream *stream, const Walk *walk,
                     double unrolled, Demand *demand) {
  const Target *target = problem->setting.target;
  double *bytes = &demand->features[stream->store ? WRITTEN_BYTES : READ_BYTES];
  *bytes = stream->footprint;
  if (stream->footprint < target->cached_bytes && !stream->store) return;
  const double all = problem->points / unrolled, thread_bytes = unrolled * problem->bytes_per_point;
  const double cached = smaller(target->wave_bytes / thread_bytes, all),
               flying = smaller(target->burst_bytes / thread_bytes, all);
  *bytes = larger(*bytes, all / cached * pieces(footprint(stream, walk, cached, 0), DRAM_GRAIN) *
                              DRAM_GRAIN);
  demand->features[stream->store ? BURST_WRITTEN_RUNS : BURST_READ_RUNS] =
      all / flying * footprint(stream, walk, flying, 0).runs;
}

static void scale_by_twins(const Stream *stream, Demand *demand) {
  for (int feature = 0; stream->twins > 1 && feature < COST_FEATURES; feature++)
    demand->features[feature] *= stream->twins;
}

void find_traffic(const Problem *problem, const Stream *stream, const Tiling *tiling,
                  Traffic *traffic) {
  Demand *demand = &traffic->demand;
  *demand = (Demand){.sectors_needed = stream->footprint * stream->twins / SECTOR};
  walk_of(stream, tiling, &traffic->walk);
  const bool serial = tiling_parts(tiling, stream->loops) & tiling->roles[PART_SERIAL];
  const double passes = stream->store ? 1 : serial_passes(problem, tiling);
  traffic->issued = (double)tiling->blocks * (serial ? serial_turns(tiling) * passes : 1);
  traffic->moving = traffic->issued * problem->points / padded_points(tiling);

  add_dram(problem, stream, &traffic->walk,
           (double)tiling_settings(tiling, tiling->roles[PART_UNROLLED]), demand);
  const Footprint block = footprint(stream, &traffic->walk, working_threads(tiling), 0);
  traffic->sectors = pieces(block, SECTOR);
  traffic->lines = pieces(block, LINE);
  traffic->partial_sectors = partial_sectors(block, block.run * block.runs);
  if (stream->footprint >= problem->setting.target->cached_bytes)
    demand->features[stream->store ? BLOCK_WRITTEN_RUNS : BLOCK_READ_RUNS] =
        traffic->moving * block.runs;
  if (stream->store)
    demand->features[BLOCK_PARTIAL_SECTORS] = traffic->moving * traffic->partial_sectors;
  else
    demand->features[READ_SECTORS] = traffic->moving * traffic->sectors;
  scale_by_twins(stream, demand);
}

// How many elements of the stream a thread reads or writes.
static double thread_accesses(const Stream *stream, const Tiling *tiling) {
  const Mask unrolled = tiling_parts(tiling, stream->loops) & tiling->roles[PART_UNROLLED];
  return (double)tiling_settings(tiling, unrolled) * stream->accesses;
}

static Demand shared_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                            const Placement *placement) {
  Demand demand = {.shared_bytes = placement->slots * stream->bytes * stream->twins,
                   .tile_loads = !stream->store,
                   .tile_stores = stream->store};
  double *features = demand.features;
  // The compiler joins a thread's accesses to neighbouring slots where it knows them aligned.
  int64_t joined = 1;
  EACH_BIT (part, placement->skewed ? 0 : placement->columns & tiling->roles[PART_UNROLLED])
    if (magnitude(part_coefficient(stream, tiling, part)) == joined)
      joined *= tiling->parts[part].size;
  joined = minimum(joined & -joined, placement->width);

  const double warps = traffic->issued * tiling->threads / WARP, moving = traffic->moving;
  const double accesses = warps * thread_accesses(stream, tiling) / (double)joined;
  const double rows = (double)tiling_settings(tiling, placement->rows);
  const int overhang = placement->skewed ? placement->width - 1 : 0;
  const double vectors = rows * (double)ceiling_divide(placement->run + overhang, placement->width);
  const double decoding = 3 * placement->row_count, ends = 2 * rows * placement->skewed;
  demand.least_passes =
      accesses * smaller(placement->ways, larger(1, (double)joined * stream->bytes / 4));
  features[SHARED_PASSES] = demand.shared_passes = accesses * placement->ways;
  features[TILE_LINES] = moving * larger(traffic->lines, vectors * VECTOR_BYTES / LINE);
  features[ADDRESSING] = accesses + warps * 2 * placement->row_count;
  features[TILE_MOVES] =
      warps * whole_above(vectors / tiling->threads) * (8 + decoding + 6 * placement->skewed);
  if (!stream->store) return demand;
  features[WRITTEN_SECTORS] = moving * (traffic->sectors + ends);
  features[PARTIAL_SECTORS] = moving * (traffic->partial_sectors + ends);
  features[WRITTEN_LINES] = moving * (traffic->lines + ends);
  if (placement->skewed)
    features[EDGES] =
        warps * whole_above(rows * placement->width / tiling->threads) * (20 + decoding);
  return demand;
}

static Demand direct_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                            const Placement *placement) {
  const int bytes = placement->width * stream->bytes, vectors = placement->slots / placement->width;
  Demand demand = {.registers =
                       stream->store ? 0 : vectors * (int)maximum(bytes / 4, 1) * stream->twins};
  double *features = demand.features;
  const Footprint warp =
      footprint(stream, &traffic->walk, smaller(WARP, working_threads(tiling)), bytes);
  const double moves = traffic->moving * working_threads(tiling) / WARP * vectors;
  const int rows = placement->slots / placement->run;
  const int per_row =
      1 + __builtin_popcountll(tiling->tails & stream->loops) + (stream->nonlinear.count > 0);
  const int terms =
      __builtin_popcountll(tiling_parts(tiling, stream->loops) & ~tiling->roles[PART_UNROLLED]);
  const double packing =
      stream->bytes < 4 && placement->width > 1 ? thread_accesses(stream, tiling) / 2 : 0;
  features[ADDRESSING] =
      traffic->issued * tiling->threads / WARP * (vectors + rows * per_row + packing + 2 + terms);
  if (stream->store) {
    features[WRITTEN_SECTORS] = moves * pieces(warp, SECTOR);
    features[PARTIAL_SECTORS] = moves * partial_sectors(warp, WARP * bytes);
    features[WRITTEN_LINES] = moves * pieces(warp, LINE);
    features[DIRECT_WRITTEN_BYTES] = stream->footprint;
    return demand;
  }
  features[DIRECT_READ_LINES] = features[READ_LINES] = moves * pieces(warp, LINE);
  if (stream->major)
    features[REREAD_SECTORS] =
        larger(0, moves * pieces(warp, SECTOR) - traffic->moving * traffic->sectors);
  return demand;
}

Demand window_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                     const Placement *placement) {
  Demand demand =
      (placement->shared ? shared_demand : direct_demand)(stream, tiling, traffic, placement);
  scale_by_twins(stream, &demand);
  return demand;
}

// ---- The whole nest ----

static int64_t results_per_thread(const Problem *problem, const Tiling *tiling) {
  return tiling_settings(tiling,
                         tiling->roles[PART_UNROLLED] & ~tiling_parts(tiling, problem->reducing));
}

int scratch_bytes(const Problem *problem, const Tiling *tiling) {
  if (tiling->reducers == 1 || tiling->spacing * tiling->reducers <= WARP) return 0;
  return (int)results_per_thread(problem, tiling) * tiling->threads * problem->accumulator_bytes;
}

Demand tiling_demand(const Problem *problem, const Tiling *tiling) {
  Demand demand = {.shared_bytes = scratch_bytes(problem, tiling), .registers = 10};
  const Mask unrolled = tiling->roles[PART_UNROLLED];
  const double warps = (double)tiling->blocks * tiling->threads / WARP;
  double arithmetic = 0, decoding = 6;
  EACH (work, problem->work) {
    const Mask parts = tiling_parts(tiling, work->loops);
    arithmetic += work->instructions *
                  (double)tiling_settings(tiling, parts & (unrolled | tiling->roles[PART_SERIAL]));
  }
  EACH_BIT (part, tiling->roles[PART_THREAD] | tiling->roles[PART_BLOCK])
    decoding += is_power_of_two(tiling->parts[part].size) ? 2 : 4;
  if (problem->reducing) {
    const double results = (double)(results_per_thread(problem, tiling) * problem->reductions);
    const double steps =
        log2(tiling->reducers) +
        (demand.shared_bytes ? (double)tiling->reducers * tiling->spacing / WARP : 0);
    arithmetic += 2 * results * steps;
    demand.features[SHARED_PASSES] = warps * results * steps;
    demand.registers += (int)results * problem->accumulator_bytes / 4;
    // A row that is used again after its reduction stays in registers, widened.
    if (!tiling->roles[PART_SERIAL] && (problem->streams.items->loops & problem->reducing))
      demand.registers += (int)tiling_settings(tiling, unrolled) * 3 / 4;
  }
  demand.features[ARITHMETIC] = warps * arithmetic;
  demand.features[ADDRESSING] = warps * decoding;
  demand.features[BLOCKS] = (double)tiling->blocks;
  return demand;
}

void demand_add(Demand *restrict total, const Demand *restrict more) {
  for (int feature = 0; feature < COST_FEATURES; feature++)
    total->features[feature] += more->features[feature];
  total->sectors_needed += more->sectors_needed;
  total->least_passes += more->least_passes;
  total->shared_passes += more->shared_passes;
  total->shared_bytes += more->shared_bytes;
  total->registers += more->registers;
  total->tile_loads |= more->tile_loads;
  total->tile_stores |= more->tile_stores;
}

static double warp_instructions(const Demand *demand) {
  const double *features = demand->features;
  return features[ARITHMETIC] + features[ADDRESSING] + features[TILE_MOVES] + features[EDGES];
}

// How many blocks a multiprocessor holds at once.
static int64_t resident_blocks(const Target *target, const Tiling *tiling, const Demand *demand) {
  const int64_t registers = round_up(maximum(32, minimum(demand->registers, 128)), 8);
  const int64_t by_registers = target->registers / (registers * tiling->threads);
  const int64_t by_shared = target->shared_bytes / (demand->shared_bytes + 1024);
  return maximum(1, minimum(minimum(target->blocks, target->threads / tiling->threads),
                            minimum(by_registers, by_shared)));
}

double predict(const Problem *problem, const Tiling *tiling, Demand *demand) {
  const Target *target = problem->setting.target;
  const bool spills = demand->registers > minimum(160, target->registers / tiling->threads) &&
                      tiling->roles[PART_UNROLLED];
  if (demand->shared_bytes > MAX_SHARED_BYTES || spills) return INFINITY;
  double *features = demand->features;
  const double blocks = (double)tiling->blocks,
               turns = serial_turns(tiling) * serial_passes(problem, tiling);
  const double resident = (double)resident_blocks(target, tiling, demand);
  const double rounds = larger(1, blocks / (target->multiprocessors * resident));
  const int combines = scratch_bytes(problem, tiling) ? 2 * problem->reductions : 0;
  features[ROUND_TRIPS] = rounds * turns;
  features[BARRIERS] = rounds * (turns * demand->tile_loads + combines);
  features[DRAINS] = rounds * turns * demand->tile_stores;
  features[THREAD_INSTRUCTIONS] =
      rounds * warp_instructions(demand) * WARP / (blocks * tiling->threads);
  // Few blocks overlap their phases badly, and shared memory is taken out of the L1 cache.
  features[FEW_BLOCKS] = 1 / resident;
  features[SMALL_BLOCKS] = 128.0 / tiling->threads;
  features[UNROLL] = (double)tiling_settings(tiling, tiling->roles[PART_UNROLLED]) / 64;
  features[TILE_LOADS] = demand->tile_loads;
  features[SMALL_L1] = smaller(1, (double)target->threads / tiling->threads *
                                      (demand->shared_bytes + 1024) / target->shared_bytes);
  features[LAST_ROUND] = 1 / rounds;
  features[LARGE_BLOCKS] = (double)tiling->threads / MAX_THREADS;
  features[IDLE_WARPS] = 1 - resident * tiling->threads / target->threads;
  features[PADDING] = 1 - problem->points / padded_points(tiling);
  features[TILE_STORES] = demand->tile_stores;

  double busy[RESOURCES] = {0}, sum = 0, fourth_powers = 0;
  const double *scales = problem->setting.options.scales;
  // Unrolled, the sums stay in registers.
#pragma GCC unroll COST_FEATURES
  for (int feature = 0; feature < COST_FEATURES; feature++) {
    const double cost = features[feature] * weights[feature].each;
    busy[weights[feature].resource] += scales ? cost * scales[feature] : cost;
  }
  for (int resource = 0; resource < FRICTION; resource++) {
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

KernelCost cost_report(const Problem *problem, const Tiling *tiling, Demand *demand) {
  return (KernelCost){
      .microseconds = predict(problem, tiling, demand),
      .sectors_needed = demand->sectors_needed,
      .sectors_touched = demand->features[READ_SECTORS] + demand->features[WRITTEN_SECTORS],
      .bank_conflict_ways =
          demand->least_passes > 0 ? demand->shared_passes / demand->least_passes : 0,
      .instructions_per_element = warp_instructions(demand) * WARP / problem->points};
}
