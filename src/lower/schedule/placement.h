// How a stream moves under a tiling: the shape of its window.
#ifndef LOWER_SCHEDULE_PLACEMENT_H
#define LOWER_SCHEDULE_PLACEMENT_H

#include "lower/schedule/tiling.h"

typedef struct {
  bool shared, skewed;
  Mask rows, columns; // parts
  Mask column_terms;  // of Stream.nonlinear
  int64_t lead;       // the column of the stream's start, when all parts are 0
  int run, width, slots;
  int row_count, row_order[MAX_PARTS]; // by ascending pitch
  int pitches[MAX_PARTS];              // of each row part
  int ways;                            // passes that a warp's read of a shared window takes
} Placement;

static inline int64_t part_coefficient(const Stream *stream, const Tiling *tiling, int part) {
  return stream->linear[tiling->parts[part].loop] * tiling->parts[part].weight;
}

void place_in_registers(const Problem *problem, const Stream *stream, const Tiling *tiling,
                        Placement *placement);

// Returns false if the stream cannot go through shared memory.
bool place_in_shared(const Problem *problem, const Stream *stream, const Tiling *tiling,
                     Placement *placement);

#endif
