// The graph half of the public API.
#include "stridewise.h"
#include "support/allocation.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char built[] =
    "version: 1\n"
    "dims: {N: 4}\n"
    "inputs:\n"
    "  - {name: x, dtype: f32, shape: [N, 6], strides: [1, 4]}\n"
    "  - {name: rate, dtype: f32, scalar: true}\n"
    "nodes:\n"
    "  - {name: row, op: select, in: x, dim: 0, index: 3, expect: {shape: [6]}}\n"
    "  - {name: scaled, op: mul, in: [row, rate]}\n"
    "  - {name: done, op: copy_, in: [row, scaled]}\n"
    "outputs: [done]\n";

enum { STEPS = 7 };

#define TEXT(name, value)                                                                          \
  { .key = (name), .text = (value) }

static sw_status build_step(sw_graph *graph, int step) {
  const sw_attribute x[] = {
      TEXT("dtype", "f32"), TEXT("shape", "[N, 6]"), {"strides", NULL, (int64_t[]){1, 4}, 2}};
  const sw_attribute row[] = {
      TEXT("dim", "0"), {"index", NULL, (int64_t[]){3}, 1}, TEXT("expect.shape", "[6]")};
  const sw_attribute rate[] = {TEXT("dtype", "f32"), TEXT("scalar", "true")};
  switch (step) {
  case 0: return sw_graph_add_dim(graph, "N", 4, NULL);
  case 1: return sw_graph_add_input(graph, "x", x, 3, NULL);
  case 2: return sw_graph_add_node(graph, "row", "select", (const char *[]){"x"}, 1, row, 3, NULL);
  case 3: return sw_graph_add_input(graph, "rate", rate, 2, NULL);
  case 4:
    return sw_graph_add_node(graph, "scaled", "mul", (const char *[]){"row", "rate"}, 2, NULL, 0,
                             NULL);
  case 5:
    return sw_graph_add_node(graph, "done", "copy_", (const char *[]){"row", "scaled"}, 2, NULL, 0,
                             NULL);
  default: return sw_graph_add_output(graph, "done", NULL);
  }
}

static sw_graph *build(void) {
  sw_graph *graph;
  cr_assert_eq(sw_graph_create(&graph, NULL), SW_OK);
  for (int step = 0; step < STEPS; step++) cr_assert_eq(build_step(graph, step), SW_OK);
  return graph;
}

static void expect_built(sw_graph *graph) {
  char *text;
  cr_assert_eq(sw_graph_to_yaml(graph, 0, &text, NULL), SW_OK);
  cr_expect_str_eq(text, built);
  free(text);
  const sw_value *const *values;
  int count;
  cr_assert_eq(sw_graph_values(graph, SW_NODES, &values, &count, NULL), SW_OK);
  cr_assert(count == 3 && values[1]->base == values[1] && !values[1]->written);
  cr_assert_eq(sw_graph_values(graph, SW_INPUTS, &values, &count, NULL), SW_OK);
  cr_assert(count == 2 && values[0]->written && values[1]->scalar && values[1]->input == 1);
  cr_assert_eq(sw_graph_values(graph, SW_OUTPUTS, &values, &count, NULL), SW_OK);
  cr_assert(count == 1 && values[0]->base->input == 0 && values[0]->storage == 24 &&
            values[0]->layout.offset == 3 && values[0]->layout.strides[0] == 4);
  sw_graph_free(graph);
}

Test(builder, a_bad_call_is_reported_at_once_and_changes_nothing) {
  sw_graph *graph = build();
  sw_error *error;
  const char *const x[] = {"x", "row", NULL};
  const sw_attribute flat = TEXT("shape", "[24]"), twice[] = {flat, flat},
                     reserved = TEXT("op", "neg");
  cr_expect_eq(sw_graph_add_node(graph, "bad", "view", x, 1, &flat, 1, &error), SW_INVALID_GRAPH);
  cr_expect_str_eq(sw_error_node(error), "bad");
  cr_expect_eq(sw_error_line(error), 0);
  sw_error_free(error);
  cr_expect_eq(sw_graph_add_node(graph, "bad", "view", x, 1, twice, 2, NULL), SW_PARSE);
  cr_expect_eq(sw_graph_add_node(graph, "bad", "neg", x, 1, &reserved, 1, NULL),
               SW_INVALID_ARGUMENT);
  cr_expect_eq(sw_graph_add_node(graph, "bad", "cat", x, 3, NULL, 0, NULL), SW_INVALID_ARGUMENT);
  cr_expect_eq(sw_graph_add_node(graph, "bad", "neg", NULL, 1, NULL, 0, NULL), SW_INVALID_ARGUMENT);
  const sw_attribute small[] = {TEXT("dtype", "u8"), flat, TEXT("storage", "1")};
  cr_expect_eq(sw_graph_add_input(graph, "bad", small, 3, NULL), SW_OUT_OF_BOUNDS);
  cr_expect_eq(sw_graph_add_output(graph, "bad", NULL), SW_INVALID_GRAPH);
  cr_expect_eq(sw_graph_add_output(graph, "rate", NULL), SW_INVALID_GRAPH);
  cr_expect_eq(sw_graph_add_dim(graph, "N", 1, NULL), SW_INVALID_GRAPH);
  cr_expect_eq(sw_graph_set_dim(graph, "M", 1, NULL), SW_INVALID_GRAPH);
  expect_built(graph);
}

Test(builder, a_new_size_is_inferred_again) {
  sw_graph *graph = build();
  const sw_value *value;
  cr_assert_eq(sw_graph_set_dim(graph, "N", 2, NULL), SW_OK);
  cr_expect_eq(sw_graph_find(graph, "x", &value, NULL), SW_INVALID_GRAPH);
  cr_assert_eq(sw_graph_set_dim(graph, "N", 9, NULL), SW_OK);
  cr_assert_eq(sw_graph_find(graph, "x", &value, NULL), SW_OK);
  cr_expect_eq(value->layout.shape[0], 9);
  sw_graph_free(graph);
}

Test(builder, each_allocation_may_fail_and_the_call_be_made_again) {
  bool failed = true;
  for (long successes = 0; failed; successes++) {
    sw_graph *graph;
    allocation_fail_after(successes);
    if (sw_graph_create(&graph, NULL) == SW_ENVIRONMENT) sw_graph_create(&graph, NULL);
    for (int step = 0; step < STEPS; step++)
      if (build_step(graph, step) == SW_ENVIRONMENT) build_step(graph, step);
    failed = allocation_failed();
    cr_assert(failed || successes > 3);
    expect_built(graph);
  }
}

Test(builder, each_allocation_of_the_reader_may_fail) {
  for (long successes = 0;; successes++) {
    sw_graph *graph;
    char *text = NULL;
    allocation_fail_after(successes);
    sw_status status = sw_graph_parse(built, strlen(built), &graph, NULL);
    if (status == SW_OK) status = sw_graph_to_yaml(graph, 1, &text, NULL);
    const bool failed = allocation_failed();
    cr_assert_eq(status, failed ? SW_ENVIRONMENT : SW_OK, "allocation %ld", successes);
    free(text);
    if (graph) expect_built(graph);
    if (!failed) break;
  }
}

Test(builder, every_graph_of_the_gallery_survives_being_written_with_its_layouts) {
  glob_t paths;
  cr_assert_eq(glob("graphs/*.yaml", 0, NULL, &paths), 0);
  for (size_t at = 0; at < paths.gl_pathc; at++) {
    sw_graph *first, *second;
    char *text, *again;
    cr_assert_eq(sw_graph_load(paths.gl_pathv[at], &first, NULL), SW_OK, "%s", paths.gl_pathv[at]);
    cr_assert_eq(sw_graph_to_yaml(first, 1, &text, NULL), SW_OK);
    cr_expect(strstr(text, "expect: {dtype: "));
    cr_assert_eq(sw_graph_parse(text, strlen(text), &second, NULL), SW_OK);
    cr_assert_eq(sw_graph_to_yaml(second, 1, &again, NULL), SW_OK);
    cr_expect_str_eq(text, again);
    free(text);
    free(again);
    sw_graph_free(first);
    sw_graph_free(second);
  }
  globfree(&paths);
}
