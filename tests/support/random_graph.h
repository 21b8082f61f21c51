// Random valid graphs over every op, dtype and kind of layout.
//
// Given inputs that hold whole numbers under 128 in magnitude, or in their `range`, a graph has one
// right result whatever order its sums are added in. The exception is a node whose name starts with
// "rough": it is an output, and nothing reads it.
#ifndef TESTS_SUPPORT_RANDOM_GRAPH_H
#define TESTS_SUPPORT_RANDOM_GRAPH_H

#include "stridewise.h"
#include "support/dice.h"

typedef struct {
  int64_t elements;  // of the first input, roughly; no value has over four times as many
  bool huge_strides; // inputs reach past 2^31 elements, so the graph can be compiled but not run
} GraphScale;

// The caller frees it.
sw_graph *random_graph(Dice *dice, GraphScale scale);
// The same, of a kind that needs schedules which the others seldom get.
sw_graph *random_rarity(Dice *dice);

#endif
