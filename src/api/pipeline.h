// The compiler's passes, in their order: from a resolved graph to verified CUDA text.
#ifndef API_PIPELINE_H
#define API_PIPELINE_H

#include "kernel/source.h"
#include "lower/lower.h"
#include "verify/verify.h"

// A schedule that the verifier could not decide, and that a plainer one replaced.
typedef struct {
  Effort effort;
  const char *reason;
} Retry;

typedef struct {
  Program program;
  Code *codes;    // for each step
  Proofs *proofs; // for each step
  Source source;
  Effort effort; // the one that was proved
  VECTOR(Retry) retries;
  double lower_us, verify_us, emit_us; // retries included
} Compilation;

// Starts at `options->effort`. `arena` must be under a guard; the result lives in it and refers to
// `graph`. Fails with SW_UNPROVED if even the plainest schedule is undecided, and with SW_REFUTED,
// at once, if one is wrong.
sw_status pipeline_compile(Arena *arena, const Graph *graph, const LowerOptions *options,
                           Compilation *compilation, Error *error);

const char *effort_name(Effort effort); // "tuned", "plain", "unfused"

#endif
