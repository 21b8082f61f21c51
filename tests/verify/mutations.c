#include "mutations.h"

#include "base/integer.h"
#include "lower/form.h"

#include <string.h>

static void remember(Mutator *mutator, const void *place, size_t bytes) {
  PUSH(mutator->arena, mutator->changes,
       (Change){(void *)place, arena_copy(mutator->arena, place, 1, bytes), bytes});
}

void mutator_undo(Mutator *mutator) {
  while (mutator->changes.count) {
    const Change *change = &mutator->changes.items[--mutator->changes.count];
    memcpy(change->place, change->before, change->bytes);
  }
}

#define SET(place, value) (remember(mutator, &(place), sizeof(place)), (place) = (value), true)
#define ROLL(sides) roll(mutator->dice, sides)
#define ANY(vector) ((vector).count ? &(vector).items[ROLL((vector).count)] : NULL)
// Gives the vector items of its own, with room for one more.
#define DETACH(vector)                                                                             \
  (remember(mutator, &(vector), sizeof(vector)), (vector).capacity = (vector).count,               \
   (vector).items =                                                                                \
       arena_copy(mutator->arena, (vector).items, (size_t)(vector).count, sizeof *(vector).items))
#define DROP(vector, at)                                                                           \
  (DETACH(vector), drop((vector).items, &(vector).count, sizeof *(vector).items, at))
#define DROP_ANY(vector) ((vector).count && DROP(vector, ROLL((vector).count)))
// Moves an item to another place.
#define SHUFFLE(vector)                                                                            \
  ((vector).count > 1 &&                                                                           \
   (DETACH(vector), shuffle(mutator, (vector).items, (vector).count, sizeof *(vector).items)))
// Declares `item` as a random one for which the condition holds, or returns false.
#define FIND(item, vector, condition)                                                              \
  __typeof__((vector).items) item = NULL;                                                          \
  for (int left = (vector).count, at = left ? ROLL(left) : 0;; left--, at++) {                     \
    if (!left) return false;                                                                       \
    item = &(vector).items[at % (vector).count];                                                   \
    if (condition) break;                                                                          \
  }

static bool drop(void *items, int *count, size_t size, int at) {
  char *item = (char *)items + (size_t)at * size;
  memmove(item, item + size, (size_t)(--*count - at) * size);
  return true;
}

static bool shuffle(Mutator *mutator, void *items, int count, size_t size) {
  const int from = ROLL(count), to = (from + 1 + ROLL(count - 1)) % count;
  const void *moved = arena_copy(mutator->arena, (char *)items + (size_t)from * size, 1, size);
  drop(items, &count, size, from);
  char *place = (char *)items + (size_t)to * size;
  memmove(place + size, place, (size_t)(count - to) * size);
  memcpy(place, moved, size);
  return true;
}

bool mutator_aim(Mutator *mutator) {
  FIND(step, mutator->program->steps, step->kernel.nests.count);
  mutator->step = step;
  mutator->nest = *ANY(step->kernel.nests);
  return true;
}

int64_t near(Dice *dice, int64_t number) {
  const int64_t other = ONE_OF(dice, int64_t, number + 1, number - 1, 2 * number, number / 2,
                               number + 4, number + 16, number - 16);
  return other == number ? number + 1 : other;
}
#define NUDGE(place) SET(place, (__typeof__(place))near(mutator->dice, place))

// An index below `count` or, now and then, one that is not.
static int other_index(Mutator *mutator, int count) {
  return one_in(mutator->dice, 8) ? ONE_OF(mutator->dice, int, -1, count, 1000) : ROLL(count);
}

// ---- Forms ----

static bool shift(Mutator *mutator, Form *form) { return NUDGE(form->constant); }

static bool rescale(Mutator *mutator, Form *form) {
  if (!form->count) return false;
  const Term term = form->terms[ROLL(form->count)];
  const int64_t wanted =
      ROLL(4) ? near(mutator->dice, term.coefficient) : ROLL(2) * -term.coefficient;
  return SET(*form, form_add_term(mutator->arena, *form, term.atom, wanted - term.coefficient));
}

static bool swap_atoms(Mutator *mutator, Form *form) {
  if (!form->count) return false;
  const int a = form->terms[ROLL(form->count)].atom;
  const int b = ROLL(2) ? form->terms[ROLL(form->count)].atom : ROLL(mutator->nest->atoms.count);
  const int64_t difference = form_coefficient(*form, b) - form_coefficient(*form, a);
  const Form half = form_add_term(mutator->arena, *form, a, difference);
  return difference && SET(*form, form_add_term(mutator->arena, half, b, -difference));
}

static bool disturb(Mutator *mutator, Form *form) {
  return (ROLL(3) ? ROLL(2) ? rescale : swap_atoms : shift)(mutator, form);
}

static Form *some_address(Mutator *mutator) { return &ANY(mutator->nest->windows)->address; }
static bool stride(Mutator *mutator) { return rescale(mutator, some_address(mutator)); }
static bool offset(Mutator *mutator) { return shift(mutator, some_address(mutator)); }
static bool swapped_digit(Mutator *mutator) { return swap_atoms(mutator, some_address(mutator)); }

// The certificate agrees with the kernel, and both are wrong.
static bool consistent_offset(Mutator *mutator) {
  Nest *nest = mutator->nest;
  Window *window = ANY(nest->windows);
  const int64_t amount = window->width * ONE_OF(mutator->dice, int, 1, -1, 4);
  EACH (value, nest->body.values)
    if (value->kind == VALUE_LOAD &&
        load_access(mutator->nest, value)->window == window - nest->windows.items)
      (void)SET(value->element, form_shift(value->element, amount));
  EACH (store, nest->body.stores)
    if (store_access(mutator->nest, store)->window == window - nest->windows.items)
      (void)SET(store->element, form_shift(store->element, amount));
  return SET(window->address, form_shift(window->address, amount));
}

static bool column(Mutator *mutator) {
  if (!ROLL(3))
    return disturb(mutator, &store_access(mutator->nest, ANY(mutator->nest->body.stores))->column);
  FIND(value, mutator->nest->body.values, value->kind == VALUE_LOAD);
  return disturb(mutator, &load_access(mutator->nest, value)->column);
}

static bool tile_slot(Mutator *mutator) {
  FIND(window, mutator->nest->windows, window->shared || window->slot.count);
  return disturb(mutator, &window->slot);
}

static bool index_atom(Mutator *mutator) {
  FIND(atom, mutator->nest->atoms, atom->kind > ATOM_DIGIT && atom->kind < ATOM_DATA);
  if (atom->kind == ATOM_REMAINDER)
    return SET(atom->source, other_index(mutator, mutator->nest->atoms.count));
  if (!ROLL(4)) return SET(atom->kind, atom->kind == ATOM_CLAMP ? ATOM_REFLECT : ATOM_CLAMP);
  if (ROLL(2)) return disturb(mutator, &atom->operand);
  (void)NUDGE(atom->size);
  EACH (other, mutator->nest->atoms)
    if (other->kind == ATOM_REMAINDER && other->source == atom - mutator->nest->atoms.items)
      (void)SET(other->size, atom->size);
  return true;
}

static bool narrowed_index(Mutator *mutator) {
  if (mutator->nest->index_bits == 64 && ROLL(2)) return SET(mutator->nest->index_bits, 32);
  FIND(window, mutator->nest->windows, window->address_bits == 64);
  return SET(window->address_bits, 32);
}

static bool short_index(Mutator *mutator) {
  Window *window = ANY(mutator->nest->windows);
  return ROLL(2) ? SET(mutator->nest->index_bits, 8) : SET(window->address_bits, 8);
}

// ---- Guards and windows ----

static Guards *some_guards(Mutator *mutator) {
  Nest *nest = mutator->nest;
  return ROLL(3) ? &ANY(nest->windows)->guards : &ANY(nest->statements)->guards;
}

static bool dropped_guard(Mutator *mutator) {
  Guards *guards = some_guards(mutator);
  return DROP_ANY(*guards);
}

static bool wrong_guard(Mutator *mutator) {
  Guards *guards = some_guards(mutator);
  Guard *guard = ANY(*guards);
  return guard && (ROLL(2) ? NUDGE(guard->limit) : disturb(mutator, &guard->form));
}

static bool stray_guard(Mutator *mutator) {
  const Guards *from = some_guards(mutator);
  Guards *to = some_guards(mutator);
  if (!from->count || from == to) return false;
  (void)DETACH(*to);
  PUSH(mutator->arena, *to, *ANY(*from));
  return true;
}

static bool wider_vector(Mutator *mutator) {
  Window *window = ANY(mutator->nest->windows);
  Buffer *buffer = &mutator->program->buffers.items[window->buffer];
  const int width = window->width * (window->width * dtype_size(buffer->dtype) < 2 ? 4 : 2);
  if (ROLL(4)) (void)SET(buffer->alignment, VECTOR_BYTES);
  if (ROLL(2)) {
    (void)SET(window->run, (int)round_up(window->run, width));
    (void)SET(window->slots, (int)round_up(window->slots, width));
  }
  return SET(window->width, width);
}

static bool narrower_vector(Mutator *mutator) {
  FIND(window, mutator->nest->windows, window->shared && window->width > 1);
  return SET(window->width, window->width >> (1 + ROLL(window->width > 2 ? 2 : 1)));
}

static bool window_size(Mutator *mutator) {
  Window *window = ANY(mutator->nest->windows);
  if (!ROLL(3)) return SET(window->run, window->run + window->width * (2 * ROLL(2) - 1));
  return ROLL(2) ? NUDGE(window->run) : ROLL(2) ? NUDGE(window->slots) : NUDGE(window->width);
}

static bool wrong_rows(Mutator *mutator) {
  Window *window = ANY(mutator->nest->windows);
  if (ROLL(2) || !mutator->nest->parts.count) return DROP_ANY(window->rows);
  (void)DETACH(window->rows);
  PUSH(mutator->arena, window->rows, other_index(mutator, mutator->nest->parts.count));
  return true;
}

// A window is said to have rows for the turns of a serial loop, or a resident tile loses them.
static bool rows_of_turns(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(part, nest->parts, part->role == PART_SERIAL);
  const int serial = (int)(part - nest->parts.items);
  Window *window = ANY(nest->windows);
  EACH (row, window->rows) {
    const int at = (int)(row - window->rows.items);
    if (*row == serial) return DROP(window->rows, at);
  }
  (void)DETACH(window->rows);
  PUSH(mutator->arena, window->rows, serial);
  return true;
}

static bool window_flag(Mutator *mutator) {
  Window *window = ANY(mutator->nest->windows);
  bool *flag = ONE_OF(mutator->dice, bool *, &window->skewed, &window->clipped, &window->shared,
                      &window->writes);
  return SET(*flag, !*flag);
}

static bool clip(Mutator *mutator) {
  FIND(window, mutator->nest->windows, window->clipped);
  return window->writes && ROLL(4) ? disturb(mutator, &window->limit) : SET(window->clipped, false);
}

static bool shared_layout(Mutator *mutator) {
  Nest *nest = mutator->nest;
  if (!nest->shared_bytes) return false;
  if (ROLL(3) == 0)
    return SET(nest->scratch_offset, (int)near(mutator->dice, nest->scratch_offset));
  if (ROLL(2))
    return NUDGE(nest->shared_bytes) && SET(mutator->step->kernel.shared_bytes, nest->shared_bytes);
  FIND(window, nest->windows, window->shared);
  return NUDGE(window->shared_offset);
}

// ---- The body ----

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
  if (!(body->whole | body->partial)) return false;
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

// ---- Statements ----

static bool drop_statement(Mutator *mutator, StatementKind kind) {
  Nest *nest = mutator->nest;
  FIND(statement, nest->statements, statement->kind == kind);
  const int at = (int)(statement - nest->statements.items);
  return DROP(nest->statements, at);
}

static bool missing_barrier(Mutator *mutator) { return drop_statement(mutator, STATEMENT_BARRIER); }
static bool dropped_combine(Mutator *mutator) { return drop_statement(mutator, STATEMENT_COMBINE); }
static bool dropped_statement(Mutator *mutator) { return DROP_ANY(mutator->nest->statements); }
static bool moved_statement(Mutator *mutator) { return SHUFFLE(mutator->nest->statements); }

static bool repeated_statement(Mutator *mutator) {
  Nest *nest = mutator->nest;
  const Statement repeated = *ANY(nest->statements);
  (void)DETACH(nest->statements);
  PUSH(mutator->arena, nest->statements, repeated);
  Statement *items = nest->statements.items;
  const int at = ROLL(nest->statements.count);
  memmove(items + at + 1, items + at, (size_t)(nest->statements.count - 1 - at) * sizeof *items);
  items[at] = repeated;
  return true;
}

// A later pass runs as part of an earlier one.
static bool merged_passes(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(first, nest->statements, first->kind == STATEMENT_ACCUMULATE);
  FIND(second, nest->statements, second > first && second->kind == first->kind);
  (void)DETACH(first->targets);
  EACH (target, second->targets) PUSH(mutator->arena, first->targets, *target);
  const int at = (int)(second - nest->statements.items);
  return DROP(nest->statements, at);
}

// A pass keeps a value that it cannot have yet, or one that a later turn would need afresh.
static bool wrong_keeping(Mutator *mutator) {
  FIND(statement, mutator->nest->statements, statement->kind == STATEMENT_ACCUMULATE);
  (void)DETACH(statement->keeps);
  PUSH(mutator->arena, statement->keeps, ROLL(mutator->nest->body.values.count));
  return true;
}

// A window that is to be filled in each turn is filled once, before the first.
static bool hoisted_fill(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(begin, nest->statements,
       begin->kind == STATEMENT_BEGIN &&
           begin + 1 < nest->statements.items + nest->statements.count &&
           begin[1].kind == STATEMENT_MOVE);
  const Statement opening = begin[0];
  return SET(begin[0], begin[1]) && SET(begin[1], opening);
}

// Idle threads take the terms of the first ones again, and the whole block then joins them.
static bool idle_terms(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(pass, nest->statements, pass->kind == STATEMENT_ACCUMULATE);
  FIND(guard, pass->guards, form_coefficient(guard->form, nest->first_part + nest->parts.count));
  const int at = (int)(guard - pass->guards.items);
  return DROP(pass->guards, at);
}

// A group is rounded to a power of two, or to the threads that have terms.
static bool rounded_group(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(combine, nest->statements,
       combine->kind == STATEMENT_COMBINE && combine->count > 0 && combine->spacing > 0);
  const int working = (int)nest_settings(nest, nest_parts(nest, PART_THREAD)) / combine->spacing;
  const int below = 1 << (31 - __builtin_clz((unsigned)combine->count));
  const int count = ONE_OF(mutator->dice, int, working, below, 2 * below);
  return count != combine->count && SET(combine->count, count);
}

static bool wrong_combine(Mutator *mutator) {
  FIND(statement, mutator->nest->statements, statement->kind == STATEMENT_COMBINE);
  if (!ROLL(3))
    return SET(statement->target, other_index(mutator, mutator->nest->body.values.count));
  return ROLL(2) ? NUDGE(statement->count) : NUDGE(statement->spacing);
}

static bool wrong_pass(Mutator *mutator) {
  Nest *nest = mutator->nest;
  FIND(statement, nest->statements, statement->targets.count);
  if (ROLL(2))
    return SET(statement->unrolled, statement->unrolled ^ bit(ROLL(nest->parts.count + 1)));
  (void)DETACH(statement->targets);
  *ANY(statement->targets) = other_index(mutator, nest->body.values.count);
  return true;
}

// ---- The schedule and the launch ----

static bool loop_counter(Mutator *mutator) {
  Loop *loop = ANY(mutator->nest->loops);
  if (!loop) return false;
  return ROLL(3) ? disturb(mutator, ROLL(2) ? &loop->parts : &loop->digits) : NUDGE(loop->size);
}

static bool counter_size(Mutator *mutator) {
  FIND(atom, mutator->nest->atoms, atom->kind == ATOM_PART || atom->kind == ATOM_DIGIT);
  return NUDGE(atom->size);
}

static bool part_role(Mutator *mutator) {
  Nest *nest = mutator->nest;
  Part *part = ANY(nest->parts);
  if (!part) return false;
  switch (ROLL(5)) {
  case 0: return SET(part->loop, other_index(mutator, nest->loops.count));
  case 1: return SHUFFLE(nest->thread_order);
  case 2: return DROP_ANY(nest->thread_order);
  case 3: return DROP_ANY(nest->block_order);
  default: return SET(part->role, (PartRole)((part->role + 1 + (unsigned)ROLL(3)) % 4));
  }
}

static bool launch(Mutator *mutator) {
  Kernel *kernel = &mutator->step->kernel;
  Nest *nest = mutator->nest;
  const int sign = 2 * ROLL(2) - 1;
  switch (ROLL(7)) {
  case 0: return SET(kernel->blocks, kernel->blocks + sign);
  case 1:
    return SET(kernel->blocks, kernel->blocks + sign) && SET(nest->blocks, nest->blocks + sign);
  case 2: return SET(kernel->threads, kernel->threads + sign * WARP);
  case 3:
    return SET(nest->threads, nest->threads + sign * WARP) && SET(kernel->threads, nest->threads);
  case 4: return SET(nest->flat, !nest->flat);
  case 5: return kernel->synchronizes && SET(kernel->synchronizes, false);
  default: return DROP_ANY(kernel->buffers);
  }
}

// The blocks that share a result are not those that are launched together, or that join it.
static bool cluster(Mutator *mutator) {
  Kernel *kernel = &mutator->step->kernel;
  Nest *nest = mutator->nest;
  const int blocks = ONE_OF(mutator->dice, int, 1, 2 * nest->cluster, nest->cluster - 1);
  if (nest->cluster == 1 && ROLL(8)) return false;
  switch (ROLL(4)) {
  case 0: return SHUFFLE(nest->block_order);
  case 1: return SET(kernel->cluster, blocks);
  case 2: return SET(nest->cluster, blocks);
  default: return SET(kernel->cluster, blocks) && SET(nest->cluster, blocks);
  }
}

// Each block of a cluster writes the result that they share.
static bool leading_blocks(Mutator *mutator) {
  Nest *nest = mutator->nest;
  if (nest->cluster == 1 || !nest->block_order.count) return false;
  const int atom = nest->first_part + nest->block_order.items[0];
  FIND(window, nest->windows, window->writes);
  FIND(guard, window->guards, guard->limit == 1 && form_coefficient(guard->form, atom));
  return SET(guard->form, form_add_term(mutator->arena, guard->form, atom, -1));
}

// ---- Steps and buffers ----

static bool reordered_steps(Mutator *mutator) { return SHUFFLE(mutator->program->steps); }
static bool dropped_step(Mutator *mutator) { return DROP_ANY(mutator->program->steps); }

static bool dropped_nest(Mutator *mutator) {
  Kernel *kernel = &mutator->step->kernel;
  const int at = ROLL(kernel->nests.count);
  if (ROLL(2)) return DROP_ANY(mutator->nest->body.stores);
  return SET(kernel->blocks, kernel->blocks - kernel->nests.items[at]->blocks) &&
         DROP(kernel->nests, at);
}

// Two launches become one, with nothing to order them.
static bool merged_steps(Mutator *mutator) {
  Program *program = mutator->program;
  const int at = (int)(mutator->step - program->steps.items) + 1;
  if (at == program->steps.count) return false;
  Kernel *first = &mutator->step->kernel;
  const Kernel *second = &program->steps.items[at].kernel;
  if (first->threads != second->threads) return false;
  remember(mutator, first, sizeof *first);
  (void)DETACH(first->nests);
  (void)DETACH(first->buffers);
  EACH (nest, second->nests) PUSH(mutator->arena, first->nests, *nest);
  EACH (buffer, second->buffers) PUSH(mutator->arena, first->buffers, *buffer);
  first->blocks += second->blocks;
  first->shared_bytes = (int)maximum(first->shared_bytes, second->shared_bytes);
  first->synchronizes |= second->synchronizes;
  first->checks_indices |= second->checks_indices;
  return DROP(program->steps, at);
}

static bool overlapping_workspace(Mutator *mutator) {
  Program *program = mutator->program;
  FIND(buffer, program->buffers, buffer->kind == BUFFER_TEMPORARY && buffer->extent);
  if (!ROLL(4)) return SET(program->workspace_bytes, program->workspace_bytes / 2);
  if (!ROLL(4)) return NUDGE(buffer->workspace_offset);
  FIND(other, program->buffers, other->workspace_offset != buffer->workspace_offset);
  return SET(buffer->workspace_offset, other->workspace_offset);
}

static bool buffer_facts(Mutator *mutator) {
  Buffer *buffer = ANY(mutator->program->buffers);
  switch (ROLL(8)) {
  case 0: return NUDGE(buffer->phase_bytes);
  case 1: return SET(buffer->alignment, buffer->alignment / 2);
  case 2: return NUDGE(buffer->extent);
  case 3: return NUDGE(buffer->partials);
  case 4: return SET(buffer->written, !buffer->written);
  case 5: return SET(buffer->node, other_index(mutator, mutator->graph->nodes.count));
  case 6: return SET(buffer->kind, BUFFER_TEMPORARY) && SET(buffer->extent, 0);
  default: return SET(buffer->kind, (BufferKind)((buffer->kind + 1 + (unsigned)ROLL(3)) % 4));
  }
}

static bool matrix(Mutator *mutator) {
  FIND(step, mutator->program->steps, step->kind == STEP_PRODUCT);
  Product *product = &step->product;
  Matrix *own = ONE_OF(mutator->dice, Matrix *, &product->left, &product->right, &product->result);
  if (!ROLL(6)) return SET(own->transposed, !own->transposed);
  if (!ROLL(6)) return SET(own->buffer, other_index(mutator, mutator->program->buffers.count));
  int64_t *number = ONE_OF(mutator->dice, int64_t *, &own->offset, &own->leading,
                           &own->batch_stride, &product->m, &product->k);
  return NUDGE(*number);
}

// clang-format off
#define M(name) {#name, name, false}
#define MOVING(name) {#name, name, true}
const Mutation mutations[] = {
    M(stride), M(offset), M(swapped_digit), M(consistent_offset), M(column), M(tile_slot),
    M(index_atom), M(narrowed_index), M(short_index), M(dropped_guard), M(wrong_guard),
    M(stray_guard), M(wider_vector), M(narrower_vector), M(window_size), M(wrong_rows),
    M(rows_of_turns), M(window_flag), M(clip), M(shared_layout),
    M(wrong_operand), M(wrong_buffer), M(certificate), M(cat_boundary),
    M(unchecked_gather), M(value_kind), M(accumulator), M(term_digits), M(known_index),
    M(neighbouring_stores), M(earlier_write), M(unguarded_scatter), M(joining),
    M(scatter_stride), M(position_stride), M(scan_order), M(scan_flag), M(missing_barrier),
    M(dropped_combine), M(dropped_statement), M(moved_statement), M(repeated_statement),
    M(merged_passes), M(wrong_keeping), M(hoisted_fill), M(idle_terms), M(rounded_group),
    M(wrong_combine), M(wrong_pass), M(loop_counter), M(counter_size), M(part_role), M(launch), M(cluster), M(leading_blocks),
    MOVING(reordered_steps), MOVING(dropped_step), MOVING(dropped_nest), MOVING(merged_steps),
    M(overlapping_workspace), M(buffer_facts), M(matrix)};
// clang-format on
const int mutation_count = COUNT_OF(mutations);
