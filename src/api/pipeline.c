#include "api/pipeline.h"

#include "codegen/codegen.h"

#include <time.h>

// The microseconds since `*clock`, which moves on to now.
static double lap(struct timespec *clock) {
  const struct timespec start = *clock;
  clock_gettime(CLOCK_MONOTONIC, clock);
  return (double)(clock->tv_sec - start.tv_sec) * 1e6 +
         (double)(clock->tv_nsec - start.tv_nsec) / 1e3;
}

static sw_status report_bug(Arena *arena, Error *error) {
  const Error witness = *error;
  const char *node = arena_string(arena, witness.node);
  return fail_at(error, SW_REFUTED, node, witness.position,
                 "the verifier refuted a generated kernel, so nothing is launched. This is a bug "
                 "in Stridewise; please report it with the graph.\n%s",
                 witness.message);
}

sw_status pipeline_compile(Arena *arena, const Graph *graph, const LowerOptions *options,
                           Compilation *compilation, Error *error) {
  *compilation = (Compilation){0};
  Program *program = &compilation->program;
  LowerOptions attempt = *options;
  struct timespec clock;
  clock_gettime(CLOCK_MONOTONIC, &clock);

  for (;; attempt.effort++) {
    *program = (Program){0};
    TRY(lower(arena, graph, &attempt, program, error));
    compilation->lower_us += lap(&clock);

    const sw_status verdict = verify(arena, graph, program, &compilation->proofs, error);
    compilation->verify_us += lap(&clock);
    if (verdict == SW_OK) break;
    // A plainer schedule might pass, but would hide the bug.
    if (verdict == SW_REFUTED) return report_bug(arena, error);
    if (verdict != SW_UNPROVED || attempt.effort + 1 == EFFORT_COUNT) return verdict;
    PUSH(arena, compilation->retries, (Retry){attempt.effort, arena_string(arena, error->message)});
  }
  compilation->effort = attempt.effort;

  compilation->source = codegen(arena, graph, program, options->share_sizes);
  compilation->emit_us = lap(&clock);
  return SW_OK;
}

const char *effort_name(Effort effort) {
  static const char *const names[EFFORT_COUNT] = {"tuned", "plain", "unfused"};
  return names[effort];
}
