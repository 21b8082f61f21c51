#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Makes room for `more` bytes and the terminator.
static void reserve(Text *text, size_t more) {
  if (text->length + more < text->capacity) return;
  const size_t capacity = 2 * text->capacity + more + 1;
  char *bytes = NEW(text->arena, char, capacity);
  if (text->length) memcpy(bytes, text->bytes, text->length);
  text->bytes = bytes;
  text->capacity = capacity;
}

void text_add_bytes(Text *text, const char *bytes, size_t length) {
  reserve(text, length);
  if (length) memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
  text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string) { text_add_bytes(text, string, strlen(string)); }

void text_vprintf(Text *text, const char *format, va_list arguments) {
  // Most pieces are short, and are then formatted only once.
  char piece[256];
  va_list again;
  va_copy(again, arguments);
  const int length = vsnprintf(piece, sizeof piece, format, again);
  va_end(again);
  if (length < (int)sizeof piece) {
    text_add_bytes(text, piece, length < 0 ? 0 : (size_t)length);
    return;
  }
  reserve(text, (size_t)length);
  (void)vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
  text->length += (size_t)length;
}

void text_printf(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(text, format, arguments);
  va_end(arguments);
}

void text_add_list(Text *text, const int64_t *numbers, int count) {
  text_add(text, "[");
  for (int at = 0; at < count; at++) text_printf(text, "%s%" PRId64, at ? ", " : "", numbers[at]);
  text_add(text, "]");
}

const char *text_string(const Text *text) { return text->bytes ? text->bytes : ""; }

const char *arena_identifier(Arena *arena, const char *text) {
  static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  char *copy = arena_string(arena, text);
  for (char *at = copy; *(at += strspn(at, allowed));) *at = '_';
  return copy;
}

const char *arena_printf(Arena *arena, const char *format, ...) {
  Text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&text, format, arguments);
  va_end(arguments);
  return text_string(&text);
}
