#include "prove/random_claim.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int64_t random_below(RandomClaim *claim, int64_t end) {
  claim->state = claim->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (int64_t)(claim->state >> 24) % end;
}

static int add(RandomClaim *claim, Tree node) {
  claim->nodes[claim->count] = node;
  return claim->count++;
}

static int number(RandomClaim *claim, bool nonzero) {
  static const int64_t sizes[] = {2, 2, 3, 4, 5, 7, 8, 16, 45, 80, 120, 128, 1000, 1024, 3600};
  int64_t value = claim->large ? sizes[random_below(claim, sizeof sizes / sizeof *sizes)]
                               : random_below(claim, 9) + nonzero;
  if (random_below(claim, 8) == 0) value = -value;
  return add(claim, (Tree){.op = 'n', .value = value});
}

static bool is_integer(const Tree *node) { return strchr("nv+-*/%mMaw#", node->op) != NULL; }

static int expression(RandomClaim *claim, int depth);

static int choice(RandomClaim *claim, int depth) {
  const char op = "mMaww#"[random_below(claim, 6)];
  const int left = expression(claim, depth - 1), right = expression(claim, depth - 1);
  const int compared = expression(claim, depth - 1);
  const int test = add(claim, (Tree){"<<="[random_below(claim, 3)], left, compared, 0, 0});
  return add(claim, (Tree){op, op == '#' ? test : left, right, depth, test});
}

static int expression(RandomClaim *claim, int depth) {
  // An earlier part comes up again, so that terms are correlated.
  if (depth > 0 && claim->count > 0 && random_below(claim, 6) == 0) {
    const int earlier = (int)random_below(claim, claim->count);
    if (is_integer(&claim->nodes[earlier]) && claim->nodes[earlier].value <= depth) return earlier;
  }
  if (depth == 0 || random_below(claim, 10) == 0)
    return random_below(claim, 6) == 0
               ? number(claim, false)
               : add(claim, (Tree){.op = 'v', .left = (int)random_below(claim, CLAIM_VARIABLES)});
  if (!claim->large && random_below(claim, 6) == 0) return choice(claim, depth);
  const char op = "+++--**//%%"[random_below(claim, 11)];
  const int left = expression(claim, depth - 1);
  const bool by_constant = op != '+' && op != '-' && (claim->large || random_below(claim, 6) > 0);
  const int right = by_constant ? number(claim, true) : expression(claim, depth - 1);
  return add(claim, (Tree){op, left, right, depth, 0});
}

static int condition(RandomClaim *claim, int depth) {
  const char op = "<<<=&|!"[random_below(claim, depth > 0 ? 7 : 4)];
  const bool comparison = op == '<' || op == '=';
  const int left = comparison ? expression(claim, 2) : condition(claim, depth - 1);
  int right = left;
  if (op != '!') right = comparison ? expression(claim, 1) : condition(claim, depth - 1);
  return add(claim, (Tree){op, left, right, 0, 0});
}

void random_claim(RandomClaim *claim, uint64_t seed, bool large) {
  static const char *const names[] = {"x", "y", "z"};
  *claim = (RandomClaim){.state = seed * UINT64_C(0x9e3779b97f4a7c15), .large = large};
  for (int k = 0; k < CLAIM_VARIABLES; k++) {
    const int64_t most = large ? INT64_C(1) << (6 + random_below(claim, 18)) : 12;
    const int64_t least = random_below(claim, 3) ? 0 : random_below(claim, most) - most / 2;
    claim->variables[k] = (sw_claim_variable){names[k], least, least + random_below(claim, most)};
  }
  claim->truncate = !large && random_below(claim, 3) == 0;
  claim->index = expression(claim, 2 + (int)random_below(claim, 4));
  claim->mask = random_below(claim, 2) ? condition(claim, 2) : -1;
}

static char *print(const RandomClaim *claim, int index, char *out) {
  const Tree *node = &claim->nodes[index];
  if (node->op == 'n') return out + snprintf(out, 32, "%" PRId64, node->value);
  if (node->op == 'v') return stpcpy(out, claim->variables[node->left].name);
  if (node->op == '#') return print(claim, node->left, stpcpy(out, "+"));
  if (node->op == 'a') return stpcpy(print(claim, node->left, stpcpy(out, "abs(")), ")");
  if (strchr("mMw", node->op)) {
    out = stpcpy(out, node->op == 'm' ? "min(" : node->op == 'M' ? "max(" : "tl.where(");
    if (node->op == 'w') out = stpcpy(print(claim, node->choice, out), ", ");
    out = stpcpy(print(claim, node->left, out), ", ");
    return stpcpy(print(claim, node->right, out), ")");
  }
  out = print(claim, node->left, stpcpy(out, node->op == '!' ? "(not " : "("));
  if (node->op != '!') {
    static const char ops[] = "+-*/%<=&|";
    static const char *const spellings[] = {"+", "-", "*", "//", "%", "<", "==", " and ", " or "};
    out = print(claim, node->right, stpcpy(out, spellings[strchr(ops, node->op) - ops]));
  }
  return stpcpy(out, ")");
}

void ask_prover(const RandomClaim *claim, int64_t size, int bits, Answer *answer) {
  const char *mask = answer->mask;
  print(claim, claim->index, answer->index);
  answer->mask[0] = answer->error.message[0] = '\0';
  if (claim->mask >= 0) print(claim, claim->mask, answer->mask);
  const sw_claim stated = {.index = answer->index,
                           .limit = size,
                           .conditions = &mask,
                           .variables = claim->variables,
                           .condition_count = claim->mask >= 0,
                           .variable_count = CLAIM_VARIABLES,
                           .bits = bits,
                           .truncate = claim->truncate};
  answer->verdict.witness = answer->witness;
  answer->status = prove(&stated, &answer->verdict, &answer->error);
}

static int64_t arithmetic(char op, int64_t a, int64_t b, bool truncate, Outcome *outcome) {
  if (op == 'm' || op == 'M') return (a < b) == (op == 'm') ? a : b;
  int64_t result = 0;
  if (op == '+') outcome->overflow |= __builtin_add_overflow(a, b, &result);
  if (op == '-') outcome->overflow |= __builtin_sub_overflow(a, b, &result);
  if (op == '*') outcome->overflow |= __builtin_mul_overflow(a, b, &result);
  if (op != '/' && op != '%') return result;
  outcome->divides_by_zero |= b == 0;
  if (b == 0) return 0;
  const int64_t remainder = truncate ? a % b : (a % b + b) % b;
  return op == '%' ? remainder : (a - remainder) / b;
}

static int64_t evaluate(const RandomClaim *claim, int index, const int64_t *point, int bits,
                        Outcome *outcome) {
  const Tree *node = &claim->nodes[index];
  int64_t value = node->op == 'v' ? point[node->left] : node->value;
  if (node->op == 'w') {
    const bool holds = evaluate(claim, node->choice, point, bits, outcome);
    value = evaluate(claim, holds ? node->left : node->right, point, bits, outcome);
  } else if (node->op == 'a' || node->op == '#') {
    value = imaxabs(evaluate(claim, node->left, point, bits, outcome));
  } else if (node->op != 'v' && node->op != 'n') {
    const int64_t a = evaluate(claim, node->left, point, bits, outcome);
    if (node->op == '!') return !a;
    if ((node->op == '&' && !a) || (node->op == '|' && a)) return a;
    const int64_t b = evaluate(claim, node->right, point, bits, outcome);
    if (node->op == '&' || node->op == '|') return b;
    if (node->op == '<') return a < b;
    if (node->op == '=') return a == b;
    value = arithmetic(node->op, a, b, claim->truncate, outcome);
  }
  const int64_t most = INT64_MAX >> (64 - bits);
  outcome->overflow |= value > most || value < -most - 1;
  return value;
}

Outcome evaluate_claim(const RandomClaim *claim, const int64_t *point, int bits) {
  Outcome outcome = {0};
  outcome.masked = claim->mask >= 0 && !evaluate(claim, claim->mask, point, bits, &outcome);
  if (!outcome.masked) outcome.index = evaluate(claim, claim->index, point, bits, &outcome);
  return outcome;
}
