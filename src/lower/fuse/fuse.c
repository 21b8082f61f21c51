#include "base/integer.h"
#include "lower/fuse/fuser.h"

static int add_buffer(Fuser *fuser, int base, BufferKind kind) {
  const Node *node = &fuser->graph->nodes.items[base];
  const int *phases = fuser->options->phases;
  const Buffer buffer = {.kind = kind,
                         .node = base,
                         .dtype = node->dtype,
                         .extent = node->storage,
                         .phase_bytes = phases && kind != BUFFER_TEMPORARY ? phases[base] : 0,
                         .alignment = dtype_size(node->dtype),
                         .reason = fuser->states[base].stored};
  return fuser->states[base].buffer = PUSH(fuser->arena, fuser->buffers, buffer);
}

int fuser_buffer(Fuser *fuser, int base) {
  const int buffer = fuser->states[base].buffer;
  return buffer >= 0 ? buffer : add_buffer(fuser, base, BUFFER_TEMPORARY);
}

int fuser_partials(Fuser *fuser, int reduction, sw_dtype accumulator) {
  NodeState *state = &fuser->states[reduction];
  const Buffer buffer = {.kind = BUFFER_TEMPORARY,
                         .node = reduction,
                         .dtype = accumulator,
                         .alignment = dtype_size(accumulator),
                         .partials = 1,
                         .reason = "the partial results of a long reduction"};
  if (state->partials < 0) state->partials = PUSH(fuser->arena, fuser->buffers, buffer);
  return state->partials;
}

static void find_widest(Fuser *fuser) {
  const Node *nodes = fuser->graph->nodes.items;
  for (int index = fuser->graph->nodes.count - 1; index >= 0; index--) {
    const Node *node = &nodes[index];
    if (node->kind != NODE_POINTWISE) continue;
    const int64_t widest = maximum(fuser->states[index].widest, layout_count(&node->layout));
    for (int at = 0; at < node->operand_count; at++) {
      NodeState *operand = &fuser->states[nodes[node->operands[at]].base];
      operand->widest = maximum(operand->widest, widest);
    }
  }
}

static const int64_t *cat_starts(Fuser *fuser, const Node *node) {
  int64_t *starts = NEW(fuser->arena, int64_t, node->operand_count + 1);
  for (int at = 0; at < node->operand_count; at++)
    starts[at + 1] =
        starts[at] + fuser->graph->nodes.items[node->operands[at]].layout.shape[node->axis];
  return starts;
}

// Whether a write replaces all that the version before it set, and that one can be fused.
static bool supersedes(const Graph *graph, const Node *write, const Node *earlier) {
  if (write->kind != NODE_WRITE || earlier->kind == NODE_INPUT || earlier->kind == NODE_SCATTER)
    return false;
  return layout_count(&write->layout) == graph->nodes.items[write->base].storage ||
         (earlier->kind == NODE_WRITE && same_elements(earlier, write));
}

// Makes writes functional: names the version that each operand reads. Returns each base's last one.
static const int *number_versions(Fuser *fuser) {
  const Graph *graph = fuser->graph;
  int *latest = NEW(fuser->arena, int, graph->nodes.count);
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &graph->nodes.items[index];
    int *versions = NEW(fuser->arena, int, node->operand_count);
    for (int at = 0; at < node->operand_count; at++)
      versions[at] = latest[graph->nodes.items[node->operands[at]].base];
    fuser->states[index] = (NodeState){.versions = versions, .buffer = -1, .partials = -1};
    if (node->kind == NODE_CAT) fuser->states[index].starts = cat_starts(fuser, node);
    latest[index] = index;
    if (!node_is_write(node) || !layout_count(&node->layout)) continue;
    fuser->states[versions[0]].replaced = true;
    fuser->states[versions[0]].superseded =
        !fuser->cautious && fuser->options->effort != EFFORT_UNFUSED &&
        supersedes(graph, node, &graph->nodes.items[versions[0]]);
    latest[node->base] = index;
  }
  return latest;
}

// With `cautious`, whatever reads a storage that is written later is stored before that write.
static void start(Fuser *fuser, bool cautious) {
  const Graph *graph = fuser->graph;
  fuser->cautious = cautious;
  fuser->buffers.count = 0;
  // Room for a storage and partial results for each node. Tracing adds buffers and then may rewind
  // the arena, so this vector must never move.
  fuser->buffers.capacity = 2 * graph->nodes.count;
  fuser->buffers.items = NEW(fuser->arena, Buffer, 2 * graph->nodes.count);
  const int *latest = number_versions(fuser);
  find_widest(fuser);
  EACH (input, graph->inputs) {
    add_buffer(fuser, *input, graph->nodes.items[*input].scalar ? BUFFER_SCALAR : BUFFER_INPUT);
    fuser->states[latest[*input]].needed = true;
  }
  EACH (output, graph->outputs) {
    const int base = graph->nodes.items[*output].base;
    if (fuser->states[base].buffer >= 0) continue;
    fuser->states[base].stored = "an output";
    add_buffer(fuser, base, BUFFER_OUTPUT);
    fuser->states[latest[base]].needed = true;
  }
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &graph->nodes.items[index];
    NodeState *state = &fuser->states[index];
    if (node_is_view(node) || !node->operand_count || state->stored) continue;
    if (fuser->options->effort == EFFORT_UNFUSED) state->stored = "fusion is off";
    for (int at = 0; cautious && at < node->operand_count; at++)
      if (latest[graph->nodes.items[node->operands[at]].base] > index)
        state->stored = "it reads data that is overwritten later";
  }
}

static Task task_of(Fuser *fuser, const Group *group) {
  if (group->body) return (Task){.body = group->body};
  const Node *nodes = fuser->graph->nodes.items, *product = &nodes[group->product];
  (void)fuser_buffer(fuser, nodes[product->operands[0]].base);
  (void)fuser_buffer(fuser, nodes[product->operands[1]].base);
  (void)fuser_buffer(fuser, group->product);
  return (Task){.product = group->product};
}

sw_status fuse(Arena *arena, const Graph *graph, const LowerOptions *options, Departing *departing,
               Fusion *fusion, Error *error) {
  Fuser fuser = {arena, graph, options, .states = NEW(arena, NodeState, graph->nodes.count),
                 .departing = departing};
  for (int cautious = 0; cautious < 2; cautious++) {
    Groups ordered = {0};
    start(&fuser, cautious);
    choose_stored(&fuser);
    if (!order_groups(&fuser, &ordered)) continue;
    *fusion = (Fusion){0};
    EACH (group, ordered) PUSH(arena, fusion->tasks, task_of(&fuser, *group));
    fusion->buffers = fuser.buffers;
    return SW_OK;
  }
  return fail(error, SW_UNPROVED, "no order of kernels respects the graph's writes");
}
