// Resolving for the tensors that really arrive.
#include "support/graph_text.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

Test(overrides, sizes_and_placements_replace_the_declared_ones) {
  const char *text = "dims: {N: 2}\ninputs: [{name: x, dtype: f32, shape: [N, 3]}]\n"
                     "nodes: [{name: y, op: select, in: x, dim: 1, index: 2}]\noutputs: [y]";
  Placement placement = {true, (int64_t[]){1, 10}, 4, 29};
  const Overrides overrides = {(int64_t[]){5}, &placement};
  GraphText graph;
  graph_text_resolve(&graph, text, &overrides);
  cr_assert_eq(graph.status, SW_OK);
  cr_expect(layout_same(&graph_text_output(&graph)->layout, &(Layout){1, {5}, {1}, 24}));
  cr_expect_eq(graph.description.dims.items[0].size, 2);
  arena_free(&graph.arena);

  placement.storage--;
  graph_text_resolve(&graph, text, &overrides);
  cr_expect_eq(graph.status, SW_OUT_OF_BOUNDS);
  arena_free(&graph.arena);
}

Test(overrides, sizes_follow_from_shapes) {
  static const struct {
    const char *declared;
    int64_t shape[2], sizes[2];
    const char *complaint;
  } cases[] = {
      {"H, 2*D", {7, 10}, {7, 5}, NULL},
      {"3*H*D, D", {30, 5}, {2, 5}, NULL},
      {"3*H*D, 1", {48, 1}, {2, 8}, NULL}, // D stays as declared
      {"3*H*D, 1", {12, 1}, {4, 1}, NULL}, // or, if it cannot, H
      {"(H+1)/3, D*D", {5, 144}, {14, 12}, NULL},
      {"100-H, 64/D", {90, 4}, {10, 16}, NULL},
      {"H*D, H", {0, 0}, {0, 8}, NULL},
      {"ceil(H/4), H", {3, 10}, {10, 8}, NULL}, // though 9 and 12 fit the first axis too
      {"'D*min(H,3)', H", {10, 2}, {2, 5}, NULL},
      {"D+H%3, floor(H/3)", {6, 1}, {4, 5}, NULL},
      {"ceil(H/4), D", {3, 10}, {0}, "axis 0 does not fit"},
      {"H, 2*H", {3, 7}, {0}, "axis 1 does not fit; H is 3, from axis 0 of `x`"},
      {"H, 2*D", {3, 7}, {0}, "[3, 7], but is declared as [H, 2*D]"},
      {"H, 5", {3, 7}, {0}, "axis 1"},
      {"H", {3, 7}, {0}, "declared as [H]"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++) {
    char text[256];
    (void)snprintf(text, sizeof text,
                   "dims: {H: 4, D: 8}\ninputs: [{name: x, dtype: u8, shape: [%s]}]\noutputs: x",
                   cases[at].declared);
    GraphText graph;
    graph_text_resolve(&graph, text, NULL);
    int64_t sizes[2];
    const sw_layout actual = {.rank = 2, .shape = cases[at].shape};
    const sw_status status =
        sizes_infer(&graph.arena, &graph.description, &actual, NULL, sizes, &graph.error);
    if (cases[at].complaint)
      cr_expect(status == SW_LAYOUT_MISMATCH && strstr(graph.error.message, cases[at].complaint),
                "%s: %s", cases[at].declared, graph.error.message);
    else
      cr_expect(status == SW_OK && !memcmp(sizes, cases[at].sizes, sizeof sizes), "%s: %d, %d",
                cases[at].declared, (int)sizes[0], (int)sizes[1]);
    arena_free(&graph.arena);
  }
}
