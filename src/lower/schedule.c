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

// One tiling, and what each stageable stream's window would ask for, worked out on first use.
typedef struct {
  Search *search;
  const Sketch *sketch;
  Tiling tiling;
  Traffic traffic[MAX_STAGED + 1];
  Demand windows[2][MAX_STAGED]; // in registers; in shared memory
  Mask placed[2], possible[2];
} Trial;

static const Demand *window_of(Trial *trial, int option, bool staged) {
  const Problem *problem = trial->search->problem;
  const Stream *stream = &problem->streams.items[trial->search->stageable[option]];
  if (!has(trial->placed[staged], option)) {
    Placement placement;
    trial->placed[staged] |= bit(option);
    if (!staged)
      place_in_registers(problem, stream, &trial->tiling, &placement);
    else if (!place_in_shared(problem, stream, &trial->tiling, &placement))
      return NULL;
    trial->possible[staged] |= bit(option);
    trial->windows[staged][option] =
        window_demand(stream, &trial->tiling, &trial->traffic[option], &placement);
  }
  return has(trial->possible[staged], option) ? &trial->windows[staged][option] : NULL;
}

// Tries both places for each of the first `left` stageable streams, and gives the least time.
static double place_streams(Trial *trial, int left, Mask staged, Demand *demand) {
  Search *search = trial->search;
  const double microseconds = predict(search->problem, &trial->tiling, demand);
  if (!left) {
    keep(search, trial->sketch, staged, microseconds);
    return microseconds;
  }
  // The other windows can only add to this.
  if (!search->problem->lowering->options->rank && microseconds >= search->best.microseconds)
    return INFINITY;
  double least = INFINITY;
  for (Mask shared = 0; shared < 2; shared++) {
    const Demand *window = window_of(trial, left - 1, shared);
    if (!window) continue;
    Demand total = *demand;
    demand_add(&total, window);
    least = fmin(least, place_streams(trial, left - 1, staged | shared << (left - 1), &total));
  }
  return least;
}

static double consider(void *context, const Sketch *sketch) {
  Search *search = context;
  const Problem *problem = search->problem;
  Trial trial; // too large to clear for every candidate
  trial.search = search;
  trial.sketch = sketch;
  trial.placed[0] = trial.placed[1] = trial.possible[0] = trial.possible[1] = 0;
  Tiling *tiling = &trial.tiling;
  if (!tiling_from_sketch(problem, sketch, tiling) || seen_before(search, tiling)) return INFINITY;
  const Mask sharing = tiling->roles[PART_BLOCK] & tiling_parts(tiling, problem->reducing);
  if (tiling_settings(tiling, sharing) > MAX_SHARES) return INFINITY;

  Demand fixed = tiling_demand(problem, tiling);
  for (int index = 0, option = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    if (!stream->twins) continue;
    const bool optional = option < search->stageable_count && search->stageable[option] == index;
    Traffic *own = &trial.traffic[optional ? option++ : MAX_STAGED];
    find_traffic(problem, stream, tiling, own);
    demand_add(&fixed, &own->demand);
    if (optional) continue;
    Placement placement;
    place_in_registers(problem, stream, tiling, &placement);
    const Demand direct = window_demand(stream, tiling, own, &placement);
    demand_add(&fixed, &direct);
  }
  return place_streams(&trial, search->stageable_count, 0, &fixed);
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
