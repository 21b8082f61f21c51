// A graph taken through the compiler, as `check`, `emit`, `explain` and `bench` report it.
#ifndef CLI_COMMANDS_COMPILED_H
#define CLI_COMMANDS_COMPILED_H

#include "cli/invocation.h"
#include "stridewise_unstable.h"

typedef struct {
  sw_graph *graph;
  sw_inspection *inspection;
  double parse_us;
} Compiled;

// Loads, lowers and verifies. The invocation holds the results.
bool compile_file(Invocation *call, const char *path, Compiled *compiled);

// Adds the steps, their proofs, the retries, the traffic and the timings to the report.
void report_compilation(Invocation *call, const Compiled *compiled);

// `steps` lists every step of the report, in order. For a kernel, this is its entry in `kernels`.
const json_t *step_details(const json_t *report, const json_t *step);

// Those details in words. The last two are of kernels only.
Phrase traffic_phrase(const json_t *step);
Phrase launch_phrase(const json_t *kernel);
Phrase cost_phrase(const json_t *kernel);

// With `at_length`, also each step's values and accesses, and what each proof claims.
void print_compilation(const json_t *report, bool at_length);

#endif
