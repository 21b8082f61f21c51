#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

// Under AddressSanitizer each allocation is followed by a poisoned gap, as malloc's would be.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_POISONS
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(ARENA_POISONS)
#include <sanitizer/asan_interface.h>
enum { GAP = 32 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { GAP = 0 };
#endif

enum { FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 1 << 20, ALIGNMENT = alignof(max_align_t) };

typedef struct ArenaBlock {
  struct ArenaBlock *older;
  size_t size;
  alignas(ALIGNMENT) unsigned char bytes[];
} ArenaBlock;

sw_status arena_guard(Arena *arena, sw_status (*work)(void *), void *context, Error *error) {
  jmp_buf here;
  jmp_buf *const outer = arena->on_exhaustion;
  if (setjmp(here)) {
    arena->on_exhaustion = outer;
    return fail(error, SW_ENVIRONMENT, "out of host memory: %zu more bytes are needed",
                arena->refused);
  }
  arena->on_exhaustion = &here;
  const sw_status status = work(context);
  arena->on_exhaustion = outer;
  return status;
}

static _Noreturn void exhausted(Arena *arena, size_t bytes) {
  while (!arena->on_exhaustion) arena = arena->guardian;
  arena->refused = bytes;
  longjmp(*arena->on_exhaustion, 1);
}

static void add_block(Arena *arena, size_t needed) {
  size_t size = arena->blocks ? 2 * arena->blocks->size : FIRST_BLOCK;
  if (size > LARGEST_BLOCK) size = LARGEST_BLOCK;
  if (size < needed) size = needed;
  ArenaBlock *block = malloc(sizeof *block + size);
  if (!block) exhausted(arena, size);
  block->older = arena->blocks;
  block->size = size;
  ASAN_POISON_MEMORY_REGION(block->bytes, size);
  arena->blocks = block;
  arena->used = 0;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
    exhausted(arena, SIZE_MAX);
  const size_t padded = (bytes + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!arena->blocks || arena->blocks->size - arena->used < padded) add_block(arena, padded);
  void *memory = arena->blocks->bytes + arena->used;
  arena->used += padded;
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  return memset(memory, 0, bytes);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
  void *memory = arena_allocate(arena, count, size);
  if (count) memcpy(memory, items, count * size);
  return memory;
}

char *arena_string(Arena *arena, const char *string) {
  return COPY(arena, char, string, strlen(string) + 1);
}

static void free_blocks(ArenaBlock *block) {
  while (block) {
    ArenaBlock *older = block->older;
    free(block);
    block = older;
  }
}

void arena_rewind(Arena *arena, const Arena *earlier) {
  while (arena->blocks != earlier->blocks) {
    ArenaBlock *newest = arena->blocks;
    arena->blocks = newest->older;
    free(newest);
  }
  arena->used = earlier->used;
  if (arena->blocks)
    ASAN_POISON_MEMORY_REGION(arena->blocks->bytes + arena->used,
                              arena->blocks->size - arena->used);
}

void arena_reset(Arena *arena) {
  if (!arena->blocks) return;
  free_blocks(arena->blocks->older);
  arena->blocks->older = NULL;
  arena->used = 0;
  ASAN_POISON_MEMORY_REGION(arena->blocks->bytes, arena->blocks->size);
}

void arena_free(Arena *arena) {
  free_blocks(arena->blocks);
  arena->blocks = NULL;
  arena->used = 0;
}
