#include "lower/schedule/warps.h"

#include "lower/schedule/counting.h"

// Places are unsigned, so that one past a tail may wrap around however large the strides are.

// Lists `start + steps[part] * part`, summed over the thread parts, for each working thread of a
// block. The last warp is filled up with its last thread's. Gives the number of warps.
static int list_places(const Tiling *tiling, const uint64_t *steps, uint64_t start,
                       uint64_t *places) {
  const int threads = (int)working_threads(tiling);
  int count = 1;
  *places = start;
  EACH_BIT (part, tiling->roles[PART_THREAD]) {
    const int inside = count;
    for (; count < threads && count < inside * tiling->parts[part].size; count++)
      places[count] = places[count - inside] + steps[part];
  }
  for (; count % WARP; count++) places[count] = places[count - 1];
  return count / WARP;
}

// Where the `moving` parts put the start of a row, modulo a cache line. Each sample has them at
// other values, as different blocks and instructions do.
static uint64_t sample_shift(const Tiling *tiling, const uint64_t *steps, Mask moving, int sample) {
  uint64_t shift = 0;
  EACH_BIT (part, moving & (tiling->roles[PART_UNROLLED] | tiling->roles[PART_BLOCK])) {
    const int scrambled = (sample + part) * (2 * part + 1) + sample / (part + 2);
    shift += steps[part] * (uint64_t)(scrambled % tiling->parts[part].size);
  }
  return shift % LINE;
}

// They are nearly in order already.
static void sort_warp(uint64_t *places) {
  for (int at = 1; at < WARP; at++) {
    const uint64_t place = places[at];
    int to = at;
    for (; to > 0 && places[to - 1] > place; to--) places[to] = places[to - 1];
    places[to] = place;
  }
}

// Adds what vectors of `bytes` touch, at these sorted addresses.
static void add_touched(const uint64_t *addresses, uint64_t shift, int bytes, Touched *total) {
  int filled = 0;
  for (int at = 0; at < WARP; at++) {
    const uint64_t own = addresses[at] + shift;
    const uint64_t last = at ? addresses[at - 1] + shift : ~own;
    if (own == last) continue;
    const bool new_sector = own / SECTOR != last / SECTOR;
    filled = (new_sector ? 0 : filled) + bytes;
    total->lines += own / LINE != last / LINE;
    total->sectors += new_sector;
    total->partial_sectors += new_sector - (filled == SECTOR);
  }
}

Touched mean_touched(const Stream *stream, const Tiling *tiling, const Placement *registers) {
  enum { SAMPLES = 4 }; // for each warp
  uint64_t steps[MAX_PARTS], addresses[MAX_THREADS];
  for (int part = 0; part < tiling->count; part++)
    steps[part] = (uint64_t)part_coefficient(stream, tiling, part) * (uint64_t)stream->bytes;
  const uint64_t start = (uint64_t)(stream->start - registers->lead) * (uint64_t)stream->bytes;
  const int warps = list_places(tiling, steps, start, addresses), count = warps * SAMPLES;
  Touched total = {0};
  for (int at = 0; at < warps; at++) {
    uint64_t *own = addresses + (ptrdiff_t)at * WARP;
    sort_warp(own);
    for (int sample = at * SAMPLES; sample < (at + 1) * SAMPLES; sample++)
      add_touched(own, sample_shift(tiling, steps, ~registers->columns, sample),
                  registers->width * stream->bytes, &total);
  }
  return (Touched){total.lines / count, total.sectors / count, total.partial_sectors / count};
}

double mean_ways(const Stream *stream, const Tiling *tiling, const Placement *tile) {
  uint64_t steps[MAX_PARTS], slots[MAX_THREADS];
  for (int part = 0; part < tiling->count; part++)
    steps[part] = (uint64_t)(has(tile->rows, part) ? tile->pitches[part]
                                                   : part_coefficient(stream, tiling, part));
  const int warps = list_places(tiling, steps, (uint64_t)tile->lead, slots);
  const Mask moving = tile->joined > 1 ? 0 : ~(Mask)0; // a joined read stays aligned
  int ways = 0;
  for (int at = 0; at < warps; at++) {
    const uint64_t shift = sample_shift(tiling, steps, moving, at);
    Warp warp;
    for (int thread = 0; thread < WARP; thread++)
      warp.of[thread] = (int)(slots[at * WARP + thread] + shift);
    ways += conflict_ways(&warp, stream->bytes, joined_words(stream, tile), WARP);
  }
  return (double)ways / warps;
}
