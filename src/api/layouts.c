// sw_graph_choose_layouts.
#include "api/error.h"
#include "api/graph_handle.h"
#include "ir/read/write.h"
#include "lower/layout/apply.h"

typedef struct {
  const sw_graph *graph;
  sw_graph *chosen;
  const sw_choice **choices;
  Arena scratch;
  Error error;
} Job;

static sw_choice *show_choice(Arena *arena, const sw_value *value, const LayoutChoice *choice) {
  static const char *const roles[] = {[ROLE_VIEW] = "view",
                                      [ROLE_PINNED] = "pinned",
                                      [ROLE_STORED] = "stored",
                                      [ROLE_FUSED] = "fused"};
  const Layout *layout = &choice->layout;
  const sw_choice shown = {arena_string(arena, value->name),
                           roles[choice->role],
                           {value->layout.dtype, layout->rank,
                            COPY(arena, int64_t, layout->shape, layout->rank),
                            COPY(arena, int64_t, layout->strides, layout->rank), layout->offset},
                           choice->variant,
                           choice->saved_bytes};
  return COPY(arena, sw_choice, &shown, 1);
}

static sw_status choose(void *context) {
  Job *job = context;
  Arena *scratch = &job->scratch, *kept = &job->chosen->arena;
  const Description *description = &job->graph->description;
  const Inferred *inferred = &job->graph->inferred;
  LayoutChoice *choices = choose_layouts(scratch, description, &inferred->resolver);
  Description result;
  Resolver layouts;
  TRY(apply_layouts(scratch, description, inferred->sizes.items, choices, &result, &layouts,
                    &job->error));

  job->choices = NEW(kept, const sw_choice *, description->entries.count);
  for (int entry = 0; entry < description->entries.count; entry++) {
    const sw_value *value = inferred->entries.items[entry];
    const int place = table_find(&result.entry_names, value->name, strlen(value->name));
    if (choices[entry].role == ROLE_VIEW)
      choices[entry].layout = layouts.graph.nodes.items[layouts.values.items[place]].layout;
    job->choices[entry] = show_choice(kept, value, &choices[entry]);
  }
  // By way of its text, the new graph gets its `expect`s and borrows nothing from the old.
  Text text = {.arena = scratch};
  description_write(&text, &result, &layouts);
  return description_read(kept, text_string(&text), text.length, &job->chosen->description,
                          &job->error);
}

sw_status sw_graph_choose_layouts(const sw_graph *graph, sw_graph **chosen,
                                  const sw_choice *const **choices, int *count, sw_error **error) {
  if (chosen) *chosen = NULL;
  if (choices) *choices = NULL;
  if (count) *count = 0;
  if (!graph || !chosen)
    return error_export_misuse(error,
                               "sw_graph_choose_layouts needs a graph and a place for the new one");
  Job job = {.graph = graph};
  sw_status status = inferred_update_shared(graph, &job.error);
  if (status != SW_OK) return error_export(status, &job.error, error);
  TRY(sw_graph_create(&job.chosen, error));
  job.scratch.guardian = &job.chosen->arena;
  status = arena_guard(&job.chosen->arena, choose, &job, &job.error);
  arena_free(&job.scratch);
  if (status != SW_OK) {
    sw_graph_free(job.chosen);
    return error_export(status, &job.error, error);
  }
  *chosen = job.chosen;
  if (choices) *choices = job.choices;
  if (count) *count = graph->description.entries.count;
  return SW_OK;
}
