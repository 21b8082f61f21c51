// Plans on the host devices.
#include "runtime/modules.h"
#include "support/allocation.h"
#include "support/plans.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <string.h>

TestSuite(plans, .fini = plans_clean_up);

Test(plans, compute_the_graph_and_outlive_it) {
  ON_BOTH_HOSTS (device) {
    const sw_named_size dims[] = {{"M", 70}};
    const sw_prepare_options options = {sizeof options, device, dims, .dim_count = 1};
    sw_graph *graph;
    sw_plan *plan;
    SUCCEEDS(sw_graph_parse(transpose_add_graph, strlen(transpose_add_graph), &graph, &last_error));
    SUCCEEDS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error));
    sw_graph_free(graph);
    cr_assert_str_eq(sw_plan_input(plan, 1)->name, "y");
    cr_assert(!sw_plan_input(plan, 2) && !sw_plan_output(plan, -1));
    const sw_tensor inputs[] = {counting(sw_plan_input(plan, 0)->tensor, 0),
                                counting(sw_plan_input(plan, 1)->tensor, 0)};
    sw_tensor output = counting(sw_plan_output(plan, 0)->tensor, 0);
    SUCCEEDS(sw_launch(plan, inputs, 2, &output, 1, NULL, &last_error));
    const double *values = values_of(&output);
    for (int at = 0; at < 70 * 64; at++) {
      const int transposed = at % 64 * 70 + at / 64;
      cr_assert_eq(values[at], at + transposed);
    }
    sw_plan_free(plan);
  }
}

Test(plans, describe_outputs_that_are_views) {
  ON_BOTH_HOSTS (device) {
    Call call = call_for("inputs: [{name: x, dtype: f32, shape: [8], offset: 4}]\n"
                         "nodes:\n"
                         "- {name: tail, op: slice, in: x, dim: 0, start: 6}\n"
                         "- {name: negated, op: neg, in: x}\n"
                         "- {name: third, op: select, in: negated, dim: 0, index: 3}\n"
                         "outputs: [tail, third, negated]\n",
                         device);
    cr_assert_eq(sw_plan_output(call.plan, 0)->view_of_input, 0);
    cr_assert_eq(sw_plan_output(call.plan, 1)->tensor.storage_bytes, 32);
    cr_assert_eq(sw_plan_output(call.plan, 2)->view_of_output, 1);
    SUCCEEDS(launch_call(&call));
    cr_assert(call.outputs[0].storage == call.inputs[0].storage);
    cr_assert_eq(call.outputs[0].layout.offset, 10);
    cr_assert(values_of(&call.outputs[1])[0] == -3 && values_of(&call.outputs[2])[7] == -7);
  }
}

Test(plans, take_scalars_at_launch) {
  ON_BOTH_HOSTS (device) {
    Call call = call_for("inputs:\n"
                         "- {name: x, dtype: f32, shape: [4]}\n"
                         "- {name: rate, dtype: f32, shape: [], scalar: true}\n"
                         "- {name: step, dtype: i64, shape: [], scalar: true}\n"
                         "nodes:\n"
                         "- {name: scaled, op: mul, in: [x, rate]}\n"
                         "- {name: out, op: add, in: [scaled, step]}\n"
                         "outputs: [out]\n",
                         device);
    cr_assert(sw_plan_input(call.plan, 1)->scalar);
    double rate = 0.5;
    call.inputs[1] = (sw_tensor){&rate, sizeof rate, CPU, {.dtype = SW_F64}};
    for (; rate < 3; rate++) {
      SUCCEEDS(launch_call(&call));
      cr_assert_eq(values_of(&call.outputs[0])[3], 3 * rate + 2);
    }
    call.inputs[2] = call.inputs[1];
    FAILS(launch_call(&call), SW_LAYOUT_MISMATCH, "input step", "i64", "f64");
  }
}

Test(plans, report_a_bad_index_and_go_on) {
  ON_BOTH_HOSTS (device) {
    Call call = call_for(gather_graph, device);
    ((int64_t *)call.inputs[1].storage)[2] = 8;
    cr_assert_eq(launch_call(&call), SW_INDEX_OUT_OF_RANGE);
    cr_assert_str_eq(sw_error_node(last_error), "rows");
    sw_error_free(last_error);
    ((int64_t *)call.inputs[1].storage)[2] = 7;
    SUCCEEDS(launch_call(&call));
    SUCCEEDS(sw_plan_check_indices(call.plan, &last_error));
    cr_assert_eq(values_of(&call.outputs[0])[2], 7);
  }
}

Test(plans, use_the_callers_workspace_or_borrow_one) {
  Call call = call_for(reverse_graph, CPU);
  const size_t bytes = sw_plan_workspace_bytes(call.plan);
  cr_assert(bytes >= 4096 * sizeof(float) && sw_plan_input(call.plan, 0)->written);
  SUCCEEDS(launch_call(&call));
  cr_assert_eq(values_of(&call.outputs[0])[1], 4094);

  call.options.workspace = vector_on(CPU, (int64_t)bytes / 4 + 1, 0).storage;
  call.options.workspace_bytes = bytes;
  const long allocations = allocation_count();
  SUCCEEDS(launch_call(&call));
  cr_assert_eq(allocation_count(), allocations);
  cr_assert_eq(values_of(&call.outputs[0])[1], 1);

  call.options.workspace = (char *)call.options.workspace + 4;
  FAILS(launch_call(&call), SW_INVALID_POINTER, "workspace", "misaligned");
  call.options.workspace = call.inputs[0].storage;
  call.options.trust_pointers = 1;
  FAILS(launch_call(&call), SW_OVERLAP, "workspace", "input x");
  call.options.workspace_bytes--;
  FAILS(launch_call(&call), SW_OUT_OF_BOUNDS, "workspace");
}

Test(plans, clear_the_gaps_of_an_output) {
  ON_BOTH_HOSTS (device) {
    Call call = call_for("inputs: [{name: x, dtype: f32, shape: [3]}]\n"
                         "nodes: [{name: out, op: restride, in: x, strides: [2]}]\n"
                         "outputs: [out]\n",
                         device);
    memset(call.outputs[0].storage, 0xFF, call.outputs[0].storage_bytes);
    SUCCEEDS(launch_call(&call));
    cr_assert(!memcmp(call.outputs[0].storage, (float[]){0, 0, 1, 0, 2}, 5 * sizeof(float)));
  }
}

Test(plans, accept_empty_tensors_with_no_storage) {
  ON_BOTH_HOSTS (device) {
    sw_tensor empty = part_of((sw_tensor){.device = device}, 0, 0), output = empty;
    SUCCEEDS(sw_function_call(function_for(graph_from(double_graph), device), &empty, 1, &output, 1,
                              NULL, NULL, &last_error));
  }
}

Test(plans, share_kernels_between_sizes_when_asked) {
  const sw_graph *graph = graph_from(transpose_add_graph);
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  for (int64_t rows = 256; rows < 256 + 8 * 64; rows += 64) {
    const sw_named_size dims[] = {{"M", rows}};
    const sw_prepare_options options = {sizeof options, CPU, dims, 1, .share_sizes = 1};
    sw_plan *plan;
    SUCCEEDS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error));
    const sw_tensor inputs[] = {counting(sw_plan_input(plan, 0)->tensor, 0),
                                counting(sw_plan_input(plan, 1)->tensor, 0)};
    sw_tensor output = counting(sw_plan_output(plan, 0)->tensor, 0);
    SUCCEEDS(sw_launch(plan, inputs, 2, &output, 1, NULL, &last_error));
    const double *values = values_of(&output);
    for (int64_t at = 0; at < rows * 64; at++)
      if ((int64_t)values[at] != at + at % 64 * rows + at / 64) cr_assert_fail("at %ld", (long)at);
    sw_plan_free(plan);
  }
  cr_assert_leq(module_compile_count(), 4);
}

Test(plans, refuse_calls_that_break_the_contract) {
  const sw_graph *graph = graph_from(double_graph);
  Call call = call_for(double_graph, EAGER);
  sw_plan *plan;
  FAILS(sw_prepare(NULL, NULL, 0, NULL, &plan, &last_error), SW_INVALID_ARGUMENT, "graph");
  FAILS(sw_prepare(graph, call.inputs, 2, NULL, &plan, &last_error), SW_INVALID_ARGUMENT,
        "expected 1 input, got 2");
  FAILS(sw_launch(NULL, NULL, 0, NULL, 0, NULL, &last_error), SW_INVALID_ARGUMENT, "plan");
  FAILS(sw_launch(call.plan, call.inputs, 1, NULL, 1, NULL, &last_error), SW_INVALID_ARGUMENT,
        "outputs is NULL");

  sw_prepare_options options = {.size = 0};
  FAILS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error), SW_INVALID_ARGUMENT, "sizeof");
  options = (sw_prepare_options){sizeof options, .device = {(sw_device_kind)9, 0}};
  FAILS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error), SW_INVALID_ARGUMENT, "9");
  options = (sw_prepare_options){sizeof options, EAGER, &(sw_named_size){"Q", 1}, .dim_count = 1};
  FAILS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error), SW_INVALID_ARGUMENT, "size Q");
  options.dims = &(sw_named_size){"N", 5};
  FAILS(sw_prepare(graph, call.inputs, 1, &options, &plan, &last_error), SW_LAYOUT_MISMATCH,
        "N to 5", "4096");
  cr_assert_null(plan);
}

Test(plans, take_options_from_older_and_newer_headers) {
  Call call = call_for(double_graph, EAGER);
  struct {
    sw_launch_options known;
    size_t later;
  } options = {{.size = sizeof options}, 0};
  SUCCEEDS(sw_launch(call.plan, call.inputs, 1, call.outputs, 1, &options.known, &last_error));
  options.later = 1;
  FAILS(sw_launch(call.plan, call.inputs, 1, call.outputs, 1, &options.known, &last_error),
        SW_INVALID_ARGUMENT, "does not have");
  options.known.size = offsetof(sw_launch_options, workspace);
  SUCCEEDS(sw_launch(call.plan, call.inputs, 1, call.outputs, 1, &options.known, &last_error));
}

Test(plans, dlpack_tensors_convert) {
  float values[] = {0, 1, 2, 3, 4, 5, 6};
  int64_t shape[] = {2, 3}, strides[] = {-3, 1};
  DLTensor given = {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, strides, 4 * sizeof(float)};
  sw_tensor tensor;
  SUCCEEDS(sw_tensor_from_dlpack(&given, &tensor, &last_error));
  cr_assert(tensor.storage == values + 1 && tensor.storage_bytes == 24 &&
            tensor.layout.offset == 3);
  cr_assert(!memcmp(values_of(&tensor), (double[]){4, 5, 6, 1, 2, 3}, 6 * sizeof(double)));

  given = (DLTensor){values, {kDLCUDA, 1}, 2, {kDLBfloat, 16, 1}, shape, NULL, 0};
  SUCCEEDS(sw_tensor_from_dlpack(&given, &tensor, &last_error));
  cr_assert(tensor.layout.dtype == SW_BF16 && tensor.storage_bytes == 12);
  cr_assert(tensor.device.kind == SW_DEVICE_CUDA && tensor.device.index == 1);
  given.device.device_type = kDLMetal;
  FAILS(sw_tensor_from_dlpack(&given, &tensor, &last_error), SW_WRONG_DEVICE, "type 8");
  given.dtype = (DLDataType){kDLUInt, 24, 1};
  FAILS(sw_tensor_from_dlpack(&given, &tensor, &last_error), SW_BAD_DATA, "24 bits");
}

Test(plans, a_long_program_is_compiled_in_units) {
  const long before = module_compile_count();
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  expect_same_as_eager(long_graph(), CPU);
  cr_assert_eq(module_compile_count() - before, 2);
}
