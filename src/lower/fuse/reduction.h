// Decides, from the graph alone, whether a reduction takes one pass or two.
#ifndef LOWER_FUSE_REDUCTION_H
#define LOWER_FUSE_REDUCTION_H

#include "ir/graph/graph.h"

// How many terms each element of a reduction or a product has.
int64_t reduction_terms(const Graph *graph, const Node *node);

// Whether a reduction has too few results to fill a GPU, or too many terms to add accurately in one
// block. One that is fused into a normalisation saves a read of its operand, and so holds out
// longer.
bool reduction_takes_two_passes(const Graph *graph, const Node *node, bool normalises);

#endif
