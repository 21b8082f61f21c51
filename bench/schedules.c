// schedules GRAPH RANK...
// Prints a line of JSON for each rank: the program that the scheduler ranks there, with the
// features that its cost was predicted from. bench/measure_schedules.py times them.
#include "api/graph.h"
#include "api/pipeline.h"
#include "ir/resolve.h"
#include "kernel/nest.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  Arena arena;
  const sw_graph *description;
  int rank;
  Error error;
} Job;

static json_t *kernel_json(Arena *arena, const Graph *graph, const Program *program,
                           const Kernel *kernel) {
  const KernelSummary summary = describe_kernel(arena, graph, program, kernel);
  json_t *buffers = json_array(), *nests = json_array(), *lines = json_array();
  EACH (buffer, kernel->buffers) json_array_append_new(buffers, json_integer(*buffer));
  EACH (line, summary.schedules) json_array_append_new(lines, json_string(*line));
  EACH (line, summary.accesses) json_array_append_new(lines, json_string(*line));
  EACH (nest, kernel->nests) {
    json_t *features = json_array();
    for (int at = 0; at < COST_FEATURES; at++)
      json_array_append_new(features, json_real((*nest)->features[at]));
    json_array_append_new(nests, features);
  }
  return json_pack("{ss si sI sb so so so sI sf}", "name", kernel->name, "threads", kernel->threads,
                   "blocks", (json_int_t)kernel->blocks, "status", kernel->checks_indices,
                   "buffers", buffers, "features", nests, "schedule", lines, "bytes",
                   (json_int_t)summary.bytes_read + summary.bytes_written, "predicted_us",
                   summary.cost.microseconds);
}

static sw_status print_rank(void *context) {
  Job *job = context;
  Graph graph;
  Compilation compilation;
  const LowerOptions options = {.blas = true, .rank = job->rank};
  TRY(graph_resolve(&job->arena, graph_description(job->description), NULL, &graph, &job->error));
  TRY(pipeline_compile(&job->arena, &graph, &options, &compilation, &job->error));
  const Program *program = &compilation.program;
  json_t *buffers = json_array(), *kernels = json_array();
  EACH (buffer, program->buffers)
    json_array_append_new(buffers, json_pack("{ss sI sb sb}", "dtype", dtype_name(buffer->dtype),
                                             "elements", (json_int_t)buffer->extent, "input",
                                             buffer->kind == BUFFER_INPUT, "output",
                                             buffer->kind == BUFFER_OUTPUT));
  EACH (step, program->steps)
    if (step->kind == STEP_KERNEL)
      json_array_append_new(kernels, kernel_json(&job->arena, &graph, program, &step->kernel));
  json_t *line = json_pack("{si so so ss}", "rank", job->rank, "buffers", buffers, "kernels",
                           kernels, "source", compilation.source);
  json_dumpf(line, stdout, JSON_COMPACT);
  json_decref(line);
  return putchar('\n') == EOF ? fail(&job->error, SW_ENVIRONMENT, "cannot write") : SW_OK;
}

int main(int count, char **arguments) {
  sw_graph *graph = NULL;
  sw_error *error = NULL;
  if (count < 3 || sw_graph_load(arguments[1], &graph, &error) != SW_OK) {
    (void)fprintf(stderr, "%s\n",
                  error ? sw_error_message(error) : "usage: schedules GRAPH RANK...");
    sw_error_free(error);
    return 2;
  }
  sw_status status = SW_OK;
  for (int at = 2; at < count && status == SW_OK; at++) {
    Job job = {.description = graph, .rank = (int)strtol(arguments[at], NULL, 10)};
    status = arena_guard(&job.arena, print_rank, &job, &job.error);
    if (status != SW_OK) (void)fprintf(stderr, "%s: %s\n", arguments[1], job.error.message);
    arena_free(&job.arena);
  }
  sw_graph_free(graph);
  return status != SW_OK;
}
