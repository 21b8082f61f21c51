// How a kernel applies a pointwise op. Both the cost model and the code go by this.
#ifndef LOWER_ARITHMETIC_H
#define LOWER_ARITHMETIC_H

#include "ir/graph/graph.h"
#include "kernel/body.h"

// It gives what the node's own function gives in its computing type, in fewer instructions.
typedef struct {
  Function function;
  sw_dtype dtype; // that the operands are cast to
} Spelling;

Spelling choose_spelling(const Graph *graph, const Body *body, const Value *value);

// About how many a GPU takes for one element, its conversions included.
double pointwise_instructions(const Graph *graph, const Body *body, const Value *value);

// Whether its divisions by constants are the few that a reduction's means take.
bool takes_few_means(const Graph *graph, const Body *body);

// The compiler makes a product of a division by one of these.
bool is_real_power_of_two(double number);

#endif
