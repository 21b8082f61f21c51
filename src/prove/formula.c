#include "prove/formula.h"

static int intern(Formula *formula, ClaimTerm term) {
  const Wide key[] = {term.kind, term.left, term.right, term.choice, term.value};
  const int known = table_find(&formula->known, key, sizeof key);
  if (known >= 0) return known;
  table_set(formula->arena, &formula->known, key, sizeof key, formula->terms.count);
  return PUSH(formula->arena, formula->terms, term);
}

int formula_constant(Formula *formula, Wide value) {
  return intern(formula, (ClaimTerm){.kind = TERM_CONSTANT, .value = value});
}

int formula_variable(Formula *formula, int variable) {
  return intern(
      formula,
      (ClaimTerm){.kind = TERM_VARIABLE, .value = variable, .variables = UINT64_C(1) << variable});
}

// Whether the term is a condition used as a number.
static bool is_indicator(const Formula *formula, int index) {
  const ClaimTerm *term = &formula->terms.items[index];
  if (term->kind != TERM_WHERE) return false;
  const ClaimTerm *left = &formula->terms.items[term->left];
  const ClaimTerm *right = &formula->terms.items[term->right];
  return left->kind == TERM_CONSTANT && left->value == 1 && right->kind == TERM_CONSTANT &&
         right->value == 0;
}

int formula_apply(Formula *formula, TermKind kind, int left, int right) {
  // Inductor spells a maximum `a*(a >= b) + b*(b > a)`. As choices, those products are linear.
  if (kind == TERM_MULTIPLY && (is_indicator(formula, left) || is_indicator(formula, right))) {
    const int indicator = is_indicator(formula, left) ? left : right;
    const int choice = formula->terms.items[indicator].choice;
    return formula_where(formula, choice, indicator == left ? right : left,
                         formula_constant(formula, 0));
  }
  const bool swap = (kind == TERM_ADD || kind == TERM_MULTIPLY) && left > right;
  ClaimTerm term = {.kind = TERM_DIVIDE, .left = swap ? right : left, .right = swap ? left : right};
  term.variables = formula->terms.items[left].variables | formula->terms.items[right].variables;
  if (kind == TERM_MODULO) term.quotient = intern(formula, term);
  term.kind = kind;
  return intern(formula, term);
}

int formula_not(Formula *formula, int condition) {
  return formula_apply(formula, TERM_NOT, condition, condition);
}

int formula_or(Formula *formula, int left, int right) {
  const int not_left = formula_not(formula, left), not_right = formula_not(formula, right);
  return formula_not(formula, formula_apply(formula, TERM_AND, not_left, not_right));
}

int formula_where(Formula *formula, int choice, int left, int right) {
  const ClaimTerm *terms = formula->terms.items;
  return intern(formula, (ClaimTerm){.kind = TERM_WHERE,
                                     .left = left,
                                     .right = right,
                                     .choice = choice,
                                     .variables = terms[choice].variables | terms[left].variables |
                                                  terms[right].variables});
}

int formula_negate(Formula *formula, int term) {
  return formula_apply(formula, TERM_SUBTRACT, formula_constant(formula, 0), term);
}

// Where the signs differ, it is the negation of what the negated dividend gives.
int formula_truncate(Formula *formula, TermKind kind, int left, int right) {
  const int zero = formula_constant(formula, 0);
  const int floored = formula_apply(formula, kind, left, right);
  const int mirrored =
      formula_negate(formula, formula_apply(formula, kind, formula_negate(formula, left), right));
  const int by_positive =
      formula_where(formula, formula_apply(formula, TERM_AT_MOST, zero, left), floored, mirrored);
  const int by_negative =
      formula_where(formula, formula_apply(formula, TERM_AT_MOST, left, zero), floored, mirrored);
  return formula_where(formula, formula_apply(formula, TERM_AT_MOST, zero, right), by_positive,
                       by_negative);
}

void formula_box(const Formula *formula, Interval *box) {
  for (int k = 0; k < formula->claim->variable_count; k++)
    box[k] = (Interval){formula->claim->variables[k].least, formula->claim->variables[k].most};
}

IntVector formula_cone(const Formula *formula, Arena *arena, int term) {
  bool *needed = NEW(arena, bool, term + 1);
  needed[term] = true;
  for (int k = term; k >= 0; k--) {
    const ClaimTerm *user = &formula->terms.items[k];
    if (!needed[k] || !term_has_operands(user)) continue;
    needed[user->left] = needed[user->right] = true;
    if (user->kind == TERM_MODULO) needed[user->quotient] = true;
    if (user->kind == TERM_WHERE) needed[user->choice] = true;
  }
  IntVector cone = {0};
  for (int k = 0; k <= term; k++)
    if (needed[k]) PUSH(arena, cone, k);
  return cone;
}

static Wide cut(Wide value) {
  const Wide end = (Wide)1 << 63;
  return wide_maximum(-end, wide_minimum(value, end));
}

bool interval_is_cut(Interval operand) {
  return cut(operand.low) != operand.low || cut(operand.high) != operand.high;
}

static Interval including(Interval interval, Wide value) {
  return (Interval){wide_minimum(interval.low, value), wide_maximum(interval.high, value)};
}

static Interval multiply(Interval a, Interval b) {
  const Interval first = {a.low * b.low, a.low * b.low};
  return including(including(including(first, a.low * b.high), a.high * b.low), a.high * b.high);
}

static Wide quotient(Wide a, Wide b) { return b ? wide_divide(a, b) : 0; }

// On each side of 0 a quotient is monotonic in the divisor, so its extremes are at these five.
static Interval divide(Interval a, Interval b) {
  Interval result = {quotient(a.low, b.low), quotient(a.low, b.low)};
  const Wide divisors[] = {b.low, b.high, -1, 0, 1};
  for (int k = 0; k < COUNT_OF(divisors); k++)
    if (divisors[k] >= b.low && divisors[k] <= b.high)
      result =
          including(including(result, quotient(a.low, divisors[k])), quotient(a.high, divisors[k]));
  return result;
}

static Interval modulo(Interval a, Interval b, Interval quotients) {
  Interval result = {wide_minimum(b.low + 1, 0), wide_maximum(b.high - 1, 0)};
  if (b.low <= 0 && b.high >= 0) return result;
  const Interval whole = multiply(b, quotients);
  return (Interval){wide_maximum(result.low, a.low - whole.high),
                    wide_minimum(result.high, a.high - whole.low)};
}

// A minimum and a maximum have tighter bounds than a choice at large.
static Interval choose(const Formula *formula, const ClaimTerm *term, const Interval *values) {
  const Interval a = values[term->left], b = values[term->right], holds = values[term->choice];
  if (holds.low == holds.high) return holds.low ? a : b;
  const ClaimTerm *choice = &formula->terms.items[term->choice];
  Interval result = including(including(a, b.low), b.high);
  if (choice->kind != TERM_AT_MOST) return result;
  if (choice->left == term->left && choice->right == term->right)
    result.high = wide_minimum(a.high, b.high);
  if (choice->left == term->right && choice->right == term->left)
    result.low = wide_maximum(a.low, b.low);
  return result;
}

static Interval evaluate(const Formula *formula, const ClaimTerm *term, const Interval *box,
                         const Interval *values) {
  if (term->kind == TERM_WHERE) return choose(formula, term, values);
  if (term->kind == TERM_CONSTANT) return (Interval){term->value, term->value};
  if (term->kind == TERM_VARIABLE) return box[(int)term->value];
  Interval a = values[term->left], b = values[term->right];
  if (term->kind == TERM_AT_MOST) return (Interval){a.high <= b.low, a.low <= b.high};
  a = (Interval){cut(a.low), cut(a.high)};
  b = (Interval){cut(b.low), cut(b.high)};
  switch (term->kind) {
  case TERM_ADD: return (Interval){a.low + b.low, a.high + b.high};
  case TERM_SUBTRACT: return (Interval){a.low - b.high, a.high - b.low};
  case TERM_MULTIPLY: return multiply(a, b);
  case TERM_DIVIDE: return divide(a, b);
  case TERM_MODULO: return modulo(a, b, values[term->quotient]);
  case TERM_AND: return (Interval){a.low && b.low, a.high && b.high};
  default: return (Interval){!a.high, !a.low};
  }
}

void formula_evaluate(const Formula *formula, const IntVector *cone, const Interval *box,
                      Interval *values) {
  for (int k = 0; k < cone->count; k++)
    values[cone->items[k]] = evaluate(formula, &formula->terms.items[cone->items[k]], box, values);
}
