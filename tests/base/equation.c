#include "base/equation.h"

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MOST = 4 };

static int64_t between(unsigned *seed, int low, int high) {
  return low + rand_r(seed) % (high - low + 1);
}

// How many points of the box give `target`.
static int count_solutions(const Unknown *unknowns, int count, int64_t target) {
  if (!count) return target == 0;
  int found = 0;
  for (int64_t x = unknowns->low; x <= unknowns->high; x++)
    found += count_solutions(unknowns + 1, count - 1, target - x * unknowns->coefficient);
  return found;
}

Test(equation, solve_agrees_with_brute_force) {
  unsigned seed = 7;
  int solvable = 0;
  for (int trial = 0; trial < 20000; trial++) {
    Unknown unknowns[MOST];
    int64_t x[MOST], sum = 0;
    const int count = (int)between(&seed, 0, MOST);
    for (int k = 0; k < count; k++) {
      const int64_t low = between(&seed, -4, 4);
      unknowns[k] = (Unknown){between(&seed, -12, 12), low, low + between(&seed, -1, 6)};
    }
    const int64_t target = between(&seed, -40, 40);
    const bool expected = count_solutions(unknowns, count, target);
    cr_assert_eq(equation_solve(unknowns, count, target, x),
                 expected ? SOLUTION_FOUND : SOLUTION_NONE, "trial %d", trial);
    if (!expected) continue;
    solvable++;
    for (int k = 0; k < count; k++) {
      cr_assert(x[k] >= unknowns[k].low && x[k] <= unknowns[k].high, "trial %d", trial);
      sum += x[k] * unknowns[k].coefficient;
    }
    cr_assert_eq(sum, target, "trial %d", trial);
  }
  cr_assert_gt(solvable, 1000);
}

Test(equation, collide_agrees_with_brute_force) {
  unsigned seed = 11;
  for (int trial = 0; trial < 10000; trial++) {
    Unknown differences[MOST];
    int64_t sizes[MOST], strides[MOST], difference[MOST], sum = 0;
    const int count = (int)between(&seed, 0, MOST);
    for (int k = 0; k < count; k++) {
      sizes[k] = between(&seed, 0, 5);
      strides[k] = between(&seed, -30, 30);
      differences[k] = (Unknown){strides[k], 1 - sizes[k], sizes[k] - 1};
    }
    const bool expected = count_solutions(differences, count, 0) > 1; // one is no difference at all
    cr_assert_eq(equation_collide(sizes, strides, count, difference),
                 expected ? SOLUTION_FOUND : SOLUTION_NONE, "trial %d", trial);
    bool moves = false;
    for (int k = 0; expected && k < count; k++) {
      cr_assert_lt(llabs(difference[k]), sizes[k], "trial %d", trial);
      sum += difference[k] * strides[k];
      moves |= difference[k] != 0;
    }
    cr_assert(sum == 0 && moves == expected, "trial %d", trial);
  }
}

Test(equation, decides_a_large_dense_layout) {
  const int64_t sizes[] = {1 << 20, 1 << 20, 1 << 20};
  int64_t strides[] = {1, INT64_C(1) << 40, 1 << 20};
  cr_assert_eq(equation_collide(sizes, strides, 3, NULL), SOLUTION_NONE);
  strides[1]--;
  cr_assert_eq(equation_collide(sizes, strides, 3, NULL), SOLUTION_FOUND);
}

Test(equation, does_not_guess_past_its_limits) {
  const Unknown huge = {INT64_MAX, 0, 2};
  cr_assert_eq(equation_solve(&huge, 1, -2, NULL), SOLUTION_UNDECIDED);
  const Unknown many[EQUATION_MAX_UNKNOWNS + 1] = {0};
  cr_assert_eq(equation_solve(many, EQUATION_MAX_UNKNOWNS + 1, 0, NULL), SOLUTION_UNDECIDED);
}
