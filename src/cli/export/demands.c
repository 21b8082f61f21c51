// What an exported launcher asks of its arguments.
#include "cli/export/export.h"

enum { WORKSPACE_ALIGNMENT = 256 };

int export_argument_of(const sw_program *program, const sw_buffer *buffer) {
  if (buffer->input >= 0) return buffer->input;
  return program->input_count + (buffer->output >= 0 ? buffer->output : program->output_count);
}

bool export_is_passed(const Demand *demand) {
  const sw_argument *argument = demand->argument;
  return !argument || (argument->view_of_input < 0 && argument->view_of_output < 0);
}

bool export_calls_cublas(const Export *job) {
  for (int variant = 0; variant < job->variant_count; variant++) {
    const sw_program *program = job->variants[variant].program;
    for (int step = 0; step < program->step_count; step++)
      if (program->steps[step]->kind == SW_STEP_PRODUCT) return true;
  }
  return false;
}

static Demand declared(const sw_argument *argument, const char *role, int place) {
  Demand demand = {argument, role, place, .alignment = 1};
  if (export_is_passed(&demand) && !argument->scalar) demand.bytes = argument->tensor.storage_bytes;
  return demand;
}

// The programs are for the declared layouts, in aligned storage, so no buffer has a phase.
void export_find_demands(Export *job) {
  const sw_program *first = job->variants->program;
  Demand *next = job->demands;
  for (int at = 0; at < first->input_count; at++)
    *next++ = declared(first->inputs[at], "input", at);
  for (int at = 0; at < first->output_count; at++)
    *next++ = declared(first->outputs[at], "output", at);
  Demand *workspace = next;
  *workspace = (Demand){.alignment = WORKSPACE_ALIGNMENT, .written = true};
  for (int variant = 0; variant < job->variant_count; variant++) {
    const sw_program *program = job->variants[variant].program;
    if (workspace->bytes < program->workspace_bytes) workspace->bytes = program->workspace_bytes;
    for (int at = 0; at < program->buffer_count; at++) {
      const sw_buffer *buffer = program->buffers[at];
      Demand *demand = &job->demands[export_argument_of(program, buffer)];
      if (demand->alignment < buffer->alignment) demand->alignment = buffer->alignment;
      demand->written |= buffer->written != 0;
    }
  }
}
