// Decides what is stored. Nodes are visited last to first: a stored one is traced, everything it
// can reach is fused into it, and whatever it has to load becomes needed in turn.
#include "lower/fuse/reduction.h"
#include "lower/fuse/trace.h"

enum { MAX_PIECES = 64 }; // beyond these, regions are chosen per element

static Group *new_group(Fuser *fuser, Domain domain, Body *body) {
  Group *group = NEW(fuser->arena, Group, 1);
  *group = (Group){.domain = domain, .body = body};
  return group;
}

static bool reads_buffer(const Body *body, int buffer) {
  EACH (value, body->values)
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
static Attempt trace_pieces(Fuser *fuser, int node, bool partial, bool may_cut) {
  Arena *arena = fuser->arena;
  const Node *nodes = fuser->graph->nodes.items;
  const int most = MAX_PIECES + (nodes[node].kind == NODE_CAT ? nodes[node].operand_count : 0);
  Attempt attempt = {0};
  VECTOR(Domain) pending = {0};
  PUSH(arena, pending, domain_of(arena, fuser->graph, node, partial));
  while (pending.count) {
    Domain domain = pending.items[--pending.count];
    const Traced traced =
        trace(fuser, &domain, may_cut && attempt.pieces.count + pending.count < most);
    switch (traced.outcome) {
    case TRACE_DONE: PUSH(arena, attempt.pieces, new_group(fuser, domain, traced.body)); break;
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
      fuser->states[traced.node].stored = traced.reason;
      attempt.outcome = ATTEMPT_STALE;
      if (!attempt.was_cut) return attempt;
      PUSH(arena, pending, domain);
      break;
    }
  }
  return attempt;
}

// The groups that make one version, or its partial results.
static Groups trace_node(Fuser *fuser, int index, bool partial) {
  const Node *node = &fuser->graph->nodes.items[index];
  for (bool may_cut = !partial;;) {
    const Attempt attempt = trace_pieces(fuser, index, partial, may_cut);
    if (attempt.outcome == ATTEMPT_CUT_ROWS) may_cut = false;
    if (attempt.outcome != ATTEMPT_DONE) continue;
    const Groups pieces = attempt.pieces;
    if (node->kind != NODE_WRITE) return pieces;
    bool in_place = false;
    EACH (piece, pieces) in_place |= reads_buffer((*piece)->body, fuser->states[node->base].buffer);
    if (!in_place) return pieces;
    if (attempt.was_cut)
      may_cut = false;
    else if (body_is_safe_in_place(pieces.items[0]->body))
      return pieces;
    else
      fuser->states[node->operands[1]].stored = "it overlaps the destination of its write";
  }
}

static void need(Fuser *fuser, int version) {
  NodeState *base = &fuser->states[fuser->graph->nodes.items[version].base];
  fuser->states[version].needed = true;
  if (!base->stored) base->stored = "it is written in place";
}

// Outputs and writes do not count, since those that share their work are joined later.
static void count_fusion(Fuser *fuser, int fused, int job) {
  const int buffer = fuser->states[fuser->graph->nodes.items[job].base].buffer;
  NodeState *state = &fuser->states[fused];
  if (state->fused_into == job || fuser->graph->nodes.items[job].kind == NODE_WRITE ||
      (buffer >= 0 && fuser->buffers.items[buffer].kind != BUFFER_TEMPORARY))
    return;
  state->fused_into = job;
  state->fusions++;
}

static void add_groups(Fuser *fuser, int node, Groups groups) {
  EACH (group, groups) {
    PUSH(fuser->arena, fuser->states[node].groups, *group);
    EACH (value, (*group)->body->values) {
      if (value->kind == VALUE_LOAD) need(fuser, value->node);
      if (value->kind >= VALUE_COMPUTE) count_fusion(fuser, value->node, node);
    }
  }
}

static void plan_product(Fuser *fuser, int index) {
  NodeState *state = &fuser->states[index];
  Group *group = new_group(fuser, (Domain){0}, NULL);
  group->product = index;
  PUSH(fuser->arena, state->groups, group);
  for (int which = 0; which < 2; which++) {
    NodeState *operand = &fuser->states[state->versions[which]];
    if (!operand->stored) operand->stored = "an operand of a cuBLAS call";
    need(fuser, state->versions[which]);
  }
}

// Only the first pass is traced. The second follows from its schedule.
static void plan_two_passes(Fuser *fuser, int index) {
  const Node *node = &fuser->graph->nodes.items[index];
  const Buffer partials = {.kind = BUFFER_TEMPORARY,
                           .node = index,
                           .dtype = node->computing,
                           .alignment = dtype_size(node->computing),
                           .reason = "the partial results of a long reduction"};
  const int buffer = PUSH(fuser->arena, fuser->buffers, partials);
  fuser->states[index].partials = buffer;
  add_groups(fuser, index, trace_node(fuser, index, true));
  (void)fuser_buffer(fuser, index);
}

void choose_stored(Fuser *fuser) {
  const Graph *graph = fuser->graph;
  for (int index = graph->nodes.count - 1; index >= 0; index--) {
    const Node *node = &graph->nodes.items[index];
    if (!fuser->states[index].needed || node->kind == NODE_INPUT) continue;
    if (node->kind == NODE_WRITE) need(fuser, fuser->states[index].versions[0]);
    if (!layout_count(&node->layout)) continue;
    const bool reduces = node->kind == NODE_REDUCE || node->kind == NODE_MATMUL;
    if (node->kind == NODE_MATMUL && fuser->options->blas && dtype_is_real(node->dtype))
      plan_product(fuser, index);
    else if (reduces && reduction_takes_two_passes(graph, node, false))
      plan_two_passes(fuser, index);
    else
      add_groups(fuser, index, trace_node(fuser, index, false));
  }
}
