// Recognises the two sums that a compound total can give. ir/graph/dtype.h has their formulas.
#include "lower/fuse/reduction.h"

static bool computes(const Node *node, NodeKind kind, Function function) {
  return node->kind == kind && node->function == function && node->dtype == SW_F32 &&
         node->computing == SW_F32;
}

// Whether two views give the same place to the same coordinates. They may be broadcast.
static bool same_places(const Node *first, const Node *second) {
  const Layout *a = &first->layout, *b = &second->layout;
  bool same =
      first->displaced_by == second->displaced_by && a->rank == b->rank && a->offset == b->offset;
  for (int axis = 0; same && axis < a->rank; axis++)
    same =
        (a->shape[axis] > 1 ? a->strides[axis] : 0) == (b->shape[axis] > 1 ? b->strides[axis] : 0);
  return same;
}

// Moves from `*node` to the step that gives its operand, past any copies. Returns false unless that
// is read as it lies, and is of this kind.
static bool descend(const Fuser *fuser, int *node, int which, NodeKind kind, Function function) {
  const Node *nodes = fuser->graph->nodes.items, *reader = &nodes[*node];
  const Node *view = &nodes[reader->operands[which]];
  *node = fuser->states[*node].versions[which];
  const Node *step = &nodes[*node];
  if (view->layout.rank != reader->layout.rank || !same_places(view, step)) return false;
  if (computes(step, NODE_POINTWISE, FUNCTION_COPY) && nodes[step->operands[0]].dtype == SW_F32)
    return descend(fuser, node, 0, kind, function);
  return computes(step, kind, function);
}

// Whether `centre` reduces the subtraction's first operand, and over the axes of `sum`.
static bool is_centre(const Fuser *fuser, int centre, int subtraction, int sum) {
  const Node *nodes = fuser->graph->nodes.items;
  const Node *x = &nodes[nodes[centre].operands[0]];
  return nodes[centre].axes == nodes[sum].axes &&
         fuser->states[centre].versions[0] == fuser->states[subtraction].versions[0] &&
         same_places(x, &nodes[nodes[subtraction].operands[0]]) &&
         layout_same_shape(&x->layout, &nodes[nodes[sum].operands[0]].layout);
}

static int deviation_under(const Fuser *fuser, int sum, int64_t terms) {
  int left = sum;
  if (!descend(fuser, &left, 0, NODE_POINTWISE, FUNCTION_MUL)) return -1;
  int right = left;
  if (!descend(fuser, &left, 0, NODE_POINTWISE, FUNCTION_SUB) ||
      !descend(fuser, &right, 1, NODE_POINTWISE, FUNCTION_SUB) || left != right)
    return -1;
  int centre = left;
  if (!descend(fuser, &centre, 1, NODE_POINTWISE, FUNCTION_DIV)) return -1;
  const Node *count = &fuser->graph->nodes.items[fuser->states[centre].versions[1]];
  const bool averages = count->kind == NODE_CONSTANT && count->dtype == SW_F32 &&
                        count->storage == 1 && count->constant.real == (double)(float)terms &&
                        descend(fuser, &centre, 0, NODE_REDUCE, FUNCTION_ADD);
  return averages && is_centre(fuser, centre, left, sum) ? left : -1;
}

static int exponent_under(const Fuser *fuser, int sum) {
  int shifted = sum;
  if (!descend(fuser, &shifted, 0, NODE_POINTWISE, FUNCTION_EXP) ||
      !descend(fuser, &shifted, 0, NODE_POINTWISE, FUNCTION_SUB))
    return -1;
  int centre = shifted;
  const bool greatest = descend(fuser, &centre, 1, NODE_REDUCE, FUNCTION_MAXIMUM);
  return greatest && is_centre(fuser, centre, shifted, sum) ? shifted : -1;
}

void find_compound(const Fuser *fuser, int reduction, ReductionPlan *plan) {
  if (!computes(&fuser->graph->nodes.items[reduction], NODE_REDUCE, FUNCTION_ADD)) return;
  const int deviation = deviation_under(fuser, reduction, plan->terms);
  const int exponent = exponent_under(fuser, reduction);
  if (deviation < 0 && exponent < 0) return;
  plan->accumulator = deviation < 0 ? DTYPE_EXPONENTIALS : DTYPE_MOMENTS;
  plan->reader = deviation < 0 ? exponent : deviation;
}
