// Expressions over named sizes: their values, their errors, and that they survive being written.
#include "base/vector.h"
#include "stridewise.h"
#include "support/graph_text.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// `node` is named `out`. Good until the next call.
static const char *graph_with(const char *node) {
  static char text[2048];
  (void)snprintf(text, sizeof text,
                 "dims: {N: 7, K: 3, min: 2}\nnodes: [{name: out, op: %s}]\noutputs: [out]", node);
  return text;
}

static const char *graph_of_value(const char *expression) {
  char node[1536];
  (void)snprintf(node, sizeof node, "full, shape: [], dtype: i64, value: '%s'", expression);
  return graph_with(node);
}

static void expect_value(const char *expression, int64_t value) {
  GraphText graph;
  graph_text_resolve(&graph, graph_of_value(expression), NULL);
  cr_assert_eq(graph.status, SW_OK, "%s: %s", expression, graph.error.message);
  const int64_t got = graph_text_output(&graph)->constant.integer;
  cr_expect_eq(got, value, "%s is %" PRId64, expression, got);
  arena_free(&graph.arena);
}

Test(sizes, values) {
  static const struct {
    const char *expression;
    int64_t value;
  } cases[] = {{"floor(N/2)", 3},
               {"ceil(N/2)", 4},
               {"floor(-N/2)", -4},
               {"ceil(N/-2)", -3},
               {"-floor(N/2)", -3},
               {"ceil(N)", 7},
               {"floor((N + 2 - K) / 4 + 1)", 2},
               {"floor(N/49*49)", 7},
               {"ceil(N/K + 2/K)", 3},
               {"floor(N/(K/2))", 4},
               {"ceil(floor(N/2)/2) * 4 / 2", 4},
               {"floor(N/2 % (2/3) * 6)", 1},
               {"floor(2*min(N/2, K + 2/3))", 7},
               {"N % K", 1},
               {"-N % K", 2},
               {"N % -K", -2},
               {"2 * N % 5 * 3", 12},
               {"min(N, K)", 3},
               {"max(K, 2*N, 9) + 1", 15},
               {"min (min, N)", 2},
               {"-9223372036854775808 % -1", 0},
               {"-9223372036854775808 / 1", INT64_MIN},
               {"ceil(0x7fffffffffffffff/2)", INT64_C(1) << 62}};
  for (int at = 0; at < COUNT_OF(cases); at++) expect_value(cases[at].expression, cases[at].value);
}

Test(sizes, the_deepest_nest_of_calls_has_a_value) {
  char text[1024], *end = text;
  for (int depth = 0; depth < MAX_EXPRESSION_DEPTH; depth++) end = stpcpy(end, "1+1*max(0,");
  end = stpcpy(end, "1+1*N");
  for (int depth = 0; depth < MAX_EXPRESSION_DEPTH; depth++) end = stpcpy(end, ")");
  expect_value(text, MAX_EXPRESSION_DEPTH + 8);
}

Test(sizes, errors) {
  static const char *const cases[][3] = {
      {"N/2", "invalid_graph", "divides 7 by 2, which leaves a remainder; floor(a / b)"},
      {"floor(N) / 2", "invalid_graph", "remainder"},
      {"min(N/2, 1)", "invalid_graph", "remainder"},
      {"ceil(N//2)", "invalid_graph", "remainder"},
      {"N % (K - 3)", "invalid_graph", "divides by 0"},
      {"floor(N/0)", "invalid_graph", "divides by 0"},
      {"floor(N/4294967296/4294967296)", "limit", "63 bits"},
      {"min(N)", "parse", "expected `,`"},
      {"min(N,)", "parse", "expected a number"},
      {"min(N", "parse", "YAML needs quotes"},
      {"floor(N, 2)", "parse", "expected `)`"},
      {"mi(N, 2)", "parse", "unknown function"},
      {"minimum(N, 2)", "parse", "unknown function"},
      {"max(n, 2)", "invalid_graph", "did you mean `N`"}};
  for (int at = 0; at < COUNT_OF(cases); at++) {
    GraphText graph;
    graph_text_resolve(&graph, graph_of_value(cases[at][0]), NULL);
    cr_expect(!strcmp(sw_status_name(graph.status), cases[at][1]) &&
                  strstr(graph.error.message, cases[at][2]) && graph.error.position.line == 2,
              "%s: %s: %s", cases[at][0], sw_status_name(graph.status), graph.error.message);
    arena_free(&graph.arena);
  }
}

// The caller frees it.
static char *rewritten(const char *text) {
  sw_graph *graph;
  sw_error *error;
  char *written;
  cr_assert_eq(sw_graph_parse(text, strlen(text), &graph, &error), SW_OK, "%s\n%s",
               sw_error_message(error), text);
  cr_assert_eq(sw_graph_to_yaml(graph, 0, &written, NULL), SW_OK);
  sw_graph_free(graph);
  return written;
}

Test(sizes, calls_are_read_in_lists_and_as_operands_and_written_back) {
#define FULL "full, dtype: u8, value: 0, shape: "
  static const char *const cases[][2] = {
      {FULL "['min(N, 4)', N % 4, ceil(N / 2)]", "[\"min(N,4)\", \"N%4\", ceil(N/2)]"},
      {FULL "'[min(N, 4), max(1, 2, K)]'", "[\"min(N,4)\", \"max(1,2,K)\"]"},
      {FULL "'(min(N, 4), K)'", "[\"min(N,4)\", K]"},
      {FULL "'(N + 1) * min(N, 4)'", "[\"(N+1)*min(N,4)\"]"},
      {"add, in: ['max(N, 4)', N%4]", "[\"max(N,4)\", \"N%4\"]"}};
  for (int at = 0; at < COUNT_OF(cases); at++) {
    char *once = rewritten(graph_with(cases[at][0])), *twice = rewritten(once);
    cr_expect(strstr(once, cases[at][1]), "%s", once);
    cr_expect_str_eq(once, twice);
    free(once);
    free(twice);
  }
}
