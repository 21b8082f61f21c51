#include "api/error.h"

#include "base/vector.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// Never written and never freed.
static Error no_memory = {.status = SW_ENVIRONMENT,
                          .message = "out of host memory while reporting an error"};

sw_status error_export(sw_status status, const Error *error, sw_error **out) {
  if (!out) return status;
  *out = NULL;
  if (status == SW_OK) return status;
  Error *copy = malloc(sizeof *copy);
  if (!copy) {
    *out = &no_memory;
    return no_memory.status;
  }
  *copy = *error;
  *out = copy;
  return copy->status = status;
}

sw_status error_export_misuse(sw_error **out, const char *format, ...) {
  Error error = {0};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error.message, sizeof error.message, format, arguments);
  va_end(arguments);
  return error_export(SW_INVALID_ARGUMENT, &error, out);
}

const char *sw_status_name(sw_status status) {
  static const char *const names[] = {
      [SW_OK] = "ok",
      [SW_PARSE] = "parse",
      [SW_INVALID_GRAPH] = "invalid_graph",
      [SW_LAYOUT_MISMATCH] = "layout_mismatch",
      [SW_OUT_OF_BOUNDS] = "out_of_bounds",
      [SW_OVERFLOW] = "overflow",
      [SW_OVERLAP] = "overlap",
      [SW_INDEX_OUT_OF_RANGE] = "index_out_of_range",
      [SW_LIMIT] = "limit",
      [SW_UNPROVED] = "unproved",
      [SW_WRONG_DEVICE] = "wrong_device",
      [SW_INVALID_POINTER] = "invalid_pointer",
      [SW_BAD_DATA] = "bad_data",
      [SW_MISMATCH] = "mismatch",
      [SW_ENVIRONMENT] = "environment",
      [SW_INVALID_ARGUMENT] = "invalid_argument",
      [SW_REFUTED] = "refuted",
  };
  return (unsigned)status < COUNT_OF(names) ? names[status] : "unknown";
}

sw_status sw_error_status(const sw_error *error) { return error ? error->status : SW_OK; }
const char *sw_error_message(const sw_error *error) { return error ? error->message : ""; }
int sw_error_line(const sw_error *error) { return error ? error->position.line : 0; }
int sw_error_column(const sw_error *error) { return error ? error->position.column : 0; }

const char *sw_error_node(const sw_error *error) {
  return error && error->node[0] ? error->node : NULL;
}

void sw_error_free(sw_error *error) {
  if (error != &no_memory) free(error);
}
