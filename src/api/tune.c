#include "api/tune.h"

#include "base/table.h"
#include "runtime/cuda/vendor.h"
#include "runtime/rehearsal.h"

enum {
  MOST_TIMED = 32, // schedules of one body
  MOST_SEEDS = 192 // that are tried to find so many
};
// A schedule that the model thinks this much slower is not worth its compile.
static const double hopeless = 1.3;
// A later program must be faster by more than the noise of the timing.
static const double margin = 0.995;

typedef struct {
  Arena *arena;
  const Specialization *special;
  LowerOptions options;
  Rehearsal rehearsal;
  Table timed; // the texts of the programs
  Recipe best;
  double best_microseconds;
  Compilation *compilation; // the model's choice
  Error *error;
} Tuner;

static sw_status compile(const Tuner *tuner, Arena *arena, const Recipe *recipe,
                         Compilation *result) {
  LowerOptions options = tuner->options;
  options.recipe = recipe;
  return pipeline_compile(arena, &tuner->special->graph, &options, result, tuner->error);
}

// The body with this number, or NULL.
static const Nest *nest_of(const Program *program, int body) {
  EACH (step, program->steps)
    EACH (nest, step->kernel.nests)
      if ((*nest)->number == body) return *nest;
  return NULL;
}

// Times a program unless it has been timed, and keeps its recipe if it is the fastest so far.
static sw_status time_program(Tuner *tuner, const Recipe *recipe, const Compilation *compilation) {
  const CacheKey text = cache_key("", compilation->source.text);
  if (table_find(&tuner->timed, &text, sizeof text) >= 0) return SW_OK;
  table_set(tuner->arena, &tuner->timed, &text, sizeof text, 0);
  const LoadRequest load = {&tuner->special->graph, &compilation->program, &compilation->source,
                            tuner->special->argument_of};
  double microseconds;
  TRY(rehearsal_time(&tuner->rehearsal, &load, &microseconds, tuner->error));
  if (tuner->timed.count == 1 || microseconds < margin * tuner->best_microseconds) {
    tuner->best = *recipe;
    tuner->best_microseconds = microseconds;
  }
  return SW_OK;
}

static sw_status try_departures(Tuner *tuner, Arena *scratch) {
  for (unsigned departure = 1; departure & EVERY_DEPARTURE; departure *= 2) {
    if (!(tuner->compilation->program.doubts & departure)) continue;
    const Recipe recipe = {.departures = tuner->best.departures ^ departure};
    Compilation other;
    arena_reset(scratch);
    const sw_status status = compile(tuner, scratch, &recipe, &other);
    if (status == SW_LIMIT) continue; // no launch can take this fusion
    TRY(status);
    TRY(time_program(tuner, &recipe, &other));
  }
  return SW_OK;
}

// Times other schedules of one body, which takes the recipe's entry `place`.
static sw_status try_schedules(Tuner *tuner, Arena *scratch, int place, const Nest *nest) {
  const size_t before = tuner->timed.count;
  for (int seed = 1; seed <= MOST_SEEDS && tuner->timed.count - before < MOST_TIMED; seed++) {
    Recipe recipe = tuner->best;
    recipe.reseeded[place] = (Reseeding){nest->number, seed};
    Compilation other;
    arena_reset(scratch);
    TRY(compile(tuner, scratch, &recipe, &other));
    const Nest *changed = nest_of(&other.program, nest->number);
    if (changed && changed->cost.microseconds < hopeless * nest->cost.microseconds)
      TRY(time_program(tuner, &recipe, &other));
  }
  return SW_OK;
}

// The longest body that is shorter than `above`, or as long and later. NULL if none is left that
// takes a twentieth of the time.
static const Nest *next_longest(const Program *program, const Nest *above) {
  const Nest *longest = NULL;
  double total = 0;
  EACH (step, program->steps)
    EACH (each, step->kernel.nests) {
      const Nest *nest = *each;
      const double own = nest->cost.microseconds;
      total += own;
      if (above && (own > above->cost.microseconds ||
                    (own == above->cost.microseconds && nest->number <= above->number)))
        continue;
      if (!longest || own > longest->cost.microseconds) longest = nest;
    }
  return longest && (!above || 20 * longest->cost.microseconds >= total) ? longest : NULL;
}

typedef struct {
  Tuner *tuner;
  Arena scratch;
} Search;

static sw_status search(void *context) {
  Search *job = context;
  Tuner *tuner = job->tuner;
  const Recipe own = {.departures = tuner->compilation->program.departures};
  TRY(rehearsal_start(&tuner->rehearsal, &tuner->special->graph, &tuner->compilation->program,
                      tuner->special->argument_of, tuner->error));
  TRY(time_program(tuner, &own, tuner->compilation));
  TRY(try_departures(tuner, &job->scratch));
  Compilation fused;
  TRY(compile(tuner, tuner->arena, &tuner->best, &fused));
  const Nest *nest = NULL;
  for (int place = 0; place < MOST_RESEEDED && (nest = next_longest(&fused.program, nest)); place++)
    TRY(try_schedules(tuner, &job->scratch, place, nest));
  return SW_OK;
}

// The model's own kernels stand for the graph, its layouts and the model itself.
static CacheKey key_of(const Tuner *tuner, sw_device device) {
  const Target *target = tuner->options.target ? tuner->options.target : &h100_target;
  const char *card = arena_printf(
      tuner->arena, "recipe %s: device %d, %d x %.0f MHz, %d bytes of L2, %.0f bytes a microsecond",
      STRIDEWISE_VERSION, (int)device.kind, target->multiprocessors, target->megahertz,
      target->cache_bytes, target->copy_bytes_a_microsecond);
  return cache_key(card, tuner->compilation->source.text);
}

sw_status tune(Arena *arena, const Specialization *special, sw_device device,
               const LowerOptions *options, Compilation *compilation, Error *error) {
  Tuner *tuner = NEW(arena, Tuner, 1);
  *tuner = (Tuner){arena,
                   special,
                   *options,
                   {.arena = arena, .device = device, .signature = &special->signature},
                   .compilation = compilation,
                   .error = error};
  if (!next_longest(&compilation->program, NULL)) return SW_OK;
  const CacheKey key = key_of(tuner, device);
  Text stored = {.arena = arena};
  if (disk_cache_find(key, &stored) && stored.length == sizeof(Recipe)) {
    memcpy(&tuner->best, stored.bytes, sizeof(Recipe));
  } else {
    // The guard is here so that the scratch memory is freed however this ends.
    Search *job = NEW(arena, Search, 1);
    *job = (Search){tuner, {.guardian = arena}};
    const sw_status status = arena_guard(arena, search, job, error);
    arena_free(&job->scratch);
    rehearsal_end(&tuner->rehearsal);
    TRY(status);
    disk_cache_store(key, &(Text){.bytes = (char *)&tuner->best, .length = sizeof(Recipe)});
  }
  return compile(tuner, arena, &tuner->best, compilation);
}
