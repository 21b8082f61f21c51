// What became of each of a graph's values, and how many bytes the graph has to move.
#include "inspect/inspect.h"

#include "inspect/describe.h"

#include <math.h>
#include <string.h>

int inspect_handle_of(const Inspection *inspection, int node) {
  const char *name = inspection->special.graph.nodes.items[node].name;
  return table_find(&inspection->description->entry_names, name, strlen(name));
}

double inspect_distinct_bytes(const Node *node) {
  const Layout *layout = &node->layout;
  if (node->kind == NODE_SCATTER) return (double)layout_count(layout) * dtype_size(node->dtype);
  double count = 1, span = 1;
  for (int axis = 0; axis < layout->rank; axis++) {
    if (layout->shape[axis] == 0) return 0;
    if (layout->strides[axis] != 0) count *= (double)layout->shape[axis];
    span += (double)(layout->shape[axis] - 1) * fabs((double)layout->strides[axis]);
  }
  return fmin(count, span) * dtype_size(node->dtype);
}

// What is known of each node.
typedef struct {
  bool live; // an output or a write to an input depends on it
  bool read; // by a live node that is not a view
  bool returned;
  double bytes_read, bytes_written; // of a base: summed over its views
  const Buffer *buffer;
} Use;

static Use *find_uses(Inspection *inspection) {
  const Graph *graph = &inspection->special.graph;
  Use *uses = NEW(&inspection->arena, Use, graph->nodes.count);
  EACH (output, inspection->special.graph.outputs) {
    Use *base = &uses[graph->nodes.items[*output].base];
    uses[*output].live = base->live = base->returned = true;
  }
  for (int k = graph->nodes.count - 1; k >= 0; k--) {
    const Node *node = &graph->nodes.items[k];
    const bool write = node_is_write(node);
    uses[k].live |=
        write && (uses[node->base].live || graph->nodes.items[node->base].kind == NODE_INPUT);
    if (!uses[k].live) continue;
    if (write) uses[node->base].bytes_written += inspect_distinct_bytes(node);
    if (uses[k].read) uses[node->base].bytes_read += inspect_distinct_bytes(node);
    for (int j = 0; j < node->operand_count; j++) {
      const int operand = node->operands[j];
      uses[operand].live = uses[graph->nodes.items[operand].base].live = true;
      uses[operand].read |= !node_is_view(node);
    }
  }
  // A node's own storage comes before any buffer that it is staged in.
  EACH (buffer, inspection->compilation.program.buffers)
    if (!buffer->partials && !uses[buffer->node].buffer) uses[buffer->node].buffer = buffer;
  return uses;
}

// The graph's figure overstates what a gather or a cropped result reads, and the steps' figure
// counts temporaries and second readings. So the lesser is the nearer.
static double needed_bytes(const Inspection *inspection, const Use *uses) {
  double bytes = 0;
  for (int k = 0; k < inspection->special.graph.nodes.count; k++) {
    const Node *node = &inspection->special.graph.nodes.items[k];
    const double whole = (double)node->storage * dtype_size(node->dtype);
    if (node->kind == NODE_INPUT && !node->scalar)
      bytes += fmin(uses[k].bytes_read, inspect_distinct_bytes(node)) +
               fmin(uses[k].bytes_written, whole);
    else if (uses[k].returned)
      bytes += whole;
  }
  return fmin(bytes, inspection->shown.moved_bytes);
}

// `owner` tells that the value's storage is its own, and not an earlier value's.
static void assign_role(Inspection *inspection, const Use *uses, int index, bool owner, bool writes,
                        sw_fate *fate) {
  const Node *node = &inspection->special.graph.nodes.items[index];
  const char *base = inspection->special.graph.nodes.items[node->base].name;
  if (node->kind == NODE_INPUT) {
    fate->role = "input";
    fate->reason = node->scalar ? "passed by value" : "the caller's memory";
  } else if (writes && !owner) {
    fate->role = "write";
    fate->reason = arena_printf(&inspection->arena, "changes the storage of %s", base);
  } else if (!owner) {
    fate->role = "view";
    fate->reason = arena_printf(&inspection->arena, "of %s, so no data moves", base);
  } else if (uses[node->base].buffer) {
    fate->role = "stored";
    fate->reason = describe_buffer(uses[node->base].buffer);
  } else if (uses[node->base].live) {
    fate->role = "fused";
    fate->reason = "computed where it is used";
  } else {
    fate->role = "unused";
    fate->reason = "no output depends on it";
  }
}

// An op that moves data reads each of its operands and writes its result.
static double eager_bytes(const Graph *graph, const int *nodes, const sw_fate *fate,
                          const Node *node) {
  const bool write = node_is_write(node);
  const bool gather = graph->nodes.items[node->base].kind == NODE_GATHER;
  const double result = inspect_distinct_bytes(node);
  double bytes = result;
  for (int k = write ? 1 : 0; k < fate->operand_count; k++) {
    if (k > 0 && fate->operands[k] == fate->operands[k - 1]) continue;
    const double operand = inspect_distinct_bytes(&graph->nodes.items[nodes[fate->operands[k]]]);
    bytes += gather ? fmin(operand, result) : operand;
  }
  return bytes;
}

void inspect_fates(Inspection *inspection) {
  Arena *arena = &inspection->arena;
  const Graph *graph = &inspection->special.graph;
  const int count = inspection->description->entries.count;
  const Use *uses = find_uses(inspection);
  int *nodes = NEW(arena, int, count);
  int *writes = NEW(arena, int, count); // each entry's own write, or 0
  sw_fate *fates = NEW(arena, sw_fate, count);
  for (int k = 0; k < graph->nodes.count; k++) {
    const int handle = inspect_handle_of(inspection, k);
    if (node_is_write(&graph->nodes.items[k]) && !nodes[handle]) writes[handle] = k;
    if (graph->nodes.items[k].named) nodes[handle] = k;
    if (graph->nodes.items[k].kind == NODE_GATHER && !fates[handle].bad_index)
      fates[handle].bad_index = 1 + k;
  }
  const sw_fate **list = NEW(arena, const sw_fate *, count);
  for (int k = 0; k < count; k++) {
    const Entry *entry = &inspection->description->entries.items[k];
    const Node *node = &graph->nodes.items[nodes[k]];
    sw_fate *fate = &fates[k];
    int *operands = NEW(arena, int, entry->operand_count);
    for (int j = 0; j < entry->operand_count; j++)
      if (entry->operands[j].entry >= 0) operands[fate->operand_count++] = entry->operands[j].entry;
    fate->name = node->name;
    fate->operands = operands;
    const bool owner = inspect_handle_of(inspection, node->base) == k;
    assign_role(inspection, uses, nodes[k], owner, writes[k], fate);
    if (owner ? node->kind != NODE_INPUT : writes[k])
      inspection->shown.eager_bytes +=
          eager_bytes(graph, nodes, fate, owner ? node : &graph->nodes.items[writes[k]]);
    list[k] = fate;
  }
  inspection->shown.fates = list;
  inspection->shown.fate_count = count;
  inspection->shown.needed_bytes = needed_bytes(inspection, uses);
}
