// The order of work in a thread: all loads first, then a pass for each whole reduction in a row,
// then the stores, then the partial reductions. Only windows that move with the serial loop are
// filled inside it. If that loop runs along the terms of whole reductions, each pass has one of its
// own, and a resident tile is filled before the first. If it runs along those of partial ones or of
// scans, a single loop holds all the passes. With no reduction, it runs along the rows of the
// stores, as rows.h says.
#include "lower/schedule/builder.h"

#include <string.h>

typedef struct {
  const Builder *builder;
  const Problem *problem;
  const Tiling *tiling;
  Nest *nest;
  Arena *arena;
  bool *wanted;    // windows
  bool in_loop;    // the one that holds all the passes
  bool tiles_used; // in the current turn of a serial loop
} Sequencer;

static void add(Sequencer *sequencer, Statement statement) {
  PUSH(sequencer->arena, sequencer->nest->statements, statement);
}

static void add_plain(Sequencer *sequencer, StatementKind kind, int target) {
  add(sequencer, (Statement){.kind = kind, .target = target});
}

// Turns that only take the rows of the stores find every window filled.
static bool moves_serially(const Sequencer *sequencer, int window) {
  const Stream *stream = &sequencer->problem->streams.items[window];
  const Tiling *tiling = sequencer->tiling;
  return reducing_loops(sequencer->problem) &&
         tiling_parts(tiling, stream->loops) & tiling->roles[PART_SERIAL] &&
         !stream_resides(stream, tiling);
}

// Copies to shared memory start first, and direct loads are in flight beside them. An address that
// comes from the data waits for those. Returns whether any window was shared.
static bool fill_wanted(Sequencer *sequencer, bool serial) {
  enum { SHARED, DIRECT, GATHERED };
  bool shared = false;
  for (int turn = SHARED; turn <= GATHERED; turn++) {
    if (turn == GATHERED && shared) add_plain(sequencer, STATEMENT_BARRIER, 0);
    for (int index = 0; index < sequencer->nest->windows.count; index++) {
      const Window *window = &sequencer->nest->windows.items[index];
      const bool gathered = sequencer->problem->streams.items[index].reads_data;
      if (!sequencer->wanted[index] || moves_serially(sequencer, index) != serial ||
          turn != (window->shared ? SHARED
                   : gathered     ? GATHERED
                                  : DIRECT))
        continue;
      add_plain(sequencer, STATEMENT_MOVE, index);
      shared |= window->shared;
    }
  }
  return shared;
}

// Marks the windows that a statement reads. Returns whether it gathers.
static bool want_windows(Sequencer *sequencer, const Statement *statement) {
  const Nest *nest = sequencer->nest;
  enum { UNUSED, USED, ACCUMULATED };
  char *uses = NEW(sequencer->arena, char, nest->body.values.count);
  EACH (target, statement->targets) {
    if (statement->kind == STATEMENT_STORE)
      uses[nest->body.stores.items[*target].value] = USED;
    else
      uses[*target] = ACCUMULATED;
  }
  memset(sequencer->wanted, 0, (size_t)nest->windows.count * sizeof(bool));
  bool gathers = false;
  for (int index = nest->body.values.count - 1; index >= 0; index--) {
    const Value *value = &nest->body.values.items[index];
    if (!uses[index] || (value->kind == VALUE_REDUCE && uses[index] != ACCUMULATED)) continue;
    if (value->kind == VALUE_LOAD) sequencer->wanted[load_access(nest, value)->window] = true;
    gathers |= checks_index(sequencer->problem->setting.graph, value);
    for (int at = 0; at < value->operand_count; at++) uses[value->operands[at].value] = USED;
  }
  return gathers;
}

// Drains the windows of a statement's stores. Returns whether any was shared.
static bool drain(Sequencer *sequencer, const Statement *statement) {
  bool shared = false;
  for (int turn = 0; turn < 2; turn++) {
    if (turn && shared) add_plain(sequencer, STATEMENT_BARRIER, 0);
    for (int window = 0; window < sequencer->nest->windows.count; window++) {
      bool stored = false;
      EACH (target, statement->targets)
        stored |= sequencer->nest->store_accesses[*target].window == window;
      if (!stored) continue;
      shared |= sequencer->nest->windows.items[window].shared;
      if (sequencer->nest->windows.items[window].shared == turn)
        add_plain(sequencer, STATEMENT_MOVE, window);
    }
  }
  return shared;
}

static void begin_turn(Sequencer *sequencer) {
  add_plain(sequencer, STATEMENT_BEGIN, 0);
  sequencer->tiles_used = fill_wanted(sequencer, true);
}

static void end_turn(Sequencer *sequencer) {
  if (sequencer->tiles_used) add_plain(sequencer, STATEMENT_BARRIER, 0);
  add_plain(sequencer, STATEMENT_END, 0);
}

// The loop's fastest part, if it is unrolled and divides the loop. Its points are then all real or
// all past the tail, so that one guard serves them.
static Mask whole_vector(const Sequencer *sequencer, int loop) {
  const Tiling *tiling = sequencer->tiling;
  EACH_BIT (part, tiling->of_loop[loop] & tiling->roles[PART_UNROLLED])
    if (tiling->parts[part].weight == 1 && !sequencer->problem->setting.options.share_sizes &&
        sequencer->problem->sizes[loop] % tiling->parts[part].size == 0)
      return bit(part);
  return 0;
}

// Runs a statement over every point of `loops`. `terms` are those that it adds along.
static void add_pass(Sequencer *sequencer, Statement statement, Mask loops, Mask terms) {
  const Tiling *tiling = sequencer->tiling;
  if (!statement.targets.count) return;
  const bool stores = statement.kind == STATEMENT_STORE;
  const bool serial =
      !sequencer->in_loop && tiling_parts(tiling, loops) & tiling->roles[PART_SERIAL];
  statement.unrolled = tiling_parts(tiling, loops) & tiling->roles[PART_UNROLLED];

  // Points past a tail compute on stale data, which does harm only in a sum or as an index.
  const bool gathers = want_windows(sequencer, &statement);
  bool to_shared = false;
  EACH (target, statement.targets)
    to_shared |=
        stores &&
        sequencer->nest->windows.items[sequencer->nest->store_accesses[*target].window].shared;
  const Mask reducers = tiling_parts(tiling, terms) & tiling->roles[PART_THREAD];
  const bool joins_idle = !is_power_of_two(tiling_settings(tiling, reducers));
  // Under its store's guards, a row is computed just before the store, and not with all the others.
  const bool is_one_row = serial && !reducing_loops(sequencer->problem);
  if (gathers || to_shared || joins_idle || is_one_row)
    add_idle_guard(sequencer->builder, &statement.guards);
  EACH_BIT (loop, gathers ? loops : terms)
    add_tail_guard(sequencer->builder, loop, ~whole_vector(sequencer, loop), &statement.guards);
  EACH_BIT (loop, is_one_row && !gathers ? loops : 0)
    add_tail_guard(sequencer->builder, loop, ~statement.unrolled, &statement.guards);

  if (serial) begin_turn(sequencer);
  add(sequencer, statement);
  if (stores) sequencer->tiles_used |= drain(sequencer, &statement);
  if (serial) end_turn(sequencer);
}

// The pass that takes the terms of the whole reductions at a level, or of all the partial ones.
static Statement accumulation(const Sequencer *sequencer, bool partial, int level) {
  const Body *body = &sequencer->nest->body;
  Statement statement = {.kind = STATEMENT_ACCUMULATE};
  for (int index = 0; index < body->values.count; index++)
    if (body->values.items[index].kind == VALUE_REDUCE &&
        body->values.items[index].partial == partial &&
        (partial || sequencer->problem->levels[index] == level))
      PUSH(sequencer->arena, statement.targets, index);
  return statement;
}

// Whether it is a real number that takes instructions of its own to get, at each point.
static bool is_worth_keeping(const Sequencer *sequencer, const Value *value) {
  const Body *body = &sequencer->nest->body;
  const Node *nodes = sequencer->problem->setting.graph->nodes.items, *node = &nodes[value->node];
  const bool computes =
      value->kind == VALUE_COMPUTE && node->kind == NODE_POINTWISE &&
      (node->function != FUNCTION_COPY || nodes[node->operands[0]].dtype != node->dtype);
  return (computes || value->kind == VALUE_LOAD) && dtype_is_real(node->dtype) &&
         form_digits(&body->atoms, value->element) == bit(body->digit_count) - 1;
}

// The compiler shares work between passes by itself, unless it starts from a tile. Of the values
// that do, the pass at `level` keeps the last ones that it shares with the passes after it.
static IntVector choose_kept(const Sequencer *sequencer, int level) {
  const Nest *nest = sequencer->nest;
  const Body *body = &nest->body;
  const Mask *passes = sequencer->problem->passes, so_far = bit(level + 1) - 2;
  IntVector keeps = {0};
  bool *from_tile = NEW(sequencer->arena, bool, body->values.count);
  bool *wanted = NEW(sequencer->arena, bool, body->values.count); // by a later pass
  for (int index = 0; index < body->values.count; index++) {
    const Value *value = &body->values.items[index];
    if (checks_index(sequencer->problem->setting.graph, value)) return keeps;
    from_tile[index] =
        value->kind == VALUE_LOAD && nest->windows.items[load_access(nest, value)->window].shared;
    for (int at = 0; value->kind == VALUE_COMPUTE && at < value->operand_count; at++)
      from_tile[index] |= from_tile[value->operands[at].value];
    wanted[index] = value->kind == VALUE_REDUCE && passes[index] & ~so_far;
  }
  EACH (store, body->stores)
    wanted[store->value] |= body->values.items[store->value].kind != VALUE_REDUCE;
  const Statement *next = nest->statements.items + nest->statements.count;
  for (int index = body->values.count - 1; index >= 0; index--) {
    const Value *value = &body->values.items[index];
    if (!wanted[index] || (value->kind == VALUE_REDUCE && passes[index] & so_far) ||
        nest_has_kept(nest, next, index))
      continue;
    if (has(passes[index], level) && from_tile[index] && is_worth_keeping(sequencer, value))
      PUSH(sequencer->arena, keeps, index);
    else
      for (int at = 0; at < value->operand_count; at++) wanted[value->operands[at].value] = true;
  }
  return keeps;
}

static void add_combines(Sequencer *sequencer, const Statement *accumulate,
                         const Reductions *reductions) {
  const Reducers reducers = tiling_reducers(sequencer->tiling, reductions);
  EACH (target, accumulate->targets)
    if (reducers.count > 1 || sequencer->tiling->cluster > 1 || sequencer->problem->scans)
      add(sequencer, (Statement){.kind = STATEMENT_COMBINE,
                                 .target = *target,
                                 .spacing = reducers.spacing,
                                 .count = reducers.count});
}

// The pass of the stores that run along exactly these loops.
static void add_stores(Sequencer *sequencer, Mask loops) {
  const Problem *problem = sequencer->problem;
  Statement statement = {.kind = STATEMENT_STORE};
  for (int index = 0; index < problem->body->stores.count; index++)
    if (problem->streams.items[problem->stream_of_store[index]].loops == loops)
      PUSH(sequencer->arena, statement.targets, index);
  add_pass(sequencer, statement, loops, 0);
}

void build_statements(const Builder *builder) {
  const Problem *problem = builder->problem;
  Nest *nest = builder->nest;
  Arena *arena = builder->arena;
  Sequencer sequencer = {builder, problem, builder->tiling,
                         nest,    arena,   .wanted = NEW(arena, bool, nest->windows.count)};
  for (int index = 0; index < nest->windows.count; index++)
    sequencer.wanted[index] = !nest->windows.items[index].writes;
  fill_wanted(&sequencer, false);

  const Mask loops = bit(problem->loop_count) - 1;
  const Mask whole = problem->whole.loops, partial = problem->partial.loops;
  sequencer.in_loop = (partial || problem->scans) && builder->tiling->roles[PART_SERIAL];
  if (sequencer.in_loop) begin_turn(&sequencer);
  for (int level = 1; level <= problem->level_count; level++) {
    Statement accumulate = accumulation(&sequencer, false, level);
    if (level < 62 && !problem->scans &&
        (sequencer.in_loop || !builder->tiling->roles[PART_SERIAL]))
      accumulate.keeps = choose_kept(&sequencer, level);
    add_pass(&sequencer, accumulate, loops, whole);
    add_combines(&sequencer, &accumulate, &problem->whole);
  }
  add_stores(&sequencer, loops);
  if (whole) add_stores(&sequencer, loops & ~whole);
  if (problem->scans && sequencer.in_loop) end_turn(&sequencer);
  if (!partial) return;

  const Statement accumulate = accumulation(&sequencer, true, 0);
  add_pass(&sequencer, accumulate, loops, partial);
  if (sequencer.in_loop) end_turn(&sequencer);
  add_combines(&sequencer, &accumulate, &problem->partial);
  add_stores(&sequencer, loops & ~partial);
}
