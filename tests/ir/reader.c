// Files as people write them. Each form must mean exactly what the clean file does.
#include "base/vector.h"
#include "stridewise.h"

#include <criterion/criterion.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The form that sw_graph_to_yaml gives.
static const char clean[] = "version: 1\n"
                            "dims: {N: 1000}\n"
                            "inputs:\n"
                            "  - {name: x, dtype: f16, shape: [2*N, 3]}\n"
                            "  - {name: y, dtype: f16, shape: [2*N, 3]}\n"
                            "nodes:\n"
                            "  - {name: m, op: mul, in: [x, 0.5]}\n"
                            "  - {name: s, op: sum, in: m, dims: [1], keepdim: true}\n"
                            "outputs: [s]\n";

static void expect_clean(const char *text, size_t length) {
  sw_graph *graph;
  sw_error *error;
  char *written;
  cr_assert_eq(sw_graph_parse(text, length, &graph, &error), SW_OK, "%s\n%s",
               sw_error_message(error), text);
  cr_assert_eq(sw_graph_to_yaml(graph, 0, &written, NULL), SW_OK);
  cr_expect_str_eq(written, clean, "%s\nwas read as\n%s", text, written);
  free(written);
  sw_graph_free(graph);
}

// The clean file with every `old` replaced. Good until the next call.
static const char *edited(const char *old, const char *new) {
  static char text[2048];
  cr_assert(strstr(clean, old), "no %s", old);
  char *end = text;
  for (const char *at = clean; *at;) {
    const bool found = !strncmp(at, old, strlen(old));
    end = found ? stpcpy(end, new) : mempcpy(end, at, 1);
    at += found ? strlen(old) : 1;
  }
  *end = '\0';
  return text;
}

Test(reader, spellings) {
  static const char *const edits[][2] = {
      {"version: 1\n", ""},
      {"version", "\xef\xbb\xbfversion"},
      {"version", "%YAML 1.1\n--- # caf\xc3\xa9: (1, 2\nversion"},
      {"[s]\n", "[s]\n...\n"},
      {"[s]\n", "[s]\n---\n"},
      {"[s]\n", "s"},
      {"\n", "\r\n"},
      {"\n", "\r"},
      {"nodes:", "\t\n \t# a comment\nnodes:"},
      {"[s]\n", "[s]\n\t"},
      {"1000", "\"1000\""},
      {"1000", "1_000"},
      {"1000", "0x3e8"},
      {"1000", "0o1750"},
      {"1000", "1e3"},
      {"1000", "1000.0"},
      {"1000", "!!int 1000"},
      {"1000", "10 * (99 + 1)"},
      {"1000", "2000//2"},
      {"0.5", "'0.5'"},
      {"0.5", ".5"},
      {"0.5", "5E-1"},
      {"0.5", "+0.500_000"},
      {"true", "True"},
      {"true", "TRUE"},
      {"true", "yes"},
      {"true", "\"true\""},
      {"true", "1"},
      {"3]}", "3], strides: null, offset: ~, storage: None, range: }"},
      {"true}", "true, expect: null}"},
      {"f16", "float16"},
      {"f16", "torch.float16"},
      {"f16", "half"},
      {"f16", "FP16"},
      {"f16", "np.float16"},
      {"[2*N, 3]", "(2*N, 3)"},
      {"[2*N, 3]", "(2*N, 3,)"},
      {"[2*N, 3]", "'(2*N, 3)'"},
      {"[2*N, 3]", "torch.Size([2*N, 3])"},
      {"[2*N, 3]", "\"torch.Size([2*N, 3])\""},
      {"[2*N, 3]", "!!python/tuple [2 * N, 3]"},
      {"[1]", "1"},
      {"[1]", "(1,)"},
      {"[1]", "(1)"},
      {"[1]", "torch.Size([1])"},
      {"in: m", "in: [m]"},
  };
  expect_clean(clean, strlen(clean));
  for (int at = 0; at < COUNT_OF(edits); at++) {
    const char *text = edited(edits[at][0], edits[at][1]);
    expect_clean(text, strlen(text));
  }
}

Test(reader, block_style_in_any_key_order) {
  const char *text = "outputs:\n- s\n"
                     "nodes:\n- in:\n  - x\n  - 0.5\n  op: mul\n  name: m\n"
                     "- keepdim: true\n  dims:\n  - 1\n  in: m\n  op: sum\n  name: s\n"
                     "inputs:\n- shape: (2*N, 3)\n  dtype: f16\n  name: x\n"
                     "- shape: torch.Size([2*N, 3])\n  dtype: f16\n  name: y\n"
                     "dims:\n  N: 1000\n";
  expect_clean(text, strlen(text));
}

Test(reader, json) {
  const char *text =
      "{\n\t\"dims\":{\"N\":1000},\n\t\"inputs\":["
      "{\"name\":\"x\",\"dtype\":\"f16\",\"shape\":[\"2*N\",3],\"strides\":null},"
      "{\"name\":\"\\u0079\",\"dtype\":\"f16\",\"shape\":[\"2*N\",3]}],\n\t\"nodes\":["
      "{\"name\":\"m\",\"op\":\"mul\",\"in\":[\"x\",0.5]},"
      "{\"name\":\"s\",\"op\":\"sum\",\"in\":\"m\",\"dims\":[1],\"keepdim\":true}],\"outputs\":["
      "\"s\"]}";
  expect_clean(text, strlen(text));
}

Test(reader, anchors_and_merge_keys) {
  const char *text = "dims: {N: 1000}\n"
                     "inputs:\n"
                     "  - &first {name: &x x, dtype: f16, shape: &shape [2*N, 3]}\n"
                     "  - {<<: [{shape: *shape}, {shape: [9]}, *first], name: y}\n"
                     "nodes:\n"
                     "  - &product {name: m, op: mul, in: [*x, 0.5]}\n"
                     "  - {name: s, <<: *product, op: sum, in: m, dims: [1], keepdim: true}\n"
                     "outputs: [s]\n";
  expect_clean(text, strlen(text));
}

Test(reader, utf16_in_both_orders_with_and_without_a_mark) {
  const char *text = edited("[2*N, 3]", "(2*N, 3)");
  for (size_t big = 0; big < 2; big++) {
    char wide[1024] = {0};
    strcpy(wide, big ? "\xfe\xff" : "\xff\xfe");
    for (size_t at = 0; text[at]; at++) wide[2 + 2 * at + big] = text[at];
    expect_clean(wide, 2 + 2 * strlen(text));
    expect_clean(wide + 2, 2 * strlen(text));
  }
}

Test(reader, a_locale_with_a_decimal_comma) {
  // Few machines have one installed, so the test compiles its own.
  char folder[] = "/tmp/stridewise-locale-XXXXXX", command[512];
  cr_assert(mkdtemp(folder));
  (void)snprintf(
      command, sizeof command,
      "printf 'LC_NUMERIC\\ndecimal_point \",\"\\nthousands_sep \".\"\\ngrouping 3\\nEND "
      "LC_NUMERIC\\n' | localedef -c %s/comma 2>/dev/null",
      folder);
  const bool compiled = system(command) != -1;
  setenv("LOCPATH", folder, 1);
  const bool set = compiled && setlocale(LC_NUMERIC, "comma");
  (void)snprintf(command, sizeof command, "rm -r %s", folder);
  cr_assert_eq(system(command), 0);
  if (!set) cr_skip_test("localedef cannot make a locale here");
  cr_assert_str_eq(localeconv()->decimal_point, ",");
  expect_clean(clean, strlen(clean));
  (void)setlocale(LC_NUMERIC, "C");
}

Test(reader, json_among_tabs) {
  static const char json[] =
      "\t\r\n\t{\n\t\"dims\":\t{\"N\":1000},\n\t\"inputs\": [\n"
      "\t\t{\"name\": \"x\", \"dtype\": \"f16\", \"shape\": [\"2*N\", 3]},\n"
      "\t\t{\"name\": \"y\", \"dtype\": \"f16\", \"shape\": [\"2*N\", 3]}],\n\t\"nodes\": [\n"
      "\t\t{\"name\": \"m\", \"op\": \"mul\", \"in\": [\"x\", 0.5]},\n"
      "\t\t{\"name\": \"s\", \"op\": \"sum\", \"in\": \"m\", \"dims\": [1], \"keepdim\": true}\n"
      "\t],\n\t\"outputs\": [\"s\"]\n\t}\t\n\t\n";
  expect_clean(json, strlen(json));
}

Test(reader, errors_name_the_place_and_the_cause) {
  static const struct {
    const char *old, *new;
    sw_status status;
    int line, column;
    const char *words;
  } cases[] = {
      {"version: 1", "version: 2\nnovelty: 1", SW_PARSE, 1, 10, "version 2"},
      {"version: 1", "```yaml", SW_PARSE, 1, 1, "Markdown fence"},
      {"dims: {N", "dims:\xc2\xa0{N", SW_PARSE, 2, 1, "not ASCII"},
      {"version: 1", "# caf\xe9 noir", SW_PARSE, 1, 7, "UTF-8"},
      {"outputs", "output", SW_PARSE, 9, 1, "did you mean `outputs`"},
      {"outputs: [s]", "", SW_PARSE, 1, 1, "`outputs` is missing"},
      {"[s]\n", "[s]\n---\na: 1", SW_PARSE, 11, 1, "second document"},
      {"[s]", "[s", SW_PARSE, 10, 1, "starts on line 9"},
      {"[s]", "[t]", SW_INVALID_GRAPH, 9, 11, "named `t`"},
      {"[s]", "[[s]]", SW_PARSE, 9, 11, "an output is a name"},
      {"[s]", "&a [*a]", SW_PARSE, 9, 14, "no anchor"},
      {"  - {name: x", "\t- {name: x", SW_PARSE, 4, 1, "not tabs"},
      {"1000", "01000", SW_PARSE, 2, 11, "leading zero"},
      {"1000", "1.000", SW_PARSE, 2, 11, "thousands"},
      {"1000", "1,000", SW_PARSE, 2, 13, "has no size"},
      {"1000", "2.5", SW_PARSE, 2, 11, "expected an integer"},
      {"1000", "!big 1", SW_PARSE, 2, 11, "tag"},
      {"1000", "\"1\\0\"", SW_PARSE, 2, 11, "zero byte"},
      {"1000", "1, N: 2", SW_PARSE, 2, 14, "repeated"},
      {"f16", "float", SW_PARSE, 4, 22, "`f32` or `f64`"},
      {"f16", "f17", SW_PARSE, 4, 22, "unknown dtype"},
      {"dtype: f16, ", "", SW_PARSE, 4, 5, "needs `dtype`"},
      {"2*N", "2*n", SW_INVALID_GRAPH, 4, 35, "did you mean `N`"},
      {"2*N", "2N", SW_PARSE, 4, 35, "expected an operator"},
      {"[2*N, 3]", "2, 3", SW_PARSE, 4, 37, "brackets"},
      {"name: y", "name: x", SW_INVALID_GRAPH, 5, 12, "on line 4"},
      {"name: y", "name: 2y", SW_PARSE, 5, 12, "not a name"},
      {"name: y", "nmae: y", SW_PARSE, 5, 6, "did you mean `name`"},
      {"name: y", "<<: 3, name: y", SW_PARSE, 5, 10, "merges a mapping"},
      {"mul", "unsqeeze", SW_INVALID_GRAPH, 7, 19, "did you mean `unsqueeze`"},
      {"mul", "min", SW_INVALID_GRAPH, 7, 19, "`minimum`, of two operands, or `amin`"},
      {"mul", "concat", SW_INVALID_GRAPH, 7, 19, "did you mean `cat`"},
      {"mul", "np.broadcast_to", SW_INVALID_GRAPH, 7, 19, "did you mean `expand`"},
      {"mul", "torch.mul", SW_INVALID_GRAPH, 7, 19, "did you mean `mul`"},
      {"mul", "sort", SW_INVALID_GRAPH, 7, 19, "`sort`; the graph format does not have it"},
      {"0.5", "0,5", SW_INVALID_GRAPH, 7, 28, "2 operands"},
      {"0.5", "s", SW_INVALID_GRAPH, 7, 32, "earlier node"},
      {"dims: [1]", "dim: 1", SW_INVALID_GRAPH, 8, 31, "did you mean `dims`"},
      {"dims: [1]", "axis: 1", SW_INVALID_GRAPH, 8, 31, "it takes `dims`, `keepdim`"},
      {"keepdim: true", "keepdim:true", SW_INVALID_GRAPH, 8, 42, "space after"},
      {"true", "maybe", SW_PARSE, 8, 51, "true or false"},
      {"true", "true, expect: {stride: [1]}", SW_PARSE, 8, 66, "did you mean `strides`"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++) {
    const char *text = edited(cases[at].old, cases[at].new);
    sw_graph *graph;
    sw_error *error;
    const sw_status status = sw_graph_parse(text, strlen(text), &graph, &error);
    cr_expect(!graph && status == cases[at].status && sw_error_line(error) == cases[at].line &&
                  sw_error_column(error) == cases[at].column &&
                  strstr(sw_error_message(error), cases[at].words),
              "%s: %d:%d: %s: %s", cases[at].new, sw_error_line(error), sw_error_column(error),
              sw_status_name(status), sw_error_message(error));
    sw_error_free(error);
    sw_graph_free(graph);
  }
}
