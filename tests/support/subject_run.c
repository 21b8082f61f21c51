#include "eager/eager.h"
#include "runtime/executable.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { STALE = 0x5b }; // what memory holds before anything is written to it

// An allocation for each buffer that ends where the buffer does, so that ASan sees past it.
typedef struct {
  char **allocations, **storages;
} Storages;

static void fill_input(const Node *input, char *storage, Dice *dice) {
  int64_t low = input->dtype == SW_U8 || input->dtype == SW_BOOL ? 0 : -100;
  int64_t high = input->dtype == SW_BOOL ? 1 : 100;
  if (input->range && !dtype_is_real(input->dtype)) {
    low = (int64_t)input->range[0];
    high = (int64_t)input->range[1] - 1;
  }
  for (int64_t at = 0; at < input->storage; at++) {
    number_store(input->dtype, storage + at * dtype_size(input->dtype),
                 number_cast(input->dtype, SW_I64, (Number){roll_between(dice, low, high)}));
    // Any byte but 0 is true.
    if (input->dtype == SW_BOOL && storage[at]) storage[at] = (char)roll_between(dice, 1, 255);
  }
}

static Storages make_buffers(Subject *subject) {
  const Program *program = &subject->compilation.program;
  Storages made = {NEW(&subject->arena, char *, program->buffers.count),
                   NEW(&subject->arena, char *, program->buffers.count)};
  Dice dice = {0};
  for (int index = 0; index < program->buffers.count; index++) {
    const Buffer *buffer = &program->buffers.items[index];
    if (buffer->kind == BUFFER_TEMPORARY) continue;
    const size_t size = (size_t)dtype_size(buffer->dtype);
    const size_t bytes = (size_t)(buffer_phase(buffer) + buffer->extent) * size;
    made.allocations[index] = memset(malloc(bytes + !bytes), STALE, bytes);
    made.storages[index] = made.allocations[index] + (size_t)buffer_phase(buffer) * size;
    if (buffer->kind != BUFFER_OUTPUT)
      fill_input(&subject->graph.nodes.items[buffer->node], made.storages[index], &dice);
  }
  return made;
}

static void free_buffers(const Subject *subject, Storages buffers) {
  for (int index = 0; index < subject->compilation.program.buffers.count; index++)
    free(buffers.allocations[index]);
}

static sw_status run_eager(Subject *subject, const int *buffer_of, Storages buffers) {
  const Graph *graph = &subject->graph;
  void **outputs = NEW(&subject->arena, void *, graph->outputs.count);
  for (int at = 0; at < graph->outputs.count; at++)
    outputs[at] = buffers.storages[buffer_of[graph->nodes.items[graph->outputs.items[at]].base]];
  return eager_run(graph, &(EagerArguments){(void **)buffers.storages, outputs, NULL, NULL},
                   &subject->error);
}

static sw_status run_kernels(Subject *subject, const int *buffer_of, Storages buffers) {
  Arena *arena = &subject->arena;
  const Program *program = &subject->compilation.program;
  const int count = program->buffers.count;
  const Signature signature = {{SW_DEVICE_CPU, 0}, count, count, NEW(arena, Parameter, count)};
  sw_tensor *tensors = NEW(arena, sw_tensor, count);
  for (int index = 0; index < count; index++) {
    tensors[index].layout.dtype = program->buffers.items[index].dtype;
    tensors[index].storage = buffers.storages[index];
    signature.parameters[index].shown.tensor = tensors[index];
  }
  Executable executable = {0};
  const LoadRequest request = {&subject->graph, program, &subject->compilation.source, buffer_of};
  if (executable_load(arena, arena, signature.device, &request, &executable, &subject->error))
    cr_assert_fail("%s\n%s", subject->error.message, subject_describe(subject));
  const size_t bytes = executable.workspace_bytes;
  const Arguments arguments = {tensors,
                               .options.workspace = memset(malloc(bytes + 1), STALE, bytes)};
  const sw_status status = executable_run(&executable, &signature, &arguments, &subject->error);
  free(arguments.options.workspace);
  executable_unload(&executable);
  return status;
}

static bool agree(const Node *node, Number got, Number due) {
  if (!dtype_is_real(node->dtype)) return got.integer == due.integer;
  if (got.real == due.real || (isnan(got.real) && isnan(due.real))) return true;
  const double tolerance = dtype_size(node->dtype) < 4 ? 1e-2 : 1e-4;
  return !strncmp(node->name, "rough", strlen("rough")) &&
         fabs(got.real - due.real) <= tolerance * fabs(due.real) + 1e-6;
}

static void compare(Subject *subject, Storages got, Storages due, const char *checks) {
  const Program *program = &subject->compilation.program;
  for (int index = 0; index < program->buffers.count; index++) {
    const Buffer *buffer = &program->buffers.items[index];
    const Node *node = &subject->graph.nodes.items[buffer->node];
    const sw_dtype dtype = buffer->dtype;
    for (int64_t at = -buffer_phase(buffer);
         buffer->kind != BUFFER_TEMPORARY && at < buffer->extent; at++) {
      const Number a = number_load(dtype, got.storages[index] + at * dtype_size(dtype));
      const Number b = number_load(dtype, due.storages[index] + at * dtype_size(dtype));
      if (agree(node, a, b)) continue;
      cr_assert_fail("with '%s', element %" PRId64 " of %s is %.9g where eager has %.9g\n%s",
                     checks, at, node->name, number_cast(SW_F64, dtype, a).real,
                     number_cast(SW_F64, dtype, b).real, subject_describe(subject));
    }
  }
}

sw_status subject_expect_as_eager(Subject *subject) {
  const Program *program = subject_compile(subject);
  int *buffer_of = NEW(&subject->arena, int, subject->graph.nodes.count);
  EACH (buffer, program->buffers)
    if (buffer->kind != BUFFER_TEMPORARY)
      buffer_of[buffer->node] = (int)(buffer - program->buffers.items);
  const Storages due = make_buffers(subject);
  const sw_status expected = run_eager(subject, buffer_of, due);

  // Both orders share one compiled module.
  static const char *const orders[] = {"sanitize", "sanitize,reverse"};
  for (int order = 0; order < COUNT_OF(orders); order++) {
    setenv("STRIDEWISE_CPU_CHECKS", orders[order], 1);
    const Storages got = make_buffers(subject);
    const sw_status status = run_kernels(subject, buffer_of, got);
    if (status != expected)
      cr_assert_fail("%s where eager gives %s: %s\n%s", sw_status_name(status),
                     sw_status_name(expected), subject->error.message, subject_describe(subject));
    if (status == SW_OK) compare(subject, got, due, orders[order]);
    free_buffers(subject, got);
  }
  free_buffers(subject, due);
  return expected;
}
