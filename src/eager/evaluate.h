// What each primitive computes, an element at a time.
#ifndef EAGER_EVALUATE_H
#define EAGER_EVALUATE_H

#include "ir/graph/graph.h"

typedef struct {
  const Graph *graph;
  unsigned char **storages; // by node, for the inputs and the bases that are alive
  // Gets the share of one node that is done.
  void (*progress)(void *context, double done);
  void *context;
} Machine;

// Fills a base, whose storage is ready, or makes a write.
sw_status evaluate_node(const Machine *machine, const Node *node, Error *error);

// The elements that are combined into each of the node's.
int64_t evaluate_depth(const Graph *graph, const Node *node);

#endif
