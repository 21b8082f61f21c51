// Faults in what a body computes, and from which elements.
#include "planting.h"

#include "lower/form.h"

static NodeKind kind_of(const Mutator *mutator, const Value *value) {
  return value->kind <= VALUE_SCALAR ? NODE_INPUT : mutator->graph->nodes.items[value->node].kind;
}

static bool wrong_operand(Mutator *mutator) {
  Nest *nest = mutator->nest;
  Store *store = ANY(nest->body.stores);
  if (!ROLL(4)) return SET(store->value, other_index(mutator, nest->body.values.count));
  FIND(value, nest->body.values, value->operand_count);
  Operand *operand = &value->operands[ROLL(value->operand_count)];
  return SET(operand->value, other_index(mutator, nest->body.values.count));
}

static bool wrong_buffer(Mutator *mutator) {
  Nest *nest = mutator->nest;
  const int buffer = other_index(mutator, mutator->program->buffers.count);
  FIND(value, nest->body.values, value->kind <= VALUE_SCALAR);
  if (!ROLL(3))
    return SET(load_access(mutator->nest, value)->window,
               other_index(mutator, nest->windows.count));
  if (value->kind == VALUE_LOAD)
    (void)SET(nest->windows.items[load_access(mutator->nest, value)->window].buffer, buffer);
  return SET(value->buffer, buffer);
}

// A false claim alone changes nothing, but it must not hide a fault or upset the verifier.
static bool certificate(Mutator *mutator) {
  if (ROLL(2)) (void)disturb(mutator, some_address(mutator));
  Value *value = ANY(mutator->nest->body.values);
  const int rank = mutator->graph->nodes.items[value->node].layout.rank;
  if (value->kind <= VALUE_SCALAR || !rank || !ROLL(4)) return disturb(mutator, &value->element);
  Form *coordinates = COPY(mutator->arena, Form, value->coordinates, rank);
  return SET(value->coordinates, coordinates) && disturb(mutator, &coordinates[ROLL(rank)]);
}

static bool cat_boundary(Mutator *mutator) {
  FIND(value, mutator->nest->body.values,
       kind_of(mutator, value) == NODE_CAT && value->operand_count > 1);
  if (!ROLL(4)) return SET(value->operand_count, value->operand_count - 1);
  int64_t *starts = COPY(mutator->arena, int64_t, value->starts, value->operand_count);
  const int at = 1 + ROLL(value->operand_count - 1);
  starts[at] = near(mutator->dice, starts[at]);
  return SET(value->starts, starts);
}

static bool unchecked_gather(Mutator *mutator) {
  FIND(atom, mutator->nest->atoms, atom->kind == ATOM_DATA);
  if (!ROLL(6)) return SET(mutator->step->kernel.checks_indices, false);
  if (!ROLL(4)) return SET(atom->source, other_index(mutator, mutator->nest->body.values.count));
  return ROLL(2) ? NUDGE(atom->size) : SET(atom->size, INT32_MAX / 4);
}

static bool value_kind(Mutator *mutator) {
  FIND(value, mutator->nest->body.values, value->kind == VALUE_REDUCE);
  return ROLL(2) ? SET(value->kind, VALUE_COMPUTE) : SET(value->partial, !value->partial);
}

// A compound total is given to a sum that lacks its formula, or taken from one that has it.
static bool accumulator(Mutator *mutator) {
  FIND(value, mutator->nest->body.values, value->kind == VALUE_REDUCE);
  const sw_dtype other = ONE_OF(mutator->dice, sw_dtype, SW_F32, DTYPE_MOMENTS, DTYPE_EXPONENTIALS);
  return other != value->accumulator && SET(value->accumulator, other);
}

static bool term_digits(Mutator *mutator) {
  Body *body = &mutator->nest->body;
  if (!body_reduces(body)) return false;
  Mask *digits = ROLL(2) ? &body->whole : &body->partial;
  return SET(*digits, *digits ^ bit(ROLL(body->digit_count)));
}

// Moves every address that has the form's terms, as a mistake in that index would.
static void shift_loads(Mutator *mutator, int64_t amount) {
  Nest *nest = mutator->nest;
  EACH (window, nest->windows)
    if (!window->writes) (void)SET(window->address, form_shift(window->address, amount));
  EACH (value, nest->body.values)
    if (value->kind == VALUE_LOAD) (void)SET(value->element, form_shift(value->element, amount));
}

// An index is said to be one more or less than it is, and is read as such.
static bool known_index(Mutator *mutator) {
  Body *body = &mutator->nest->body;
  FIND(gather, body->values, kind_of(mutator, gather) == NODE_GATHER && gather->operand_count == 1);
  const Node *nodes = mutator->graph->nodes.items, *node = &nodes[gather->node];
  Value *index = &body->values.items[gather->known_index];
  if (!index->known) return false;
  const int step = 2 * ROLL(2) - 1;
  Known *known = COPY(mutator->arena, Known, index->known, 1);
  Form *coordinates = COPY(mutator->arena, Form, gather->operands->coordinates, node->layout.rank);
  coordinates[node->axis] = known->numerator = form_shift(known->numerator, step);
  shift_loads(mutator, step * nodes[node->operands[0]].layout.strides[node->axis]);
  return SET(index->known, known) && SET(gather->operands->coordinates, coordinates);
}

// Two stores of one window take each other's column, or the same one.
static bool neighbouring_stores(Mutator *mutator) {
  Nest *nest = mutator->nest;
  Access *access = &nest->store_accesses[ROLL(nest->body.stores.count)];
  FIND(store, nest->body.stores,
       store_access(nest, store) != access && store_access(nest, store)->window == access->window);
  Access *other = store_access(nest, store);
  const Form column = access->column;
  return SET(access->column, other->column) && (ROLL(2) || SET(other->column, column));
}

// A value is taken from the write before the one that the graph names.
static bool earlier_write(Mutator *mutator) {
  Body *body = &mutator->nest->body;
  FIND(write, body->values, kind_of(mutator, write) == NODE_WRITE);
  FIND(other, body->values,
       other < write && other->node < write->node && form_equal(other->element, write->element));
  return SET(write->operands->value, (int)(other - body->values.items));
}

// ---- Scatters, positions and scans ----

static Window *window_of(Mutator *mutator, const Store *store) {
  return &mutator->nest->windows.items[store_access(mutator->nest, store)->window];
}

// A bad index is let through, and so is taken for 0.
static bool unguarded_scatter(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(store, nest->body.stores, store_scatters(store));
  Guards *guards = &window_of(mutator, store)->guards;
  FIND(guard, *guards,
       guard->form.count && nest->atoms.items[guard->form.terms->atom].kind == ATOM_STRAY);
  const int at = (int)(guard - guards->items);
  return DROP(*guards, at);
}

// A store replaces where it should join, or the other way round. Its body may say so too.
static bool joining(Mutator *mutator) {
  Store *store = ANY(mutator->nest->body.stores);
  const Function other =
      ONE_OF(mutator->dice, Function, FUNCTION_COPY, FUNCTION_ADD, FUNCTION_MAXIMUM);
  return other != store->function && SET(window_of(mutator, store)->function, other) &&
         (ROLL(2) || SET(store->function, other));
}

// Moves every address that has the atom, in the body and in the windows alike.
static void add_to_addresses(Mutator *mutator, int atom, int64_t coefficient) {
  Nest *nest = mutator->nest;
  VECTOR(Form *) forms = {0};
  EACH (window, nest->windows) PUSH(mutator->arena, forms, &window->address);
  EACH (value, nest->body.values) PUSH(mutator->arena, forms, &value->element);
  EACH (store, nest->body.stores) PUSH(mutator->arena, forms, &store->element);
  EACH (form, forms)
    if (form_coefficient(**form, atom))
      (void)SET(**form, form_add_term(mutator->arena, **form, atom, coefficient));
}

static bool scatter_stride(Mutator *mutator) {
  FIND(store, mutator->nest->body.stores, store_scatters(store));
  add_to_addresses(mutator, *ANY(store->indices), 2 * ROLL(2) - 1);
  return true;
}

static bool position_stride(Mutator *mutator) {
  Atoms *atoms = &mutator->nest->atoms;
  FIND(atom, *atoms, atom->kind == ATOM_DATA && !atom->facts.reads_data);
  add_to_addresses(mutator, (int)(atom - atoms->items), 2 * ROLL(2) - 1);
  return true;
}

// Two parts of a scan's loop change places. Every address follows them, so each point is still
// taken once and rightly, but in another order.
static bool scan_order(Mutator *mutator) {
  Nest *nest = mutator->nest;
  if (!body_scans(&nest->body)) return false;
  FIND(loop, nest->loops, has(nest->body.whole, loop->digits.terms->atom) && loop->parts.count > 1);
  const Term *fast = &loop->parts.terms[ROLL(loop->parts.count)], *slow = loop->parts.terms;
  const int64_t size = nest->atoms.items[fast->atom].size;
  while (slow->coefficient != fast->coefficient * size)
    if (++slow == loop->parts.terms + loop->parts.count) return false;
  const int64_t weights[] = {fast->coefficient * nest->atoms.items[slow->atom].size,
                             fast->coefficient};
  VECTOR(Form *) forms = {0};
  PUSH(mutator->arena, forms, &loop->parts);
  EACH (window, nest->windows) PUSH(mutator->arena, forms, &window->address);
  EACH (form, forms)
    for (int at = 0; at < 2; at++) {
      const Term *term = at ? slow : fast;
      const int64_t old = form_coefficient(**form, term->atom);
      (void)SET(**form, form_add_term(mutator->arena, **form, term->atom,
                                      old / term->coefficient * weights[at] - old));
    }
  return true;
}

// A scan is taken for a whole reduction, or the other way round.
static bool scan_flag(Mutator *mutator) {
  FIND(value, mutator->nest->body.values, value->kind == VALUE_REDUCE);
  return SET(value->scans, !value->scans);
}

// clang-format off
CATALOGUE(body_mutations,
    M(wrong_operand), M(wrong_buffer), M(certificate), M(cat_boundary), M(unchecked_gather),
    M(value_kind), M(accumulator), M(term_digits), M(known_index), M(neighbouring_stores),
    M(earlier_write), M(unguarded_scatter), M(joining), M(scatter_stride), M(position_stride),
    M(scan_order), M(scan_flag));
// clang-format on
