// CI also runs this suite under ThreadSanitizer.
#include "runtime/modules.h"
#include "support/plans.h"
#include "support/scratch_folder.h"

#include <pthread.h>

enum { THREADS = 6, ROUNDS = 12, SIZES = 3, COLUMNS = 64, MOST = 64 * SIZES * COLUMNS };

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(threads, .init = scratch_folder_make, .fini = clean_up);

static const sw_graph *graph;
static sw_function *function;
static const sw_plan *reversal;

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

static void run_workers(void *(*work)(void *)) {
  static Worker workers[THREADS];
  pthread_t threads[THREADS];
  for (int at = 0; at < THREADS; at++) {
    workers[at].number = at;
    cr_assert(!pthread_create(&threads[at], NULL, work, &workers[at]));
  }
  for (int at = 0; at < THREADS; at++) {
    pthread_join(threads[at], NULL);
    cr_assert_eq(workers[at].wrong, 0, "thread %d", at);
  }
}

Test(threads, prepare_and_call_at_once_and_compile_each_text_once) {
  graph = graph_from(transpose_add_graph);
  function = function_for(graph, CPU);
  run_workers(prepare_and_call);
  cr_assert_eq(module_compile_count(), SIZES);
}

Test(threads, share_a_plan_that_needs_a_workspace) {
  reversal = plan_for(graph_from(reverse_graph), CPU);
  run_workers(reverse);
}
