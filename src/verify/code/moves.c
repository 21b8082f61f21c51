// Shows that the code of a move takes each row of its window once, and all of it.
//
// A row is moved in up to three pieces, each by one instruction and in this order:
//
//   VECTORS  every aligned vector of the row that lies wholly inside the limits
//   BROKEN   the elements inside the limits, of each vector that crosses one
//   HEAD     the elements before the first aligned address
//   TAIL     those from the last aligned address on, unless that lies before the head's end
//
// A load's limits are its buffer's ends, and a store's are its row's. VECTORS with BROKEN, and
// VECTORS with HEAD and TAIL, each take every element inside the limits exactly once. So it is
// enough that each instruction starts where its piece does, goes far enough, and has its guards.
#include "verify/code/walker.h"

typedef enum { VECTORS, BROKEN, HEAD, TAIL, NO_PIECE } Piece;

typedef struct {
  Walker *walker;
  Symbols *symbols;
  const Window *window;
  const Buffer *buffer;
  Form address, head, end; // of the row; `head` and `end` are columns of a store
  Facts due;               // where the instruction is to run
} Row;

static const Window *window_of(const Walker *walker) {
  return &walker->nest->windows.items[walker->statement->target];
}

// The piece that a move's instruction with this number takes.
static Piece piece_at(const Window *window, int number) {
  if (!number) return VECTORS;
  if (window->width == 1) return NO_PIECE;
  if (!window->shared || !window->writes) return number == 1 && window->clipped ? BROKEN : NO_PIECE;
  if (window->skewed && number == 1) return HEAD;
  return (window->skewed || window->clipped) && number == 1 + window->skewed ? TAIL : NO_PIECE;
}

// No vector of a load can cross an end of its buffer, if those are aligned.
bool move_is_complete(const Walker *walker) {
  const Window *window = window_of(walker);
  const Buffer *buffer = &walker->program->buffers.items[window->buffer];
  const Piece next = piece_at(window, walker->effects);
  return next == NO_PIECE ||
         (next == BROKEN && !window->writes && buffer_phase(buffer) % window->width == 0 &&
          buffer->extent % window->width == 0);
}

// The instruction is one that the printer can spell, between the window and its buffer.
static bool require_operands(Walker *walker, const Window *window, int width) {
  const Instruction *move = instruction_at(walker, walker->at);
  if (!oblige(walker, PROOF_ELEMENT,
              window->writes ? move->opcode == CODE_STORE
                             : move->opcode == CODE_LOAD || move->opcode == CODE_COPY_ASYNC,
              "a move has an effect of another kind"))
    return false;
  const Instruction *array = instruction_at(walker, move->array);
  const Instruction *pointer = instruction_at(walker, move->pointer);
  oblige(walker, PROOF_ELEMENT,
         move->array == walker->windows[walker->statement->target] &&
             pointer->claim.which == window->buffer && (pointer->written || !window->writes),
         "it moves between another array and buffer than its window's");
  oblige(
      walker, PROOF_RACE,
      move->function == window->function &&
          (move->function == FUNCTION_COPY ||
           (window->writes && !window->shared &&
            width * dtype_size(array->dtype) <= joining_store_bytes(move->function, array->dtype))),
      "it does not join its elements to memory as its window does, or no instruction can");
  const bool may_be_asynchronous =
      window->shared && width == window->width &&
      (move->cached || width * dtype_size(array->dtype) == VECTOR_BYTES);
  return oblige(walker, PROOF_ALIGNMENT,
                move->count == width && (width == 1 || window->shared || array->packed) &&
                    (move->opcode != CODE_COPY_ASYNC || may_be_asynchronous),
                "it moves a vector of the wrong width, or of a kind that its array cannot take");
}

static void define_row(Row *row) {
  Symbols *symbols = row->symbols;
  const Window *window = row->window;
  const Form zero = exactly(0);
  row->address = due_form(row->walker, window->address);
  row->head = zero;
  row->end = exactly(window->run);
  if (window->writes && window->skewed)
    row->head = remainder_of(symbols, plus(symbols, zero, -1, row->address), window->width);
  if (window->writes && window->clipped)
    row->end =
        lesser(symbols, greater(symbols, due_form(row->walker, window->limit), zero), row->end);
  add_guards_due(row->walker, &row->due, &window->guards);
}

// The column at which a piece starts.
static Form start_of(const Row *row, Piece piece) {
  Symbols *symbols = row->symbols;
  const int width = row->window->width;
  if (piece == TAIL)
    return plus(symbols, row->end, -1,
                remainder_of(symbols, plus(symbols, row->end, -1, row->head), width));
  if (piece == HEAD) return exactly(0);
  if (row->window->writes || !row->window->skewed) return row->head;
  return plus(symbols, exactly(0), -1, remainder_of(symbols, row->address, width));
}

// Adds that the `count` elements from `column` on lie inside the limits.
static void add_inside(const Row *row, Facts *facts, Form column, int count) {
  Symbols *symbols = row->symbols;
  if (row->window->writes) {
    add_at_most(symbols, facts, shifted(symbols, column, count), row->end);
  } else if (row->window->clipped) {
    const Form address = plus(symbols, row->address, 1, column);
    const int first = buffer_phase(row->buffer);
    add_at_most(symbols, facts, exactly(first), address);
    add_at_most(symbols, facts, shifted(symbols, address, count),
                exactly(first + row->buffer->extent));
  }
}

// `column` is where an item starts, and `element` counts inside a broken vector.
static void add_piece_guards(Row *row, Piece piece, Form column, Form element) {
  Symbols *symbols = row->symbols;
  const int width = row->window->width;
  if (!row->window->writes) add_less(symbols, &row->due, column, exactly(row->window->run));
  if (piece == HEAD) add_less(symbols, &row->due, column, row->head);
  if (piece == TAIL) add_at_most(symbols, &row->due, row->head, start_of(row, TAIL));
  if (piece == BROKEN) {
    Facts whole = {0};
    add_inside(row, &whole, column, width);
    add_failure(symbols, &row->due, &whole);
  }
  add_inside(row, &row->due, plus(symbols, column, 1, element), piece == VECTORS ? width : 1);
}

// Whether so many items reach the end of the piece, wherever in a vector the row starts.
static bool go_far_enough(const Row *row, Piece piece, Wide items) {
  const Window *window = row->window;
  if (piece == HEAD || piece == TAIL) return items >= window->width - 1;
  const Wide reach = bounds_of(row->symbols, start_of(row, piece)).low + items * window->width;
  // What a store of a tile leaves, less than a vector, is its tail.
  return reach + (window->writes && window->shared ? window->width - 1 : 0) >= window->run;
}

// The first `threads` threads and the turns of a loop number the items of all rows, each once.
// Gives how many items a row has.
static int64_t check_dealing(Row *row, int threads, Form turn, int64_t turns, Form item) {
  Walker *walker = row->walker;
  const Nest *nest = walker->nest;
  const Wide numbers = (Wide)turns * threads, items = bounds_of(row->symbols, item).high + 1;
  if (!oblige(walker, PROOF_COVERAGE, items > 0 && items <= MAX_SHARED_BYTES,
              "a row's items are not counted") ||
      !oblige(walker, PROOF_COVERAGE, threads > 0 && threads <= nest->threads,
              "a tile is dealt to threads that the block lacks"))
    return 1;
  const Form number =
      plus(row->symbols, remainder_of(row->symbols, walker->thread, threads), threads, turn);
  Form digits[MAX_PARTS + 1] = {item};
  int64_t sizes[MAX_PARTS + 1] = {(int64_t)items};
  int count = 1;
  EACH (part, row->window->rows) {
    digits[count] = walker->parts[*part];
    sizes[count++] = part_size(nest, *part);
  }
  const int64_t total = *sizes * nest_settings(nest, window_rows(row->window));
  oblige(walker, PROOF_TILES, are_digits_of(row->symbols, number, digits, sizes, count),
         "two threads may take one item of a tile");
  oblige(walker, PROOF_COVERAGE, numbers >= total, "the turns end before a tile's last row");
  add_less(row->symbols, &row->due, walker->thread, exactly(threads));
  add_less(row->symbols, &row->due, number, exactly(total));
  return *sizes;
}

static void check_piece(Row *row, Piece piece, const Effect *effect) {
  Walker *walker = row->walker;
  Symbols *symbols = row->symbols;
  const Window *window = row->window;
  IntVector loops = open_loops(walker);
  Form element = exactly(0);
  int64_t count = 1;
  if (piece == BROKEN) {
    if (loops.count)
      element = sole_counter(walker, (IntVector){&loops.items[--loops.count], 1, 1}, &count);
    oblige(walker, PROOF_COVERAGE, count == window->width,
           "not every element of a vector is tried");
  }
  EACH_BIT (part, window->shared ? window_rows(window) : 0)
    walker->parts[part] = walker->claimed[part];
  const Form counter = sole_counter(
      walker, bind_loops(walker, loops, window->shared ? 0 : window_rows(window)), &count);
  define_row(row);

  const Form moved = plus(symbols, effect->number, -1, row->address);
  const Form column = plus(symbols, moved, -1, element);
  oblige(walker, PROOF_ELEMENT,
         forms_equal(effect->slot, plus(symbols, due_form(walker, window->slot), 1, moved)),
         "its slot and its address are not one column of one row");
  Form item;
  if (!oblige(walker, PROOF_ALIGNMENT,
              divides_exactly(symbols, plus(symbols, column, -1, start_of(row, piece)),
                              piece == HEAD || piece == TAIL ? 1 : window->width, &item),
              "it does not step in whole vectors from an aligned address"))
    return;
  if (window->shared) {
    const int threads =
        loops.count ? instruction_at(walker, loops.items[0])->count : walker->nest->threads;
    count = check_dealing(row, threads, counter, count, item);
  } else {
    oblige(walker, PROOF_ELEMENT, forms_equal(item, counter), "it does not run along its row");
  }
  oblige(walker, PROOF_COVERAGE, go_far_enough(row, piece, count), "it stops before its row ends");
  add_piece_guards(row, piece, column, element);
  require_guarded(walker, PROOF_BOUNDS, effect, &row->due);
}

void check_move_effect(Walker *walker, const Effect *effect) {
  const Window *window = window_of(walker);
  const Piece piece = piece_at(window, walker->effects);
  if (!oblige(walker, PROOF_RACE, piece != NO_PIECE, "a row is moved twice") ||
      !require_operands(walker, window, piece == VECTORS ? window->width : 1))
    return;
  // Dealing rows out gives some parts other values, but only for this instruction.
  Form parts[MAX_PARTS];
  const size_t bytes = (size_t)walker->nest->parts.count * sizeof *parts;
  memcpy(parts, walker->parts, bytes);
  Row row = {walker, walker->symbols, window,
             .buffer = &walker->program->buffers.items[window->buffer]};
  check_piece(&row, piece, effect);
  memcpy(walker->parts, parts, bytes);
  walker->copying |= effect->opcode == CODE_COPY_ASYNC;
}
