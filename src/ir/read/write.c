#include "ir/read/write.h"

#include "ir/read/literal.h"

#include <inttypes.h>
#include <string.h>

// In quotes where some YAML reader would take it for other than text.
static void write_word(Text *text, const char *word) {
  const bool special =
      strpbrk(word, "%:,") || literal_is_among(word, "null none true false yes no on off");
  text_printf(text, special ? "\"%s\"" : "%s", word);
}

// White space means nothing in a formula, and could mean something to YAML.
static char *without_spaces(Arena *arena, const char *formula) {
  char *bare = NEW(arena, char, strlen(formula) + 1), *end = bare;
  for (; *formula; formula++)
    if (!strchr(" \t\n", *formula)) *end++ = *formula;
  return bare;
}

static void write_term(Text *text, const Quantity *term) {
  const char *formula = expression_text(term->expression);
  if (term->is_real) {
    literal_write_real(text, term->real);
  } else if (!formula) {
    text_printf(text, "%" PRId64, term->expression.constant);
  } else if (!strpbrk(formula, " \t\n")) {
    write_word(text, formula);
  } else {
    const char *bare = without_spaces(text->arena, formula);
    write_word(text, literal_name_length(bare) == strlen(bare)
                         ? arena_printf(text->arena, "(%s)", bare)
                         : bare);
  }
}

static bool has(const Table *names, const char *word) {
  return table_find(names, word, strlen(word)) >= 0;
}

// A reader takes an operand for a name if it can. So a formula that is spelled as some value's name
// goes in parentheses, and a flag gets capitals until it is not.
static void write_number_operand(Text *text, const Description *description,
                                 const EntryOperand *operand) {
  const char *formula = expression_text(operand->number.expression);
  const char *bare = formula ? without_spaces(text->arena, formula) : "";
  if (has(&description->entry_names, bare)) {
    write_word(text, arena_printf(text->arena, "(%s)", bare));
  } else if (operand->dtype != SW_BOOL) {
    write_term(text, &operand->number);
  } else {
    char *flag = arena_string(text->arena, operand->number.expression.constant ? "true" : "false");
    for (char *letter = flag;
         *letter && (has(&description->entry_names, flag) || has(&description->dim_names, flag));
         letter++)
      *letter += 'A' - 'a';
    text_add(text, flag);
  }
}

static void write_terms(Text *text, const Quantity *terms, int count) {
  text_add(text, "[");
  for (int at = 0; at < count; at++) {
    if (at) text_add(text, ", ");
    write_term(text, &terms[at]);
  }
  text_add(text, "]");
}

static void write_strides(Text *text, const char *key, const StatedStridesVector *list) {
  text_printf(text, "%s: [", key);
  EACH (strides, *list) {
    if (strides != list->items) text_add(text, ", ");
    if (strides->terms)
      write_terms(text, strides->terms, strides->count);
    else
      text_add(text, "any");
  }
  text_add(text, "], ");
}

static void write_variants(Text *text, const Attribute *attribute) {
  for (int at = 0; at < attribute->count; at++) {
    const StatedVariant *variant = &attribute->variants[at];
    text_add(text, at ? ",\n      {" : "[\n      {");
    write_strides(text, "operands", &variant->operands);
    write_strides(text, "results", &variant->results);
    text_add(text, "cost: ");
    write_term(text, &variant->cost);
    text_add(text, "}");
  }
  text_add(text, "]");
}

static void write_value(Text *text, const Attribute *attribute) {
  switch (key_type(attribute->key)) {
  case TYPE_FLAG: text_add(text, attribute->choice ? "true" : "false"); return;
  case TYPE_DTYPE: text_add(text, dtype_name((sw_dtype)attribute->choice)); return;
  case TYPE_WORD: text_add(text, key_words(attribute->key)[attribute->choice]); return;
  case TYPE_INTEGER:
  case TYPE_NUMBER: write_term(text, attribute->terms); return;
  case TYPE_INTEGERS:
  case TYPE_NUMBERS: write_terms(text, attribute->terms, attribute->count); return;
  case TYPE_VARIANTS: write_variants(text, attribute); return;
  }
}

static void write_operands(Text *text, const Description *description, const Entry *entry) {
  int listed = entry->operand_count;
  while (listed && entry->operands[listed - 1].has_key) listed--;
  if (listed) text_add(text, listed > 1 ? ", in: [" : ", in: ");
  for (int at = 0; at < entry->operand_count; at++) {
    const EntryOperand *operand = &entry->operands[at];
    if (at) text_add(text, ", ");
    if (operand->has_key) text_printf(text, "%s: ", key_name(operand->key));
    if (operand->entry >= 0)
      write_word(text, description->entries.items[operand->entry].name);
    else
      write_number_operand(text, description, operand);
    if (at && at == listed - 1) text_add(text, "]");
  }
}

static void write_layout(Text *text, const Node *node) {
  text_printf(text, ", expect: {dtype: %s, shape: ", dtype_name(node->dtype));
  text_add_list(text, node->layout.shape, node->layout.rank);
  text_add(text, ", strides: ");
  text_add_list(text, node->layout.strides, node->layout.rank);
  text_printf(text, ", offset: %" PRId64 "}", node->layout.offset);
}

static void write_entry(Text *text, const Description *description, const Entry *entry,
                        const Node *inferred) {
  text_add(text, "  - {name: ");
  write_word(text, entry->name);
  if (entry->op != &input_op) text_printf(text, ", op: %s", entry->op->name);
  write_operands(text, description, entry);
  bool expects = false; // those keys come last
  for (int at = 0; at < entry->attribute_count; at++) {
    const Attribute *attribute = &entry->attributes[at];
    const bool expected = EXPECT_KEYS & KEY_BIT(attribute->key);
    if (expected && inferred) break;
    text_printf(text, ", %s%s: ", expected && !expects ? "expect: {" : "",
                key_name(attribute->key) + (expected ? strlen(EXPECT_PREFIX) : 0));
    expects = expected;
    // The one key whose type differs by op: repeat_interleave has a single count.
    const bool single = attribute->key == KEY_REPEATS && entry_attribute(entry, KEY_DIM);
    if (single && attribute->count == 1)
      write_term(text, attribute->terms);
    else
      write_value(text, attribute);
  }
  if (inferred) write_layout(text, inferred);
  text_add(text, expects ? "}}\n" : "}\n");
}

void description_write(Text *text, const Description *description, const Resolver *layouts) {
  text_add(text, "version: 1\n");
  for (int at = 0; at < description->dims.count; at++) {
    const Dim *dim = &description->dims.items[at];
    text_add(text, at ? ", " : "dims: {");
    write_word(text, dim->name);
    text_printf(text, ": %" PRId64, dim->size);
  }
  if (description->dims.count) text_add(text, "}\n");
  if (description->inputs.count) text_add(text, "inputs:\n");
  for (int at = 0; at < description->inputs.count; at++)
    write_entry(text, description, &description->entries.items[description->inputs.items[at]],
                NULL);
  if (description->entries.count > description->inputs.count) text_add(text, "nodes:\n");
  for (int at = 0; at < description->entries.count; at++) {
    const Entry *entry = &description->entries.items[at];
    if (entry->op == &input_op) continue;
    write_entry(text, description, entry,
                layouts ? &layouts->graph.nodes.items[layouts->values.items[at]] : NULL);
  }
  text_add(text, "outputs: [");
  for (int at = 0; at < description->outputs.count; at++) {
    if (at) text_add(text, ", ");
    write_word(text, description->entries.items[description->outputs.items[at].entry].name);
  }
  text_add(text, "]\n");
}
