// A lazy tensor library. Its ops only record what was asked. When a result is read, all that led to
// it becomes one graph, which is compiled once and afterwards found by its hash.
//
//   cc lazy_tensors.c $(pkg-config --cflags --libs stridewise)
#include <stridewise.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST_TENSORS = 256, MOST_FIELDS = 3, MOST_INPUTS = 16, MOST_PLANS = 16 };

static sw_error *error;

static void check(sw_status status) {
  if (status == SW_OK) return;
  fprintf(stderr, "%s: %s\n", sw_status_name(status), sw_error_message(error));
  exit(1);
}

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

// ---- Recording ----

typedef struct Tensor {
  const char *op; // NULL once it has data
  struct Tensor *operands[2];
  sw_field extra; // a number or an attribute; zeroed for none
  sw_tensor data;
  int owns_storage;
  int64_t shape[2];  // of one that was made from values
  int handle, flush; // its place in the graph of that flush
} Tensor;

static Tensor tensors[MOST_TENSORS];
static int tensor_count;

static Tensor *record(const char *op, Tensor *left, Tensor *right, sw_field extra) {
  require(tensor_count < MOST_TENSORS, "there is room for a tensor");
  Tensor *tensor = &tensors[tensor_count++];
  *tensor = (Tensor){.op = op, .operands = {left, right}, .extra = extra};
  return tensor;
}

static Tensor *matrix(const float *values, int64_t rows, int64_t columns) {
  Tensor *tensor = record(NULL, NULL, NULL, (sw_field){0});
  tensor->shape[0] = rows;
  tensor->shape[1] = columns;
  tensor->data.layout = (sw_layout){.dtype = SW_F32, .rank = 2, .shape = tensor->shape};
  tensor->owns_storage = 1;
  check(sw_tensor_allocate(&tensor->data, &error));
  const size_t bytes = (size_t)(rows * columns) * sizeof *values;
  check(sw_tensor_write(&tensor->data, values, bytes, NULL, &error));
  return tensor;
}

static sw_field integers(const char *key, const int64_t *list, int count) {
  return (sw_field){.key = key, .kind = SW_FIELD_INTEGERS, .integers = list, .count = count};
}

static Tensor *add(Tensor *a, Tensor *b) { return record("add", a, b, (sw_field){0}); }
static Tensor *relu(Tensor *a) { return record("relu", a, NULL, (sw_field){0}); }

static Tensor *scale(Tensor *a, double factor) {
  return record("mul", a, NULL, (sw_field){.kind = SW_FIELD_REAL, .real = factor});
}

static Tensor *transpose(Tensor *a) {
  static const int64_t axes[] = {0, 1};
  return record("transpose", a, NULL, integers("dims", axes, 2));
}

static Tensor *sum(Tensor *a, int axis) {
  return record("sum", a, NULL,
                (sw_field){.key = "dims", .kind = SW_FIELD_INTEGER, .integer = axis});
}

// ---- From the records to a graph ----

typedef struct {
  sw_graph *graph;
  int number;
  sw_tensor inputs[MOST_INPUTS];
  int input_count;
} Flush;

// The graph states the real layout, so its hash tells one layout from another.
static void add_input(Flush *flush, Tensor *tensor) {
  const sw_layout *layout = &tensor->data.layout;
  const sw_field fields[] = {{.key = "dtype", .kind = SW_FIELD_DTYPE, .integer = layout->dtype},
                             {.key = "offset", .kind = SW_FIELD_INTEGER, .integer = layout->offset},
                             integers("shape", layout->shape, layout->rank),
                             integers("strides", layout->strides, layout->rank)};
  const int count = layout->strides ? 4 : 3;
  check(sw_graph_add(flush->graph, "input", NULL, fields, count, &tensor->handle, &error));
  require(flush->input_count < MOST_INPUTS, "there is room for an input");
  flush->inputs[flush->input_count++] = tensor->data;
}

// Gives the tensor's handle. NOLINTNEXTLINE(misc-no-recursion)
static int add_value(Flush *flush, Tensor *tensor) {
  if (tensor->flush == flush->number) return tensor->handle;
  tensor->flush = flush->number;
  if (!tensor->op) {
    add_input(flush, tensor);
    return tensor->handle;
  }
  sw_field fields[MOST_FIELDS];
  int count = 0;
  for (; count < 2 && tensor->operands[count]; count++)
    fields[count] =
        (sw_field){.kind = SW_FIELD_HANDLE, .integer = add_value(flush, tensor->operands[count])};
  if (tensor->extra.kind != SW_FIELD_HANDLE) fields[count++] = tensor->extra;
  check(sw_graph_add(flush->graph, tensor->op, NULL, fields, count, &tensor->handle, &error));
  return tensor->handle;
}

// ---- The cache ----

static struct {
  sw_hash hash;
  sw_plan *plan;
} cache[MOST_PLANS];
static int plan_count;

static sw_plan *compile(const sw_graph *graph) {
  const sw_program *program;
  check(sw_compile(graph, NULL, NULL, 0, NULL, &program, &error));
  printf("%d values in %d steps for %s:", program->fate_count, program->step_count,
         program->target->name);
  for (int at = 0; at < program->fate_count; at++) printf(" %s", program->fates[at]->role);
  printf("\n");
  sw_plan *plan;
  check(sw_program_load(program, sw_default_device(), &plan, &error));
  sw_program_free(program);
  return plan;
}

static const sw_plan *plan_for(const sw_graph *graph) {
  const sw_hash hash = sw_graph_hash(graph);
  for (int at = 0; at < plan_count; at++)
    if (cache[at].hash.low == hash.low && cache[at].hash.high == hash.high) return cache[at].plan;
  require(plan_count < MOST_PLANS, "there is room for a plan");
  cache[plan_count].hash = hash;
  return cache[plan_count++].plan = compile(graph);
}

// ---- Running ----

// Gives the tensor its data. The cached plan owns the arrays of its layout.
static void compute(Tensor *tensor) {
  static int flush_count;
  if (!tensor->op) return;
  Flush flush = {.number = ++flush_count};
  check(sw_graph_create(&flush.graph, &error));
  check(sw_graph_mark_output(flush.graph, add_value(&flush, tensor), &error));
  const sw_plan *plan = plan_for(flush.graph);
  sw_graph_free(flush.graph);

  const sw_argument *output = sw_plan_output(plan, 0);
  tensor->data = output->tensor;
  tensor->owns_storage = output->view_of_input < 0; // the launch fills in a view
  if (tensor->owns_storage) check(sw_tensor_allocate(&tensor->data, &error));
  check(sw_launch(plan, flush.inputs, flush.input_count, &tensor->data, 1, NULL, &error));
  tensor->op = NULL;
}

static void read_values(Tensor *tensor, float *values, size_t bytes) {
  compute(tensor);
  check(sw_tensor_read(&tensor->data, values, bytes, NULL, &error));
}

static void free_all(void) {
  check(sw_synchronize(sw_default_device(), NULL, &error));
  for (int at = 0; at < tensor_count; at++)
    if (tensors[at].owns_storage) sw_tensor_free(&tensors[at].data);
  for (int at = 0; at < plan_count; at++) sw_plan_free(cache[at].plan);
}

// ---- A program that uses the library ----

enum { N = 48, ROUNDS = 5 };

int main(void) {
  static float values[N][N], totals[N];
  for (int round = 0; round < ROUNDS; round++) {
    for (int at = 0; at < N * N; at++) values[at / N][at % N] = (float)((at + round) % 7 - 3);
    Tensor *x = matrix(&values[0][0], N, N), *turned = transpose(x);
    if (round == ROUNDS - 1) compute(turned); // it is then an input with other strides
    read_values(sum(relu(scale(add(x, turned), 0.5)), 1), totals, sizeof totals);

    for (int row = 0; row < N; row++) {
      float due = 0;
      for (int column = 0; column < N; column++) {
        const float mean = (values[row][column] + values[column][row]) / 2;
        due += mean > 0 ? mean : 0;
      }
      require(totals[row] == due, "each total is right");
    }
    require(plan_count == (round < ROUNDS - 1 ? 1 : 3), "only a new graph is compiled");
  }
  printf("%d rounds are right, with %d plans\n", ROUNDS, plan_count);
  free_all();
  return 0;
}
