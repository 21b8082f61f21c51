// Fits a graph to the tensors that it is to run on, and says what was assumed of them.
#ifndef API_SPECIALIZE_H
#define API_SPECIALIZE_H

#include "api/request.h"
#include "runtime/arguments.h"

typedef struct {
  Graph graph;
  Signature signature; // all but the device and the alignments that the program will need
  int *phases;         // for each node: LowerOptions.phases
  int *argument_of;    // for each node: the argument that is its storage, or -1
} Specialization;

// The signature goes to `arena` and the rest to `scratch`. Both must be under a guard.
sw_status specialize(Arena *arena, Arena *scratch, const PlanRequest *request,
                     Specialization *result, Error *error);

// Copies the names that the graph borrows from its description, so that it can outlive that.
void specialize_keep_names(Arena *arena, Graph *graph);

// Makes the signature ask of each argument what the program was proved under: its layout from the
// origin, its extent, its alignment and whether it is written.
void specialize_to_program(Specialization *result, const Program *program);

// How many bytes a tensor's first element lies past a multiple of VECTOR_BYTES.
static inline int tensor_phase(const sw_tensor *tensor) {
  const uintptr_t before = (uintptr_t)tensor->layout.offset * sw_dtype_size(tensor->layout.dtype);
  return (int)(((uintptr_t)tensor->storage + before) % VECTOR_BYTES);
}

// Finds the place of a named size, or says that the graph has none.
sw_status specialize_find_dim(const Description *description, const char *name, int *place,
                              Error *error);

#endif
