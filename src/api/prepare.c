#include "api/error.h"
#include "api/graph.h"
#include "api/options.h"
#include "api/plan.h"
#include "runtime/system.h"

#include <stdlib.h>

typedef struct {
  const PlanRequest *request;
  LowerOptions lowering;
  sw_plan *plan;
  Error *error;
} Preparation;

// The interpreter runs the graph itself, so the plan keeps it, apart from its description.
static void keep_graph(sw_plan *plan, const Graph *graph) {
  plan->graph = *graph;
  EACH (node, plan->graph.nodes) {
    node->name = arena_string(&plan->arena, node->name);
    node->op = arena_string(&plan->arena, node->op);
  }
}

static sw_status prepare(void *context) {
  Preparation *job = context;
  sw_plan *plan = job->plan;
  Arena *scratch = &plan->graph_arena;
  const sw_device device = plan->signature.device;

  Specialization special = {0};
  TRY(specialize(&plan->arena, scratch, job->request, &special, job->error));
  plan->signature = special.signature;
  plan->signature.device = device;
  for (int index = 0; index < plan->signature.count; index++) {
    sw_argument *shown = &plan->signature.parameters[index].shown;
    shown->tensor.device = shown->scalar ? (sw_device){SW_DEVICE_CPU, 0} : device;
  }
  if (device.kind == SW_DEVICE_EAGER) {
    keep_graph(plan, &special.graph);
    return SW_OK;
  }

  job->lowering.blas = device_is_gpu(device);
  job->lowering.share_sizes = job->request->options.share_sizes;
  job->lowering.phases = special.phases;
  Compilation compilation;
  TRY(pipeline_compile(scratch, &special.graph, &job->lowering, &compilation, job->error));
  specialize_to_program(&special, &compilation.program);
  const LoadRequest load = {&special.graph, &compilation.program, &compilation.source,
                            special.argument_of};
  TRY(executable_load(&plan->arena, scratch, device, &load, &plan->executable, job->error));
  arena_free(scratch);
  return SW_OK;
}

sw_status plan_prepare(const PlanRequest *request, const LowerOptions *lowering, sw_plan **plan,
                       Error *error) {
  sw_device device = plan_choose_device(request->options.device, request->inputs,
                                        request->inputs ? request->description->inputs.count : 0);
  TRY(device_resolve(&device, error));
  sw_plan *made = calloc(1, sizeof *made);
  if (!made) return fail_allocation(error, sizeof *made);
  made->signature.device = device;
  made->graph_arena.guardian = &made->arena;

  Preparation job = {request, lowering ? *lowering : (LowerOptions){0}, made, error};
  CudaScope scope;
  sw_status status = device_enter(device, true, &scope, error);
  if (status == SW_OK)
    status = device_leave(&scope, arena_guard(&made->arena, prepare, &job, error), error);
  if (status == SW_OK)
    *plan = made;
  else
    sw_plan_free(made);
  return status;
}

sw_device plan_choose_device(sw_device wanted, const sw_tensor *examples, int count) {
  if (wanted.kind != SW_DEVICE_DEFAULT || !count) return wanted;
  for (int at = 0; at < count; at++)
    if (device_is_gpu(examples[at].device)) return examples[at].device;
  return examples[0].device;
}

sw_status plan_import_options(const sw_prepare_options *given, sw_prepare_options *options,
                              Error *error) {
  TRY(OPTIONS_IMPORT(sw_prepare_options, options, given, error));
  if (options->dim_count < 0 || (options->dim_count && !options->dims))
    return fail(error, SW_INVALID_ARGUMENT, "the options' dims are not an array of %d",
                options->dim_count);
  return SW_OK;
}

sw_status plan_expect_count(const char *role, int expected, const sw_tensor *tensors, int count,
                            Error *error) {
  if (count != expected)
    return fail(error, SW_INVALID_ARGUMENT, "expected %d %s%s, got %d", expected, role,
                expected == 1 ? "" : "s", count);
  if (count && !tensors) return fail(error, SW_INVALID_ARGUMENT, "the array of %ss is NULL", role);
  return SW_OK;
}

sw_status sw_prepare(const sw_graph *graph, const sw_tensor *examples, int example_count,
                     const sw_prepare_options *options, sw_plan **plan, sw_error **error) {
  if (plan) *plan = NULL;
  if (!graph || !plan) return error_export_misuse(error, "sw_prepare needs a graph and a plan");
  Error failure;
  PlanRequest request = {graph_description(graph), .inputs = example_count ? examples : NULL};
  sw_status status = plan_import_options(options, &request.options, &failure);
  if (status == SW_OK && example_count)
    status = plan_expect_count("input", request.description->inputs.count, examples, example_count,
                               &failure);
  if (status == SW_OK) status = plan_prepare(&request, NULL, plan, &failure);
  return error_export(status, &failure, error);
}

void sw_plan_free(sw_plan *plan) {
  if (!plan) return;
  CudaScope scope;
  Error ignored;
  const bool entered = device_enter(plan->signature.device, true, &scope, &ignored) == SW_OK;
  executable_unload(&plan->executable);
  if (entered) (void)device_leave(&scope, SW_OK, &ignored);
  arena_free(&plan->graph_arena);
  arena_free(&plan->arena);
  free(plan);
}

sw_device sw_plan_device(const sw_plan *plan) {
  return plan ? plan->signature.device : (sw_device){SW_DEVICE_DEFAULT, 0};
}

int sw_plan_input_count(const sw_plan *plan) { return plan ? plan->signature.input_count : 0; }

int sw_plan_output_count(const sw_plan *plan) {
  return plan ? plan->signature.count - plan->signature.input_count : 0;
}

const sw_argument *sw_plan_input(const sw_plan *plan, int index) {
  if (index < 0 || index >= sw_plan_input_count(plan)) return NULL;
  return &plan->signature.parameters[index].shown;
}

const sw_argument *sw_plan_output(const sw_plan *plan, int index) {
  if (index < 0 || index >= sw_plan_output_count(plan)) return NULL;
  return &plan->signature.parameters[plan->signature.input_count + index].shown;
}

size_t sw_plan_workspace_bytes(const sw_plan *plan) {
  return plan ? plan->executable.workspace_bytes : 0;
}
