#include "codegen/codegen.h"

#include "base/table.h"
#include "codegen/helpers.h"
#include "codegen/printer.h"

// NVRTC's time grows with the square of the kernels in one unit, and each unit costs a start-up.
// At this length, about a hundred small kernels, neither counts.
enum { UNIT_BYTES = 128 << 10 };

// Printing leaves many short strings behind. They are given back, unless `kept` had to move.
static const char *print_into(Text *kept, const Kernel *kernel, const Code *code, bool nameless) {
  const Arena before = *kept->arena;
  const size_t capacity = kept->capacity;
  kept->length = 0;
  text_add(kept, print_kernel(kept->arena, kernel, code, nameless));
  if (kept->capacity == capacity) arena_rewind(kept->arena, &before);
  return kept->bytes;
}

// The first step whose kernel has this text, which is without names.
static int first_alike(Arena *arena, Table *texts, const char *text, int step) {
  const int earlier = table_find(texts, text, strlen(text));
  if (earlier >= 0) return earlier;
  table_set(arena, texts, text, strlen(text), step);
  return step;
}

// A comment always has a line to itself.
static void add_without_comments(Text *text, const char *lines) {
  for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
    if (strncmp(lines + strspn(lines, " "), "//", 2))
      text_add_bytes(text, lines, (size_t)(end + 1 - lines));
}

static const char *after(const char *helpers, const Text *kernels) {
  Text text = {.arena = kernels->arena};
  text_add(&text, helpers);
  text_add(&text, text_string(kernels));
  return text.bytes;
}

static Unit finished(Unit unit, const char *helpers, const Text *kernels) {
  return (Unit){after(helpers, kernels), helpers, unit.kernels};
}

Source print_cuda(Arena *arena, const Program *program, const Code *codes) {
  Source source = {.functions = NEW(arena, KernelFunction, program->steps.count)};
  Text whole = {.arena = arena}, kernels = {.arena = arena}, latest = {.arena = arena};
  Unit unit = {0};
  Table texts = {0};
  for (int step = 0; step < program->steps.count; step++) {
    if (program->steps.items[step].kind != STEP_KERNEL) continue;
    const Kernel *kernel = &program->steps.items[step].kernel;
    const Code *code = &codes[step];
    const int first =
        program->steps.count > 1
            ? first_alike(arena, &texts, print_into(&latest, kernel, code, true), step)
            : step;
    if (first != step) {
      source.functions[step] = source.functions[first];
      source.functions[step].code = code;
      continue;
    }
    if (kernels.length >= UNIT_BYTES) {
      PUSH(arena, source.units, finished(unit, print_helpers(arena, kernels.bytes), &kernels));
      unit = (Unit){0};
      kernels = (Text){.arena = arena};
    }
    source.functions[step] =
        (KernelFunction){kernel->name, source.units.count, code, unit.kernels.count};
    const char *text = print_into(&latest, kernel, code, false);
    if (whole.length) text_add(&whole, "\n");
    text_add(&whole, text);
    const size_t start = kernels.length;
    add_without_comments(&kernels, text);
    PUSH(arena, unit.kernels, arena_string(arena, kernels.bytes + start));
  }
  const char *helpers = print_helpers(arena, text_string(&whole));
  source.text = after(helpers, &whole);
  if (source.units.count) helpers = print_helpers(arena, text_string(&kernels));
  PUSH(arena, source.units, finished(unit, helpers, &kernels));
  return source;
}
