// Each allocation and each vendor call fails in turn. An error must come back, nothing may leak,
// and the same handles must then work.
#include "support/allocation.h"
#include "support/gpu_double.h"
#include "support/plans.h"
#include "support/scratch_folder.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(faults, .init = scratch_folder_make, .fini = clean_up);

// A gather, a product, a temporary and a layout with gaps. Its two kernels are compiled at once.
static const char every_step_graph[] = "inputs:\n"
                                       "- {name: x, dtype: f32, shape: [4, 4]}\n"
                                       "- {name: index, dtype: i64, shape: [4]}\n"
                                       "nodes:\n"
                                       "- {name: rows, op: index_select, in: [x, index], dim: 0}\n"
                                       "- {name: product, op: matmul, in: [rows, x]}\n"
                                       "- {name: out, op: restride, in: product, strides: [5, 1]}\n"
                                       "outputs: [out]\n";

typedef struct {
  const sw_graph *graph;
  sw_device device;
  sw_function *function;
  sw_tensor room, index;
  float values[16];
} Session;

// Takes up where it last stopped. The output overlaps x, so that x is copied too.
static sw_status work(Session *session) {
  static const int64_t square[] = {4, 4}, gaps[] = {5, 1}, four[] = {4}, order[] = {3, 2, 1, 0};
  static const float identity[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
  const sw_prepare_options options = {sizeof options, .device = session->device};
  sw_error **error = &last_error;
  if (!session->function)
    TRY(sw_function_create(session->graph, &options, &session->function, error));
  if (!session->room.storage) {
    session->room = (sw_tensor){NULL, 128, session->device, {SW_F32, 2, square, NULL, 0}};
    TRY(sw_tensor_allocate(&session->room, error));
  }
  if (!session->index.storage) {
    session->index = (sw_tensor){NULL, 0, session->device, {SW_I64, 1, four, NULL, 0}};
    TRY(sw_tensor_allocate(&session->index, error));
  }
  TRY(sw_tensor_write(&session->room, identity, sizeof identity, NULL, error));
  TRY(sw_tensor_write(&session->index, order, sizeof order, NULL, error));
  const sw_tensor inputs[] = {session->room, session->index};
  sw_tensor output = session->room;
  output.layout.strides = gaps;
  TRY(sw_function_call(session->function, inputs, 2, &output, 1, NULL, NULL, error));
  TRY(sw_synchronize(session->device, NULL, error));
  return sw_tensor_read(&output, session->values, sizeof session->values, NULL, error);
}

static void end(Session *session) {
  sw_function_free(session->function);
  sw_tensor_free(&session->room);
  sw_tensor_free(&session->index);
}

static void fail_each_allocation(sw_device device) {
  const sw_graph *graph = graph_from(every_step_graph);
  long successes = 0;
  for (bool failed = true; failed; successes++) {
    Session session = {graph, .device = device};
    allocation_fail_after(successes);
    const sw_status status = work(&session);
    failed = allocation_failed();
    // The disk cache may do without its memory.
    if (status != SW_OK) FAILS(status, failed ? SW_ENVIRONMENT : SW_OK, "memory");
    SUCCEEDS(work(&session));
    if (device.kind != SW_DEVICE_CUDA) cr_assert(session.values[3] == 1 && session.values[0] == 0);
    end(&session);
    cr_assert(!gpu_double.allocations && !gpu_double.programs && !gpu_double.capture_mode);
  }
  cr_assert_gt(successes, 6);
}

Test(faults, each_allocation_on_eager) { fail_each_allocation(EAGER); }
Test(faults, each_allocation_on_cpu) { fail_each_allocation(CPU); }

Test(faults, each_allocation_on_a_gpu) {
  gpu_double_install();
  fail_each_allocation(GPU(1));
}

// ---- What a front end calls ----

typedef struct {
  sw_graph *graph;
  const sw_program *program;
  sw_plan *plan;
  sw_function *function;
  int calls;
  sw_tensor room;
} FrontEnd;

static sw_status build_graph(sw_graph *graph, sw_error **error) {
  const sw_field x[] = {{"dtype", SW_FIELD_DTYPE, .integer = SW_F32},
                        {"shape", SW_FIELD_TEXT, .text = "[N]"}};
  const sw_field half[] = {{.kind = SW_FIELD_HANDLE}, {.kind = SW_FIELD_REAL, .real = 0.5}};
  const sw_value *const *values;
  int inputs, nodes, outputs;
  TRY(sw_graph_values(graph, SW_INPUTS, &values, &inputs, error));
  TRY(sw_graph_values(graph, SW_NODES, &values, &nodes, error));
  TRY(sw_graph_values(graph, SW_OUTPUTS, &values, &outputs, error));
  if (!inputs) TRY(sw_graph_add(graph, "input", NULL, x, 2, NULL, error));
  // Enough of them to fill each arena's block several times.
  for (; nodes < 300; nodes++) TRY(sw_graph_add(graph, "mul", NULL, half, 2, NULL, error));
  if (!outputs) TRY(sw_graph_mark_output(graph, nodes, error));
  TRY(sw_graph_fit_sizes(graph, &(sw_layout){.rank = 1, .shape = LIST(9)}, NULL, 0, error));
  const sw_value *value;
  TRY(sw_graph_value(graph, nodes, &value, error));
  cr_assert(!strcmp(value->name, "%300") && value->layout.shape[0] == 9);
  return SW_OK;
}

// Takes up where it last stopped.
static sw_status use_front_end(FrontEnd *front, sw_error **error) {
  if (!front->program) {
    TRY(build_graph(front->graph, error));
    TRY(sw_compile(front->graph, "h100", NULL, 0, NULL, &front->program, error));
  }
  const char *bytes;
  for (sw_format format = SW_FORMAT_CUDA; format <= SW_FORMAT_CODE; format++)
    if (format != SW_FORMAT_PTX)
      TRY(sw_program_emit(front->program, 0, format, &bytes, NULL, error));
  if (!front->plan) TRY(sw_program_load(front->program, GPU(0), &front->plan, error));

  const sw_prepare_options bounded = {sizeof bounded, .max_plans = 2};
  if (!front->function) TRY(sw_function_create(front->graph, &bounded, &front->function, error));
  for (; front->calls < 4; front->calls++) {
    const int64_t size = 4 + front->calls;
    sw_tensor input = front->room, output = front->room;
    input.layout.shape = output.layout.shape = &size;
    output.layout.offset = 32;
    TRY(sw_function_call(front->function, &input, 1, &output, 1, NULL, NULL, error));
  }
  TRY(sw_function_check_indices(front->function, error));

  const sw_claim claim = {sizeof claim, "i * 7 % 5", 5, .variable_count = 1,
                          .variables = &(sw_claim_variable){"i", 0, 99}};
  return sw_prove(&claim, &(sw_verdict){.witness = (int64_t[]){0}}, error);
}

Test(faults, each_allocation_of_a_front_end) {
  gpu_double_install();
  const sw_tensor room = vector_on(GPU(0), 64, 0);
  long successes = 0;
  for (bool failed = true; failed; successes++) {
    FrontEnd front = {.room = room};
    SUCCEEDS(sw_graph_create(&front.graph, &last_error));
    SUCCEEDS(sw_graph_add_dim(front.graph, "N", 1, &last_error));
    allocation_fail_after(successes);
    const sw_status status = use_front_end(&front, &last_error);
    failed = allocation_failed();
    if (failed) FAILS(status, SW_ENVIRONMENT, "memory");
    SUCCEEDS(use_front_end(&front, &last_error));
    sw_function_free(front.function);
    sw_plan_free(front.plan);
    sw_program_free(front.program);
    sw_graph_free(front.graph);
    cr_assert(!gpu_double.events && !gpu_double.programs && !gpu_double.capture_mode);
  }
  cr_assert_gt(successes, 300);
}

// ---- A process's first call ----

// Modules, pools and handles are made once a process, so each trial gets a process of its own.
typedef enum { SURVIVED = 40, NOT_REACHED, UNREPORTED, UNUSABLE, LEAKED } Outcome;

static Outcome cold_trial(const sw_graph *graph, sw_device device, long call, long allocation) {
  Session session = {graph, .device = device};
  gpu_double.failing_call = call;
  if (allocation >= 0) allocation_fail_after(allocation);
  const sw_status status = work(&session);
  const bool failed = allocation_failed() || (call && gpu_double.calls >= call);
  gpu_double.failing_call = 0;
  if (!failed) return status == SW_OK ? NOT_REACHED : UNUSABLE;
  if (status != SW_ENVIRONMENT && (call || status != SW_OK)) return UNREPORTED;
  if (call && !strstr(sw_error_message(last_error), "planted")) return UNREPORTED;
  if (work(&session) != SW_OK) return UNUSABLE;
  end(&session);
  const bool clean = !gpu_double.allocations && !gpu_double.programs && gpu_double.libraries <= 2 &&
                     !gpu_double.capture_mode && gpu_double.current == 0;
  return clean ? SURVIVED : LEAKED;
}

static long count_cold_trials(sw_device device, bool vendor) {
  const sw_graph *graph = graph_from(every_step_graph);
  for (long turn = 0;; turn++) {
    const pid_t child = fork();
    if (!child) _exit((int)cold_trial(graph, device, vendor ? turn + 1 : 0, vendor ? -1 : turn));
    int status;
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status), "turn %ld", turn);
    if (WEXITSTATUS(status) == NOT_REACHED) return turn;
    cr_assert_eq(WEXITSTATUS(status), SURVIVED, "turn %ld gave %d", turn, WEXITSTATUS(status));
  }
}

Test(faults, each_vendor_call) {
  gpu_double_install();
  cr_assert_gt(count_cold_trials(GPU(1), true), 60);
}

Test(faults, each_allocation_of_a_first_gpu_call) {
  gpu_double_install();
  cr_assert_gt(count_cold_trials(GPU(1), false), 8);
}

Test(faults, each_allocation_of_a_first_cpu_call) {
  cr_assert_gt(count_cold_trials(CPU, false), 8);
}
