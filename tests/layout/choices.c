// What is chosen in cases whose answer is plain, and what a call may not be.
#include "base/text.h"
#include "base/vector.h"
#include "support/allocation.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static Arena arena;
static sw_graph *given, *chosen;
static const sw_choice *const *choices;
static int choice_count;
static sw_error *error;

static void clean_up(void) {
  sw_graph_free(given);
  sw_graph_free(chosen);
  sw_error_free(error);
  arena_free(&arena);
  given = chosen = NULL;
  error = NULL;
}
TestSuite(choices, .fini = clean_up);

#define IMAGE "dtype: f16, shape: [8, 64, 32, 32]"
#define FIRST "[65536, 1024, 32, 1]"
#define LAST "[65536, 1, 2048, 64]"
#define CONVOLUTION(name, in, cost)                                                                \
  "- {name: " name ", op: call, in: " in ", " IMAGE ", variants: [{operands: [" FIRST              \
  "], results: [" FIRST "], cost: " cost "}, {operands: [" LAST "], results: [" LAST "]}]}\n"

static sw_status try_choosing(const char *nodes) {
  clean_up();
  const char *text =
      arena_printf(&arena, "inputs: [{name: x, " IMAGE "}]\nnodes:\n%s\noutputs: [out]", nodes);
  const sw_status status = sw_graph_parse(text, strlen(text), &given, &error);
  return status ? status : sw_graph_choose_layouts(given, &chosen, &choices, &choice_count, &error);
}

static void choose(const char *nodes) {
  cr_assert_eq(try_choosing(nodes), SW_OK, "%s", error ? sw_error_message(error) : "");
}

static void expect_choice(const char *name, const char *role, const char *strides) {
  const sw_value *value = NULL;
  cr_assert_eq(sw_graph_find(given, name, &value, NULL), SW_OK);
  const sw_choice *choice = choices[value->handle];
  Text text = {.arena = &arena};
  text_add_list(&text, choice->layout.strides, choice->layout.rank);
  cr_expect(!strcmp(choice->role, role) && !strcmp(text_string(&text), strides), "%s is %s, %s",
            name, choice->role, text_string(&text));
}

static int restrides(void) {
  const sw_value *const *values = NULL;
  int count = 0, found = 0;
  cr_assert_eq(sw_graph_values(chosen, SW_NODES, &values, &count, NULL), SW_OK);
  for (int at = 0; at < count; at++) found += !strcmp(values[at]->op, "restride");
  return found;
}

#define RELU(name, in) "- {name: " name ", op: relu, in: " in "}\n"

Test(choices, a_change_is_made_only_if_it_gains_more_than_it_costs) {
  // Two kernels that transpose 1 MiB each cost a quarter of that twice.
  choose(RELU("a", "x") CONVOLUTION("b", "a", "600000") RELU("out", "b"));
  expect_choice("a", "stored", LAST);
  expect_choice("b", "stored", LAST);
  expect_choice("out", "pinned", FIRST);
  choose(RELU("a", "x") CONVOLUTION("b", "a", "500000") RELU("out", "b"));
  expect_choice("b", "stored", FIRST);
  cr_expect_eq(restrides(), 0);
}

Test(choices, with_no_kernel_to_absorb_it_a_change_costs_a_whole_copy) {
  choose(CONVOLUTION("out", "x", "16000000"));
  cr_expect(choices[1]->variant == 0 && restrides() == 0);
  choose(CONVOLUTION("out", "x", "17000000"));
  cr_expect(choices[1]->variant == 1 && restrides() == 2);
  cr_expect_eq(choices[1]->saved_bytes, 17000000 - 2 * (2 * 1048576 + 6000000));
  expect_choice("out", "pinned", FIRST);
}

Test(choices, calls_share_a_copy_unless_it_is_written_between_them) {
#define SUM "- {name: out, op: add, in: [a, b]}"
  choose(CONVOLUTION("a", "x", "1e9") CONVOLUTION("b", "x", "1e9") SUM);
  cr_expect_eq(restrides(), 2);
  choose(CONVOLUTION("a", "x", "1e9") "- {name: w, op: copy_, in: [x, 1]}\n" CONVOLUTION(
      "b", "x", "1e9") SUM);
  cr_expect_eq(restrides(), 3);
}

#define BETWEEN(nodes)                                                                             \
  CONVOLUTION("a", "x", "1e9") nodes CONVOLUTION("b", "inner", "1e9") RELU("out", "b")

Test(choices, a_layout_is_followed_through_views_and_moves) {
  choose(BETWEEN("- {name: rows, op: view, in: a, shape: [8, 4, 16384]}\n"
                 "- {name: mean, op: mean, in: rows, dims: 2, keepdim: true}\n"
                 "- {name: centred, op: sub, in: [rows, mean]}\n"
                 "- {name: back, op: view, in: centred, shape: [8, 64, 32, 32]}\n"
                 "- {name: half, op: slice, in: back, dim: 1, end: 32}\n"
                 "- {name: pooled, op: max_pool, in: half, kernel_size: [2, 2]}\n"
                 "- {name: padded, op: pad, in: pooled, pad: [8, 8, 8, 8]}\n"
                 "- {name: inner, op: cat, in: [padded, half], dim: 1}\n"));
  expect_choice("pooled", "fused", "[8192, 1, 512, 32]");
  expect_choice("padded", "fused", "[32768, 1, 1024, 32]");
  expect_choice("inner", "stored", LAST);
  // So no kernel in between transposes, though `centred` has no strides that could say so.
  for (int handle = 2; handle < choice_count - 2; handle++)
    cr_expect_gt(choices[handle]->saved_bytes, -100, "%s", choices[handle]->name);
}

Test(choices, what_depends_on_its_strides_keeps_them) {
  choose(BETWEEN(RELU("c", "a") "- {name: inner, op: as_strided, in: c, shape: [8, 64, 32, 32], "
                                "strides: [65536, 1024, 1, 32]}\n"));
  expect_choice("c", "pinned", FIRST);
  choose(BETWEEN("- {name: inner, op: relu, in: a, expect: {strides: " FIRST "}}\n"));
  expect_choice("inner", "pinned", FIRST);
}

Test(choices, a_copy_that_is_written_does_not_become_a_view) {
  choose(BETWEEN("- {name: pixels, op: permute, in: a, dims: [0, 2, 3, 1]}\n"
                 "- {name: copy, op: contiguous, in: pixels}\n"
                 "- {name: cleared, op: copy_, in: [copy, 0]}\n" RELU("inner", "a")));
  expect_choice("a", "stored", LAST);
  const sw_value *copy = NULL;
  cr_assert_eq(sw_graph_find(chosen, "copy", &copy, NULL), SW_OK);
  cr_expect_eq(copy->base, copy);
}

Test(choices, rows_are_padded_and_each_result_has_its_own_layout) {
  choose("- {name: cut, op: slice, in: x, dim: 3, end: 29}\n" RELU(
      "a", "cut") "- {name: b, op: call, in: a, dtype: f32, shape: [3, 5], variants: ["
                  "{operands: [[59392, 928, 29, 1]], results: [[5, 1], [2, 1]], cost: 1e6},"
                  "{operands: [" FIRST "], results: [[8, 1], [1, 5]]}]}\n"
                  "- {name: c, op: result, in: b, index: 1, dtype: f32, shape: [5, 2]}\n"
                  "- {name: d, op: sum, in: b}\n- {name: out, op: add, in: [c, d]}");
  expect_choice("a", "stored", FIRST);
  expect_choice("b", "stored", "[8, 1]");
  expect_choice("c", "stored", "[1, 5]");
}

Test(choices, choosing_again_changes_nothing) {
  choose(BETWEEN(RELU("inner", "a")));
  sw_graph *again = NULL;
  cr_assert_eq(sw_graph_choose_layouts(chosen, &again, NULL, NULL, NULL), SW_OK);
  cr_expect_eq(sw_graph_hash(again).low, sw_graph_hash(chosen).low);
  sw_graph_free(again);
}

Test(choices, the_hash_tells_variants_apart) {
  choose(CONVOLUTION("out", "x", "1"));
  const sw_hash first = sw_graph_hash(given);
  choose(CONVOLUTION("out", "x", "2"));
  cr_expect_neq(first.low, sw_graph_hash(given).low);
}

Test(choices, a_graph_with_a_call_cannot_be_run) {
  choose(CONVOLUTION("out", "x", "0"));
  sw_plan *plan = NULL;
  cr_expect_eq(sw_prepare(chosen, NULL, 0, NULL, &plan, &error), SW_INVALID_GRAPH);
  cr_expect(strstr(sw_error_message(error), "`out` is a call"));
}

Test(choices, refusals) {
#define CALL(variants)                                                                             \
  "- {name: out, op: call, in: x, dtype: f32, shape: [2, 3], variants: " variants "}"
#define GOOD "{operands: [any], results: [[3, 1], [1]]}"
#define RESULT(keys)                                                                               \
  "- {name: a, op: call, in: x, dtype: f32, shape: [2, 3], variants: [" GOOD                       \
  "]}\n- {name: out, op: result, dtype: f32, " keys "}"
  static const char *const cases[][3] = {
      {CALL("[]"), "invalid_graph", "from 1 to 16 variants"},
      {CALL("fast"), "parse", "a list of variants"},
      {CALL("'[{'"), "parse", ""},
      {CALL("[3]"), "parse", "a variant such as"},
      {CALL("[{operands: [any]}]"), "parse", "needs `results`"},
      {CALL("[{operands: any, results: []}]"), "parse", "each one's strides"},
      {CALL("[{operands: [3], results: []}]"), "parse", "or `any`"},
      {CALL("[{operands: [any], results: [[3, 1]], time: 2}]"), "parse", "no key `time`"},
      {CALL("[{operands: [any], results: [[3, M]]}]"), "invalid_graph", "no size named `M`"},
      {CALL("[{operands: [any, any], results: [[3, 1]]}]"), "invalid_graph", "lists 2 operands"},
      {CALL("[{operands: [any], results: []}]"), "invalid_graph", "no result"},
      {CALL("[" GOOD ", {operands: [any], results: [[3, 1]]}]"), "invalid_graph",
       "lists 1 results"},
      {CALL("[{operands: [any], results: [any]}]"), "invalid_graph", "only an operand"},
      {CALL("[{operands: [[1]], results: [[3, 1]]}]"), "invalid_graph", "operand 0 of variant 0"},
      {CALL("[{operands: [[0, 1024, 32, 1]], results: [[3, 1]]}]"), "overlap", "operand 0"},
      {CALL("[{operands: [any], results: [[-3, 1]]}]"), "invalid_graph", "negative stride"},
      {CALL("[{operands: [any], results: [[1, 1]]}]"), "overlap", "result 0 of variant 0"},
      {CALL("[{operands: [any], results: [[3, 1]], cost: -1}]"), "invalid_graph", "the cost"},
      {CALL("[{operands: [any], results: [[3, 1]], cost: .nan}]"), "invalid_graph", "the cost"},
      {RESULT("in: x, index: 1, shape: [4]"), "invalid_graph", "takes a call"},
      {RESULT("in: a, index: 0, shape: [4]"), "invalid_graph", "cannot be 0"},
      {RESULT("in: a, index: 2, shape: [4]"), "invalid_graph", "cannot be 2"},
      {RESULT("in: a, index: 1, shape: [4, 4]"), "invalid_graph", "result 1 of variant 0"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++) {
    const sw_status status = try_choosing(cases[at][0]);
    cr_assert_neq(status, SW_OK, "%s", cases[at][0]);
    cr_expect(!strcmp(sw_status_name(status), cases[at][1]) && sw_error_line(error) >= 3 &&
                  strstr(sw_error_message(error), cases[at][2]),
              "%s: %s: %s", cases[at][0], sw_status_name(status), sw_error_message(error));
  }
  cr_expect_eq(sw_graph_choose_layouts(NULL, &chosen, NULL, NULL, NULL), SW_INVALID_ARGUMENT);
  cr_expect_eq(sw_graph_choose_layouts(given, NULL, NULL, NULL, NULL), SW_INVALID_ARGUMENT);
}

Test(choices, every_allocation_may_fail) {
  for (long successes = 0;; successes++) {
    clean_up();
    cr_assert_eq(sw_graph_load("examples/convolutions.yaml", &given, NULL), SW_OK);
    allocation_fail_after(successes);
    const sw_status status = sw_graph_choose_layouts(given, &chosen, &choices, NULL, NULL);
    const bool failed = allocation_failed();
    cr_assert(failed ? status == SW_ENVIRONMENT && !chosen && !choices : status == SW_OK,
              "after %ld: %s", successes, sw_status_name(status));
    if (!failed) break;
  }
}
