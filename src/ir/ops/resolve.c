#include "ir/ops/resolve.h"

#include "base/text.h"
#include "ir/ops/axis_names.h"
#include "ir/ops/expand.h"
#include "ir/ops/expansion.h"

static void check_expectation(Expansion *e, const Node *node) {
  const sw_dtype dtype = (sw_dtype)choice_argument(e, KEY_EXPECT_DTYPE, (int)node->dtype);
  if (dtype != node->dtype)
    refuse_as(e, SW_LAYOUT_MISMATCH, KEY_EXPECT_DTYPE, "`%s` is %s, but %s is expected", node->name,
              dtype_name(node->dtype), dtype_name(dtype));
  for (Keyword key = KEY_EXPECT_SHAPE; key <= KEY_EXPECT_OFFSET; key++) {
    if (!has_argument(e, key)) continue;
    Layout expected = node->layout;
    if (key == KEY_EXPECT_SHAPE) {
      expected = shape_argument(e, key);
      if (layout_same_shape(&expected, &node->layout)) continue;
    }
    if (key == KEY_EXPECT_STRIDES) strides_argument(e, key, &expected);
    if (key == KEY_EXPECT_OFFSET) expected.offset = integer_argument(e, key, 0);
    if (layout_same(&expected, &node->layout)) continue;
    const char *subject = arena_printf(e->arena, "`%s`", node->name);
    require(e, layout_expect(subject, &expected, &node->layout, e->error), key);
  }
}

static void add_entry(Expansion *e) {
  Resolver *resolver = e->resolver;
  // Some may be of an entry that was undone.
  while (resolver->twins.count && resolver->twins.items[resolver->twins.count - 1].node >= e->first)
    resolver->twins.count--;
  const int value = e->entry->op->expand(e), base = node_of(e, value)->base;
  bool writes = false;
  for (int node = e->first; node <= value; node++) writes |= node_is_write(node_of(e, node));
  if (writes) update_twins(e, base);
  Node *nodes = resolver->graph.nodes.items;
  check_expectation(e, &nodes[value]);
  PUSH(e->arena, resolver->values, value);
  nodes[value].named = true;
}

sw_status resolver_add(Resolver *resolver, const Entry *entry, const Placement *placement,
                       Error *error) {
  Expansion e = {.resolver = resolver,
                 .arena = resolver->arena,
                 .entry = entry,
                 .placement = placement,
                 .first = resolver->graph.nodes.count,
                 .error = error};
  return expansion_run(&e, add_entry);
}

static const int64_t *declared_sizes(Arena *arena, const Description *description) {
  int64_t *sizes = NEW(arena, int64_t, description->dims.count);
  for (int at = 0; at < description->dims.count; at++) sizes[at] = description->dims.items[at].size;
  return sizes;
}

static sw_status refuse_calls(const Description *description, Error *error) {
  EACH (entry, description->entries)
    if (op_is_opaque(entry->op))
      return fail_at(error, SW_INVALID_GRAPH, entry->name, entry->position,
                     "`%s` is a call, which only its front end can run. Choose this graph's "
                     "layouts, and compile the parts between its calls",
                     entry->name);
  return SW_OK;
}

// A plan tells its caller where each output lies.
static sw_status add_output(Resolver *resolver, const Output *output, Error *error) {
  const int value = resolver->values.items[output->entry];
  const Node *node = &resolver->graph.nodes.items[value];
  if (node->displaced_by)
    return fail_at(error, SW_INVALID_GRAPH, node->name, output->position,
                   "the output `%s` is a view at a position that only a launch gives; return its "
                   "`clone`, or the tensor that it is a view of",
                   node->name);
  PUSH(resolver->arena, resolver->graph.outputs, value);
  return SW_OK;
}

sw_status graph_resolve(Arena *arena, const Description *description, const Overrides *overrides,
                        Graph *graph, Error *error) {
  TRY(refuse_calls(description, error));
  const Overrides given = overrides ? *overrides : (Overrides){0};
  const Entry *entries = description->entries.items;
  const int count = description->entries.count;
  Resolver resolver = {.arena = arena,
                       .sizes = given.sizes ? given.sizes : declared_sizes(arena, description)};
  // Nodes are large, so room for most graphs is made at once.
  resolver.graph.nodes.capacity = count + count / 2 + 4;
  resolver.graph.nodes.items = NEW(arena, Node, resolver.graph.nodes.capacity);
  resolver.values.items = NEW(arena, int, count);
  resolver.values.capacity = count;

  // The builder lets inputs come between nodes. Each value still goes in its entry's place.
  for (int at = 0; at < description->inputs.count; at++) {
    resolver.values.count = description->inputs.items[at];
    TRY(resolver_add(&resolver, &entries[resolver.values.count],
                     given.placements ? &given.placements[at] : NULL, error));
  }
  for (int at = 0; at < count; at++) {
    resolver.values.count = at;
    if (entries[at].op != &input_op) TRY(resolver_add(&resolver, &entries[at], NULL, error));
  }
  EACH (output, description->outputs) TRY(add_output(&resolver, output, error));
  name_axes(arena, description, resolver.values.items, &resolver.graph);
  *graph = resolver.graph;
  return SW_OK;
}
