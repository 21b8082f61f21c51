// Reads one input or node, for the file reader and the builder alike.
#include "ir/graph/layout.h"
#include "ir/ops/op_advice.h"
#include "ir/read/description.h"
#include "ir/read/literal.h"

#include <math.h>
#include <string.h>

typedef struct {
  Arena *arena;
  const Description *description;
  Error *error;
  Entry *entry;
  Attribute attributes[KEY_COUNT];
  KeyMask given, launched; // the second have named a value, whose entry is their `choice`
} EntryReader;

#define FAIL_AT(reader, status, item, ...)                                                         \
  fail_at((reader)->error, (status), NULL, (item)->position, __VA_ARGS__)

static sw_status located(sw_status status, const Item *item, Error *error) {
  if (status != SW_OK) error->position = item->position;
  return status;
}

// ---- Values ----

static sw_status unknown_size(const void *description, const char *name, Error *error) {
  int dim;
  return description_find_dim(description, name, &dim, error);
}

sw_status term_read(Arena *arena, const Description *description, const Item *item,
                    bool may_be_real, Quantity *term, Error *error) {
  *term = (Quantity){.position = item->position};
  if (item->kind != ITEM_TEXT)
    return fail_at(error, SW_PARSE, NULL, item->position, "expected %s, not %s",
                   may_be_real ? "a number" : "an integer", item_describe(arena, item));
  const char *text = item->text;
  const ExpressionNames names = {&description->dim_names, unknown_size, description};
  const bool is_dim = !item->is_number && table_find(names.places, text, strlen(text)) >= 0;
  if (!is_dim && literal_is_among(text, "true false")) {
    if (!may_be_real)
      return fail_at(error, SW_INVALID_GRAPH, NULL, item->position, "expected an integer, not %s",
                     QUOTE(text));
    term->expression.constant = literal_is_among(text, "true");
    return SW_OK;
  }
  if (is_dim || !literal_real(text, &term->real))
    return located(expression_parse(arena, text, &names, &term->expression, error), item, error);
  term->is_real = may_be_real;
  if (may_be_real) return SW_OK;
  // Some writers of JSON give 2.0 for 2. But 1.000 is a thousand in much of the world.
  const char *point = strchr(text, '.');
  if (point && !strcmp(point, ".000"))
    return fail_at(error, SW_PARSE, NULL, item->position,
                   "the point in %s could mark decimals or thousands; write plain digits",
                   QUOTE(text));
  if (term->real != trunc(term->real) || fabs(term->real) >= 0x1p53)
    return fail_at(error, SW_PARSE, NULL, item->position, "expected an integer, not %s",
                   QUOTE(text));
  term->expression.constant = (int64_t)term->real;
  return SW_OK;
}

static char *trim(char *text) {
  text += strspn(text, " \t\n");
  for (size_t length = strlen(text); length && strchr(" \t\n", text[length - 1]);)
    text[--length] = '\0';
  return text;
}

static bool unwrap(char **text, const char *open, char close) {
  const size_t length = strlen(*text), skipped = strlen(open);
  if (length <= skipped || strncmp(*text, open, skipped) != 0 || (*text)[length - 1] != close)
    return false;
  (*text)[length - 1] = '\0';
  *text = trim(*text + skipped);
  return true;
}

// Up to the first comma that is in no parentheses, as that of `min(a, b)` is.
static size_t element_length(const char *text) {
  size_t length = 0;
  for (int depth = 0; text[length] && (depth || text[length] != ','); length++)
    depth += (text[length] == '(') - (text[length] == ')');
  return length;
}

// As in Python, "(2)" is a number, and "(2,)" a tuple.
static bool is_tuple(const char *text) {
  if (*text != '(') return false;
  for (int at = 1, depth = 1; text[at] && depth; at++) {
    if (text[at] == ',' && depth == 1) return true;
    depth += (text[at] == '(') - (text[at] == ')');
  }
  return !strcmp(text, "()");
}

// A list that came as text: "[2, 3]", "(2, 3)" or "torch.Size([2, 3])". Any other text is a list
// of one. It stops once it has more than `most`.
static const Item *split_list(Arena *arena, const Item *item, int most) {
  Item *list = NEW(arena, Item, 1), **link = &list->first;
  char *text = trim(arena_string(arena, item->text));
  unwrap(&text, "torch.Size(", ')');
  const bool enclosed = unwrap(&text, "[", ']') || (is_tuple(text) && unwrap(&text, "(", ')'));
  do {
    if (enclosed && !*text) break;
    char *end = text + (enclosed ? element_length : strlen)(text),
         *rest = *end ? trim(end + 1) : end;
    *end = '\0';
    *link = NEW(arena, Item, 1);
    **link = (Item){.kind = ITEM_TEXT, .position = item->position, .text = trim(text)};
    link = &(*link)->next;
    text = rest;
  } while (++list->count <= most && enclosed);
  return list;
}

static sw_status read_terms(EntryReader *reader, const Item *item, Attribute *attribute) {
  const KeyType type = key_type(attribute->key);
  const bool is_list = type == TYPE_INTEGERS || type == TYPE_NUMBERS;
  const bool has_pieces = attribute->key == KEY_SIZES; // where any other list has axes
  const int most = has_pieces ? MAX_PIECES : attribute->key == KEY_PAD ? 2 * MAX_RANK : MAX_RANK;
  const Item *element = item;
  attribute->count = 1;
  if (is_list && item->kind != ITEM_MAPPING) {
    const Item *list = item->kind == ITEM_LIST ? item : split_list(reader->arena, item, most);
    element = list->first;
    attribute->count = list->count;
  }
  if (attribute->count > most && has_pieces)
    return FAIL_AT(reader, SW_LIMIT, item, "`sizes` may list %d pieces", MAX_PIECES);
  if (attribute->count > most)
    return FAIL_AT(reader, SW_LIMIT, item, "`%s` is too long: a tensor may have %d axes",
                   key_name(attribute->key), MAX_RANK);
  Quantity *terms = NEW(reader->arena, Quantity, attribute->count);
  attribute->terms = terms;
  for (int at = 0; at < attribute->count; at++, element = element->next)
    TRY(term_read(reader->arena, reader->description, element,
                  type == TYPE_NUMBER || type == TYPE_NUMBERS, &terms[at], reader->error));
  return SW_OK;
}

static sw_status read_dtype(EntryReader *reader, const Item *item, int *choice) {
  sw_dtype dtype;
  if (dtype_parse(item->text, &dtype)) {
    *choice = (int)dtype;
    return SW_OK;
  }
  if (literal_is_among(item->text, "float int"))
    return FAIL_AT(reader, SW_PARSE, item, "%s has 32 bits in PyTorch and 64 in NumPy; write %s",
                   QUOTE(item->text),
                   literal_is_among(item->text, "int") ? "`i32` or `i64`" : "`f32` or `f64`");
  Text known = {.arena = reader->arena};
  for (int at = 0; at < DTYPE_COUNT; at++) text_printf(&known, " %s", dtype_name((sw_dtype)at));
  return FAIL_AT(reader, SW_PARSE, item, "unknown dtype %s; the dtypes are%s", QUOTE(item->text),
                 text_string(&known));
}

static sw_status read_word(EntryReader *reader, const Item *item, Keyword key, int *choice) {
  const char *const *words = key_words(key);
  for (*choice = 0; words[*choice]; ++*choice)
    if (literal_is_among(item->text, words[*choice])) return SW_OK;
  Text known = {.arena = reader->arena};
  for (int at = 0; words[at]; at++)
    text_printf(&known, "%s`%s`", !at ? "" : words[at + 1] ? ", " : " or ", words[at]);
  return FAIL_AT(reader, SW_INVALID_GRAPH, item, "`%s` is %s, not %s", key_name(key),
                 text_string(&known), QUOTE(item->text));
}

// The value that the item names, or -1. Under a key, a size of that name comes first.
static int named_value(const Description *description, const Item *item) {
  if (item->kind != ITEM_TEXT || item->is_number) return -1;
  const size_t length = strlen(item->text);
  double real;
  if (!item->is_handle &&
      (table_find(&description->dim_names, item->text, literal_name_length(item->text)) >= 0 ||
       literal_is_among(item->text, "true false") || literal_real(item->text, &real)))
    return -1;
  return table_find(&description->entry_names, item->text, length);
}

static sw_status read_value(EntryReader *reader, const Item *item, Attribute *attribute) {
  const Keyword key = attribute->key;
  const bool may_launch = reader->entry->op->launched & KEY_BIT(key);
  if (may_launch && named_value(reader->description, item) >= 0) {
    reader->launched |= KEY_BIT(key);
    attribute->choice = named_value(reader->description, item);
    return SW_OK;
  }
  if (item->is_handle)
    return FAIL_AT(reader, SW_INVALID_ARGUMENT, item, "`%s` of %s cannot be a handle",
                   key_name(key), reader->entry->op->name);
  if (key_type(key) < TYPE_FLAG) return read_terms(reader, item, attribute);
  if (key_type(key) == TYPE_VARIANTS)
    return variants_read(reader->arena, reader->description, item, attribute, reader->error);
  if (item->kind != ITEM_TEXT)
    return FAIL_AT(reader, SW_PARSE, item, "`%s` is one word, not %s", key_name(key),
                   item_describe(reader->arena, item));
  if (key_type(key) == TYPE_DTYPE) return read_dtype(reader, item, &attribute->choice);
  if (key_type(key) == TYPE_WORD) return read_word(reader, item, key, &attribute->choice);
  bool flag;
  if (!literal_flag(item->text, &flag))
    return FAIL_AT(reader, SW_PARSE, item, "`%s` is true or false, not %s", key_name(key),
                   QUOTE(item->text));
  attribute->choice = flag;
  return SW_OK;
}

// ---- Keys ----

static bool is_node(const EntryReader *reader) { return reader->entry->op != &input_op; }

// `skipped` characters of each key's name are not spelled, inside `expect`.
static sw_status unknown_key(EntryReader *reader, const Item *key, KeyMask allowed,
                             size_t skipped) {
  static const char *const common[] = {"name", "op", "in", "expect"};
  Suggestion suggestion = {.word = key->text};
  Text known = {.arena = reader->arena};
  for (int at = 0; !skipped && at < (is_node(reader) ? COUNT_OF(common) : 1); at++)
    suggestion_consider(&suggestion, common[at]);
  for (Keyword at = 0; at < KEY_COUNT; at++) {
    if (!(allowed & KEY_BIT(at)) || (!skipped && (EXPECT_KEYS & KEY_BIT(at)))) continue;
    suggestion_consider(&suggestion, key_name(at) + skipped);
    text_printf(&known, "%s`%s`", known.length ? ", " : "; it takes ", key_name(at) + skipped);
  }
  const char *advice = suggestion.nearest ? suggestion_text(&suggestion) : text_string(&known);
  if (strchr(key->text, ':')) advice = "; a colon needs a space after it";
  if (is_digit(*key->text))
    advice = "; a list goes in brackets, and a number has a decimal point and no commas";
  return FAIL_AT(reader, is_node(reader) && !skipped ? SW_INVALID_GRAPH : SW_PARSE, key,
                 "%s has no key %s%s",
                 skipped           ? "`expect`"
                 : is_node(reader) ? reader->entry->op->name
                                   : "an input",
                 QUOTE(key->text), advice);
}

static sw_status read_attribute(EntryReader *reader, const Item *name, KeyMask allowed,
                                size_t skipped) {
  Keyword key = 0;
  while (key < KEY_COUNT &&
         !((allowed & KEY_BIT(key)) && !strcmp(key_name(key) + skipped, name->text)))
    key++;
  if (key == KEY_COUNT) return unknown_key(reader, name, allowed, skipped);
  if (name->next->kind == ITEM_NULL) return SW_OK;
  if (reader->given & KEY_BIT(key))
    return FAIL_AT(reader, SW_PARSE, name, "the key `%s` is repeated", key_name(key));
  reader->given |= KEY_BIT(key);
  reader->attributes[key] = (Attribute){.key = key, .position = name->next->position};
  return read_value(reader, name->next, &reader->attributes[key]);
}

static sw_status read_expect(EntryReader *reader, const Item *expect) {
  if (expect->kind == ITEM_NULL) return SW_OK;
  if (expect->kind != ITEM_MAPPING)
    return FAIL_AT(reader, SW_PARSE, expect, "`expect` is a mapping, such as {shape: [2, 3]}");
  for (const Item *key = expect->first; key; key = key->next->next)
    TRY(read_attribute(reader, key, EXPECT_KEYS, strlen(EXPECT_PREFIX)));
  return SW_OK;
}

static sw_status read_attributes(EntryReader *reader, const Item *mapping) {
  Entry *entry = reader->entry;
  const bool node = is_node(reader);
  const KeyMask allowed = entry->op->required | entry->op->optional | (node ? EXPECT_KEYS : 0);
  for (const Item *key = mapping->first; key; key = key->next->next) {
    if (!strcmp(key->text, "name")) continue;
    if (node && (!strcmp(key->text, "op") || !strcmp(key->text, "in"))) continue;
    if (node && !strcmp(key->text, "expect"))
      TRY(read_expect(reader, key->next));
    else
      TRY(read_attribute(reader, key, allowed, 0));
  }
  KeyMask missing = entry->op->required & ~reader->given;
  if ((reader->given & KEY_BIT(KEY_SCALAR)) && reader->attributes[KEY_SCALAR].choice)
    missing &= ~KEY_BIT(KEY_SHAPE);
  if (missing)
    return FAIL_AT(reader, node ? SW_INVALID_GRAPH : SW_PARSE, mapping, "%s needs `%s`",
                   node ? entry->op->name : "an input",
                   key_name((Keyword)__builtin_ctzll(missing)));
  Attribute *attributes = NEW(reader->arena, Attribute, __builtin_popcountll(reader->given));
  for (Keyword key = 0; key < KEY_COUNT; key++)
    if (reader->given & ~reader->launched & KEY_BIT(key))
      attributes[entry->attribute_count++] = reader->attributes[key];
  entry->attributes = attributes;
  return SW_OK;
}

// ---- Operands ----

static sw_status read_operand(EntryReader *reader, const Item *item, EntryOperand *operand) {
  const Description *description = reader->description;
  if (item->kind != ITEM_TEXT)
    return FAIL_AT(reader, SW_PARSE, item, "an operand is a name or a number, not %s",
                   item_describe(reader->arena, item));
  const char *text = item->text;
  const size_t length = strlen(text);
  operand->position = item->position;
  operand->entry = item->is_number ? -1 : table_find(&description->entry_names, text, length);
  if (operand->entry >= 0) return SW_OK;
  // A value's name comes first; after it, a dim's. `N/2` and `N%2` could be either kind of text.
  const size_t word = literal_name_length(text);
  const bool is_dim = !item->is_number && (word == length || strchr("/%", text[word])) &&
                      table_find(&description->dim_names, text, word) >= 0;
  const bool is_flag = !is_dim && literal_is_among(text, "true false");
  const bool is_name = literal_value_name_length(text) == length;
  double real;
  if (element_length(text) < length ||
      (is_name && !is_dim && !is_flag && !literal_real(text, &real)))
    return located(description_find_entry(description, text, &operand->entry, reader->error), item,
                   reader->error);
  TRY(term_read(reader->arena, description, item, true, &operand->number, reader->error));
  operand->dtype = is_flag ? SW_BOOL : operand->number.is_real ? SW_F64 : SW_I64;
  return SW_OK;
}

static sw_status read_operands(EntryReader *reader, const Item *mapping) {
  Entry *entry = reader->entry;
  const Item *in = item_find(mapping, "in"), *item = in;
  const int count = !in ? 0 : in->kind == ITEM_LIST ? in->count : 1;
  const int wanted = entry->op->operand_count;
  if (wanted == ONE_OR_MORE && !count)
    return FAIL_AT(reader, SW_INVALID_GRAPH, mapping, "%s needs operands under `in`",
                   entry->op->name);
  if (wanted != ONE_OR_MORE && count != wanted)
    return FAIL_AT(reader, SW_INVALID_GRAPH, in ? in : mapping,
                   "%s takes %d operand%s under `in`, not %d", entry->op->name, wanted,
                   wanted == 1 ? "" : "s", count);
  if (count > MAX_ENTRIES)
    return FAIL_AT(reader, SW_LIMIT, in, "a node may have %d operands", MAX_ENTRIES);
  if (in && in->kind == ITEM_LIST) item = in->first;
  EntryOperand *operands =
      NEW(reader->arena, EntryOperand, count + __builtin_popcountll(reader->launched));
  for (int at = 0; at < count; at++, item = item->next)
    TRY(read_operand(reader, item, &operands[at]));
  entry->operands = operands;
  entry->operand_count = count;
  for (Keyword key = 0; reader->launched >> key; key++)
    if (reader->launched & KEY_BIT(key))
      operands[entry->operand_count++] =
          (EntryOperand){.entry = reader->attributes[key].choice,
                         .position = reader->attributes[key].position,
                         .has_key = true,
                         .key = key};
  return SW_OK;
}

// ---- Entries ----

static sw_status find_word(EntryReader *reader, const Item *mapping, const char *key,
                           const Item **word) {
  *word = item_find(mapping, key);
  if (*word && (*word)->kind == ITEM_TEXT) return SW_OK;
  if (*word)
    return FAIL_AT(reader, SW_PARSE, *word, "`%s` is one word, not %s", key,
                   item_describe(reader->arena, *word));
  *word = mapping;
  for (const Item *other = mapping->first; other; other = other->next->next) {
    Suggestion suggestion = {.word = other->text};
    suggestion_consider(&suggestion, key);
    if (strchr(other->text, ':'))
      return FAIL_AT(reader, SW_PARSE, other, "the colon in %s needs a space after it",
                     QUOTE(other->text));
    if (suggestion.nearest && strcmp(other->text, key) != 0)
      return FAIL_AT(reader, SW_PARSE, other, "unknown key %s%s", QUOTE(other->text),
                     suggestion_text(&suggestion));
  }
  return FAIL_AT(reader, SW_PARSE, mapping, "`%s` is missing", key);
}

static sw_status read_name(EntryReader *reader, const Item *mapping) {
  const Item *name;
  TRY(find_word(reader, mapping, "name", &name));
  TRY(located(value_name_check(name->text, reader->error), name, reader->error));
  reader->entry->name = arena_string(reader->arena, name->text);
  const int earlier = table_find(&reader->description->entry_names, name->text, strlen(name->text));
  if (earlier < 0) return SW_OK;
  const int line = reader->description->entries.items[earlier].position.line;
  return FAIL_AT(reader, SW_INVALID_GRAPH, name, "the name `%s` is already taken%s", name->text,
                 line ? arena_printf(reader->arena, ", on line %d", line) : "");
}

static sw_status read_op(EntryReader *reader, const Item *mapping) {
  const Item *name;
  TRY(find_word(reader, mapping, "op", &name));
  reader->entry->op = op_find(name->text);
  if (reader->entry->op) return SW_OK;
  return FAIL_AT(reader, SW_INVALID_GRAPH, name, "unknown op %s%s", QUOTE(name->text),
                 op_advice(reader->arena, name->text));
}

static sw_status read_entry(EntryReader *reader, const Item *mapping, bool is_input) {
  if (mapping->kind != ITEM_MAPPING)
    return FAIL_AT(reader, SW_PARSE, mapping, "expected a mapping such as %s, not %s",
                   is_input ? "{name: x, dtype: f32, shape: [2, 3]}" : "{name: y, op: neg, in: x}",
                   item_describe(reader->arena, mapping));
  if (reader->description->entries.count == MAX_ENTRIES)
    return FAIL_AT(reader, SW_LIMIT, mapping, "a graph may have %d inputs and nodes", MAX_ENTRIES);
  TRY(read_name(reader, mapping));
  if (!is_input) TRY(read_op(reader, mapping));
  TRY(read_attributes(reader, mapping));
  return is_input ? SW_OK : read_operands(reader, mapping);
}

sw_status entry_read(Arena *arena, const Description *description, const Item *mapping,
                     bool is_input, Entry *entry, Error *error) {
  *entry = (Entry){.op = &input_op, .position = mapping->position};
  EntryReader reader = {.arena = arena, .description = description, .error = error, .entry = entry};
  const sw_status status = read_entry(&reader, mapping, is_input);
  if (status != SW_OK) error_locate(error, entry->name, error->position);
  return status;
}
