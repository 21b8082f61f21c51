#include "base/vector.h"

#include <limits.h>

void *vector_reserve(Arena *arena, void *items, int count, int *capacity, size_t size) {
  if (count < *capacity) return items;
  // Past what an int can count, ask for what cannot be had, so that the arena reports it.
  const size_t larger = count > INT_MAX / 2 ? SIZE_MAX : count ? 2 * (size_t)count : 4;
  void *moved = arena_allocate(arena, larger, size);
  if (count) memcpy(moved, items, (size_t)count * size);
  *capacity = (int)larger;
  return moved;
}
