// What the graph format promises of scatters and of positions, through plans on the host devices.
#include "support/plans.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(indexed_writes, .fini = plans_clean_up);

enum { POINTS = 4 };

// Sends four points into x, which holds 0, 1, 2 and so on.
static Call scatter_call(const char *op, const char *dtype, int elements, sw_device device) {
  char text[512];
  (void)snprintf(text, sizeof text,
                 "inputs:\n- {name: x, dtype: %s, shape: [%d]}\n"
                 "- {name: index, dtype: i64, shape: [4]}\n"
                 "- {name: source, dtype: %s, shape: [4]}\n"
                 "nodes: [{name: out, in: [x, index, source], dim: 0, op: %s}]\noutputs: [x]\n",
                 dtype, elements, dtype, op);
  Call call = call_for(text, device);
  give_workspace(&call);
  return call;
}

static void fill(const sw_tensor *tensor, const void *values) {
  memcpy(tensor->storage, values, POINTS * sw_dtype_size(tensor->layout.dtype));
}

Test(indexed_writes, a_point_with_a_bad_index_is_reported_and_skipped) {
  static const char *const ops[] = {"index_copy_", "scatter_, any_order: true", "scatter_add_",
                                    "index_add_, any_order: true"};
  static const int64_t bad[] = {-1, 5, INT64_MIN, INT64_MAX, INT64_C(1) << 32};
  ON_BOTH_HOSTS (device)
    for (int op = 0; op < 4; op++)
      for (int turn = 0; turn < 10; turn++) {
        const int elements = turn % 2 ? 3 : 5; // fewer than the points, or more
        Call call = scatter_call(ops[op], "f32", elements, device);
        fill(&call.inputs[1], LIST(2, bad[turn / 2], 0, bad[turn / 2]));
        FAILS(launch_call(&call), SW_INDEX_OUT_OF_RANGE, "index");
        const double *x = values_of(&call.inputs[0]);
        // The interpreter stops before it writes, and kernels write the other points.
        const bool wrote = device.kind == SW_DEVICE_CPU, adds = op >= 2;
        for (int at = 0; at < elements; at++)
          cr_expect_eq(x[at], wrote && (at == 0 || (at == 2 && adds)) ? 4 : at, "%s", ops[op]);
      }
}

// Added one after another, each set but the last two gives a total that depends on its order.
Test(indexed_writes, the_total_of_duplicates_is_the_same_in_any_order) {
  static const struct {
    double terms[POINTS], total;
  } cases[] = {{{0x1p60, 1, -0x1p60, 2}, 3},
               {{DBL_MAX, DBL_MAX, -DBL_MAX, -0x1p1023}, DBL_MAX - 0x1p1023},
               {{0x1p-1074, 0x1p-1000, 0x1p-1074, -0x1p-1000}, 0x1p-1073},
               {{INFINITY, -DBL_MAX, -DBL_MAX, 1}, INFINITY},
               {{INFINITY, 1, -INFINITY, 1}, NAN},
               {{1, NAN, 1, 1}, NAN}};
  ON_BOTH_HOSTS (device)
    for (int turn = 0; turn < 6 * 2 * POINTS; turn++) {
      const int which = turn / (2 * POINTS);
      Call call = scatter_call("index_add_", "f64", turn / POINTS % 2 ? 2 : 9, device);
      double terms[POINTS];
      for (int at = 0; at < POINTS; at++) terms[at] = cases[which].terms[(at + turn) % POINTS];
      fill(&call.inputs[1], LIST(0, 0, 0, 0));
      fill(&call.inputs[2], terms);
      SUCCEEDS(launch_call(&call));
      const double *x = values_of(&call.inputs[0]), due = cases[which].total;
      cr_expect((x[0] == due || (isnan(x[0]) && isnan(due))) && x[1] == 1, "%d: %a", turn, x[0]);
    }
}

Test(indexed_writes, an_element_that_no_point_goes_to_keeps_its_sign) {
  Call call = scatter_call("scatter_add_", "f32", 2, CPU);
  *(float *)call.inputs[0].storage = -0.0F;
  fill(&call.inputs[1], LIST(1, 1, 1, 1));
  SUCCEEDS(launch_call(&call));
  const double *x = values_of(&call.inputs[0]);
  cr_expect(x[0] == 0 && signbit(x[0]) && x[1] == 1 + 2 + 3 + 4 + 5);
}

Test(indexed_writes, one_plan_takes_every_position_and_refuses_any_other) {
  ON_BOTH_HOSTS (device) {
    Call call = call_for(position_graph, device);
    cr_expect(sw_plan_input(call.plan, 1)->positions == 4 &&
              !sw_plan_input(call.plan, 0)->positions);
    int64_t *position = call.inputs[1].storage;
    for (int turn = 0; turn < 3; turn++) {
      *position = LIST(-1, 4, INT64_C(1) << 32)[turn];
      FAILS(launch_call(&call), SW_INDEX_OUT_OF_RANGE, "input at", "from 0 to 3");
    }
    for (*position = 0; *position < 4; *position += 3) SUCCEEDS(launch_call(&call));
    const double *cache = values_of(&call.inputs[0]);
    for (int at = 0; at < 5; at++) cr_expect_eq(cache[at], at == 2 ? 2 : -1);
  }
}

Test(indexed_writes, a_position_survives_being_written_as_text) {
  char *text;
  SUCCEEDS(sw_graph_to_yaml(graph_from(position_graph), 1, &text, &last_error));
  cr_expect_eq(sw_plan_input(plan_for(graph_from(text), CPU), 1)->positions, 4);
  free(text);
}
