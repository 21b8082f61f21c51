// Reads index expressions and masks, with Python's precedence. It also takes the spellings of
// Triton and CUDA that can mean only one thing.
#include "prove/parser.h"

#include <string.h>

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

sw_status parser_reject(const Parser *parser, const char *at, const char *message) {
  return fail_at(parser->error, SW_PARSE, NULL, (Position){1, (int)(at - parser->text) + 1}, "%s",
                 message);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
static bool is_word_character(char c) { return is_letter(c) || is_digit(c); }

const char *parser_next(const Parser *parser) { return parser->at + strspn(parser->at, " \t\r\n"); }

static bool comes_next(const Parser *parser, const char *token) {
  const char *at = parser_next(parser);
  const size_t length = strlen(token);
  return strncmp(at, token, length) == 0 && !(is_letter(*token) && is_word_character(at[length]));
}

bool parser_take(Parser *parser, const char *token) {
  if (!comes_next(parser, token)) return false;
  parser->at = parser_next(parser) + strlen(token);
  return true;
}

static const Operator *next_operator(const Parser *parser) {
  for (int k = 0; k < COUNT_OF(operators); k++)
    if (comes_next(parser, operators[k].spelling)) return &operators[k];
  return NULL;
}

bool phrase_is_condition(const Parser *parser, Phrase phrase) {
  return term_is_condition(&parser->formula->terms.items[phrase.term]);
}

int phrase_number(Parser *parser, Phrase phrase) {
  if (!phrase_is_condition(parser, phrase)) return phrase.term;
  const int one = formula_constant(parser->formula, 1), zero = formula_constant(parser->formula, 0);
  return formula_where(parser->formula, phrase.term, one, zero);
}

Phrase phrase_computed(Parser *parser, int term, int bits, const char *start) {
  PUSH(parser->formula->arena, parser->formula->parts,
       (Subexpression){.term = term,
                       .guard = parser->guard,
                       .bits = bits ? bits : parser->formula->claim->bits,
                       .divisor = -1,
                       .text = parser->text,
                       .start = (int)(start - parser->text),
                       .end = (int)(parser->at - parser->text)});
  return (Phrase){term, bits};
}

static int digit_value(char c) {
  if (is_digit(c)) return c - '0';
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : 16;
}

static sw_status parse_number(Parser *parser, const char *start, int sign, Phrase *result) {
  const char *at = parser_next(parser);
  const bool hexadecimal = at[0] == '0' && (at[1] | 0x20) == 'x' && digit_value(at[2]) < 16;
  if (at[0] == '0' && is_digit(at[1]))
    return parser_reject(parser, at,
                         "a leading 0 is octal in C and an error in Python: leave it out");
  const int base = hexadecimal ? 16 : 10;
  Wide value = 0;
  for (at += hexadecimal ? 2 : 0; digit_value(*at) < base; at += 1 + (at[1] == '_')) {
    value = value * base + digit_value(*at);
    if (value > (Wide)1 << 63)
      return parser_reject(parser, start, "this number does not fit 64 bits");
  }
  at += strspn(at, "lL");
  if (is_word_character(*at) || *at == '.')
    return parser_reject(parser, at, "only signed integers are understood");
  parser->at = at;
  *result = phrase_computed(parser, formula_constant(parser->formula, sign * value), 0, start);
  return SW_OK;
}

// A name may have dots, as threadIdx.x has.
static sw_status parse_name(Parser *parser, Phrase *result) {
  const char *start = parser_next(parser), *end = start;
  while (is_word_character(*end) ||
         (*end == '.' && is_letter(end[1]) && strncmp(end, ".to(", 4) != 0))
    end++;
  parser->at = end;
  if (parser_take(parser, "(")) return parse_call(parser, start, end, result);
  const sw_claim *claim = parser->formula->claim;
  const size_t length = (size_t)(end - start);
  for (int k = 0; k < claim->variable_count; k++) {
    const char *name = claim->variables[k].name;
    if (strncmp(name, start, length) != 0 || name[length]) continue;
    *result = phrase_computed(parser, formula_variable(parser->formula, k), claim->bits, start);
    return SW_OK;
  }
  return fail_at(parser->error, SW_PARSE, NULL, (Position){1, (int)(start - parser->text) + 1},
                 "`%.*s` has no range: give it one with --var %.*s=COUNT", (int)length, start,
                 (int)length, start);
}

// Triton's `.to(TYPE)`, and its `[:, None]`, which changes a block's shape and none of its values.
static sw_status parse_suffixes(Parser *parser, const char *start, Phrase *phrase) {
  for (;;) {
    if (parser_take(parser, ".to(")) {
      TRY(parse_cast_end(parser, start, phrase));
    } else if (parser_take(parser, "[")) {
      while (parser_take(parser, ":") || parser_take(parser, "None")) parser_take(parser, ",");
      if (!parser_take(parser, "]"))
        return parser_reject(parser, parser_next(parser),
                             "a subscript may hold only `:` and `None`");
    } else {
      return SW_OK;
    }
  }
}

// C's `(TYPE)`. Gives the width, or 0 and takes nothing. A variable may be called `long`, too.
static int parse_cast_prefix(Parser *parser) {
  Parser ahead = *parser;
  const int bits = parser_take(&ahead, "(") ? parse_type(&ahead) : 0;
  if (!bits || !parser_take(&ahead, ")")) return 0;
  const char next = *parser_next(&ahead);
  if (!is_word_character(next) && next != '(') return 0;
  *parser = ahead;
  return bits;
}

static sw_status parse_level(Parser *parser, Level level, Phrase *result);

// MAX_CLAIM_NESTING bounds the recursion.
static sw_status parse_operand(Parser *parser, Phrase *result) {
  Formula *formula = parser->formula;
  const char *start = parser_next(parser);
  if (parser_take(parser, "not") || parser_take(parser, "!") || parser_take(parser, "~")) {
    TRY(parse_level(parser, *start == 'n' ? LEVEL_COMPARISON : LEVEL_UNARY, result));
    if (!phrase_is_condition(parser, *result))
      return parser_reject(parser, start, "this needs a condition");
    result->term = formula_not(formula, result->term);
    return SW_OK;
  }
  if (parser_take(parser, "-") || parser_take(parser, "+")) {
    if (is_digit(*parser_next(parser)))
      return parse_number(parser, start, *start == '-' ? -1 : 1, result);
    TRY(parse_level(parser, LEVEL_UNARY, result));
    const int number = phrase_number(parser, *result);
    *result = phrase_computed(parser, *start == '-' ? formula_negate(formula, number) : number,
                              result->bits, start);
    return SW_OK;
  }
  const int bits = parse_cast_prefix(parser);
  if (bits) {
    TRY(parse_level(parser, LEVEL_UNARY, result));
    *result = phrase_cast(parser, *result, bits, start);
    return SW_OK;
  }
  if (is_digit(*start)) return parse_number(parser, start, 1, result);
  if (is_letter(*start)) {
    TRY(parse_name(parser, result));
  } else if (parser_take(parser, "(")) {
    TRY(parse_expression(parser, result));
    if (!parser_take(parser, ")"))
      return parser_reject(parser, parser_next(parser), "expected an operator or `)`");
  } else {
    return parser_reject(parser, start, "expected a number, a name or `(`");
  }
  return parse_suffixes(parser, start, result);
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
    return parser_reject(parser, at,
                         "between integers only `& (a constant 2^n - 1)` is understood; to join "
                         "comparisons, put each in parentheses");
  } else if (constant && value >= 0 && value < 64) {
    *left = formula_apply(formula, *at == '<' ? TERM_MULTIPLY : TERM_DIVIDE, *left,
                          formula_constant(formula, (Wide)1 << value));
  } else {
    return parser_reject(parser, at, "a shift's count must be a number from 0 to 63");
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

// A number beside a wider operand need only fit that operand's width.
static void widen_number(Parser *parser, int term, int bits) {
  Formula *formula = parser->formula;
  if (formula->terms.items[term].kind != TERM_CONSTANT || bits <= formula->claim->bits) return;
  Subexpression *part = &formula->parts.items[formula->parts.count - 1];
  while (part->term != term) part--;
  part->bits = bits;
}

static sw_status combine_integers(Parser *parser, const Operator *op, const char *at,
                                  const char *start, Phrase *left, Phrase right) {
  Formula *formula = parser->formula;
  int term = phrase_number(parser, *left);
  const int other = phrase_number(parser, right);
  const bool divides = *at == '/' || *at == '%', truncate = formula->claim->truncate;
  if (op->level < LEVEL_SUM)
    TRY(combine_bits(parser, at, &term, other));
  else
    term = (divides && truncate ? formula_truncate : formula_apply)(formula, arithmetic_kind(*at),
                                                                    term, other);
  *left = phrase_computed(parser, term, phrase_bits(*left, right), start);
  Subexpression *part = &formula->parts.items[formula->parts.count - 1];
  if (divides) part->divisor = other;
  part->ambiguous = !truncate && strcmp(op->spelling, "/") == 0;
  return SW_OK;
}

// The left operand of the next operator.
typedef struct {
  const char *start;
  Phrase phrase;
  int compared; // if it ends in a comparison, its right side, for `a < b < c`; else -1
} Operands;

static sw_status combine(Parser *parser, const Operator *op, const char *at, Operands *left,
                         Phrase right) {
  Formula *formula = parser->formula;
  const int term = left->phrase.term, compared = left->compared;
  left->compared = -1;
  if (!left->phrase.bits) widen_number(parser, term, right.bits);
  if (!right.bits) widen_number(parser, right.term, left->phrase.bits);
  if (op->level == LEVEL_COMPARISON) {
    const int first = compared >= 0 ? compared : phrase_number(parser, left->phrase);
    left->compared = phrase_number(parser, right);
    const int result = compare(formula, op->spelling, first, left->compared);
    left->phrase =
        (Phrase){compared >= 0 ? formula_apply(formula, TERM_AND, term, result) : result, 0};
    return SW_OK;
  }
  const int conditions =
      phrase_is_condition(parser, left->phrase) + phrase_is_condition(parser, right);
  const bool bitwise = op->level == LEVEL_BIT_OR || op->level == LEVEL_BIT_AND;
  if (op->level > LEVEL_AND && !(bitwise && conditions > 0))
    return combine_integers(parser, op, at, left->start, &left->phrase, right);
  if (conditions < 2) return parser_reject(parser, at, "this needs a condition on each side");
  left->phrase.term = op->level == LEVEL_OR || op->level == LEVEL_BIT_OR
                          ? formula_or(formula, term, right.term)
                          : formula_apply(formula, TERM_AND, term, right.term);
  return SW_OK;
}

// The right side of `and`, of `or` and of a chain of comparisons is computed only if it matters.
static void guard_right_side(Parser *parser, const Operator *op, const Operands *left) {
  const bool chained = op->level == LEVEL_COMPARISON && left->compared >= 0;
  if ((op->level > LEVEL_AND && !chained) || !phrase_is_condition(parser, left->phrase)) return;
  const int term = left->phrase.term;
  const int open = op->level == LEVEL_OR ? formula_not(parser->formula, term) : term;
  parser->guard = formula_apply(parser->formula, TERM_AND, parser->guard, open);
}

static sw_status check_size(const Parser *parser) {
  if (parser->formula->terms.count > MAX_CLAIM_TERMS)
    return fail(parser->error, SW_LIMIT, "the claim has more than %d terms", MAX_CLAIM_TERMS);
  if (parser->formula->parts.count > MAX_CLAIM_PARTS)
    return fail(parser->error, SW_LIMIT, "the claim has more than %d terms, counting repeats",
                MAX_CLAIM_PARTS);
  return SW_OK;
}

// MAX_CLAIM_NESTING bounds the recursion.
static sw_status parse_level(Parser *parser, Level level, Phrase *result) {
  if (++parser->depth > MAX_CLAIM_NESTING)
    return fail(parser->error, SW_LIMIT, "the text nests more than %d deep", MAX_CLAIM_NESTING);
  Operands left = {.start = parser_next(parser), .compared = -1};
  TRY(parse_operand(parser, &left.phrase));
  TRY(check_size(parser));
  for (const Operator *op; (op = next_operator(parser)) && op->level >= level;) {
    const char *at = parser_next(parser);
    const int guard = parser->guard;
    Phrase right = {0};
    parser_take(parser, op->spelling);
    guard_right_side(parser, op, &left);
    TRY(parse_level(parser, op->level + 1, &right));
    parser->guard = guard;
    TRY(combine(parser, op, at, &left, right));
    TRY(check_size(parser));
  }
  parser->depth--;
  *result = left.phrase;
  return SW_OK;
}

sw_status parse_expression(Parser *parser, Phrase *result) {
  return parse_level(parser, LEVEL_OR, result);
}

sw_status formula_parse(Formula *formula, const char *text, bool condition, int guard, int *term,
                        Error *error) {
  Parser parser = {formula, text, text, guard, 0, error};
  Phrase whole = {0};
  TRY(parse_expression(&parser, &whole));
  *term = whole.term;
  parser_take(&parser, ";");
  if (*parser_next(&parser))
    return parser_reject(&parser, parser_next(&parser), "expected an operator");
  if (phrase_is_condition(&parser, whole) == condition) return SW_OK;
  return parser_reject(&parser, text,
                       condition ? "a mask must be a condition, such as `x < 10`"
                                 : "an index must be an integer, and this is a condition");
}
