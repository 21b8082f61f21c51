// Intervals settle most conditions. What they leave open is stated as linear inequalities, with a
// column for each variable, quotient and choice, and decided exactly. An `or` or a choice is split
// into its cases only when a solution gets it wrong. A product or a quotient of two unknowns is
// only known to lie in its interval; so where that misleads, or the inequalities are too hard, the
// box is halved.
#include "prove/search.h"

#include "prove/linear.h"

enum { FIRST_ATTEMPT_STEPS = 4000000, LATER_ATTEMPT_STEPS = 100000, INTERVAL_STEPS = 4 };

typedef struct {
  const Formula *formula;
  const ClaimTerm *terms;
  Arena *scratch;
  int goal;
  IntVector cone;
  Interval box[MAX_CLAIM_VARIABLES];
  Interval *values, *point_values; // of each term, over the box and at one point
  int64_t steps_left;
  int64_t *point;
  // The linear model of the present box.
  Linear linear;
  Row *forms;
  int *columns; // of each term that has one; else -1
  Rows rows;
  int *chosen; // of each TERM_WHERE, the operand that it is taken to equal; else -1
} Search;

static bool is_point(Interval interval) { return interval.low == interval.high; }

static bool holds_at(Search *search, const Interval *point) {
  search->steps_left -= (int64_t)INTERVAL_STEPS * search->cone.count;
  formula_evaluate(search->formula, &search->cone, point, search->point_values);
  if (!search->point_values[search->goal].low) return false;
  for (int k = 0; k < search->formula->claim->variable_count; k++)
    search->point[k] = (int64_t)point[k].low;
  return true;
}

static void lowest_corner(const Search *search, Interval *point) {
  for (int k = 0; k < search->formula->claim->variable_count; k++)
    point[k] = (Interval){search->box[k].low, search->box[k].low};
}

// ---- The linear model ----

// Whether the model cannot state the term on this box.
static bool is_opaque(const Search *search, int index) {
  const ClaimTerm *term = &search->terms[index];
  if (!term_has_operands(term) || term_is_condition(term) || is_point(search->values[index]))
    return false;
  if (term->kind == TERM_WHERE) return false;
  const Interval left = search->values[term->left], right = search->values[term->right];
  if (interval_is_cut(left) || interval_is_cut(right)) return true;
  if (term->kind == TERM_MULTIPLY) return !is_point(left) && !is_point(right);
  return term->kind >= TERM_DIVIDE && !is_point(right);
}

// Adds `low <= form <= high`.
static void confine(Search *search, const Wide *form, Wide low, Wide high) {
  Row above = linear_combine(&search->linear, 1, form, 0, NULL);
  Row below = linear_combine(&search->linear, -1, form, 0, NULL);
  above[search->linear.columns] -= low;
  below[search->linear.columns] += high;
  PUSH(search->scratch, search->rows, above);
  PUSH(search->scratch, search->rows, below);
}

static Row own_column(Search *search, int index) {
  const ClaimTerm *term = &search->terms[index];
  Row form = linear_combine(&search->linear, 0, NULL, 0, NULL);
  form[search->columns[index]] = 1;
  confine(search, form, search->values[index].low, search->values[index].high);
  if (term->kind == TERM_DIVIDE && !is_opaque(search, index)) {
    const Wide divisor = search->values[term->right].low;
    Row remainder = linear_combine(&search->linear, 1, search->forms[term->left], -divisor, form);
    confine(search, remainder, wide_minimum(divisor + 1, 0), wide_maximum(divisor - 1, 0));
  }
  return form;
}

static Row form_of(Search *search, int index) {
  const ClaimTerm *term = &search->terms[index];
  Linear *linear = &search->linear;
  linear->overflow |=
      wide_maximum(-search->values[index].low, search->values[index].high) >> 100 > 0;
  if (search->columns[index] >= 0) return own_column(search, index);
  if (is_point(search->values[index])) {
    Row form = linear_combine(linear, 0, NULL, 0, NULL);
    form[linear->columns] = search->values[index].low;
    return form;
  }
  const Wide *left = search->forms[term->left], *right = search->forms[term->right];
  const Interval first = search->values[term->left], second = search->values[term->right];
  switch (term->kind) {
  case TERM_ADD: return linear_combine(linear, 1, left, 1, right);
  case TERM_SUBTRACT: return linear_combine(linear, 1, left, -1, right);
  case TERM_WHERE: return search->forms[search->chosen[index]];
  case TERM_MODULO:
    return linear_combine(linear, 1, left, -second.low, search->forms[term->quotient]);
  default:
    return is_point(first) ? linear_combine(linear, first.low, right, 0, NULL)
                           : linear_combine(linear, second.low, left, 0, NULL);
  }
}

static bool build_model(Search *search) {
  arena_reset(search->scratch);
  search->rows = (Rows){0};
  EACH (index, search->cone) {
    const ClaimTerm *term = &search->terms[*index];
    const bool settled = term->kind == TERM_WHERE && is_point(search->values[term->choice]);
    search->chosen[*index] = !settled                           ? -1
                             : search->values[term->choice].low ? term->left
                                                                : term->right;
    const bool unknown = term->kind == TERM_VARIABLE || term->kind == TERM_DIVIDE ||
                         (term->kind == TERM_WHERE && !settled) || is_opaque(search, *index);
    search->columns[*index] =
        unknown && !is_point(search->values[*index]) ? search->linear.columns++ : -1;
  }
  EACH (index, search->cone) {
    if (!term_is_condition(&search->terms[*index])) search->forms[*index] = form_of(search, *index);
    if (search->linear.overflow || search->linear.steps_left <= 0) return false;
  }
  return true;
}

// Evaluates every term at the model's solution, which counts only if the goal holds there.
static bool solution_holds(Search *search, const Wide *solution) {
  Interval point[MAX_CLAIM_VARIABLES];
  lowest_corner(search, point);
  EACH (index, search->cone) {
    if (search->terms[*index].kind != TERM_VARIABLE || search->columns[*index] < 0) continue;
    const Interval range = search->values[*index];
    const Wide value =
        wide_maximum(range.low, wide_minimum(solution[search->columns[*index]], range.high));
    point[(int)search->terms[*index].value] = (Interval){value, value};
  }
  return holds_at(search, point);
}

// ---- Cases ----

// A list of conditions, each of which must have the given truth.
typedef struct Demand {
  int term;
  bool truth;
  const struct Demand *next;
} Demand;

static const Demand *demand(Search *search, int term, bool truth, const Demand *next) {
  search->linear.steps_left--;
  return COPY(search->scratch, Demand, (&(Demand){term, truth, next}), 1);
}

// Turns demands into rows. A false `and` has two cases, and joins `*deferred` instead. False if a
// demand cannot be met.
static bool add_demands(Search *search, const Demand *demands, const Demand **deferred) {
  while (demands && search->linear.steps_left > 0) {
    const Demand next = *demands;
    const ClaimTerm *term = &search->terms[next.term];
    demands = next.next;
    if (is_point(search->values[next.term])) {
      if (search->values[next.term].low != next.truth) return false;
    } else if (term->kind == TERM_NOT) {
      demands = demand(search, term->left, !next.truth, demands);
    } else if (term->kind == TERM_AT_MOST) {
      const int sign = next.truth ? 1 : -1;
      Row row = linear_combine(&search->linear, sign, search->forms[term->right], -sign,
                               search->forms[term->left]);
      row[search->linear.columns] -= !next.truth;
      PUSH(search->scratch, search->rows, row);
    } else if (next.truth) {
      demands = demand(search, term->left, true, demand(search, term->right, true, demands));
    } else {
      *deferred = demand(search, next.term, false, *deferred);
    }
  }
  return true;
}

// The last choice that the goal depends on, and to which the solution gives a wrong value; or -1.
// With no solution, any that is open will do.
static int misjudged_choice(Search *search, const Wide *solution) {
  bool *matters = NEW(search->scratch, bool, search->goal + 1);
  matters[search->goal] = true;
  search->linear.steps_left -= search->goal;
  for (int index = search->goal; index >= 0; index--) {
    const ClaimTerm *term = &search->terms[index];
    if (!matters[index] || !term_has_operands(term) || is_point(search->values[index])) continue;
    if (term->kind != TERM_WHERE)
      matters[term->left] = matters[term->right] = true;
    else if (search->chosen[index] >= 0)
      matters[term->choice] = matters[search->chosen[index]] = true;
    else if (!solution || solution[search->columns[index]] != search->point_values[index].low)
      return index;
  }
  return -1;
}

// The functions below recurse once for each `or` and each choice, of which a claim has a limited
// number. Each leaves the rows as it found them.
static Solution meet(Search *search, const Demand *demands, const Demand *deferred);

static Solution split_or(Search *search, const Demand *split, const Demand *deferred) {
  const Demand *others = split->next;
  for (; deferred != split; deferred = deferred->next)
    others = demand(search, deferred->term, false, others);
  const ClaimTerm *term = &search->terms[split->term];
  const Solution first = meet(search, demand(search, term->left, false, NULL), others);
  if (first == SOLUTION_FOUND) return first;
  return solution_either(first, meet(search, demand(search, term->right, false, NULL), others));
}

static Solution split_choice(Search *search, int index, const Demand *deferred) {
  const ClaimTerm *term = &search->terms[index];
  const int rows = search->rows.count;
  Solution result = SOLUTION_NONE;
  for (int holds = 0; holds < 2 && result != SOLUTION_FOUND; holds++) {
    search->chosen[index] = holds ? term->left : term->right;
    confine(search,
            linear_combine(&search->linear, 1, search->forms[index], -1,
                           search->forms[search->chosen[index]]),
            0, 0);
    result =
        solution_either(result, meet(search, demand(search, term->choice, holds, NULL), deferred));
    search->rows.count = rows;
  }
  search->chosen[index] = -1;
  return result;
}

// Solves the rows so far, and splits whatever their solution gets wrong.
static Solution solve_model(Search *search, const Demand *deferred) {
  Wide *solution = NEW(search->scratch, Wide, search->linear.columns + 1);
  const Solution result = linear_solve(&search->linear, search->rows, solution);
  if (result == SOLUTION_NONE || search->linear.overflow || search->linear.steps_left <= 0)
    return result == SOLUTION_NONE ? result : SOLUTION_UNDECIDED;
  if (result == SOLUTION_FOUND && solution_holds(search, solution)) return result;
  for (const Demand *each = deferred; each && result == SOLUTION_FOUND; each = each->next)
    if (search->point_values[each->term].low) return split_or(search, each, deferred);
  const int choice = misjudged_choice(search, result == SOLUTION_FOUND ? solution : NULL);
  if (choice >= 0) return split_choice(search, choice, deferred);
  return deferred ? split_or(search, deferred, deferred) : SOLUTION_UNDECIDED;
}

static Solution meet(Search *search, const Demand *demands, const Demand *deferred) {
  const int rows = search->rows.count;
  const Solution result =
      add_demands(search, demands, &deferred) ? solve_model(search, deferred) : SOLUTION_NONE;
  search->rows.count = rows;
  return result;
}

static Solution attempt(Search *search, int64_t steps) {
  search->linear = (Linear){.arena = search->scratch, .steps_left = steps};
  const Solution result = build_model(search)
                              ? meet(search, demand(search, search->goal, true, NULL), NULL)
                              : SOLUTION_UNDECIDED;
  search->steps_left -= steps - search->linear.steps_left;
  return result;
}

// ---- Boxes ----

static Wide width(Interval interval) { return interval.high - interval.low; }

// The widest variable under the narrowest operand that makes a term opaque, or failing that of all.
static int variable_to_halve(const Search *search) {
  uint64_t candidates = search->terms[search->goal].variables;
  Wide narrowest = 0;
  for (int k = 0; k < search->cone.count; k++) {
    const ClaimTerm *term = &search->terms[search->cone.items[k]];
    if (!is_opaque(search, search->cone.items[k])) continue;
    const int operands[] = {term->right, term->left};
    for (int j = 0; j < (term->kind == TERM_MULTIPLY ? 2 : 1); j++) {
      const Wide spread =
          search->values[operands[j]].high / 2 - search->values[operands[j]].low / 2;
      if (is_point(search->values[operands[j]]) || (narrowest && spread + 1 >= narrowest)) continue;
      narrowest = spread + 1;
      candidates = search->terms[operands[j]].variables;
    }
  }
  int best = -1;
  for (int k = 0; k < search->formula->claim->variable_count; k++)
    if ((candidates >> k & 1) && (best < 0 || width(search->box[k]) > width(search->box[best])))
      best = k;
  return best;
}

// The steps that it would take to evaluate the condition at every point of the box.
static double enumeration_steps(const Search *search) {
  double steps = (double)INTERVAL_STEPS * search->cone.count;
  for (int k = 0; k < search->formula->claim->variable_count; k++)
    if (search->terms[search->goal].variables >> k & 1)
      steps *= (double)(width(search->box[k]) + 1);
  return steps;
}

// Each level of the recursion halves one of at most 64 ranges of 64 bits.
static Solution search_box(Search *search, bool whole, bool model) {
  if (search->steps_left <= 0) return SOLUTION_UNDECIDED;
  search->steps_left -= (int64_t)INTERVAL_STEPS * search->cone.count;
  formula_evaluate(search->formula, &search->cone, search->box, search->values);
  if (!search->values[search->goal].high) return SOLUTION_NONE;
  if (search->values[search->goal].low) {
    Interval *point = NEW(search->scratch, Interval, MAX_CLAIM_VARIABLES);
    lowest_corner(search, point);
    return holds_at(search, point) ? SOLUTION_FOUND : SOLUTION_UNDECIDED;
  }
  if (model) {
    const int64_t before = search->steps_left;
    const Solution result = attempt(search, whole ? FIRST_ATTEMPT_STEPS : LATER_ATTEMPT_STEPS);
    if (result != SOLUTION_UNDECIDED) return result;
    // Where halving down to points costs less than another attempt might, do only that.
    model = enumeration_steps(search) > 2 * (double)(before - search->steps_left);
  }
  const int variable = variable_to_halve(search);
  const Interval range = search->box[variable];
  const Wide middle = range.low + width(range) / 2;
  search->box[variable].low = middle + 1; // the upper half first: that is where indices run over
  Solution result = search_box(search, false, model);
  search->box[variable] = (Interval){range.low, middle};
  if (result == SOLUTION_NONE) result = search_box(search, false, model);
  search->box[variable] = range;
  return result;
}

Solution search_point(const Formula *formula, SearchMemory *memory, int condition,
                      int64_t *steps_left, int64_t *point) {
  const int count = condition + 1;
  Arena *arena = &memory->search;
  arena_reset(arena);
  Search search = {
      .formula = formula,
      .terms = formula->terms.items,
      .scratch = &memory->attempt,
      .goal = condition,
      .cone = formula_cone(formula, arena, condition),
      .values = NEW(arena, Interval, count),
      .point_values = NEW(arena, Interval, count),
      .steps_left = *steps_left - count,
      .forms = NEW(arena, Row, count),
      .columns = NEW(arena, int, count),
      .chosen = NEW(arena, int, count),
  };
  search.point = point;
  formula_box(formula, search.box);
  const Solution result = search_box(&search, true, true);
  *steps_left = search.steps_left;
  return result;
}
