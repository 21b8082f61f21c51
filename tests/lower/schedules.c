// The cost model's figures, so that a worse schedule shows without a GPU.
#include "lower/form.h"
#include "lower/schedule/counting.h"
#include "support/subject.h"

#include <criterion/criterion.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(schedules, .fini = clean_up);

static KernelCost compile_and_cost(void) {
  subject_compile(&subject);
  return subject_summary(&subject).cost;
}

static double waste(KernelCost cost) { return cost.sectors_touched / cost.sectors_needed; }

Test(schedules, benchmark_graphs_touch_few_spare_sectors_in_few_instructions) {
  for (int at = 0; at < COUNT_OF(benchmark_graphs); at++) {
    const char *name = benchmark_graphs[at];
    subject_load(&subject, name);
    const KernelCost cost = compile_and_cost();
    cr_expect_lt(waste(cost), 1.3, "%s: %g sectors for each needed", name, waste(cost));
    cr_expect_leq(cost.bank_conflict_ways, 4, "%s: %g ways", name, cost.bank_conflict_ways);
    cr_expect_lt(cost.instructions_per_element, 60, "%s: %g instructions", name,
                 cost.instructions_per_element);
  }
}

static void parse_copy(const char *dtype, const char *layout) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: %s, %s}]\n"
                "nodes: [{name: out, op: contiguous, in: x}]\noutputs: [out]",
                dtype, layout);
}

// The plain schedule fails the same limits, so they can fail.
Test(schedules, awkward_layouts_stay_coalesced_and_cheap) {
  static const char *const dtypes[] = {"u8", "f16", "f32", "f64"};
  static const char *const layouts[] = {
      "shape: [8192, 8192], strides: [1, 8192]",
      "shape: [8191, 8193], strides: [1, 8191], offset: 3",
      "shape: [64, 3, 512, 512], strides: [786432, 1, 1536, 3]",
      "shape: [64, 512, 512, 3], strides: [786432, 512, 1, 262144]",
      "shape: [4096, 16384], strides: [-1, 4096], offset: 4095"};
  for (int at = 0; at < COUNT_OF(dtypes) * COUNT_OF(layouts); at++) {
    const char *dtype = dtypes[at % COUNT_OF(dtypes)], *layout = layouts[at / COUNT_OF(dtypes)];
    parse_copy(dtype, layout);
    const KernelCost cost = compile_and_cost();
    cr_expect(waste(cost) < 1.6 && cost.instructions_per_element < 30,
              "%s, %s: %g sectors for each needed, %g instructions", dtype, layout, waste(cost),
              cost.instructions_per_element);
  }
  parse_copy("f16", layouts[0]);
  subject.options.effort = EFFORT_PLAIN;
  cr_expect_gt(waste(compile_and_cost()), 1.6);
}

// A sum of two tensors into a row-major result, on an H200 and in one stage.
static void parse_addition(const char *dtype, const char *shape, const char *first,
                           const char *second) {
  subject_parse(&subject,
                "inputs:\n"
                "- {name: a, dtype: %s, shape: [%s], strides: [%s]}\n"
                "- {name: b, dtype: %s, shape: [%s], strides: [%s]}\n"
                "nodes: [{name: sum, op: add, in: [a, b]}, {name: out, op: contiguous, in: sum}]\n"
                "outputs: [out]",
                dtype, shape, first, dtype, shape, second);
  subject.options.target = &card_at(1)->target;
  static const Recipe in_one_stage = {0};
  subject.options.recipe = &in_one_stage;
}

static void parse_tangle(const char *shape, const char *first, const char *second) {
  parse_addition("u8", shape, first, second);
}

// With three innermost axes every run is short, and L2's requests are the limit.
Test(schedules, short_rows_that_start_anywhere_go_through_l1_in_large_tiles) {
  parse_tangle("501, 503, 505", "1, 501, 252003", "254015, 1, 503");
  const Program *program = subject_compile(&subject);
  cr_assert_eq(subject.compilation.effort, EFFORT_FULL);
  EACH_NEST (nest, program) {
    cr_expect_leq(nest->cost.bank_conflict_ways, 2);
    EACH (window, nest->windows)
      cr_expect(window->writes || (window->cached && window->run >= 16), "rows of %d", window->run);
  }
  const char *first = arena_printf(&subject.arena, "%s", subject.compilation.source.text);
  subject_compile(&subject);
  cr_expect_str_eq(subject.compilation.source.text, first, "the search is not repeatable");
}

// How far apart two blocks are in the launch, if they write to one cache line. Else 0.
static int64_t blocks_between_writers(const Nest *nest, int64_t elements_in_line) {
  const Form address = nest->windows.items[nest->store_accesses->window].address;
  int64_t weight = 1, between = 0;
  EACH (part, nest->block_order) {
    if (form_coefficient(address, nest->first_part + *part) < elements_in_line) between = weight;
    weight *= part_size(nest, *part);
  }
  return between;
}

// The tiles that suit these operands take half a line of the result.
Test(schedules, a_line_is_finished_while_l2_still_holds_it) {
  static const char *const sums[][3] = {
      {"25, 25, 29, 32, 64", "1484800, 1, 25, 46400, 725", "1, 1484800, 800, 25, 23200"},
      {"109, 7, 15, 27, 96", "272160, 1, 7, 10080, 105", "1, 44145, 109, 1635, 309015"}};
  for (int at = 0; at < COUNT_OF(sums); at++) {
    parse_addition("f32", sums[at][0], sums[at][1], sums[at][2]);
    const Nest *nest = subject_compile(&subject)->steps.items->kernel.nests.items[0];
    const double block_bytes = nest->cost.sectors_needed * SECTOR / (double)nest->blocks;
    const double passing = block_bytes * (double)blocks_between_writers(nest, LINE / sizeof(float));
    cr_expect_lt(passing, wave_bytes(subject.options.target), "[%s]: %g bytes pass in between",
                 sums[at][0], passing);
  }
}

// A search under disturbed weights takes another path, and its result is costed under the true
// ones. On the second layout, a lone climber from the best grown tile stops 6% short.
Test(schedules, other_paths_find_no_much_better_tile) {
  static const char *const tangles[][3] = {{"1112, 397, 277", "397, 1, 441464", "109969, 1, 397"},
                                           {"2520, 800, 69", "55200, 1, 800", "1, 173880, 2520"}};
  for (int at = 0; at < COUNT_OF(tangles); at++) {
    parse_tangle(tangles[at][0], tangles[at][1], tangles[at][2]);
    const double chosen = program_microseconds(subject_lower(&subject));
    for (int seed = 1; seed <= 6; seed++) {
      subject.options.recipe = &(Recipe){.reseeded = {{-1, seed}}};
      const double other = program_microseconds(subject_lower(&subject));
      cr_expect_lt(chosen, 1.025 * other, "[%s]: %g, and %g with seed %d", tangles[at][0], chosen,
                   other, seed);
    }
  }
}

static bool is_reviewed(void) {
  return subject_compile(&subject)->steps.items->kernel.nests.items[0]->schedule.splitting.reviewed;
}

Test(schedules, only_a_winner_that_is_far_from_a_copys_speed_is_reviewed) {
  const char *shape = "512, 512, 512", *first = "1, 512, 262144", *last = "262144, 512, 1";
  parse_tangle("501, 503, 505", "1, 501, 252003", "254015, 1, 503");
  cr_expect(is_reviewed());
  subject.options.share_sizes = true;
  cr_expect(!is_reviewed());
  parse_tangle(shape, first, last);
  cr_expect(!is_reviewed());
  parse_tangle(shape, last, last);
  cr_expect(!is_reviewed());
}

// Only the last of these does little but move whole tensors.
Test(schedules, a_body_unlike_those_of_the_correction_is_not_reviewed) {
  static const char *const endings[] = {
      "{name: y, op: erf, in: x}", "{name: y, op: add, in: [x, row]}", "{name: y, op: neg, in: x}"};
  for (int at = 0; at < COUNT_OF(endings); at++) {
    subject_parse(
        &subject,
        "inputs:\n"
        "- {name: a, dtype: f16, shape: [501, 503, 505], strides: [1, 501, 252003]}\n"
        "- {name: b, dtype: f16, shape: [501, 503, 505], strides: [254015, 1, 503]}\n"
        "- {name: row, dtype: f16, shape: [505]}\n"
        "nodes: [{name: x, op: add, in: [a, b]}, %s, {name: out, op: contiguous, in: y}]\n"
        "outputs: [out]",
        endings[at]);
    subject.options.target = &card_at(1)->target;
    subject.options.recipe = &(Recipe){0};
    cr_expect_eq(is_reviewed(), at == COUNT_OF(endings) - 1, "%s", endings[at]);
  }
}

Test(schedules, both_stages_bear_the_friction_of_staging) {
  parse_tangle("501, 503, 505", "1, 501, 252003", "254015, 1, 503");
  for (int staged = 0; staged < 2; staged++) {
    if (staged) subject.options.recipe = NULL;
    subject.options.departures = staged ? DEPART_STAGE : 0;
    const Program *program = subject_lower(&subject);
    cr_assert_eq(program->steps.count, 1 + staged);
    EACH_NEST (nest, program) cr_expect_eq(nest->features[STAGES], staged);
  }
}

// Of 40 registers a thread, each scheduler's 16,384 hold 12 warps. That is 48 in all, and not 51.
Test(schedules, registers_are_counted_for_each_scheduler) {
  const Demand demand = {.registers = 40};
  cr_expect_eq(resident_blocks(&h100_target, &(Tiling){.threads = 16 * WARP}, &demand), 3);
  cr_expect_eq(resident_blocks(&h100_target, &(Tiling){.threads = 17 * WARP}, &demand), 2);
}

Test(schedules, a_stream_moves_whole_vectors_and_shares_no_memory) {
  subject_load(&subject, "residual_add");
  const Program *program = subject_compile(&subject);
  EACH_NEST (nest, program) {
    cr_expect(nest->index_bits == 32 && !nest->shared_bytes);
    EACH (window, nest->windows)
      cr_expect_geq(window->width * dtype_size(program->buffers.items[window->buffer].dtype), 8);
  }
}

static void parse_sum(const char *shape, const char *dims) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: f32, shape: %s}]\n"
                "nodes: [{name: out, op: sum, in: x, dims: %s}]\noutputs: [out]",
                shape, dims);
}

Test(schedules, reductions_stay_coalesced_and_fill_the_device) {
  static const char *const cases[][2] = {{"[8000000, 8]", "[1]"},    {"[64, 1000000]", "[1]"},
                                         {"[1000000, 64]", "[0]"},   {"[8192, 8192]", "[]"},
                                         {"[256, 500, 512]", "[1]"}, {"[16000000, 3]", "[0]"}};
  for (int at = 0; at < COUNT_OF(cases); at++) {
    parse_sum(cases[at][0], cases[at][1]);
    const KernelCost cost = compile_and_cost();
    cr_expect_lt(waste(cost), 1.3, "%s over %s: %g", cases[at][0], cases[at][1], waste(cost));
    cr_expect_geq(subject.compilation.program.steps.items->kernel.blocks, 128, "%s", cases[at][0]);
  }
}

// The product is laid out like `a`, along its rows, but half of what is read runs across them.
static void parse_mixed_rows(const char *dtype, const char *output) {
  subject_parse(&subject,
                "inputs:\n"
                "- {name: a, dtype: %s, shape: [96, 20000]}\n"
                "- {name: b, dtype: %s, shape: [96, 20000], strides: [1, 96]}\n"
                "nodes:\n"
                "- {name: product, op: mul, in: [a, b]}\n"
                "- {name: total, op: sum, in: product, dims: [1], keepdim: true}\n"
                "- {name: centred, op: sub, in: [product, total]}\n"
                "outputs: [%s]",
                dtype, dtype, output);
}

Test(schedules, long_rows_of_operands_that_disagree_fill_the_device) {
  static const char *const outputs[] = {"total", "centred"};
  for (int at = 0; at < COUNT_OF(outputs); at++) {
    parse_mixed_rows("f32", outputs[at]);
    const KernelCost cost = compile_and_cost();
    cr_expect_lt(waste(cost), 1.3, "%s: %g sectors for each needed", outputs[at], waste(cost));
    cr_expect_geq(subject.compilation.program.steps.items->kernel.blocks, 128, "%s", outputs[at]);
    parse_mixed_rows("i32", outputs[at]); // whose sums are exact in any order
    cr_expect_eq(subject_expect_as_eager(&subject), SW_OK);
  }
}

Test(schedules, every_first_pass_leaves_what_a_second_can_add) {
  parse_sum("[78124992, 64]", "[]");
  subject.options.effort = EFFORT_PLAIN;
  for (subject.options.choice = 0; subject.options.choice < 8; subject.options.choice++)
    cr_expect_eq(subject_compile(&subject)->steps.count, 2);
}

Test(schedules, a_reduction_too_heavy_for_registers_still_has_one) {
  subject_parse(&subject,
                "inputs:\n"
                "- {name: a, dtype: i64, shape: [3, 5, 3, 138]}\n"
                "- {name: b, dtype: i64, shape: [2, 5, 3, 138], strides: [4140, 2, 10, 30]}\n"
                "nodes:\n"
                "- {name: all, op: cat, in: [b, a, a]}\n"
                "- {name: some, op: as_strided, in: all, shape: [3310, 3], strides: [5, 2]}\n"
                "- {name: out, op: sum, in: some}\n"
                "outputs: [out]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}
