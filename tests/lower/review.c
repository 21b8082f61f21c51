// What the second look at a search's finalists counts with.
#include "lower/schedule/correction.h"
#include "lower/schedule/warps.h"
#include "support/dice.h"

#include <criterion/criterion.h>
#include <math.h>

// A block of `rows` by `columns` threads, which are the parts 1 and 0.
static Tiling grid_of(int columns, int rows) {
  return (Tiling){.count = 2,
                  .parts = {{0, PART_THREAD, columns, 1}, {1, PART_THREAD, rows, 1}},
                  .roles[PART_THREAD] = 3,
                  .items = (int64_t)columns * rows};
}

static void expect_touched(const Stream *stream, Tiling tiling, int width, Touched due) {
  const Touched mean = mean_touched(stream, &tiling, &(Placement){.width = width});
  cr_expect(mean.lines == due.lines && mean.sectors == due.sectors &&
                mean.partial_sectors == due.partial_sectors,
            "%g lines, %g sectors, %g of them partial", mean.lines, mean.sectors,
            mean.partial_sectors);
}

Test(review, aligned_vectors_fill_their_lines_in_either_direction) {
  expect_touched(&(Stream){.bytes = 4, .linear = {4, 1024}}, grid_of(64, 2), 4,
                 (Touched){4, 16, 0});
  expect_touched(&(Stream){.bytes = 4, .start = 252, .linear = {-4, 1024}}, grid_of(64, 2), 4,
                 (Touched){4, 16, 0});
}

Test(review, threads_that_want_one_address_touch_it_once) {
  expect_touched(&(Stream){.bytes = 4, .linear = {0, 1}}, grid_of(8, 4), 1, (Touched){1, 1, 1});
}

// Two rows of 48 words that start 4 bytes into a line. The first warp takes bytes 4 to 131 of a
// row, the second the rest and 4 to 67 of the next row, and the third 68 to 195 of that.
Test(review, a_warp_that_straddles_two_rows_is_counted_too) {
  expect_touched(&(Stream){.bytes = 4, .start = 1, .linear = {1, 1024}}, grid_of(48, 2), 1,
                 (Touched){2, (5 + 6 + 5) / 3.0, (2 + 4 + 2) / 3.0});
}

// At a pitch of 64 words, the second warp meets itself in the banks 0 to 15.
Test(review, a_later_warp_may_meet_in_the_banks_where_the_first_does_not) {
  const Stream stream = {.bytes = 4, .linear = {1, 1024}};
  const Tiling tiling = grid_of(48, 2);
  Placement tile = {.rows = bit(1), .pitches[1] = 64, .joined = 1};
  cr_expect_eq(mean_ways(&stream, &tiling, &tile), (1 + 2 + 1) / 3.0);
  tile.pitches[1] = 48;
  cr_expect_eq(mean_ways(&stream, &tiling, &tile), 1);
}

Test(review, the_correction_is_bounded_whatever_the_counts) {
  Dice dice = {1};
  double least = INFINITY, most = 0;
  for (int trial = 0; trial < 1000; trial++) {
    double shares[COST_FEATURES] = {0};
    shares[roll(&dice, COST_FEATURES)] = roll(&dice, 10000);
    least = fmin(least, correction(shares));
    most = fmax(most, correction(shares));
  }
  cr_expect(least > 0.66 && least < 0.9 && most > 1.1 && most < 1.5, "%g to %g", least, most);
}
