#include "base/equation.h"

#include "base/integer.h"
#include "base/wide.h"

enum { MAX_STEPS = 1 << 21 };

// Unknowns are shifted and mirrored into [0, span], with positive coefficients, largest first.
typedef struct {
  int count, steps;
  struct Level {
    int64_t coefficient, divisor; // the divisor is common to this level and all later ones
    Wide span, reach, chosen;     // the reach is the most that later levels can add
  } levels[EQUATION_MAX_UNKNOWNS];
} Search;

static Solution descend(Search *search, int depth, Wide target) {
  if (depth == search->count) return target == 0 ? SOLUTION_FOUND : SOLUTION_NONE;
  struct Level *level = &search->levels[depth];
  if (target < 0 || target % level->divisor) return SOLUTION_NONE;
  const Wide lacking = target - level->reach;
  const Wide first = lacking <= 0 ? 0 : (lacking + level->coefficient - 1) / level->coefficient;
  const Wide most = target / level->coefficient, last = most < level->span ? most : level->span;
  for (level->chosen = first; level->chosen <= last; level->chosen++) {
    if (++search->steps > MAX_STEPS) return SOLUTION_UNDECIDED;
    const Solution rest = descend(search, depth + 1, target - level->chosen * level->coefficient);
    if (rest != SOLUTION_NONE) return rest;
  }
  return SOLUTION_NONE;
}

// Unknowns with equal coefficients share a level: only their sum matters.
static void add_level(Search *search, int64_t coefficient, Wide span) {
  int at = 0;
  while (at < search->count && search->levels[at].coefficient > coefficient) at++;
  if (at < search->count && search->levels[at].coefficient == coefficient) {
    search->levels[at].span += span;
    return;
  }
  for (int later = search->count++; later > at; later--)
    search->levels[later] = search->levels[later - 1];
  search->levels[at] = (struct Level){.coefficient = coefficient, .span = span};
}

// Hands each level's sum out to the unknowns that share it.
static void distribute(Search *search, const Unknown *unknowns, int count, int64_t *x) {
  for (int k = 0; k < count; k++) {
    const Unknown *unknown = &unknowns[k];
    Wide share = 0;
    for (int at = 0; at < search->count; at++) {
      struct Level *level = &search->levels[at];
      if (level->coefficient != magnitude(unknown->coefficient)) continue;
      const Wide span = (Wide)unknown->high - unknown->low;
      share = level->chosen < span ? level->chosen : span;
      level->chosen -= share;
    }
    x[k] = (int64_t)(unknown->coefficient < 0 ? unknown->high - share : unknown->low + share);
  }
}

Solution equation_solve(const Unknown *unknowns, int count, int64_t target, int64_t *x) {
  if (count > EQUATION_MAX_UNKNOWNS) return SOLUTION_UNDECIDED;
  Search search;
  search.count = search.steps = 0;
  Wide rest = target;
  for (int k = 0; k < count; k++) {
    const Unknown *unknown = &unknowns[k];
    if (unknown->low > unknown->high) return SOLUTION_NONE;
    // Each product must fit 64 bits, so that no sum of them can overflow 128.
    bool overflow = unknown->coefficient == INT64_MIN;
    const int64_t at_low = checked_multiply(unknown->coefficient, unknown->low, &overflow);
    const int64_t at_high = checked_multiply(unknown->coefficient, unknown->high, &overflow);
    if (overflow) return SOLUTION_UNDECIDED;
    rest -= minimum(at_low, at_high);
    if (at_low != at_high)
      add_level(&search, magnitude(unknown->coefficient), (Wide)unknown->high - unknown->low);
  }
  Wide reach = 0;
  int64_t divisor = 0;
  for (int at = search.count - 1; at >= 0; at--) {
    struct Level *level = &search.levels[at];
    level->reach = reach;
    level->divisor = divisor = greatest_common_divisor(divisor, level->coefficient);
    reach += level->span * level->coefficient;
  }
  const Solution solution = descend(&search, 0, rest);
  if (solution == SOLUTION_FOUND && x) distribute(&search, unknowns, count, x);
  return solution;
}

Solution equation_collide(const int64_t *sizes, const int64_t *strides, int count,
                          int64_t *difference) {
  if (count > EQUATION_MAX_UNKNOWNS) return SOLUTION_UNDECIDED;
  Unknown unknowns[EQUATION_MAX_UNKNOWNS];
  for (int k = 0; k < count; k++) {
    if (sizes[k] <= 0) return SOLUTION_NONE;
    unknowns[k] = (Unknown){strides[k], 1 - sizes[k], sizes[k] - 1};
  }
  // By symmetry, the first axis on which the points differ has a positive difference.
  Solution verdict = SOLUTION_NONE;
  for (int first = 0; first < count; first++) {
    unknowns[first].low = 1;
    const Solution solution = equation_solve(unknowns, count, 0, difference);
    if (solution == SOLUTION_FOUND) return solution;
    if (solution == SOLUTION_UNDECIDED) verdict = solution;
    unknowns[first].low = unknowns[first].high = 0;
  }
  return verdict;
}
