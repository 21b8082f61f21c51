// The graph's meaning in tokens, a node at a time, from the definitions in ir/graph/graph.h.
#include "base/integer.h"
#include "tokens.h"

#include <string.h>

Token token_of_input(int node, int64_t element) {
  return token_join((Token)node + 2, (Token)element + 2);
}

Token token_of_node(const Node *node, const Token *operands, int count) {
  const Token salt = node->kind == NODE_CONSTANT ? (Token)node->constant.integer : 0;
  Token token = scramble(salt + 2) + (node->kind << 24 | node->function << 16 | node->dtype);
  for (int at = 0; at < count; at++) token = token_join(token, operands[at]);
  return token;
}

Cell *cells_find(const Cells *cells, Place place) {
  const int found = table_find(&cells->index, &place, sizeof place);
  return found < 0 ? NULL : &cells->cells.items[found];
}

Cell *cells_add(Cells *cells, Place place) {
  Cell *cell = cells_find(cells, place);
  if (cell) return cell;
  const int added = PUSH(cells->arena, cells->cells, (Cell){place, .step = -1});
  table_set(cells->arena, &cells->index, &place, sizeof place, added);
  return &cells->cells.items[added];
}

Token reference_at(const Graph *graph, const Cells *cells, int base, int64_t element) {
  const Cell *cell = cells_find(cells, (Place){base, element});
  if (cell) return cell->token;
  return graph->nodes.items[base].kind == NODE_INPUT ? token_of_input(base, element) : ZERO;
}

typedef struct {
  const Graph *graph;
  Cells cells;
  const Node *node;
  int64_t at[MAX_RANK];
} Reference;

static const Node *operand_of(const Reference *reference, int which) {
  return &reference->graph->nodes.items[reference->node->operands[which]];
}

static int64_t element_at(const Layout *layout, const int64_t *at) {
  int64_t element = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->shape[axis] > 1) element += at[axis] * layout->strides[axis];
  return element;
}

static Token read_operand(const Reference *reference, int which, const int64_t *at) {
  const Node *operand = operand_of(reference, which);
  return reference_at(reference->graph, &reference->cells, operand->base,
                      element_at(&operand->layout, at));
}

static Token read_along(const Reference *reference, int which, int64_t along) {
  int64_t at[MAX_RANK];
  memcpy(at, reference->at, sizeof at);
  at[reference->node->axis] = along;
  return read_operand(reference, which, at);
}

// Steps the coordinates on `axes`. Returns false after the last.
static bool advance(const Layout *layout, int64_t *at, Mask axes) {
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    if (!has(axes, axis)) continue;
    if (++at[axis] < layout->shape[axis]) return true;
    at[axis] = 0;
  }
  return false;
}

static Token add_terms(const Reference *reference) {
  const Layout *layout = &operand_of(reference, 0)->layout;
  int64_t at[MAX_RANK];
  memcpy(at, reference->at, sizeof at);
  Token total = ZERO;
  if (reference->node->kind == NODE_REDUCE) {
    do total = token_add(total, read_operand(reference, 0, at));
    while (advance(layout, at, reference->node->axes));
    return total;
  }
  for (int64_t term = 0; term < layout->shape[2]; term++)
    total =
        token_add(total, token_join(read_operand(reference, 0, (int64_t[]){at[0], at[1], term}),
                                    read_operand(reference, 1, (int64_t[]){at[0], term, at[2]})));
  return total;
}

static Token move_element(const Reference *reference) {
  const Node *node = reference->node;
  int64_t along = reference->at[node->axis];
  const int64_t size = operand_of(reference, 0)->layout.shape[node->axis];
  if (node->kind == NODE_GATHER) {
    along = token_index(read_operand(reference, 1, reference->at));
    return along >= 0 && along < size ? read_along(reference, 0, along) : ZERO;
  }
  if (node->kind == NODE_CAT) {
    int which = 0;
    while (along >= operand_of(reference, which)->layout.shape[node->axis])
      along -= operand_of(reference, which++)->layout.shape[node->axis];
    return read_along(reference, which, along);
  }
  along = node->start + node->step * along;
  if (node->edge == EDGE_WRAP) along = floor_modulo(along, size);
  if (along < 0) along = node->edge == EDGE_CLAMP ? 0 : -along;
  if (along >= size) along = node->edge == EDGE_CLAMP ? size - 1 : 2 * (size - 1) - along;
  return read_along(reference, 0, along);
}

static Token evaluate(const Reference *reference) {
  const Node *node = reference->node;
  Token operands[3] = {0};
  switch (node->kind) {
  case NODE_WRITE: return read_operand(reference, 1, reference->at);
  case NODE_CONSTANT: return token_of_node(node, NULL, 0);
  case NODE_IOTA: return token_of_node(node, &(Token){(Token)reference->at[0] + 2}, 1);
  case NODE_REDUCE:
  case NODE_MATMUL: return token_of_node(node, &(Token){add_terms(reference)}, 1);
  case NODE_POINTWISE:
    for (int which = 0; which < node->operand_count; which++)
      operands[which] = read_operand(reference, which,
                                     reference->at + node->layout.rank -
                                         operand_of(reference, which)->layout.rank);
    return token_of_node(node, operands, node->operand_count);
  default: return move_element(reference);
  }
}

Cells reference_run(Arena *arena, const Graph *graph) {
  Reference reference = {graph, {.arena = arena}, NULL, {0}};
  EACH (node, graph->nodes) {
    if (node->kind < NODE_WRITE || !layout_count(&node->layout)) continue;
    reference.node = node;
    do {
      const Token token = evaluate(&reference);
      const Place place = {node->base, element_at(&node->layout, reference.at)};
      cells_add(&reference.cells, place)->token = token;
    } while (advance(&node->layout, reference.at, ~(Mask)0));
  }
  return reference.cells;
}
