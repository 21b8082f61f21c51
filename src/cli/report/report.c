#include "cli/report/report.h"

#include "cli/report/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *text_json(const char *text) {
  char *copy = strdup(text);
  if (!copy) return NULL;
  for (size_t k = 0, size = strlen(copy); k < size;) {
    const size_t length = character_length(copy + k, size - k);
    if (length == 0) copy[k] = '?';
    k += length ? length : 1;
  }
  json_t *string = json_string(copy);
  free(copy);
  return string;
}

json_t *integers_json(const int64_t *numbers, int count) {
  json_t *array = json_array();
  for (int k = 0; k < count; k++)
    if (json_array_append_new(array, json_integer(numbers[k])) != 0) {
      json_decref(array);
      return NULL;
    }
  return array;
}

json_t *real_json(double number) { return isfinite(number) ? json_real(number) : json_null(); }

json_t *failure_json(const Failure *failure) {
  const bool placed = failure->line > 0;
  return json_pack("{s:s, s:o, s:o*, s:o*, s:o*}", "code", failure_code(failure), "message",
                   text_json(failure->message), "node",
                   *failure->node ? text_json(failure->node) : NULL, "line",
                   placed ? json_integer(failure->line) : NULL, "column",
                   placed ? json_integer(failure->column) : NULL);
}

char *json_to_text(const json_t *value, size_t format) {
  const size_t size = json_dumpb(value, NULL, 0, format);
  char *text = size > 0 ? calloc(size + 1, 1) : NULL;
  if (text && json_dumpb(value, text, size, format) == size) return text;
  free(text);
  return NULL;
}

const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

int64_t integer_at(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

double real_at(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

Phrase list_at(const json_t *object, const char *key) {
  int64_t numbers[HOST_MAX_RANK] = {0};
  int count = 0;
  EACH_AT (number, object, key)
    if (count < HOST_MAX_RANK) numbers[count++] = json_integer_value(number);
  return list_phrase(numbers, count);
}

// With no row, the heading.
static Phrase cell(const json_t *row, const char *column) {
  const json_t *value = json_object_get(row, column);
  if (json_is_array(value)) return list_at(row, column);
  Phrase phrase;
  if (json_is_integer(value))
    snprintf(phrase.text, sizeof phrase.text, "%" PRId64, integer_at(row, column));
  else
    snprintf(phrase.text, sizeof phrase.text, "%s", row ? text_at(row, column) : column);
  return phrase;
}

static void print_row(const json_t *row, const char *const *columns, const size_t *widths) {
  for (int k = 0; columns[k]; k++) {
    const Phrase text = cell(row, columns[k]);
    print_plain(stdout, text.text);
    if (columns[k + 1]) printf("%*s", (int)(widths[k] - strlen(text.text)) + 2, "");
  }
}

void print_table(const json_t *report, const char *key, const char *const *columns) {
  size_t widths[TABLE_COLUMNS] = {0};
  for (int k = 0; columns[k]; k++) {
    widths[k] = strlen(columns[k]);
    EACH_AT (row, report, key) {
      const size_t width = strlen(cell(row, columns[k]).text);
      if (width > widths[k]) widths[k] = width;
    }
  }
  fputs(style(stdout, STYLE_BOLD), stdout);
  print_row(NULL, columns, widths);
  puts(style(stdout, STYLE_PLAIN));
  EACH_AT (row, report, key) {
    print_row(row, columns, widths);
    putchar('\n');
  }
}
