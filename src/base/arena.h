// A region allocator. Whatever a pass builds lives in one arena and is freed with it.
//
// Allocation never returns NULL: when memory runs out it unwinds to the innermost arena_guard.
// So code between the two must hold nothing that the arena does not own.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"

#include <setjmp.h>

typedef struct Arena {
  struct ArenaBlock *blocks;
  size_t used;            // bytes taken from the newest block
  jmp_buf *on_exhaustion; // set by arena_guard
  size_t refused;         // the size of the allocation that failed
  struct Arena *guardian; // for a scratch arena: whose guard it unwinds to
} Arena;

// Runs `work(context)`. If `arena` runs out of memory meanwhile, returns SW_ENVIRONMENT instead.
sw_status arena_guard(Arena *arena, sw_status (*work)(void *), void *context, Error *error);

// Zeroed, and aligned for any type.
void *arena_allocate(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *string);

// Forgets every allocation since `earlier` was copied from the arena.
void arena_rewind(Arena *arena, const Arena *earlier);
// Forgets every allocation, and keeps the newest block for the next ones.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#define NEW(arena, type, count) ((type *)arena_allocate((arena), (size_t)(count), sizeof(type)))
#define COPY(arena, type, items, count)                                                            \
  ((type *)arena_copy((arena), (items), (size_t)(count), sizeof(type)))

#endif
