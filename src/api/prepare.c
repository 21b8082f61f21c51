#include "api/error.h"
#include "api/plan.h"
#include "runtime/system.h"
#include "stridewise_unstable.h"

#include <stdlib.h>

// A plan is made from a request, or from what has been compiled already.
typedef struct {
  const PlanRequest *request;
  const Specialization *special;
  const Compilation *compilation;
  sw_device device;
  sw_plan *plan;
  Error *error;
} Preparation;

static sw_status load(const Preparation *job, const Specialization *special,
                      const Compilation *compilation) {
  sw_plan *plan = job->plan;
  const LoadRequest request = {&special->graph, &compilation->program, &compilation->source,
                               special->argument_of};
  TRY(executable_load(&plan->arena, &plan->graph_arena, job->device, &request, &plan->executable,
                      job->error));
  arena_free(&plan->graph_arena);
  return SW_OK;
}

static sw_status from_request(void *context) {
  const Preparation *job = context;
  sw_plan *plan = job->plan;
  Specialization special = {0};
  TRY(specialize(&plan->arena, &plan->graph_arena, job->request, &special, job->error));
  signature_place(&special.signature, job->device);
  plan->signature = special.signature;
  if (job->device.kind == SW_DEVICE_EAGER) { // the interpreter runs the graph itself
    plan->graph = special.graph;
    specialize_keep_names(&plan->arena, &plan->graph);
    return SW_OK;
  }
  Compilation compilation;
  TRY(compile_specialized(&plan->graph_arena, &special, NULL, job->request, &compilation,
                          job->error));
  if (job->request->options.share_sizes)
    plan->precedents = precedents_set_by(&plan->arena, &compilation.program);
  return load(job, &special, &compilation);
}

static sw_status from_compilation(void *context) {
  const Preparation *job = context;
  job->plan->signature = signature_copy(&job->plan->arena, &job->special->signature);
  signature_place(&job->plan->signature, job->device);
  return load(job, job->special, job->compilation);
}

static sw_status create(Preparation job, sw_status (*fill)(void *), sw_plan **plan) {
  sw_plan *made = job.plan = calloc(1, sizeof *made);
  if (!made) return fail_allocation(job.error, sizeof *made);
  static _Atomic uint64_t plans_made;
  made->serial = ++plans_made;
  made->signature.device = job.device;
  made->graph_arena.guardian = &made->arena;
  const sw_status status = device_guard(job.device, &made->arena, fill, &job, job.error);
  if (status == SW_OK)
    *plan = made;
  else
    sw_plan_free(made);
  return status;
}

sw_status plan_prepare(const PlanRequest *request, sw_plan **plan, Error *error) {
  Preparation job = {request, .error = error};
  TRY(request_device(request, &job.device, error));
  return create(job, from_request, plan);
}

sw_status plan_load(const Specialization *special, const Compilation *compilation, sw_device device,
                    sw_plan **plan, Error *error) {
  TRY(device_resolve(&device, error));
  TRY(expect_compiling_device(device, error));
  EACH (step, compilation->program.steps) {
    if (step->kind != STEP_PRODUCT || device_is_gpu(device)) continue;
    const Node *node = &special->graph.nodes.items[step->product.node];
    return fail_at(
        error, SW_WRONG_DEVICE, node->name, node->position,
        "this program leaves %s to cuBLAS, so it needs a GPU. Compile for the cpu device "
        "to run it there",
        node->name);
  }
  return create((Preparation){NULL, special, compilation, device, .error = error}, from_compilation,
                plan);
}

sw_status plan_make_evictable(sw_plan *plan, Error *error) {
  plan->tenancy = malloc(sizeof *plan->tenancy);
  if (!plan->tenancy) return fail_allocation(error, sizeof *plan->tenancy);
  *plan->tenancy = (Tenancy){.flights = FLIGHTS_INITIALIZER};
  return SW_OK;
}

sw_status sw_prepare(const sw_graph *graph, const sw_tensor *examples, int example_count,
                     const sw_prepare_options *options, sw_plan **plan, sw_error **error) {
  if (plan) *plan = NULL;
  if (!graph || !plan) return error_export_misuse(error, "sw_prepare needs a graph and a plan");
  Error failure;
  PlanRequest request;
  sw_status status = request_import(graph, examples, example_count, options, &request, &failure);
  if (status == SW_OK) status = plan_prepare(&request, plan, &failure);
  return error_export(status, &failure, error);
}

void sw_plan_free(sw_plan *plan) {
  if (!plan) return;
  CudaScope scope;
  Error ignored;
  const bool entered = device_enter(plan->signature.device, true, &scope, &ignored) == SW_OK;
  executable_unload(&plan->executable);
  if (plan->tenancy) flights_free(&plan->tenancy->flights);
  free(plan->tenancy);
  if (entered) (void)device_leave(&scope, SW_OK, &ignored);
  arena_free(&plan->graph_arena);
  arena_free(&plan->arena);
  free(plan);
}

uint64_t sw_plan_serial(const sw_plan *plan) { return plan->serial; }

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
  return plan ? plan->executable.workspace.bytes : 0;
}
