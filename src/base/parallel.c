#include "base/parallel.h"

#include "base/lock.h"

#include <signal.h>
#include <stdbool.h>

typedef struct {
  void (*work)(void *);
  void *job;
  pthread_t thread;
  bool started;
} Worker;

static void *run_worker(void *context) {
  const Worker *worker = context;
  forks_share_hold();
  worker->work(worker->job);
  return NULL;
}

void run_in_parallel(void (*work)(void *job), void *jobs, size_t size, int count) {
  Worker workers[MOST_PARALLEL_JOBS];
  sigset_t all, before;
  forks_hold();
  // A new thread inherits this mask, so that the program's signals go to its own threads.
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (int at = 0; at < count; at++) {
    Worker *worker = &workers[at];
    *worker = (Worker){work, .job = (char *)jobs + (size_t)at * size};
    worker->started = at && pthread_create(&worker->thread, NULL, run_worker, worker) == 0;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  for (int at = 0; at < count; at++)
    if (workers[at].started)
      pthread_join(workers[at].thread, NULL);
    else
      work(workers[at].job);
  forks_resume();
}
