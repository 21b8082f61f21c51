#include "api/error.h"
#include "api/options.h"
#include "api/plan.h"
#include "eager/eager.h"
#include "runtime/overlaps.h"

// A launch that needs memory of its own: for the interpreter, or for copies of inputs.
typedef struct {
  const sw_plan *plan;
  const Arguments *arguments;
  Arena arena;
  void **borrowed; // for each input
  Error *error;
} Detour;

static sw_status interpret(void *context) {
  Detour *detour = context;
  const Signature *signature = &detour->plan->signature;
  const Graph *graph = &detour->plan->graph;
  void **storages = NEW(&detour->arena, void *, signature->count);
  for (int index = 0; index < signature->count; index++) {
    const Parameter *parameter = &signature->parameters[index];
    const sw_tensor *tensor = argument_tensor(signature, detour->arguments, index);
    if (parameter->shown.scalar) {
      storages[index] = NEW(&detour->arena, Number, 1);
      number_store(parameter->shown.tensor.layout.dtype, storages[index],
                   argument_scalar(parameter, tensor));
    } else if (!parameter->derived) {
      storages[index] = (void *)argument_origin(parameter, tensor);
    }
  }
  // Inputs that overlap may have become views of one.
  for (int at = 0; at < graph->inputs.count; at++) storages[at] = storages[graph->inputs.items[at]];
  const EagerArguments arguments = {.inputs = storages,
                                    .outputs = storages + signature->input_count};
  return eager_run(graph, &arguments, detour->error);
}

static sw_status run_steps(const sw_plan *plan, const Arguments *arguments, Error *error) {
  const sw_device device = plan->signature.device;
  const sw_status status = executable_run(&plan->executable, &plan->signature, arguments, error);
  if (!plan->tenancy || !device_is_gpu(device)) return status;
  // A launch that failed half way is in flight too.
  return flights_record(&plan->tenancy->flights, device.index, arguments->options.stream, status,
                        error);
}

static sw_status run(const sw_plan *plan, const Arguments *arguments, Error *error) {
  if (plan->signature.device.kind != SW_DEVICE_EAGER) return run_steps(plan, arguments, error);
  Detour detour = {plan, arguments, .error = error};
  const sw_status status = arena_guard(&detour.arena, interpret, &detour, error);
  arena_free(&detour.arena);
  return status;
}

static bool needs_copy(const Signature *signature, const Arguments *arguments, int input) {
  const Parameter *parameter = &signature->parameters[input];
  const Span span = argument_span(parameter, &arguments->inputs[input]);
  bool overlapped = false;
  for (int index = 0; index < signature->count; index++) {
    const Parameter *other = &signature->parameters[index];
    if (!other->written) continue;
    if (other->owner == parameter->owner) return false;
    overlapped |=
        spans_meet(span, argument_span(other, argument_tensor(signature, arguments, index)));
  }
  return overlapped;
}

static sw_status run_on_copies(void *context) {
  Detour *detour = context;
  const Signature *signature = &detour->plan->signature;
  const Arguments *given = detour->arguments;
  void *stream = given->options.stream;
  sw_tensor *inputs = COPY(&detour->arena, sw_tensor, given->inputs, signature->input_count);
  detour->borrowed = NEW(&detour->arena, void *, signature->input_count);
  for (int input = 0; input < signature->input_count; input++) {
    if (!needs_copy(signature, given, input)) continue;
    const Span span = argument_span(&signature->parameters[input], &inputs[input]);
    const size_t bytes = span.end - span.first, phase = span.first % VECTOR_BYTES;
    void *memory;
    TRY(device_borrow(signature->device, phase + bytes, stream, &memory, detour->error));
    detour->borrowed[input] = memory;
    char *copy = (char *)memory + phase;
    TRY(device_copy(signature->device, copy, (void *)span.first, bytes, stream, detour->error));
    inputs[input].storage =
        (void *)((uintptr_t)inputs[input].storage - span.first + (uintptr_t)copy);
  }
  const Arguments moved = {inputs, given->outputs, given->options};
  TRY(arguments_check_overlap(signature, &moved, detour->plan->executable.workspace.bytes,
                              detour->error));
  return run(detour->plan, &moved, detour->error);
}

static sw_status take_detour(const sw_plan *plan, const Arguments *arguments, Error *error) {
  Detour detour = {plan, arguments, .error = error};
  sw_status status = arena_guard(&detour.arena, run_on_copies, &detour, error);
  for (int input = 0; detour.borrowed && input < plan->signature.input_count; input++)
    status = device_give_back(plan->signature.device, detour.borrowed[input],
                              arguments->options.stream, status, error);
  arena_free(&detour.arena);
  return status;
}

static sw_status check_and_run(const sw_plan *plan, const Arguments *arguments,
                               bool copy_overlapped, Error *error) {
  const Signature *signature = &plan->signature;
  const size_t workspace_bytes = plan->executable.workspace.bytes;
  TRY(arguments_check_each(signature, arguments, workspace_bytes, error));
  const sw_status apart = arguments_check_overlap(signature, arguments, workspace_bytes, error);
  if (apart != SW_OK && !copy_overlapped) return apart;
  arguments_derive_outputs(signature, arguments);
  return apart == SW_OK ? run(plan, arguments, error) : take_detour(plan, arguments, error);
}

sw_status plan_launch(const sw_plan *plan, const Arguments *arguments, bool copy_overlapped,
                      Error *error) {
  CudaScope scope;
  TRY(device_enter(plan->signature.device, false, &scope, error));
  return device_leave(&scope, check_and_run(plan, arguments, copy_overlapped, error), error);
}

static sw_status launch(const sw_plan *plan, const sw_tensor *inputs, int input_count,
                        sw_tensor *outputs, int output_count, const sw_launch_options *options,
                        Error *error) {
  Arguments arguments = {.inputs = inputs, .outputs = outputs};
  TRY(OPTIONS_IMPORT(sw_launch_options, &arguments.options, options, error));
  TRY(request_expect_count("input", sw_plan_input_count(plan), inputs, input_count, error));
  TRY(request_expect_count("output", sw_plan_output_count(plan), outputs, output_count, error));
  return plan_launch(plan, &arguments, false, error);
}

sw_status sw_launch(const sw_plan *plan, const sw_tensor *inputs, int input_count,
                    sw_tensor *outputs, int output_count, const sw_launch_options *options,
                    sw_error **error) {
  if (!plan) return error_export_misuse(error, "sw_launch needs a plan");
  Error failure;
  return error_export(launch(plan, inputs, input_count, outputs, output_count, options, &failure),
                      &failure, error);
}

sw_status sw_plan_check_indices(const sw_plan *plan, sw_error **error) {
  if (!plan) return error_export_misuse(error, "sw_plan_check_indices needs a plan");
  Error failure;
  return error_export(executable_check_indices(&plan->executable, &failure), &failure, error);
}
