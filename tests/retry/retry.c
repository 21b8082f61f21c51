// What the pipeline does with each verdict. This program defines the passes itself, so the linker
// leaves the real ones out.
#include "api/pipeline.h"
#include "base/text.h"
#include "codegen/codegen.h"
#include "lower/code/code.h"

#include <criterion/criterion.h>
#include <string.h>

static sw_status verdicts[EFFORT_COUNT];
static bool in_code; // the verdicts are on the code, and the nests are proved
static int lowerings, emissions;
static Arena memory;
static Compilation result;
static Error failure;

sw_status lower(Arena *arena, const Graph *graph, const LowerOptions *options, Program *program,
                Error *error) {
  (void)arena, (void)graph, (void)error;
  cr_assert(options->choice == 2 && !program->workspace_bytes);
  program->workspace_bytes = options->effort; // tells verify which attempt this is
  lowerings++;
  return SW_OK;
}

static sw_status judge(const Program *program, bool of_code, Error *error) {
  const int effort = (int)program->workspace_bytes;
  if (of_code != in_code) return SW_OK;
  return fail_at(error, verdicts[effort], "node", (Position){3, 4}, "attempt %d", effort);
}

sw_status verify_nests(Arena *arena, const Graph *graph, const Program *program, Proofs **proofs,
                       Error *error) {
  (void)arena, (void)graph, (void)proofs;
  return judge(program, false, error);
}

Code *write_code(Arena *arena, const Graph *graph, const Program *program, bool share_sizes) {
  (void)arena, (void)graph, (void)program, (void)share_sizes;
  return NULL;
}

sw_status verify_code(Arena *arena, const Graph *graph, const Program *program, const Code *codes,
                      Proofs *proofs, Error *error) {
  (void)arena, (void)graph, (void)codes, (void)proofs;
  return judge(program, true, error);
}

Source print_cuda(Arena *arena, const Program *program, const Code *codes) {
  (void)codes;
  emissions++;
  return (Source){.text = arena_printf(arena, "program %d", (int)program->workspace_bytes)};
}

static sw_status compile(Effort start, sw_status tuned, sw_status plain, sw_status unfused) {
  memcpy(verdicts, (sw_status[EFFORT_COUNT]){tuned, plain, unfused}, sizeof verdicts);
  const LowerOptions options = {.effort = start, .choice = 2};
  return pipeline_compile(&memory, &(Graph){0}, &options, &result, &failure);
}

Test(retry, an_undecided_schedule_gives_way_to_a_plainer_one) {
  cr_assert_eq(compile(EFFORT_FULL, SW_UNPROVED, SW_UNPROVED, SW_OK), SW_OK);
  cr_assert(result.effort == EFFORT_UNFUSED && result.retries.count == 2);
  cr_assert_str_eq(result.source.text, "program 2");
  cr_assert_str_eq(effort_name(result.retries.items[1].effort), "plain");
  cr_assert_str_eq(result.retries.items[0].reason, "attempt 0");
}

Test(retry, what_stays_undecided_is_not_emitted) {
  cr_assert_eq(compile(EFFORT_PLAIN, SW_OK, SW_UNPROVED, SW_UNPROVED), SW_UNPROVED);
  cr_assert(lowerings == 2 && !emissions);
}

Test(retry, a_refuted_schedule_is_a_bug_and_is_not_retried) {
  cr_assert_eq(compile(EFFORT_FULL, SW_REFUTED, SW_OK, SW_OK), SW_REFUTED);
  cr_assert(lowerings == 1 && !emissions);
  cr_assert(strstr(failure.message, "a bug in Stridewise") && strstr(failure.message, "attempt 0"));
  cr_assert(!strcmp(failure.node, "node") && failure.position.line == 3);
}

Test(retry, code_that_is_not_proved_is_not_printed) {
  in_code = true;
  cr_assert_eq(compile(EFFORT_FULL, SW_UNPROVED, SW_REFUTED, SW_OK), SW_REFUTED);
  cr_assert(lowerings == 2 && !emissions);
}
