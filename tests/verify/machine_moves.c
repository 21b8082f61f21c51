// Moves between buffers and windows, as a nest defines them.
#include "base/integer.h"
#include "machine.h"

typedef struct {
  Machine *machine;
  const Window *window;
  const Buffer *buffer;
  int index, bytes;
  int64_t row, slot, end;
} Move;

static void define_row(Move *move) {
  Machine *machine = move->machine;
  const Window *window = move->window;
  move->row = form_value(machine, window->address, window->address_bits);
  move->slot = form_value(machine, window->slot, 32);
  move->end = window->run;
  if (window->writes && window->clipped)
    move->end = minimum(maximum(form_value(machine, window->limit, machine->nest->index_bits), 0),
                        window->run);
}

static void move_element(const Move *move, int64_t column) {
  Machine *machine = move->machine;
  const Window *window = move->window;
  const int64_t address = fit(machine, move->row + column, window->address_bits);
  const int64_t slot = move->slot + column;
  if (window->writes) {
    memory_store(machine, window->buffer, address, window->function,
                 window_read(machine, move->index, slot));
    return;
  }
  const int64_t element = address - buffer_phase(move->buffer);
  if (window->clipped && (element < 0 || element >= move->buffer->extent)) return;
  const Token token = memory_read(machine, window->buffer, address);
  window_write(machine, move->index, slot, window->shared ? JUNK : token);
  if (window->shared)
    PUSH(&machine->block_arena, machine->landings,
         (Landing){window->shared_offset + slot * move->bytes, move->bytes, token});
}

// A store takes only the elements before its row's end.
static void move_vector(const Move *move, int64_t column) {
  Machine *machine = move->machine;
  const Window *window = move->window;
  const int bytes = window->width * move->bytes;
  const int64_t in_window =
      (move->slot + column) * move->bytes + (window->shared ? window->shared_offset : 0);
  if (bytes > move->bytes || window->shared) {
    DEMAND(machine, bytes == 4 || bytes == 8 || bytes == 16, "no instruction moves such a vector");
    DEMAND(machine,
           move->buffer->alignment >= bytes && (move->row + column) * move->bytes % bytes == 0 &&
               in_window % (window->shared ? bytes : 4) == 0,
           "a vector is misaligned");
  }
  for (int at = 0; at < bytes / move->bytes; at++)
    if (!window->writes || !window->clipped || column + at < move->end)
      move_element(move, column + at);
}

static void move_registers(Move *move) {
  const Window *window = move->window;
  Mask rows = 0;
  EACH (part, window->rows) {
    (void)ITEM(move->machine, move->machine->nest->parts, *part);
    rows |= bit(*part);
  }
  EACH_SETTING (move->machine, rows) {
    if (!guards_hold(move->machine, &window->guards)) continue;
    define_row(move);
    for (int column = 0; !column || column < window->run; column += window->width)
      move_vector(move, column);
  }
}

static void move_shared_vector(const Move *move, int64_t item) {
  const Window *window = move->window;
  const int64_t mask = window->width - 1;
  int64_t column = window->width * item;
  if (window->skewed) column += window->writes ? -move->row & mask : -(move->row & mask);
  const bool ragged = window->skewed || window->clipped;
  if (window->writes ? !ragged || column + window->width <= move->end : column < window->run)
    move_vector(move, column);
}

static void move_row_ends(const Move *move, int64_t item) {
  const int64_t mask = move->window->width - 1, head = -move->row & mask;
  const int64_t tail = move->end - ((move->row + move->end) & mask) + item;
  if (item < head && item < move->end) move_element(move, item);
  if (tail >= head + item && tail < move->end) move_element(move, tail);
}

static void share_items(Move *move, int64_t per_row, void (*visit)(const Move *, int64_t)) {
  Machine *machine = move->machine;
  const Nest *nest = machine->nest;
  DEMAND(machine, per_row > 0, "it divides by 0");
  int64_t items = per_row;
  EACH (part, move->window->rows) {
    (void)ITEM(machine, nest->parts, *part);
    items *= part_size(nest, *part);
  }
  const int64_t numbers = round_up(items, nest->threads);
  for (int64_t first = 0; first < numbers; first += nest->threads) {
    const int64_t number = first + machine->thread;
    decode(machine, &move->window->rows, number / per_row, ceiling_divide(numbers, per_row));
    define_row(move);
    if (number < items && guards_hold(machine, &move->window->guards))
      visit(move, number % per_row);
  }
}

void run_move(Machine *machine, int index) {
  const Window *window = ITEM(machine, machine->nest->windows, index);
  const Buffer *buffer = ITEM(machine, machine->program->buffers, window->buffer);
  Move move = {machine, window, buffer, index, .bytes = dtype_size(buffer->dtype)};
  bool taken = false;
  EACH (parameter, machine->kernel->buffers) taken |= *parameter == window->buffer;
  DEMAND(machine, taken && buffer->kind != BUFFER_SCALAR, "a pointer is not declared");
  DEMAND(machine, window->width > 0, "it divides by 0");
  if (!window->shared) {
    move_registers(&move);
    return;
  }
  const int64_t reach = window->run + (window->skewed ? window->width - 1 : 0);
  share_items(&move,
              window->writes ? window->run / window->width : ceiling_divide(reach, window->width),
              move_shared_vector);
  if (window->writes && (window->skewed || window->clipped))
    share_items(&move, window->width, move_row_ends);
}
