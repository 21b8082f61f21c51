// A tiling splits each loop into parts. Candidates come from the streams' strides alone.
#ifndef LOWER_TILING_H
#define LOWER_TILING_H

#include "lower/streams.h"

typedef struct {
  int loop;
  PartRole role;
  int64_t size, weight; // the loop's counter is the sum of weight * part
} Share;

typedef struct {
  int count;
  Share parts[MAX_PARTS]; // lanes, then thread, serial and block parts, each fastest first
  Mask roles[4];          // the parts with each PartRole
  Mask of_loop[MAX_LOOPS];
  Mask tails; // loops whose parts count past their size
  bool flat;
  int threads;
  int64_t items, blocks; // items are the settings of the thread parts
  int spacing, sharers;  // as in STATEMENT_COMBINE
} Tiling;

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

// How one loop is split. Its counter runs through these from fastest to slowest, and blocks take
// whatever is left.
typedef struct {
  int64_t inner, thread, outer, serial; // inner and outer are lanes
  int64_t group; // blocks that run close together, with those of the other loops' groups
} Split;

typedef struct {
  Split splits[MAX_LOOPS];
  int order[MAX_LOOPS]; // of the thread parts
  int flat_threads;     // if not 0, blocks are cut from one long count of threads
} Sketch;

// Returns false if no GPU could launch it.
bool tiling_from_sketch(const Problem *problem, const Sketch *sketch, Tiling *tiling);

// Gives a sketch's predicted microseconds, or infinity if it is of no use or was given before.
typedef double Judge(void *context, const Sketch *sketch);

// Calls `consider` with each sketch that is worth costing, plainest first. sketches.c
void propose_sketches(const Problem *problem, Judge *consider, void *context);

#endif
