// Text for people: colour, sizes, and errors with their source line.
#ifndef CLI_REPORT_TERMINAL_H
#define CLI_REPORT_TERMINAL_H

#include "cli/failure.h"
#include "cli/files/host_tensor.h"

#include <stdio.h>

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_ERROR, STYLE_GOOD } Style;

bool is_terminal(FILE *stream);
// The escape sequence, or "" unless the stream is a terminal and NO_COLOR is unset or empty.
const char *style(FILE *stream, Style wanted);

// The length of the valid UTF-8 character that starts `size` bytes of text, or 0.
size_t character_length(const char *text, size_t size);
// Prints text from a file or an argument so that it cannot steer the terminal.
void print_plain(FILE *stream, const char *text);

Phrase bytes_phrase(double bytes); // "1.77 GB"
const char *plural(int64_t count); // "s" or ""

// The text that a failure's line and column refer to.
typedef struct {
  const char *name; // NULL if there is none
  const char *text;
  size_t size;
} Source;

// On standard error, as a compiler would.
void print_failure(const Failure *failure, const Source *source);

#endif
