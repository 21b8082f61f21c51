// What the choice of layouts knows of each storage before it weighs anything: whether its layout
// may change, whether it reaches memory, and which arrangements are worth weighing.
#ifndef LOWER_LAYOUT_STORAGES_H
#define LOWER_LAYOUT_STORAGES_H

#include "ir/ops/resolve.h"
#include "lower/layout/arrangement.h"

// A kernel reads one view and computes another, element for element. Both have the shape of what
// they share: an axis that is broadcast or reduced has size 1.
typedef struct {
  int reader; // the node
  int bases[2];
  Layout views[2];
} Link;

typedef struct {
  bool pinned, written;
  bool stored; // a call makes it, reads it, or runs while it is alive
  // The first is the present one. For a call's result there is one for each variant.
  VECTOR(Arrangement) arrangements;
  IntVector links;
} Storage;

typedef struct {
  Storage *of; // for each node, of which only bases and inputs have one
  VECTOR(Link) links;
} Storages;

// `resolved` is the whole of `description`.
Storages find_storages(Arena *arena, const Description *description, const Resolver *resolved);

// A call's own node, where `node` is one of its results.
static inline int call_of(const Graph *graph, int node) {
  const Node *result = &graph->nodes.items[node];
  return result->start ? result->operands[0] : node;
}

static inline bool is_call(const Node *node) { return node->kind == NODE_CALL && !node->start; }

#endif
