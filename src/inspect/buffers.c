// Reports a program's arguments, and where in them or in the workspace each buffer lies.
#include "inspect/inspect.h"
#include "runtime/executable.h"

static sw_buffer report_buffer(const Inspection *inspection, const Buffer *buffer) {
  const Specialization *special = &inspection->special;
  sw_buffer report = {.name = special->graph.nodes.items[buffer->node].name,
                      .input = -1,
                      .output = -1,
                      .offset = buffer->workspace_offset,
                      .bytes = (size_t)(buffer->extent * dtype_size(buffer->dtype)),
                      .phase = buffer->phase_bytes,
                      .alignment = buffer->alignment,
                      .written = buffer->written};
  if (buffer->kind == BUFFER_TEMPORARY) return report;
  const int argument = special->argument_of[buffer->node];
  const Parameter *parameter = &special->signature.parameters[argument];
  if (buffer->kind == BUFFER_OUTPUT)
    report.output = argument - special->signature.input_count;
  else
    report.input = argument;
  report.offset = argument_slide(parameter, &parameter->shown.tensor) * parameter->element_bytes;
  if (buffer->kind == BUFFER_SCALAR) report.bytes = 0;
  return report;
}

static void report_arguments(Inspection *inspection) {
  const Signature *signature = &inspection->special.signature;
  const sw_argument **arguments = NEW(&inspection->arena, const sw_argument *, signature->count);
  for (int at = 0; at < signature->count; at++) arguments[at] = &signature->parameters[at].shown;
  inspection->shown.inputs = arguments;
  inspection->shown.input_count = signature->input_count;
  inspection->shown.outputs = arguments + signature->input_count;
  inspection->shown.output_count = signature->count - signature->input_count;
}

void inspect_buffers(Inspection *inspection) {
  const Program *program = &inspection->compilation.program;
  sw_program *shown = &inspection->shown;
  report_arguments(inspection);
  const WorkspaceLayout workspace = workspace_layout(program);
  shown->workspace_bytes = workspace.bytes;
  shown->temporary_bytes = (size_t)program->workspace_bytes;

  sw_buffer *reports = NEW(&inspection->arena, sw_buffer, program->buffers.count + 1);
  int count = 0;
  EACH (buffer, program->buffers) reports[count++] = report_buffer(inspection, buffer);
  if (workspace.has_blas)
    reports[count++] = (sw_buffer){.name = "cuBLAS",
                                   .input = -1,
                                   .output = -1,
                                   .offset = (int64_t)workspace.blas_offset,
                                   .bytes = BLAS_WORKSPACE_BYTES,
                                   .alignment = WORKSPACE_ALIGNMENT,
                                   .written = true};
  const sw_buffer **list = NEW(&inspection->arena, const sw_buffer *, count);
  for (int at = 0; at < count; at++) list[at] = &reports[at];
  shown->buffers = list;
  shown->buffer_count = count;
}
