// Builds the body of a domain, by following each member's operands down to stored values.
#ifndef LOWER_FUSE_TRACE_H
#define LOWER_FUSE_TRACE_H

#include "lower/fuse/fuser.h"

typedef enum {
  TRACE_DONE,
  TRACE_STORE,  // `node` should not be fused, for `reason`
  TRACE_CUT,    // the domain should be cut in two, where `digit` reaches `at`
  TRACE_COLUMNS // each point should take every value of `digit`
} TraceOutcome;

typedef struct {
  TraceOutcome outcome;
  Body *body;
  int node;
  const char *reason;
  int digit;
  int64_t at;
} Traced;

// Refines `domain` as the body needs. Members are fused into one another even if they are stored.
Traced trace(Fuser *fuser, Domain *domain, bool may_cut);

#endif
