// A claim is a list of things that must not happen. Each is a condition, and is searched for.
#include "prove/prove.h"

#include "base/text.h"
#include "prove/search.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  Arena arena;
  SearchMemory memory;
  const sw_claim *claim;
  Formula formula;
  int mask, index;
  int64_t work_cap, steps_left;
  sw_verdict *verdict;
  Error *error;
} Prover;

static const char *wide_text(Arena *arena, Wide value) {
  const Wide unit = INT64_C(1000000000000000000), size = wide_magnitude(value);
  const char *sign = value < 0 ? "-" : "";
  if (size < unit) return arena_printf(arena, "%s%" PRId64, sign, (int64_t)size);
  const int64_t top = (int64_t)(size / unit / unit), middle = (int64_t)(size / unit % unit);
  const char *leading = top ? arena_printf(arena, "%" PRId64 "%018" PRId64, top, middle)
                            : arena_printf(arena, "%" PRId64, middle);
  return arena_printf(arena, "%s%s%018" PRId64, sign, leading, (int64_t)(size % unit));
}

// " at x=1, y=2"
static const char *witness_text(Prover *prover) {
  Text text = {.arena = &prover->arena};
  for (int k = 0; k < prover->claim->variable_count; k++)
    text_printf(&text, "%s%s=%" PRId64, k ? ", " : " at ", prover->claim->variables[k].name,
                prover->verdict->witness[k]);
  return text_string(&text);
}

// Over the whole box, or at the witness.
static Interval range_of(Prover *prover, int term, bool at_witness) {
  Interval box[MAX_CLAIM_VARIABLES];
  formula_box(&prover->formula, box);
  for (int k = 0; at_witness && k < prover->claim->variable_count; k++)
    box[k] = (Interval){prover->verdict->witness[k], prover->verdict->witness[k]};
  Arena *scratch = &prover->memory.search;
  arena_reset(scratch);
  const IntVector cone = formula_cone(&prover->formula, scratch, term);
  Interval *values = NEW(scratch, Interval, term + 1);
  formula_evaluate(&prover->formula, &cone, box, values);
  return values[term];
}

// The condition `sign * term >= least`.
static int reaches(Prover *prover, int term, int sign, Wide least) {
  const int bound = formula_constant(&prover->formula, sign * least);
  return sign > 0 ? formula_apply(&prover->formula, TERM_AT_MOST, bound, term)
                  : formula_apply(&prover->formula, TERM_AT_MOST, term, bound);
}

static Solution find(Prover *prover, int guard, int condition) {
  const int both = formula_apply(&prover->formula, TERM_AND, guard, condition);
  return search_point(&prover->formula, &prover->memory, both, &prover->steps_left,
                      prover->verdict->witness);
}

// Fails if the search is undecided. Else `*found` tells whether there is a witness.
static sw_status decide(Prover *prover, int guard, int condition, bool *found) {
  const Solution result = find(prover, guard, condition);
  *found = result == SOLUTION_FOUND;
  if (result != SOLUTION_UNDECIDED) return SW_OK;
  return fail(prover->error, SW_UNPROVED,
              "neither a proof nor a witness was found within the cap of %" PRId64
              " steps; try smaller ranges, or fewer products of two variables",
              prover->work_cap);
}

// Whether `term` leaves [low, high] under `guard`. If so, moves the witness as far out as the steps
// allow: the extreme says more about a wrong stride than the first bad point does.
static sw_status find_excursion(Prover *prover, int term, int guard, Interval allowed,
                                bool *found) {
  for (int sign = 1; sign >= -1; sign -= 2) {
    TRY(decide(prover, guard,
               reaches(prover, term, sign, 1 + (sign > 0 ? allowed.high : -allowed.low)), found));
    if (!*found) continue;
    const Interval range = range_of(prover, term, false);
    Wide most = sign > 0 ? range.high : -range.low;
    for (Wide target = most;;) {
      const Solution result = find(prover, guard, reaches(prover, term, sign, target));
      const Wide reached = sign * range_of(prover, term, true).low;
      if (result == SOLUTION_NONE) most = target - 1;
      if (result == SOLUTION_UNDECIDED || reached >= most) return SW_OK;
      target = most - (most - reached) / 2;
    }
  }
  return SW_OK;
}

static sw_status refute_part(Prover *prover, const Subexpression *part, sw_status status,
                             const char *fault) {
  prover->verdict->refuted = status != SW_PARSE;
  prover->verdict->text = part->text;
  const int length = part->end - part->start, shown = length > 200 ? 200 : length;
  return fail_at(prover->error, status, NULL, (Position){1, part->start + 1}, "`%.*s%s` %s", shown,
                 part->text + part->start, shown < length ? "..." : "", fault);
}

static sw_status check_division(Prover *prover, const Subexpression *part) {
  Formula *formula = &prover->formula;
  bool found = false;
  const int at_least = reaches(prover, part->divisor, 1, 0),
            at_most = reaches(prover, part->divisor, -1, 0);
  TRY(decide(prover, part->guard, formula_apply(formula, TERM_AND, at_least, at_most), &found));
  if (found)
    return refute_part(prover, part, SW_OUT_OF_BOUNDS,
                       arena_printf(&prover->arena, "divides by 0%s", witness_text(prover)));
  if (!part->ambiguous) return SW_OK;
  const int negative = reaches(prover, formula->terms.items[part->term].left, -1, 1);
  TRY(decide(prover, part->guard, formula_or(formula, at_most, negative), &found));
  if (!found) return SW_OK;
  return refute_part(prover, part, SW_PARSE,
                     arena_printf(&prover->arena,
                                  "has a negative operand%s, where C and Python round differently; "
                                  "write `//` to round down, or give --truncate",
                                  witness_text(prover)));
}

static sw_status check_width(Prover *prover, const Subexpression *part, Interval range) {
  const Wide end = (Wide)1 << (part->bits - 1);
  if (range.low >= -end && range.high < end) return SW_OK;
  bool found = false;
  TRY(find_excursion(prover, part->term, part->guard, (Interval){-end, end - 1}, &found));
  if (!found) return SW_OK;
  const char *value = wide_text(&prover->arena, range_of(prover, part->term, true).low);
  return refute_part(prover, part, SW_OVERFLOW,
                     arena_printf(&prover->arena, "reaches %s%s, which does not fit %d bits", value,
                                  witness_text(prover), part->bits));
}

// One pass of intervals spares most parts a search.
static sw_status check_parts(Prover *prover) {
  const Formula *formula = &prover->formula;
  Interval box[MAX_CLAIM_VARIABLES], *ranges = NEW(&prover->arena, Interval, formula->terms.count);
  IntVector all = {0};
  for (int k = 0; k < formula->terms.count; k++) PUSH(&prover->arena, all, k);
  formula_box(formula, box);
  formula_evaluate(formula, &all, box, ranges);
  EACH (part, formula->parts) {
    if (part->divisor >= 0 && (part->ambiguous || ranges[part->divisor].low <= 0))
      TRY(check_division(prover, part));
    TRY(check_width(prover, part, ranges[part->term]));
  }
  return SW_OK;
}

static sw_status check_bounds(Prover *prover) {
  bool found = false;
  const Interval allowed = {0, (Wide)prover->claim->limit - 1};
  TRY(find_excursion(prover, prover->index, prover->mask, allowed, &found));
  if (!found) return SW_OK;
  prover->verdict->refuted = true;
  const char *value = wide_text(&prover->arena, range_of(prover, prover->index, true).low);
  return fail(prover->error, SW_OUT_OF_BOUNDS, "the index reaches %s%s, outside [0, %" PRId64 ")",
              value, witness_text(prover), prover->claim->limit);
}

static sw_status check_arguments(const sw_claim *claim, Error *error) {
  if (claim->variable_count > MAX_CLAIM_VARIABLES)
    return fail(error, SW_LIMIT, "a claim has at most %d variables", MAX_CLAIM_VARIABLES);
  if (claim->condition_count > MAX_CLAIM_NESTING)
    return fail(error, SW_LIMIT, "a claim has at most %d masks", MAX_CLAIM_NESTING);
  if (claim->bits < 2 || claim->bits > 64 || claim->limit < 0)
    return fail(error, SW_INVALID_ARGUMENT, "a claim needs 2 to 64 bits, and a size of 0 or more");
  for (int k = 0; k < claim->variable_count; k++) {
    const sw_claim_variable *variable = &claim->variables[k];
    for (int j = 0; j < k; j++)
      if (strcmp(variable->name, claim->variables[j].name) == 0)
        return fail(error, SW_INVALID_ARGUMENT, "%s is given a range twice", variable->name);
  }
  return SW_OK;
}

// Each mask is computed where those before it hold, and the index where all do.
static sw_status read_claim(Prover *prover) {
  Formula *formula = &prover->formula;
  prover->mask = reaches(prover, formula_constant(formula, 0), 1, 0);
  for (int k = 0; k < prover->claim->condition_count; k++) {
    int condition = 0;
    prover->verdict->text = prover->claim->conditions[k];
    TRY(formula_parse(formula, prover->verdict->text, true, prover->mask, &condition,
                      prover->error));
    prover->mask = formula_apply(formula, TERM_AND, prover->mask, condition);
  }
  prover->verdict->text = prover->claim->index;
  TRY(formula_parse(formula, prover->claim->index, false, prover->mask, &prover->index,
                    prover->error));
  prover->verdict->text = NULL;
  return SW_OK;
}

static sw_status prove_claim(void *context) {
  Prover *prover = context;
  TRY(check_arguments(prover->claim, prover->error));
  TRY(read_claim(prover));
  for (int k = 0; k < prover->claim->variable_count; k++)
    prover->verdict->vacuous |=
        prover->claim->variables[k].most < prover->claim->variables[k].least;
  if (prover->verdict->vacuous) return SW_OK;
  TRY(check_parts(prover));
  TRY(check_bounds(prover));
  prover->verdict->vacuous = find(prover, prover->mask, prover->mask) == SOLUTION_NONE;
  return SW_OK;
}

sw_status prove(const sw_claim *claim, sw_verdict *verdict, Error *error) {
  const int64_t work_cap = claim->work_cap ? claim->work_cap : DEFAULT_WORK_CAP;
  *verdict = (sw_verdict){.witness = verdict->witness};
  Prover prover = {
      .memory = {{.guardian = &prover.arena}, {.guardian = &prover.arena}},
      .claim = claim,
      .formula = {.arena = &prover.arena, .claim = claim},
      .work_cap = work_cap,
      .steps_left = work_cap,
      .verdict = verdict,
      .error = error,
  };
  const sw_status status = arena_guard(&prover.arena, prove_claim, &prover, error);
  verdict->steps = work_cap - prover.steps_left;
  arena_free(&prover.memory.attempt);
  arena_free(&prover.memory.search);
  arena_free(&prover.arena);
  return status;
}
