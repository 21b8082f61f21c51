// The cost model's counts for one window: what its moves ask of L2, L1, the banks and the threads.
#include "base/integer.h"
#include "lower/dealing.h"
#include "lower/schedule/counting.h"
#include "lower/schedule/warps.h"

// How many elements of the stream a thread reads or writes.
static double thread_accesses(const Stream *stream, const Tiling *tiling) {
  const Mask unrolled = tiling_parts(tiling, stream->loops) & tiling->roles[PART_UNROLLED];
  return (double)tiling_settings(tiling, unrolled) * stream->accesses;
}

// An instruction asks L2 once for each line that its warp touches. So where a run takes `threads`
// threads of `bytes` each, it costs one request more for each warp that ends inside one of its
// lines.
static double cut_lines(int64_t threads, int bytes, int64_t alignment) {
  const int64_t together = minimum(threads & -threads, WARP);
  const double inside = 1 - (double)minimum(alignment, together * bytes) / LINE;
  return (double)(threads - together) / WARP * inside;
}

// A copy that bypasses L1 writes straight into the banks. It asks for half sectors apart from whole
// ones, and again wherever a line would land in two rows of the banks, the more so if its sectors
// land astride. This gives those extra requests for one row; the factors follow Hopper's counters.
static double split_requests(const Stream *stream, const Placement *placement, Footprint row) {
  int64_t shifts = row.alignment;
  EACH_BIT (part, placement->rows) shifts |= (int64_t)placement->pitches[part] * stream->bytes;
  const double span = pieces(row, VECTOR_BYTES) * VECTOR_BYTES;
  const bool has_halves = row.alignment < SECTOR || (int64_t)row.run % SECTOR;
  const double crossings = shifts % LINE == 0 ? 0 : shifts % SECTOR == 0 ? 1 : 1.7;
  return has_halves * smaller(1, (span - VECTOR_BYTES) / 40) +
         crossings * larger(span - SECTOR, 0) / LINE;
}

// The instructions of a block's warps, to deal out `per_row` items of each row and move them.
static double dealing_instructions(const Tiling *tiling, const Placement *placement, int per_row,
                                   double moving) {
  int64_t sizes[MAX_PARTS + 1] = {per_row};
  for (int at = 0; at < placement->row_count; at++)
    sizes[at + 1] = tiling->parts[placement->row_order[at]].size;
  const Dealing dealing = choose_dealing(sizes, placement->row_count + 1, tiling->threads);
  return (double)ceiling_divide(dealing.threads, WARP) *
         (moving * (double)dealing.turns + 4 * (double)dealing.decodings);
}

// Adds the filling of a tile, or its draining.
static void add_tile_move(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                          const Placement *placement, double *features) {
  const int width = placement->width, bytes = width * stream->bytes;
  const int per_row = vectors_in_row(placement->run, width, placement->skewed, stream->store);
  const double rows = traffic->moving * (double)tiling_settings(tiling, placement->rows);
  const Footprint row = {(double)placement->run * stream->bytes, 1,
                         placement->skewed ? traffic->alignment
                                           : maximum(traffic->alignment, bytes)};
  const double lines = rows * (pieces(row, LINE) + cut_lines(per_row, bytes, row.alignment));
  const int guards = 2 * __builtin_popcountll(tiling->tails & stream->loops);
  features[TILE_LINES] = lines;
  // A tile's copies ask for the rest of each line too, which is wasted if no block wants it soon.
  features[PREFETCHED_LINES] = traffic->demand.features[DISTANT_LINES] / stream->twins;
  features[TILE_MOVES] = traffic->issued * dealing_instructions(tiling, placement, per_row,
                                                                5 + guards + 6 * placement->skewed);
  if (placement->cached) {
    features[READ_REQUESTS] = features[CACHED_REQUESTS] = lines;
    features[TILE_COPIES] = rows * per_row / WARP;
  } else if (!stream->store) {
    features[READ_REQUESTS] = lines;
    features[SPLIT_REQUESTS] = rows * split_requests(stream, placement, row);
  } else {
    const double ends =
        placement->skewed * 2 * rows * (1 - (double)minimum(row.alignment, bytes / 2) / bytes);
    features[TILE_COPIES] = rows * per_row / WARP;
    features[WRITTEN_SECTORS] = traffic->moving * traffic->sectors + ends;
    features[PARTIAL_SECTORS] = traffic->moving * traffic->partial_sectors + ends;
    features[WRITTEN_LINES] = lines + ends;
    if (placement->skewed)
      features[EDGES] =
          traffic->issued *
          dealing_instructions(tiling, placement, threads_for_row_end(width), 20 + guards);
  }
}

static Demand shared_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                            const Placement *placement) {
  Demand demand = {.shared_bytes = tile_bytes(stream, placement) * stream->twins,
                   .tile_loads = !stream->store && !traffic->resides,
                   .tile_stores = stream->store};
  double *features = demand.features;
  const int joined = placement->joined;
  const double warps = traffic->used * tiling->threads / WARP;
  const double accesses = warps * thread_accesses(stream, tiling) / (double)joined;
  demand.least_passes = accesses * larger(1, (double)joined * stream->bytes / 4);
  const double ways = tiling->reviewed ? mean_ways(stream, tiling, placement) : placement->ways;
  features[SHARED_PASSES] = demand.shared_passes = accesses * ways;
  // An element that is narrower than a register has to be picked out of its vector.
  features[ARITHMETIC] = accesses * (joined > 1 && stream->bytes < 4 ? 1 + joined / 2.0 : 1);
  if (!stream->store && stream->bytes < 4)
    demand.joined_passes = accesses * (joined - 1) * ways * stream->twins;
  // What a later pass needs of a tile is kept in registers.
  if (stream->passes > 1 && !tiling->roles[PART_SERIAL])
    demand.registers = (int)thread_accesses(stream, tiling) * stream->twins;
  features[ADDRESSING] = warps * 2 * placement->row_count;
  add_tile_move(stream, tiling, traffic, placement, features);
  return demand;
}

// A footprint takes the first warp for all. Later ones may also break off one run and begin the
// next.
static Touched guess_touched(const Stream *stream, const Tiling *tiling, const Walk *walk,
                             int bytes) {
  const Footprint warp = footprint(stream, walk, smaller(WARP, working_threads(tiling)), bytes);
  const int64_t threads = threads_in_run(walk, bytes);
  const double breaks = threads < WARP ? WARP * cut_lines(threads, bytes, warp.alignment)
                                       : (double)(WARP - minimum(threads & -threads, WARP));
  return (Touched){pieces(warp, LINE) + breaks / (double)threads, pieces(warp, SECTOR),
                   partial_sectors(warp, WARP * bytes)};
}

static Demand direct_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                            const Placement *placement) {
  const int bytes = placement->width * stream->bytes, vectors = placement->slots / placement->width;
  Demand demand = {.registers =
                       stream->store ? 0 : vectors * (int)maximum(bytes / 4, 1) * stream->twins};
  double *features = demand.features;
  const Touched each = tiling->reviewed ? mean_touched(stream, tiling, placement)
                                        : guess_touched(stream, tiling, &traffic->walk, bytes);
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
  const double lines = moves * each.lines, sectors = moves * each.sectors;
  if (stream->store) {
    features[WRITTEN_SECTORS] = sectors;
    features[PARTIAL_SECTORS] = moves * each.partial_sectors;
    features[WRITTEN_LINES] = lines;
    return demand;
  }
  // What stays the same through a serial loop is widened once, before it.
  const Mask serial = tiling->roles[PART_SERIAL];
  if (serial && !(serial & tiling_parts(tiling, stream->loops)))
    demand.optional_registers = (int)(thread_accesses(stream, tiling) * 3 / 4) * stream->twins;
  features[HELD_REGISTERS] = (double)demand.registers / stream->twins;
  features[DIRECT_READ_LINES] = features[READ_LINES] = lines;
  // L1 has the sectors that the block has asked for before, and all of a small operand.
  if (stream->footprint > 1 << 16)
    features[READ_REQUESTS] = features[CACHED_REQUESTS] =
        larger(traffic->moving * traffic->lines,
               lines * smaller(1, traffic->moving * traffic->sectors / sectors));
  if (stream->major)
    features[REREAD_SECTORS] = larger(0, sectors - traffic->moving * traffic->sectors);
  return demand;
}

Demand window_demand(const Stream *stream, const Tiling *tiling, const Traffic *traffic,
                     const Placement *placement) {
  Demand demand =
      (placement->shared ? shared_demand : direct_demand)(stream, tiling, traffic, placement);
  scale_by_twins(stream, &demand);
  return demand;
}

bool tile_splits_requests(const Demand *demand) {
  return demand->features[SPLIT_REQUESTS] > demand->features[READ_REQUESTS] / 8;
}
