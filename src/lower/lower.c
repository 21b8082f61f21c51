// Graph -> Body -> Schedule -> Nest. Each pass returns the next level, and changes nothing that it
// was given.
#include "lower/lower.h"

#include "lower/jobs.h"

static sw_status lower_with(Arena *arena, const Graph *graph, const LowerOptions *options,
                            unsigned departures, Program *program, Error *error) {
  Departing departing = {departures, .everywhere = options->departures};
  Fusion fusion;
  Buffers buffers;
  Jobs jobs;
  TRY(fuse(arena, graph, options, &departing, &fusion, error));
  TRY(schedule_jobs(arena, graph, options, &fusion, &departing, &buffers, &jobs, error));
  TRY(plan_steps(arena, graph, &buffers, &jobs, program, error));
  program->departures = departures;
  program->doubts = departing.doubts;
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
