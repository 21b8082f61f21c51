// A graph on its way through the compiler, for the tests of lowering, the verifier and codegen.
#ifndef TESTS_SUPPORT_SUBJECT_H
#define TESTS_SUPPORT_SUBJECT_H

#include "api/pipeline.h"
#include "base/text.h"
#include "inspect/describe.h"
#include "kernel/program.h"
#include "support/random_graph.h"

typedef struct {
  Arena arena;
  sw_graph *source;
  Graph graph;
  LowerOptions options;
  Compilation compilation;
  Error error;
  const char *origin; // for messages
} Subject;

// So small a GPU that a few thousand points need serial loops, and pass through its cache.
extern const Target tiny_target;

// These resolve the graph, and fail the test if it is not valid. Each first frees what the subject
// held, so one starts zeroed.
void subject_parse(Subject *subject, const char *format, ...) PRINTF_LIKE(2, 3);
void subject_load(Subject *subject, const char *name);       // from graphs/
void subject_load_small(Subject *subject, const char *name); // at the sizes of its `# small:` line
void subject_resize(Subject *subject, const char *dim, int64_t size);
// With random options too: choice, departures, target, phases, share_sizes and, if it
// `may_call_blas`, blas.
void subject_random(Subject *subject, uint64_t seed, GraphScale scale, bool may_call_blas);
void subject_free(Subject *subject);

// The whole pipeline. It must succeed.
const Program *subject_compile(Subject *subject);
// One pass each, on `compilation.program`. Lowering must succeed.
Program *subject_lower(Subject *subject);
sw_status subject_verify(Subject *subject);
Code *subject_write_code(Subject *subject);
sw_status subject_verify_code(Subject *subject);

// Its origin, options and text.
const char *subject_describe(Subject *subject);

// Compiles it, runs it on the cpu device in both thread orders, and holds every output and input
// against eager's. Returns what both report: SW_OK, or SW_INDEX_OUT_OF_RANGE.
sw_status subject_expect_as_eager(Subject *subject);
sw_status subject_expect_as_eager_on(Subject *subject, sw_device device);

// The sum over its kernels of what `check` reports; of the conflicts and instructions, the most.
KernelSummary subject_summary(Subject *subject);

extern const char *const benchmark_graphs[20];

#define EACH_NEST(nest, program)                                                                   \
  EACH (step_of_nest, (program)->steps)                                                            \
    EACH (place_of_nest, step_of_nest->kernel.nests)                                               \
      for (Nest *nest = *place_of_nest; nest; nest = NULL)

#endif
