// Proves a program against the graph that it was lowered from.
#ifndef VERIFY_VERIFY_H
#define VERIFY_VERIFY_H

#include "kernel/code.h"
#include "kernel/program.h"

// X(NAME, name, what it shows)
#define PROOFS(X)                                                                                  \
  X(BOUNDS, bounds, "every access lies inside its buffer, tile or registers")                      \
  X(OVERFLOW, overflow, "every index fits its integer type at every step")                         \
  X(ALIGNMENT, alignment, "every vector is aligned to its size")                                   \
  X(ELEMENT, right_element, "every load and store is of the element that the graph names")         \
  X(RACE, no_race, "no thread writes an element that another uses or writes")                      \
  X(COVERAGE, coverage, "every element of every result is written")                                \
  X(TILES, shared_tiles, "every tile slot is written once and read after a barrier")               \
  X(REDUCTIONS, reductions, "a reduction takes each element once, through shuffles too")           \
  X(STEPS, steps, "every buffer holds the version that the graph names when it is read")

typedef enum {
#define X(NAME, ...) PROOF_##NAME,
  PROOFS(X)
#undef X
      PROOF_COUNT
} Proof;

// How many obligations of each kind were met.
typedef struct {
  int counts[PROOF_COUNT];
} Proofs;

// Each returns SW_OK if all is proved, and else SW_REFUTED or SW_UNPROVED. `arena` must be under a
// guard.

// The program's nests and steps do what the graph says. `*proofs` gets an entry for each step.
sw_status verify_nests(Arena *arena, const Graph *graph, const Program *program, Proofs **proofs,
                       Error *error);

// Each step's code does what its nests say. Those must have been proved; this adds to their counts.
sw_status verify_code(Arena *arena, const Graph *graph, const Program *program, const Code *codes,
                      Proofs *proofs, Error *error);

#endif
