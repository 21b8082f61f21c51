#include "lower/arithmetic.h"

#include "lower/form.h"

#include <math.h>

static const Value *operand_of(const Body *body, const Value *value, int which) {
  return &body->values.items[value->operands[which].value];
}

// Whether an operand loses nothing in the node's own narrow dtype.
static bool fits_narrow(const Graph *graph, const Node *node, const Value *operand) {
  const Node *source = &graph->nodes.items[operand->node];
  if (source->dtype == node->dtype) return true;
  if (operand->kind != VALUE_COMPUTE || source->kind != NODE_CONSTANT) return false;
  const Number narrowed = number_cast(node->dtype, source->dtype, source->constant);
  return narrowed.integer == number_cast(SW_F32, source->dtype, source->constant).integer;
}

bool is_real_power_of_two(double number) {
  int exponent;
  return fabs(frexp(number, &exponent)) == 0.5;
}

static bool is_constant_power_of_two(const Graph *graph, const Value *value) {
  const Node *node = &graph->nodes.items[value->node];
  return value->kind == VALUE_COMPUTE && node->kind == NODE_CONSTANT &&
         is_real_power_of_two(number_cast(SW_F32, node->dtype, node->constant).real);
}

bool takes_few_means(const Graph *graph, const Body *body) {
  enum { FEW = 6 };
  int count = 0;
  EACH (value, body->values) {
    const Node *node = &graph->nodes.items[value->node];
    if (value->kind != VALUE_COMPUTE || node->kind != NODE_POINTWISE ||
        node->function != FUNCTION_DIV)
      continue;
    const Value *divisor = operand_of(body, value, 1);
    count += graph->nodes.items[divisor->node].kind == NODE_CONSTANT &&
             !is_constant_power_of_two(graph, divisor);
  }
  return body->whole && count <= FEW;
}

Spelling choose_spelling(const Graph *graph, const Body *body, const Value *value) {
  const Node *node = &graph->nodes.items[value->node];
  Spelling spelling = {node->function, node->computing};
  if (node->computing != SW_F32) return spelling;
  bool narrow = function_rows[node->function].traits & HAS_NARROW &&
                (node->dtype == SW_F16 || node->dtype == SW_BF16);
  for (int at = 0; narrow && at < value->operand_count; at++)
    narrow = fits_narrow(graph, node, operand_of(body, value, at));
  if (narrow) spelling.dtype = node->dtype;
  if (node->function != FUNCTION_DIV) return spelling;

  // The quotient has every digit, and the divisor lacks some.
  const Value *divisor = operand_of(body, value, 1);
  const Mask all = bit(body->digit_count) - 1;
  if (form_digits(&body->atoms, value->element) == all &&
      form_digits(&body->atoms, divisor->element) != all &&
      !is_constant_power_of_two(graph, divisor))
    spelling.function = FUNCTION_SHARED_DIV;
  return spelling;
}

double pointwise_instructions(const Graph *graph, const Body *body, const Value *value) {
  const Node *node = &graph->nodes.items[value->node];
  const Spelling spelling = choose_spelling(graph, body, value);
  const int own = function_rows[spelling.function].instructions;
  if (spelling.dtype != node->computing) return own / 2.0;
  if (node->function == FUNCTION_WHERE || node->function == FUNCTION_REINTERPRET) return own;
  double instructions =
      own * (dtype_size(node->computing) == 8 ? 3 : 1) + (node->dtype != node->computing) / 2.0;
  for (int at = 0; at < value->operand_count; at++) {
    const Node *source = &graph->nodes.items[operand_of(body, value, at)->node];
    if (at == 1 && spelling.function == FUNCTION_DIV &&
        is_constant_power_of_two(graph, operand_of(body, value, at)))
      instructions -= own - 1;
    instructions += source->dtype != node->computing && source->kind != NODE_CONSTANT;
  }
  return instructions;
}
