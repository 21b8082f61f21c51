#include "lower/lowering.h"

static int add_buffer(Lowering *lowering, int base, BufferKind kind) {
  const Node *node = &lowering->graph->nodes.items[base];
  const int *phases = lowering->options->phases;
  const Buffer buffer = {.kind = kind,
                         .node = base,
                         .dtype = node->dtype,
                         .extent = node->storage,
                         .phase = phases && kind != BUFFER_TEMPORARY ? phases[base] : 0,
                         .alignment = dtype_size(node->dtype),
                         .reason = lowering->states[base].stored};
  return lowering->states[base].buffer = PUSH(lowering->arena, lowering->program->buffers, buffer);
}

int lowering_buffer(Lowering *lowering, int base) {
  const int buffer = lowering->states[base].buffer;
  return buffer >= 0 ? buffer : add_buffer(lowering, base, BUFFER_TEMPORARY);
}

static const int64_t *cat_starts(Lowering *lowering, const Node *node) {
  int64_t *starts = NEW(lowering->arena, int64_t, node->operand_count + 1);
  for (int at = 0; at < node->operand_count; at++)
    starts[at + 1] =
        starts[at] + lowering->graph->nodes.items[node->operands[at]].layout.shape[node->axis];
  return starts;
}

// Makes writes functional: names the version that each operand reads. Returns each base's last one.
static const int *number_versions(Lowering *lowering) {
  const Graph *graph = lowering->graph;
  int *latest = NEW(lowering->arena, int, graph->nodes.count);
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &graph->nodes.items[index];
    int *versions = NEW(lowering->arena, int, node->operand_count);
    for (int at = 0; at < node->operand_count; at++)
      versions[at] = latest[graph->nodes.items[node->operands[at]].base];
    lowering->states[index] = (NodeState){.versions = versions, .buffer = -1, .partials = -1};
    if (node->kind == NODE_CAT) lowering->states[index].starts = cat_starts(lowering, node);
    latest[index] = index;
    if (node->kind == NODE_WRITE && layout_count(&node->layout)) latest[node->base] = index;
  }
  return latest;
}

// With `cautious`, whatever reads a storage that is written later is stored before that write.
static void start(Lowering *lowering, bool cautious) {
  const Graph *graph = lowering->graph;
  *lowering->program = (Program){0};
  // Room for a storage and partial results for each node. Tracing adds buffers and then may rewind
  // the arena, so this vector must never move.
  lowering->program->buffers.capacity = 2 * graph->nodes.count;
  lowering->program->buffers.items = NEW(lowering->arena, Buffer, 2 * graph->nodes.count);
  const int *latest = number_versions(lowering);
  EACH (input, graph->inputs) {
    add_buffer(lowering, *input, graph->nodes.items[*input].scalar ? BUFFER_SCALAR : BUFFER_INPUT);
    lowering->states[latest[*input]].needed = true;
  }
  EACH (output, graph->outputs) {
    const int base = graph->nodes.items[*output].base;
    if (lowering->states[base].buffer >= 0) continue;
    lowering->states[base].stored = "an output";
    add_buffer(lowering, base, BUFFER_OUTPUT);
    lowering->states[latest[base]].needed = true;
  }
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &graph->nodes.items[index];
    NodeState *state = &lowering->states[index];
    if (node_is_view(node) || !node->operand_count || state->stored) continue;
    if (lowering->options->effort == EFFORT_UNFUSED) state->stored = "fusion is off";
    for (int at = 0; cautious && at < node->operand_count; at++)
      if (latest[graph->nodes.items[node->operands[at]].base] > index)
        state->stored = "it reads data that is overwritten later";
  }
}

sw_status lower(Arena *arena, const Graph *graph, const LowerOptions *options, Program *program,
                Error *error) {
  Lowering lowering = {arena, graph, options, program, NEW(arena, NodeState, graph->nodes.count)};
  for (int cautious = 0; cautious < 2; cautious++) {
    Groups ordered = {0};
    start(&lowering, cautious);
    fuse(&lowering);
    if (order_groups(&lowering, &ordered)) return plan_steps(&lowering, &ordered, error);
  }
  return fail(error, SW_UNPROVED, "no order of kernels respects the graph's writes");
}
