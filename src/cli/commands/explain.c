// stridewise explain
#include "cli/commands/compiled.h"
#include "cli/report/page.h"

#include <stdlib.h>

// The axes that move through memory, outermost first.
static json_t *order_json(const sw_layout *layout) {
  int64_t order[HOST_MAX_RANK] = {0};
  int count = 0;
  for (int axis = 0; axis < layout->rank; axis++) {
    if (layout->shape[axis] < 2 || layout->strides[axis] == 0) continue;
    int place = count++;
    for (; place > 0 && llabs(layout->strides[order[place - 1]]) < llabs(layout->strides[axis]);
         place--)
      order[place] = order[place - 1];
    order[place] = axis;
  }
  return integers_json(order, count);
}

static bool report_values(Invocation *call, const Compiled *compiled) {
  const sw_program *program = compiled->program;
  json_t *entries = put(call, call->report, "values", json_array());
  for (int k = 0; k < program->fate_count; k++) {
    const sw_fate *value = program->fates[k];
    const sw_value *found = NULL;
    if (!CALL(call, sw_graph_find(compiled->graph, value->name, &found, &call->error)))
      return false;
    json_t *entry = append(call, entries, value_json(found));
    put(call, entry, "memory_order", order_json(&found->layout));
    put(call, entry, "role", json_string(value->role));
    put(call, entry, "reason", text_json(value->reason));
    json_t *operands = put(call, entry, "operands", json_array());
    for (int j = 0; j < value->operand_count; j++)
      append(call, operands, json_integer(value->operands[j]));
    put(call, entry, "steps", json_array());
  }
  for (int k = 0; k < program->step_count; k++)
    for (int j = 0; j < program->steps[k]->value_count; j++) {
      const json_t *entry = json_array_get(entries, (size_t)program->steps[k]->values[j]);
      append(call, json_object_get(entry, "steps"), json_integer(k));
    }
  return true;
}

static bool explain(Invocation *call) {
  const char *page = arguments_find(&call->arguments, "--html");
  if (page && page[0] == '-' && !page[1])
    return misuse(&call->failure, "--html takes a file: standard output has the report");
  Compiled compiled;
  if (!compile_file(call, arguments_find(&call->arguments, NULL), &compiled) ||
      !report_values(call, &compiled))
    return false;
  report_compilation(call, &compiled);
  if (!page) return true;
  put(call, call->report, "html", text_json(page));
  const char *source = NULL;
  return !call->report_incomplete &&
         emit_program(call, compiled.program, SW_FORMAT_CUDA, &source, NULL) &&
         page_write(page, call->source.name, call->report, source, &call->failure);
}

static void print(const json_t *report) {
  static const char *const layouts[] = {"name",   "dtype",        "shape", "strides",
                                        "offset", "memory_order", NULL};
  static const char *const roles[] = {"name", "op", "role", "reason", NULL};
  if (json_object_get(report, "html")) {
    fputs("Wrote ", stdout);
    print_plain(stdout, text_at(report, "html"));
    putchar('\n');
    return;
  }
  print_table(report, "values", layouts);
  printf("%sMemory order lists the axes from outermost to innermost, without those of size 1 or "
         "stride 0.%s\n\n",
         style(stdout, STYLE_FAINT), style(stdout, STYLE_PLAIN));
  print_table(report, "values", roles);
  putchar('\n');
  print_compilation(report, true);
}

static const Flag flags[] = {
    {"--html", "FILE", "write it as one self-contained page, with the CUDA source", false},
    {0},
};

const Command explain_command = {
    .name = "explain",
    .operands = "GRAPH",
    .summary = "Show what was fused, how it is scheduled, what was proved, and why",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {flags, compile_flags},
    .run = explain,
    .print = print,
};
