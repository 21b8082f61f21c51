// Plants faults in a lowered program, and takes them out again.
#ifndef TESTS_VERIFY_MUTATIONS_H
#define TESTS_VERIFY_MUTATIONS_H

#include "kernel/code.h"
#include "kernel/program.h"
#include "support/dice.h"

typedef struct {
  void *place, *before;
  size_t bytes;
} Change;

typedef struct {
  Arena *arena;
  Dice *dice;
  const Graph *graph;
  Program *program;
  VECTOR(Change) changes;
  Step *step; // that is being changed, and one of its nests
  Nest *nest;
} Mutator;

typedef struct {
  const char *name;
  bool (*plant)(Mutator *mutator); // false if the chosen nest has no place for it
  bool moves_nests;                // so that the mutator must aim again
} Mutation;

int mutation_count(void);
const Mutation *mutation_at(int kind);

// Picks a step and a nest. Returns false if the program has no kernel.
bool mutator_aim(Mutator *mutator);
void mutator_undo(Mutator *mutator);

// Another number, wrong in a way that a compiler might be.
int64_t near(Dice *dice, int64_t number);

// A copy of the code with one fault in the instruction at `place`. code_mutations.c
Code mutate_code(Arena *arena, Dice *dice, const Code *code, int place);

#endif
