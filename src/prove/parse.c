// Reads index expressions and masks, with Python's precedence. It also takes the spellings of
// Triton and CUDA that can mean only one thing.
#include "prove/formula.h"

#include <string.h>

typedef struct {
  Formula *formula;
  const char *text, *at;
  int guard, depth;
  Error *error;
} Parser;

// Loosest first.
typedef enum {
  LEVEL_OR,
  LEVEL_AND,
  LEVEL_COMPARISON,
  LEVEL_BIT_OR,
  LEVEL_BIT_AND,
  LEVEL_SHIFT,
  LEVEL_SUM,
  LEVEL_PRODUCT,
  LEVEL_UNARY
} Level;

typedef struct {
  const char *spelling;
  Level level;
} Operator;

// Each comes before any that it starts with.
static const Operator operators[] = {
    {"or", LEVEL_OR},         {"||", LEVEL_OR},         {"and", LEVEL_AND},
    {"&&", LEVEL_AND},        {"<<", LEVEL_SHIFT},      {">>", LEVEL_SHIFT},
    {"<=", LEVEL_COMPARISON}, {">=", LEVEL_COMPARISON}, {"==", LEVEL_COMPARISON},
    {"!=", LEVEL_COMPARISON}, {"<", LEVEL_COMPARISON},  {">", LEVEL_COMPARISON},
    {"|", LEVEL_BIT_OR},      {"&", LEVEL_BIT_AND},     {"+", LEVEL_SUM},
    {"-", LEVEL_SUM},         {"*", LEVEL_PRODUCT},     {"//", LEVEL_PRODUCT},
    {"/", LEVEL_PRODUCT},     {"%", LEVEL_PRODUCT},
};

static sw_status reject(const Parser *parser, const char *at, const char *message) {
  return fail_at(parser->error, SW_PARSE, NULL, (Position){1, (int)(at - parser->text) + 1}, "%s",
                 message);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
static bool is_word_character(char c) { return is_letter(c) || is_digit(c); }

static const char *next_token(const Parser *parser) {
  return parser->at + strspn(parser->at, " \t\r\n");
}

static bool comes_next(const Parser *parser, const char *token) {
  const char *at = next_token(parser);
  const size_t length = strlen(token);
  return strncmp(at, token, length) == 0 && !(is_letter(*token) && is_word_character(at[length]));
}

static bool take(Parser *parser, const char *token) {
  if (!comes_next(parser, token)) return false;
  parser->at = next_token(parser) + strlen(token);
  return true;
}

static const Operator *next_operator(const Parser *parser) {
  for (int k = 0; k < COUNT_OF(operators); k++)
    if (comes_next(parser, operators[k].spelling)) return &operators[k];
  return NULL;
}

static bool is_condition(const Parser *parser, int term) {
  return term_is_condition(&parser->formula->terms.items[term]);
}

// Notes that the text from `start` to here is an integer that the kernel computes.
static int computed(Parser *parser, int term, const char *start, bool c_division) {
  PUSH(parser->formula->arena, parser->formula->parts,
       (Subexpression){term, parser->guard, c_division, parser->text, (int)(start - parser->text),
                       (int)(parser->at - parser->text)});
  return term;
}

static int digit_value(char c) {
  if (is_digit(c)) return c - '0';
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : 16;
}

static sw_status parse_number(Parser *parser, const char *start, int sign, int *term) {
  const char *at = next_token(parser);
  const bool hexadecimal = at[0] == '0' && (at[1] | 0x20) == 'x' && digit_value(at[2]) < 16;
  if (at[0] == '0' && is_digit(at[1]))
    return reject(parser, at, "a leading 0 is octal in C and an error in Python: leave it out");
  const int base = hexadecimal ? 16 : 10;
  Wide value = 0;
  for (at += hexadecimal ? 2 : 0; digit_value(*at) < base; at += 1 + (at[1] == '_')) {
    value = value * base + digit_value(*at);
    if (value > (Wide)1 << 63) return reject(parser, start, "this number does not fit 64 bits");
  }
  at += strspn(at, "lL");
  if (is_word_character(*at) || *at == '.')
    return reject(parser, at, "only signed integers are understood");
  parser->at = at;
  *term = computed(parser, formula_constant(parser->formula, sign * value), start, false);
  return SW_OK;
}

// A name may have dots, as threadIdx.x has.
static sw_status parse_name(Parser *parser, int *term) {
  const char *start = next_token(parser), *end = start;
  while (is_word_character(*end) || (*end == '.' && is_letter(end[1]))) end++;
  parser->at = end;
  if (comes_next(parser, "("))
    return reject(parser, start, "calls and casts are not understood: put a variable in its place");
  const sw_claim *claim = parser->formula->claim;
  const size_t length = (size_t)(end - start);
  for (int k = 0; k < claim->variable_count; k++) {
    const char *name = claim->variables[k].name;
    if (strncmp(name, start, length) != 0 || name[length]) continue;
    *term = computed(parser, formula_variable(parser->formula, k), start, false);
    return SW_OK;
  }
  return fail_at(parser->error, SW_PARSE, NULL, (Position){1, (int)(start - parser->text) + 1},
                 "`%.*s` has no range: give it one with --var %.*s=COUNT", (int)length, start,
                 (int)length, start);
}

// Triton's `[:, None]` changes a block's shape, and none of its values.
static sw_status skip_broadcasts(Parser *parser) {
  while (take(parser, "[")) {
    while (take(parser, ":") || take(parser, "None")) take(parser, ",");
    if (!take(parser, "]"))
      return reject(parser, next_token(parser), "a subscript may hold only `:` and `None`");
  }
  return SW_OK;
}

static sw_status parse_level(Parser *parser, Level level, int *term);

// MAX_CLAIM_NESTING bounds the recursion.
static sw_status parse_operand(Parser *parser, int *term) {
  Formula *formula = parser->formula;
  const char *start = next_token(parser);
  if (take(parser, "not") || take(parser, "!") || take(parser, "~")) {
    TRY(parse_level(parser, *start == 'n' ? LEVEL_COMPARISON : LEVEL_UNARY, term));
    if (!is_condition(parser, *term)) return reject(parser, start, "this needs a condition");
    *term = formula_not(formula, *term);
    return SW_OK;
  }
  if (take(parser, "-") || take(parser, "+")) {
    if (is_digit(*next_token(parser)))
      return parse_number(parser, start, *start == '-' ? -1 : 1, term);
    TRY(parse_level(parser, LEVEL_UNARY, term));
    if (is_condition(parser, *term)) return reject(parser, start, "a sign needs an integer");
    const TermKind kind = *start == '-' ? TERM_SUBTRACT : TERM_ADD;
    *term = computed(parser, formula_apply(formula, kind, formula_constant(formula, 0), *term),
                     start, false);
    return SW_OK;
  }
  if (is_digit(*start)) return parse_number(parser, start, 1, term);
  if (is_letter(*start)) {
    TRY(parse_name(parser, term));
  } else if (take(parser, "(")) {
    TRY(parse_level(parser, LEVEL_OR, term));
    if (!take(parser, ")"))
      return reject(parser, next_token(parser), "expected an operator or `)`");
  } else {
    return reject(parser, start, "expected a number, a name or `(`");
  }
  return skip_broadcasts(parser);
}

static int compare(Formula *formula, const char *spelling, int left, int right) {
  const int at_most = formula_apply(formula, TERM_AT_MOST, left, right);
  const int at_least = formula_apply(formula, TERM_AT_MOST, right, left);
  if (spelling[0] == '<') return spelling[1] ? at_most : formula_not(formula, at_least);
  if (spelling[0] == '>') return spelling[1] ? at_least : formula_not(formula, at_most);
  const int equal = formula_apply(formula, TERM_AND, at_most, at_least);
  return spelling[0] == '=' ? equal : formula_not(formula, equal);
}

// Shifts and masks by constants are products, quotients and remainders by powers of 2.
static sw_status combine_bits(Parser *parser, const char *at, int *left, int right) {
  Formula *formula = parser->formula;
  if (*at == '&' && formula->terms.items[right].kind != TERM_CONSTANT) {
    const int mask = *left;
    *left = right;
    right = mask;
  }
  const bool constant = formula->terms.items[right].kind == TERM_CONSTANT;
  const Wide value = formula->terms.items[right].value;
  if (*at == '&' && constant && value >= 0 && (value & (value + 1)) == 0) {
    *left = formula_apply(formula, TERM_MODULO, *left, formula_constant(formula, value + 1));
  } else if (*at == '&' || *at == '|') {
    return reject(parser, at,
                  "between integers only `& (a constant 2^n - 1)` is understood; to join "
                  "comparisons, put each in parentheses");
  } else if (constant && value >= 0 && value < 64) {
    *left = formula_apply(formula, *at == '<' ? TERM_MULTIPLY : TERM_DIVIDE, *left,
                          formula_constant(formula, (Wide)1 << value));
  } else {
    return reject(parser, at, "a shift's count must be a number from 0 to 63");
  }
  return SW_OK;
}

static TermKind arithmetic_kind(char spelling) {
  switch (spelling) {
  case '+': return TERM_ADD;
  case '-': return TERM_SUBTRACT;
  case '*': return TERM_MULTIPLY;
  case '/': return TERM_DIVIDE;
  default: return TERM_MODULO;
  }
}

// The left operand of the next operator.
typedef struct {
  const char *start;
  int term;
  int compared; // if `term` ends in a comparison, its right side, for `a < b < c`; else -1
} Operands;

static sw_status combine(Parser *parser, const Operator *op, const char *at, Operands *left,
                         int right) {
  Formula *formula = parser->formula;
  const bool chained = op->level == LEVEL_COMPARISON && left->compared >= 0;
  const int first = chained ? left->compared : left->term;
  const int conditions = is_condition(parser, first) + is_condition(parser, right);
  const bool bitwise = op->level == LEVEL_BIT_OR || op->level == LEVEL_BIT_AND;
  left->compared = op->level == LEVEL_COMPARISON ? right : -1;
  if (op->level <= LEVEL_AND || (bitwise && conditions > 0)) {
    if (conditions < 2) return reject(parser, at, "this needs a condition on each side");
    left->term = op->level == LEVEL_OR || op->level == LEVEL_BIT_OR
                     ? formula_or(formula, first, right)
                     : formula_apply(formula, TERM_AND, first, right);
  } else if (conditions > 0) {
    return reject(parser, at, "this needs an integer on each side");
  } else if (op->level == LEVEL_COMPARISON) {
    const int result = compare(formula, op->spelling, first, right);
    left->term = chained ? formula_apply(formula, TERM_AND, left->term, result) : result;
  } else {
    if (bitwise || op->level == LEVEL_SHIFT)
      TRY(combine_bits(parser, at, &left->term, right));
    else
      left->term = formula_apply(formula, arithmetic_kind(*at), first, right);
    computed(parser, left->term, left->start, strcmp(op->spelling, "/") == 0);
  }
  return SW_OK;
}

// The right side of `and`, of `or` and of a chain of comparisons is computed only if it matters.
static void guard_right_side(Parser *parser, const Operator *op, const Operands *left) {
  const bool chained = op->level == LEVEL_COMPARISON && left->compared >= 0;
  if ((op->level > LEVEL_AND && !chained) || !is_condition(parser, left->term)) return;
  const int open = op->level == LEVEL_OR ? formula_not(parser->formula, left->term) : left->term;
  parser->guard = formula_apply(parser->formula, TERM_AND, parser->guard, open);
}

// MAX_CLAIM_NESTING bounds the recursion.
static sw_status parse_level(Parser *parser, Level level, int *term) {
  if (++parser->depth > MAX_CLAIM_NESTING)
    return fail(parser->error, SW_LIMIT, "the text nests more than %d deep", MAX_CLAIM_NESTING);
  Operands left = {.start = next_token(parser), .compared = -1};
  TRY(parse_operand(parser, &left.term));
  for (const Operator *op; (op = next_operator(parser)) && op->level >= level;) {
    const char *at = next_token(parser);
    const int guard = parser->guard;
    int right = 0;
    take(parser, op->spelling);
    guard_right_side(parser, op, &left);
    TRY(parse_level(parser, op->level + 1, &right));
    parser->guard = guard;
    TRY(combine(parser, op, at, &left, right));
    if (parser->formula->terms.count > MAX_CLAIM_TERMS ||
        parser->formula->parts.count > MAX_CLAIM_TERMS)
      return fail(parser->error, SW_LIMIT, "the claim has more than %d terms", MAX_CLAIM_TERMS);
  }
  parser->depth--;
  *term = left.term;
  return SW_OK;
}

sw_status formula_parse(Formula *formula, const char *text, bool condition, int guard, int *term,
                        Error *error) {
  Parser parser = {formula, text, text, guard, 0, error};
  TRY(parse_level(&parser, LEVEL_OR, term));
  take(&parser, ";");
  if (*next_token(&parser)) return reject(&parser, next_token(&parser), "expected an operator");
  if (is_condition(&parser, *term) == condition) return SW_OK;
  return reject(&parser, text,
                condition ? "a mask must be a condition, such as `x < 10`"
                          : "an index must be an integer, and this is a condition");
}
