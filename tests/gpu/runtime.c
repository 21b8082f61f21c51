// The runtime on a real GPU: `make test-gpu`.
#include "runtime/cuda/cuda.h"
#include "support/bad_arguments.h"

static void need_gpu(void) {
  Error error;
  if (cuda_expect_gpu(0, &error) != SW_OK) cr_skip_test("%s", error.message);
}

TestSuite(gpu_runtime, .fini = plans_clean_up);

Test(gpu_runtime, each_bad_argument_then_a_good_launch) {
  need_gpu();
  expect_bad_arguments_refused(GPU(0));
}

Test(gpu_runtime, memory_on_the_wrong_side) {
  need_gpu();
  Call on_gpu = call_for(transpose_add_graph, GPU(0));
  for (int turn = 0; turn < 2; turn++) {
    Call on_host = call_for(transpose_add_graph, turn ? CPU : EAGER);
    sw_tensor host = on_host.inputs[1], device = on_gpu.inputs[1];
    expect_refusal(&on_gpu, host, SW_WRONG_DEVICE, "host memory");
    expect_refusal(&on_host, device, SW_WRONG_DEVICE, "cuda:0");
    host.device = GPU(0);
    device.device = CPU;
    expect_refusal(&on_gpu, host, SW_WRONG_DEVICE, "host memory");
    expect_refusal(&on_host, device, SW_WRONG_DEVICE, "cuda:0");
  }
}

Test(gpu_runtime, a_program_of_several_units) {
  need_gpu();
  expect_same_as_eager(long_graph(), GPU(0));
}

Test(gpu_runtime, a_freed_pointer) {
  need_gpu();
  Call good = call_for(transpose_add_graph, GPU(0));
  sw_tensor tensor = good.inputs[1];
  tensor.storage_bytes = 64 << 20; // a mapping of its own
  SUCCEEDS(sw_tensor_allocate(&tensor, &last_error));
  const sw_tensor dangling = tensor;
  sw_tensor_free(&tensor);
  expect_refusal(&good, dangling, SW_INVALID_POINTER, "freed");
}

Test(gpu_runtime, a_bad_index_names_its_node_and_the_gpu_goes_on) {
  need_gpu();
  Call call = call_for(gather_graph, GPU(0));
  const int64_t bad[] = {0, INT64_C(1) << 40, -1, 7}, good[] = {0, 1, 2, 7};
  SUCCEEDS(sw_tensor_write(&call.inputs[1], bad, sizeof bad, NULL, &last_error));
  SUCCEEDS(launch_call(&call));
  SUCCEEDS(sw_synchronize(GPU(0), NULL, &last_error));
  FAILS(sw_plan_check_indices(call.plan, &last_error), SW_INDEX_OUT_OF_RANGE, "rows", "0..7");
  SUCCEEDS(sw_tensor_write(&call.inputs[1], good, sizeof good, NULL, &last_error));
  SUCCEEDS(launch_call(&call));
  cr_assert_eq(values_of(&call.outputs[0])[3], 7);
  SUCCEEDS(sw_plan_check_indices(call.plan, &last_error));
}

static void multiply(const char *text) { expect_same_as_eager(text, GPU(0)); }

// The sums are small integers, so each is exact before it is rounded.
Test(gpu_runtime, cublas_in_every_layout_and_dtype) {
  need_gpu();
  const char *dtypes[] = {"f16", "bf16", "f32", "f64"};
  for (int at = 0; at < 4; at++) each_matmul_graph(dtypes[at], multiply);
}

Test(gpu_runtime, cublas_does_not_use_tf32) {
  need_gpu();
  Call call = call_for("inputs: [{name: a, dtype: f32, shape: [256, 256]}, {name: b, dtype: f32, "
                       "shape: [256, 256]}]\nnodes: [{name: c, op: matmul, in: [a, b]}]\n"
                       "outputs: [c]\n",
                       GPU(0));
  static float identity[256][256];
  for (int at = 0; at < 256; at++) identity[at][at] = 1;
  SUCCEEDS(sw_tensor_write(&call.inputs[1], identity, sizeof identity, NULL, &last_error));
  SUCCEEDS(launch_call(&call));
  cr_assert_eq(values_of(&call.outputs[0])[65535], 65535); // TF32 keeps 11 bits
}

Test(gpu_runtime, functions_take_offsets_and_overlaps) {
  need_gpu();
  sw_function *function = function_for(graph_from(double_graph), (sw_device){0});
  for (int offset = 0; offset < 5; offset++) {
    const sw_tensor whole = vector_on(GPU(0), 110000, 0), input = part_of(whole, offset, 100000);
    sw_tensor output = part_of(whole, 4099, 100000);
    SUCCEEDS(sw_function_call(function, &input, 1, &output, 1, NULL, NULL, &last_error));
    const double *values = values_of(&output);
    for (int at = 0; at < 100000; at++)
      if (values[at] != 2 * (at + offset)) cr_assert_fail("offset %d, element %d", offset, at);
  }
}
