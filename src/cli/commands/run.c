// stridewise run
#include "cli/commands/run_compare.h"
#include "cli/files/inputs.h"
#include "cli/files/tensor_file.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/sysinfo.h>

static const char *const device_names[] = {"cpu", "cuda", "eager", NULL};
static const sw_device_kind device_kinds[] = {SW_DEVICE_CPU, SW_DEVICE_CUDA, SW_DEVICE_EAGER};

static const char *device_name(sw_device device) {
  int k = 0;
  while (device_names[k + 1] && device_kinds[k] != device.kind) k++;
  return device_names[k];
}

static double storage_bytes(const sw_value *value) {
  return (double)value->storage * (double)sw_dtype_size(value->layout.dtype);
}

// Linux grants memory that it does not have, and kills the process that then touches it.
static bool check_host_memory(const Run *run, const Execution *execution, bool compare) {
  const bool on_host = execution->device.kind != SW_DEVICE_CUDA;
  const bool fetched = compare || arguments_find(&run->call->arguments, "--outputs");
  double needed = on_host ? (double)sw_plan_workspace_bytes(execution->plan) : 0;
  for (int k = 0; k < run->inputs.count; k++) needed += storage_bytes(run->inputs.items[k]);
  for (int k = 0; k < run->outputs.count; k++) {
    const sw_argument *output = sw_plan_output(execution->plan, k);
    if (output->view_of_input < 0 && output->view_of_output < 0)
      needed += ((on_host || fetched) + compare) * storage_bytes(run->outputs.items[k]);
  }
  struct sysinfo machine;
  if (sysinfo(&machine) != 0) return true;
  const double present = ((double)machine.totalram + (double)machine.totalswap) * machine.mem_unit;
  if (needed <= present) return true;
  return refuse(&run->call->failure, SW_ENVIRONMENT,
                "this run needs at least %.0f bytes (%s) of host memory, and the machine has %s",
                needed, bytes_phrase(needed).text, bytes_phrase(present).text);
}

static bool make_inputs(Run *run, Given *given, uint64_t seed) {
  run->storages = allocate(run->call, (size_t)run->inputs.count, sizeof *run->storages);
  if (!run->storages) return false;
  for (int k = 0; k < run->inputs.count; k++) {
    const sw_value *input = run->inputs.items[k];
    run->storages[k] = (sw_tensor){
        .storage_bytes = (size_t)input->storage * sw_dtype_size(input->layout.dtype),
        .device = {SW_DEVICE_CPU, 0},
        .layout = input->layout,
    };
    if (!allocate_tensor(run->call, &run->storages[k])) return false;
  }
  return fill_inputs(run->call, given, &run->inputs, run->storages, seed);
}

static bool has_extension(const char *path, const char *extension) {
  const char *last = strrchr(path, '.');
  return last && strcasecmp(last, extension) == 0;
}

static bool check_destination(const Run *run, const char *path) {
  Failure *failure = &run->call->failure;
  if (has_extension(path, ".npz"))
    return misuse(failure, "--outputs %s: only .npy and safetensors files are written", path);
  if (has_extension(path, ".npy") && run->outputs.count != 1)
    return misuse(
        failure,
        "--outputs %s: a .npy file holds one tensor, and the graph has %d outputs. Name a "
        ".safetensors file",
        path, run->outputs.count);
  return true;
}

static bool save_outputs(const Run *run, const char *path) {
  progress_stage(&run->call->progress, "writing %s", path);
  if (has_extension(path, ".npy")) return npy_write(path, run->results, &run->call->failure);
  NamedTensor *tensors = allocate(run->call, (size_t)run->outputs.count, sizeof *tensors);
  if (!tensors) return false;
  for (int k = 0; k < run->outputs.count; k++)
    tensors[k] = (NamedTensor){run->outputs.items[k]->name, run->results[k]};
  return safetensors_write(path, tensors, run->outputs.count, &run->call->failure);
}

// The cpu device is far slower, so a GPU that is passed over is worth a word.
static sw_device default_device(Invocation *call) {
  if (sw_gpu_check_usable(&call->error) != SW_OK)
    put(call, call->report, "warning",
        json_sprintf("this machine has a GPU, but the cpu device runs the graph, since %s",
                     sw_error_message(call->error)));
  sw_error_free(call->error);
  call->error = NULL;
  return sw_default_device();
}

static bool run_graph(Invocation *call) {
  const Arguments *arguments = &call->arguments;
  const char *destination = arguments_find(arguments, "--outputs");
  const bool compare = arguments_find(arguments, "--compare") != NULL;
  int choice = -1;
  int64_t seed = 0;
  if (!arguments_choice(arguments, "--device", device_names, &choice, &call->failure) ||
      !arguments_integer(arguments, "--seed", 0, INT64_MAX, &seed, &call->failure))
    return false;
  if (destination && strcmp(destination, "-") == 0)
    return misuse(&call->failure, "--outputs takes a file: standard output has the report");

  Run run = {.call = call};
  Given *given = NULL;
  if (!load_graph(call, arguments_find(arguments, NULL), &run.graph, NULL) ||
      !read_inputs(call, run.graph, &given) ||
      !list_values(call, run.graph, SW_INPUTS, &run.inputs) ||
      !list_values(call, run.graph, SW_OUTPUTS, &run.outputs) ||
      (destination && !check_destination(&run, destination)))
    return false;
  const sw_device device = choice < 0 ? default_device(call) : (sw_device){device_kinds[choice], 0};
  put(call, call->report, "device", json_string(device_name(device)));

  Execution execution;
  progress_stage(&call->progress, "compiling for %s", device_name(device));
  double start = seconds_now();
  if (!execution_prepare(call, run.graph, device, &execution)) return false;
  put(call, call->report, "prepare_ms", json_real(1e3 * (seconds_now() - start)));
  if (!check_host_memory(&run, &execution, compare) || !make_inputs(&run, given, (uint64_t)seed))
    return false;
  progress_stage(&call->progress, "running on %s", device_name(device));
  if (!execution_load(call, &execution, run.storages)) return false;
  start = seconds_now();
  if (!execution_run(call, &execution)) return false;
  put(call, call->report, "run_ms", json_real(1e3 * (seconds_now() - start)));

  run.entries = put(call, call->report, "outputs", json_array());
  for (int k = 0; k < run.outputs.count; k++)
    append(call, run.entries, value_json(run.outputs.items[k]));
  if (!destination && !compare) return true;
  progress_stage(&call->progress, "fetching the outputs");
  run.results = execution_results(call, &execution);
  // Outputs that turn out wrong are written too: they are the evidence.
  return run.results && (!destination || save_outputs(&run, destination)) &&
         (!compare || compare_with_interpreter(&run));
}

static void print_made_up(json_t *inputs) {
  size_t count = 0;
  for (void *item = json_object_iter(inputs); item; item = json_object_iter_next(inputs, item)) {
    const char *name = json_object_iter_key(item);
    if (strcmp(text_at(inputs, name), "seed") == 0)
      printf("%s%s", count++ ? ", " : "Made up from the seed: ", name);
  }
  if (count > 0) puts(".");
}

static void print(const json_t *report) {
  if (json_object_get(report, "warning"))
    fprintf(stderr, "stridewise: warning: %s\n", text_at(report, "warning"));
  print_made_up(json_object_get(report, "inputs"));
  printf("Ran on %s in %.1f ms, after %.0f ms to prepare.\n", text_at(report, "device"),
         real_at(report, "run_ms"), real_at(report, "prepare_ms"));
  EACH_AT (output, report, "outputs") {
    printf("%s: %s %s", text_at(output, "name"), text_at(output, "dtype"),
           list_at(output, "shape").text);
    const int64_t unequal = integer_at(output, "unequal");
    const char *good = style(stdout, STYLE_GOOD), *plain = style(stdout, STYLE_PLAIN);
    if (unequal > 0)
      printf(" %smatches the interpreter%s, %" PRId64 " element%s only within rounding", good,
             plain, unequal, plural(unequal));
    else if (json_object_get(output, "unequal"))
      printf(" %sequals the interpreter bit for bit%s", good, plain);
    putchar('\n');
  }
}

static const Flag flags[] = {
    {"--device", "cuda|cpu|eager", "where to run (default cuda if a GPU is usable, else cpu)",
     false},
    {"--inputs", "FILE", "read inputs from a safetensors file", false},
    {"--input", "NAME=FILE.npy", "read one input from a NumPy file", true},
    {"--scalar", "NAME=NUMBER", "set an input of rank 0", true},
    {"--seed", "N", "for the inputs that are not given (default 0)", false},
    {"--outputs", "FILE", "write the outputs as safetensors, or a lone one as FILE.npy", false},
    {"--compare", NULL, "also run the interpreter, and exit with 1 on a difference", false},
    {0},
};

const Command run_command = {
    .name = "run",
    .operands = "GRAPH",
    .summary = "Run a graph on data from files or from a seed",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {flags, launch_flags},
    .run = run_graph,
    .print = print,
};
