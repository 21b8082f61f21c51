// Why a command failed. Functions that can fail return false, having filled in one of these.
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include "stridewise.h"

#include <stdbool.h>

#define CLI_PRINTF(string, first) __attribute__((format(printf, string, first)))

enum { EXIT_DONE, EXIT_REFUSED, EXIT_USAGE, EXIT_ENVIRONMENT };

typedef struct {
  sw_status status;
  bool usage;       // the command line is wrong, whatever the files hold
  int line, column; // in the source text, from 1; 0 where there is none
  char node[256], message[4096];
} Failure;

// Each of these returns false, so that a failure is one statement.
bool refuse(Failure *failure, sw_status status, const char *format, ...) CLI_PRINTF(3, 4);
bool misuse(Failure *failure, const char *format, ...) CLI_PRINTF(2, 3);
// Puts "context: " before the message.
bool in_context(Failure *failure, const char *format, ...) CLI_PRINTF(2, 3);

// Whether a library call succeeded. If not, moves `*error` into `failure`.
bool succeeded(Failure *failure, sw_status status, sw_error **error);

const char *failure_code(const Failure *failure);
int failure_exit_status(const Failure *failure);

#endif
