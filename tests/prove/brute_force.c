// The prover against enumeration, on small claims whose sizes lie at the edge of being true.
#include "prove/random_claim.h"

#include <criterion/criterion.h>

typedef struct {
  bool overflow, divides_by_zero, any;
  int64_t least, most;
} Truth;

static Truth enumerate(const RandomClaim *claim, int bits) {
  Truth truth = {.least = INT64_MAX, .most = INT64_MIN};
  int64_t p[CLAIM_VARIABLES];
  for (p[0] = claim->variables[0].least; p[0] <= claim->variables[0].most; p[0]++)
    for (p[1] = claim->variables[1].least; p[1] <= claim->variables[1].most; p[1]++)
      for (p[2] = claim->variables[2].least; p[2] <= claim->variables[2].most; p[2]++) {
        const Outcome outcome = evaluate_claim(claim, p, bits);
        truth.overflow |= outcome.overflow;
        truth.divides_by_zero |= outcome.divides_by_zero;
        if (outcome.masked) continue;
        truth.any = true;
        if (outcome.index < truth.least) truth.least = outcome.index;
        if (outcome.index > truth.most) truth.most = outcome.index;
      }
  return truth;
}

// Adds a constant, so that the least index is 0 or just below it.
static void shift_index(RandomClaim *claim, int64_t amount) {
  claim->nodes[claim->count] = (Tree){.op = 'n', .value = amount};
  claim->nodes[claim->count + 1] = (Tree){'+', claim->index, claim->count, 0, 0};
  claim->index = claim->count + 1;
  claim->count += 2;
}

static bool witness_shows(const RandomClaim *claim, const Answer *answer, Truth truth, int64_t size,
                          int bits) {
  for (int k = 0; k < CLAIM_VARIABLES; k++)
    if (answer->witness[k] < claim->variables[k].least ||
        answer->witness[k] > claim->variables[k].most)
      return false;
  const Outcome outcome = evaluate_claim(claim, answer->witness, bits);
  if (answer->status == SW_OVERFLOW) return outcome.overflow;
  if (answer->status != SW_OUT_OF_BOUNDS) return false;
  if (truth.divides_by_zero) return outcome.divides_by_zero;
  return !outcome.masked && outcome.index == (truth.most >= size ? truth.most : truth.least);
}

Test(prove, agrees_with_brute_force_on_10000_claims) {
  static RandomClaim claim;
  static Answer answer;
  int proved = 0, out_of_bounds = 0, overflows = 0;
  for (uint64_t seed = 0; seed < 10000; seed++) {
    random_claim(&claim, seed, false);
    const int bits = random_below(&claim, 4) ? 64 : 5 + (int)random_below(&claim, 4);
    Truth truth = enumerate(&claim, 64);
    if (truth.any) shift_index(&claim, -truth.least - (random_below(&claim, 5) == 0));
    truth = enumerate(&claim, bits);
    const int64_t size =
        truth.any && truth.most >= 0 ? truth.most + (random_below(&claim, 4) > 0) : 1;
    const bool holds = !truth.overflow && !truth.divides_by_zero &&
                       (!truth.any || (truth.least >= 0 && truth.most < size));
    ask_prover(&claim, size, bits, &answer);
    const bool right = holds ? answer.status == SW_OK && answer.verdict.vacuous == !truth.any
                             : witness_shows(&claim, &answer, truth, size, bits);
    if (!right)
      cr_assert_fail("seed %d: %s where %s: %s", (int)seed, answer.index, answer.mask,
                     answer.status == SW_OK ? "proved" : answer.error.message);
    proved += answer.status == SW_OK;
    out_of_bounds += answer.status == SW_OUT_OF_BOUNDS;
    overflows += answer.status == SW_OVERFLOW;
  }
  cr_assert(proved > 3000 && out_of_bounds > 2000 && overflows > 300, "%d, %d and %d", proved,
            out_of_bounds, overflows);
}
