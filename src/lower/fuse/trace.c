#include "lower/fuse/trace.h"

#include "base/integer.h"
#include "lower/fuse/reduction.h"
#include "lower/index.h"

enum {
  // Operands in one body. It bounds code size, recursion and the number of kernel parameters.
  BUDGET = MAX_KERNEL_BUFFERS - MAX_MEMBERS - 4,
  MAX_EVALUATIONS = 4, // of one node, at different indices
  MAX_CHOICES = 16,    // operands of a cat that one body chooses between
  MAX_FUSIONS = 3,     // into temporaries, of a node that takes more than
  CHEAP_OPERANDS = 12, // this many operands to compute
  // Of a coordinate. NVRTC's time grows with it: 16 nested remainders cost nothing, 24 take 8 s.
  MAX_EXPANSION = 1 << 15,
  SECTOR_BYTES = 32
};

// A node whose operands are being traced.
typedef struct Frame {
  const struct Frame *parent;
  int node, spent;
} Frame;

typedef struct {
  Fuser *fuser;
  Arena *arena;
  const Node *nodes;
  Domain *domain;
  Body *body;
  Algebra algebra;
  bool may_cut, refined;
  Traced result;
  const Frame *frame;
  int spent;
  VECTOR(Mask) digits;  // that each value depends on
  VECTOR(bool) reduced; // whether each value depends on a reduction
} Tracer;

// Once anything is asked for, the body will be thrown away, and tracing only unwinds.
static bool stopped(const Tracer *tracer) {
  return tracer->result.outcome != TRACE_DONE || tracer->refined || tracer->algebra.split_size;
}

static int ask_to_store(Tracer *tracer, int node, const char *reason) {
  if (!stopped(tracer))
    tracer->result = (Traced){.outcome = TRACE_STORE, .node = node, .reason = reason};
  return -1;
}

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
    if (tracer->domain->members[at].node == node) return true;
  return false;
}

static int compute(Tracer *tracer, int index, const Form *coordinates, Form element);

static int load(Tracer *tracer, int version, int buffer, Form element) {
  const Body *body = tracer->body;
  for (int at = 0; at < body->values.count; at++) {
    const Value *value = &body->values.items[at];
    if (value->node == version && value->kind <= VALUE_SCALAR &&
        form_equal(value->element, element))
      return at;
  }
  const ValueKind kind = tracer->nodes[version].scalar ? VALUE_SCALAR : VALUE_LOAD;
  return add_value(tracer,
                   (Value){.kind = kind, .node = version, .element = element, .buffer = buffer});
}

// An element of a base that is not read from memory.
static int fuse_element(Tracer *tracer, int base, Form element) {
  const Node *node = &tracer->nodes[base];
  int evaluations = 0;
  for (int at = 0; at < tracer->body->values.count; at++) {
    const Value *value = &tracer->body->values.items[at];
    if (value->node != base || value->kind <= VALUE_SCALAR) continue;
    if (form_equal(value->element, element)) return at;
    evaluations++;
  }
  if (node->operand_count && evaluations >= MAX_EVALUATIONS)
    return ask_to_store(tracer, base, "needed at too many different indices");
  const Form *coordinates = index_coordinates(&tracer->algebra, &node->layout, element);
  if (!coordinates) return ask_to_store(tracer, base, "a view may reach the gaps in its layout");
  for (int axis = 0; axis < node->layout.rank && node->operand_count; axis++)
    if (form_expansion(&tracer->body->atoms, coordinates[axis]) > MAX_EXPANSION)
      return ask_to_store(tracer, base, "its reader's indices would nest too deeply");
  const int spent = tracer->spent, value = compute(tracer, base, coordinates, element);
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

static Operand read_operand(Tracer *tracer, int reader, int which, const Form *coordinates) {
  Operand operand = {-1, coordinates};
  if (stopped(tracer)) return operand;
  Fuser *fuser = tracer->fuser;
  const Node *view = &tracer->nodes[tracer->nodes[reader].operands[which]];
  const Node *base = &tracer->nodes[view->base];
  const int version = fuser->states[reader].versions[which];
  const Form element = index_element(&tracer->algebra, &view->layout, coordinates);
  if (version != view->base && (operand.value = just_written(tracer, version, element)) >= 0)
    return operand;
  const bool copies = base->kind == NODE_POINTWISE && base->function == FUNCTION_COPY;
  if (base->kind == NODE_INPUT || version != view->base ||
      (fuser->states[version].stored && !is_member(tracer, version)))
    operand.value = load(tracer, version, fuser_buffer(fuser, view->base), element);
  else if (base->operand_count && !copies && under_product(tracer))
    ask_to_store(tracer, version, "an operand of a matrix product");
  else
    operand.value = fuse_element(tracer, version, element);
  return operand;
}

static const Layout *operand_layout(const Tracer *tracer, const Node *node, int which) {
  return &tracer->nodes[node->operands[which]].layout;
}

// The value's coordinates, but for the one on its node's axis.
static const Form *with_axis(Tracer *tracer, const Value *value, Form along) {
  const Node *node = &tracer->nodes[value->node];
  Form *coordinates = COPY(tracer->arena, Form, value->coordinates, node->layout.rank);
  coordinates[node->axis] = along;
  return coordinates;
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

static void trace_gather(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  const Operand index = value->operands[1] =
      read_operand(tracer, value->node, 1, value->coordinates);
  if (stopped(tracer)) return;
  if (tracer->reduced.items[index.value]) {
    ask_to_store(tracer, find_reduction(tracer, index.value), "a reduction that gives an index");
    return;
  }
  Atom atom = {.kind = ATOM_DATA,
               .source = index.value,
               .size = operand_layout(tracer, node, 0)->shape[node->axis]};
  atom.facts.digits = tracer->digits.items[index.value];
  const Form along = atom.size == 1
                         ? form_constant(0)
                         : form_term(tracer->arena, index_atom(&tracer->algebra, atom), 1);
  value->operands[0] = read_operand(tracer, value->node, 0, with_axis(tracer, value, along));
}

// ---- Concatenation ----

// The operand that holds `coordinate`.
static int region_of(const int64_t *starts, int count, int64_t coordinate) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = (low + high) / 2;
    *(starts[middle] <= coordinate ? &low : &high) = middle;
  }
  return low;
}

// Finds the value of one digit at which `along` crosses `boundary`, whatever the other digits are.
static bool find_cut(const Tracer *tracer, Form along, int64_t boundary, Traced *cut) {
  const Body *body = tracer->body;
  const Range range = form_range(&body->atoms, along);
  for (int at = 0; at < along.count; at++) {
    const Term term = along.terms[at];
    if (term.atom >= body->digit_count || has(body->reducing, term.atom)) continue;
    const int64_t step = magnitude(term.coefficient), top = atom_top(&body->atoms, term.atom);
    const int64_t others = range.high - range.low - step * top;
    const int64_t below = ceiling_divide(boundary - range.low, step);
    if (below > top || range.low + (below - 1) * step + others >= boundary) continue;
    *cut = (Traced){.outcome = TRACE_CUT,
                    .digit = term.atom,
                    .at = term.coefficient > 0 ? below : top + 1 - below};
    return true;
  }
  return false;
}

// Whether its rows are whole sectors, or so long that the partial ones at their ends matter little.
static bool region_is_wide(int64_t bytes) {
  return bytes >= (bytes % SECTOR_BYTES ? 16 : 2) * SECTOR_BYTES;
}

// Narrow regions are better chosen per element.
static bool cut_is_wide(const Tracer *tracer, const Traced *cut) {
  const Member *member = tracer->domain->members;
  const Node *node = &tracer->nodes[member->node];
  const int64_t stride =
      member->weight[cut->digit] * node->layout.strides[member->axis[cut->digit]];
  const int64_t bytes = magnitude(stride) * dtype_size(node->dtype);
  return region_is_wide(bytes * cut->at) &&
         region_is_wide(bytes * (tracer->domain->sizes[cut->digit] - cut->at));
}

// Settles which operands the cat can reach here, or asks for a domain in which they are fewer.
static void narrow_cat(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  const int64_t *starts = tracer->fuser->states[value->node].starts;
  const Form along = value->coordinates[node->axis];
  const Range range = form_range(&tracer->body->atoms, along);
  value->first = region_of(starts, node->operand_count, range.low);
  value->operand_count = region_of(starts, node->operand_count, range.high) - value->first + 1;
  value->starts = starts + value->first;
  if (value->operand_count == 1) return;

  int real = 0;
  for (int at = 0; at < value->operand_count && real < 2; at++)
    real += tracer->nodes[node->operands[value->first + at]].kind != NODE_CONSTANT;
  // Padding on an outer axis costs nothing to choose per element, and keeps the output in one
  // piece.
  const bool pads_outside = real < 2 && node->axis < node->layout.rank - 1;
  const bool many = value->operand_count > MAX_CHOICES;
  const bool root = !tracer->frame && tracer->domain->member_count == 1;
  Traced cut;
  if ((tracer->may_cut || (root && many)) &&
      find_cut(tracer, along, value->starts[value->operand_count / 2], &cut) &&
      (many || (!pads_outside && cut_is_wide(tracer, &cut))))
    tracer->result = cut;
  else if (many)
    ask_to_store(tracer, value->node, "a cat of too many operands to choose between");
}

// An operand that is not chosen is still read, at a coordinate wrapped into its range. So no load
// needs a condition, and where regions have one size the wrap is only a split of digits.
static void trace_cat(Tracer *tracer, Value *value) {
  const Node *node = &tracer->nodes[value->node];
  for (int at = 0; at < value->operand_count; at++) {
    const int which = value->first + at;
    const Form shifted = form_shift(value->coordinates[node->axis], -value->starts[at]);
    const Form along = index_edge(&tracer->algebra, shifted, EDGE_WRAP,
                                  operand_layout(tracer, node, which)->shape[node->axis]);
    value->operands[at] = read_operand(tracer, value->node, which, with_axis(tracer, value, along));
  }
}

// ---- Reductions ----

// Makes the domain's reducing digits those of this value. Returns false if tracing has to stop.
static bool claim_reducing_digits(Tracer *tracer, const Value *value, int64_t terms, bool root) {
  Domain *domain = tracer->domain;
  const Node *node = &tracer->nodes[value->node];
  const Mask unused =
      (bit(domain->digit_count) - 1) & ~form_digits(&tracer->body->atoms, value->element);
  bool linear = true;
  for (int axis = 0; axis < node->layout.rank; axis++)
    linear &= form_is_linear(&tracer->body->atoms, value->coordinates[axis]);
  const bool fits = unused ? domain_points(domain, unused) == terms : !tracer->body->reducing;
  const bool normalises = unused && domain->members->weight[next_bit(unused, 0)];
  if (node->kind == NODE_MATMUL && tracer->fuser->options->blas && dtype_is_real(node->dtype))
    ask_to_store(tracer, value->node, "the result of a cuBLAS call");
  else if (!linear || !fits || (tracer->body->reducing && tracer->body->reducing != unused) ||
           (normalises && node->kind == NODE_MATMUL))
    ask_to_store(tracer, value->node, "a reduction that its reader cannot keep in registers");
  else if (!root && domain->members->partial)
    ask_to_store(tracer, value->node, "a reduction that a long one needs whole");
  else if (!root && reduction_takes_two_passes(tracer->fuser->graph, node, normalises))
    ask_to_store(tracer, value->node, "a long reduction");
  else if (!tracer->body->reducing) {
    domain_reduce(domain, unused, terms);
    tracer->refined = true;
  }
  return !stopped(tracer);
}

static void trace_reduction(Tracer *tracer, Value *value) {
  Arena *arena = tracer->arena;
  const Node *node = &tracer->nodes[value->node];
  const bool root = !tracer->frame->parent && tracer->domain->member_count == 1;
  const int64_t terms = reduction_terms(tracer->fuser->graph, node);
  Form term = form_constant(0);
  if (terms > 1) {
    if (!claim_reducing_digits(tracer, value, terms, root)) return;
    value->kind = VALUE_REDUCE;
    EACH_BIT (digit, tracer->body->reducing)
      term = form_add_term(arena, term, digit, tracer->domain->term_weight[digit]);
  }

  if (node->kind == NODE_MATMUL) {
    const Form *at = value->coordinates;
    const Form left[] = {at[0], at[1], term}, right[] = {at[0], term, at[2]};
    value->operands[0] = read_operand(tracer, value->node, 0, COPY(arena, Form, left, 3));
    value->operands[1] = read_operand(tracer, value->node, 1, COPY(arena, Form, right, 3));
  } else {
    const Layout *layout = operand_layout(tracer, node, 0);
    Form *coordinates = COPY(arena, Form, value->coordinates, layout->rank);
    int64_t inside = terms;
    EACH_BIT (axis, node->axes) {
      inside /= layout->shape[axis];
      const Division division = index_divide(&tracer->algebra, term, inside);
      coordinates[axis] = division.quotient;
      term = division.remainder;
    }
    value->operands[0] = read_operand(tracer, value->node, 0, coordinates);
  }
}

// ---- Nodes and members ----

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
                 .operand_count = node->operand_count};
  if (node->kind == NODE_CAT && !stopped(tracer)) narrow_cat(tracer, &value);
  if (stopped(tracer)) return -1;

  const Frame frame = {tracer->frame, index, tracer->spent};
  for (int at = 0; at < value.operand_count; at++)
    tracer->spent += tracer->nodes[node->operands[value.first + at]].kind != NODE_CONSTANT;
  if (tracer->spent > BUDGET && node->operand_count) return over_budget(tracer, &frame);

  value.operands = NEW(tracer->arena, Operand, value.operand_count);
  tracer->frame = &frame;
  switch (node->kind) {
  case NODE_POINTWISE: trace_pointwise(tracer, &value); break;
  case NODE_CAT: trace_cat(tracer, &value); break;
  case NODE_REMAP: trace_remap(tracer, &value); break;
  case NODE_GATHER: trace_gather(tracer, &value); break;
  case NODE_REDUCE:
  case NODE_MATMUL: trace_reduction(tracer, &value); break;
  default: break;
  }
  tracer->frame = frame.parent;
  return add_value(tracer, value);
}

static void trace_member(Tracer *tracer, const Member *member) {
  Fuser *fuser = tracer->fuser;
  const Node *node = &tracer->nodes[member->node];
  Store store = {.node = member->node, .partial = member->partial};
  store.buffer =
      store.partial ? fuser->states[member->node].partials : fuser_buffer(fuser, node->base);
  store.coordinates = domain_coordinates(tracer->arena, tracer->domain, member, node->layout.rank);
  store.element = index_element(&tracer->algebra, &node->layout, store.coordinates);
  if (node->kind == NODE_WRITE) {
    const Frame frame = {NULL, member->node, 0};
    tracer->frame = &frame;
    store.value = read_operand(tracer, member->node, 1, store.coordinates).value;
    tracer->frame = NULL;
  } else if (tracer->domain->member_count > 1 && layout_count(&node->layout) == node->storage) {
    store.value = fuse_element(tracer, member->node, store.element);
  } else {
    store.value = compute(tracer, member->node, store.coordinates, store.element);
  }
  PUSH(tracer->arena, tracer->body->stores, store);
}

Traced trace(Fuser *fuser, Domain *domain, bool may_cut) {
  for (;;) {
    const Arena before = *fuser->arena;
    Body *body = domain_empty_body(fuser->arena, domain);
    // One digit is kept spare, for the terms of a reduction.
    const int splittable = body->digit_count < MAX_DIGITS - 1 ? body->digit_count : 0;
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
