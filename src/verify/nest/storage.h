// Follows what each buffer holds from step to step.
#ifndef VERIFY_NEST_STORAGE_H
#define VERIFY_NEST_STORAGE_H

#include "verify/nest/checker.h"

// The part of a version that one store writes.
typedef struct {
  const int64_t *tops; // of its nest's atoms; it also tells the nests apart
  const Store *store;
  Mask digits;               // that tell its points apart
  Interval places[MAX_RANK]; // its coordinates
} Piece;

typedef struct {
  int version; // that it holds whole, or -1
  int pending; // that is being written, or -1
  bool cleared, placed;
  int64_t written; // elements of the pending version
  VECTOR(Piece) pieces;
  int earlier_pieces;      // those of earlier steps come first
  int replaced_pieces;     // so do those of the versions that this step wrote on the way
  Interval hull[MAX_RANK]; // of all the pieces
} Holding;

typedef struct {
  Checker *checker;
  Arena *arena;
  Holding *holdings;
  IntVector placed; // temporaries whose part of the workspace is still theirs, by offset
} Storage;

sw_status storage_start(Storage *storage);
sw_status storage_require_buffer(Storage *storage, int buffer); // that it exists
// A step takes its turn in this order: all that it writes, then what it reads, then settling.
sw_status storage_begin_write(Storage *storage, int buffer, int version);
sw_status storage_add_piece(Storage *storage, const int64_t *tops, const Store *store);
sw_status storage_stage(Storage *storage, int buffer); // in place of those two
sw_status storage_clear(Storage *storage, int buffer);
sw_status storage_read(Storage *storage, int buffer, int version);
// No other point of the step writes what this load reads.
sw_status storage_check_race(Storage *storage, const int64_t *tops, int digit_count,
                             const Value *load);
void storage_settle(Storage *storage, int buffer);
// Inputs and outputs hold their last versions.
sw_status storage_finish(Storage *storage);

#endif
