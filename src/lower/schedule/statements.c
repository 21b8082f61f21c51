// The order of work in a thread: all loads first, then a pass for each reduction in a row, then the
// stores. Only windows that move with the serial loop are filled inside it.
#include "lower/schedule/builder.h"

#include <string.h>

typedef struct {
  const Builder *builder;
  const Problem *problem;
  const Tiling *tiling;
  Nest *nest;
  Arena *arena;
  bool *wanted; // windows
} Sequencer;

static void add(Sequencer *sequencer, Statement statement) {
  PUSH(sequencer->arena, sequencer->nest->statements, statement);
}

static void add_plain(Sequencer *sequencer, StatementKind kind, int target) {
  add(sequencer, (Statement){.kind = kind, .target = target});
}

static bool moves_serially(const Sequencer *sequencer, int window) {
  const Mask loops = sequencer->problem->streams.items[window].loops;
  return tiling_parts(sequencer->tiling, loops) & sequencer->tiling->roles[PART_SERIAL];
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
    gathers |= value->kind == VALUE_COMPUTE &&
               sequencer->problem->setting.graph->nodes.items[value->node].kind == NODE_GATHER;
    for (int at = 0; at < value->operand_count; at++) uses[value->operands[at].value] = USED;
  }
  return gathers;
}

// Drains the windows of a statement's stores. Returns whether any was shared.
static bool drain(Sequencer *sequencer, const Statement *statement) {
  bool shared = false;
  for (int turn = 0; turn < 2; turn++) {
    if (turn && shared) add_plain(sequencer, STATEMENT_BARRIER, 0);
    EACH (target, statement->targets) {
      const int window = sequencer->nest->store_accesses[*target].window;
      shared |= sequencer->nest->windows.items[window].shared;
      if (sequencer->nest->windows.items[window].shared == turn)
        add_plain(sequencer, STATEMENT_MOVE, window);
    }
  }
  return shared;
}

// Runs a statement over every point of `loops`.
static void add_pass(Sequencer *sequencer, Statement statement, Mask loops) {
  const Problem *problem = sequencer->problem;
  const Tiling *tiling = sequencer->tiling;
  if (!statement.targets.count) return;
  const bool stores = statement.kind == STATEMENT_STORE;
  const bool serial = tiling_parts(tiling, loops) & tiling->roles[PART_SERIAL];
  statement.unrolled = tiling_parts(tiling, loops) & tiling->roles[PART_UNROLLED];

  // Points past a tail compute on stale data, which does harm only in a sum or as an index.
  const bool gathers = want_windows(sequencer, &statement);
  bool to_shared = false;
  EACH (target, statement.targets)
    to_shared |= stores && sequencer->nest->windows.items[*target].shared;
  if (gathers || to_shared) add_idle_guard(sequencer->builder, &statement.guards);
  EACH_BIT (loop, gathers ? loops : stores ? 0 : problem->reducing)
    add_tail_guard(sequencer->builder, loop, ~(Mask)0, &statement.guards);

  if (serial) add_plain(sequencer, STATEMENT_BEGIN, 0);
  bool shared = serial && fill_wanted(sequencer, true);
  add(sequencer, statement);
  if (stores) shared |= drain(sequencer, &statement);
  if (serial && shared) add_plain(sequencer, STATEMENT_BARRIER, 0);
  if (serial) add_plain(sequencer, STATEMENT_END, 0);
}

static void add_reductions(Sequencer *sequencer, int level, Mask loops) {
  const Nest *nest = sequencer->nest;
  Statement accumulate = {.kind = STATEMENT_ACCUMULATE};
  for (int index = 0; index < nest->body.values.count; index++)
    if (nest->body.values.items[index].kind == VALUE_REDUCE &&
        sequencer->problem->levels[index] == level)
      PUSH(sequencer->arena, accumulate.targets, index);
  add_pass(sequencer, accumulate, loops);
  EACH (target, accumulate.targets)
    if (sequencer->tiling->reducers > 1)
      add(sequencer, (Statement){.kind = STATEMENT_COMBINE,
                                 .target = *target,
                                 .spacing = sequencer->tiling->spacing,
                                 .count = sequencer->tiling->reducers});
}

void build_statements(const Builder *builder) {
  const Problem *problem = builder->problem;
  Nest *nest = builder->nest;
  Arena *arena = builder->arena;
  Sequencer sequencer = {builder, problem, builder->tiling,
                         nest,    arena,   NEW(arena, bool, nest->windows.count)};
  for (int index = 0; index < nest->windows.count; index++)
    sequencer.wanted[index] = !nest->windows.items[index].writes;
  fill_wanted(&sequencer, false);

  const Mask loops = bit(problem->loop_count) - 1;
  for (int level = 1; level <= problem->level_count; level++)
    add_reductions(&sequencer, level, loops);

  Statement once = {.kind = STATEMENT_STORE}, everywhere = {.kind = STATEMENT_STORE};
  for (int index = 0; index < nest->body.stores.count; index++) {
    Statement *statement =
        problem->reducing & ~problem->streams.items[index].loops ? &once : &everywhere;
    PUSH(arena, statement->targets, index);
  }
  add_pass(&sequencer, everywhere, loops);
  add_pass(&sequencer, once, loops & ~problem->reducing);
}
