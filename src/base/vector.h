// Growable arrays in an arena. A zeroed one is empty. Growing moves the items.
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include "base/arena.h"

#include <string.h>

#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    type *items;                                                                                   \
    int count, capacity;                                                                           \
  }

typedef VECTOR(int) IntVector;

// Returns `items`, or a larger copy, with room for one more.
void *vector_reserve(Arena *arena, void *items, int count, int *capacity, size_t size);

// Appends the last argument, which must not itself push to `vector`, and gives its index.
#define PUSH(arena, vector, ...)                                                                   \
  ((vector).items = vector_reserve((arena), (vector).items, (vector).count, &(vector).capacity,    \
                                   sizeof(__typeof__(*(vector).items))),                           \
   (vector).items[(vector).count] = (__VA_ARGS__), (vector).count++)

// Takes out the items from `first` up to `end`.
#define REMOVE(vector, first, end)                                                                 \
  (memmove((vector).items + (first), (vector).items + (end),                                       \
           (size_t)((vector).count - (end)) * sizeof(__typeof__(*(vector).items))),                \
   (vector).count -= (end) - (first))

// Puts the last argument at `place`, and moves the later items up.
#define INSERT(arena, vector, place, ...)                                                          \
  (PUSH(arena, vector, __VA_ARGS__),                                                               \
   memmove((vector).items + (place) + 1, (vector).items + (place),                                 \
           (size_t)((vector).count - 1 - (place)) * sizeof(__typeof__(*(vector).items))),          \
   (vector).items[place] = (__VA_ARGS__))

// Loops with `item` pointing at each element. The body must not push to `vector`.
#define EACH(item, vector)                                                                         \
  for (__typeof__(*(vector).items) *item = (vector).items;                                         \
       (item) && (item) < (vector).items + (vector).count; (item)++)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
