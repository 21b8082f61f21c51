#include "lower/layout/weigh.h"

#include "base/integer.h"

// A launch lasts as long as a copy takes to move this much.
static const double LAUNCH_BYTES = 6e6;
// A kernel pays these shares of a tensor's bytes, to turn it in shared memory, or only to jump
// between its rows.
static const double TRANSPOSING_SHARE = 0.25, REORDERING_SHARE = 1.0 / 64;
// So that nothing changes without a gain.
static const double CHANGE_BYTES = 1.0 / 1024;

typedef struct {
  Arena *arena;
  const Graph *graph;
  const Storages *storages;
  Weights weights;
  int *values; // of the setting that is being weighed
} Scales;

int deciding_variable(const Graph *graph, int base) {
  return graph->nodes.items[base].kind == NODE_CALL ? call_of(graph, base) : base;
}

Arrangement arrangement_at(const Storages *storages, int base, int value) {
  const Storage *storage = &storages->of[base];
  return storage->arrangements.items[storage->pinned ? 0 : value];
}

static Arrangement arrangement_now(const Scales *scales, int base) {
  return arrangement_at(scales->storages, base,
                        scales->values[deciding_variable(scales->graph, base)]);
}

// A kernel that does nothing but change a layout.
static double copy_cost(const Node *node) {
  return 2.0 * (double)layout_count(&node->layout) * dtype_size(node->dtype) + LAUNCH_BYTES;
}

// Each of these gives one term of the whole, at the present setting.
typedef double Term(const Scales *scales, int node, int which);

static double link_cost(const Scales *scales, int reader, int which) {
  const Link *link = &scales->storages->links.items[which];
  const Route from = arrangement_route(arrangement_now(scales, link->bases[0]), &link->views[0]);
  const Route to = arrangement_route(arrangement_now(scales, link->bases[1]), &link->views[1]);
  if (routes_same(&from, &to)) return 0;
  const Node *nodes = scales->graph->nodes.items;
  const int64_t size =
      minimum(dtype_size(nodes[link->bases[0]].dtype), dtype_size(nodes[reader].dtype));
  return (double)(layout_count(link->views) * size) *
         (routes_start_alike(&from, &to) ? REORDERING_SHARE : TRANSPOSING_SHARE);
}

static double operand_cost(const Scales *scales, int call, int which) {
  const Node *node = &scales->graph->nodes.items[call];
  const Node *read = &scales->graph->nodes.items[node->operands[which]];
  const int64_t *wanted = node->variants->items[scales->values[call]].operands[which].items;
  if (!wanted || arrangement_gives(arrangement_now(scales, read->base), &read->layout, wanted))
    return 0;
  return copy_cost(read);
}

static double own_cost(const Scales *scales, int base, int unused) {
  (void)unused;
  const Node *node = &scales->graph->nodes.items[base];
  const int value = scales->values[deciding_variable(scales->graph, base)];
  if (node->kind != NODE_CALL) return value ? CHANGE_BYTES : 0;
  const CallVariant *variant = &node->variants->items[value];
  const bool goes_back = scales->storages->of[base].pinned &&
                         !arrangement_gives(arrangement_now(scales, base), &node->layout,
                                            variant->results[node->start].items);
  return (is_call(node) ? variant->cost : 0) + (goes_back ? copy_cost(node) : 0);
}

// Tabulates a term of `payer` that depends on how its own storage and `other` are arranged.
static void add_term(Scales *scales, Term *term, int payer, int which, int other) {
  Objective *objective = &scales->weights.objective;
  const int first = deciding_variable(scales->graph, scales->graph->nodes.items[payer].base);
  const int second = deciding_variable(scales->graph, other);
  const Factor factor = objective_add(scales->arena, objective, first, second);
  PUSH(scales->arena, scales->weights.payers, payer);
  const int *sizes = objective->sizes.items;
  for (int setting = 0; setting < sizes[first] * sizes[second]; setting++) {
    scales->values[second] = setting / sizes[first];
    scales->values[first] = setting % sizes[first];
    *factor_cell(objective, &factor, scales->values) = term(scales, payer, which);
  }
}

Weights weigh_layouts(Arena *arena, const Graph *graph, const Storages *storages) {
  Scales scales = {arena, graph, storages, .values = NEW(arena, int, graph->nodes.count)};
  const Node *nodes = graph->nodes.items;
  for (int index = 0; index < graph->nodes.count; index++) {
    const bool decides = nodes[index].base == index && deciding_variable(graph, index) == index;
    PUSH(arena, scales.weights.objective.sizes,
         decides ? storages->of[index].arrangements.count : 1);
  }
  for (int index = 0; index < graph->nodes.count; index++) {
    const Node *node = &nodes[index];
    if (!node_is_view(node)) add_term(&scales, own_cost, index, 0, index);
    for (int at = 0; is_call(node) && at < node->operand_count; at++)
      add_term(&scales, operand_cost, index, at, nodes[node->operands[at]].base);
  }
  for (int at = 0; at < storages->links.count; at++) {
    const Link *link = &storages->links.items[at];
    add_term(&scales, link_cost, link->reader, at, link->bases[0]);
  }
  return scales.weights;
}
