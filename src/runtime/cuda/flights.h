// Which launches of a plan a GPU may still be running, so that its code is not unloaded under them.
//
// An event follows each launch. A stream runs in order, so its newest event stands for all of its
// launches, and a plan needs one for each stream that is busy with it.
#ifndef RUNTIME_CUDA_FLIGHTS_H
#define RUNTIME_CUDA_FLIGHTS_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
  pthread_mutex_t lock; // over the list
  struct Flight *list;
  // Nothing will tell when the last launch has ended: a CUDA graph may replay it at any time, or
  // its event could not be recorded.
  atomic_bool endless;
} Flights;

#define FLIGHTS_INITIALIZER                                                                        \
  { .lock = PTHREAD_MUTEX_INITIALIZER }

// Follows what was just queued on `stream` of `gpu`. Returns `status`, or if that is SW_OK, its
// own.
sw_status flights_record(Flights *flights, int gpu, void *stream, sw_status status, Error *error);

// Whether every launch is known to have ended. It does not wait.
bool flights_landed(Flights *flights, int gpu);

// The GPU must be entered.
void flights_free(Flights *flights);

#endif
