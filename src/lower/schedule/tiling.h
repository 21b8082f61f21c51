// A tiling splits each loop into parts. Candidates come from the streams' strides alone.
#ifndef LOWER_SCHEDULE_TILING_H
#define LOWER_SCHEDULE_TILING_H

#include "lower/schedule/streams.h"

enum { USUAL_THREADS = 256 };

typedef struct {
  int loop;
  PartRole role;
  int64_t size, weight; // the loop's counter is the sum of weight * part
} TilingPart;

typedef struct {
  int count;
  TilingPart parts[MAX_PARTS]; // unrolled, thread, block and serial parts, each fastest first
  Mask roles[4];               // the parts with each PartRole
  Mask of_loop[MAX_LOOPS];
  Mask tails; // loops whose parts count past their size
  bool flat, resident, reviewed;
  int threads, cluster;
  int64_t items, blocks; // items are the settings of the thread parts
} Tiling;

// The threads that share a result of a reduction, as in STATEMENT_COMBINE.
typedef struct {
  int spacing, count;
} Reducers;

static inline Mask tiling_parts(const Tiling *tiling, Mask loops) {
  Mask parts = 0;
  EACH_BIT (loop, loops) parts |= tiling->of_loop[loop];
  return parts;
}

static inline int64_t tiling_settings(const Tiling *tiling, Mask parts) {
  int64_t count = 1;
  EACH_BIT (part, parts) count *= tiling->parts[part].size;
  return count;
}

// The block parts along the terms of partial reductions. Each setting of them is a partial result.
static inline Mask tiling_partial_parts(const Problem *problem, const Tiling *tiling) {
  return tiling->roles[PART_BLOCK] & tiling_parts(tiling, problem->partial.loops);
}

// Whether the stream has a resident tile, which saves later passes from reading it again.
static inline bool stream_resides(const Stream *stream, const Tiling *tiling) {
  return tiling->resident && stream->major && stream->passes > 1 &&
         tiling_parts(tiling, stream->loops) & tiling->roles[PART_SERIAL];
}

// The block parts along the terms of whole reductions. Their settings make up a cluster.
static inline Mask tiling_cluster_parts(const Problem *problem, const Tiling *tiling) {
  return tiling->roles[PART_BLOCK] & tiling_parts(tiling, problem->whole.loops);
}

Reducers tiling_reducers(const Tiling *tiling, const Reductions *reductions);

// Returns false if no GPU could launch it.
bool tiling_of(const Problem *problem, const Splitting *splitting, Tiling *tiling);

// Gives a splitting's predicted microseconds. It may give infinity for one that it was given
// before, or that beats neither the best so far nor `rival` microseconds.
typedef double Judge(void *context, const Splitting *splitting, double rival);

// Calls `consider` with each splitting that is worth costing, plainest first. candidates.c
void propose_splittings(const Problem *problem, Judge *consider, void *context);

#endif
