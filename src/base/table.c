#include "base/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct TableSlot {
  const void *key; // NULL in a free slot
  size_t length;
  uint64_t hash;
  int value;
} TableSlot;

static uint64_t hash_of(const Table *table, const void *key, size_t length) {
  return table->hash ? table->hash(key, length) : XXH3_64bits(key, length);
}

// The key's slot, or the free one where it belongs. At most half are full, so there is one.
static TableSlot *probe(const Table *table, const void *key, size_t length, uint64_t hash) {
  for (size_t at = hash;; at++) {
    TableSlot *slot = &table->slots[at & (table->capacity - 1)];
    if (!slot->key) return slot;
    if (slot->hash == hash && slot->length == length && !memcmp(slot->key, key, length))
      return slot;
  }
}

static void grow(Arena *arena, Table *table) {
  Table larger = *table;
  larger.capacity = table->capacity ? 2 * table->capacity : 16;
  larger.slots = NEW(arena, TableSlot, larger.capacity);
  for (size_t at = 0; at < table->capacity; at++) {
    const TableSlot *slot = &table->slots[at];
    if (slot->key) *probe(&larger, slot->key, slot->length, slot->hash) = *slot;
  }
  *table = larger;
}

int table_find(const Table *table, const void *key, size_t length) {
  if (!table->count) return -1;
  const TableSlot *slot = probe(table, key, length, hash_of(table, key, length));
  return slot->key ? slot->value : -1;
}

void table_set(Arena *arena, Table *table, const void *key, size_t length, int value) {
  if (2 * (table->count + 1) > table->capacity) grow(arena, table);
  const uint64_t hash = hash_of(table, key, length);
  TableSlot *slot = probe(table, key, length, hash);
  if (!slot->key) {
    *slot = (TableSlot){arena_copy(arena, key, length, 1), length, hash, value};
    table->count++;
  }
  slot->value = value;
}
