// Each op's layout and refusals. tests/eager has their values, and tests/conformance holds both
// against PyTorch on random graphs.
#include "base/text.h"
#include "ir/read/literal.h"
#include "support/graph_text.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static void resolve_node(GraphText *graph, const char *node) {
  char text[2048];
  (void)snprintf(
      text, sizeof text,
      "outputs: [out]\nnodes: [{name: out, op: %s}]\ninputs:\n"
      "- {name: x, dtype: f32, shape: [2, 3, 4], strides: [1, 8, 2]}\n"
      "- {name: m, dtype: f16, shape: [3, 4]}\n"
      "- {name: t, dtype: f16, shape: [4, 3], strides: [1, 4]}\n"
      "- {name: back, dtype: f16, shape: [4], strides: [-1], offset: 3}\n"
      "- {name: wide, dtype: f16, shape: [3, 4], strides: [0, 1]}\n"
      "- {name: image, dtype: u8, shape: [1, 4, 2, 2]}\n"
      "- {name: i, dtype: i32, shape: [4]}\n"
      "- {name: b, dtype: bool, shape: [4]}\n"
      "- {name: q, dtype: f8e4m3, shape: [4]}\n"
      "- {name: e, dtype: f32, shape: [0, 2]}\n"
      "- {name: blank, dtype: u8, shape: [2, 0, 4]}\n"
      "- {name: z, dtype: f64, shape: []}\n"
      "- {name: rate, dtype: f64, scalar: true}\n"
      "- {name: at, dtype: i64, scalar: true}\n"
      "- {name: huge, dtype: u64, shape: [4]}\n"
      "- {name: deep, dtype: u8, shape: [2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 4, 1, 1]}\n",
      node);
  graph_text_resolve(graph, text, NULL);
}

Test(ops, layouts) {
  // The dtype, shape, strides, offset and base.
  static const char *const cases[][2] = {
      {"unsqueeze, in: x, dim: 1", "f32 [2, 1, 3, 4] [1, 24, 8, 2] 0 x"},
      {"squeeze, in: image", "u8 [4, 2, 2] [4, 2, 1] 0 image"},
      {"expand, in: i, shape: [1, 2, -1]", "i32 [1, 2, 4] [0, 0, 1] 0 i"},
      {"permute, in: x, dims: [1, -1, 0]", "f32 [3, 4, 2] [8, 2, 1] 0 x"},
      {"transpose, in: z, dims: [0, -1]", "f64 [] [] 0 z"},
      {"view, in: x, shape: [2, -1]", "f32 [2, 12] [1, 2] 0 x"},
      {"reshape, in: x, shape: [6, 4]", "f32 [6, 4] [4, 1] 0 out"},
      {"flatten, in: x, start: 1", "f32 [2, 12] [1, 2] 0 x"},
      {"slice, in: x, dim: 2, start: -3, end: 99, step: 2", "f32 [2, 3, 2] [1, 8, 4] 2 x"},
      {"select, in: x, dim: 1, index: -1", "f32 [2, 4] [1, 2] 16 x"},
      {"diagonal, in: m, offset: -1", "f16 [2] [5] 4 m"},
      {"unfold, in: m, dim: 1, size: 2, step: 2", "f16 [3, 2, 2] [4, 2, 1] 0 m"},
      {"as_strided, in: i, shape: [2], strides: [-3], offset: 3", "i32 [2] [-3] 3 i"},
      {"contiguous, in: m", "f16 [3, 4] [4, 1] 0 m"},
      {"contiguous, in: back", "f16 [4] [1] 0 out"},
      {"contiguous, in: image, format: channels_last", "u8 [1, 4, 2, 2] [16, 1, 8, 4] 0 out"},
      {"cast, in: t, dtype: f16", "f16 [4, 3] [1, 4] 0 t"},
      {"cast, in: rate, dtype: f64", "f64 [] [] 0 out"},
      {"clone, in: x", "f32 [2, 3, 4] [1, 8, 2] 0 out"},
      {"restride, in: m, strides: [1, 5]", "f16 [3, 4] [1, 5] 0 out"},
      {"add, in: [x, m]", "f32 [2, 3, 4] [1, 8, 2] 0 out"},
      {"mul, in: [t, z]", "f16 [4, 3] [1, 4] 0 out"},
      {"add, in: [huge, b]", "u64 [4] [1] 0 out"},
      {"bitcast, in: t, dtype: u16", "u16 [4, 3] [1, 4] 0 out"},
      {"bitcast, in: m, dtype: u64", "u64 [3, 1] [1, 1] 0 out"},
      {"index_add, in: [t, i, t], dim: 0", "f16 [4, 3] [3, 1] 0 out"},
      {"index_add_, in: [t, i, t], dim: 0", "f16 [4, 3] [1, 4] 0 t"},
      {"mul, in: [i, z]", "f64 [4] [1] 0 out"},
      {"mul, in: [i, rate]", "f32 [4] [1] 0 out"},
      {"add, in: [b, 1]", "i64 [4] [1] 0 out"},
      {"pow, in: [2, t]", "f16 [4, 3] [3, 1] 0 out"},
      {"clamp, in: i, min: 0.5", "f32 [4] [1] 0 out"},
      {"where, in: [b, q, q]", "f8e4m3 [4] [1] 0 out"},
      {"sum, in: x, dims: [1]", "f32 [2, 4] [4, 1] 0 out"},
      {"split, in: x, dim: 2, size: 3, index: 1", "f32 [2, 3, 1] [1, 8, 2] 6 x"},
      {"split, in: e, size: 0, index: 0", "f32 [0, 2] [2, 1] 0 e"},
      {"fma, in: [i, x, m]", "f32 [2, 3, 4] [1, 8, 2] 0 out"},
      {"lerp, in: [t, t, rate]", "f16 [4, 3] [1, 4] 0 out"},
      {"prod, in: b", "i64 [] [] 0 out"},
      {"any, in: t, dims: [0]", "bool [3] [1] 0 out"},
      {"all, in: image, dims: [1]", "u8 [1, 2, 2] [4, 2, 1] 0 out"},
      {"var, in: t, dims: [1], keepdim: true", "f16 [4, 1] [1, 1] 0 out"},
      {"argmax, in: x, keepdim: true", "i64 [1, 1, 1] [1, 1, 1] 0 out"},
      {"argmin, in: z, dim: 0", "i64 [] [] 0 out"},
      {"log_softmax, in: t, dim: 0", "f16 [4, 3] [3, 1] 0 out"},
      {"cumsum, in: b, dim: 0", "i64 [4] [1] 0 out"},
      {"cumsum, in: z, dim: -1", "f64 [] [] 0 out"},
      {"cumsum, in: e, dim: 0", "f32 [0, 2] [2, 1] 0 out"},
      {"max_pool, in: x, kernel_size: [2, 3], stride: 1", "f32 [2, 2, 2] [4, 2, 1] 0 out"},
      {"argmax_pool, in: e, kernel_size: 2", "i64 [0, 1] [1, 1] 0 out"},
      {"avg_pool, in: t, kernel_size: 2, padding: 1, ceil_mode: true", "f16 [4, 2] [2, 1] 0 out"},
      {"avg_pool_backward, in: e, shape: [0, 5], kernel_size: 2", "f32 [0, 5] [5, 1] 0 out"},
      {"pad_backward, in: t, pad: [0, 1, 1, -2], mode: reflect", "f16 [5, 2] [2, 1] 0 out"},
      {"cat, in: [i, back]", "f16 [8] [1] 0 out"},
      {"pixel_unshuffle, in: blank, factor: 2", "u8 [8, 0, 2] [2, 2, 1] 0 out"},
      {"copy_, in: [back, rate]", "f16 [4] [-1] 3 back"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++) {
    GraphText graph;
    resolve_node(&graph, cases[at][0]);
    cr_assert_eq(graph.status, SW_OK, "%s: %s", cases[at][0], graph.error.message);
    const Node *node = graph_text_output(&graph);
    Text text = {.arena = &graph.arena};
    text_printf(&text, "%s ", dtype_name(node->dtype));
    text_add_list(&text, node->layout.shape, node->layout.rank);
    text_add(&text, " ");
    text_add_list(&text, node->layout.strides, node->layout.rank);
    text_printf(&text, " %d %s", (int)node->layout.offset,
                graph.graph.nodes.items[node->base].name);
    cr_expect_str_eq(text_string(&text), cases[at][1], "%s: %s", cases[at][0], text_string(&text));
    arena_free(&graph.arena);
  }
}

Test(ops, refusals) {
  static const char *const cases[][3] = {
      {"view, in: x, shape: [24]", "invalid_graph", "use `reshape`"},
      {"reshape, in: x, shape: [5, -1]", "invalid_graph", "24 elements"},
      {"reshape, in: x, shape: [-1, -1]", "invalid_graph", "one -1"},
      {"reshape, in: e, shape: [0, -1]", "invalid_graph", "any size"},
      {"unsqueeze, in: x, dim: 4", "invalid_graph", "-4 to 3"},
      {"unsqueeze, in: x, dim: 3/2", "invalid_graph", "remainder"},
      {"unsqueeze, in: rate, dim: 0", "invalid_graph", "scalar input"},
      {"unsqueeze, in: deep, dim: 0", "limit", "16 axes"},
      {"permute, in: x, dims: [0, 1, -2]", "invalid_graph", "twice"},
      {"permute, in: x, dims: [0, 1]", "invalid_graph", "each of the 3 axes"},
      {"transpose, in: x, dims: [0]", "invalid_graph", "two axes"},
      {"expand, in: m, shape: [6, 4]", "invalid_graph", "size 1 can grow"},
      {"slice, in: x, dim: 0, step: -1", "invalid_graph", "`flip`"},
      {"select, in: x, dim: 0, index: 2", "invalid_graph", "out of range"},
      {"diagonal, in: x, dims: [1, -2]", "invalid_graph", "both are axis 1"},
      {"unfold, in: i, dim: 0, size: 5, step: 1", "invalid_graph", "does not fit"},
      {"flatten, in: x, start: 2, end: 1", "invalid_graph", "comes after"},
      {"as_strided, in: i, shape: [5], strides: [1]", "out_of_bounds", "element 4"},
      {"as_strided, in: i, shape: [2], strides: [-1]", "out_of_bounds", "element -1"},
      {"contiguous, in: x, format: channels_last", "invalid_graph", "4 or 5"},
      {"restride, in: m, strides: [2, 1]", "overlap", "share memory"},
      {"restride, in: i, strides: [-1]", "invalid_graph", "negative"},
      {"copy_, in: [wide, m]", "overlap", "share memory"},
      {"copy_, in: [i, m]", "invalid_graph", "cannot broadcast"},
      {"add, in: [m, t]", "invalid_graph", "`m` (f16 [3, 4]) with `t` (f16 [4, 3])"},
      {"add, in: [q, 1]", "invalid_graph", "f8e4m3"},
      {"cat, in: [q, i]", "invalid_graph", "cannot mix"},
      {"neg, in: b", "invalid_graph", "bool"},
      {"mean, in: i", "invalid_graph", "a real dtype"},
      {"bitwise_and, in: [i, 0.5]", "invalid_graph", "an integer dtype"},
      {"pow, in: [i, -1]", "invalid_graph", "negative exponent"},
      {"clamp, in: i", "invalid_graph", "`min`"},
      {"where, in: [i, i, i]", "invalid_graph", "condition"},
      {"quantize, in: x, scale: 1, zero_point: 0, dtype: i32", "invalid_graph", "u8 or i8"},
      {"cat, in: [m, t]", "invalid_graph", "other axes"},
      {"stack, in: [m, t]", "invalid_graph", "equal"},
      {"pad, in: i, pad: [4, 0], mode: reflect", "invalid_graph", "under the axis"},
      {"pad, in: i, pad: [5, 0], mode: circular", "invalid_graph", "at most once"},
      {"pad, in: i, pad: [-3, -2]", "invalid_graph", "crops more"},
      {"pad, in: i, pad: [1]", "invalid_graph", "pair"},
      {"pad, in: i, pad: [1, 1], mode: edge", "invalid_graph", "`replicate` or `circular`"},
      {"roll, in: m, shifts: [1, 1], dims: [0]", "invalid_graph", "one shift"},
      {"repeat, in: m, repeats: [2]", "invalid_graph", "each axis"},
      {"pixel_shuffle, in: image, factor: 3", "invalid_graph", "channels"},
      {"pixel_unshuffle, in: image, factor: 3", "invalid_graph", "height and width"},
      {"tril, in: i", "invalid_graph", "two axes"},
      {"index_select, in: [e, i], dim: 0", "index_out_of_range", "empty"},
      {"index_select, in: [m, b], dim: 0", "invalid_graph", "i32 or i64"},
      {"gather, in: [m, i], dim: 0", "invalid_graph", "rank"},
      {"scatter, in: [m, i, m], dim: 0", "invalid_graph", "rank"},
      {"index_add, in: [m, i, x], dim: 1", "invalid_graph", "`cast` it"},
      {"index_copy, in: [m, i, t], dim: 1", "invalid_graph", "cannot broadcast the source"},
      {"index_copy_, in: [wide, i, m], dim: 1", "overlap", "the destination"},
      {"index_add, in: [q, i, q], dim: 0", "invalid_graph", "wider real"},
      {"index_put, in: [i, i]", "invalid_graph", "one or more indices"},
      {"index_put, in: [i, i, i, 0]", "invalid_graph", "too many"},
      {"index_put, in: [m, b, 0]", "invalid_graph", "i32 or i64"},
      {"index_put, in: [e, i, 0]", "index_out_of_range", "empty"},
      {"bitcast, in: z, dtype: u8", "invalid_graph", "needs an axis"},
      {"bitcast, in: t, dtype: f32", "invalid_graph", "6 bytes"},
      {"select, in: m, dim: 0, index: rate", "invalid_graph", "integer dtype"},
      {"select, in: m, dim: 0, index: i", "invalid_graph", "scalar"},
      {"slice, in: m, dim: 0, start: at", "invalid_graph", "`size`"},
      {"slice, in: m, dim: 0, start: at, size: 4", "invalid_graph", "fit"},
      {"add, in: [huge, i]", "invalid_graph", "u64"},
      {"full, shape: [1], value: 300, dtype: u8", "invalid_graph", "range of u8"},
      {"arange, end: -1", "invalid_graph", "do not lead"},
      {"amax, in: e, dims: [0]", "invalid_graph", "empty axis"},
      {"argmax, in: e", "invalid_graph", "empty axis"},
      {"argmin, in: b", "invalid_graph", "bool"},
      {"var, in: i", "invalid_graph", "a real dtype"},
      {"lerp, in: [i, i, 1]", "invalid_graph", "a real dtype"},
      {"fma, in: [m, 1, t]", "invalid_graph", "cannot broadcast"},
      {"split, in: i, index: 0", "invalid_graph", "either `size`"},
      {"split, in: i, index: 0, size: 4, sizes: [4]", "invalid_graph", "either `size`"},
      {"split, in: i, index: 0, size: 0", "invalid_graph", "pieces of size 0"},
      {"split, in: i, index: 2, size: 3", "invalid_graph", "no piece 2"},
      {"split, in: i, index: 0, sizes: []", "invalid_graph", "split into 0"},
      {"split, in: i, index: 0, sizes: [1, 2]", "invalid_graph", "add up to 3"},
      {"split, in: i, index: 0, sizes: [5, -1]", "invalid_graph", "size -1"},
      {"max_pool, in: m, kernel_size: [1, 1, 1]", "invalid_graph", "not 3 sizes"},
      {"max_pool, in: m, kernel_size: 5", "invalid_graph", "does not fit axis 1"},
      {"max_pool, in: blank, kernel_size: [2, 2], padding: 1", "invalid_graph", "does not fit"},
      {"max_pool, in: m, kernel_size: 2, stride: [1, 1]", "invalid_graph", "one number"},
      {"max_pool, in: m, kernel_size: 2, dilation: 0", "invalid_graph", "at least 1"},
      {"max_pool, in: deep, kernel_size: 1", "limit", "may have 14"},
      {"avg_pool, in: m, kernel_size: 3, padding: 2", "invalid_graph", "over half"},
      {"avg_pool, in: m, kernel_size: 2, divisor_override: 0", "invalid_graph", "cannot be 0"},
      {"avg_pool_backward, in: back, shape: [6], kernel_size: 2", "invalid_graph", "gives [3]"},
      {"max_pool_backward, in: [i, i], shape: [8], kernel_size: 2", "invalid_graph", "be real"},
      {"max_pool_backward, in: [back, back], shape: [8], kernel_size: 2", "invalid_graph", "i64"},
      {"pad_backward, in: m, pad: [1, 1], mode: circular", "invalid_graph", "`reflect`"},
      {"pad_backward, in: m, pad: [2, 0], mode: reflect", "invalid_graph", "widths under"},
      {"pad_backward, in: m, pad: [3, 2], mode: replicate", "invalid_graph", "shorter than"},
      {"pad_backward, in: m, pad: [-9000000000000000000, 4], mode: reflect", "limit", "too large"},
      {"max_pool, in: m, kernel_size: 3, dilation: 9000000000000000000", "limit", "63 bits"},
      {"matmul, in: [m, m]", "invalid_graph", "columns"},
      {"matmul, in: [x, t]", "invalid_graph", "one dtype"},
      {"neg, in: t, expect: {strides: [3, 1]}", "layout_mismatch", "actual   [1, 4]"},
      {"neg, in: t, expect: {shape: [4]}", "layout_mismatch", "actual   [4, 3]"},
      {"neg, in: t, expect: {dtype: f32}", "layout_mismatch", "is f16"},
      {"neg, in: t, expect: {offset: 1}", "layout_mismatch", "offset 0"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++) {
    GraphText graph;
    resolve_node(&graph, cases[at][0]);
    const Error *error = &graph.error;
    cr_expect(!strcmp(sw_status_name(graph.status), cases[at][1]) &&
                  strstr(error->message, cases[at][2]) && !strcmp(error->node, "out") &&
                  error->position.line == 2,
              "%s: %s: %s", cases[at][0], sw_status_name(graph.status), error->message);
    arena_free(&graph.arena);
  }
}

Test(ops, copies_are_made_only_where_they_must_be) {
  static const struct {
    const char *node;
    int copies;
  } cases[] = {
      {"matmul, in: [m, t]", 0},    {"matmul, in: [t, m]", 0}, {"matmul, in: [wide, t]", 1},
      {"matmul, in: [m, back]", 1}, {"add, in: [m, b]", 0},    {"add, in: [m, i]", 1},
      {"add, in: [x, i]", 0},       {"mul, in: [m, rate]", 0}, {"lt, in: [m, rate]", 1}};
  for (int at = 0; at < COUNT_OF(cases); at++) {
    GraphText graph;
    resolve_node(&graph, cases[at].node);
    cr_assert_eq(graph.status, SW_OK);
    int copies = 0;
    EACH (node, graph.graph.nodes)
      copies += node->kind == NODE_POINTWISE && node->function == FUNCTION_COPY;
    cr_expect_eq(copies, cases[at].copies, "%s", cases[at].node);
    arena_free(&graph.arena);
  }
}

// An op's row in the manual starts with its name, among others in backquotes.
Test(ops, the_manual_lists_exactly_the_ops_of_the_table) {
  static char page[1 << 16];
  FILE *file = fopen("docs/graph-format.md", "r");
  cr_assert(file && fread(page, 1, sizeof page - 1, file));
  (void)fclose(file);
  char *start = strstr(page, "\n## Ops\n"), *lines, *words;
  cr_assert(start);
  *strstr(start + 1, "\n## ") = '\0';
  bool listed[256] = {0};
  for (char *line = strtok_r(start, "\n", &lines); line; line = strtok_r(NULL, "\n", &lines)) {
    if (strncmp(line, "| `", 3) != 0) continue;
    char *arguments = strchr(line + 1, '|');
    *arguments++ = '\0';
    for (char *name = strtok_r(line, "|`, ", &words); name; name = strtok_r(NULL, "|`, ", &words)) {
      const Op *op = op_find(name);
      cr_assert(op, "the manual has %s", name);
      listed[op - op_at(0)] = true;
      for (Keyword key = 0; key < KEY_COUNT; key++)
        if ((op->required | op->optional) & KEY_BIT(key))
          cr_expect(strstr(arguments, QUOTE(key_name(key))), "the manual lacks %s of %s",
                    key_name(key), name);
    }
  }
  for (int at = 0; op_at(at); at++) cr_expect(listed[at], "the manual lacks %s", op_at(at)->name);
}
