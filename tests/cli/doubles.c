// The paths that need a GPU or a shortage of memory, run in this process against test doubles.
#include "cli/program.h"
#include "stridewise_unstable.h"
#include "support/gpu_double.h"

#include <math.h>
#include <stdio.h>

PROGRAM_SUITE(doubles);

// These take the place of the library's stopwatch. A launch takes 100 us, and a copy 1 us a
// megabyte.
static double elapsed;

sw_status sw_gpu_name(char *name, size_t size, sw_error **error) {
  (void)error;
  snprintf(name, size, "Double");
  return SW_OK;
}

sw_status sw_gpu_copy(void *to, const void *from, size_t bytes, sw_error **error) {
  (void)error;
  cr_assert((const char *)from + bytes <= (char *)to, "the two ranges overlap");
  elapsed += (double)bytes / 1e6;
  return SW_OK;
}

sw_status sw_gpu_time(sw_status (*queue)(void *, sw_error **), void *context, int count,
                      double *microseconds, sw_error **error) {
  sw_status status = SW_OK;
  elapsed = gpu_double.launches = 0;
  for (int k = 0; k < count && status == SW_OK; k++) status = queue(context, error);
  *microseconds = (elapsed + 100 * gpu_double.launches) / count;
  return status;
}

Test(doubles, bench_reports_the_floor_and_goes_on_after_a_failure) {
  gpu_double_install();
  write_text("negate.yaml", "{inputs: [{name: x, dtype: f32, shape: [5000000]}], nodes: [{name: y, "
                            "op: neg, in: x}], outputs: [y]}");
  write_text("bad.yaml", "inputs: 3");
  const Reply *reply = in_process("bench bad.yaml negate.yaml --json");
  const json_t *row = item_at(reply->json, "graphs", 1);
  cr_assert(reply->status == 1 && row, "%s", reply->out);
  expect_contains(text_at(json_object_get(reply->json, "error"), "message"),
                  "1 of 2 graphs failed: bad.yaml");
  cr_expect_str_eq(text_at(row, "graph"), "negate");
  cr_expect(fabs(real_at(reply->json, "copy_gbps") - 2000) < 1e-3 && real_at(row, "us") == 100);
  cr_expect(fabs(real_at(row, "floor_us") - 20) < 1e-3 &&
            fabs(real_at(row, "efficiency") - 0.2) < 1e-5);
  cr_expect_gt(real_at(row, "first_call_ms"), 0);
  expect_contains(in_process("bench negate.yaml negate.yaml")->out,
                  "geometric mean                                      0.200");
  cr_expect_eq(gpu_double.allocations, 0);
}

Test(doubles, run_moves_data_to_the_gpu_and_back) {
  gpu_double_install();
  write_text(
      "g.yaml",
      "inputs: [{name: x, dtype: f32, shape: [20, 30], offset: 3}]\n"
      "nodes:\n- {name: t, op: transpose, in: x, dims: [0, 1]}\n"
      "- {name: y, op: matmul, in: [x, t]}\n- {name: row, op: select, in: y, dim: 0, index: 2}\n"
      "outputs: [t, row, y, x]");
  const Reply *reply = in_process("run g.yaml --device cuda --compare --json");
  cr_expect(reply->status == 0 && gpu_double.products == 1, "%s", reply->out);
  cr_expect_str_eq(text_at(reply->json, "device"), "cuda");
}

Test(doubles, a_gpu_that_cannot_be_used_is_mentioned) {
  gpu_double_install();
  gpu_double.driver = VERSION(12, 8);
  write_text("g.yaml", "{inputs: [{name: x, dtype: f32, shape: [3]}], outputs: [x]}");
  const Reply *reply = in_process("run g.yaml");
  expect_contains(reply->out, "Ran on cpu");
  expect_contains(reply->err,
                  "is for CUDA 12.8, and Stridewise was built with the cudart of CUDA 13.0");
  expect_contains(text_at(in_process("run g.yaml --json")->json, "warning"), "has a GPU");
  cr_expect_str_empty(in_process("run g.yaml --device cpu")->err);
  cr_expect_eq(in_process("run g.yaml --device cuda")->status, 3);
}

Test(doubles, any_allocation_may_fail) {
  write_text("g.yaml", "{inputs: [{name: x, dtype: f32, shape: [3]}], nodes: [{name: y, op: exp, "
                       "in: x}], outputs: [y]}");
  static const char *const lines[] = {
      "infer g.yaml --yaml", "run g.yaml --device eager --compare --outputs out --json",
      "prove --index x%3 --var x=9 --size 3 --json", "explain g.yaml --html page",
      "export g.yaml --name g -o exported --arch h100 --json"};
  gpu_double_install();
  for (size_t k = 0; k < sizeof lines / sizeof *lines; k++) {
    bool failed = true;
    for (long successes = 0; failed; successes++) {
      const Reply *reply = in_process_failing(lines[k], successes, &failed);
      cr_assert(reply->status == 0 || (failed && reply->status == 3), "%s, after %ld: %s%s",
                lines[k], successes, reply->out, reply->err);
      cr_assert(reply->json || !strstr(lines[k], "--json"), "after %ld: %s", successes, reply->out);
    }
  }
}
