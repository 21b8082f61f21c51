#include "planting.h"

#include "lower/form.h"

#include <string.h>

void mutator_remember(Mutator *mutator, const void *place, size_t bytes) {
  PUSH(mutator->arena, mutator->changes,
       (Change){(void *)place, arena_copy(mutator->arena, place, 1, bytes), bytes});
}

void mutator_undo(Mutator *mutator) {
  while (mutator->changes.count) {
    const Change *change = &mutator->changes.items[--mutator->changes.count];
    memcpy(change->place, change->before, change->bytes);
  }
}

bool drop_item(void *items, int *count, size_t size, int at) {
  char *item = (char *)items + (size_t)at * size;
  memmove(item, item + size, (size_t)(--*count - at) * size);
  return true;
}

bool move_item(Mutator *mutator, void *items, int count, size_t size) {
  const int from = ROLL(count), to = (from + 1 + ROLL(count - 1)) % count;
  const void *moved = arena_copy(mutator->arena, (char *)items + (size_t)from * size, 1, size);
  drop_item(items, &count, size, from);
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

int other_index(Mutator *mutator, int count) {
  return one_in(mutator->dice, 8) ? ONE_OF(mutator->dice, int, -1, count, 1000) : ROLL(count);
}

// ---- Forms ----

bool shift(Mutator *mutator, Form *form) { return NUDGE(form->constant); }

bool rescale(Mutator *mutator, Form *form) {
  if (!form->count) return false;
  const Term term = form->terms[ROLL(form->count)];
  const int64_t wanted =
      ROLL(4) ? near(mutator->dice, term.coefficient) : ROLL(2) * -term.coefficient;
  return SET(*form, form_add_term(mutator->arena, *form, term.atom, wanted - term.coefficient));
}

bool swap_atoms(Mutator *mutator, Form *form) {
  if (!form->count) return false;
  const int a = form->terms[ROLL(form->count)].atom;
  const int b = ROLL(2) ? form->terms[ROLL(form->count)].atom : ROLL(mutator->nest->atoms.count);
  const int64_t difference = form_coefficient(*form, b) - form_coefficient(*form, a);
  const Form half = form_add_term(mutator->arena, *form, a, difference);
  return difference && SET(*form, form_add_term(mutator->arena, half, b, -difference));
}

bool disturb(Mutator *mutator, Form *form) {
  return (ROLL(3) ? ROLL(2) ? rescale : swap_atoms : shift)(mutator, form);
}

Form *some_address(Mutator *mutator) { return &ANY(mutator->nest->windows)->address; }

// ---- Every kind ----

static const Catalogue *const catalogues[] = {&window_mutations, &body_mutations,
                                              &schedule_mutations, &step_mutations};

int mutation_count(void) {
  int count = 0;
  for (int at = 0; at < COUNT_OF(catalogues); at++) count += catalogues[at]->count;
  return count;
}

const Mutation *mutation_at(int kind) {
  const Catalogue *const *catalogue = catalogues;
  while (kind >= (*catalogue)->count) kind -= (*catalogue++)->count;
  return &(*catalogue)->items[kind];
}
