// The cost model's counts for one stream: what its window asks of DRAM, the caches and the banks.
#include "base/integer.h"
#include "lower/schedule/counting.h"

// What stays in L2 however it is read.
static double cached_bytes(const Target *target) { return 0.16 * target->cache_bytes; }
// About what is in flight at once: a microsecond's worth.
static double burst_bytes(const Target *target) { return target->copy_bytes_a_microsecond; }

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

static double working_threads(const Tiling *tiling) {
  return tiling->flat ? tiling->threads : (double)tiling->items;
}

// A sector is fetched once for each wave that touches it, and DRAM is fastest on long runs of what
// is asked for at one time.
static void add_dram(const Problem *problem, const Stream *stream, const Walk *walk,
                     double unrolled, Demand *demand) {
  const Target *target = problem->setting.target;
  double *bytes = &demand->features[stream->store ? WRITTEN_BYTES : READ_BYTES];
  *bytes = stream->footprint;
  if (stream->footprint < cached_bytes(target) && !stream->store) return;
  const double all = problem->points / unrolled, thread_bytes = unrolled * problem->bytes_per_point;
  const double cached = smaller(wave_bytes(target) / thread_bytes, all),
               flying = smaller(burst_bytes(target) / thread_bytes, all);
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
  const double passes = serial_passes(problem, tiling) > 1 ? stream->passes : 1;
  traffic->issued = (double)tiling->blocks * (serial ? serial_turns(tiling) * passes : 1);
  traffic->moving = traffic->issued * problem->points / padded_points(tiling);

  if (stream->store && store_is_partial(problem->body, stream->store))
    demand->features[PARTIAL_BYTES] =
        stream->footprint * (double)tiling_settings(tiling, tiling_partial_parts(problem, tiling));
  else
    add_dram(problem, stream, &traffic->walk,
             (double)tiling_settings(tiling, tiling->roles[PART_UNROLLED]), demand);
  if (serial && stream->major) demand->features[REREAD_BYTES] = (passes - 1) * stream->footprint;
  const Footprint block = footprint(stream, &traffic->walk, working_threads(tiling), 0);
  traffic->sectors = pieces(block, SECTOR);
  traffic->lines = pieces(block, LINE);
  traffic->partial_sectors = partial_sectors(block, block.run * block.runs);
  if (stream->footprint >= cached_bytes(problem->setting.target))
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
  features[BANK_REPLAYS] = demand.shared_passes - demand.least_passes;
  features[TILE_LINES] = moving * larger(traffic->lines, vectors * VECTOR_BYTES / LINE);
  features[ARITHMETIC] = accesses;
  // What a later pass needs of a tile is kept in registers.
  if (stream->passes > 1 && !tiling->roles[PART_SERIAL])
    demand.registers = (int)thread_accesses(stream, tiling) * stream->twins;
  features[ADDRESSING] = warps * 2 * placement->row_count;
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
  features[DIRECT_MOVES] = moves;
  features[NARROW_BYTES] = stream->major ? stream->footprint * larger(0, 8.0 / bytes - 1) / 4 : 0;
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
