// What --compare lets pass, and what it does not.
#include "cli/program.h"
#include "cli/report/compare.h"
#include "stridewise_unstable.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static HostTensor matrix(float *values, int64_t rows, int64_t columns) {
  return (HostTensor){SW_F32, 2, {rows, columns}, {columns, 1}, 0, (unsigned char *)values};
}

Test(comparing, nans_are_equal_and_zeros_only_where_they_may_be) {
  float a[] = {NAN, 0.0F, 1, INFINITY}, b[] = {-NAN, -0.0F, 1, INFINITY};
  const HostTensor left = matrix(a, 2, 2), right = matrix(b, 2, 2);
  cr_expect_eq(compare_tensors(&left, &right, true, NULL, NULL).unequal, 0);
  const Difference strict = compare_tensors(&left, &right, false, NULL, NULL);
  cr_expect(strict.wrong == 1 && strict.first == 1);
  a[0] = 0;
  a[2] = 1.25F;
  a[3] = 3e38F;
  const Difference bounded = compare_tensors(&left, &right, true, (double[]){9, 9, 0.25, 9}, NULL);
  cr_expect(bounded.unequal == 3 && bounded.wrong == 2 && bounded.first == 0);
}

Test(comparing, one_wrong_bit_among_a_million_is_found_and_placed) {
  float *a = calloc(1000000, sizeof *a), *b = calloc(1000000, sizeof *b);
  HostTensor left = matrix(a, 1000, 1000), right = matrix(b, 1000, 1000);
  left.strides[0] = right.strides[0] = 1;
  left.strides[1] = right.strides[1] = 1000;
  a[5999] = b[5999] = a[7998] = b[7998] = 1;
  a[5999] = a[7998] = nextafterf(1, 2);
  Failure failure;
  refuse_difference(&failure, "y", &left, &right, NULL,
                    compare_tensors(&left, &right, false, NULL, NULL));
  cr_expect(failure.status == SW_MISMATCH && failure_exit_status(&failure) == 1);
  cr_expect_str_eq(failure.message, "output y differs in 2 of 1000000 elements; at [998, 7] it is "
                                    "1.00000012, but the interpreter has 1");
  free(a);
  free(b);
}

// The leeway of `y`, and its bounds, in a graph whose input is the four f32 values `x`.
static sw_leeway bound(const char *nodes, float *x, double *bounds) {
  char text[1024];
  snprintf(text, sizeof text,
           "{inputs: [{name: x, dtype: f32, shape: [4]}], nodes: [%s], outputs: [y]}", nodes);
  sw_graph *graph = NULL;
  sw_leeway leeway;
  cr_assert_eq(sw_graph_parse(text, strlen(text), &graph, NULL), SW_OK);
  cr_assert_eq(sw_output_leeways(graph, &leeway, NULL), SW_OK);
  cr_assert_eq(sw_output_bounds(graph, (void *[]){x}, &bounds, NULL), SW_OK);
  sw_graph_free(graph);
  return leeway;
}

static void expect_ulps(double bound, double size, double least, double most) {
  const double ulps = bound / (size * 0x1p-23);
  cr_expect(ulps >= least && ulps <= most, "%g ulp, not %g to %g", ulps, least, most);
}

Test(comparing, only_inexact_ops_on_the_way_give_leeway) {
  float x[] = {1, 2, 3, 4};
  double b[4];
  sw_leeway leeway = bound("{name: e, op: exp, in: x}, {name: y, op: sqrt, in: x}", x, b);
  cr_expect(leeway.exact && !leeway.either_zero);
  leeway = bound("{name: r, op: relu, in: x}, {name: y, op: neg, in: r}", x, b);
  cr_expect(leeway.exact && leeway.either_zero);
  cr_expect(bound("{name: i, op: cast, in: x, dtype: i32}, {name: y, op: sum, in: i}", x, b).exact);
  cr_expect(!bound("{name: y, op: exp, in: x}", x, b).exact);
  for (int k = 0; k < 4; k++) expect_ulps(b[k], exp(x[k]), 8, 10);
}

Test(comparing, bounds_survive_cancellation) {
  float x[] = {1e6F, 1, -1e6F, -1};
  double b[4];
  bound("{name: y, op: sum, in: x}", x, b);
  expect_ulps(b[0], 2e6, 2, 11);
  bound("{name: y, op: matmul, in: [x, x]}", x, b);
  expect_ulps(b[0], 2e12, 2, 12);
  bound("{name: t, op: tanh, in: x}, {name: y, op: sub, in: [t, 1]}", x, b);
  expect_ulps(b[0], 1, 8, 10);
}

Test(comparing, a_running_total_and_a_scattered_one_have_the_leeway_of_their_terms) {
  float x[] = {1, 1e6F, -1e6F, -1};
  double b[4];
  bound("{name: y, op: cumsum, in: x, dim: 0}", x, b);
  expect_ulps(b[0], 1, 2, 12);
  expect_ulps(b[3], 2e6, 2, 12);
  bound("{name: i, op: full, shape: [4], value: 3, dtype: i32},"
        "{name: y, op: scatter_add, in: [x, i, x], dim: 0, any_order: true}",
        x, b);
  expect_ulps(b[0], 1, 0, 12);
  expect_ulps(b[3], 2e6, 2, 24);
}

Test(comparing, a_step_is_uncertain_only_at_its_edge) {
  float x[] = {0, 0.5F, 1000, -1};
  double b[4];
  bound("{name: e, op: exp, in: x}, {name: y, op: floor, in: e}", x, b);
  cr_expect(b[0] == 1 && b[1] == 0 && b[2] == 0 && b[3] == 0, "%g %g %g %g", b[0], b[1], b[2],
            b[3]);
}

Test(comparing, a_product_carries_each_factor_s_error) {
  float x[] = {1, -2, 3, 4};
  double b[1];
  bound("{name: y, op: prod, in: x}", x, b);
  expect_ulps(b[0], 24, 2, 12);
  bound("{name: e, op: exp, in: x}, {name: y, op: prod, in: e}", x, b);
  expect_ulps(b[0], exp(6), 4 * 8, 4 * 10 + 12);
}

Test(comparing, the_place_of_an_extreme_is_uncertain_only_among_near_ties) {
  const char *nodes = "{name: e, op: exp, in: x}, {name: y, op: argmax, in: e}";
  double b[1];
  cr_expect(bound("{name: y, op: argmax, in: x}", (float[]){2, 0, 2, 1}, b).exact);
  bound(nodes, (float[]){0, 1, 3, 2}, b);
  cr_expect_eq(b[0], 0, "%g", b[0]);
  bound(nodes, (float[]){1, 0, nextafterf(1, 2), 0}, b);
  cr_expect_geq(b[0], 2, "%g", b[0]);
  bound("{name: s, op: softmax, in: x, dim: 0}, {name: y, op: argmin, in: s}",
        (float[]){1, 0, 3, 2}, b);
  cr_expect_eq(b[0], 0, "%g", b[0]);
}

Test(comparing, bounds_move_with_their_elements) {
  float x[] = {1, 2, 3, 4};
  double b[8];
  bound("{name: head, op: slice, in: x, dim: 0, end: 1}, {name: e, op: exp, in: head},"
        "{name: w, op: copy_, in: [head, e]}, {name: f, op: flip, in: x, dims: [0]},"
        "{name: y, op: pad, in: f, pad: [1, 3]}",
        x, b);
  for (int k = 0; k < 8; k++) expect_ulps(b[k], exp(1), k == 4 ? 8 : 0, k == 4 ? 11 : 0);
}
