// Moves between buffers and windows.
#include "base/integer.h"
#include "codegen/printer.h"

#include <inttypes.h>

typedef struct {
  Printer *printer;
  const Window *window;
  const char *name, *buffer;
  int bytes;               // of an element
  const char *first, *end; // of a clipped load's buffer
  bool ragged;             // an end of that buffer may lie inside a vector
} Mover;

void declare_window(Printer *printer, int index) {
  const Window *window = &printer->nest->windows.items[index];
  const sw_dtype dtype = window_dtype(printer, window);
  const char *name = window_name(printer, index), *type = type_name(dtype);
  if (window->shared)
    line(printer, "%s *const %s = (%s *)(shared + %d);", type, name, type, window->shared_offset);
  else if (window_is_packed(window))
    line(printer, "u32 %s[%d] = {0};", name, window->slots * dtype_size(dtype) / 4);
  else
    line(printer, "%s %s[%d] = {0};", type, name, window->slots);
}

// Defines `row`, `slot` and, for a store that is not whole vectors, `end`.
static void define_row(const Mover *mover) {
  Printer *printer = mover->printer;
  const Window *window = mover->window;
  const int bits = printer->nest->index_bits;
  const char *address = print_form(printer, &window->address, window->address_bits, true);
  line(printer, "const i%d row = %s;", window->address_bits, address);
  line(printer, "const int slot = %s;", print_form(printer, &window->slot, bits, false));
  if (window->writes && window->clipped)
    line(printer, "const int end = (int)clamp%d(%s, 0, %d);", bits,
         print_form(printer, &window->limit, bits, true), window->run);
  else if (window->writes && window->skewed)
    line(printer, "const int end = %d;", window->run);
}

static const char *inside_buffer(const Mover *mover) {
  return arena_printf(mover->printer->arena, "row + column >= %s && row + column + %d <= %s",
                      mover->first, mover->window->width, mover->end);
}

// The arguments that say which bytes of the vector lie in the buffer.
static const char *bytes_inside(const Mover *mover) {
  return arena_printf(mover->printer->arena,
                      "%d * ((i64)%s - row - column), %d * ((i64)%s - row - column)", mover->bytes,
                      mover->first, mover->bytes, mover->end);
}

static void print_element_move(const Mover *mover) {
  const Window *window = mover->window;
  const char *condition =
      !window->clipped ? ""
      : window->writes ? "if (column < end) "
                       : arena_printf(mover->printer->arena, "if (%s) ", inside_buffer(mover));
  if (window->writes)
    line(mover->printer, "%s%s[row + column] = %s[slot + column];", condition, mover->buffer,
         mover->name);
  else
    line(mover->printer, "%s%s[slot + column] = %s[row + column];", condition, mover->name,
         mover->buffer);
}

static void print_vector_move(const Mover *mover) {
  Printer *printer = mover->printer;
  const Window *window = mover->window;
  const int bytes = window->width * mover->bytes;
  const char *words =
      arena_printf(printer->arena, "%s + (slot + column) * %d / 4", mover->name, mover->bytes);
  const char *memory = arena_printf(printer->arena, "%s + (row + column)", mover->buffer);
  if (!window->clipped) {
    line(printer, "%s%d(%s, %s);", window->writes ? "store" : "load", bytes,
         window->writes ? memory : words, window->writes ? words : memory);
  } else if (window->writes) {
    line(printer, "if (column + %d <= end) store%d(%s, %s);", window->width, bytes, memory, words);
    line(printer, "else store_clipped(%s, %s, %d, %d * (end - column));", memory, words, bytes,
         mover->bytes);
  } else {
    line(printer, "if (%s) load%d(%s, %s);", inside_buffer(mover), bytes, words, memory);
    if (mover->ragged)
      line(printer, "else load_clipped(%s, %d, %s, %s);", words, bytes, memory,
           bytes_inside(mover));
  }
}

static void print_register_move(const Mover *mover) {
  Printer *printer = mover->printer;
  const Window *window = mover->window;
  Mask rows = 0;
  EACH (part, window->rows) rows |= bit(*part);
  int blocks = open_unrolled_parts(printer, rows);
  if (window->guards.count) {
    open_block(printer, "if (%s)", print_guards(printer, &window->guards));
    blocks++;
  }
  define_row(mover);
  if (window->run > window->width) {
    line(printer, "#pragma unroll");
    open_block(printer, "for (int column = 0; column < %d; column += %d)", window->run,
               window->width);
    blocks++;
  } else {
    line(printer, "const int column = 0;");
  }
  (window_is_packed(window) ? print_vector_move : print_element_move)(mover);
  close_blocks(printer, blocks);
}

// Opens a loop that spreads `per_row` items of every row over the block. Defines `item`, within the
// row, and `wanted`.
static void open_shared_items(const Mover *mover, int per_row) {
  Printer *printer = mover->printer;
  const int threads = printer->nest->threads;
  int64_t items = per_row;
  EACH (part, mover->window->rows) items *= part_size(printer->nest, *part);
  forget_scope(printer);
  open_unrolled(printer, "turn", ceiling_divide(items, threads));
  line(printer, "const u32 number = %d * turn + threadIdx.x;", threads);
  line(printer, "const int item = number %% %d;", per_row);
  if (mover->window->rows.count) line(printer, "u32 rest = number / %d;", per_row);
  print_decode(printer, &mover->window->rows, ceiling_divide(round_up(items, threads), per_row), 32,
               false);
  const char *guards = print_guards(printer, &mover->window->guards);
  if (items % threads)
    line(printer, "const int wanted = number < %" PRId64 "%s%s;", items, *guards ? " && " : "",
         guards);
  else
    line(printer, "const int wanted = %s;", *guards ? guards : "1");
  define_row(mover);
}

static void print_shared_fill(const Mover *mover, const char *tile, const char *memory) {
  Printer *printer = mover->printer;
  const Window *window = mover->window;
  Text wanted = {.arena = printer->arena};
  text_add(&wanted, "wanted");
  open_shared_items(
      mover,
      (int)ceiling_divide(window->run + (window->skewed ? window->width - 1 : 0), window->width));
  if (window->skewed) {
    line(printer, "const int column = %d * item - ((int)row & %d);", window->width,
         window->width - 1);
    text_printf(&wanted, " && column < %d", window->run);
  } else {
    line(printer, "const int column = %d * item;", window->width);
  }
  if (!window->clipped) {
    line(printer, "stage(%s, %s, %s);", wanted.bytes, tile, memory);
  } else {
    line(printer, "const int inside = %s;", inside_buffer(mover));
    line(printer, "stage(%s && inside, %s, %s);", wanted.bytes, tile, memory);
    if (mover->ragged)
      line(printer, "if (%s && !inside) stage_clipped(%s, %s, %s);", wanted.bytes, tile, memory,
           bytes_inside(mover));
  }
  close_blocks(printer, 1);
}

// Whole vectors first; then, in a ragged row, what lies before the first of them and after the
// last.
static void print_shared_drain(const Mover *mover, const char *tile, const char *memory) {
  Printer *printer = mover->printer;
  const Window *window = mover->window;
  const int mask = window->width - 1;
  const bool ragged = window->skewed || window->clipped;
  open_shared_items(mover, window->run / window->width);
  if (window->skewed)
    line(printer, "const int column = %d * item + ((int)-row & %d);", window->width, mask);
  else
    line(printer, "const int column = %d * item;", window->width);
  if (ragged)
    line(printer, "if (wanted && column + %d <= end) copy16(%s, %s);", window->width, memory, tile);
  else
    line(printer, "if (wanted) copy16(%s, %s);", memory, tile);
  close_blocks(printer, 1);
  if (!ragged) return;
  open_shared_items(mover, window->width);
  line(printer, "const int head = (int)-row & %d, tail = end - ((int)(row + end) & %d) + item;",
       mask, mask);
  line(printer, "if (wanted && item < head && item < end) %s[row + item] = %s[slot + item];",
       mover->buffer, mover->name);
  line(printer,
       "if (wanted && tail >= head + item && tail < end) %s[row + tail] = %s[slot + tail];",
       mover->buffer, mover->name);
  close_blocks(printer, 1);
}

static void print_shared_move(const Mover *mover) {
  Arena *arena = mover->printer->arena;
  (mover->window->writes ? print_shared_drain : print_shared_fill)(
      mover, arena_printf(arena, "%s + (slot + column)", mover->name),
      arena_printf(arena, "%s + (row + column)", mover->buffer));
}

void print_move(Printer *printer, int index) {
  const Window *window = &printer->nest->windows.items[index];
  const Buffer *buffer = &printer->program->buffers.items[window->buffer];
  Mover mover = {.printer = printer,
                 .window = window,
                 .name = window_name(printer, index),
                 .buffer = buffer_name(printer, window->buffer),
                 .bytes = dtype_size(buffer->dtype)};
  if (window->clipped && !window->writes) {
    const bool wide = window->address_bits == 64 || buffer->extent > INT32_MAX - VECTOR_BYTES;
    mover.ragged = buffer_phase(buffer) || buffer->extent % window->width || printer->share_sizes;
    const char *extent = print_number(printer, &buffer->extent, wide ? 64 : 32);
    mover.first = arena_printf(printer->arena, "%d", buffer_phase(buffer));
    mover.end = buffer_phase(buffer)
                    ? arena_printf(printer->arena, "%d + %s", buffer_phase(buffer), extent)
                    : extent;
  }
  // The formula holds sizes, which a shared kernel's text must not.
  if (!printer->share_sizes && !printer->nameless)
    line(printer, "// %s",
         describe_window(printer->arena, printer->graph, printer->program, printer->nest, index));
  (window->shared ? print_shared_move : print_register_move)(&mover);
}
