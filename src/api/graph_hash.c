// sw_graph_hash. Every list goes in with its length, so that no two graphs give the same stream.
#include "api/graph.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static void add_integer(XXH3_state_t *state, int64_t integer) {
  XXH3_128bits_update(state, &integer, sizeof integer);
}

static void add_text(XXH3_state_t *state, const char *text) {
  XXH3_128bits_update(state, text, strlen(text) + 1);
}

static void add_quantity(XXH3_state_t *state, const Quantity *quantity) {
  const char *formula = expression_text(quantity->expression);
  add_text(state, formula ? formula : "");
  add_integer(state, quantity->is_real);
  if (quantity->is_real)
    XXH3_128bits_update(state, &quantity->real, sizeof quantity->real);
  else if (!formula)
    add_integer(state, quantity->expression.constant);
}

static void add_strides(XXH3_state_t *state, const StatedStridesVector *list) {
  add_integer(state, list->count);
  EACH (strides, *list) {
    add_integer(state, strides->terms ? strides->count : -1);
    for (int at = 0; strides->terms && at < strides->count; at++)
      add_quantity(state, &strides->terms[at]);
  }
}

static void add_attribute(XXH3_state_t *state, const Attribute *attribute) {
  add_integer(state, attribute->key);
  add_integer(state, attribute->choice);
  add_integer(state, attribute->count);
  for (int at = 0; at < attribute->count; at++) {
    if (!attribute->variants) {
      add_quantity(state, &attribute->terms[at]);
      continue;
    }
    add_strides(state, &attribute->variants[at].operands);
    add_strides(state, &attribute->variants[at].results);
    add_quantity(state, &attribute->variants[at].cost);
  }
}

static void add_entry(XXH3_state_t *state, const Entry *entry) {
  add_text(state, entry->op->name);
  add_integer(state, entry->operand_count);
  for (int at = 0; at < entry->operand_count; at++) {
    const EntryOperand *operand = &entry->operands[at];
    add_integer(state, operand->entry);
    if (operand->has_key) add_integer(state, -2 - (int)operand->key);
    if (operand->entry >= 0) continue;
    add_integer(state, operand->dtype);
    add_quantity(state, &operand->number);
  }
  add_integer(state, entry->attribute_count);
  for (int at = 0; at < entry->attribute_count; at++) add_attribute(state, &entry->attributes[at]);
}

sw_hash sw_graph_hash(const sw_graph *graph) {
  if (!graph) return (sw_hash){0, 0};
  const Description *description = graph_description(graph);
  XXH3_state_t state = {0};
  XXH3_128bits_reset(&state);
  add_integer(&state, description->dims.count);
  EACH (dim, description->dims) {
    add_text(&state, dim->name);
    add_integer(&state, dim->size);
  }
  add_integer(&state, description->entries.count);
  EACH (entry, description->entries) add_entry(&state, entry);
  EACH (output, description->outputs) add_integer(&state, output->entry);
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return (sw_hash){hash.low64, hash.high64};
}
