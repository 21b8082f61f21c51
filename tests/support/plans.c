#include "support/plans.h"

#include "base/vector.h"
#include "ir/graph/number.h"

#include <stdio.h>
#include <string.h>

const char transpose_add_graph[] = "dims: {M: 64, N: 64}\n"
                                   "inputs:\n"
                                   "- {name: x, dtype: f32, shape: [M, N]}\n"
                                   "- {name: y, dtype: f32, shape: [N, M]}\n"
                                   "nodes:\n"
                                   "- {name: turned, op: transpose, in: y, dims: [0, 1]}\n"
                                   "- {name: out, op: add, in: [x, turned]}\n"
                                   "outputs: [out]\n";

const char double_graph[] = "dims: {N: 4096}\n"
                            "inputs: [{name: x, dtype: f32, shape: [N]}]\n"
                            "nodes: [{name: out, op: mul, in: [x, 2]}]\n"
                            "outputs: [out]\n";

const char gather_graph[] = "inputs:\n"
                            "- {name: table, dtype: f32, shape: [8]}\n"
                            "- {name: index, dtype: i64, shape: [4]}\n"
                            "nodes: [{name: rows, op: index_select, in: [table, index], dim: 0}]\n"
                            "outputs: [rows]\n";

const char position_graph[] =
    "inputs:\n- {name: cache, dtype: f32, shape: [5]}\n"
    "- {name: at, dtype: i64, scalar: true}\n"
    "nodes:\n- {name: slot, op: slice, in: cache, dim: 0, start: at, size: 2}\n"
    "- {name: written, op: copy_, in: [slot, -1]}\noutputs: [cache]\n";

const char reverse_graph[] = "inputs: [{name: x, dtype: f32, shape: [4096]}]\n"
                             "nodes:\n"
                             "- {name: reversed, op: flip, in: x, dims: [0]}\n"
                             "- {name: out, op: copy_, in: [x, reversed]}\n"
                             "outputs: [out]\n";

sw_error *last_error;

static Arena arena;
static VECTOR(sw_graph *) graphs;
static VECTOR(sw_plan *) plans;
static VECTOR(sw_function *) functions;
static VECTOR(const sw_program *) programs;
static VECTOR(sw_tensor) tensors;

void plans_clean_up(void) {
  EACH (tensor, tensors) sw_tensor_free(tensor);
  EACH (function, functions) sw_function_free(*function);
  EACH (plan, plans) sw_plan_free(*plan);
  EACH (program, programs) sw_program_free(*program);
  EACH (graph, graphs) sw_graph_free(*graph);
  arena_free(&arena);
  programs.count = programs.capacity = 0;
  graphs.count = plans.count = functions.count = tensors.count = 0;
  graphs.capacity = plans.capacity = functions.capacity = tensors.capacity = 0;
}

void expect_failure(sw_status got, sw_status expected, const char *const *words, int line) {
  const char *message = sw_error_message(last_error);
  cr_assert_eq(got, expected, "line %d: expected %s, got %s: %s", line, sw_status_name(expected),
               sw_status_name(got), message);
  for (; *words; words++)
    cr_assert(strstr(message, *words), "line %d: no '%s' in: %s", line, *words, message);
  sw_error_free(last_error);
  last_error = NULL;
}

sw_graph *graph_from(const char *text) {
  sw_graph *graph;
  SUCCEEDS(sw_graph_parse(text, strlen(text), &graph, &last_error));
  PUSH(&arena, graphs, graph);
  return graph;
}

sw_plan *plan_for(const sw_graph *graph, sw_device device) {
  const sw_prepare_options options = {sizeof options, .device = device};
  sw_plan *plan;
  SUCCEEDS(sw_prepare(graph, NULL, 0, &options, &plan, &last_error));
  PUSH(&arena, plans, plan);
  return plan;
}

const sw_program *program_for(const sw_graph *graph, const char *target, sw_device device) {
  const sw_prepare_options options = {sizeof options, .device = device};
  const sw_program *program;
  SUCCEEDS(sw_compile(graph, target, NULL, 0, &options, &program, &last_error));
  PUSH(&arena, programs, program);
  return program;
}

sw_function *function_for(const sw_graph *graph, sw_device device) {
  return bounded_function_for(graph, device, 0);
}

sw_function *bounded_function_for(const sw_graph *graph, sw_device device, int max_plans) {
  const sw_prepare_options options = {sizeof options, .device = device, .max_plans = max_plans};
  sw_function *function;
  SUCCEEDS(sw_function_create(graph, &options, &function, &last_error));
  PUSH(&arena, functions, function);
  return function;
}

int64_t count_of(const sw_tensor *tensor) {
  int64_t count = 1;
  for (int axis = 0; axis < tensor->layout.rank; axis++) count *= tensor->layout.shape[axis];
  return count;
}

sw_tensor counting(sw_tensor tensor, int first) {
  SUCCEEDS(sw_tensor_allocate(&tensor, &last_error));
  PUSH(&arena, tensors, tensor);
  const sw_dtype dtype = tensor.layout.dtype;
  const size_t size = sw_dtype_size(dtype), count = (size_t)count_of(&tensor);
  char *values = NEW(&arena, char, size *count);
  for (size_t at = 0; at < count; at++)
    number_store(dtype, values + at * size,
                 number_cast(dtype, SW_I64, (Number){.integer = first + (int64_t)at}));
  SUCCEEDS(sw_tensor_write(&tensor, values, size * count, NULL, &last_error));
  return tensor;
}

sw_tensor part_of(sw_tensor vector, int64_t offset, int64_t size) {
  vector.layout = (sw_layout){SW_F32, 1, COPY(&arena, int64_t, &size, 1), NULL, offset};
  return vector;
}

sw_tensor vector_on(sw_device device, int64_t size, int first) {
  return counting(part_of((sw_tensor){.device = device}, 0, size), first);
}

const double *values_of(const sw_tensor *tensor) {
  const sw_dtype dtype = tensor->layout.dtype;
  const size_t size = sw_dtype_size(dtype), count = (size_t)count_of(tensor);
  char *bytes = NEW(&arena, char, size *count);
  double *values = NEW(&arena, double, count);
  SUCCEEDS(sw_tensor_read(tensor, bytes, size * count, NULL, &last_error));
  for (size_t at = 0; at < count; at++)
    values[at] = number_cast(SW_F64, dtype, number_load(dtype, bytes + at * size)).real;
  return values;
}

Call call_for(const char *text, sw_device device) {
  return call_of(plan_for(graph_from(text), device));
}

Call call_of(sw_plan *plan) {
  Call call = {plan, .input_count = sw_plan_input_count(plan),
               .output_count = sw_plan_output_count(plan),
               .options = {.size = sizeof call.options}};
  cr_assert(call.input_count <= COUNT_OF(call.inputs) &&
            call.output_count <= COUNT_OF(call.outputs));
  for (int at = 0; at < call.input_count; at++) {
    const sw_argument *input = sw_plan_input(plan, at);
    call.inputs[at] = counting(input->tensor, input->positions ? (int)(at % input->positions) : at);
  }
  for (int at = 0; at < call.output_count; at++) {
    const sw_argument *output = sw_plan_output(plan, at);
    if (output->view_of_input < 0 && output->view_of_output < 0)
      call.outputs[at] = counting(output->tensor, -100);
  }
  return call;
}

void give_workspace(Call *call) {
  const sw_tensor wanted = {.storage_bytes = sw_plan_workspace_bytes(call->plan),
                            .device = sw_plan_device(call->plan),
                            .layout = {.dtype = SW_U8}};
  call->options.workspace = counting(wanted, 0).storage;
  call->options.workspace_bytes = wanted.storage_bytes;
}

sw_status launch_call(Call *call) {
  return sw_launch(call->plan, call->inputs, call->input_count, call->outputs, call->output_count,
                   &call->options, &last_error);
}

static void expect_same(const sw_tensor *got, const sw_tensor *expected, const char *text) {
  const double *values = values_of(got), *reference = values_of(expected);
  for (int64_t at = 0; at < count_of(expected); at++)
    if (values[at] != reference[at])
      cr_assert_fail("element %ld is %g, not %g, in\n%s", (long)at, values[at], reference[at],
                     text);
}

void expect_same_results(const Call *call, const Call *reference, const char *text) {
  for (int at = 0; at < call->input_count; at++)
    expect_same(&call->inputs[at], &reference->inputs[at], text);
  for (int at = 0; at < call->output_count; at++)
    expect_same(&call->outputs[at], &reference->outputs[at], text);
}

void expect_same_as_eager(const char *text, sw_device device) {
  Call call = call_for(text, device), reference = call_for(text, EAGER);
  SUCCEEDS(launch_call(&call));
  SUCCEEDS(launch_call(&reference));
  expect_same_results(&call, &reference, text);
}

const char *long_graph(void) {
  enum { DIFFERENT = 156, LAYERS = DIFFERENT + 10 };
  static char text[200 * LAYERS];
  char *end = stpcpy(text, "inputs: [{name: v0, dtype: i32, shape: [16, 30]}]\nnodes:\n");
  for (int layer = 1; layer <= LAYERS; layer++)
    end += sprintf(end,
                   "- {name: rolled%d, op: roll, in: v%d, shifts: [1], dims: [%d]}\n"
                   "- {name: scaled%d, op: mul, in: [rolled%d, %d]}\n"
                   "- {name: v%d, op: add, in: [scaled%d, v%d]}\n",
                   layer, layer - 1, layer % 2, layer, layer, 2 + 2 * (layer % DIFFERENT), layer,
                   layer, layer - 1);
  sprintf(end, "outputs: [v%d]\n", LAYERS);
  return text;
}

// A matrix by rows or by columns, with padding after each line and each matrix, and an offset.
static void spell_matrix(char *text, size_t size, int batch, int rows, int columns, int way) {
  const int padding = way / 2 * 3, leading = (way % 2 ? rows : columns) + padding;
  snprintf(text, size, "shape: [%d, %d, %d], strides: [%d, %d, %d], offset: %d", batch, rows,
           columns, leading * (way % 2 ? columns : rows) + padding, way % 2 ? 1 : leading,
           way % 2 ? leading : 1, padding);
}

void each_matmul_graph(const char *dtype, void (*visit)(const char *text)) {
  static const struct {
    int left_batch, right_batch, m, n, k;
  } shapes[] = {
      {1, 1, 3, 5, 4}, {2, 2, 4, 3, 2}, {2, 1, 3, 2, 4}, {1, 1, 1, 4, 3}, {2, 2, 3, 1, 2}};
  for (int at = 0; at < COUNT_OF(shapes) * 16; at++) {
    char left[96], right[96], text[512];
    const int which = at / 16, k = shapes[which].k;
    spell_matrix(left, sizeof left, shapes[which].left_batch, shapes[which].m, k, at % 4);
    spell_matrix(right, sizeof right, shapes[which].right_batch, k, shapes[which].n, at / 4 % 4);
    snprintf(text, sizeof text,
             "inputs: [{name: a, dtype: %s, %s}, {name: b, dtype: %s, %s}]\n"
             "nodes: [{name: out, op: matmul, in: [a, b]}]\noutputs: [out]\n",
             dtype, left, dtype, right);
    visit(text);
    plans_clean_up();
  }
}
