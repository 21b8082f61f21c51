// Under share_sizes, a function keeps to the schedules of its earlier sizes.
#include "support/gpu_double.h"
#include "support/plans.h"

TestSuite(precedents, .init = gpu_double_install, .fini = plans_clean_up);

// The compiles that 40 lengths take, through one function or through a new one for each.
static int compiles_for_lengths(bool one_function) {
  const sw_graph *graph =
      graph_from("dims: {S: 2}\n"
                 "inputs: [{name: x, dtype: f16, shape: [S, 8, 64]},\n"
                 "         {name: angles, dtype: f32, shape: [64, S]}]\n"
                 "nodes: [{name: heads, op: transpose, in: x, dims: [0, 1]},\n"
                 "        {name: rows, op: transpose, in: angles, dims: [0, 1]},\n"
                 "        {name: waves, op: sin, in: rows},\n"
                 "        {name: turned, op: mul, in: [heads, waves]},\n"
                 "        {name: out, op: contiguous, in: turned}]\noutputs: [out]");
  const sw_prepare_options options = {sizeof options, GPU(0), .share_sizes = 1};
  const sw_tensor room = vector_on(GPU(0), 2048 * 256, 0);
  sw_function *function = NULL;
  for (int64_t step = 0; step < 40; step++) {
    const int64_t length = 16 + (step * 797 + 1400) % 2032;
    sw_tensor inputs[] = {room, room};
    inputs[0].layout = (sw_layout){SW_F16, 3, .shape = LIST(length, 8, 64)};
    inputs[1].layout = (sw_layout){SW_F32, 2, .shape = LIST(64, length)};
    if (!function || !one_function) {
      sw_function_free(function);
      SUCCEEDS(sw_function_create(graph, &options, &function, &last_error));
    }
    const sw_plan *plan = NULL;
    SUCCEEDS(sw_function_plan(function, inputs, 2, &plan, &last_error));
  }
  sw_function_free(function);
  return gpu_double.compiles;
}

// The counts are of one process each, since compiled code outlives its function.
Test(precedents, they_save_compiles) { cr_expect_leq(compiles_for_lengths(true), 2); }
Test(precedents, that_plans_made_apart_would_need) {
  cr_expect_geq(compiles_for_lengths(false), 5);
}
