// Writes a chosen schedule into its nest.
#ifndef LOWER_BUILD_H
#define LOWER_BUILD_H

#include "lower/placement.h"

// `placements` has one entry for each stream, and each stream becomes the window of its number.
void build_schedule(const Problem *problem, const Tiling *tiling, const Placement *placements,
                    int scratch_bytes);

// The guard of a loop with a tail, on only some of its parts. Adds none if that always holds.
void add_tail_guard(const Problem *problem, const Tiling *tiling, int loop, Mask parts,
                    Guards *guards);

// The guard that keeps out threads past the last item, if there are any.
void add_idle_guard(const Problem *problem, const Tiling *tiling, Guards *guards);

// Orders the moves, barriers and arithmetic, once the windows exist. statements.c
void build_statements(const Problem *problem, const Tiling *tiling);

#endif
