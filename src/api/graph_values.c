// Inferring a graph's layouts, and the functions that report them.
#include "api/error.h"
#include "api/graph_handle.h"
#include "base/lock.h"
#include "ir/read/write.h"

#include <stdlib.h>
#include <string.h>

void inferred_forget(Inferred *inferred) {
  arena_free(&inferred->arena);
  *inferred = (Inferred){0};
}

typedef struct {
  sw_graph *graph;
  const Entry *entry;
  bool is_new; // the description lacks it
  Error *error;
} Step;

static sw_value *value_of(const sw_graph *graph, int node) {
  const char *name = graph->inferred.resolver.graph.nodes.items[node].name;
  return graph->inferred.entries
      .items[table_find(&graph->description.entry_names, name, strlen(name))];
}

// What the nodes from `first` on tell of earlier values. It cannot fail, so it needs no undoing.
static void note_uses(const sw_graph *graph, int first) {
  const Graph *resolved = &graph->inferred.resolver.graph;
  for (const Node *node = resolved->nodes.items + first;
       node < resolved->nodes.items + resolved->nodes.count; node++) {
    if (node_is_write(node) && node->base < first) value_of(graph, node->base)->written = true;
    if (node_takes_position(node))
      narrow_positions(&value_of(graph, node->operands[1])->positions, resolved, node);
  }
}

static sw_status infer_entry(void *context) {
  const Step *step = context;
  Inferred *inferred = &step->graph->inferred;
  Arena *arena = &inferred->arena;
  const int first = inferred->resolver.graph.nodes.count;
  TRY(resolver_add(&inferred->resolver, step->entry, NULL, step->error));
  const Graph *graph = &inferred->resolver.graph;
  const Node *node = &graph->nodes.items[inferred->resolver.values.items[inferred->entries.count]];
  const Node *owner = &graph->nodes.items[node->base];
  const bool is_input = node->kind == NODE_INPUT;

  sw_value *value = NEW(arena, sw_value, 1);
  const Layout *layout = &node->layout;
  *value = (sw_value){
      .name = node->name,
      .op = node->op,
      .layout = {node->dtype, layout->rank, COPY(arena, int64_t, layout->shape, layout->rank),
                 COPY(arena, int64_t, layout->strides, layout->rank), layout->offset},
      .base = node->base < first ? value_of(step->graph, node->base) : value,
      .storage = owner->storage,
      .input = is_input ? graph->inputs.count - 1 : -1,
      .scalar = node->scalar,
      .range = node->range,
      .handle = inferred->entries.count};
  PUSH(arena, inferred->entries, value);
  PUSH(arena, inferred->lists[is_input ? SW_INPUTS : SW_NODES], value);
  if (step->is_new)
    description_add_entry(&step->graph->arena, &step->graph->description, step->entry);
  note_uses(step->graph, first);
  return SW_OK;
}

// Takes the step whole, or not at all. Memory may run out in either arena.
static sw_status take_step(Step step) {
  Inferred *inferred = &step.graph->inferred;
  int *const counts[] = {
      &inferred->resolver.graph.nodes.count, &inferred->resolver.graph.inputs.count,
      &inferred->resolver.values.count,      &inferred->entries.count,
      &inferred->lists[SW_INPUTS].count,     &inferred->lists[SW_NODES].count};
  int before[COUNT_OF(counts)];
  for (int at = 0; at < COUNT_OF(counts); at++) before[at] = *counts[at];
  const sw_status status = arena_guard(&step.graph->arena, infer_entry, &step, step.error);
  for (int at = 0; status != SW_OK && at < COUNT_OF(counts); at++) *counts[at] = before[at];
  return status;
}

static sw_status update(void *context) {
  const Step *step = context;
  const Description *description = &step->graph->description;
  Inferred *inferred = &step->graph->inferred;
  Arena *arena = &inferred->arena;
  while (inferred->sizes.count < description->dims.count) {
    const int64_t size = description->dims.items[inferred->sizes.count].size;
    PUSH(arena, inferred->sizes, size);
  }
  inferred->resolver.arena = arena;
  inferred->resolver.sizes = inferred->sizes.items;
  for (int at = inferred->entries.count; at < description->entries.count; at++)
    TRY(take_step((Step){step->graph, &description->entries.items[at], false, step->error}));
  for (int at = inferred->lists[SW_OUTPUTS].count; at < description->outputs.count; at++)
    PUSH(arena, inferred->lists[SW_OUTPUTS],
         inferred->entries.items[description->outputs.items[at].entry]);
  return SW_OK;
}

sw_status inferred_update(sw_graph *graph, Error *error) {
  graph->inferred.arena.guardian = &graph->arena;
  return arena_guard(&graph->arena, update, &(Step){.graph = graph, .error = error}, error);
}

sw_status inferred_add(sw_graph *graph, const Entry *entry, Error *error) {
  TRY(inferred_update(graph, error));
  return take_step((Step){graph, entry, true, error});
}

sw_status inferred_update_shared(const sw_graph *shared, Error *error) {
  sw_graph *graph = (sw_graph *)shared;
  lock_take(&graph->lock);
  const sw_status status = inferred_update(graph, error);
  lock_release(&graph->lock);
  return status;
}

sw_status sw_graph_values(const sw_graph *graph, sw_value_list list, const sw_value *const **values,
                          int *count, sw_error **error) {
  if (!graph || !values || !count || (unsigned)list > SW_NODES)
    return error_export_misuse(error, "sw_graph_values needs a graph, one of its lists, and "
                                      "places for the values and their count");
  Error failure;
  const sw_status status = inferred_update_shared(graph, &failure);
  *values = status ? NULL : (const sw_value *const *)graph->inferred.lists[list].items;
  *count = status ? 0 : graph->inferred.lists[list].count;
  return error_export(status, &failure, error);
}

sw_status sw_graph_find(const sw_graph *graph, const char *name, const sw_value **value,
                        sw_error **error) {
  if (!graph || !name || !value)
    return error_export_misuse(error,
                               "sw_graph_find needs a graph, a name and a place for the value");
  Error failure;
  int entry;
  sw_status status = description_find_entry(&graph->description, name, &entry, &failure);
  if (status == SW_OK) status = inferred_update_shared(graph, &failure);
  *value = status ? NULL : graph->inferred.entries.items[entry];
  return error_export(status, &failure, error);
}

sw_status sw_graph_value(const sw_graph *graph, int handle, const sw_value **value,
                         sw_error **error) {
  if (!graph || !value)
    return error_export_misuse(error, "sw_graph_value needs a graph and a place for the value");
  Error failure;
  sw_status status = description_check_handle(&graph->description, handle, &failure);
  if (status == SW_OK) status = inferred_update_shared(graph, &failure);
  *value = status ? NULL : graph->inferred.entries.items[handle];
  return error_export(status, &failure, error);
}

typedef struct {
  const sw_graph *graph;
  bool with_layouts;
  Text text;
} Writing;

static sw_status write_graph(void *context) {
  Writing *writing = context;
  description_write(&writing->text, &writing->graph->description,
                    writing->with_layouts ? &writing->graph->inferred.resolver : NULL);
  return SW_OK;
}

sw_status sw_graph_to_yaml(const sw_graph *graph, int with_layouts, char **text, sw_error **error) {
  if (!graph || !text)
    return error_export_misuse(error, "sw_graph_to_yaml needs a graph and a place for the text");
  Error failure;
  Arena arena = {0};
  Writing writing = {graph, with_layouts != 0, {.arena = &arena}};
  sw_status status = with_layouts ? inferred_update_shared(graph, &failure) : SW_OK;
  if (status == SW_OK) status = arena_guard(&arena, write_graph, &writing, &failure);
  *text = status ? NULL : malloc(writing.text.length + 1);
  if (*text)
    memcpy(*text, text_string(&writing.text), writing.text.length + 1);
  else if (status == SW_OK)
    status = fail(&failure, SW_ENVIRONMENT, "out of host memory: %zu more bytes are needed",
                  writing.text.length + 1);
  arena_free(&arena);
  return error_export(status, &failure, error);
}
