// Compiled kernels on disk, shared by one user's processes. It is only a cache: whatever goes wrong
// with it is a miss, never an error.
#ifndef RUNTIME_DISK_CACHE_H
#define RUNTIME_DISK_CACHE_H

#include "base/text.h"

#include <stdbool.h>

typedef struct {
  uint64_t low, high;
} CacheKey;

// `recipe` is all else that decides the result: the compiler, its options and the target.
CacheKey cache_key(const char *recipe, const char *source);

// Replaces `contents`, whose arena must be under a guard, with a whole and undamaged entry.
bool disk_cache_find(CacheKey key, Text *contents);

// Removes the entries that were used longest ago, if the cache would pass its limit.
void disk_cache_store(CacheKey key, const Text *contents);

#endif
