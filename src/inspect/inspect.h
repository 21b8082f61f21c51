// What the files behind stridewise_unstable.h share.
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "api/pipeline.h"
#include "ir/read/description.h"
#include "stridewise_unstable.h"

typedef struct {
  sw_inspection report; // first, so that the caller's pointer is a pointer to the whole
  Arena arena;
  const Description *description;
  Graph graph;
  Compilation compilation;
} Inspection;

// The place in the report's values of the input or op that `node` is a step of.
int inspect_value_of(const Inspection *inspection, int node);

// Fills in the report's values, and the traffic that is needed and that eager has.
void inspect_values(Inspection *inspection);

// The bytes of a node's elements, counting once those that its layout repeats.
double inspect_distinct_bytes(const Node *node);

#endif
