// Staged buffers. One store fills such a buffer at every point of its box, and each load is at a
// point of the same box. So a load gets the element that the store had there.
#include "verify/nest/checker.h"

Form claimed_element(const Checker *checker, const Value *value) {
  const Staging *staging = value->kind == VALUE_LOAD ? staging_of(checker, value->buffer) : NULL;
  return staging ? staging->source : value->element;
}

static bool has_just_digits(Form form, int digit_count) {
  bool same = form.count == digit_count;
  for (int digit = 0; same && digit < digit_count; digit++)
    same = form.terms[digit].atom == digit && form.terms[digit].coefficient;
  return same;
}

sw_status check_staged_access(Checker *checker, int buffer, Form element) {
  const Nest *nest = checker->nest;
  const Staging *staging = staging_of(checker, buffer);
  bool same = staging->digit_count == nest->body.digit_count;
  for (int digit = 0; same && digit < staging->digit_count; digit++)
    same = staging->sizes[digit] == nest->atoms.items[digit].size;
  TRY(require_that(checker, PROOF_ELEMENT,
                   same && checker->node == checker->program->buffers.items[buffer].node,
                   "it is staged for another node, or over other digits"));
  // The other proofs read from an address which digits a value moves with.
  TRY(rely_on(checker, PROOF_ELEMENT,
              has_just_digits(staging->source, staging->digit_count) &&
                  has_just_digits(staging->place, staging->digit_count),
              "its staging does not move with each digit"));
  return require_equal(checker, PROOF_ELEMENT, "its place in the staged buffer",
                       sum_of(checker, element), sum_of(checker, staging->place));
}

sw_status check_staged_store(Checker *checker, const Store *store) {
  const Value *value = &checker->nest->body.values.items[store->value];
  TRY(check_staged_access(checker, store->buffer, store->element));
  TRY(require_that(checker, PROOF_ELEMENT,
                   value->node == store->node && !is_partial_load(checker, value),
                   "it stages the value of another node"));
  return require_equal(checker, PROOF_ELEMENT, "the element staged",
                       sum_of(checker, claimed_element(checker, value)),
                       sum_of(checker, staging_of(checker, store->buffer)->source));
}
