// Traces reductions and products: whole in one body, or as a first or a second pass. Scans too.
#include "lower/fuse/reduction.h"
#include "lower/fuse/tracer.h"

static Mask unused_digits(const Tracer *tracer, Form element) {
  return (bit(tracer->domain->digit_count) - 1) & ~form_digits(&tracer->body->atoms, element);
}

bool may_finish(Tracer *tracer, int index, Form element) {
  const Domain *domain = tracer->domain;
  const Mask whole = tracer->body->whole;
  if (tracer->fuser->states[index].total) index = tracer->fuser->states[index].total;
  return (domain->finishes ? domain->finished == index : !whole) && domain->member_count == 1 &&
         !tracer->body->partial && unused_digits(tracer, element) == whole &&
         form_is_linear(&tracer->body->atoms, element) &&
         plan_reduction(tracer->fuser, index).two_passes;
}

// Makes some of the domain's digits the terms of this value. Returns false if tracing has to stop.
static bool claim_digits(Tracer *tracer, const Value *value, int64_t terms) {
  Domain *domain = tracer->domain;
  const Body *body = tracer->body;
  const Node *node = &tracer->nodes[value->node];
  const Mask unused = unused_digits(tracer, value->element);
  // Several points may want one result through a division. If they span its terms, that repeats no
  // more work than they do anyway.
  bool linear = true;
  for (int axis = 0; axis < node->layout.rank; axis++)
    linear &= unused ? !form_reads_data(&body->atoms, value->coordinates[axis])
                     : form_is_linear(&body->atoms, value->coordinates[axis]);
  const bool fits = unused ? domain_points(domain, unused) == terms : !body->whole;
  const bool normalises = unused && domain->members->weight[next_bit(unused, 0)];
  if (node->kind == NODE_MATMUL && tracer->fuser->options->blas && dtype_is_real(node->dtype))
    ask_to_store(tracer, value->node, "the result of a cuBLAS call");
  else if (!linear || !fits || (body->whole && body->whole != unused) || domain->finishes ||
           domain->scans || (normalises && node->kind == NODE_MATMUL))
    ask_to_store(tracer, value->node, "a reduction that its reader cannot keep in registers");
  else if (body->partial && (!unused || body->whole != unused))
    ask_to_store(tracer, value->node, "a reduction that a long one needs whole");
  else if (!body->whole) {
    domain_reduce(domain, unused, terms);
    tracer->refined = true;
  }
  return !stopped(tracer);
}

static Form term_number(Tracer *tracer, const int64_t *weights) {
  Form term = form_constant(0);
  for (int digit = 0; digit < tracer->domain->digit_count; digit++)
    term = form_add_term(tracer->arena, term, digit, weights[digit]);
  return term;
}

// Reads the term with this number, of a reduction or a product.
static void trace_term(Tracer *tracer, Value *value, const ReductionPlan *plan, Form term) {
  Arena *arena = tracer->arena;
  const Node *node = &tracer->nodes[value->node];
  if (node->kind == NODE_MATMUL) {
    const Form *at = value->coordinates;
    const Form left[] = {at[0], at[1], term}, right[] = {at[0], term, at[2]};
    value->operands[0] = read_operand(tracer, value->node, 0, COPY(arena, Form, left, 3));
    value->operands[1] = read_operand(tracer, value->node, 1, COPY(arena, Form, right, 3));
    return;
  }
  const Layout *layout = operand_layout(tracer, node, 0);
  Form *coordinates = COPY(arena, Form, value->coordinates, layout->rank);
  int64_t inside = plan->terms;
  EACH_BIT (axis, node->axes) {
    inside /= layout->shape[axis];
    const Division division = index_divide(&tracer->algebra, term, inside);
    coordinates[axis] = division.quotient;
    term = division.remainder;
  }
  value->operands[0] = read_operand(tracer, plan->reader, 0, coordinates);
}

// Whether a pointwise node takes nothing but `base`, constants and inputs, and is no larger.
static bool goes_on_from(const Tracer *tracer, const Node *node, int base) {
  bool goes_on = node->kind == NODE_POINTWISE &&
                 layout_count(&node->layout) == layout_count(&tracer->nodes[base].layout);
  for (int at = 0; goes_on && at < node->operand_count; at++) {
    const int other = tracer->nodes[node->operands[at]].base;
    const NodeKind kind = tracer->nodes[other].kind;
    goes_on = other == base || kind == NODE_CONSTANT || kind == NODE_INPUT;
  }
  return goes_on;
}

// The second pass has a thread for each result, and its reader has many. So it is the one to go on
// from a sum to a mean, or to the inverse of a deviation. This gives the last such step.
static int last_step_from_total(const Tracer *tracer) {
  const Frame *frame = tracer->frame;
  while (frame->parent && frame->parent->parent &&
         !tracer->fuser->states[frame->parent->node].stored &&
         goes_on_from(tracer, &tracer->nodes[frame->parent->node], frame->node))
    frame = frame->parent;
  return frame->node;
}

// The operand's first coordinate numbers the partial result.
static void trace_second_pass(Tracer *tracer, Value *value) {
  enum { PARTIALS_UNKNOWN = 2 };
  Domain *domain = tracer->domain;
  const Node *node = &tracer->nodes[value->node];
  if (!may_finish(tracer, value->node, value->element)) {
    const int last = last_step_from_total(tracer);
    if (!stopped(tracer)) tracer->fuser->states[last].total = value->node;
    ask_to_store(tracer, last,
                 last == value->node ? "a long reduction" : "it follows from a long reduction");
  } else if (!domain->finishes) {
    domain_reduce(domain, 0, PARTIALS_UNKNOWN);
    domain->finishes = tracer->refined = true;
    domain->finished = value->node;
  } else {
    Form *term = NEW(tracer->arena, Form, node->layout.rank);
    *term = term_number(tracer, domain->term_weight);
    const int buffer = fuser_partials(tracer->fuser, value->node, value->accumulator);
    const Form element = form_add(tracer->arena, value->element, node->storage, *term);
    value->operands[0] = (Operand){load_element(tracer, value->node, buffer, element), term};
    value->operand_count = 1;
  }
}

void trace_reduction(Tracer *tracer, Value *value) {
  const ReductionPlan plan = plan_reduction(tracer->fuser, value->node);
  if (plan.terms == 1) {
    trace_term(tracer, value, &plan, form_constant(0));
    return;
  }
  value->kind = VALUE_REDUCE;
  value->accumulator = plan.accumulator;
  value->partial = tracer->member->partial && !tracer->frame->parent;
  if (value->partial)
    trace_term(tracer, value, &plan, term_number(tracer, tracer->member->term_weight));
  else if (plan.two_passes)
    trace_second_pass(tracer, value);
  else if (claim_digits(tracer, value, plan.terms))
    trace_term(tracer, value, &plan, term_number(tracer, tracer->domain->term_weight));
}

// The digit that runs along all of the scan's axis, and along no other. -1 if there is none, or if
// several points would want one element.
static int scanned_digit(const Tracer *tracer, const Value *value) {
  const Node *node = &tracer->nodes[value->node];
  const Atoms *atoms = &tracer->body->atoms;
  const Form along = value->coordinates[node->axis];
  if (along.count != 1 || !form_is_linear(atoms, along) || along.terms->coefficient != 1 ||
      unused_digits(tracer, value->element))
    return -1;
  const int digit = along.terms->atom;
  for (int axis = 0; axis < node->layout.rank; axis++)
    if (axis != node->axis && (form_reads_data(atoms, value->coordinates[axis]) ||
                               has(form_digits(atoms, value->coordinates[axis]), digit)))
      return -1;
  return tracer->domain->sizes[digit] == node->layout.shape[node->axis] ? digit : -1;
}

// A body goes along its scans once, so it has no reduction, and no scan of another.
void trace_scan(Tracer *tracer, Value *value) {
  Domain *domain = tracer->domain;
  const Body *body = tracer->body;
  const int digit = scanned_digit(tracer, value);
  if (digit < 0 || body->partial ||
      (body->whole && (!domain->scans || body->whole != bit(digit)))) {
    ask_to_store(tracer, value->node, "a scan that its reader does not take in order");
  } else if (!body->whole) {
    domain_reduce(domain, bit(digit), domain->sizes[digit]);
    domain->scans = tracer->refined = true;
  } else {
    value->kind = VALUE_REDUCE;
    value->scans = true;
    value->accumulator = tracer->nodes[value->node].computing;
    value->operands[0] = read_operand(tracer, value->node, 0, value->coordinates);
    (void)require_unreduced(tracer, value->operands[0].value, "a scan that another one reads");
  }
}
