#include "cli/invocation.h"

#include <stdlib.h>
#include <string.h>

// Above the library's own limit, so that its message is the one that people see.
enum { LONGEST_GRAPH_STREAM = 64 << 20 };

#define DIM_FLAG                                                                                   \
  { "--dim", "NAME=SIZE", "override a named size", true }

const Flag dim_flags[] = {DIM_FLAG, {0}};
#define SHARE_SIZES_FLAG                                                                           \
  {                                                                                                \
    "--share-sizes", NULL, "pass outer sizes at launch, so that other sizes share the kernels",    \
        false                                                                                      \
  }

const Flag compile_flags[] = {
    DIM_FLAG,
    SHARE_SIZES_FLAG,
    {"--arch", "TARGET", "an architecture (default sm_90), or a card such as h200", false},
    {0},
};
const Flag launch_flags[] = {
    DIM_FLAG,
    SHARE_SIZES_FLAG,
    {"--tune", NULL, "time the best few schedules on scratch data, and keep the fastest", false},
    {0},
};

struct Held {
  Held *older;
  void *thing;
  void (*release)(void *);
};

bool hold(Invocation *call, void *thing, void (*release)(void *)) {
  Held *held = malloc(sizeof *held);
  if (!held) {
    release(thing);
    return refuse(&call->failure, SW_ENVIRONMENT, "out of memory");
  }
  *held = (Held){call->held, thing, release};
  call->held = held;
  return true;
}

void *allocate(Invocation *call, size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (memory) return hold(call, memory, free) ? memory : NULL;
  refuse(&call->failure, SW_ENVIRONMENT, "out of host memory: %.0f more bytes are needed",
         (double)count * (double)size);
  return NULL;
}

void release_since(Invocation *call, const Held *mark) {
  while (call->held != mark) {
    Held *held = call->held;
    call->held = held->older;
    held->release(held->thing);
    free(held);
  }
}

json_t *put(Invocation *call, json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) == 0) return value;
  call->report_incomplete = true;
  return NULL;
}

json_t *append(Invocation *call, json_t *array, json_t *value) {
  if (json_array_append_new(array, value) == 0) return value;
  call->report_incomplete = true;
  return NULL;
}

static void release_contents(void *contents) { contents_free(contents); }
static void release_graph(void *graph) { sw_graph_free(graph); }

bool hold_graph(Invocation *call, sw_graph *graph) { return hold(call, graph, release_graph); }

bool put_yaml(Invocation *call, const sw_graph *graph) {
  char *text = NULL;
  if (!CALL(call, sw_graph_to_yaml(graph, 1, &text, &call->error))) return false;
  put(call, call->report, "yaml", text_json(text));
  free(text);
  return true;
}

bool load_file(Invocation *call, const char *path, size_t most, const Contents **contents) {
  Contents *file = allocate(call, 1, sizeof *file);
  *contents = file;
  return file && hold(call, file, release_contents) &&
         contents_read(path, most, file, &call->failure);
}

static bool apply_dims(Invocation *call, sw_graph *graph) {
  int cursor = 0;
  for (const char *text; (text = arguments_next(&call->arguments, "--dim", &cursor));) {
    Setting setting;
    int64_t size = 0;
    if (!parse_setting("--dim", text, &setting, &call->failure)) return false;
    if (!parse_integer(setting.value, &size))
      return misuse(&call->failure, "--dim %s: the size is not a 64-bit integer", text);
    if (CALL(call, sw_graph_set_dim(graph, setting.name, size, &call->error))) continue;
    call->failure.usage = call->failure.status != SW_ENVIRONMENT;
    return in_context(&call->failure, "--dim %s", text);
  }
  return true;
}

bool load_graph(Invocation *call, const char *path, sw_graph **graph, double *parse_us) {
  const Contents *file = NULL;
  if (!load_file(call, path, LONGEST_GRAPH_STREAM, &file)) return false;
  const char *text = (const char *)file->bytes;
  call->source = (Source){strcmp(path, "-") == 0 ? "<stdin>" : path, text, file->size};
  const double start = seconds_now();
  if (!CALL(call, sw_graph_parse(text, file->size, graph, &call->error))) return false;
  if (parse_us) *parse_us = 1e6 * (seconds_now() - start);
  return hold_graph(call, *graph) && apply_dims(call, *graph);
}

sw_prepare_options prepare_options(const Invocation *call) {
  return (sw_prepare_options){
      .size = sizeof(sw_prepare_options),
      .share_sizes = arguments_find(&call->arguments, "--share-sizes") != NULL,
      .tune = arguments_find(&call->arguments, "--tune") != NULL,
  };
}

bool list_values(Invocation *call, const sw_graph *graph, sw_value_list list, Values *values) {
  return CALL(call, sw_graph_values(graph, list, &values->items, &values->count, &call->error));
}

json_t *value_json(const sw_value *value) {
  const sw_layout *layout = &value->layout;
  return json_pack("{s:s, s:s, s:s, s:o, s:o, s:I, s:s}", "name", value->name, "op", value->op,
                   "dtype", sw_dtype_name(layout->dtype), "shape",
                   integers_json(layout->shape, layout->rank), "strides",
                   integers_json(layout->strides, layout->rank), "offset",
                   (json_int_t)layout->offset, "base", value->base->name);
}
