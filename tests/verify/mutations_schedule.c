// Faults in the order of a thread's work, and in who takes which point.
#include "planting.h"

#include "lower/form.h"

#include <string.h>

// ---- Statements ----

static bool drop_statement(Mutator *mutator, StatementKind kind) {
  Nest *nest = mutator->nest;
  FIND(statement, nest->statements, statement->kind == kind);
  const int at = (int)(statement - nest->statements.items);
  return DROP(nest->statements, at);
}

static bool missing_barrier(Mutator *mutator) { return drop_statement(mutator, STATEMENT_BARRIER); }
static bool dropped_combine(Mutator *mutator) { return drop_statement(mutator, STATEMENT_COMBINE); }
static bool dropped_statement(Mutator *mutator) { return DROP_ANY(mutator->nest->statements); }
static bool moved_statement(Mutator *mutator) { return SHUFFLE(mutator->nest->statements); }

static bool repeated_statement(Mutator *mutator) {
  Nest *nest = mutator->nest;
  const Statement repeated = *ANY(nest->statements);
  (void)DETACH(nest->statements);
  PUSH(mutator->arena, nest->statements, repeated);
  Statement *items = nest->statements.items;
  const int at = ROLL(nest->statements.count);
  memmove(items + at + 1, items + at, (size_t)(nest->statements.count - 1 - at) * sizeof *items);
  items[at] = repeated;
  return true;
}

// A later pass runs as part of an earlier one.
static bool merged_passes(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(first, nest->statements, first->kind == STATEMENT_ACCUMULATE);
  FIND(second, nest->statements, second > first && second->kind == first->kind);
  (void)DETACH(first->targets);
  EACH (target, second->targets) PUSH(mutator->arena, first->targets, *target);
  const int at = (int)(second - nest->statements.items);
  return DROP(nest->statements, at);
}

// A pass keeps a value that it cannot have yet, or one that a later turn would need afresh.
static bool wrong_keeping(Mutator *mutator) {
  FIND(statement, mutator->nest->statements, statement->kind == STATEMENT_ACCUMULATE);
  (void)DETACH(statement->keeps);
  PUSH(mutator->arena, statement->keeps, ROLL(mutator->nest->body.values.count));
  return true;
}

// A window that is to be filled in each turn is filled once, before the first.
static bool hoisted_fill(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(begin, nest->statements,
       begin->kind == STATEMENT_BEGIN &&
           begin + 1 < nest->statements.items + nest->statements.count &&
           begin[1].kind == STATEMENT_MOVE);
  const Statement opening = begin[0];
  return SET(begin[0], begin[1]) && SET(begin[1], opening);
}

// A window that is to be drained in each turn is drained once, after the last.
static bool sunk_drain(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(end, nest->statements,
       end->kind == STATEMENT_END && end > nest->statements.items &&
           end[-1].kind == STATEMENT_MOVE);
  const Statement closing = end[0];
  return SET(end[0], end[-1]) && SET(end[-1], closing);
}

// Idle threads take the terms of the first ones again, and the whole block then joins them.
static bool idle_terms(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(pass, nest->statements, pass->kind == STATEMENT_ACCUMULATE);
  FIND(guard, pass->guards, form_coefficient(guard->form, nest->first_part + nest->parts.count));
  const int at = (int)(guard - pass->guards.items);
  return DROP(pass->guards, at);
}

// A group is rounded to a power of two, or to the threads that have terms.
static bool rounded_group(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(combine, nest->statements,
       combine->kind == STATEMENT_COMBINE && combine->count > 0 && combine->spacing > 0);
  const int working = (int)nest_settings(nest, nest_parts(nest, PART_THREAD)) / combine->spacing;
  const int below = 1 << (31 - __builtin_clz((unsigned)combine->count));
  const int count = ONE_OF(mutator->dice, int, working, below, 2 * below);
  return count != combine->count && SET(combine->count, count);
}

static bool wrong_combine(Mutator *mutator) {
  FIND(statement, mutator->nest->statements, statement->kind == STATEMENT_COMBINE);
  if (!ROLL(3))
    return SET(statement->target, other_index(mutator, mutator->nest->body.values.count));
  return ROLL(2) ? NUDGE(statement->count) : NUDGE(statement->spacing);
}

static bool wrong_pass(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(statement, nest->statements, statement->targets.count);
  if (ROLL(2))
    return SET(statement->unrolled, statement->unrolled ^ bit(ROLL(nest->parts.count + 1)));
  (void)DETACH(statement->targets);
  *ANY(statement->targets) = other_index(mutator, nest->body.values.count);
  return true;
}

// ---- The schedule and the launch ----

static bool loop_counter(Mutator *mutator) {
  Loop *loop = ANY(mutator->nest->loops);
  if (!loop) return false;
  return ROLL(3) ? disturb(mutator, ROLL(2) ? &loop->parts : &loop->digits) : NUDGE(loop->size);
}

static bool counter_size(Mutator *mutator) {
  FIND(atom, mutator->nest->atoms, atom->kind == ATOM_PART || atom->kind == ATOM_DIGIT);
  return NUDGE(atom->size);
}

static bool part_role(Mutator *mutator) {
  Nest *nest = mutator->nest;
  Part *part = ANY(nest->parts);
  if (!part) return false;
  switch (ROLL(5)) {
  case 0: return SET(part->loop, other_index(mutator, nest->loops.count));
  case 1: return SHUFFLE(nest->thread_order);
  case 2: return DROP_ANY(nest->thread_order);
  case 3: return DROP_ANY(nest->block_order);
  default: return SET(part->role, (PartRole)((part->role + 1 + (unsigned)ROLL(3)) % 4));
  }
}

static bool launch(Mutator *mutator) {
  Kernel *kernel = &mutator->step->kernel;
  Nest *nest = mutator->nest;
  const int sign = 2 * ROLL(2) - 1;
  switch (ROLL(7)) {
  case 0: return SET(kernel->blocks, kernel->blocks + sign);
  case 1:
    return SET(kernel->blocks, kernel->blocks + sign) && SET(nest->blocks, nest->blocks + sign);
  case 2: return SET(kernel->threads, kernel->threads + sign * WARP);
  case 3:
    return SET(nest->threads, nest->threads + sign * WARP) && SET(kernel->threads, nest->threads);
  case 4: return SET(nest->flat, !nest->flat);
  case 5: return kernel->synchronizes && SET(kernel->synchronizes, false);
  default: return DROP_ANY(kernel->buffers);
  }
}

// The blocks that share a result are not those that are launched together, or that join it.
static bool cluster(Mutator *mutator) {
  Kernel *kernel = &mutator->step->kernel;
  Nest *nest = mutator->nest;
  const int blocks = ONE_OF(mutator->dice, int, 1, 2 * nest->cluster, nest->cluster - 1);
  if (nest->cluster == 1 && ROLL(8)) return false;
  switch (ROLL(4)) {
  case 0: return SHUFFLE(nest->block_order);
  case 1: return SET(kernel->cluster, blocks);
  case 2: return SET(nest->cluster, blocks);
  default: return SET(kernel->cluster, blocks) && SET(nest->cluster, blocks);
  }
}

// Each block of a cluster writes the result that they share.
static bool leading_blocks(Mutator *mutator) {
  Nest *nest = mutator->nest;
  if (nest->cluster == 1 || !nest->block_order.count) return false;
  const int atom = nest->first_part + nest->block_order.items[0];
  FIND(window, nest->windows, window->writes);
  FIND(guard, window->guards, guard->limit == 1 && form_coefficient(guard->form, atom));
  return SET(guard->form, form_add_term(mutator->arena, guard->form, atom, -1));
}

// clang-format off
CATALOGUE(schedule_mutations,
    M(missing_barrier), M(dropped_combine), M(dropped_statement), M(moved_statement),
    M(repeated_statement), M(merged_passes), M(wrong_keeping), M(hoisted_fill), M(sunk_drain),
    M(idle_terms), M(rounded_group), M(wrong_combine), M(wrong_pass), M(loop_counter),
    M(counter_size), M(part_role), M(launch), M(cluster), M(leading_blocks));
// clang-format on
