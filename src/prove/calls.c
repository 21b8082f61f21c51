// Reads calls and casts. The functions are all choices between two integers.
#include "prove/parser.h"

#include <string.h>

typedef enum { CALL_WHERE, CALL_MINIMUM, CALL_MAXIMUM, CALL_MAGNITUDE, CALL_CAST } CallKind;

// Not tl.min or tl.max, which are reductions.
static const struct {
  const char *name;
  CallKind kind;
} functions[] = {
    {"tl.where", CALL_WHERE},
    {"where", CALL_WHERE},
    {"min", CALL_MINIMUM},
    {"tl.minimum", CALL_MINIMUM},
    {"triton_helpers.minimum", CALL_MINIMUM},
    {"max", CALL_MAXIMUM},
    {"tl.maximum", CALL_MAXIMUM},
    {"triton_helpers.maximum", CALL_MAXIMUM},
    {"abs", CALL_MAGNITUDE},
    {"tl.abs", CALL_MAGNITUDE},
    {"tl_math.abs", CALL_MAGNITUDE},
    {"tl.cast", CALL_CAST},
};

// Each comes before any that it starts with. C's narrow types are left out, since C widens them
// again and Triton does not.
static const struct {
  const char *name;
  int bits;
} types[] = {
    {"tl.int1", 1},  {"tl.int8", 8},  {"tl.int16", 16}, {"tl.int32", 32},  {"tl.int64", 64},
    {"int32_t", 32}, {"int64_t", 64}, {"int", 32},      {"long long", 64}, {"long", 64},
};

static sw_status expect(Parser *parser, const char *token) {
  if (parser_take(parser, token)) return SW_OK;
  return parser_reject(parser, parser_next(parser),
                       *token == ',' ? "expected `,` and another argument" : "expected `)`");
}

int parse_type(Parser *parser) {
  for (int k = 0; k < COUNT_OF(types); k++)
    if (parser_take(parser, types[k].name)) return types[k].bits;
  return 0;
}

// A value that a cast would change is an overflow, so the term stays as it is.
Phrase phrase_cast(Parser *parser, Phrase phrase, int bits, const char *start) {
  Formula *formula = parser->formula;
  const int number = phrase_number(parser, phrase);
  if (bits > 1) return phrase_computed(parser, number, bits, start);
  const int positive = formula_apply(formula, TERM_AT_MOST, formula_constant(formula, 1), number);
  const int negative = formula_apply(formula, TERM_AT_MOST, number, formula_constant(formula, -1));
  return (Phrase){formula_or(formula, positive, negative), 0};
}

sw_status parse_cast_end(Parser *parser, const char *start, Phrase *phrase) {
  const int bits = parse_type(parser);
  if (!bits)
    return parser_reject(parser, parser_next(parser),
                         "expected a signed integer type, such as tl.int64");
  TRY(expect(parser, ")"));
  *phrase = phrase_cast(parser, *phrase, bits, start);
  return SW_OK;
}

// Triton computes both sides, but what goes wrong on the side that is not chosen does no harm.
static sw_status parse_side(Parser *parser, int chosen, Phrase *side) {
  const int guard = parser->guard;
  TRY(expect(parser, ","));
  parser->guard = formula_apply(parser->formula, TERM_AND, guard, chosen);
  TRY(parse_expression(parser, side));
  parser->guard = guard;
  return SW_OK;
}

// `*result` is the first argument, on entry.
static sw_status parse_where(Parser *parser, const char *start, Phrase *result) {
  Formula *formula = parser->formula;
  if (!phrase_is_condition(parser, *result))
    return parser_reject(parser, start, "the first argument must be a condition");
  const int choice = result->term;
  Phrase left = {0}, right = {0};
  TRY(parse_side(parser, choice, &left));
  TRY(parse_side(parser, formula_not(formula, choice), &right));
  TRY(expect(parser, ")"));
  const int first = phrase_number(parser, left), second = phrase_number(parser, right);
  *result = phrase_computed(parser, formula_where(formula, choice, first, second),
                            phrase_bits(left, right), start);
  if (phrase_is_condition(parser, left) && phrase_is_condition(parser, right))
    *result = phrase_cast(parser, *result, 1, start);
  return SW_OK;
}

static int extreme(Formula *formula, CallKind kind, int a, int b) {
  const int ordered = formula_apply(formula, TERM_AT_MOST, a, b);
  return kind == CALL_MINIMUM ? formula_where(formula, ordered, a, b)
                              : formula_where(formula, ordered, b, a);
}

sw_status parse_call(Parser *parser, const char *start, const char *end, Phrase *result) {
  const size_t length = (size_t)(end - start);
  int found = 0;
  while (found < COUNT_OF(functions) &&
         (strncmp(functions[found].name, start, length) != 0 || functions[found].name[length]))
    found++;
  if (found == COUNT_OF(functions))
    return parser_reject(parser, start,
                         "the only calls are tl.where, min, max, abs and casts: put a variable in "
                         "the place of this one");
  const CallKind kind = functions[found].kind;
  TRY(parse_expression(parser, result));
  if (kind == CALL_WHERE) return parse_where(parser, start, result);
  if (kind != CALL_MAGNITUDE) TRY(expect(parser, ","));
  if (kind == CALL_CAST) return parse_cast_end(parser, start, result);

  const int first = phrase_number(parser, *result);
  Phrase other = {0};
  if (kind == CALL_MAGNITUDE)
    other.term = formula_negate(parser->formula, first);
  else
    TRY(parse_expression(parser, &other));
  TRY(expect(parser, ")"));
  const int term = extreme(parser->formula, kind, first, phrase_number(parser, other));
  *result = phrase_computed(parser, term, phrase_bits(*result, other), start);
  return SW_OK;
}
