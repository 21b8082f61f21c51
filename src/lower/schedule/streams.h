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
} Setting;

// A store, or the loads of one buffer whose addresses differ by a few elements at most.
typedef struct {
  int buffer, bytes; // of an element
  const Store *store;
  int accesses;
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
} Work;

typedef struct {
  Setting setting;
  const Body *body;
  Loops loops; // without their parts
  int loop_count;
  int64_t sizes[MAX_LOOPS];
  int loop_of[MAX_DIGITS];
  Mask reducing, nonlinear_loops;
  double points, bytes_per_point;
  VECTOR(Stream) streams; // stores first
  int *stream_of;         // for each value that is a load
  bool *live;             // for each atom: whether the kernel computes it
  VECTOR(Work) work;
  double instructions; // at one point
  int *levels;         // for each value: how many reductions lie in a row beneath it, with itself
  int level_count, reductions, accumulator_bytes;
} Problem;

Problem analyse(const Setting *setting, const Body *body);

Mask problem_loops(const Problem *problem, Mask digits);

#endif
