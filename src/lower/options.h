// What a caller may ask of lowering.
#ifndef LOWER_OPTIONS_H
#define LOWER_OPTIONS_H

#include "kernel/target.h"

#include <stdbool.h>

// Each is plainer than the one before: the pipeline moves on when the verifier cannot decide.
typedef enum {
  EFFORT_TUNED,
  EFFORT_PLAIN,   // fused, one element a thread
  EFFORT_UNFUSED, // and every base stored
  EFFORT_COUNT
} Effort;

typedef struct {
  const Target *target; // NULL for an H100
  Effort effort;
  bool blas;            // real matrix products become STEP_PRODUCT
  bool share_sizes;     // make code that stays the same as outer sizes change
  const int *phases;    // for each node, Buffer.phase_bytes should it get a buffer; NULL for all 0
  int choice;           // 0 takes the cheapest schedules, and tests take the next ones too
  const double *scales; // NULL, or a factor on each weight of the cost model, for bench/ to explore
} LowerOptions;

#endif
