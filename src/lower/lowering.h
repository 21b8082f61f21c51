// What the passes of lowering share.
#ifndef LOWER_LOWERING_H
#define LOWER_LOWERING_H

#include "lower/domain.h"
#include "lower/lower.h"

// A piece of work: a nest, or a product for cuBLAS.
typedef struct {
  Domain domain;
  Nest *nest;  // NULL for a product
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
  int buffer, partials;    // its buffer, and that of its partial results; else -1
  int fusions, fused_into; // how many temporaries compute it on their way, and the latest
  Groups groups;           // the work that makes this version
} NodeState;

typedef struct {
  Arena *arena;
  const Graph *graph;
  const LowerOptions *options;
  Program *program;
  NodeState *states;
} Lowering;

// The buffer of a base, made a temporary if it has none yet.
int lowering_buffer(Lowering *lowering, int base);

// Decides which bases are stored, and gives each needed version its groups. fuse.c
void fuse(Lowering *lowering);

// Puts the groups in order, joining those that touch the same data. Returns false if a fused value
// would have to read a version that is gone. order.c
bool order_groups(Lowering *lowering, Groups *ordered);

// Whether a nest, run in parallel, never reads what it has already overwritten. order.c
bool nest_is_safe_in_place(const Nest *nest);

// Gives a body its schedule. Returns false if it is too large for any launch. schedule.c
bool schedule(Lowering *lowering, Nest *nest);

// Packs ordered groups into steps, and temporaries into the workspace. steps.c
sw_status plan_steps(Lowering *lowering, const Groups *ordered, Error *error);

#endif
