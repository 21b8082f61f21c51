#include "cli/commands/run_compare.h"

#include "cli/report/compare.h"
#include "stridewise_unstable.h"

// Costs many runs of the interpreter, and changes the inputs that the graph writes to.
static double **find_bounds(const Run *run, const sw_leeway *leeways) {
  Invocation *call = run->call;
  void **storages = allocate(call, (size_t)run->inputs.count, sizeof(void *));
  double **bounds = allocate(call, (size_t)run->outputs.count, sizeof(double *));
  if (!storages || !bounds) return NULL;
  for (int k = 0; k < run->inputs.count; k++) storages[k] = run->storages[k].storage;
  for (int k = 0; k < run->outputs.count; k++) {
    if (leeways[k].exact) continue;
    bounds[k] = allocate(call, (size_t)host_count(&run->results[k]), sizeof(double));
    if (!bounds[k]) return NULL;
  }
  progress_stage(&call->progress, "bounding the rounding errors");
  return CALL(call, sw_output_bounds(run->graph, storages, bounds, &call->error)) ? bounds : NULL;
}

bool compare_with_interpreter(const Run *run) {
  Invocation *call = run->call;
  Execution eager;
  sw_leeway *leeways = allocate(call, (size_t)run->outputs.count, sizeof *leeways);
  progress_stage(&call->progress, "running the interpreter");
  if (!leeways || !CALL(call, sw_output_leeways(run->graph, leeways, &call->error)) ||
      !execution_prepare(call, run->graph, (sw_device){SW_DEVICE_EAGER, 0}, &eager) ||
      !execution_load(call, &eager, run->storages) || !execution_run(call, &eager))
    return false;
  const HostTensor *expected = execution_results(call, &eager);
  if (!expected) return false;
  double **bounds = NULL;
  for (int k = 0; k < run->outputs.count; k++) {
    const char *name = run->outputs.items[k]->name;
    const HostTensor *actual = &run->results[k];
    const bool either_zero = leeways[k].either_zero;
    const double *bound = NULL;
    progress_stage(&call->progress, "comparing %s", name);
    Difference found = compare_tensors(actual, &expected[k], either_zero, NULL, &call->progress);
    if (found.unequal > 0 && !leeways[k].exact) {
      if (!bounds) bounds = find_bounds(run, leeways);
      if (!bounds) return false;
      bound = bounds[k];
      found = compare_tensors(actual, &expected[k], either_zero, bound, &call->progress);
    }
    put(call, json_array_get(run->entries, (size_t)k), "unequal", json_integer(found.unequal));
    if (found.wrong > 0)
      return refuse_difference(&call->failure, name, actual, &expected[k], bound, found);
  }
  return true;
}
