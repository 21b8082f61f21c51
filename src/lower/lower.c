// Graph -> Body -> Schedule -> Nest. Each pass returns the next level, and changes nothing that it
// was given.
#include "lower/lower.h"

#include "lower/fuse/fuse.h"
#include "lower/schedule/build.h"
#include "lower/schedule/schedule.h"
#include "lower/schedule/tiling.h"
#include "lower/steps.h"

// Which end of a buffer the latest kernel to sweep through it has left in L2.
typedef enum { WARM_NOWHERE, WARM_AT_END, WARM_AT_START } Warmth;

// Where sizes share their kernels, the direction must not change with them.
static bool is_large(const Problem *problem, const Stream *stream) {
  const Setting *setting = &problem->setting;
  return setting->options.share_sizes ? stream->major
                                      : stream->footprint >= setting->target->cache_bytes / 8.0;
}

// Whether a kernel should run backward, so as to start on what is warm.
static bool sweep(const Problem *problem, Warmth *warmth) {
  int votes = 0;
  EACH (stream, problem->streams)
    if (!stream->store && is_large(problem, stream))
      votes += (warmth[stream->buffer] == WARM_AT_END) - (warmth[stream->buffer] == WARM_AT_START);
  EACH (stream, problem->streams)
    if (is_large(problem, stream)) warmth[stream->buffer] = votes > 0 ? WARM_AT_START : WARM_AT_END;
  return votes > 0;
}

static int seed_of(const Recipe *recipe, int body) {
  for (int at = 0; recipe && at < MOST_RESEEDED; at++) {
    const Reseeding *own = &recipe->reseeded[at];
    if (own->seed && (own->body == body || own->body < 0)) return own->seed;
  }
  return 0;
}

static bool waits_for(const Body *body, const Body *earlier) {
  EACH (store, earlier->stores)
    EACH (value, body->values)
      if (value->kind == VALUE_LOAD && value->buffer == store->buffer) return true;
  return false;
}

// Whether two tasks are bodies without reductions, of which the second need not wait for the first.
static bool may_stream_together(const Task *first, const Task *second) {
  const Body *a = first->body, *b = second->body;
  return a && b && !(a->whole | a->partial | b->whole | b->partial) && !body_only_fills(b) &&
         !waits_for(b, a);
}

// Small reductions can share a launch, and the second then takes the threads of the first.
static bool may_reduce_together(const Task *first, const Task *second) {
  const Body *a = first->body, *b = second->body;
  return a && b && (a->whole | a->partial) && (b->whole | b->partial) && !waits_for(b, a);
}

static sw_status add_nest(const Setting *setting, const Body *body, bool has_company,
                          Warmth *warmth, Jobs *jobs, Error *error) {
  Problem problem = analyse(setting, body);
  // So that neighbours can share a launch.
  if (has_company) problem.company_threads = USUAL_THREADS;
  const Nest *previous = jobs->count ? jobs->items[jobs->count - 1].nest : NULL;
  if (previous && previous->threads >= 4 * WARP && body_only_fills(body))
    problem.given_threads = previous->threads;
  if (previous && previous->blocks < SMALL_NEST_BLOCKS && previous->cluster == 1 &&
      (body->whole | body->partial) && !waits_for(body, &previous->body))
    problem.company_threads = previous->threads;
  Schedule schedule;
  if (!choose_schedule(&problem, jobs->count, seed_of(setting->options.recipe, jobs->count),
                       &schedule)) {
    const Node *node = &setting->graph->nodes.items[body->stores.items->node];
    return fail_at(error, SW_LIMIT, node->name, node->position,
                   "computing '%s' would take more than 2^31 blocks", node->name);
  }
  schedule.backward = sweep(&problem, warmth);
  Nest *nest = build_nest(&problem, &schedule);
  nest->number = jobs->count;
  PUSH(setting->arena, *jobs, (Job){.nest = nest});
  return SW_OK;
}

// The schedule of a first pass decides how many partial results there are.
static void size_partials(const Graph *graph, const Nest *nest, Buffer *buffers) {
  const Mask blocks = nest_parts(nest, PART_BLOCK) & nest_parts_over(nest, nest->body.partial);
  EACH (store, nest->body.stores) {
    if (!store_is_partial(&nest->body, store)) continue;
    Buffer *buffer = &buffers[store->buffer];
    buffer->partials = nest_settings(nest, blocks);
    buffer->extent = buffer->partials * graph->nodes.items[buffer->node].storage;
  }
}

// If the body is a second pass, a copy whose terms are as many as the partial results.
static const Body *with_partials_counted(Arena *arena, const Body *body, const Buffer *buffers) {
  EACH (value, body->values) {
    if (value->kind != VALUE_LOAD || !buffers[value->buffer].partials) continue;
    Body *counted = COPY(arena, Body, body, 1);
    counted->atoms.items = COPY(arena, Atom, body->atoms.items, body->atoms.capacity);
    Atom *digit = &counted->atoms.items[next_bit(body->whole, 0)];
    digit->size = buffers[value->buffer].partials;
    digit->facts.top = digit->size - 1;
    return counted;
  }
  return body;
}

static void count_loads(const Body *body, int step, int *counts) {
  if (!body) return;
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD) counts[value->buffer] += step;
}

static sw_status lower_with(Arena *arena, const Graph *graph, const LowerOptions *options,
                            unsigned departures, Program *program, Error *error) {
  Fusion fusion;
  TRY(fuse(arena, graph, options, departures, &fusion, error));

  Buffers buffers = fusion.buffers;
  buffers.items = COPY(arena, Buffer, buffers.items, buffers.capacity = buffers.count);
  int *readers_left = NEW(arena, int, buffers.count);
  EACH (task, fusion.tasks) count_loads(task->body, 1, readers_left);
  const Setting setting = {
      arena,       graph, buffers.items, *options, options->target ? options->target : &h100_target,
      readers_left};
  Jobs jobs = {0};
  Warmth *warmth = NEW(arena, Warmth, buffers.count);
  EACH (task, fusion.tasks) {
    if (!task->body) {
      PUSH(arena, jobs, (Job){.product = task->product});
      continue;
    }
    count_loads(task->body, -1, readers_left);
    const bool has_company =
        (task > fusion.tasks.items && may_stream_together(task - 1, task)) ||
        (task + 1 < fusion.tasks.items + fusion.tasks.count &&
         (may_stream_together(task, task + 1) || may_reduce_together(task, task + 1)));
    TRY(add_nest(&setting, with_partials_counted(arena, task->body, buffers.items), has_company,
                 warmth, &jobs, error));
    size_partials(graph, jobs.items[jobs.count - 1].nest, buffers.items);
  }
  TRY(plan_steps(arena, graph, &buffers, &jobs, program, error));
  program->departures = departures;
  program->doubts = fusion.doubts;
  return SW_OK;
}

// Lowers with these departures, and keeps that program if the cost model prefers it.
static void try_departures(Arena *arena, const Graph *graph, const LowerOptions *options,
                           unsigned departures, Program *program) {
  const Arena before = *arena;
  Program other;
  Error ignored; // the program so far stands
  if (lower_with(arena, graph, options, departures, &other, &ignored) == SW_OK &&
      program_microseconds(&other) < program_microseconds(program)) {
    other.doubts |= program->doubts;
    *program = other;
  } else {
    arena_rewind(arena, &before);
  }
}

// Each doubt is settled once, for the whole graph, so that the time stays linear in its size.
sw_status lower(Arena *arena, const Graph *graph, const LowerOptions *options, Program *program,
                Error *error) {
  const bool full = options->effort == EFFORT_FULL;
  const unsigned asked = options->recipe ? options->recipe->departures : options->departures;
  TRY(lower_with(arena, graph, options, full ? asked : 0, program, error));
  if (!full || options->recipe || options->departures) return SW_OK;
  const unsigned first_doubts = program->doubts;
  for (unsigned departure = 1; departure & EVERY_DEPARTURE; departure *= 2) {
    const unsigned taken = program->departures;
    if (program->doubts & departure)
      try_departures(arena, graph, options, taken | departure, program);
    // Those taken so far may have shut out one that gains more.
    if (taken && first_doubts & departure)
      try_departures(arena, graph, options, departure, program);
  }
  return SW_OK;
}
