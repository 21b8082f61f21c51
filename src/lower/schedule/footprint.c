#include "lower/schedule/footprint.h"

#include "base/integer.h"
#include "lower/schedule/counting.h"

static struct Stride stride_of(const Stream *stream, const TilingPart *part) {
  const uint64_t bytes =
      (uint64_t)stream->strides[part->loop] * (uint64_t)part->weight * (uint64_t)stream->bytes;
  const uint64_t bits = has(stream->nonlinear_loops, part->loop) && bytes < SECTOR
                            ? bytes | (uint64_t)stream->bytes
                            : bytes;
  return (struct Stride){(double)bytes, (double)part->size, (int64_t)(bits % LINE)};
}

void walk_of(const Stream *stream, const Tiling *tiling, Mask together, Walk *walk) {
  walk->count = 0;
  EACH_BIT (part, together) walk->strides[walk->count++] = stride_of(stream, &tiling->parts[part]);
  walk->unrolled_count = walk->count;
  for (int part = 0; part < tiling->count; part++) {
    if (has(together, part)) continue;
    const struct Stride stride = stride_of(stream, &tiling->parts[part]);
    struct Stride *last = &walk->strides[walk->count > 0 ? walk->count - 1 : 0];
    if (walk->count > walk->unrolled_count && last->bytes * last->size == stride.bytes)
      last->size *= stride.size;
    else
      walk->strides[walk->count++] = stride;
  }
}

Footprint footprint(const Stream *stream, const Walk *walk, double threads, double run) {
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

double pieces(Footprint footprint, int grain) {
  const double alignment = (double)minimum(footprint.alignment, grain);
  return footprint.runs * ((whole_above(footprint.run / alignment) - 1) * alignment / grain + 1);
}

double partial_sectors(Footprint footprint, double bytes) {
  const double touched = pieces(footprint, SECTOR);
  const double missing = 2 * (touched - bytes / SECTOR);
  return missing < 0 ? 0 : missing < touched ? missing : touched;
}

int64_t threads_in_run(const Walk *walk, double bytes) {
  double threads = 1;
  for (int at = walk->unrolled_count; at < walk->count && threads < 1 << 20; at++) {
    const struct Stride *stride = &walk->strides[at];
    if (stride->bytes >= bytes + SECTOR) break;
    bytes += stride->bytes * (stride->size - 1);
    threads *= smaller(stride->size, 1 << 20);
  }
  return (int64_t)threads;
}
