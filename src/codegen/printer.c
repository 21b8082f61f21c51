#include "codegen/printer.h"

#include <inttypes.h>
#include <string.h>

static void indent(Printer *printer) {
  for (int level = 0; level < printer->depth; level++) text_add_bytes(printer->text, "  ", 2);
}

void line(Printer *printer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  indent(printer);
  text_vprintf(printer->text, format, arguments);
  text_add(printer->text, "\n");
  va_end(arguments);
}

void open_block(Printer *printer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  indent(printer);
  const size_t before = printer->text->length;
  text_vprintf(printer->text, format, arguments);
  text_add(printer->text, printer->text->length > before ? " {\n" : "{\n");
  printer->depth++;
  va_end(arguments);
}

void close_blocks(Printer *printer, int count) {
  for (; count > 0; count--) {
    printer->depth--;
    line(printer, "}");
  }
}

void open_unrolled(Printer *printer, const char *counter, int64_t count) {
  line(printer, "#pragma unroll");
  open_block(printer, "for (int %s = 0; %s < %" PRId64 "; %s++)", counter, counter, count, counter);
}

void forget_scope(Printer *printer) {
  memset((void *)printer->atoms, 0, (size_t)printer->nest->atoms.count * sizeof(char *));
  memset((void *)printer->values, 0, (size_t)printer->nest->body.values.count * sizeof(char *));
}

int open_unrolled_parts(Printer *printer, Mask unrolled) {
  forget_scope(printer);
  if (!unrolled) open_block(printer, "%s", "");
  for (int part = printer->nest->parts.count - 1; part >= 0; part--)
    if (has(unrolled, part))
      open_unrolled(printer, printer->nest->parts.items[part].name, part_size(printer->nest, part));
  return unrolled ? __builtin_popcountll(unrolled) : 1;
}

const char *type_name(sw_dtype dtype) { return dtype_name(dtype == SW_BOOL ? SW_U8 : dtype); }

const char *node_name(const Printer *printer, const Node *node) {
  return printer->nameless ? "" : node->name;
}

// Names from the graph get a prefix, since a node may be called `new` or `exp`.
const char *buffer_name(const Printer *printer, int buffer) {
  const IntVector *parameters = &printer->kernel->buffers;
  for (int at = 0; printer->nameless && at < parameters->count; at++)
    if (parameters->items[at] == buffer) return arena_printf(printer->arena, "parameter%d", at);
  const Buffer *named = &printer->program->buffers.items[buffer];
  const char *name = printer->graph->nodes.items[named->node].name;
  if (named->kind == BUFFER_TEMPORARY)
    return arena_printf(printer->arena, "temporary%d_%s", buffer, name);
  return arena_printf(printer->arena, "%s_%s", named->kind == BUFFER_OUTPUT ? "out" : "in", name);
}

const char *window_name(const Printer *printer, int window) {
  const Window *named = &printer->nest->windows.items[window];
  const Node *node =
      &printer->graph->nodes.items[printer->program->buffers.items[named->buffer].node];
  return arena_printf(printer->arena, "%s%d_%s", named->shared ? "tile" : "held", window,
                      node_name(printer, node));
}

sw_dtype window_dtype(const Printer *printer, const Window *window) {
  return printer->program->buffers.items[window->buffer].dtype;
}
