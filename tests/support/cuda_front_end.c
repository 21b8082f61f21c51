#include "support/cuda_front_end.h"

#include "base/vector.h"

const char *front_end_graph(int index) {
  const char *const graphs[] = {
      transpose_add_graph, gather_graph, reverse_graph,
      "inputs:\n"
      "- {name: x, dtype: f32, shape: [5, 7], strides: [1, 6], offset: 3}\n"
      "- {name: gain, dtype: f32, scalar: true}\n"
      "- {name: shift, dtype: i32, scalar: true}\n"
      "nodes:\n"
      "- {name: scaled, op: mul, in: [x, gain]}\n"
      "- {name: real_shift, op: cast, in: shift, dtype: f32}\n"
      "- {name: moved, op: add, in: [scaled, real_shift]}\n"
      "- {name: gapped, op: restride, in: moved, strides: [9, 1]}\n"
      "- {name: row, op: select, in: gapped, dim: 0, index: 2}\n"
      "outputs: [gapped, row]\n",
      // A sum in two kernels, the second of which starts early.
      "inputs: [{name: x, dtype: i32, shape: [1000000]}]\n"
      "nodes: [{name: total, op: sum, in: x}]\noutputs: [total]\n",
      // Tiles in more shared memory than a kernel may declare.
      "inputs: [{name: x, dtype: f32, shape: [201, 100000]}]\n"
      "nodes:\n"
      "- {name: turned, op: transpose, in: x, dims: [0, 1]}\n"
      "- {name: dense, op: contiguous, in: turned}\n"
      "outputs: [dense]\n",
      long_graph(), NULL};
  return graphs[index];
}

#ifdef HAVE_CUDA

#define CU(call) cr_assert_eq((call), CUDA_SUCCESS, #call)

enum { MOST_MODULES = 16, MOST_PARAMETERS = 64 };

typedef struct {
  void *const *inputs, *const *outputs; // for a scalar, a double or an int64_t
  void *workspace;
  int *bad_index;
} Storages;

// It holds each buffer to what the proof assumed, as a front end must.
static uintptr_t address_of(const sw_program *program, const Storages *storages, int index) {
  const sw_buffer *buffer = program->buffers[index];
  const void *storage = buffer->input >= 0    ? storages->inputs[buffer->input]
                        : buffer->output >= 0 ? storages->outputs[buffer->output]
                                              : storages->workspace;
  const uintptr_t address = (uintptr_t)storage + (uintptr_t)buffer->offset;
  cr_assert_eq(address % (uintptr_t)buffer->alignment, (uintptr_t)buffer->phase);
  return address;
}

static void launch(const Driver *driver, const sw_program *program, const Storages *storages,
                   const sw_step *step, CUmodule module) {
  uintptr_t pointers[MOST_PARAMETERS];
  void *parameters[MOST_PARAMETERS];
  cr_assert_leq(step->parameter_count, MOST_PARAMETERS);
  for (int at = 0; at < step->parameter_count; at++) {
    const sw_parameter *parameter = &step->parameters[at];
    switch (parameter->kind) {
    case SW_PARAMETER_POINTER:
      pointers[at] = address_of(program, storages, parameter->index) + (uintptr_t)parameter->offset;
      parameters[at] = &pointers[at];
      break;
    case SW_PARAMETER_REAL:
    case SW_PARAMETER_INTEGER: parameters[at] = storages->inputs[parameter->index]; break;
    case SW_PARAMETER_STATUS: parameters[at] = (void *)&storages->bad_index; break;
    case SW_PARAMETER_BYTES: parameters[at] = (void *)parameter->bytes; break;
    }
  }
  CUfunction function;
  CU(driver->find(&function, module, step->name));
  if (step->dynamic_shared_bytes)
    CU(driver->set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             step->dynamic_shared_bytes));
  CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                             .value.programmaticStreamSerializationAllowed = 1};
  const CUlaunchConfig configuration = {.gridDimX = (unsigned)step->blocks,
                                        .gridDimY = 1,
                                        .gridDimZ = 1,
                                        .blockDimX = (unsigned)step->threads,
                                        .blockDimY = 1,
                                        .blockDimZ = 1,
                                        .sharedMemBytes = (unsigned)step->dynamic_shared_bytes,
                                        .attrs = &early,
                                        .numAttrs = (unsigned)step->starts_early};
  CU(driver->launch(&configuration, function, parameters, NULL));
}

static void run(const Driver *driver, const sw_program *program, const Storages *storages) {
  CUmodule modules[MOST_MODULES] = {0};
  cr_assert_leq(program->module_count, MOST_MODULES);
  for (int at = 0; at < program->step_count; at++) {
    const sw_step *step = program->steps[at];
    if (step->kind == SW_STEP_CLEAR) {
      const int buffer = step->parameters->index;
      CU(driver->clear(address_of(program, storages, buffer), 0, program->buffers[buffer]->bytes,
                       NULL));
      continue;
    }
    cr_assert_eq(step->kind, SW_STEP_KERNEL);
    const char *cubin;
    SUCCEEDS(sw_program_emit(program, at, SW_FORMAT_CUBIN, &cubin, NULL, &last_error));
    if (!modules[step->module]) CU(driver->load(&modules[step->module], cubin));
    launch(driver, program, storages, step, modules[step->module]);
  }
  CU(driver->synchronize(NULL));
  for (int at = 0; at < program->module_count; at++) CU(driver->unload(modules[at]));
}

void front_end_call(const Driver *driver, const sw_program *program, const Call *call,
                    int *bad_index) {
  void *inputs[COUNT_OF(call->inputs)], *outputs[COUNT_OF(call->outputs)];
  union {
    double real;
    int64_t integer;
  } scalars[COUNT_OF(call->inputs)];
  for (int at = 0; at < call->input_count; at++) {
    inputs[at] = call->inputs[at].storage;
    if (!program->inputs[at]->scalar) continue;
    const double value = *values_of(&call->inputs[at]);
    if (call->inputs[at].layout.dtype >= SW_F16)
      scalars[at].real = value;
    else
      scalars[at].integer = (int64_t)value;
    inputs[at] = &scalars[at];
  }
  for (int at = 0; at < call->output_count; at++) outputs[at] = call->outputs[at].storage;
  run(driver, program, &(Storages){inputs, outputs, call->options.workspace, bad_index});
}

#endif
