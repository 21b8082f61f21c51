// compile GRAPH
// Does what preparing a plan for an H100 does, short of loading the code, so it needs no GPU.
// bench/scaling.py times it.
#include "api/graph.h"
#include "api/pipeline.h"
#include "ir/ops/resolve.h"
#include "runtime/cuda/batches.h"

#include <stdio.h>

typedef struct {
  Arena arena;
  sw_graph *description;
  Error error;
} Job;

static sw_status compile(void *context) {
  Job *job = context;
  Graph graph;
  Compilation compilation;
  TRY(graph_resolve(&job->arena, graph_description(job->description), NULL, &graph, &job->error));
  TRY(pipeline_compile(&job->arena, &graph, &(LowerOptions){.blas = true}, &compilation,
                       &job->error));
  EACH (unit, compilation.source.units)
    TRY(compile_batches(&job->arena, unit, 90, IMAGE_CUBIN, &(Batches){0}, &job->error));
  return SW_OK;
}

int main(int count, char **arguments) {
  Job job = {0};
  sw_error *error = NULL;
  if (count != 2 || sw_graph_load(arguments[1], &job.description, &error) != SW_OK) {
    (void)fprintf(stderr, "%s\n", error ? sw_error_message(error) : "usage: compile GRAPH");
    sw_error_free(error);
    return 2;
  }
  const sw_status status = arena_guard(&job.arena, compile, &job, &job.error);
  if (status != SW_OK) (void)fprintf(stderr, "%s: %s\n", arguments[1], job.error.message);
  arena_free(&job.arena);
  sw_graph_free(job.description);
  return status != SW_OK;
}
