#include "base/parallel.h"
#include "base/lock.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(parallel, .timeout = 60);

typedef struct {
  int runs;
  bool hears_signals;
} Job;

static pthread_barrier_t all_started;

static bool hears_signals(void) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  return !sigismember(&blocked, SIGINT);
}

static void meet(void *context) {
  Job *job = context;
  pthread_barrier_wait(&all_started);
  *job = (Job){job->runs + 1, hears_signals()};
}

Test(parallel, jobs_run_at_once_and_leave_signals_to_the_caller) {
  Job jobs[MOST_PARALLEL_JOBS] = {0};
  pthread_barrier_init(&all_started, NULL, MOST_PARALLEL_JOBS);
  run_in_parallel(meet, jobs, sizeof *jobs, MOST_PARALLEL_JOBS);
  for (int at = 0; at < MOST_PARALLEL_JOBS; at++)
    cr_assert(jobs[at].runs == 1 && jobs[at].hears_signals == (at == 0));
  cr_assert(hears_signals());
}

static Job locking[2];

static void lock_while_a_fork_waits(void *context) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_barrier_wait(&all_started);
  usleep(100000);
  lock_take(&lock);
  ((Job *)context)->runs++;
  lock_release(&lock);
}

static void *run_locking_jobs(void *unused) {
  run_in_parallel(lock_while_a_fork_waits, locking, sizeof *locking, 2);
  return unused;
}

Test(parallel, a_fork_waits_for_the_jobs_and_does_not_stop_them) {
  pthread_t caller;
  pthread_barrier_init(&all_started, NULL, 3);
  cr_assert_eq(pthread_create(&caller, NULL, run_locking_jobs, NULL), 0);
  pthread_barrier_wait(&all_started);
  const pid_t child = fork();
  if (!child) _exit(locking[0].runs + locking[1].runs);
  int status = 0;
  cr_assert(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 2);
  pthread_join(caller, NULL);
}
