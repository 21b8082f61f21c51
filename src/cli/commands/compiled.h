// A graph taken through the compiler, as the commands that look inside it report it.
#ifndef CLI_COMMANDS_COMPILED_H
#define CLI_COMMANDS_COMPILED_H

#include "cli/invocation.h"

typedef struct {
  sw_graph *graph;
  const sw_program *program;
  double parse_us;
} Compiled;

// The target where --arch names none.
#define DEFAULT_TARGET "sm_90"

// Lowers and verifies, for the first GPU if `target` is NULL. The invocation holds the program.
bool compile_graph(Invocation *call, const sw_graph *graph, const char *target,
                   const sw_program **program);
// Loads a graph, and compiles it for the target of --arch.
bool compile_file(Invocation *call, const char *path, Compiled *compiled);

// Of the whole program. `size` may be NULL.
bool emit_program(Invocation *call, const sw_program *program, sw_format format, const char **bytes,
                  size_t *size);

// Adds the steps, their proofs, the retries, the traffic and the timings to the report.
void report_compilation(Invocation *call, const Compiled *compiled);

// `steps` lists every step of the report, in order. For a kernel, this is its entry in `kernels`.
const json_t *step_details(const json_t *report, const json_t *step);

// Those details in words. The last two are of kernels only.
Phrase traffic_phrase(const json_t *step);
Phrase launch_phrase(const json_t *kernel);
Phrase cost_phrase(const json_t *report, const json_t *kernel);

// With `at_length`, also each step's values and accesses, and what each proof claims.
void print_compilation(const json_t *report, bool at_length);

#endif
