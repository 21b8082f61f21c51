// Shows that a scatter's store takes each of its points once, to the element that the point's
// indices name, and nowhere if one of them is out of range. Whether two points name one element is
// data, which the primitive allows: they then replace it in any order, or join it atomically.
#include "base/equation.h"
#include "verify/nest/checker.h"

// Its element cannot tell its points apart, so its coordinates must.
static sw_status check_points_differ(Checker *checker, const Store *store) {
  const Nest *nest = checker->nest;
  const Layout *layout = &node_at(checker, store->node)->layout;
  Sum number = sum_of(checker, (Form){0});
  int64_t inside = 1, sizes[MAX_DIGITS];
  for (int axis = layout->rank - 1; axis >= 0; inside *= layout->shape[axis--])
    sum_add_form(checker, &number, inside, store->coordinates[axis]);
  bool linear = true;
  for (int atom = 0; atom < nest->atoms.count; atom++) {
    if (atom < nest->body.digit_count)
      sizes[atom] = nest->atoms.items[atom].size;
    else
      linear &= !number.coefficients[atom];
  }
  return rely_on(checker, PROOF_RACE,
                 linear && equation_collide(sizes, number.coefficients, nest->body.digit_count,
                                            NULL) == SOLUTION_NONE,
                 "a point of a scatter may be taken twice");
}

sw_status check_scatter(Checker *checker, const Store *store) {
  const Body *body = &checker->nest->body;
  const Node *node = node_at(checker, store->node);
  const Layout *destination = &node_at(checker, node->operands[0])->layout;
  TRY(rely_on(checker, PROOF_RACE, body->stores.count == 1 && !body->whole && !body->partial,
              "a scatter shares its points with other work"));
  TRY(check_coordinates(checker));
  TRY(check_points_differ(checker, store));
  TRY(check_operand(checker, 1, store->value, store->coordinates));
  Sum due;
  TRY(find_element(checker, store->node, store->coordinates, &due));
  for (int at = 0; at < store->indices.count; at++) {
    const Atom *index = &checker->nest->atoms.items[store->indices.items[at]];
    const int axis = node->axis + at;
    TRY(require_that(checker, PROOF_BOUNDS, index->size == destination->shape[axis],
                     "an index is not checked against the size of its axis"));
    TRY(check_operand(checker, SCATTER_FIRST_INDEX + at, index->source, store->coordinates));
    sum_add_form(checker, &due, checker->meanings[node->operands[0]].strides[axis],
                 (Form){&(Term){store->indices.items[at], 1}, 1, 0});
  }
  return require_equal(checker, PROOF_ELEMENT, "its place in storage",
                       sum_of(checker, store->element), due);
}

// The index that the guard keeps in range, or -1.
static int guarded_index(const Checker *checker, const Guard *guard) {
  const Form form = guard->form;
  if (form.count != 1 || form.constant || form.terms->coefficient != 1 || guard->limit != 1)
    return -1;
  const Atom *atom = &checker->nest->atoms.items[form.terms->atom];
  return atom->kind == ATOM_STRAY ? atom->source : -1;
}

sw_status check_index_guards(Checker *checker, const Store *store, const Guards *guards,
                             Guards *others) {
  *others = (Guards){0};
  Mask guarded = 0;
  EACH (guard, *guards) {
    Mask own = 0;
    for (int at = 0; at < store->indices.count; at++)
      if (guarded_index(checker, guard) == store->indices.items[at]) own |= bit(at);
    if (!own) PUSH(checker->arena, *others, *guard);
    guarded |= own;
  }
  return require_that(checker, PROOF_BOUNDS, guarded == bit(store->indices.count) - 1,
                      "a point with a bad index is not shut out");
}
