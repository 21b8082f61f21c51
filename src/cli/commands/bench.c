// stridewise bench
#include "cli/commands/compiled.h"
#include "cli/commands/execution.h"
#include "cli/files/random_data.h"
#include "stridewise_unstable.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  BATCHES = 7,
  BATCH_MICROSECONDS = 3000,
  WARM_UP_MICROSECONDS = 20000, // the GPU's clocks fall while it waits for a compile
  MOST_CALLS = 1000,
  PATTERN_BYTES = 4 << 20 // inputs repeat this much random data
};

typedef sw_status Queue(void *context, sw_error **error);

static int by_value(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static int calls_in(double microseconds, double each) {
  return (int)fmax(2, fmin(MOST_CALLS, microseconds / fmax(each, 1)));
}

static bool median_time(Invocation *call, Queue *queue, void *context, double *microseconds) {
  double each = 0, times[BATCHES];
  if (!CALL(call, sw_gpu_time(queue, context, 1, &each, &call->error)) ||
      !CALL(call,
            sw_gpu_time(queue, context, calls_in(WARM_UP_MICROSECONDS, each), &each, &call->error)))
    return false;
  for (int k = 0; k < BATCHES; k++)
    if (!CALL(call, sw_gpu_time(queue, context, calls_in(BATCH_MICROSECONDS, each), &times[k],
                                &call->error)))
      return false;
  qsort(times, BATCHES, sizeof *times, by_value);
  *microseconds = times[BATCHES / 2];
  return true;
}

// Zeros would flatter a kernel: they draw less power, and may be compressed.
static bool fill_with_pattern(Invocation *call, const sw_value *input, const sw_tensor *tensor) {
  const size_t size = sw_dtype_size(input->layout.dtype), total = tensor->storage_bytes;
  sw_tensor start = *tensor;
  start.storage_bytes = total < PATTERN_BYTES ? total : PATTERN_BYTES;
  int64_t length = 0;
  const sw_tensor bytes = storage_as_bytes(&start, &length);
  const Held *mark = call->held;
  void *pattern = allocate(call, (size_t)length, 1);
  if (!pattern || !random_fill(input, 0, pattern, length / (int64_t)size, NULL, &call->failure) ||
      !CALL(call, sw_tensor_write(&bytes, pattern, (size_t)length, NULL, &call->error)))
    return false;
  release_since(call, mark);
  char *storage = tensor->storage;
  for (size_t done = (size_t)length; done < total; done *= 2)
    if (!CALL(call, sw_gpu_copy(storage + done, storage, done < total - done ? done : total - done,
                                &call->error)))
      return false;
  return true;
}

static sw_status queue_copy(void *context, sw_error **error) {
  const sw_tensor *both = context;
  const size_t half = both->storage_bytes / 2;
  return sw_gpu_copy((char *)both->storage + half, both->storage, half, error);
}

// Bytes read and written in a microsecond by a copy of 2 GiB, or of less if memory is short.
static bool measure_copy(Invocation *call, sw_device device, double *rate) {
  const Held *mark = call->held;
  const sw_value values = {.name = "copy", .layout = {.dtype = SW_F32}};
  sw_tensor both = {.storage_bytes = (size_t)4 << 30, .device = device, .layout = values.layout};
  while (!allocate_tensor(call, &both)) {
    both.storage_bytes /= 2;
    if (both.storage_bytes < (size_t)512 << 20) return false;
  }
  double microseconds = 0;
  if (!fill_with_pattern(call, &values, &both) ||
      !median_time(call, queue_copy, &both, &microseconds))
    return false;
  *rate = (double)both.storage_bytes / microseconds;
  release_since(call, mark);
  return true;
}

static bool measure_graph(Invocation *call, const char *path, sw_device device, double rate,
                          json_t *row) {
  Compiled compiled;
  Execution execution;
  Values inputs;
  if (!load_graph(call, path, &compiled.graph, &compiled.parse_us)) return false;
  progress_stage(&call->progress, "timing %s", path);
  double start = seconds_now();
  // In two steps, so that the figures of the program describe the very plan that is timed.
  if (!compile_graph(call, compiled.graph, NULL, &compiled.program) ||
      !execution_of_program(call, compiled.program, device, &execution))
    return false;
  const double prepare_ms = 1e-3 * compiled.parse_us + 1e3 * (seconds_now() - start);
  if (!list_values(call, compiled.graph, SW_INPUTS, &inputs) ||
      !execution_allocate(call, &execution))
    return false;
  for (int k = 0; k < inputs.count; k++)
    if (!fill_with_pattern(call, inputs.items[k], &execution.inputs[k])) return false;
  if (!CALL(call, sw_synchronize(device, NULL, &call->error))) return false;
  start = seconds_now();
  if (!execution_run(call, &execution)) return false;
  const double first_call_ms = prepare_ms + 1e3 * (seconds_now() - start);
  double us = 0;
  if (!median_time(call, execution_launch, &execution, &us)) return false;

  const sw_program *program = compiled.program;
  const double floor_us = program->needed_bytes / rate;
  double predicted_us = 0;
  for (int k = 0; k < program->step_count; k++) predicted_us += program->steps[k]->microseconds;
  put(call, row, "us", real_json(us));
  put(call, row, "first_call_ms", real_json(first_call_ms));
  put(call, row, "prepare_ms", real_json(prepare_ms));
  put(call, row, "bytes", json_integer((json_int_t)program->needed_bytes));
  put(call, row, "moved_bytes", json_integer((json_int_t)program->moved_bytes));
  put(call, row, "floor_us", real_json(floor_us));
  put(call, row, "efficiency", real_json(floor_us > 0 ? floor_us / us : 0));
  put(call, row, "predicted_us", real_json(predicted_us));
  put(call, row, "steps", json_integer(program->step_count));
  return true;
}

// The file's name, without its folder and its extension.
static json_t *stem_json(const char *path) {
  char stem[NAME_MAX + 1];
  const char *slash = strrchr(path, '/');
  snprintf(stem, sizeof stem, "%s", slash ? slash + 1 : path);
  char *dot = strrchr(stem, '.');
  if (dot && dot != stem) *dot = '\0';
  return text_json(stem);
}

static bool bench(Invocation *call) {
  char gpu[256];
  double rate = 0;
  progress_stage(&call->progress, "timing a copy");
  if (!CALL(call, sw_gpu_name(gpu, sizeof gpu, &call->error)))
    return in_context(&call->failure, "bench needs a GPU");
  const sw_device device = {SW_DEVICE_CUDA, 0};
  if (!measure_copy(call, device, &rate)) return false;
  put(call, call->report, "gpu", text_json(gpu));
  put(call, call->report, "copy_gbps", real_json(rate / 1e3));
  json_t *rows = put(call, call->report, "graphs", json_array());

  // One graph's failure does not cost the figures of the others.
  const int count = arguments_count(&call->arguments, NULL);
  Failure first = {0};
  int cursor = 0, failures = 0;
  for (const char *path; (path = arguments_next(&call->arguments, NULL, &cursor));) {
    const Held *mark = call->held;
    json_t *row = append(call, rows, json_pack("{s:o}", "graph", stem_json(path)));
    if (!measure_graph(call, path, device, rate, row)) {
      put(call, row, "error", failure_json(&call->failure));
      if (count == 1) return false;
      in_context(&call->failure, "%s", path);
      if (failures++ == 0) first = call->failure;
    }
    call->source = (Source){0};
    release_since(call, mark);
  }
  call->failure = first;
  return failures == 0 || in_context(&call->failure, "%d of %d graphs failed", failures, count);
}

static void print(const json_t *report) {
  if (!json_object_get(report, "graphs")) return;
  printf("%s, copy %.0f GB/s\n%s%-24s %10s %10s %10s %14s%s\n", text_at(report, "gpu"),
         real_at(report, "copy_gbps"), style(stdout, STYLE_BOLD), "graph", "us", "floor us",
         "efficiency", "first call ms", style(stdout, STYLE_PLAIN));
  double logarithms = 0;
  int timed = 0;
  EACH_AT (row, report, "graphs") {
    const int width = (int)strlen(text_at(row, "graph"));
    print_plain(stdout, text_at(row, "graph"));
    printf("%*s ", width < 24 ? 24 - width : 0, "");
    if (json_object_get(row, "error")) {
      printf("%10s\n", text_at(json_object_get(row, "error"), "code"));
      continue;
    }
    printf("%10.1f %10.1f %10.3f %14.1f\n", real_at(row, "us"), real_at(row, "floor_us"),
           real_at(row, "efficiency"), real_at(row, "first_call_ms"));
    if (real_at(row, "efficiency") <= 0) continue;
    logarithms += log(real_at(row, "efficiency"));
    timed++;
  }
  if (timed > 1) printf("%-46s %10.3f\n", "geometric mean", exp(logarithms / timed));
}

const Command bench_command = {
    .name = "bench",
    .operands = "GRAPH...",
    .summary = "Time graphs on the GPU, beside a device copy",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = {launch_flags},
    .run = bench,
    .print = print,
    .prints_on_failure = true,
};
