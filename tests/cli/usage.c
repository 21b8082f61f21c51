// What all commands share: flags, exit statuses, and how errors look.
#include "cli/program.h"

PROGRAM_SUITE(usage);

static const char misspelt[] = "inputs: [{name: x, dtype: f32, shape: [2]}]\n"
                               "nodes:\n"
                               "  - {name: y, op: unsqeeze, in: x, dim: 0}\n"
                               "outputs: [y]\n";

Test(usage, every_command_has_help) {
  static const char *const names[] = {"infer", "layout",  "check", "emit",  "run",
                                      "bench", "explain", "prove", "audit", "export"};
  for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
    expect_contains(shell("stridewise --help")->out, names[k]);
    const Reply *reply = shell("stridewise %s --help", names[k]);
    cr_expect(reply->status == 0 && strstr(reply->out, names[k]) && strstr(reply->out, "--json"));
  }
  expect_contains(shell("stridewise help run")->out, "--compare");
  cr_expect_str_eq(shell("stridewise --version")->out, "stridewise " STRIDEWISE_VERSION "\n");
}

Test(usage, wrong_usage_exits_with_2_and_names_the_cause) {
  static const char *const cases[][2] = {
      {"", "no command"},
      {"inferr", "unknown command `inferr`"},
      {"infer", "takes GRAPH"},
      {"infer a b", "2 files"},
      {"infer missing.yaml", "cannot read missing.yaml"},
      {"infer graphs", "cannot read graphs"},
      {"infer graphs/swiglu.yaml --yam", "unknown flag --yam"},
      {"infer graphs/swiglu.yaml --yaml=1", "takes no value"},
      {"infer graphs/swiglu.yaml --dim", "needs a value"},
      {"infer graphs/swiglu.yaml --dim M", "NAME=VALUE"},
      {"infer graphs/swiglu.yaml --dim M=2x", "integer"},
      {"infer graphs/swiglu.yaml --dim Nope=2", "Nope"},
      {"run graphs/swiglu.yaml --device gpu", "cpu, cuda or eager"},
      {"run graphs/swiglu.yaml --seed -1", "--seed takes an integer"},
      {"run graphs/swiglu.yaml --seed 1 --seed 2", "twice"},
      {"run graphs/swiglu.yaml --outputs -", "takes a file"},
      {"explain graphs/swiglu.yaml --html -", "takes a file"},
      {"emit graphs/swiglu.yaml --arch 90", "sm_90"},
      {"emit graphs/swiglu.yaml --format cubin", "-o"},
      {"prove --index x", "--size"},
      {"prove --index x --size 1 --var x", "NAME=VALUE"},
      {"prove --index x --size 1 --var x=-1", "negative"},
      {"prove --index x --size 1 --var x=5:2", "negative"},
      {"prove --index x --size 1 --var x=1:", "a count or a range"},
      {"prove --index x --size 1 --var x=1 --bits 128", "--bits"},
  };
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    expect_failure(cases[k][0], 2, "usage", cases[k][1]);
  }
  const Reply *reply = shell("stridewise infer");
  cr_expect(reply->status == 2 && !*reply->out && strstr(reply->err, "infer --help"));
}

Test(usage, flags_go_anywhere_and_the_graph_may_be_standard_input) {
  write_text("-g", "{dims: {N: 1}, inputs: [{name: x, dtype: u8, shape: [N]}], outputs: [x]}");
  static const char *const lines[] = {"infer --dim N=1_000 ./-g", "infer ./-g --dim=N=1000",
                                      "infer --dim N=5 - --dim N=1000 <./-g"};
  for (size_t k = 0; k < sizeof lines / sizeof *lines; k++)
    cr_expect_str_eq(list_at(item_at(expect_report(lines[k]), "values", 0), "shape").text,
                     "[1000]");
  cr_expect_eq(shell("stridewise infer -- -g")->status, 0);
}

Test(usage, an_error_shows_its_line_and_a_caret_in_any_encoding) {
  write_text("g.yaml", misspelt);
  const json_t *error = expect_failure("infer g.yaml", 1, "invalid_graph", "unsqueeze");
  cr_expect(integer_at(error, "line") == 3 && integer_at(error, "column") == 19);
  cr_expect_str_eq(text_at(error, "node"), "y");
  static const char *const filters[] = {"cat", "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                        "iconv -t UTF-16"};
  for (size_t k = 0; k < sizeof filters / sizeof *filters; k++) {
    const Reply *reply = shell("%s <g.yaml | stridewise infer -", filters[k]);
    cr_expect(reply->status == 1 && !*reply->out);
    expect_contains(reply->err, "<stdin>:3:19: error[invalid_graph]: ");
    expect_contains(reply->err, "\n    3 |   - {name: y, op: unsqeeze, in: x, dim: 0}\n"
                                "      |                   ^\n");
  }
}

Test(usage, the_caret_finds_its_place_in_a_long_line) {
  const Reply *reply =
      shell("printf '{inputs: [],%%9000s outputs: [oops]}' '' | stridewise infer -");
  const char *line = strchr(reply->err, '\n') + 1, *below = strchr(line, '\n') + 1;
  cr_assert(strlen(reply->err) < 600, "%s", reply->err);
  cr_expect_eq(strstr(line, "oops") - line, strchr(below, '^') - below, "%s", reply->err);
}

Test(usage, colour_is_only_for_a_terminal_without_no_color) {
  write_text("g.yaml", misspelt);
  expect_contains(shell_on_terminal("stridewise infer g.yaml")->out, "\033[1;31merror");
  cr_expect(!strchr(shell_on_terminal("NO_COLOR=1 stridewise infer g.yaml")->out, '\033'));
  cr_expect(!strchr(shell("stridewise infer g.yaml")->err, '\033'));
}

Test(usage, a_long_run_shows_progress_only_on_a_terminal) {
  write_text("g.yaml", "{inputs: [{name: x, dtype: u8, shape: [1]}], outputs: [x]}");
  static const char slow[] = "sleep 2 | stridewise run g.yaml --device eager --inputs -";
  expect_contains(shell_on_terminal(slow)->out, " s] reading the inputs");
  cr_expect(!strstr(shell("%s", slow)->err, "reading"));
}

Test(usage, text_from_a_file_stays_text) {
  write_text("g.yaml", "{inputs: [], outputs: [], \"\\e[2J\\\"\": 1}");
  cr_expect(!strchr(shell("stridewise infer g.yaml")->err, '\033'));
  expect_failure("infer g.yaml", 1, "parse", "[2J");
  expect_failure("infer \"$(printf 'a\\377\\042b')\"", 2, "usage", "a?\"b");
}

Test(usage, huge_files_are_refused) {
  cr_assert_eq(shell("truncate -s 1G big.yaml")->status, 0);
  expect_failure("infer big.yaml", 1, "limit", "");
  expect_failure("infer - <big.yaml", 1, "limit", "standard input");
}

Test(usage, the_environment_exits_with_3) {
  write_text("g.yaml", "{dims: {N: 4}, inputs: [{name: x, dtype: f64, shape: [N]}], outputs: [x]}");
  expect_failure("run g.yaml --device cuda", 3, "environment", "");
  expect_failure("bench g.yaml", 3, "environment", "GPU");
  expect_failure("run g.yaml --device eager --dim N=1000000000000000", 3, "environment",
                 "8000000000000000 bytes");
  expect_failure("run g.yaml --device eager --outputs nowhere/out", 3, "environment",
                 "nowhere/out");
  expect_failure("run g.yaml --device eager --outputs /dev/full", 3, "environment", "No space");
  cr_expect_eq(shell("stridewise infer g.yaml >/dev/full")->status, 3);
}
