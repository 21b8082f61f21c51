// With share_sizes, sizes are arguments and divisions are multiplications.
#include "base/table.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static Subject subject;
static Arena arena;
static Table texts;
static int text_count;

static void clean_up(void) {
  subject_free(&subject);
  arena_free(&arena);
}
TestSuite(shared_sizes, .fini = clean_up);

// Kernels are cached by their text, so each new one is a compile.
static void count_text(void) {
  const char *text = subject.compilation.source.text;
  if (table_find(&texts, text, strlen(text)) < 0)
    table_set(&arena, &texts, text, strlen(text), text_count++);
}

Test(shared_sizes, qkv_rope_compiles_at_most_four_times_for_a_hundred_lengths) {
  subject_load(&subject, "qkv_rope");
  subject.options.share_sizes = true;
  for (int length = 0; length < 100; length++) {
    subject_resize(&subject, "S", 100 + 41 * length);
    subject_compile(&subject);
    count_text();
  }
  cr_assert_leq(text_count, 4, "%d texts", text_count);
}

Test(shared_sizes, one_text_is_right_at_each_of_its_lengths) {
  subject_load_small(&subject, "qkv_rope");
  subject.options.share_sizes = true;
  for (int length = 17; length <= 36; length++) {
    subject_resize(&subject, "S", length);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
    count_text();
  }
  cr_assert_leq(text_count, 10, "%d texts", text_count);
}

Test(shared_sizes, a_short_scan_has_one_text_for_its_lengths) {
  subject_parse(&subject, "dims: {S: 2}\ninputs: [{name: x, dtype: i32, shape: [2, S]}]\n"
                          "nodes: [{name: out, op: cumsum, in: x, dim: 1}]\noutputs: [out]");
  subject.options.share_sizes = true;
  for (int length = 7; length < 16384; length = 3 * length + 1) {
    subject_resize(&subject, "S", length);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
    count_text();
  }
  cr_assert_eq(text_count, 1, "%d texts", text_count);
}

Test(shared_sizes, a_count_or_a_size_as_a_number_is_passed_too) {
  subject_parse(&subject, "dims: {N: 2}\ninputs: [{name: x, dtype: f32, shape: [N, 4]}]\n"
                          "nodes: [{name: a, op: mul, in: [x, 2*N]},\n"
                          "        {name: rough, op: mean, in: a, dims: 0}]\noutputs: [rough]");
  subject.options.share_sizes = true;
  subject.options.effort = EFFORT_PLAIN;
  for (int rows = 33; rows < 41; rows++) {
    subject_resize(&subject, "N", rows);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
    count_text();
  }
  cr_assert_leq(text_count, 2, "%d texts", text_count);

  Code *code = subject.compilation.codes;
  int planted = 0;
  EACH (instruction, code->instructions) {
    if (instruction->opcode != CODE_CONSTANT || !instruction->amount.passed) continue;
    code->numbers.items[instruction->amount.passed - 1]++;
    cr_expect_neq(subject_verify_code(&subject), SW_OK);
    code->numbers.items[instruction->amount.passed - 1]--;
    planted++;
  }
  cr_expect_geq(planted, 2);
}

static void parse_reshape(void) {
  subject_parse(&subject, "dims: {N: 2, M: 7}\n"
                          "inputs: [{name: x, dtype: i16, shape: [N, M], strides: [1, N]}]\n"
                          "nodes: [{name: r, op: reshape, in: x, shape: [M, N]},\n"
                          "        {name: t, op: transpose, in: r, dims: [0, 1]},\n"
                          "        {name: out, op: contiguous, in: t}]\noutputs: [out]");
  subject.options.share_sizes = true;
  subject.options.effort = EFFORT_PLAIN;
}

Test(shared_sizes, a_reshape_divides_rightly_by_any_size) {
  parse_reshape();
  subject_resize(&subject, "N", 67);
  for (int size = 2; size < 67; size++) {
    subject_resize(&subject, "M", size);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
    cr_assert(strstr(subject.compilation.source.text, " >> (u32)numbers.at["));
  }
}

// Too large to run, so this takes the numbers that a launch would pass. A multiplication errs first
// just below the last multiple of the divisor.
Test(shared_sizes, the_multiplier_divides_every_number_under_two_to_the_31) {
  parse_reshape();
  Dice dice = {0};
  for (int trial = 0; trial < 27 * 8; trial++) {
    const int64_t power = INT64_C(4) << trial / 8;
    const int64_t size =
        power + (trial % 8 < 3 ? trial % 8 - 1 : roll_between(&dice, 0, power / 2));
    subject_resize(&subject, "M", size);
    subject_compile(&subject);
    const Code *code = subject.compilation.codes;
    const Instruction *division = code->instructions.items;
    while (division->opcode != CODE_MULTIPLY_SHIFT) division++;
    const int64_t multiplier = amount_value(code, division->amount),
                  shift = amount_value(code, division->shift);
    const int64_t by = amount_value(code, division[1].modulus), last = INT32_MAX / by * by;
    const int64_t dividends[] = {0, by - 1, by, last - 1, last, INT32_MAX};
    for (int at = 0; at < COUNT_OF(dividends); at++)
      cr_assert_eq((uint64_t)dividends[at] * (uint32_t)multiplier >> shift,
                   (uint64_t)(dividends[at] / by));
  }
}
