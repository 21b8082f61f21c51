#include "lower/layout/storages.h"

#include "base/equation.h"
#include "base/integer.h"

// Real models offer two or three. The limit keeps the solver's tables small where one offers more.
enum { MAX_ARRANGEMENTS = 6 };

typedef struct {
  int base;
  Arrangement arrangement;
} Offer;

typedef struct {
  Arena *arena;
  const Node *nodes;
  int node_count;
  Storages storages;
  VECTOR(Offer) offers; // in the order that they were taken, and so are passed on
} Finder;

static Storage *storage_of(const Finder *finder, int node) {
  return &finder->storages.of[finder->nodes[node].base];
}

// ---- What may not change ----

// A layout that a call accepts, and that no copy could be given.
static bool cannot_be_copied(const Layout *present, const int64_t *wanted) {
  bool backward = false;
  for (int axis = 0; wanted && axis < present->rank; axis++) backward |= wanted[axis] < 0;
  return wanted && layout_count(present) &&
         (backward || equation_collide(present->shape, wanted, present->rank, NULL));
}

static void pin_for_node(const Finder *finder, int index) {
  const Node *node = &finder->nodes[index];
  Storage *own = storage_of(finder, index);
  own->written |= node_is_write(node);
  own->pinned |= node->kind == NODE_INPUT || node->kind == NODE_AS_STRIDED || node_is_write(node) ||
                 node->displaced_by || node->kind == NODE_MATMUL;
  for (int at = 0; at < node->operand_count; at++) {
    Storage *read = storage_of(finder, node->operands[at]);
    read->pinned |= node->kind == NODE_MATMUL;
    if (!is_call(node)) continue;
    EACH (variant, *node->variants)
      read->pinned |=
          cannot_be_copied(&finder->nodes[node->operands[at]].layout, variant->operands[at].items);
  }
}

static void pin(const Finder *finder, const Description *description, const int *values) {
  for (int index = 0; index < finder->node_count; index++) pin_for_node(finder, index);
  EACH (output, description->outputs) storage_of(finder, values[output->entry])->pinned = true;
  for (int at = 0; at < description->entries.count; at++) {
    const Entry *entry = &description->entries.items[at];
    storage_of(finder, values[at])->pinned |=
        entry_attribute(entry, KEY_EXPECT_STRIDES) || entry_attribute(entry, KEY_EXPECT_OFFSET);
  }
}

// ---- What reaches memory ----

// Each node is computed for the first call that needs it, and is stored if it is read after that.
static void find_stored(const Finder *finder) {
  int *needed_at = NEW(finder->arena, int, finder->node_count);
  for (int index = 0; index < finder->node_count; index++) needed_at[index] = finder->node_count;
  for (int index = finder->node_count - 1; index >= 0; index--) {
    const Node *node = &finder->nodes[index];
    if (node->kind == NODE_CALL) needed_at[index] = index;
    for (const int *read = node->operands; read < node->operands + node->operand_count; read++)
      needed_at[*read] = (int)minimum(needed_at[*read], needed_at[index]);
  }
  for (int index = 0; index < finder->node_count; index++) {
    const Node *node = &finder->nodes[index];
    finder->storages.of[index].stored |= node->kind == NODE_CALL;
    for (const int *read = node->operands; read < node->operands + node->operand_count; read++)
      storage_of(finder, *read)->stored |=
          node->kind == NODE_CALL || needed_at[finder->nodes[*read].base] != needed_at[index];
  }
}

// ---- Links ----

static void add_link(Finder *finder, int reader, int operand) {
  const Node *node = &finder->nodes[reader], *read = &finder->nodes[operand];
  Link link = {reader, {read->base, node->base}, {{.rank = node->layout.rank}, node->layout}};
  const int missing = node->layout.rank - read->layout.rank;
  for (int axis = 0; axis < node->layout.rank; axis++) {
    const int64_t stride = axis < missing ? 0 : read->layout.strides[axis - missing];
    link.views[0].strides[axis] = stride;
    link.views[0].shape[axis] = link.views[1].shape[axis] =
        stride ? minimum(read->layout.shape[axis - missing], node->layout.shape[axis]) : 1;
  }
  if (layout_count(link.views) < 2) return;
  const int index = PUSH(finder->arena, finder->storages.links, link);
  for (int side = 0; side < 2; side++)
    PUSH(finder->arena, finder->storages.of[link.bases[side]].links, index);
}

static void find_links(Finder *finder) {
  for (int index = 0; index < finder->node_count; index++) {
    const Node *node = &finder->nodes[index];
    if (node_is_write(node)) add_link(finder, index, node->operands[1]);
    if (node_is_view(node) || node->kind == NODE_CALL || node->kind == NODE_MATMUL) continue;
    for (int at = 0; at < node->operand_count; at++) add_link(finder, index, node->operands[at]);
  }
}

// ---- Arrangements ----

static void offer(Finder *finder, int base, Arrangement arrangement) {
  Storage *storage = &finder->storages.of[base];
  if (storage->pinned || finder->nodes[base].kind == NODE_CALL ||
      storage->arrangements.count == MAX_ARRANGEMENTS)
    return;
  EACH (known, storage->arrangements)
    if (arrangement_same(*known, arrangement)) return;
  PUSH(finder->arena, storage->arrangements, arrangement);
  PUSH(finder->arena, finder->offers, (Offer){base, arrangement});
}

// Offers each neighbour the arrangement that would spare their kernel a transposition, and so on.
static void spread(Finder *finder) {
  for (int next = 0; next < finder->offers.count; next++) {
    const Offer taken = finder->offers.items[next];
    EACH (index, finder->storages.of[taken.base].links) {
      const Link *link = &finder->storages.links.items[*index];
      const int far = link->bases[0] == taken.base, base = link->bases[far];
      const Route route = arrangement_route(taken.arrangement, &link->views[!far]);
      offer(
          finder, base,
          arrangement_along(finder->arena, &link->views[far], &route, finder->nodes[base].storage));
    }
  }
  finder->offers.count = 0;
}

static void offer_variant(Finder *finder, int index, const CallVariant *variant) {
  const Node *node = &finder->nodes[index];
  Storage *storage = &finder->storages.of[index];
  if (variant != node->variants->items) {
    const Arrangement made = arrangement_giving(finder->arena, &node->layout,
                                                variant->results[node->start].items, node->storage);
    PUSH(finder->arena, storage->arrangements, made);
    if (!storage->pinned) PUSH(finder->arena, finder->offers, (Offer){index, made});
  }
  for (int at = 0; is_call(node) && at < node->operand_count; at++) {
    const Node *read = &finder->nodes[node->operands[at]];
    if (variant->operands[at].items)
      offer(finder, read->base,
            arrangement_giving(finder->arena, &read->layout, variant->operands[at].items,
                               finder->nodes[read->base].storage));
  }
}

static void find_arrangements(Finder *finder) {
  Storage *storages = finder->storages.of;
  for (int index = 0; index < finder->node_count; index++)
    if (!node_is_view(&finder->nodes[index]))
      PUSH(finder->arena, storages[index].arrangements,
           arrangement_present(finder->arena, finder->nodes[index].storage));

  // What the calls ask for matters most, so it is offered while there is still room.
  for (int index = 0; index < finder->node_count; index++)
    if (finder->nodes[index].kind == NODE_CALL)
      EACH (variant, *finder->nodes[index].variants) offer_variant(finder, index, variant);
  spread(finder);
  for (int index = 0; index < finder->node_count; index++)
    if (storages[index].pinned || finder->nodes[index].kind == NODE_CALL)
      PUSH(finder->arena, finder->offers, (Offer){index, storages[index].arrangements.items[0]});
  spread(finder);
}

Storages find_storages(Arena *arena, const Description *description, const Resolver *resolved) {
  const Graph *graph = &resolved->graph;
  Finder finder = {arena, graph->nodes.items, graph->nodes.count,
                   .storages.of = NEW(arena, Storage, graph->nodes.count)};
  pin(&finder, description, resolved->values.items);
  find_stored(&finder);
  find_links(&finder);
  find_arrangements(&finder);
  return finder.storages;
}
