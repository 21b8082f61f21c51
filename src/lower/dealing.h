// How a block's threads share out the vectors of a tile, taking one each in every turn.
//
// The vectors are numbered in mixed radix: first along a row, then by the parts that count rows.
// Plainly, a thread takes number `thread + threads * turn`, and divides to find its digits in each
// turn. A steady dealing saves that. It gives the fast digits to the threads and the slow ones to
// the turns, which are unrolled, so that an address only moves by a constant. With 8 vectors in
// each of 30 by 28 rows, 960 threads take 8 by 30 by 4 of them in each of 7 turns.
#ifndef LOWER_DEALING_H
#define LOWER_DEALING_H

#include "kernel/nest.h"

typedef struct {
  int threads; // that take part
  int64_t turns;
  bool steady;
  int split, share;  // if so: the threads have `share` values of this digit, and all earlier digits
  int64_t decodings; // digits that a thread divides for, over all its turns
} Dealing;

// For digits of these sizes, fastest first, and a block of `threads`.
Dealing choose_dealing(const int64_t *sizes, int count, int threads);

// The same for `per_row` items in each of a tile's rows.
Dealing deal_window(const Nest *nest, const Window *tile, int per_row);

// A load takes every vector that a row touches, and a store those that it fills.
static inline int vectors_in_row(int run, int width, bool skewed, bool writes) {
  return writes ? run / width : (run + (skewed ? 2 : 1) * (width - 1)) / width;
}

// The threads for the elements at each end of a row. Where they are many, one more divides easily.
static inline int threads_for_row_end(int width) { return width > 4 ? width : width - 1; }

#endif
