// Counts what programs exercise, so that a random test can show that it reached everything.
#ifndef TESTS_SUPPORT_FEATURES_H
#define TESTS_SUPPORT_FEATURES_H

#include "kernel/program.h"

// clang-format off
#define FEATURES(X) \
  X(vector_load) X(vector_store) X(shared_load) X(shared_store) X(skewed_load) X(skewed_store) \
  X(clipped_load) X(clipped_store) X(tail_guard) X(serial_loop) X(shuffle) X(warps_combined) \
  X(two_passes) X(division) X(clamp) X(reflection) X(gather) X(choice) X(several_stores) \
  X(several_nests) X(in_place) X(temporary) X(cleared) X(scalar) X(phase) X(matmul) \
  X(blas) X(wide_address) X(compound) X(restarted_total) X(known_index) X(passed_write) \
  X(neighbouring_stores) X(kept_value) X(multiplied_total) X(scatter) X(atomic) \
  X(atomic_vector) X(position_load) X(position_store) X(bitcast) X(scan_shuffle) X(scan_warps) \
  X(scan_turns) X(cached_tile) X(narrow_tile_load) X(narrow_tile_store) X(tile_of_elements) \
  X(steady_dealing) X(idle_movers) X(resident_tile) X(rows_of_turns) X(idle_reducers) X(odd_warps) \
  X(cluster) X(cluster_result) X(joined_read) X(staged_load) X(staged_result) \
  X(row_by_row) X(unrolled_turns) X(resident_registers)
// clang-format on

// In how many places each was met.
typedef struct {
#define X(name) int name;
  FEATURES(X)
#undef X
} Features;

void features_count(Features *features, const Graph *graph, const Program *program);
// How many of the features in `more` have been `seen` fewer than `enough` times.
int features_novelty(const Features *seen, const Features *more, int enough);
// The first that has not been met, or NULL.
const char *features_missing(const Features *features);

#endif
