// A claim as a graph of terms, in which equal terms are one. Conditions are terms too, worth 0
// or 1.
#ifndef PROVE_FORMULA_H
#define PROVE_FORMULA_H

#include "base/table.h"
#include "base/vector.h"
#include "base/wide.h"

enum {
  MAX_CLAIM_VARIABLES = 64,
  MAX_CLAIM_TERMS = 4096,
  MAX_CLAIM_PARTS = 65536, // a term is a part each time that it is written
  MAX_CLAIM_NESTING = 200
};

typedef enum {
  TERM_CONSTANT,
  TERM_VARIABLE,
  TERM_ADD,
  TERM_SUBTRACT,
  TERM_MULTIPLY,
  TERM_DIVIDE, // rounds down
  TERM_MODULO, // has the divisor's sign
  TERM_WHERE,  // `left` if `choice` holds, else `right`
  TERM_AT_MOST,
  TERM_AND,
  TERM_NOT // of `left`, which `right` repeats
} TermKind;

typedef struct {
  TermKind kind;
  int left, right;    // earlier terms
  int quotient;       // of a TERM_MODULO, the TERM_DIVIDE of the same operands
  int choice;         // of a TERM_WHERE, an earlier condition
  Wide value;         // a constant, or a variable's place in the claim
  uint64_t variables; // the mask of those that it depends on
} ClaimTerm;

// A part of the text, which is computed wherever the condition `guard` holds.
typedef struct {
  int term, guard;
  int bits;       // that it must fit
  int divisor;    // of a quotient or a remainder; else -1
  bool ambiguous; // a `/` that rounds down, where its author may have meant C's
  const char *text;
  int start, end;
} Subexpression;

typedef struct {
  Arena *arena;
  const sw_claim *claim;
  VECTOR(ClaimTerm) terms;
  Table known;
  VECTOR(Subexpression) parts; // each after its operands and after the parts of its guard
} Formula;

static inline bool term_has_operands(const ClaimTerm *term) { return term->kind >= TERM_ADD; }
static inline bool term_is_condition(const ClaimTerm *term) { return term->kind >= TERM_AT_MOST; }

int formula_constant(Formula *formula, Wide value);
int formula_variable(Formula *formula, int variable);
int formula_apply(Formula *formula, TermKind kind, int left, int right);
int formula_not(Formula *formula, int condition);
int formula_or(Formula *formula, int left, int right);
int formula_where(Formula *formula, int choice, int left, int right);
int formula_negate(Formula *formula, int term);
// TERM_DIVIDE or TERM_MODULO as C has them: the quotient is rounded toward zero.
int formula_truncate(Formula *formula, TermKind kind, int left, int right);

// Reads an integer expression, or with `condition` a condition, that is computed under `guard`.
sw_status formula_parse(Formula *formula, const char *text, bool condition, int guard, int *term,
                        Error *error);

typedef struct {
  Wide low, high;
} Interval;

// Fills in the range of each variable.
void formula_box(const Formula *formula, Interval *box);

// The terms that `term` depends on, and itself, ascending.
IntVector formula_cone(const Formula *formula, Arena *arena, int term);

// Sets `values` for each term of the cone, to an interval that holds its value all over `box`. At a
// point, that is the value itself. So that every term has one, a division by 0 gives 0 and operands
// are cut to within 2^63. Neither shows in a verdict: claims rule both out first, part by part.
void formula_evaluate(const Formula *formula, const IntVector *cone, const Interval *box,
                      Interval *values);
bool interval_is_cut(Interval operand);

#endif
