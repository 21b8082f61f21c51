// What the `stridewise` program and the Python extension need beyond the public interface. Any
// release may change it. It is not installed, and the shared library does not export it.
#ifndef STRIDEWISE_UNSTABLE_H
#define STRIDEWISE_UNSTABLE_H

#include "stridewise.h"

#include <stdbool.h>

// ---- What the compiler makes of a graph ----

typedef struct {
  const char *name, *claim;
  int obligations; // how many were met
} sw_proof_report;

typedef struct {
  const char *kind; // "kernel", "cublas" or "clear"
  const char *name;
  int64_t bytes_read, bytes_written;
  const char *const *schedules, *const *accesses;
  int schedule_count, access_count;
  const int *values; // those that it computes or stores, as places in the inspection's list
  int value_count;
  const sw_proof_report *proofs;
  int proof_count;

  // Of a kernel only. The reals are the cost model's.
  int threads, shared_bytes, index_bits;
  int64_t blocks;
  double sectors_needed, sectors_touched, bank_conflict_ways, instructions_per_element;
  double microseconds;
} sw_step_report;

typedef struct {
  const char *name;
  const char *role; // "input", "view", "write", "fused", "stored" or "unused"
  const char *reason;
  const int *operands; // places in the inspection's list; numbers are left out
  int operand_count;
} sw_value_report;

typedef struct {
  const char *schedule, *reason;
} sw_retry_report;

typedef struct {
  const sw_value_report *values; // inputs and nodes, as declared
  const sw_step_report *steps;
  const sw_retry_report *retries; // schedules that the verifier could not decide
  int value_count, step_count, retry_count;
  const char *schedule; // the one that it proved: "tuned", "plain" or "unfused"
  const char *source;   // CUDA C
  int64_t temporary_bytes;
  // Traffic: the least that the inputs and outputs need, the steps', and that of one op at a time.
  double needed_bytes, moved_bytes, eager_bytes;
  double resolve_us, lower_us, verify_us, emit_us;
} sw_inspection;

// Lowers for a GPU and verifies, touching no device. The result borrows names from the graph.
sw_status sw_inspect(const sw_graph *graph, bool share_sizes, sw_inspection **inspection,
                     sw_error **error);
void sw_inspection_free(sw_inspection *inspection);

typedef enum {
  SW_LEVEL_GRAPH,
  SW_LEVEL_BODY,
  SW_LEVEL_SCHEDULE,
  SW_LEVEL_NEST,
  SW_LEVEL_CODE
} sw_level;

// One level as text for a person to read, which the inspection owns.
sw_status sw_inspection_dump(sw_inspection *inspection, sw_level level, const char **text,
                             sw_error **error);

// The source as PTX or as a cubin, which the inspection owns. `architecture` is 90 for sm_90.
sw_status sw_inspection_compile(sw_inspection *inspection, int architecture, bool ptx,
                                const char **image, size_t *size, sw_error **error);

// ---- Named sizes from data ----

// NULL past the last. Unlike sw_graph_values, it needs no sizes at which the graph is valid.
const char *sw_graph_input_name(const sw_graph *graph, int input);

// Changes the named sizes, but for those in `kept`, as sw_prepare would for examples with these
// shapes. There is a layout for each input, and a negative rank skips it.
sw_status sw_graph_fit_sizes(sw_graph *graph, const sw_layout *layouts, const char *const *kept,
                             int kept_count, sw_error **error);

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

// ---- The GPU ----

// Fails, with the reason, if the machine has a GPU and sw_default_device cannot use it.
sw_status sw_gpu_check_usable(sw_error **error);

// ---- Timing, on the current GPU's default stream ----

// Also makes the context, so that nothing later is charged for it.
sw_status sw_gpu_name(char *name, size_t size, sw_error **error);
// Queues a copy within the GPU's memory.
sw_status sw_gpu_copy(void *to, const void *from, size_t bytes, sw_error **error);
// The mean time of `count` calls of `queue`, between two events. One more call goes before them,
// so that the GPU is not waiting for the host.
sw_status sw_gpu_time(sw_status (*queue)(void *, sw_error **), void *context, int count,
                      double *microseconds, sw_error **error);

// ---- Claims about index expressions ----

typedef struct {
  const char *name;
  int64_t least, most; // it has no value if `most` is the smaller
} sw_claim_variable;

// For all values of the variables that meet every condition: 0 <= index < size, and every
// subexpression fits a signed integer of `bits` bits, or of the width that a cast gave it.
typedef struct {
  const char *index;
  const char *const *conditions;
  const sw_claim_variable *variables;
  int condition_count, variable_count;
  int64_t size;
  int bits;
  bool truncate;    // division and remainder round toward zero, as in C and Triton
  int64_t work_cap; // in steps; 0 for the default
} sw_claim;

typedef struct {
  int64_t *witness; // the caller's array, with room for each variable
  bool refuted;     // and `witness` is filled in
  bool vacuous;     // proved, but only because no point meets the conditions
  const char *text; // the index or condition that an error's column is in, or NULL
  int64_t steps;
} sw_verdict;

// SW_OK if proved. SW_OUT_OF_BOUNDS or SW_OVERFLOW with a witness; SW_UNPROVED past the work cap.
sw_status sw_prove(const sw_claim *claim, sw_verdict *verdict, sw_error **error);

#endif
