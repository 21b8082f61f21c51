// How an error leaves the library.
#ifndef API_ERROR_H
#define API_ERROR_H

#include "base/error.h"

#include <stdbool.h>

// The last step of a public function: `return error_export(status, &failure, error);`.
// Where `out` is not NULL, stores there a copy of `error`, or NULL if `status` is SW_OK. If memory
// is too short for the copy, the caller gets a shared error that says so. Returns the status that
// the caller is to see.
sw_status error_export(sw_status status, const Error *error, sw_error **out);

// The same for a call that breaks the header's contract.
sw_status error_export_misuse(sw_error **out, const char *format, ...) PRINTF_LIKE(2, 3);

// Whether a caller's pointer and count can be an array.
static inline bool is_array(const void *items, int count) {
  return count == 0 || (count > 0 && items);
}

#endif
