#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_locate(Error *error, const char *node, Position position) {
  error->position = position;
  (void)snprintf(error->node, sizeof error->node, "%s", node ? node : "");
}

sw_status fail(Error *error, sw_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error_locate(error, NULL, (Position){0, 0});
  return error->status = status;
}

sw_status fail_at(Error *error, sw_status status, const char *node, Position position,
                  const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error_locate(error, node, position);
  return error->status = status;
}
