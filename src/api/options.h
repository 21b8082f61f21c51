// Structs of options carry their size, so that they can grow.
#ifndef API_OPTIONS_H
#define API_OPTIONS_H

#include "base/error.h"

#include <string.h>

// Fills `options` from the caller's, which may be NULL, older and so shorter, or newer and so
// longer. Options that this version lacks must be left at their defaults.
static inline sw_status options_import(void *options, size_t size, const void *given,
                                       const char *type, Error *error) {
  enum { LARGEST = 4096 };
  memset(options, 0, size);
  if (!given) return SW_OK;
  const size_t given_size = *(const size_t *)given;
  if (given_size < sizeof(size_t) || given_size % sizeof(size_t) || given_size > LARGEST)
    return fail(error, SW_INVALID_ARGUMENT, "`size` must be sizeof(%s), and is %zu", type,
                given_size);
  for (size_t at = size; at < given_size; at++)
    if (((const char *)given)[at])
      return fail(error, SW_INVALID_ARGUMENT, "%s sets an option that version %s does not have",
                  type, STRIDEWISE_VERSION);
  memcpy(options, given, given_size < size ? given_size : size);
  return SW_OK;
}

#define OPTIONS_IMPORT(type, options, given, error)                                                \
  options_import((options), sizeof(type), (given), #type, (error))

#endif
