#include "cli/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool refuse(Failure *failure, sw_status status, const char *format, ...) {
  *failure = (Failure){.status = status};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->message, sizeof failure->message, format, arguments);
  va_end(arguments);
  return false;
}

bool misuse(Failure *failure, const char *format, ...) {
  *failure = (Failure){.status = SW_INVALID_ARGUMENT, .usage = true};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->message, sizeof failure->message, format, arguments);
  va_end(arguments);
  return false;
}

bool in_context(Failure *failure, const char *format, ...) {
  char context[1024], cause[sizeof failure->message - sizeof context - 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context, sizeof context, format, arguments);
  va_end(arguments);
  memcpy(cause, failure->message, sizeof cause - 1);
  cause[sizeof cause - 1] = '\0';
  snprintf(failure->message, sizeof failure->message, "%s: %s", context, cause);
  return false;
}

bool succeeded(Failure *failure, sw_status status, sw_error **error) {
  if (status == SW_OK) return true;
  if (!*error) return refuse(failure, status, "out of memory");
  refuse(failure, status, "%s", sw_error_message(*error));
  const char *node = sw_error_node(*error);
  snprintf(failure->node, sizeof failure->node, "%s", node ? node : "");
  failure->line = sw_error_line(*error);
  failure->column = sw_error_column(*error);
  sw_error_free(*error);
  *error = NULL;
  return false;
}

const char *failure_code(const Failure *failure) {
  return failure->usage ? "usage" : sw_status_name(failure->status);
}

int failure_exit_status(const Failure *failure) {
  if (failure->usage) return EXIT_USAGE;
  return failure->status == SW_ENVIRONMENT ? EXIT_ENVIRONMENT : EXIT_REFUSED;
}
