// The judge of the mutation test: it runs a program thread by thread, from its nests or from its
// code, and holds the result against the graph's. It shares no code with the verifier.
//
// Both sides compute with tokens: hashes that say how a value was made, and from which elements of
// the inputs. So no wrong element can pass by having the right number in it.
#ifndef TESTS_VERIFY_TOKENS_H
#define TESTS_VERIFY_TOKENS_H

#include "base/table.h"
#include "kernel/code.h"
#include "kernel/program.h"
#include "support/dice.h"

typedef uint64_t Token;

enum {
  JUNK = 0, // nothing defines it. Whatever is made from junk is junk
  ZERO = 1  // a cleared element, or what a bad index gives; also a sum of no terms
};

static inline Token token_join(Token a, Token b) {
  return a == JUNK || b == JUNK ? JUNK : scramble(3 * a + scramble(b));
}

// Unlike the real thing, this is associative.
static inline Token token_add(Token a, Token b) {
  return a == JUNK || b == JUNK ? JUNK : a + b - ZERO;
}

// What a scatter leaves of an element. Its points come in any order, so even those that replace
// are taken to add: no token then depends on the order, and each shows which points it has had.
static inline Token token_scatter(Token old, Function function, Token value) {
  return token_add(old, token_join(2 + function, value));
}

// The number that it stands for as an index. Where it comes from an input, some are bad for any
// size of axis, and some are not.
int64_t token_index(Token token);

// What comes from no input is worked out, and its token holds the number, if that takes 32 bits.
Token token_of_number(sw_dtype dtype, Number number);
Token token_of_input(int node, int64_t element);
Token token_of_iota(const Node *node, int64_t along);
// Of a constant, a pointwise op, or a reduction whose terms add up to `operands[0]`.
Token token_of_node(const Node *node, const Token *operands, int count);

typedef struct {
  int64_t space, address;
} Place;

typedef struct {
  Place place;
  Token token;
  int64_t step, block, thread, phase; // of its last write
} Cell;

// Sparse, so that strides can be huge.
typedef struct {
  Arena *arena;
  Table index;
  VECTOR(Cell) cells;
  Mask reports; // that code has made of bad indices
} Cells;

Cell *cells_find(const Cells *cells, Place place); // NULL if it was never written
Cell *cells_add(Cells *cells, Place place);        // a new one has a step of -1

// What the graph leaves in each base, which is its space. reference.c
Cells reference_run(Arena *arena, const Graph *graph);
Token reference_at(const Graph *graph, const Cells *cells, int base, int64_t element);

// What goes wrong when the program runs; NULL if nothing does. Without `codes` it runs the nests.
// machine.c
const char *machine_find_fault(const Graph *graph, const Program *program, const Code *codes,
                               const Cells *reference);

// The same, for code that is to be the reference of its own mutants. `outcome` starts empty.
const char *machine_run_code(const Graph *graph, const Program *program, const Code *codes,
                             Cells *outcome);

#endif
