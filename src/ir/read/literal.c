#include "ir/read/literal.h"

#include "base/integer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }
static bool is_letter(char c) { return (lower(c) >= 'a' && lower(c) <= 'z') || c == '_'; }

size_t literal_name_length(const char *text) {
  size_t length = 0;
  while (is_letter(text[length]) || (length && is_digit(text[length]))) length++;
  return length;
}

size_t literal_value_name_length(const char *text) {
  size_t length = 0;
  while (is_letter(text[length]) ||
         (text[length] && strchr(length ? "%/.:0123456789" : "%/", text[length])))
    length++;
  return length;
}

bool literal_is_among(const char *text, const char *words) {
  while (*words) {
    const size_t length = strcspn(words, " ");
    size_t same = 0;
    while (same < length && lower(text[same]) == lower(words[same])) same++;
    if (same == length && !text[length]) return true;
    words += length + (words[length] == ' ');
  }
  return false;
}

static unsigned digit_value(char c) {
  if (is_digit(c)) return (unsigned)(c - '0');
  return lower(c) >= 'a' && lower(c) <= 'f' ? (unsigned)(lower(c) - 'a' + 10) : 16;
}

sw_status literal_integer(const char **text, uint64_t *value, Error *error) {
  const char *at = *text;
  unsigned radix = 10;
  if (at[0] == '0' && (is_digit(at[1]) || at[1] == '_'))
    return fail(error, SW_PARSE,
                "%s has a leading zero, so it could be octal, or part of a number with commas; "
                "write it in plain decimal",
                QUOTE(at));
  if (at[0] == '0' && at[1] == 'x' && digit_value(at[2]) < 16) radix = 16;
  if (at[0] == '0' && at[1] == 'o' && digit_value(at[2]) < 8) radix = 8;
  if (radix != 10) at += 2;
  for (*value = 0; digit_value(*at) < radix; at++) {
    if (__builtin_mul_overflow(*value, radix, value) ||
        __builtin_add_overflow(*value, digit_value(*at), value) || *value > (uint64_t)INT64_MAX + 1)
      return fail(error, SW_LIMIT, "%s does not fit in 63 bits", QUOTE(*text));
    if (at[1] == '_' && digit_value(at[2]) < radix) at++;
  }
  *text = at;
  return SW_OK;
}

enum { MAX_REAL_DIGITS = 800 };

// Appends the digits at `*text` to `digits`, and gives their number.
static int take_digits(const char **text, char *digits, int *count) {
  const int before = *count;
  for (; is_digit(**text) && *count < MAX_REAL_DIGITS; ++*text) {
    digits[(*count)++] = **text;
    if ((*text)[1] == '_' && is_digit((*text)[2])) ++*text;
  }
  return *count - before;
}

bool literal_real(const char *text, double *value) {
  const double sign = *text == '-' ? -1 : 1;
  text += *text == '-' || *text == '+';
  if (!is_digit(*text) && literal_is_among(text, ".inf inf infinity .nan nan")) {
    *value = literal_is_among(text, ".nan nan") ? NAN : sign * INFINITY;
    return true;
  }
  // strtod would want the locale's decimal point, so it is given none: 1.25e3 becomes 125e1.
  char digits[MAX_REAL_DIGITS + 16];
  int count = 0, decimals = 0, exponent = 0;
  take_digits(&text, digits, &count);
  const bool has_point = *text == '.';
  if (has_point) {
    text++;
    decimals = take_digits(&text, digits, &count);
  }
  if (!count || (!has_point && lower(*text) != 'e')) return false;
  if (lower(*text) == 'e') {
    const bool negative = *++text == '-';
    text += *text == '-' || *text == '+';
    if (!is_digit(*text)) return false;
    for (; is_digit(*text); text++) exponent = (int)minimum(10 * exponent + *text - '0', 100000);
    if (negative) exponent = -exponent;
  }
  if (*text) return false;
  (void)snprintf(digits + count, 16, "e%d", exponent - decimals);
  *value = sign * strtod(digits, NULL);
  return true;
}

bool literal_flag(const char *text, bool *value) {
  *value = literal_is_among(text, "true yes on 1");
  return *value || literal_is_among(text, "false no off 0");
}

// `value` to so many digits, and always with a point, whatever the locale prints for one.
static void spell_real(char *spelling, size_t size, double value, int precision) {
  char printed[48];
  (void)snprintf(printed, sizeof printed, "%.*g", precision, value);
  const int whole = (int)strspn(printed, "-0123456789");
  const char *rest = printed + whole + strcspn(printed + whole, "0123456789e");
  (void)snprintf(spelling, size, "%.*s.%s%s", whole, printed, is_digit(*rest) ? "" : "0", rest);
}

void literal_write_real(Text *text, double value) {
  if (!isfinite(value)) {
    text_add(text, isnan(value) ? ".nan" : value < 0 ? "-.inf" : ".inf");
    return;
  }
  char spelling[128];
  for (int precision = 15; precision <= 17; precision++) {
    double back;
    spell_real(spelling, sizeof spelling, value, precision);
    if (literal_real(spelling, &back) && back == value) break;
  }
  text_add(text, spelling);
}

Quoted literal_quote(const char *text) {
  Quoted quoted = {"`"};
  size_t length = 1;
  for (; *text && length < sizeof quoted.text - 12; text++) {
    const unsigned char byte = (unsigned char)*text;
    const char *const format = byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x";
    length += (size_t)snprintf(quoted.text + length, 5, format, byte);
  }
  (void)snprintf(quoted.text + length, 5, "%s`", *text ? "..." : "");
  return quoted;
}

enum { LONGEST_SUGGESTION = 64 };

// Edits that turn `a` into `b`, a swap of neighbours being one and case being free; or any number
// past `most`.
static int edit_distance(const char *a, const char *b, int most) {
  const int a_length = (int)strnlen(a, LONGEST_SUGGESTION);
  const int b_length = (int)strnlen(b, LONGEST_SUGGESTION);
  if (a[a_length] || b[b_length] || abs(a_length - b_length) > most) return most + 1;
  int64_t rows[3][LONGEST_SUGGESTION + 1] = {0};
  for (int j = 0; j <= b_length; j++) rows[0][j] = j;
  for (int i = 1; i <= a_length; i++) {
    int64_t *row = rows[i % 3], least = i;
    const int64_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    row[0] = i;
    for (int j = 1; j <= b_length; j++) {
      row[j] = minimum(minimum(row[j - 1], above[j]) + 1,
                       above[j - 1] + (lower(a[i - 1]) != lower(b[j - 1])));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = minimum(row[j], two_above[j - 2] + 1);
      least = minimum(least, row[j]);
    }
    if (least > most) return most + 1;
  }
  return (int)rows[a_length % 3][b_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
  const int most =
      suggestion->nearest ? suggestion->distance - 1 : (int)strnlen(suggestion->word, 9) / 3;
  const int distance = edit_distance(suggestion->word, candidate, most);
  if (distance > most) return;
  suggestion->nearest = candidate;
  suggestion->distance = distance;
}

const char *suggestion_text(Suggestion *suggestion) {
  if (!suggestion->nearest) return "";
  (void)snprintf(suggestion->text, sizeof suggestion->text, "; did you mean `%s`?",
                 suggestion->nearest);
  return suggestion->text;
}
