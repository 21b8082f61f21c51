// Shows that block and thread numbers, unrolling and turns reach each point of the body exactly
// once, and finds the range of every atom.
#include "base/integer.h"
#include "verify/nest/checker.h"

Mask form_digit_mask(const Checker *checker, Form form) {
  Mask digits = 0;
  for (int at = 0; at < form.count; at++) digits |= checker->atoms[form.terms[at].atom].digits;
  return digits;
}

Mask form_part_mask(const Checker *checker, Form form) {
  Mask parts = 0;
  for (int at = 0; at < form.count; at++) parts |= checker->atoms[form.terms[at].atom].parts;
  return parts;
}

Mask parts_of_digits(const Checker *checker, Mask digits) {
  Mask parts = 0;
  EACH_BIT (digit, digits) parts |= checker->of_loop[checker->loop_of[digit]];
  return parts;
}

static bool is_all_or_none(Mask digits, Mask set) { return !(digits & set) || !(digits & ~set); }

// A thread has no totals for the serial parts, so a turn must either add to a total or end it.
// With no terms to add, any loop may be serial.
static sw_status check_terms_are_placed(Checker *checker) {
  const Body *body = &checker->nest->body;
  const Mask whole = parts_of_digits(checker, body->whole);
  const Mask longest = body->partial ? parts_of_digits(checker, body->partial) : whole;
  return rely_on(checker, PROOF_COVERAGE,
                 !(body->whole & body->partial) &&
                     !(longest && checker->roles[PART_SERIAL] & ~longest),
                 "a serial loop does not reduce");
}

// Each loop is one counter, written once as digits and once as parts.
static sw_status check_loops(Checker *checker) {
  const Nest *nest = checker->nest;
  for (int part = 0; part < nest->parts.count; part++) {
    const Part *own = &nest->parts.items[part];
    checker->roles[own->role] |= bit(part);
    checker->of_loop[own->loop] |= bit(part);
  }
  Mask seen = 0;
  for (int index = 0; index < nest->loops.count; index++) {
    const Loop *loop = &nest->loops.items[index];
    Mask digits = 0;
    for (int at = 0; at < loop->digits.count; at++) {
      digits |= bit(loop->digits.terms[at].atom);
      checker->loop_of[loop->digits.terms[at].atom] = index;
    }
    const int64_t points = sum_numbering(checker, sum_of(checker, loop->digits), 0, digits, 1);
    TRY(rely_on(checker, PROOF_COVERAGE,
                !(digits & seen) && points == loop->size &&
                    is_all_or_none(digits, nest->body.whole) &&
                    is_all_or_none(digits, nest->body.partial),
                "a loop does not count its digits"));
    const int64_t reached = sum_numbering(checker, sum_of(checker, loop->parts), nest->first_part,
                                          checker->of_loop[index], 1);
    TRY(rely_on(checker, PROOF_RACE, reached > 0, "a loop's parts may reach a point twice"));
    TRY(require_that(checker, PROOF_COVERAGE, reached >= loop->size,
                     "a loop's parts stop before its end"));
    seen |= digits;
  }
  TRY(require_that(checker, PROOF_COVERAGE, seen == bit(nest->body.digit_count) - 1,
                   "a digit is in no loop"));
  return check_terms_are_placed(checker);
}

static bool lists_once(const IntVector *order, Mask parts) {
  Mask listed = 0;
  EACH (part, *order) listed |= bit(*part);
  return listed == parts && order->count == __builtin_popcountll(parts);
}

static sw_status check_launch(Checker *checker) {
  const Nest *nest = checker->nest;
  TRY(require_that(checker, PROOF_BOUNDS,
                   nest->threads > 0 && nest->threads <= MAX_THREADS && nest->threads % WARP == 0 &&
                       nest->blocks > 0 && nest->blocks <= INT32_MAX,
                   "no GPU can launch it"));
  TRY(require_that(checker, PROOF_COVERAGE,
                   lists_once(&nest->block_order, checker->roles[PART_BLOCK]) &&
                       lists_once(&nest->thread_order, checker->roles[PART_THREAD]),
                   "a part is not decoded exactly once"));
  checker->items = nest_settings(nest, checker->roles[PART_THREAD]);
  checker->numbered_threads = nest->threads * (nest->flat ? nest->blocks : 1);
  const int64_t tiles = nest_settings(nest, checker->roles[PART_BLOCK]),
                blocks = nest->flat ? 1 : nest->blocks;
  TRY(require_that(checker, PROOF_COVERAGE,
                   checker->numbered_threads >= checker->items && blocks >= tiles,
                   "it has too few threads or blocks"));
  TRY(require_that(checker, PROOF_RACE, blocks == tiles, "two blocks take the same tile"));
  return require_that(checker, PROOF_OVERFLOW,
                      nest->index_bits == 64 ||
                          (nest->index_bits == 32 && checker->numbered_threads <= INT32_MAX),
                      "the number of its last thread does not fit an index");
}

// A cluster's blocks are neighbours. They must be those that differ in whole terms alone.
static sw_status check_cluster(Checker *checker) {
  const Nest *nest = checker->nest;
  const Mask terms = parts_of_digits(checker, nest->body.whole) & checker->roles[PART_BLOCK];
  Mask fastest = 0;
  for (int at = 0; at < __builtin_popcountll(terms); at++)
    fastest |= bit(nest->block_order.items[at]);
  TRY(require_that(checker, PROOF_REDUCTIONS,
                   fastest == terms && nest_settings(nest, terms) == nest->cluster,
                   "a block's partial result is taken for the whole"));
  return rely_on(checker, PROOF_REDUCTIONS,
                 !terms || (nest->cluster > 1 && !nest->body.partial && !body_scans(&nest->body)),
                 "there is no rule for a cluster that scans, or has partial results");
}

static sw_status find_facts(Checker *checker, int index) {
  const Nest *nest = checker->nest;
  const Atom *atom = &nest->atoms.items[index];
  AtomFacts *facts = &checker->atoms[index];
  *facts = (AtomFacts){.top = atom->size - 1};
  Form input = atom->operand;
  switch (atom->kind) {
  case ATOM_DIGIT:
    facts->digits = bit(index);
    facts->parts = parts_of_digits(checker, bit(index));
    return SW_OK;
  case ATOM_PART: facts->parts = bit(index - nest->first_part); return SW_OK;
  case ATOM_THREAD:
    *facts = (AtomFacts){.top = checker->numbered_threads - 1, .private = true};
    return SW_OK;
  case ATOM_REMAINDER: input = nest->atoms.items[atom->source].operand; break;
  case ATOM_DATA:
    input = nest->body.values.items[atom->source].element;
    facts->private = nest->body.values.items[atom->source].kind != VALUE_SCALAR;
    break;
  case ATOM_STRAY:
    *facts = checker->atoms[atom->source];
    facts->top = 1;
    return SW_OK;
  case ATOM_QUOTIENT:
  case ATOM_CLAMP:
  case ATOM_REFLECT: break;
  default: return no_rule_for(checker, "an atom");
  }
  for (int at = 0; at < input.count; at++)
    facts->private |= checker->atoms[input.terms[at].atom].private;
  facts->digits = form_digit_mask(checker, input);
  facts->parts = form_part_mask(checker, input);
  if (atom->kind != ATOM_QUOTIENT && atom->kind != ATOM_REFLECT) return SW_OK;
  const Sum operand = sum_of(checker, input);
  const Interval known = sum_interval(checker, operand);
  if (atom->kind == ATOM_REFLECT) {
    const Interval mirrored = {-facts->top, checked_multiply(2, facts->top, &checker->overflow)};
    return require_within(checker, PROOF_BOUNDS, "a coordinate to mirror", operand, known, mirrored,
                          NULL);
  }
  facts->top = known.high / atom->size;
  return require_within(checker, PROOF_OVERFLOW, "a dividend", operand, known,
                        (Interval){0, INT64_MAX}, NULL);
}

sw_status check_schedule(Checker *checker) {
  const Nest *nest = checker->nest;
  TRY(check_loops(checker));
  TRY(check_launch(checker));
  TRY(check_cluster(checker));
  checker->atoms = NEW(checker->arena, AtomFacts, nest->atoms.count);
  for (int atom = 0; atom < nest->atoms.count; atom++) TRY(find_facts(checker, atom));
  // Parts are decoded into variables of the index type whether or not anything uses them.
  EACH (loop, nest->loops) TRY(require_no_overflow(checker, loop->parts, nest->index_bits, 1));
  return SW_OK;
}

// Any partial sum, in any order, lies between that of the negative terms and that of the positive.
sw_status require_no_overflow(Checker *checker, Form form, int bits, int64_t margin) {
  const Nest *nest = checker->nest;
  const int64_t most = (bits == 64 ? INT64_MAX : INT32_MAX) - margin;
  Interval partial = {minimum(form.constant, 0), maximum(form.constant, 0)};
  for (int at = 0; at < form.count; at++) {
    const Term term = form.terms[at];
    const Atom *atom = &nest->atoms.items[term.atom];
    AtomFacts *facts = &checker->atoms[term.atom];
    int64_t *end = term.coefficient < 0 ? &partial.low : &partial.high;
    *end = checked_add(*end, checked_multiply(term.coefficient, facts->top, &checker->overflow),
                       &checker->overflow);
    if (facts->printed || atom->kind == ATOM_DIGIT || atom->kind >= ATOM_PART) continue;
    facts->printed = true;
    const Form operand =
        nest->atoms.items[atom->kind == ATOM_REMAINDER ? atom->source : term.atom].operand;
    TRY(require_no_overflow(checker, operand, nest->index_bits, atom->size));
  }
  if (partial.low >= -most && partial.high <= most) return count_proved(checker, PROOF_OVERFLOW);
  const Guards anywhere = {0};
  return show_outside(checker, PROOF_OVERFLOW, bits == 64 ? "a 64-bit index" : "a 32-bit index",
                      sum_of(checker, form), (Interval){-most - margin, most + margin}, &anywhere);
}
