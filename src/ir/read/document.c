#include "ir/read/document.h"

#include "base/table.h"
#include "base/vector.h"
#include "ir/read/literal.h"
#include "ir/read/source.h"

#include <string.h>
#include <yaml.h>

typedef struct {
  const Item *item;
  int64_t weight; // what it counts toward MAX_ITEMS
} Anchor;

// A list or a mapping that has not ended yet.
typedef struct {
  Item *item, *last;
  const char *anchor;
  int64_t weight_before;
} Open;

typedef struct {
  Arena *arena;
  Error *error;
  Source source;
  yaml_parser_t parser;
  yaml_event_t event;
  Open open[MAX_NESTING];
  int depth;
  int64_t weight;
  Table anchor_names;
  VECTOR(Anchor) anchors;
  char *pool; // room for short texts, which the arena would pad
  size_t pool_left;
  const Item *root;
} Reader;

static Position position_of(yaml_mark_t mark) {
  return (Position){(int)mark.line + 1, (int)mark.column + 1};
}

static sw_status syntax_error(const Reader *reader) {
  const yaml_parser_t *parser = &reader->parser;
  if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
    return fail(reader->error, SW_ENVIRONMENT, "out of host memory while reading the graph");
  if (parser->error == YAML_READER_ERROR)
    return fail_at(reader->error, SW_PARSE, NULL,
                   source_position(&reader->source, parser->problem_offset),
                   "not text in UTF-8 or UTF-16: %s", parser->problem);
  const char *context = "";
  if (parser->context)
    context = arena_printf(reader->arena, " %s that starts on line %d", parser->context,
                           position_of(parser->context_mark).line);
  if (strstr(parser->problem, "cannot start any token"))
    context = "; indent with spaces, not tabs, and quote text that starts with @, ` or %";
  return fail_at(reader->error, SW_PARSE, NULL, position_of(parser->problem_mark),
                 "not valid YAML: %s%s", parser->problem, context);
}

#define FAIL_HERE(reader, status, ...)                                                             \
  fail_at((reader)->error, (status), NULL, position_of((reader)->event.start_mark), __VA_ARGS__)

// ---- Mappings ----

// Most mappings have a few keys, and need no table.
typedef struct {
  const char *few[12];
  int count;
  Table many;
} KeySet;

// False if it was there already.
static bool add_key(Arena *arena, KeySet *keys, const char *key) {
  for (int at = 0; at < keys->count; at++)
    if (!strcmp(keys->few[at], key)) return false;
  if (keys->count < COUNT_OF(keys->few)) {
    keys->few[keys->count++] = key;
    return true;
  }
  if (table_find(&keys->many, key, strlen(key)) >= 0) return false;
  table_set(arena, &keys->many, key, strlen(key), 0);
  return true;
}

static void append(Item *parent, Item **last, Item *child) {
  *(*last ? &(*last)->next : &parent->first) = child;
  child->next = NULL;
  *last = child;
  parent->count++;
}

// Adds those pairs of `<<: source` whose keys are new.
static sw_status merge(Reader *reader, Open *open, KeySet *keys, const Item *source) {
  const bool several = source->kind == ITEM_LIST;
  for (const Item *from = several ? source->first : source; from;
       from = several ? from->next : NULL) {
    if (from->kind != ITEM_MAPPING)
      return fail_at(reader->error, SW_PARSE, NULL, from->position,
                     "`<<` merges a mapping or a list of mappings, not %s",
                     item_describe(reader->arena, from));
    for (const Item *key = from->first; key; key = key->next->next) {
      if (!add_key(reader->arena, keys, key->text)) continue;
      append(open->item, &open->last, COPY(reader->arena, Item, key, 1));
      append(open->item, &open->last, COPY(reader->arena, Item, key->next, 1));
    }
  }
  return SW_OK;
}

static sw_status finish_mapping(Reader *reader, Open *open) {
  KeySet keys = {0};
  const Item *merged = NULL;
  Item *key = open->item->first;
  *open->item = (Item){.kind = ITEM_MAPPING, .position = open->item->position};
  open->last = NULL;
  while (key) {
    Item *value = key->next, *following = value->next;
    if (key->kind > ITEM_TEXT)
      return fail_at(reader->error, SW_PARSE, NULL, key->position, "a key must be a word, not %s",
                     item_describe(reader->arena, key));
    if (!add_key(reader->arena, &keys, key->text))
      return fail_at(reader->error, SW_PARSE, NULL, key->position, "the key %s is repeated",
                     QUOTE(key->text));
    if (!strcmp(key->text, "<<")) {
      merged = value;
    } else {
      append(open->item, &open->last, key);
      append(open->item, &open->last, value);
    }
    key = following;
  }
  return merged ? merge(reader, open, &keys, merged) : SW_OK;
}

// ---- Events ----

static sw_status weigh(Reader *reader, int64_t weight) {
  reader->weight += weight;
  if (reader->weight <= MAX_ITEMS) return SW_OK;
  return FAIL_HERE(reader, SW_LIMIT, "a graph file may hold %d items, with its aliases expanded",
                   MAX_ITEMS);
}

// Puts a complete item in its parent.
static sw_status place(Reader *reader, Item *item, const char *anchor, int64_t weight) {
  if (anchor) {
    // An anchor takes about as much memory as this many items.
    TRY(weigh(reader, 8 + (int64_t)strlen(anchor) / 16));
    const int index = PUSH(reader->arena, reader->anchors, (Anchor){item, weight});
    table_set(reader->arena, &reader->anchor_names, anchor, strlen(anchor), index);
  }
  if (reader->depth) {
    Open *parent = &reader->open[reader->depth - 1];
    append(parent->item, &parent->last, item);
  } else if (item->kind != ITEM_NULL) {
    if (reader->root)
      return fail_at(reader->error, SW_PARSE, NULL, item->position,
                     "a second document starts here, but a file holds one graph");
    reader->root = item;
  }
  return SW_OK;
}

static bool tag_is(const yaml_char_t *tag, const char *names) {
  static const char prefix[] = "tag:yaml.org,2002:";
  return tag && !strncmp((const char *)tag, prefix, sizeof prefix - 1) &&
         literal_is_among((const char *)tag + sizeof prefix - 1, names);
}

static sw_status check_tag(Reader *reader, const yaml_char_t *tag, const char *known) {
  if (!tag || !strcmp((const char *)tag, "!") || tag_is(tag, known)) return SW_OK;
  return FAIL_HERE(reader, SW_PARSE, "the tag %s has no meaning here; remove it",
                   QUOTE((const char *)tag));
}

static const char *keep_text(Reader *reader, const char *text, size_t length) {
  enum { POOL_SIZE = 4096 };
  if (length >= POOL_SIZE / 16) return arena_string(reader->arena, text);
  if (reader->pool_left <= length) {
    reader->pool = NEW(reader->arena, char, POOL_SIZE);
    reader->pool_left = POOL_SIZE;
  }
  reader->pool_left -= length + 1;
  return memcpy(reader->pool + reader->pool_left, text, length + 1);
}

static bool spells_null(const char *text) {
  return !*text ||
         (strchr("~nN", *text) && (literal_is_among(text, "~ null") || !strcmp(text, "None")));
}

static sw_status read_scalar(Reader *reader) {
  const __typeof__(reader->event.data.scalar) *scalar = &reader->event.data.scalar;
  const char *text = (const char *)scalar->value;
  const int64_t weight = 1 + (int64_t)scalar->length / 16;
  TRY(weigh(reader, weight));
  TRY(check_tag(reader, scalar->tag, "str int float bool null merge"));
  if (strlen(text) != scalar->length)
    return FAIL_HERE(reader, SW_PARSE, "this text holds a zero byte");
  const bool plain = scalar->style == YAML_PLAIN_SCALAR_STYLE && !scalar->tag;
  Item *item = NEW(reader->arena, Item, 1);
  item->kind = (plain && spells_null(text)) || tag_is(scalar->tag, "null") ? ITEM_NULL : ITEM_TEXT;
  item->position = position_of(reader->event.start_mark);
  item->text = keep_text(reader, text, scalar->length);
  if (tag_is(scalar->tag, "float") && !text[strspn(text, "+-0123456789_")])
    item->text = arena_printf(reader->arena, "%s.0", text);
  return place(reader, item, (const char *)scalar->anchor, weight);
}

static sw_status read_alias(Reader *reader) {
  const char *name = (const char *)reader->event.data.alias.anchor;
  const int index = table_find(&reader->anchor_names, name, strlen(name));
  if (index < 0)
    return FAIL_HERE(reader, SW_PARSE, "no anchor %s is complete before this alias", QUOTE(name));
  const Anchor *anchor = &reader->anchors.items[index];
  TRY(weigh(reader, anchor->weight));
  Item *item = COPY(reader->arena, Item, anchor->item, 1);
  item->position = position_of(reader->event.start_mark);
  return place(reader, item, NULL, 0);
}

static sw_status begin(Reader *reader, ItemKind kind, const yaml_char_t *anchor,
                       const yaml_char_t *tag) {
  if (reader->depth == MAX_NESTING)
    return FAIL_HERE(reader, SW_LIMIT, "lists and mappings may nest %d deep", MAX_NESTING);
  TRY(check_tag(reader, tag, "seq map python/tuple"));
  Item *item = NEW(reader->arena, Item, 1);
  *item = (Item){.kind = kind, .position = position_of(reader->event.start_mark)};
  const char *name = anchor ? arena_string(reader->arena, (const char *)anchor) : NULL;
  reader->open[reader->depth++] = (Open){item, NULL, name, reader->weight};
  return weigh(reader, 1);
}

static sw_status end(Reader *reader) {
  Open *open = &reader->open[--reader->depth];
  if (open->item->kind == ITEM_MAPPING) TRY(finish_mapping(reader, open));
  return place(reader, open->item, open->anchor, reader->weight - open->weight_before);
}

static sw_status read_event(Reader *reader) {
  const __typeof__(reader->event.data) *data = &reader->event.data;
  switch (reader->event.type) {
  case YAML_SCALAR_EVENT: return read_scalar(reader);
  case YAML_ALIAS_EVENT: return read_alias(reader);
  case YAML_SEQUENCE_START_EVENT:
    return begin(reader, ITEM_LIST, data->sequence_start.anchor, data->sequence_start.tag);
  case YAML_MAPPING_START_EVENT:
    return begin(reader, ITEM_MAPPING, data->mapping_start.anchor, data->mapping_start.tag);
  case YAML_SEQUENCE_END_EVENT:
  case YAML_MAPPING_END_EVENT: return end(reader);
  default: return SW_OK;
  }
}

static sw_status read_events(void *context) {
  Reader *reader = context;
  while (reader->event.type != YAML_STREAM_END_EVENT) {
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event) || !reader->event.type)
      return syntax_error(reader);
    TRY(read_event(reader));
  }
  if (reader->root) return SW_OK;
  return fail_at(reader->error, SW_PARSE, NULL, (Position){1, 1},
                 "the file is empty; a graph has `inputs`, `nodes` and `outputs`");
}

sw_status document_read(Arena *arena, const char *text, size_t length, const Item **root,
                        Error *error) {
  static const yaml_encoding_t encodings[] = {YAML_UTF8_ENCODING, YAML_UTF16LE_ENCODING,
                                              YAML_UTF16BE_ENCODING};
  Reader reader = {.arena = arena, .error = error};
  TRY(source_prepare(arena, text, length, &reader.source, error));
  if (!yaml_parser_initialize(&reader.parser)) return syntax_error(&reader);
  yaml_parser_set_encoding(&reader.parser, encodings[reader.source.encoding]);
  yaml_parser_set_input_string(&reader.parser, reader.source.bytes, reader.source.length);
  // A guard of its own, since the arena does not own the parser.
  const sw_status status = arena_guard(arena, read_events, &reader, error);
  yaml_event_delete(&reader.event);
  yaml_parser_delete(&reader.parser);
  *root = reader.root;
  return status;
}

const Item *item_find(const Item *mapping, const char *key) {
  for (const Item *at = mapping->first; at; at = at->next->next)
    if (!strcmp(at->text, key)) return at->next->kind == ITEM_NULL ? NULL : at->next;
  return NULL;
}

const char *item_describe(Arena *arena, const Item *item) {
  if (item->kind == ITEM_TEXT) return arena_string(arena, QUOTE(item->text));
  return item->kind == ITEM_NULL ? "null" : item->kind == ITEM_LIST ? "a list" : "a mapping";
}
