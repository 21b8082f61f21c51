// Shows that a reduction is the one that a compound total gives, by reading the graph under it:
//
//   moments       sum(d * d), where d = x - sum(x) / count
//   exponentials  sum(exp(x - amax(x)))
//
// Both reductions of a formula must be over the same axes of the same x, and every step in f32.
#include "verify/nest/checker.h"

static bool is_step(const Node *node, NodeKind kind, Function function) {
  return node->kind == kind && node->function == function && node->dtype == SW_F32 &&
         node->computing == SW_F32;
}

// Whether two views of one storage put the same coordinates at the same place.
static bool place_alike(const Checker *checker, int a, int b) {
  const Meaning *first = &checker->meanings[a], *second = &checker->meanings[b];
  const int rank = node_at(checker, a)->layout.rank;
  bool alike = first->mapped && second->mapped && first->offset == second->offset &&
               first->displacement == second->displacement &&
               rank == node_at(checker, b)->layout.rank;
  for (int axis = 0; axis < rank; axis++) alike &= first->strides[axis] == second->strides[axis];
  return alike;
}

// The step that gives the reader's operand, element for element, if it is of this kind. Else -1,
// as for a reader of -1. It looks through copies.
static int step_under(const Checker *checker, int reader, int which, NodeKind kind,
                      Function function) {
  if (reader < 0) return -1;
  const int view = node_at(checker, reader)->operands[which], base = node_at(checker, view)->base;
  if (checker->meanings[reader].versions[which] != base || !place_alike(checker, view, base) ||
      node_at(checker, view)->layout.rank != node_at(checker, reader)->layout.rank)
    return -1;
  if (is_step(node_at(checker, base), NODE_POINTWISE, FUNCTION_COPY) &&
      node_at(checker, node_at(checker, base)->operands[0])->dtype == SW_F32)
    return step_under(checker, base, 0, kind, function);
  return is_step(node_at(checker, base), kind, function) ? base : -1;
}

// Whether `inner` reduces what the subtraction starts from, as `outer` reduces its own operand.
static bool reduces_alike(const Checker *checker, int outer, int inner, int subtraction) {
  if (inner < 0) return false;
  const int terms = node_at(checker, outer)->operands[0], x = node_at(checker, inner)->operands[0],
            minuend = node_at(checker, subtraction)->operands[0];
  return node_at(checker, inner)->axes == node_at(checker, outer)->axes &&
         checker->meanings[inner].versions[0] == checker->meanings[subtraction].versions[0] &&
         place_alike(checker, x, minuend) &&
         layout_same_shape(&node_at(checker, x)->layout, &node_at(checker, terms)->layout);
}

static bool divides_by_count(const Checker *checker, int division, const Node *reduction) {
  const Node *divisor = node_at(checker, checker->meanings[division].versions[1]);
  const Layout *terms = &node_at(checker, reduction->operands[0])->layout;
  int64_t count = 1;
  EACH_BIT (axis, reduction->axes) count *= terms->shape[axis];
  return divisor->kind == NODE_CONSTANT && divisor->dtype == SW_F32 &&
         layout_count(&divisor->layout) == divisor->storage &&
         divisor->constant.real == (double)(float)count;
}

static int subtraction_of_moments(const Checker *checker, int sum) {
  const int square = step_under(checker, sum, 0, NODE_POINTWISE, FUNCTION_MUL);
  const int deviation = step_under(checker, square, 0, NODE_POINTWISE, FUNCTION_SUB);
  const int mean = step_under(checker, deviation, 1, NODE_POINTWISE, FUNCTION_DIV);
  const int total = step_under(checker, mean, 0, NODE_REDUCE, FUNCTION_ADD);
  const bool holds = reduces_alike(checker, sum, total, deviation) &&
                     step_under(checker, square, 1, NODE_POINTWISE, FUNCTION_SUB) == deviation &&
                     divides_by_count(checker, mean, node_at(checker, sum));
  return holds ? deviation : -1;
}

static int subtraction_of_exponentials(const Checker *checker, int sum) {
  const int weight = step_under(checker, sum, 0, NODE_POINTWISE, FUNCTION_EXP);
  const int shifted = step_under(checker, weight, 0, NODE_POINTWISE, FUNCTION_SUB);
  const int greatest = step_under(checker, shifted, 1, NODE_REDUCE, FUNCTION_MAXIMUM);
  return reduces_alike(checker, sum, greatest, shifted) ? shifted : -1;
}

int compound_subtraction(const Checker *checker, int reduction, sw_dtype accumulator) {
  if (!is_step(node_at(checker, reduction), NODE_REDUCE, FUNCTION_ADD)) return -1;
  if (accumulator == DTYPE_MOMENTS) return subtraction_of_moments(checker, reduction);
  return accumulator == DTYPE_EXPONENTIALS ? subtraction_of_exponentials(checker, reduction) : -1;
}
