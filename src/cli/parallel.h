// Spreads a loop over the machine's cores, and shows how far it has come.
#ifndef CLI_PARALLEL_H
#define CLI_PARALLEL_H

#include "cli/report/progress.h"

// Calls `work` on ranges that together are [0, total). Each starts at a multiple of `grain`, so
// what a range computes need not depend on the number of threads. `progress` may be NULL.
void parallel_for(int64_t total, int64_t grain, Progress *progress,
                  void (*work)(void *context, int64_t first, int64_t count), void *context);

#endif
