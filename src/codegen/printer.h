// What the parts of the code generator share. Functions that return a string give an expression,
// and first print whatever definitions it needs in the current scope.
#ifndef CODEGEN_PRINTER_H
#define CODEGEN_PRINTER_H

#include "base/table.h"
#include "base/text.h"
#include "inspect/describe.h"

typedef struct {
  Arena *arena;
  Text *text;
  int depth;
  const Graph *graph;
  const Program *program;
  Kernel *kernel;
  bool share_sizes;
  bool nameless; // leave out all that differs between kernels that do the same
  Table numbers; // from the address of a number in the IR to its place in Kernel.numbers

  const Nest *nest;
  bool at_real_points;          // the scope is a pass, whose guards keep out stale data
  const char **atoms, **values; // their expressions in this scope, or NULL
} Printer;

// printer.c
void line(Printer *printer, const char *format, ...) PRINTF_LIKE(2, 3);
// Prints the line and " {".
void open_block(Printer *printer, const char *format, ...) PRINTF_LIKE(2, 3);
void close_blocks(Printer *printer, int count);
void open_unrolled(Printer *printer, const char *counter, int64_t count);
// Opens a loop for each part, and a fresh scope inside. Returns how many blocks that is.
int open_unrolled_parts(Printer *printer, Mask unrolled);
void forget_scope(Printer *printer);
const char *type_name(sw_dtype dtype);
const char *node_name(const Printer *printer, const Node *node);
const char *buffer_name(const Printer *printer, int buffer);
const char *window_name(const Printer *printer, int window);
sw_dtype window_dtype(const Printer *printer, const Window *window);
// Whether it is an array of 32-bit words rather than of elements.
static inline bool window_is_packed(const Window *window) {
  return !window->shared && window->width > 1;
}

// indices.c. A `place` is where a number lies in the IR; it may become a kernel argument.
const char *print_number(Printer *printer, const int64_t *place, int bits);
// The numbers of a `varying` form may become kernel arguments.
const char *print_form(Printer *printer, const Form *form, int bits, bool varying);
// "" if there are none.
const char *print_guards(Printer *printer, const Guards *guards);
// Defines `parts` as the digits of the unsigned variable `rest`, which is below `count`.
void print_decode(Printer *printer, const IntVector *parts, int64_t count, int bits, bool varying);

// values.c
const char *print_value(Printer *printer, int index, sw_dtype dtype);
// One term of a reduction, in its computing type.
const char *print_term(Printer *printer, const Value *value);
const char *accumulator_name(const Printer *printer, int value);
// Its element for the current lanes.
const char *print_accumulator(Printer *printer, int value);
void print_store(Printer *printer, const Store *store);

// arithmetic.c
const char *spell_function(Arena *arena, Function function, sw_dtype computing,
                           const char *const *operands);
const char *spell_cast(Arena *arena, sw_dtype to, sw_dtype from, const char *operand);
const char *spell_number(Arena *arena, sw_dtype dtype, Number number);
const char *spell_bits(Arena *arena, sw_dtype dtype, const char *operand);
const char *spell_from_bits(Arena *arena, sw_dtype dtype, const char *operand);

// windows.c
void declare_window(Printer *printer, int index);
void print_move(Printer *printer, int index);

// helpers.c: appends the prelude's types, and those of its helpers that `kernels` needs.
void print_helpers(Text *text, const char *kernels);

#endif
