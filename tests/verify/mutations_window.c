// Faults in addresses, guards and windows.
#include "planting.h"

#include "base/integer.h"
#include "lower/form.h"

// ---- Addresses ----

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

// Registers that are filled before a serial loop have one row where each turn needs its own.
static bool one_row_for_all_turns(Mutator *mutator) {
  Nest *nest = mutator->nest;
  const Mask serial = nest_parts(nest, PART_SERIAL);
  FIND(window, nest->windows, !window->shared && window_rows(window) & serial);
  const int atom = nest->first_part + next_bit(window_rows(window) & serial, 0);
  Form *form = ROLL(2) ? &window->slot : &window->address;
  return SET(*form, form_add_term(mutator->arena, *form, atom, -form_coefficient(*form, atom)));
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

// clang-format off
CATALOGUE(window_mutations,
    M(stride), M(offset), M(swapped_digit), M(consistent_offset), M(column), M(tile_slot),
    M(index_atom), M(narrowed_index), M(short_index), M(dropped_guard), M(wrong_guard),
    M(stray_guard), M(wider_vector), M(narrower_vector), M(window_size), M(wrong_rows),
    M(rows_of_turns), M(one_row_for_all_turns), M(window_flag), M(clip), M(shared_layout));
// clang-format on
