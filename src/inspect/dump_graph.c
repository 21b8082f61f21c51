#include "inspect/dump.h"

#include <inttypes.h>

const char *primitive_name(const Node *node) {
  static const char *const names[] = {
      [NODE_INPUT] = "input",         [NODE_RESHAPE] = "reshape",
      [NODE_UNSQUEEZE] = "unsqueeze", [NODE_EXPAND] = "expand",
      [NODE_PERMUTE] = "permute",     [NODE_SLICE] = "slice",
      [NODE_SELECT] = "select",       [NODE_DIAGONAL] = "diagonal",
      [NODE_UNFOLD] = "unfold",       [NODE_AS_STRIDED] = "as_strided",
      [NODE_WRITE] = "write",         [NODE_CONSTANT] = "constant",
      [NODE_IOTA] = "iota",           [NODE_CAT] = "cat",
      [NODE_REMAP] = "remap",         [NODE_GATHER] = "gather",
      [NODE_REDUCE] = "reduce",       [NODE_MATMUL] = "matmul",
      [NODE_SCATTER] = "scatter",     [NODE_SCAN] = "scan"};
  return node->kind == NODE_POINTWISE ? function_rows[node->function].name : names[node->kind];
}

void add_number(Text *text, sw_dtype dtype, Number number) {
  if (dtype_is_real(dtype))
    text_printf(text, "%.*g", dtype == SW_F64 ? 17 : 9, number.real);
  else
    text_printf(text, "%" PRId64, number.integer);
}

static void add_axes(Text *text, const Node *node) {
  int64_t axes[MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < node->layout.rank; axis++)
    if (node->kind == NODE_PERMUTE || has(node->axes, axis))
      axes[count++] = node->kind == NODE_PERMUTE ? node->order[axis] : axis;
  text_add_list(text, axes, count);
}

static void add_arguments(Text *text, const Node *node) {
  static const char *const edges[] = {"wrapped", "clamped", "reflected"};
  const NodeKind kind = node->kind;
  const bool steps = kind == NODE_SLICE || kind == NODE_IOTA || kind == NODE_REMAP;
  const bool starts = steps || kind == NODE_SELECT || kind == NODE_DIAGONAL;
  if (kind == NODE_UNSQUEEZE || kind == NODE_CAT || kind == NODE_GATHER || kind == NODE_UNFOLD ||
      kind == NODE_SCATTER || kind == NODE_SCAN || (starts && kind != NODE_IOTA))
    text_printf(text, " on axis %d", node->axis);
  if (kind == NODE_DIAGONAL) text_printf(text, " and %d", node->other_axis);
  if (starts) text_printf(text, " from %" PRId64, node->start);
  if (steps || kind == NODE_UNFOLD) text_printf(text, " by %" PRId64, node->step);
  if (kind == NODE_REMAP) text_printf(text, ", %s", edges[node->edge]);
  if (kind == NODE_REDUCE) text_printf(text, " by %s over ", function_rows[node->function].name);
  if (kind == NODE_SCATTER) text_printf(text, " by %s", function_rows[node->function].name);
  if (kind == NODE_PERMUTE) text_add(text, " to ");
  if (kind == NODE_REDUCE || kind == NODE_PERMUTE) add_axes(text, node);
  if (kind != NODE_CONSTANT) return;
  text_add(text, " ");
  add_number(text, node->dtype, node->constant);
}

void dump_graph(const Dump *dump) {
  Text *text = dump->text;
  EACH (node, dump->graph->nodes) {
    const Layout *layout = &node->layout;
    text_printf(text, "%%%d %s = %s", (int)(node - dump->graph->nodes.items), node->name,
                primitive_name(node));
    for (int at = 0; at < node->operand_count; at++)
      text_printf(text, "%s %%%d", at ? "," : "", node->operands[at]);
    add_arguments(text, node);
    text_printf(text, ": %s", dtype_name(node->dtype));
    text_add_list(text, layout->shape, layout->rank);
    if (layout->rank) {
      text_add(text, ", strides ");
      text_add_list(text, layout->strides, layout->rank);
    }
    if (layout->offset) text_printf(text, ", offset %" PRId64, layout->offset);
    if (node_is_view(node)) text_printf(text, ", in the storage of %%%d", node->base);
    text_add(text, "\n");
  }
  text_add(text, "outputs");
  EACH (output, dump->graph->outputs)
    text_printf(text, "%s %%%d", output == dump->graph->outputs.items ? "" : ",", *output);
  text_add(text, "\n");
}
