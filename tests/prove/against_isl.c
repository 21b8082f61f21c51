// The prover against isl, on claims too large to enumerate. isl finds the extremes of the index,
// and the prover must accept that range and no narrower one.
#include "prove/random_claim.h"

#include <criterion/criterion.h>
#include <isl/aff.h>
#include <isl/ilp.h>
#include <isl/local_space.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

static isl_aff *constant(isl_ctx *context, int64_t value) {
  return isl_aff_val_on_domain(
      isl_local_space_from_space(isl_space_set_alloc(context, 0, CLAIM_VARIABLES)),
      isl_val_int_from_si(context, value));
}

static isl_aff *affine(isl_ctx *context, const RandomClaim *claim, int index) {
  const Tree *node = &claim->nodes[index];
  if (node->op == 'n') return constant(context, node->value);
  if (node->op == 'v')
    return isl_aff_set_coefficient_si(constant(context, 0), isl_dim_in, node->left, 1);
  isl_aff *a = affine(context, claim, node->left), *b = affine(context, claim, node->right);
  if (node->op == '+') return isl_aff_add(a, b);
  if (node->op == '-') return isl_aff_sub(a, b);
  if (node->op == '*') return isl_aff_mul(a, b);
  if (node->op == '/') return isl_aff_floor(isl_aff_div(a, b));
  isl_aff *quotient = isl_aff_floor(isl_aff_div(isl_aff_copy(a), isl_aff_copy(b)));
  return isl_aff_sub(a, isl_aff_mul(quotient, b));
}

static isl_set *points(isl_ctx *context, const RandomClaim *claim, int index) {
  const Tree *node = &claim->nodes[index];
  if (node->op == '<' || node->op == '=')
    return (node->op == '<' ? isl_aff_lt_set : isl_aff_eq_set)(affine(context, claim, node->left),
                                                               affine(context, claim, node->right));
  isl_set *left = points(context, claim, node->left);
  if (node->op == '!') return isl_set_complement(left);
  return (node->op == '&' ? isl_set_intersect : isl_set_union)(left,
                                                               points(context, claim, node->right));
}

static int64_t take_number(isl_val *value) {
  const int64_t number = isl_val_get_num_si(value);
  isl_val_free(value);
  return number;
}

// False if no point meets the mask.
static bool find_extremes(isl_ctx *context, const RandomClaim *claim, int64_t extremes[2]) {
  isl_set *set = claim->mask >= 0
                     ? points(context, claim, claim->mask)
                     : isl_set_universe(isl_space_set_alloc(context, 0, CLAIM_VARIABLES));
  for (unsigned k = 0; k < CLAIM_VARIABLES; k++)
    set = isl_set_upper_bound_si(
        isl_set_lower_bound_si(set, isl_dim_set, k, (int)claim->variables[k].least), isl_dim_set, k,
        (int)claim->variables[k].most);
  isl_aff *index = affine(context, claim, claim->index);
  // Piece by piece: isl 0.25 takes an empty piece of a union to reach 0.
  isl_basic_set_list *pieces = isl_set_get_basic_set_list(set);
  bool any = false;
  for (int k = 0; k < isl_basic_set_list_size(pieces); k++) {
    isl_set *piece = isl_set_from_basic_set(isl_basic_set_list_get_at(pieces, k));
    if (isl_set_is_empty(piece) == isl_bool_false) {
      const int64_t least = take_number(isl_set_min_val(piece, index));
      const int64_t most = take_number(isl_set_max_val(piece, index));
      if (!any || least < extremes[0]) extremes[0] = least;
      if (!any || most > extremes[1]) extremes[1] = most;
      any = true;
    }
    isl_set_free(piece);
  }
  isl_basic_set_list_free(pieces);
  isl_aff_free(index);
  isl_set_free(set);
  return any;
}

Test(prove, agrees_with_isl_on_large_claims) {
  static RandomClaim claim;
  static Answer answer;
  isl_ctx *context = isl_ctx_alloc();
  int compared = 0;
  for (uint64_t seed = 0; seed < 1000; seed++) {
    random_claim(&claim, seed, true);
    int64_t extremes[2] = {0};
    const bool any = find_extremes(context, &claim, extremes);
    const int64_t span = extremes[1] - extremes[0] + 1;
    const int shift = claim.count;
    claim.nodes[shift] = (Tree){.op = 'n', .value = extremes[0]};
    claim.nodes[shift + 1] = (Tree){'-', claim.index, shift, 0, 0};
    claim.index = shift + 1;
    ask_prover(&claim, span, 64, &answer);
    cr_expect(answer.status == SW_OK && answer.verdict.vacuous == !any, "seed %d: %s where %s: %s",
              (int)seed, answer.index, answer.mask, answer.error.message);
    for (int low = 0; any && low < 2; low++) {
      claim.nodes[shift].value += low;
      ask_prover(&claim, span - 1, 64, &answer);
      const Outcome outcome = evaluate_claim(&claim, answer.witness, 64);
      cr_expect(answer.status == SW_OUT_OF_BOUNDS && !outcome.masked &&
                    outcome.index == (low ? -1 : span - 1),
                "seed %d: %s where %s: %s", (int)seed, answer.index, answer.mask,
                answer.error.message);
    }
    compared += any;
  }
  isl_ctx_free(context);
  cr_assert_gt(compared, 700);
}
