// Moves between buffers and windows. A row goes in whole vectors wherever it can, and what is left
// goes element by element.
#include "base/integer.h"
#include "lower/code/writer.h"
#include "lower/dealing.h"
#include "lower/form.h"

typedef struct {
  Writer *writer;
  const Window *window;
  const Buffer *buffer;
  int array;

  // Of the current row.
  Index address, slot;
  Index end;        // of a store: the column at which it stops
  Condition wanted; // the row is to be moved, where no `if` says so already
  int depth;
} Mover;

static Index constant(const Mover *mover, int64_t number) {
  return index_literal(mover->writer, number, 32);
}

static Index address_of(const Mover *mover, Index column) {
  return index_add(mover->writer, mover->address, 1, column);
}

static void move(const Mover *mover, Index column, int count, Condition condition) {
  Writer *writer = mover->writer;
  const Window *window = mover->window;
  const bool asynchronous = window->shared && !window->writes && count == window->width;
  const Opcode opcode = window->writes ? CODE_STORE : asynchronous ? CODE_COPY_ASYNC : CODE_LOAD;
  EMIT(writer, opcode, .index = address_of(mover, column), .condition = condition,
       .array = mover->array, .pointer = writer->parameters[window->buffer],
       .slot = index_add(writer, mover->slot, 1, column), .count = count,
       .function = window->function, .cached = asynchronous && window->cached);
}

// ---- Who takes which row ----

static void define_row(Mover *mover) {
  Writer *writer = mover->writer;
  const Window *window = mover->window;
  const int node = mover->buffer->node;
  mover->address = index_named(writer, name_after(writer, "row", node),
                               write_form(writer, &window->address, window->address_bits, true));
  mover->address.bits = window->address_bits;
  mover->slot = index_named(writer, name_after(writer, "slot", node),
                            write_form(writer, &window->slot, 32, false));
  mover->end = constant(mover, window->run);
  if (!window->writes || !window->clipped) return;
  const Index limit = write_form(writer, &window->limit, writer->nest->index_bits, true);
  mover->end = write_clamp(writer, "end", limit, literal(window->run));
}

// A thread runs through its own rows, and through `per_row` items of each. Gives the item.
static Index open_own_rows(Mover *mover, int per_row) {
  Condition guards = {0};
  open_parts(mover->writer, window_rows(mover->window), &mover->depth);
  add_guards(mover->writer, &mover->window->guards, &guards);
  open_if(mover->writer, guards, &mover->depth);
  define_row(mover);
  return open_loop(mover->writer, "vector", per_row, true, &mover->depth);
}

static Index open_turns(Mover *mover, const Dealing *dealing) {
  if (dealing->turns == 1) return constant(mover, 0);
  mover->depth++;
  return index_variable(mover->writer,
                        EMIT(mover->writer, CODE_LOOP, SW_I32, "turn", .count = dealing->threads,
                             .amount = literal(dealing->turns), .unrolled = true));
}

// These two give each part of the rows its value, and return the item.
static Index deal_plainly(Mover *mover, const Dealing *dealing, int per_row) {
  Writer *writer = mover->writer;
  const int threads = dealing->threads;
  const int64_t items = per_row * nest_settings(writer->nest, window_rows(mover->window));
  const Index turn = open_turns(mover, dealing);
  const Index number = index_named(
      writer, "number", index_add(writer, index_variable(writer, writer->thread), threads, turn));
  const Index item =
      per_row == 1 ? constant(mover, 0) : write_remainder(writer, "item", number, per_row);
  write_digits(writer, &mover->window->rows, number, per_row, round_up(items, threads));
  if (items % threads) require_less(writer, &mover->wanted, number, constant(mover, items));
  return item;
}

static Index deal_steadily(Mover *mover, const Dealing *dealing, int per_row) {
  Writer *writer = mover->writer;
  const IntVector *rows = &mover->window->rows;
  Index thread = index_variable(writer, writer->thread);
  if (dealing->threads < writer->nest->threads) {
    Condition takes_part = {0};
    require_less(writer, &takes_part, thread, constant(mover, dealing->threads));
    open_if(writer, takes_part, &mover->depth);
    // This changes nothing, but shows the verifier that every digit is in range.
    thread = write_remainder(writer, "mover", thread, dealing->threads);
  }
  Counter threads = {thread, 1, dealing->threads};
  Counter turns = {open_turns(mover, dealing), 1, dealing->turns};
  Index item = constant(mover, 0);
  for (int digit = 0; digit <= rows->count; digit++) {
    const int64_t size = digit ? part_size(writer->nest, rows->items[digit - 1]) : per_row;
    const int64_t share = digit < dealing->split    ? size
                          : digit == dealing->split ? dealing->share
                                                    : 1;
    const Index fast = take_digit(writer, &threads, "of_thread", share);
    const Index value =
        index_add(writer, fast, share, take_digit(writer, &turns, "of_turn", size / share));
    if (digit)
      set_part(writer, rows->items[digit - 1], value);
    else
      item = index_named(writer, "item", value);
  }
  return item;
}

// The block numbers `per_row` items of every row, and deals them out to its threads. The guards
// stay out of an `if`, so that a copy needs no branch.
static Index open_dealt_rows(Mover *mover, int per_row) {
  Writer *writer = mover->writer;
  const Window *window = mover->window;
  const Dealing dealing = deal_window(writer->nest, window, per_row);
  open_parts(writer, 0, &mover->depth);
  mover->wanted = (Condition){0};
  const Index item = (dealing.steady ? deal_steadily : deal_plainly)(mover, &dealing, per_row);
  add_guards(writer, &window->guards, &mover->wanted);
  if (mover->wanted.count > 1)
    mover->wanted =
        with_test(writer, (Condition){0}, TEST_HOLDS,
                  EMIT(writer, CODE_TEST, SW_BOOL, "wanted", .condition = mover->wanted));
  define_row(mover);
  return item;
}

static Index open_rows(Mover *mover, int per_row) {
  return (mover->window->shared ? open_dealt_rows : open_own_rows)(mover, per_row);
}

static void close_rows(Mover *mover) {
  close_blocks(mover->writer, mover->depth);
  mover->depth = 0;
}

// ---- Clipping ----

// Adds that the `count` elements from `column` on lie before the end of a store's row, or inside a
// load's buffer.
static void require_inside(const Mover *mover, Index column, int count, Condition *condition) {
  Writer *writer = mover->writer;
  const Window *window = mover->window;
  Index start = column, end = mover->end;
  if (!window->writes) {
    const int first = buffer_phase(mover->buffer);
    const int64_t past = first + mover->buffer->extent;
    start = address_of(mover, column);
    end = index_of(writer, size_amount(writer, &mover->buffer->extent, 0, past), 0,
                   past > INT32_MAX ? 64 : start.bits);
    if (writer->share_sizes || window->skewed ||
        form_range(&writer->nest->atoms, window->address).low < first)
      require_at_most(writer, condition, constant(mover, first), start);
  }
  if (count == 1)
    require_less(writer, condition, start, end);
  else
    require_at_most(writer, condition, index_shift(writer, start, count), end);
}

static void move_if_inside(const Mover *mover, Index column, int count, Condition condition) {
  require_inside(mover, column, count, &condition);
  move(mover, column, count, condition);
}

// A vector that crosses the edge goes element by element.
static void move_vector_or_elements(const Mover *mover, Index column) {
  Writer *writer = mover->writer;
  const Window *window = mover->window;
  Condition inside = {0};
  require_inside(mover, column, window->width, &inside);
  const int whole = EMIT(writer, CODE_TEST, SW_BOOL, "whole", .condition = inside);
  move(mover, column, window->width, with_test(writer, mover->wanted, TEST_HOLDS, whole));
  int depth = 0;
  open_if(writer, with_test(writer, mover->wanted, TEST_FAILS, whole), &depth);
  // Registers can be indexed only by constants.
  const Index element = open_loop(writer, "element", window->width, !window->shared, &depth);
  move_if_inside(mover, index_add(writer, column, 1, element), 1, (Condition){0});
  close_blocks(writer, depth);
}

// ---- Loads and stores ----

// The vectors of a skewed row start at the aligned address before it.
static void write_rows_in(Mover *mover) {
  Writer *writer = mover->writer;
  const Window *window = mover->window;
  const int width = window->width;
  const Index item = open_rows(mover, vectors_in_row(window->run, width, window->skewed, false));
  Index column = index_add(writer, constant(mover, 0), width, item);
  if (window->skewed) {
    const Index skew = write_remainder(writer, "skew", mover->address, width);
    column = index_named(writer, "column", index_add(writer, column, -1, skew));
    require_less(writer, &mover->wanted, column, constant(mover, window->run));
  }
  const bool ragged = buffer_phase(mover->buffer) || mover->buffer->extent % width;
  if (!window->clipped)
    move(mover, column, width, mover->wanted);
  else if (width > 1 && (ragged || writer->share_sizes))
    move_vector_or_elements(mover, column);
  else
    move_if_inside(mover, column, width, mover->wanted);
  close_rows(mover);
}

// How many elements of the row lie before its first aligned address.
static Index write_head(const Mover *mover) {
  if (!mover->window->skewed) return constant(mover, 0);
  const Index negated = index_add(mover->writer, constant(mover, 0), -1, mover->address);
  return write_remainder(mover->writer, "head", negated, mover->window->width);
}

// A thread for each element before the first whole vector of a row, and after the last.
static void write_row_ends(Mover *mover) {
  Writer *writer = mover->writer;
  const Index item = open_rows(mover, threads_for_row_end(mover->window->width));
  const Index head = write_head(mover);
  Condition in_head = mover->wanted, in_tail = mover->wanted;
  if (mover->window->skewed) {
    require_less(writer, &in_head, item, head);
    move_if_inside(mover, item, 1, in_head);
  }
  const Index left = write_remainder(writer, "left", index_add(writer, mover->end, -1, head),
                                     mover->window->width);
  const Index tail = index_named(writer, "tail", index_add(writer, mover->end, -1, left));
  require_at_most(writer, &in_tail, head, tail);
  move_if_inside(mover, index_add(writer, tail, 1, item), 1, in_tail);
  close_rows(mover);
}

static void write_rows_out(Mover *mover) {
  const Window *window = mover->window;
  const int width = window->width;
  const bool ragged = window->skewed || window->clipped;
  const Index item = open_rows(mover, vectors_in_row(window->run, width, window->skewed, true));
  const Index column = index_add(mover->writer, write_head(mover), width, item);
  if (!ragged)
    move(mover, column, width, mover->wanted);
  else if (window->shared || width == 1)
    move_if_inside(mover, column, width, mover->wanted);
  else
    move_vector_or_elements(mover, column);
  close_rows(mover);
  if (ragged && window->shared && width > 1) write_row_ends(mover);
}

bool write_move(Writer *writer, int index) {
  const Window *window = &writer->nest->windows.items[index];
  Mover mover = {writer, window, &writer->program->buffers.items[window->buffer],
                 .array = writer->windows[index]};
  // Dealing rows out gives some parts other values, but only for this move.
  int parts[MAX_PARTS];
  memcpy(parts, writer->parts, sizeof parts);
  (window->writes ? write_rows_out : write_rows_in)(&mover);
  memcpy(writer->parts, parts, sizeof parts);
  return window->shared && !window->writes;
}
