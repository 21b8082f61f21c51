#include "lower/schedule/build.h"

#include "base/integer.h"
#include "lower/index.h"
#include "lower/schedule/builder.h"
#include "lower/schedule/cost.h"
#include "lower/schedule/rows.h"

static int thread_atom(const Nest *nest) { return nest->first_part + nest->parts.count; }

// The loop's counter, as far as these parts make it up.
static Form loop_form(const Builder *builder, int loop, Mask parts) {
  Form form = form_constant(0);
  EACH_BIT (part, parts & builder->tiling->of_loop[loop])
    form = form_add_term(builder->arena, form, builder->nest->first_part + part,
                         builder->tiling->parts[part].weight);
  return form;
}

void add_tail_guard(const Builder *builder, int loop, Mask parts, Guards *guards) {
  const Tiling *tiling = builder->tiling;
  const Guard guard = {loop_form(builder, loop, parts), builder->problem->sizes[loop]};
  // A kernel that serves many sizes keeps the guard that some of them would need.
  const bool kept = builder->problem->setting.options.share_sizes && !tiling->flat &&
                    (tiling->of_loop[loop] & tiling->roles[PART_BLOCK] & parts) &&
                    guard.form.count > 1;
  if (kept || form_range(&builder->nest->atoms, guard.form).high >= guard.limit)
    PUSH(builder->arena, *guards, guard);
}

void add_idle_guard(const Builder *builder, Guards *guards) {
  const Tiling *tiling = builder->tiling;
  const int thread = thread_atom(builder->nest);
  if (atom_top(&builder->nest->atoms, thread) >= tiling->items ||
      (tiling->flat && builder->problem->setting.options.share_sizes))
    PUSH(builder->arena, *guards, (Guard){form_term(builder->arena, thread, 1), tiling->items});
}

static void add_counter(Builder *builder, AtomKind kind, int64_t size) {
  PUSH(builder->arena, builder->nest->atoms,
       (Atom){.kind = kind, .size = size, .facts.top = size - 1});
}

static void build_parts(Builder *builder) {
  const Tiling *tiling = builder->tiling;
  Nest *nest = builder->nest;
  nest->flat = tiling->flat;
  nest->backward = nest->schedule.backward;
  nest->threads = tiling->threads;
  nest->blocks = tiling->blocks;
  nest->cluster = tiling->cluster;
  nest->first_part = nest->atoms.count;
  for (int part = 0; part < tiling->count; part++) {
    const TilingPart *own = &tiling->parts[part];
    add_counter(builder, ATOM_PART, own->size);
    PUSH(builder->arena, nest->parts, (Part){own->role, own->loop, NULL});
    if (own->role == PART_BLOCK) PUSH(builder->arena, nest->block_order, part);
    if (own->role == PART_THREAD) PUSH(builder->arena, nest->thread_order, part);
  }
  add_counter(builder, ATOM_THREAD, tiling->threads * (tiling->flat ? tiling->blocks : 1));
  for (int loop = 0; loop < nest->loops.count; loop++)
    nest->loops.items[loop].parts = loop_form(builder, loop, ~(Mask)0);
}

// ---- Windows ----

static bool is_column_term(const Placement *placement, int term) {
  return term < 64 && has(placement->column_terms, term);
}

// The part of the stream's address that its columns make up, or else the part that its rows do.
static Form address_terms(const Builder *builder, const Stream *stream, const Placement *placement,
                          bool columns) {
  Form form = form_constant(0);
  for (int at = 0; at < stream->nonlinear.count; at++)
    if (is_column_term(placement, at) == columns)
      form = form_add_term(builder->arena, form, stream->nonlinear.terms[at].atom,
                           stream->nonlinear.terms[at].coefficient);
  for (int part = 0; part < builder->tiling->count; part++)
    if (has(placement->columns, part) == columns)
      form = form_add_term(builder->arena, form, builder->nest->first_part + part,
                           part_coefficient(stream, builder->tiling, part));
  return form;
}

// Each block of a first pass writes a copy of the result of its own.
static Form add_partials(const Builder *builder, const Stream *stream, Form address) {
  const Tiling *tiling = builder->tiling;
  int64_t stride = builder->problem->setting.graph->nodes.items[stream->store->node].storage;
  EACH_BIT (part, tiling_partial_parts(builder->problem, tiling)) {
    address = form_add_term(builder->arena, address, builder->nest->first_part + part, stride);
    stride *= tiling->parts[part].size;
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
  Algebra algebra = {.arena = builder->arena, .atoms = &builder->nest->atoms};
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
  return minimum(form_range(&nest->atoms, guard->form).high,
                 step ? (guard->limit - 1) / step * step : 0);
}

static void add_index_guard(Builder *builder, int index, Guards *guards) {
  Algebra algebra = {.arena = builder->arena, .atoms = &builder->nest->atoms};
  const int stray = index_atom(&algebra, (Atom){.kind = ATOM_STRAY, .source = index, .size = 2});
  PUSH(builder->arena, *guards, (Guard){form_term(builder->arena, stray, 1), 1});
}

// Guards the rows of each loop that the address steps along, and clips rows that may still stray.
static void guard_window(Builder *builder, const Stream *stream, const Placement *placement,
                         Window *window) {
  const Problem *problem = builder->problem;
  const Tiling *tiling = builder->tiling;
  const Nest *nest = builder->nest;
  if (!window->shared) add_idle_guard(builder, &window->guards);
  Range reach = form_range(&nest->atoms, window->address);
  EACH_BIT (loop, stream->loops) {
    const int64_t stride = stream->linear[loop];
    if (!stride && !stream->store) continue;
    add_tail_guard(builder, loop, ~placement->columns, &window->guards);
    const Guard rows = {loop_form(builder, loop, ~placement->columns), problem->sizes[loop]};
    const int64_t top = guarded_top(nest, &rows);
    *(stride > 0 ? &reach.high : &reach.low) -=
        stride * (form_range(&nest->atoms, rows.form).high - top);
    const Form columns = loop_form(builder, loop, placement->columns);
    if (stream->store && top + form_range(&nest->atoms, columns).high >= rows.limit) {
      window->clipped = true;
      window->limit =
          form_add(builder->arena, form_constant(rows.limit * stride), -stride, rows.form);
    }
  }
  if (stream->store) {
    // One of the threads that share a result writes it.
    Guard leader = {form_constant(0), 1};
    EACH_BIT (part, (tiling->roles[PART_THREAD] | tiling_cluster_parts(problem, tiling)) &
                        tiling_parts(tiling, reducing_loops(problem) & ~stream->loops))
      leader.form = form_add_term(builder->arena, leader.form, nest->first_part + part, 1);
    if (leader.form.count) PUSH(builder->arena, window->guards, leader);
    EACH (index, stream->store->indices) add_index_guard(builder, *index, &window->guards);
    return;
  }
  const Buffer *buffer = &problem->setting.buffers[stream->buffer];
  window->clipped =
      floor_divide(reach.low, window->width) * window->width < buffer_phase(buffer) ||
      round_up(reach.high + window->run, window->width) > buffer_phase(buffer) + buffer->extent;
}

// Whether every partial sum of the form, in any order and with `margin` more, fits 32 bits.
static bool fits_32_bits(const Nest *nest, Form form, int64_t margin) {
  const Range range = form_range(&nest->atoms, form_shift(form, -form.constant));
  return range.high + maximum(form.constant, 0) <= INT32_MAX - margin &&
         range.low + minimum(form.constant, 0) >= margin - INT32_MAX;
}

static void build_window(Builder *builder, const Stream *stream, const Placement *placement) {
  Nest *nest = builder->nest;
  const sw_dtype dtype = builder->problem->setting.buffers[stream->buffer].dtype;
  const bool joins = placement->shared && !stream->store && !dtype_is_compound(dtype);
  Window window = {.buffer = stream->buffer,
                   .shared = placement->shared,
                   .writes = stream->store,
                   .slots = placement->slots,
                   .run = placement->run,
                   .width = placement->width,
                   .joined = joins ? placement->joined : 1,
                   .skewed = placement->skewed,
                   .cached = placement->cached,
                   .function = stream->store ? stream->store->function : FUNCTION_COPY};
  window.address =
      form_shift(address_terms(builder, stream, placement, false), stream->start - placement->lead);
  if (stream->store && store_is_partial(&nest->body, stream->store))
    window.address = add_partials(builder, stream, window.address);
  if (window.skewed) window.slot = tile_skew(builder, placement, window.address);
  for (int at = 0; at < placement->row_count; at++) {
    const int part = placement->row_order[at];
    window.slot = form_add_term(builder->arena, window.slot, nest->first_part + part,
                                placement->pitches[part]);
    PUSH(builder->arena, window.rows, part);
  }
  guard_window(builder, stream, placement, &window);
  window.address_bits = fits_32_bits(nest, window.address, window.run + 2 * window.width) ? 32 : 64;
  if (window.shared) {
    window.shared_offset = nest->shared_bytes;
    nest->shared_bytes += tile_bytes(stream, placement);
  }
  PUSH(builder->arena, nest->windows, window);
}

static Access access_of(const Builder *builder, const Placement *placements, int index,
                        Form element) {
  const Stream *stream = &builder->problem->streams.items[index];
  const int phase = buffer_phase(&builder->problem->setting.buffers[stream->buffer]);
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
  EACH (value, nest->body.values) {
    const Node *node = &builder->problem->setting.graph->nodes.items[value->node];
    if (value->kind == VALUE_COMPUTE && (node->kind == NODE_CAT || node->kind == NODE_IOTA))
      fits &= node->layout.shape[node->kind == NODE_CAT ? node->axis : 0] <= INT32_MAX / 2;
  }
  return fits;
}

static void build_accesses(const Builder *builder, const Placement *placements) {
  Nest *nest = builder->nest;
  const Body *body = &nest->body;
  nest->store_accesses = NEW(builder->arena, Access, body->stores.count);
  for (int index = 0; index < body->stores.count; index++)
    nest->store_accesses[index] =
        access_of(builder, placements, builder->problem->stream_of_store[index],
                  body->stores.items[index].element);
  nest->load_accesses = NEW(builder->arena, Access, body->values.count);
  for (int index = 0; index < body->values.count; index++)
    if (body->values.items[index].kind == VALUE_LOAD)
      nest->load_accesses[index] =
          access_of(builder, placements, builder->problem->stream_of[index],
                    body->values.items[index].element);
}

Nest *build_nest(const Problem *problem, const Schedule *schedule) {
  Arena *arena = problem->setting.arena;
  Nest *nest = NEW(arena, Nest, 1);
  nest->body = *problem->body;
  nest->schedule = *schedule;
  EACH (atom, problem->body->atoms) PUSH(arena, nest->atoms, *atom);
  EACH (loop, problem->loops) PUSH(arena, nest->loops, *loop);

  Tiling tiling;
  (void)tiling_of(problem, &schedule->splitting, &tiling);
  Builder builder = {arena, problem, &tiling, nest};
  Placement *placements = NEW(arena, Placement, problem->streams.count);
  nest->cost = cost_report(problem, schedule, &tiling, placements, nest->features);
  nest->unrolls_turns = store_row_by_row(problem, &tiling, placements);
  build_parts(&builder);
  name_parts(&builder);
  for (int index = 0; index < problem->streams.count; index++)
    build_window(&builder, &problem->streams.items[index], &placements[index]);
  nest->scratch_offset = nest->shared_bytes;
  nest->shared_bytes += scratch_bytes(problem, &tiling);
  build_accesses(&builder, placements);
  nest->index_bits = indices_fit_32_bits(&builder) ? 32 : 64;
  build_statements(&builder);
  return nest;
}
