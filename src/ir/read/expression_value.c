// Works out an expression's value from its sizes, or one of its sizes from its value.
#include "base/integer.h"
#include "base/wide.h"
#include "ir/read/expression_tokens.h"
#include "ir/read/literal.h"

#include <inttypes.h>
#include <math.h>

// Each open parenthesis holds back at most a sum's left side, a product's, and an operand of `min`.
enum { STACK_SIZE = 3 * MAX_EXPRESSION_DEPTH + 3 };

static bool is_unary(TokenKind kind) {
  return kind == TOKEN_NEGATE || kind == TOKEN_FLOOR || kind == TOKEN_CEIL;
}

// On the stack it is in lowest terms, each part fits 64 bits, and the denominator is positive.
// Outside `floor` and `ceil` that is always 1.
typedef struct {
  Wide numerator, denominator;
} Fraction;

static Fraction in_lowest_terms(Fraction x) {
  if (x.denominator == 1) return x;
  Wide divisor = wide_magnitude(x.denominator);
  for (Wide rest = wide_magnitude(x.numerator); rest;) {
    const Wide next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  if (x.denominator < 0) divisor = -divisor;
  return (Fraction){x.numerator / divisor, x.denominator / divisor};
}

// An operator with one operand ignores `b`. A division by 0 gives the denominator 0.
static Fraction apply(TokenKind kind, Fraction a, Fraction b) {
  const Wide common = a.denominator * b.denominator;
  const Wide left = a.numerator * b.denominator, right = b.numerator * a.denominator;
  switch (kind) {
  case TOKEN_NEGATE: return (Fraction){-a.numerator, a.denominator};
  case TOKEN_ADD: return (Fraction){left + right, common};
  case TOKEN_SUBTRACT: return (Fraction){left - right, common};
  case TOKEN_MULTIPLY: return (Fraction){a.numerator * b.numerator, common};
  case TOKEN_DIVIDE:
  case TOKEN_FRACTION: return (Fraction){left, right};
  case TOKEN_REMAINDER:
    return right ? (Fraction){left - wide_divide(left, right) * right, common} : (Fraction){0};
  case TOKEN_MIN: return left < right ? a : b;
  case TOKEN_MAX: return left > right ? a : b;
  case TOKEN_FLOOR: return (Fraction){wide_divide(a.numerator, a.denominator), 1};
  case TOKEN_CEIL: return (Fraction){-wide_divide(-a.numerator, a.denominator), 1};
  case TOKEN_CONSTANT:
  case TOKEN_SIZE: break;
  }
  return a;
}

static sw_status evaluate(const Formula *formula, const int64_t *sizes, int64_t *value,
                          Error *error) {
  Fraction stack[STACK_SIZE + 1], *top = stack;
  *top = (Fraction){0, 1};
  for (const Token *token = formula->tokens; token < formula->tokens + formula->count; token++) {
    if (token->kind == TOKEN_CONSTANT || token->kind == TOKEN_SIZE) {
      *++top = (Fraction){token->kind == TOKEN_SIZE ? sizes[token->value] : token->value, 1};
      continue;
    }
    const Fraction right = is_unary(token->kind) ? *top : *top--;
    const Fraction exact = apply(token->kind, *top, right);
    if (!exact.denominator)
      return fail(error, SW_INVALID_GRAPH, "%s divides by 0", QUOTE(formula->text));
    *top = in_lowest_terms(exact);
    if (top->numerator < INT64_MIN || wide_maximum(top->numerator, top->denominator) > INT64_MAX)
      return fail(error, SW_LIMIT, "%s does not fit in 63 bits", QUOTE(formula->text));
    if (token->kind == TOKEN_DIVIDE && top->denominator != 1)
      return fail(error, SW_INVALID_GRAPH,
                  "%s divides %" PRId64 " by %" PRId64
                  ", which leaves a remainder; floor(a / b) and ceil(a / b) round",
                  QUOTE(formula->text), (int64_t)exact.numerator, (int64_t)exact.denominator);
  }
  *value = (int64_t)top->numerator;
  return SW_OK;
}

sw_status expression_evaluate(Expression expression, const int64_t *sizes, int64_t *value,
                              Error *error) {
  *value = expression.constant;
  return expression.formula ? evaluate(expression.formula, sizes, value, error) : SW_OK;
}

// ---- Solving ----

// The value of the part of a formula that ends with the operator `last`. NaN if it has none, or if
// it mentions the size `unknown`.
static long double known_part(const Token *last, const int64_t *sizes, int unknown) {
  const Formula part = {"", last + 1 - last->value, (int)last->value};
  for (const Token *token = part.tokens; token < last; token++)
    if (token->kind == TOKEN_SIZE && token->value == unknown) return NAN;
  int64_t value = 0;
  Error ignored;
  return evaluate(&part, sizes, &value, &ignored) == SW_OK ? (long double)value : NAN;
}

// The formula over the reals, so that it has a value between the sizes that divide evenly.
static long double estimate(const Formula *formula, const int64_t *sizes, int unknown,
                            int64_t guess) {
  long double stack[STACK_SIZE + 1], *top = stack;
  *top = 0;
  for (const Token *token = formula->tokens; token < formula->tokens + formula->count; token++) {
    switch (token->kind) {
    case TOKEN_CONSTANT: *++top = (long double)token->value; break;
    case TOKEN_SIZE:
      *++top = (long double)(token->value == unknown ? guess : sizes[token->value]);
      break;
    case TOKEN_NEGATE: *top = -*top; break;
    // NOLINTBEGIN(clang-analyzer-*): a parsed formula has two values here.
    case TOKEN_ADD: top--, top[0] += top[1]; break;
    case TOKEN_SUBTRACT: top--, top[0] -= top[1]; break;
    case TOKEN_MULTIPLY: top--, top[0] *= top[1]; break;
    case TOKEN_DIVIDE:
    case TOKEN_FRACTION: top--, top[0] /= top[1]; break;
    case TOKEN_REMAINDER:
    case TOKEN_MIN:
    case TOKEN_MAX: *--top = known_part(token, sizes, unknown); break;
    // NOLINTEND(clang-analyzer-*)
    case TOKEN_FLOOR:
    case TOKEN_CEIL: *top = known_part(token, sizes, unknown); break;
    }
  }
  return *top;
}

// Sizes rise or fall steadily with each name in practice, so this bisects, and checks exactly.
bool expression_solve(Expression expression, int64_t *sizes, int unknown, int64_t target) {
  const Formula *formula = expression.formula;
  if (!formula) return false;
  const long double slope =
      estimate(formula, sizes, unknown, 2) - estimate(formula, sizes, unknown, 1);
  if (slope == 0 || isnan(slope)) return false;
  int64_t low = formula->count == 1 ? maximum(target, 0) : 0;
  for (int64_t high = formula->count == 1 ? low : INT64_MAX; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    const long double excess = estimate(formula, sizes, unknown, middle) - (long double)target;
    if (excess * slope < 0)
      low = middle + 1;
    else
      high = middle;
  }
  const int64_t before = sizes[unknown];
  // The estimate may be rounded to either side.
  for (int64_t back = 0; back <= minimum(low, 1); back++) {
    int64_t value = 0;
    Error ignored;
    sizes[unknown] = low - back;
    if (evaluate(formula, sizes, &value, &ignored) == SW_OK && value == target) return true;
  }
  sizes[unknown] = before;
  return false;
}
