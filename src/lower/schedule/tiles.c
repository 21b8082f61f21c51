// Candidates in which a block takes a tile that gives every stream a run of neighbouring bytes.
#include "lower/schedule/proposer.h"

#include <math.h>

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

bool grow_tile(const Problem *problem, int64_t *tile, double store_weight) {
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

int64_t tile_points(const Problem *problem, const int64_t *extents) {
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

// Offers the tile with each fitting number of threads, and keeps it in `best` if it is faster.
static void try_tile(const Proposer *proposer, const Splitting *outline, const int64_t *extents,
                     Shortlisted *best) {
  const Problem *problem = proposer->problem;
  const int64_t points = tile_points(problem, extents);
  // A point that stores a row of columns is enough for a thread.
  const Stream *store = problem->streams.items;
  const bool wide = store->accesses * store->bytes >= 32;
  for (int64_t threads = USUAL_THREADS / (wide ? 4 : 2); threads <= MAX_THREADS; threads *= 2) {
    const int64_t bytes = points / threads * store->bytes * store->accesses;
    const bool fitting = points >= 3 * threads && bytes >= 12 && bytes <= 160;
    if (!(fitting || (wide && points == threads)) || points > threads * proposer->most_unroll)
      continue;
    const Splitting splitting = lay_threads(problem, *outline, extents, threads);
    const double microseconds = offer_against(proposer, &splitting, best->microseconds);
    if (microseconds < best->microseconds) *best = (Shortlisted){splitting, microseconds};
  }
}

int propose_tiles(const Proposer *proposer, double rival, Shortlisted *starts) {
  const Problem *problem = proposer->problem;
  for (int outline = 0; outline < proposer->outline_count; outline++)
    starts[outline].microseconds = rival;
  for (double store_weight = 0.9; store_weight < 4; store_weight *= 4) {
    int64_t wanted[MAX_LOOPS], extents[MAX_LOOPS];
    for (int loop = 0; loop < problem->loop_count; loop++) wanted[loop] = 1;
    while (grow_tile(problem, wanted, store_weight)) {
      for (int loop = 0; loop < problem->loop_count; loop++)
        extents[loop] = settle_extent(proposer, problem->sizes[loop], wanted[loop]);
      if (tile_points(problem, extents) > MAX_THREADS * proposer->most_unroll) break;
      for (int outline = 0; outline < proposer->outline_count; outline++)
        try_tile(proposer, &proposer->outlines[outline], extents, &starts[outline]);
    }
  }
  int count = 0;
  for (int outline = 0; outline < proposer->outline_count; outline++)
    if (starts[outline].microseconds < rival) starts[count++] = starts[outline];
  return count;
}
