// sw_inspection_dump: one level of a whole program.
#include "inspect/dump.h"

#include "api/error.h"
#include "inspect/inspect.h"

typedef struct {
  Inspection *inspection;
  sw_level level;
  Text text;
} Dumping;

static void dump_kernel(const Dump *dump, sw_level level, const Kernel *kernel, const Code *code) {
  if (level == SW_LEVEL_CODE) {
    text_printf(dump->text, "%s:\n", kernel->name);
    dump_code(dump, code);
    return;
  }
  for (int at = 0; at < kernel->nests.count; at++) {
    text_add(dump->text, kernel->name);
    if (kernel->nests.count > 1)
      text_printf(dump->text, ", nest %d of %d", at + 1, kernel->nests.count);
    text_add(dump->text, ":\n");
    (level == SW_LEVEL_BODY       ? dump_body
     : level == SW_LEVEL_SCHEDULE ? dump_schedule
                                  : dump_nest)(dump, kernel->nests.items[at]);
  }
}

static sw_status dump_level(void *context) {
  Dumping *call = context;
  const Compilation *compilation = &call->inspection->compilation;
  const Dump dump = {&call->text, &call->inspection->graph, &compilation->program};
  if (call->level == SW_LEVEL_GRAPH) {
    dump_graph(&dump);
    return SW_OK;
  }
  for (int at = 0; at < compilation->program.steps.count; at++) {
    const Step *step = &compilation->program.steps.items[at];
    const sw_step_report *report = &call->inspection->report.steps[at];
    if (at) text_add(dump.text, "\n");
    if (step->kind == STEP_KERNEL)
      dump_kernel(&dump, call->level, &step->kernel, &compilation->codes[at]);
    else
      text_printf(dump.text, "%s: %s\n", report->name, report->schedules[0]);
  }
  return SW_OK;
}

sw_status sw_inspection_dump(sw_inspection *inspection, sw_level level, const char **text,
                             sw_error **error) {
  Inspection *whole = (Inspection *)inspection;
  Dumping call = {whole, level, {.arena = &whole->arena}};
  Error failure;
  const sw_status status = arena_guard(&whole->arena, dump_level, &call, &failure);
  *text = text_string(&call.text);
  return error_export(status, &failure, error);
}
