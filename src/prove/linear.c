// Equalities are substituted away. Then a column is eliminated by pairing its lower bounds with its
// upper ones, which is exact for integers if one side has only unit coefficients. Otherwise that
// "real shadow" can only refute, and the problem is cut into cases.
#include "prove/linear.h"

#include <string.h>

enum { MOST_ROWS = 512, MOST_CASES = 32 };

// Well inside 128 bits, so that a negation or a small sum needs no check.
#define WIDE_LIMIT ((Wide)1 << 120)

// a * b + c
static Wide fused(Linear *linear, Wide a, Wide b, Wide c) {
  Wide result = 0;
  if (!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result) &&
      result > -WIDE_LIMIT && result < WIDE_LIMIT)
    return result;
  linear->overflow = true;
  return 0;
}

static bool exhausted(const Linear *linear) { return linear->overflow || linear->steps_left <= 0; }

Row linear_combine(Linear *linear, Wide a, const Wide *x, Wide b, const Wide *y) {
  Row row = NEW(linear->arena, Wide, linear->columns + 1);
  linear->steps_left -= linear->columns + 1;
  for (int k = 0; k <= linear->columns; k++) {
    if (x && x[k]) row[k] = fused(linear, a, x[k], 0);
    if (y && y[k]) row[k] = fused(linear, b, y[k], row[k]);
  }
  return row;
}

// `sign * row + constant`
static Row shifted(Linear *linear, int sign, const Wide *row, Wide constant) {
  Row result = linear_combine(linear, sign, row, 0, NULL);
  result[linear->columns] = fused(linear, 1, result[linear->columns], constant);
  return result;
}

static Wide value_at(Linear *linear, const Wide *row, const Wide *point) {
  Wide sum = row[linear->columns];
  for (int k = 0; k < linear->columns; k++)
    if (row[k]) sum = fused(linear, row[k], point[k], sum);
  return sum;
}

static Rows with_row(Linear *linear, Rows rows, Row more) {
  Rows result = {NEW(linear->arena, Row, rows.count + 2), rows.count + 1, rows.count + 2};
  for (int k = 0; k < rows.count; k++) result.items[k] = rows.items[k];
  result.items[rows.count] = more;
  linear->steps_left -= rows.count;
  return result;
}

// ---- Tidying ----

// Two opposite rows: 0 <= row <= width.
typedef struct {
  Row row;
  Wide width;
} Strip;

// Divides a row by the common divisor of its coefficients, rounding the constant down. Gives the
// number of coefficients that are not 0.
static int normalise(const Linear *linear, Row row) {
  Wide divisor = 0;
  int used = 0;
  for (int k = 0; k < linear->columns; k++) {
    used += row[k] != 0;
    for (Wide other = wide_magnitude(row[k]); other && divisor != 1;) {
      const Wide rest = divisor % other;
      divisor = other;
      other = rest;
    }
  }
  for (int k = 0; divisor > 1 && k <= linear->columns; k++)
    if (row[k]) row[k] = wide_divide(row[k], divisor);
  return used;
}

// Opposite rows have opposite hashes.
static uint64_t direction_hash(const Linear *linear, const Wide *row) {
  uint64_t hash = 0;
  for (int k = 0; k < linear->columns; k++)
    hash = hash * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)row[k];
  return hash;
}

static bool parallel(const Linear *linear, const Wide *a, int sign, const Wide *b) {
  for (int k = 0; k < linear->columns; k++)
    if (a[k] != sign * b[k]) return false;
  return true;
}

// Keeps the tightest row of each direction, and finds the narrowest strip. False if a row, or two
// opposite ones, cannot be met.
static bool tidy(Linear *linear, Rows *rows, Strip *narrowest) {
  const int constant = linear->columns;
  Rows kept = {NEW(linear->arena, Row, rows->count), 0, rows->count};
  uint64_t *hashes = NEW(linear->arena, uint64_t, rows->count);
  *narrowest = (Strip){NULL, WIDE_LIMIT};
  for (int k = 0; k < rows->count; k++) {
    Row row = rows->items[k];
    linear->steps_left -= constant + 1 + kept.count / 8;
    if (normalise(linear, row) == 0) {
      if (row[constant] < 0) return false;
      continue;
    }
    const uint64_t hash = direction_hash(linear, row);
    int place = kept.count;
    for (int j = 0; j < kept.count; j++) {
      if (hashes[j] == hash && parallel(linear, row, 1, kept.items[j])) place = j;
      if (hashes[j] != 0 - hash || !parallel(linear, row, -1, kept.items[j])) continue;
      const Wide width = row[constant] + kept.items[j][constant];
      if (width < narrowest->width) *narrowest = (Strip){row, width};
    }
    if (place < kept.count && kept.items[place][constant] <= row[constant]) continue;
    kept.count += place == kept.count;
    kept.items[place] = row;
    hashes[place] = hash;
  }
  *rows = kept;
  return narrowest->width >= 0;
}

// The only column that a row uses, or -1.
static int only_column(const Linear *linear, const Wide *row) {
  int column = -1;
  for (int k = 0; k < linear->columns; k++) {
    if (row[k] && column >= 0) return -1;
    if (row[k]) column = k;
  }
  return column;
}

// Elimination squares the number of rows. Most of the new ones follow from the columns' own bounds.
static void drop_implied(Linear *linear, Rows *rows) {
  const int constant = linear->columns;
  Row *bounds = NEW(linear->arena, Row, 2 * constant); // for each column, its lower and its upper
  for (int k = 0; k < rows->count; k++) {
    const int column = only_column(linear, rows->items[k]);
    if (column >= 0) bounds[2 * column + (rows->items[k][column] < 0)] = rows->items[k];
  }
  int kept = 0;
  for (int k = 0; k < rows->count; k++) {
    Row row = rows->items[k];
    Linear trial = *linear; // an overflow here only keeps a row
    Wide least = row[constant];
    for (int j = 0; j < constant && !trial.overflow; j++) {
      const Wide *bound = bounds[2 * j + (row[j] < 0)];
      if (!row[j]) continue;
      trial.overflow = !bound || bound == row;
      if (bound) least = fused(&trial, -wide_magnitude(row[j]), bound[constant], least);
    }
    if (trial.overflow || least < 0) rows->items[kept++] = row;
  }
  linear->steps_left -= (int64_t)rows->count * constant;
  rows->count = kept;
}

// What follows is recursive. Every level spends steps, and the caller grants few.

// ---- Equalities ----

// Changes variables as Euclid's algorithm does, until `equality` has a unit coefficient. That
// column is then known. The equality's coefficients have no common divisor.
static Solution substitute(Linear *linear, Rows rows, const Wide *equality, Wide *solution) {
  if (exhausted(linear)) return SOLUTION_UNDECIDED;
  int pivot = -1;
  for (int k = 0; k < linear->columns; k++)
    if (equality[k] && (pivot < 0 || wide_magnitude(equality[k]) < wide_magnitude(equality[pivot])))
      pivot = k;
  if (pivot < 0) return SOLUTION_UNDECIDED;
  const bool last = wide_magnitude(equality[pivot]) == 1;
  // The old column is the new one less `change`.
  Row change = linear_combine(linear, 0, NULL, 0, NULL);
  for (int k = 0; k <= linear->columns; k++)
    if (equality[k])
      change[k] = wide_divide(2 * equality[k] + equality[pivot], 2 * equality[pivot]);
  change[pivot] = last;
  Rows changed = {COPY(linear->arena, Row, rows.items, rows.count), rows.count, rows.count};
  EACH (row, changed)
    if ((*row)[pivot]) *row = linear_combine(linear, 1, *row, -(*row)[pivot], change);
  const Solution result =
      last ? linear_solve(linear, changed, solution)
           : substitute(linear, changed,
                        linear_combine(linear, 1, equality, -equality[pivot], change), solution);
  if (result == SOLUTION_FOUND)
    solution[pivot] = fused(linear, -1, value_at(linear, change, solution), solution[pivot]);
  return result;
}

// ---- Inequalities ----

typedef struct {
  int column;
  int side;      // 1 or -1: the sign of the bounds that the cases lie along
  Wide cases;    // 0 if the elimination is exact
  Wide steepest; // the largest coefficient on the other side
  int growth;    // in rows
} Elimination;

// An integer solution that the dark shadow misses lies within this many of some bound.
static Wide cases_along(Wide coefficient, Wide steepest) {
  return steepest ? coefficient - 1 - (coefficient - 1) / steepest : 0;
}

static Elimination plan_elimination(Rows rows, int column) {
  Wide steepest[2] = {0}, cases[2] = {0};
  int counts[2] = {0};
  EACH (row, rows) {
    const Wide coefficient = (*row)[column];
    const int side = coefficient < 0;
    counts[side] += coefficient != 0;
    steepest[side] = wide_maximum(steepest[side], wide_magnitude(coefficient));
  }
  EACH (row, rows) {
    const int side = (*row)[column] < 0;
    if ((*row)[column])
      cases[side] = wide_minimum(
          WIDE_LIMIT, cases[side] + cases_along(wide_magnitude((*row)[column]), steepest[!side]));
  }
  const int side = cases[1] < cases[0];
  return (Elimination){counts[0] + counts[1] ? column : -1, side ? -1 : 1, cases[side],
                       steepest[!side], counts[0] * counts[1] - counts[0] - counts[1]};
}

static Elimination choose_elimination(Linear *linear, Rows rows) {
  Elimination best = {.column = -1};
  linear->steps_left -= (int64_t)rows.count * linear->columns;
  for (int k = 0; k < linear->columns; k++) {
    const Elimination plan = plan_elimination(rows, k);
    if (plan.column >= 0 && (best.column < 0 || plan.cases < best.cases ||
                             (plan.cases == best.cases && plan.growth < best.growth)))
      best = plan;
  }
  return best;
}

// The rows without `column`. In the `dark` shadow, its bounds are so far apart that an integer must
// lie between them.
static Solution solve_shadow(Linear *linear, Rows rows, int column, bool dark, Wide *solution) {
  Rows shadow = {0};
  for (int k = 0; k < rows.count; k++) {
    Row lower = rows.items[k];
    if (lower[column] == 0) PUSH(linear->arena, shadow, lower);
    for (int j = 0; lower[column] > 0 && j < rows.count; j++) {
      const Wide *upper = rows.items[j];
      if (upper[column] >= 0) continue;
      if (exhausted(linear) || shadow.count > MOST_ROWS) return SOLUTION_UNDECIDED;
      Row row = linear_combine(linear, -upper[column], lower, lower[column], upper);
      if (dark)
        row[linear->columns] =
            fused(linear, upper[column] + 1, lower[column] - 1, row[linear->columns]);
      PUSH(linear->arena, shadow, row);
    }
  }
  return linear_solve(linear, shadow, solution);
}

// Extends a shadow's solution to `column`, if an integer lies between its bounds there.
static bool lift(Linear *linear, Rows rows, int column, Wide *solution) {
  Wide low = -WIDE_LIMIT, high = WIDE_LIMIT;
  solution[column] = 0;
  EACH (row, rows) {
    const Wide coefficient = (*row)[column];
    if (coefficient == 0) continue;
    const Wide room = wide_divide(value_at(linear, *row, solution), wide_magnitude(coefficient));
    if (coefficient > 0) low = wide_maximum(low, -room);
    if (coefficient < 0) high = wide_minimum(high, room);
  }
  solution[column] = low > -WIDE_LIMIT ? low : wide_minimum(high, 0);
  return low <= high;
}

// Tries `row == 0`, `row == 1` and so on.
static Solution solve_cases(Linear *linear, Rows rows, const Wide *row, Wide cases,
                            Wide *solution) {
  Solution result = SOLUTION_NONE;
  for (Wide k = 0; k < cases && result != SOLUTION_FOUND; k++)
    result =
        solution_either(result, substitute(linear, rows, shifted(linear, 1, row, -k), solution));
  return result;
}

static Solution solve_halves(Linear *linear, Rows rows, Strip strip, Wide *solution) {
  const Wide middle = strip.width / 2;
  const Solution first = linear_solve(
      linear, with_row(linear, rows, shifted(linear, -1, strip.row, middle)), solution);
  if (first == SOLUTION_FOUND) return first;
  Row above = shifted(linear, 1, strip.row, -middle - 1);
  return solution_either(first, linear_solve(linear, with_row(linear, rows, above), solution));
}

static Solution eliminate(Linear *linear, Rows rows, Strip strip, Wide *solution) {
  const Elimination plan = choose_elimination(linear, rows);
  Solution result = solve_shadow(linear, rows, plan.column, false, solution);
  if (result == SOLUTION_NONE) return result;
  if (result == SOLUTION_FOUND && lift(linear, rows, plan.column, solution)) return result;
  if (plan.cases == 0 || exhausted(linear)) return SOLUTION_UNDECIDED;
  if (strip.row && strip.width < plan.cases && strip.width < MOST_CASES)
    return solve_cases(linear, rows, strip.row, strip.width + 1, solution);
  result = solve_shadow(linear, rows, plan.column, true, solution);
  if (result == SOLUTION_FOUND)
    return lift(linear, rows, plan.column, solution) ? result : SOLUTION_UNDECIDED;
  if (plan.cases > MOST_CASES)
    return strip.row ? solve_halves(linear, rows, strip, solution) : SOLUTION_UNDECIDED;
  for (int k = 0; k < rows.count && result != SOLUTION_FOUND; k++) {
    const Wide coefficient = plan.side * rows.items[k][plan.column];
    if (coefficient > 0)
      result =
          solution_either(result, solve_cases(linear, rows, rows.items[k],
                                              cases_along(coefficient, plan.steepest), solution));
  }
  return result;
}

Solution linear_solve(Linear *linear, Rows rows, Wide *solution) {
  if (exhausted(linear)) return SOLUTION_UNDECIDED;
  Strip strip;
  if (!tidy(linear, &rows, &strip)) return SOLUTION_NONE;
  if (strip.width > 0) drop_implied(linear, &rows);
  Solution result = SOLUTION_FOUND;
  if (rows.count == 0)
    memset(solution, 0, (size_t)linear->columns * sizeof *solution);
  else if (strip.width == 0)
    result = substitute(linear, rows, strip.row, solution);
  else
    result = eliminate(linear, rows, strip, solution);
  return linear->overflow ? SOLUTION_UNDECIDED : result;
}
