// What the files that build a nest share.
#ifndef LOWER_SCHEDULE_BUILDER_H
#define LOWER_SCHEDULE_BUILDER_H

#include "lower/schedule/placement.h"

typedef struct {
  Arena *arena;
  const Problem *problem;
  const Tiling *tiling;
  Nest *nest;
} Builder;

// The guard of a loop with a tail, on only some of its parts. Adds none if that always holds.
void add_tail_guard(const Builder *builder, int loop, Mask parts, Guards *guards);

// The guard that keeps out threads past the last item, if there are any.
void add_idle_guard(const Builder *builder, Guards *guards);

// Names the loops after the user's axes, and the parts after their loops. names.c
void name_parts(const Builder *builder);

// Orders the moves, barriers and arithmetic, once the windows exist. statements.c
void build_statements(const Builder *builder);

#endif
