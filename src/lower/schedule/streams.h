// A body as the scheduler sees it: loops, and streams of data that run along them.
#ifndef LOWER_SCHEDULE_STREAMS_H
#define LOWER_SCHEDULE_STREAMS_H

#include "kernel/program.h"
#include "lower/form.h"
#include "lower/options.h"

// What surrounds a body.
typedef struct {
  Arena *arena;
  const Graph *graph;
  const Buffer *buffers;
  LowerOptions options;
  const Target *target;
  const int *readers_left; // for each buffer, the loads of the bodies after this one
} Setting;

// The loads of one buffer whose addresses differ by a few elements at most, or the stores that fill
// a run of neighbouring elements.
typedef struct {
  int buffer, bytes;  // of an element
  const Store *store; // one of them; NULL for loads
  int accesses;
  int passes;            // of the nest, that read it
  int64_t start, spread; // the least constant, with the phase; how far the greatest lies past it
  int64_t linear[MAX_LOOPS];   // the address's coefficient for each loop
  Form nonlinear;              // its other terms
  Mask loops, nonlinear_loops; // that the address depends on; that those terms do
  bool reads_data;

  int64_t strides[MAX_LOOPS]; // how far one step of each loop typically moves; never negative
  int order[MAX_LOOPS];       // loops, fastest first; those of stride 0 come last
  double footprint;           // distinct bytes
  bool major;                 // large enough to shape the schedule
  // Twins have the same strides and alignment, as the operands of an add often do. They are placed
  // and costed once, by the first of them.
  int twin;  // that first one, which may be this one
  int twins; // how many have this one as their first
} Stream;

// Instructions for each setting of some loops.
typedef struct {
  Mask loops;
  double instructions;
  double again; // more, if each pass has a serial loop of its own
} Work;

// The whole reductions of a body, or its partial ones.
typedef struct {
  Mask loops; // that number their terms
  int count;
  int bytes, widest; // of one total of each, and of the largest
} Reductions;

typedef struct {
  Setting setting;
  const Body *body;
  Loops loops; // without their parts
  int loop_count;
  int64_t sizes[MAX_LOOPS];
  int loop_of[MAX_DIGITS];
  Reductions whole, partial;
  Mask nonlinear_loops;
  bool stores_everywhere; // some store is of each point, and not of each result of a reduction
  bool scans;             // its whole reductions are scans, along one loop
  bool gathers;           // some address waits for an index that is loaded
  bool finishes;          // it is a second pass
  bool hasty;             // only a rough time is wanted, so the search does not climb
  const double *scales;   // NULL, or a factor on each weight of the cost model
  int given_threads;      // if not 0, it is to stream in blocks of this many
  int company_threads;    // if not 0, blocks of this many could share another body's launch
  double points, bytes_per_point;
  VECTOR(Stream) streams;           // stores first
  int *stream_of, *stream_of_store; // for each value that is a load, and for each store
  bool *live;                       // for each atom: whether the kernel computes it
  // For each value, the passes that use it: bit 0 for the stores and the partial reductions, and
  // bit k for the whole reductions of level k. With none, it is there only for the proof.
  Mask *passes;
  VECTOR(Work) work;
  double instructions; // at one point
  int *levels; // for each value: how many whole reductions lie in a row beneath it, with itself
  int level_count;
  int kept; // the most values of a point that wait for a whole reduction, to be used again after it
} Problem;

Problem analyse(const Setting *setting, const Body *body);

static inline Mask reducing_loops(const Problem *problem) {
  return problem->whole.loops | problem->partial.loops;
}

// The first major stream of each different order of the loops, up to `most`. Gives their count.
int find_leaders(const Problem *problem, int most, const Stream **leaders);

Mask problem_loops(const Problem *problem, Mask digits);

#endif
