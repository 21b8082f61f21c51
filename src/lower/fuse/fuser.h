// What the files of fusion share.
#ifndef LOWER_FUSE_FUSER_H
#define LOWER_FUSE_FUSER_H

#include "lower/fuse/domain.h"
#include "lower/fuse/fuse.h"

// A piece of work: a body, or a product for cuBLAS.
typedef struct {
  Domain domain;
  Body *body;  // NULL for a product
  int product; // its node
  int position;
} Group;
typedef VECTOR(Group *) Groups;

// A version is what a storage holds: it is named by the base, or by the latest write to it.
typedef struct {
  const int *versions;     // for each operand, the version that this node reads
  const int64_t *starts;   // of a cat: where each operand starts, and the last one ends
  const char *stored;      // why this base is not fused into its readers; else NULL
  bool needed;             // this version has to be in memory
  bool partials_needed;    // a second pass reads its partial results
  bool replaced;           // by a later write
  bool superseded;         // the next write replaces all that this version set, so it may be fused
  bool only_loaded;        // no reader may compute it instead, or join its partial results
  bool loaded;             // by some group
  int total;               // if not 0, the long reduction whose second pass goes on to this base
  int64_t widest;          // the most elements of a pointwise node that is computed from this base
  int buffer, partials;    // its buffer, and that of its partial results; else -1
  int fusions, fused_into; // how many temporaries compute it on their way, and the latest
  Groups groups;           // the work that makes this version
} NodeState;

typedef struct {
  Arena *arena;
  const Graph *graph;
  const LowerOptions *options;
  Buffers buffers;
  NodeState *states;
  Departing *departing;
  bool cautious; // see fuse.c
} Fuser;

// Of two views of one storage.
static inline bool same_elements(const Node *a, const Node *b) {
  return a->displaced_by == b->displaced_by && layout_same(&a->layout, &b->layout);
}

// The buffer of a base, made a temporary if it has none yet.
int fuser_buffer(Fuser *fuser, int base);

// The buffer of a reduction's partial results.
int fuser_partials(Fuser *fuser, int reduction, sw_dtype accumulator);

// Decides which bases are stored, and gives each needed version its groups. storing.c
void choose_stored(Fuser *fuser);

// Puts the groups in order, joining those that touch the same data. Returns false if a fused value
// would have to read a version that is gone. order.c
bool order_groups(Fuser *fuser, Groups *ordered);

// Whether a body, run in parallel, never reads what it has already overwritten. order.c
bool body_is_safe_in_place(const Body *body);

#endif
