// Random graphs under random schedules, compiled for the cpu device, give what eager gives.
#include "support/features.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(against_eager, .fini = clean_up);

static void count_once(Features *seen, const Features *more) {
#define X(name) seen->name += more->name > 0;
  FEATURES(X)
#undef X
}

// Compiling is slow and lowering is not, so most graphs are passed over unless they bring a feature
// that few have had. After `count`, it goes on until it has met all that `seen` starts without.
static void run_graphs(int count, int64_t least, int64_t most, uint64_t first_seed, Features seen) {
  first_seed += test_seed();
  int run = 0;
  for (uint64_t seed = first_seed; run < count || features_missing(&seen); seed++) {
    if (seed - first_seed > 5000 + 16 * (uint64_t)count)
      cr_assert_fail("no graph had: %s", features_missing(&seen));
    const int64_t elements = roll_between(&(Dice){seed}, least, most);
    subject_random(&subject, seed, (GraphScale){elements, false}, false);
    Features own = {0};
    features_count(&own, &subject.graph, subject_lower(&subject));
    const bool novel = features_novelty(&seen, &own, run < count ? 2 + run / 12 : 1);
    if (!novel && (seed % 16 || run >= count)) continue;
    if (seed % 23 == 0) subject.options.effort = seed % 2 ? EFFORT_PLAIN : EFFORT_UNFUSED;
    if (subject_expect_as_eager(&subject) != SW_OK)
      cr_assert_fail("%s\n%s", subject.error.message, subject_describe(&subject));
    own = (Features){0};
    features_count(&own, &subject.graph, &subject.compilation.program);
    count_once(&seen, &own);
    run++;
  }
}

Test(against_eager, tiny_graphs) {
  Features seen;
#define X(name) seen.name = 1;
  FEATURES(X)
#undef X
  seen.division = seen.in_place = seen.gather = seen.choice = 0;
  run_graphs(test_cases(60), 1, 400, 1000000, seen);
}

Test(against_eager, graphs_large_enough_to_tile) {
  // The next test has the first; the others cannot run here.
  run_graphs(test_cases(130), 1200, 9000, 2000000,
             (Features){.two_passes = 1, .blas = 1, .wide_address = 1});
}

Test(against_eager, graphs_large_enough_for_two_passes) {
  int run = 0;
  for (uint64_t seed = test_seed() + 3000000; run < test_cases(10); seed++) {
    subject_random(&subject, seed, (GraphScale){.elements = 80000}, false);
    Features own = {0};
    features_count(&own, &subject.graph, subject_lower(&subject));
    if (!own.two_passes) continue;
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
    run++;
  }
}

Test(against_eager, a_bad_index_is_reported_and_a_good_one_never_is) {
  static const char *const ranges[] = {"0, 37", "0, 38", "-1, 37"};
  for (int trial = 0; trial < 9; trial++) {
    subject_parse(&subject,
                  "inputs: [{name: x, dtype: f16, shape: [37, 45]},\n"
                  "  {name: i, dtype: i32, shape: [53, 45], strides: [1, 53], range: [%s]}]\n"
                  "nodes: [{name: out, op: gather, in: [x, i], dim: 0}]\noutputs: [out]",
                  ranges[trial % 3]);
    subject.options.choice = trial / 3 * 7;
    cr_assert_eq(subject_expect_as_eager(&subject), trial % 3 ? SW_INDEX_OUT_OF_RANGE : SW_OK);
    if (trial % 3) cr_expect_str_eq(subject.error.node, "out");
  }
}

// A tile is read ahead of a tail's guard, but not at an index that has still to be checked.
Test(against_eager, a_gather_reports_when_its_result_indexes_a_tile) {
  subject_parse(&subject, "inputs: [{name: x, dtype: f32, shape: [33, 48]},\n"
                          "  {name: i, dtype: i32, shape: [33, 48], range: [0, 48]},\n"
                          "  {name: j, dtype: i32, shape: [33, 48], range: [0, 49]}]\n"
                          "nodes: [{name: places, op: gather, in: [i, j], dim: 1},\n"
                          "  {name: out, op: gather, in: [x, places], dim: 1}]\noutputs: [out]");
  for (;; subject.options.choice++) {
    cr_assert_lt(subject.options.choice, 2000, "no schedule has x in a tile, and a tail");
    const Program *program = subject_lower(&subject);
    Features features = {0};
    features_count(&features, &subject.graph, program);
    bool tiled = false;
    EACH_NEST (nest, program)
      EACH (window, nest->windows)
        tiled |= window->shared && !window->writes &&
                 program->buffers.items[window->buffer].dtype == SW_F32;
    if (tiled && features.tail_guard) break;
  }
  cr_assert_eq(subject_expect_as_eager(&subject), SW_INDEX_OUT_OF_RANGE);
  cr_expect_str_eq(subject.error.node, "places");
}

// Random graphs are too small for these to go by chunks.
Test(against_eager, a_long_scan_and_a_long_argmax) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: i16, shape: [300001, 14]}]\nnodes:\n"
                "- {name: two, op: slice, in: x, dim: 1, end: 2}\n"
                "- {name: totals, op: cumsum, in: two, dim: 0}\n"
                "- {name: down, op: argmax, in: x, dim: 0}\n"
                "- {name: anywhere, op: argmin, in: x}\noutputs: [totals, down, anywhere]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}

// Each layer is read at two places, so the first three are stored. `third` is the op of the third.
static int functions_of_layers(const char *third) {
  Arena arena = {0};
  Text text = {.arena = &arena};
  text_add(&text, "inputs: [{name: v0, dtype: f32, shape: [64, 90]}]\nnodes:\n");
  for (int layer = 1; layer <= 6; layer++)
    text_printf(&text,
                "- {name: rolled%d, op: roll, in: v%d, shifts: [1], dims: [%d]}\n"
                "- {name: v%d, op: %s, in: [rolled%d, v%d]}\n",
                layer, layer - 1, layer % 2, layer, layer == 3 ? third : "sub", layer, layer - 1);
  subject_parse(&subject, "%soutputs: [v6]", text_string(&text));
  arena_free(&arena);
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  cr_assert_eq(subject.compilation.program.steps.count, 4);
  int functions = 0;
  for (const char *at = subject.compilation.source.text; (at = strstr(at, "SW_KERNEL void")); at++)
    functions++;
  return functions;
}

Test(against_eager, only_kernels_that_do_the_same_share_a_function) {
  cr_expect_eq(functions_of_layers("sub"), 3);
  cr_expect_eq(functions_of_layers("add"), 4);
}

static bool has_loop_of_two_block_parts(const Program *program) {
  const Nest *nest = program->steps.items->kernel.nests.items[0];
  return nest->block_order.count > nest->loops.count;
}

// Blocks are grouped only in problems of tens of megabytes, and then not under every seed.
Test(against_eager, blocks_in_groups_with_tails) {
  subject_parse(&subject,
                "inputs:\n"
                "- {name: a, dtype: f64, shape: [61, 130, 141], strides: [1, 8601, 61]}\n"
                "- {name: b, dtype: f64, shape: [61, 130, 141], strides: [18330, 1, 130]}\n"
                "- {name: c, dtype: f64, shape: [61, 130, 141]}\n"
                "nodes: [{name: some, op: add, in: [c, a]}, {name: out, op: add, in: [some, b]}]\n"
                "outputs: [out]");
  static Recipe recipe;
  subject.options.recipe = &recipe;
  while (!has_loop_of_two_block_parts(subject_compile(&subject)))
    cr_assert_lt(++recipe.reseeded->seed, 200, "no schedule groups its blocks");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}

// The harness fills a true element with any byte but 0.
Test(against_eager, any_byte_but_zero_is_true) {
  subject_parse(
      &subject,
      "inputs: [{name: a, dtype: bool, shape: [300]}, {name: b, dtype: bool, shape: [300]},\n"
      "         {name: at, dtype: i32, shape: [300], range: [0, 300]}]\n"
      "nodes:\n"
      "- {name: joined, op: stack, in: [a, b], dim: 1}\n"
      "- {name: chosen, op: where, in: [b, a, b]}\n"
      "- {name: picked, op: index_select, in: [a, at], dim: 0}\n"
      "- {name: count, op: sum, in: joined}\n"
      "- {name: same, op: eq, in: [chosen, picked]}\n"
      "- {name: before, op: lt, in: [a, b]}\n"
      "- {name: real, op: cast, in: picked, dtype: f16}\n"
      "- {name: more, op: add, in: [chosen, 1]}\n"
      "outputs: [count, same, before, real, more]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}

// A vector of the source takes along neighbours that another block writes, and nothing uses them.
Test(against_eager, a_write_beside_its_own_source) {
  subject_parse(&subject, "inputs: [{name: x, dtype: f16, shape: [1031, 2062]}]\nnodes:\n"
                          "- {name: left, op: slice, in: x, dim: 1, end: 1031}\n"
                          "- {name: right, op: slice, in: x, dim: 1, start: 1031}\n"
                          "- {name: turned, op: transpose, in: right, dims: [0, 1]}\n"
                          "- {name: out, op: copy_, in: [left, turned]}\noutputs: [x]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  Features features = {0};
  features_count(&features, &subject.graph, &subject.compilation.program);
  cr_expect(features.in_place && features.skewed_load);
}

Test(against_eager, layers_that_gather_share_a_function_and_still_name_their_own_node) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: f32, shape: [9, 40]},\n"
                "  {name: good, dtype: i32, shape: [9], range: [0, 9]},\n"
                "  {name: bad, dtype: i32, shape: [9], range: [9, 20]}]\nnodes:\n"
                "- {name: first, op: index_select, in: [x, good], dim: 0}\n"
                "- {name: second, op: index_select, in: [first, bad], dim: 0}\noutputs: [second]");
  subject.options.effort = EFFORT_UNFUSED;
  cr_assert_eq(subject_expect_as_eager(&subject), SW_INDEX_OUT_OF_RANGE);
  cr_expect_str_eq(subject.error.node, "second");
  const KernelFunction *functions = subject.compilation.source.functions;
  cr_assert_eq(subject.compilation.program.steps.count, 2);
  cr_expect_str_eq(functions[0].name, functions[1].name);
}

Test(against_eager, indices_and_ranges_at_the_ends_of_i64) {
  subject_parse(
      &subject,
      "inputs: []\nnodes:\n"
      "- {name: up, op: arange, start: -9223372036854775807, end: 0, step: 3074457345618258602}\n"
      "- {name: down, op: arange, start: 9223372036854775807, end: 0, step: -4611686018427387904}\n"
      "- {name: one, op: arange, start: 5, end: 6, step: 9223372036854775807}\n"
      "- {name: out, op: cat, in: [up, down, one]}\noutputs: [out]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  static const char *const indices[] = {
      "full, shape: [2], dtype: i64, value: -9223372036854775807",
      "full, shape: [2], dtype: f32, value: -1e30",
      "arange, start: -9223372036854775807, end: -9223372036854775805",
      "arange, start: 9223372036854775805, end: 9223372036854775807"};
  for (int at = 0; at < COUNT_OF(indices); at++) {
    subject_parse(&subject,
                  "inputs: [{name: x, dtype: f32, shape: [5]}]\nnodes:\n- {name: given, op: %s}\n"
                  "- {name: i, op: cast, in: given, dtype: i64}\n"
                  "- {name: out, op: gather, in: [x, i], dim: 0}\noutputs: [out]",
                  indices[at]);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_INDEX_OUT_OF_RANGE);
  }
}
