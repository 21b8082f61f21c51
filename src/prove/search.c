// Intervals settle most conditions. What they leave open is stated as linear inequalities, with a
// column for each variable and each quotient, and decided exactly. A product or a quotient of two
// unknowns is there only known to lie in its interval; so where that misleads, or the inequalities
// are too hard, the box is halved.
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
    const TermKind kind = search->terms[*index].kind;
    const bool unknown = kind == TERM_VARIABLE || kind == TERM_DIVIDE || is_opaque(search, *index);
    search->columns[*index] =
        unknown && !is_point(search->values[*index]) ? search->linear.columns++ : -1;
  }
  EACH (index, search->cone) {
    if (!term_is_condition(&search->terms[*index])) search->forms[*index] = form_of(search, *index);
    if (search->linear.overflow || search->linear.steps_left <= 0) return false;
  }
  return true;
}

// The model's solution counts only if the condition itself holds there.
static Solution solve_model(Search *search) {
  Wide *solution = NEW(search->scratch, Wide, search->linear.columns);
  const Solution result = linear_solve(&search->linear, search->rows, solution);
  if (result != SOLUTION_FOUND) return result;
  Interval point[MAX_CLAIM_VARIABLES];
  lowest_corner(search, point);
  EACH (index, search->cone) {
    if (search->terms[*index].kind != TERM_VARIABLE || search->columns[*index] < 0) continue;
    const Wide value = solution[search->columns[*index]];
    if (value < search->values[*index].low || value > search->values[*index].high)
      return SOLUTION_UNDECIDED;
    point[(int)search->terms[*index].value] = (Interval){value, value};
  }
  return holds_at(search, point) ? SOLUTION_FOUND : SOLUTION_UNDECIDED;
}

// Conditions that are still to be turned into rows.
typedef struct Demand {
  int term;
  bool truth;
  const struct Demand *next;
} Demand;

static const Demand *demand(Search *search, int term, bool truth, const Demand *next) {
  return COPY(search->scratch, Demand, (&(Demand){term, truth, next}), 1);
}

// Recurses once for each `or`, of which a claim has a limited number.
static Solution meet(Search *search, const Demand *demands) {
  while (demands) {
    if (--search->linear.steps_left <= 0) return SOLUTION_UNDECIDED;
    const ClaimTerm *term = &search->terms[demands->term];
    const Interval value = search->values[demands->term];
    const bool truth = demands->truth;
    demands = demands->next;
    if (is_point(value)) {
      if (value.low != truth) return SOLUTION_NONE;
    } else if (term->kind == TERM_NOT) {
      demands = demand(search, term->left, !truth, demands);
    } else if (term->kind == TERM_AT_MOST) {
      const int sign = truth ? 1 : -1;
      Row row = linear_combine(&search->linear, sign, search->forms[term->right], -sign,
                               search->forms[term->left]);
      row[search->linear.columns] -= !truth;
      PUSH(search->scratch, search->rows, row);
    } else if (truth) {
      demands = demand(search, term->left, true, demand(search, term->right, true, demands));
    } else {
      const int rows = search->rows.count;
      const Solution first = meet(search, demand(search, term->left, false, demands));
      if (first == SOLUTION_FOUND) return first;
      search->rows.count = rows;
      const Solution second = meet(search, demand(search, term->right, false, demands));
      return second == SOLUTION_NONE ? first : second;
    }
  }
  return solve_model(search);
}

static Solution attempt(Search *search, int64_t steps) {
  search->linear = (Linear){.arena = search->scratch, .steps_left = steps};
  const Solution result = build_model(search)
                              ? meet(search, demand(search, search->goal, true, NULL))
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

// Each level of the recursion halves one of at most 64 ranges of 63 bits.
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
  };
  search.point = point;
  for (int k = 0; k < formula->claim->variable_count; k++)
    search.box[k] = (Interval){0, formula->claim->variables[k].size - 1};
  const Solution result = search_box(&search, true, true);
  *steps_left = search.steps_left;
  return result;
}
