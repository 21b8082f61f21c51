// Any text as a size expression. Besides not crashing, whatever the solver finds must be a
// solution.
#include "ir/read/expression.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sw_status unknown(const void *context, const char *name, Error *error) {
  (void)context;
  return fail(error, SW_INVALID_GRAPH, "%s", name);
}

static sw_status try_text(Arena *arena, const char *text) {
  Table places = {0};
  for (int at = 0; at < 4; at++) table_set(arena, &places, &"NCHW"[at], 1, at);
  int64_t sizes[] = {6, 0, -1, INT64_MAX}, value, again;
  Expression expression;
  Error error;
  TRY(expression_parse(arena, text, &(ExpressionNames){&places, unknown, NULL}, &expression,
                       &error));
  TRY(expression_evaluate(expression, sizes, &value, &error));
  sizes[0] = 1;
  if (!expression_solve(expression, sizes, 0, value)) return SW_OK;
  if (expression_evaluate(expression, sizes, &again, &error) != SW_OK || again != value) abort();
  return SW_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  char *text = strndup((const char *)data, size);
  try_text(&arena, text);
  free(text);
  arena_free(&arena);
  return 0;
}
