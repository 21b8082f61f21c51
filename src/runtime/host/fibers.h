// The threads of a block or a cluster, as fibers that take turns on one host thread, from barrier
// to barrier.
#ifndef RUNTIME_HOST_FIBERS_H
#define RUNTIME_HOST_FIBERS_H

#include "runtime/host/grid.h"

enum { FIBER_STACK_BYTES = 512 << 10 }; // of address space; only what is touched takes memory

typedef struct Team Team;

// NULL if memory is short. Teams are kept for reuse, since their stacks are slow to map.
Team *team_acquire(unsigned threads);
void team_release(Team *team);

// Runs the cluster that starts with this block. Without clusters, that is the block alone.
void team_run_cluster(Team *team, const HostGrid *grid, unsigned block);

#endif
