#include "lower/fuse/reduction.h"

#include "base/integer.h"
#include "kernel/form.h"

static int64_t count_terms(const Graph *graph, const Node *node) {
  const Layout *layout = &graph->nodes.items[node->operands[0]].layout;
  if (node->kind == NODE_MATMUL) return layout->shape[2];
  int64_t terms = 1;
  EACH_BIT (axis, node->axes) terms *= layout->shape[axis];
  return terms;
}

// How many of a result's terms come in a row, as the layout's axes are taken from the fastest on.
static int64_t terms_in_a_row(const Layout *layout, Mask axes) {
  int64_t least_other = INT64_MAX, terms = 1;
  for (int axis = 0; axis < layout->rank; axis++)
    if (!has(axes, axis) && layout->shape[axis] > 1 && layout->strides[axis])
      least_other = minimum(least_other, magnitude(layout->strides[axis]));
  EACH_BIT (axis, axes)
    if (layout->strides[axis] && magnitude(layout->strides[axis]) < least_other)
      terms *= layout->shape[axis];
  return terms;
}

static bool fills_shape(const Layout *layout, const Layout *whole) {
  bool fills = layout_same_shape(layout, whole);
  for (int axis = 0; axis < layout->rank; axis++)
    fills &= layout->shape[axis] == 1 || layout->strides[axis];
  return fills;
}

// Whether a result's terms lie together in memory. A fused operand is never there, so its nearest
// sources must agree, unless rows are so short that one block can take several.
static bool reads_along_rows(const Graph *graph, const Node *reduction, int64_t terms) {
  enum { MAX_VISITS = 32, SHORT_ROW = 1 << 13 };
  const Node *nodes = graph->nodes.items, *queue[MAX_VISITS] = {&nodes[reduction->operands[0]]};
  for (int next = 0, count = 1; next < count; next++) {
    const Node *node = queue[next];
    if (terms_in_a_row(&node->layout, reduction->axes) < minimum(terms, WARP)) return false;
    if (terms <= SHORT_ROW || node->kind != NODE_POINTWISE) continue;
    for (int at = 0; at < node->operand_count && count < MAX_VISITS; at++)
      if (fills_shape(&nodes[node->operands[at]].layout, &node->layout))
        queue[count++] = &nodes[node->operands[at]];
  }
  return true;
}

// `block_terms` are those that a block would take in one pass, and `blocks` how many there would
// be. A reduction that is fused into a normalisation saves a read of its operand, so it holds out
// longer.
static bool prefers_two_passes(Fuser *fuser, int64_t terms, int64_t blocks, double block_terms,
                               bool normalises) {
  const bool few = blocks < (normalises && terms <= 1 << 18 ? 64 : 512) && block_terms >= 1 << 16;
  const bool in_doubt =
      blocks >= 32 && (blocks < 2048 || block_terms >= 1 << 17) && block_terms >= 1 << 15;
  return few !=
         (block_terms > (double)blocks && departs(fuser->departing, DEPART_PASSES, in_doubt));
}

ReductionPlan plan_reduction(Fuser *fuser, int index) {
  const Graph *graph = fuser->graph;
  const Node *node = &graph->nodes.items[index];
  ReductionPlan plan = {.terms = 1, .accumulator = node->computing, .reader = index};
  if (node->kind != NODE_REDUCE && node->kind != NODE_MATMUL) return plan;
  const int64_t terms = plan.terms = count_terms(graph, node),
                results = layout_count(&node->layout);
  if (terms == 1 ||
      (node->kind == NODE_MATMUL && fuser->options->blas && dtype_is_real(node->dtype)))
    return plan;

  // Across rows, a block takes many neighbouring results so as to stay coalesced.
  const bool along_rows = node->kind == NODE_REDUCE && reads_along_rows(graph, node, terms);
  const int64_t per_block =
      along_rows
          ? 1
          : minimum(results,
                    maximum(64 / terms_in_a_row(&graph->nodes.items[node->operands[0]].layout,
                                                node->axes),
                            8));
  const double block_terms = (double)terms * (double)per_block;
  const bool normalises = fuser->states[index].widest / terms >= results;
  // For a block to add accurately.
  const bool too_long = terms > (!along_rows ? 1 << 15 : normalises ? 1 << 20 : 1 << 18);
  plan.two_passes =
      too_long || prefers_two_passes(fuser, terms, results / per_block, block_terms, normalises);

  // Terms that stay in registers are cheaper to go through twice.
  ReductionPlan compound = plan;
  if (fuser->options->effort != EFFORT_UNFUSED) find_compound(fuser, index, &compound);
  if (compound.reader == index || plan.two_passes) return compound;
  const bool in_doubt = block_terms >= 1 << 13 && block_terms <= 1 << 19;
  return (block_terms > 1 << 15) != departs(fuser->departing, DEPART_COMPOUND, in_doubt) ? compound
                                                                                         : plan;
}
