#include "lower/schedule/precedent.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MOST_FOR_A_BODY = 6 }; // each is tried at every new size

uint64_t splitting_fingerprint(const Splitting *splitting, int loop_count) {
  int64_t words[3 + 5 * MAX_LOOPS] = {splitting->flat_threads, splitting->interleaved,
                                      splitting->resident};
  int count = 3;
  for (int loop = 0; loop < loop_count; loop++) {
    const Split *split = &splitting->splits[loop];
    // The turns of a serial loop, and the threads of a flat nest, take whatever is left.
    const int64_t kept[] = {splitting->order[loop], split->inner, split->outer, split->group,
                            splitting->flat_threads ? 0 : split->thread};
    for (int at = 0; at < COUNT_OF(kept); at++) words[count++] = kept[at];
  }
  return XXH3_64bits(words, (size_t)count * sizeof *words);
}

static Precedent precedent_of(const Nest *nest) {
  Precedent precedent = {nest->number,
                         splitting_fingerprint(&nest->schedule.splitting, nest->loops.count), 1};
  EACH (loop, nest->loops) precedent.points *= (double)loop->size;
  return precedent;
}

Precedents precedents_set_by(Arena *arena, const Program *program) {
  Precedents precedents = {0};
  EACH (step, program->steps)
    EACH (nest, step->kernel.nests) PUSH(arena, precedents, precedent_of(*nest));
  return precedents;
}

void precedents_extend(Arena *arena, Precedents *known, const Precedents *more) {
  EACH (added, *more) {
    int others = 0;
    bool is_new = true;
    EACH (old, *known) {
      others += old->body == added->body;
      is_new &= old->body != added->body || old->fingerprint != added->fingerprint;
    }
    if (is_new && others < MOST_FOR_A_BODY) PUSH(arena, *known, *added);
  }
}
