// Reads the `variants` of a call: [{operands: [[8, 1], any], results: [[1, 4]], cost: 0}, ...].
#include "ir/graph/layout.h"
#include "ir/read/description.h"
#include "ir/read/literal.h"

#include <string.h>

typedef struct {
  Arena *arena;
  const Description *description;
  Error *error;
} Reader;

static sw_status expected(const Reader *reader, const Item *item, const char *what) {
  return fail_at(reader->error, SW_PARSE, NULL, item->position, "expected %s, not %s", what,
                 item_describe(reader->arena, item));
}

static sw_status read_strides(const Reader *reader, const Item *item, StatedStrides *strides) {
  *strides = (StatedStrides){0};
  if (item->kind == ITEM_TEXT && !strcmp(item->text, "any")) return SW_OK;
  if (item->kind != ITEM_LIST) return expected(reader, item, "a list of strides, or `any`");
  if (item->count > MAX_RANK)
    return fail_at(reader->error, SW_LIMIT, NULL, item->position, "a tensor may have %d axes",
                   MAX_RANK);
  Quantity *terms = NEW(reader->arena, Quantity, item->count);
  strides->terms = terms;
  for (const Item *term = item->first; term; term = term->next)
    TRY(term_read(reader->arena, reader->description, term, false, &terms[strides->count++],
                  reader->error));
  return SW_OK;
}

static sw_status read_list(const Reader *reader, const Item *variant, const char *key,
                           StatedStridesVector *list) {
  const Item *items = item_find(variant, key);
  if (!items)
    return fail_at(reader->error, SW_PARSE, NULL, variant->position, "a variant needs `%s`", key);
  if (items->kind != ITEM_LIST) return expected(reader, items, "a list with each one's strides");
  for (const Item *item = items->first; item; item = item->next) {
    StatedStrides strides;
    TRY(read_strides(reader, item, &strides));
    PUSH(reader->arena, *list, strides);
  }
  return SW_OK;
}

static sw_status read_variant(const Reader *reader, const Item *item, StatedVariant *variant) {
  if (item->kind != ITEM_MAPPING)
    return expected(reader, item, "a variant such as {operands: [[8, 1]], results: [[1, 4]]}");
  for (const Item *key = item->first; key; key = key->next->next)
    if (strcmp(key->text, "operands") != 0 && strcmp(key->text, "results") != 0 &&
        strcmp(key->text, "cost") != 0)
      return fail_at(reader->error, SW_PARSE, NULL, key->position,
                     "a variant has no key %s; it takes `operands`, `results`, `cost`",
                     QUOTE(key->text));
  TRY(read_list(reader, item, "operands", &variant->operands));
  TRY(read_list(reader, item, "results", &variant->results));
  const Item *cost = item_find(item, "cost");
  if (!cost) return SW_OK;
  return term_read(reader->arena, reader->description, cost, true, &variant->cost, reader->error);
}

// Places within a text mean nothing to whoever gave it as one value.
static void move_to(Item *item, Position position) {
  item->position = position;
  if (item->kind != ITEM_LIST && item->kind != ITEM_MAPPING) return;
  for (Item *child = item->first; child; child = child->next) move_to(child, position);
}

static sw_status parse(const Reader *reader, const Item *text, const Item **list) {
  const sw_status status =
      document_read(reader->arena, text->text, strlen(text->text), list, reader->error);
  if (status == SW_OK)
    move_to((Item *)*list, text->position);
  else
    reader->error->position = text->position;
  return status;
}

sw_status variants_read(Arena *arena, const Description *description, const Item *item,
                        Attribute *attribute, Error *error) {
  const Reader reader = {arena, description, error};
  if (item->kind == ITEM_TEXT) TRY(parse(&reader, item, &item));
  if (item->kind != ITEM_LIST) return expected(&reader, item, "a list of variants");
  if (!item->count || item->count > MAX_VARIANTS)
    return fail_at(error, item->count ? SW_LIMIT : SW_INVALID_GRAPH, NULL, item->position,
                   "a call has from 1 to %d variants, not %d", MAX_VARIANTS, item->count);
  StatedVariant *variants = NEW(arena, StatedVariant, item->count);
  attribute->variants = variants;
  for (const Item *variant = item->first; variant; variant = variant->next)
    TRY(read_variant(&reader, variant, &variants[attribute->count++]));
  return SW_OK;
}
