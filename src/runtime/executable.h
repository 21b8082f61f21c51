// A verified program, loaded on the cuda or the cpu device.
#ifndef RUNTIME_EXECUTABLE_H
#define RUNTIME_EXECUTABLE_H

#include "kernel/source.h"
#include "runtime/arguments.h"

// A workspace holds the program's temporaries and then, if it has a product, cuBLAS's share.
typedef struct {
  size_t bytes, blas_offset;
  bool has_blas;
} WorkspaceLayout;

WorkspaceLayout workspace_layout(const Program *program);

// A zeroed one may be unloaded.
typedef struct {
  VECTOR(Module *) modules; // for each unit; NULL where nothing in it is launched
  struct Slot *slots;       // for each buffer, where to find it
  int slot_count;
  VECTOR(struct LoadedStep) steps;
  VECTOR(struct Gather) gathers;
  WorkspaceLayout workspace;
  int *bad_index; // pinned memory in which a GPU records 1 + the node
} Executable;

typedef struct {
  const Graph *graph;
  const Program *program;
  const Source *source;
  const int *argument_of; // for each node with a buffer that is not a temporary
} LoadRequest;

// Copies what it needs to `arena`, which like `scratch` must be under a guard. The device must be
// entered. Whatever happens, executable_unload is due.
sw_status executable_load(Arena *arena, Arena *scratch, sw_device device,
                          const LoadRequest *request, Executable *executable, Error *error);
void executable_unload(Executable *executable);

// The arguments have passed their checks, and the device is entered.
sw_status executable_run(const Executable *executable, const Signature *signature,
                         const Arguments *arguments, Error *error);

// Reports and forgets a bad index that a GPU recorded.
sw_status executable_check_indices(const Executable *executable, Error *error);

#endif
