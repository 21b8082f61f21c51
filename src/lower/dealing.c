#include "lower/dealing.h"

#include "base/integer.h"

// A thread's instructions. They are half as bad where the thread is one of few.
static int64_t effort_of(const Dealing *dealing, int threads) {
  enum { MOVING = 10, DECODING = 4 };
  return (MOVING * dealing->turns + DECODING * dealing->decodings) * (threads + dealing->threads);
}

Dealing choose_dealing(const int64_t *sizes, int count, int threads) {
  int64_t all = 1, inside = 1;
  int digits = 0, split = 0;
  for (int at = 0; at < count; at++) {
    all *= sizes[at];
    digits += sizes[at] > 1;
  }
  const int64_t turns = ceiling_divide(all, threads);
  const Dealing plain = {threads, turns, .decodings = turns * maximum(digits - 1, 0)};
  if (turns == 1) return plain;

  for (; inside * sizes[split] <= threads; split++) inside *= sizes[split];
  int64_t share = threads / inside;
  while (sizes[split] % share) share--;
  const Dealing steady = {(int)(inside * share),
                          all / (inside * share),
                          true,
                          split,
                          (int)share,
                          split + (inside * share < threads)};
  return effort_of(&steady, threads) < effort_of(&plain, threads) ? steady : plain;
}

Dealing deal_window(const Nest *nest, const Window *tile, int per_row) {
  int64_t sizes[MAX_PARTS + 1] = {per_row};
  int count = 1;
  EACH (part, tile->rows) sizes[count++] = part_size(nest, *part);
  return choose_dealing(sizes, count, nest->threads);
}
