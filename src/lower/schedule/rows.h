// A thread that computes all its results before it stores the first needs registers for them all.
// Where its operands wait in tiles, it can take one row of results at each turn of a serial loop:
//
//   fill the windows, for all the turns
//   for each row: compute the row, and store it
//
// The same data moves either way, so the cost model does not tell the two apart.
#ifndef LOWER_SCHEDULE_ROWS_H
#define LOWER_SCHEDULE_ROWS_H

#include "lower/schedule/placement.h"

// Where the body allows it, makes serial the unrolled parts that number the stores' rows, and
// leaves each store's window a single row. Returns whether the turns must still be written out.
bool store_row_by_row(const Problem *problem, Tiling *tiling, Placement *placements);

#endif
