// sw_program_emit: a program as text or as machine code, each made once and then kept.
#include "api/error.h"
#include "base/lock.h"
#include "inspect/dump.h"
#include "inspect/inspect.h"
#include "runtime/cuda/nvrtc.h"

typedef struct {
  Inspection *inspection;
  int step;
  sw_format format;
  Text result;
  Error error;
} Emitting;

static bool is_level(sw_format format) { return format >= SW_FORMAT_GRAPH; }

static void dump_level(const Emitting *job, Text *text) {
  const Inspection *inspection = job->inspection;
  const Compilation *compilation = &inspection->compilation;
  const Dump dump = {text, &inspection->special.graph, &compilation->program};
  if (job->format == SW_FORMAT_GRAPH) {
    dump_graph(&dump);
    return;
  }
  for (int at = 0; at < compilation->program.steps.count; at++) {
    if (job->step != SW_WHOLE_PROGRAM && job->step != at) continue;
    const Step *step = &compilation->program.steps.items[at];
    const sw_step *report = inspection->shown.steps[at];
    if (text->length) text_add(text, "\n");
    if (step->kind == STEP_KERNEL)
      dump_kernel(&dump, job->format, &step->kernel, &compilation->codes[at]);
    else
      text_printf(text, "%s: %s\n", report->name, report->schedules[0]);
  }
}

static sw_status make(Emitting *job, int part, Text *text) {
  if (is_level(job->format)) {
    dump_level(job, text);
    return SW_OK;
  }
  const Source *source = &job->inspection->compilation.source;
  const char *cuda = part == SW_WHOLE_PROGRAM ? source->text : source->units.items[part].text;
  if (job->format == SW_FORMAT_CUDA) {
    text_add(text, cuda);
    return SW_OK;
  }
  return nvrtc_compile(cuda, job->inspection->target.architecture,
                       job->format == SW_FORMAT_PTX ? IMAGE_PTX : IMAGE_CUBIN, text, &job->error);
}

static sw_status emit(void *context) {
  Emitting *job = context;
  Inspection *inspection = job->inspection;
  const bool by_module = job->step != SW_WHOLE_PROGRAM && !is_level(job->format);
  const int part = by_module ? inspection->shown.steps[job->step]->module : job->step;
  Text **parts = &inspection->emitted[job->format];
  if (!*parts) *parts = NEW(&inspection->arena, Text, 1 + inspection->shown.step_count);
  Text *kept = &(*parts)[1 + part];
  if (!kept->arena) {
    Text made = {.arena = &inspection->arena};
    TRY(make(job, part, &made));
    *kept = made;
  }
  job->result = *kept;
  return SW_OK;
}

static sw_status check(const sw_program *program, int step, sw_format format, Error *error) {
  if ((unsigned)format > SW_FORMAT_CODE)
    return fail(error, SW_INVALID_ARGUMENT, "%d is not a format", (int)format);
  if (step < SW_WHOLE_PROGRAM || step >= program->step_count)
    return fail(error, SW_INVALID_ARGUMENT, "there is no step %d: the program has %d", step,
                program->step_count);
  if (is_level(format)) return SW_OK;
  if (step != SW_WHOLE_PROGRAM && program->steps[step]->kind != SW_STEP_KERNEL)
    return fail(error, SW_INVALID_ARGUMENT, "step %d is not a kernel, so it has no code", step);
  if (format != SW_FORMAT_CUDA && !program->target->architecture)
    return fail(error, SW_INVALID_ARGUMENT, "a program for the cpu device has no PTX or cubin");
  return SW_OK;
}

sw_status sw_program_emit(const sw_program *program, int step, sw_format format, const char **bytes,
                          size_t *size, sw_error **error) {
  if (!program || !bytes)
    return error_export_misuse(error, "sw_program_emit needs a program and a place for the bytes");
  Emitting job = {(Inspection *)program, .step = step, .format = format};
  sw_status status = check(program, step, format, &job.error);
  if (status == SW_OK) {
    lock_take(&job.inspection->lock);
    status = arena_guard(&job.inspection->arena, emit, &job, &job.error);
    lock_release(&job.inspection->lock);
  }
  *bytes = status == SW_OK ? text_string(&job.result) : NULL;
  if (size) *size = job.result.length;
  return error_export(status, &job.error, error);
}
