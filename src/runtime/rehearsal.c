#include "runtime/rehearsal.h"

#include "base/integer.h"
#include "runtime/cuda/vendor.h"
#include "runtime/system.h"

#include <math.h>
#include <stdlib.h>

enum {
  PATTERN_ELEMENTS = 1 << 16,
  WARM_UP_MICROSECONDS = 8000, // a GPU's clocks fall while it waits for a compile
  BATCH_MICROSECONDS = 2000,
  BATCHES = 3,
  MOST_RUNS = 1000
};

// The calling thread's own stream, so that no work of the caller's is in the timing.
static void *const stream = CUDA_THREAD_STREAM;

// ---- Data ----

// Zeros would mislead: they draw less power, and a gather would read one element over and over.
static void *make_pattern(Arena *arena, const Node *input, int64_t count) {
  const bool real = dtype_is_real(input->dtype);
  const double low = input->range ? input->range[0] : real ? 0.5 : 0;
  const double high = input->range ? input->range[1] : real ? 1.5 : 100;
  const int size = dtype_size(input->dtype);
  char *pattern = NEW(arena, char, (count * size));
  unsigned short dice[3] = {1, 2, 3};
  for (int64_t at = 0; at < count; at++) {
    const Number drawn = {.real = low + (high - low) * erand48(dice)};
    number_store(input->dtype, pattern + at * size, number_cast(input->dtype, SW_F64, drawn));
  }
  return pattern;
}

static sw_status fill(Rehearsal *rehearsal, const Node *input, char *storage, int64_t extent,
                      Error *error) {
  const int64_t size = dtype_size(input->dtype), first = minimum(extent, PATTERN_ELEMENTS);
  TRY(device_copy(rehearsal->device, storage, make_pattern(rehearsal->arena, input, first),
                  (size_t)(first * size), stream, error));
  for (int64_t done = first; done < extent; done *= 2)
    TRY(device_copy(rehearsal->device, storage + done * size, storage,
                    (size_t)(minimum(done, extent - done) * size), stream, error));
  return SW_OK;
}

static sw_status stand_in(Rehearsal *rehearsal, const Node *node, const Buffer *buffer,
                          int argument, Error *error) {
  const Parameter *parameter = &rehearsal->signature->parameters[argument];
  sw_tensor *tensor = &rehearsal->tensors[argument];
  *tensor = parameter->shown.tensor;
  if (buffer->kind == BUFFER_SCALAR) {
    tensor->layout = (sw_layout){.dtype = node->dtype};
    tensor->storage = make_pattern(rehearsal->arena, node, 1);
    return SW_OK;
  }
  if (!buffer->extent) return SW_OK;
  const int place = PUSH(rehearsal->arena, rehearsal->allocations, NULL);
  void **memory = &rehearsal->allocations.items[place];
  TRY(device_allocate(rehearsal->device,
                      (size_t)(buffer->extent * dtype_size(buffer->dtype) + buffer->phase_bytes),
                      memory, error));
  char *origin = (char *)*memory + buffer->phase_bytes;
  tensor->storage = (void *)((uintptr_t)origin - (uintptr_t)(argument_slide(parameter, tensor) *
                                                             parameter->element_bytes));
  return buffer->kind == BUFFER_INPUT ? fill(rehearsal, node, origin, buffer->extent, error)
                                      : SW_OK;
}

sw_status rehearsal_start(Rehearsal *rehearsal, const Graph *graph, const Program *program,
                          const int *argument_of, Error *error) {
  rehearsal->tensors = NEW(rehearsal->arena, sw_tensor, rehearsal->signature->count);
  EACH (buffer, program->buffers)
    if (buffer->kind != BUFFER_TEMPORARY)
      TRY(stand_in(rehearsal, &graph->nodes.items[buffer->node], buffer, argument_of[buffer->node],
                   error));
  return SW_OK;
}

static void unload(Rehearsal *rehearsal) {
  Error ignored; // whatever failed has been reported
  (void)device_synchronize(rehearsal->device, stream, &ignored);
  executable_unload(&rehearsal->executable);
  if (rehearsal->workspace) device_free(rehearsal->device, rehearsal->workspace);
  rehearsal->executable = (Executable){0};
  rehearsal->workspace = NULL;
}

void rehearsal_end(Rehearsal *rehearsal) {
  unload(rehearsal);
  EACH (memory, rehearsal->allocations)
    if (*memory) device_free(rehearsal->device, *memory);
}

// ---- Timing ----

// Runs the program for about `wanted` microseconds. `*each` is what a run took the last time.
static sw_status run_batch(Rehearsal *rehearsal, double wanted, double *each, Error *error) {
  const Signature *signature = rehearsal->signature;
  const Arguments arguments = {rehearsal->tensors,
                               rehearsal->tensors + signature->input_count,
                               {.stream = stream, .workspace = rehearsal->workspace}};
  const int runs = (int)fmin(ceil(wanted / fmax(*each, 1)), MOST_RUNS);
  const double start = system_microseconds();
  for (int run = 0; run < runs; run++) {
    const sw_status status = executable_run(&rehearsal->executable, signature, &arguments, error);
    if (status != SW_INDEX_OUT_OF_RANGE) TRY(status); // a made-up index may well be bad
  }
  TRY(device_synchronize(rehearsal->device, stream, error));
  *each = (system_microseconds() - start) / runs;
  return SW_OK;
}

sw_status rehearsal_time(Rehearsal *rehearsal, const LoadRequest *request, double *microseconds,
                         Error *error) {
  Executable *executable = &rehearsal->executable;
  TRY(executable_load(rehearsal->arena, rehearsal->arena, rehearsal->device, request, executable,
                      error));
  if (executable->workspace.bytes)
    TRY(device_allocate(rehearsal->device, executable->workspace.bytes, &rehearsal->workspace,
                        error));
  double each = 1;
  TRY(run_batch(rehearsal, 1, &each, error));
  TRY(run_batch(rehearsal, WARM_UP_MICROSECONDS, &each, error));
  *microseconds = INFINITY;
  for (int batch = 0; batch < BATCHES; batch++) {
    TRY(run_batch(rehearsal, BATCH_MICROSECONDS, &each, error));
    *microseconds = fmin(*microseconds, each);
  }
  unload(rehearsal);
  return SW_OK;
}
