// What a caller may ask of lowering.
#ifndef LOWER_OPTIONS_H
#define LOWER_OPTIONS_H

#include "kernel/target.h"
#include "lower/schedule/precedent.h"

#include <stdbool.h>

// Each is plainer than the one before: the pipeline moves on when the verifier cannot decide.
typedef enum {
  EFFORT_FULL,
  EFFORT_PLAIN,   // fused, one element a thread
  EFFORT_UNFUSED, // and every base stored
  EFFORT_COUNT
} Effort;

// Lowering follows rules of thumb. Where one is in doubt, it also tries the other way, and keeps
// whichever the cost model prefers.
typedef enum {
  DEPART_PASSES = 1 << 0,   // a reduction takes two passes rather than one, or the other way round
  DEPART_COMPOUND = 1 << 1, // a reduction of one pass has a compound total, or has none
  DEPART_JOIN = 1 << 2,     // partial results are made in a kernel that stores other values
  DEPART_STORE = 1 << 3,    // a node is stored, so that its reader's addresses need no division
  DEPART_STAGE = 1 << 4,    // a body whose streams no tile suits is done in two stages
  EVERY_DEPARTURE = (1 << 5) - 1
} Departure;

typedef struct {
  unsigned taken;  // wherever they are in doubt
  bool everywhere; // and wherever else they are possible, as tests ask
  unsigned doubts; // those that would have made a difference so far
} Departing;

// Whether to depart from a rule, at a place where that is possible.
static inline bool departs(Departing *departing, Departure departure, bool in_doubt) {
  if (in_doubt) departing->doubts |= departure;
  return departing->taken & departure && (in_doubt || departing->everywhere);
}

// The schedule of one body, or of all if `body` is negative, is chosen under weights that the seed
// disturbs. A larger seed disturbs them more, and 0 not at all.
typedef struct {
  int body, seed;
} Reseeding;

enum { MOST_RESEEDED = 4 };

// Choices to take in place of the cost model's own. It is plain data, which tuning stores. Whatever
// it holds, the program is proved as usual.
typedef struct {
  unsigned departures; // wherever they are in doubt
  Reseeding reseeded[MOST_RESEEDED];
} Recipe;

typedef struct {
  const Target *target; // NULL for an H100
  Effort effort;
  bool blas;             // real matrix products become STEP_PRODUCT
  bool share_sizes;      // make code that stays the same as outer sizes change
  const int *phases;     // for each node, Buffer.phase_bytes should it get a buffer; NULL for all 0
  int choice;            // 0 takes the cheapest schedules, and tests take the next ones too
  unsigned departures;   // if not 0, tests ask for just these, wherever they are possible
  const Recipe *recipe;  // or NULL
  Precedents precedents; // which a recipe overrules
} LowerOptions;

#endif
