// Exports a graph into the scratch folder under the name "sample", and builds what was written.
#ifndef TESTS_SUPPORT_EXPORTED_H
#define TESTS_SUPPORT_EXPORTED_H

#include "support/plans.h"

// Runs the command in this process, so that doubles apply. `flags` ends with NULL.
void export_text(const char *graph, const char *const *flags);

// Compiles sample.c as strict C99, and with it a function that calls it whatever its parameters
// are. They are those of `plan`. The objects are sample.o and adapter.o.
void export_compile(const sw_plan *plan);
// That function. Each array has a place for each input, each output and the workspace.
typedef int ExportAdapter(void *const *pointers, const size_t *bytes, const double *scalars,
                          void *stream);

// Links the objects with tests/gpu/standalone into the program "standalone", using only CUDA.
void export_link_standalone(bool with_cublas);

// Runs a command in the scratch folder, where $CUDA is the toolkit and $TESTS is tests/.
void in_scratch_folder(const char *command);

#endif
