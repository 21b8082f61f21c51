// YAML as a tree, with aliases and merge keys already applied.
#ifndef IR_READ_DOCUMENT_H
#define IR_READ_DOCUMENT_H

#include "base/arena.h"

#include <stdbool.h>

enum {
  MAX_NESTING = 12, // libyaml slows with depth, and a graph needs 8
  // Scalars, lists and mappings, an alias counting as all that it stands for, and a long scalar
  // as one for every 16 bytes.
  MAX_ITEMS = 3000000
};

typedef enum { ITEM_NULL, ITEM_TEXT, ITEM_LIST, ITEM_MAPPING } ItemKind;

typedef struct Item {
  ItemKind kind;
  int count; // of a list's items, or a mapping's keys and values
  Position position;
  bool is_number; // the builder was given a number or a flag, so its text is not a name
  bool is_handle; // it was given a handle, so its text is the name of a value, and not of a size
  union {
    const char *text;   // also of a null, as it was spelled
    struct Item *first; // a mapping has a key, its value, the next key; keys are distinct texts
  };
  struct Item *next;
} Item;

// Reads the one document in `text`.
sw_status document_read(Arena *arena, const char *text, size_t length, const Item **root,
                        Error *error);

// The value under `key`; NULL if it is absent or null.
const Item *item_find(const Item *mapping, const char *key);

// "a list", or the quoted text.
const char *item_describe(Arena *arena, const Item *item);

#endif
