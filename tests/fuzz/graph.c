// Any bytes as a graph file, from the reader to the CUDA text. Besides not crashing, a valid graph
// must survive being written out, and the verifier must never refute what lowering made of it.
#include "api/graph.h"
#include "api/pipeline.h"
#include "eager/eager.h"
#include "ir/ops/resolve.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_ELEMENTS_TO_RUN = 1 << 10 };

typedef struct {
  const sw_graph *graph;
  Arena arena;
  Error error;
} Trial;

static _Noreturn void finding(const char *message) {
  (void)fprintf(stderr, "%s\n", message);
  abort();
}

// False if the graph is not valid.
static bool check_round_trip(const sw_graph *graph) {
  char *text, *again;
  if (sw_graph_to_yaml(graph, 1, &text, NULL) != SW_OK) return false;
  sw_graph *copy;
  if (sw_graph_parse(text, strlen(text), &copy, NULL) != SW_OK ||
      sw_graph_to_yaml(copy, 1, &again, NULL) != SW_OK || strcmp(text, again) != 0)
    finding(text);
  free(text);
  free(again);
  sw_graph_free(copy);
  return true;
}

static void check_layout_choice(const sw_graph *graph) {
  sw_graph *chosen;
  sw_error *error;
  const sw_status status = sw_graph_choose_layouts(graph, &chosen, NULL, NULL, &error);
  // A layout that is chosen may pass a limit that the given one only came near.
  if (status != SW_OK && status != SW_LIMIT) finding(sw_error_message(error));
  if (status == SW_OK && !check_round_trip(chosen)) finding("the chosen graph is not valid");
  sw_error_free(error);
  sw_graph_free(chosen);
}

static void **zeroed_storages(Arena *arena, const Graph *graph, IntVector values) {
  void **storages = NEW(arena, void *, values.count);
  for (int at = 0; at < values.count; at++) {
    const Node *base = &graph->nodes.items[graph->nodes.items[values.items[at]].base];
    storages[at] = NEW(arena, char, base->storage *dtype_size(base->dtype));
  }
  return storages;
}

// On buffers of the exact size, where the sanitizer sees any layout that leaves its storage.
static void run_if_small(Trial *trial, const Graph *graph) {
  for (const Node *node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count;
       node++)
    if (node->storage > MOST_ELEMENTS_TO_RUN || layout_count(&node->layout) > MOST_ELEMENTS_TO_RUN)
      return;
  const EagerArguments arguments = {.inputs = zeroed_storages(&trial->arena, graph, graph->inputs),
                                    .outputs =
                                        zeroed_storages(&trial->arena, graph, graph->outputs)};
  eager_run(graph, &arguments, &trial->error);
}

static sw_status compile(void *context) {
  Trial *trial = context;
  Graph graph;
  EACH (entry, graph_description(trial->graph)->entries)
    if (op_is_opaque(entry->op)) return SW_OK;
  if (graph_resolve(&trial->arena, graph_description(trial->graph), NULL, &graph, &trial->error))
    finding(trial->error.message);
  run_if_small(trial, &graph);
  Compilation compilation;
  return pipeline_compile(&trial->arena, &graph, &(LowerOptions){0}, &compilation, &trial->error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sw_graph *graph;
  if (sw_graph_parse((const char *)data, size, &graph, NULL) != SW_OK) return 0;
  Trial trial = {.graph = graph};
  if (check_round_trip(graph)) {
    check_layout_choice(graph);
    if (arena_guard(&trial.arena, compile, &trial, &trial.error) == SW_REFUTED)
      finding(trial.error.message);
  }
  arena_free(&trial.arena);
  sw_graph_free(graph);
  return 0;
}
