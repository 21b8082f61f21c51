// Kernels whose indices pass 32 bits, run on the cpu device. Only a few pages are ever touched.
#include "support/plans.h"

#include <sys/mman.h>

TestSuite(wide_indices, .fini = plans_clean_up);

Test(wide_indices, rows_that_lie_gigabytes_apart_are_read) {
  enum { ROWS = 3, COLUMNS = 2000 };
  const sw_plan *plan = plan_for(
      graph_from("inputs: [{name: x, dtype: u8, shape: [3, 2000], strides: [2147483651, 1]}]\n"
                 "nodes: [{name: t, op: transpose, in: x, dims: [0, 1]},\n"
                 "        {name: out, op: contiguous, in: t}]\noutputs: [out]"),
      CPU);
  sw_tensor input = sw_plan_input(plan, 0)->tensor;
  sw_tensor output = counting(sw_plan_output(plan, 0)->tensor, 0);
  uint8_t *bytes = input.storage = mmap(NULL, input.storage_bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (input.storage == MAP_FAILED) cr_skip_test("no room for 4 GB of addresses");
  for (int at = 0; at < ROWS * COLUMNS; at++)
    bytes[at % ROWS * input.layout.strides[0] + at / ROWS] = (uint8_t)(1 + at % 251);
  SUCCEEDS(sw_launch(plan, &input, 1, &output, 1, NULL, &last_error));
  const double *values = values_of(&output);
  for (int at = 0; at < ROWS * COLUMNS; at++)
    if (values[at] != 1 + at % 251) cr_assert_fail("element %d is %g", at, values[at]);
  munmap(bytes, input.storage_bytes);
}

Test(wide_indices, a_fused_value_of_ten_billion_elements_is_divided_rightly) {
  Call call = call_for("inputs: []\nnodes:\n"
                       "- {name: all, op: arange, end: 100003 * 100019}\n"
                       "- {name: square, op: view, in: all, shape: [100003, 100019]}\n"
                       "- {name: turned, op: transpose, in: square, dims: [0, 1]}\n"
                       "- {name: line, op: flatten, in: turned}\n"
                       "- {name: rolled, op: roll, in: line, shifts: [-5000000000], dims: [0]}\n"
                       "- {name: some, op: slice, in: rolled, dim: 0, step: 4999999}\n"
                       "- {name: out, op: clone, in: some}\n"
                       "outputs: [out]",
                       CPU);
  SUCCEEDS(launch_call(&call));
  const double *values = values_of(call.outputs);
  cr_assert_eq(count_of(call.outputs), 2001);
  for (int64_t at = 0; at < count_of(call.outputs); at++) {
    const int64_t place = (4999999 * at + 5000000000) % (INT64_C(100003) * 100019);
    const int64_t due = place % 100003 * 100019 + place / 100003;
    if (values[at] != (double)due) cr_assert_fail("element %ld is %.0f", (long)at, values[at]);
  }
}
