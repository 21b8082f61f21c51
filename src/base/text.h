// A growing string in an arena: `Text text = {.arena = arena};`.
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/arena.h"

#include <stdarg.h>

typedef struct {
  Arena *arena;
  char *bytes;
  size_t length, capacity;
} Text;

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const char *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
// "[2, 3, 4]"
void text_add_list(Text *text, const int64_t *numbers, int count);
// Never NULL.
const char *text_string(const Text *text);

const char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
// `text` with `_` for each character that cannot be part of a name in C.
const char *arena_identifier(Arena *arena, const char *text);

#endif
