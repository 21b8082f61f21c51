// Many threads prepare and launch at once. CI runs this under ThreadSanitizer too, where Criterion
// cannot start, so it is a plain program.
#include "runtime/modules.h"
#include "support/allocation.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPU ((sw_device){SW_DEVICE_CPU, 0})
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

enum { THREADS = 6, ROUNDS = 12, SIZES = 3, COLUMNS = 64, MOST = 64 * SIZES * COLUMNS };

static const char transpose_add[] =
    "dims: {M: 1, N: 1}\n"
    "inputs: [{name: x, dtype: f32, shape: [M, N]}, {name: y, dtype: f32, shape: [N, M]}]\n"
    "nodes: [{name: t, op: transpose, in: y, dims: [0, 1]}, {name: out, op: add, in: [x, t]}]\n"
    "outputs: [out]\n";

// It needs a workspace, and at its larger size the cpu device starts threads of its own.
static const char reverse_in_place[] =
    "dims: {N: 4096}\n"
    "inputs: [{name: x, dtype: f32, shape: [N]}]\n"
    "nodes: [{name: r, op: flip, in: x, dims: [0]}, {name: out, op: copy_, in: [x, r]}]\n"
    "outputs: [out]\n";

static void expect(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "FAILED: %s\n", what);
  exit(1);
}

static sw_graph *graph;
static sw_function *function;
static sw_plan *reversal;

typedef struct {
  int number, wrong;
  _Alignas(16) float x[MOST], out[MOST];
} Worker;

static void *prepare_and_call(void *context) {
  Worker *worker = context;
  for (int at = 0; at < MOST; at++) worker->x[at] = (float)(at + worker->number);
  for (int round = 0; round < ROUNDS; round++) {
    const int rows = 64 * (1 + (round + worker->number) % SIZES);
    const sw_layout tall = {SW_F32, 2, LIST(rows, COLUMNS), NULL, 0};
    const sw_layout wide = {SW_F32, 2, LIST(COLUMNS, rows), NULL, 0};
    const sw_tensor inputs[] = {{worker->x, sizeof worker->x, CPU, tall},
                                {worker->x, sizeof worker->x, CPU, wide}};
    sw_tensor output = {worker->out, sizeof worker->out, CPU, tall};
    sw_plan *own = NULL;
    if (round % 2)
      worker->wrong += sw_prepare(graph, inputs, 2, NULL, &own, NULL) ||
                       sw_launch(own, inputs, 2, &output, 1, NULL, NULL);
    else
      worker->wrong += sw_function_call(function, inputs, 2, &output, 1, NULL, NULL, NULL) != SW_OK;
    sw_plan_free(own);
    for (int at = 0; at < rows * COLUMNS; at++)
      worker->wrong +=
          worker->out[at] != worker->x[at] + worker->x[at % COLUMNS * rows + at / COLUMNS];
  }
  return NULL;
}

static void *reverse(void *context) {
  Worker *worker = context;
  sw_tensor x = sw_plan_input(reversal, 0)->tensor, output;
  x.storage = worker->x;
  for (int at = 0; at < 4096; at++) worker->x[at] = (float)(at + worker->number);
  for (int round = 0; round < 101; round++)
    worker->wrong += sw_launch(reversal, &x, 1, &output, 1, NULL, NULL) != SW_OK;
  for (int at = 0; at < 4096; at++)
    worker->wrong += worker->x[at] != (float)(4095 - at + worker->number);
  return NULL;
}

enum { LAYOUTS = 100000, FIRST_LAYOUTS = 3000, MAX_PLANS = 8 };
static atomic_long layouts_met;
static long layouts_to_meet;

// Every other call has new strides. Those between share a few plans, which come and go.
static void *meet_layouts(void *context) {
  Worker *worker = context;
  for (int at = 0; at < MOST; at++) worker->x[at] = (float)(at + worker->number);
  for (long number; (number = layouts_met++) < 2 * layouts_to_meet;) {
    const long layout = number % 2 ? number / 2 : number % 24;
    const int64_t down = layout % 400, across = layout / 400;
    const sw_layout strided = {SW_F32, 2, LIST(2, 2), LIST(down, across), 0};
    const sw_layout dense = {SW_F32, 2, LIST(2, 2), NULL, 0};
    const sw_tensor inputs[] = {{worker->x, sizeof worker->x, CPU, strided},
                                {worker->x, sizeof worker->x, CPU, dense}};
    const sw_plan *plan;
    expect(!sw_function_plan(function, inputs, 2, &plan, NULL), "a layout gets a plan");
    sw_tensor output = {worker->out, sizeof worker->out, CPU,
                        sw_plan_output(plan, 0)->tensor.layout};
    worker->wrong += sw_function_call(function, inputs, 2, &output, 1, NULL, NULL, NULL) ||
                     worker->out[3] != worker->x[down + across] + worker->x[3];
    sw_plan_release(plan);
  }
  return NULL;
}

static const sw_program *program;

static void *emit_levels(void *context) {
  Worker *worker = context;
  for (int turn = 0; turn < 5; turn++) {
    const char *text;
    const sw_format level = (sw_format)(SW_FORMAT_GRAPH + (turn + worker->number) % 5);
    worker->wrong += sw_program_emit(program, 0, level, &text, NULL, NULL) || !strstr(text, "out");
  }
  sw_plan *plan;
  worker->wrong += sw_program_load(program, CPU, &plan, NULL) != SW_OK;
  sw_plan_free(plan);
  return NULL;
}

static void run_workers(void *(*work)(void *), const char *what) {
  static Worker workers[THREADS];
  pthread_t threads[THREADS];
  for (int at = 0; at < THREADS; at++) {
    workers[at].number = at;
    expect(!pthread_create(&threads[at], NULL, work, &workers[at]), "a thread starts");
  }
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
  for (int at = 0; at < THREADS; at++) expect(!workers[at].wrong, what);
  printf("%s\n", what);
}

static void reverse_on_many_cores(sw_function *reversing) {
  enum { COUNT = 1 << 22 };
  sw_tensor x = {.device = CPU, .layout = {SW_F32, 1, LIST(COUNT), NULL, 0}}, output;
  expect(!sw_tensor_allocate(&x, NULL), "a large tensor is allocated");
  float *values = x.storage;
  values[5] = 1;
  expect(!sw_function_call(reversing, &x, 1, &output, 1, NULL, NULL, NULL) && values[5] == 0 &&
             values[COUNT - 6] == 1,
         "a large grid is spread over the cores");
  sw_tensor_free(&x);
}

static atomic_long latest_size;
static atomic_bool forking;

static bool reverses(int64_t size) {
  sw_tensor x = {.device = CPU, .layout = {SW_F32, 1, &size, NULL, 0}}, output;
  if (sw_tensor_allocate(&x, NULL)) return false;
  float *values = x.storage;
  values[0] = 1;
  const bool right =
      !sw_function_call(function, &x, 1, &output, 1, NULL, NULL, NULL) && values[size - 1] == 1;
  sw_tensor_free(&x);
  return right;
}

static void *keep_compiling(void *context) {
  while (forking) expect(reverses(++latest_size), "a new size is compiled");
  return context;
}

// Each child wants the very plan that another thread was preparing.
static void fork_while_compiling(void) {
  pthread_t threads[2];
  latest_size = 100;
  forking = true;
  for (int at = 0; at < 2; at++)
    expect(!pthread_create(&threads[at], NULL, keep_compiling, NULL), "a thread starts");
  for (int round = 0; round < 5; round++) {
    usleep(10000);
    const int64_t size = latest_size;
    const pid_t child = fork();
    if (!child) {
      alarm(60);
      _exit(!reverses(size));
    }
    int status = -1;
    expect(waitpid(child, &status, 0) == child && !status, "a child compiles and launches");
  }
  forking = false;
  for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);
  puts("A process forks while its threads compile.");
}

// The interpreter's plans need no compiler, and are cached as any others are.
static void meet_many_layouts(void) {
  layouts_to_meet = FIRST_LAYOUTS;
  run_workers(meet_layouts, "Threads share a bounded function.");
  const size_t warm = allocation_bytes_in_use();
  layouts_to_meet = LAYOUTS;
  run_workers(meet_layouts, "They meet 100,000 layouts.");
  // Each thread may have kept one plan past the bound.
  expect(allocation_bytes_in_use() <= warm + THREADS * (64 << 10), "memory is flat");
}

static void start(const char *text, const sw_prepare_options *options) {
  expect(!sw_graph_parse(text, strlen(text), &graph, NULL) &&
             !sw_function_create(graph, options, &function, NULL),
         "the graph is read");
}

static void finish(void) {
  sw_function_free(function);
  sw_graph_free(graph);
}

int main(void) {
  start(transpose_add, NULL);
  run_workers(prepare_and_call, "Threads prepare plans and share a function.");
  expect(module_compile_count() <= SIZES, "no text is compiled twice");
  expect(!sw_compile(graph, "sm_90", NULL, 0, NULL, &program, NULL), "a program is compiled");
  run_workers(emit_levels, "Threads read and load one program.");
  sw_program_free(program);
  finish();

  const sw_prepare_options bounded = {sizeof bounded, {SW_DEVICE_EAGER, 0}, .max_plans = MAX_PLANS};
  start(transpose_add, &bounded);
  meet_many_layouts();
  finish();

  start(reverse_in_place, NULL);
  const sw_prepare_options options = {sizeof options, .device = CPU};
  expect(!sw_prepare(graph, NULL, 0, &options, &reversal, NULL), "the plan is prepared");
  run_workers(reverse, "Threads share a plan that needs a workspace.");
  sw_plan_free(reversal);
  reverse_on_many_cores(function);
  fork_while_compiling();
  finish();
  return 0;
}
