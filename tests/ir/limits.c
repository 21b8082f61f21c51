#include "base/text.h"
#include "support/graph_text.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Arena arena;
static void release(void) { arena_free(&arena); }
TestSuite(limits, .fini = release);

static const char *repeated(const char *piece, int times) {
  Text text = {.arena = &arena};
  while (times--) text_add(&text, piece);
  return text_string(&text);
}

static void expect_status(const char *text, sw_status status, const char *words) {
  GraphText graph;
  graph_text_resolve(&graph, text, NULL);
  cr_expect(graph.status == status && strstr(graph.error.message, words), "%.200s: %s: %s", text,
            sw_status_name(graph.status), graph.error.message);
  arena_free(&graph.arena);
}

static void expect_input(const char *keys, sw_status status, const char *words) {
  expect_status(arena_printf(&arena, "inputs: [{dtype: f32, %s}]\noutputs: []", keys), status,
                words);
}

Test(limits, a_billion_laughs) {
  Text text = {.arena = &arena};
  text_add(&text, "a0: &a0 [ha]\n");
  for (int level = 1; level < 10; level++)
    text_printf(&text, "a%d: &a%d [%s]\n", level, level,
                repeated(arena_printf(&arena, "*a%d, ", level - 1), 10));
  expect_status(text_string(&text), SW_LIMIT, "aliases expanded");
}

Test(limits, nesting) {
  expect_status(repeated("[", 100000), SW_LIMIT, "nest 12");
  expect_status(repeated("{a: ", 100000), SW_LIMIT, "nest 12");
  expect_status(repeated("- ", 100000), SW_LIMIT, "nest 12");
  expect_status(repeated("%TAG !a! b\n", 100000), SW_LIMIT, "directives");
}

Test(limits, a_gigabyte_file_and_an_endless_one) {
  char path[] = "/tmp/stridewise-large-XXXXXX";
  const int file = mkstemp(path);
  cr_assert(file >= 0 && !ftruncate(file, 1 << 30));
  sw_graph *graph;
  cr_expect_eq(sw_graph_load(path, &graph, NULL), SW_LIMIT);
  close(file);
  unlink(path);
  cr_expect_eq(sw_graph_load("/dev/zero", &graph, NULL), SW_LIMIT);
}

Test(limits, names_and_expressions) {
  expect_input(arena_printf(&arena, "shape: [], name: %s", repeated("x", 255)), SW_OK, "");
  expect_input(arena_printf(&arena, "shape: [], name: %s", repeated("x", 256)), SW_LIMIT, "255");
  for (int depth = 32; depth <= 33; depth++)
    expect_input(arena_printf(&arena, "name: x, shape: [%s1+1*1%s]", repeated("1+1*(", depth),
                              repeated(")", depth)),
                 depth == 32 ? SW_OK : SW_LIMIT, "");
  expect_input(arena_printf(&arena, "name: x, shape: [%s1]", repeated("-", 1024)), SW_LIMIT,
               "1024");
}

Test(limits, pieces_of_a_split) {
  for (int pieces = 1024; pieces <= 1025; pieces++)
    expect_status(
        arena_printf(&arena,
                     "inputs: [{name: x, dtype: u8, shape: [%d]}]\n"
                     "nodes: [{name: y, op: split, in: x, index: -1, sizes: [%s]}]\noutputs: y",
                     pieces, repeated("1, ", pieces)),
        pieces == 1024 ? SW_OK : SW_LIMIT, pieces == 1024 ? "" : "1024 pieces");
}

Test(limits, ranks_and_sizes) {
  expect_input(arena_printf(&arena, "name: x, shape: [%s]", repeated("2, ", 16)), SW_OK, "");
  expect_input(arena_printf(&arena, "name: x, shape: [%s]", repeated("2, ", 17)), SW_LIMIT,
               "16 axes");
  expect_input("name: x, shape: [0xfffffffffffffff]", SW_OK, "");
  expect_input("name: x, shape: [0x1000000000000000]", SW_LIMIT, "2^62");
  expect_input("name: x, shape: [0, 4294967296, 4294967296]", SW_LIMIT, "2^62");
  expect_input("name: x, shape: [9223372036854775808]", SW_LIMIT, "63 bits");
  expect_input("name: x, shape: [4294967296*4294967296]", SW_LIMIT, "63 bits");
  expect_input("name: x, shape: [1], storage: 0x1000000000000000", SW_LIMIT, "2^62");
  // The limit is tested before the bounds.
  expect_input("name: x, shape: [3], strides: [0x7000000000000000], storage: 1", SW_LIMIT,
               "63 bits");
}

Test(limits, a_hundred_thousand_views) {
  Text text = {.arena = &arena};
  text_add(&text, "outputs: [v100001]\ninputs: [{name: v0, dtype: f32, shape: [2, 3]}]\nnodes:\n");
  for (int at = 0; at <= 100000; at++)
    text_printf(&text, "- {name: v%d, op: transpose, in: v%d, dims: [0, 1]}\n", at + 1, at);
  GraphText graph;
  graph_text_resolve(&graph, text_string(&text), NULL);
  cr_assert_eq(graph.status, SW_OK, "%s", graph.error.message);
  const Layout transposed = {2, {3, 2}, {1, 3}, 0};
  cr_expect(layout_same(&graph_text_output(&graph)->layout, &transposed));
  arena_free(&graph.arena);
}

Test(limits, too_many_nodes) {
  expect_status(arena_printf(&arena, "nodes: [%s]", repeated("{}, ", MAX_ENTRIES + 1)), SW_LIMIT,
                "200000");
}
