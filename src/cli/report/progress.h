// One line on standard error that says what a long command is doing. It shows only on a terminal,
// and only once the command has taken long enough to be waited for.
#ifndef CLI_REPORT_PROGRESS_H
#define CLI_REPORT_PROGRESS_H

#include "cli/failure.h"

#include <pthread.h>
#include <stdatomic.h>

// A zeroed one is stopped.
typedef struct {
  bool running, stopping;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t wake;
  char stage[60];
  _Atomic int percent; // of the stage; negative if unknown
} Progress;

// Starts the display, if need be.
void progress_stage(Progress *progress, const char *format, ...) CLI_PRINTF(2, 3);
// Clears the line. Call it before printing anything else.
void progress_stop(Progress *progress);

// Seconds on a clock that never goes back.
double seconds_now(void);

#endif
