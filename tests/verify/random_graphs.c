// The verifier accepts what lowering makes of any valid graph, and nearly always at the first try.
#include "ir/ops/ops.h"
#include "support/features.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(random_graphs, .fini = clean_up);

static GraphScale scale_of(uint64_t seed) {
  static const int64_t elements[] = {24, 300, 3000, 20000, 200000, 30000000, 5000000000};
  const int64_t chosen = elements[seed % COUNT_OF(elements)];
  return (GraphScale){chosen, .huge_strides = seed % 10 == 0 && chosen < 1000000};
}

// Returns whether the first schedule was undecided.
static bool needs_retry(Features *features) {
  const Program *program = subject_lower(&subject);
  features_count(features, &subject.graph, program);
  if (subject_verify(&subject) == SW_OK) {
    subject_write_code(&subject);
    if (subject_verify_code(&subject) == SW_OK) return false;
  }
  cr_log_info("%s\n%s", subject.error.message, subject_describe(&subject));
  subject_compile(&subject);
  return true;
}

Test(random_graphs, none_is_refused_and_few_need_a_plainer_schedule) {
  const int count = test_cases(10000);
  Features features = {0};
  int retried = 0;
  for (uint64_t seed = test_seed(); seed < test_seed() + (uint64_t)count; seed++) {
    subject_random(&subject, seed, scale_of(seed), true);
    if (seed % 3 == 0) subject.options.choice = 0;
    retried += needs_retry(&features);
  }
  cr_log_info("%d of %d graphs needed a plainer schedule", retried, count);
  cr_expect_lt(100 * retried, count, "%d of %d needed a plainer schedule", retried, count);
  cr_expect_null(features_missing(&features), "no graph had: %s", features_missing(&features));
}

Test(random_graphs, the_plainer_efforts_are_proved_too) {
  const int count = test_cases(1000);
  Features features = {0};
  int retried = 0;
  for (uint64_t seed = test_seed(); seed < test_seed() + (uint64_t)count; seed++) {
    subject_random(&subject, seed, scale_of(seed), true);
    subject.options.effort = seed / 10 % 2 ? EFFORT_PLAIN : EFFORT_UNFUSED;
    retried += needs_retry(&features);
  }
  cr_expect_lt(100 * retried, count, "%d of %d needed a plainer schedule", retried, count);
  cr_expect_eq(features.shared_load + features.shared_store, 0);
}

Test(random_graphs, the_generator_uses_every_op_and_dtype) {
  bool ops[256] = {0}, dtypes[DTYPE_COUNT] = {0};
  for (uint64_t seed = 0; seed < 2000; seed++) {
    subject_random(&subject, seed, (GraphScale){.elements = 500}, false);
    EACH (node, subject.graph.nodes) {
      dtypes[node->dtype] = true;
      if (node->kind != NODE_INPUT) ops[op_find(node->op) - op_at(0)] = true;
    }
  }
  for (int op = 0; op_at(op); op++)
    cr_expect(ops[op] != op_is_opaque(op_at(op)), "no graph has %s", op_at(op)->name);
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) cr_expect(dtypes[dtype], "dtype %d", dtype);
}
