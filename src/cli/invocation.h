// One run of one command: its arguments, what it holds, and the report that it builds.
//
// A command fills in a JSON report. With --json that is printed, and otherwise the command's
// `print` puts it into words, so the two cannot disagree.
#ifndef CLI_INVOCATION_H
#define CLI_INVOCATION_H

#include "cli/arguments.h"
#include "cli/files/files.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/report/terminal.h"

typedef struct Held Held;

typedef struct {
  Arguments arguments;
  bool json;
  json_t *report;
  bool report_incomplete; // memory ran out while it was built
  Failure failure;
  sw_error *error; // for the library to fill in; CALL empties it
  Source source;
  Progress progress;
  Held *held; // newest first
} Invocation;

typedef struct {
  const char *name, *operands, *summary;
  int least_operands, most_operands;
  const Flag *flags[3]; // lists, ended by NULL
  bool (*run)(Invocation *);
  void (*print)(const json_t *report); // may be NULL
  bool prints_on_failure;
} Command;

extern const Command infer_command, layout_command, check_command, emit_command, run_command,
    bench_command, explain_command, export_command, prove_command, audit_command;
extern const Flag dim_flags[], compile_flags[], launch_flags[]; // the last two include the first

// Whether a library call, given `&call->error`, succeeded.
#define CALL(call, result) succeeded(&(call)->failure, (result), &(call)->error)

// Has `release(thing)` called when the command ends. If that cannot be arranged, calls it now.
bool hold(Invocation *call, void *thing, void (*release)(void *));
// Zeroed memory that is held. NULL, with the failure set, if there is none.
void *allocate(Invocation *call, size_t count, size_t size);
// Releases what was held since `call->held` was `mark`.
void release_since(Invocation *call, const Held *mark);

// These take over `value`. If it or its container is NULL, the command fails when it ends.
// They give the value back, still valid while its container is, or else NULL.
json_t *put(Invocation *call, json_t *object, const char *key, json_t *value);
json_t *append(Invocation *call, json_t *array, json_t *value);

// Reads a file, or standard input for "-", and holds its contents.
bool load_file(Invocation *call, const char *path, size_t most, const Contents **contents);
bool hold_graph(Invocation *call, sw_graph *graph);
// Reports the graph as a file, with every `expect` filled in.
bool put_yaml(Invocation *call, const sw_graph *graph);
// Reads a graph, applies each --dim, and holds it. `parse_us` may be NULL.
bool load_graph(Invocation *call, const char *path, sw_graph **graph, double *parse_us);
// What --share-sizes and --tune ask for.
sw_prepare_options prepare_options(const Invocation *call);

typedef struct {
  const sw_value *const *items;
  int count;
} Values;

bool list_values(Invocation *call, const sw_graph *graph, sw_value_list list, Values *values);
// Its name, op, dtype, shape, strides, offset and base.
json_t *value_json(const sw_value *value);

#endif
