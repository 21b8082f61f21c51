// How many times the data goes through memory: norms, updates in place, narrow joins and gathers.
#include "base/integer.h"
#include "support/features.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <stdio.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(passes, .fini = clean_up);

// The graph takes no more kernels than this, and moves at most `times` its inputs and outputs.
static Features expect_traffic_on(const Target *target, const char *name, int kernels,
                                  double times) {
  char path[100];
  (void)snprintf(path, sizeof path, "../bench/%s", name);
  subject_load(&subject, path);
  subject.options.target = target;
  const Program *program = subject_compile(&subject);
  const KernelSummary summary = subject_summary(&subject);
  int64_t needed = 0;
  EACH (buffer, program->buffers)
    if (buffer->kind != BUFFER_TEMPORARY)
      needed += buffer->extent * dtype_size(buffer->dtype) *
                (1 + (buffer->kind == BUFFER_INPUT && buffer->written));
  cr_expect_eq(subject.compilation.effort, EFFORT_FULL, "%s", name);
  cr_expect_leq(program->steps.count, kernels, "%s", name);
  cr_expect_leq((double)(summary.bytes_read + summary.bytes_written), times * (double)needed, "%s",
                name);
  Features features = {0};
  features_count(&features, &subject.graph, program);
  return features;
}

static Features expect_traffic(const char *name, int kernels, double times) {
  return expect_traffic_on(NULL, name, kernels, times);
}

Test(passes, a_layer_norms_gradient_sums_rows_and_columns_in_one_kernel) {
  cr_expect_gt(expect_traffic("regions/bert_train_backward_10", 3, 1.4).restarted_total, 0);
}

Test(passes, long_norms_and_softmaxes_read_their_input_twice) {
  cr_expect_gt(expect_traffic("regions/image_decoder_infer_forward_30", 3, 1.55).compound, 0);
  cr_expect_gt(expect_traffic("everyday/softmax_3x33554432_d1", 3, 1.55).compound, 0);
  expect_traffic("regions/resnet50_train_forward_0", 3, 1.55);
}

Test(passes, norms_that_fit_a_cluster_read_their_input_once) {
  static const char *const names[] = {"everyday/softmax_4096x50257_d1", "everyday/gn_nhwc",
                                      "regions/resnet50_train_forward_10"};
  for (int at = 0; at < COUNT_OF(names); at++) {
    cr_expect_gt(expect_traffic_on(&card_at(1)->target, names[at], 1, 1.01).cluster, 0);
    // An architecture's text must run on every card of it, and on later ones.
    cr_expect_eq(expect_traffic(names[at], 3, 1.55).cluster, 0);
  }
}

// Every statistic is finished in the one small kernel, those that are outputs too.
Test(passes, a_long_norms_last_kernel_takes_no_root_and_divides_nothing) {
  expect_traffic("regions/resnet50_train_forward_0", 3, 1.55);
  const Step *last = &subject.compilation.program.steps.items[2];
  cr_assert_eq(last->kernel.nests.count, 1);
  EACH (value, last->kernel.nests.items[0]->body.values) {
    const Function function = subject.graph.nodes.items[value->node].function;
    cr_expect(value->kind != VALUE_COMPUTE ||
              (function != FUNCTION_DIV && function != FUNCTION_RSQRT));
  }
}

Test(passes, independent_bodies_take_schedules_that_share_a_launch) {
  expect_traffic("regions/llama_train_forward_11", 1, 1.01);
  expect_traffic("regions/bert_train_backward_50", 2, 1.25);
}

Test(passes, a_norm_under_padding_reads_its_input_once) {
  expect_traffic("regions/video_decoder_infer_forward_23", 1, 1);
}

Test(passes, nearest_upsampling_reads_no_index) {
  const Features features = expect_traffic("regions/image_decoder_infer_forward_21", 1, 1);
  cr_expect_eq(features.known_index, 1);
  cr_expect_eq(features.gather + features.division, 0);
}

Test(passes, successive_updates_in_place_are_one_kernel) {
  expect_traffic("everyday/inplace8", 1, 1);
  expect_traffic("everyday/adam_inplace", 1, 1);
}

Test(passes, narrow_columns_are_stored_together) {
  cr_expect_eq(expect_traffic("everyday/write_columns8", 1, 1).neighbouring_stores, 7);
  cr_expect_eq(expect_traffic("everyday/cat_features_26", 1, 1).neighbouring_stores, 98);
}

Test(passes, a_copy_is_stored_where_fusing_it_would_scatter_the_loads) {
  cr_expect_eq(expect_traffic("everyday/flat_slice_nhwc", 2, 2.01).division, 0);
}

Test(passes, a_sum_over_an_expanded_tensor_is_taken_once) {
  subject_load(&subject, "../bench/everyday/expand_sum");
  const Program *program = subject_compile(&subject);
  EACH_NEST (nest, program) {
    int64_t points = 1;
    EACH (loop, nest->loops) points *= loop->size;
    cr_expect_leq(points, 8192 * 1024);
  }
  subject_parse(&subject, "inputs: [{name: x, dtype: i32, shape: [9, 1, 5]}, {name: y, dtype: i32, "
                          "shape: [4, 3], strides: [1, 0]}]\n"
                          "nodes: [{name: wide, op: expand, in: x, shape: [2, 9, 7, 5]}, {name: a, "
                          "op: sum, in: wide, dims: [0, 1]},\n"
                          "        {name: b, op: amax, in: y, dims: [0]}]\noutputs: [a, b]");
  cr_expect_eq(subject_expect_as_eager(&subject), SW_OK);
}

// Each operand is computed, so that a row of them is more than one body can hold.
Test(passes, columns_that_are_too_much_for_one_body_are_cut_into_pieces) {
  Arena arena = {0};
  Text nodes = {.arena = &arena}, names = {.arena = &arena};
  for (int at = 0; at < 100; at++) {
    text_printf(&nodes, "{name: a%d, op: add, in: [x, %d]}, {name: b%d, op: mul, in: [a%d, x]},\n",
                at, at, at, at);
    text_printf(&names, "b%d, ", at);
  }
  subject_parse(&subject,
                "inputs: [{name: x, dtype: i32, shape: [40]}]\nnodes: [%s {name: out, op: stack, "
                "in: [%s x], dim: 1}]\noutputs: [out]",
                nodes.bytes, names.bytes);
  arena_free(&arena);
  cr_expect_eq(subject_expect_as_eager(&subject), SW_OK);
}

// The sum of three tensors of bytes, each with this layout, into a row-major result.
static const Program *sum_of_layouts(const char *a, const char *b, const char *c,
                                     bool share_sizes) {
  subject_parse(&subject,
                "inputs:\n"
                "  - {name: a, dtype: u8, shape: [91, 93, 95, 97], strides: [%s]}\n"
                "  - {name: b, dtype: u8, shape: [91, 93, 95, 97], strides: [%s]}\n"
                "  - {name: c, dtype: u8, shape: [91, 93, 95, 97], strides: [%s]}\n"
                "nodes: [{name: ab, op: add, in: [a, b]}, {name: abc, op: add, in: [ab, c]},\n"
                "        {name: out, op: contiguous, in: abc}]\noutputs: [out]",
                a, b, c);
  subject.options.target = &card_at(1)->target;
  subject.options.share_sizes = share_sizes;
  return subject_compile(&subject);
}

Test(passes, only_streams_that_no_tile_suits_take_two_stages) {
  const char *first = "1, 91, 8463, 803985", *second = "93, 1, 8463, 803985",
             *third = "95, 8645, 1, 803985", *last = "856995, 9215, 97, 1";
  const Program *tangled = sum_of_layouts(first, second, third, false);
  cr_expect(tangled->steps.count == 2 && subject.compilation.effort == EFFORT_FULL);
  cr_expect_eq(tangled->workspace_bytes, round_up(91 * 93 * 95 * 97, WORKSPACE_ALIGNMENT));
  cr_expect_eq(sum_of_layouts(first, second, third, true)->steps.count, 1);
  // With two orders it is not even tried.
  cr_expect_eq(sum_of_layouts(first, last, first, false)->doubts, 0);
}
