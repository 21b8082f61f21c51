// The builder. It states each call as the mapping that a file would have, so one reader checks
// both.
#include "api/error.h"
#include "api/graph_handle.h"
#include "ir/read/literal.h"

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
  const sw_field *fields; // in place of the operands and attributes
  int field_count;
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

// ---- Items ----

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

static Item *number_item(Call *call, const char *text) {
  Item *item = text_item(call, text);
  item->is_number = true;
  return item;
}

static Item *integer_item(Call *call, int64_t integer) {
  return number_item(call, arena_printf(&call->scratch, "%" PRId64, integer));
}

static Item *real_item(Call *call, double real) {
  Text text = {.arena = &call->scratch};
  literal_write_real(&text, real);
  return number_item(call, text_string(&text));
}

// Of `integers`, or if that is NULL, of `reals`.
static Item *list_item(Call *call, const int64_t *integers, const double *reals, int count) {
  Item *list = empty_item(call, ITEM_LIST);
  for (int at = count - 1; at >= 0; at--)
    prepend(list, integers ? integer_item(call, integers[at]) : real_item(call, reals[at]));
  // One number serves both as itself and as a list of one.
  return count == 1 ? list->first : list;
}

static bool is_reserved(const char *key) {
  return !strcmp(key, "name") || !strcmp(key, "op") || !strcmp(key, "in");
}

static sw_status add_mapping(Call *call, Item *mapping, Item *operands) {
  if (call->op || operands->count) prepend_pair(call, mapping, "in", operands);
  if (call->op) prepend_pair(call, mapping, "op", text_item(call, call->op));
  prepend_pair(call, mapping, "name", text_item(call, call->name));
  Entry entry;
  TRY(entry_read(&call->graph->arena, &call->graph->description, mapping, !call->op, &entry,
                 call->error));
  return inferred_add(call->graph, &entry, call->error);
}

// ---- By name ----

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
    prepend_pair(call, mapping, attribute->key,
                 attribute->text ? text_item(call, attribute->text)
                                 : list_item(call, attribute->integers, NULL, attribute->count));
  }
  for (int at = call->operand_count - 1; at >= 0; at--) {
    if (!call->operands[at])
      return fail(call->error, SW_INVALID_ARGUMENT, "operand %d is NULL", at);
    prepend(operands, text_item(call, call->operands[at]));
  }
  return add_mapping(call, mapping, operands);
}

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

// ---- By handle ----

// NULL if the field lacks what its kind needs. A handle has been checked.
static Item *field_item(Call *call, const sw_field *field) {
  switch (field->kind) {
  case SW_FIELD_HANDLE:
    return text_item(call, call->graph->description.entries.items[field->integer].name);
  case SW_FIELD_INTEGER: return integer_item(call, field->integer);
  case SW_FIELD_FLAG: return number_item(call, field->integer ? "true" : "false");
  case SW_FIELD_DTYPE:
    if (field->integer < 0 || field->integer >= DTYPE_COUNT) return NULL;
    return text_item(call, dtype_name((sw_dtype)field->integer));
  case SW_FIELD_REAL: return real_item(call, field->real);
  case SW_FIELD_INTEGERS:
    if (!is_array(field->integers, field->count)) return NULL;
    return list_item(call, field->integers, NULL, field->count);
  case SW_FIELD_REALS:
    if (!is_array(field->reals, field->count)) return NULL;
    return list_item(call, NULL, field->reals, field->count);
  case SW_FIELD_TEXT: return field->text ? text_item(call, field->text) : NULL;
  }
  return NULL;
}

static sw_status read_field(Call *call, int at, Item **item) {
  const sw_field *field = &call->fields[at];
  const bool is_handle = field->kind == SW_FIELD_HANDLE;
  if (field->key && is_reserved(field->key))
    return fail(call->error, SW_INVALID_ARGUMENT,
                "field %d has the key %s, but that is not an attribute", at, QUOTE(field->key));
  if (!field->key && field->kind == SW_FIELD_DTYPE)
    return fail(call->error, SW_INVALID_ARGUMENT, "field %d is a dtype, so it needs a key", at);
  if (is_handle)
    TRY(description_check_handle(&call->graph->description, field->integer, call->error));
  *item = field_item(call, field);
  if (is_handle) (*item)->is_handle = true;
  if (*item) return SW_OK;
  return fail(call->error, SW_INVALID_ARGUMENT, "field %d has no value of its kind, which is %d",
              at, (int)field->kind);
}

static const char *invent_name(Call *call) {
  const Description *description = &call->graph->description;
  const int handle = description->entries.count;
  const char *name = arena_printf(&call->scratch, "%%%d", handle);
  for (int taken = 1; table_find(&description->entry_names, name, strlen(name)) >= 0; taken++)
    name = arena_printf(&call->scratch, "%%%d.%d", handle, taken);
  return name;
}

static sw_status add_fields(void *context) {
  Call *call = context;
  if (!call->name) call->name = invent_name(call);
  Item *mapping = empty_item(call, ITEM_MAPPING), *operands = empty_item(call, ITEM_LIST);
  for (int at = call->field_count - 1; at >= 0; at--) {
    Item *item = NULL;
    TRY(read_field(call, at, &item));
    if (call->fields[at].key)
      prepend_pair(call, mapping, call->fields[at].key, item);
    else
      prepend(operands, item);
  }
  return add_mapping(call, mapping, operands);
}

sw_status sw_graph_add(sw_graph *graph, const char *op, const char *name, const sw_field *fields,
                       int field_count, int *handle, sw_error **error) {
  if (handle) *handle = -1;
  if (!graph || !op || !is_array(fields, field_count))
    return error_export_misuse(error, "sw_graph_add needs a graph, an op and its fields");
  const Call call = {.graph = graph,
                     .name = name,
                     .op = strcmp(op, input_op.name) == 0 ? NULL : op,
                     .fields = fields,
                     .field_count = field_count};
  TRY(run_call(call, add_fields, error));
  if (handle) *handle = graph->description.entries.count - 1;
  return SW_OK;
}

sw_status sw_graph_mark_output(sw_graph *graph, int handle, sw_error **error) {
  if (!graph) return error_export_misuse(error, "sw_graph_mark_output needs a graph");
  Error failure;
  const sw_status status = description_check_handle(&graph->description, handle, &failure);
  if (status != SW_OK) return error_export(status, &failure, error);
  return sw_graph_add_output(graph, graph->description.entries.items[handle].name, error);
}
