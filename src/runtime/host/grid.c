#include "runtime/host/grid.h"

#include "base/integer.h"
#include "base/lock.h"
#include "runtime/host/fibers.h"
#include "runtime/system.h"

#include <stdatomic.h>

// A host thread is worth starting for this many GPU threads, and takes that many at a time.
enum { THREADS_A_WORKER = 1 << 15, THREADS_A_TURN = 1 << 12, MAX_WORKERS = 64 };

typedef struct {
  const HostGrid *grid;
  atomic_uint_fast64_t next_block;
} Queue;

// Only a kernel that synchronizes has clusters.
static void run_cluster(const HostGrid *grid, Team *team, unsigned block) {
  if (grid->poison_shared) grid->poison_shared();
  if (team) {
    team_run_cluster(team, grid, block);
    return;
  }
  for (unsigned turn = 0; turn < grid->threads; turn++) {
    const unsigned thread = grid->reversed ? grid->threads - 1 - turn : turn;
    grid->entry(grid->parameters, block, thread, NULL, NULL);
  }
}

// A worker that cannot get its fibers leaves the blocks to the others.
static void *work(void *context) {
  Queue *queue = context;
  const HostGrid *grid = queue->grid;
  Team *team = grid->synchronizes ? team_acquire(grid->cluster * grid->threads) : NULL;
  if (grid->synchronizes && !team) return NULL;
  const uint64_t stride = THREADS_A_TURN / grid->threads * grid->cluster;
  for (uint64_t first; (first = atomic_fetch_add(&queue->next_block, stride)) < grid->blocks;)
    for (uint64_t turn = first; turn < first + stride && turn < grid->blocks; turn += grid->cluster)
      run_cluster(grid, team,
                  (unsigned)(grid->reversed ? grid->blocks - grid->cluster - turn : turn));
  if (team) team_release(team);
  return NULL;
}

static void work_in_parallel(Queue *queue) {
  int64_t wanted = (int64_t)queue->grid->blocks * queue->grid->threads / THREADS_A_WORKER;
  if (wanted > 1)
    wanted =
        minimum(wanted, minimum(system_processor_count(), MAX_WORKERS / (int)queue->grid->cluster));
  pthread_t others[MAX_WORKERS];
  int started = 0;
  while (started + 1 < wanted && !pthread_create(&others[started], NULL, work, queue)) started++;
  work(queue);
  while (started) pthread_join(others[--started], NULL);
}

sw_status host_grid_run(const HostGrid *grid, Error *error) {
  Queue queue = {.grid = grid};
  if (grid->poison_shared) {
    // A checked kernel has one copy of its shared memory.
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    lock_take(&one_at_a_time);
    work(&queue);
    lock_release(&one_at_a_time);
  } else {
    work_in_parallel(&queue);
  }
  if (queue.next_block >= grid->blocks) return SW_OK;
  return fail(error, SW_ENVIRONMENT, "out of host memory: a block's stacks need %zu bytes",
              (size_t)grid->cluster * grid->threads * FIBER_STACK_BYTES);
}
