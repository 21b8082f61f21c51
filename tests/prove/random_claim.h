// Random expressions as trees, which the tests print and evaluate without the prover's help.
#ifndef TESTS_PROVE_RANDOM_CLAIM_H
#define TESTS_PROVE_RANDOM_CLAIM_H

#include "prove/prove.h"

#include <stdbool.h>

enum { CLAIM_VARIABLES = 3, CLAIM_NODES = 2048, CLAIM_TEXT = 1 << 16 };

typedef struct {
  // 'n' a number, 'v' a variable, one of "+-*/%", '<', '=', or '&', '|' and '!' on conditions.
  // Only in small claims: 'm' min, 'M' max, 'a' abs, 'w' where, and '#', a condition as a number.
  char op;
  int left, right;
  int64_t value; // a number's; the depth of other integers
  int choice;    // of a where
} Tree;

typedef struct {
  uint64_t state;
  bool large; // big constants; and products and quotients only by constants, as isl needs
  bool truncate;
  Tree nodes[CLAIM_NODES];
  int count, index, mask; // the mask is -1 if there is none
  sw_claim_variable variables[CLAIM_VARIABLES];
} RandomClaim;

int64_t random_below(RandomClaim *claim, int64_t end);
void random_claim(RandomClaim *claim, uint64_t seed, bool large);

typedef struct {
  sw_status status;
  sw_verdict verdict;
  int64_t witness[CLAIM_VARIABLES];
  Error error;
  char index[CLAIM_TEXT], mask[CLAIM_TEXT];
} Answer;

void ask_prover(const RandomClaim *claim, int64_t size, int bits, Answer *answer);

// What happens at one point, as Python would compute it, or C if the claim truncates.
typedef struct {
  bool overflow, divides_by_zero, masked;
  int64_t index;
} Outcome;

Outcome evaluate_claim(const RandomClaim *claim, const int64_t *point, int bits);

#endif
