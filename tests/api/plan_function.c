// Functions follow the tensors that really arrive.
#include "support/allocation.h"
#include "support/plans.h"

#include <stdio.h>
#include <string.h>

TestSuite(functions, .fini = plans_clean_up);

static const sw_plan *call(sw_function *function, const sw_tensor *inputs, int input_count,
                           sw_tensor *output) {
  const sw_plan *plan;
  SUCCEEDS(sw_function_call(function, inputs, input_count, output, 1, NULL, &plan, &last_error));
  return plan;
}

Test(functions, new_sizes_and_offsets_just_work) {
  sw_function *function = function_for(graph_from(double_graph), (sw_device){0});
  const sw_tensor x = vector_on(CPU, 1100, 0), room = vector_on(CPU, 1100, 0);
  const sw_plan *plans[4] = {0};
  for (int offset = 0; offset < 12; offset++) {
    const sw_tensor input = part_of(x, offset, 1024);
    sw_tensor output = part_of(room, 3 * offset, 1024);
    const sw_plan *plan = call(function, &input, 1, &output);
    const double *values = values_of(&output);
    for (int at = 0; at < 1024; at++) cr_assert_eq(values[at], 2 * (offset + at));
    cr_assert_eq(values_of(&room)[3 * offset + 1024], 3 * offset + 1024, "it wrote past its end");
    if (offset < 4) plans[offset] = plan;
    cr_assert_eq(plan, plans[offset % 4], "only the alignment should count");
  }
  const sw_tensor shorter = part_of(x, 0, 77);
  const sw_plan *plan;
  SUCCEEDS(sw_function_plan(function, &shorter, 1, &plan, &last_error));
  cr_assert_eq(sw_plan_output(plan, 0)->tensor.layout.shape[0], 77);
  cr_assert_eq(sw_plan_device(plan).kind, SW_DEVICE_CPU);

  sw_tensor output = part_of(room, 0, 77);
  const long allocations = allocation_count();
  cr_assert(call(function, &shorter, 1, &output) == plan && allocation_count() == allocations);
}

// Large enough that the scheduler wants vectors.
Test(functions, vectors_follow_the_alignment_that_arrives) {
  enum { COUNT = 1 << 21 };
  sw_function *function = function_for(graph_from(double_graph), CPU);
  const sw_tensor x = vector_on(CPU, COUNT + 3, 0), room = vector_on(CPU, COUNT + 8, 0);
  const int offsets[][2] = {{0, 0}, {1, 1}, {3, 2}, {0, 3}};
  for (int turn = 0; turn < 4; turn++) {
    const int from = offsets[turn][0], to = offsets[turn][1];
    const sw_tensor input = part_of(x, from, COUNT);
    sw_tensor output = part_of(room, to, COUNT);
    float *values = memset(room.storage, 0, room.storage_bytes);
    call(function, &input, 1, &output);
    for (int at = 0; at < COUNT + 8; at++)
      if (values[at] != (float)(at >= to && at < to + COUNT ? 2 * (at - to + from) : 0))
        cr_assert_fail("turn %d, element %d", turn, at);
  }
}

Test(functions, real_strides_replace_the_declared_ones) {
  sw_function *function = function_for(graph_from(double_graph), CPU);
  sw_tensor x = part_of(vector_on(CPU, 100, 0), 90, 10), output = vector_on(CPU, 10, 0);
  x.layout.strides = LIST(-3);
  call(function, &x, 1, &output);
  cr_assert_eq(values_of(&output)[9], 2 * 63);

  // The plan is cached now, and its checks still hold.
  x.layout.offset = 2;
  FAILS(sw_function_call(function, &x, 1, &output, 1, NULL, NULL, &last_error), SW_OUT_OF_BOUNDS,
        "input x", "before its storage");
  x.layout.offset = 102;
  FAILS(sw_function_call(function, &x, 1, &output, 1, NULL, NULL, &last_error), SW_OUT_OF_BOUNDS,
        "input x", "412");
  x.layout = (sw_layout){SW_I32, 1, LIST(10), NULL, 0};
  FAILS(sw_function_call(function, &x, 1, &output, 1, NULL, NULL, &last_error), SW_LAYOUT_MISMATCH,
        "input x", "i32");
  x.layout.dtype = SW_F32;
  x.storage = (char *)x.storage + 1;
  FAILS(sw_function_call(function, &x, 1, &output, 1, NULL, NULL, &last_error), SW_INVALID_POINTER,
        "input x", "misaligned");
}

Test(functions, an_empty_input_that_as_strided_reads_keeps_its_offset) {
  const sw_graph *graph =
      graph_from("inputs: [{name: x, dtype: f32, shape: [0], offset: 4, storage: 16}]\nnodes:\n"
                 "- {name: view, op: as_strided, in: x, shape: [2], strides: [1]}\n"
                 "- {name: out, op: neg, in: view}\noutputs: [out]\n");
  const sw_tensor whole = vector_on(CPU, 16, 0), moved = part_of(whole, 8, 0);
  sw_tensor output = vector_on(CPU, 2, 0);
  FAILS(sw_launch(plan_for(graph, CPU), &moved, 1, &output, 1, NULL, &last_error),
        SW_LAYOUT_MISMATCH, "input x is at offset 8, but 4 is expected");
  SUCCEEDS(
      sw_function_call(function_for(graph, CPU), &moved, 1, &output, 1, NULL, NULL, &last_error));
  cr_assert_eq(values_of(&output)[0], -8);
}

Test(functions, views_slide_with_their_input_but_absolute_offsets_stay) {
  const char *views[] = {"op: slice, dim: 0, start: 2", "op: as_strided, shape: [2], strides: [1], "
                                                        "offset: 2"};
  for (int absolute = 0; absolute < 2; absolute++) {
    char text[256];
    snprintf(text, sizeof text,
             "inputs: [{name: x, dtype: f32, shape: [4]}]\nnodes:\n- {name: view, in: x, %s}\n"
             "- {name: negated, op: neg, in: view}\noutputs: [view, negated]\n",
             views[absolute]);
    sw_function *function = function_for(graph_from(text), CPU);
    const sw_tensor x = vector_on(CPU, 64, 0);
    for (int offset = 8; offset >= 0; offset -= 4) {
      const sw_tensor input = part_of(x, offset, 4);
      sw_tensor outputs[] = {{0}, vector_on(CPU, 2, 0)};
      SUCCEEDS(sw_function_call(function, &input, 1, outputs, 2, NULL, NULL, &last_error));
      const double expected = absolute ? 2 : offset + 2;
      cr_assert(values_of(&outputs[0])[0] == expected && values_of(&outputs[1])[0] == -expected);
    }
  }
}

Test(functions, an_output_may_overlap_an_input) {
  sw_function *function = function_for(graph_from(double_graph), CPU);
  for (int shift = 0; shift < 6; shift += 5) {
    const sw_tensor whole = vector_on(CPU, 3000, 0), input = part_of(whole, 1, 2000);
    sw_tensor output = part_of(whole, 1 + shift, 2000);
    call(function, &input, 1, &output);
    const double *values = values_of(&output);
    for (int at = 0; at < 2000; at++) cr_assert_eq(values[at], 2 * (at + 1));
  }
}

static const char aliasing_graph[] = "inputs:\n"
                                     "- {name: source, dtype: f32, shape: [300]}\n"
                                     "- {name: target, dtype: f32, shape: [300]}\n"
                                     "nodes:\n"
                                     "- {name: negated, op: neg, in: source}\n"
                                     "- {name: written, op: copy_, in: [target, negated]}\n"
                                     "- {name: after, op: clone, in: source}\n"
                                     "outputs: [after]\n";

Test(functions, a_read_sees_a_write_through_another_input) {
  const int targets[] = {400, 405, 397, 400 + 299, 400 + 300, 0, 400};
  for (int turn = 0; turn < 2; turn++) {
    sw_function *function = function_for(graph_from(aliasing_graph), turn ? CPU : EAGER);
    for (int which = 0; which < 7; which++) {
      const int target = targets[which];
      const sw_tensor whole = vector_on(CPU, 1000, 0);
      const sw_tensor inputs[] = {part_of(whole, 400, 300), part_of(whole, target, 300)};
      sw_tensor after = vector_on(CPU, 300, 0);
      call(function, inputs, 2, &after);
      const double *values = values_of(&whole), *seen = values_of(&after);
      for (int at = 0; at < 1000; at++)
        cr_assert_eq(values[at], at >= target && at < target + 300 ? target - at - 400 : at);
      for (int at = 0; at < 300; at++) cr_assert_eq(seen[at], values[400 + at]);
    }
  }
}

Test(functions, a_plan_holds_to_the_overlap_it_was_made_for) {
  sw_function *function = function_for(graph_from(aliasing_graph), EAGER);
  const sw_tensor whole = vector_on(CPU, 1000, 0);
  sw_tensor inputs[] = {part_of(whole, 0, 300), part_of(whole, 8, 300)};
  sw_tensor after = vector_on(CPU, 300, 0);
  const sw_plan *plan = call(function, inputs, 2, &after);
  inputs[1].layout.offset = 12;
  FAILS(sw_launch(plan, inputs, 2, &after, 1, NULL, &last_error), SW_OVERLAP, "input target",
        "16 bytes");
  // Two writers have no order, so no copy can help.
  inputs[1].layout.offset = 500;
  after = inputs[1];
  FAILS(sw_function_call(function, inputs, 2, &after, 1, NULL, NULL, &last_error), SW_OVERLAP,
        "input target", "output after");
}

Test(functions, take_more_inputs_than_a_kernel_or_a_short_key_can) {
  enum { COUNT = 300 };
  static char text[COUNT * 64];
  static sw_tensor inputs[COUNT];
  const sw_tensor whole = vector_on(CPU, 2 * COUNT, 0);
  char *end = text + sprintf(text, "inputs:\n");
  for (int at = 0; at < COUNT; at++) {
    end += sprintf(end, "- {name: x%d, dtype: f32, shape: [2]}\n", at);
    inputs[at] = part_of(whole, 2 * (COUNT - 1 - at), 2);
  }
  end += sprintf(end, "outputs: [out]\nnodes: [{name: out, op: cat, in: [x0");
  for (int at = 1; at < COUNT; at++) end += sprintf(end, ", x%d", at);
  sprintf(end, "]}]\n");
  sw_function *function = function_for(graph_from(text), CPU);
  sw_tensor output = vector_on(CPU, 2 * COUNT, 0);
  const sw_plan *plan = call(function, inputs, COUNT, &output);
  cr_assert_eq(call(function, inputs, COUNT, &output), plan);
  const double *values = values_of(&output);
  for (int at = 0; at < 2 * COUNT; at++) {
    const int input = COUNT - 1 - at / 2;
    cr_assert_eq(values[at], 2 * input + at % 2);
  }
}
