// The graph's meaning in tokens, a node at a time, from the definitions in ir/graph/graph.h.
#include "base/integer.h"
#include "eager/arithmetic.h"
#include "tokens.h"

#include <string.h>

Token token_of_input(int node, int64_t element) {
  return token_join((Token)node + 2, (Token)element + 2);
}

enum { NUMBER_MARK = 0xC0FFEE };

Token token_of_number(sw_dtype dtype, Number number) {
  const sw_dtype word = dtype_is_real(dtype) ? SW_F32 : SW_I32;
  uint32_t bits;
  number_store(word, &bits, number_cast(word, dtype, number));
  if (number_load(word, &bits).integer != number.integer)
    return token_join(2 + dtype, scramble((Token)number.integer) | 2);
  return (Token)NUMBER_MARK << 40 | (Token)dtype << 32 | bits;
}

static bool number_in(Token token, sw_dtype wanted, Number *number) {
  const sw_dtype dtype = (sw_dtype)(token >> 32 & 0xff);
  if (token >> 40 != NUMBER_MARK || (int)dtype >= DTYPE_COUNT) return false;
  *number = number_cast(
      wanted, dtype,
      number_load(dtype_is_real(dtype) ? SW_F32 : SW_I32, &(uint32_t){(uint32_t)token}));
  return true;
}

int64_t token_index(Token token) {
  Number number;
  if (number_in(token, SW_I64, &number)) return number.integer;
  return (int64_t)(token >> 8 & ((1u << token % 12) - 1)) - (token % 97 == 0);
}

Token token_of_iota(const Node *node, int64_t along) {
  return token_of_number(
      SW_I64, (Number){(int64_t)((Token)node->start + (Token)node->step * (Token)along)});
}

static bool work_out(const Node *node, const Token *operands, int count, Token *token) {
  const bool chooses = node->function == FUNCTION_WHERE;
  Number x[3] = {0};
  for (int at = 0; at < count; at++)
    if (!number_in(operands[at], chooses && !at ? SW_BOOL : node->computing, &x[at])) return false;
  const Number result =
      chooses ? x[x->integer ? 1 : 2] : arithmetic_apply(node->function, node->computing, x);
  const sw_dtype given =
      function_rows[node->function].traits & GIVES_BOOL ? SW_BOOL : node->computing;
  *token = token_of_number(node->dtype, number_cast(node->dtype, given, result));
  return true;
}

Token token_of_node(const Node *node, const Token *operands, int count) {
  if (node->kind == NODE_CONSTANT) return token_of_number(node->dtype, node->constant);
  Token token;
  if (node->kind == NODE_POINTWISE && work_out(node, operands, count, &token)) return token;
  token = scramble(2) + (node->kind << 24 | node->function << 16 | node->dtype);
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

// A position that is out of range counts as 0.
static int64_t element_at(const Graph *graph, const Node *node, const int64_t *at) {
  const Layout *layout = &node->layout;
  int64_t element = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->shape[axis] > 1) element += at[axis] * layout->strides[axis];
  while (node->displaced_by) {
    const Node *taker = &graph->nodes.items[node->displaced_by];
    const int64_t position = token_index(token_of_input(taker->operands[1], 0));
    node = &graph->nodes.items[taker->operands[0]];
    if (position >= 0 && position < node_positions(graph, taker))
      element += position * node->layout.strides[taker->axis];
  }
  return element;
}

static Token read_operand(const Reference *reference, int which, const int64_t *at) {
  const Node *operand = operand_of(reference, which);
  return reference_at(reference->graph, &reference->cells, operand->base,
                      element_at(reference->graph, operand, at));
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
  if (reference->node->kind == NODE_SCAN) {
    for (int64_t along = 0; along <= at[reference->node->axis]; along++)
      total = token_add(total, read_along(reference, 0, along));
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
  case NODE_IOTA: return token_of_iota(node, reference->at[0]);
  case NODE_SCAN:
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

static void scatter_point(Reference *reference) {
  const Node *node = reference->node, *destination = operand_of(reference, 0);
  int64_t at[MAX_RANK];
  memcpy(at, reference->at, sizeof at);
  for (int which = SCATTER_FIRST_INDEX, axis = node->axis; which < node->operand_count;
       which++, axis++) {
    at[axis] = token_index(read_operand(reference, which, reference->at));
    if (at[axis] < 0 || at[axis] >= destination->layout.shape[axis]) return;
  }
  const Token token = token_scatter(read_operand(reference, 0, at), node->function,
                                    read_operand(reference, 1, reference->at));
  cells_add(&reference->cells, (Place){node->base, element_at(reference->graph, destination, at)})
      ->token = token;
}

static void set_element(Reference *reference) {
  const Token token = evaluate(reference);
  const Place place = {reference->node->base,
                       element_at(reference->graph, reference->node, reference->at)};
  cells_add(&reference->cells, place)->token = token;
}

Cells reference_run(Arena *arena, const Graph *graph) {
  Reference reference = {graph, {.arena = arena}, NULL, {0}};
  EACH (node, graph->nodes) {
    if (node->kind < NODE_WRITE || !layout_count(&node->layout)) continue;
    reference.node = node;
    do (node->kind == NODE_SCATTER ? scatter_point : set_element)(&reference);
    while (advance(&node->layout, reference.at, ~(Mask)0));
  }
  return reference.cells;
}
