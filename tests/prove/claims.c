// Claims as people bring them.
#include "prove/prove.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *index, *mask;
  sw_named_size variables[4];
  int64_t size, work_cap;
  int bits;
  bool truncate;
  int64_t start; // of the first variable
} Question;

static int64_t witness[4];
static sw_verdict verdict = {.witness = witness};
static Error error;

static sw_status ask(Question question) {
  sw_claim_variable variables[4];
  int count = 0;
  for (const sw_named_size *given = question.variables; count < 4 && given[count].name; count++)
    variables[count] =
        (sw_claim_variable){given[count].name, count ? 0 : question.start, given[count].size - 1};
  const sw_claim claim = {.index = question.index,
                          .conditions = &question.mask,
                          .variables = variables,
                          .condition_count = question.mask != NULL,
                          .variable_count = count,
                          .limit = question.size,
                          .bits = question.bits ? question.bits : 64,
                          .truncate = question.truncate,
                          .work_cap = question.work_cap};
  error = (Error){0};
  return prove(&claim, &verdict, &error);
}

static void expect(sw_status status, const char *words, Question question) {
  const sw_status actual = ask(question);
  cr_expect(actual == status && strstr(error.message, words), "%.80s: status %d, %s",
            question.index, actual, error.message);
}

// The index takes the value `size - 1`, and no greater one.
static void expect_tight(Question question) {
  expect(SW_OK, "", question);
  char words[64];
  snprintf(words, sizeof words, "reaches %lld ", (long long)--question.size);
  expect(SW_OUT_OF_BOUNDS, words, question);
}

Test(claims, the_load_from_the_pytorch_report_is_refuted_at_its_extreme) {
  expect(SW_OUT_OF_BOUNDS, "reaches 896532431 at",
         (Question){"80*(x1//2) + 3648*x2 + 437760*((x0%2)//2) + 437760*(x1%2) + 875520*x3 + x0//2",
                    .variables = {{"x0", 160}, {"x1", 90}, {"x2", 120}, {"x3", 1024}},
                    .size = 884736000, .bits = 32});
  cr_expect(verdict.refuted && witness[0] / 2 == 79 && witness[1] == 89 && witness[2] == 119 &&
            witness[3] == 1023);
}

Test(claims, correlated_terms_are_exact_at_any_size) {
  const int64_t huge = INT64_C(1) << 60;
  expect_tight((Question){"x - 4*(x//4)", .variables = {{"x", huge}}, .size = 4});
  expect_tight((Question){"x%4 + (-x)%4", .variables = {{"x", huge}}, .size = 5});
  expect_tight((Question){"x//6 - x//2//3", .variables = {{"x", huge}}, .size = 1});
  expect_tight((Question){"x%1000003 + x%1000033", .variables = {{"x", huge}}, .size = 2000035});
  expect_tight((Question){"(6*x + 10*y) % 1000", .variables = {{"x", 1 << 30}, {"y", 1 << 30}},
                          .size = 999});
  expect_tight((Question){"-(x % -7)", .variables = {{"x", huge}}, .size = 7});
}

Test(claims, stacked_reshapes_are_a_permutation) {
  char index[2048] = "x", inner[sizeof index];
  static const int rows[] = {1000, 1536, 3125};
  const int count = 1536 * 3125 * 16;
  for (int k = 0; k < 3; k++) {
    memcpy(inner, index, sizeof index);
    snprintf(index, sizeof index, "(%.900s %% %d * %d + %.900s // %d)", inner, rows[k],
             count / rows[k], inner, rows[k]);
  }
  expect_tight((Question){index, .variables = {{"x", count}}, .size = count});
}

Test(claims, products_of_variables) {
  expect_tight((Question){"x*y", .variables = {{"x", 100000}, {"y", 100000}}, .size = 9999800002});
  expect_tight((Question){"x*(1000 - x)", .variables = {{"x", 1001}}, .size = 250001});
  expect_tight((Question){"x % (y + 1)", .variables = {{"x", 1 << 30}, {"y", 5000}}, .size = 5000});
  expect_tight(
      (Question){"r*n + c", "c < n", {{"r", 4096}, {"c", 512}, {"n", 513}}, .size = 1 << 21});
}

Test(claims, masks) {
  const sw_named_size pid = {"pid", 977}, lane = {"i", 1024};
  expect_tight((Question){"pid*1024 + i", "pid*1024 + i < 1000000", {pid, lane}, .size = 1000000});
  static const char *const spellings[] = {"i >= 1 and i <= 10",
                                          "(i > 0) & (i < 11)",
                                          "i > 0 && i < 11",
                                          "0 < i < 11",
                                          "not (i == 0 or i > 10)",
                                          "~((i < 1) | (i >= 11))",
                                          "i != 0 && !(i > 10 || i < 0)"};
  for (size_t k = 0; k < sizeof spellings / sizeof *spellings; k++)
    expect_tight((Question){"i - 1", spellings[k], {lane}, .size = 10});
  expect(SW_OK, "", (Question){"i", "2*i == 7", {lane}, .size = 0});
  cr_expect(verdict.vacuous);
  expect(SW_OK, "", (Question){"i - 5", .variables = {{"i", 0}}, .size = 1});
  cr_expect(verdict.vacuous);
}

Test(claims, every_part_must_fit) {
  const Question question = {"x*65536//65536", .variables = {{"x", 32769}}, .size = 32769,
                             .bits = 32};
  expect(SW_OVERFLOW, "`x*65536` reaches 2147483648 at x=32768", question);
  expect(SW_OK, "",
         (Question){question.index, "x < 32768", {{"x", 32769}}, .size = 32768, .bits = 32});
  expect(SW_OVERFLOW, "`x*65536`",
         (Question){"0", "x*65536 < 9", {{"x", 32769}}, .size = 1, .bits = 32});
  expect(SW_OK, "", (Question){"-2147483648 + 2147483647 + 1", .size = 1, .bits = 32});
  expect(SW_OVERFLOW, "85070591730234615828950163710522949636",
         (Question){"x*x", .variables = {{"x", INT64_MAX}}, .size = 1});
  expect(SW_OK, "", (Question){"x*x*x*x*x*x", "x < 4", {{"x", INT64_MAX}}, .size = 730});
}

Test(claims, division_by_zero_is_refuted_unless_it_is_guarded) {
  expect(SW_OUT_OF_BOUNDS, "divides by 0 at y=3",
         (Question){"9 % (y - 3)", .variables = {{"y", 9}}, .size = 9});
  expect_tight((Question){"8 // y", "y > 0 and 8 // y < 5", {{"y", 9}}, .size = 5});
}

Test(claims, spellings_of_triton_and_cuda) {
  expect_tight((Question){"blockIdx.x * 0x100L + threadIdx.x;",
                          .variables = {{"blockIdx.x", 10}, {"threadIdx.x", 256}}, .size = 2560});
  expect_tight((Question){"(r[:, None] << 5) + (c[None, :] & 31)",
                          .variables = {{"r", 1000}, {"c", 99}}, .size = 32000});
  expect_tight((Question){"(x >> 2) + x / 1_000", .variables = {{"x", 4000}}, .size = 1003});
}

Test(claims, choices) {
  const sw_named_size x = {"x", INT64_C(1) << 40}, y = {"y", 1000};
  expect_tight(
      (Question){"min(max(x - 7, 0), 55) + 56*tl.minimum(y, 9)", NULL, {x, y}, .size = 560});
  expect_tight((Question){"36 - tl_math.abs(36 - abs(x - 3))", "x < 43", {x}, .size = 37});
  expect_tight(
      (Question){"tl.where(x < 0, x + 99, x)", NULL, {{"x", 50}}, .size = 99, .start = -99});
  expect_tight((Question){"x*(x <= y) + y*(y < x)", NULL, {x, y}, .size = 1000});
  expect_tight((Question){"(x < 3) + (y > 5) - -((x < 1) == (y < 1))", NULL, {x, y}, .size = 4});
  expect_tight((Question){"x", "tl.where(y > 0, x < y, x < 5)", {x, y}, .size = 999});
  expect_tight((Question){"tl.where(y > 0, 50 // y, 0)", NULL, {y}, .size = 51});
}

Test(claims, many_alternatives_do_not_multiply) {
  char mask[4096] = "x >= 0";
  for (int k = 0; k < 60; k++)
    snprintf(mask + strlen(mask), 64, " and (x %% 6100 < %d or x %% 6100 > %d)", 100 * k,
             100 * k + 99);
  expect_tight((Question){"x % 6100 - 6000", mask, {{"x", INT64_C(1) << 40}}, .size = 100});
}

Test(claims, a_cast_sets_the_width_of_what_is_computed_from_it) {
  Question question = {.variables = {{"x", 40000}}, .size = INT64_MAX, .bits = 32};
  static const char *const wide[] = {"x.to(tl.int64) * 65536", "65536 * (long long)x",
                                     "tl.cast(x, tl.int64) * 65536", "5000000000 + (int64_t)(x)"};
  for (size_t k = 0; k < sizeof wide / sizeof *wide; k++) {
    question.index = wide[k];
    expect(SW_OK, "", question);
  }
  question.index = "(x * 65536).to(tl.int64)";
  expect(SW_OVERFLOW, "`x * 65536` reaches", question);
  question.bits = 64;
  question.index = "(int)x * 65536";
  expect(SW_OVERFLOW, "does not fit 32 bits", question);
  question.index = "x[:, None].to(tl.int16)";
  expect(SW_OVERFLOW, "reaches 39999 at x=39999, which does not fit 16 bits", question);
  expect_tight((Question){"x - 1", "x.to(tl.int1)", {{"x", 9}}, .size = 8});
  expect_tight((Question){"(long) + 1", NULL, {{"long", 9}}, .size = 10});
}

Test(claims, truncating_division) {
  Question question = {"(x - 3) % 8", .variables = {{"x", 1 << 30}}, .size = 8};
  expect(SW_OK, "", question);
  question.truncate = true;
  expect(SW_OUT_OF_BOUNDS, "reaches -3 at x=0", question);
  expect_tight((Question){"(x - 3) / 4", NULL, {{"x", 99}}, .size = 24, .truncate = true});
  expect(SW_OVERFLOW, "reaches 2147483648",
         (Question){"x // -1",
                    NULL,
                    {{"x", 0}},
                    .size = 1,
                    .bits = 32,
                    .truncate = true,
                    .start = INT32_MIN});
}

Test(claims, what_is_ambiguous_or_malformed_is_refused_with_its_column) {
  static const struct {
    const char *index, *words;
    int column;
  } cases[] = {
      {"1 + (x - 3) / 2", "negative operand", 5},
      {"x + 010", "octal", 5},
      {"x + 1u", "signed integers", 6},
      {"x * 1.5", "signed integers", 6},
      {"x & 5", "2^n - 1", 3},
      {"x << x", "count", 3},
      {"x + y", "--var y=COUNT", 5},
      {"tl.min(x, 0)", "calls", 1},
      {"min(x)", "another argument", 6},
      {"abs(x, 3)", "`)`", 6},
      {"tl.where(x, 1, 2)", "a condition", 1},
      {"x.to(tl.float32)", "signed integer type", 6},
      {"x[0]", "subscript", 3},
      {"(x + 1", "`)`", 7},
      {"x 1", "an operator", 3},
      {"x ** 2", "a number", 4},
      {"x < 3", "an integer", 1},
      {"x and 1", "a condition on each side", 3},
      {"~x", "a condition", 1},
      {"99999999999999999999", "64 bits", 1},
  };
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    expect(SW_PARSE, cases[k].words,
           (Question){cases[k].index, .variables = {{"x", 9}}, .size = 9});
    cr_expect(error.position.column == cases[k].column && !verdict.refuted, "%s: column %d",
              cases[k].index, error.position.column);
  }
  expect(SW_PARSE, "a mask must be", (Question){"x", "x", {{"x", 9}}, .size = 9});
  expect(SW_INVALID_ARGUMENT, "twice", (Question){"x", NULL, {{"x", 9}, {"x", 9}}, .size = 9});
  expect(SW_INVALID_ARGUMENT, "bits", (Question){"0", .size = 9, .bits = 65});
}

Test(claims, limits) {
  static char text[100001];
  memset(text, '(', sizeof text - 1);
  expect(SW_LIMIT, "nests", (Question){text, .size = 1});
  for (size_t k = 0; k + 2 < sizeof text; k++) text[k] = k % 2 ? '+' : '1';
  expect(SW_LIMIT, "terms", (Question){text, .size = 1});
}

Test(claims, past_the_work_cap_nothing_is_claimed) {
  // 2^61 - 1 is prime, and the prover knows nothing of primes.
  expect(SW_UNPROVED, "cap of 5000000 steps",
         (Question){"1",
                    "(x + 2)*(y + 2) == 2305843009213693951",
                    {{"x", 1 << 30}, {"y", INT64_C(1) << 32}},
                    .size = 1,
                    .work_cap = 5000000});
  cr_expect(!verdict.refuted && verdict.steps >= 5000000 && verdict.steps < 6000000);
}
