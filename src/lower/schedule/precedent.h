// The schedules that a graph's bodies were given at other sizes. Where the cost model hardly minds,
// taking the same one again gives the same code, and so saves a search and a compile.
#ifndef LOWER_SCHEDULE_PRECEDENT_H
#define LOWER_SCHEDULE_PRECEDENT_H

#include "kernel/program.h"

typedef struct {
  int body;             // its place among the program's nests
  uint64_t fingerprint; // splitting_fingerprint
  double points;        // of the body that it was first chosen for
} Precedent;

typedef VECTOR(Precedent) Precedents; // oldest first

// A hash of what a splitting keeps as sizes change.
uint64_t splitting_fingerprint(const Splitting *splitting, int loop_count);

Precedents precedents_set_by(Arena *arena, const Program *program);

// Adds those of `more` that are new, up to a limit.
void precedents_extend(Arena *arena, Precedents *known, const Precedents *more);

#endif
