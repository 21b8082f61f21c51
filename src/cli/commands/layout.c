// stridewise layout
#include "cli/invocation.h"

#include <math.h>

static json_t *choice_json(Invocation *call, const sw_value *given, const sw_choice *choice) {
  json_t *row = json_object();
  put(call, row, "name", text_json(choice->name));
  put(call, row, "op", text_json(given->op));
  put(call, row, "role", text_json(choice->role));
  if (choice->variant >= 0) put(call, row, "variant", json_integer(choice->variant));
  put(call, row, "shape", integers_json(given->layout.shape, given->layout.rank));
  put(call, row, "before", integers_json(given->layout.strides, given->layout.rank));
  put(call, row, "strides", integers_json(choice->layout.strides, choice->layout.rank));
  put(call, row, "saved_bytes", json_integer(llround(choice->saved_bytes)));
  return row;
}

static bool choose(Invocation *call) {
  sw_graph *graph = NULL, *chosen = NULL;
  const sw_choice *const *choices = NULL;
  int count = 0;
  if (!load_graph(call, arguments_find(&call->arguments, NULL), &graph, NULL) ||
      !CALL(call, sw_graph_choose_layouts(graph, &chosen, &choices, &count, &call->error)) ||
      !hold_graph(call, chosen))
    return false;
  json_t *rows = put(call, call->report, "choices", json_array());
  double saved = 0;
  for (int handle = 0; handle < count; handle++) {
    const sw_value *given = NULL;
    if (!CALL(call, sw_graph_value(graph, handle, &given, &call->error))) return false;
    append(call, rows, choice_json(call, given, choices[handle]));
    saved += choices[handle]->saved_bytes;
  }
  put(call, call->report, "saved_bytes", json_integer(llround(saved)));
  return !arguments_find(&call->arguments, "--yaml") || put_yaml(call, chosen);
}

static void print(const json_t *report) {
  static const char *const columns[] = {"name",   "op",      "role",        "variant", "shape",
                                        "before", "strides", "saved_bytes", NULL};
  if (json_object_get(report, "yaml")) {
    fputs(text_at(report, "yaml"), stdout);
    return;
  }
  print_table(report, "choices", columns);
  printf("\nBy the cost model, these choices save %s of traffic.\n",
         bytes_phrase((double)integer_at(report, "saved_bytes")).text);
}

static const Flag flags[] = {
    {"--yaml", NULL, "print the graph with the choices written in", false},
    {0},
};

const Command layout_command = {
    .name = "layout",
    .operands = "GRAPH",
    .summary = "Choose a variant for each call and a layout for each stored value",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {flags, dim_flags},
    .run = choose,
    .print = print,
};
