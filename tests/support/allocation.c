#include "support/allocation.h"

#include <errno.h>
#include <malloc.h>

static _Thread_local long count, failing = -1;

void allocation_fail_after(long successes) { failing = count + successes; }
long allocation_count(void) { return count; }

bool allocation_failed(void) {
  const bool failed = failing >= 0 && count > failing;
  failing = -1;
  return failed;
}

// A sanitizer has its own allocator, and defines this.
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

size_t allocation_bytes_in_use(void) {
  if (__sanitizer_get_current_allocated_bytes) return __sanitizer_get_current_allocated_bytes();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

#define WRAP(type, name, parameters, arguments)                                                    \
  type __real_##name parameters;                                                                   \
  type __wrap_##name parameters;                                                                   \
  type __wrap_##name parameters {                                                                  \
    if (count++ != failing) return __real_##name arguments;                                        \
    errno = ENOMEM;                                                                                \
    return NULL;                                                                                   \
  }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t items, size_t size), (items, size))
WRAP(void *, realloc, (void *memory, size_t size), (memory, size))
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, (const char *string), (string))
