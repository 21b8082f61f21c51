// What `stridewise bench`, `stridewise run --compare` and the Python extension need beyond the
// public interface. Any release may change it. It is not installed, and the shared library does not
// export it.
#ifndef STRIDEWISE_UNSTABLE_H
#define STRIDEWISE_UNSTABLE_H

#include "stridewise.h"

#include <stdbool.h>

// A number that no other plan of this process has. An evicted plan's address may be used again.
uint64_t sw_plan_serial(const sw_plan *plan);

// ---- How far two right results may differ ----

typedef struct {
  bool exact;       // no op on the way to it may differ in its last bits
  bool either_zero; // one may give a zero of either sign
} sw_leeway;

// Fills in one for each output.
sw_status sw_output_leeways(const sw_graph *graph, sw_leeway *leeways, sw_error **error);

// Interprets the graph, carrying with each element a bound on how far the graph format lets a
// result be from the interpreter's. `inputs` are host storages, which the graph may write to.
// For each output that is not exact, fills `bounds[k]` in row-major order.
sw_status sw_output_bounds(const sw_graph *graph, void *const *inputs, double *const *bounds,
                           sw_error **error);

// ---- Timing, on the current GPU's default stream ----

// Also makes the context, so that nothing later is charged for it.
sw_status sw_gpu_name(char *name, size_t size, sw_error **error);
// Queues a copy within the GPU's memory.
sw_status sw_gpu_copy(void *to, const void *from, size_t bytes, sw_error **error);
// The mean time of `count` calls of `queue`, between two events. One more call goes before them,
// so that the GPU is not waiting for the host.
sw_status sw_gpu_time(sw_status (*queue)(void *, sw_error **), void *context, int count,
                      double *microseconds, sw_error **error);

#endif
