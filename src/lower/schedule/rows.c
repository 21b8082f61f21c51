#include "lower/schedule/rows.h"

static const double MOST_ARITHMETIC = 1.25; // times that of a single pass over all the rows

// The parts that number the rows of all the stores, if those go from registers and some load comes
// from a tile. Else 0.
static Mask stored_rows(const Problem *problem, const Placement *placements) {
  const Mask rows = placements->rows;
  bool reads_tile = false;
  for (int index = 0; index < problem->streams.count; index++) {
    const Stream *stream = &problem->streams.items[index];
    const Placement *placement = &placements[index];
    if (stream->nonlinear.count) return 0;
    if (stream->store && (placement->shared || placement->rows != rows)) return 0;
    reads_tile |= placement->shared;
  }
  return reads_tile ? rows : 0;
}

// A thread's instructions, if it does all its work afresh for each setting of `turns`.
static double arithmetic(const Problem *problem, const Tiling *tiling, Mask turns) {
  double instructions = 0;
  EACH (work, problem->work) {
    const Mask own = tiling_parts(tiling, work->loops) & tiling->roles[PART_UNROLLED];
    instructions += work->instructions * (double)tiling_settings(tiling, own | turns);
  }
  return instructions;
}

// Only a constant can pick a register, or an element of a joined read.
static bool needs_constant_turns(const Placement *load, Mask turns) {
  return (load->rows | load->columns) & turns && (!load->shared || load->joined > 1);
}

bool store_row_by_row(const Problem *problem, Tiling *tiling, Placement *placements) {
  const Mask turns = reducing_loops(problem) ? 0 : stored_rows(problem, placements);
  if (!turns ||
      arithmetic(problem, tiling, turns) > MOST_ARITHMETIC * arithmetic(problem, tiling, 0))
    return false;
  tiling->roles[PART_UNROLLED] &= ~turns;
  tiling->roles[PART_SERIAL] |= turns;
  EACH_BIT (part, turns) tiling->parts[part].role = PART_SERIAL;
  bool written_out = false;
  for (int index = 0; index < problem->streams.count; index++) {
    Placement *placement = &placements[index];
    if (problem->streams.items[index].store) {
      placement->rows = 0;
      placement->row_count = 0;
      placement->slots = placement->run;
    } else {
      written_out |= needs_constant_turns(placement, turns);
    }
  }
  return written_out;
}
