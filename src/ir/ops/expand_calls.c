// Ops that the front end runs itself. A graph knows only their layouts, and what each costs.
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

#include "base/text.h"

static const CallStrides *evaluate(Expansion *e, const StatedStridesVector *list) {
  CallStrides *evaluated = NEW(e->arena, CallStrides, list->count);
  for (int at = 0; at < list->count; at++) {
    const StatedStrides *stated = &list->items[at];
    if (!stated->terms) continue;
    int64_t *strides = NEW(e->arena, int64_t, stated->count);
    for (int axis = 0; axis < stated->count; axis++)
      strides[axis] = size_add(e, literal_of(e, &stated->terms[axis]).number.integer, 0);
    evaluated[at] = (CallStrides){stated->count, strides};
  }
  return evaluated;
}

static Layout with_strides(Expansion *e, const char *subject, Layout layout, CallStrides strides) {
  if (!strides.items)
    refuse(e, KEY_VARIANTS, "%s needs strides: only an operand may have `any`", subject);
  if (strides.rank != layout.rank)
    refuse(e, KEY_VARIANTS, "%s has the shape %s, so it cannot have the strides %s", subject,
           show_list(e, layout.shape, layout.rank), show_list(e, strides.items, strides.rank));
  memcpy(layout.strides, strides.items, (size_t)layout.rank * sizeof *layout.strides);
  return layout;
}

// What `restride` asks, since one may have to make this layout.
static void require_storable(Expansion *e, const char *subject, const Layout *layout) {
  int64_t reach = 0;
  for (int axis = 0; axis < layout->rank; axis++) {
    if (layout->strides[axis] < 0) refuse(e, KEY_VARIANTS, "%s has a negative stride", subject);
    reach = size_add(e, reach, size_multiply(e, layout->shape[axis], layout->strides[axis]));
  }
  if (reach >= MAX_BYTES)
    refuse_as(e, SW_LIMIT, KEY_VARIANTS, "%s would need a storage of 2^62 bytes", subject);
  require_no_overlap(e, KEY_VARIANTS, subject, layout);
}

static CallVariant check_variant(Expansion *e, const Attribute *variants, int number) {
  const StatedVariant *stated = &variants->variants[number];
  const int results = variants->variants->results.count;
  if (stated->operands.count != e->entry->operand_count)
    refuse(e, KEY_VARIANTS, "variant %d lists %d operands, and the call has %d", number,
           stated->operands.count, e->entry->operand_count);
  if (!results) refuse(e, KEY_VARIANTS, "variant 0 lists no result");
  if (stated->results.count != results)
    refuse(e, KEY_VARIANTS, "variant %d lists %d results, and variant 0 lists %d", number,
           stated->results.count, results);
  const Literal cost = literal_of(e, &stated->cost);
  const CallVariant variant = {evaluate(e, &stated->operands), evaluate(e, &stated->results),
                               results, number_cast(SW_F64, cost.dtype, cost.number).real};
  if (!(variant.cost >= 0 && variant.cost < (double)MAX_BYTES))
    refuse(e, KEY_VARIANTS, "the cost of variant %d must be from 0 to 2^62 bytes", number);

  for (int at = 0; at < e->entry->operand_count; at++) {
    if (!variant.operands[at].items) continue;
    const char *subject = arena_printf(e->arena, "operand %d of variant %d", at, number);
    const Layout *present = layout_of(e, operand(e, at));
    const Layout wanted = with_strides(e, subject, *present, variant.operands[at]);
    if (!layout_same(&wanted, present)) require_storable(e, subject, &wanted);
  }
  return variant;
}

static int emit_result(Expansion *e, const CallVariants *variants, int index, const int *operands) {
  Node node = {.kind = NODE_CALL,
               .dtype = (sw_dtype)choice_argument(e, KEY_DTYPE, 0),
               .layout = shape_argument(e, KEY_SHAPE),
               .start = index,
               .variants = variants};
  require_countable(e, &node.layout, node.dtype);
  // Backward, so that the first variant's layout is the one that stays.
  for (int number = variants->count - 1; number >= 0; number--) {
    const char *subject = arena_printf(e->arena, "result %d of variant %d", index, number);
    node.layout = with_strides(e, subject, node.layout, variants->items[number].results[index]);
    require_storable(e, subject, &node.layout);
  }
  return emit_base(e, node, operands, e->entry->operand_count);
}

int expand_call(Expansion *e) {
  int *operands = NEW(e->arena, int, e->entry->operand_count);
  for (int at = 0; at < e->entry->operand_count; at++) operands[at] = operand(e, at);
  const Attribute *stated = entry_attribute(e->entry, KEY_VARIANTS);
  CallVariants *variants = NEW(e->arena, CallVariants, 1);
  for (int number = 0; number < stated->count; number++)
    PUSH(e->arena, *variants, check_variant(e, stated, number));
  return emit_result(e, variants, 0, operands);
}

int expand_result(Expansion *e) {
  const int call = operand(e, 0);
  const Node *node = node_of(e, call);
  if (node->kind != NODE_CALL || node->start)
    refuse(e, KEY_NONE, "result takes a call, and %s is a `%s`", show(e, call), node->op);
  const int64_t index = integer_argument(e, KEY_INDEX, 0);
  const int count = node->variants->items->result_count;
  if (index < 1 || index >= count)
    refuse(e, KEY_INDEX,
           "`%s` is its own result 0, and its variants list %d more, so `index` cannot be %" PRId64,
           node->name, count - 1, index);
  return emit_result(e, node->variants, (int)index, &call);
}
