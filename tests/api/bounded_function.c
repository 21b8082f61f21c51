// A function with `max_plans`: what it evicts, and what it must not.
#include "base/integer.h"
#include "stridewise_unstable.h"
#include "support/allocation.h"
#include "support/dice.h"
#include "support/gpu_double.h"
#include "support/plans.h"
#include "support/scratch_folder.h"

#define STREAM(number) ((void *)(uintptr_t)(0x100 * (number)))

static sw_function *function;
static sw_tensor room, results;

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(bounded, .init = scratch_folder_make, .fini = clean_up);

static void start(sw_device device, int max_plans) {
  if (device.kind == SW_DEVICE_CUDA) gpu_double_install();
  function = bounded_function_for(graph_from(double_graph), device, max_plans);
  room = vector_on(device, 4096, 0);
  results = vector_on(device, 4096, 0);
}

// Calls it on `size` elements, and tells which plan that took.
static uint64_t call_on(int64_t size, void *stream) {
  sw_tensor input = room, output = results;
  input.layout.shape = output.layout.shape = &size;
  const sw_launch_options options = {sizeof options, .stream = stream};
  const sw_plan *plan;
  SUCCEEDS(sw_function_call(function, &input, 1, &output, 1, &options, &plan, &last_error));
  const uint64_t serial = sw_plan_serial(plan);
  sw_plan_release(plan);
  return serial;
}

static void call_with_new_sizes(int count) {
  static int64_t size = 100;
  while (count--) call_on(size++, NULL);
}

Test(bounded, the_plan_used_least_lately_goes) {
  start(EAGER, 3);
  const uint64_t first = call_on(1, NULL), second = call_on(2, NULL), third = call_on(3, NULL);
  cr_assert_eq(call_on(1, NULL), first);
  call_on(4, NULL);
  cr_assert(call_on(1, NULL) == first && call_on(3, NULL) == third);
  cr_assert_neq(call_on(2, NULL), second);
  cr_assert_eq(values_of(&results)[1], 2);
}

Test(bounded, no_bound_keeps_all_and_ignores_releases) {
  start(EAGER, 0);
  const uint64_t first = call_on(1, NULL);
  call_with_new_sizes(300);
  cr_assert_eq(call_on(1, NULL), first);
  sw_plan_release(NULL);
  const sw_prepare_options options = {sizeof options, .max_plans = -1};
  FAILS(sw_function_create(graph_from(double_graph), &options, &function, &last_error),
        SW_INVALID_ARGUMENT, "max_plans");
}

Test(bounded, a_plan_stays_while_it_is_held) {
  start(EAGER, 1);
  const sw_tensor input = part_of(room, 0, 7);
  const sw_plan *held[2];
  for (int at = 0; at < 2; at++)
    SUCCEEDS(sw_function_plan(function, &input, 1, &held[at], &last_error));
  const uint64_t serial = sw_plan_serial(held[0]);
  for (int at = 0; at < 2; at++) {
    call_with_new_sizes(5);
    cr_assert_eq(call_on(7, NULL), serial);
    sw_plan_release(held[at]);
  }
  call_with_new_sizes(1);
  cr_assert_neq(call_on(7, NULL), serial);
}

Test(bounded, a_plan_stays_while_any_stream_runs_it) {
  start(GPU(0), 2);
  gpu_double.busy_stream = STREAM(1);
  const uint64_t serial = call_on(7, STREAM(1));
  for (int stream = 2; stream < 50; stream++) call_on(7, STREAM(stream));
  cr_assert_eq(gpu_double.events, 2, "an event that has landed serves again");
  call_with_new_sizes(5);
  cr_assert_eq(call_on(7, NULL), serial);
  gpu_double.busy_stream = NULL;
  call_with_new_sizes(2);
  cr_assert_neq(call_on(7, NULL), serial);
  plans_clean_up();
  cr_assert_eq(gpu_double.events, 0);
}

Test(bounded, a_launch_of_a_held_plan_counts_too) {
  start(GPU(0), 1);
  sw_tensor input = part_of(room, 0, 7), output = part_of(results, 0, 7);
  const sw_launch_options options = {sizeof options, .stream = gpu_double.busy_stream = STREAM(1)};
  const sw_plan *plan;
  SUCCEEDS(sw_function_plan(function, &input, 1, &plan, &last_error));
  SUCCEEDS(sw_launch(plan, &input, 1, &output, 1, &options, &last_error));
  const uint64_t serial = sw_plan_serial(plan);
  sw_plan_release(plan);
  call_with_new_sizes(3);
  cr_assert_eq(call_on(7, NULL), serial);
}

Test(bounded, a_captured_plan_stays_for_good_and_takes_no_place) {
  start(GPU(0), 2);
  gpu_double.capturing = true;
  const uint64_t captured[] = {call_on(1, STREAM(1)), call_on(2, STREAM(1))};
  gpu_double.capturing = false;
  call_with_new_sizes(20);
  const uint64_t third = call_on(3, NULL);
  call_with_new_sizes(1);
  cr_assert(call_on(1, NULL) == captured[0] && call_on(2, NULL) == captured[1]);
  cr_assert_eq(call_on(3, NULL), third);
}

Test(bounded, a_launch_that_cannot_be_followed_is_reported_and_keeps_its_plan) {
  start(GPU(0), 1);
  int failures = 0;
  for (int64_t size = 1;; size++) {
    sw_tensor input = part_of(room, 0, size), output = part_of(results, 0, size);
    const sw_launch_options options = {sizeof options,
                                       .stream = gpu_double.busy_stream = STREAM(1)};
    const sw_plan *plan;
    SUCCEEDS(sw_function_plan(function, &input, 1, &plan, &last_error));
    const int launches = gpu_double.launches;
    gpu_double.failing_call = gpu_double.calls + size;
    const sw_status status = sw_launch(plan, &input, 1, &output, 1, &options, &last_error);
    const bool failed = gpu_double.calls >= gpu_double.failing_call;
    const bool launched = gpu_double.launches > launches;
    const uint64_t serial = sw_plan_serial(plan);
    gpu_double.failing_call = 0;
    sw_plan_release(plan);
    if (!failed) break;
    FAILS(status, SW_ENVIRONMENT, "planted");
    call_with_new_sizes(2);
    cr_assert(!launched || call_on(size, NULL) == serial, "call %d", (int)size);
    cr_assert_eq(gpu_double.capture_mode, 0);
    failures += launched;
  }
  cr_assert_geq(failures, 4);
}

Test(bounded, a_bad_index_outlives_its_plan) {
  gpu_double_install();
  const sw_graph *graph =
      graph_from("dims: {N: 1}\ninputs:\n- {name: table, dtype: f32, shape: [N]}\n"
                 "- {name: index, dtype: i64, shape: [4]}\n"
                 "nodes: [{name: rows, op: index_select, in: [table, index], dim: 0}]\n"
                 "outputs: [rows]\n");
  const int bad_index = program_for(graph, "sm_90", ANY)->fates[2]->bad_index;
  function = bounded_function_for(graph, GPU(0), 1);
  const sw_tensor index =
      counting((sw_tensor){.device = GPU(0), .layout = {SW_I64, 1, LIST(4), NULL, 0}}, 0);
  sw_tensor output = vector_on(GPU(0), 4, 0);
  for (int size = 8; size < 12; size++) {
    const sw_tensor inputs[] = {vector_on(GPU(0), size, 0), index};
    SUCCEEDS(sw_function_call(function, inputs, 2, &output, 1, NULL, NULL, &last_error));
    if (size == 8 || size == 11) *gpu_double.last_pinned = bad_index;
  }
  FAILS(sw_function_check_indices(function, &last_error), SW_INDEX_OUT_OF_RANGE, "rows", "0..7");
  FAILS(sw_function_check_indices(function, &last_error), SW_INDEX_OUT_OF_RANGE, "rows", "0..10");
  SUCCEEDS(sw_function_check_indices(function, &last_error));
}

// On the GPU double each plan is lowered, proved and loaded, with events and shared modules.
// Under ASan this takes fewer, and tests/threads takes all of them.
Test(bounded, memory_is_flat_over_100000_layouts) {
  enum { LAYOUTS = 100000, WARM = 5000 };
  const int64_t count = minimum(LAYOUTS, test_cases(LAYOUTS));
  start(GPU(0), 64);
  room = vector_on(GPU(0), 1 << 20, 0);
  size_t warm = 0;
  for (int64_t at = 0; at < count; at++) {
    const int64_t size = 2 + at % 10, stride = 1 + at / 10;
    sw_tensor input = room, output = results;
    input.layout.shape = output.layout.shape = &size;
    input.layout.strides = &stride;
    if (sw_function_call(function, &input, 1, &output, 1, NULL, NULL, &last_error))
      cr_assert_fail("%s", sw_error_message(last_error));
    if (at == WARM) warm = allocation_bytes_in_use();
  }
  // The plans of a batch of evictions come and go. A leak of 4 bytes a layout would be more.
  cr_assert_leq(allocation_bytes_in_use(), warm + (300 << 10));
  cr_assert(gpu_double.events <= 64 && gpu_double.libraries <= 64 + 128);
}
