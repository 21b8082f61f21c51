#include "lower/build.h"

#include "base/integer.h"
#include "base/text.h"
#include "lower/index.h"

typedef struct {
  const Problem *problem;
  const Tiling *tiling;
  Nest *nest;
  Arena *arena;
} Builder;

static int thread_atom(const Nest *nest) { return nest->first_part + nest->parts.count; }

// The loop's counter, as far as these parts make it up.
static Form loop_form(const Problem *problem, const Tiling *tiling, int loop, Mask parts) {
  Form form = form_constant(0);
  EACH_BIT (part, parts & tiling->of_loop[loop])
    form = form_add_term(problem->lowering->arena, form, problem->nest->first_part + part,
                         tiling->parts[part].weight);
  return form;
}

void add_tail_guard(const Problem *problem, const Tiling *tiling, int loop, Mask parts,
                    Guards *guards) {
  const Guard guard = {loop_form(problem, tiling, loop, parts), problem->sizes[loop]};
  // A kernel that serves many sizes keeps the guard that some of them would need.
  const bool shared = problem->lowering->options->share_sizes && !tiling->flat &&
                      (tiling->of_loop[loop] & tiling->roles[PART_BLOCK] & parts) &&
                      guard.form.count > 1;
  if (shared || form_range(problem->nest, guard.form).high >= guard.limit)
    PUSH(problem->lowering->arena, *guards, guard);
}

void add_idle_guard(const Problem *problem, const Tiling *tiling, Guards *guards) {
  Arena *arena = problem->lowering->arena;
  if (atom_top(problem->nest, thread_atom(problem->nest)) >= tiling->items ||
      (tiling->flat && problem->lowering->options->share_sizes))
    PUSH(arena, *guards, (Guard){form_term(arena, thread_atom(problem->nest), 1), tiling->items});
}

static void add_counter(Builder *builder, AtomKind kind, int64_t size) {
  PUSH(builder->arena, builder->nest->atoms,
       (Atom){.kind = kind, .size = size, .facts.top = size - 1});
}

// Loops are lettered from the fastest of the first store.
static const char *part_name(const Builder *builder, const Share *share) {
  static const char *const roles[] = {"block", "thread", "lane", "turn"};
  int rank = 0;
  while (builder->problem->streams.items->order[rank] != share->loop) rank++;
  bool second = false;
  for (const Share *earlier = builder->tiling->parts; earlier < share; earlier++)
    second |= earlier->loop == share->loop && earlier->role == share->role;
  const char *role = !second ? roles[share->role] : share->role == PART_LANE ? "unrolled" : "outer";
  return arena_printf(builder->arena, "%c%s_%s", 'a' + rank % 26, rank < 26 ? "" : "2", role);
}

static void build_parts(Builder *builder) {
  const Tiling *tiling = builder->tiling;
  Nest *nest = builder->nest;
  nest->flat = tiling->flat;
  nest->threads = tiling->threads;
  nest->blocks = tiling->blocks;
  nest->first_part = nest->atoms.count;
  for (int part = 0; part < tiling->count; part++) {
    const Share *share = &tiling->parts[part];
    add_counter(builder, ATOM_PART, share->size);
    PUSH(builder->arena, nest->parts, (Part){share->role, share->loop, part_name(builder, share)});
    if (share->role == PART_BLOCK) PUSH(builder->arena, nest->block_order, part);
    if (share->role == PART_THREAD) PUSH(builder->arena, nest->thread_order, part);
  }
  add_counter(builder, ATOM_THREAD, tiling->threads * (tiling->flat ? tiling->blocks : 1));
  for (int loop = 0; loop < nest->loops.count; loop++)
    nest->loops.items[loop].parts = loop_form(builder->problem, tiling, loop, ~(Mask)0);
}

// ---- Windows ----

static bool is_column_term(const Placement *placement, int term) {
  return term < 64 && has(placement->column_terms, term);
}

// The part of the stream's address that its columns make up, or else the part that its rows do.
static Form address_terms(const Builder *builder, const Stream *stream, const Placement *placement,
                          bool columns) {
  Form form = form_constant(0);
  for (int at = 0; at < stream->staged.count; at++)
    if (is_column_term(placement, at) == columns)
      form = form_add_term(builder->arena, form, stream->staged.terms[at].atom,
                           stream->staged.terms[at].coefficient);
  for (int part = 0; part < builder->tiling->count; part++)
    if (has(placement->columns, part) == columns)
      form = form_add_term(builder->arena, form, builder->nest->first_part + part,
                           part_coefficient(stream, builder->tiling, part));
  return form;
}

// Each block of a first pass writes a copy of the result of its own.
static Form add_shares(const Builder *builder, const Stream *stream, Form address) {
  const Tiling *tiling = builder->tiling;
  Buffer *buffer = &builder->problem->lowering->program->buffers.items[stream->buffer];
  buffer->partials = 1;
  buffer->extent = builder->problem->lowering->graph->nodes.items[buffer->node].storage;
  EACH_BIT (part, tiling->roles[PART_BLOCK] & tiling_parts(tiling, builder->problem->reducing)) {
    address =
        form_add_term(builder->arena, address, builder->nest->first_part + part, buffer->extent);
    buffer->partials *= tiling->parts[part].size;
    buffer->extent *= tiling->parts[part].size;
  }
  return address;
}

// How far into a vector the tile's first row starts.
static Form tile_skew(Builder *builder, const Placement *placement, Form address) {
  Form origin = form_constant(floor_modulo(address.constant, placement->width));
  for (int at = 0; at < address.count; at++) {
    const int part = address.terms[at].atom - builder->nest->first_part;
    if (part < 0 || !has(placement->rows, part))
      origin = form_add_term(builder->arena, origin, address.terms[at].atom,
                             floor_modulo(address.terms[at].coefficient, placement->width));
  }
  if (!origin.count) return origin;
  Algebra algebra = {.arena = builder->arena, .nest = builder->nest};
  const int64_t size = placement->width;
  const int quotient =
      index_atom(&algebra, (Atom){.kind = ATOM_QUOTIENT, .size = size, .operand = origin});
  const Atom remainder = {.kind = ATOM_REMAINDER, .size = size, .source = quotient};
  return form_term(builder->arena, index_atom(&algebra, remainder), 1);
}

// The greatest value that a guarded form takes while its guard holds.
static int64_t guarded_top(const Nest *nest, const Guard *guard) {
  int64_t step = 0;
  for (int at = 0; at < guard->form.count; at++)
    step = greatest_common_divisor(step, guard->form.terms[at].coefficient);
  return minimum(form_range(nest, guard->form).high, step ? (guard->limit - 1) / step * step : 0);
}

// Guards the rows of each loop that the address steps along, and clips rows that may still stray.
static void guard_window(Builder *builder, const Stream *stream, const Placement *placement,
                         Window *window) {
  const Problem *problem = builder->problem;
  const Tiling *tiling = builder->tiling;
  const Nest *nest = builder->nest;
  if (!window->shared) add_idle_guard(problem, tiling, &window->guards);
  Range reach = form_range(nest, window->address);
  EACH_BIT (loop, stream->loops) {
    const int64_t stride = stream->linear[loop];
    if (!stride) continue;
    add_tail_guard(problem, tiling, loop, ~placement->columns, &window->guards);
    const Guard rows = {loop_form(problem, tiling, loop, ~placement->columns),
                        problem->sizes[loop]};
    const int64_t top = guarded_top(nest, &rows);
    *(stride > 0 ? &reach.high : &reach.low) -= stride * (form_range(nest, rows.form).high - top);
    const Form columns = loop_form(problem, tiling, loop, placement->columns);
    if (stream->store && top + form_range(nest, columns).high >= rows.limit) {
      window->clipped = true;
      window->limit =
          form_add(builder->arena, form_constant(rows.limit * stride), -stride, rows.form);
    }
  }
  if (stream->store) {
    // One of the threads that share a result writes it.
    Guard leader = {form_constant(0), 1};
    EACH_BIT (part,
              tiling->roles[PART_THREAD] & tiling_parts(tiling, problem->reducing & ~stream->loops))
      leader.form = form_add_term(builder->arena, leader.form, nest->first_part + part, 1);
    if (leader.form.count) PUSH(builder->arena, window->guards, leader);
    return;
  }
  const Buffer *buffer = &problem->lowering->program->buffers.items[stream->buffer];
  window->clipped =
      floor_divide(reach.low, window->width) * window->width < buffer->phase ||
      round_up(reach.high + window->run, window->width) > buffer->phase + buffer->extent;
}

// Whether every partial sum of the form, in any order and with `margin` more, fits 32 bits.
static bool fits_32_bits(const Nest *nest, Form form, int64_t margin) {
  const Range range = form_range(nest, form_shift(form, -form.constant));
  return range.high + maximum(form.constant, 0) <= INT32_MAX - margin &&
         range.low + minimum(form.constant, 0) >= margin - INT32_MAX;
}

static void build_window(Builder *builder, const Stream *stream, const Placement *placement) {
  Nest *nest = builder->nest;
  Window window = {.buffer = stream->buffer,
                   .shared = placement->shared,
                   .writes = stream->store,
                   .slots = placement->slots,
                   .run = placement->run,
                   .width = placement->width,
                   .skewed = placement->skewed};
  window.address =
      form_shift(address_terms(builder, stream, placement, false), stream->start - placement->lead);
  if (stream->store && stream->store->partial)
    window.address = add_shares(builder, stream, window.address);
  if (window.skewed) window.slot = tile_skew(builder, placement, window.address);
  for (int at = 0; at < placement->row_count; at++) {
    const int part = placement->row_order[at];
    window.slot = form_add_term(builder->arena, window.slot, nest->first_part + part,
                                placement->pitches[part]);
    // Neighbouring threads move rows that are neighbours in memory.
    int to = PUSH(builder->arena, window.rows, part);
    const Share *shares = builder->tiling->parts;
    for (; to > 0; to--) {
      const Share *earlier = &shares[window.rows.items[to - 1]];
      if (stream->strides[earlier->loop] * earlier->weight <=
          stream->strides[shares[part].loop] * shares[part].weight)
        break;
      window.rows.items[to] = window.rows.items[to - 1];
    }
    window.rows.items[to] = part;
  }
  guard_window(builder, stream, placement, &window);
  window.address_bits = fits_32_bits(nest, window.address, window.run + 2 * window.width) ? 32 : 64;
  if (window.shared) {
    window.shared_offset = nest->shared_bytes;
    nest->shared_bytes += window.slots * stream->bytes;
  }
  PUSH(builder->arena, nest->windows, window);
}

static Access access_of(const Builder *builder, const Placement *placements, int index,
                        Form element) {
  const Stream *stream = &builder->problem->streams.items[index];
  const int phase = builder->problem->lowering->program->buffers.items[stream->buffer].phase;
  const int64_t column = placements[index].lead + element.constant + phase - stream->start;
  return (Access){index,
                  form_shift(address_terms(builder, stream, &placements[index], true), column)};
}

static bool indices_fit_32_bits(const Builder *builder) {
  const Nest *nest = builder->nest;
  bool fits = nest->atoms.items[thread_atom(nest)].size <= INT32_MAX;
  EACH (loop, nest->loops) fits &= fits_32_bits(nest, loop->parts, 1);
  for (int index = 0; index < nest->atoms.count; index++) {
    const Atom *atom = &nest->atoms.items[index];
    // A reflection's arithmetic reaches twice its size.
    if (index >= nest->first_part || builder->problem->live[index])
      fits &= atom->size <= INT32_MAX / 2 && fits_32_bits(nest, atom->operand, atom->size);
  }
  EACH (window, nest->windows) fits &= fits_32_bits(nest, window->limit, 0);
  EACH (value, nest->values) {
    const Node *node = &builder->problem->lowering->graph->nodes.items[value->node];
    if (value->kind == VALUE_COMPUTE && (node->kind == NODE_CAT || node->kind == NODE_IOTA))
      fits &= node->layout.shape[node->kind == NODE_CAT ? node->axis : 0] <= INT32_MAX / 2;
  }
  return fits;
}

void build_schedule(const Problem *problem, const Tiling *tiling, const Placement *placements,
                    int scratch_bytes) {
  Nest *nest = problem->nest;
  Builder builder = {problem, tiling, nest, problem->lowering->arena};
  build_parts(&builder);
  for (int index = 0; index < problem->streams.count; index++)
    build_window(&builder, &problem->streams.items[index], &placements[index]);
  nest->scratch_offset = nest->shared_bytes;
  nest->shared_bytes += scratch_bytes;
  for (int index = 0; index < nest->stores.count; index++) {
    Store *store = &nest->stores.items[index];
    store->access = access_of(&builder, placements, index, store->element);
  }
  for (int index = 0; index < nest->values.count; index++) {
    Value *value = &nest->values.items[index];
    if (value->kind == VALUE_LOAD)
      value->access = access_of(&builder, placements, problem->stream_of[index], value->element);
  }
  nest->index_bits = indices_fit_32_bits(&builder) ? 32 : 64;
  build_statements(problem, tiling);
}
