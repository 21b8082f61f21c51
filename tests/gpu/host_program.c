// What a host program brings: its own kinds of memory, its streams and its CUDA graphs.
#include "support/plans.h"

#ifdef HAVE_CUDA
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>

#define CUDA(call) cr_assert_eq((int)(call), 0, #call)

enum { COUNT = 4096, BYTES = COUNT * sizeof(float) };

static cudaStream_t stream;

static void need_gpu(void) {
  if (sw_default_device().kind != SW_DEVICE_CUDA) cr_skip_test("no GPU is usable");
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

TestSuite(gpu_host_program, .fini = plans_clean_up);

// `memory` has room for an input and then an output.
static void expect_usable(char *memory, sw_device claim) {
  Call call = call_for(double_graph, GPU(0));
  CUDA(cudaMemcpyAsync(memory, call.inputs[0].storage, BYTES, cudaMemcpyDefault, stream));
  call.inputs[0].storage = memory;
  call.outputs[0].storage = memory + BYTES;
  call.inputs[0].device = call.outputs[0].device = claim;
  call.options.stream = stream;
  SUCCEEDS(launch_call(&call));
  SUCCEEDS(sw_synchronize(GPU(0), stream, &last_error));
  const double *values = values_of(&call.outputs[0]);
  cr_assert(values[1] == 2 && values[COUNT - 1] == 2 * (COUNT - 1));
}

Test(gpu_host_program, pools_pinned_and_managed_memory) {
  need_gpu();
  void *memory;
  CUDA(cudaMalloc(&memory, 8 << 20));
  expect_usable((char *)memory + (3 << 20) + 48, GPU(0));
  CUDA(cudaMallocAsync(&memory, 2 * BYTES, stream));
  expect_usable(memory, GPU(0));
  CUDA(cudaMallocHost(&memory, 2 * BYTES));
  expect_usable(memory, CPU);
  expect_usable(memory, GPU(0));
  CUDA(cudaMallocManaged(&memory, 2 * BYTES, cudaMemAttachGlobal));
  expect_usable(memory, GPU(0));
  expect_usable(memory, CPU);
}

// Calls a function of the driver, which is not there to link against on every machine.
#define DRIVER(name, ...)                                                                          \
  do {                                                                                             \
    __typeof__(&name) function;                                                                    \
    *(void **)&function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name);                         \
    CUDA(function(__VA_ARGS__));                                                                   \
  } while (0)

// As PyTorch's expandable segments: one range of addresses over separate pieces of memory.
Test(gpu_host_program, a_tensor_across_two_mappings) {
  need_gpu();
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t piece;
  CUdeviceptr range;
  DRIVER(cuMemGetAllocationGranularity, &piece, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  DRIVER(cuMemAddressReserve, &range, 4 * piece, 0, 0, 0);
  for (size_t at = 0; at < 2; at++) {
    CUmemGenericAllocationHandle handle;
    DRIVER(cuMemCreate, &handle, piece, &properties, 0);
    DRIVER(cuMemMap, range + at * piece, piece, 0, handle, 0);
  }
  DRIVER(cuMemSetAccess, range, 2 * piece, &access, 1);
  expect_usable((char *)range + piece - BYTES / 2, GPU(0));
}

static void replay(int times) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&executable, graph, 0));
  while (times--) CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
}

Test(gpu_host_program, a_capture_with_a_borrowed_workspace) {
  need_gpu();
  Call call = call_for(reverse_graph, GPU(0));
  call.options.stream = stream;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SUCCEEDS(launch_call(&call));
  replay(3);
  cr_assert_eq(values_of(&call.inputs[0])[0], COUNT - 1);
}

Test(gpu_host_program, a_capture_that_prepares_and_allocates) {
  need_gpu();
  sw_function *function = function_for(graph_from(double_graph), GPU(0));
  sw_tensor x = vector_on(GPU(0), COUNT, 0), between = x;
  const sw_launch_options options = {sizeof options, .stream = stream};
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CUDA(cudaMallocAsync(&between.storage, BYTES, stream));
  SUCCEEDS(sw_function_call(function, &x, 1, &between, 1, &options, NULL, &last_error));
  SUCCEEDS(sw_function_call(function, &between, 1, &x, 1, &options, NULL, &last_error));
  CUDA(cudaFreeAsync(between.storage, stream));
  replay(2);
  cr_assert_eq(values_of(&x)[3], 3 * 16);
}

Test(gpu_host_program, a_capture_of_a_product) {
  need_gpu();
  Call call = call_for("inputs: [{name: a, dtype: f32, shape: [2, 2]}]\n"
                       "nodes: [{name: c, op: matmul, in: [a, a]}]\noutputs: [c]\n",
                       GPU(0));
  call.options.stream = stream;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SUCCEEDS(launch_call(&call));
  replay(1);
  cr_assert_eq(values_of(&call.outputs[0])[3], 11);
}

// More sizes than modules stay loaded with no plan, so that code is really unloaded.
Test(gpu_host_program, a_bounded_function_under_a_capture_and_a_busy_stream) {
  need_gpu();
  sw_function *function = bounded_function_for(graph_from(double_graph), GPU(0), 2);
  const sw_tensor x = vector_on(GPU(0), COUNT, 0), results = vector_on(GPU(0), COUNT, 0);
  const sw_launch_options options = {sizeof options, .stream = stream};
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  for (int size = 1; size <= 200; size++) {
    const bool captured = size == 10; // by now, preparing evicts
    const sw_tensor input = part_of(x, 0, captured ? COUNT : size);
    sw_tensor output = part_of(results, 0, captured ? COUNT : size);
    if (captured) CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SUCCEEDS(sw_function_call(function, &input, 1, &output, 1, &options, NULL, &last_error));
    if (captured) CUDA(cudaStreamEndCapture(stream, &graph));
  }
  CUDA(cudaStreamSynchronize(stream));
  cr_assert(values_of(&results)[199] == 398 && values_of(&results)[200] == 200);
  CUDA(cudaGraphInstantiate(&executable, graph, 0));
  CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
  cr_assert_eq(values_of(&results)[COUNT - 1], 2 * (COUNT - 1));
}

// It starts with no CUDA context.
static void *reverse_often(void *context) {
  Call *call = context;
  for (int round = 0; round < 501; round++)
    if (sw_launch(call->plan, call->inputs, 1, call->outputs, 1, &call->options, NULL)) return call;
  return NULL;
}

Test(gpu_host_program, one_plan_on_many_threads_and_streams) {
  need_gpu();
  Call calls[4] = {call_for(reverse_graph, GPU(0))};
  pthread_t threads[4];
  for (int at = 0; at < 4; at++) {
    calls[at] = calls[0];
    calls[at].inputs[0] = vector_on(GPU(0), COUNT, at);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    calls[at].options.stream = stream;
  }
  for (int at = 0; at < 4; at++) pthread_create(&threads[at], NULL, reverse_often, &calls[at]);
  for (int at = 0; at < 4; at++) {
    void *failed;
    cr_assert(!pthread_join(threads[at], &failed) && !failed);
    SUCCEEDS(sw_synchronize(GPU(0), calls[at].options.stream, &last_error));
    const double *values = values_of(&calls[at].inputs[0]);
    for (int k = 0; k < COUNT; k++) cr_assert_eq(values[k], COUNT - 1 - k + at);
  }
}

#else
Test(gpu_host_program, all) { cr_skip_test("built without the CUDA toolkit"); }
#endif
