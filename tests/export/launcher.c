// An export is compiled and run against the GPU double. It must ask for exactly what a plan does.
#include "support/cuda_front_end.h"

#ifdef HAVE_CUDA
#include "base/vector.h"
#include "export/cuda_shim.h"
#include "support/dice.h"
#include "support/exported.h"
#include "support/gpu_double.h"
#include "support/random_graph.h"
#include "support/scratch_folder.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#define STREAM ((void *)0x5700)
enum { MOST_ARGUMENTS = 2 * MOST_CALL_TENSORS + 1 };

static void *library;
static ExportAdapter *adapter;
static const char *(*last_message)(void);
static int (*load)(void), (*check_indices)(void);

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(launcher, .init = scratch_folder_make, .fini = clean_up);

// With none of its state from before.
static void reopen(void) {
  if (library) dlclose(library);
  library = dlopen(scratch_path("sample.so"), RTLD_NOW);
  cr_assert(library, "%s", dlerror());
  *(void **)&adapter = dlsym(library, "adapter");
  *(void **)&last_message = dlsym(library, "sample_error");
  *(void **)&load = dlsym(library, "sample_load");
  *(void **)&check_indices = dlsym(library, "sample_check_indices");
}

static void build(const char *text, const sw_plan *plan, const char *const *flags) {
  export_text(text, flags);
  export_compile(plan);
  in_scratch_folder("rm -f sample.so && cc -shared sample.o adapter.o -o sample.so "
                    "$(nm -u sample.o | awk '$2 ~ /^cu/ { print \"-Wl,--wrap=\" $2 }')");
  reopen();
}

typedef struct {
  void *pointers[MOST_ARGUMENTS];
  size_t bytes[MOST_ARGUMENTS];
  double scalars[MOST_ARGUMENTS];
} Given;

static int launch(const Given *given) {
  return adapter(given->pointers, given->bytes, given->scalars, STREAM);
}

// A plan on the double with its tensors, and the same graph exported.
static Given start(const char *text, Call *call) {
  *call = call_for(text, GPU(0));
  build(text, call->plan, NULL);
  // The export asks for the most that any of its targets needs.
  call->options.workspace_bytes = 2 * sw_plan_workspace_bytes(call->plan) + 256;
  call->options.workspace = gpu_double_allocate(MEMORY_DEVICE, 0, call->options.workspace_bytes);
  call->options.stream = STREAM;
  Given given = {0};
  const int count = call->input_count + call->output_count;
  for (int at = 0; at < count; at++) {
    const bool input = at < call->input_count;
    const sw_tensor *tensor = input ? &call->inputs[at] : &call->outputs[at - call->input_count];
    given.pointers[at] = tensor->storage;
    given.bytes[at] = tensor->storage_bytes;
    if (input && sw_plan_input(call->plan, at)->scalar) given.scalars[at] = *values_of(tensor);
  }
  given.pointers[count] = call->options.workspace;
  given.bytes[count] = call->options.workspace_bytes;
  return given;
}

// Ends the trace of a plan's launch.
static void expect_same_trace(const Given *given) {
  char *planned = gpu_double_end_trace();
  gpu_double_start_trace();
  cr_assert_eq(launch(given), SW_OK, "%s", last_message());
  char *exported = gpu_double_end_trace();
  cr_assert_str_eq(exported, planned);
  cr_assert_eq(gpu_double.capture_mode, 0);
  free(planned);
  free(exported);
}

static void expect_as_plan(const char *text) {
  Call call;
  const Given given = start(text, &call);
  const int before = gpu_double.launches + gpu_double.products;
  gpu_double_start_trace();
  SUCCEEDS(launch_call(&call));
  cr_assert_gt(gpu_double.launches + gpu_double.products, before);
  expect_same_trace(&given);
  gpu_double_free(call.options.workspace);
}

Test(launcher, every_kind_of_step_and_parameter) {
  gpu_double_install();
  for (int at = 0; front_end_graph(at); at++) expect_as_plan(front_end_graph(at));
}

Test(launcher, random_graphs) {
  gpu_double_install();
  Dice dice = {test_seed()};
  for (int tried = 0; tried < test_cases(15);) {
    sw_graph *graph = random_graph(&dice, (GraphScale){.elements = tried % 2 ? 300 : 30000});
    const sw_program *program = program_for(graph, "sm_90", ANY);
    if (program->step_count && program->input_count <= MOST_CALL_TENSORS &&
        program->output_count <= MOST_CALL_TENSORS) {
      char *text;
      SUCCEEDS(sw_graph_to_yaml(graph, 0, &text, &last_error));
      expect_as_plan(text);
      free(text);
      tried++;
    }
    plans_clean_up();
    sw_graph_free(graph);
  }
}

static void expect_some_as_plan(const char *text) {
  static int count;
  if (count++ % 13 == 0) expect_as_plan(text);
}

Test(launcher, products) {
  gpu_double_install();
  static const char *const dtypes[] = {"f32", "f64", "f16", "bf16"};
  for (int at = 0; at < COUNT_OF(dtypes); at++) each_matmul_graph(dtypes[at], expect_some_as_plan);
}

Test(launcher, a_graph_with_nothing_to_do) {
  gpu_double_install();
  Call call;
  Given given = start("inputs: [{name: bytes, dtype: f32, shape: [0, 3]}]\n"
                      "nodes: [{name: int, op: neg, in: bytes}]\noutputs: [int, bytes]\n",
                      &call);
  given = (Given){0};
  cr_assert_eq(launch(&given), SW_OK);
  cr_assert_eq(gpu_double.launches, 0);
}

Test(launcher, scalars_round_as_in_a_plan) {
  gpu_double_install();
  static const char text[] = "inputs:\n"
                             "- {name: a, dtype: f16, scalar: true}\n"
                             "- {name: b, dtype: bf16, scalar: true}\n"
                             "- {name: c, dtype: f8e4m3, scalar: true}\n"
                             "- {name: d, dtype: f8e5m2, scalar: true}\n"
                             "nodes:\n"
                             "- {name: e, op: cast, in: a, dtype: f32}\n"
                             "- {name: f, op: cast, in: b, dtype: f32}\n"
                             "- {name: g, op: cast, in: c, dtype: f32}\n"
                             "- {name: h, op: cast, in: d, dtype: f32}\n"
                             "outputs: [e, f, g, h]\n";
  Call call;
  Given given = start(text, &call);
  static const float edges[] = {0, 448, 464, 465, 57344, 61440, 65504, 65520, 3.4e38F, INFINITY};
  Dice dice = {test_seed()};
  for (int turn = 0; turn < 20000; turn++) {
    // With few bits, many are ties.
    const int64_t digits = roll_between(&dice, 1, (INT64_C(1) << roll_between(&dice, 1, 24)) - 1);
    const int64_t exponent = turn % 4 < 2 ? roll_between(&dice, -149, 103) //
                                          : roll_between(&dice, -36, 8);
    float value =
        turn / 2 < COUNT_OF(edges) ? edges[turn / 2] : ldexpf((float)digits, (int)exponent);
    if (turn % 2) value = -value;
    for (int at = 0; at < 4; at++) {
      call.inputs[at] = (sw_tensor){&value, sizeof value, CPU, {.dtype = SW_F32}};
      given.scalars[at] = value;
    }
    gpu_double_start_trace();
    SUCCEEDS(launch_call(&call));
    expect_same_trace(&given);
  }
}

static void expect_refusal(Given given, int at, void *pointer, size_t bytes, sw_status status,
                           const char *words) {
  given.pointers[at] = pointer;
  given.bytes[at] = bytes;
  cr_assert_eq(launch(&given), (int)status, "%s: %s", words, last_message());
  cr_assert(strstr(last_message(), words), "%s", last_message());
  cr_assert_eq(gpu_double.launches, 0);
}

Test(launcher, what_the_proof_assumed_is_checked) {
  gpu_double_install();
  Call call;
  Given given = start("inputs: [{name: x, dtype: f32, shape: [1000000]}]\n"
                      "nodes:\n- {name: total, op: sum, in: x}\n"
                      "- {name: out, op: div, in: [x, total]}\noutputs: [out]\n",
                      &call);
  enum { X, OUT, WORKSPACE, BYTES = 4000000 };
  char *room = gpu_double_allocate(MEMORY_DEVICE, 0, 3 * BYTES), *host = aligned_alloc(16, BYTES);
  const size_t workspace = given.bytes[WORKSPACE];
  given.pointers[X] = room;
  expect_refusal(given, X, room, BYTES - 1, SW_OUT_OF_BOUNDS,
                 "input x: expected at least 4000000 bytes, got 3999999");
  expect_refusal(given, OUT, room + BYTES, 0, SW_OUT_OF_BOUNDS, "output out");
  expect_refusal(given, WORKSPACE, room + BYTES, 8, SW_OUT_OF_BOUNDS, "the workspace");
  expect_refusal(given, X, room + 4, BYTES, SW_INVALID_POINTER, "input x is misaligned");
  expect_refusal(given, WORKSPACE, room + BYTES + 16, workspace, SW_INVALID_POINTER, "of 256");
  expect_refusal(given, OUT, NULL, BYTES, SW_INVALID_POINTER, "expected an address");
  expect_refusal(given, OUT, (void *)-256, BYTES, SW_INVALID_POINTER, "expected an address");
  expect_refusal(given, OUT, room + BYTES - 16, BYTES, SW_OVERLAP, "apart from input x");
  expect_refusal(given, WORKSPACE, room + 256, workspace, SW_OVERLAP, "the workspace is written");
  expect_refusal(given, X, host, BYTES, SW_WRONG_DEVICE, "input x");
  expect_refusal(given, OUT, gpu_double_allocate(MEMORY_DEVICE, 1, BYTES), BYTES, SW_WRONG_DEVICE,
                 "cuda:0");
  given.pointers[OUT] = room + BYTES;
  cr_assert_eq(launch(&given), SW_OK);
  given.pointers[X] = gpu_double_allocate(MEMORY_MANAGED, 1, BYTES);
  cr_assert_eq(launch(&given), SW_OK);
  // What a capture allocates looks like this.
  gpu_double.capturing = true;
  given.pointers[X] = host;
  cr_assert_eq(launch(&given), SW_OK);
  free(host);
}

Test(launcher, a_position_is_checked) {
  gpu_double_install();
  Call call;
  Given given = start(position_graph, &call);
  for (int position = -1; position <= 4; position++) {
    const int before = gpu_double.launches;
    const bool fits = position >= 0 && position < 4;
    given.scalars[1] = position;
    cr_assert_eq(launch(&given), fits ? SW_OK : SW_INDEX_OUT_OF_RANGE);
    cr_assert_eq(gpu_double.launches, before + fits);
  }
  cr_assert(strstr(last_message(), "input at"), "%s", last_message());
}

Test(launcher, a_bad_index_is_reported_once) {
  gpu_double_install();
  Call call;
  const Given given = start(gather_graph, &call);
  cr_assert(check_indices() == SW_OK && launch(&given) == SW_OK && check_indices() == SW_OK);
  *gpu_double.last_pinned =
      program_for(graph_from(gather_graph), "sm_90", ANY)->fates[2]->bad_index;
  cr_assert_eq(check_indices(), SW_INDEX_OUT_OF_RANGE);
  cr_assert(strstr(last_message(), "rows met"), "%s", last_message());
  cr_assert_eq(check_indices(), SW_OK);
}

Test(launcher, each_vendor_call_may_fail) {
  gpu_double_install();
  Call call;
  const Given given = start("inputs:\n- {name: x, dtype: f32, shape: [4, 4]}\n"
                            "- {name: index, dtype: i64, shape: [4]}\n"
                            "nodes:\n- {name: rows, op: index_select, in: [x, index], dim: 0}\n"
                            "- {name: product, op: matmul, in: [rows, x]}\n"
                            "- {name: out, op: restride, in: product, strides: [5, 1]}\n"
                            "outputs: [out]\n",
                            &call);
  int turn = 1;
  for (;; turn++) {
    reopen();
    gpu_double.failing_call = gpu_double.calls + turn;
    const int status = launch(&given);
    if (gpu_double.calls < gpu_double.failing_call) break;
    cr_assert(status == SW_ENVIRONMENT && strstr(last_message(), "planted"), "turn %d", turn);
    cr_assert(launch(&given) == SW_OK && gpu_double.capture_mode == 0, "turn %d", turn);
  }
  gpu_double.failing_call = 0;
  cr_assert_gt(turn, 15);
}

// ---- With the real NVRTC ----

// Its kernels differ between an architecture and each of its cards.
static const char choosy_graph[] =
    "inputs:\n"
    "- {name: a, dtype: u8, shape: [501, 503, 505], strides: [1, 501, 252003]}\n"
    "- {name: b, dtype: u8, shape: [501, 503, 505], strides: [254015, 1, 503]}\n"
    "- {name: scores, dtype: f16, shape: [4096, 32000]}\n"
    "nodes:\n"
    "- {name: sum, op: add, in: [a, b]}\n"
    "- {name: dense, op: contiguous, in: sum}\n"
    "- {name: weights, op: softmax, in: scores, dim: 1}\n"
    "outputs: [dense, weights]\n";

static const char *image_for(const char *target, sw_format format, size_t *size) {
  const char *image;
  SUCCEEDS(sw_program_emit(program_for(graph_from(choosy_graph), target, ANY), 0, format, &image,
                           size, &last_error));
  return image;
}

static void expect_choice(CudaShim gpu, const char *target, sw_format format) {
  size_t size;
  const char *image = image_for(target, format, &size);
  cuda_shim = gpu;
  cuda_shim.refuses_images = true;
  reopen();
  cr_assert_eq(load(), SW_ENVIRONMENT);
  cr_assert(cuda_shim.image && !memcmp(cuda_shim.image, image, size + 1), "sm_%d did not get %s",
            gpu.architecture, target);
}

Test(launcher, each_gpu_gets_the_nearest_kernels) {
  size_t size;
  const char *portable = image_for("sm_90", SW_FORMAT_CUDA, &size);
  const char *h100 = image_for("h100", SW_FORMAT_CUDA, &size);
  const char *h200 = image_for("h200", SW_FORMAT_CUDA, &size);
  cr_assert(strcmp(portable, h100) && strcmp(portable, h200) && strcmp(h100, h200));
  build(choosy_graph, plan_for(graph_from(choosy_graph), EAGER),
        (const char *[]){"--arch=sm_90", "--arch=sm_80", NULL});
  gpu_double_install_cuda();
  expect_choice((CudaShim){90, 132, .cache_bytes = 50 << 20}, "h100", SW_FORMAT_CUBIN);
  expect_choice((CudaShim){90, 132, .cache_bytes = 60 << 20}, "h200", SW_FORMAT_CUBIN);
  expect_choice((CudaShim){90, 114, .cache_bytes = 50 << 20}, "sm_90", SW_FORMAT_CUBIN);
  expect_choice((CudaShim){.architecture = 89}, "sm_80", SW_FORMAT_CUBIN);
  expect_choice((CudaShim){120, 132, .cache_bytes = 50 << 20}, "sm_90", SW_FORMAT_PTX);
  cuda_shim.architecture = 75;
  reopen();
  cr_assert(load() == SW_ENVIRONMENT && strstr(last_message(), "--arch sm_75"));
}

Test(launcher, it_links_with_cuda_alone) {
  static const char product[] = "inputs: [{name: x, dtype: bf16, shape: [2, 8, 8]}]\n"
                                "nodes: [{name: y, op: matmul, in: [x, x]}]\noutputs: [y]\n";
  for (int turn = 0; turn < 2; turn++) {
    const char *text = turn ? product : reverse_graph;
    export_text(text, NULL);
    export_compile(plan_for(graph_from(text), EAGER));
    export_link_standalone(text == product);
    in_scratch_folder("c++ -fsyntax-only -Wall -Wpedantic -Werror -x c++ sample.h");
  }
}

#else
Test(launcher, all) { cr_skip_test("built without the CUDA toolkit"); }
#endif
