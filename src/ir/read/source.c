#include "ir/read/source.h"

#include "ir/read/description.h"

#include <stdio.h>
#include <string.h>

// libyaml takes time quadratic in their number, and no graph needs one.
enum { MAX_TAG_DIRECTIVES = 16 };

// Text is read in code units, of which only the ASCII ones matter here.
static size_t unit_width(const Source *source) { return source->encoding ? 2 : 1; }

static unsigned unit_at(const Source *source, size_t at) {
  if (!source->encoding) return at < source->length ? source->bytes[at] : 0;
  if (at >= source->length / 2) return 0;
  const unsigned first = source->bytes[2 * at], second = source->bytes[2 * at + 1];
  return source->encoding == ENCODING_UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static bool has_at(const Source *source, size_t at, const char *word) {
  for (; *word; word++)
    if (unit_at(source, at++) != (unsigned char)*word) return false;
  return true;
}

typedef struct {
  Arena *arena;
  Source *source;
  unsigned char *copy; // made at the first change
} Editor;

static void replace(Editor *editor, size_t at, char c) {
  Source *source = editor->source;
  if (!editor->copy)
    source->bytes = editor->copy = arena_copy(editor->arena, source->bytes, source->length, 1);
  editor->copy[at * unit_width(source) + (source->encoding == ENCODING_UTF16_BIG)] =
      (unsigned char)c;
}

// The parenthesis that closes the one at `open`, or 0. It gives up at a colon, where the next
// search would start, so that all of them together take linear time.
static size_t find_close(const Source *source, size_t open, bool *has_comma) {
  *has_comma = false;
  for (size_t at = open, depth = 0;; at++) {
    const unsigned unit = unit_at(source, at);
    if (!unit || unit == ':' || unit == '#') return 0;
    *has_comma |= unit == ',' && depth == 1;
    depth += unit == '(';
    if (unit == ')' && !--depth) return at;
  }
}

static void rewrite_value(Editor *editor, size_t start) {
  static const char wrapper[] = "torch.Size([";
  const Source *source = editor->source;
  while (unit_at(source, start) == ' ') start++;
  const bool wrapped = has_at(source, start, wrapper);
  const size_t open = wrapped ? start + sizeof wrapper - 3 : start;
  bool has_comma;
  const size_t close = unit_at(source, open) == '(' ? find_close(source, open, &has_comma) : 0;
  if (!close) return;
  if (wrapped) {
    for (size_t at = start; at <= open; at++) replace(editor, at, ' ');
    replace(editor, close, ' ');
  } else if (has_comma || close == open + 1) {
    replace(editor, open, '[');
    replace(editor, close, ']');
  }
}

// libyaml refuses a tab that starts a line outside brackets. It indents nothing there if the line
// is blank, holds a comment or opens a JSON object.
static void rewrite_tabs(Editor *editor, size_t start) {
  size_t end = start;
  unsigned unit;
  while ((unit = unit_at(editor->source, end)) == ' ' || unit == '\t') end++;
  if (unit && unit != '\n' && unit != '\r' && unit != '#' && unit != '{') return;
  for (size_t at = start; at < end; at++)
    if (unit_at(editor->source, at) == '\t') replace(editor, at, ' ');
}

static sw_status find_encoding(Source *source, Error *error) {
  unsigned char head[4] = {1, 1, 1, 1};
  memcpy(head, source->bytes, source->length < 4 ? source->length : 4);
  if (!memcmp(head, "\xff\xfe\0\0", 4) || !memcmp(head, "\0\0\xfe\xff", 4))
    return fail_at(error, SW_PARSE, NULL, (Position){1, 1}, "the file is UTF-32; save it as UTF-8");
  size_t mark = memcmp(head, "\xef\xbb\xbf", 3) ? 0 : 3;
  if (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2)) mark = 2;
  if (mark == 2 ? head[0] == 0xff : head[0] && !head[1]) source->encoding = ENCODING_UTF16_LITTLE;
  if (mark == 2 ? head[0] == 0xfe : !head[0] && head[1]) source->encoding = ENCODING_UTF16_BIG;
  source->bytes += mark;
  source->length -= mark;
  return SW_OK;
}

sw_status source_prepare(Arena *arena, const char *text, size_t length, Source *source,
                         Error *error) {
  if (length > MAX_FILE_BYTES)
    return fail(error, SW_LIMIT, "a graph file may hold %d MiB", MAX_FILE_BYTES >> 20);
  *source = (Source){(const unsigned char *)(length ? text : ""), length, ENCODING_UTF8};
  TRY(find_encoding(source, error));
  Editor editor = {arena, source, NULL};
  int directives = 0;
  rewrite_tabs(&editor, 0);
  for (size_t at = 0, count = source->length / unit_width(source); at < count; at++) {
    const unsigned unit = unit_at(source, at);
    if (unit == '\n' || unit == '\r') rewrite_tabs(&editor, at + 1);
    if (unit == ':') rewrite_value(&editor, at + 1);
    if (unit == '%' && has_at(source, at, "%TAG") && ++directives > MAX_TAG_DIRECTIVES)
      return fail_at(error, SW_LIMIT, NULL, source_position(source, at * unit_width(source)),
                     "a graph file may have %d %%TAG directives", MAX_TAG_DIRECTIVES);
  }
  return SW_OK;
}

Position source_position(const Source *source, size_t offset) {
  Position position = {1, 1};
  for (size_t at = 0; at < offset / unit_width(source); at++) {
    const unsigned unit = unit_at(source, at);
    const bool continues = source->encoding ? (unit & 0xfc00) == 0xdc00 : (unit & 0xc0) == 0x80;
    position.column += !continues;
    if (unit == '\n' || (unit == '\r' && unit_at(source, at + 1) != '\n'))
      position = (Position){position.line + 1, 1};
  }
  return position;
}

void source_explain(const char *text, size_t length, Error *error) {
  Source source = {(const unsigned char *)text, length, ENCODING_UTF8};
  Error ignored;
  if (!length || find_encoding(&source, &ignored) != SW_OK) return;
  bool in_comment = false;
  for (size_t at = 0, count = source.length / unit_width(&source); at < count; at++) {
    const unsigned unit = unit_at(&source, at);
    in_comment = (in_comment || unit == '#') && unit != '\n' && unit != '\r';
    if (in_comment || (unit < 0x80 && !has_at(&source, at, "```"))) continue;
    const Position position = source_position(&source, at * unit_width(&source));
    const size_t used = strlen(error->message);
    (void)snprintf(error->message + used, sizeof error->message - used,
                   "\nline %d, column %d has %s", position.line, position.column,
                   unit == '`' ? "a Markdown fence; remove it"
                               : "a character that is not ASCII, such as a no-break space, a "
                                 "curly quote or a long dash; type it again");
    return;
  }
}
