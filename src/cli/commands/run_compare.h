// stridewise run --compare
#ifndef CLI_COMMANDS_RUN_COMPARE_H
#define CLI_COMMANDS_RUN_COMPARE_H

#include "cli/commands/execution.h"

typedef struct {
  Invocation *call;
  sw_graph *graph;
  Values inputs, outputs;
  sw_tensor *storages; // the inputs' data, on the host
  const HostTensor *results;
  json_t *entries; // the report's, one for each output
} Run;

// Runs the interpreter on a finished run's inputs, and fails with `mismatch` on a difference that
// the graph format does not allow.
bool compare_with_interpreter(const Run *run);

#endif
