// The solver against trying every setting.
#include "layout/brute_force.h"
#include "support/dice.h"

#include <criterion/criterion.h>

static Arena arena;
static void clean_up(void) { arena_free(&arena); }
TestSuite(elimination, .fini = clean_up);

static void add_random_costs(Objective *objective, Dice *dice, int first, int second) {
  const Factor factor = objective_add(&arena, objective, first, second);
  int cells = 1;
  for (int at = 0; at < factor.variable_count; at++)
    cells *= objective->sizes.items[factor.variables[at]];
  for (int cell = 0; cell < cells; cell++) factor.costs[cell] = roll(dice, 100);
}

Test(elimination, it_is_exact_on_small_problems) {
  for (uint64_t seed = 0; seed < (uint64_t)test_cases(500); seed++) {
    Dice dice = {scramble(seed)};
    Objective objective = {0};
    const int count = 1 + roll(&dice, 7);
    for (int at = 0; at < count; at++) PUSH(&arena, objective.sizes, 1 + roll(&dice, 4));
    for (int at = roll(&dice, 20); at; at--) {
      const int first = roll(&dice, count);
      add_random_costs(&objective, &dice, first, roll(&dice, count));
    }
    const double found = objective_total(&objective, objective_minimise(&arena, &objective));
    if (found != least_by_brute_force(&arena, &objective)) cr_assert_fail("seed %d", (int)seed);
    arena_reset(&arena);
  }
}

// As in a DenseNet, where every layer reads all the earlier ones.
Test(elimination, a_clique_too_wide_for_one_table_still_follows_its_preferences) {
  enum { COUNT = 40 };
  Objective objective = {0};
  for (int at = 0; at < COUNT; at++) {
    PUSH(&arena, objective.sizes, 2);
    objective_add(&arena, &objective, at, at).costs[0] = 3;
    for (int earlier = 0; earlier < at; earlier++) {
      double *costs = objective_add(&arena, &objective, at, earlier).costs;
      costs[1] = costs[2] = 1;
    }
  }
  cr_expect_eq(objective_total(&objective, objective_minimise(&arena, &objective)), 0);
}

Test(elimination, a_wide_problem_is_never_made_worse) {
  enum { COUNT = 16 };
  for (uint64_t seed = 0; seed < 10; seed++) {
    Dice dice = {scramble(seed)};
    Objective objective = {0};
    for (int at = 0; at < COUNT; at++) {
      PUSH(&arena, objective.sizes, 3);
      for (int earlier = 0; earlier < at; earlier++) {
        add_random_costs(&objective, &dice, at, earlier);
        objective.factors.items[objective.factors.count - 1].costs[0] *= 0.6;
      }
    }
    cr_expect_leq(objective_total(&objective, objective_minimise(&arena, &objective)),
                  objective_total(&objective, (int[COUNT]){0}));
  }
}
