#include "base/lock.h"

// Threads at work share the gate, and a fork has it alone. A fork that waits goes first, or threads
// that take turns to compile could keep it out for ever.
#define OPEN_GATE PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
static pthread_rwlock_t gate = OPEN_GATE;
static _Thread_local int depth;

void forks_hold(void) {
  if (!depth++) pthread_rwlock_rdlock(&gate);
}

void forks_resume(void) {
  if (!--depth) pthread_rwlock_unlock(&gate);
}

void forks_share_hold(void) { depth = 1; }

void lock_take(pthread_mutex_t *lock) {
  forks_hold();
  pthread_mutex_lock(lock);
}

void lock_release(pthread_mutex_t *lock) {
  pthread_mutex_unlock(lock);
  forks_resume();
}

// A vendor's library may fork inside one of our calls, and must not then wait for itself.
static void before_fork(void) {
  if (!depth) pthread_rwlock_wrlock(&gate);
}

static void in_parent(void) {
  if (!depth) pthread_rwlock_unlock(&gate);
}

// The threads that waited at the gate are gone, so it is made anew.
static void in_child(void) {
  if (!depth) gate = (pthread_rwlock_t)OPEN_GATE;
}

__attribute__((constructor)) static void watch_forks(void) {
  (void)pthread_atfork(before_fork, in_parent, in_child);
}
