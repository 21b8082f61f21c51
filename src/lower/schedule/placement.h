// How a stream moves under a tiling: the shape of its window.
#ifndef LOWER_SCHEDULE_PLACEMENT_H
#define LOWER_SCHEDULE_PLACEMENT_H

#include "base/integer.h"
#include "lower/schedule/tiling.h"

typedef struct {
  bool shared, skewed, cached;
  Mask rows, columns; // parts
  Mask column_terms;  // of Stream.nonlinear
  int64_t lead;       // the column of the stream's start, when all parts are 0
  int run, width, slots;
  int row_count, row_order[MAX_PARTS]; // by ascending stride, so that threads move neighbours
  int pitches[MAX_PARTS];              // of each row part
  int joined; // slots of a shared window that a thread reads or writes with one instruction
  int ways;   // passes that a warp's read of a shared window takes
} Placement;

static inline int64_t part_coefficient(const Stream *stream, const Tiling *tiling, int part) {
  return stream->linear[tiling->parts[part].loop] * tiling->parts[part].weight;
}

// Returns false if the stream cannot take this route. Every stream can go to registers.
bool place_stream(const Problem *problem, const Stream *stream, const Tiling *tiling, Route route,
                  Placement *placement);

// A number for each thread of a warp.
typedef struct {
  int of[WARP];
} Warp;

// The words of a tile that a thread takes with one instruction.
static inline int joined_words(const Stream *stream, const Placement *placement) {
  return (int)maximum(placement->joined * stream->bytes / 4, 1);
}

// The passes through the banks that a warp takes for `words` at each of these slots, or `enough`.
int conflict_ways(const Warp *slots, int bytes, int words, int enough);

// Tiles start on a row of the banks, so that whole cache lines can land in them.
static inline int tile_bytes(const Stream *stream, const Placement *placement) {
  return (int)round_up((int64_t)placement->slots * stream->bytes, 128);
}

#endif
