// Words and numbers as people write them. Nothing here depends on the locale.
#ifndef IR_READ_LITERAL_H
#define IR_READ_LITERAL_H

#include "base/text.h"

#include <stdbool.h>

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The length of the name, [A-Za-z_][A-Za-z0-9_]*, that `text` starts with.
size_t literal_name_length(const char *text);
// The same for a value's name, which may be as other compilers give them: `%0`, `input.1`,
// `/block/Add:0`. It may have `%` and `/` anywhere, and `.` and `:` after its first character.
size_t literal_value_name_length(const char *text);

// Whether `text` is one of the `words`, which have a space between them, in any case.
bool literal_is_among(const char *text, const char *words);

// Reads the unsigned integer that `*text` starts with, and moves past it: 12, 1_000, 0x1f, 0o17.
sw_status literal_integer(const char **text, uint64_t *value, Error *error);

// Whether all of `text` is a real that is not spelled as an integer: 2.0, -1e-6, .inf, NaN.
bool literal_real(const char *text, double *value);
bool literal_flag(const char *text, bool *value);

// The shortest spelling that any YAML reader takes for exactly this real.
void literal_write_real(Text *text, double value);

// Someone's text made fit for a message: in backquotes, short, and all printable ASCII.
typedef struct {
  char text[96];
} Quoted;
Quoted literal_quote(const char *text);
#define QUOTE(string) (literal_quote(string).text)

// Finds what a misspelt word may have meant: `Suggestion best = {.word = word};`.
typedef struct {
  const char *word, *nearest;
  int distance;
  char text[96];
} Suggestion;
void suggestion_consider(Suggestion *suggestion, const char *candidate);
// "; did you mean `x`?", or nothing.
const char *suggestion_text(Suggestion *suggestion);

#endif
