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
    ATTEMPT_STALE, // it stored more nodes, which its earlier cuts and pieces knew nothing of
    // A cut may have gone through the rows of a reduction that the whole keeps, or the columns of a
    // cat are too much for one body.
    ATTEMPT_BADLY_CUT,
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
  PUSH(arena, pending,
       partial ? domain_of_partials(arena, fuser->graph, node, plan_reduction(fuser, node).terms)
               : domain_of(arena, fuser->graph, node));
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
    case TRACE_COLUMNS: PUSH(arena, pending, domain_columns(arena, &domain, traced.digit)); break;
    case TRACE_STORE:
      if (traced.node == node && domain.member_count > 1)
        return (Attempt){.outcome = ATTEMPT_BADLY_CUT};
      if (attempt.was_cut && may_cut && nodes[traced.node].kind == NODE_REDUCE)
        return (Attempt){.outcome = ATTEMPT_BADLY_CUT};
      fuser->states[traced.node].only_loaded =
          fuser->states[traced.node].stored || fuser->states[traced.node].superseded;
      fuser->states[traced.node].stored = traced.reason;
      attempt.outcome = ATTEMPT_STALE;
      if (!attempt.was_cut) return attempt;
      PUSH(arena, pending, domain);
      break;
    }
  }
  return attempt;
}

// Pieces that only fill go last, where they can share the launch of one that does more.
static Groups with_fills_last(Arena *arena, Groups pieces) {
  Groups sorted = {0};
  for (int fills = 0; fills < 2; fills++)
    EACH (piece, pieces)
      if (body_only_fills((*piece)->body) == fills) PUSH(arena, sorted, *piece);
  return sorted;
}

// The source of a write, or if that did not help, a scatter's indices too.
static void store_operands_first(Fuser *fuser, const Node *write) {
  const int end = fuser->states[write->operands[1]].stored ? write->operand_count : 2;
  for (int which = 1; which < end; which++)
    fuser->states[fuser->graph->nodes.items[write->operands[which]].base].stored =
        "it overlaps the destination of its write";
}

// The groups that make one version, or its partial results.
static Groups trace_node(Fuser *fuser, int index, bool partial) {
  const Node *node = &fuser->graph->nodes.items[index];
  for (bool may_cut = !partial;;) {
    const Attempt attempt = trace_pieces(fuser, index, partial, may_cut);
    if (attempt.outcome == ATTEMPT_BADLY_CUT) may_cut = false;
    if (attempt.outcome != ATTEMPT_DONE) continue;
    const Groups pieces = with_fills_last(fuser->arena, attempt.pieces);
    if (!node_is_write(node)) return pieces;
    bool in_place = false;
    EACH (piece, pieces) in_place |= reads_buffer((*piece)->body, fuser->states[node->base].buffer);
    if (!in_place) return pieces;
    if (attempt.was_cut)
      may_cut = false;
    else if (body_is_safe_in_place(pieces.items[0]->body))
      return pieces;
    else
      store_operands_first(fuser, node);
  }
}

static void need(Fuser *fuser, int version) {
  NodeState *base = &fuser->states[fuser->graph->nodes.items[version].base];
  fuser->states[version].needed = true;
  if (!base->stored) base->stored = "it is written in place";
}

static void note_load(Fuser *fuser, int version) {
  fuser->states[version].loaded = true;
  need(fuser, version);
}

// A write needs the latest version before it that leaves something behind, if there is one.
static void need_beneath(Fuser *fuser, int write) {
  const Node *nodes = fuser->graph->nodes.items;
  int version = fuser->states[write].versions[0];
  while (fuser->states[version].superseded && nodes[version].kind == NODE_WRITE)
    version = fuser->states[version].versions[0];
  if (!fuser->states[version].superseded) need(fuser, version);
  NodeState *base = &fuser->states[nodes[write].base];
  if (!base->stored) base->stored = "it is written in place";
}

// Outputs and writes do not count, since those that share their work are joined later.
static void count_fusion(Fuser *fuser, int fused, int job) {
  const int buffer = fuser->states[fuser->graph->nodes.items[job].base].buffer;
  NodeState *state = &fuser->states[fused];
  if (state->fused_into == job || node_is_write(&fuser->graph->nodes.items[job]) ||
      (buffer >= 0 && fuser->buffers.items[buffer].kind != BUFFER_TEMPORARY))
    return;
  state->fused_into = job;
  state->fusions++;
}

// They go before any that the node has.
static void add_groups(Fuser *fuser, int node, Groups groups) {
  EACH (group, groups) {
    INSERT(fuser->arena, fuser->states[node].groups, (int)(group - groups.items), *group);
    EACH (value, (*group)->body->values) {
      NodeState *state = &fuser->states[value->node];
      if (value->kind == VALUE_LOAD && value->buffer == state->partials)
        state->partials_needed = true;
      else if (value->kind == VALUE_LOAD)
        note_load(fuser, value->node);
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
    note_load(fuser, state->versions[which]);
  }
}

static void plan_version(Fuser *fuser, int index) {
  const Node *node = &fuser->graph->nodes.items[index];
  if (node_is_write(node)) need_beneath(fuser, index);
  if (!layout_count(&node->layout)) return;
  if (node->kind == NODE_MATMUL && fuser->options->blas && dtype_is_real(node->dtype))
    plan_product(fuser, index);
  else
    add_groups(fuser, index, trace_node(fuser, index, false));
}

void choose_stored(Fuser *fuser) {
  for (int index = fuser->graph->nodes.count - 1; index >= 0; index--) {
    const NodeState *state = &fuser->states[index];
    if (state->needed && fuser->graph->nodes.items[index].kind != NODE_INPUT)
      plan_version(fuser, index);
    if (state->partials_needed) add_groups(fuser, index, trace_node(fuser, index, true));
  }
}
