// Chooses the tiling, and which streams go through shared memory, by predicted time.
#include "base/table.h"
#include "lower/build.h"
#include "lower/cost.h"

#include <math.h>
#include <stdlib.h>

enum {
  MAX_STAGED = 4,      // streams, twins aside, that may go either way
  MAX_SHARES = 1 << 20 // of a first pass: what one block of the second can still add up accurately
};

typedef struct {
  Sketch sketch;
  Mask staged; // of Search.stageable
  double microseconds;
  int arrival;
} Choice;

typedef struct {
  const Problem *problem;
  int stageable[MAX_STAGED], stageable_count;
  Table seen;
  Choice best;
  VECTOR(Choice) all; // kept only when the caller wants other than the best
} Search;

static void choose_stageable(Search *search) {
  const Problem *problem = search->problem;
  if (problem->lowering->options->effort != EFFORT_TUNED) return;
  for (int index = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    // A small operand matters as much as a large one if every point reads another element of it.
    const bool along_rows = has(stream->loops, problem->streams.items->order[0]);
    if (stream->twins && (stream->major || (along_rows && stream->footprint > 1 << 16)) &&
        search->stageable_count < MAX_STAGED)
      search->stageable[search->stageable_count++] = index;
  }
}

static void keep(Search *search, const Sketch *sketch, Mask staged, double microseconds) {
  const LowerOptions *options = search->problem->lowering->options;
  if (isinf(microseconds)) return;
  if (options->rank)
    PUSH(search->problem->lowering->arena, search->all,
         (Choice){*sketch, staged, microseconds, search->all.count});
  // Plans that share a kernel must agree on a schedule, so there a later one has to be clearly
  // better.
  if (microseconds * (options->share_sizes ? 1.04 : 1) < search->best.microseconds)
    search->best = (Choice){*sketch, staged, microseconds, 0};
}

static bool seen_before(Search *search, const Tiling *tiling) {
  Arena *arena = search->problem->lowering->arena;
  const size_t length = (size_t)tiling->count * sizeof(Share);
  if (tiling->flat) return false;
  if (table_find(&search->seen, tiling->parts, length) >= 0) return true;
  table_set(arena, &search->seen, tiling->parts, length, 0);
  return false;
}

static double consider(void *context, const Sketch *sketch) {
  Search *search = context;
  const Problem *problem = search->problem;
  Tiling tiling;
  if (!tiling_from_sketch(problem, sketch, &tiling) || seen_before(search, &tiling))
    return INFINITY;
  const Mask sharing = tiling.roles[PART_BLOCK] & tiling_parts(&tiling, problem->reducing);
  if (tiling_settings(&tiling, sharing) > MAX_SHARES) return INFINITY;

  Demand fixed = tiling_demand(problem, &tiling), options[MAX_STAGED][2];
  Traffic traffic[MAX_STAGED + 1];
  Placement placement;
  for (int index = 0, option = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    if (!stream->twins) continue;
    const bool optional = option < search->stageable_count && search->stageable[option] == index;
    Traffic *own = &traffic[optional ? option++ : MAX_STAGED];
    find_traffic(problem, stream, &tiling, own);
    demand_add(&fixed, &own->demand);
    if (optional) continue;
    place_in_registers(problem, stream, &tiling, &placement);
    const Demand direct = window_demand(stream, &tiling, own, &placement);
    demand_add(&fixed, &direct);
  }
  // The other windows can only add to this.
  if (!problem->lowering->options->rank &&
      predict(problem, &tiling, &fixed) >= search->best.microseconds)
    return INFINITY;

  Mask possible = 0;
  for (int option = 0; option < search->stageable_count; option++) {
    const Stream *stream = &problem->streams.items[search->stageable[option]];
    place_in_registers(problem, stream, &tiling, &placement);
    options[option][0] = window_demand(stream, &tiling, &traffic[option], &placement);
    if (!place_in_shared(problem, stream, &tiling, &placement)) continue;
    options[option][1] = window_demand(stream, &tiling, &traffic[option], &placement);
    possible |= bit(option);
  }
  double least = INFINITY;
  for (Mask staged = 0; staged <= possible; staged++) {
    if (staged & ~possible) continue;
    Demand total = fixed;
    for (int option = 0; option < search->stageable_count; option++)
      demand_add(&total, &options[option][has(staged, option)]);
    const double microseconds = predict(problem, &tiling, &total);
    keep(search, sketch, staged, microseconds);
    least = fmin(least, microseconds);
  }
  return least;
}

static int by_time(const void *a, const void *b) {
  const Choice *first = a, *second = b;
  if (first->microseconds != second->microseconds)
    return first->microseconds < second->microseconds ? -1 : 1;
  return first->arrival - second->arrival;
}

static void apply(const Search *search, const Choice *choice) {
  const Problem *problem = search->problem;
  Tiling tiling;
  (void)tiling_from_sketch(problem, &choice->sketch, &tiling);
  Placement *placements = NEW(problem->lowering->arena, Placement, problem->streams.count);
  Demand total = tiling_demand(problem, &tiling);
  for (int index = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    bool staged = false;
    EACH_BIT (option, choice->staged) staged |= search->stageable[option] == stream->twin;
    if (!staged || !place_in_shared(problem, stream, &tiling, &placements[index]))
      place_in_registers(problem, stream, &tiling, &placements[index]);
    if (!stream->twins) continue;
    Traffic traffic;
    find_traffic(problem, stream, &tiling, &traffic);
    const Demand demand = window_demand(stream, &tiling, &traffic, &placements[index]);
    demand_add(&total, &traffic.demand);
    demand_add(&total, &demand);
  }
  problem->nest->cost = cost_report(problem, &tiling, &total);
  for (int feature = 0; feature < COST_FEATURES; feature++)
    problem->nest->features[feature] = total.features[feature];
  build_schedule(problem, &tiling, placements, scratch_bytes(problem, &tiling));
}

bool schedule(Lowering *lowering, Nest *nest) {
  nest->loops.count = 0;
  const Problem problem = analyse(lowering, nest);
  Search search = {.problem = &problem, .best.microseconds = INFINITY};
  const Arena before = *lowering->arena;
  choose_stageable(&search);
  propose_sketches(&problem, consider, &search);
  if (isinf(search.best.microseconds) && lowering->options->effort == EFFORT_TUNED) {
    // Every tuned candidate would spill. A plain one has no lanes, so it cannot.
    LowerOptions options = *lowering->options;
    Lowering plain = *lowering;
    options.effort = EFFORT_PLAIN;
    plain.options = &options;
    return schedule(&plain, nest);
  }
  if (isinf(search.best.microseconds)) return false;
  if (search.all.count) {
    qsort(search.all.items, (size_t)search.all.count, sizeof(Choice), by_time);
    search.best = search.all.items[lowering->options->rank % search.all.count];
  }
  arena_rewind(lowering->arena, &before);
  apply(&search, &search.best);
  return true;
}
