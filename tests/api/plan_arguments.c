// Argument checks, with a double in place of the GPUs.
#include "api/plan.h"
#include "runtime/cuda/batches.h"
#include "support/allocation.h"
#include "support/bad_arguments.h"
#include "support/gpu_double.h"

#include <string.h>
#include <sys/mman.h>

TestSuite(arguments, .init = gpu_double_install, .fini = plans_clean_up);

Test(arguments, bad_ones_on_cpu) { expect_bad_arguments_refused(CPU); }
Test(arguments, bad_ones_on_eager) { expect_bad_arguments_refused(EAGER); }
Test(arguments, bad_ones_on_a_gpu) { expect_bad_arguments_refused(GPU(0)); }

static sw_tensor in(const Call *call, void *storage, sw_device claim) {
  sw_tensor tensor = call->inputs[1];
  tensor.storage = storage;
  tensor.device = claim;
  return tensor;
}

Test(arguments, a_gpu_refuses_memory_elsewhere_whatever_the_tensor_claims) {
  Call good = call_for(transpose_add_graph, GPU(0));
  void *host = vector_on(CPU, 4096, 0).storage, *other = vector_on(GPU(1), 4096, 0).storage;
  expect_refusal(&good, in(&good, host, CPU), SW_WRONG_DEVICE, "host memory");
  expect_refusal(&good, in(&good, host, GPU(0)), SW_WRONG_DEVICE, "host memory");
  expect_refusal(&good, in(&good, other, GPU(1)), SW_WRONG_DEVICE, "got memory on cuda:1");
  expect_refusal(&good, in(&good, other, GPU(0)), SW_WRONG_DEVICE, "got memory on cuda:1");

  void *freed = gpu_double_allocate(MEMORY_DEVICE, 0, 16384);
  gpu_double_free(freed);
  expect_refusal(&good, in(&good, freed, GPU(0)), SW_INVALID_POINTER, "freed");
  // An allocation made during a capture looks just the same.
  gpu_double.capturing = true;
  good.inputs[1].storage = freed;
  SUCCEEDS(launch_call(&good));
}

Test(arguments, the_hosts_refuse_gpu_memory_and_unmapped_memory) {
  void *device = vector_on(GPU(0), 4096, 0).storage;
  for (int turn = 0; turn < 2; turn++) {
    Call good = call_for(transpose_add_graph, turn ? CPU : EAGER);
    expect_refusal(&good, in(&good, device, GPU(0)), SW_WRONG_DEVICE, "got memory on cuda:0");
    expect_refusal(&good, in(&good, device, CPU), SW_WRONG_DEVICE, "got memory on cuda:0");
    char *pages = mmap(NULL, 1 << 17, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    expect_refusal(&good, in(&good, pages + (1 << 16) - 16, CPU), SW_INVALID_POINTER, "to its end");
  }
}

Test(arguments, pinned_and_managed_memory_serve_every_device) {
  const sw_device devices[] = {CPU, GPU(0), GPU(1)};
  for (int at = 0; at < 3; at++) {
    Call call = call_for(transpose_add_graph, devices[at]);
    call.inputs[0] = in(&call, gpu_double_allocate(MEMORY_PINNED, 0, 16384), CPU);
    call.inputs[1] = in(&call, gpu_double_allocate(MEMORY_MANAGED, 0, 16384), GPU(0));
    SUCCEEDS(launch_call(&call));
  }
}

Test(arguments, a_vector_needs_the_alignment_that_was_prepared_for) {
  Call call = call_for("inputs: [{name: x, dtype: f32, shape: [2097152]}]\n"
                       "nodes: [{name: out, op: neg, in: x}]\noutputs: [out]\n",
                       GPU(0));
  call.inputs[0].storage = (float *)call.inputs[0].storage + 1;
  FAILS(launch_call(&call), SW_INVALID_POINTER, "input x", "multiple of 16", "4 past");
}

Test(arguments, a_scalar_is_not_read_from_a_gpu) {
  Call call = call_for("inputs:\n- {name: x, dtype: f32, shape: [4]}\n"
                       "- {name: rate, dtype: f32, shape: [], scalar: true}\n"
                       "nodes: [{name: out, op: mul, in: [x, rate]}]\noutputs: [out]\n",
                       GPU(0));
  SUCCEEDS(launch_call(&call));
  call.inputs[1].storage = call.inputs[0].storage;
  FAILS(launch_call(&call), SW_WRONG_DEVICE, "input rate", "cuda:0");
}

Test(arguments, a_warm_launch_does_little) {
  Call call = call_for(transpose_add_graph, GPU(0));
  call.options.stream = &call;
  const long allocations = allocation_count(), calls = gpu_double.calls;
  SUCCEEDS(launch_call(&call));
  cr_assert_eq(gpu_double.calls - calls, 2 + 3 + 1, "context and device, 3 pointers, the launch");
  call.options.trust_pointers = 1;
  SUCCEEDS(launch_call(&call));
  cr_assert_eq(gpu_double.calls - calls, 6 + 3);
  cr_assert(allocation_count() == allocations && gpu_double.launch_stream == &call);
}

Test(arguments, the_current_gpu_is_left_as_found) {
  for (int current = -1; current < 2; current++) {
    gpu_double.current = current;
    Call call = call_for(reverse_graph, GPU(1));
    SUCCEEDS(launch_call(&call));
    SUCCEEDS(sw_synchronize(GPU(1), NULL, &last_error));
    cr_assert_eq(sw_default_device().index, current == 1);
    plans_clean_up();
    cr_assert(gpu_double.launch_device == 1 && gpu_double.current == current);
    cr_assert(!gpu_double.capture_mode && !gpu_double.allocations);
  }
  cr_assert_eq(gpu_double.compiles, 2, "one for each kernel");
  FAILS(sw_synchronize(GPU(2), NULL, &last_error), SW_ENVIRONMENT, "no cuda:2");
}

Test(arguments, each_kernel_is_found_in_its_own_unit_and_batch) {
  Call call = call_for(long_graph(), GPU(0));
  SUCCEEDS(launch_call(&call));
  cr_assert(gpu_double.compiles > MOST_BATCHES && gpu_double.compiles <= 2 * MOST_BATCHES);
  cr_assert(gpu_double.libraries == gpu_double.compiles && gpu_double.launches > 150);
}

Test(arguments, a_recorded_index_is_reported_once) {
  Call call = call_for(gather_graph, GPU(0));
  SUCCEEDS(launch_call(&call));
  SUCCEEDS(sw_plan_check_indices(call.plan, &last_error));
  *gpu_double.last_pinned = 1000;
  FAILS(sw_plan_check_indices(call.plan, &last_error), SW_INDEX_OUT_OF_RANGE, "index");
  SUCCEEDS(sw_plan_check_indices(call.plan, &last_error));
}

static void multiply_on_the_double(const char *text) {
  const int products = gpu_double.products;
  expect_same_as_eager(text, GPU(0));
  cr_assert(gpu_double.products == products + 1 && !gpu_double.launches, "a copy in\n%s", text);
}

Test(arguments, strides_become_what_cublas_takes) {
  each_matmul_graph("f32", multiply_on_the_double);
}

Test(arguments, tensors_are_written_and_read_in_any_layout) {
  const sw_device devices[] = {CPU, GPU(1)};
  for (int at = 0; at < 2; at++) {
    const sw_tensor whole = vector_on(devices[at], 12, 0);
    sw_tensor part = whole;
    part.layout = (sw_layout){SW_F32, 2, LIST(2, 2), LIST(-2, 6), 3};
    cr_assert(!memcmp(values_of(&part), (double[]){3, 9, 1, 7}, 4 * sizeof(double)));
    float values[] = {-1, -2, -3, -4};
    SUCCEEDS(sw_tensor_write(&part, values, sizeof values, NULL, &last_error));
    const double expected[] = {0, -3, 2, -1, 4, 5, 6, -4, 8, -2, 10, 11};
    cr_assert(!memcmp(values_of(&whole), expected, sizeof expected));

    FAILS(sw_tensor_read(&part, values, 12, NULL, &last_error), SW_BAD_DATA, "16 bytes, got 12");
    FAILS(sw_tensor_read(&part, NULL, 16, NULL, &last_error), SW_INVALID_POINTER, "values");
    part.layout.offset = 6;
    FAILS(sw_tensor_read(&part, values, 16, NULL, &last_error), SW_OUT_OF_BOUNDS, "52 bytes");
    part.layout.offset = 1;
    FAILS(sw_tensor_write(&part, values, 16, NULL, &last_error), SW_OUT_OF_BOUNDS, "before");
  }
}

Test(arguments, too_little_memory_says_how_much_was_needed) {
  sw_tensor tensor = part_of((sw_tensor){.device = GPU(0)}, 0, 250000000000000000);
  FAILS(sw_tensor_allocate(&tensor, &last_error), SW_ENVIRONMENT, "GPU", "1000000000000000000");
  tensor.device = CPU;
  FAILS(sw_tensor_allocate(&tensor, &last_error), SW_ENVIRONMENT, "host", "1000000000000000000");
}

// As after a bug in how a plan copies what its program assumes.
Test(arguments, a_pointer_is_held_to_the_proof_even_if_the_signature_forgets) {
  Call call = call_for("inputs: [{name: x, dtype: f32, shape: [400000]}]\n"
                       "nodes: [{name: out, op: neg, in: x}]\noutputs: [out]",
                       CPU);
  const sw_tensor roomy = vector_on(CPU, 400001, 0);
  call.inputs[0].storage = (float *)roomy.storage + 1;
  FAILS(launch_call(&call), SW_INVALID_POINTER, "misaligned");
  call.plan->signature.parameters[0].alignment = sizeof(float);
  FAILS(launch_call(&call), SW_REFUTED, "input x is not aligned as its kernels were proved for");
}
