// Kernels that others launch: a front end with the driver API, and an export on its own.
#include "support/cuda_front_end.h"

#ifdef HAVE_CUDA
#include "gpu/standalone/timing.h"
#include "ir/graph/number.h"
#include "support/exported.h"
#include "support/scratch_folder.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void set_up(void) {
  scratch_folder_make();
  if (sw_default_device().kind != SW_DEVICE_CUDA) {
    scratch_folder_remove();
    cr_skip_test("no GPU is usable");
  }
}

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(gpu_deployed, .fini = clean_up);

// Such as "sm_90".
static const char *architecture_at_hand(void) {
  static char name[16];
  const sw_program *program = program_for(graph_from(double_graph), NULL, GPU(0));
  snprintf(name, sizeof name, "sm_%d", program->target->architecture);
  return name;
}

static Driver real_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY);
  cr_assert(library);
  Driver driver;
#define FIND(member, name) cr_assert((*(void **)&driver.member = dlsym(library, #name)))
  FIND(load, cuModuleLoadData);
  FIND(unload, cuModuleUnload);
  FIND(find, cuModuleGetFunction);
  FIND(set_attribute, cuFuncSetAttribute);
  FIND(launch, cuLaunchKernelEx);
  FIND(clear, cuMemsetD8Async);
  FIND(synchronize, cuStreamSynchronize);
  return driver;
}

Test(gpu_deployed, the_driver_api_alone_gives_the_interpreters_results) {
  set_up();
  const Driver driver = real_driver();
  int *bad_index;
  cr_assert_eq(cudaMallocHost((void **)&bad_index, sizeof(int)), cudaSuccess);
  *bad_index = 0;
  for (int turn = 0; front_end_graph(turn / 2); turn++) {
    const char *text = front_end_graph(turn / 2);
    // Once for any card of the architecture, and once for this one.
    const sw_program *program = turn % 2
                                    ? program_for(graph_from(text), NULL, GPU(0))
                                    : program_for(graph_from(text), architecture_at_hand(), ANY);
    // The plan only lends the tensors their layouts, and is never launched.
    sw_plan *plan;
    SUCCEEDS(sw_program_load(program, GPU(0), &plan, &last_error));
    Call call = call_of(plan), reference = call_for(text, EAGER);
    give_workspace(&call);
    front_end_call(&driver, program, &call, bad_index);
    SUCCEEDS(launch_call(&reference));
    for (int at = 0; at < call.output_count; at++) {
      const sw_argument *output = program->outputs[at];
      if (output->view_of_input >= 0) call.outputs[at] = call.inputs[output->view_of_input];
      if (output->view_of_output >= 0) call.outputs[at] = call.outputs[output->view_of_output];
      call.outputs[at].layout = output->tensor.layout;
    }
    expect_same_results(&call, &reference, text);
    cr_assert_eq(*bad_index, 0);
    sw_plan_free(plan);
    plans_clean_up();
  }
}

// ---- Exports ----

static FILE *open_argument(int index, const char *mode) {
  FILE *file = fopen(scratch_path((char[]){(char)('0' + index), 0}), mode);
  cr_assert(file);
  return file;
}

// Gives the tensor storage, and that and the argument's file the same made-up numbers.
static void make_argument(sw_tensor *tensor, int index) {
  const sw_dtype dtype = tensor->layout.dtype;
  const size_t bytes = tensor->storage_bytes, size = sw_dtype_size(dtype);
  char *values = calloc(bytes + 1, 1);
  for (size_t at = 0; at < bytes / size && dtype != SW_U8; at++)
    number_store(dtype, values + at * size,
                 (Number){.real = (double)((at * 7919 + (size_t)index) % 2003) / 300 - 3});
  cr_assert_eq(cudaMalloc(&tensor->storage, bytes + 1), cudaSuccess);
  cr_assert_eq(cudaMemcpy(tensor->storage, values, bytes, cudaMemcpyDefault), cudaSuccess);
  FILE *file = open_argument(index, "wb");
  cr_assert(fwrite(values, 1, bytes, file) == bytes && fclose(file) == 0);
  free(values);
}

static void expect_same_bits(const sw_tensor *tensor, int index) {
  const size_t bytes = tensor->storage_bytes;
  char *ours = malloc(bytes), *theirs = malloc(bytes);
  FILE *file = open_argument(index, "rb");
  cr_assert(fread(theirs, 1, bytes, file) == bytes && fclose(file) == 0);
  cr_assert_eq(cudaMemcpy(ours, tensor->storage, bytes, cudaMemcpyDefault), cudaSuccess);
  cr_assert(memcmp(ours, theirs, bytes) == 0, "argument %d differs from the plan's", index);
  free(ours);
  free(theirs);
}

static int launch_plan(void *call) { return (int)launch_call(call); }

// The graph has one output, and inputs of real dtypes that it does not write.
static void expect_export_as_plan(const char *text, bool has_workspace, bool has_product) {
  sw_plan *plan = plan_for(graph_from(text), GPU(0));
  const int inputs = sw_plan_input_count(plan);
  cr_assert_eq(sw_plan_workspace_bytes(plan) > 0, has_workspace);
  export_text(text, (const char *[]){"--arch", architecture_at_hand(), NULL});
  export_compile(plan);
  export_link_standalone(has_product);

  Call call = {plan, .input_count = inputs, .output_count = 1, .options.size = sizeof call.options};
  for (int at = 0; at < inputs; at++) {
    call.inputs[at] = sw_plan_input(plan, at)->tensor;
    make_argument(&call.inputs[at], at);
  }
  call.outputs[0] = sw_plan_output(plan, 0)->tensor;
  make_argument(call.outputs, inputs);
  // The export asks for the most that any of its targets needs.
  sw_tensor workspace = {.storage_bytes = 64 << 20, .layout = {.dtype = SW_U8}};
  make_argument(&workspace, inputs + 1);
  call.options.workspace = workspace.storage;
  call.options.workspace_bytes = workspace.storage_bytes;

  in_scratch_folder("./standalone");
  SUCCEEDS(launch_call(&call));
  expect_same_bits(call.outputs, inputs);
  double exported = 0;
  const double planned = least_microseconds(launch_plan, &call);
  FILE *file = fopen(scratch_path("microseconds"), "r");
  cr_assert(file && fscanf(file, "%lf", &exported) == 1 && fclose(file) == 0);
  fprintf(stderr, "%s: the plan takes %.1f us, and the export %.1f us\n",
          sw_plan_output(plan, 0)->name, planned, exported);
  cr_assert(exported > 0 && exported <= 1.02 * planned);
}

// One test, so that no two are timed at once.
Test(gpu_deployed, an_export_has_the_plans_bits_and_time) {
  set_up();
  sw_graph *graph;
  char *shuffle;
  SUCCEEDS(sw_graph_load("graphs/pixel_shuffle_add.yaml", &graph, &last_error));
  SUCCEEDS(sw_graph_set_dim(graph, "C", 32, &last_error));
  SUCCEEDS(sw_graph_to_yaml(graph, 0, &shuffle, &last_error));
  expect_export_as_plan(shuffle, false, false);
  free(shuffle);
  sw_graph_free(graph);
  expect_export_as_plan(
      "inputs: [{name: x, dtype: f32, shape: [65536, 1024]}]\n"
      "nodes: [{name: columns, op: softmax, in: x, dim: 0}]\noutputs: [columns]\n",
      true, false);
  expect_export_as_plan("inputs: [{name: x, dtype: f32, shape: [2048, 2048]}]\n"
                        "nodes:\n- {name: product, op: matmul, in: [x, x]}\n"
                        "- {name: activated, op: relu, in: product}\noutputs: [activated]\n",
                        true, true);
}

#else
Test(gpu_deployed, all) { cr_skip_test("built without the CUDA toolkit"); }
#endif
