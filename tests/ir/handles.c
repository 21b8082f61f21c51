// The builder for front ends: handles, typed fields, their names, the list of ops and the hash.
#include "base/vector.h"
#include "support/plans.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static sw_graph *graph;

static void set_up(void) { SUCCEEDS(sw_graph_create(&graph, &last_error)); }

static void clean_up(void) {
  sw_graph_free(graph);
  plans_clean_up();
}

TestSuite(handles, .init = set_up, .fini = clean_up);

#define FIELD(name, KIND, member, value)                                                           \
  { .key = (name), .kind = SW_FIELD_##KIND, .member = (value) }
#define HANDLE(handle) FIELD(NULL, HANDLE, integer, handle)
#define INTEGERS(name, ...)                                                                        \
  { name, SW_FIELD_INTEGERS, COUNT_OF(LIST(__VA_ARGS__)), .integers = LIST(__VA_ARGS__) }
#define FIELDS(...) (const sw_field[]){__VA_ARGS__}, COUNT_OF(((const sw_field[]){__VA_ARGS__}))

static int add(const char *op, const char *name, const sw_field *fields, int count) {
  int handle;
  SUCCEEDS(sw_graph_add(graph, op, name, fields, count, &handle, &last_error));
  return handle;
}

static int input(const char *name, sw_dtype dtype) {
  return add("input", name, FIELDS(FIELD("dtype", DTYPE, integer, dtype), INTEGERS("shape", 2, 3)));
}

static bool same_hash(const sw_graph *a, const sw_graph *b) {
  const sw_hash left = sw_graph_hash(a), right = sw_graph_hash(b);
  cr_assert_eq(left.low == right.low, left.high == right.high);
  return left.low == right.low;
}

// The text also reads back, and is then written the same. Gives the graph that it read as.
static const sw_graph *expect_text(const char *expected) {
  const sw_graph *const graphs[] = {graph, graph_from(expected)};
  for (int at = 0; at < 2; at++) {
    char *text;
    SUCCEEDS(sw_graph_to_yaml(graphs[at], 0, &text, &last_error));
    cr_expect_str_eq(text, expected);
    free(text);
  }
  return graphs[1];
}

Test(handles, every_kind_of_field) {
  SUCCEEDS(sw_graph_add_dim(graph, "N", 4, &last_error));
  const sw_field range = {"range", SW_FIELD_REALS, 2, .reals = (double[]){-0.5, 1e300}};
  const int x = add("input", NULL,
                    FIELDS(FIELD("dtype", DTYPE, integer, SW_F64),
                           FIELD("shape", TEXT, text, "[N, 3]"), INTEGERS("strides", 1, 4), range));
  const int scaled = add("mul", NULL, FIELDS(HANDLE(x), FIELD(NULL, REAL, real, 0.1 + 0.2)));
  const int padded =
      add("pad", NULL,
          FIELDS(INTEGERS("pad", 1, 1), HANDLE(scaled), FIELD("value", REAL, real, -INFINITY)));
  const int total = add("amax", "total",
                        FIELDS(HANDLE(padded), FIELD("dims", INTEGER, integer, -1),
                               FIELD("keepdim", FLAG, integer, 2), INTEGERS("expect.shape", 4, 1)));
  SUCCEEDS(sw_graph_mark_output(graph, total, &last_error));
  const sw_graph *read = expect_text(
      "version: 1\ndims: {N: 4}\ninputs:\n"
      "  - {name: \"%0\", dtype: f64, shape: [N, 3], strides: [1, 4], range: [-0.5, "
      "1.0e+300]}\nnodes:\n"
      "  - {name: \"%1\", op: mul, in: [\"%0\", 0.30000000000000004]}\n"
      "  - {name: \"%2\", op: pad, in: \"%1\", pad: [1, 1], value: -.inf}\n"
      "  - {name: total, op: amax, in: \"%2\", dims: [-1], keepdim: true, expect: {shape: "
      "[4, 1]}}\noutputs: [total]\n");
  cr_expect(same_hash(graph, read));
  const sw_value *value;
  SUCCEEDS(sw_graph_set_dim(graph, "N", 4, &last_error));
  SUCCEEDS(sw_graph_value(graph, padded, &value, &last_error));
  cr_expect(value->handle == 2 && value->layout.shape[1] == 5);
}

Test(handles, a_number_is_never_taken_for_a_name) {
  SUCCEEDS(sw_graph_add_dim(graph, "N", 4, &last_error));
  SUCCEEDS(sw_graph_add_dim(graph, "True", 9, &last_error));
  const int flags = input("true", SW_BOOL), x = input("N/2", SW_I32);
  add("ne", "a", FIELDS(HANDLE(flags), FIELD(NULL, FLAG, integer, 1)));
  add("add", "b", FIELDS(HANDLE(x), FIELD(NULL, TEXT, text, "N / 2")));
  add("add", "c", FIELDS(HANDLE(x), FIELD(NULL, TEXT, text, "N/4")));
  expect_text("version: 1\ndims: {N: 4, \"True\": 9}\ninputs:\n"
              "  - {name: \"true\", dtype: bool, shape: [2, 3]}\n"
              "  - {name: N/2, dtype: i32, shape: [2, 3]}\nnodes:\n"
              "  - {name: a, op: ne, in: [\"true\", TRue]}\n"
              "  - {name: b, op: add, in: [N/2, (N/2)]}\n"
              "  - {name: c, op: add, in: [N/2, N/4]}\noutputs: []\n");
}

Test(handles, other_compilers_names_reach_working_kernels) {
  // All of them become one identifier in the kernels.
  const char *names[] = {"%1", "_1", NULL, "/1", "input.1", "input_1", "/block/Add:0"};
  int last = input(names[0], SW_F32);
  for (int at = 1; at < COUNT_OF(names); at++) {
    const int other = at < 4 && at != 2 ? input(names[at], SW_F32) : last;
    last = add("add", at < 4 ? NULL : names[at], FIELDS(HANDLE(last), HANDLE(other)));
  }
  SUCCEEDS(sw_graph_mark_output(graph, last, &last_error));
  char *text;
  SUCCEEDS(sw_graph_to_yaml(graph, 0, &text, &last_error));
  expect_same_as_eager(text, CPU);
  free(text);
}

Test(handles, an_invented_name_avoids_the_callers) {
  input("%1", SW_F32);
  const sw_value *value;
  SUCCEEDS(sw_graph_value(graph, input(NULL, SW_F32), &value, &last_error));
  cr_expect_str_eq(value->name, "%1.1");
}

Test(handles, mistakes_are_named_and_change_nothing) {
  const int x = input("input.1", SW_F32);
  const sw_hash before = sw_graph_hash(graph);
  int handle;
#define REFUSED(op, name, fields, ...)                                                             \
  FAILS(sw_graph_add(graph, op, name, fields, &handle, &last_error), __VA_ARGS__)
  REFUSED("neg", NULL, FIELDS(HANDLE(1)), SW_INVALID_ARGUMENT, "1 is not a handle");
  REFUSED("neg", NULL, FIELDS(HANDLE(INT64_C(1) << 32)), SW_INVALID_ARGUMENT, "not a handle");
  REFUSED("softmax", NULL, FIELDS(HANDLE(x), {.key = "dim"}), SW_INVALID_ARGUMENT, "`dim`",
          "handle");
  REFUSED("neg", NULL, FIELDS(FIELD("in", TEXT, text, "x")), SW_INVALID_ARGUMENT, "`in`");
  REFUSED("cast", NULL, FIELDS(HANDLE(x), FIELD("dtype", DTYPE, integer, 99)), SW_INVALID_ARGUMENT,
          "field 1");
  REFUSED("cast", NULL, FIELDS(HANDLE(x), FIELD(NULL, DTYPE, integer, 1)), SW_INVALID_ARGUMENT,
          "key");
  REFUSED("flip", NULL, FIELDS(HANDLE(x), FIELD("dims", INTEGERS, count, 2)), SW_INVALID_ARGUMENT,
          "field 1");
  REFUSED("neg", NULL, FIELDS({.kind = (sw_field_kind)8}), SW_INVALID_ARGUMENT, "field 0");
  REFUSED("softmax", NULL, FIELDS(HANDLE(x), FIELD("dim", REAL, real, 0.5)), SW_PARSE,
          "an integer");
  REFUSED("softmax", NULL, FIELDS(HANDLE(x), FIELD("dim", FLAG, integer, 1)), SW_INVALID_GRAPH,
          "an integer");
  REFUSED("add", NULL, FIELDS(HANDLE(x)), SW_INVALID_GRAPH, "2 operands");
  REFUSED("input", NULL, FIELDS(HANDLE(x)), SW_PARSE, "no key `in`");
  REFUSED("neg", NULL, FIELDS(FIELD(NULL, TEXT, text, "input.2")), SW_INVALID_GRAPH, "`input.1`?");
  const char *names[] = {"", "2y", ".5", ":a", "a b", "a*/", "a\\", "a\"", "a\n", "\xc3\xa9"};
  for (int at = 0; at < COUNT_OF(names); at++)
    REFUSED("neg", names[at], FIELDS(HANDLE(x)), SW_PARSE, "is not a name");
  FAILS(sw_graph_add_dim(graph, "a.b", 1, &last_error), SW_PARSE, "is not a name");
  FAILS(sw_graph_mark_output(graph, -1, &last_error), SW_INVALID_ARGUMENT, "-1 is not a handle");
  cr_assert(handle == -1 && sw_graph_hash(graph).low == before.low);
}

Test(handles, the_list_has_the_ops_and_keys_that_the_builder_takes) {
  static const char *const kinds[] = {
      [SW_FIELD_INTEGER] = "0", [SW_FIELD_FLAG] = "true",      [SW_FIELD_DTYPE] = "f32",
      [SW_FIELD_REAL] = "0.5",  [SW_FIELD_REALS] = "[0.5, 1]", [SW_FIELD_INTEGERS] = "[1, 0]"};
  const int x = input(NULL, SW_F32);
  int count = 0;
  for (const sw_op *op; (op = sw_op_at(count)); count++) {
    sw_field fields[16];
    const int operands = abs(op->operand_count);
    for (int at = 0; at < operands; at++) fields[at] = (sw_field)HANDLE(x);
    for (int at = 0; at < op->key_count; at++) {
      const sw_key *key = op->keys[at];
      const bool has_variants = !strcmp(key->name, "variants");
      cr_assert_eq(key->kind == SW_FIELD_TEXT, key->words || has_variants);
      const char *text = key->words     ? key->words[1]
                         : has_variants ? "[{operands: [any], results: [[1]]}]"
                                        : kinds[key->kind];
      fields[operands + at] = (sw_field)FIELD(key->name, TEXT, text, text);
    }
    // The values need not suit the op, but the reader must know each key and miss none.
    for (int given = 0; given <= op->key_count; given++) {
      const sw_status status =
          sw_graph_add(graph, op->name, NULL, fields, operands + given, NULL, &last_error);
      const char *message = status ? sw_error_message(last_error) : "";
      const bool lacks = given < op->required_count;
      cr_assert(!lacks || strstr(message, op->keys[given]->name), "%s: %s", op->name, message);
      cr_assert(lacks || (status != SW_PARSE && !strstr(message, "has no key") &&
                          !strstr(message, "under `in`")),
                "%s: %s", op->name, message);
      sw_error_free(last_error);
    }
  }
  cr_assert(count > 70 && !strcmp(sw_op_at(0)->name, "input") && !sw_op_at(-1) && !sw_op_at(9999));
}

Test(handles, the_hash_sees_all_but_names) {
  static const char format[] = "dims: {N: %s}\ninputs: [{name: %s, dtype: %s, shape: [%s, 2]}]\n"
                               "nodes:\n- {name: a, op: %s, in: [%s, %s]}\n"
                               "- {name: b, op: sum, in: a, %s}\noutputs: [%s]\n";
  enum { PARTS = 8 };
  const char *usual[PARTS] = {"2", "f32", "N", "add", "x", "1", "dims: [0]", "a, b"};
  const struct {
    int part;
    const char *text;
  } changes[] = {{0, "2"},
                 {0, "3"},
                 {1, "f16"},
                 {2, "2"},
                 {2, "N+0"},
                 {3, "sub"},
                 {4, "2"},
                 {5, "1.0"},
                 {5, "2"},
                 {5, "true"},
                 {5, "0.0"},
                 {5, "-0.0"},
                 {5, "N"},
                 {5, "x"},
                 {6, "dims: [1]"},
                 {6, "dims: [0, 1]"},
                 {6, "keepdim: true"},
                 {6, "keepdim: false"},
                 {7, "b, a"},
                 {7, "a"}};
  sw_graph *graphs[COUNT_OF(changes)];
  char text[512];
  for (int at = 0; at < COUNT_OF(changes); at++) {
    const char *p[PARTS];
    memcpy(p, usual, sizeof p);
    p[changes[at].part] = changes[at].text;
    snprintf(text, sizeof text, format, p[0], "x", p[1], p[2], p[3], p[4], p[5], p[6], p[7]);
    graphs[at] = graph_from(text);
    for (int other = 0; other < at; other++)
      cr_expect_not(same_hash(graphs[at], graphs[other]), "%d and %d", at, other);
  }
  snprintf(text, sizeof text, format, "2", "renamed", "float32", "N", "add", "renamed", "0x1",
           "dims: 0", "a, b");
  cr_expect(same_hash(graphs[0], graph_from(text)));
}
