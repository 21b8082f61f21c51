// A compound total or a known index rests on a formula in the graph. Each test lowers a graph that
// has the formula, and holds the program against one that narrowly lacks it.
#include "support/features.h"
#include "support/subject.h"
#include "tokens.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject, other;
static void clean_up(void) {
  subject_free(&subject);
  subject_free(&other);
}
TestSuite(formulas, .fini = clean_up);

static const char variance[] =
    "inputs: [{name: x, dtype: f32, shape: [40, 40]}, {name: y, dtype: f32, shape: [40, 40]}]\n"
    "nodes: [{name: v, op: permute, in: x, dims: [0, 1]}, {name: t, op: sum, in: v, dims: [1], "
    "keepdim: true},\n"
    "  {name: m, op: div, in: [t, 40]}, {name: c, op: permute, in: m, dims: [0, 1]},\n"
    "  {name: d, op: sub, in: [x, c]}, {name: s, op: mul, in: [d, d]}, {name: out, op: sum, in: s, "
    "dims: [1]}]\n"
    "outputs: [out]";

static const char exponentials[] =
    "inputs: [{name: x, dtype: f32, shape: [40, 40]}, {name: y, dtype: f32, shape: [40, 40]}]\n"
    "nodes: [{name: m, op: amax, in: x, dims: [1], keepdim: true}, {name: d, op: sub, in: [x, "
    "m]},\n"
    "  {name: e, op: exp, in: d}, {name: out, op: sum, in: e, dims: [1]}]\n"
    "outputs: [out]";

static const char upsampling[] =
    "inputs: [{name: x, dtype: f32, shape: [3, 40]}]\n"
    "nodes: [{name: i, op: arange, start: 0, end: 64}, {name: r, op: cast, in: i, dtype: f32},\n"
    "  {name: h, op: add, in: [r, 0.5]}, {name: s, op: mul, in: [h, 0.5]}, {name: n, op: cast, in: "
    "s, dtype: i64},\n"
    "  {name: low, op: lt, in: [n, 0]}, {name: up, op: add, in: [n, 40]}, {name: w, op: where, in: "
    "[low, up, n]},\n"
    "  {name: out, op: index_select, in: [x, w], dim: 1}]\n"
    "outputs: [out]";

static const char *find_fault(const Graph *graph) {
  const Cells reference = reference_run(&subject.arena, graph);
  return machine_find_fault(graph, &subject.compilation.program, NULL, &reference);
}

static void expect_refused(const char *text, const char *right, const char *wrong) {
  subject_parse(&subject, "%s", text);
  subject.options.departures = DEPART_COMPOUND;
  Features features = {0};
  features_count(&features, &subject.graph, subject_compile(&subject));
  cr_assert_eq(features.compound + features.known_index, 1);
  cr_assert_null(find_fault(&subject.graph));

  const char *place = strstr(text, right);
  cr_assert_not_null(place, "%s", right);
  subject_parse(&other, "%.*s%s%s", (int)(place - text), text, wrong, place + strlen(right));
  cr_assert_eq(other.graph.nodes.count, subject.graph.nodes.count, "%s", wrong);
  subject.graph = other.graph;
  cr_expect_not_null(find_fault(&other.graph), "%s is harmless", wrong);
  cr_expect_neq(subject_verify(&subject), SW_OK, "%s is accepted", wrong);
  other.options.departures = DEPART_COMPOUND;
  subject_compile(&other);
  cr_expect_eq(other.compilation.effort, EFFORT_FULL, "lowering takes %s for the formula", wrong);
}

Test(formulas, moments_are_only_for_squared_deviations_from_the_mean) {
  expect_refused(variance, "[t, 40]", "[t, 39]");
  expect_refused(variance, "op: div", "op: mul");
  expect_refused(variance, "in: x, dims: [0, 1]", "in: x, dims: [1, 0]");
  expect_refused(variance, "in: x, dims: [0, 1]", "in: y, dims: [0, 1]");
  expect_refused(variance, "in: m, dims: [0, 1]", "in: m, dims: [1, 0]");
  expect_refused(variance, "dims: [1], keepdim", "dims: [0], keepdim");
  expect_refused(variance, "op: sum, in: v", "op: amax, in: v");
  expect_refused(variance, "op: sub", "op: add");
  expect_refused(variance, "[d, d]", "[d, x]");
  expect_refused(variance, "op: sum, in: s", "op: amax, in: s");
}

Test(formulas, exponentials_are_only_for_terms_shifted_by_their_greatest) {
  expect_refused(exponentials, "amax", "amin");
  expect_refused(exponentials, "in: x, dims", "in: y, dims");
  expect_refused(exponentials, "dims: [1], keepdim", "dims: [0], keepdim");
  expect_refused(exponentials, "[x, m]", "[m, x]");
  expect_refused(exponentials, "op: exp", "op: expm1");
}

Test(formulas, a_known_index_is_the_one_that_the_graph_computes) {
  expect_refused(upsampling, "start: 0, end: 64", "start: 1, end: 65");
  expect_refused(upsampling, "[r, 0.5]", "[r, 1.5]");
  expect_refused(upsampling, "[h, 0.5]", "[h, 0.25]");
  expect_refused(upsampling, "op: add, in: [r", "op: sub, in: [r");
  expect_refused(upsampling, "[n, 0]", "[n, 1]");
  expect_refused(upsampling, "op: lt", "op: le");
  expect_refused(upsampling, "[low, up, n]", "[low, n, up]");
}
