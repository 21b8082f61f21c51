// The walk through a kernel's code: its parameters, its nests, and their statements.
#include "verify/code/walker.h"

typedef struct {
  Walker walker;
  int nests;           // that have been met
  int64_t first_block; // of the next nest
  int block_variable;  // the latest CODE_BLOCK outside the nests
  int serial_blocks;   // that are open
  bool follows;        // it has waited for the kernels before
  // As things stood before the current nest. Nothing in a nest is in sight after it, so all that it
  // allocates is given back.
  Walker outside;
  Symbols symbols_outside;
  Arena arena_outside;
  bool copying_at_turn; // Walker.copying, where the serial loop starts
} Walk;

// ---- Parameters and arrays ----

static void check_parameter(Walker *walker, const Instruction *parameter) {
  const int place = PUSH(walker->symbols->arena, walker->parameters, walker->at);
  const IntVector *given = &walker->kernel->buffers;
  const Buffer *buffer = &walker->program->buffers.items[parameter->claim.which];
  const bool scalar = buffer->kind == BUFFER_SCALAR;
  const sw_dtype widest = dtype_is_real(buffer->dtype) ? SW_F64 : SW_I64;
  int first = 0; // A buffer may have only one pointer.
  while (first < given->count && given->items[first] != parameter->claim.which) first++;
  oblige(walker, PROOF_ELEMENT,
         first < given->count && first == place && scalar == (parameter->opcode == CODE_SCALAR) &&
             parameter->dtype == (scalar ? widest : dtype_in_memory(buffer->dtype)),
         "a parameter is not what the launch passes");
}

static void claim_window(Walker *walker, const Instruction *array) {
  const Window *window = &walker->nest->windows.items[array->claim.which];
  const Buffer *buffer = &walker->program->buffers.items[window->buffer];
  walker->windows[array->claim.which] = walker->at;
  oblige(walker, PROOF_BOUNDS,
         window->shared == (array->opcode == CODE_SHARED) && array->count == window->slots &&
             array->dtype == dtype_in_memory(buffer->dtype) &&
             (!window->shared || array->offset == window->shared_offset),
         "an array is not the window that it stands for");
}

// What leaves any term as it is. False for a function whose terms may not be regrouped.
static bool find_identity(Function function, sw_dtype dtype, Number *identity) {
  const bool real = dtype_is_real(dtype);
  switch (function) {
  case FUNCTION_ADD: *identity = (Number){0}; return true;
  case FUNCTION_MUL: *identity = real ? (Number){.real = 1} : (Number){1}; return true;
  case FUNCTION_MINIMUM: *identity = number_extreme(dtype, true); return true;
  case FUNCTION_MAXIMUM: *identity = number_extreme(dtype, false); return true;
  default: return false;
  }
}

// A scan's `before` and `carry` are totals too.
static void claim_total(Walker *walker, const Instruction *array, int *arrays) {
  const Nest *nest = walker->nest;
  const int value = array->claim.which;
  const sw_dtype dtype = nest->body.values.items[value].accumulator;
  const Symbolic start = array->operands[0]
                             ? walker->variables[array->operands[0]].value
                             : symbolic_constant(walker->symbols, dtype, (Number){0});
  Number identity = {0};
  rely(walker, PROOF_REDUCTIONS, find_identity(due_joining(walker, value), dtype, &identity),
       "there is no rule for a reduction by that function");
  arrays[value] = walker->at;
  oblige(walker, PROOF_REDUCTIONS,
         array->opcode == CODE_REGISTERS && !array->packed && array->dtype == dtype &&
             array->count == nest_settings(nest, nest_result_parts(nest, value)) &&
             symbolics_equal(start, symbolic_constant(walker->symbols, dtype, identity)),
         "a total has the wrong type or size, or does not start empty");
}

static void claim_kept(Walker *walker, const Instruction *array) {
  const Value *value = &walker->nest->body.values.items[array->claim.which];
  walker->kept[array->claim.which] = walker->at;
  oblige(walker, PROOF_ELEMENT,
         array->opcode == CODE_REGISTERS &&
             array->dtype == walker->graph->nodes.items[value->node].dtype,
         "a value is kept in other than the thread's registers, or in another type");
}

// ---- The start of a nest ----

static void open_block(Walker *walker) {
  PUSH(walker->symbols->arena, walker->blocks, (Block){walker->at, walker->facts.count});
  walker->variables[walker->at].is_open = true;
}

// Inside a nest, the block's number in the launch is the nest's first plus a counter of its own.
static void set_block(Walk *walk, Form block) {
  walk->walker.block = walk->walker.variables[walk->block_variable].value.form = block;
}

static void enter_nest(Walk *walk, const Instruction *opener) {
  Walker *walker = &walk->walker;
  Symbols *symbols = walker->symbols;
  if (!oblige(walker, PROOF_RACE, walk->nests < walker->kernel->nests.count,
              "it has a nest too many"))
    return;
  oblige(walker, PROOF_STEPS, walk->follows, "it may run before the kernels before it have ended");
  symbols->by_key = (Table){0}; // since its keys will be given back
  walk->outside = *walker;
  walk->symbols_outside = *symbols;
  walk->arena_outside = *symbols->arena;
  const Nest *nest = walker->nest = walker->kernel->nests.items[walk->nests++];
  Effect entry = {.opcode = CODE_NEST};
  Facts own = {0};
  add_condition(walker, &entry.facts, opener->condition);
  add_at_most(symbols, &own, exactly(walk->first_block), walker->block);
  add_less(symbols, &own, walker->block, exactly(walk->first_block + nest->blocks));
  require_guarded(walker, PROOF_RACE, &entry, &own);
  open_block(walker);

  walker->own_block = new_counter(symbols, nest->blocks);
  const Form last = exactly(nest->blocks - 1);
  const Form place =
      nest->backward ? plus(symbols, last, -1, walker->own_block) : walker->own_block;
  set_block(walk, shifted(symbols, place, walk->first_block));
  walk->first_block += nest->blocks;
  walker->numbered_thread =
      plus(symbols, walker->thread, nest->flat ? nest->threads : 0, walker->own_block);
  walker->far_offset = walker->kernel->shared_bytes;
  walker->node = nest->body.stores.items->node;
  walker->windows = NEW(symbols->arena, int, nest->windows.count);
  walker->totals = NEW(symbols->arena, int, nest->body.values.count);
  walker->kept = NEW(symbols->arena, int, nest->body.values.count);
  walker->befores = NEW(symbols->arena, int, nest->body.values.count);
  walker->carries = NEW(symbols->arena, int, nest->body.values.count);
  walker->atoms = NEW(symbols->arena, struct Known, nest->atoms.count);
  walker->values = NEW(symbols->arena, struct Known, nest->body.values.count);
  walker->outer_blocks = walker->blocks.count;
}

static void check_decoding(Walker *walker, const IntVector *order, Form number) {
  Form digits[MAX_PARTS];
  int64_t sizes[MAX_PARTS];
  for (int at = 0; at < order->count; at++) {
    digits[at] = walker->parts[order->items[at]] = walker->claimed[order->items[at]];
    sizes[at] = part_size(walker->nest, order->items[at]);
  }
  oblige(walker, PROOF_COVERAGE,
         are_digits_of(walker->symbols, number, digits, sizes, order->count),
         "the parts are not the digits of the block's or the thread's number");
}

static void check_preamble(Walker *walker) {
  const Nest *nest = walker->nest;
  bool declared = true;
  for (int window = 0; window < nest->windows.count; window++)
    declared &= walker->windows[window] > 0;
  for (int at = 0; at < nest->body.values.count; at++) {
    const Value *value = &nest->body.values.items[at];
    declared &= walker->totals[at] || nest_restarts(nest, at) || value->kind != VALUE_REDUCE;
    declared &= !value->scans || (walker->kept[at] && walker->befores[at] && walker->carries[at]);
  }
  EACH (statement, nest->statements)
    EACH (value, statement->keeps) declared &= walker->kept[*value] > 0;
  oblige(walker, PROOF_BOUNDS, declared, "a window, a total or a kept value has no array");
  check_decoding(walker, &nest->block_order, walker->own_block);
  check_decoding(walker, &nest->thread_order, walker->numbered_thread);
}

// ---- Statements ----

// A gather may be evaluated at several places, and only their guards tell its reports apart.
static bool same_effect(Symbols *symbols, const Effect *a, const Effect *b) {
  if (a->opcode == CODE_REPORT && b->opcode == CODE_REPORT &&
      !(implies(symbols, &a->facts, &b->facts) && implies(symbols, &b->facts, &a->facts)))
    return false;
  return a->opcode == b->opcode && a->array == b->array && forms_equal(a->slot, b->slot) &&
         symbolics_equal(a->value, b->value) && a->function == b->function &&
         forms_equal(a->number, b->number);
}

// All of a pass is in one set of loops. Its effects are independent, so any order will do.
static void check_pass_effect(Walker *walker, const Effect *effect) {
  const IntVector loops = open_loops(walker);
  const int innermost = loops.count ? loops.items[loops.count - 1] : 0;
  if (!walker->effects) {
    walker->innermost_loop =
        bind_loops(walker, loops, walker->statement->unrolled).count ? -1 : innermost;
    list_due_effects(walker);
  }
  oblige(walker, PROOF_COVERAGE, innermost == walker->innermost_loop,
         "it is in other loops than its pass");
  int at = 0;
  while (at < walker->due.count && !same_effect(walker->symbols, effect, &walker->due.items[at]))
    at++;
  if (!oblige(walker, PROOF_ELEMENT, at < walker->due.count,
              "no such value is due to be written, added or reported there"))
    return;
  oblige(walker, PROOF_BOUNDS, effect->opcode != CODE_REPORT || walker->kernel->checks_indices,
         "it has nowhere to report a bad index");
  require_guarded(walker, PROOF_BOUNDS, effect, &walker->due.items[at].facts);
  REMOVE(walker->due, at, at + 1);
}

static void check_barrier_effect(Walker *walker, const Effect *effect) {
  const bool waits = effect->opcode == CODE_WAIT;
  oblige(walker, PROOF_TILES,
         (waits || effect->opcode == CODE_BARRIER) && !effect->facts.count &&
             !open_loops(walker).count,
         "not every thread waits at a barrier, or it does more than wait");
  oblige(walker, PROOF_TILES, waits || !walker->copying,
         "a tile may be read while a copy to it is in flight");
  walker->copying = false;
}

static bool combines_scan(const Walker *walker) {
  return walker->nest->body.values.items[walker->statement->target].scans;
}

static void check_effect(Walker *walker) {
  const Effect effect = effect_of(walker);
  const Statement *statement = walker->statement;
  switch (statement ? statement->kind : STATEMENT_BEGIN) {
  case STATEMENT_MOVE: check_move_effect(walker, &effect); break;
  case STATEMENT_BARRIER: check_barrier_effect(walker, &effect); break;
  case STATEMENT_ACCUMULATE:
  case STATEMENT_STORE: check_pass_effect(walker, &effect); break;
  case STATEMENT_COMBINE:
    (combines_scan(walker) ? check_scan_effect : check_combine_effect)(walker, &effect);
    break;
  default: oblige(walker, PROOF_ELEMENT, false, "it has an effect that no statement calls for");
  }
  walker->effects++;
  walker->variables[effect.array].changed_at = walker->at;
  if (effect.opcode == CODE_BARRIER || effect.opcode == CODE_CLUSTER_BARRIER)
    walker->barrier = walker->at;
  if (walker->status == SW_OK && statement && statement->kind == STATEMENT_ACCUMULATE)
    list_due_prefix(walker, &effect);
}

// The serial loops stay open from one statement to a later one.
static bool enter_serial_loops(Walk *walk) {
  Walker *walker = &walk->walker;
  const IntVector loops = open_loops(walker);
  walk->serial_blocks = loops.count;
  walk->copying_at_turn = walker->copying;
  const int innermost = walker->blocks.items[walker->blocks.count - 1].opener;
  for (int value = 0; value < walker->nest->body.values.count; value++)
    if (walker->nest->body.values.items[value].kind == VALUE_REDUCE &&
        nest_restarts(walker->nest, value))
      oblige(walker, PROOF_REDUCTIONS, walker->variables[walker->totals[value]].block == innermost,
             "a total does not start empty at each turn");
  return !bind_loops(walker, loops, nest_parts(walker->nest, PART_SERIAL)).count;
}

static bool is_complete(Walk *walk) {
  Walker *walker = &walk->walker;
  switch (walker->statement->kind) {
  case STATEMENT_MOVE: return move_is_complete(walker);
  case STATEMENT_BARRIER: return walker->barrier > walker->heading;
  case STATEMENT_ACCUMULATE:
  case STATEMENT_STORE: return walker->effects && !walker->due.count;
  case STATEMENT_COMBINE:
    return (combines_scan(walker) ? scan_is_complete : combine_is_complete)(walker);
  case STATEMENT_BEGIN: return enter_serial_loops(walk);
  case STATEMENT_END:
    // The next turn was walked with the copies that were in flight at the first.
    walk->serial_blocks = 0;
    return !walker->copying || walk->copying_at_turn;
  }
  return false;
}

// Ends the current statement, and moves on to the next, which may be the one past the last.
static void finish_statement(Walk *walk) {
  enum { KERNEL_AND_NEST = 2 };
  Walker *walker = &walk->walker;
  if (walker->statement)
    oblige(walker, PROOF_COVERAGE, is_complete(walk), "a statement is left unfinished");
  else
    check_preamble(walker);
  oblige(walker, PROOF_COVERAGE, walker->blocks.count == KERNEL_AND_NEST + walk->serial_blocks,
         "a loop or a condition outlasts its statement");
  walker->statement = walker->statement ? walker->statement + 1 : walker->nest->statements.items;
}

static int statements_left(const Walker *walker) {
  return (int)(walker->nest->statements.items + walker->nest->statements.count - walker->statement);
}

static void start_statement(Walk *walk) {
  Walker *walker = &walk->walker;
  finish_statement(walk);
  if (!oblige(walker, PROOF_RACE, statements_left(walker) > 0, "it has a statement too many"))
    return;
  const Statement *statement = walker->statement;
  if (statement->kind == STATEMENT_MOVE)
    walker->node =
        walker->program->buffers.items[walker->nest->windows.items[statement->target].buffer].node;
  else
    walker->node = walker->nest->body.stores.items->node;
  walker->heading = walker->barrier = walker->at;
  walker->outer_blocks =
      walker->blocks.count - (statement->kind == STATEMENT_END ? walk->serial_blocks : 0);
  walker->effects = walker->due.count = walker->joined = walker->step = 0;
  walker->preceded = walker->carried = 0;
  walker->cluster_joined = false;
}

static void leave_nest(Walk *walk) {
  Walker *walker = &walk->walker;
  finish_statement(walk);
  if (!oblige(walker, PROOF_COVERAGE, !statements_left(walker) && !walker->copying,
              "a nest ends before its last statement or copy") ||
      walker->status != SW_OK)
    return;
  walk->outside.at = walker->at;
  *walker = walk->outside;
  *walker->symbols = walk->symbols_outside;
  arena_rewind(walker->symbols->arena, &walk->arena_outside);
  set_block(walk, walker->block);
}

static void close_block(Walk *walk) {
  Walker *walker = &walk->walker;
  const Block block = walker->blocks.items[walker->blocks.count - 1];
  walker->variables[block.opener].is_open = false;
  if (instruction_at(walker, block.opener)->opcode == CODE_NEST) {
    leave_nest(walk);
    return;
  }
  oblige(walker, PROOF_COVERAGE, walker->blocks.count > walker->outer_blocks,
         "a serial loop ends early");
  walker->blocks.count--;
  walker->facts.count = block.facts_before;
}

// ---- A kernel ----

static void walk_instruction(Walk *walk) {
  Walker *walker = &walk->walker;
  const Instruction *given = instruction_at(walker, walker->at);
  const Opcode opcode = given->opcode;
  if (!is_well_formed(walker)) {
    oblige(walker, PROOF_ELEMENT, false, "it names what is not in sight, or is of the wrong kind");
    return;
  }
  if (opcode == CODE_LOOP || opcode == CODE_IF) open_block(walker);
  walker->variables[walker->at].block = walker->blocks.items[walker->blocks.count - 1].opener;
  if (opcode == CODE_NEST)
    enter_nest(walk, given);
  else if (opcode == CODE_FOLLOW)
    walk->follows |= !given->condition.count;
  else if (opcode == CODE_STATEMENT)
    start_statement(walk);
  else if (opcode == CODE_END)
    close_block(walk);
  else if (opcode == CODE_IF)
    add_condition(walker, &walker->facts, given->condition);
  else if (opcode_is_effect(opcode))
    check_effect(walker);
  else
    evaluate(walker);
  if (opcode == CODE_POINTER || opcode == CODE_SCALAR) check_parameter(walker, given);
  if (opcode == CODE_BLOCK && !walker->nest) walk->block_variable = walker->at;
  if (given->claim.kind == CLAIM_WINDOW) claim_window(walker, given);
  if (given->claim.kind == CLAIM_TOTAL) claim_total(walker, given, walker->totals);
  if (given->claim.kind == CLAIM_BEFORE) claim_total(walker, given, walker->befores);
  if (given->claim.kind == CLAIM_CARRY) claim_total(walker, given, walker->carries);
  if (given->claim.kind == CLAIM_KEPT) claim_kept(walker, given);
}

static sw_status walk_kernel(Walker start) {
  Walk walk = {.walker = start};
  Walker *walker = &walk.walker;
  const Kernel *kernel = walker->kernel;
  const int count = walker->code->instructions.count;
  walker->node = kernel->nests.items[0]->body.stores.items->node;
  walker->variables = NEW(walker->symbols->arena, Variable, count + 1);
  walker->block = new_counter(walker->symbols, kernel->blocks);
  walker->thread = new_counter(walker->symbols, kernel->threads);
  open_block(walker);
  for (walker->at = 1; walker->at < count && walker->status == SW_OK; walker->at++)
    walk_instruction(&walk);
  oblige(walker, PROOF_COVERAGE,
         walker->blocks.count == 1 && walk.nests == kernel->nests.count &&
             walker->parameters.count == kernel->buffers.count,
         "it lacks a parameter, a nest or an end");
  return walker->status;
}

typedef struct {
  Walker common;
  const Code *codes;
  Arena scratch;
} Verification;

static sw_status walk_program(void *context) {
  Verification *verification = context;
  const Program *program = verification->common.program;
  for (int step = 0; step < program->steps.count; step++) {
    if (program->steps.items[step].kind != STEP_KERNEL) continue;
    arena_reset(&verification->scratch);
    Walker walker = verification->common;
    walker.symbols = &(Symbols){.arena = &verification->scratch};
    walker.kernel = &program->steps.items[step].kernel;
    walker.code = &verification->codes[step];
    walker.proofs += step;
    TRY(walk_kernel(walker));
  }
  return SW_OK;
}

sw_status verify_code(Arena *arena, const Graph *graph, const Program *program, const Code *codes,
                      Proofs *proofs, Error *error) {
  Verification *verification = NEW(arena, Verification, 1);
  *verification =
      (Verification){{.graph = graph, .program = program, .proofs = proofs, .error = error},
                     codes,
                     {.guardian = arena}};
  // The guard is here so that the scratch arena is freed however this ends.
  const sw_status status = arena_guard(arena, walk_program, verification, error);
  arena_free(&verification->scratch);
  return status;
}
