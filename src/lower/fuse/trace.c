#include "lower/fuse/trace.h"

#include "base/integer.h"
#include "lower/fuse/known.h"
#include "lower/fuse/tracer.h"

enum {
  // Operands in one body. It bounds code size, recursion and the number of kernel parameters.
  BUDGET = MAX_KERNEL_BUFFERS - MAX_MEMBERS - 4,
  MAX_EVALUATIONS = 4, // of one node, at different indices
  MAX_FUSIONS = 3,     // into temporaries, of a node that takes more than
  CHEAP_OPERANDS = 12, // this many operands to compute
  // Of a coordinate. NVRTC's time grows with it: 16 nested remainders cost nothing, 24 take 8 s.
  MAX_EXPANSION = 1 << 15
};

static int add_value(Tracer *tracer, Value value) {
  if (stopped(tracer)) return -1;
  const NodeKind kind = tracer->nodes[value.node].kind;
  Mask digits = kind == NODE_CONSTANT && value.kind == VALUE_COMPUTE
                    ? 0
                    : form_digits(&tracer->body->atoms, value.element);
  bool reduced = value.kind == VALUE_REDUCE;
  for (int at = 0; at < value.operand_count; at++)
    reduced |= tracer->reduced.items[value.operands[at].value];
  PUSH(tracer->arena, tracer->digits, digits);
  PUSH(tracer->arena, tracer->reduced, reduced);
  return PUSH(tracer->arena, tracer->body->values, value);
}

static bool is_member(const Tracer *tracer, int node) {
  for (int at = 0; at < tracer->domain->member_count; at++)
    if (tracer->domain->members[at].node == node && !tracer->domain->members[at].partial)
      return true;
  return false;
}

static int compute(Tracer *tracer, int index, const Form *coordinates, Form element);

int load_element(Tracer *tracer, int version, int buffer, Form element) {
  const Body *body = tracer->body;
  for (int at = 0; at < body->values.count; at++) {
    const Value *value = &body->values.items[at];
    if (value->node == version && value->kind <= VALUE_SCALAR && value->buffer == buffer &&
        form_equal(value->element, element))
      return at;
  }
  const ValueKind kind = tracer->nodes[version].scalar ? VALUE_SCALAR : VALUE_LOAD;
  return add_value(tracer,
                   (Value){.kind = kind, .node = version, .element = element, .buffer = buffer});
}

int checked_index(Tracer *tracer, int value, int64_t size) {
  Atom atom = {.kind = ATOM_DATA, .source = value, .size = size};
  atom.facts.digits = tracer->digits.items[value];
  atom.facts.reads_data = tracer->body->values.items[value].kind != VALUE_SCALAR;
  return index_atom(&tracer->algebra, atom);
}

// Where a view's element lies in its storage. Each position on the way to the view moves it.
static Form place_of(Tracer *tracer, const Node *view, const Form *coordinates) {
  Form element = index_element(&tracer->algebra, &view->layout, coordinates);
  for (int at = view->displaced_by; at && !stopped(tracer);) {
    const Node *taker = &tracer->nodes[at], *from = &tracer->nodes[taker->operands[0]];
    const int64_t count = node_positions(tracer->fuser->graph, taker);
    const int input = taker->operands[1];
    at = from->displaced_by;
    if (count == 1) continue;
    const int value =
        load_element(tracer, input, fuser_buffer(tracer->fuser, input), form_constant(0));
    element = form_add_term(tracer->arena, element, checked_index(tracer, value, count),
                            from->layout.strides[taker->axis]);
  }
  return element;
}

// Whether a node is better stored, since fusing it has put a division into the address of a large
// load. Those are the values from `first` on.
static bool tangles_loads(Tracer *tracer, const Node *node, Form element, const Form *coordinates,
                          int first) {
  enum { LARGE = 1 << 18 };
  const Body *body = tracer->body;
  if (stopped(tracer) || !form_is_linear(&body->atoms, element) || is_member(tracer, node->base))
    return false;
  bool divides = false;
  for (int axis = 0; axis < node->layout.rank; axis++)
    divides |= !form_is_linear(&body->atoms, coordinates[axis]);
  int64_t largest = 0;
  for (const Value *value = body->values.items + first;
       divides && value < body->values.items + body->values.count; value++)
    if (value->kind == VALUE_LOAD && !form_is_linear(&body->atoms, value->element))
      largest = maximum(largest, tracer->fuser->buffers.items[value->buffer].extent);
  return largest && departs(tracer->fuser->departing, DEPART_STORE, largest >= LARGE);
}

// An element of a version that is not read from memory. Without `coordinates`, it finds them.
static int fuse_element(Tracer *tracer, int base, Form element, const Form *coordinates) {
  const Node *node = &tracer->nodes[base];
  int evaluations = 0;
  for (int at = 0; at < tracer->body->values.count; at++) {
    const Value *value = &tracer->body->values.items[at];
    if (value->node != base || value->kind <= VALUE_SCALAR || value->partial) continue;
    if (form_equal(value->element, element)) return at;
    evaluations++;
  }
  if (node->operand_count && evaluations >= MAX_EVALUATIONS)
    return ask_to_store(tracer, base, "needed at too many different indices");
  if (!coordinates) coordinates = index_coordinates(&tracer->algebra, &node->layout, element);
  if (!coordinates) return ask_to_store(tracer, base, "a view may reach the gaps in its layout");
  for (int axis = 0; axis < node->layout.rank && node->operand_count; axis++)
    if (form_expansion(&tracer->body->atoms, coordinates[axis]) > MAX_EXPANSION)
      return ask_to_store(tracer, base, "its reader's indices would nest too deeply");
  const int spent = tracer->spent, first = tracer->body->values.count;
  const int value = compute(tracer, base, coordinates, element);
  if (tangles_loads(tracer, node, element, coordinates, first))
    return ask_to_store(tracer, base, "its reader's addresses would need a division");
  // Else each stored link of a chain would compute the whole chain beneath it again.
  if (tracer->fuser->states[base].fusions >= MAX_FUSIONS &&
      tracer->spent - spent > CHEAP_OPERANDS && tracer->domain->member_count == 1)
    return ask_to_store(tracer, base, "too many kernels would each compute it again");
  return value;
}

// Whether the value being traced feeds a product, which would repeat its work for every term.
static bool under_product(const Tracer *tracer) {
  for (const Frame *frame = tracer->frame; frame; frame = frame->parent)
    if (tracer->nodes[frame->node].kind == NODE_MATMUL) return true;
  return false;
}

// The value that this body has just written to that element, or -1.
static int just_written(const Tracer *tracer, int write, Form element) {
  EACH (store, tracer->body->stores)
    if (store->node == write && form_equal(store->element, element)) return store->value;
  return -1;
}

Operand read_operand(Tracer *tracer, int reader, int which, const Form *coordinates) {
  Operand operand = {-1, coordinates};
  if (stopped(tracer)) return operand;
  Fuser *fuser = tracer->fuser;
  const Node *view = &tracer->nodes[tracer->nodes[reader].operands[which]];
  const Node *base = &tracer->nodes[view->base];
  const int version = fuser->states[reader].versions[which];
  const Form element = place_of(tracer, view, coordinates);
  if (version != view->base && (operand.value = just_written(tracer, version, element)) >= 0)
    return operand;
  const NodeState *state = &fuser->states[version];
  const bool copies = base->kind == NODE_POINTWISE && base->function == FUNCTION_COPY;
  const bool passes_on =
      state->superseded && !state->needed && !state->only_loaded && !under_product(tracer);
  const Layout *written = &tracer->nodes[version].layout;
  if (passes_on && version != view->base && same_elements(&tracer->nodes[version], view))
    operand.value = fuse_element(tracer, version, element, coordinates);
  else if (passes_on && layout_count(written) == base->storage && !written->offset)
    operand.value = fuse_element(tracer, version, element, NULL);
  else if (base->kind == NODE_INPUT || version != view->base ||
           (state->stored && !is_member(tracer, version) &&
            (state->only_loaded || !may_finish(tracer, version, element))))
    operand.value = load_element(tracer, version, fuser_buffer(fuser, view->base), element);
  else if (base->operand_count && !copies && under_product(tracer))
    ask_to_store(tracer, version, "an operand of a matrix product");
  else
    operand.value = fuse_element(tracer, version, element, NULL);
  return operand;
}

static void trace_pointwise(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  for (int which = 0; which < node->operand_count; which++) {
    const Layout *layout = operand_layout(tracer, node, which);
    Form *coordinates = NEW(tracer->arena, Form, layout->rank);
    for (int axis = 0; axis < layout->rank; axis++)
      if (layout->shape[axis] != 1)
        coordinates[axis] = value->coordinates[axis + node->layout.rank - layout->rank];
    value->operands[which] = read_operand(tracer, value->node, which, coordinates);
  }
}

static void trace_remap(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  const Form moved = form_add(tracer->arena, form_constant(node->start), node->step,
                              value->coordinates[node->axis]);
  const int64_t size = operand_layout(tracer, node, 0)->shape[node->axis];
  const Form along = index_edge(&tracer->algebra, moved, node->edge, size);
  value->operands[0] = read_operand(tracer, value->node, 0, with_axis(tracer, value, along));
}

// The reduction that a value depends on.
static int find_reduction(const Tracer *tracer, int index) {
  const Value *value = &tracer->body->values.items[index];
  for (int at = 0; value->kind != VALUE_REDUCE; at++)
    if (tracer->reduced.items[value->operands[at].value])
      return find_reduction(tracer, value->operands[at].value);
  return value->node;
}

bool require_unreduced(Tracer *tracer, int value, const char *reason) {
  if (!stopped(tracer) && tracer->reduced.items[value])
    ask_to_store(tracer, find_reduction(tracer, value), reason);
  return !stopped(tracer);
}

static void trace_gather(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  const Operand index = value->operands[1] =
      read_operand(tracer, value->node, 1, value->coordinates);
  if (stopped(tracer)) return;
  const int64_t size = operand_layout(tracer, node, 0)->shape[node->axis];
  const Known *known = tracer->fuser->options->effort == EFFORT_UNFUSED
                           ? NULL
                           : know_value(&tracer->algebra, tracer->nodes, tracer->body, index.value);
  const Range range = known ? form_range(&tracer->body->atoms, known->numerator) : (Range){-1, -1};
  if (known && range.low >= 0 && range.high < size) {
    value->known_index = index.value;
    value->operand_count = 1;
    value->operands[0] =
        read_operand(tracer, value->node, 0, with_axis(tracer, value, known->numerator));
    return;
  }
  if (!require_unreduced(tracer, index.value, "a reduction that gives an index")) return;
  const Form along = size == 1
                         ? form_constant(0)
                         : form_term(tracer->arena, checked_index(tracer, index.value, size), 1);
  value->operands[0] = read_operand(tracer, value->node, 0, with_axis(tracer, value, along));
}

// Stores the deepest node on the way here that accounts for half of the budget, so that both bodies
// get about as much.
static int over_budget(Tracer *tracer, const Frame *frame) {
  while (frame->spent > BUDGET / 2 && frame->parent && frame->parent->parent) frame = frame->parent;
  return ask_to_store(tracer, frame->node, "its reader would be too large for one kernel");
}

static int compute(Tracer *tracer, int index, const Form *coordinates, Form element) {
  const Node *node = &tracer->nodes[index];
  Value value = {.kind = VALUE_COMPUTE,
                 .node = index,
                 .element = element,
                 .coordinates = coordinates,
                 .first = node->kind == NODE_WRITE,
                 .operand_count = node->operand_count - (node->kind == NODE_WRITE)};
  if (node->kind == NODE_CAT && !stopped(tracer)) narrow_cat(tracer, &value);
  if (stopped(tracer)) return -1;

  const Frame frame = {tracer->frame, index, tracer->spent};
  for (int at = 0; at < value.operand_count; at++)
    tracer->spent += tracer->nodes[node->operands[value.first + at]].kind != NODE_CONSTANT;
  if (tracer->spent > BUDGET && node->operand_count) return over_budget(tracer, &frame);

  value.operands = NEW(tracer->arena, Operand, value.operand_count);
  tracer->frame = &frame;
  switch (node->kind) {
  case NODE_WRITE: value.operands[0] = read_operand(tracer, index, 1, coordinates); break;
  case NODE_POINTWISE: trace_pointwise(tracer, &value); break;
  case NODE_CAT: trace_cat(tracer, &value); break;
  case NODE_REMAP: trace_remap(tracer, &value); break;
  case NODE_GATHER: trace_gather(tracer, &value); break;
  case NODE_SCAN: trace_scan(tracer, &value); break;
  case NODE_REDUCE:
  case NODE_MATMUL: trace_reduction(tracer, &value); break;
  default: break;
  }
  tracer->frame = frame.parent;
  return add_value(tracer, value);
}

static bool takes_columns(const Domain *domain) { return domain->member_count > MAX_MEMBERS; }

static void trace_member(Tracer *tracer, const Member *member) {
  Fuser *fuser = tracer->fuser;
  const Node *node = &tracer->nodes[member->node];
  tracer->member = member;
  Store store = {.node = member->node};
  store.buffer =
      member->partial ? fuser->states[member->node].partials : fuser_buffer(fuser, node->base);
  store.coordinates = domain_coordinates(tracer->arena, tracer->domain, member, node->layout.rank);
  store.element = place_of(tracer, node, store.coordinates);
  if (node_is_write(node)) {
    const Frame frame = {NULL, member->node, 0};
    tracer->frame = &frame;
    if (node->kind == NODE_SCATTER)
      trace_scatter(tracer, &store);
    else
      store.value = read_operand(tracer, member->node, 1, store.coordinates).value;
    tracer->frame = NULL;
  } else if (!member->partial && !takes_columns(tracer->domain) &&
             tracer->domain->member_count > 1 && layout_count(&node->layout) == node->storage) {
    store.value = fuse_element(tracer, member->node, store.element, NULL);
  } else {
    store.value = compute(tracer, member->node, store.coordinates, store.element);
  }
  PUSH(tracer->arena, tracer->body->stores, store);
}

Traced trace(Fuser *fuser, Domain *domain, bool may_cut) {
  for (;;) {
    const Arena before = *fuser->arena;
    Body *body = domain_empty_body(fuser->arena, domain);
    // One digit is kept spare, for the terms of a reduction. Those of a scan stay one digit.
    Mask splittable = body->digit_count < MAX_DIGITS - 1 ? bit(body->digit_count) - 1 : 0;
    if (domain->scans) splittable &= ~body->whole;
    Tracer tracer = {
        .fuser = fuser,
        .arena = fuser->arena,
        .nodes = fuser->graph->nodes.items,
        .domain = domain,
        .body = body,
        .algebra = {.arena = fuser->arena, .atoms = &body->atoms, .splittable = splittable},
        .may_cut = may_cut,
        .result = {.body = body}};
    for (int at = 0; at < domain->member_count && !stopped(&tracer); at++)
      trace_member(&tracer, &domain->members[at]);
    if (!stopped(&tracer)) return tracer.result;
    arena_rewind(fuser->arena, &before);
    if (tracer.result.outcome != TRACE_DONE) return tracer.result;
    if (!tracer.refined)
      domain_split(domain, tracer.algebra.split_digit, tracer.algebra.split_size);
  }
}
