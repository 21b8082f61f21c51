#include "cli/commands/execution.h"

static void release_plan(void *plan) { sw_plan_free(plan); }
static void release_tensor(void *tensor) { sw_tensor_free(tensor); }

bool allocate_tensor(Invocation *call, sw_tensor *tensor) {
  sw_tensor *owner = allocate(call, 1, sizeof *owner);
  if (!owner || !CALL(call, sw_tensor_allocate(tensor, &call->error))) return false;
  *owner = *tensor;
  return hold(call, owner, release_tensor);
}

sw_tensor storage_as_bytes(const sw_tensor *tensor, int64_t *length) {
  *length = (int64_t)tensor->storage_bytes;
  sw_tensor bytes = *tensor;
  bytes.layout = (sw_layout){.dtype = SW_U8, .rank = 1, .shape = length};
  return bytes;
}

static bool adopt_plan(Invocation *call, sw_plan *plan, Execution *execution) {
  if (!hold(call, plan, release_plan)) return false;
  const int inputs = sw_plan_input_count(plan), outputs = sw_plan_output_count(plan);
  sw_tensor *tensors = allocate(call, (size_t)inputs + (size_t)outputs, sizeof *tensors);
  if (!tensors) return false;
  for (int k = 0; k < inputs; k++) tensors[k] = sw_plan_input(plan, k)->tensor;
  for (int k = 0; k < outputs; k++) tensors[inputs + k] = sw_plan_output(plan, k)->tensor;
  *execution = (Execution){plan,
                           sw_plan_device(plan),
                           tensors,
                           tensors + inputs,
                           inputs,
                           outputs,
                           {.size = sizeof(sw_launch_options)}};
  return true;
}

bool execution_prepare(Invocation *call, const sw_graph *graph, sw_device device,
                       Execution *execution) {
  sw_prepare_options options = prepare_options(call);
  options.device = device;
  sw_plan *plan = NULL;
  return CALL(call, sw_prepare(graph, NULL, 0, &options, &plan, &call->error)) &&
         adopt_plan(call, plan, execution);
}

bool execution_of_program(Invocation *call, const sw_program *program, sw_device device,
                          Execution *execution) {
  sw_plan *plan = NULL;
  return CALL(call, sw_program_load(program, device, &plan, &call->error)) &&
         adopt_plan(call, plan, execution);
}

bool execution_allocate(Invocation *call, Execution *execution) {
  for (int k = 0; k < execution->input_count; k++)
    if (!execution->inputs[k].storage && !allocate_tensor(call, &execution->inputs[k]))
      return false;
  for (int k = 0; k < execution->output_count; k++) {
    const sw_argument *output = sw_plan_output(execution->plan, k);
    const bool view = output->view_of_input >= 0 || output->view_of_output >= 0;
    if (!view && !allocate_tensor(call, &execution->outputs[k])) return false;
  }
  sw_tensor workspace = {.storage_bytes = sw_plan_workspace_bytes(execution->plan),
                         .device = execution->device,
                         .layout = {.dtype = SW_U8}};
  if (workspace.storage_bytes == 0) return true;
  if (!allocate_tensor(call, &workspace)) return false;
  execution->options.workspace = workspace.storage;
  execution->options.workspace_bytes = workspace.storage_bytes;
  return true;
}

sw_status execution_launch(void *execution, sw_error **error) {
  Execution *e = execution;
  return sw_launch(e->plan, e->inputs, e->input_count, e->outputs, e->output_count, &e->options,
                   error);
}

bool execution_run(Invocation *call, Execution *execution) {
  return CALL(call, execution_launch(execution, &call->error)) &&
         CALL(call, sw_synchronize(execution->device, NULL, &call->error)) &&
         CALL(call, sw_plan_check_indices(execution->plan, &call->error));
}

bool execution_load(Invocation *call, Execution *execution, const sw_tensor *storages) {
  for (int k = 0; k < execution->input_count; k++) {
    const sw_argument *argument = sw_plan_input(execution->plan, k);
    sw_tensor *input = &execution->inputs[k];
    input->storage_bytes = storages[k].storage_bytes;
    if (argument->scalar || (execution->device.kind != SW_DEVICE_CUDA && !argument->written)) {
      input->storage = storages[k].storage;
      continue;
    }
    int64_t length = 0;
    if (!allocate_tensor(call, input)) return false;
    const sw_tensor bytes = storage_as_bytes(input, &length);
    if (!CALL(call,
              sw_tensor_write(&bytes, storages[k].storage, (size_t)length, NULL, &call->error)))
      return false;
  }
  return execution_allocate(call, execution);
}

static bool fetch_storage(Invocation *call, const sw_tensor *tensor, void **host) {
  int64_t length = 0;
  const sw_tensor bytes = storage_as_bytes(tensor, &length);
  *host = allocate(call, (size_t)length, 1);
  return *host && CALL(call, sw_tensor_read(&bytes, *host, (size_t)length, NULL, &call->error));
}

HostTensor *execution_results(Invocation *call, const Execution *execution) {
  const size_t inputs = (size_t)execution->input_count, outputs = (size_t)execution->output_count;
  HostTensor *results = allocate(call, outputs, sizeof *results);
  // Each storage is fetched once: the inputs' come first in this list, and then the outputs'.
  void **fetched = allocate(call, inputs + outputs, sizeof(void *));
  if (!results || !fetched) return NULL;
  for (int k = 0; k < execution->output_count; k++) {
    const sw_argument *argument = sw_plan_output(execution->plan, k);
    const sw_tensor *output = &execution->outputs[k];
    const int owner = argument->view_of_output >= 0 ? argument->view_of_output : k;
    void **host = argument->view_of_input >= 0 ? &fetched[argument->view_of_input]
                                               : &fetched[inputs + (size_t)owner];
    if (output->device.kind != SW_DEVICE_CUDA)
      *host = output->storage;
    else if (!*host && !fetch_storage(call, output, host))
      return NULL;
    results[k] = host_tensor(&output->layout, *host);
  }
  return results;
}
