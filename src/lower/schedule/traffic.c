// The cost model's counts for one stream, wherever its window is: what it asks of DRAM and of L2.
#include "lower/schedule/counting.h"

// What stays in L2 however it is read.
static double cached_bytes(const Target *target) { return 0.16 * target->cache_bytes; }

// A wave is the blocks that L2 remembers, and a sector is fetched once for each wave that touches
// it. A tide is three waves, about all that L2 could hold. A line that even a tide uses only in
// part costs DRAM more than its bytes, and so does a sector that waits that long for the rest of
// its bytes.
static void add_dram(const Problem *problem, const Stream *stream, const Walk *walk,
                     double unrolled, Demand *demand) {
  enum { MANY_RUNS = 30 };
  const Target *target = problem->setting.target;
  double *features = demand->features,
         *bytes = &features[stream->store ? WRITTEN_BYTES : READ_BYTES];
  *bytes = stream->footprint;
  if (stream->footprint < cached_bytes(target) && !stream->store) return;
  const double all = problem->points / unrolled;
  const double waves = larger(1, problem->points * problem->bytes_per_point / wave_bytes(target));
  const double tides = larger(1, waves / 3);
  const Footprint wave = footprint(stream, walk, all / waves, 0);
  const Footprint tide = footprint(stream, walk, all / tides, 0);
  *bytes = larger(*bytes, waves * pieces(wave, DRAM_GRAIN) * DRAM_GRAIN);
  if (!stream->store) {
    features[DISTANT_LINES] = tides * pieces(tide, LINE);
    return;
  }
  // A line that is written a part at a time, tides apart, takes about as long for each part.
  if (tide.run < LINE) {
    const double lines = pieces(footprint(stream, walk, all, 0), LINE);
    *bytes = larger(*bytes, tides * pieces(tide, LINE) / lines * stream->footprint);
  }
  features[LATE_PARTIAL_SECTORS] = waves * partial_sectors(wave, wave.run * wave.runs);
  features[EVICTED_PARTIAL_SECTORS] = tides * partial_sectors(tide, tide.run * tide.runs);
  features[SCATTERED_WRITES] = (wave.runs - 1) / (wave.runs + MANY_RUNS) * stream->footprint /
                               (problem->points * problem->bytes_per_point);
}

// The share of the stream that the slowest part of the launch runs along.
static double swept_share(const Problem *problem, const Stream *stream, const Tiling *tiling) {
  const Target *target = problem->setting.target;
  const bool at_once =
      tiling->blocks * tiling->threads <= (int64_t)target->multiprocessors * target->threads;
  const Mask slow = tiling->roles[at_once ? PART_SERIAL : tiling->flat ? PART_THREAD : PART_BLOCK];
  if (!slow) return 0;
  const TilingPart *part = &tiling->parts[63 - __builtin_clzll(slow)];
  const double span =
      (double)stream->strides[part->loop] * (double)part->weight * (double)part->size;
  return smaller(1, span * stream->bytes / stream->footprint);
}

// A later kernel starts at the stream's far end, and finds the last wave there only if this one has
// swept towards it. Of a stream that hardly passes L2's size, most stays there in any order.
static double cold_bytes(const Problem *problem, const Stream *stream, const Tiling *tiling) {
  const double in_wave =
      wave_bytes(problem->setting.target) / (problem->points * problem->bytes_per_point);
  return stream->footprint * in_wave * larger(0, 1 - in_wave) *
         (1 - swept_share(problem, stream, tiling));
}

void find_traffic(const Problem *problem, const Stream *stream, const Tiling *tiling,
                  Traffic *traffic) {
  Demand *demand = &traffic->demand;
  *demand = (Demand){.sectors_needed = stream->footprint * stream->twins / SECTOR};
  const bool resides = traffic->resides = stream_resides(stream, tiling);
  const Mask together = tiling->roles[PART_UNROLLED] | (resides ? tiling->roles[PART_SERIAL] : 0);
  walk_of(stream, tiling, together, &traffic->walk);
  const bool serial = tiling_parts(tiling, stream->loops) & tiling->roles[PART_SERIAL];
  const int passes = serial_passes(problem, tiling) > 1 ? stream->passes : 1;
  traffic->used = (double)tiling->blocks * (serial ? serial_turns(tiling) * passes : 1);
  traffic->issued = resides ? (double)tiling->blocks : traffic->used;
  demand->resident_loads = resides;
  demand->loading_passes = serial && !resides && !stream->store ? passes : 0;
  traffic->moving = traffic->issued * problem->points / padded_points(tiling);

  if (stream->store && store_is_partial(problem->body, stream->store))
    demand->features[PARTIAL_BYTES] =
        stream->footprint * (double)tiling_settings(tiling, tiling_partial_parts(problem, tiling));
  else
    add_dram(problem, stream, &traffic->walk, (double)tiling_settings(tiling, together), demand);
  demand->features[PASSING_BYTES] = demand->features[READ_BYTES] + demand->features[WRITTEN_BYTES];
  if (!stream->store && stream->major && problem->setting.readers_left[stream->buffer])
    demand->features[COLD_BYTES] = cold_bytes(problem, stream, tiling);
  if (serial && !resides && stream->major)
    demand->features[REREAD_BYTES] = (passes - 1) * stream->footprint;
  const Footprint block = footprint(stream, &traffic->walk, working_threads(tiling), 0);
  traffic->sectors = pieces(block, SECTOR);
  traffic->lines = pieces(block, LINE);
  traffic->alignment = block.alignment;
  traffic->partial_sectors = partial_sectors(block, block.run * block.runs);
  if (stream->store)
    demand->features[BLOCK_PARTIAL_SECTORS] = traffic->moving * traffic->partial_sectors;
  else
    demand->features[READ_SECTORS] = traffic->moving * traffic->sectors;
  scale_by_twins(stream, demand);
}
