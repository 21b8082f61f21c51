// A program as the caller sees it, and what the files that report on it share.
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "api/compile.h"
#include "base/text.h"

#include <pthread.h>

typedef struct {
  sw_program shown; // first, so that the caller's pointer is a pointer to the whole
  sw_target target;
  Specialization special;
  Compilation compilation;
  const Description *description; // only while it is being compiled

  // What sw_program_emit has made: for each format, the whole and then each module or step.
  pthread_mutex_t lock; // over these two, once the caller has the program
  Text *emitted[SW_FORMAT_CODE + 1];
  Arena arena;
} Inspection;

// Each fills in its part of `shown`, and needs the one before it.
void inspect_buffers(Inspection *inspection); // with the arguments and the workspace
sw_status inspect_steps(Inspection *inspection, Error *error);
void inspect_fates(Inspection *inspection); // with the traffic that is needed and that eager has

// The handle of the input or op that `node` is a step of.
int inspect_handle_of(const Inspection *inspection, int node);

// The bytes of a node's elements, counting once those that its layout repeats.
double inspect_distinct_bytes(const Node *node);

#endif
