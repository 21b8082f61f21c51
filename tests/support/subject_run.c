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
  int64_t low = dtype_is_unsigned(input->dtype) ? 0 : -100;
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

static size_t allocated_bytes(const Buffer *buffer) {
  return (size_t)(buffer->phase_bytes + buffer->extent * dtype_size(buffer->dtype));
}

static Storages make_buffers(Subject *subject) {
  const Program *program = &subject->compilation.program;
  Storages made = {NEW(&subject->arena, char *, program->buffers.count),
                   NEW(&subject->arena, char *, program->buffers.count)};
  Dice dice = {0};
  for (int index = 0; index < program->buffers.count; index++) {
    const Buffer *buffer = &program->buffers.items[index];
    if (buffer->kind == BUFFER_TEMPORARY) continue;
    const size_t bytes = allocated_bytes(buffer);
    made.allocations[index] = memset(malloc(bytes + !bytes), STALE, bytes);
    made.storages[index] = made.allocations[index] + buffer->phase_bytes;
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

static void must(Subject *subject, sw_status status) {
  if (status != SW_OK) cr_assert_fail("%s\n%s", subject->error.message, subject_describe(subject));
}

// Memory on the device that holds what `host` does. For the cpu device that is `host` itself.
static char *mirror(Subject *subject, sw_device device, char *host, size_t bytes) {
  void *memory = host;
  if (!device_is_gpu(device)) return host;
  must(subject, device_allocate(device, bytes + 1, &memory, &subject->error));
  must(subject, device_copy(device, memory, host, bytes, NULL, &subject->error));
  return memory;
}

static void bring_back(Subject *subject, sw_device device, char *host, char *memory, size_t bytes) {
  if (memory == host) return;
  must(subject, device_copy(device, host, memory, bytes, NULL, &subject->error));
  must(subject, device_synchronize(device, NULL, &subject->error));
  device_free(device, memory);
}

static sw_status run_kernels(Subject *subject, sw_device device, const int *buffer_of,
                             Storages buffers) {
  Arena *arena = &subject->arena;
  const Program *program = &subject->compilation.program;
  const int count = program->buffers.count;
  const Signature signature = {device, count, count, NEW(arena, Parameter, count)};
  sw_tensor *tensors = NEW(arena, sw_tensor, count);
  char **mirrors = NEW(arena, char *, count);
  CudaScope scope;
  must(subject, device_enter(device, true, &scope, &subject->error));
  for (int index = 0; index < count; index++) {
    const Buffer *buffer = &program->buffers.items[index];
    if (buffer->kind == BUFFER_TEMPORARY) continue;
    mirrors[index] = buffers.allocations[index];
    if (buffer->kind != BUFFER_SCALAR)
      mirrors[index] = mirror(subject, device, mirrors[index], allocated_bytes(buffer));
    tensors[index].layout.dtype = buffer->dtype;
    tensors[index].storage = mirrors[index] + buffer->phase_bytes;
    signature.parameters[index].shown.tensor = tensors[index];
  }
  Executable executable = {0};
  const LoadRequest request = {&subject->graph, program, &subject->compilation.source, buffer_of};
  must(subject, executable_load(arena, arena, device, &request, &executable, &subject->error));
  const size_t bytes = executable.workspace.bytes;
  char *workspace = memset(malloc(bytes + 1), STALE, bytes);
  const Arguments arguments = {tensors,
                               .options.workspace = mirror(subject, device, workspace, bytes)};
  sw_status status = executable_run(&executable, &signature, &arguments, &subject->error);
  bring_back(subject, device, workspace, arguments.options.workspace, bytes);
  for (int index = 0; index < count; index++)
    bring_back(subject, device, buffers.allocations[index], mirrors[index],
               allocated_bytes(&program->buffers.items[index]));
  if (status == SW_OK) status = executable_check_indices(&executable, &subject->error);
  free(workspace);
  executable_unload(&executable);
  return device_leave(&scope, status, &subject->error);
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

sw_status subject_expect_as_eager_on(Subject *subject, sw_device device) {
  const Program *program = subject_compile(subject);
  int *buffer_of = NEW(&subject->arena, int, subject->graph.nodes.count);
  EACH (buffer, program->buffers)
    if (buffer->kind != BUFFER_TEMPORARY)
      buffer_of[buffer->node] = (int)(buffer - program->buffers.items);
  const Storages due = make_buffers(subject);
  const sw_status expected = run_eager(subject, buffer_of, due);

  // Both orders share one compiled module.
  static const char *const orders[] = {"sanitize", "sanitize,reverse"};
  for (int order = 0; order < (device_is_gpu(device) ? 1 : COUNT_OF(orders)); order++) {
    setenv("STRIDEWISE_CPU_CHECKS", orders[order], 1);
    const Storages got = make_buffers(subject);
    const sw_status status = run_kernels(subject, device, buffer_of, got);
    if (status != expected)
      cr_assert_fail("%s where eager gives %s: %s\n%s", sw_status_name(status),
                     sw_status_name(expected), subject->error.message, subject_describe(subject));
    if (status == SW_OK) compare(subject, got, due, orders[order]);
    free_buffers(subject, got);
  }
  free_buffers(subject, due);
  return expected;
}

sw_status subject_expect_as_eager(Subject *subject) {
  return subject_expect_as_eager_on(subject, (sw_device){SW_DEVICE_CPU, 0});
}
