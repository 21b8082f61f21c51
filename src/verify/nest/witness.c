// Turns a failed obligation into a verdict. The proofs are symbolic; this only looks for a point
// that shows the failure, and a point counts once it has been evaluated, guards included.
#include "base/integer.h"
#include "base/text.h"
#include "verify/nest/checker.h"
#include "verify/verdict.h"

#include <inttypes.h>

enum { RANDOM_POINTS = 512 };

// The assertion that `reached` is `due`, up to multiples of `modulus`; or else that it is in
// `allowed`.
typedef struct {
  Proof proof;
  const char *what;
  Sum reached, due;
  int64_t modulus;
  const Interval *allowed;
  const Guards *guards; // NULL to take only the nest's real points
} Assertion;

typedef struct {
  Checker *checker;
  const Assertion *assertion;
  int64_t *atoms; // their values at the point
  bool data_high; // indices from the data are as large as they may be
} Point;

static sw_status verdict(const Checker *checker, sw_status status, Proof proof,
                         const char *detail) {
  return verdict_against(checker->error, status, proof, checker->step,
                         &checker->graph->nodes.items[checker->node], detail);
}

sw_status no_rule_for(Checker *checker, const char *what) {
  return verdict(
      checker, SW_UNPROVED, PROOF_ELEMENT,
      arena_printf(checker->arena, "the verifier has no rule for %s of this kind", what));
}

sw_status count_proved(Checker *checker, Proof proof) {
  if (checker->overflow)
    return verdict(checker, SW_UNPROVED, proof, "its arithmetic passes 63 bits");
  checker->proofs->counts[proof]++;
  return SW_OK;
}

sw_status require_that(Checker *checker, Proof proof, bool holds, const char *fault) {
  return holds || checker->overflow ? count_proved(checker, proof)
                                    : verdict(checker, SW_REFUTED, proof, fault);
}

sw_status rely_on(Checker *checker, Proof proof, bool holds, const char *doubt) {
  return holds ? count_proved(checker, proof) : verdict(checker, SW_UNPROVED, proof, doubt);
}

// ---- Points ----

static int64_t form_at(const Point *point, Form form) {
  uint64_t total = (uint64_t)form.constant;
  for (int at = 0; at < form.count; at++)
    total += (uint64_t)form.terms[at].coefficient * (uint64_t)point->atoms[form.terms[at].atom];
  return (int64_t)total;
}

static int64_t sum_at(const Point *point, Sum sum) {
  uint64_t total = (uint64_t)sum.constant;
  for (int atom = 0; atom < point->checker->nest->atoms.count; atom++)
    total += (uint64_t)sum.coefficients[atom] * (uint64_t)point->atoms[atom];
  return (int64_t)total;
}

static int64_t encode(const Point *point, const IntVector *order) {
  const Nest *nest = point->checker->nest;
  int64_t number = 0;
  for (int at = order->count - 1; at >= 0; at--)
    number = number * part_size(nest, order->items[at]) +
             point->atoms[nest->first_part + order->items[at]];
  return number;
}

static int64_t atom_at(const Point *point, int index) {
  const Nest *nest = point->checker->nest;
  const Atom *atom = &nest->atoms.items[index];
  const int64_t operand = form_at(point, atom->operand), last = atom->size - 1;
  switch (atom->kind) {
  case ATOM_DIGIT: {
    const Loop *loop = &nest->loops.items[point->checker->loop_of[index]];
    return minimum(form_at(point, loop->parts), loop->size - 1) /
           form_coefficient_of(loop->digits, index) % atom->size;
  }
  case ATOM_QUOTIENT: return floor_divide(operand, atom->size);
  case ATOM_REMAINDER:
    return floor_modulo(form_at(point, nest->atoms.items[atom->source].operand), atom->size);
  case ATOM_CLAMP: return maximum(0, minimum(operand, last));
  case ATOM_REFLECT: return last - magnitude(magnitude(operand) - last);
  case ATOM_DATA: return point->data_high ? last : 0;
  case ATOM_STRAY: return 0;
  case ATOM_THREAD: return encode(point, &nest->thread_order);
  default: return point->atoms[index];
  }
}

// Works out the atoms from the parts. Returns whether the assertion applies there.
static bool settle(Point *point) {
  const Nest *nest = point->checker->nest;
  for (int atom = 0; atom < nest->atoms.count; atom++) point->atoms[atom] = atom_at(point, atom);
  bool applies = true;
  if (point->assertion->guards) {
    EACH (guard, *point->assertion->guards) applies &= form_at(point, guard->form) < guard->limit;
  } else {
    EACH (loop, nest->loops) applies &= form_at(point, loop->parts) < loop->size;
  }
  return applies;
}

static bool breaks(Point *point) {
  const Assertion *assertion = point->assertion;
  if (!settle(point)) return false;
  const int64_t reached = sum_at(point, assertion->reached);
  if (assertion->allowed)
    return reached < assertion->allowed->low || reached > assertion->allowed->high;
  const int64_t difference = (int64_t)((uint64_t)reached - (uint64_t)sum_at(point, assertion->due));
  return assertion->modulus ? difference % assertion->modulus : difference;
}

static void clear_parts(Point *point) {
  const Nest *nest = point->checker->nest;
  for (int part = 0; part < nest->parts.count; part++) point->atoms[nest->first_part + part] = 0;
}

// Raises each part, slowest first, as far as the assertion applies, if that moves the sum in
// `direction`.
static bool climb(Point *point, int direction) {
  const Nest *nest = point->checker->nest;
  clear_parts(point);
  for (int part = nest->parts.count - 1; part >= 0; part--) {
    int64_t *value = &point->atoms[nest->first_part + part], low = 0;
    (void)settle(point);
    const int64_t before = sum_at(point, point->assertion->reached);
    for (int64_t high = part_size(nest, part); high - low > 1;) {
      *value = low + (high - low) / 2;
      *(settle(point) ? &low : &high) = *value;
    }
    *value = low;
    if (breaks(point)) return true;
    const int64_t after = sum_at(point, point->assertion->reached);
    if (direction > 0 ? after < before : after > before) *value = 0;
  }
  return breaks(point);
}

static bool find_witness(Point *point) {
  const Nest *nest = point->checker->nest;
  if (breaks(point)) return true;
  for (int part = 0; part < nest->parts.count; part++) {
    clear_parts(point);
    point->atoms[nest->first_part + part] = 1;
    if (breaks(point)) return true;
  }
  point->data_high = true;
  if (climb(point, 1) || climb(point, -1)) return true;
  uint64_t state = 1;
  for (int attempt = 0; attempt < RANDOM_POINTS; attempt++) {
    point->data_high = attempt % 2;
    for (int part = 0; part < nest->parts.count; part++) {
      state = state * 6364136223846793005u + 1442695040888963407u;
      point->atoms[nest->first_part + part] = (int64_t)(state >> 16) % part_size(nest, part);
    }
    if (breaks(point)) return true;
  }
  return false;
}

static sw_status report(Checker *checker, Assertion assertion) {
  const Nest *nest = checker->nest;
  Point point = {checker, &assertion, NEW(checker->arena, int64_t, nest->atoms.count), false};
  if (checker->overflow || !find_witness(&point))
    return verdict(checker, SW_UNPROVED, assertion.proof,
                   arena_printf(checker->arena, "%s could not be decided", assertion.what));

  Text text = {.arena = checker->arena};
  if (checker->coordinates) {
    int64_t coordinates[MAX_RANK];
    const int rank = checker->graph->nodes.items[checker->node].layout.rank;
    for (int axis = 0; axis < rank; axis++)
      coordinates[axis] = form_at(&point, checker->coordinates[axis]);
    text_add(&text, "for element ");
    text_add_list(&text, coordinates, rank);
    text_add(&text, ", ");
  }
  const int64_t thread = encode(&point, &nest->thread_order);
  const int64_t block = nest->flat ? thread / nest->threads : encode(&point, &nest->block_order);
  text_printf(&text, "in block %" PRId64 ", thread %" PRId64 ", %s is %" PRId64,
              checker->first_block + block, thread % nest->threads, assertion.what,
              sum_at(&point, assertion.reached));
  if (assertion.allowed)
    text_printf(&text, ", outside %" PRId64 "..%" PRId64, assertion.allowed->low,
                assertion.allowed->high);
  else
    text_printf(&text, " where %" PRId64 " was due", sum_at(&point, assertion.due));
  if (assertion.modulus) text_printf(&text, ", modulo %" PRId64, assertion.modulus);
  return verdict(checker, SW_REFUTED, assertion.proof, text.bytes);
}

sw_status require_congruent(Checker *checker, Proof proof, const char *what, Sum reached, Sum due,
                            int64_t modulus) {
  Sum difference = sum_difference(checker, reached, due);
  // Expanding a long chain of divisions can overflow, so it is done only where it is needed.
  if (!sum_is_multiple(checker, difference, modulus)) sum_expand(checker, &difference);
  if (sum_is_multiple(checker, difference, modulus)) return count_proved(checker, proof);
  return report(checker, (Assertion){proof, what, reached, due, modulus, NULL, NULL});
}

sw_status require_equal(Checker *checker, Proof proof, const char *what, Sum reached, Sum due) {
  return require_congruent(checker, proof, what, reached, due, 0);
}

sw_status show_outside(Checker *checker, Proof proof, const char *what, Sum sum, Interval allowed,
                       const Guards *guards) {
  return report(checker, (Assertion){proof, what, sum, sum, 0, &allowed, guards});
}

sw_status require_within(Checker *checker, Proof proof, const char *what, Sum sum, Interval known,
                         Interval allowed, const Guards *guards) {
  if (known.low >= allowed.low && known.high <= allowed.high) return count_proved(checker, proof);
  return show_outside(checker, proof, what, sum, allowed, guards);
}
