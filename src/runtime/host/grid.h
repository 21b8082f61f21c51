// Runs a kernel's grid on the host.
#ifndef RUNTIME_HOST_GRID_H
#define RUNTIME_HOST_GRID_H

#include "base/error.h"

#include <stdbool.h>

enum { MAX_BLOCK_THREADS = 1024, MAX_TEAM_BLOCKS = 8 };

// These two match execution.h.
typedef unsigned HostExchange(void *team, unsigned value, int lane_mask);
typedef void HostEntry(void **parameters, unsigned block, unsigned thread, HostExchange *exchange,
                       void *team);

typedef struct {
  HostEntry *entry;
  void **parameters;
  unsigned blocks, threads;
  unsigned cluster; // so many blocks run together
  bool synchronizes;
  bool reversed;               // the last block and the last thread go first
  void (*poison_shared)(void); // of a checked kernel; else NULL
} HostGrid;

// Returns when every block has run.
sw_status host_grid_run(const HostGrid *grid, Error *error);

#endif
