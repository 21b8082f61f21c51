// Shows that each window mirrors its buffer, that each access reaches in it the element that the
// body claims, and that a store's window writes the nest's points and nothing else.
//
// The threads that move a shared window number its rows in their own way. But a row's address and
// slot depend only on the row and the block, so they are the same for whoever reads it.
#include "base/integer.h"
#include "verify/nest/checker.h"

static const Buffer *buffer_of(const Checker *checker, const Window *window) {
  return &checker->program->buffers.items[window->buffer];
}

static Proof slot_proof(const Window *window) {
  return window->shared ? PROOF_TILES : PROOF_ELEMENT;
}

static Mask local_parts(const Checker *checker, const Window *window) {
  return checker->roles[PART_UNROLLED] | (window->shared ? checker->roles[PART_THREAD] : 0);
}

static bool is_fixed_by_row(const Checker *checker, const Window *window, Form form) {
  bool fixed =
      !(form_part_mask(checker, form) & local_parts(checker, window) & ~window_rows(window));
  for (int at = 0; window->shared && at < form.count; at++)
    fixed &= !checker->atoms[form.terms[at].atom].private;
  return fixed;
}

static sw_status check_rows(Checker *checker, const Window *window) {
  const Mask rows = window_rows(window);
  const Mask turns = window->writes ? 0 : checker->roles[PART_SERIAL];
  bool fixed = !(rows & ~(local_parts(checker, window) | turns)) &&
               window->rows.count == __builtin_popcountll(rows) &&
               !(window->shared && checker->nest->flat) &&
               is_fixed_by_row(checker, window, window->address) &&
               is_fixed_by_row(checker, window, window->slot) &&
               is_fixed_by_row(checker, window, window->limit);
  EACH (guard, window->guards) fixed &= is_fixed_by_row(checker, window, guard->form);
  TRY(rely_on(checker, slot_proof(window), fixed, "a row of a window depends on who moves it"));
  const int bits = checker->nest->index_bits;
  EACH (guard, window->guards) TRY(require_no_overflow(checker, guard->form, bits, 0));
  TRY(require_no_overflow(checker, window->address, window->address_bits,
                          (int64_t)window->run + 2 * (int64_t)window->width));
  TRY(require_no_overflow(checker, window->limit, bits, 0));
  return require_no_overflow(checker, window->slot, 32, 0);
}

// No two rows share a slot, nor a vector if their vectors may stick out.
static sw_status check_slots(Checker *checker, const Window *window) {
  const Nest *nest = checker->nest;
  const Sum slot = sum_of(checker, window->slot);
  Mask rows = window_rows(window);
  bool apart = true;
  for (int at = 0; at < window->slot.count; at++) {
    const int atom = window->slot.terms[at].atom;
    apart &= nest->atoms.items[atom].kind == ATOM_PART || !(checker->atoms[atom].parts & rows);
  }
  for (int64_t span = window->run + (window->skewed ? window->width - 1 : 0); rows;) {
    int next = next_bit(rows, 0);
    EACH_BIT (part, rows)
      if (slot.coefficients[nest->first_part + part] < slot.coefficients[nest->first_part + next])
        next = part;
    const int64_t pitch = slot.coefficients[nest->first_part + next];
    apart &= pitch >= span;
    span += pitch * (part_size(nest, next) - 1);
    rows &= ~bit(next);
  }
  TRY(rely_on(checker, slot_proof(window), apart, "two rows of a window may share a slot"));
  const Guards anywhere = {0};
  const Interval allowed = {0, window->slots - window->slots % window->width - window->run};
  return require_within(checker, PROOF_BOUNDS, "the first slot of a row", slot,
                        sum_interval(checker, slot), allowed, &anywhere);
}

static sw_status check_alignment(Checker *checker, const Window *window) {
  const Buffer *buffer = buffer_of(checker, window);
  const int bytes = window->width * dtype_size(buffer->dtype);
  const bool is_vector = bytes == 4 || bytes == 8 || bytes == 16;
  const bool movable = window->shared ? is_vector && window->shared_offset % VECTOR_BYTES == 0
                                      : !window->skewed && (window->width == 1 || is_vector);
  TRY(require_that(checker, PROOF_ALIGNMENT, movable && buffer->alignment % bytes == 0,
                   "a vector is wider than its memory is aligned"));
  TRY(require_that(checker, PROOF_ALIGNMENT, !window->writes || window->run >= window->width,
                   "a row is shorter than the vectors that store it"));
  const Sum address = sum_of(checker, window->address);
  TRY(require_congruent(checker, PROOF_ALIGNMENT, "the first slot of a row",
                        sum_of(checker, window->slot), address, window->width));
  if (window->skewed) return SW_OK;
  TRY(require_that(checker, PROOF_ALIGNMENT, window->run % window->width == 0,
                   "a row ends inside a vector"));
  return require_congruent(checker, PROOF_ALIGNMENT, "the address of a vector", address,
                           sum_of(checker, (Form){0}), window->width);
}

// The factor by which the sum contains these parts of a loop's counter; 0 if it does not.
static int64_t counter_factor(const Checker *checker, Sum sum, int loop, Mask parts) {
  const Nest *nest = checker->nest;
  int64_t factor = 0;
  EACH_BIT (part, parts & checker->of_loop[loop]) {
    const int64_t weight =
        form_coefficient_of(nest->loops.items[loop].parts, nest->first_part + part);
    const int64_t coefficient = sum.coefficients[nest->first_part + part];
    if (!coefficient || coefficient % weight || (factor && factor != coefficient / weight))
      return 0;
    factor = coefficient / weight;
  }
  return factor;
}

// Every vector that a load moves lies wholly in the buffer. For a clipped load, the proof of the
// code shows that instead, from its guards.
static sw_status check_load_bounds(Checker *checker, const Window *window) {
  const Sum address = sum_of(checker, window->address);
  Interval known = sum_interval(checker, address);
  Mask tightened = 0;
  EACH (guard, window->guards) {
    Mask parts;
    const int loop = guarded_loop(checker, guard, &parts);
    if (loop < 0 || has(tightened, loop)) continue;
    tightened |= bit(loop);
    const int64_t factor = counter_factor(checker, address, loop, parts);
    *(factor > 0 ? &known.high : &known.low) -=
        factor * (counter_top(checker, loop, parts) - guarded_counter_top(checker, loop, parts));
  }
  const Buffer *buffer = buffer_of(checker, window);
  const int64_t end = buffer_phase(buffer) + buffer->extent;
  const Interval allowed = {round_up(buffer_phase(buffer), window->width),
                            end - end % window->width - window->run};
  return require_within(checker, PROOF_BOUNDS, "the address of a row", address, known, allowed,
                        &window->guards);
}

// The address of an element as the kernel counts it: from its pointer, and in parts. That is exact
// at real points, where a loop's digits and parts are the same number.
static Sum address_in_parts(Checker *checker, const Window *window, Form element) {
  Sum sum = sum_of(checker, element);
  sum.constant =
      checked_add(sum.constant, buffer_phase(buffer_of(checker, window)), &checker->overflow);
  EACH (loop, checker->nest->loops) {
    int64_t factor = 0;
    for (int at = 0; at < loop->digits.count; at++)
      if (loop->digits.terms[at].coefficient == 1)
        factor = sum.coefficients[loop->digits.terms[at].atom];
    sum_add_form(checker, &sum, -factor, loop->digits);
    sum_add_form(checker, &sum, factor, loop->parts);
  }
  return sum;
}

// Returns, in `reached`, the address that the access mirrors.
static sw_status check_access(Checker *checker, const Access *access, int buffer, bool writes,
                              Sum *reached) {
  const Window *window = &checker->nest->windows.items[access->window];
  TRY(require_that(checker, PROOF_ELEMENT, window->buffer == buffer && window->writes == writes,
                   "it uses the window of another buffer"));
  TRY(require_no_overflow(checker, access->column, 32, 0));
  const Sum column = sum_of(checker, access->column);
  const Guards anywhere = {0};
  TRY(require_within(checker, PROOF_BOUNDS, "a column of its window", column,
                     sum_interval(checker, column), (Interval){0, window->run - 1}, &anywhere));
  *reached = sum_of(checker, window->address);
  sum_add_form(checker, reached, 1, access->column);
  return SW_OK;
}

static sw_status check_load(Checker *checker, const Value *value) {
  const Nest *nest = checker->nest;
  const Window *window = &nest->windows.items[load_access(nest, value)->window];
  Sum reached;
  TRY(check_access(checker, load_access(nest, value), value->buffer, false, &reached));
  TRY(require_equal(checker, PROOF_ELEMENT, "the address loaded", reached,
                    address_in_parts(checker, window, value->element)));
  return require_harmless(checker, &window->guards,
                          parts_of_digits(checker, form_digit_mask(checker, value->element)), 0);
}

// A loop whose tail can fall inside a row must be the slowest along it, and set the row's limit.
static sw_status check_limit(Checker *checker, const Window *window, Sum column, int loop,
                             Mask columns) {
  const Nest *nest = checker->nest;
  const int64_t factor = counter_factor(checker, column, loop, columns);
  const int64_t others = window->run - 1 - factor * counter_top(checker, loop, columns);
  TRY(rely_on(checker, PROOF_BOUNDS, window->clipped && factor > 0 && others < factor,
              "a row may be written past the end of a loop"));
  Sum due = sum_of(checker, (Form){.constant = checked_multiply(
                                       factor, nest->loops.items[loop].size, &checker->overflow)});
  sum_add_form(checker, &due, -factor, nest->loops.items[loop].parts);
  EACH_BIT (part, columns) due.coefficients[nest->first_part + part] = 0;
  return require_equal(checker, PROOF_BOUNDS, "the end of a row", sum_of(checker, window->limit),
                       due);
}

// How many stores use the window, if their columns differ only in their constants, and those are 0,
// 1, 2 and so on in some order. Else 0.
static int count_neighbours(Checker *checker, int window) {
  const Nest *nest = checker->nest;
  const int stores = nest->body.stores.count;
  bool *taken = NEW(checker->arena, bool, stores);
  const Form *first = NULL;
  int count = 0;
  for (const Access *access = nest->store_accesses; access < nest->store_accesses + stores;
       access++) {
    if (access->window != window) continue;
    const int64_t place = access->column.constant;
    if (!first) first = &access->column;
    if (place < 0 || place >= stores || taken[place] ||
        !forms_have_same_terms(*first, access->column))
      return 0;
    taken[place] = true;
    count++;
  }
  for (int place = 0; place < count; place++)
    if (!taken[place]) return 0;
  return count;
}

// Rows and columns together count the points of the window's stores once each, and guards shut out
// all else.
static sw_status check_store_is_exact(Checker *checker, const Store *store, const Window *window) {
  const Nest *nest = checker->nest;
  const Mask own = parts_of_digits(checker, store_digits(checker, store));
  const Mask rows = window_rows(window), columns = own & local_parts(checker, window) & ~rows;
  Sum column = sum_of(checker, store_access(nest, store)->column);
  column.constant = 0;
  const int neighbours = count_neighbours(checker, store_access(nest, store)->window);
  TRY(rely_on(checker, PROOF_RACE, neighbours > 0,
              "the stores of a window may not lie side by side"));
  const Mask in_cluster = checker->roles[PART_BLOCK] & parts_of_digits(checker, nest->body.whole);
  const Mask reduced = (checker->roles[PART_UNROLLED] | checker->roles[PART_THREAD] |
                        checker->roles[PART_SERIAL] | in_cluster) &
                       ~own;
  const Mask sharing = reduced & (checker->roles[PART_THREAD] | in_cluster);
  TRY(rely_on(checker, PROOF_RACE, !(rows & ~own) && !(window->shared && reduced),
              "a row may be written more than once"));
  TRY(rely_on(checker, PROOF_COVERAGE,
              window->run % neighbours == 0 &&
                  sum_numbering(checker, column, nest->first_part, columns, neighbours) ==
                      window->run / neighbours,
              "a row may hold other than what its points put there"));
  Guards others;
  TRY(check_index_guards(checker, store, &window->guards, &others));
  TRY(require_harmless(checker, &others, own, sharing));
  if (!window->shared) TRY(require_idle_guard(checker, &window->guards));
  TRY(require_leader_guard(checker, &window->guards, sharing));
  int limits = 0;
  for (int loop = 0; loop < nest->loops.count; loop++) {
    if (!(checker->of_loop[loop] & own)) continue;
    TRY(require_tail_guard(checker, &window->guards, loop, ~columns));
    if (guarded_counter_top(checker, loop, ~columns) + counter_top(checker, loop, columns) <
        nest->loops.items[loop].size)
      continue;
    TRY(check_limit(checker, window, column, loop, columns));
    limits++;
  }
  return rely_on(checker, PROOF_COVERAGE, limits == window->clipped, "a row may be cut short");
}

static sw_status check_store(Checker *checker, const Store *store) {
  const Nest *nest = checker->nest;
  const Window *window = &nest->windows.items[store_access(nest, store)->window];
  Sum reached;
  TRY(check_access(checker, store_access(nest, store), store->buffer, true, &reached));
  TRY(require_that(checker, PROOF_ELEMENT, window->function == store->function,
                   "its window does not do with it what the graph says"));
  const Sum due = address_in_parts(checker, window, store->element);
  if (store_is_partial(&nest->body, store)) {
    const int64_t partials =
        sum_numbering(checker, sum_difference(checker, reached, due), nest->first_part,
                      parts_of_digits(checker, nest->body.partial) & checker->roles[PART_BLOCK],
                      checker->graph->nodes.items[store->node].storage);
    TRY(rely_on(checker, PROOF_REDUCTIONS, partials == buffer_of(checker, window)->partials,
                "blocks may not each have a partial result of their own"));
  } else {
    TRY(require_equal(checker, PROOF_ELEMENT, "the address stored", reached, due));
  }
  return check_store_is_exact(checker, store, window);
}

sw_status check_windows(Checker *checker) {
  const Nest *nest = checker->nest;
  int64_t shared_end = 0;
  checker->coordinates = NULL;
  EACH (window, nest->windows) {
    checker->node = buffer_of(checker, window)->node;
    TRY(check_alignment(checker, window));
    TRY(check_rows(checker, window));
    TRY(check_slots(checker, window));
    if (!window->writes && !window->clipped) TRY(check_load_bounds(checker, window));
    if (!window->shared) continue;
    TRY(rely_on(checker, PROOF_TILES, window->shared_offset >= shared_end,
                "two tiles may overlap"));
    shared_end = window->shared_offset +
                 (int64_t)window->slots * dtype_size(buffer_of(checker, window)->dtype);
  }
  TRY(require_that(checker, PROOF_BOUNDS,
                   shared_end <= nest->scratch_offset && nest->scratch_offset <= nest->shared_bytes,
                   "a tile passes the end of shared memory"));
  EACH (value, nest->body.values) {
    checker->node = value->node;
    if (value->kind == VALUE_LOAD) TRY(check_load(checker, value));
  }
  EACH (store, nest->body.stores) {
    checker->node = store->node;
    checker->coordinates = staging_of(checker, store->buffer) ? NULL : store->coordinates;
    TRY(check_store(checker, store));
  }
  return SW_OK;
}
