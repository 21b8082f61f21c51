// From a description to a Graph: fixes the sizes, infers the layouts, and expands each op into
// primitives. The description is only read, so threads may share it. The graph's names point into
// it, so it must outlive the graph.
#ifndef IR_OPS_RESOLVE_H
#define IR_OPS_RESOLVE_H

#include "ir/graph/graph.h"
#include "ir/read/description.h"

// Where an input really lies, in place of what the description declares.
typedef struct {
  bool given;
  const int64_t *strides; // NULL means row-major
  int64_t offset;
  int64_t storage; // -1 for the least that will do
} Placement;

typedef struct {
  const int64_t *sizes;        // one for each dim, or NULL
  const Placement *placements; // one for each input, or NULL
} Overrides;

// A graph that can run, and so has no call. `overrides` may be NULL. The inputs are the graph's
// first nodes. Call it under an arena_guard.
sw_status graph_resolve(Arena *arena, const Description *description, const Overrides *overrides,
                        Graph *graph, Error *error);

// A bitcast: its own storage, the view that it was made from, and that view's base.
typedef struct {
  int node, operand, base;
} Twin;

// The same an entry at a time, for the builder. It starts zeroed but for the first two members.
typedef struct {
  Arena *arena;
  const int64_t *sizes;
  Graph graph;      // without outputs
  IntVector values; // for each entry so far, its node
  VECTOR(Twin) twins;
} Resolver;

// `placement` may be NULL. After a failure, restoring the counts of `values` and of the graph's
// vectors undoes the call.
sw_status resolver_add(Resolver *resolver, const Entry *entry, const Placement *placement,
                       Error *error);

// Fills `sizes`, one for each dim, so that the inputs have the shapes in `actual`, one for each
// input; a negative rank there skips that input, and only ranks and shapes are read. A size that
// the shapes leave open keeps its declared value. Where either of two sizes could give way, one
// that is `chosen` does not; that is NULL or has a flag for each dim. Fails with SW_LAYOUT_MISMATCH
// if no sizes fit.
sw_status sizes_infer(Arena *arena, const Description *description, const sw_layout *actual,
                      const bool *chosen, int64_t *sizes, Error *error);

#endif
