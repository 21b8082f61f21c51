#include "ir/read/expression.h"

#include "base/integer.h"
#include "base/vector.h"
#include "ir/read/literal.h"

#include <inttypes.h>
#include <string.h>

enum { STEP_CONSTANT = 'c', STEP_SIZE = 's', STEP_NEGATE = 'n' };
// Each open parenthesis holds back at most a sum's left side and a product's.
enum { STACK_SIZE = 2 * MAX_EXPRESSION_DEPTH + 3 };

typedef struct {
  char kind; // one of the above, or a binary operator
  int64_t value;
} Step;

// In postfix order.
typedef struct ExpressionFormula {
  const char *text;
  const Step *steps;
  int count;
} Formula;

typedef struct {
  const char *text, *at;
  const ExpressionNames *names;
  Error *error;
  Step *steps; // each takes a character of the text
  int count, depth;
  bool names_a_size;
} Parser;

static char peek(Parser *parser) {
  parser->at += strspn(parser->at, " \t\n");
  return *parser->at;
}

static sw_status unexpected(Parser *parser, const char *wanted) {
  if (!peek(parser))
    return fail(parser->error, SW_PARSE, "%s ends where %s should follow", QUOTE(parser->text),
                wanted);
  return fail(parser->error, SW_PARSE,
              "%s is not an integer, or an expression of + - * / over `dims`: expected %s at %s",
              QUOTE(parser->text), wanted, QUOTE(parser->at));
}

static sw_status parse_name(Parser *parser, size_t length) {
  const int place = table_find(parser->names->places, parser->at, length);
  if (place < 0) {
    char name[MAX_EXPRESSION_LENGTH + 1] = {0};
    memcpy(name, parser->at, length);
    return parser->names->unknown(parser->names->context, name, parser->error);
  }
  parser->at += length;
  parser->names_a_size = true;
  parser->steps[parser->count++] = (Step){STEP_SIZE, place};
  return SW_OK;
}

static sw_status parse_constant(Parser *parser, bool negative) {
  uint64_t value;
  TRY(literal_integer(&parser->at, &value, parser->error));
  if (value > INT64_MAX && !negative)
    return fail(parser->error, SW_LIMIT, "%s does not fit in 63 bits", QUOTE(parser->text));
  parser->steps[parser->count++] = (Step){STEP_CONSTANT, (int64_t)(negative ? 0 - value : value)};
  return SW_OK;
}

static sw_status parse_sum(Parser *parser);

// NOLINTBEGIN(misc-no-recursion): the depth is capped.
static sw_status parse_factor(Parser *parser) {
  bool negative = false;
  while (peek(parser) == '-' || peek(parser) == '+') negative ^= *parser->at++ == '-';
  if (is_digit(*parser->at)) return parse_constant(parser, negative);
  const size_t length = literal_name_length(parser->at);
  if (length) {
    TRY(parse_name(parser, length));
  } else {
    if (*parser->at != '(') return unexpected(parser, "a number, a name or `(`");
    if (++parser->depth > MAX_EXPRESSION_DEPTH)
      return fail(parser->error, SW_LIMIT, "an expression may nest %d deep", MAX_EXPRESSION_DEPTH);
    parser->at++;
    TRY(parse_sum(parser));
    if (peek(parser) != ')') return unexpected(parser, "`)`");
    parser->at++;
    parser->depth--;
  }
  if (negative) parser->steps[parser->count++] = (Step){STEP_NEGATE, 0};
  return SW_OK;
}

static sw_status parse_product(Parser *parser) {
  TRY(parse_factor(parser));
  while (peek(parser) == '*' || peek(parser) == '/') {
    const char kind = *parser->at++;
    // Python's `//` agrees with `/` wherever that is not an error.
    if (kind == '/' && *parser->at == '/') parser->at++;
    TRY(parse_factor(parser));
    parser->steps[parser->count++] = (Step){kind, 0};
  }
  return SW_OK;
}

static sw_status parse_sum(Parser *parser) {
  TRY(parse_product(parser));
  while (peek(parser) == '+' || peek(parser) == '-') {
    const char kind = *parser->at++;
    TRY(parse_product(parser));
    parser->steps[parser->count++] = (Step){kind, 0};
  }
  return SW_OK;
}
// NOLINTEND(misc-no-recursion)

static sw_status evaluate(const Formula *formula, const int64_t *sizes, int64_t *value,
                          Error *error) {
  int64_t stack[STACK_SIZE + 1] = {0}, *top = stack;
  bool overflow = false;
  for (const Step *step = formula->steps; step < formula->steps + formula->count; step++) {
    if (step->kind == STEP_CONSTANT || step->kind == STEP_SIZE) {
      *++top = step->kind == STEP_SIZE ? sizes[step->value] : step->value;
      continue;
    }
    const int64_t right = step->kind == STEP_NEGATE ? -1 : *top--;
    if (step->kind == '+') {
      *top = checked_add(*top, right, &overflow);
    } else if (step->kind == '-') {
      *top = checked_add(*top, checked_multiply(right, -1, &overflow), &overflow);
    } else if (step->kind == '*' || right == -1) {
      *top = checked_multiply(*top, right, &overflow);
    } else if (right && *top % right == 0) {
      *top /= right;
    } else {
      return fail(error, SW_INVALID_GRAPH, "%s divides %" PRId64 " by %" PRId64 "%s",
                  QUOTE(formula->text), *top, right, right ? ", which leaves a remainder" : "");
    }
    if (overflow) return fail(error, SW_LIMIT, "%s does not fit in 63 bits", QUOTE(formula->text));
  }
  *value = *top;
  return SW_OK;
}

sw_status expression_parse(Arena *arena, const char *text, const ExpressionNames *names,
                           Expression *expression, Error *error) {
  if (strnlen(text, MAX_EXPRESSION_LENGTH + 1) > MAX_EXPRESSION_LENGTH)
    return fail(error, SW_LIMIT, "an expression may be %d characters long", MAX_EXPRESSION_LENGTH);
  Step steps[MAX_EXPRESSION_LENGTH];
  Parser parser = {.text = text, .at = text, .names = names, .error = error, .steps = steps};
  TRY(parse_sum(&parser));
  if (peek(&parser)) return unexpected(&parser, "an operator");
  *expression = (Expression){0};
  Formula formula = {text, steps, parser.count};
  const int64_t no_sizes = 0;
  if (!parser.names_a_size) return evaluate(&formula, &no_sizes, &expression->constant, error);
  formula.text = arena_string(arena, text);
  formula.steps = COPY(arena, Step, steps, parser.count);
  expression->formula = COPY(arena, Formula, &formula, 1);
  return SW_OK;
}

sw_status expression_evaluate(Expression expression, const int64_t *sizes, int64_t *value,
                              Error *error) {
  *value = expression.constant;
  return expression.formula ? evaluate(expression.formula, sizes, value, error) : SW_OK;
}

const char *expression_text(Expression expression) {
  return expression.formula ? expression.formula->text : NULL;
}

int expression_size(Expression expression, int which) {
  for (int at = 0; expression.formula && at < expression.formula->count; at++) {
    const Step *step = &expression.formula->steps[at];
    if (step->kind == STEP_SIZE && !which--) return (int)step->value;
  }
  return -1;
}

// The formula over the reals, so that it has a value between the sizes that divide evenly.
static long double estimate(const Formula *formula, const int64_t *sizes, int unknown,
                            int64_t guess) {
  long double stack[STACK_SIZE + 1], *top = stack;
  *top = 0;
  for (const Step *step = formula->steps; step < formula->steps + formula->count; step++) {
    switch (step->kind) {
    case STEP_CONSTANT: *++top = (long double)step->value; break;
    case STEP_SIZE:
      *++top = (long double)(step->value == unknown ? guess : sizes[step->value]);
      break;
    case STEP_NEGATE: *top = -*top; break;
    // NOLINTBEGIN(clang-analyzer-*): a parsed formula has two values here.
    case '+': top--, top[0] += top[1]; break;
    case '-': top--, top[0] -= top[1]; break;
    case '*': top--, top[0] *= top[1]; break;
    default:
      top--, top[0] /= top[1];
      break;
      // NOLINTEND(clang-analyzer-*)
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
  if (slope == 0) return false;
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
