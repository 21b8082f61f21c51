// What the parts of the proof of a nest share. It trusts the graph's ops, shapes and the layouts of
// its bases, and nothing else: not a view's inferred strides, nor any fact that lowering has noted.
#ifndef VERIFY_NEST_CHECKER_H
#define VERIFY_NEST_CHECKER_H

#include "kernel/program.h"
#include "verify/verify.h"

// ---- What the graph says: views.c ----

// A position, which is from 0 to below `count`, moves a view by `stride` for each of its steps.
typedef struct Displacement {
  int input;
  int64_t count, stride;
  const struct Displacement *earlier;
} Displacement;

typedef struct {
  // Where element c lies in the base's storage, worked out from the op of each view on the way.
  int64_t strides[MAX_RANK], offset;
  const Displacement *displacement; // the latest of those that move it from there, or NULL
  bool mapped;                      // false if no strides can do what the views say
  bool inside;                      // a view takes only elements that its operand has
  bool one_to_one;                  // its layout has been shown not to overlap itself
  const int
      *versions;    // for each operand: the latest write to its base before this node, or the base
  int last_version; // of a base, after the last node
  const int64_t *starts; // of a cat: where each operand starts, and the last one ends
} Meaning;

Meaning *derive_meanings(Arena *arena, const Graph *graph);

// ---- One nest ----

typedef struct {
  int64_t top;  // each atom lies in [0, top]
  Mask digits;  // that it depends on
  Mask parts;   // that computing it reads
  bool private; // it reads the thread's number or an index from the data
  bool printed; // its arithmetic has been checked for overflow
} AtomFacts;

typedef struct {
  Arena *arena; // emptied after each nest
  const Graph *graph;
  const Program *program;
  Meaning *meanings;
  Error *error;
  Proofs *proofs;
  const char *step; // its name, for messages

  const Nest *nest;
  int64_t first_block;
  AtomFacts *atoms;
  int loop_of[MAX_DIGITS];
  Mask roles[4]; // parts
  Mask of_loop[MAX_DIGITS];
  int64_t items, numbered_threads;
  bool overflow; // in the verifier's own arithmetic, so nothing since is proved

  // What messages are about.
  int node;
  const Form *coordinates; // or NULL
} Checker;

static inline const Node *node_at(const Checker *checker, int index) {
  return &checker->graph->nodes.items[index];
}

sw_status check_views(Checker *checker);      // views.c: each lies inside its operand
sw_status check_structure(Checker *checker);  // structure.c: whatever it names exists
sw_status check_schedule(Checker *checker);   // schedule.c: threads reach each point once
sw_status check_body(Checker *checker);       // body.c: values and stores are what they claim
sw_status check_windows(Checker *checker);    // windows.c: accesses reach the claimed elements
sw_status check_statements(Checker *checker); // statements.c: everything is ready when it is used

static inline bool is_partial_load(const Checker *checker, const Value *value) {
  return value->kind == VALUE_LOAD && checker->program->buffers.items[value->buffer].partials;
}

// ---- Staged buffers: staging.c ----

static inline const Staging *staging_of(const Checker *checker, int buffer) {
  return checker->program->buffers.items[buffer].staging;
}

// The place in its node's storage that a value stands for.
Form claimed_element(const Checker *checker, const Value *value);
// A load or a store of the current node is at the staging's place for the same point.
sw_status check_staged_access(Checker *checker, int buffer, Form element);
sw_status check_staged_store(Checker *checker, const Store *store);

// ---- Known values: known.c ----

// The value is the number that it is said to be, given that its operands are.
sw_status check_known(Checker *checker, const Value *value);

// ---- Compound totals: compound.c ----

// If the reduction is the one that a total of this type gives: the subtraction under it, whose
// first operand gives the total's terms. Else -1.
int compound_subtraction(const Checker *checker, int reduction, sw_dtype accumulator);

// schedule.c
Mask form_digit_mask(const Checker *checker, Form form);
Mask form_part_mask(const Checker *checker, Form form);
Mask parts_of_digits(const Checker *checker, Mask digits);
// A form that the kernel computes: no step of it or its atoms overflows, even by `margin` more.
sw_status require_no_overflow(Checker *checker, Form form, int bits, int64_t margin);

// ---- Guards: guards.c ----

// No guard shuts out a point of the loops with these parts. One may shut out all but the first of
// the threads that differ in the parts `sharing`, and so share a result.
sw_status require_harmless(Checker *checker, const Guards *guards, Mask parts, Mask sharing);
// The guards shut out every thread past the last item.
sw_status require_idle_guard(Checker *checker, const Guards *guards);
// The guards shut out all but the first of the threads that differ in the parts `sharing`.
sw_status require_leader_guard(Checker *checker, const Guards *guards, Mask sharing);
// The guards keep these parts of a loop from counting past its size.
sw_status require_tail_guard(Checker *checker, const Guards *guards, int loop, Mask parts);
// The most that these parts of a loop add up to: unguarded, and under such a guard.
int64_t counter_top(const Checker *checker, int loop, Mask parts);
int64_t guarded_counter_top(const Checker *checker, int loop, Mask parts);
// The loop that this guard keeps some `parts` of inside its size, or -1.
int guarded_loop(const Checker *checker, const Guard *guard, Mask *parts);

// ---- Exact arithmetic on forms: sum.c ----

// A form with a coefficient for every atom of the nest.
typedef struct {
  int64_t *coefficients, constant;
} Sum;

typedef struct {
  int64_t low, high;
} Interval;

Sum sum_of(Checker *checker, Form form);
void sum_add_form(Checker *checker, Sum *sum, int64_t scale, Form form);
Sum sum_difference(Checker *checker, Sum a, Sum b);
// Rewrites each remainder as `dividend - divisor * quotient`, so that equal sums look equal.
void sum_expand(Checker *checker, Sum *sum);
// Whether every coefficient and the constant are multiples of `modulus`; of 0, only 0 is.
bool sum_is_multiple(const Checker *checker, Sum sum, int64_t modulus);
Interval sum_interval(Checker *checker, Sum sum);
// If the sum is `unit` times a mixed-radix number with the atoms `first + k`, for k in `members`,
// as its digits: how many values that has. Else 0.
int64_t sum_numbering(Checker *checker, Sum sum, int first, Mask members, int64_t unit);
int64_t form_coefficient_of(Form form, int atom);
bool forms_have_same_terms(Form a, Form b);

// ---- Elements: body.c ----

// The current node's coordinates are in range.
sw_status check_coordinates(Checker *checker);
// Gives where a node's element lies in its storage.
sw_status find_element(Checker *checker, int index, const Form *coordinates, Sum *place);
// `value` is the current node's operand `which` at these coordinates.
sw_status check_operand(Checker *checker, int which, int value, const Form *coordinates);
// The digits along which a store moves from one of its points to another.
Mask store_digits(const Checker *checker, const Store *store);

// ---- Scatters and scans: scatter.c and scan.c ----

sw_status check_scatter(Checker *checker, const Store *store);
// The guards shut out each point with a bad index. Gives those that have other jobs.
sw_status check_index_guards(Checker *checker, const Store *store, const Guards *guards,
                             Guards *others);
sw_status check_scan(Checker *checker, const Node *node, const Value *value);

// ---- Verdicts: witness.c ----

// Each counts an obligation, and if it fails looks for a point that shows so.
sw_status require_equal(Checker *checker, Proof proof, const char *what, Sum reached, Sum due);
sw_status require_congruent(Checker *checker, Proof proof, const char *what, Sum reached, Sum due,
                            int64_t modulus);
// `known` bounds the sum wherever `guards` hold; without guards, at every point of the nest.
sw_status require_within(Checker *checker, Proof proof, const char *what, Sum sum, Interval known,
                         Interval allowed, const Guards *guards);
// Fails with a point at which `guards` hold, or any real point, and the sum is outside `allowed`.
sw_status show_outside(Checker *checker, Proof proof, const char *what, Sum sum, Interval allowed,
                       const Guards *guards);

// Counts an obligation that the caller has just shown to hold.
sw_status count_proved(Checker *checker, Proof proof);
// A rule whose breach is a fault in itself.
sw_status require_that(Checker *checker, Proof proof, bool holds, const char *fault);
// A rule that a proof rests on. Its breach may be harmless, so the verdict is only "unknown".
sw_status rely_on(Checker *checker, Proof proof, bool holds, const char *doubt);
// What the verifier has no rule for is unproved. Every switch over kinds ends in this.
sw_status no_rule_for(Checker *checker, const char *what);

#endif
