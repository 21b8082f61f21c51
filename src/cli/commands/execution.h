// A plan and the tensors that it is launched on. The invocation holds all of them.
#ifndef CLI_COMMANDS_EXECUTION_H
#define CLI_COMMANDS_EXECUTION_H

#include "cli/invocation.h"

typedef struct {
  sw_plan *plan;
  sw_device device;
  sw_tensor *inputs, *outputs;
  int input_count, output_count;
  sw_launch_options options;
} Execution;

// Gives `tensor` zeroed storage on its device.
bool allocate_tensor(Invocation *call, sw_tensor *tensor);
// A storage seen as a row of bytes, whose length `*length` holds.
sw_tensor storage_as_bytes(const sw_tensor *tensor, int64_t *length);

// Compiles. The tensors are described, and have no storage yet.
bool execution_prepare(Invocation *call, const sw_graph *graph, sw_device device,
                       Execution *execution);
// The same, from what has been compiled already.
bool execution_of_program(Invocation *call, const sw_program *program, sw_device device,
                          Execution *execution);
// Gives storage to the inputs that have none, to the outputs, and to the workspace.
bool execution_allocate(Invocation *call, Execution *execution);
// Queues a launch. `execution` is an Execution.
sw_status execution_launch(void *execution, sw_error **error);
// Launches, waits, and checks the indices in the data.
bool execution_run(Invocation *call, Execution *execution);

// Prepares `execution` to start from these host storages, which it will leave as they are.
bool execution_load(Invocation *call, Execution *execution, const sw_tensor *storages);
// The outputs of a finished run, in host memory. NULL on failure.
HostTensor *execution_results(Invocation *call, const Execution *execution);

#endif
