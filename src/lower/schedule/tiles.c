// Candidates in which a block takes a tile that gives every stream a run of neighbouring bytes.
#include "lower/schedule/cost.h"
#include "lower/schedule/proposer.h"

#include <math.h>

enum { MAX_ROUNDS = 8, LEAST_GROUP_BYTES = 1 << 19, MOST_GROUP_BYTES = 16 << 20 };

// The bytes of the stream that lie together in the tile, and the loop that would lengthen them.
static double tile_run(const Problem *problem, const Stream *stream, const int64_t *tile,
                       int *grow) {
  double run = (double)stream->spread + 1;
  *grow = -1;
  for (int at = 0; at < problem->loop_count && *grow < 0; at++) {
    const int loop = stream->order[at];
    const double stride = (double)stream->strides[loop];
    if (stride == 0 || (stride - run) * stream->bytes >= 64) break;
    run += stride * (double)(tile[loop] - 1);
    if (tile[loop] < problem->sizes[loop]) *grow = loop;
  }
  return run * stream->bytes;
}

// Doubles the run of the stream that suffers most from short ones.
static bool grow_tile(const Problem *problem, int64_t *tile, double store_weight) {
  double worst = 0;
  int chosen = -1;
  EACH (stream, problem->streams) {
    int loop;
    if (!stream->major || !stream->twins) continue;
    const double run = tile_run(problem, stream, tile, &loop);
    const double suffering =
        stream->footprint * stream->twins * (stream->store ? store_weight : 1) / run;
    if (loop < 0 || suffering <= worst) continue;
    worst = suffering;
    chosen = loop;
  }
  for (int at = 0; at < problem->loop_count && chosen < 0; at++) {
    const int loop = problem->streams.items->order[at];
    if (tile[loop] < problem->sizes[loop]) chosen = loop;
  }
  if (chosen < 0) return false;
  const int64_t size = problem->sizes[chosen], doubled = 2 * tile[chosen];
  tile[chosen] = size <= 3 || size - doubled <= doubled / 4 ? size : doubled;
  return true;
}

// An extent near `wanted` that leaves little or no tail, and keeps rows as aligned as they are.
static int64_t settle_extent(const Proposer *proposer, int64_t size, int64_t wanted) {
  if (wanted >= size) return size;
  if (size % wanted == 0 || size >= 8 * wanted || proposer->steady) return wanted;
  const int64_t grain = minimum(size & -size, minimum(VECTOR_BYTES, maximum(wanted / 4, 1)));
  return round_up(even_part(size, wanted + wanted / 4), grain);
}

static int64_t tile_points(const Problem *problem, const int64_t *extents) {
  int64_t points = 1;
  for (int loop = 0; loop < problem->loop_count; loop++) points *= extents[loop];
  return points;
}

// Lays `threads` over the tile in the splitting's order; the rest is unrolled.
static Splitting lay_threads(const Problem *problem, Splitting splitting, const int64_t *tile,
                             int64_t threads) {
  int64_t inside = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting.order[at];
    Split *split = &splitting.splits[loop];
    const int64_t count = ceiling_divide(tile[loop], split->inner);
    const int64_t room = maximum((threads + threads / 4) / inside, 1);
    int64_t part = minimum(count, room);
    while (count % part && 3 * (part - 1) >= 2 * minimum(count, room)) part--;
    split->thread = count % part ? even_part(count, room) : part;
    split->outer = ceiling_divide(count, split->thread);
    inside *= split->thread;
  }
  return splitting;
}

// Groups blocks into a tile of tiles, of about `bytes`, in which every stream has long runs.
static Splitting group_blocks(const Problem *problem, Splitting splitting, int bytes) {
  int64_t tile[MAX_LOOPS], group[MAX_LOOPS];
  for (int loop = 0; loop < problem->loop_count; loop++) {
    const Split *split = &splitting.splits[loop];
    group[loop] = tile[loop] = split->inner * split->thread * split->outer;
  }
  while ((double)tile_points(problem, group) * problem->bytes_per_point < bytes &&
         grow_tile(problem, group, 1))
    ;
  for (int loop = 0; loop < problem->loop_count; loop++) {
    const int64_t blocks = ceiling_divide(problem->sizes[loop], tile[loop]);
    const int64_t wanted = ceiling_divide(group[loop], tile[loop]);
    int64_t part = wanted;
    for (int64_t other = (2 * wanted + 2) / 3; other <= 3 * wanted / 2; other++)
      if (round_up(blocks, other) < round_up(blocks, part)) part = other;
    splitting.splits[loop].group = minimum(part, blocks);
  }
  return splitting;
}

typedef struct {
  int64_t extents[MAX_LOOPS];
  int outline;
  int group_bytes; // 0 leaves the blocks ungrouped
  double microseconds;
} Tile;

// Offers the tile with each fitting number of threads, and keeps it in `best` if it is faster.
static void try_tile(const Proposer *proposer, Tile tile, Tile *best) {
  const Problem *problem = proposer->problem;
  const int64_t points = tile_points(problem, tile.extents);
  // A point that stores a row of columns is enough for a thread.
  const Stream *store = problem->streams.items;
  const bool wide = store->accesses * store->bytes >= 32;
  for (int64_t threads = USUAL_THREADS / (wide ? 4 : 2); threads <= MAX_THREADS; threads *= 2) {
    const int64_t bytes = points / threads * store->bytes * store->accesses;
    const bool fitting = points >= 3 * threads && bytes >= 12 && bytes <= 160;
    if (!(fitting || (wide && points == threads)) || points > threads * proposer->most_unroll)
      continue;
    Splitting splitting =
        lay_threads(problem, proposer->outlines[tile.outline], tile.extents, threads);
    if (tile.group_bytes > 0) splitting = group_blocks(problem, splitting, tile.group_bytes);
    tile.microseconds = offer(proposer, &splitting);
    if (tile.microseconds < best->microseconds) *best = tile;
  }
}

static void try_with_every_outline(const Proposer *proposer, Tile tile, Tile *best) {
  for (tile.outline = 0; tile.outline < proposer->outline_count; tile.outline++)
    try_tile(proposer, tile, best);
}

// The extent some steps larger or smaller. The steps go 1, 2, 3, 4, 6, 8, 12 and so on.
static int64_t step_extent(const Proposer *proposer, int64_t size, int64_t extent, int steps) {
  const double wanted = (double)extent * pow(2, steps / 2.0);
  const double power = exp2(floor(log2(wanted * 8 / 7)));
  const double near = wanted >= 1.23 * power ? 1.5 * power : power;
  return settle_extent(proposer, size, maximum((int64_t)near, 1));
}

// Grows one extent, shrinks another, or both.
static void try_neighbours(const Proposer *proposer, const Tile from, Tile *best) {
  const Problem *problem = proposer->problem;
  for (int steps = 1; steps <= 2; steps++)
    for (int grown = -1; grown < problem->loop_count; grown++)
      for (int shrunk = -1; shrunk < problem->loop_count; shrunk++) {
        if (grown == shrunk || (grown >= 0 && from.extents[grown] == problem->sizes[grown]) ||
            (shrunk >= 0 && from.extents[shrunk] == 1))
          continue;
        Tile tile = from;
        if (grown >= 0)
          tile.extents[grown] =
              step_extent(proposer, problem->sizes[grown], from.extents[grown], steps);
        if (shrunk >= 0)
          tile.extents[shrunk] =
              step_extent(proposer, problem->sizes[shrunk], from.extents[shrunk], -steps);
        try_tile(proposer, tile, best);
      }
}

// Moves to the best neighbouring tile or grouping for as long as that gains.
static void climb(const Proposer *proposer, Tile best) {
  for (int round = 0; round < MAX_ROUNDS; round++) {
    const double before = best.microseconds;
    Tile grouped = best;
    for (grouped.group_bytes = LEAST_GROUP_BYTES; grouped.group_bytes <= MOST_GROUP_BYTES;
         grouped.group_bytes *= 2)
      try_tile(proposer, grouped, &best);
    try_neighbours(proposer, best, &best);
    try_with_every_outline(proposer, best, &best);
    if (best.microseconds > 0.995 * before) return;
  }
}

void propose_tiles(const Proposer *proposer, bool may_climb) {
  const Problem *problem = proposer->problem;
  Tile best = {.microseconds = INFINITY};
  for (double store_weight = 0.9; store_weight < 4; store_weight *= 4) {
    int64_t wanted[MAX_LOOPS];
    Tile tile = {0};
    for (int loop = 0; loop < problem->loop_count; loop++) wanted[loop] = 1;
    while (grow_tile(problem, wanted, store_weight)) {
      for (int loop = 0; loop < problem->loop_count; loop++)
        tile.extents[loop] = settle_extent(proposer, problem->sizes[loop], wanted[loop]);
      if (tile_points(problem, tile.extents) > MAX_THREADS * proposer->most_unroll) break;
      try_with_every_outline(proposer, tile, &best);
    }
  }
  // The climb costs milliseconds, so it is kept for large problems that are far from a copy's
  // speed.
  const double copy = copy_microseconds(problem);
  if (may_climb && copy > 10 && isfinite(best.microseconds) && copy < 0.85 * best.microseconds)
    climb(proposer, best);
}
