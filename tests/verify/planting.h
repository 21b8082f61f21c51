// What the catalogues of faults are written with. The macros act on a variable named `mutator`.
#ifndef TESTS_VERIFY_PLANTING_H
#define TESTS_VERIFY_PLANTING_H

#include "mutations.h"

typedef struct {
  const Mutation *items;
  int count;
} Catalogue;

extern const Catalogue window_mutations, body_mutations, schedule_mutations, step_mutations;

#define M(name)                                                                                    \
  { #name, name, false }
#define MOVING(name)                                                                               \
  { #name, name, true }
#define CATALOGUE(name, ...)                                                                       \
  static const Mutation name##_items[] = {__VA_ARGS__};                                            \
  const Catalogue name = {name##_items, COUNT_OF(name##_items)}

#define SET(place, value)                                                                          \
  (mutator_remember(mutator, &(place), sizeof(place)), (place) = (value), true)
#define ROLL(sides) roll(mutator->dice, sides)
#define ANY(vector) ((vector).count ? &(vector).items[ROLL((vector).count)] : NULL)
// Gives the vector items of its own, with room for one more.
#define DETACH(vector)                                                                             \
  (mutator_remember(mutator, &(vector), sizeof(vector)), (vector).capacity = (vector).count,       \
   (vector).items =                                                                                \
       arena_copy(mutator->arena, (vector).items, (size_t)(vector).count, sizeof *(vector).items))
#define DROP(vector, at)                                                                           \
  (DETACH(vector), drop_item((vector).items, &(vector).count, sizeof *(vector).items, at))
#define DROP_ANY(vector) ((vector).count && DROP(vector, ROLL((vector).count)))
// Moves an item to another place.
#define SHUFFLE(vector)                                                                            \
  ((vector).count > 1 &&                                                                           \
   (DETACH(vector), move_item(mutator, (vector).items, (vector).count, sizeof *(vector).items)))
// Declares `item` as a random one for which the condition holds, or returns false.
#define FIND(item, vector, condition)                                                              \
  __typeof__((vector).items) item = NULL;                                                          \
  for (int left = (vector).count, at = left ? ROLL(left) : 0;; left--, at++) {                     \
    if (!left) return false;                                                                       \
    item = &(vector).items[at % (vector).count];                                                   \
    if (condition) break;                                                                          \
  }
#define NUDGE(place) SET(place, (__typeof__(place))near(mutator->dice, place))

void mutator_remember(Mutator *mutator, const void *place, size_t bytes);
bool drop_item(void *items, int *count, size_t size, int at);
bool move_item(Mutator *mutator, void *items, int count, size_t size);

// An index below `count` or, now and then, one that is not.
int other_index(Mutator *mutator, int count);
Form *some_address(Mutator *mutator);

// Each changes a form, and returns false if it cannot. The last picks one of the others.
bool shift(Mutator *mutator, Form *form);
bool rescale(Mutator *mutator, Form *form);
bool swap_atoms(Mutator *mutator, Form *form);
bool disturb(Mutator *mutator, Form *form);

#endif
