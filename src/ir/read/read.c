// The top level of a graph file.
#include "ir/read/description.h"
#include "ir/read/literal.h"
#include "ir/read/source.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  Arena *arena;
  Arena scratch; // holds the document
  const char *text;
  size_t length;
  Description *description;
  Error *error;
} FileReader;

static sw_status read_constant(FileReader *reader, const Item *item, int64_t *value) {
  const Description no_dims = {0};
  if (item->kind == ITEM_TEXT && literal_name_length(item->text))
    return fail_at(reader->error, SW_PARSE, NULL, item->position, "expected an integer, not %s",
                   QUOTE(item->text));
  Quantity term;
  TRY(term_read(&reader->scratch, &no_dims, item, false, &term, reader->error));
  *value = term.expression.constant;
  return SW_OK;
}

static sw_status check_version(FileReader *reader, const Item *item) {
  int64_t version = 1;
  if (item) TRY(read_constant(reader, item, &version));
  if (version == 1) return SW_OK;
  return fail_at(reader->error, SW_PARSE, NULL, item->position,
                 "this is version %" PRId64 " of the graph format, and Stridewise reads version 1",
                 version);
}

static sw_status check_keys(FileReader *reader, const Item *root) {
  static const char *const known[] = {"version", "dims", "inputs", "nodes", "outputs"};
  for (const Item *key = root->first; key; key = key->next->next) {
    bool found = false;
    for (int at = 0; at < COUNT_OF(known); at++) found |= !strcmp(key->text, known[at]);
    if (found) continue;
    Suggestion suggestion = {.word = key->text};
    for (int at = 0; at < COUNT_OF(known); at++) suggestion_consider(&suggestion, known[at]);
    return fail_at(
        reader->error, SW_PARSE, NULL, key->position, "unknown key %s%s", QUOTE(key->text),
        suggestion.nearest ? suggestion_text(&suggestion)
                           : "; a graph has `version`, `dims`, `inputs`, `nodes` and `outputs`");
  }
  return SW_OK;
}

static sw_status read_dims(FileReader *reader, const Item *dims) {
  if (!dims) return SW_OK;
  if (dims->kind != ITEM_MAPPING)
    return fail_at(reader->error, SW_PARSE, NULL, dims->position,
                   "`dims` is a mapping, such as {N: 8, C: 64}");
  for (const Item *name = dims->first; name; name = name->next->next) {
    int64_t size = 0;
    if (name->next->kind == ITEM_NULL)
      return fail_at(reader->error, SW_PARSE, NULL, name->position,
                     "%s has no size; write dims as {N: 1024, C: 64}", QUOTE(name->text));
    TRY(read_constant(reader, name->next, &size));
    TRY(description_add_dim(reader->arena, reader->description, name->text, size, name->position,
                            reader->error));
  }
  return SW_OK;
}

static sw_status read_entries(FileReader *reader, const Item *root, const char *key) {
  const Item *list = item_find(root, key);
  if (!list) return SW_OK;
  if (list->kind != ITEM_LIST)
    return fail_at(reader->error, SW_PARSE, NULL, list->position,
                   "`%s` is a list: start each of its entries with `- `", key);
  if (list->count > MAX_ENTRIES - reader->description->entries.count)
    return fail_at(reader->error, SW_LIMIT, NULL, list->position,
                   "a graph may have %d inputs and nodes", MAX_ENTRIES);
  for (const Item *item = list->first; item; item = item->next) {
    Entry entry;
    TRY(entry_read(reader->arena, reader->description, item, !strcmp(key, "inputs"), &entry,
                   reader->error));
    description_add_entry(reader->arena, reader->description, &entry);
  }
  return SW_OK;
}

static sw_status read_outputs(FileReader *reader, const Item *root) {
  const Item *outputs = item_find(root, "outputs");
  if (!outputs)
    return fail_at(reader->error, SW_PARSE, NULL, root->position,
                   "`outputs` is missing: list there the values that the graph returns");
  const bool several = outputs->kind == ITEM_LIST;
  for (const Item *item = several ? outputs->first : outputs; item;
       item = several ? item->next : NULL) {
    if (item->kind != ITEM_TEXT)
      return fail_at(reader->error, SW_PARSE, NULL, item->position, "an output is a name, not %s",
                     item_describe(&reader->scratch, item));
    TRY(description_add_output(reader->arena, reader->description, item->text, item->position,
                               reader->error));
  }
  return SW_OK;
}

static sw_status read_file(void *context) {
  FileReader *reader = context;
  const Item *root;
  TRY(document_read(&reader->scratch, reader->text, reader->length, &root, reader->error));
  if (root->kind != ITEM_MAPPING)
    return fail_at(reader->error, SW_PARSE, NULL, root->position,
                   "a graph is a mapping with `inputs`, `nodes` and `outputs`, not %s",
                   item_describe(&reader->scratch, root));
  TRY(check_version(reader, item_find(root, "version")));
  TRY(check_keys(reader, root));
  TRY(read_dims(reader, item_find(root, "dims")));
  TRY(read_entries(reader, root, "inputs"));
  TRY(read_entries(reader, root, "nodes"));
  return read_outputs(reader, root);
}

sw_status description_read(Arena *arena, const char *text, size_t length, Description *description,
                           Error *error) {
  FileReader reader = {arena, {.guardian = arena}, text, length, description, error};
  const sw_status status = arena_guard(arena, read_file, &reader, error);
  arena_free(&reader.scratch);
  if (status == SW_PARSE || status == SW_INVALID_GRAPH) source_explain(text, length, error);
  return status;
}
