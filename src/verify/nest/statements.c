// Walks the statements as a thread runs them, and the serial loop twice, so that the end of one
// turn meets the start of the next. No statement is under a condition, so every barrier and shuffle
// is reached by the whole block.
#include "base/integer.h"
#include "verify/nest/checker.h"

#include <string.h>

typedef struct {
  bool full;
  bool written, read; // since the last barrier
  bool drained;
  Mask parts; // that its contents depend on
} WindowState;

typedef enum {
  REDUCTION_EMPTY,
  REDUCTION_RUNNING,
  REDUCTION_IN_THREADS,
  REDUCTION_DONE
} ReductionState;

typedef struct {
  Checker *checker;
  const Nest *nest;
  WindowState *windows;
  ReductionState *reductions; // for each value
  bool *kept;                 // for each value: whether registers hold it for the current points
  bool in_loop, second_turn;

  // Of the current statement.
  const Statement *statement;
  Mask bound;     // the parts that have a value
  bool *computed; // values
  bool *followed; // atoms
  bool gathers;
} Walk;

static void enter_statement(Walk *walk, Mask unrolled) {
  const Mask *roles = walk->checker->roles;
  walk->bound =
      roles[PART_BLOCK] | roles[PART_THREAD] | unrolled | (walk->in_loop ? roles[PART_SERIAL] : 0);
  walk->gathers = false;
  memset(walk->computed, 0, (size_t)walk->nest->body.values.count * sizeof(bool));
  memset(walk->followed, 0, (size_t)walk->nest->atoms.count * sizeof(bool));
}

static sw_status use_value(Walk *walk, int index);

static sw_status use_form(Walk *walk, Form form) {
  Checker *checker = walk->checker;
  TRY(require_that(checker, PROOF_ELEMENT, !(form_part_mask(checker, form) & ~walk->bound),
                   "an index is used outside its loop"));
  for (int at = 0; at < form.count; at++) {
    const int index = form.terms[at].atom;
    if (!checker->atoms[index].private || walk->followed[index]) continue;
    walk->followed[index] = true;
    const Atom *atom = &walk->nest->atoms.items[index];
    if (atom->kind == ATOM_REMAINDER || atom->kind == ATOM_STRAY)
      atom = &walk->nest->atoms.items[atom->source];
    TRY(atom->kind == ATOM_DATA ? use_value(walk, atom->source) : use_form(walk, atom->operand));
  }
  return SW_OK;
}

static sw_status use_access(Walk *walk, const Access *access) {
  TRY(use_form(walk, walk->nest->windows.items[access->window].slot));
  return use_form(walk, access->column);
}

static sw_status read_window(Walk *walk, int index) {
  WindowState *state = &walk->windows[index];
  const bool shared = walk->nest->windows.items[index].shared;
  TRY(require_that(walk->checker, shared ? PROOF_TILES : PROOF_ELEMENT, state->full,
                   "a window is read before it is filled"));
  state->read = true;
  return shared ? require_that(walk->checker, PROOF_TILES, !state->written,
                               "a tile is read with no barrier since it was written")
                : SW_OK;
}

static sw_status write_window(Walk *walk, int index, Mask parts) {
  WindowState *state = &walk->windows[index];
  if (walk->nest->windows.items[index].shared)
    TRY(require_that(walk->checker, PROOF_TILES, !state->read && !state->written,
                     "a tile is written with no barrier since its last use"));
  state->full = state->written = true;
  state->parts = parts;
  return SW_OK;
}

static sw_status use_operands(Walk *walk, const Value *value) {
  for (int at = 0; at < value->operand_count; at++) TRY(use_value(walk, value->operands[at].value));
  return SW_OK;
}

static sw_status use_value(Walk *walk, int index) {
  const Value *value = &walk->nest->body.values.items[index];
  const Node *node = &walk->checker->graph->nodes.items[value->node];
  if (walk->computed[index]) return SW_OK;
  walk->computed[index] = true;
  walk->checker->node = value->node;
  if (nest_has_kept(walk->nest, walk->statement, index))
    return require_that(walk->checker, PROOF_ELEMENT,
                        walk->kept[index] && !(walk->checker->roles[PART_UNROLLED] & ~walk->bound),
                        "it was kept for other points than it is used at");
  if (value->kind == VALUE_SCALAR) return SW_OK;
  if (value->kind == VALUE_LOAD) {
    TRY(read_window(walk, load_access(walk->nest, value)->window));
    return use_access(walk, load_access(walk->nest, value));
  }
  if (value->kind == VALUE_REDUCE) {
    const Mask results =
        value->scans ? walk->checker->roles[PART_UNROLLED] : nest_result_parts(walk->nest, index);
    return require_that(walk->checker, PROOF_REDUCTIONS,
                        walk->reductions[index] == REDUCTION_DONE && !(results & ~walk->bound),
                        "it is used before it is complete, or outside its unrolled");
  }
  walk->gathers |= checks_index(walk->checker->graph, value);
  if (node->kind == NODE_IOTA) TRY(use_form(walk, value->coordinates[0]));
  if (node->kind == NODE_CAT && value->operand_count > 1)
    TRY(use_form(walk, value->coordinates[node->axis]));
  return use_operands(walk, value);
}

// ---- Moves ----

// A point that reads the element it writes must have read it first, whichever threads do the
// moving.
static sw_status check_in_place(Walk *walk, const Window *moved) {
  for (int index = 0; index < walk->nest->windows.count; index++) {
    const Window *other = &walk->nest->windows.items[index];
    const WindowState *state = &walk->windows[index];
    if (other->buffer != moved->buffer || other->writes == moved->writes) continue;
    const bool ordered = moved->writes ? !(state->written && (moved->shared || other->shared))
                                       : !state->drained || walk->second_turn;
    TRY(rely_on(walk->checker, PROOF_RACE, ordered,
                "an element may be overwritten before it is read"));
  }
  return SW_OK;
}

static sw_status check_move(Walk *walk, int index) {
  Checker *checker = walk->checker;
  const Window *window = &walk->nest->windows.items[index];
  WindowState *state = &walk->windows[index];
  Mask rows = 0,
       parts = form_part_mask(checker, window->address) | form_part_mask(checker, window->slot);
  EACH (part, window->rows) rows |= bit(*part);
  enter_statement(walk, rows);
  EACH (guard, window->guards) {
    TRY(use_form(walk, guard->form));
    parts |= form_part_mask(checker, guard->form);
  }
  TRY(use_form(walk, window->address));
  TRY(use_form(walk, window->slot));
  TRY(use_form(walk, window->limit));
  checker->node = checker->program->buffers.items[window->buffer].node;
  TRY(check_in_place(walk, window));
  // It has a row for every setting of `rows`, so no change in those makes it stale.
  if (!window->writes) return write_window(walk, index, parts & ~rows);

  TRY(read_window(walk, index));
  const bool serial = state->parts & checker->roles[PART_SERIAL];
  TRY(require_that(checker, PROOF_RACE,
                   state->drained == walk->second_turn && serial == walk->in_loop,
                   "it is written more than once"));
  state->drained = true;
  return SW_OK;
}

// ---- Passes ----

// The guards shut out every point past a tail of the loops with these parts.
static sw_status require_real_points(Walk *walk, const Statement *statement, Mask parts) {
  for (int loop = 0; loop < walk->nest->loops.count; loop++)
    if (walk->checker->of_loop[loop] & parts)
      TRY(require_tail_guard(walk->checker, &statement->guards, loop, parts));
  return SW_OK;
}

// The statement runs at each real point of the loops with these parts, once.
static sw_status check_pass(Walk *walk, const Statement *statement, Proof proof, Mask parts) {
  Checker *checker = walk->checker;
  const bool serial = parts & checker->roles[PART_SERIAL];
  TRY(require_that(checker, proof,
                   statement->unrolled == (parts & checker->roles[PART_UNROLLED]) &&
                       serial == walk->in_loop,
                   "it runs over other loops than its own"));
  TRY(require_harmless(checker, &statement->guards, parts, 0));
  if (!walk->gathers) return SW_OK;
  // Stale data must not be reported as a bad index.
  TRY(require_idle_guard(checker, &statement->guards));
  return require_real_points(walk, statement, parts);
}

static Mask term_parts(const Walk *walk, int value) {
  const Body *body = &walk->nest->body;
  return parts_of_digits(walk->checker, value_terms(body, &body->values.items[value]));
}

static ReductionState accumulated(const Walk *walk, int value) {
  const bool joins = walk->nest->body.values.items[value].scans || walk->nest->cluster > 1 ||
                     term_parts(walk, value) & walk->checker->roles[PART_THREAD];
  return joins ? REDUCTION_IN_THREADS : REDUCTION_DONE;
}

// Whether the reduction is taking its terms over the turns of the loop that the walk is in.
static bool spans_turns(const Walk *walk, int value) {
  return walk->in_loop && !nest_restarts(walk->nest, value);
}

// Unless the threads along a reduction's terms are a power of two, the whole block joins it. That
// takes in the idle threads, which must then have no terms.
static bool joins_idle_threads(const Walk *walk, int value) {
  return !is_power_of_two(
      nest_settings(walk->nest, term_parts(walk, value) & walk->checker->roles[PART_THREAD]));
}

static sw_status check_accumulate(Walk *walk, const Statement *statement) {
  Checker *checker = walk->checker;
  enter_statement(walk, statement->unrolled);
  // Every term comes first: none may use a total that this very pass is still adding to.
  EACH (target, statement->targets)
    TRY(use_operands(walk, &walk->nest->body.values.items[*target]));
  EACH (value, statement->keeps) {
    TRY(use_value(walk, *value));
    TRY(rely_on(checker, PROOF_ELEMENT, !walk->kept[*value], "it is kept twice"));
    walk->kept[*value] = true;
  }
  EACH (target, statement->targets) {
    const Value *value = &walk->nest->body.values.items[*target];
    checker->node = value->node;
    TRY(require_that(checker, PROOF_REDUCTIONS,
                     value->kind == VALUE_REDUCE &&
                         walk->reductions[*target] ==
                             (walk->second_turn && spans_turns(walk, *target) ? REDUCTION_RUNNING
                                                                              : REDUCTION_EMPTY),
                     "it takes its terms twice"));
    walk->reductions[*target] =
        spans_turns(walk, *target) ? REDUCTION_RUNNING : accumulated(walk, *target);
    TRY(require_real_points(walk, statement, term_parts(walk, *target)));
    if (joins_idle_threads(walk, *target)) TRY(require_idle_guard(checker, &statement->guards));
  }
  return check_pass(walk, statement, PROOF_REDUCTIONS, ~(Mask)0);
}

static sw_status check_stores(Walk *walk, const Statement *statement) {
  Checker *checker = walk->checker;
  enter_statement(walk, statement->unrolled);
  const int count = walk->nest->body.stores.count;
  bool *stored = NEW(checker->arena, bool, count);
  bool *filled = NEW(checker->arena, bool, walk->nest->windows.count);
  EACH (target, statement->targets) {
    const Store *store = &walk->nest->body.stores.items[*target];
    const Mask parts = parts_of_digits(checker, store_digits(checker, store));
    TRY(use_value(walk, store->value));
    checker->node = store->node;
    TRY(use_access(walk, store_access(walk->nest, store)));
    TRY(check_pass(walk, statement, PROOF_COVERAGE, parts));
    const int window = store_access(walk->nest, store)->window;
    if (walk->nest->windows.items[window].shared)
      TRY(require_idle_guard(checker, &statement->guards));
    if (!filled[window]) TRY(write_window(walk, window, parts));
    stored[*target] = filled[window] = true;
  }
  for (int store = 0; store < count; store++)
    TRY(require_that(checker, PROOF_COVERAGE,
                     stored[store] || !filled[walk->nest->store_accesses[store].window],
                     "a pass fills only part of a window"));
  return SW_OK;
}

// The threads that it joins are those that differ in the parts of its terms alone.
static sw_status check_combine(Walk *walk, const Statement *statement) {
  Checker *checker = walk->checker;
  const Nest *nest = walk->nest;
  const Value *value = &nest->body.values.items[statement->target];
  checker->node = value->node;
  TRY(require_that(checker, PROOF_REDUCTIONS,
                   !spans_turns(walk, statement->target) &&
                       walk->reductions[statement->target] == REDUCTION_IN_THREADS,
                   "threads join it before they have their terms, or twice"));
  walk->reductions[statement->target] = REDUCTION_DONE;
  const Mask terms = term_parts(walk, statement->target);
  int64_t spacing = 1, count = 1;
  const int *part = nest->thread_order.items, *end = part + nest->thread_order.count;
  for (; terms & checker->roles[PART_THREAD] && !has(terms, *part); part++)
    spacing *= part_size(nest, *part);
  for (; part < end && has(terms, *part); part++) count *= part_size(nest, *part);
  const bool whole_block = joins_idle_threads(walk, statement->target);
  const int64_t span = whole_block ? nest->threads : spacing * count;
  TRY(require_that(checker, PROOF_REDUCTIONS,
                   count == nest_settings(nest, terms & checker->roles[PART_THREAD]) &&
                       is_power_of_two(spacing) && statement->spacing == spacing &&
                       statement->count * spacing == span && nest->threads % span == 0 &&
                       (!whole_block || (part == end && !nest->flat && !value->scans)),
                   "the threads that join it are not those that hold its terms"));
  const int bytes = dtype_size(value->accumulator);
  const int64_t scratch =
      nest_settings(nest, nest_result_parts(nest, statement->target)) * nest->threads * bytes;
  return require_that(checker, PROOF_BOUNDS,
                      span <= WARP || (nest->scratch_offset % bytes == 0 &&
                                       nest->scratch_offset + scratch <= nest->shared_bytes),
                      "joining warps passes the end of shared memory");
}

// ---- The walk ----

static void pass_barrier(Walk *walk) {
  for (int index = 0; index < walk->nest->windows.count; index++)
    walk->windows[index].written = walk->windows[index].read = false;
}

// Whatever moved with the serial loop is stale. Returns whether to take the loop again.
static bool end_turn(Walk *walk) {
  for (int index = 0; index < walk->nest->windows.count; index++)
    if (walk->windows[index].parts & walk->checker->roles[PART_SERIAL])
      walk->windows[index].full = false;
  walk->in_loop = walk->second_turn = !walk->second_turn;
  for (int index = 0; index < walk->nest->body.values.count; index++) {
    ReductionState *state = &walk->reductions[index];
    walk->kept[index] = false;
    if (*state != REDUCTION_EMPTY && nest_restarts(walk->nest, index))
      *state = REDUCTION_EMPTY;
    else if (*state == REDUCTION_RUNNING && !walk->in_loop)
      *state = accumulated(walk, index);
  }
  return walk->in_loop;
}

sw_status check_statements(Checker *checker) {
  const Nest *nest = checker->nest;
  Walk walk = {.checker = checker,
               .nest = nest,
               .windows = NEW(checker->arena, WindowState, nest->windows.count),
               .reductions = NEW(checker->arena, ReductionState, nest->body.values.count),
               .kept = NEW(checker->arena, bool, nest->body.values.count),
               .computed = NEW(checker->arena, bool, nest->body.values.count),
               .followed = NEW(checker->arena, bool, nest->atoms.count)};
  checker->coordinates = NULL;
  for (int at = 0, begin = 0; at < nest->statements.count; at++) {
    const Statement *statement = walk.statement = &nest->statements.items[at];
    switch (statement->kind) {
    case STATEMENT_MOVE: TRY(check_move(&walk, statement->target)); break;
    case STATEMENT_BARRIER: pass_barrier(&walk); break;
    case STATEMENT_ACCUMULATE: TRY(check_accumulate(&walk, statement)); break;
    case STATEMENT_STORE: TRY(check_stores(&walk, statement)); break;
    case STATEMENT_COMBINE: TRY(check_combine(&walk, statement)); break;
    case STATEMENT_BEGIN:
    case STATEMENT_END:
      TRY(require_that(checker, PROOF_COVERAGE, walk.in_loop == (statement->kind == STATEMENT_END),
                       "its serial loops do not pair up"));
      if (!walk.in_loop) {
        walk.in_loop = true;
        begin = at;
      } else if (end_turn(&walk)) {
        at = begin;
      }
      break;
    default: return no_rule_for(checker, "a statement");
    }
  }
  EACH (store, nest->body.stores) {
    checker->node = store->node;
    TRY(require_that(checker, PROOF_COVERAGE,
                     walk.windows[store_access(nest, store)->window].drained && !walk.in_loop,
                     "it is never written"));
  }
  return SW_OK;
}
