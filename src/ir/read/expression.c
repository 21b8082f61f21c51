// Parses an expression into tokens.
#include "base/vector.h"
#include "ir/read/expression_tokens.h"
#include "ir/read/literal.h"

#include <string.h>

typedef struct {
  const char *text, *at;
  const ExpressionNames *names;
  Error *error;
  Token *tokens; // each takes a character of the text
  int count, depth;
  int roundings; // calls of `floor` and `ceil` that are open
  bool names_a_size;
} Parser;

static char peek(Parser *parser) {
  parser->at += strspn(parser->at, " \t\n");
  return *parser->at;
}

static bool accept(Parser *parser, char wanted) {
  const bool found = peek(parser) == wanted;
  parser->at += found;
  return found;
}

static sw_status unexpected(Parser *parser, const char *wanted) {
  if (!peek(parser))
    return fail(parser->error, SW_PARSE, "%s ends where %s should follow", QUOTE(parser->text),
                wanted);
  return fail(parser->error, SW_PARSE,
              "%s is not an integer, or an expression over `dims`: expected %s at %s",
              QUOTE(parser->text), wanted, QUOTE(parser->at));
}

// Its operands are the tokens from `first` on.
static void add_operator(Parser *parser, TokenKind kind, int first) {
  parser->tokens[parser->count] = (Token){kind, parser->count + 1 - first};
  parser->count++;
}

static sw_status parse_constant(Parser *parser, bool negative) {
  uint64_t value;
  TRY(literal_integer(&parser->at, &value, parser->error));
  if (value > INT64_MAX && !negative)
    return fail(parser->error, SW_LIMIT, "%s does not fit in 63 bits", QUOTE(parser->text));
  parser->tokens[parser->count++] =
      (Token){TOKEN_CONSTANT, (int64_t)(negative ? 0 - value : value)};
  return SW_OK;
}

static sw_status parse_size(Parser *parser, const char *name, size_t length) {
  const int place = table_find(parser->names->places, name, length);
  if (place < 0) {
    char unknown[MAX_EXPRESSION_LENGTH + 1] = {0};
    memcpy(unknown, name, length);
    return parser->names->unknown(parser->names->context, unknown, parser->error);
  }
  parser->names_a_size = true;
  parser->tokens[parser->count++] = (Token){TOKEN_SIZE, place};
  return SW_OK;
}

static sw_status open_parenthesis(Parser *parser) {
  if (!accept(parser, '(')) return unexpected(parser, "a number, a name or `(`");
  if (++parser->depth <= MAX_EXPRESSION_DEPTH) return SW_OK;
  return fail(parser->error, SW_LIMIT, "an expression may nest %d deep", MAX_EXPRESSION_DEPTH);
}

static sw_status close_parenthesis(Parser *parser) {
  parser->depth--;
  return accept(parser, ')') ? SW_OK : unexpected(parser, "`)`");
}

static sw_status parse_sum(Parser *parser);

// NOLINTBEGIN(misc-no-recursion): the depth is capped.
static sw_status parse_rounding(Parser *parser, TokenKind kind) {
  const int first = parser->count;
  parser->roundings++;
  TRY(parse_sum(parser));
  parser->roundings--;
  add_operator(parser, kind, first);
  return SW_OK;
}

static sw_status parse_extreme(Parser *parser, TokenKind kind) {
  const int first = parser->count;
  TRY(parse_sum(parser));
  if (!peek(parser))
    return fail(parser->error, SW_PARSE,
                "%s ends before its comma; YAML needs quotes around an expression that has one",
                QUOTE(parser->text));
  if (peek(parser) != ',') return unexpected(parser, "`,`");
  while (accept(parser, ',')) {
    TRY(parse_sum(parser));
    add_operator(parser, kind, first);
  }
  return SW_OK;
}

static sw_status parse_call(Parser *parser, const char *name, size_t length) {
  static const struct {
    const char *name;
    sw_status (*parse_operands)(Parser *parser, TokenKind kind);
    TokenKind kind;
  } functions[] = {{"floor", parse_rounding, TOKEN_FLOOR},
                   {"ceil", parse_rounding, TOKEN_CEIL},
                   {"min", parse_extreme, TOKEN_MIN},
                   {"max", parse_extreme, TOKEN_MAX}};
  for (int at = 0; at < COUNT_OF(functions); at++) {
    if (strncmp(name, functions[at].name, length) != 0 || functions[at].name[length]) continue;
    TRY(open_parenthesis(parser));
    TRY(functions[at].parse_operands(parser, functions[at].kind));
    return close_parenthesis(parser);
  }
  return fail(parser->error, SW_PARSE,
              "%s calls an unknown function; there are `floor`, `ceil`, `min` and `max`",
              QUOTE(parser->text));
}

static sw_status parse_factor(Parser *parser) {
  const int first = parser->count;
  bool negative = false;
  while (peek(parser) == '-' || peek(parser) == '+') negative ^= *parser->at++ == '-';
  if (is_digit(*parser->at)) return parse_constant(parser, negative);
  const char *name = parser->at;
  const size_t length = literal_name_length(name);
  parser->at += length;
  if (length) {
    TRY((peek(parser) == '(' ? parse_call : parse_size)(parser, name, length));
  } else {
    TRY(open_parenthesis(parser));
    TRY(parse_sum(parser));
    TRY(close_parenthesis(parser));
  }
  if (negative) add_operator(parser, TOKEN_NEGATE, first);
  return SW_OK;
}

static sw_status parse_product(Parser *parser) {
  const int first = parser->count;
  TRY(parse_factor(parser));
  while (peek(parser) == '*' || peek(parser) == '/' || peek(parser) == '%') {
    const char sign = *parser->at++;
    // `//` never rounds and never gives a fraction, so it agrees with Python's or is an error.
    const bool doubled = sign == '/' && *parser->at == '/';
    parser->at += doubled;
    const TokenKind division = parser->roundings && !doubled ? TOKEN_FRACTION : TOKEN_DIVIDE;
    TRY(parse_factor(parser));
    add_operator(parser,
                 sign == '*'   ? TOKEN_MULTIPLY
                 : sign == '%' ? TOKEN_REMAINDER
                               : division,
                 first);
  }
  return SW_OK;
}

static sw_status parse_sum(Parser *parser) {
  const int first = parser->count;
  TRY(parse_product(parser));
  while (peek(parser) == '+' || peek(parser) == '-') {
    const TokenKind kind = *parser->at++ == '+' ? TOKEN_ADD : TOKEN_SUBTRACT;
    TRY(parse_product(parser));
    add_operator(parser, kind, first);
  }
  return SW_OK;
}
// NOLINTEND(misc-no-recursion)

sw_status expression_parse(Arena *arena, const char *text, const ExpressionNames *names,
                           Expression *expression, Error *error) {
  if (strnlen(text, MAX_EXPRESSION_LENGTH + 1) > MAX_EXPRESSION_LENGTH)
    return fail(error, SW_LIMIT, "an expression may be %d characters long", MAX_EXPRESSION_LENGTH);
  Token tokens[MAX_EXPRESSION_LENGTH];
  Parser parser = {.text = text, .at = text, .names = names, .error = error, .tokens = tokens};
  TRY(parse_sum(&parser));
  if (peek(&parser)) return unexpected(&parser, "an operator");
  *expression = (Expression){0};
  Formula formula = {text, tokens, parser.count};
  if (!parser.names_a_size)
    return expression_evaluate((Expression){.formula = &formula}, NULL, &expression->constant,
                               error);
  formula.text = arena_string(arena, text);
  formula.tokens = COPY(arena, Token, tokens, parser.count);
  expression->formula = COPY(arena, Formula, &formula, 1);
  return SW_OK;
}

const char *expression_text(Expression expression) {
  return expression.formula ? expression.formula->text : NULL;
}

int expression_size(Expression expression, int which) {
  for (int at = 0; expression.formula && at < expression.formula->count; at++) {
    const Token *token = &expression.formula->tokens[at];
    if (token->kind == TOKEN_SIZE && !which--) return (int)token->value;
  }
  return -1;
}
