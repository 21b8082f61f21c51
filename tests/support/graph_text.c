#include "support/graph_text.h"

#include <string.h>

static sw_status resolve(void *context) {
  GraphText *it = context;
  TRY(description_read(&it->arena, it->text, it->length, &it->description, &it->error));
  return graph_resolve(&it->arena, &it->description, it->overrides, &it->graph, &it->error);
}

void graph_text_resolve(GraphText *result, const char *text, const Overrides *overrides) {
  *result = (GraphText){.text = text, .length = strlen(text), .overrides = overrides};
  result->status = arena_guard(&result->arena, resolve, result, &result->error);
}

const Node *graph_text_output(const GraphText *graph) {
  return &graph->graph.nodes.items[graph->graph.outputs.items[0]];
}
