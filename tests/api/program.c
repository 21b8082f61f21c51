// Programs: compiled with no device, read, launched by others, and loaded.
#include "base/vector.h"
#include "support/cuda_front_end.h"
#include "support/gpu_double.h"
#include "support/scratch_folder.h"

#include <stdlib.h>

static void clean_up(void) {
  plans_clean_up();
  scratch_folder_remove();
}

TestSuite(program, .init = scratch_folder_make, .fini = clean_up);

static const char product_graph[] = "inputs: [{name: a, dtype: f32, shape: [3, 4]}]\n"
                                    "nodes:\n- {name: t, op: transpose, in: a, dims: [0, 1]}\n"
                                    "- {name: spare, op: neg, in: a}\n"
                                    "- {name: p, op: matmul, in: [a, t]}\n"
                                    "- {name: e, op: exp, in: p}\n"
                                    "- {name: out, op: neg, in: e}\noutputs: [out]\n";

static const char *emitted(const sw_program *program, int step, sw_format format) {
  const char *bytes;
  size_t size;
  SUCCEEDS(sw_program_emit(program, step, format, &bytes, &size, &last_error));
  cr_assert(size > 0 && bytes[size] == 0);
  return bytes;
}

Test(program, it_tells_what_became_of_the_graph_and_touches_no_device) {
  gpu_double_install();
  sw_graph *graph;
  const sw_program *program;
  SUCCEEDS(sw_graph_parse(product_graph, strlen(product_graph), &graph, &last_error));
  SUCCEEDS(sw_compile(graph, "h200", NULL, 0, NULL, &program, &last_error));
  sw_graph_free(graph);
  cr_assert_eq(gpu_double.calls, 0);
  cr_assert(!strcmp(program->target->name, "h200") && program->target->architecture == 90);

  const char *roles[] = {"input", "view", "unused", "stored", "fused", "stored"};
  cr_assert_eq(program->fate_count, COUNT_OF(roles));
  for (int at = 0; at < COUNT_OF(roles); at++)
    cr_expect_str_eq(program->fates[at]->role, roles[at]);
  cr_assert_eq(program->step_count, 2);
  const sw_step *product = program->steps[0], *kernel = program->steps[1];
  cr_assert(product->kind == SW_STEP_PRODUCT && product->product->k == 4);
  cr_assert(kernel->kind == SW_STEP_KERNEL && kernel->microseconds > 0);
  cr_assert_str_eq(program->fates[kernel->values[kernel->value_count - 1]]->name, "out");
  int obligations = 0;
  for (int at = 0; at < kernel->proof_count; at++) obligations += kernel->proofs[at].obligations;
  cr_assert_gt(obligations, 0);
  cr_assert(program->temporary_bytes >= 36 && program->workspace_bytes > 32 << 20);
  for (int at = 0; at < program->buffer_count; at++) {
    const sw_buffer *buffer = program->buffers[at];
    if (buffer->input < 0 && buffer->output < 0)
      cr_assert_leq((size_t)buffer->offset + buffer->bytes, program->workspace_bytes);
  }
  cr_assert(strstr(emitted(program, 1, SW_FORMAT_CUDA), kernel->name));
  for (sw_format level = SW_FORMAT_GRAPH; level <= SW_FORMAT_CODE; level++)
    cr_assert(strstr(emitted(program, SW_WHOLE_PROGRAM, level), "out"));
  cr_assert_eq(emitted(program, 1, SW_FORMAT_NEST), emitted(program, 1, SW_FORMAT_NEST));
  sw_program_free(program);
}

Test(program, a_card_has_the_kernels_that_a_plan_gets_on_it) {
  gpu_double_install();
  for (int at = 0; front_end_graph(at); at++) {
    const sw_graph *graph = graph_from(front_end_graph(at));
    const sw_program *at_hand = program_for(graph, NULL, GPU(0));
    cr_assert_eq(at_hand->target->cache_bytes, sw_card_at(0)->cache_bytes);
    cr_assert_str_eq(emitted(at_hand, SW_WHOLE_PROGRAM, SW_FORMAT_CUDA),
                     emitted(program_for(graph, "h100", ANY), SW_WHOLE_PROGRAM, SW_FORMAT_CUDA));
  }
}

Test(program, a_plan_from_it_outlives_it_and_is_right) {
  for (int at = 0; at < 5; at++) {
    const char *text = front_end_graph(at);
    const sw_program *program;
    sw_plan *plan;
    SUCCEEDS(sw_compile(graph_from(text), "sm_80", NULL, 0, NULL, &program, &last_error));
    SUCCEEDS(sw_program_load(program, CPU, &plan, &last_error));
    sw_program_free(program);
    Call call = call_of(plan), reference = call_for(text, EAGER);
    SUCCEEDS(launch_call(&call));
    SUCCEEDS(launch_call(&reference));
    expect_same_results(&call, &reference, text);
    sw_plan_free(plan);
  }
}

Test(program, examples_need_no_storage) {
  const sw_tensor example = {.layout = {SW_F32, 1, LIST(1000), LIST(3), 5}};
  const sw_program *program;
  SUCCEEDS(sw_compile(graph_from(double_graph), "sm_90", &example, 1, NULL, &program, &last_error));
  const sw_buffer *x = program->buffers[0];
  cr_expect(x->input == 0 && x->offset == 20 && x->bytes == 4 * 2998 && !x->written);
  cr_expect_eq((x->offset - x->phase) % x->alignment, 0);
  cr_expect_eq(program->outputs[0]->tensor.layout.shape[0], 1000);
  sw_program_free(program);
}

Test(program, mistakes_are_named) {
  const sw_graph *graph = graph_from(product_graph);
  const sw_program *program;
  sw_plan *plan;
  const char *bytes;
  const char *targets[] = {"", "sm_", "sm_9", "sm_090", "sm_90a", "H100", "cuda"};
  for (int at = 0; at < COUNT_OF(targets); at++)
    FAILS(sw_compile(graph, targets[at], NULL, 0, NULL, &program, &last_error), SW_INVALID_ARGUMENT,
          "h100, h200, or an architecture");
  sw_prepare_options options = {sizeof options, .tune = 1};
  FAILS(sw_compile(graph, "h100", NULL, 0, &options, &program, &last_error), SW_INVALID_ARGUMENT,
        "`tune`");
  options = (sw_prepare_options){sizeof options, .device = EAGER};
  FAILS(sw_compile(graph, NULL, NULL, 0, &options, &program, &last_error), SW_INVALID_ARGUMENT,
        "eager");
  FAILS(sw_compile(NULL, NULL, NULL, 0, NULL, &program, &last_error), SW_INVALID_ARGUMENT, "graph");
  cr_assert_null(program);

  program = program_for(graph, "sm_90", ANY);
  FAILS(sw_program_emit(program, 0, SW_FORMAT_CUDA, &bytes, NULL, &last_error), SW_INVALID_ARGUMENT,
        "not a kernel");
  FAILS(sw_program_emit(program, 2, SW_FORMAT_BODY, &bytes, NULL, &last_error), SW_INVALID_ARGUMENT,
        "no step 2");
  FAILS(sw_program_emit(program, 1, (sw_format)8, &bytes, NULL, &last_error), SW_INVALID_ARGUMENT,
        "not a format");
  FAILS(sw_program_load(program, CPU, &plan, &last_error), SW_WRONG_DEVICE, "p to cuBLAS");
  FAILS(sw_program_load(program, EAGER, &plan, &last_error), SW_INVALID_ARGUMENT, "eager");
  FAILS(sw_program_emit(program_for(graph, NULL, CPU), 0, SW_FORMAT_PTX, &bytes, NULL, &last_error),
        SW_INVALID_ARGUMENT, "cpu device");
}

#ifdef HAVE_CUDA

Test(program, nvrtc_compiles_for_the_target) {
  const sw_program *program = program_for(graph_from(gather_graph), "sm_80", ANY);
  cr_assert(strstr(emitted(program, 0, SW_FORMAT_PTX), ".target sm_80"));
  cr_assert(!strncmp(emitted(program, 0, SW_FORMAT_CUBIN), "\177ELF", 4));
}

// The driver API, passed on to the GPU double.

static CUresult load(CUmodule *module, const void *image) {
  return (CUresult)vendor_cuda()->load((void **)module, image);
}

static CUresult unload(CUmodule module) { return (CUresult)vendor_cuda()->unload(module); }
static CUresult synchronize(CUstream stream) {
  return (CUresult)vendor_cuda()->synchronize(stream);
}

static CUresult find(CUfunction *function, CUmodule module, const char *name) {
  return (CUresult)vendor_cuda()->find_kernel((void **)function, module, name);
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int bytes) {
  cr_assert_eq(attribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  return (CUresult)vendor_cuda()->allow_shared(function, bytes);
}

static CUresult launch(const CUlaunchConfig *given, CUfunction function, void **parameters,
                       void **extra) {
  cr_assert_null(extra);
  const Launch wanted = {function, given->gridDimX, given->blockDimX, (int)given->sharedMemBytes,
                         given->numAttrs == 1};
  return (CUresult)vendor_cuda()->launch(&wanted, parameters, given->hStream);
}

static CUresult clear(CUdeviceptr memory, unsigned char value, size_t bytes, CUstream stream) {
  cr_assert_eq(value, 0);
  return (CUresult)vendor_cuda()->clear((void *)memory, bytes, stream);
}

Test(program, a_front_end_launches_exactly_what_a_plan_does) {
  gpu_double_install();
  const Driver driver = {load, unload, find, set_attribute, launch, clear, synchronize};
  int *bad_index = gpu_double_allocate(MEMORY_PINNED, 0, sizeof(int));
  unsigned parameter_kinds = 0;
  bool clears = false, starts_early = false, takes_shared = false, has_modules = false;
  for (int turn = 0; front_end_graph(turn / 2); turn++) {
    const sw_graph *graph = graph_from(front_end_graph(turn / 2));
    const sw_prepare_options options = {sizeof options, .share_sizes = turn % 2};
    const sw_program *program;
    sw_plan *plan;
    SUCCEEDS(sw_compile(graph, "h100", NULL, 0, &options, &program, &last_error));
    SUCCEEDS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error));
    cr_assert_eq(program->workspace_bytes, sw_plan_workspace_bytes(plan));
    Call call = call_of(plan);
    give_workspace(&call);
    gpu_double_start_trace();
    SUCCEEDS(launch_call(&call));
    char *planned = gpu_double_end_trace();
    gpu_double_start_trace();
    front_end_call(&driver, program, &call, bad_index);
    char *launched = gpu_double_end_trace();
    cr_assert_str_eq(launched, planned);

    has_modules |= program->module_count > 1;
    for (int at = 0; at < program->step_count; at++) {
      const sw_step *step = program->steps[at];
      clears |= step->kind == SW_STEP_CLEAR;
      starts_early |= step->starts_early;
      takes_shared |= step->dynamic_shared_bytes > 0;
      for (int k = 0; k < step->parameter_count; k++)
        parameter_kinds |= 1U << step->parameters[k].kind;
    }
    free(planned);
    free(launched);
    sw_plan_free(plan);
    sw_program_free(program);
    plans_clean_up();
  }
  cr_expect_eq(parameter_kinds, 31);
  cr_expect(clears && starts_early && takes_shared && has_modules, "%d %d %d %d", clears,
            starts_early, takes_shared, has_modules);
}

#endif
