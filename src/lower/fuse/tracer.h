// What the files that trace a body share: trace.c, and one for each primitive that needs more.
#ifndef LOWER_FUSE_TRACER_H
#define LOWER_FUSE_TRACER_H

#include "lower/fuse/trace.h"
#include "lower/index.h"

// A node whose operands are being traced.
typedef struct Frame {
  const struct Frame *parent;
  int node, spent;
} Frame;

typedef struct {
  Fuser *fuser;
  Arena *arena;
  const Node *nodes;
  Domain *domain;
  Body *body;
  Algebra algebra;
  bool may_cut, refined;
  Traced result;
  const Member *member; // that is being traced
  const Frame *frame;
  int spent;
  VECTOR(Mask) digits;  // that each value depends on
  VECTOR(bool) reduced; // whether each value depends on a reduction
} Tracer;

// Once anything is asked for, the body will be thrown away, and tracing only unwinds.
static inline bool stopped(const Tracer *tracer) {
  return tracer->result.outcome != TRACE_DONE || tracer->refined || tracer->algebra.split_size;
}

static inline int ask_to_store(Tracer *tracer, int node, const char *reason) {
  if (!stopped(tracer))
    tracer->result = (Traced){.outcome = TRACE_STORE, .node = node, .reason = reason};
  return -1;
}

static inline const Layout *operand_layout(const Tracer *tracer, const Node *node, int which) {
  return &tracer->nodes[node->operands[which]].layout;
}

// The value's coordinates, but for the one on its node's axis.
static inline const Form *with_axis(Tracer *tracer, const Value *value, Form along) {
  const Node *node = &tracer->nodes[value->node];
  Form *coordinates = COPY(tracer->arena, Form, value->coordinates, node->layout.rank);
  coordinates[node->axis] = along;
  return coordinates;
}

// ---- trace.c ----

// The value that loads an element of a node's version from `buffer`.
int load_element(Tracer *tracer, int version, int buffer, Form element);

// Fuses or loads one operand of `reader`, at coordinates of that operand's view.
Operand read_operand(Tracer *tracer, int reader, int which, const Form *coordinates);

// The ATOM_DATA of a value that is to be in [0, size).
int checked_index(Tracer *tracer, int value, int64_t size);

// Asks to store a reduction or scan that the value depends on. Returns false if tracing has to
// stop.
bool require_unreduced(Tracer *tracer, int value, const char *reason);

// ---- trace_scatter.c ----

// Gives the store its value and its indices, and adds those to its element.
void trace_scatter(Tracer *tracer, Store *store);

// ---- trace_cat.c ----

// Settles which operands the cat can reach here, or asks for a domain in which they are fewer.
void narrow_cat(Tracer *tracer, Value *value);

void trace_cat(Tracer *tracer, Value *value);

// ---- trace_reduction.c ----

// Whether this body can join the partial results of a node itself, or of the total that the node
// goes on from, since each of its points wants another element of it. That is a second pass. It
// need not wait for one that stores the node.
bool may_finish(Tracer *tracer, int index, Form element);

void trace_reduction(Tracer *tracer, Value *value);
void trace_scan(Tracer *tracer, Value *value);

#endif
