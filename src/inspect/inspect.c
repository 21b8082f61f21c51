// Compiles a graph and reports its steps.
#include "inspect/inspect.h"

#include "api/error.h"
#include "api/graph.h"
#include "inspect/describe.h"
#include "ir/ops/resolve.h"
#include "runtime/cuda/nvrtc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static void report_proofs(Arena *arena, const Proofs *proofs, sw_step_report *report) {
  static const sw_proof_report kinds[] = {
#define X(NAME, name, claim) {#name, claim, 0},
      PROOFS(X)
#undef X
  };
  sw_proof_report *list = COPY(arena, sw_proof_report, kinds, PROOF_COUNT);
  for (int k = 0; k < PROOF_COUNT; k++) list[k].obligations = proofs->counts[k];
  report->proofs = list;
  report->proof_count = PROOF_COUNT;
}

// The nodes ascend, so the steps of one op are neighbours.
static void report_nodes(Inspection *inspection, const int *nodes, int count,
                         sw_step_report *report) {
  int *values = NEW(&inspection->arena, int, count);
  for (int k = 0; k < count; k++) {
    const int value = inspect_value_of(inspection, nodes[k]);
    if (value >= 0 && (report->value_count == 0 || values[report->value_count - 1] != value))
      values[report->value_count++] = value;
  }
  report->values = values;
}

static sw_step_report report_kernel(Inspection *inspection, const Kernel *kernel,
                                    const char *function) {
  const KernelSummary summary = describe_kernel(&inspection->arena, &inspection->graph,
                                                &inspection->compilation.program, kernel);
  sw_step_report report = {
      .kind = "kernel",
      .name = function,
      .bytes_read = summary.bytes_read,
      .bytes_written = summary.bytes_written,
      .schedules = summary.schedules.items,
      .schedule_count = summary.schedules.count,
      .accesses = summary.accesses.items,
      .access_count = summary.accesses.count,
      .threads = kernel->threads,
      .shared_bytes = kernel->shared_bytes,
      .index_bits = summary.index_bits,
      .blocks = kernel->blocks,
      .sectors_needed = summary.cost.sectors_needed,
      .sectors_touched = summary.cost.sectors_touched,
      .bank_conflict_ways = summary.cost.bank_conflict_ways,
      .instructions_per_element = summary.cost.instructions_per_element,
      .microseconds = summary.cost.microseconds,
  };
  report_nodes(inspection, summary.nodes.items, summary.nodes.count, &report);
  return report;
}

static const char *matrix_access(Inspection *inspection, const char *verb, const Matrix *matrix,
                                 const char *row, const char *column) {
  const Buffer *buffer = &inspection->compilation.program.buffers.items[matrix->buffer];
  return arena_printf(
      &inspection->arena, "%s %s[%" PRId64 " + %" PRId64 "*b + %" PRId64 "*%s + %s]", verb,
      inspection->graph.nodes.items[buffer->node].name, matrix->offset, matrix->batch_stride,
      matrix->leading, matrix->transposed ? column : row, matrix->transposed ? row : column);
}

static sw_step_report report_product(Inspection *inspection, const Product *product) {
  const Node *nodes = inspection->graph.nodes.items, *node = &nodes[product->node];
  const char **lines = NEW(&inspection->arena, const char *, 4);
  lines[0] = arena_printf(&inspection->arena,
                          "cuBLAS, b < %" PRId64 ", m < %" PRId64 ", n < %" PRId64 ", k < %" PRId64,
                          product->batch, product->m, product->n, product->k);
  lines[1] = matrix_access(inspection, "load", &product->left, "m", "k");
  lines[2] = matrix_access(inspection, "load", &product->right, "k", "n");
  lines[3] = matrix_access(inspection, "store", &product->result, "m", "n");
  sw_step_report report = {
      .kind = "cublas",
      .name = node->name,
      .bytes_read = (int64_t)(inspect_distinct_bytes(&nodes[node->operands[0]]) +
                              inspect_distinct_bytes(&nodes[node->operands[1]])),
      .bytes_written = (int64_t)inspect_distinct_bytes(node),
      .schedules = lines,
      .schedule_count = 1,
      .accesses = lines + 1,
      .access_count = 3,
  };
  report_nodes(inspection, &product->node, 1, &report);
  return report;
}

static sw_step_report report_clear(Inspection *inspection, const Buffer *buffer) {
  static const char *const schedule = "zeroes the storage, whose layout has gaps";
  sw_step_report report = {
      .kind = "clear",
      .name = inspection->graph.nodes.items[buffer->node].name,
      .bytes_written = buffer->extent * dtype_size(buffer->dtype),
      .schedules = &schedule,
      .schedule_count = 1,
  };
  report_nodes(inspection, &buffer->node, 1, &report);
  return report;
}

static void report_steps(Inspection *inspection) {
  const Compilation *compilation = &inspection->compilation;
  const Program *program = &compilation->program;
  sw_step_report *reports = NEW(&inspection->arena, sw_step_report, program->steps.count);
  for (int k = 0; k < program->steps.count; k++) {
    const Step *step = &program->steps.items[k];
    switch (step->kind) {
    case STEP_KERNEL:
      reports[k] = report_kernel(inspection, &step->kernel, compilation->source.functions[k].name);
      break;
    case STEP_PRODUCT: reports[k] = report_product(inspection, &step->product); break;
    case STEP_CLEAR:
      reports[k] = report_clear(inspection, &program->buffers.items[step->cleared]);
      break;
    }
    report_proofs(&inspection->arena, &compilation->proofs[k], &reports[k]);
    inspection->report.moved_bytes +=
        (double)reports[k].bytes_read + (double)reports[k].bytes_written;
  }
  inspection->report.steps = reports;
  inspection->report.step_count = program->steps.count;
}

static double microseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

typedef struct {
  Inspection *inspection;
  bool share_sizes;
  Error error;
} Inspecting;

static sw_status inspect(void *context) {
  Inspecting *call = context;
  Inspection *inspection = call->inspection;
  Arena *arena = &inspection->arena;
  Compilation *compilation = &inspection->compilation;
  const double start = microseconds_now();
  TRY(graph_resolve(arena, inspection->description, NULL, &inspection->graph, &call->error));
  const double resolve_us = microseconds_now() - start;
  const LowerOptions options = {.blas = true, .share_sizes = call->share_sizes};
  TRY(pipeline_compile(arena, &inspection->graph, &options, compilation, &call->error));
  sw_retry_report *retries = NEW(arena, sw_retry_report, compilation->retries.count);
  for (int k = 0; k < compilation->retries.count; k++) {
    const Retry *retry = &compilation->retries.items[k];
    retries[k] = (sw_retry_report){effort_name(retry->effort), retry->reason};
  }
  inspection->report = (sw_inspection){
      .retries = retries,
      .retry_count = compilation->retries.count,
      .schedule = effort_name(compilation->effort),
      .source = compilation->source.text,
      .temporary_bytes = compilation->program.workspace_bytes,
      .resolve_us = resolve_us,
      .lower_us = compilation->lower_us,
      .verify_us = compilation->verify_us,
      .emit_us = compilation->emit_us,
  };
  report_steps(inspection);
  inspect_values(inspection);
  return SW_OK;
}

sw_status sw_inspect(const sw_graph *graph, bool share_sizes, sw_inspection **inspection,
                     sw_error **error) {
  Inspecting call = {.inspection = calloc(1, sizeof(Inspection)), .share_sizes = share_sizes};
  *inspection = NULL;
  if (!call.inspection)
    return error_export(fail(&call.error, SW_ENVIRONMENT, "out of memory"), &call.error, error);
  call.inspection->description = graph_description(graph);
  const sw_status status = arena_guard(&call.inspection->arena, inspect, &call, &call.error);
  if (status == SW_OK)
    *inspection = &call.inspection->report;
  else
    sw_inspection_free(&call.inspection->report);
  return error_export(status, &call.error, error);
}

void sw_inspection_free(sw_inspection *inspection) {
  if (inspection) arena_free(&((Inspection *)inspection)->arena);
  free(inspection);
}

typedef struct {
  const char *source;
  int architecture;
  ImageFormat format;
  Text image;
  Error error;
} Compiling;

static sw_status compile(void *context) {
  Compiling *call = context;
  return nvrtc_compile(call->source, call->architecture, call->format, &call->image, &call->error);
}

sw_status sw_inspection_compile(sw_inspection *inspection, int architecture, bool ptx,
                                const char **image, size_t *size, sw_error **error) {
  Arena *arena = &((Inspection *)inspection)->arena;
  Compiling call = {inspection->source, architecture, ptx ? IMAGE_PTX : IMAGE_CUBIN,
                    .image = {.arena = arena}};
  const sw_status status = arena_guard(arena, compile, &call, &call.error);
  *image = text_string(&call.image);
  *size = call.image.length;
  return error_export(status, &call.error, error);
}
