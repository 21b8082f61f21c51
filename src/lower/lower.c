// Graph -> Body -> Schedule -> Nest. Each pass returns the next level, and changes nothing that it
// was given.
#include "lower/lower.h"

#include "lower/fuse/fuse.h"
#include "lower/schedule/build.h"
#include "lower/schedule/schedule.h"
#include "lower/steps.h"

static sw_status add_nest(const Setting *setting, const Body *body, Jobs *jobs, Error *error) {
  const Problem problem = analyse(setting, body);
  Schedule schedule;
  if (!choose_schedule(&problem, &schedule)) {
    const Node *node = &setting->graph->nodes.items[body->stores.items->node];
    return fail_at(error, SW_LIMIT, node->name, node->position,
                   "computing '%s' would take more than 2^31 blocks", node->name);
  }
  PUSH(setting->arena, *jobs, (Job){.nest = build_nest(&problem, &schedule)});
  return SW_OK;
}

// The schedule of a reduction's first pass decides how many partial results there are. So their
// buffer gets its size only now, and the second pass its body.
static const Body *finish_reduction(const Setting *setting, Buffer *buffers, const Task *task,
                                    const Nest *first) {
  const int index = first->body.stores.items->buffer;
  Buffer *buffer = &buffers[index];
  buffer->partials =
      nest_settings(first, nest_parts(first, PART_BLOCK) & nest_reducing_parts(first));
  buffer->extent = buffer->partials * setting->graph->nodes.items[buffer->node].storage;
  return second_pass(setting->arena, setting->graph, buffers, index, task->result);
}

sw_status lower(Arena *arena, const Graph *graph, const LowerOptions *options, Program *program,
                Error *error) {
  Fusion fusion;
  TRY(fuse(arena, graph, options, &fusion, error));

  Buffers buffers = fusion.buffers;
  buffers.items = COPY(arena, Buffer, buffers.items, buffers.capacity = buffers.count);
  const Setting setting = {arena, graph, buffers.items, *options,
                           options->target ? options->target : &h100_target};
  Jobs jobs = {0};
  EACH (task, fusion.tasks) {
    if (!task->body) {
      PUSH(arena, jobs, (Job){.product = task->product});
      continue;
    }
    TRY(add_nest(&setting, task->body, &jobs, error));
    if (!task->body->stores.items->partial) continue;
    const Nest *first = jobs.items[jobs.count - 1].nest;
    TRY(add_nest(&setting, finish_reduction(&setting, buffers.items, task, first), &jobs, error));
  }
  return plan_steps(arena, graph, &buffers, &jobs, program, error);
}
