#include "ir/read/description.h"

#include "ir/read/literal.h"

#include <inttypes.h>
#include <string.h>

// Makes room, so that the next PUSH cannot fail.
#define RESERVE(arena, vector)                                                                     \
  ((vector).items = vector_reserve((arena), (vector).items, (vector).count, &(vector).capacity,    \
                                   sizeof *(vector).items))

// `length` is that of the well-formed name that it starts with.
static sw_status check_name(const char *name, size_t length, const char *rule, Error *error) {
  if (!length || name[length])
    return fail(error, SW_PARSE, "%s is not a name: %s", QUOTE(name), rule);
  if (length > MAX_NAME_LENGTH)
    return fail(error, SW_LIMIT, "a name may be %d characters long", MAX_NAME_LENGTH);
  return SW_OK;
}

sw_status value_name_check(const char *name, Error *error) {
  return check_name(name, literal_value_name_length(name),
                    "use letters, digits and `_%/.:`, and do not start with a digit, `.` or `:`",
                    error);
}

static sw_status dim_name_check(const char *name, Error *error) {
  return check_name(name, literal_name_length(name),
                    "use letters, digits and `_`, and do not start with a digit", error);
}

sw_status description_check_handle(const Description *description, int64_t handle, Error *error) {
  if (handle >= 0 && handle < description->entries.count) return SW_OK;
  return fail(error, SW_INVALID_ARGUMENT, "%" PRId64 " is not a handle: the graph has %d values",
              handle, description->entries.count);
}

sw_status description_find_dim(const Description *description, const char *name, int *dim,
                               Error *error) {
  *dim = table_find(&description->dim_names, name, strlen(name));
  if (*dim >= 0) return SW_OK;
  Suggestion suggestion = {.word = name};
  for (int at = 0; at < description->dims.count; at++)
    suggestion_consider(&suggestion, description->dims.items[at].name);
  return fail(error, SW_INVALID_GRAPH, "`dims` has no size named %s%s", QUOTE(name),
              suggestion_text(&suggestion));
}

sw_status description_find_entry(const Description *description, const char *name, int *entry,
                                 Error *error) {
  *entry = table_find(&description->entry_names, name, strlen(name));
  if (*entry >= 0) return SW_OK;
  Suggestion suggestion = {.word = name};
  for (int at = 0; at < description->entries.count; at++)
    suggestion_consider(&suggestion, description->entries.items[at].name);
  return fail(error, SW_INVALID_GRAPH, "no input or earlier node is named %s%s", QUOTE(name),
              strchr(name, ',') ? "; a list goes in brackets" : suggestion_text(&suggestion));
}

static sw_status located(sw_status status, Position position, Error *error) {
  if (status != SW_OK) error->position = position;
  return status;
}

sw_status description_add_dim(Arena *arena, Description *description, const char *name,
                              int64_t size, Position position, Error *error) {
  TRY(located(dim_name_check(name, error), position, error));
  if (table_find(&description->dim_names, name, strlen(name)) >= 0)
    return fail_at(error, SW_INVALID_GRAPH, NULL, position, "`dims` already has `%s`", name);
  if (description->dims.count == MAX_ENTRIES)
    return fail_at(error, SW_LIMIT, NULL, position, "a graph may have %d dims", MAX_ENTRIES);
  const Dim dim = {arena_string(arena, name), size};
  RESERVE(arena, description->dims);
  table_set(arena, &description->dim_names, name, strlen(name), description->dims.count);
  PUSH(arena, description->dims, dim);
  return SW_OK;
}

void description_add_entry(Arena *arena, Description *description, const Entry *entry) {
  const int index = description->entries.count;
  RESERVE(arena, description->entries);
  RESERVE(arena, description->inputs);
  table_set(arena, &description->entry_names, entry->name, strlen(entry->name), index);
  PUSH(arena, description->entries, *entry);
  if (entry->op == &input_op) PUSH(arena, description->inputs, index);
}

sw_status description_add_output(Arena *arena, Description *description, const char *name,
                                 Position position, Error *error) {
  int entry;
  TRY(located(description_find_entry(description, name, &entry, error), position, error));
  const Attribute *scalar = entry_attribute(&description->entries.items[entry], KEY_SCALAR);
  if (scalar && scalar->choice)
    return fail_at(
        error, SW_INVALID_GRAPH, name, position,
        "`%s` is passed by value, so it cannot be an output; `cast` makes a tensor of it", name);
  if (description->outputs.count == MAX_ENTRIES)
    return fail_at(error, SW_LIMIT, NULL, position, "a graph may have %d outputs", MAX_ENTRIES);
  PUSH(arena, description->outputs, (Output){entry, position});
  return SW_OK;
}

const Attribute *entry_attribute(const Entry *entry, Keyword key) {
  for (int at = 0; at < entry->attribute_count; at++)
    if (entry->attributes[at].key == key) return &entry->attributes[at];
  return NULL;
}
