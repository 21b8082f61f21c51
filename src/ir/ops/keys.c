#include "ir/ops/keys.h"

#include <stddef.h>

static const struct {
  const char *name;
  KeyType type;
} keys[] = {
#define X(NAME, spelling, type) {spelling, TYPE_##type},
    KEYS(X)
#undef X
};

const char *key_name(Keyword key) { return keys[key].name; }
KeyType key_type(Keyword key) { return keys[key].type; }

const char *const *key_words(Keyword key) {
  static const char *const formats[] = {"row_major", "channels_last", NULL};
  static const char *const approximations[] = {"none", "tanh", NULL};
  static const char *const modes[] = {"constant", "reflect", "replicate", "circular", NULL};
  static const char *const *const words[KEY_COUNT] = {
      [KEY_FORMAT] = formats, [KEY_APPROXIMATE] = approximations, [KEY_MODE] = modes};
  return words[key];
}
