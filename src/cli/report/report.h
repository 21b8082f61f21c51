// Writing and reading the JSON reports that commands build.
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "cli/failure.h"
#include "cli/files/host_tensor.h"

#include <jansson.h>

// These give NULL if memory runs out.
json_t *text_json(const char *text); // a byte that is not UTF-8 becomes "?"
json_t *integers_json(const int64_t *numbers, int count);
json_t *real_json(double number); // null if it is not finite
json_t *failure_json(const Failure *failure);

// As json_dumps, which can lose part of a key if memory runs out. The caller frees the text.
char *json_to_text(const json_t *value, size_t format);

// A member that is missing reads as "", 0 or "[]".
const char *text_at(const json_t *object, const char *key);
int64_t integer_at(const json_t *object, const char *key);
double real_at(const json_t *object, const char *key);
Phrase list_at(const json_t *object, const char *key);

// Loops with `item` at each element of the array under `key`, and `item##_index` at its place.
#define EACH_AT(item, object, key)                                                                 \
  for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                     \
    for (const json_t *item;                                                                       \
         ((item) = json_array_get(json_object_get(object, key), item##_index)); item##_index++)

enum { TABLE_COLUMNS = 10 };

// Prints the objects under `key` one a line, in aligned columns. `columns` names their members, and
// ends with NULL.
void print_table(const json_t *report, const char *key, const char *const *columns);

#endif
