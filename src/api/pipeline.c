#include "api/pipeline.h"

#include "codegen/codegen.h"
#include "lower/code/code.h"
#include "runtime/system.h"

// The microseconds since `*clock`, which moves on to now.
static double lap(double *clock) {
  const double start = *clock;
  *clock = system_microseconds();
  return *clock - start;
}

static sw_status report_bug(Arena *arena, Error *error) {
  const Error witness = *error;
  const char *node = arena_string(arena, witness.node);
  return fail_at(error, SW_REFUTED, node, witness.position,
                 "the verifier refuted a generated kernel, so nothing is launched. This is a bug "
                 "in Stridewise; please report it with the graph.\n%s",
                 witness.message);
}

// Graph -> Body -> Schedule -> Nest -> Code, with a proof of each of the last two.
static sw_status lower_and_prove(Arena *arena, const Graph *graph, const LowerOptions *options,
                                 Compilation *result, double *clock, Error *error) {
  result->program = (Program){0};
  TRY(lower(arena, graph, options, &result->program, error));
  result->lower_us += lap(clock);

  sw_status verdict = verify_nests(arena, graph, &result->program, &result->proofs, error);
  result->verify_us += lap(clock);
  if (verdict != SW_OK) return verdict;

  result->codes = write_code(arena, graph, &result->program, options->share_sizes);
  result->lower_us += lap(clock);

  verdict = verify_code(arena, graph, &result->program, result->codes, result->proofs, error);
  result->verify_us += lap(clock);
  return verdict;
}

sw_status pipeline_compile(Arena *arena, const Graph *graph, const LowerOptions *options,
                           Compilation *compilation, Error *error) {
  *compilation = (Compilation){0};
  LowerOptions attempt = *options;
  double clock = system_microseconds();

  for (;; attempt.effort++) {
    const sw_status verdict = lower_and_prove(arena, graph, &attempt, compilation, &clock, error);
    if (verdict == SW_OK) break;
    // A plainer schedule might pass, but would hide the bug.
    if (verdict == SW_REFUTED) return report_bug(arena, error);
    if (verdict != SW_UNPROVED || attempt.effort + 1 == EFFORT_COUNT) return verdict;
    PUSH(arena, compilation->retries, (Retry){attempt.effort, arena_string(arena, error->message)});
  }
  compilation->effort = attempt.effort;

  compilation->source = print_cuda(arena, &compilation->program, compilation->codes);
  compilation->emit_us = lap(&clock);
  return SW_OK;
}

const char *effort_name(Effort effort) {
  static const char *const names[EFFORT_COUNT] = {"tuned", "plain", "unfused"};
  return names[effort];
}
