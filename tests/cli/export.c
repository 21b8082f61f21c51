// The command itself. tests/export runs what it writes.
#include "cli/program.h"

PROGRAM_SUITE(export);

#define SWIGLU "export graphs/swiglu.yaml "

Test(export, wrong_usage_writes_nothing) {
  expect_failure(SWIGLU "-o out", 2, "usage", "--name NAME");
  expect_failure(SWIGLU "--name k", 2, "usage", "-o FOLDER");
  const char *const names[] = {
      "''", "2k", "_k", "a-b", "../k", "'k()'", "$(printf %0200dk 0 | tr 0 a)"};
  for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
    const Reply *reply = shell("stridewise " SWIGLU "-o out --name %s", names[at]);
    cr_expect_eq(reply->status, 2, "%s", names[at]);
    expect_contains(reply->err, "--name takes a letter");
  }
  expect_failure(SWIGLU "--name k -o out --arch hopper", 2, "usage", "h100, h200");
  cr_expect_eq(shell("test ! -e out")->status, 0);
}

#ifdef HAVE_CUDA

Test(export, it_makes_the_folder_and_reports_what_to_link) {
  write_text("g.yaml", "dims: {N: 4}\ninputs: [{name: /a/b.0, dtype: f32, shape: [N, N]}]\n"
                       "nodes: [{name: '%1', op: matmul, in: [/a/b.0, /a/b.0]},\n"
                       "        {name: y, op: exp, in: '%1'}]\noutputs: [y]");
  const json_t *report = expect_report(
      "export g.yaml --name gram -o 'a b/c' --dim N=8 --arch sm_80 --arch h200 --arch sm_80");
  cr_expect_eq(json_array_size(json_object_get(report, "targets")), 2);
  cr_expect_str_eq(json_string_value(item_at(report, "targets", 1)), "h200");
  cr_expect(json_is_true(json_object_get(report, "cublas")));
  cr_expect_gt(integer_at(report, "workspace_bytes"), 256);
  cr_expect_str_eq(text_at(report, "source"), "a b/c/gram.c");
  size_t size;
  expect_contains(read_bytes("a b/c/gram.h", &size), "#define GRAM_IN0_BYTES ((size_t)256)");
  cr_expect_eq(shell("cc -std=c99 -fsyntax-only -Wall -Werror -x c 'a b/c/gram.h'")->status, 0);
}

Test(export, it_writes_the_same_each_time_and_a_failure_keeps_the_old_files) {
  expect_report(SWIGLU "--name k -o first --arch h100");
  expect_report(SWIGLU "--name k -o second --arch h100");
  expect_failure(SWIGLU "--name k -o second --arch h100 --arch sm_20", 3, "environment", "sm_20");
  cr_expect_eq(shell("diff -r first second")->status, 0);
  expect_failure(SWIGLU "--name k -o first/k.c/inner --arch h100", 3, "environment", "first/k.c");
}

#endif
