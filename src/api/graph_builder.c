// The builder. It states each call as the mapping that a file would have, so one reader checks
// both.
#include "api/error.h"
#include "api/graph_handle.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  sw_graph *graph;
  const char *name;
  const char *op; // NULL for an input
  const char *const *operands;
  int operand_count;
  const sw_attribute *attributes;
  int attribute_count;
  int64_t size; // of a dim
  Arena scratch;
  Error *error;
} Call;

static sw_status run_call(Call call, sw_status (*work)(void *), sw_error **error) {
  Error failure;
  call.error = &failure;
  call.scratch.guardian = &call.graph->arena;
  const sw_status status = arena_guard(&call.graph->arena, work, &call, &failure);
  arena_free(&call.scratch);
  return error_export(status, &failure, error);
}

static Item *text_item(Call *call, const char *text) {
  return COPY(&call->scratch, Item, (&(Item){.kind = ITEM_TEXT, .text = text}), 1);
}

static Item *empty_item(Call *call, ItemKind kind) {
  return COPY(&call->scratch, Item, &(Item){.kind = kind}, 1);
}

// Items are built from the last to the first.
static void prepend(Item *parent, Item *child) {
  child->next = parent->first;
  parent->first = child;
  parent->count++;
}

static void prepend_pair(Call *call, Item *mapping, const char *key, Item *value) {
  prepend(mapping, value);
  prepend(mapping, text_item(call, key));
}

static Item *attribute_item(Call *call, const sw_attribute *attribute) {
  if (attribute->text) return text_item(call, attribute->text);
  Item *list = empty_item(call, ITEM_LIST);
  for (int at = attribute->count - 1; at >= 0; at--)
    prepend(list,
            text_item(call, arena_printf(&call->scratch, "%" PRId64, attribute->integers[at])));
  // One integer serves both as itself and as a list of one.
  return list->count == 1 ? list->first : list;
}

static bool is_reserved(const char *key) {
  return !strcmp(key, "name") || !strcmp(key, "op") || !strcmp(key, "in");
}

static sw_status add_entry(void *context) {
  Call *call = context;
  Item *mapping = empty_item(call, ITEM_MAPPING), *operands = empty_item(call, ITEM_LIST);
  for (int at = call->attribute_count - 1; at >= 0; at--) {
    const sw_attribute *attribute = &call->attributes[at];
    if (!attribute->key || is_reserved(attribute->key) ||
        (!attribute->text && (attribute->count < 0 || (attribute->count && !attribute->integers))))
      return fail(call->error, SW_INVALID_ARGUMENT,
                  "attribute %d needs a key other than `name`, `op` and `in`, and text or integers",
                  at);
    prepend_pair(call, mapping, attribute->key, attribute_item(call, attribute));
  }
  for (int at = call->operand_count - 1; at >= 0; at--) {
    if (!call->operands[at])
      return fail(call->error, SW_INVALID_ARGUMENT, "operand %d is NULL", at);
    prepend(operands, text_item(call, call->operands[at]));
  }
  if (call->op) {
    prepend_pair(call, mapping, "in", operands);
    prepend_pair(call, mapping, "op", text_item(call, call->op));
  }
  prepend_pair(call, mapping, "name", text_item(call, call->name));
  Entry entry;
  TRY(entry_read(&call->graph->arena, &call->graph->description, mapping, !call->op, &entry,
                 call->error));
  return inferred_add(call->graph, &entry, call->error);
}

static bool is_array(const void *items, int count) { return count == 0 || (count > 0 && items); }

sw_status sw_graph_add_input(sw_graph *graph, const char *name, const sw_attribute *attributes,
                             int attribute_count, sw_error **error) {
  if (!graph || !name || !is_array(attributes, attribute_count))
    return error_export_misuse(error,
                               "sw_graph_add_input needs a graph, a name and its attributes");
  const Call call = {
      .graph = graph, .name = name, .attributes = attributes, .attribute_count = attribute_count};
  return run_call(call, add_entry, error);
}

sw_status sw_graph_add_node(sw_graph *graph, const char *name, const char *op,
                            const char *const *operands, int operand_count,
                            const sw_attribute *attributes, int attribute_count, sw_error **error) {
  if (!graph || !name || !op || !is_array((const void *)operands, operand_count) ||
      !is_array(attributes, attribute_count))
    return error_export_misuse(
        error, "sw_graph_add_node needs a graph, a name, an op, and its operands and attributes");
  const Call call = {.graph = graph,
                     .name = name,
                     .op = op,
                     .operands = operands,
                     .operand_count = operand_count,
                     .attributes = attributes,
                     .attribute_count = attribute_count};
  return run_call(call, add_entry, error);
}

static sw_status add_dim(void *context) {
  const Call *call = context;
  return description_add_dim(&call->graph->arena, &call->graph->description, call->name, call->size,
                             (Position){0}, call->error);
}

sw_status sw_graph_add_dim(sw_graph *graph, const char *name, int64_t size, sw_error **error) {
  if (!graph || !name)
    return error_export_misuse(error, "sw_graph_add_dim needs a graph and a name");
  return run_call((Call){.graph = graph, .name = name, .size = size}, add_dim, error);
}

static sw_status add_output(void *context) {
  const Call *call = context;
  return description_add_output(&call->graph->arena, &call->graph->description, call->name,
                                (Position){0}, call->error);
}

sw_status sw_graph_add_output(sw_graph *graph, const char *name, sw_error **error) {
  if (!graph || !name)
    return error_export_misuse(error, "sw_graph_add_output needs a graph and a name");
  return run_call((Call){.graph = graph, .name = name}, add_output, error);
}
