// The prelude's conversions, as the cpu device compiles them, against src/ir/number.
#include "base/text.h"
#include "base/vector.h"
#include "ir/graph/number.h"
#include "support/plans.h"

#include <math.h>
#include <string.h>

static Arena arena;
static void clean_up(void) {
  plans_clean_up();
  arena_free(&arena);
}
TestSuite(conversions, .fini = clean_up);

static const sw_dtype narrow[] = {SW_F16, SW_BF16, SW_F8E4M3, SW_F8E5M2};

static void expect_casts(sw_dtype to, sw_dtype from, void *values, int count) {
  const size_t to_size = sw_dtype_size(to), from_size = sw_dtype_size(from);
  const sw_plan *plan = plan_for(
      graph_from(arena_printf(&arena,
                              "inputs: [{name: x, dtype: %s, shape: [%d]}]\n"
                              "nodes: [{name: y, op: cast, in: x, dtype: %s}]\noutputs: [y]",
                              dtype_name(from), count, dtype_name(to))),
      CPU);
  sw_tensor input = sw_plan_input(plan, 0)->tensor, output = sw_plan_output(plan, 0)->tensor;
  input.storage = values;
  output.storage = arena_allocate(&arena, (size_t)count, to_size);
  SUCCEEDS(sw_launch(plan, &input, 1, &output, 1, NULL, &last_error));
  for (size_t at = 0; at < (size_t)count; at++) {
    const Number given = number_load(from, (char *)values + at * from_size);
    const Number got = number_load(to, (char *)output.storage + at * to_size);
    const Number due = number_cast(to, from, given);
    if (got.integer != due.integer && !(dtype_is_real(to) && isnan(got.real) && isnan(due.real)))
      cr_assert_fail("%s %a became %s %a, not %a", dtype_name(from), given.real, dtype_name(to),
                     got.real, due.real);
  }
}

Test(conversions, every_narrow_real_widens_exactly) {
  uint16_t *patterns = NEW(&arena, uint16_t, 1 << 16);
  for (int at = 0; at < 1 << 16; at++) patterns[at] = (uint16_t)at;
  for (int at = 0; at < COUNT_OF(narrow); at++) expect_casts(SW_F32, narrow[at], patterns, 1 << 16);
}

// Every sign, exponent and leading ten bits, with the rest at, just above and just below each tie.
static uint32_t *near_ties(int *count) {
  static const uint32_t tails[] = {0, 1, 0xfff, 0x1000, 0x1001, 0x1fff};
  *count = COUNT_OF(tails) << 19;
  uint32_t *patterns = NEW(&arena, uint32_t, *count);
  for (int at = 0; at < *count; at++)
    patterns[at] = (uint32_t)(at / COUNT_OF(tails)) << 13 | tails[at % COUNT_OF(tails)];
  return patterns;
}

Test(conversions, narrowing_rounds_to_even_at_every_tie) {
  int count;
  uint32_t *patterns = near_ties(&count);
  for (int at = 0; at < COUNT_OF(narrow); at++) expect_casts(narrow[at], SW_F32, patterns, count);
}

Test(conversions, reals_saturate_into_integers) {
  uint16_t *patterns = NEW(&arena, uint16_t, 1 << 16);
  for (int at = 0; at < 1 << 16; at++) patterns[at] = (uint16_t)at;
  for (sw_dtype to = SW_BOOL; to <= SW_I64; to++) expect_casts(to, SW_BF16, patterns, 1 << 16);
}
