// Shows that a value is the number that it is said to be. Each op is taken on exact numbers, which
// is what it computes as long as its dtypes hold its operands and its result exactly.
#include "verify/nest/checker.h"

#include <math.h>

// Numbers are compared as multiples of 2^-FINEST.
enum { FINEST = 16 };
static const int64_t one = INT64_C(1) << FINEST;

static Sum multiple(Checker *checker, int64_t factor, const Known *known) {
  Sum sum = sum_of(checker, (Form){0});
  sum_add_form(checker, &sum, factor, known->numerator);
  return sum;
}

static Sum scaled(Checker *checker, const Known *known) {
  return multiple(checker, one >> known->shift, known);
}

static sw_status require_held(Checker *checker, const Known *known, sw_dtype dtype) {
  const Interval range = sum_interval(checker, sum_of(checker, known->numerator));
  const bool held =
      dtype_is_real(dtype)
          ? dtype_size(dtype) >= 4 && range.low >= -(1 << 24) && range.high <= 1 << 24
          : !known->shift && range.low >= dtype_lowest(dtype) && range.high <= dtype_highest(dtype);
  return rely_on(checker, PROOF_OVERFLOW, held && known->shift >= 0 && known->shift <= FINEST,
                 "its dtype may not hold the number that it is said to be");
}

static sw_status require_value(Checker *checker, Sum said, Sum due) {
  return require_equal(checker, PROOF_ELEMENT, "the number that it is said to be", said, due);
}

static sw_status require_number(Checker *checker, const Known *said, bool decided, int64_t number) {
  TRY(rely_on(checker, PROOF_ELEMENT, decided && !said->shift,
              "it may not be the same at every point"));
  return require_value(checker, sum_of(checker, said->numerator),
                       sum_of(checker, (Form){.constant = number}));
}

static sw_status require_floor(Checker *checker, const Known *said, const Known *dividend,
                               int64_t divisor) {
  TRY(rely_on(checker, PROOF_ELEMENT, divisor > 0 && !said->shift, "no rule gives this quotient"));
  const Sum rest = sum_of(checker, said->rest);
  TRY(require_within(checker, PROOF_ELEMENT, "what a division leaves", rest,
                     sum_interval(checker, rest), (Interval){0, divisor - 1}, NULL));
  Sum whole = multiple(checker, divisor, said);
  sum_add_form(checker, &whole, 1, said->rest);
  return require_value(checker, whole, sum_of(checker, dividend->numerator));
}

static sw_status require_remainder(Checker *checker, const Known *said, const Known *dividend,
                                   int64_t divisor) {
  const Sum rest = sum_of(checker, said->numerator);
  TRY(rely_on(checker, PROOF_ELEMENT, divisor > 0, "no rule gives this remainder"));
  TRY(require_within(checker, PROOF_ELEMENT, "a remainder", rest, sum_interval(checker, rest),
                     (Interval){0, divisor - 1}, NULL));
  return require_congruent(checker, PROOF_ELEMENT, "a remainder", rest,
                           sum_of(checker, dividend->numerator), divisor);
}

static sw_status require_product(Checker *checker, const Known *said, const Known *a,
                                 const Known *b) {
  TRY(rely_on(checker, PROOF_ELEMENT, !b->numerator.count && said->shift == a->shift + b->shift,
              "no rule gives this product"));
  return require_value(checker, sum_of(checker, said->numerator),
                       multiple(checker, b->numerator.constant, a));
}

static sw_status check_function(Checker *checker, const Node *node, const Known *said,
                                const Known *const *x) {
  const Known *a = x[0], *b = x[1];
  const Sum difference = sum_difference(checker, scaled(checker, a), scaled(checker, b));
  const Interval apart = sum_interval(checker, difference);
  const bool at_most = apart.high <= 0, less = apart.high < 0;
  const bool at_least = apart.low >= 0, more = apart.low > 0;
  const int64_t divisor =
      dtype_is_real(node->computing) || b->numerator.count ? 0 : b->numerator.constant;
  const Known *same = NULL;
  switch (node->function) {
  case FUNCTION_COPY:
    if (dtype_is_real(node->dtype) || !a->shift)
      return require_value(checker, scaled(checker, said), scaled(checker, a));
    TRY(rely_on(checker, PROOF_ELEMENT,
                node->dtype != SW_BOOL && sum_interval(checker, scaled(checker, a)).low >= 0,
                "a cast may not round down"));
    return require_floor(checker, said, a, INT64_C(1) << a->shift);
  case FUNCTION_FLOOR: return require_floor(checker, said, a, INT64_C(1) << a->shift);
  case FUNCTION_FLOOR_DIVIDE: return require_floor(checker, said, a, divisor);
  case FUNCTION_REMAINDER: return require_remainder(checker, said, a, divisor);
  case FUNCTION_ADD:
    return require_value(checker,
                         sum_difference(checker, scaled(checker, said), scaled(checker, b)),
                         scaled(checker, a));
  case FUNCTION_SUB: return require_value(checker, scaled(checker, said), difference);
  case FUNCTION_MUL:
    return b->numerator.count ? require_product(checker, said, b, a)
                              : require_product(checker, said, a, b);
  case FUNCTION_LT: return require_number(checker, said, less || at_least, less);
  case FUNCTION_GE: return require_number(checker, said, less || at_least, at_least);
  case FUNCTION_GT: return require_number(checker, said, more || at_most, more);
  case FUNCTION_LE: return require_number(checker, said, more || at_most, at_most);
  case FUNCTION_LOGICAL_OR:
    return require_number(checker, said, !a->numerator.count && !b->numerator.count,
                          a->numerator.constant || b->numerator.constant);
  case FUNCTION_WHERE: same = a->numerator.count ? NULL : x[a->numerator.constant ? 1 : 2]; break;
  case FUNCTION_MINIMUM: same = at_most ? a : at_least ? b : NULL; break;
  case FUNCTION_MAXIMUM: same = at_most ? b : at_least ? a : NULL; break;
  default: break;
  }
  return same ? require_value(checker, scaled(checker, said), scaled(checker, same))
              : no_rule_for(checker, "a known value");
}

static sw_status check_known_pointwise(Checker *checker, const Node *node, const Value *value) {
  static const Known absent = {0};
  const Known *operands[] = {&absent, &absent, &absent};
  for (int at = 0; at < value->operand_count; at++) {
    operands[at] = checker->nest->body.values.items[value->operands[at].value].known;
    TRY(require_that(checker, PROOF_ELEMENT, operands[at],
                     "it comes from a value that is not known"));
    TRY(require_held(checker, operands[at], node->computing));
  }
  TRY(require_held(checker, value->known, node->computing));
  return check_function(checker, node, value->known, operands);
}

sw_status check_known(Checker *checker, const Value *value) {
  const Node *node = &checker->graph->nodes.items[value->node];
  const Known *said = value->known;
  TRY(require_held(checker, said, node->dtype));
  if (node->kind == NODE_POINTWISE) return check_known_pointwise(checker, node, value);
  if (node->kind == NODE_IOTA) {
    Sum due = sum_of(checker, (Form){.constant = node->start});
    sum_add_form(checker, &due, node->step, value->coordinates[0]);
    return require_value(checker, sum_of(checker, said->numerator), due);
  }
  if (node->kind != NODE_CONSTANT) return no_rule_for(checker, "a known value");
  const int64_t numerator = said->numerator.constant;
  const bool equal = dtype_is_real(node->dtype)
                         ? ldexp(node->constant.real, said->shift) == (double)numerator
                         : node->constant.integer == numerator;
  return require_that(checker, PROOF_ELEMENT, equal && !said->numerator.count,
                      "it is another constant");
}
