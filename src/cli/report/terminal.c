#include "cli/report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXCERPT_COLUMNS = 160 };

bool is_terminal(FILE *stream) {
  const char *kind = getenv("TERM");
  return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

const char *style(FILE *stream, Style wanted) {
  static const char *const sequences[] = {
      [STYLE_PLAIN] = "\033[0m",    [STYLE_BOLD] = "\033[1m",    [STYLE_FAINT] = "\033[2m",
      [STYLE_ERROR] = "\033[1;31m", [STYLE_GOOD] = "\033[1;32m",
  };
  const char *refusal = getenv("NO_COLOR");
  return is_terminal(stream) && !(refusal && *refusal) ? sequences[wanted] : "";
}

size_t character_length(const char *text, size_t size) {
  const unsigned char *bytes = (const unsigned char *)text;
  if (bytes[0] < 0x80) return 1;
  const size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
  if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > size) return 0;
  uint32_t point = bytes[0] & (0x7fU >> length);
  for (size_t k = 1; k < length; k++) {
    if ((bytes[k] & 0xc0) != 0x80) return 0;
    point = point << 6 | (bytes[k] & 0x3fU);
  }
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = point >= 0xd800 && point < 0xe000;
  return point < least[length] || point > 0x10ffff || surrogate ? 0 : length;
}

// Prints one character, or "?" for a control or a stray byte, and gives the bytes that it took.
static size_t print_character(FILE *stream, const char *text, size_t size) {
  const unsigned char *bytes = (const unsigned char *)text;
  const size_t length = character_length(text, size);
  const bool control = (bytes[0] < ' ' && bytes[0] != '\n') || bytes[0] == 0x7f ||
                       (length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0);
  if (length == 0 || control)
    fputc(bytes[0] == '\t' ? ' ' : '?', stream);
  else
    fwrite(text, 1, length, stream);
  return length ? length : 1;
}

void print_plain(FILE *stream, const char *text) {
  for (const char *end = text + strlen(text); text < end;)
    text += print_character(stream, text, (size_t)(end - text));
}

Phrase bytes_phrase(double bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++) bytes /= 1000;
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text, "%.3g %s", bytes, units[unit]);
  return phrase;
}

const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

// Columns count characters, whatever the encoding.
typedef struct {
  const char *at, *end;
  int wide; // 0 for UTF-8; for UTF-16, 1 + the place of the low byte in a unit
} Reader;

static Reader start_reading(const Source *source) {
  Reader reader = {source->text, source->text + source->size, 0};
  if (source->size >= 3 && memcmp(reader.at, "\xef\xbb\xbf", 3) == 0) reader.at += 3;
  if (source->size >= 2 && memcmp(source->text, "\xff\xfe", 2) == 0) reader.wide = 1;
  if (source->size >= 2 && memcmp(source->text, "\xfe\xff", 2) == 0) reader.wide = 2;
  if (reader.wide) reader = (Reader){reader.at + 2, reader.end - source->size % 2, reader.wide};
  return reader;
}

// The next character if it is ASCII, else some other byte. The end reads as a line break.
static char peek(const Reader *reader) {
  if (reader->at == reader->end) return '\n';
  if (!reader->wide) return *reader->at;
  return (char)(reader->at[2 - reader->wide] ? '\x80' : reader->at[reader->wide - 1]);
}

static void advance(Reader *reader) {
  if (reader->at == reader->end) return;
  const size_t length =
      reader->wide ? 2 : character_length(reader->at, (size_t)(reader->end - reader->at));
  reader->at += length ? length : 1;
}

static bool at_line_end(const Reader *reader) {
  return peek(reader) == '\n' || peek(reader) == '\r';
}

static void print_excerpt(const Failure *failure, const Source *source) {
  Reader reader = start_reading(source);
  for (int line = 1; line < failure->line && reader.at < reader.end; line++) {
    while (!at_line_end(&reader)) advance(&reader);
    const bool carriage_return = peek(&reader) == '\r';
    advance(&reader);
    if (carriage_return && peek(&reader) == '\n') advance(&reader);
  }
  if (reader.at == reader.end) return;
  // A graph written as JSON may be one long line.
  const int skipped = failure->column > EXCERPT_COLUMNS ? failure->column - EXCERPT_COLUMNS / 2 : 0;
  for (int k = 0; k < skipped && !at_line_end(&reader); k++) advance(&reader);
  const int margin = fprintf(stderr, "%5d", failure->line);
  fprintf(stderr, " | %s", skipped ? "..." : "");
  for (int k = 0; k < EXCERPT_COLUMNS && !at_line_end(&reader); k++, advance(&reader)) {
    const char narrow = peek(&reader);
    if (reader.wide)
      print_character(stderr, &narrow, 1);
    else
      print_character(stderr, reader.at, (size_t)(reader.end - reader.at));
  }
  const int indent = failure->column > 0 ? failure->column - 1 - skipped + (skipped ? 3 : 0) : 0;
  fprintf(stderr, "%s\n%*s | %*s%s^%s\n", at_line_end(&reader) ? "" : "...", margin, "", indent, "",
          style(stderr, STYLE_GOOD), style(stderr, STYLE_PLAIN));
}

void print_failure(const Failure *failure, const Source *source) {
  const bool placed = source->name && failure->line > 0;
  const bool of_source = source->name && !failure->usage && failure->status != SW_ENVIRONMENT;
  fputs(style(stderr, STYLE_BOLD), stderr);
  print_plain(stderr, placed || of_source ? source->name : "stridewise");
  if (placed) fprintf(stderr, ":%d:%d", failure->line, failure->column);
  fprintf(stderr, ": %serror[%s]:%s ", style(stderr, STYLE_ERROR), failure_code(failure),
          style(stderr, STYLE_PLAIN));
  print_plain(stderr, failure->message);
  fputc('\n', stderr);
  if (placed) print_excerpt(failure, source);
}
