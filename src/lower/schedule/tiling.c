#include "lower/schedule/tiling.h"

#include "base/integer.h"

static void add_part(Tiling *tiling, TilingPart own) {
  if (own.size == 1 || tiling->count++ >= MAX_PARTS) return;
  const int part = tiling->count - 1;
  tiling->parts[part] = own;
  tiling->roles[own.role] |= bit(part);
  tiling->of_loop[own.loop] |= bit(part);
}

static int64_t tile_extent(const Split *split) {
  return split->inner * split->thread * split->outer * split->serial;
}

// How far apart, in the stream where that is least, two blocks are that differ in this loop. Stores
// count as nearer: a sector that leaves the cache half written costs more than one read twice.
static double block_distance(const Problem *problem, int loop, int64_t extent) {
  double least = 1e30;
  EACH (stream, problem->streams) {
    const double bytes = (double)stream->strides[loop] * (double)extent * stream->bytes;
    const double distance = stream->store ? bytes / 4 : bytes;
    if (stream->major && distance < least) least = distance;
  }
  return least;
}

// The blocks of a cluster come first. Those that share sectors, or read the same data, run close
// together. This adds the parts within a group, or else those that count groups.
static void add_block_parts(const Problem *problem, const Splitting *splitting, bool within,
                            Tiling *tiling) {
  TilingPart added[MAX_LOOPS];
  double distances[MAX_LOOPS];
  int count = 0;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    const Split *split = &splitting->splits[loop];
    const int64_t extent = tile_extent(split) * (within ? 1 : split->group);
    const int64_t size = within ? split->group : ceiling_divide(problem->sizes[loop], extent);
    if (!within && problem->sizes[loop] % extent) tiling->tails |= bit(loop);
    if (size == 1) continue;
    const double distance = tiling->flat || has(problem->whole.loops, loop)
                                ? -1
                                : block_distance(problem, loop, extent);
    int to = count++;
    for (; to > 0 && distances[to - 1] > distance; to--) {
      added[to] = added[to - 1];
      distances[to] = distances[to - 1];
    }
    added[to] = (TilingPart){loop, tiling->flat ? PART_THREAD : PART_BLOCK, size, extent};
    distances[to] = distance;
  }
  for (int at = 0; at < count; at++) add_part(tiling, added[at]);
}

static void add_serial_parts(const Problem *problem, const Splitting *splitting, Tiling *tiling) {
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    const Split *split = &splitting->splits[loop];
    int64_t weight = split->inner * split->thread * split->outer;
    EACH_BIT (part,
              splitting->interleaved ? tiling->of_loop[loop] & tiling->roles[PART_BLOCK] : 0) {
      tiling->parts[part].weight /= split->serial;
      weight *= tiling->parts[part].size;
    }
    add_part(tiling, (TilingPart){loop, PART_SERIAL, split->serial, weight});
  }
}

Reducers tiling_reducers(const Tiling *tiling, const Reductions *reductions) {
  const Mask sharing = tiling->roles[PART_THREAD] & tiling_parts(tiling, reductions->loops);
  const Mask before = sharing ? bit(next_bit(sharing, 0)) - 1 : 0;
  const int spacing = (int)tiling_settings(tiling, tiling->roles[PART_THREAD] & before);
  const int count = (int)tiling_settings(tiling, sharing);
  return (Reducers){spacing, is_power_of_two(count) ? count : tiling->threads / spacing};
}

static bool size_launch(const Problem *problem, const Splitting *splitting, Tiling *tiling) {
  double points = 1;
  for (int part = 0; part < tiling->count; part++) points *= (double)tiling->parts[part].size;
  if (points > 0x1p61) return false;
  tiling->items = tiling_settings(tiling, tiling->roles[PART_THREAD]);
  // Second passes all have one size of block if they can, so as to share a launch.
  const int64_t threads = tiling->flat
                              ? splitting->flat_threads
                              : round_up(tiling->items, problem->finishes ? USUAL_THREADS : WARP);
  if (threads > MAX_THREADS) return false;
  tiling->threads = (int)threads;
  tiling->cluster = (int)tiling_settings(tiling, tiling_cluster_parts(problem, tiling));
  tiling->blocks = tiling->flat ? ceiling_divide(tiling->items, threads)
                                : tiling_settings(tiling, tiling->roles[PART_BLOCK]);
  return tiling->blocks <= INT32_MAX;
}

bool tiling_of(const Problem *problem, const Splitting *splitting, Tiling *tiling) {
  tiling->count = 0;
  tiling->tails = 0;
  tiling->flat = splitting->flat_threads;
  tiling->resident = splitting->resident;
  tiling->reviewed = splitting->reviewed;
  for (int role = 0; role < COUNT_OF(tiling->roles); role++) tiling->roles[role] = 0;
  for (int loop = 0; loop < problem->loop_count; loop++) tiling->of_loop[loop] = 0;
  for (int level = 0; level < 3; level++)
    for (int at = 0; at < problem->loop_count; at++) {
      const int loop = splitting->order[at];
      const Split *split = &splitting->splits[loop];
      const int64_t below = split->inner * split->thread;
      const TilingPart added[] = {{loop, PART_UNROLLED, split->inner, 1},
                                  {loop, PART_UNROLLED, split->outer, below},
                                  {loop, PART_THREAD, split->thread, split->inner}};
      add_part(tiling, added[level]);
    }
  add_block_parts(problem, splitting, true, tiling);
  add_block_parts(problem, splitting, false, tiling);
  add_serial_parts(problem, splitting, tiling);
  return tiling->count <= MAX_PARTS && size_launch(problem, splitting, tiling);
}
