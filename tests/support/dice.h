// Seeded randomness, and the two settings that turn a quick random test into a long one.
#ifndef TESTS_SUPPORT_DICE_H
#define TESTS_SUPPORT_DICE_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
  uint64_t state;
} Dice;

static inline uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
  return bits ^ bits >> 31;
}

static inline uint64_t roll_bits(Dice *dice) {
  return scramble(dice->state += 0x9e3779b97f4a7c15u);
}

// In [low, high].
static inline int64_t roll_between(Dice *dice, int64_t low, int64_t high) {
  return low + (int64_t)(roll_bits(dice) % (uint64_t)(high - low + 1));
}

static inline int roll(Dice *dice, int sides) { return (int)roll_between(dice, 0, sides - 1); }
static inline bool one_in(Dice *dice, int sides) { return !roll(dice, sides); }

#define ONE_OF(dice, type, ...)                                                                    \
  ((type[]){__VA_ARGS__}[roll((dice), COUNT_OF(((type[]){__VA_ARGS__})))])

// How many cases to try: `quick`, times STRIDEWISE_TEST_SCALE. ASan is slow, so it gets a share.
static inline int test_cases(int quick) {
#ifdef __SANITIZE_ADDRESS__
  quick = (quick + 4) / 5;
#endif
  const char *scale = getenv("STRIDEWISE_TEST_SCALE");
  return scale ? quick * atoi(scale) : quick;
}

// The seed of the first case: STRIDEWISE_TEST_SEED, or 0.
static inline uint64_t test_seed(void) {
  const char *seed = getenv("STRIDEWISE_TEST_SEED");
  return seed ? strtoull(seed, NULL, 10) : 0;
}

#endif
