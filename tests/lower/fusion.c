// What is fused, what is stored, and in which order.
#include "support/allocation.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject;
static Arena arena;
static Text lines = {.arena = &arena};

static void clean_up(void) {
  subject_free(&subject);
  arena_free(&arena);
}
TestSuite(fusion, .fini = clean_up);

static int64_t bytes_of(const Program *program, BufferKind kind) {
  int64_t bytes = 0;
  EACH (buffer, program->buffers)
    if (buffer->kind == kind) bytes += buffer->extent * dtype_size(buffer->dtype);
  return bytes;
}

static int count_nests(const Program *program) {
  int count = 0;
  EACH_NEST (nest, program) count++;
  return count;
}

Test(fusion, each_benchmark_graph_reads_its_inputs_once_and_stores_nothing_else) {
  for (int at = 0; at < COUNT_OF(benchmark_graphs); at++) {
    const char *name = benchmark_graphs[at];
    subject_load(&subject, name);
    const Program *program = subject_compile(&subject);
    const KernelSummary summary = subject_summary(&subject);
    cr_expect_eq(subject.compilation.effort, EFFORT_FULL, "%s", name);
    cr_expect_eq(program->workspace_bytes, 0, "%s", name);
    cr_expect_leq(summary.bytes_read, bytes_of(program, BUFFER_INPUT), "%s", name);
    cr_expect_eq(summary.bytes_written, bytes_of(program, BUFFER_OUTPUT), "%s", name);
  }
}

Test(fusion, pixel_shuffle_add_is_one_kernel_with_no_division) {
  subject_load(&subject, "pixel_shuffle_add");
  const Program *program = subject_compile(&subject);
  cr_assert_eq(count_nests(program), 1);
  EACH_NEST (nest, program) cr_expect_eq(nest->first_part, nest->body.digit_count);
  subject_load_small(&subject, "pixel_shuffle_add");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}

Test(fusion, a_write_into_a_cache_touches_only_its_slice) {
  subject_parse(&subject,
                "dims: {S: 32768}\n"
                "inputs: [{name: cache, dtype: bf16, shape: [2, 4, S, 64]},\n"
                "         {name: key, dtype: f32, shape: [2, 4, 3, 64]}]\n"
                "nodes: [{name: slot, op: slice, in: cache, dim: 2, start: 17, end: 20},\n"
                "        {name: sum, op: add, in: [slot, key]},\n"
                "        {name: written, op: copy_, in: [slot, sum]}]\n"
                "outputs: [cache]");
  const Program *program = subject_compile(&subject);
  const KernelSummary summary = subject_summary(&subject);
  const int64_t slice = 2 * 4 * 3 * 64;
  cr_expect(program->steps.count == 1 && !program->workspace_bytes);
  cr_expect_eq(summary.bytes_written, 2 * slice);
  cr_expect_eq(summary.bytes_read, (2 + 4) * slice);
  subject_resize(&subject, "S", 24);
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}

Test(fusion, a_token_at_an_index_or_a_position_is_all_that_is_touched) {
  static const char *const writes[] = {
      "{name: written, op: index_copy_, in: [cache, index, key], dim: 2}",
      "{name: written, op: index_put_, in: [cache, index, key], dim: 2}",
      "{name: written, op: copy_, in: [slot, key]}"};
  for (int at = 0; at < COUNT_OF(writes); at++) {
    subject_parse(&subject,
                  "dims: {S: 32768}\n"
                  "inputs: [{name: cache, dtype: bf16, shape: [2, 4, S, 64]},\n"
                  "         {name: key, dtype: bf16, shape: [2, 4, 1, 64]},\n"
                  "         {name: index, dtype: i64, shape: [1], range: [0, 24]},\n"
                  "         {name: at, dtype: i64, scalar: true, range: [0, 24]}]\n"
                  "nodes: [{name: slot, op: slice, in: cache, dim: 2, start: at, size: 1}, %s]\n"
                  "outputs: [cache]",
                  writes[at]);
    const Program *program = subject_compile(&subject);
    const KernelSummary summary = subject_summary(&subject);
    const int64_t token = 2 * 4 * 64 * 2;
    cr_expect(program->steps.count == 1 && !program->workspace_bytes, "%s", writes[at]);
    cr_expect(summary.bytes_written == token && summary.bytes_read <= token + 8, "%s", writes[at]);
    subject_resize(&subject, "S", 24);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  }
}

Test(fusion, a_scan_and_a_bitcast_cost_no_kernel_of_their_own) {
  subject_load(&subject, "unpack_int4");
  cr_expect_eq(count_nests(subject_compile(&subject)), 1);
  subject_parse(&subject, "inputs: [{name: x, dtype: f16, shape: [300, 9000]}]\nnodes:\n"
                          "- {name: e, op: exp, in: x}\n- {name: c, op: cumsum, in: e, dim: 1}\n"
                          "- {name: out, op: bitcast, in: c, dtype: i16}\noutputs: [out]");
  cr_expect_eq(count_nests(subject_compile(&subject)), 1);
}

Test(fusion, an_adam_step_in_place_is_one_kernel) {
  subject_parse(&subject, "inputs:\n"
                          "- {name: p, dtype: f32, shape: [136, 72]}\n"
                          "- {name: m, dtype: f32, shape: [136, 72]}\n"
                          "- {name: v, dtype: f32, shape: [136, 72]}\n"
                          "- {name: g, dtype: bf16, shape: [136, 72], strides: [1, 136]}\n"
                          "- {name: rate, dtype: f32, shape: [], scalar: true}\n"
                          "nodes:\n"
                          "- {name: m_kept, op: mul, in: [m, 0.9]}\n"
                          "- {name: m_new, op: add, in: [m_kept, g]}\n"
                          "- {name: m_written, op: copy_, in: [m, m_new]}\n"
                          "- {name: squared, op: mul, in: [g, g]}\n"
                          "- {name: v_new, op: add, in: [v, squared]}\n"
                          "- {name: v_written, op: copy_, in: [v, v_new]}\n"
                          "- {name: root, op: sqrt, in: v}\n"
                          "- {name: direction, op: div, in: [m, root]}\n"
                          "- {name: step, op: mul, in: [direction, rate]}\n"
                          "- {name: p_new, op: sub, in: [p, step]}\n"
                          "- {name: p_written, op: copy_, in: [p, p_new]}\n"
                          "outputs: [p]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  cr_expect_eq(count_nests(&subject.compilation.program), 1);
  cr_expect_eq(subject.compilation.program.workspace_bytes, 0);
}

Test(fusion, a_write_that_overlaps_its_source_goes_through_a_temporary) {
  subject_parse(&subject, "inputs: [{name: x, dtype: i32, shape: [48, 48]}]\n"
                          "nodes: [{name: t, op: transpose, in: x, dims: [0, 1]},\n"
                          "        {name: w, op: copy_, in: [x, t]}]\noutputs: [x]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  cr_expect_eq(subject.compilation.program.workspace_bytes, 48 * 48 * 4);
}

Test(fusion, a_value_read_after_a_write_still_has_what_came_before_it) {
  subject_parse(
      &subject,
      "inputs: [{name: x, dtype: i32, shape: [2000]}, {name: y, dtype: i32, shape: [2000]}]\n"
      "nodes:\n"
      "- {name: old_x, op: flip, in: x, dims: [0]}\n"
      "- {name: old_y, op: roll, in: y, shifts: [3], dims: [0]}\n"
      "- {name: new_x, op: copy_, in: [x, old_y]}\n"
      "- {name: new_y, op: copy_, in: [y, old_x]}\n"
      "- {name: out, op: sub, in: [old_x, x]}\n"
      "outputs: [out]");
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
}

static int nests_of_cat(int columns) {
  subject_parse(&subject,
                "inputs: [{name: a, dtype: f32, shape: [5000, %d]}, {name: b, dtype: f32, shape: "
                "[5000, %d]}]\n"
                "nodes: [{name: out, op: cat, in: [a, b], dim: 1}]\noutputs: [out]",
                columns, columns);
  return count_nests(subject_compile(&subject));
}

Test(fusion, a_cat_is_cut_only_where_its_pieces_waste_few_sectors) {
  cr_expect_eq(nests_of_cat(8), 1);
  cr_expect_eq(nests_of_cat(49), 1);
  cr_expect_eq(nests_of_cat(48), 2);
  cr_expect_eq(nests_of_cat(129), 2);
}

Test(fusion, a_cat_of_a_thousand_inputs_runs) {
  Text names = {.arena = &arena};
  for (int at = 0; at < 1000; at++) {
    text_printf(&lines, "- {name: x%d, dtype: i16, shape: [3, %d]}\n", at, 1 + at % 5);
    text_printf(&names, "x%d, ", at);
  }
  subject_parse(&subject,
                "inputs:\n%snodes: [{name: out, op: cat, in: [%s], dim: 1}]\noutputs: [out]",
                lines.bytes, names.bytes);
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  cr_expect_eq(subject.compilation.program.workspace_bytes, 0);
  cr_expect_lt(subject.compilation.program.steps.count, 50);
}

// `lines` holds nodes that lead from v0 to v`last`.
static void parse_chain(int last) {
  subject_parse(&subject,
                "inputs: [{name: v0, dtype: i32, shape: [64, 90]}]\nnodes:\n%s"
                "- {name: out, op: neg, in: v%d}\noutputs: [out]",
                lines.bytes, last);
}

Test(fusion, a_chain_of_fifty_thousand_views_is_one_kernel) {
  static const char *const ops[] = {"permute, dims: [1, 0]", "unsqueeze, dim: 1", "squeeze"};
  for (int at = 0; at < 50000; at++)
    text_printf(&lines, "- {name: v%d, in: v%d, op: %s}\n", at + 1, at, ops[at % 3]);
  parse_chain(50000);
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  cr_expect_eq(count_nests(&subject.compilation.program), 1);
}

Test(fusion, indices_never_nest_deep_enough_to_stall_nvrtc) {
  static const char *const ops[] = {"roll, shifts: [7], dims: [1], in: [v%d]",
                                    "cat, dim: 1, in: [v%d, column]"};
  for (int kind = 0; kind < COUNT_OF(ops); kind++) {
    lines.length = 0;
    text_add(&lines, "- {name: column, op: slice, in: v0, dim: 1, end: 1}\n");
    for (int at = 0; at < 100; at++) {
      text_printf(&lines, "- {name: v%d, op: ", at + 1);
      text_printf(&lines, ops[kind], at);
      text_add(&lines, "}\n");
    }
    parse_chain(100);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
    cr_expect_leq(subject.compilation.program.steps.count, 10);
    EACH_NEST (nest, &subject.compilation.program) {
      int remainders = 0;
      EACH (atom, nest->atoms) remainders += atom->kind == ATOM_REMAINDER;
      cr_expect_leq(remainders, 18);
    }
  }
}

// The graph of a global norm. The arena's blocks stand in for time, being the same on every run.
static long blocks_to_lower_norm(int count) {
  Text inputs = {.arena = &arena}, nodes = {.arena = &arena}, sums = {.arena = &arena};
  for (int at = 0; at < count; at++) {
    text_printf(&inputs, "- {name: x%d, dtype: f32, shape: [%d]}\n", at, 100000 + at);
    text_printf(&nodes, "- {name: s%d, op: sum, in: x%d}\n", at, at);
    text_printf(&sums, "s%d, ", at);
  }
  subject_parse(&subject,
                "inputs:\n%snodes:\n%s- {name: all, op: stack, in: [%s]}\n"
                "- {name: out, op: sum, in: all}\noutputs: [out]",
                inputs.bytes, nodes.bytes, sums.bytes);
  const long before = allocation_count();
  subject_lower(&subject);
  return allocation_count() - before;
}

Test(fusion, lowering_a_stack_of_reductions_is_linear) {
  const long few = blocks_to_lower_norm(800);
  const long many = blocks_to_lower_norm(4000);
  cr_expect_lt(many, 6 * few, "%ld blocks, then %ld", few, many);
  cr_expect_eq(subject_verify(&subject), SW_OK, "%s", subject.error.message);
}

static void add_norms(int count) {
  for (int at = 0; at < count; at++)
    text_printf(&lines,
                "- {name: m%d, op: amax, in: v%d, dims: [%d], keepdim: true}\n"
                "- {name: v%d, op: sub, in: [v%d, m%d]}\n",
                at, at, at % 2, at + 1, at, at);
  parse_chain(count);
}

static int count_values(const Program *program) {
  int count = 0;
  EACH_NEST (nest, program) count += nest->body.values.count;
  return count;
}

Test(fusion, stored_links_of_a_chain_do_not_each_compute_all_of_it) {
  add_norms(300);
  cr_expect_lt(count_values(subject_compile(&subject)), 15 * subject.graph.nodes.count);
}

static void add_stencils(int count) {
  for (int at = 0; at < count; at++)
    text_printf(&lines,
                "- {name: r%d, op: roll, in: v%d, shifts: [1], dims: [%d]}\n"
                "- {name: v%d, op: add, in: [v%d, r%d]}\n",
                at, at, at % 2, at + 1, at, at);
  parse_chain(count);
}

Test(fusion, a_value_needed_at_many_indices_is_stored) {
  add_stencils(200);
  cr_expect_lt(count_values(subject_compile(&subject)), 8 * subject.graph.nodes.count);
}

Test(fusion, temporaries_take_turns_in_the_workspace) {
  add_stencils(16);
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  const Program *program = &subject.compilation.program;
  const int64_t one = 64 * 90 * 4;
  cr_expect_geq(bytes_of(program, BUFFER_TEMPORARY), 4 * one);
  cr_expect_leq(program->workspace_bytes, 3 * one);
}

// The maximum alone would take one pass, since it normalises. The sum takes two, and no block of
// its first sees a whole row.
Test(fusion, the_first_pass_of_a_long_reduction_holds_no_other) {
  subject_parse(
      &subject,
      "inputs: [{name: x, dtype: i64, shape: [65536, 64], strides: [1, 1000]}]\n"
      "nodes: [{name: top, op: amax, in: x, dims: [0], keepdim: true},\n"
      "  {name: rest, op: sub, in: [x, top]}, {name: out, op: sum, in: rest, dims: [0]}]\n"
      "outputs: [out]");
  subject.options.recipe = &(Recipe){0}; // by the rules, whatever a departure would save
  cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  cr_expect_eq(subject.compilation.program.steps.count, 3);
}

// As a batch norm's running statistic, which comes after the normalised result in the graph.
Test(fusion, a_late_second_pass_shares_the_launch_of_an_earlier_one) {
  subject_parse(&subject,
                "inputs: [{name: x, dtype: f32, shape: [200000, 64]}]\n"
                "nodes: [{name: total, op: sum, in: x, dims: [0]},\n"
                "  {name: scale, op: rsqrt, in: total}, {name: out, op: mul, in: [x, scale]},\n"
                "  {name: half, op: mul, in: [total, 0.5]}]\n"
                "outputs: [scale, out, half]");
  const Program *program = subject_compile(&subject);
  cr_expect_eq(count_nests(program), 4);
  cr_expect_eq(program->steps.count, 3);
}
