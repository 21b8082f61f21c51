// How threads share out a tile's vectors.
#include "lower/dealing.h"
#include "support/dice.h"

#include <criterion/criterion.h>

Test(dealing, the_example_in_its_header) {
  const Dealing dealing = choose_dealing((int64_t[]){8, 30, 28}, 3, 960);
  cr_expect(dealing.steady && dealing.threads == 960 && dealing.turns == 7);
  cr_expect(dealing.split == 2 && dealing.share == 4);
}

Test(dealing, one_that_would_leave_most_threads_idle_is_plain) {
  const Dealing dealing = choose_dealing((int64_t[]){3, 997}, 2, 512);
  cr_expect(!dealing.steady && dealing.threads == 512 && dealing.turns == 6);
}

Test(dealing, every_vector_has_a_thread_and_a_turn) {
  Dice dice = {1};
  int steady = 0;
  for (int trial = 0; trial < 2000; trial++) {
    const int count = 1 + roll(&dice, 4), threads = WARP * (1 + roll(&dice, 32));
    int64_t sizes[4], all = 1, of_threads = 1;
    for (int at = 0; at < count; at++) all *= sizes[at] = 1 + roll(&dice, 40);
    const Dealing dealing = choose_dealing(sizes, count, threads);
    cr_assert(dealing.threads <= threads && dealing.threads * dealing.turns >= all);
    cr_assert_lt(dealing.threads * (dealing.turns - 1), all, "a turn is idle");
    if (!dealing.steady) continue;
    steady++;
    for (int at = 0; at < dealing.split; at++) of_threads *= sizes[at];
    cr_assert(sizes[dealing.split] % dealing.share == 0 &&
              dealing.threads == of_threads * dealing.share);
  }
  cr_expect(steady > 200 && steady < 1800, "%d were steady", steady);
}
