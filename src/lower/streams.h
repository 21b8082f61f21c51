// A body as the scheduler sees it: loops, and streams of data that run along them.
#ifndef LOWER_STREAMS_H
#define LOWER_STREAMS_H

#include "lower/lowering.h"

enum { MAX_LOOPS = MAX_DIGITS };

// A store, or the loads of one buffer whose addresses differ by a few elements at most.
typedef struct {
  int buffer, bytes; // of an element
  const Store *store;
  int accesses;
  int64_t start, spread; // the least constant, with the phase; how far the greatest lies past it
  int64_t linear[MAX_LOOPS]; // the address's coefficient for each loop
  Form staged;               // its other terms
  Mask loops, staged_loops;  // that the address depends on; that those terms do
  bool reads_data;

  int64_t strides[MAX_LOOPS]; // how far one step of each loop typically moves; never negative
  int order[MAX_LOOPS];       // loops, fastest first; those of stride 0 come last
  double footprint;           // distinct bytes
  bool major;                 // large enough to shape the schedule
  int twin;                   // the first stream that any schedule treats the same; maybe itself
  int twins;                  // how many have this one as their twin
} Stream;

// Instructions for each setting of some loops.
typedef struct {
  Mask loops;
  double instructions;
} Work;

typedef struct {
  Lowering *lowering;
  Nest *nest;
  int loop_count;
  int64_t sizes[MAX_LOOPS];
  int loop_of[MAX_DIGITS];
  Mask reducing, staged_loops;
  double points, bytes_per_point;
  VECTOR(Stream) streams; // stores first
  int *stream_of;         // for each value that is a load
  bool *live;             // for each atom: whether the kernel computes it
  VECTOR(Work) work;
  double instructions; // at one point
  int *levels;         // for each value: how many reductions lie in a row beneath it, with itself
  int level_count, reductions, accumulator_bytes;
} Problem;

// Also fills in the nest's loops, but for their parts.
Problem analyse(Lowering *lowering, Nest *nest);

Mask problem_loops(const Problem *problem, Mask digits);

#endif
