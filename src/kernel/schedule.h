// A Schedule says how a body's points are spread over a GPU. It is plain data with no pointers, so
// it can be listed, ranked, compared and stored.
//
// It speaks of the body's loops and streams, which lower/schedule/streams.h derives from the body.
// A loop is a run of digits that every address sees as one counter. A stream is the loads, or the
// stores, that walk along one buffer together.
#ifndef KERNEL_SCHEDULE_H
#define KERNEL_SCHEDULE_H

#include "kernel/body.h"

enum { MAX_LOOPS = MAX_DIGITS, MAX_IN_SHARED = 4 };

// How one loop is split. Its counter runs through these from fastest to slowest, and blocks take
// whatever is left.
typedef struct {
  int64_t inner, thread, outer, serial; // inner and outer are unrolled
  int64_t group; // blocks that run close together, with those of the other loops' groups
} Split;

typedef struct {
  Split splits[MAX_LOOPS];
  int order[MAX_LOOPS]; // the loops that threads run along, fastest first
  int flat_threads;     // if not 0, blocks of this many are cut from one long count of threads
  // Blocks that share the terms of a reduction take turns over them, and so sweep through memory
  // together. Else each takes a stretch of its own.
  bool interleaved;
  // Each stream that several passes read has a resident tile: one that is filled once, for all the
  // turns of the serial loops.
  bool resident;
  bool reviewed; // its cost is worked out as lower/schedule/review.h says
} Splitting;

// How a stream's data gets to the threads, or from them.
typedef enum {
  ROUTE_REGISTERS,
  ROUTE_TILE, // in shared memory, in vectors of 16 bytes that bypass L1
  // Through L1, a copy asks L2 for each cache line once, however the row lies. But L1 must then
  // have room for the lines in flight, and it has only what shared memory leaves.
  ROUTE_CACHED_TILE,
  // Narrower vectors, loaded through L1. They take more instructions, but the rows need less
  // padding, spread better over the banks, and have shorter ends.
  ROUTE_TILE_OF_8,
  ROUTE_TILE_OF_4,
  ROUTE_COUNT
} Route;

typedef struct {
  int stream;
  Route route;
} Routing;

static inline int tile_vector_bytes(Route route) {
  return route == ROUTE_TILE_OF_4 ? 4 : route == ROUTE_TILE_OF_8 ? 8 : 16;
}

typedef struct {
  Splitting splitting;
  // The streams that wait in shared memory, each with its twins. The others wait in registers.
  Routing in_shared[MAX_IN_SHARED];
  int in_shared_count;
  bool backward; // blocks run last first, to start on what the kernel before has left in L2
} Schedule;

#endif
