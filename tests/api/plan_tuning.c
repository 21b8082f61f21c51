// Tuning runs only when asked for, only on memory of its own, and only once for a graph and a card.
#include "runtime/modules.h"
#include "support/allocation.h"
#include "support/gpu_double.h"
#include "support/plans.h"
#include "support/scratch_folder.h"

#include <stddef.h>
#include <stdlib.h>

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(tuning, .init = scratch_folder_make, .fini = clean_up);

// It gathers, takes a scalar, and writes to an input.
static const char update_graph[] =
    "inputs: [{name: x, dtype: f32, shape: [48, 48]}, {name: index, dtype: i64, shape: [48]},\n"
    "         {name: by, dtype: f32, shape: [], scalar: true}]\n"
    "nodes: [{name: t, op: transpose, in: x, dims: [0, 1]}, {name: rows, op: index_select, in: [t, "
    "index], dim: 0},\n"
    "        {name: sum, op: add, in: [rows, by]}, {name: out, op: copy_, in: [x, sum]}]\n"
    "outputs: [out]\n";

static sw_status prepare(const sw_graph *graph, const Call *examples, sw_device device, int tune,
                         sw_plan **plan) {
  const sw_prepare_options options = {sizeof options, .device = device, .tune = tune};
  return sw_prepare(graph, examples ? examples->inputs : NULL, examples ? examples->input_count : 0,
                    &options, plan, &last_error);
}

Test(tuning, leaves_the_examples_alone_and_gives_the_same_results) {
  Call tuned = call_for(update_graph, CPU), plain = call_for(update_graph, EAGER);
  for (int at = 0; at < 2; at++) {
    Call *call = at ? &plain : &tuned;
    call->inputs[1] = counting(call->inputs[1], 0);
  }
  const long compiles = module_compile_count();
  SUCCEEDS(prepare(graph_from(update_graph), &tuned, CPU, 1, &tuned.plan));
  cr_expect_gt(module_compile_count(), compiles, "it tried no other schedule");
  const size_t bytes = sizeof(double) * 48 * 48;
  cr_expect_arr_eq(values_of(&tuned.inputs[0]), values_of(&plain.inputs[0]), bytes);
  SUCCEEDS(launch_call(&tuned));
  SUCCEEDS(launch_call(&plain));
  cr_expect_arr_eq(values_of(&tuned.inputs[0]), values_of(&plain.inputs[0]), bytes);
  sw_plan_free(tuned.plan);
}

static int launches_to_prepare(const sw_graph *graph, int tune) {
  const int before = gpu_double.launches;
  sw_plan *plan = NULL;
  SUCCEEDS(prepare(graph, NULL, GPU(0), tune, &plan));
  sw_plan_free(plan);
  return gpu_double.launches - before;
}

Test(tuning, runs_nothing_by_default_or_with_a_recipe_on_disk) {
  gpu_double_install();
  unsetenv("STRIDEWISE_CACHE_MIB");
  const sw_graph *graph = graph_from(transpose_add_graph);
  cr_expect_eq(launches_to_prepare(graph, 0), 0);
  cr_expect_gt(launches_to_prepare(graph, 1), 0);
  cr_expect_eq(launches_to_prepare(graph, 1), 0);
  cr_expect_gt(launches_to_prepare(graph_from(update_graph), 1), 0);
}

Test(tuning, is_off_for_options_of_the_first_release) {
  gpu_double_install();
  const sw_prepare_options options = {offsetof(sw_prepare_options, tune), GPU(0), .tune = 1};
  sw_plan *plan = NULL;
  SUCCEEDS(sw_prepare(graph_from(transpose_add_graph), NULL, 0, &options, &plan, &last_error));
  cr_expect_eq(gpu_double.launches, 0);
  sw_plan_free(plan);
}

Test(tuning, survives_each_failed_allocation) {
  gpu_double_install();
  const sw_graph *graph = graph_from(gather_graph);
  for (long successes = 0, failed = 1; failed; successes++) {
    sw_plan *plan = NULL;
    allocation_fail_after(successes);
    const sw_status status = prepare(graph, NULL, GPU(0), 1, &plan);
    failed = allocation_failed();
    cr_assert(status == SW_OK || (failed && status == SW_ENVIRONMENT), "%s",
              sw_error_message(last_error));
    sw_error_free(last_error);
    last_error = NULL;
    sw_plan_free(plan);
    cr_assert_eq(gpu_double.allocations, 0);
  }
}
