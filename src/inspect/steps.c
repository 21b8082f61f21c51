// Reports a program's steps: how each is launched, and what it does.
#include "inspect/describe.h"
#include "inspect/inspect.h"

#include <inttypes.h>

// ---- Parameters ----

static sw_parameter pointer(int buffer, int64_t offset) {
  return (sw_parameter){SW_PARAMETER_POINTER, buffer, offset, .size = sizeof(void *)};
}

// In the order that Kernel lays down.
static void report_parameters(Inspection *inspection, const Kernel *kernel, const Code *code,
                              sw_step *report) {
  sw_parameter *list = NEW(&inspection->arena, sw_parameter, kernel->buffers.count + 2);
  int count = 0;
  EACH (index, kernel->buffers) {
    const Buffer *buffer = &inspection->compilation.program.buffers.items[*index];
    const sw_parameter scalar = {
        dtype_is_real(buffer->dtype) ? SW_PARAMETER_REAL : SW_PARAMETER_INTEGER,
        inspection->special.argument_of[buffer->node], .size = sizeof(Number)};
    list[count++] = buffer->kind == BUFFER_SCALAR ? scalar : pointer(*index, -buffer->phase_bytes);
  }
  if (kernel->checks_indices)
    list[count++] = (sw_parameter){SW_PARAMETER_STATUS, .size = sizeof(int *)};
  if (code->numbers.count)
    list[count++] = (sw_parameter){SW_PARAMETER_BYTES, .bytes = code->numbers.items,
                                   .size = (size_t)code->numbers.count * sizeof(int64_t)};
  report->parameters = list;
  report->parameter_count = count;
}

static void report_matrices(Inspection *inspection, const Product *product, sw_step *report) {
  const sw_dtype dtype = inspection->special.graph.nodes.items[product->node].dtype;
  const Matrix *matrices[3];
  const sw_product stated = blas_state(product, dtype, matrices);
  sw_parameter list[4];
  for (int at = 0; at < 3; at++)
    list[at] = pointer(matrices[at]->buffer, matrices[at]->offset * dtype_size(dtype));
  list[3] = pointer(inspection->shown.buffer_count - 1, 0); // cuBLAS's workspace comes last
  report->product = COPY(&inspection->arena, sw_product, &stated, 1);
  report->parameters = COPY(&inspection->arena, sw_parameter, list, COUNT_OF(list));
  report->parameter_count = COUNT_OF(list);
}

// ---- Descriptions ----

static void report_proofs(Arena *arena, const Proofs *proofs, sw_step *report) {
  static const sw_proof kinds[] = {
#define X(NAME, name, claim) {#name, claim, 0},
      PROOFS(X)
#undef X
  };
  sw_proof *list = COPY(arena, sw_proof, kinds, PROOF_COUNT);
  for (int k = 0; k < PROOF_COUNT; k++) list[k].obligations = proofs->counts[k];
  report->proofs = list;
  report->proof_count = PROOF_COUNT;
}

// The nodes ascend, so the steps of one op are neighbours.
static void report_nodes(Inspection *inspection, const int *nodes, int count, sw_step *report) {
  int *values = NEW(&inspection->arena, int, count);
  for (int k = 0; k < count; k++) {
    const int value = inspect_handle_of(inspection, nodes[k]);
    if (value >= 0 && (report->value_count == 0 || values[report->value_count - 1] != value))
      values[report->value_count++] = value;
  }
  report->values = values;
}

static sw_step report_kernel(Inspection *inspection, const Kernel *kernel,
                             const KernelFunction *function) {
  const KernelSummary summary = describe_kernel(&inspection->arena, &inspection->special.graph,
                                                &inspection->compilation.program, kernel);
  sw_step report = {
      .kind = SW_STEP_KERNEL,
      .name = function->name,
      .module = function->unit,
      .blocks = kernel->blocks,
      .threads = kernel->threads,
      .dynamic_shared_bytes = kernel_launch_shared_bytes(kernel),
      .starts_early = kernel_starts_early(kernel, inspection->target.architecture),
      .bytes_read = summary.bytes_read,
      .bytes_written = summary.bytes_written,
      .schedules = summary.schedules.items,
      .schedule_count = summary.schedules.count,
      .accesses = summary.accesses.items,
      .access_count = summary.accesses.count,
      .shared_bytes = kernel->shared_bytes,
      .index_bits = summary.index_bits,
      .sectors_needed = summary.cost.sectors_needed,
      .sectors_touched = summary.cost.sectors_touched,
      .bank_conflict_ways = summary.cost.bank_conflict_ways,
      .instructions_per_element = summary.cost.instructions_per_element,
      .microseconds = summary.cost.microseconds,
  };
  report_parameters(inspection, kernel, function->code, &report);
  report_nodes(inspection, summary.nodes.items, summary.nodes.count, &report);
  return report;
}

static const char *matrix_access(Inspection *inspection, const char *verb, const Matrix *matrix,
                                 const char *row, const char *column) {
  const Buffer *buffer = &inspection->compilation.program.buffers.items[matrix->buffer];
  return arena_printf(&inspection->arena,
                      "%s %s[%" PRId64 " + %" PRId64 "*b + %" PRId64 "*%s + %s]", verb,
                      inspection->special.graph.nodes.items[buffer->node].name, matrix->offset,
                      matrix->batch_stride, matrix->leading, matrix->transposed ? column : row,
                      matrix->transposed ? row : column);
}

static sw_step report_product(Inspection *inspection, const Product *product) {
  const Node *nodes = inspection->special.graph.nodes.items, *node = &nodes[product->node];
  const char **lines = NEW(&inspection->arena, const char *, 4);
  lines[0] = arena_printf(&inspection->arena,
                          "cuBLAS, b < %" PRId64 ", m < %" PRId64 ", n < %" PRId64 ", k < %" PRId64,
                          product->batch, product->m, product->n, product->k);
  lines[1] = matrix_access(inspection, "load", &product->left, "m", "k");
  lines[2] = matrix_access(inspection, "load", &product->right, "k", "n");
  lines[3] = matrix_access(inspection, "store", &product->result, "m", "n");
  sw_step report = {
      .kind = SW_STEP_PRODUCT,
      .name = node->name,
      .bytes_read = (int64_t)(inspect_distinct_bytes(&nodes[node->operands[0]]) +
                              inspect_distinct_bytes(&nodes[node->operands[1]])),
      .bytes_written = (int64_t)inspect_distinct_bytes(node),
      .schedules = lines,
      .schedule_count = 1,
      .accesses = lines + 1,
      .access_count = 3,
  };
  report_matrices(inspection, product, &report);
  report_nodes(inspection, &product->node, 1, &report);
  return report;
}

static sw_step report_clear(Inspection *inspection, int index) {
  static const char *const schedule = "zeroes the storage, whose layout has gaps";
  const Buffer *buffer = &inspection->compilation.program.buffers.items[index];
  const sw_parameter whole = pointer(index, 0);
  sw_step report = {
      .kind = SW_STEP_CLEAR,
      .parameters = COPY(&inspection->arena, sw_parameter, &whole, 1),
      .parameter_count = 1,
      .name = inspection->special.graph.nodes.items[buffer->node].name,
      .bytes_written = buffer->extent * dtype_size(buffer->dtype),
      .schedules = &schedule,
      .schedule_count = 1,
  };
  report_nodes(inspection, &buffer->node, 1, &report);
  return report;
}

sw_status inspect_steps(Inspection *inspection, Error *error) {
  const Compilation *compilation = &inspection->compilation;
  const Program *program = &compilation->program;
  const sw_step **reports = NEW(&inspection->arena, const sw_step *, program->steps.count);
  for (int k = 0; k < program->steps.count; k++) {
    const Step *step = &program->steps.items[k];
    sw_step *report = NEW(&inspection->arena, sw_step, 1);
    switch (step->kind) {
    case STEP_KERNEL:
      TRY(kernel_check_launchable(&step->kernel, error));
      *report = report_kernel(inspection, &step->kernel, &compilation->source.functions[k]);
      inspection->shown.module_count = compilation->source.units.count;
      break;
    case STEP_PRODUCT: *report = report_product(inspection, &step->product); break;
    case STEP_CLEAR: *report = report_clear(inspection, step->cleared); break;
    }
    report_proofs(&inspection->arena, &compilation->proofs[k], report);
    inspection->shown.moved_bytes += (double)report->bytes_read + (double)report->bytes_written;
    reports[k] = report;
  }
  inspection->shown.steps = reports;
  inspection->shown.step_count = program->steps.count;
  return SW_OK;
}
