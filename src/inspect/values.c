// What became of each of a graph's values, and how many bytes the graph has to move.
#include "inspect/inspect.h"

#include "base/text.h"
#include "inspect/describe.h"

#include <math.h>
#include <string.h>

int inspect_value_of(const Inspection *inspection, int node) {
  const char *name = inspection->graph.nodes.items[node].name;
  return table_find(&inspection->description->entry_names, name, strlen(name));
}

double inspect_distinct_bytes(const Node *node) {
  const Layout *layout = &node->layout;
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
  const Graph *graph = &inspection->graph;
  Use *uses = NEW(&inspection->arena, Use, graph->nodes.count);
  EACH (output, inspection->graph.outputs) {
    Use *base = &uses[graph->nodes.items[*output].base];
    uses[*output].live = base->live = base->returned = true;
  }
  for (int k = graph->nodes.count - 1; k >= 0; k--) {
    const Node *node = &graph->nodes.items[k];
    const bool write = node->kind == NODE_WRITE;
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
  EACH (buffer, inspection->compilation.program.buffers)
    if (!buffer->partials) uses[buffer->node].buffer = buffer;
  return uses;
}

// The graph's figure overstates what a gather or a cropped result reads, and the steps' figure
// counts temporaries and second readings. So the lesser is the nearer.
static double needed_bytes(const Inspection *inspection, const Use *uses) {
  double bytes = 0;
  for (int k = 0; k < inspection->graph.nodes.count; k++) {
    const Node *node = &inspection->graph.nodes.items[k];
    const double whole = (double)node->storage * dtype_size(node->dtype);
    if (node->kind == NODE_INPUT && !node->scalar)
      bytes += fmin(uses[k].bytes_read, inspect_distinct_bytes(node)) +
               fmin(uses[k].bytes_written, whole);
    else if (uses[k].returned)
      bytes += whole;
  }
  return fmin(bytes, inspection->report.moved_bytes);
}

// `owner` tells that the value's storage is its own, and not an earlier value's.
static void assign_role(Inspection *inspection, const Use *uses, int index, bool owner,
                        sw_value_report *report) {
  const Node *node = &inspection->graph.nodes.items[index];
  const char *base = inspection->graph.nodes.items[node->base].name;
  if (node->kind == NODE_INPUT) {
    report->role = "input";
    report->reason = node->scalar ? "passed by value" : "the caller's memory";
  } else if (node->kind == NODE_WRITE) {
    report->role = "write";
    report->reason = arena_printf(&inspection->arena, "changes the storage of %s", base);
  } else if (!owner) {
    report->role = "view";
    report->reason = arena_printf(&inspection->arena, "of %s, so no data moves", base);
  } else if (uses[node->base].buffer) {
    report->role = "stored";
    report->reason = describe_buffer(uses[node->base].buffer);
  } else if (uses[node->base].live) {
    report->role = "fused";
    report->reason = "computed where it is used";
  } else {
    report->role = "unused";
    report->reason = "no output depends on it";
  }
}

// An op that moves data reads each of its operands and writes its result.
static double eager_bytes(const Graph *graph, const int *nodes, const sw_value_report *report,
                          const Node *node) {
  const bool write = node->kind == NODE_WRITE;
  const bool gather = graph->nodes.items[node->base].kind == NODE_GATHER;
  const double result = inspect_distinct_bytes(node);
  double bytes = result;
  for (int k = write ? 1 : 0; k < report->operand_count; k++) {
    if (k > 0 && report->operands[k] == report->operands[k - 1]) continue;
    const double operand = inspect_distinct_bytes(&graph->nodes.items[nodes[report->operands[k]]]);
    bytes += gather ? fmin(operand, result) : operand;
  }
  return bytes;
}

void inspect_values(Inspection *inspection) {
  const Graph *graph = &inspection->graph;
  const int count = inspection->description->entries.count;
  const Use *uses = find_uses(inspection);
  int *nodes = NEW(&inspection->arena, int, count);
  for (int k = 0; k < graph->nodes.count; k++)
    if (graph->nodes.items[k].named) nodes[inspect_value_of(inspection, k)] = k;
  sw_value_report *reports = NEW(&inspection->arena, sw_value_report, count);
  for (int k = 0; k < count; k++) {
    const Entry *entry = &inspection->description->entries.items[k];
    const Node *node = &graph->nodes.items[nodes[k]];
    int *operands = NEW(&inspection->arena, int, entry->operand_count);
    reports[k] = (sw_value_report){.name = entry->name, .operands = operands};
    for (int j = 0; j < entry->operand_count; j++)
      if (entry->operands[j].entry >= 0)
        operands[reports[k].operand_count++] = entry->operands[j].entry;
    const bool owner = inspect_value_of(inspection, node->base) == k;
    assign_role(inspection, uses, nodes[k], owner, &reports[k]);
    if (node->kind == NODE_WRITE || (owner && node->kind != NODE_INPUT))
      inspection->report.eager_bytes += eager_bytes(graph, nodes, &reports[k], node);
  }
  inspection->report.values = reports;
  inspection->report.value_count = count;
  inspection->report.needed_bytes = needed_bytes(inspection, uses);
}
