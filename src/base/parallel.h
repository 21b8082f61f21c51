// Runs a few jobs at once.
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

enum { MOST_PARALLEL_JOBS = 8 };

// Calls `work` with each of `count` jobs, which lie `size` bytes apart, and waits for all of them.
// The first runs on this thread, as does any for which no thread can be started.
void run_in_parallel(void (*work)(void *job), void *jobs, size_t size, int count);

#endif
