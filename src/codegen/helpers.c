// These five files are text, not headers. None works out an address.
//
//   prelude.h    the types, and helpers that wrap one instruction or convert a number
//   functions.h  the pointwise arithmetic that is too long for a function's row
//   narrow.h     functions that take and give 16-bit reals
//   compounds.h  the arithmetic of compound totals
//   atomics.h    stores that join their value to the one in memory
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
static const char narrow[] = {
#include "embedded/codegen/narrow.h.inc"
};
static const char compounds[] = {
#include "embedded/codegen/compounds.h.inc"
};
static const char atomics[] = {
#include "embedded/codegen/atomics.h.inc"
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
  const char *file_end = file + strlen(file);
  for (const char *start = file, *end; start; start = end ? end + 2 : NULL) {
    // Not strstr, for which AddressSanitizer measures the rest of the file each time.
    end = memmem(start, (size_t)(file_end - start), "\n\n", 2);
    const size_t length = (size_t)((end ? end + 1 : file_end) - start);
    const int index = PUSH(arena, helpers->all, (Helper){start, length, start == prelude});
    if (!index) continue;
    const char *bracket = strchr(memmem(start, length, "SW_DEVICE", strlen("SW_DEVICE")), '(');
    const size_t name = name_before(start, bracket);
    table_set(arena, &helpers->names, bracket - name, name, index);
  }
}

const char *print_helpers(Arena *arena, const char *kernels) {
  Helpers helpers = {0};
  add_paragraphs(arena, &helpers, prelude);
  add_paragraphs(arena, &helpers, functions);
  add_paragraphs(arena, &helpers, narrow);
  add_paragraphs(arena, &helpers, compounds);
  add_paragraphs(arena, &helpers, atomics);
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
