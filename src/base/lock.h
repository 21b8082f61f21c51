// Locks that survive a fork.
//
// A child has only the thread that forked, so a lock that another thread held would stay taken for
// ever, over data that is half changed. Hence a fork waits until no other thread holds one.
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <pthread.h>

void lock_take(pthread_mutex_t *lock);
void lock_release(pthread_mutex_t *lock);

// The same around any other work that a fork must not cut short. These nest.
void forks_hold(void);
void forks_resume(void);
// For a new thread that ends within its parent's hold. Were it to take a hold of its own, it would
// queue behind a fork that waits for the parent.
void forks_share_hold(void);

#endif
