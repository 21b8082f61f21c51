// prelude.h and functions.h are text, not headers. The first has the types, and helpers that wrap
// one instruction or convert a number. The second has the pointwise arithmetic that is too long for
// a function's row. Neither works out an address.
//
// The first paragraph is always printed. Each later one defines one helper, which may use those
// before it, and is printed only if it is called.
#include "codegen/helpers.h"

#include "base/table.h"
#include "base/vector.h"

#include <string.h>

static const char prelude[] = {
#include "embedded/codegen/prelude.h.inc"
};
static const char functions[] = {
#include "embedded/codegen/functions.h.inc"
};

typedef struct {
  const char *text;
  size_t length;
  bool needed;
} Helper;

static bool is_name_character(char character) {
  return character == '_' || (character >= '0' && character <= '9') ||
         ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

// The length of the name that ends at `bracket`.
static size_t name_before(const char *start, const char *bracket) {
  const char *name = bracket;
  while (name > start && is_name_character(name[-1])) name--;
  return (size_t)(bracket - name);
}

static void mark_calls(const Table *names, Helper *helpers, const char *text, size_t length) {
  for (const char *at = text; (at = memchr(at, '(', length - (size_t)(at - text))); at++) {
    const size_t name = name_before(text, at);
    const int helper = name ? table_find(names, at - name, name) : -1;
    if (helper >= 0) helpers[helper].needed = true;
  }
}

typedef struct {
  VECTOR(Helper) all;
  Table names;
} Helpers;

static void add_paragraphs(Arena *arena, Helpers *helpers, const char *file) {
  for (const char *start = file, *end; start; start = end ? end + 2 : NULL) {
    end = strstr(start, "\n\n");
    const size_t length = end ? (size_t)(end + 1 - start) : strlen(start);
    const int index = PUSH(arena, helpers->all, (Helper){start, length, start == prelude});
    if (!index) continue;
    const char *bracket = strchr(strstr(start, "SW_DEVICE"), '(');
    const size_t name = name_before(start, bracket);
    table_set(arena, &helpers->names, bracket - name, name, index);
  }
}

const char *print_helpers(Arena *arena, const char *kernels) {
  Helpers helpers = {0};
  add_paragraphs(arena, &helpers, prelude);
  add_paragraphs(arena, &helpers, functions);
  Helper *all = helpers.all.items;
  mark_calls(&helpers.names, all, kernels, strlen(kernels));
  for (int index = helpers.all.count - 1; index > 0; index--)
    if (all[index].needed) mark_calls(&helpers.names, all, all[index].text, all[index].length);
  Text text = {.arena = arena};
  EACH (helper, helpers.all) {
    if (!helper->needed) continue;
    text_add_bytes(&text, helper->text, helper->length);
    text_add(&text, "\n");
  }
  return text.bytes;
}
