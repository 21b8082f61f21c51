// Errors. Inside the library an error is a plain value that needs no allocation, so that running
// out of memory can be reported too. src/api copies it to the heap for the caller.
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "stridewise.h"

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

typedef struct {
  int line, column; // from 1; 0 where there is no source text
} Position;

struct sw_error {
  sw_status status;
  Position position;
  char node[256]; // empty where no node is at fault
  char message[2048];
};
typedef struct sw_error Error;

// Both fill `error` and return `status`, so that a failure is one statement. `node` may be NULL.
sw_status fail(Error *error, sw_status status, const char *format, ...) PRINTF_LIKE(3, 4);
sw_status fail_at(Error *error, sw_status status, const char *node, Position position,
                  const char *format, ...) PRINTF_LIKE(5, 6);

// Says where an error that is already filled in happened.
void error_locate(Error *error, const char *node, Position position);

// Returns from the calling function if `call` fails.
#define TRY(call)                                                                                  \
  do {                                                                                             \
    const sw_status tried_status = (call);                                                         \
    if (tried_status != SW_OK) return tried_status;                                                \
  } while (0)

#endif
