#include "lower/jobs.h"

#include "lower/schedule/build.h"
#include "lower/schedule/schedule.h"
#include "lower/schedule/tiling.h"
#include "lower/staging.h"

#include <math.h>

// ---- The direction of a sweep ----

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

// ---- Sharing a launch ----

static bool waits_for(const Body *body, const Body *earlier) {
  EACH (store, earlier->stores)
    EACH (value, body->values)
      if (value->kind == VALUE_LOAD && value->buffer == store->buffer) return true;
  return false;
}

// Whether two tasks are bodies without reductions, of which the second need not wait for the first.
static bool may_stream_together(const Task *first, const Task *second) {
  const Body *a = first->body, *b = second->body;
  return a && b && !body_reduces(a) && !body_reduces(b) && !body_only_fills(b) && !waits_for(b, a);
}

// Small reductions can share a launch, and the second then takes the threads of the first.
static bool may_reduce_together(const Task *first, const Task *second) {
  const Body *a = first->body, *b = second->body;
  return a && b && body_reduces(a) && body_reduces(b) && !waits_for(b, a);
}

static bool has_company(const Fusion *fusion, const Task *task) {
  return (task > fusion->tasks.items && may_stream_together(task - 1, task)) ||
         (task + 1 < fusion->tasks.items + fusion->tasks.count &&
          (may_stream_together(task, task + 1) || may_reduce_together(task, task + 1)));
}

// ---- Partial results ----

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

// ---- One body after another ----

static void count_loads(const Body *body, int step, int *counts) {
  if (!body) return;
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD) counts[value->buffer] += step;
}

static int seed_of(const Recipe *recipe, int body) {
  for (int at = 0; recipe && at < MOST_RESEEDED; at++) {
    const Reseeding *own = &recipe->reseeded[at];
    if (own->seed && (own->body == body || own->body < 0)) return own->seed;
  }
  return 0;
}

// The jobs so far, and what they leave to the next.
typedef struct {
  Setting setting;
  Buffers *buffers;  // the setting's, to be written
  int *readers_left; // likewise
  Warmth *warmth;
  Jobs *jobs;
  Departing *departing;
  Error *error;
} Sequence;

typedef struct {
  Problem problem;
  Schedule schedule;
  double microseconds;
} Scheduled;

static Problem problem_of(const Sequence *sequence, const Body *body, bool in_company) {
  const Jobs *jobs = sequence->jobs;
  Problem problem = analyse(&sequence->setting, body);
  // So that neighbours can share a launch.
  if (in_company) problem.company_threads = USUAL_THREADS;
  const Nest *previous = jobs->count ? jobs->items[jobs->count - 1].nest : NULL;
  if (previous && previous->threads >= 4 * WARP && body_only_fills(body))
    problem.given_threads = previous->threads;
  if (previous && previous->blocks < SMALL_NEST_BLOCKS && previous->cluster == 1 &&
      body_reduces(body) && !waits_for(body, &previous->body))
    problem.company_threads = previous->threads;
  return problem;
}

static sw_status schedule_body(Sequence *sequence, const Body *body, bool in_company,
                               Scheduled *next) {
  const Setting *setting = &sequence->setting;
  const int number = sequence->jobs->count, seed = seed_of(setting->options.recipe, number);
  count_loads(body, -1, sequence->readers_left);
  next->problem = problem_of(sequence, body, in_company);
  next->microseconds = choose_schedule(&next->problem, number, seed, &next->schedule);
  if (!isinf(next->microseconds)) return SW_OK;
  const Node *node = &setting->graph->nodes.items[body->stores.items->node];
  return fail_at(sequence->error, SW_LIMIT, node->name, node->position,
                 "computing '%s' would take more than 2^31 blocks", node->name);
}

static void add_nest(Sequence *sequence, Scheduled *next) {
  next->schedule.backward = sweep(&next->problem, sequence->warmth);
  Nest *nest = build_nest(&next->problem, &next->schedule);
  nest->number = sequence->jobs->count;
  size_partials(sequence->setting.graph, nest, sequence->buffers->items);
  PUSH(sequence->setting.arena, *sequence->jobs, (Job){.nest = nest});
}

static sw_status add_stages(Sequence *sequence, Stages stages) {
  count_loads(stages.first, 1, sequence->readers_left);
  count_loads(stages.second, 1, sequence->readers_left);
  Scheduled next;
  TRY(schedule_body(sequence, stages.first, false, &next));
  add_nest(sequence, &next);
  TRY(schedule_body(sequence, stages.second, false, &next));
  add_nest(sequence, &next);
  return SW_OK;
}

static sw_status add_body(Sequence *sequence, const Body *body, bool in_company) {
  Scheduled next;
  TRY(schedule_body(sequence, body, in_company, &next));
  const IntVector values = values_to_stage(&next.problem);
  if (values.count && departs(sequence->departing, DEPART_STAGE,
                              staging_may_gain(&next.problem, values, next.microseconds)))
    return add_stages(sequence, choose_stages(&next.problem, values, sequence->buffers));
  add_nest(sequence, &next);
  return SW_OK;
}

sw_status schedule_jobs(Arena *arena, const Graph *graph, const LowerOptions *options,
                        const Fusion *fusion, Departing *departing, Buffers *buffers, Jobs *jobs,
                        Error *error) {
  // Staging adds at most one for each task. The setting points to them, so they must never move.
  const int room = fusion->buffers.count + fusion->tasks.count;
  *buffers = (Buffers){NEW(arena, Buffer, room), .capacity = room};
  EACH (buffer, fusion->buffers) PUSH(arena, *buffers, *buffer);
  int *readers_left = NEW(arena, int, room);
  EACH (task, fusion->tasks) count_loads(task->body, 1, readers_left);
  const Target *target = options->target ? options->target : &h100_target;
  const Setting setting = {arena, graph, buffers->items, *options, target, readers_left};
  Sequence sequence = {setting, buffers,   readers_left, NEW(arena, Warmth, room),
                       jobs,    departing, error};
  *jobs = (Jobs){0};
  EACH (task, fusion->tasks) {
    if (task->body)
      TRY(add_body(&sequence, with_partials_counted(arena, task->body, buffers->items),
                   has_company(fusion, task)));
    else
      PUSH(arena, *jobs, (Job){.product = task->product});
  }
  return SW_OK;
}
