// Making, reading and freeing graphs, and changing their sizes.
#include "api/error.h"
#include "api/graph_handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const Description *graph_description(const sw_graph *graph) { return &graph->description; }

static sw_status no_memory(size_t bytes, Error *error) {
  return fail(error, SW_ENVIRONMENT, "out of host memory: %zu more bytes are needed", bytes);
}

static sw_status create(sw_graph **graph, Error *error) {
  *graph = malloc(sizeof **graph);
  if (!*graph) return no_memory(sizeof **graph, error);
  **graph = (sw_graph){.lock = PTHREAD_MUTEX_INITIALIZER};
  return SW_OK;
}

void sw_graph_free(sw_graph *graph) {
  if (!graph) return;
  inferred_forget(&graph->inferred);
  arena_free(&graph->arena);
  pthread_mutex_destroy(&graph->lock);
  free(graph);
}

sw_status sw_graph_create(sw_graph **graph, sw_error **error) {
  if (!graph) return error_export_misuse(error, "sw_graph_create needs a place for the graph");
  Error failure;
  return error_export(create(graph, &failure), &failure, error);
}

static sw_status parse(const char *text, size_t length, sw_graph **out, Error *error) {
  TRY(create(out, error));
  sw_graph *graph = *out;
  const sw_status status =
      description_read(&graph->arena, text, length, &graph->description, error);
  if (status == SW_OK) return SW_OK;
  sw_graph_free(graph);
  *out = NULL;
  return status;
}

sw_status sw_graph_parse(const char *text, size_t length, sw_graph **graph, sw_error **error) {
  if (graph) *graph = NULL;
  if (!graph || (!text && length))
    return error_export_misuse(error, "sw_graph_parse needs text and a place for the graph");
  Error failure;
  return error_export(parse(text, length, graph, &failure), &failure, error);
}

static sw_status unreadable(const char *path, Error *error) {
  char reason[128];
  return fail(error, SW_PARSE, "cannot read %s: %s", path,
              strerror_r(errno, reason, sizeof reason));
}

// Stops one byte past the limit, since a pipe does not tell its length. The caller frees `*text`.
static sw_status read_all(int file, const char *path, char **text, size_t *length, Error *error) {
  struct stat facts;
  if (fstat(file, &facts)) return unreadable(path, error);
  if (facts.st_size > MAX_FILE_BYTES)
    return fail(error, SW_LIMIT, "a graph file may hold %d MiB", MAX_FILE_BYTES >> 20);
  for (size_t capacity = 0; *length <= MAX_FILE_BYTES;) {
    if (*length == capacity) {
      capacity = capacity ? 2 * capacity : (size_t)facts.st_size + 4096;
      if (capacity > MAX_FILE_BYTES) capacity = MAX_FILE_BYTES + 1;
      char *larger = realloc(*text, capacity);
      if (!larger) return no_memory(capacity, error);
      *text = larger;
    }
    const ssize_t got = read(file, *text + *length, capacity - *length);
    if (!got) break;
    if (got > 0)
      *length += (size_t)got;
    else if (errno != EINTR)
      return unreadable(path, error);
  }
  return SW_OK;
}

sw_status sw_graph_load(const char *path, sw_graph **graph, sw_error **error) {
  if (graph) *graph = NULL;
  if (!graph || !path)
    return error_export_misuse(error, "sw_graph_load needs a path and a place for the graph");
  Error failure;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return error_export(unreadable(path, &failure), &failure, error);
  char *text = NULL;
  size_t length = 0;
  sw_status status = read_all(file, path, &text, &length, &failure);
  close(file);
  if (status == SW_OK) status = parse(text, length, graph, &failure);
  free(text);
  return error_export(status, &failure, error);
}

sw_status sw_graph_set_dim(sw_graph *graph, const char *name, int64_t size, sw_error **error) {
  if (!graph || !name)
    return error_export_misuse(error, "sw_graph_set_dim needs a graph and a name");
  Error failure;
  int dim;
  const sw_status status = description_find_dim(&graph->description, name, &dim, &failure);
  if (status == SW_OK && graph->description.dims.items[dim].size != size) {
    graph->description.dims.items[dim].size = size;
    inferred_forget(&graph->inferred);
  }
  return error_export(status, &failure, error);
}

const char *sw_graph_input_name(const sw_graph *graph, int input) {
  if (!graph || input < 0 || input >= graph->description.inputs.count) return NULL;
  const Description *description = &graph->description;
  return description->entries.items[description->inputs.items[input]].name;
}

typedef struct {
  Arena arena;
  sw_graph *graph;
  const sw_layout *layouts;
  const char *const *kept;
  int kept_count;
  Error error;
} Fitting;

static sw_status fit_sizes(void *context) {
  Fitting *job = context;
  Description *description = &job->graph->description;
  for (int at = 0; at < description->inputs.count; at++)
    if (job->layouts[at].rank > 0 && !job->layouts[at].shape)
      return fail(&job->error, SW_INVALID_ARGUMENT, "layout %d: its shape is NULL", at);
  if (!description->dims.count) return SW_OK;
  bool *kept = NEW(&job->arena, bool, description->dims.count);
  for (int at = 0, dim; at < job->kept_count; at++) {
    if (!job->kept[at]) return fail(&job->error, SW_INVALID_ARGUMENT, "kept size %d is NULL", at);
    TRY(description_find_dim(description, job->kept[at], &dim, &job->error));
    kept[dim] = true;
  }
  int64_t *sizes = NEW(&job->arena, int64_t, description->dims.count);
  TRY(sizes_infer(&job->arena, description, job->layouts, kept, sizes, &job->error));
  for (int dim = 0; dim < description->dims.count; dim++)
    if (!kept[dim]) description->dims.items[dim].size = sizes[dim];
  inferred_forget(&job->graph->inferred);
  return SW_OK;
}

sw_status sw_graph_fit_sizes(sw_graph *graph, const sw_layout *layouts, const char *const *kept,
                             int kept_count, sw_error **error) {
  if (!graph || !is_array(layouts, graph->description.inputs.count) ||
      !is_array((const void *)kept, kept_count))
    return error_export_misuse(
        error, "sw_graph_fit_sizes needs a graph, a layout for each input, and the sizes to keep");
  Fitting job = {.graph = graph, .layouts = layouts, .kept = kept, .kept_count = kept_count};
  const sw_status status = arena_guard(&job.arena, fit_sizes, &job, &job.error);
  arena_free(&job.arena);
  return error_export(status, &job.error, error);
}
