#include "lower/layout/choose.h"

#include "lower/layout/weigh.h"

static LayoutChoice choice_for(const Graph *graph, const Storages *storages, const int *values,
                               int index) {
  const Node *node = &graph->nodes.items[index], *base = &graph->nodes.items[node->base];
  const Storage *storage = &storages->of[node->base];
  const int value = values[deciding_variable(graph, node->base)];
  LayoutChoice choice = {ROLE_VIEW, node->layout, node->kind == NODE_CALL ? value : -1,
                         .written = storage->written};
  if (base->name != node->name) return choice; // the nodes of one entry share the pointer
  choice.role = storage->pinned ? ROLE_PINNED : storage->stored ? ROLE_STORED : ROLE_FUSED;
  if (storage->pinned || !value) return choice;
  if (node->kind == NODE_CALL)
    memcpy(choice.layout.strides, node->variants->items[value].results[node->start].items,
           (size_t)node->layout.rank * sizeof(int64_t));
  else
    choice.layout = arrangement_layout(arrangement_at(storages, node->base, value), &node->layout);
  return choice;
}

LayoutChoice *choose_layouts(Arena *arena, const Description *description,
                             const Resolver *resolved) {
  const Graph *graph = &resolved->graph;
  const Storages storages = find_storages(arena, description, resolved);
  const Weights weights = weigh_layouts(arena, graph, &storages);
  const Objective *objective = &weights.objective;
  const int *values = objective_minimise(arena, objective);

  const int *zeros = NEW(arena, int, graph->nodes.count);
  double *saved = NEW(arena, double, graph->nodes.count);
  for (int at = 0; at < objective->factors.count; at++) {
    const Factor *factor = &objective->factors.items[at];
    saved[weights.payers.items[at]] +=
        *factor_cell(objective, factor, zeros) - *factor_cell(objective, factor, values);
  }
  LayoutChoice *choices = NEW(arena, LayoutChoice, description->entries.count);
  for (int entry = 0, node = 0; entry < description->entries.count; entry++) {
    const int last = resolved->values.items[entry];
    choices[entry] = choice_for(graph, &storages, values, last);
    while (node <= last) choices[entry].saved_bytes += saved[node++];
  }
  return choices;
}
