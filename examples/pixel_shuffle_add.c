// Builds a graph as a JIT front end would, runs it on the default device, and checks the result.
//
//   cc pixel_shuffle_add.c $(pkg-config --cflags --libs stridewise)
#include <stridewise.h>

#include <stdio.h>
#include <stdlib.h>

enum { C = 3, H = 20, W = 32, COUNT = 4 * C * H * W };

static sw_error *error;

static void check(sw_status status) {
  if (status == SW_OK) return;
  fprintf(stderr, "%s: %s\n", sw_status_name(status), sw_error_message(error));
  exit(1);
}

static void add_input(sw_graph *graph, const char *name, const char *shape) {
  const sw_attribute attributes[] = {{.key = "dtype", .text = "f32"},
                                     {.key = "shape", .text = shape}};
  check(sw_graph_add_input(graph, name, attributes, 2, &error));
}

static void add_view(sw_graph *graph, const char *name, const char *op, const char *operand,
                     const char *key, const char *value) {
  const sw_attribute attribute = {.key = key, .text = value};
  check(sw_graph_add_node(graph, name, op, &operand, 1, &attribute, 1, &error));
}

// out = pixel_shuffle(x, 2) + bias, spelled as the views that a tracer would see.
static sw_graph *build_graph(void) {
  sw_graph *graph;
  check(sw_graph_create(&graph, &error));
  const char *const sizes[] = {"C", "H", "W"};
  for (int at = 0; at < 3; at++) check(sw_graph_add_dim(graph, sizes[at], 1, &error));
  add_input(graph, "x", "[4*C, H, W]");
  add_input(graph, "bias", "[C, 1, 1]");
  add_view(graph, "blocks", "reshape", "x", "shape", "[C, 2, 2, H, W]");
  add_view(graph, "interleaved", "permute", "blocks", "dims", "[0, 3, 1, 4, 2]");
  add_view(graph, "shuffled", "reshape", "interleaved", "shape", "[C, 2*H, 2*W]");
  const char *const operands[] = {"shuffled", "bias"};
  check(sw_graph_add_node(graph, "out", "add", operands, 2, NULL, 0, &error));
  check(sw_graph_add_output(graph, "out", &error));
  return graph;
}

int main(void) {
  static float x[COUNT], out[COUNT], bias[C] = {0.25F, 0.5F, 0.75F};
  for (int at = 0; at < COUNT; at++) x[at] = (float)at;

  // The tensors that really arrive. Here x has its channels innermost in memory.
  const int64_t x_shape[] = {4 * C, H, W}, x_strides[] = {1, 4 * C * W, 4 * C};
  const int64_t bias_shape[] = {C, 1, 1};
  sw_tensor inputs[] = {{.layout = {SW_F32, 3, x_shape, x_strides, 0}},
                        {.layout = {SW_F32, 3, bias_shape, NULL, 0}}};
  for (int at = 0; at < 2; at++) check(sw_tensor_allocate(&inputs[at], &error));
  check(sw_tensor_write(&inputs[0], x, sizeof x, NULL, &error));
  check(sw_tensor_write(&inputs[1], bias, sizeof bias, NULL, &error));

  // Prepare once: this infers C, H and W, fuses, proves and compiles.
  sw_graph *graph = build_graph();
  sw_plan *plan;
  check(sw_prepare(graph, inputs, 2, NULL, &plan, &error));
  sw_graph_free(graph);

  // Launch as often as needed.
  sw_tensor output = sw_plan_output(plan, 0)->tensor;
  check(sw_tensor_allocate(&output, &error));
  check(sw_launch(plan, inputs, 2, &output, 1, NULL, &error));
  check(sw_tensor_read(&output, out, sizeof out, NULL, &error));

  int wrong = 0;
  for (int at = 0; at < COUNT; at++) {
    const int c = at / (4 * H * W), row = at / (2 * W) % (2 * H), column = at % (2 * W);
    const int channel = 4 * c + 2 * (row % 2) + column % 2;
    wrong += out[at] != x[(channel * H + row / 2) * W + column / 2] + bias[c];
  }
  printf("%d of %d elements are right on %s\n", COUNT - wrong, COUNT,
         sw_plan_device(plan).kind == SW_DEVICE_CUDA ? "the GPU" : "the CPU");

  sw_tensor_free(&output);
  for (int at = 0; at < 2; at++) sw_tensor_free(&inputs[at]);
  sw_plan_free(plan);
  return wrong != 0;
}
