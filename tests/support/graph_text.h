// Graphs from text, for the tests of the reader, the ops and the interpreter.
#ifndef TESTS_SUPPORT_GRAPH_TEXT_H
#define TESTS_SUPPORT_GRAPH_TEXT_H

#include "ir/ops/resolve.h"

typedef struct {
  Arena arena;
  const char *text;
  size_t length;
  const Overrides *overrides;
  Description description;
  Graph graph;
  sw_status status;
  Error error;
} GraphText;

// Reads and resolves `text`. The caller looks at `status`, and frees `arena`.
void graph_text_resolve(GraphText *result, const char *text, const Overrides *overrides);

// The first output.
const Node *graph_text_output(const GraphText *graph);

#endif
