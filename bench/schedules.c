// schedules GRAPH COUNT
// Prints up to COUNT different programs, a line of JSON each, with the features that their costs
// were predicted from. The first is the scheduler's choice. The others are its choices under ever
// more disturbed weights: those that a new fit might choose. bench/measure_schedules.py times them.
#include "api/graph.h"
#include "api/pipeline.h"
#include "inspect/describe.h"
#include "ir/ops/resolve.h"
#include "runtime/cuda/cuda.h"

#include <jansson.h>

#include <stdio.h>
#include <stdlib.h>

enum { TRIES_FOR_EACH = 4 };

typedef struct {
  Arena arena;
  const sw_graph *description;
  Target target;
  const Recipe *recipe;
  unsigned departures; // that the program took
  json_t *sources;     // of the programs printed so far, as keys
  Error error;
} Job;

static json_t *kernel_json(Arena *arena, const Graph *graph, const Program *program,
                           const Kernel *kernel, const KernelFunction *function) {
  const KernelSummary summary = describe_kernel(arena, graph, program, kernel);
  json_t *buffers = json_array(), *nests = json_array(), *lines = json_array(),
         *numbers = json_array(), *reviewed = json_array();
  EACH (number, function->code->numbers) json_array_append_new(numbers, json_integer(*number));
  EACH (buffer, kernel->buffers) json_array_append_new(buffers, json_integer(*buffer));
  EACH (line, summary.schedules) json_array_append_new(lines, json_string(*line));
  EACH (line, summary.accesses) json_array_append_new(lines, json_string(*line));
  EACH (nest, kernel->nests) {
    json_t *features = json_array();
    for (int at = 0; at < COST_FEATURES; at++)
      json_array_append_new(features, json_real((*nest)->features[at]));
    json_array_append_new(nests, features);
    json_array_append_new(reviewed, json_boolean((*nest)->schedule.splitting.reviewed));
  }
  return json_pack("{ss si si sI sb sb so so so so so sI sf}", "name", function->name,
                   "shared_bytes", kernel_launch_shared_bytes(kernel), "threads", kernel->threads,
                   "blocks", (json_int_t)kernel->blocks, "early", kernel->starts_early, "status",
                   kernel->checks_indices, "numbers", numbers, "buffers", buffers, "features",
                   nests, "reviewed", reviewed, "schedule", lines, "bytes",
                   (json_int_t)summary.bytes_read + summary.bytes_written, "predicted_us",
                   summary.cost.microseconds);
}

static sw_status print_choice(void *context) {
  Job *job = context;
  Graph graph;
  Compilation compilation;
  const LowerOptions options = {.target = &job->target, .blas = true, .recipe = job->recipe};
  TRY(graph_resolve(&job->arena, graph_description(job->description), NULL, &graph, &job->error));
  TRY(pipeline_compile(&job->arena, &graph, &options, &compilation, &job->error));
  job->departures = compilation.program.departures;
  if (json_object_get(job->sources, compilation.source.text)) return SW_OK;
  json_object_set_new(job->sources, compilation.source.text, json_null());
  const Program *program = &compilation.program;
  json_t *buffers = json_array(), *kernels = json_array();
  EACH (buffer, program->buffers)
    json_array_append_new(
        buffers, json_pack("{sb ss si sI sb sb}", "written", buffer->written, "dtype",
                           dtype_name(buffer->dtype), "size", dtype_size(buffer->dtype), "elements",
                           (json_int_t)buffer->extent, "input", buffer->kind == BUFFER_INPUT,
                           "output", buffer->kind == BUFFER_OUTPUT));
  EACH (step, program->steps)
    if (step->kind == STEP_KERNEL)
      json_array_append_new(
          kernels, kernel_json(&job->arena, &graph, program, &step->kernel,
                               &compilation.source.functions[step - program->steps.items]));
  json_t *line = json_pack("{so so ss}", "buffers", buffers, "kernels", kernels, "source",
                           compilation.source.text);
  json_dumpf(line, stdout, JSON_COMPACT);
  json_decref(line);
  return putchar('\n') == EOF ? fail(&job->error, SW_ENVIRONMENT, "cannot write") : SW_OK;
}

int main(int count, char **arguments) {
  sw_graph *graph = NULL;
  sw_error *error = NULL;
  if (count != 3 || sw_graph_load(arguments[1], &graph, &error) != SW_OK) {
    (void)fprintf(stderr, "%s\n", error ? sw_error_message(error) : "usage: schedules GRAPH COUNT");
    sw_error_free(error);
    return 2;
  }
  sw_status status = SW_OK;
  Target target = h100_target;
  Error failure;
  if (cuda_is_installed() && cuda_target(0, &target, &failure) != SW_OK) {
    (void)fprintf(stderr, "%s\n", failure.message);
    sw_graph_free(graph);
    return 1;
  }
  json_t *sources = json_object();
  const size_t wanted = strtoul(arguments[2], NULL, 10), tries = TRIES_FOR_EACH * wanted;
  unsigned departures = 0;
  for (size_t at = 0; at < tries && json_object_size(sources) < wanted && status == SW_OK; at++) {
    // Every third one also departs from one of the model's choices of fusion.
    const unsigned departure = 1U << at / 3 % (size_t)__builtin_popcount(EVERY_DEPARTURE);
    const Recipe recipe = {departures ^ (at % 3 ? 0 : departure), {{-1, (int)at}}};
    Job job = {
        .description = graph, .target = target, .recipe = at ? &recipe : NULL, .sources = sources};
    status = arena_guard(&job.arena, print_choice, &job, &job.error);
    if (!at) departures = job.departures;
    if (status != SW_OK) (void)fprintf(stderr, "%s: %s\n", arguments[1], job.error.message);
    arena_free(&job.arena);
  }
  json_decref(sources);
  sw_graph_free(graph);
  return status != SW_OK;
}
