#include "cli/program.h"

#include <stdio.h>

PROGRAM_SUITE(commands);

#define SMALL "graphs/pixel_shuffle_add.yaml --dim C=3 --dim T=24 --dim H=5 --dim W=40"

Test(commands, infer_gives_layouts_and_a_graph_that_states_them) {
  write_text("g.yaml",
             "inputs: [{name: x, dtype: f16, shape: [4, 6], strides: [1, 4]}]\n"
             "nodes: [{name: y, op: slice, in: x, dim: 1, start: 1, step: 2}]\noutputs: [y]");
  const json_t *y = item_at(expect_report("infer g.yaml"), "values", 1);
  cr_expect_str_eq(list_at(y, "shape").text, "[4, 3]");
  cr_expect_str_eq(list_at(y, "strides").text, "[1, 8]");
  cr_expect(integer_at(y, "offset") == 4 && !strcmp(text_at(y, "base"), "x") &&
            !strcmp(text_at(y, "dtype"), "f16"));
  cr_expect_eq(
      shell("stridewise infer g.yaml --yaml >full.yaml && stridewise infer full.yaml")->status, 0);
  shell("sed 's/step: 2/step: 1/' full.yaml >stale.yaml");
  expect_failure("infer stale.yaml", 1, "layout_mismatch", "");
}

Test(commands, layout_shows_each_choice_and_gives_the_graph) {
  write_text("g.yaml", "dims: {N: 4}\ninputs: [{name: x, dtype: u8, shape: [N, 8]}]\nnodes:\n"
                       "- {name: a, op: neg, in: x}\n"
                       "- {name: y, op: call, in: a, dtype: u8, shape: [], variants: [\n"
                       "  {operands: [[8, 1]], results: [[]], cost: 1000*N},\n"
                       "  {operands: [[1, N]], results: [[]]}]}\noutputs: [y]");
  const json_t *report = expect_report("layout g.yaml --dim N=5");
  cr_expect_eq(integer_at(report, "saved_bytes"), 5000 - 40 / 4);
  cr_expect_str_eq(list_at(item_at(report, "choices", 1), "strides").text, "[1, 5]");
  cr_expect_eq(integer_at(item_at(report, "choices", 2), "variant"), 1);
  expect_contains(shell("stridewise layout g.yaml")->out, "stored");
  expect_contains(shell("stridewise layout g.yaml --yaml | stridewise infer -")->out, "restride");
  expect_failure("check g.yaml", 1, "invalid_graph", "`y` is a call");
}

Test(commands, check_reports_one_proved_kernel_at_full_size) {
  const json_t *report = expect_report("check graphs/pixel_shuffle_add.yaml");
  const json_t *kernel = item_at(report, "kernels", 0), *proofs = json_object_get(kernel, "proofs");
  const int64_t x = INT64_C(2) * 2048 * 120 * 45 * 80;
  cr_expect(!item_at(report, "kernels", 1) && integer_at(report, "temporary_bytes") == 0);
  cr_expect_eq(integer_at(kernel, "bytes_read"), 3 * x + 2048);
  cr_expect_eq(integer_at(kernel, "bytes_written"), 2 * x);
  cr_expect_eq(integer_at(report, "needed_bytes"), 5 * x + 2048);
  cr_expect(integer_at(proofs, "bounds") > 0 && integer_at(proofs, "right_element") > 0);
  cr_expect_gt(real_at(json_object_get(kernel, "cost"), "sectors_touched"), 0);
  cr_expect_gt(real_at(json_object_get(report, "timings_us"), "verify"), 0);
  expect_contains(shell("stridewise check graphs/pixel_shuffle_add.yaml")->out,
                  "Proved. 1 kernel, 0 B");
}

Test(commands, check_schedules_for_the_card_that_is_named) {
  write_text("g.yaml", "inputs: [{name: x, dtype: f16, shape: [600, 50000]}]\n"
                       "nodes: [{name: y, op: softmax, in: x, dim: 1}]\noutputs: [y]");
  cr_expect_str_eq(text_at(expect_report("check g.yaml"), "target"), "sm_90");
  cr_expect_str_eq(text_at(expect_report("check g.yaml --arch h200"), "target"), "h200");
  cr_expect_eq(shell("for card in h100 h200; do for graph in graphs/*.yaml; do "
                     "stridewise emit $graph --arch $card || exit; done >$card; done; "
                     "! cmp -s h100 h200")
                   ->status,
               0);
}

Test(commands, only_what_is_read_counts_as_needed) {
  write_text(
      "g.yaml",
      "inputs: [{name: x, dtype: f32, shape: [64, 96]}, {name: idle, dtype: f32, shape: [9]}]\n"
      "nodes:\n- {name: third, op: slice, in: x, dim: 1, end: 32}\n"
      "- {name: square, op: mul, in: [third, third]}\n"
      "- {name: y, op: neg, in: square}\noutputs: [y]");
  const json_t *report = expect_report("check g.yaml");
  cr_expect_eq(integer_at(report, "needed_bytes"), 2 * 64 * 32 * 4);
  cr_expect_eq(integer_at(report, "eager_bytes"), 4 * 64 * 32 * 4);
}

Test(commands, check_lists_the_steps_that_are_not_kernels) {
  write_text("g.yaml", "inputs: [{name: a, dtype: bf16, shape: [64, 64]}]\n"
                       "nodes:\n- {name: t, op: transpose, in: a, dims: [0, 1]}\n"
                       "- {name: y, op: matmul, in: [a, t]}\n"
                       "- {name: z, op: restride, in: a, strides: [128, 1]}\noutputs: [y, z]");
  const Reply *reply = shell("stridewise check g.yaml");
  expect_contains(reply->out, "cublas y\n");
  expect_contains(reply->out, "clear z\n");
}

Test(commands, emit_writes_the_same_text_everywhere) {
  cr_assert_eq(
      shell("stridewise emit " SMALL " -o k.cu && stridewise emit " SMALL " | cmp - k.cu")->status,
      0);
  size_t size = 0;
  const char *text = read_bytes("k.cu", &size);
  expect_contains(text, "__global__");
  cr_expect_str_eq(text_at(expect_report("emit " SMALL), "text"), text);
}

Test(commands, emit_compiles_for_the_architecture_that_is_named) {
  const Reply *reply = shell("stridewise emit " SMALL " --format ptx --arch sm_80");
  if (reply->status == 3 && strstr(reply->err, "was not found")) cr_skip_test("%s", reply->err);
  expect_contains(reply->out, ".target sm_80");
  expect_report("emit " SMALL " --format cubin -o k.cubin");
  size_t size = 0;
  cr_expect_arr_eq(read_bytes("k.cubin", &size), "\177ELF", 4);
}

Test(commands, run_says_where_it_ran_and_compares) {
  const json_t *report = expect_report("run " SMALL " --compare");
  cr_expect_str_eq(text_at(report, "device"), "cpu");
  cr_expect(json_is_integer(json_object_get(item_at(report, "outputs", 0), "unequal")));
  expect_contains(shell("stridewise run " SMALL " --compare --share-sizes")->out, "bit for bit");
  cr_expect_str_eq(text_at(expect_report("run " SMALL " --device eager"), "device"), "eager");
}

Test(commands, compare_starts_both_runs_from_unwritten_inputs) {
  write_text("g.yaml", "inputs: [{name: x, dtype: f32, shape: [50, 700]}]\n"
                       "nodes:\n- {name: m, op: mean, in: x, dims: [1], keepdim: true}\n"
                       "- {name: d, op: sub, in: [x, m]}\n- {name: e, op: exp, in: d}\n"
                       "- {name: w, op: copy_, in: [x, e]}\noutputs: [x]");
  expect_contains(shell("stridewise run g.yaml --compare")->out, "within rounding");
}

// A host compiler that turns one function into another stands for a fault below the verifier.
Test(commands, compare_catches_a_wrong_kernel) {
  write_text("g.yaml",
             "{inputs: [{name: x, dtype: f32, shape: [99]}], nodes: [{name: y, op: floor, in: x},"
             " {name: z, op: sin, in: x}], outputs: [y, z]}");
  static const char *const faults[][2] = {{"floorf=ceilf", "output y differs in 99 of 99"},
                                          {"sinf=tanhf", "give or take"}};
  for (int k = 0; k < 2; k++) {
    const Reply *reply =
        shell("printf '#!/bin/sh\\nexec cc -D%s \"$@\"' >wrong%d; chmod +x wrong%d; "
              "STRIDEWISE_CC=$PWD/wrong%d stridewise run g.yaml --compare",
              faults[k][0], k, k, k);
    cr_expect(reply->status == 1 && strstr(reply->err, "error[mismatch]"), "%s", reply->err);
    expect_contains(reply->err, faults[k][1]);
  }
}

Test(commands, a_bad_index_names_its_node) {
  write_text("g.yaml", "inputs: [{name: x, dtype: f32, shape: [4]}, {name: i, dtype: i64, shape: "
                       "[9], range: [4, 9]}]\n"
                       "nodes: [{name: y, op: index_select, in: [x, i], dim: 0}]\noutputs: [y]");
  cr_expect_str_eq(
      text_at(expect_failure("run g.yaml --outputs out", 1, "index_out_of_range", ""), "node"),
      "y");
  cr_expect_eq(scratch_count("out"), 0);
}

Test(commands, explain_says_what_became_of_each_value) {
  write_text("g.yaml",
             "inputs: [{name: x, dtype: f32, shape: [4, 1, 6], strides: [1, 1, 4]}]\n"
             "nodes:\n- {name: v, op: transpose, in: x, dims: [0, 2]}\n"
             "- {name: r, op: reshape, in: x, shape: [24]}\n- {name: idle, op: abs, in: v}\n"
             "- {name: y, op: neg, in: r}\noutputs: [y]");
  const json_t *report = expect_report("explain g.yaml");
  static const char *const roles[] = {"input", "view", "fused", "unused", "stored"};
  for (size_t k = 0; k < 5; k++)
    cr_expect_str_eq(text_at(item_at(report, "values", k), "role"), roles[k]);
  cr_expect_str_eq(list_at(item_at(report, "values", 0), "memory_order").text, "[2, 0]");
  cr_expect_str_eq(list_at(item_at(report, "values", 4), "steps").text, "[0]");
  const Reply *reply = shell("stridewise explain g.yaml");
  expect_contains(reply->out, "load x[");
  expect_contains(reply->out, "bounds: every access");
}

Test(commands, the_page_is_self_contained_and_keeps_text_as_text) {
  shell("cp graphs/qkv_rope.yaml '<script>.yaml'");
  expect_report("explain '<script>.yaml' --html page.html");
  size_t size = 0;
  const char *page = read_bytes("page.html", &size);
  expect_contains(page, "<h1>&#60;script&#62;.yaml</h1>");
  expect_contains(page, "<span class=name>q_turned</span>");
  expect_contains(page, "__global__");
  cr_expect(!strstr(page, "<script") && !strstr(page, "src=") && !strstr(page, "://"));
}

Test(commands, prove_gives_a_witness) {
  expect_report("prove --index 'x - 4*(x//4)' --var x=1000000000000 --size 4");
  expect_report("prove --index -x+9 --var x=99 --size 5 --where 'x > 4' --where 'x < 10'");
  const json_t *error = expect_failure("prove --index '10*x + y' --var x=5 --var y=11 --size 50", 1,
                                       "out_of_bounds", "reaches 50");
  const json_t *witness = json_object_get(error, "witness");
  cr_expect(integer_at(witness, "x") == 4 && integer_at(witness, "y") == 10);
  expect_failure("prove --index 'x*x' --var x=50000 --size 9000000000 --bits 32", 1, "overflow",
                 "32 bits");
  expect_contains(shell("stridewise prove --index x --var x=3 --size 3 --where 'x < y'")->err,
                  "--where:1:5: error[parse]");
}

Test(commands, prove_takes_lower_bounds_and_truncates_on_request) {
  expect_report("prove --index 'x + 3' --var x=-3:5 --size 8");
  expect_failure("prove --index 'x + 3' --var x=-3:6 --size 8", 1, "out_of_bounds", "at x=5");
  expect_report("prove --index '(x - 3) % 8' --var x=99 --size 8");
  expect_failure("prove --index '(x - 3) % 8' --var x=99 --size 8 --truncate", 1, "out_of_bounds",
                 "reaches -3");
}

Test(commands, audit_says_how_to_get_it) {
  expect_failure("audit output_code.py --dim s0=4", 3, "environment", "pip install");
}

// Whether `text` is `pattern`, in which "..." stands for anything.
static bool matches(const char *text, const char *pattern) {
  for (; strncmp(pattern, "...", 3) != 0; text++, pattern++)
    if (*text != *pattern || !*text) return *text == *pattern;
  do {
    if (matches(text, pattern + 3)) return true;
  } while (*text++);
  return false;
}

// Returns how many the page has.
static int run_examples(const char *page) {
  size_t size = 0;
  const char *manual = read_bytes(page, &size);
  int examples = 0;
  for (const char *at = manual; (at = strstr(at, "\n$ ")); examples++) {
    const char *command = at + 3, *end = strchr(command, '\n');
    while (end[-1] == '\\') end = strchr(end + 1, '\n');
    const char *next = strstr(end, "\n$ ");
    at = strstr(end, "\n```");
    if (next && next < at) at = next;
    char shown[4096];
    snprintf(shown, sizeof shown, "%.*s", (int)(at - end), end + 1);
    const Reply *reply = shell("{ %.*s; } 2>&1", (int)(end - command), command);
    cr_expect(matches(reply->out, shown), "%.*s gives:\n%s", (int)(end - command), command,
              reply->out);
  }
  return examples;
}

Test(commands, the_manuals_examples_give_what_it_shows) {
  cr_expect_geq(run_examples("docs/command-line.md"), 8);
  cr_expect_geq(run_examples("docs/architecture.md"), 6);
  cr_expect_geq(run_examples("docs/layouts.md"), 1);
  cr_expect_geq(run_examples("docs/../README.md"), 4);
}
