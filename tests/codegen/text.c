// The printed text is for people too.
#include "support/subject.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(text, .fini = clean_up);

static bool says(const char *words) { return strstr(subject.compilation.source.text, words); }

Test(text, no_loop_runs_once_and_no_index_is_a_named_constant) {
  for (uint64_t seed = 0; seed < 300; seed++) {
    subject_random(&subject, seed, (GraphScale){.elements = seed % 2 ? 50 : 50000}, false);
    const Program *program = subject_compile(&subject);
    for (int step = 0; step < program->steps.count; step++) {
      const Code *code = &subject.compilation.codes[step];
      EACH (given, code->instructions) {
        const bool once = given->opcode == CODE_LOOP && amount_value(code, given->amount) == 1;
        const bool literal =
            given->opcode == CODE_SUM && given->dtype == SW_I32 && !given->index.count;
        if (once || literal || (given->opcode == CODE_TEST && !given->condition.count))
          cr_assert_fail("%s\n%s", given->name, subject_describe(&subject));
      }
    }
  }
}

Test(text, axes_keep_the_users_names_through_views) {
  subject_parse(&subject, "dims: {rows: 900, columns: 700}\n"
                          "inputs: [{name: x, dtype: f32, shape: [3, rows, 2 * columns]}]\nnodes:\n"
                          "- {name: t, op: permute, in: x, dims: [2, 0, 1]}\n"
                          "- {name: out, op: amax, in: t, dims: [0]}\noutputs: [out]");
  subject_compile(&subject);
  cr_expect(says("columns_thread") && says("dim1_to_rows_block"), "%s",
            subject.compilation.source.text);
  cr_expect(says("// Reads x: f32[3, 900, 1400]") && says("// Runs as "));
}

Test(text, no_name_of_the_users_can_clash) {
  static const char *const dims[] = {"_", "__", "in", "out", "grid", "row", "v", "_1"};
  for (int at = 0; at < COUNT_OF(dims); at++) {
    subject_parse(&subject,
                  "dims: {%s: 70}\n"
                  "inputs: [{name: thread, dtype: f32, shape: [%s, %s]}, {name: thread2, dtype: "
                  "f32, shape: [70]}]\n"
                  "nodes: [{name: thread_2, op: transpose, in: thread, dims: [0, 1]},\n"
                  "  {name: new, op: add, in: [thread, thread_2]}, {name: block, op: sub, in: "
                  "[new, thread2]}]\n"
                  "outputs: [block]",
                  dims[at], dims[at], dims[at]);
    cr_assert_eq(subject_expect_as_eager(&subject), SW_OK);
  }
}

Test(text, a_comment_on_shapes_does_not_keep_equal_code_from_the_cache) {
  char *texts[2][2];
  for (int at = 0; at < 2; at++) {
    subject_parse(&subject,
                  "inputs: [{name: x, dtype: f32, shape: [%d]}]\n"
                  "nodes: [{name: out, op: neg, in: x}]\noutputs: [out]",
                  1 << (20 + at));
    subject.options.effort = EFFORT_PLAIN;
    subject_compile(&subject);
    texts[at][0] = strdup(subject.compilation.source.text);
    texts[at][1] = strdup(subject.compilation.source.units.items[0].text);
  }
  cr_expect_str_neq(texts[0][0], texts[1][0]);
  cr_expect_str_eq(texts[0][1], texts[1][1]);
  for (int at = 0; at < 4; at++) free(texts[at / 2][at % 2]);
}

static bool divides_in_f64(int means) {
  Arena arena = {0};
  Text nodes = {.arena = &arena};
  for (int at = 1; at <= means; at++)
    text_printf(&nodes, "  - {name: v%d, op: div, in: [v%d, 3]}\n", at, at - 1);
  subject_parse(&subject,
                "inputs: [{name: x, dtype: f32, shape: [500, 7]}]\n"
                "nodes:\n  - {name: v0, op: sum, in: x, dims: [1]}\n%soutputs: [v%d]",
                nodes.bytes, means);
  arena_free(&arena);
  subject_compile(&subject);
  return says("wide_div_f32(");
}

// Each such division takes NVRTC milliseconds, so only a few are worth the routine that they save.
Test(text, only_a_few_means_divide_in_f64) {
  cr_expect(divides_in_f64(2));
  cr_expect_not(divides_in_f64(20));
}
