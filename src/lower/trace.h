// Builds the body of a nest, by following each member's operands down to stored values.
#ifndef LOWER_TRACE_H
#define LOWER_TRACE_H

#include "lower/lowering.h"

typedef enum {
  TRACE_DONE,
  TRACE_STORE, // `node` should not be fused, for `reason`
  TRACE_CUT    // the domain should be cut in two, where `digit` reaches `at`
} TraceOutcome;

typedef struct {
  TraceOutcome outcome;
  Nest *nest;
  int node;
  const char *reason;
  int digit;
  int64_t at;
} Traced;

// Refines `domain` as the body needs. Members are fused into one another even if they are stored.
Traced trace(Lowering *lowering, Domain *domain, bool may_cut);

#endif
