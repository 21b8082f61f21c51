// Decides what is stored. Nodes are visited last to first: a stored one is traced, everything it
// can reach is fused into it, and whatever it has to load becomes needed in turn.
#include "lower/reduction.h"
#include "lower/trace.h"

enum { MAX_PIECES = 64 }; // beyond these, regions are chosen per element

static Group *new_group(Lowering *lowering, Domain domain, Nest *nest) {
  Group *group = NEW(lowering->arena, Group, 1);
  *group = (Group){.domain = domain, .nest = nest};
  return group;
}

static bool reads_buffer(const Nest *nest, int buffer) {
  EACH (value, nest->values)
    if (value->kind == VALUE_LOAD && value->buffer == buffer) return true;
  return false;
}

// One attempt at tracing all of a node, which is cut into pieces on request.
typedef struct {
  Groups pieces;
  bool was_cut;
  enum {
    ATTEMPT_DONE,
    ATTEMPT_STALE,    // it stored more nodes, which its earlier cuts and pieces knew nothing of
    ATTEMPT_CUT_ROWS, // a cut may have gone through the rows of a reduction that the whole keeps
  } outcome;
} Attempt;

// A stale attempt still goes on to its end. Starting again at each store would take time quadratic
// in the operands of a cat.
static Attempt trace_pieces(Lowering *lowering, int node, Stage stage, bool may_cut) {
  Arena *arena = lowering->arena;
  const Node *nodes = lowering->graph->nodes.items;
  const int most = MAX_PIECES + (nodes[node].kind == NODE_CAT ? nodes[node].operand_count : 0);
  Attempt attempt = {0};
  VECTOR(Domain) pending = {0};
  PUSH(arena, pending, domain_of(arena, lowering->graph, node, stage));
  while (pending.count) {
    Domain domain = pending.items[--pending.count];
    const Traced traced =
        trace(lowering, &domain, may_cut && attempt.pieces.count + pending.count < most);
    switch (traced.outcome) {
    case TRACE_DONE: PUSH(arena, attempt.pieces, new_group(lowering, domain, traced.nest)); break;
    case TRACE_CUT: {
      const int digit = traced.digit;
      PUSH(arena, pending, domain_slice(arena, &domain, digit, traced.at, domain.sizes[digit]));
      PUSH(arena, pending, domain_slice(arena, &domain, digit, 0, traced.at));
      attempt.was_cut = true;
      break;
    }
    case TRACE_STORE:
      if (attempt.was_cut && may_cut && nodes[traced.node].kind == NODE_REDUCE)
        return (Attempt){.outcome = ATTEMPT_CUT_ROWS};
      lowering->states[traced.node].stored = traced.reason;
      attempt.outcome = ATTEMPT_STALE;
      if (!attempt.was_cut) return attempt;
      PUSH(arena, pending, domain);
      break;
    }
  }
  return attempt;
}

// The groups that make one version, or one stage of it.
static Groups trace_node(Lowering *lowering, int index, Stage stage) {
  const Node *node = &lowering->graph->nodes.items[index];
  for (bool may_cut = stage == STAGE_WHOLE;;) {
    const Attempt attempt = trace_pieces(lowering, index, stage, may_cut);
    if (attempt.outcome == ATTEMPT_CUT_ROWS) may_cut = false;
    if (attempt.outcome != ATTEMPT_DONE) continue;
    const Groups pieces = attempt.pieces;
    if (node->kind != NODE_WRITE) return pieces;
    bool in_place = false;
    EACH (piece, pieces)
      in_place |= reads_buffer((*piece)->nest, lowering->states[node->base].buffer);
    if (!in_place) return pieces;
    if (attempt.was_cut)
      may_cut = false;
    else if (nest_is_safe_in_place(pieces.items[0]->nest))
      return pieces;
    else
      lowering->states[node->operands[1]].stored = "it overlaps the destination of its write";
  }
}

static void need(Lowering *lowering, int version) {
  NodeState *base = &lowering->states[lowering->graph->nodes.items[version].base];
  lowering->states[version].needed = true;
  if (!base->stored) base->stored = "it is written in place";
}

// Outputs and writes do not count, since those that share their work are joined later.
static void count_fusion(Lowering *lowering, int fused, int job) {
  const int buffer = lowering->states[lowering->graph->nodes.items[job].base].buffer;
  NodeState *state = &lowering->states[fused];
  if (state->fused_into == job || lowering->graph->nodes.items[job].kind == NODE_WRITE ||
      (buffer >= 0 && lowering->program->buffers.items[buffer].kind != BUFFER_TEMPORARY))
    return;
  state->fused_into = job;
  state->fusions++;
}

static void add_groups(Lowering *lowering, int node, Groups groups) {
  EACH (group, groups) {
    PUSH(lowering->arena, lowering->states[node].groups, *group);
    EACH (value, (*group)->nest->values) {
      if (value->kind == VALUE_LOAD) need(lowering, value->node);
      if (value->kind >= VALUE_COMPUTE) count_fusion(lowering, value->node, node);
    }
  }
}

static void plan_product(Lowering *lowering, int index) {
  NodeState *state = &lowering->states[index];
  Group *group = new_group(lowering, (Domain){0}, NULL);
  group->product = index;
  PUSH(lowering->arena, state->groups, group);
  for (int which = 0; which < 2; which++) {
    NodeState *operand = &lowering->states[state->versions[which]];
    if (!operand->stored) operand->stored = "an operand of a cuBLAS call";
    need(lowering, state->versions[which]);
  }
}

// The first pass is scheduled at once, since that decides how many shares the second one adds up.
static void plan_two_passes(Lowering *lowering, int index) {
  const Node *node = &lowering->graph->nodes.items[index];
  const Buffer partials = {.kind = BUFFER_TEMPORARY,
                           .node = index,
                           .dtype = node->computing,
                           .alignment = dtype_size(node->computing),
                           .reason = "the partial results of a long reduction"};
  const int buffer = PUSH(lowering->arena, lowering->program->buffers, partials);
  lowering->states[index].partials = buffer;
  const Groups first = trace_node(lowering, index, STAGE_PARTIAL);
  add_groups(lowering, index, first);
  // A nest too large to schedule is reported when the steps are planned.
  if (schedule(lowering, first.items[0]->nest))
    add_groups(lowering, index, trace_node(lowering, index, STAGE_FINAL));
}

void fuse(Lowering *lowering) {
  const Graph *graph = lowering->graph;
  for (int index = graph->nodes.count - 1; index >= 0; index--) {
    const Node *node = &graph->nodes.items[index];
    if (!lowering->states[index].needed || node->kind == NODE_INPUT) continue;
    if (node->kind == NODE_WRITE) need(lowering, lowering->states[index].versions[0]);
    if (!layout_count(&node->layout)) continue;
    const bool reduces = node->kind == NODE_REDUCE || node->kind == NODE_MATMUL;
    if (node->kind == NODE_MATMUL && lowering->options->blas && dtype_is_real(node->dtype))
      plan_product(lowering, index);
    else if (reduces && reduction_takes_two_passes(graph, node, false))
      plan_two_passes(lowering, index);
    else
      add_groups(lowering, index, trace_node(lowering, index, STAGE_WHOLE));
  }
}
