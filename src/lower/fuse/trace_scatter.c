// Traces the store of a scatter, whose address is data.
#include "lower/fuse/tracer.h"

void trace_scatter(Tracer *tracer, Store *store) {
  const Node *node = &tracer->nodes[store->node];
  const Layout *destination = operand_layout(tracer, node, 0);
  store->function = node->function;
  for (int which = 1; which < node->operand_count; which++) {
    const int value = read_operand(tracer, store->node, which, store->coordinates).value;
    // Its store has to run once for each point, so no digit may count terms.
    if (!require_unreduced(tracer, value, "a reduction or a scan that a scatter reads")) return;
    if (which < SCATTER_FIRST_INDEX) {
      store->value = value;
      continue;
    }
    const int axis = node->axis + which - SCATTER_FIRST_INDEX;
    const int index = checked_index(tracer, value, destination->shape[axis]);
    PUSH(tracer->arena, store->indices, index);
    if (destination->shape[axis] > 1)
      store->element =
          form_add_term(tracer->arena, store->element, index, destination->strides[axis]);
  }
}
