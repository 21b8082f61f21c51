// What a call costs on the host: a warm launch, a first call, and a new size. It needs a GPU.
// Run it from the repository's root.
#include "runtime/cuda/vendor.h"
#include "runtime/modules.h"
#include "stridewise_unstable.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST = 8, LENGTHS = 100 };

static const sw_device gpu = {SW_DEVICE_CUDA, 0};
static sw_error *error;

static void check(sw_status status) {
  if (status == SW_OK) return;
  fprintf(stderr, "%s: %s\n", sw_status_name(status), sw_error_message(error));
  exit(1);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
  qsort(values, (size_t)count, sizeof *values, ascending);
  return values[count / 2];
}

// ---- A plan and its tensors ----

typedef struct {
  sw_plan *plan;
  sw_function *function;
  int input_count, output_count;
  sw_tensor inputs[MOST], outputs[MOST];
  sw_launch_options options;
} Call;

static sw_graph *load(const char *path) {
  sw_graph *graph;
  check(sw_graph_load(path, &graph, &error));
  return graph;
}

static sw_plan *prepare(const sw_graph *graph, const sw_named_size *dims, int count, int share) {
  const sw_prepare_options options = {sizeof options, gpu, dims, count, .share_sizes = share};
  sw_plan *plan;
  check(sw_prepare(graph, NULL, 0, &options, &plan, &error));
  return plan;
}

// Uses the storage of `roomy`, a call of the same graph at sizes no smaller, or else allocates.
static Call bind(sw_plan *plan, const Call *roomy) {
  Call call = {plan, .input_count = sw_plan_input_count(plan),
               .output_count = sw_plan_output_count(plan),
               .options = {.size = sizeof call.options}};
  for (int at = 0; at < call.input_count; at++) {
    call.inputs[at] = sw_plan_input(plan, at)->tensor;
    call.inputs[at].storage = roomy ? roomy->inputs[at].storage : NULL;
    if (!roomy) check(sw_tensor_allocate(&call.inputs[at], &error));
  }
  for (int at = 0; at < call.output_count; at++) {
    call.outputs[at] = sw_plan_output(plan, at)->tensor;
    call.outputs[at].storage = roomy ? roomy->outputs[at].storage : NULL;
    if (!roomy) check(sw_tensor_allocate(&call.outputs[at], &error));
  }
  return call;
}

static sw_status launch(void *context, sw_error **failure) {
  Call *call = context;
  if (call->function)
    return sw_function_call(call->function, call->inputs, call->input_count, call->outputs,
                            call->output_count, &call->options, NULL, failure);
  return sw_launch(call->plan, call->inputs, call->input_count, call->outputs, call->output_count,
                   &call->options, failure);
}

// ---- A warm launch ----

// One launch is recorded on its way to cudaLaunchKernel, so that the bare one is the very same.
static struct {
  void *pointers[MOST], *parameters[MOST];
  Launch launch;
  int count;
} bare;

static int record(const Launch *launch, void **parameters, void *stream) {
  bare.launch = *launch;
  for (int at = 0; at < bare.count; at++) {
    bare.pointers[at] = *(void **)parameters[at];
    bare.parameters[at] = &bare.pointers[at];
  }
  return cudart_calls->launch(launch, parameters, stream);
}

static sw_status launch_bare(void *context, sw_error **failure) {
  (void)context, (void)failure;
  return cudart_calls->launch(&bare.launch, bare.parameters, NULL) ? SW_ENVIRONMENT : SW_OK;
}

static void time_warm_launches(void) {
  // A batch is short enough that the driver's queue never fills.
  enum { WAYS = 4, ROUNDS = 201, BATCH = 200 };
  const sw_named_size small[] = {{"C", 3}, {"T", 24}, {"H", 5}, {"W", 40}};
  sw_graph *graph = load("graphs/pixel_shuffle_add.yaml");
  Call calls[WAYS];
  calls[0] = calls[1] = calls[2] = calls[3] = bind(prepare(graph, small, 4, 0), NULL);
  calls[2].options.trust_pointers = 1;
  check(sw_function_create(graph, NULL, &calls[3].function, &error));

  CudaCalls recording = *cudart_calls;
  recording.launch = record;
  bare.count = calls[0].input_count + calls[0].output_count;
  vendor_substitute(&recording, NULL, NULL);
  check(launch(&calls[0], &error));
  vendor_substitute(NULL, NULL, NULL);

  static double times[WAYS][ROUNDS];
  for (int turn = 0; turn < WAYS * ROUNDS; turn++) {
    const int way = turn % WAYS;
    check(sw_synchronize(gpu, NULL, &error));
    const double start = microseconds();
    for (int at = 0; at < BATCH; at++) check((way ? launch : launch_bare)(&calls[way], &error));
    times[way][turn / WAYS] = (microseconds() - start) / BATCH;
  }
  const char *names[WAYS] = {"cudaLaunchKernel", "sw_launch", "sw_launch, trusting pointers",
                             "sw_function_call"};
  const double floor = median(times[0], ROUNDS);
  printf("Warm launch of pixel_shuffle_add (4 tensors), median host time\n");
  for (int way = 0; way < WAYS; way++) {
    const double time = median(times[way], ROUNDS);
    printf("  %-30s %6.2f us  %+.2f\n", names[way], time, time - floor);
  }
}

// ---- A first call ----

// In a new process, once it has its CUDA context: from the file to the first launch's return.
static void time_first_call(const char *title) {
  fflush(stdout);
  const pid_t child = fork();
  if (child) {
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status) exit(1);
    return;
  }
  check(sw_synchronize(gpu, NULL, &error));
  const double start = microseconds();
  sw_plan *plan = prepare(load("graphs/pixel_shuffle_add.yaml"), NULL, 0, 0);
  const double prepared = microseconds();
  Call call = bind(plan, NULL);
  const double bound = microseconds();
  check(launch(&call, &error));
  printf("  %-30s %6.2f ms  (%ld compiles)\n", title,
         (prepared - start + microseconds() - bound) / 1e3, module_compile_count());
  check(sw_synchronize(gpu, NULL, &error));
  exit(0);
}

// ---- New sizes ----

static double kernel_time(sw_plan *plan, const Call *roomy) {
  Call call = bind(plan, roomy);
  double times[5];
  for (int at = 0; at < 5; at++) check(sw_gpu_time(launch, &call, 10, &times[at], &error));
  return median(times, 5);
}

static void time_new_sizes(void) {
  const sw_graph *graph = load("graphs/qkv_rope.yaml");
  const Call roomy = bind(prepare(graph, NULL, 0, 0), NULL);
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  double ready[LENGTHS], ratios[LENGTHS];
  int compiles = 0, reuses = 0, compared = 0;
  for (int at = 0; at < LENGTHS; at++) {
    const sw_named_size length = {"S", 4096 - 37 * at};
    const long before = module_compile_count();
    const double start = microseconds();
    sw_plan *shared = prepare(graph, &length, 1, 1);
    const double time = microseconds() - start;
    if (module_compile_count() > before)
      compiles++;
    else
      ready[reuses++] = time;
    if (at % 7 == 0) {
      sw_plan *special = prepare(graph, &length, 1, 0);
      ratios[compared++] = kernel_time(shared, &roomy) / kernel_time(special, &roomy);
      sw_plan_free(special);
    }
    sw_plan_free(shared);
  }
  printf("qkv_rope with share_sizes, %d lengths from 433 to 4096\n", LENGTHS);
  printf("  %-30s %6d\n", "compiles", compiles);
  if (reuses) {
    const double typical = median(ready, reuses);
    printf("  %-30s %6.0f us median, %.0f worst\n", "ready, other lengths", typical,
           ready[reuses - 1]);
  }
  const double typical = median(ratios, compared);
  printf("  %-30s %6.3f median, %.3f worst, of %d lengths\n", "kernel time / specialised", typical,
         ratios[compared - 1], compared);
}

int main(void) {
  // These fork, so they come before this process touches CUDA.
  printf("First call of pixel_shuffle_add\n");
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  time_first_call("with no cache");
  unsetenv("STRIDEWISE_CACHE_MIB");
  time_first_call("filling the disk cache");
  for (int turn = 0; turn < 3; turn++) time_first_call("from the disk cache");

  char name[256];
  check(sw_gpu_name(name, sizeof name, &error));
  time_warm_launches();
  time_new_sizes();
  printf("On %s\n", name);
  return 0;
}
