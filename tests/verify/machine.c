// Memory, blocks and steps. Each thread runs from one barrier to the next before another starts,
// first in one order and then in the other. A read that races with a write therefore gets the wrong
// token in one of the two runs. Two writes that race are caught as they happen.
#include "machine.h"

#include "base/integer.h"

#include <string.h>

enum { WORKSPACE = -1 }; // a space that counts bytes, since temporaries of any dtype share it

_Noreturn void machine_stop(Machine *machine, const char *fault) {
  machine->fault = fault;
  longjmp(machine->stop, 1);
}

// ---- Memory ----

static Token byte_of(Token token, int at) { return token == JUNK ? JUNK : token + (Token)at; }

// Returns how many cells the element takes, from `*first` on.
static int locate(Machine *machine, int index, int64_t address, Place *first) {
  const Buffer *buffer = ITEM(machine, machine->program->buffers, index);
  const Node *base = ITEM(machine, machine->graph->nodes, buffer->node);
  const int bytes = dtype_size(buffer->dtype);
  const int64_t element = address - buffer_phase(buffer);
  DEMAND(machine, element >= 0 && element < buffer->extent, "an access is out of bounds");
  if (buffer->kind != BUFFER_TEMPORARY) {
    DEMAND(machine, element < base->storage && buffer->dtype == base->dtype,
           "an access is out of bounds");
    *first = (Place){buffer->node, element};
    return 1;
  }
  *first = (Place){WORKSPACE, buffer->workspace_offset + element * bytes};
  DEMAND(machine,
         first->address >= 0 && first->address + bytes <= machine->program->workspace_bytes,
         "an access is outside the workspace");
  DEMAND(machine, (first->address - address * bytes) % buffer->alignment == 0,
         "a temporary is misaligned");
  return bytes;
}

static Token token_at(const Machine *machine, Place place) {
  const Cell *cell = cells_find(&machine->memory, place);
  if (cell) return cell->token;
  const bool given =
      place.space != WORKSPACE && machine->graph->nodes.items[place.space].kind == NODE_INPUT;
  return given ? token_of_input((int)place.space, place.address) : JUNK;
}

Token memory_read(Machine *machine, int buffer, int64_t address) {
  Place place;
  const int count = locate(machine, buffer, address, &place);
  const Token token = token_at(machine, place);
  for (int at = 1; at < count; at++)
    if (token_at(machine, (Place){place.space, place.address + at}) != byte_of(token, at))
      return JUNK;
  return token;
}

static void write_cells(Machine *machine, int buffer, int64_t address, Token token, bool may_meet) {
  Place place;
  const int count = locate(machine, buffer, address, &place);
  DEMAND(machine, machine->program->buffers.items[buffer].written,
         "it writes what it may only read");
  for (int at = 0; at < count; at++, place.address++) {
    Cell *cell = cells_add(&machine->memory, place);
    DEMAND(machine,
           may_meet || cell->step != machine->step ||
               (cell->block == machine->block &&
                (cell->thread == machine->thread || cell->phase != machine->phase)),
           "two threads write one element");
    *cell = (Cell){place,          byte_of(token, at), machine->step,
                   machine->block, machine->thread,    machine->phase};
  }
}

void memory_write(Machine *machine, int buffer, int64_t address, Token token) {
  write_cells(machine, buffer, address, token, false);
}

static bool scatters_into(Machine *machine, int buffer) {
  bool scatters = false;
  EACH (nest, machine->kernel->nests)
    EACH (store, (*nest)->body.stores)
      scatters |= store->buffer == buffer &&
                  ITEM(machine, machine->graph->nodes, store->node)->kind == NODE_SCATTER;
  return scatters;
}

void memory_store(Machine *machine, int buffer, int64_t address, Function function, Token token) {
  const bool may_meet = function != FUNCTION_COPY || scatters_into(machine, buffer);
  if (may_meet) token = token_scatter(memory_read(machine, buffer, address), function, token);
  write_cells(machine, buffer, address, token, may_meet);
}

static Token *shared_at(Machine *machine, int64_t byte, int bytes) {
  DEMAND(machine, byte >= 0 && byte + bytes <= machine->kernel->shared_bytes && byte % bytes == 0,
         "an access to shared memory is out of bounds or misaligned");
  return machine->shared + byte;
}

Token shared_read(Machine *machine, int64_t byte, int bytes) {
  const Token *cells = shared_at(machine, byte, bytes);
  for (int at = 1; at < bytes; at++)
    if (cells[at] != byte_of(*cells, at)) return JUNK;
  return *cells;
}

void shared_write(Machine *machine, int64_t byte, int bytes, Token token) {
  Token *cells = shared_at(machine, byte, bytes);
  for (int at = 0; at < bytes; at++) cells[at] = byte_of(token, at);
}

// ---- One block ----

// The statements that a thread runs, with the serial loop written out.
typedef struct {
  const Statement *statement;
  Mask serial;
  int64_t turn;
} Action;
typedef VECTOR(Action) Actions;

static Actions list_actions(Machine *machine) {
  const Nest *nest = machine->nest;
  const Mask serial = nest_parts(nest, PART_SERIAL);
  Actions actions = {0};
  int64_t turn = 0;
  int begin = -1;
  for (int at = 0; at < nest->statements.count; at++) {
    const Statement *statement = &nest->statements.items[at];
    if (statement->kind == STATEMENT_BEGIN && serial) {
      DEMAND(machine, begin < 0, "its loops do not pair up");
      begin = at;
      PUSH(&machine->arena, actions, (Action){statement, serial, turn});
    } else if (statement->kind == STATEMENT_END && serial) {
      DEMAND(machine, begin >= 0, "its loops do not pair up");
      turn = (turn + 1) % nest_settings(nest, serial);
      if (turn) at = begin - 1;
      begin = -1;
    } else {
      PUSH(&machine->arena, actions, (Action){statement, begin < 0 ? 0 : serial, turn});
    }
  }
  DEMAND(machine, begin < 0, "its loops do not pair up");
  return actions;
}

static int64_t count_results(const Machine *machine, int value) {
  return nest_settings(machine->nest, nest_result_parts(machine->nest, value));
}

static Token *no_terms(Machine *machine, int value) {
  const int64_t results = count_results(machine, value);
  Token *totals = NEW(&machine->block_arena, Token, results);
  for (int64_t result = 0; result < results; result++) totals[result] = ZERO;
  return totals;
}

// Empties a thread's totals: all of them, or those that a turn of the serial loop starts afresh.
static void empty_totals(Machine *machine, Thread *thread, bool all) {
  const Nest *nest = machine->nest;
  for (int at = 0; at < nest->body.values.count; at++) {
    if (nest->body.values.items[at].kind != VALUE_REDUCE) continue;
    if (all || nest_restarts(nest, at)) thread->totals[at] = no_terms(machine, at);
    if (!all || !nest->body.values.items[at].scans) continue;
    thread->befores[at] = no_terms(machine, at);
    thread->carries[at] = no_terms(machine, at);
  }
}

// Returns the parts that every statement can see.
static Mask start_threads(Machine *machine, int64_t block) {
  Arena *arena = &machine->block_arena;
  const Nest *nest = machine->nest;
  if (nest->backward) block = nest->blocks - 1 - block;
  machine->threads = NEW(arena, Thread, machine->kernel->threads);
  machine->bound = 0;
  for (int index = 0; index < machine->kernel->threads; index++) {
    Thread *thread = &machine->threads[index];
    thread->number = index + (nest->flat ? block * nest->threads : 0);
    if (!nest->flat) decode(machine, &nest->block_order, block, nest->blocks);
    decode(machine, &nest->thread_order, thread->number,
           nest->threads * (nest->flat ? nest->blocks : 1));
    memcpy(thread->parts, machine->parts, sizeof thread->parts);
    thread->windows = NEW(arena, Token *, nest->windows.count);
    thread->totals = NEW(arena, Token *, nest->body.values.count);
    thread->befores = NEW(arena, Token *, nest->body.values.count);
    thread->carries = NEW(arena, Token *, nest->body.values.count);
    for (int at = 0; at < nest->windows.count; at++)
      if (!nest->windows.items[at].shared)
        thread->windows[at] = NEW(arena, Token, maximum(nest->windows.items[at].slots, 0));
    empty_totals(machine, thread, true);
    thread->kept = NEW(arena, Token *, nest->body.values.count);
  }
  return machine->bound;
}

static void combine(Machine *machine, const Statement *statement, int64_t result) {
  const Nest *nest = machine->nest;
  const Value *value = ITEM(machine, nest->body.values, statement->target);
  DEMAND(machine, value->kind == VALUE_REDUCE && statement->spacing > 0, "a total is not declared");
  const int threads = machine->kernel->threads, span = statement->spacing * statement->count;
  Token totals[MAX_THREADS], before[MAX_THREADS];
  for (int at = 0; at < threads; at++)
    totals[at] = machine->threads[at].totals[statement->target][result];
  for (int apart = statement->spacing; apart < minimum(span, WARP); apart *= 2) {
    memcpy(before, totals, sizeof before);
    for (int at = 0; at < threads; at++)
      totals[at] = join_totals(machine, value->accumulator, before[at],
                               (at ^ apart) < threads ? before[at ^ apart] : JUNK);
  }
  const int bytes = dtype_size(value->accumulator);
  const int step = (int)maximum(statement->spacing, WARP);
  const int64_t scratch = nest->scratch_offset + nest->threads * result * bytes;
  for (int at = 0; span > WARP && at < threads; at++)
    shared_write(machine, scratch + at * bytes, bytes, totals[at]);
  for (int at = 0; at < threads; at++) {
    Token *total = &machine->threads[at].totals[statement->target][result];
    *total = span > WARP ? ZERO : totals[at];
    for (int apart = 0; span > WARP && apart < span; apart += step)
      *total = join_totals(
          machine, value->accumulator, *total,
          shared_read(machine, scratch + (at / span * span + at % step + apart) * bytes, bytes));
  }
}

// Around the combine: each thread takes in its carry and the totals of the threads below it.
static void scan(Machine *machine, const Statement *statement, int64_t result) {
  const int value = statement->target, spacing = statement->spacing;
  DEMAND(machine,
         spacing > 0 && statement->count > 0 &&
             machine->nest->body.values.items[value].kind == VALUE_REDUCE,
         "a total is not declared");
  Thread *threads = machine->threads;
  for (int at = 0; at < machine->kernel->threads; at++) {
    Token before = threads[at].carries[value][result];
    for (int below = at / spacing % statement->count; below; below--)
      before = token_add(before, threads[at - below * spacing].totals[value][result]);
    threads[at].befores[value][result] = before;
  }
  combine(machine, statement, result);
  for (Thread *thread = threads; thread < threads + machine->kernel->threads; thread++)
    thread->carries[value][result] =
        token_add(thread->carries[value][result], thread->totals[value][result]);
}

static bool is_collective(const Action *action) {
  return action->statement->kind == STATEMENT_BARRIER ||
         action->statement->kind == STATEMENT_COMBINE;
}

// ---- A cluster ----

// What a block has of its own. The machine holds that of the one that is running.
typedef struct {
  int64_t number;
  Thread *threads;
  Token *shared;
  Landings landings;
} Block;
typedef VECTOR(Block) Cluster;

static void switch_to(Machine *machine, const Block *block) {
  machine->block = block->number;
  machine->threads = block->threads;
  machine->shared = block->shared;
  machine->landings = block->landings;
}

// Each thread joins the totals of its likes in the cluster.
static void combine_blocks(Machine *machine, const Cluster *cluster, int value, int64_t result) {
  const sw_dtype dtype = machine->nest->body.values.items[value].accumulator;
  for (int thread = 0; thread < machine->kernel->threads; thread++) {
    Token total = ZERO;
    for (int at = 0; at < machine->nest->cluster; at++)
      total = join_totals(machine, dtype, total,
                          ITEM(machine, *cluster, at)->threads[thread].totals[value][result]);
    EACH (block, *cluster) block->threads[thread].totals[value][result] = total;
  }
}

static void run_combine(Machine *machine, const Cluster *cluster, const Statement *statement) {
  const bool scans = ITEM(machine, machine->nest->body.values, statement->target)->scans;
  for (int64_t at = 0; at < count_results(machine, statement->target); at++) {
    EACH (block, *cluster) {
      switch_to(machine, block);
      (scans ? scan : combine)(machine, statement, at);
    }
    if (machine->nest->cluster > 1) combine_blocks(machine, cluster, statement->target, at);
  }
}

static void run_collective(Machine *machine, const Cluster *cluster, const Statement *statement) {
  DEMAND(machine, machine->kernel->synchronizes, "its threads cannot wait for one another");
  machine->phase++;
  if (statement->kind == STATEMENT_COMBINE) {
    run_combine(machine, cluster, statement);
    return;
  }
  EACH (block, *cluster) {
    switch_to(machine, block);
    EACH (landing, block->landings)
      shared_write(machine, landing->byte, landing->bytes, landing->token);
    block->landings.count = 0;
  }
}

static void run_action(Machine *machine, const Action *action, Mask visible) {
  const Statement *statement = action->statement;
  memcpy(machine->parts, machine->threads[machine->thread].parts, sizeof machine->parts);
  machine->bound = visible | action->serial;
  int64_t turn = action->turn;
  EACH_BIT (part, action->serial) {
    machine->parts[part] = turn % part_size(machine->nest, part);
    turn /= part_size(machine->nest, part);
  }
  machine->statement = statement;
  machine->in_pass = statement->kind != STATEMENT_MOVE;
  if (statement->kind == STATEMENT_BEGIN)
    empty_totals(machine, &machine->threads[machine->thread], false);
  if (statement->kind == STATEMENT_MOVE) run_move(machine, statement->target);
  if (statement->kind == STATEMENT_ACCUMULATE || statement->kind == STATEMENT_STORE)
    run_pass(machine, statement);
}

// The cluster starts with the launch's block `number`, which is the nest's block `own`.
static void run_cluster(Machine *machine, const Actions *actions, int64_t number, int64_t own) {
  Arena *arena = &machine->block_arena;
  const int threads = machine->kernel->threads, blocks = machine->kernel->cluster;
  arena_reset(arena);
  Cluster cluster = {0};
  Mask visible = 0;
  for (int at = 0; at < blocks; at++) {
    visible = start_threads(machine, own + at);
    PUSH(arena, cluster,
         (Block){number + at, machine->threads,
                 .shared = NEW(arena, Token, maximum(machine->kernel->shared_bytes, 0))});
  }
  for (int first = 0, end = 0; first < actions->count; first = ++end) {
    while (end < actions->count && !is_collective(&actions->items[end])) end++;
    for (int turn = 0; turn < blocks * threads; turn++) {
      const int place = machine->backward ? blocks * threads - 1 - turn : turn;
      Block *block = &cluster.items[place / threads];
      switch_to(machine, block);
      machine->thread = place % threads;
      for (int at = first; at < end; at++) run_action(machine, &actions->items[at], visible);
      block->landings = machine->landings;
    }
    if (end < actions->count) run_collective(machine, &cluster, actions->items[end].statement);
  }
}

// ---- Steps ----

static Actions enter_nest(Machine *machine, const Nest *nest) {
  machine->nest = nest;
  DEMAND(machine, nest->threads > 0, "it divides by 0");
  EACH (atom, nest->atoms) DEMAND(machine, atom->size > 0, "it divides by 0");
  EACH (part, nest->parts) (void)ITEM(machine, nest->loops, part->loop);
  machine->atoms = NEW(&machine->arena, struct Known, nest->atoms.count);
  machine->values = NEW(&machine->arena, struct Known, nest->body.values.count);
  return list_actions(machine);
}

static void run_kernel(Machine *machine, const Kernel *kernel) {
  DEMAND(machine,
         kernel->threads > 0 && kernel->threads <= MAX_THREADS &&
             kernel->shared_bytes <= MAX_SHARED_BYTES && kernel->cluster > 0 &&
             kernel->cluster <= MAX_CLUSTER_BLOCKS && kernel->blocks % kernel->cluster == 0,
         "no GPU can launch it");
  machine->kernel = kernel;
  machine->nest = NULL;
  Actions actions = {0};
  for (int64_t turn = 0; turn < kernel->blocks && kernel->nests.count; turn += kernel->cluster) {
    const int64_t number = machine->backward ? kernel->blocks - kernel->cluster - turn : turn;
    int64_t block = number;
    int at = 0;
    for (; at + 1 < kernel->nests.count && block >= kernel->nests.items[at]->blocks; at++)
      block -= kernel->nests.items[at]->blocks;
    if (machine->nest != kernel->nests.items[at])
      actions = enter_nest(machine, kernel->nests.items[at]);
    DEMAND(machine,
           at + 1 == kernel->nests.count || block + kernel->cluster <= machine->nest->blocks,
           "the blocks of a cluster wait at different places");
    run_cluster(machine, &actions, number, block);
  }
}

static int64_t matrix_address(Machine *machine, const Matrix *matrix, int64_t batch, int64_t row,
                              int64_t column) {
  return buffer_phase(ITEM(machine, machine->program->buffers, matrix->buffer)) + matrix->offset +
         batch * matrix->batch_stride +
         (matrix->transposed ? column * matrix->leading + row : row * matrix->leading + column);
}

static void run_product(Machine *machine, const Product *product) {
  const Node *node = ITEM(machine, machine->graph->nodes, product->node);
  for (int64_t at = 0; at < product->batch * product->m * product->n; at++) {
    const int64_t batch = at / product->n / product->m, row = at / product->n % product->m,
                  column = at % product->n;
    Token total = ZERO;
    for (int64_t term = 0; term < product->k; term++) {
      const int64_t left = matrix_address(machine, &product->left, batch, row, term);
      const int64_t right = matrix_address(machine, &product->right, batch, term, column);
      total = token_add(total, token_join(memory_read(machine, product->left.buffer, left),
                                          memory_read(machine, product->right.buffer, right)));
    }
    machine->block = at;
    memory_write(machine, product->result.buffer,
                 matrix_address(machine, &product->result, batch, row, column),
                 token_of_node(node, &total, 1));
  }
}

static void run_clear(Machine *machine, int index) {
  const Buffer *buffer = ITEM(machine, machine->program->buffers, index);
  DEMAND(machine, buffer->extent < 1 << 24, "it clears an input");
  for (int64_t at = 0; at < buffer->extent; at++)
    memory_write(machine, index, buffer_phase(buffer) + at, ZERO);
}

static void expect_reference(Machine *machine, const Cells *reference, Place place) {
  DEMAND(machine,
         token_at(machine, place) ==
             reference_at(machine->graph, reference, (int)place.space, place.address),
         "an element is wrong or missing");
}

static void run_program(Machine *machine) {
  machine->memory = (Cells){.arena = &machine->arena};
  EACH (buffer, machine->program->buffers)
    DEMAND(machine, buffer->alignment > 0, "a buffer may lie anywhere");
  EACH (step, machine->program->steps) {
    machine->step++;
    if (step->kind == STEP_KERNEL && machine->codes)
      run_code(machine, &step->kernel, &machine->codes[step - machine->program->steps.items]);
    else if (step->kind == STEP_KERNEL)
      run_kernel(machine, &step->kernel);
    if (step->kind == STEP_PRODUCT) run_product(machine, &step->product);
    if (step->kind == STEP_CLEAR) run_clear(machine, step->cleared);
  }
}

static void compare(Machine *machine, const Cells *reference) {
  const Graph *graph = machine->graph;
  DEMAND(machine, machine->memory.reports == reference->reports, "other bad indices are reported");
  EACH (cell, machine->memory.cells)
    if (cell->place.space != WORKSPACE) expect_reference(machine, reference, cell->place);
  EACH (cell, reference->cells)
    if (graph->nodes.items[cell->place.space].kind == NODE_INPUT)
      expect_reference(machine, reference, cell->place);
  EACH (output, graph->outputs) {
    const Node *base = &graph->nodes.items[graph->nodes.items[*output].base];
    for (int64_t at = 0; base->kind != NODE_INPUT && at < base->storage; at++)
      expect_reference(machine, reference, (Place){base->base, at});
  }
}

static void keep_outcome(Machine *machine, Cells *outcome) {
  outcome->reports = machine->memory.reports;
  EACH (cell, machine->memory.cells) {
    if (cell->place.space == WORKSPACE) continue;
    DEMAND(machine, cell->token != JUNK, "it stores what nothing defines");
    *cells_add(outcome, cell->place) = *cell;
  }
}

// With `outcome`, the first run makes the reference for the second.
static const char *run_both_ways(const Graph *graph, const Program *program, const Code *codes,
                                 const Cells *reference, Cells *outcome) {
  Machine *const machine = calloc(1, sizeof *machine);
  machine->graph = graph;
  machine->program = program;
  machine->codes = codes;
  if (!setjmp(machine->stop)) {
    run_program(machine);
    if (outcome) keep_outcome(machine, outcome);
    compare(machine, reference);
    machine->backward = true;
    run_program(machine);
    compare(machine, reference);
  }
  const char *fault = machine->fault;
  arena_free(&machine->arena);
  arena_free(&machine->block_arena);
  free(machine);
  return fault;
}

const char *machine_find_fault(const Graph *graph, const Program *program, const Code *codes,
                               const Cells *reference) {
  return run_both_ways(graph, program, codes, reference, NULL);
}

const char *machine_run_code(const Graph *graph, const Program *program, const Code *codes,
                             Cells *outcome) {
  return run_both_ways(graph, program, codes, outcome, outcome);
}
