#include "lower/layout/elimination.h"

#include <math.h>
#include <stdbool.h>

static int table_size(const Objective *objective, const Factor *factor) {
  int size = 1;
  for (int at = 0; at < factor->variable_count; at++)
    size *= objective->sizes.items[factor->variables[at]];
  return size;
}

// Adds a variable to a scope, unless it is there or has no choice. False if there is no room.
static bool widen(const Objective *objective, Factor *scope, int variable) {
  const int size = objective->sizes.items[variable];
  for (int at = 0; at < scope->variable_count; at++)
    if (scope->variables[at] == variable) return true;
  if (table_size(objective, scope) * size > MAX_TABLE) return false;
  if (size > 1) scope->variables[scope->variable_count++] = variable;
  return true;
}

Factor objective_add(Arena *arena, Objective *objective, int first, int second) {
  Factor factor = {0};
  widen(objective, &factor, first);
  widen(objective, &factor, second);
  factor.costs = NEW(arena, double, table_size(objective, &factor));
  PUSH(arena, objective->factors, factor);
  return factor;
}

double *factor_cell(const Objective *objective, const Factor *factor, const int *values) {
  int cell = 0;
  for (int at = factor->variable_count - 1; at >= 0; at--)
    cell = cell * objective->sizes.items[factor->variables[at]] + values[factor->variables[at]];
  return &factor->costs[cell];
}

double objective_total(const Objective *objective, const int *values) {
  double total = 0;
  EACH (factor, objective->factors) total += *factor_cell(objective, factor, values);
  return total;
}

typedef struct {
  Arena *arena;
  Objective objective; // which gains a factor with each elimination
  // For each variable, the factors that depend on it. Once it is eliminated they no longer change.
  IntVector *buckets;
  IntVector order; // of the variables that are eliminated
  int *values;
} Solver;

static void file_factor(Solver *solver, int index) {
  const Factor *factor = &solver->objective.factors.items[index];
  for (int at = 0; at < factor->variable_count; at++)
    PUSH(solver->arena, solver->buckets[factor->variables[at]], index);
}

// The factor now belongs to `owner` alone.
static void claim_factor(Solver *solver, int index, int owner) {
  const Factor *factor = &solver->objective.factors.items[index];
  for (int at = 0; at < factor->variable_count; at++) {
    if (factor->variables[at] == owner) continue;
    IntVector *bucket = &solver->buckets[factor->variables[at]];
    int place = 0;
    while (bucket->items[place] != index) place++;
    REMOVE(*bucket, place, place + 1);
  }
}

// Gives `scope` the other variables of the longest run of the bucket, from `first` on, whose table
// would fit. Returns where that run ends.
static int gather_group(const Solver *solver, int variable, int first, Factor *scope) {
  const IntVector *bucket = &solver->buckets[variable];
  *scope = (Factor){0};
  for (int end = first; end < bucket->count; end++) {
    const Factor *factor = &solver->objective.factors.items[bucket->items[end]];
    Factor wider = *scope;
    for (int at = 0; at < factor->variable_count; at++)
      if (factor->variables[at] != variable &&
          !widen(&solver->objective, &wider, factor->variables[at]))
        return end;
    *scope = wider;
  }
  return bucket->count;
}

// Sets `variable` to the best value for a run of its bucket, and gives what that run then costs.
static double settle(Solver *solver, int variable, int first, int end) {
  const Objective *objective = &solver->objective;
  const int *factors = solver->buckets[variable].items;
  double least = INFINITY;
  int best = 0;
  for (int value = 0; value < objective->sizes.items[variable]; value++) {
    solver->values[variable] = value;
    double cost = 0;
    for (int at = first; at < end; at++)
      cost += *factor_cell(objective, &objective->factors.items[factors[at]], solver->values);
    if (cost >= least) continue;
    least = cost;
    best = value;
  }
  solver->values[variable] = best;
  return least;
}

static void eliminate(Solver *solver, int variable) {
  const IntVector *bucket = &solver->buckets[variable];
  const int *sizes = solver->objective.sizes.items;
  EACH (index, *bucket) claim_factor(solver, *index, variable);
  for (int first = 0, end; first < bucket->count; first = end) {
    Factor summary;
    end = gather_group(solver, variable, first, &summary);
    const int cells = table_size(&solver->objective, &summary);
    summary.costs = NEW(solver->arena, double, cells);
    for (int cell = 0; cell < cells; cell++) {
      for (int at = 0, rest = cell; at < summary.variable_count; at++) {
        solver->values[summary.variables[at]] = rest % sizes[summary.variables[at]];
        rest /= sizes[summary.variables[at]];
      }
      summary.costs[cell] = settle(solver, variable, first, end);
    }
    file_factor(solver, PUSH(solver->arena, solver->objective.factors, summary));
  }
  PUSH(solver->arena, solver->order, variable);
}

// Eliminates each waiting variable whose one table has at most `limit` cells. False if none has.
static bool eliminate_within(Solver *solver, IntVector *waiting, int limit) {
  const int before = waiting->count;
  waiting->count = 0;
  for (int at = 0; at < before; at++) {
    const int variable = waiting->items[at];
    Factor scope;
    const bool whole = gather_group(solver, variable, 0, &scope) == solver->buckets[variable].count;
    // Past the largest limit, one variable is split up, in the hope that the others then need not.
    if (limit > MAX_TABLE ? at == 0 : whole && table_size(&solver->objective, &scope) <= limit)
      eliminate(solver, variable);
    else
      waiting->items[waiting->count++] = variable;
  }
  return waiting->count < before;
}

int *objective_minimise(Arena *arena, const Objective *objective) {
  const int count = objective->sizes.count;
  Solver solver = {arena,
                   {.sizes = objective->sizes},
                   NEW(arena, IntVector, count),
                   .values = NEW(arena, int, count)};
  EACH (factor, objective->factors)
    file_factor(&solver, PUSH(arena, solver.objective.factors, *factor));
  IntVector waiting = {0};
  for (int variable = 0; variable < count; variable++)
    if (objective->sizes.items[variable] > 1) PUSH(arena, waiting, variable);

  // The smallest tables first, which keeps the later ones small.
  for (int limit = 1; waiting.count;)
    limit = eliminate_within(&solver, &waiting, limit) ? 1 : 2 * limit;
  for (int at = solver.order.count - 1; at >= 0; at--)
    settle(&solver, solver.order.items[at], 0, solver.buckets[solver.order.items[at]].count);

  int *zeros = NEW(arena, int, count);
  const bool gains = objective_total(objective, solver.values) < objective_total(objective, zeros);
  return gains ? solver.values : zeros;
}
