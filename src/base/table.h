// The project's one hash table: from byte strings to integers. A zeroed one is empty.
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/arena.h"

#include <stdbool.h>

typedef struct {
  struct TableSlot *slots;
  size_t count, capacity;
  uint64_t (*hash)(const void *key, size_t length); // NULL for xxHash; tests force collisions
} Table;

// The value under `key`, or -1.
int table_find(const Table *table, const void *key, size_t length);

// Adds or replaces. The key is copied. If memory runs out, the table is as it was.
void table_set(Arena *arena, Table *table, const void *key, size_t length, int value);

#endif
