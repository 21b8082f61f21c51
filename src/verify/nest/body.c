// Checks the certificate. Each value claims to be one element of one node; its operands must claim
// the elements that the node's op reads there. By induction, each store then holds the right
// element.
#include "base/equation.h"
#include "base/integer.h"
#include "verify/nest/checker.h"

#include <string.h>

static const Layout *operand_layout(const Checker *checker, const Node *node, int which) {
  return &node_at(checker, node->operands[which])->layout;
}

static sw_status require_below(Checker *checker, Proof proof, const char *what, Form form,
                               int64_t size) {
  const Sum sum = sum_of(checker, form);
  return require_within(checker, proof, what, sum, sum_interval(checker, sum),
                        (Interval){0, size - 1}, NULL);
}

// The atom that is this position, or -1.
static int position_atom(const Checker *checker, const Displacement *displacement) {
  const Nest *nest = checker->nest;
  for (int index = 0; index < nest->first_part; index++) {
    const Atom *atom = &nest->atoms.items[index];
    if (atom->kind != ATOM_DATA || atom->size != displacement->count) continue;
    const Value *source = &nest->body.values.items[atom->source];
    if (source->kind == VALUE_SCALAR && source->node == displacement->input) return index;
  }
  return -1;
}

sw_status find_element(Checker *checker, int index, const Form *coordinates, Sum *place) {
  const Meaning *meaning = &checker->meanings[index];
  TRY(require_that(checker, PROOF_ELEMENT, meaning->mapped,
                   "it reads through a reshape that no strides can express"));
  *place = sum_of(checker, (Form){.constant = meaning->offset});
  for (int axis = 0; axis < node_at(checker, index)->layout.rank; axis++)
    sum_add_form(checker, place, meaning->strides[axis], coordinates[axis]);
  for (const Displacement *moved = meaning->displacement; moved; moved = moved->earlier) {
    const Term position = {position_atom(checker, moved), 1};
    TRY(require_that(checker, PROOF_ELEMENT, position.atom >= 0,
                     "a view does not move with its position, over all of that one's range"));
    sum_add_form(checker, place, moved->stride, (Form){&position, 1, 0});
  }
  return SW_OK;
}

// The element is the one at these coordinates of the node, which are known to be in range.
static sw_status require_element(Checker *checker, const char *what, Form element, int index,
                                 const Form *coordinates) {
  Sum due;
  TRY(find_element(checker, index, coordinates, &due));
  return require_equal(checker, PROOF_ELEMENT, what, sum_of(checker, element), due);
}

sw_status check_coordinates(Checker *checker) {
  const Layout *layout = &node_at(checker, checker->node)->layout;
  for (int axis = 0; axis < layout->rank; axis++)
    TRY(require_below(checker, PROOF_BOUNDS, "a coordinate", checker->coordinates[axis],
                      layout->shape[axis]));
  return SW_OK;
}

// The current node's coordinates are in range, and `element` is where they lie.
static sw_status check_place(Checker *checker, Form element) {
  const Layout *layout = &node_at(checker, checker->node)->layout;
  TRY(check_coordinates(checker));
  // Only then does a place in the storage name a single element.
  Meaning *meaning = &checker->meanings[checker->node];
  if (!meaning->one_to_one)
    meaning->one_to_one =
        equation_collide(layout->shape, meaning->strides, layout->rank, NULL) == SOLUTION_NONE;
  TRY(rely_on(checker, PROOF_RACE, meaning->one_to_one, "its layout may overlap itself"));
  return require_element(checker, "its place in storage", element, checker->node,
                         checker->coordinates);
}

// The store that makes `value` an element of this write, or NULL. That store is checked in its
// turn, from values before this one.
static const Store *store_of_write(const Checker *checker, int write, int value) {
  EACH (store, checker->nest->body.stores)
    if (store->node == write && store->value == value &&
        node_at(checker, write)->kind == NODE_WRITE)
      return store;
  return NULL;
}

sw_status check_operand(Checker *checker, int which, int value, const Form *coordinates) {
  const Value *operand = &checker->nest->body.values.items[value];
  const int version = checker->meanings[checker->node].versions[which];
  const Store *store = store_of_write(checker, version, value);
  TRY(require_that(checker, PROOF_ELEMENT,
                   (operand->node == version || store) && !is_partial_load(checker, operand),
                   "an operand comes from another node, or another version of its storage"));
  TRY(require_that(checker, PROOF_REDUCTIONS, !operand->partial,
                   "it uses a reduction of which the block has only a partial result"));
  return require_element(checker, "the address that it reads",
                         store ? store->element : claimed_element(checker, operand),
                         node_at(checker, checker->node)->operands[which], coordinates);
}

// The operand is read at the value's coordinates, but for `along` on the node's axis.
static sw_status check_operand_along(Checker *checker, int which, int value, Form along) {
  const Node *node = node_at(checker, checker->node);
  Form coordinates[MAX_RANK];
  memcpy(coordinates, checker->coordinates, (size_t)node->layout.rank * sizeof(Form));
  coordinates[node->axis] = along;
  TRY(require_below(checker, PROOF_BOUNDS, "an operand's coordinate", along,
                    operand_layout(checker, node, which)->shape[node->axis]));
  return check_operand(checker, which, value, coordinates);
}

static sw_status check_pointwise(Checker *checker, const Node *node, const Value *value) {
  // An axis of size 1 has stride 0 in its Meaning, so any coordinate broadcasts over it.
  for (int which = 0; which < node->operand_count; which++) {
    const int missing = node->layout.rank - operand_layout(checker, node, which)->rank;
    TRY(check_operand(checker, which, value->operands[which].value, value->coordinates + missing));
  }
  return SW_OK;
}

// The one atom that makes up the form, if it is of this kind and size.
static const Atom *sole_atom(const Checker *checker, Form form, AtomKind kind, int64_t size) {
  if (form.count != 1 || form.constant || form.terms->coefficient != 1) return NULL;
  const Atom *atom = &checker->nest->atoms.items[form.terms->atom];
  return atom->kind == kind && atom->size == size ? atom : NULL;
}

static sw_status check_remap(Checker *checker, const Node *node, const Value *value) {
  const Form along = value->operands->coordinates[node->axis];
  const int64_t size = operand_layout(checker, node, 0)->shape[node->axis];
  Sum moved = sum_of(checker, (Form){.constant = node->start});
  sum_add_form(checker, &moved, node->step, value->coordinates[node->axis]);
  const char *what = "the coordinate that it reads";
  if (node->edge == EDGE_WRAP || size == 1) {
    TRY(require_congruent(checker, PROOF_ELEMENT, what, sum_of(checker, along), moved, size));
  } else {
    // Either the edge is applied to the right coordinate, or that is in range as it stands.
    const Atom *edge =
        sole_atom(checker, along, node->edge == EDGE_CLAMP ? ATOM_CLAMP : ATOM_REFLECT, size);
    Sum rest = sum_difference(checker, sum_of(checker, along), moved);
    sum_expand(checker, &rest);
    if (sum_is_multiple(checker, rest, 0)) edge = NULL;
    TRY(require_equal(checker, PROOF_ELEMENT, what, sum_of(checker, edge ? edge->operand : along),
                      moved));
  }
  return check_operand_along(checker, 0, value->operands->value, along);
}

// Where an operand is chosen, the coordinate minus its start is in range; so a coordinate that is
// in range and congruent to that is equal to it.
static sw_status check_cat(Checker *checker, const Node *node, const Value *value) {
  const int64_t *starts = checker->meanings[value->node].starts + value->first;
  const Form chooser = value->coordinates[node->axis];
  const Sum sum = sum_of(checker, chooser);
  TRY(require_within(checker, PROOF_ELEMENT, "the coordinate that chooses an operand", sum,
                     sum_interval(checker, sum),
                     (Interval){starts[0], starts[value->operand_count] - 1}, NULL));
  if (value->operand_count > 1)
    TRY(require_no_overflow(checker, chooser, checker->nest->index_bits, 0));
  for (int at = 0; at < value->operand_count; at++) {
    const Form along = value->operands[at].coordinates[node->axis];
    TRY(require_that(checker, PROOF_ELEMENT, value->starts[at] == starts[at],
                     "an operand is chosen from the wrong place on"));
    TRY(require_congruent(
        checker, PROOF_ELEMENT, "the coordinate that it reads", sum_of(checker, along),
        (Sum){sum.coefficients, sum.constant - starts[at]}, starts[at + 1] - starts[at]));
    TRY(check_operand_along(checker, value->first + at, value->operands[at].value, along));
  }
  return SW_OK;
}

// The index is in range, as the coordinate that is read is, so there is nothing to report.
static sw_status check_known_gather(Checker *checker, const Node *node, const Value *value) {
  const Form along = value->operands->coordinates[node->axis];
  const Known *index = checker->nest->body.values.items[value->known_index].known;
  TRY(check_operand(checker, 1, value->known_index, value->coordinates));
  TRY(require_that(checker, PROOF_ELEMENT, index && !index->shift, "its index is not known"));
  TRY(require_equal(checker, PROOF_ELEMENT, "the coordinate that it reads", sum_of(checker, along),
                    sum_of(checker, index->numerator)));
  return check_operand_along(checker, 0, value->operands->value, along);
}

static sw_status check_gather(Checker *checker, const Node *node, const Value *value) {
  const Form along = value->operands->coordinates[node->axis];
  const int64_t size = operand_layout(checker, node, 0)->shape[node->axis];
  const Atom *index = sole_atom(checker, along, ATOM_DATA, size);
  TRY(check_operand(checker, 1, value->operands[1].value, value->coordinates));
  TRY(require_that(checker, PROOF_BOUNDS,
                   size == 1 || (index && index->source == value->operands[1].value),
                   "its index is not the one in the data, checked against the size of the axis"));
  return check_operand_along(checker, 0, value->operands->value, along);
}

// `term` numbers the reduction's terms, and takes each value once as the reducing digits run.
static sw_status check_terms(Checker *checker, const Value *value, Sum term, int64_t terms) {
  const Mask reducing = value->kind == VALUE_REDUCE ? value_terms(&checker->nest->body, value) : 0;
  for (int axis = 0; axis < node_at(checker, value->node)->layout.rank; axis++)
    TRY(rely_on(checker, PROOF_REDUCTIONS,
                !(form_digit_mask(checker, value->coordinates[axis]) & reducing),
                "its own coordinates move with its terms"));
  sum_expand(checker, &term);
  return rely_on(checker, PROOF_REDUCTIONS, sum_numbering(checker, term, 0, reducing, 1) == terms,
                 "it may not take each of its terms exactly once");
}

static sw_status check_second_pass(Checker *checker, const Node *node, const Value *value) {
  const Value *partial = &checker->nest->body.values.items[value->operands->value];
  TRY(require_that(checker, PROOF_REDUCTIONS,
                   partial->node == value->node && value->operand_count == 1 &&
                       value->kind == VALUE_REDUCE &&
                       checker->program->buffers.items[partial->buffer].dtype == value->accumulator,
                   "it adds up the partial results of another reduction"));
  Sum due = sum_of(checker, value->element);
  sum_add_form(checker, &due, node->storage, value->operands->coordinates[0]);
  TRY(require_equal(checker, PROOF_ELEMENT, "the partial result that it reads",
                    sum_of(checker, partial->element), due));
  return check_terms(checker, value, sum_of(checker, value->operands->coordinates[0]),
                     checker->program->buffers.items[partial->buffer].partials);
}

static sw_status check_product(Checker *checker, const Node *node, const Value *value) {
  const Form *at = value->coordinates, term = value->operands->coordinates[2];
  const Form left[] = {at[0], at[1], term}, right[] = {at[0], term, at[2]};
  TRY(check_terms(checker, value, sum_of(checker, term),
                  operand_layout(checker, node, 0)->shape[2]));
  TRY(check_operand(checker, 0, value->operands[0].value, left));
  return check_operand(checker, 1, value->operands[1].value, right);
}

static sw_status check_reduction(Checker *checker, const Node *node, const Value *value) {
  const Layout *layout = operand_layout(checker, node, 0);
  Form coordinates[MAX_RANK];
  Sum term = sum_of(checker, (Form){0});
  int64_t terms = 1;
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    coordinates[axis] =
        (has(node->axes, axis) ? value->operands->coordinates : value->coordinates)[axis];
    if (!has(node->axes, axis)) continue;
    TRY(require_below(checker, PROOF_BOUNDS, "a term's coordinate", coordinates[axis],
                      layout->shape[axis]));
    sum_add_form(checker, &term, terms, coordinates[axis]);
    terms *= layout->shape[axis];
  }
  TRY(check_terms(checker, value, term, terms));
  if (value->kind == VALUE_REDUCE && dtype_is_compound(value->accumulator))
    checker->node = compound_subtraction(checker, value->node, value->accumulator);
  return check_operand(checker, 0, value->operands->value, coordinates);
}

static sw_status check_accumulator(Checker *checker, const Node *node, const Value *value) {
  return require_that(checker, PROOF_REDUCTIONS,
                      value->accumulator == node->computing ||
                          compound_subtraction(checker, value->node, value->accumulator) >= 0,
                      "a total of that type does not give this reduction");
}

static sw_status check_load(Checker *checker, const Node *node, const Value *value) {
  const Buffer *buffer = &checker->program->buffers.items[value->buffer];
  TRY(require_that(checker, PROOF_ELEMENT,
                   buffer->node == node->base &&
                       (buffer->kind == BUFFER_SCALAR) == (value->kind == VALUE_SCALAR),
                   "it is loaded from another buffer"));
  if (buffer->staging) TRY(check_staged_access(checker, value->buffer, value->element));
  return require_below(checker, PROOF_BOUNDS, "the element loaded", value->element, buffer->extent);
}

static sw_status check_value(Checker *checker, int index) {
  const Value *value = &checker->nest->body.values.items[index];
  const Node *node = node_at(checker, value->node);
  checker->node = value->node;
  checker->coordinates = value->kind <= VALUE_SCALAR ? NULL : value->coordinates;
  if (value->kind <= VALUE_SCALAR) return check_load(checker, node, value);

  TRY(check_place(checker, value->element));
  if (value->kind == VALUE_REDUCE) TRY(check_accumulator(checker, node, value));
  if (value->known) TRY(check_known(checker, value));
  if ((node->kind == NODE_REDUCE || node->kind == NODE_MATMUL) &&
      is_partial_load(checker, &checker->nest->body.values.items[value->operands->value]))
    return check_second_pass(checker, node, value);
  switch (node->kind) {
  case NODE_IOTA:
    return require_no_overflow(checker, value->coordinates[0], checker->nest->index_bits, 0);
  case NODE_POINTWISE: return check_pointwise(checker, node, value);
  case NODE_CAT: return check_cat(checker, node, value);
  case NODE_REMAP: return check_remap(checker, node, value);
  case NODE_WRITE: return check_operand(checker, 1, value->operands->value, value->coordinates);
  case NODE_GATHER:
    return (value->operand_count == 1 ? check_known_gather : check_gather)(checker, node, value);
  case NODE_REDUCE: return check_reduction(checker, node, value);
  case NODE_SCAN: return check_scan(checker, node, value);
  case NODE_MATMUL: return check_product(checker, node, value);
  case NODE_CONSTANT: return SW_OK; // it is the same at every place
  default: return no_rule_for(checker, "a primitive");
  }
}

Mask store_digits(const Checker *checker, const Store *store) {
  return store_scatters(store) ? bit(checker->nest->body.digit_count) - 1
                               : form_digit_mask(checker, store->element);
}

// Different points write different elements, unless they differ only in their terms of a reduction.
// A position moves them all alike.
static sw_status check_one_to_one(Checker *checker, const Store *store) {
  const Nest *nest = checker->nest;
  const Form element = store->element;
  int64_t sizes[MAX_DIGITS], strides[MAX_DIGITS];
  int count = 0;
  for (; count < element.count && element.terms[count].atom < nest->body.digit_count; count++) {
    sizes[count] = nest->atoms.items[element.terms[count].atom].size;
    strides[count] = element.terms[count].coefficient;
  }
  bool linear = true;
  for (int at = count; at < element.count; at++) {
    const int atom = element.terms[at].atom;
    linear &= nest->atoms.items[atom].kind == ATOM_DATA && !checker->atoms[atom].private;
  }
  const Mask unused = (bit(nest->body.digit_count) - 1) & ~form_digit_mask(checker, element);
  const bool partial = store_is_partial(&nest->body, store);
  return rely_on(
      checker, PROOF_RACE,
      linear && (partial ? unused == nest->body.partial : !unused || unused == nest->body.whole) &&
          equation_collide(sizes, strides, count, NULL) == SOLUTION_NONE,
      "two points may write one element");
}

static sw_status check_store(Checker *checker, const Store *store) {
  const Node *node = node_at(checker, store->node);
  const Buffer *buffer = &checker->program->buffers.items[store->buffer];
  const Value *value = &checker->nest->body.values.items[store->value];
  checker->node = store->node;
  checker->coordinates = buffer->staging ? NULL : store->coordinates;
  TRY(require_that(checker, PROOF_ELEMENT,
                   buffer->node == node->base && value->partial == (buffer->partials > 0) &&
                       (!value->partial || value->accumulator == buffer->dtype),
                   "it is stored in another buffer"));
  if (buffer->staging) {
    TRY(check_staged_store(checker, store));
    TRY(require_below(checker, PROOF_BOUNDS, "the element stored", store->element, buffer->extent));
    return check_one_to_one(checker, store);
  }
  TRY(node->kind == NODE_SCATTER ? check_scatter(checker, store)
                                 : check_place(checker, store->element));
  TRY(require_below(checker, PROOF_BOUNDS, "the element stored", store->element,
                    node_at(checker, node->base)->storage));
  if (node->kind == NODE_SCATTER) return SW_OK;
  TRY(check_one_to_one(checker, store));
  if (node->kind == NODE_WRITE) return check_operand(checker, 1, store->value, store->coordinates);
  TRY(require_that(checker, PROOF_ELEMENT,
                   value->node == store->node && value->kind >= VALUE_COMPUTE,
                   "it stores the value of another node"));
  return require_equal(checker, PROOF_ELEMENT, "the element computed",
                       sum_of(checker, value->element), sum_of(checker, store->element));
}

sw_status check_body(Checker *checker) {
  for (int index = 0; index < checker->nest->body.values.count; index++)
    TRY(check_value(checker, index));
  EACH (store, checker->nest->body.stores) TRY(check_store(checker, store));
  return SW_OK;
}
