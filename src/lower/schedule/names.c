// An axis is called by the named size that the graph gives it, as in `H`, or else by its number, as
// in `dim2`. The threads along it are then `H_thread` or `dim2_thread`.
#include "base/table.h"
#include "base/text.h"
#include "lower/schedule/builder.h"

// The axis of the node that the digit runs along, or NULL if there is none.
static const char *axis_of(Arena *arena, const Node *node, const Form *coordinates, int digit) {
  for (int axis = 0; axis < node->layout.rank; axis++) {
    if (!form_coefficient(coordinates[axis], digit)) continue;
    if (node->axis_names && node->axis_names[axis]) return node->axis_names[axis];
    return arena_printf(arena, "dim%d", axis);
  }
  return NULL;
}

// A digit that no store runs along numbers the terms of a reduction.
static const char *digit_name(const Builder *builder, int digit) {
  const Node *nodes = builder->problem->setting.graph->nodes.items;
  const Body *body = &builder->nest->body;
  const char *name = NULL;
  EACH (store, body->stores) {
    if (!store->coordinates) return arena_printf(builder->arena, "dim%d", digit);
    if (!name) name = axis_of(builder->arena, &nodes[store->node], store->coordinates, digit);
  }
  EACH (value, body->values) {
    if (name || value->kind != VALUE_REDUCE) continue;
    if (body->values.items[value->operands->value].node == value->node) return "partial";
    const Node *operand = &nodes[nodes[value->node].operands[0]];
    name = axis_of(builder->arena, operand, value->operands->coordinates, digit);
  }
  return name ? name : "term";
}

// A loop over several axes is called by the slowest and the fastest of them.
static const char *loop_name(const Builder *builder, const Loop *loop) {
  const Term *fastest = loop->digits.terms, *slowest = fastest;
  for (const Term *term = fastest; term < loop->digits.terms + loop->digits.count; term++) {
    if (term->coefficient < fastest->coefficient) fastest = term;
    if (term->coefficient > slowest->coefficient) slowest = term;
  }
  const char *first = digit_name(builder, slowest->atom),
             *last = digit_name(builder, fastest->atom);
  return strcmp(first, last) ? arena_printf(builder->arena, "%s_to_%s", first, last) : first;
}

void name_parts(const Builder *builder) {
  static const char *const roles[] = {[PART_BLOCK] = "block",
                                      [PART_THREAD] = "thread",
                                      [PART_UNROLLED] = "unroll",
                                      [PART_SERIAL] = "turn"};
  Arena *arena = builder->arena;
  Nest *nest = builder->nest;
  EACH (loop, nest->loops) loop->name = loop_name(builder, loop);
  Table uses = {0};
  EACH (part, nest->parts) {
    const char *name =
        arena_printf(arena, "%s_%s", nest->loops.items[part->loop].name, roles[part->role]);
    const int earlier = table_find(&uses, name, strlen(name)) + 1;
    table_set(arena, &uses, name, strlen(name), earlier);
    part->name = earlier ? arena_printf(arena, "%s%d", name, earlier + 1) : name;
  }
}
