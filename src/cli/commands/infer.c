// stridewise infer
#include "cli/invocation.h"

static bool infer(Invocation *call) {
  sw_graph *graph = NULL;
  Values lists[2];
  if (!load_graph(call, arguments_find(&call->arguments, NULL), &graph, NULL) ||
      !list_values(call, graph, SW_INPUTS, &lists[0]) ||
      !list_values(call, graph, SW_NODES, &lists[1]))
    return false;
  json_t *values = put(call, call->report, "values", json_array());
  for (int list = 0; list < 2; list++)
    for (int k = 0; k < lists[list].count; k++)
      append(call, values, value_json(lists[list].items[k]));
  return !arguments_find(&call->arguments, "--yaml") || put_yaml(call, graph);
}

static void print(const json_t *report) {
  static const char *const columns[] = {"name",    "op",     "dtype", "shape",
                                        "strides", "offset", "base",  NULL};
  if (json_object_get(report, "yaml"))
    fputs(text_at(report, "yaml"), stdout);
  else
    print_table(report, "values", columns);
}

static const Flag flags[] = {
    {"--yaml", NULL, "print the graph again, with every `expect` filled in", false},
    {0},
};

const Command infer_command = {
    .name = "infer",
    .operands = "GRAPH",
    .summary = "Print every value's dtype, shape, strides, offset and base",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {flags, dim_flags},
    .run = infer,
    .print = print,
};
