#include "lower/schedule/schedule.h"

#include "base/table.h"
#include "lower/schedule/cost.h"
#include "lower/schedule/review.h"
#include "lower/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Of a first pass: what one block of the second can still add up accurately.
enum { MAX_PARTIALS = 1 << 20 };

typedef struct {
  Splitting splitting;
  Route routes[MAX_IN_SHARED]; // of Search.movable
  double microseconds;
  int arrival;
} Choice;

typedef struct {
  const Problem *problem;
  const Precedent *precedent;                // if not NULL, only candidates that follow it count
  int movable[MAX_IN_SHARED], movable_count; // streams that may wait in either place
  Table seen[2];                             // the tilings without resident tiles, and those with
  Choice best;
  int arrivals;
  VECTOR(Choice) ranked; // kept only when the caller wants other than the best
  Finalist *finalists;   // or NULL
} Search;

static void find_movable(Search *search) {
  const Problem *problem = search->problem;
  if (problem->setting.options.effort != EFFORT_FULL) return;
  for (int index = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    // A small operand matters as much as a large one if every point reads another element of it.
    const bool along_rows = has(stream->loops, problem->streams.items->order[0]);
    if (stream->twins && (stream->major || (along_rows && stream->footprint > 1 << 16)) &&
        search->movable_count < MAX_IN_SHARED)
      search->movable[search->movable_count++] = index;
  }
}

static int by_time(const void *a, const void *b) {
  const Choice *first = a, *second = b;
  if (first->microseconds != second->microseconds)
    return first->microseconds < second->microseconds ? -1 : 1;
  return first->arrival - second->arrival;
}

// Leaves the fastest choices, in order, as far as the one that the caller wants.
static void rank(Search *search) {
  qsort(search->ranked.items, (size_t)search->ranked.count, sizeof(Choice), by_time);
  search->ranked.count =
      (int)minimum(search->ranked.count, search->problem->setting.options.choice + 1);
}

static Schedule schedule_of(const Search *search, const Choice *choice) {
  Schedule schedule = {.splitting = choice->splitting};
  for (int option = 0; option < search->movable_count; option++)
    if (choice->routes[option] != ROUTE_REGISTERS)
      schedule.in_shared[schedule.in_shared_count++] =
          (Routing){search->movable[option], choice->routes[option]};
  return schedule;
}

static void keep(Search *search, Choice choice) {
  const LowerOptions *options = &search->problem->setting.options;
  if (isinf(choice.microseconds)) return;
  choice.arrival = search->arrivals++;
  if (options->choice) PUSH(search->problem->setting.arena, search->ranked, choice);
  if (search->ranked.count / 2 > options->choice) rank(search);
  if (search->finalists) {
    const Schedule schedule = schedule_of(search, &choice);
    enter_finalist(search->problem, search->finalists, &schedule, choice.microseconds);
  }
  // Plans that share a kernel must agree on a schedule, so there a later one has to be clearly
  // better.
  if (choice.microseconds * (options->share_sizes ? 1.04 : 1) < search->best.microseconds)
    search->best = choice;
}

static bool seen_before(Search *search, const Tiling *tiling) {
  Arena *arena = search->problem->setting.arena;
  const size_t length = (size_t)tiling->count * sizeof(TilingPart);
  if (tiling->flat) return false;
  Table *seen = &search->seen[tiling->resident];
  if (table_find(seen, tiling->parts, length) >= 0) return true;
  table_set(arena, seen, tiling->parts, length, 0);
  return false;
}

// One tiling, and what each movable stream's window would ask for on each route.
typedef struct {
  Search *search;
  const Splitting *splitting;
  double rival;
  Tiling tiling;
  Traffic traffic[MAX_IN_SHARED + 1];
  Demand windows[MAX_IN_SHARED][ROUTE_COUNT];
  Mask possible[MAX_IN_SHARED]; // the routes that each may take
  Route routes[MAX_IN_SHARED];
} Trial;

// Whether a route could mend what the plain tile suffers from.
static bool may_gain(Route route, const Placement *tile, const Demand *demand) {
  if (route == ROUTE_CACHED_TILE) return tile_splits_requests(demand);
  return demand->shared_passes > demand->least_passes || (tile->skewed && tile->rows);
}

static void place_every_way(Trial *trial, int option) {
  const Problem *problem = trial->search->problem;
  const Stream *stream = &problem->streams.items[trial->search->movable[option]];
  Demand *windows = trial->windows[option];
  Placement placements[ROUTE_COUNT];
  Mask possible = 0;
  const bool resides = stream_resides(stream, &trial->tiling);
  for (Route route = resides ? ROUTE_TILE : ROUTE_REGISTERS; route < ROUTE_COUNT; route++) {
    if (route > ROUTE_TILE && has(possible, ROUTE_TILE) &&
        !may_gain(route, &placements[ROUTE_TILE], &windows[ROUTE_TILE]))
      continue;
    if (!place_stream(problem, stream, &trial->tiling, route, &placements[route])) continue;
    windows[route] =
        window_demand(stream, &trial->tiling, &trial->traffic[option], &placements[route]);
    possible |= bit((int)route);
  }
  trial->possible[option] = possible;
}

// Whether a schedule that takes this long, with some of its windows still to add, is of no use.
static bool is_beaten(const Trial *trial, double microseconds) {
  const Search *search = trial->search;
  return !search->problem->setting.options.choice && microseconds >= search->best.microseconds &&
         microseconds >= trial->rival;
}

// Whether the tiling needs a launch that another would have shared.
static bool loses_company(const Problem *problem, const Tiling *tiling) {
  const bool can_share = reducing_loops(problem)
                             ? tiling->blocks < SMALL_NEST_BLOCKS && tiling->cluster == 1
                             : tiling->flat;
  return problem->company_threads && !(can_share && tiling->threads == problem->company_threads);
}

// Tries every route for each of the first `left` movable streams, and gives the least time.
static double place_streams(Trial *trial, int left, Demand *demand) {
  Search *search = trial->search;
  const double microseconds = predict(search->problem, &trial->tiling, demand);
  if (left && is_beaten(trial, microseconds)) return INFINITY;
  if (!left) {
    Choice choice = {*trial->splitting, .microseconds = microseconds};
    if (loses_company(search->problem, &trial->tiling)) choice.microseconds += LAUNCH_MICROSECONDS;
    memcpy(choice.routes, trial->routes, sizeof choice.routes);
    keep(search, choice);
    return microseconds;
  }
  const int option = left - 1;
  double least = INFINITY;
  EACH_BIT (route, trial->possible[option]) {
    Demand total = *demand;
    demand_add(&total, &trial->windows[option][route]);
    trial->routes[option] = (Route)route;
    least = fmin(least, place_streams(trial, option, &total));
  }
  return least;
}

static double consider(void *context, const Splitting *splitting, double rival) {
  Search *search = context;
  const Problem *problem = search->problem;
  if (search->precedent &&
      splitting_fingerprint(splitting, problem->loop_count) != search->precedent->fingerprint)
    return INFINITY;
  Trial trial; // too large to clear for every candidate
  trial.search = search;
  trial.splitting = splitting;
  trial.rival = rival;
  memset(trial.routes, 0, sizeof trial.routes);
  Tiling *tiling = &trial.tiling;
  if (!tiling_of(problem, splitting, tiling) || seen_before(search, tiling)) return INFINITY;
  if (tiling_settings(tiling, tiling_partial_parts(problem, tiling)) > MAX_PARTIALS)
    return INFINITY;

  Demand fixed = tiling_demand(problem, tiling);
  for (int index = 0, option = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    if (!stream->twins) continue;
    const bool optional = option < search->movable_count && search->movable[option] == index;
    Traffic *own = &trial.traffic[optional ? option++ : MAX_IN_SHARED];
    find_traffic(problem, stream, tiling, own);
    demand_add(&fixed, &own->demand);
    if (optional) continue;
    if (stream_resides(stream, tiling)) return INFINITY;
    Placement placement;
    (void)place_stream(problem, stream, tiling, ROUTE_REGISTERS, &placement);
    const Demand direct = window_demand(stream, tiling, own, &placement);
    demand_add(&fixed, &direct);
  }
  // What every route asks for is counted at once, so that a hopeless tiling is soon given up.
  for (int option = 0; option < search->movable_count; option++) {
    if (is_beaten(&trial, predict(problem, tiling, &fixed))) return INFINITY;
    place_every_way(&trial, option);
    if (!trial.possible[option]) return INFINITY;
    demand_add_common(&fixed, trial.windows[option], trial.possible[option]);
  }
  return place_streams(&trial, search->movable_count, &fixed);
}

// Gives the schedule's predicted microseconds, which are infinite if there is none.
static double find_choice(const Problem *problem, const Precedent *precedent, Schedule *schedule) {
  Search search = {.problem = problem, .precedent = precedent, .best.microseconds = INFINITY};
  const Arena before = *problem->setting.arena;
  search.finalists = new_finalists(problem);
  find_movable(&search);
  propose_splittings(problem, consider, &search);
  if (search.ranked.count) {
    rank(&search);
    search.best = search.ranked.items[problem->setting.options.choice % search.ranked.count];
  }
  Finalist winner = {schedule_of(&search, &search.best), search.best.microseconds};
  if (search.finalists) winner = review(problem, search.finalists, winner);
  arena_rewind(problem->setting.arena, &before);
  *schedule = winner.schedule;
  return winner.microseconds;
}

static bool is_nearly(double microseconds, double best) { return microseconds <= 1.15 * best + 1; }

// The oldest precedent that is good enough, so that the program's other nests meet the same company
// as before. That takes no search to tell if it was chosen for nearly this size, or comes near the
// memory's own limit.
static double find_familiar(const Problem *problem, int body, Schedule *schedule) {
  double bytes = 0, best = NAN;
  EACH (stream, problem->streams) bytes += stream->footprint;
  EACH (precedent, problem->setting.options.precedents) {
    if (precedent->body != body) continue;
    Schedule familiar;
    const double microseconds = find_choice(problem, precedent, &familiar);
    if (isinf(microseconds)) continue;
    if (fabs(log2(problem->points / precedent->points)) > 1 &&
        !is_nearly(microseconds, bytes / problem->setting.target->copy_bytes_a_microsecond)) {
      if (isnan(best)) best = find_choice(problem, NULL, schedule);
      if (!is_nearly(microseconds, best)) continue;
    }
    *schedule = familiar;
    return microseconds;
  }
  return isnan(best) ? find_choice(problem, NULL, schedule) : best;
}

// The schedules that win under nearby weights differ from one another more than the runners-up do,
// and are those that the model may be wrong about.
static void disturb_weights(int seed, double *scales) {
  unsigned short dice[3] = {0x330e, (unsigned short)(40503U * (unsigned)seed),
                            (unsigned short)seed};
  const double spread = 0.5 * sqrt(fmin(fabs((double)seed), 144));
  for (int feature = 0; feature < COST_FEATURES; feature++) {
    const double up = erand48(dice);
    scales[feature] = exp(spread * (up - erand48(dice)));
  }
}

double choose_schedule(const Problem *problem, int body, int seed, Schedule *schedule) {
  Problem weighted = *problem;
  double scales[COST_FEATURES];
  if (seed) disturb_weights(seed, scales);
  weighted.scales = seed ? scales : NULL;
  if (problem->setting.options.recipe) weighted.setting.options.precedents.count = 0;
  const double microseconds = find_familiar(&weighted, body, schedule);
  if (!isinf(microseconds)) return microseconds;
  // Every thorough candidate would spill. A plain one unrolls nothing, so it cannot.
  Problem plain = *problem;
  plain.setting.options.effort = EFFORT_PLAIN;
  return find_choice(&plain, NULL, schedule);
}
