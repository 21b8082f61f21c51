// Runs programs on made-up data in memory of its own, to time them.
#ifndef RUNTIME_REHEARSAL_H
#define RUNTIME_REHEARSAL_H

#include "runtime/executable.h"

// The caller sets the first three members, and leaves the rest zero. The arena must be under a
// guard, and the device entered.
typedef struct {
  Arena *arena;
  sw_device device;
  const Signature *signature;

  sw_tensor *tensors; // for each argument
  VECTOR(void *) allocations;
  void *workspace;
  Executable executable; // that is being timed
} Rehearsal;

// Allocates the inputs and outputs of a program, which serve every other of the same graph too.
// Whatever happens, rehearsal_end is due.
sw_status rehearsal_start(Rehearsal *rehearsal, const Graph *graph, const Program *program,
                          const int *argument_of, Error *error);
sw_status rehearsal_time(Rehearsal *rehearsal, const LoadRequest *request, double *microseconds,
                         Error *error);
void rehearsal_end(Rehearsal *rehearsal);

#endif
