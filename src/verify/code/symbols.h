// Exact symbolic values, with which the verifier runs Code once for all threads.
//
// A value is a Form whose atoms are symbols. A symbol is an unknown, such as the thread's number,
// or an operation on other values. The same operation on the same values gives the same symbol, so
// values with equal forms are equal in every thread.
#ifndef VERIFY_CODE_SYMBOLS_H
#define VERIFY_CODE_SYMBOLS_H

#include "base/table.h"
#include "base/wide.h"
#include "ir/graph/graph.h"
#include "kernel/form.h"

typedef struct {
  Wide low, high;
} Bounds;

typedef struct {
  Arena *arena;
  VECTOR(struct Symbol) all;
  Table by_key;
  VECTOR(int64_t) key; // of the symbol that is being looked up
  bool overflow;       // in the verifier's own arithmetic, so nothing since is proved
} Symbols;

// ---- Integers ----

static inline Form exactly(int64_t number) { return (Form){.constant = number}; }
// A new unknown in [0, count).
Form new_counter(Symbols *symbols, int64_t count);
// a + scale * b
Form plus(Symbols *symbols, Form a, int64_t scale, Form b);
Form shifted(Symbols *symbols, Form form, int64_t amount);
// These two round down, and take a positive divisor.
Form quotient(Symbols *symbols, Form form, int64_t divisor);
Form remainder_of(Symbols *symbols, Form form, int64_t divisor);
// The same number, but `x - n * (x / n)` in place of a lone remainder.
Form without_remainder(Symbols *symbols, Form form);
Form lesser(Symbols *symbols, Form a, Form b);
Form greater(Symbols *symbols, Form a, Form b);

bool forms_equal(Form a, Form b);
Bounds bounds_of(Symbols *symbols, Form form);
bool lies_in(Symbols *symbols, Form form, Wide low, Wide high);
// Gives `form / divisor`, if every coefficient and the constant are multiples of it.
bool divides_exactly(Symbols *symbols, Form form, int64_t divisor, Form *result);
// Whether the digits, fastest first, are those of `number` in the mixed radix `sizes`. A number
// past the last wraps around.
bool are_digits_of(Symbols *symbols, Form number, const Form *digits, const int64_t *sizes,
                   int count);

// ---- Conditions ----

// It holds where each of its forms is at most 0.
typedef VECTOR(Form) Facts;

// These leave out what always holds.
void add_at_most(Symbols *symbols, Facts *facts, Form a, Form b);
void add_less(Symbols *symbols, Facts *facts, Form a, Form b);
void add_all(Symbols *symbols, Facts *facts, const Facts *more);
void add_failure(Symbols *symbols, Facts *facts, const Facts *failing);
// Whether `due` holds wherever `known` does.
bool implies(Symbols *symbols, const Facts *known, const Facts *due);

// ---- Values of any dtype ----

typedef struct {
  Form form;
  sw_dtype dtype;
} Symbolic;

bool symbolics_equal(Symbolic a, Symbolic b);
Symbolic symbolic_constant(Symbols *symbols, sw_dtype dtype, Number number);
Symbolic symbolic_cast(Symbols *symbols, sw_dtype dtype, Symbolic operand);
Symbolic symbolic_reinterpret(Symbols *symbols, sw_dtype dtype, Symbolic operand);
Symbolic symbolic_apply(Symbols *symbols, Function function, const Symbolic *operands);
Symbolic symbolic_choice(Symbols *symbols, const Facts *facts, Symbolic chosen, Symbolic other);
Symbolic symbolic_scalar(Symbols *symbols, sw_dtype dtype, int buffer);
// What an array holds at some time, in this thread or, unless `apart` is 0, in another.
Symbolic symbolic_element(Symbols *symbols, sw_dtype dtype, int array, int time, int apart,
                          Form slot);

#endif
