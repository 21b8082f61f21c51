#include "cli/parallel.h"

#include <sched.h>

enum { MOST_THREADS = 64 };

typedef struct {
  int64_t total, grain;
  _Atomic int64_t next;
  Progress *progress;
  void (*work)(void *, int64_t, int64_t);
  void *context;
} Loop;

static void *take_ranges(void *context) {
  Loop *loop = context;
  for (;;) {
    const int64_t first = atomic_fetch_add(&loop->next, loop->grain), left = loop->total - first;
    if (left <= 0) return NULL;
    if (loop->progress) loop->progress->percent = (int)(100 * (double)first / (double)loop->total);
    loop->work(loop->context, first, left < loop->grain ? left : loop->grain);
  }
}

void parallel_for(int64_t total, int64_t grain, Progress *progress,
                  void (*work)(void *context, int64_t first, int64_t count), void *context) {
  Loop loop = {total, grain, 0, progress, work, context};
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  pthread_t threads[MOST_THREADS];
  int started = 0;
  // The caller works too, so a thread that fails to start costs only time.
  while (started + 1 < cores && started < MOST_THREADS && (started + 1) * grain < total &&
         pthread_create(&threads[started], NULL, take_ranges, &loop) == 0)
    started++;
  take_ranges(&loop);
  while (started > 0) pthread_join(threads[--started], NULL);
}
