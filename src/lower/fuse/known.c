#include "lower/fuse/known.h"

#include "base/integer.h"

#include <math.h>

enum { MOST_SHIFT = 16 };

static bool is_exact(const Atoms *atoms, Known known, sw_dtype dtype) {
  const Range range = form_range(atoms, known.numerator);
  const int64_t largest = maximum(range.high, -range.low);
  if (dtype_is_real(dtype))
    return dtype_size(dtype) >= 4 && known.shift <= MOST_SHIFT && largest <= 1 << 24;
  return !known.shift && largest <= INT32_MAX && range.low >= dtype_lowest(dtype) &&
         range.high <= dtype_highest(dtype);
}

static bool know_constant(const Node *node, Known *result) {
  double number = dtype_is_real(node->dtype) ? node->constant.real : (double)node->constant.integer;
  for (; number != floor(number) && result->shift <= MOST_SHIFT; number *= 2) result->shift++;
  if (!(fabs(number) <= INT32_MAX) || result->shift > MOST_SHIFT) return false;
  result->numerator = form_constant((int64_t)number);
  return true;
}

// a + sign * b
static Known add(Arena *arena, Known a, int sign, Known b) {
  const int shift = (int)maximum(a.shift, b.shift);
  const Form first =
      form_add(arena, form_constant(0), INT64_C(1) << (shift - a.shift), a.numerator);
  return (Known){form_add(arena, first, sign * (INT64_C(1) << (shift - b.shift)), b.numerator),
                 .shift = shift};
}

// 1 if `a < b` at every point, 0 if at none, and else -1.
static int is_less(const Algebra *algebra, Known a, Known b) {
  const Range range = form_range(algebra->atoms, add(algebra->arena, a, -1, b).numerator);
  return range.high < 0 ? 1 : range.low >= 0 ? 0 : -1;
}

static bool decide(int less, int wanted, Known *result) {
  result->numerator = form_constant(less == wanted);
  return less >= 0;
}

static bool choose(int first, const Known *a, const Known *b, Known *result) {
  *result = *(first ? a : b);
  return first >= 0;
}

static bool round_down(Algebra *algebra, Form dividend, int64_t divisor, Known *result) {
  const Division division = index_divide(algebra, dividend, divisor);
  *result = (Known){division.quotient, 0, division.remainder};
  return true;
}

static bool know_pointwise(Algebra *algebra, const Node *node, const Known *x, Known *result) {
  const Form a = x[0].numerator, b = x[1].numerator;
  const bool by_number = !dtype_is_real(node->computing) && !b.count && b.constant > 0;
  switch (node->function) {
  case FUNCTION_COPY:
    if (dtype_is_real(node->dtype) || !x->shift) return choose(1, x, x, result);
    return node->dtype != SW_BOOL && form_range(algebra->atoms, a).low >= 0 &&
           round_down(algebra, a, INT64_C(1) << x->shift, result);
  case FUNCTION_FLOOR: return round_down(algebra, a, INT64_C(1) << x->shift, result);
  case FUNCTION_FLOOR_DIVIDE: return by_number && round_down(algebra, a, b.constant, result);
  case FUNCTION_REMAINDER:
    if (by_number) result->numerator = index_divide(algebra, a, b.constant).remainder;
    return by_number;
  case FUNCTION_ADD:
  case FUNCTION_SUB:
    *result = add(algebra->arena, x[0], node->function == FUNCTION_ADD ? 1 : -1, x[1]);
    return true;
  case FUNCTION_MUL:
    result->shift = x[0].shift + x[1].shift;
    result->numerator =
        form_add(algebra->arena, form_constant(0), (a.count ? b : a).constant, a.count ? a : b);
    return !a.count || !b.count;
  case FUNCTION_LT: return decide(is_less(algebra, x[0], x[1]), 1, result);
  case FUNCTION_GE: return decide(is_less(algebra, x[0], x[1]), 0, result);
  case FUNCTION_GT: return decide(is_less(algebra, x[1], x[0]), 1, result);
  case FUNCTION_LE: return decide(is_less(algebra, x[1], x[0]), 0, result);
  case FUNCTION_LOGICAL_OR:
    result->numerator = form_constant(a.constant || b.constant);
    return !a.count && !b.count;
  case FUNCTION_WHERE: return choose(a.count ? -1 : a.constant != 0, &x[1], &x[2], result);
  case FUNCTION_MINIMUM:
  case FUNCTION_MAXIMUM: {
    const int least = !is_less(algebra, x[1], x[0]) ? 0 : !is_less(algebra, x[0], x[1]) ? 1 : -1;
    return least >= 0 &&
           choose(least == (node->function == FUNCTION_MAXIMUM), &x[0], &x[1], result);
  }
  default: return false;
  }
}

const Known *know_value(Algebra *algebra, const Node *nodes, Body *body, int index) {
  Value *value = &body->values.items[index];
  const Node *node = &nodes[value->node];
  if (value->known || value->kind != VALUE_COMPUTE) return value->known;
  Known result = {0}, operands[3] = {0};
  if (node->kind == NODE_IOTA) {
    const double reach =
        fabs((double)node->start) + fabs((double)node->step) * (double)node->layout.shape[0];
    if (reach > INT32_MAX) return NULL;
    result.numerator =
        form_add(algebra->arena, form_constant(node->start), node->step, value->coordinates[0]);
  } else if (node->kind == NODE_POINTWISE) {
    for (int at = 0; at < value->operand_count; at++) {
      const Known *operand = know_value(algebra, nodes, body, value->operands[at].value);
      if (!operand || !is_exact(algebra->atoms, *operand, node->computing)) return NULL;
      operands[at] = *operand;
    }
    if (!know_pointwise(algebra, node, operands, &result)) return NULL;
    if (!is_exact(algebra->atoms, result, node->computing)) return NULL;
  } else if (node->kind != NODE_CONSTANT || !know_constant(node, &result)) {
    return NULL;
  }
  if (is_exact(algebra->atoms, result, node->dtype))
    value->known = COPY(algebra->arena, Known, &result, 1);
  return value->known;
}
