// sw_op_at: the op table, in the header's terms.
#include "ir/ops/ops.h"
#include "stridewise.h"

#include <pthread.h>

static sw_key keys[KEY_COUNT];
static struct {
  sw_op shown;
  const sw_key *keys[KEY_COUNT];
} listed[1 + MAX_OPS];

static void list_keys(KeyMask mask, const sw_key **list, int *count) {
  for (Keyword key = 0; key < KEY_COUNT; key++)
    if (mask & KEY_BIT(key)) list[(*count)++] = &keys[key];
}

static void list_ops(void) {
  static const sw_field_kind kinds[] = {
      [TYPE_INTEGER] = SW_FIELD_INTEGER, [TYPE_INTEGERS] = SW_FIELD_INTEGERS,
      [TYPE_NUMBER] = SW_FIELD_REAL,     [TYPE_NUMBERS] = SW_FIELD_REALS,
      [TYPE_FLAG] = SW_FIELD_FLAG,       [TYPE_DTYPE] = SW_FIELD_DTYPE,
      [TYPE_WORD] = SW_FIELD_TEXT,       [TYPE_VARIANTS] = SW_FIELD_TEXT};
  for (Keyword key = 0; key < KEY_COUNT; key++)
    keys[key] = (sw_key){key_name(key), kinds[key_type(key)], key_words(key)};
  int at = 0;
  for (const Op *op = &input_op; op; op = op_at(at++)) {
    sw_op *shown = &listed[at].shown;
    *shown = (sw_op){.name = op->name, .operand_count = op->operand_count, .keys = listed[at].keys};
    list_keys(op->required, listed[at].keys, &shown->key_count);
    shown->required_count = shown->key_count;
    list_keys(op->optional, listed[at].keys, &shown->key_count);
  }
}

const sw_op *sw_op_at(int index) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, list_ops);
  return index >= 0 && index <= MAX_OPS && listed[index].shown.name ? &listed[index].shown : NULL;
}
