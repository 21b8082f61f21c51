// Compiling a graph to a program, and making a plan from one.
#include "api/error.h"
#include "api/plan.h"
#include "inspect/inspect.h"
#include "ir/read/literal.h"
#include "runtime/system.h"

#include <stdlib.h>

typedef struct {
  Inspection *inspection;
  PlanRequest request;
  const char *name; // of the target, or NULL for `device`
  sw_device device;
  Target at_hand; // of `device`, if that is a GPU
  Error error;
} Compiling;

// ---- Targets ----

const sw_target *sw_card_at(int index) { return card_at(index) ? &card_at(index)->shown : NULL; }

// 90 for "sm_90", and 0 for a name of another form.
static int architecture_named(const char *name) {
  if (strncmp(name, "sm_", 3) != 0) return 0;
  const size_t digits = strspn(name + 3, "0123456789");
  return digits >= 2 && digits <= 4 && name[3] != '0' && !name[3 + digits] ? atoi(name + 3) : 0;
}

static sw_status find_named_target(Compiling *job, const Target **target) {
  Inspection *inspection = job->inspection;
  const int architecture = architecture_named(job->name);
  if (architecture) {
    inspection->target = (sw_target){.name = arena_string(&inspection->arena, job->name),
                                     .architecture = architecture};
    *target = &h100_target;
    return SW_OK;
  }
  Text known = {.arena = &inspection->arena};
  for (int at = 0; card_at(at); at++) {
    inspection->target = card_at(at)->shown;
    *target = &card_at(at)->target;
    if (!strcmp(inspection->target.name, job->name)) return SW_OK;
    text_printf(&known, "%s, ", inspection->target.name);
  }
  return fail(&job->error, SW_INVALID_ARGUMENT,
              "a target is %sor an architecture such as sm_90, not %s", text_string(&known),
              QUOTE(job->name));
}

// Leaves `*target` alone for the cpu device.
static sw_status describe_device(Compiling *job, const Target **target) {
  sw_target *shown = &job->inspection->target;
  shown->name = arena_string(&job->inspection->arena, device_name(job->device).text);
  if (!device_is_gpu(job->device)) return SW_OK;
  TRY(cuda_target(job->device.index, &job->at_hand, &job->error));
  *target = &job->at_hand;
  shown->multiprocessors = job->at_hand.multiprocessors;
  shown->cache_bytes = job->at_hand.cache_bytes;
  return cuda_architecture(job->device.index, &shown->architecture, &job->error);
}

// ---- Compiling ----

static void report_effort(Inspection *inspection) {
  const Compilation *compilation = &inspection->compilation;
  sw_program *shown = &inspection->shown;
  sw_retry *retries = NEW(&inspection->arena, sw_retry, compilation->retries.count);
  EACH (retry, compilation->retries)
    retries[shown->retry_count++] = (sw_retry){effort_name(retry->effort), retry->reason};
  shown->retries = retries;
  shown->schedule = effort_name(compilation->effort);
  shown->lower_microseconds = compilation->lower_us;
  shown->verify_microseconds = compilation->verify_us;
  shown->emit_microseconds = compilation->emit_us;
}

static sw_status compile(void *context) {
  Compiling *job = context;
  Inspection *inspection = job->inspection;
  Arena *arena = &inspection->arena;
  Specialization *special = &inspection->special;
  const Target *target = NULL;
  TRY(job->name ? find_named_target(job, &target) : describe_device(job, &target));
  inspection->shown.target = &inspection->target;

  const double start = system_microseconds();
  TRY(specialize(arena, arena, &job->request, special, &job->error));
  specialize_keep_names(arena, &special->graph);
  signature_place(&special->signature, job->device);
  inspection->shown.resolve_microseconds = system_microseconds() - start;
  TRY(compile_specialized(arena, special, target, &job->request, &inspection->compilation,
                          &job->error));

  inspection->description = job->request.description;
  report_effort(inspection);
  inspect_buffers(inspection);
  TRY(inspect_steps(inspection, &job->error));
  inspect_fates(inspection);
  inspection->description = NULL;
  return SW_OK;
}

static sw_status choose_device(Compiling *job) {
  const sw_prepare_options *options = &job->request.options;
  if (job->name && (options->tune || options->device.kind != SW_DEVICE_DEFAULT))
    return fail(&job->error, SW_INVALID_ARGUMENT,
                "with a named target no device is used, so the options can have no `%s`",
                options->tune ? "tune" : "device");
  job->device = (sw_device){SW_DEVICE_CUDA, 0};
  if (!job->name) TRY(request_device(&job->request, &job->device, &job->error));
  return expect_compiling_device(job->device, &job->error);
}

static sw_status create(Compiling *job) {
  TRY(choose_device(job));
  Inspection *made = job->inspection = malloc(sizeof *made);
  if (!made) return fail_allocation(&job->error, sizeof *made);
  *made = (Inspection){.lock = PTHREAD_MUTEX_INITIALIZER};
  return job->name ? arena_guard(&made->arena, compile, job, &job->error)
                   : device_guard(job->device, &made->arena, compile, job, &job->error);
}

sw_status sw_compile(const sw_graph *graph, const char *target, const sw_tensor *examples,
                     int example_count, const sw_prepare_options *options,
                     const sw_program **program, sw_error **error) {
  if (program) *program = NULL;
  if (!graph || !program)
    return error_export_misuse(error, "sw_compile needs a graph and a place for the program");
  Compiling job = {.name = target};
  sw_status status =
      request_import(graph, examples, example_count, options, &job.request, &job.error);
  job.request.layouts_suffice = true;
  if (status == SW_OK) status = create(&job);
  if (status == SW_OK)
    *program = &job.inspection->shown;
  else
    sw_program_free((const sw_program *)job.inspection);
  return error_export(status, &job.error, error);
}

void sw_program_free(const sw_program *program) {
  Inspection *inspection = (Inspection *)program;
  if (!inspection) return;
  arena_free(&inspection->arena);
  pthread_mutex_destroy(&inspection->lock);
  free(inspection);
}

sw_status sw_program_load(const sw_program *program, sw_device device, sw_plan **plan,
                          sw_error **error) {
  if (plan) *plan = NULL;
  if (!program || !plan)
    return error_export_misuse(error, "sw_program_load needs a program and a place for the plan");
  const Inspection *inspection = (const Inspection *)program;
  Error failure;
  return error_export(
      plan_load(&inspection->special, &inspection->compilation, device, plan, &failure), &failure,
      error);
}
