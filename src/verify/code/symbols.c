#include "verify/code/symbols.h"

#include "base/integer.h"

typedef enum {
  SYMBOL_COUNTER,
  SYMBOL_QUOTIENT,
  SYMBOL_REMAINDER,
  SYMBOL_LESSER,
  SYMBOL_ALL_HOLD, // 1 or 0
  SYMBOL_CONSTANT,
  SYMBOL_CAST,
  SYMBOL_REINTERPRET,
  SYMBOL_APPLY,
  SYMBOL_CHOICE,
  SYMBOL_SCALAR,
  SYMBOL_ELEMENT
} SymbolKind;

typedef struct Symbol {
  SymbolKind kind;
  Bounds bounds;
  Form dividend;
  int64_t number; // the divisor, or a constant's bits
} Symbol;

static Wide least(Wide a, Wide b) { return a < b ? a : b; }
static Wide most(Wide a, Wide b) { return a > b ? a : b; }
static Wide divide_down(Wide a, int64_t b) { return a / b - (a % b < 0); }

// ---- Finding symbols ----

static void key_add(Symbols *symbols, int64_t number) {
  PUSH(symbols->arena, symbols->key, number);
}

static void key_start(Symbols *symbols, SymbolKind kind, int64_t number) {
  symbols->key.count = 0;
  key_add(symbols, kind);
  key_add(symbols, number);
}

static void key_add_form(Symbols *symbols, Form form) {
  key_add(symbols, form.count);
  key_add(symbols, form.constant);
  for (int at = 0; at < form.count; at++) {
    key_add(symbols, form.terms[at].atom);
    key_add(symbols, form.terms[at].coefficient);
  }
}

static void key_add_symbolic(Symbols *symbols, Symbolic value) {
  key_add(symbols, value.dtype);
  key_add_form(symbols, value.form);
}

// The symbol with the current key. If there is none yet, it has these bounds and this dividend.
static Form find_symbol(Symbols *symbols, Bounds bounds, Form dividend) {
  const int64_t *key = symbols->key.items;
  const size_t bytes = (size_t)symbols->key.count * sizeof *key;
  Term term = {table_find(&symbols->by_key, key, bytes), 1};
  if (term.atom < 0) {
    symbols->overflow |= bounds.low < INT64_MIN || bounds.high > INT64_MAX;
    if (symbols->overflow) bounds = (Bounds){0, 0};
    term.atom =
        PUSH(symbols->arena, symbols->all, (Symbol){(SymbolKind)key[0], bounds, dividend, key[1]});
    table_set(symbols->arena, &symbols->by_key, key, bytes, term.atom);
  }
  return (Form){COPY(symbols->arena, Term, &term, 1), 1, 0};
}

// The symbol that the form is, if it is one of this kind.
static const Symbol *lone_symbol(const Symbols *symbols, Form form, SymbolKind kind) {
  if (form.count != 1 || form.constant || form.terms->coefficient != 1) return NULL;
  const Symbol *symbol = &symbols->all.items[form.terms->atom];
  return symbol->kind == kind ? symbol : NULL;
}

// ---- Integers ----

Form new_counter(Symbols *symbols, int64_t count) {
  key_start(symbols, SYMBOL_COUNTER, symbols->all.count);
  return find_symbol(symbols, (Bounds){0, count - 1}, exactly(0));
}

static int64_t add_product(Symbols *symbols, int64_t a, int64_t scale, int64_t b) {
  return checked_add(a, checked_multiply(scale, b, &symbols->overflow), &symbols->overflow);
}

Form plus(Symbols *symbols, Form a, int64_t scale, Form b) {
  a.constant = add_product(symbols, a.constant, scale, b.constant);
  if (!b.count) return a;
  if (!a.count && scale == 1) return (Form){b.terms, b.count, a.constant};
  Term *terms = NEW(symbols->arena, Term, a.count + b.count);
  int count = 0;
  for (const Term *x = a.terms, *y = b.terms; a.count || b.count;) {
    const bool from_a = a.count && (!b.count || x->atom <= y->atom);
    const bool from_b = b.count && (!a.count || y->atom <= x->atom);
    const Term term = {from_a ? x->atom : y->atom, add_product(symbols, from_a ? x->coefficient : 0,
                                                               scale, from_b ? y->coefficient : 0)};
    if (term.coefficient) terms[count++] = term;
    if (from_a) x++, a.count--;
    if (from_b) y++, b.count--;
  }
  return (Form){terms, count, a.constant};
}

Form shifted(Symbols *symbols, Form form, int64_t amount) {
  return plus(symbols, form, 1, exactly(amount));
}

bool forms_equal(Form a, Form b) {
  bool equal = a.count == b.count && a.constant == b.constant;
  for (int at = 0; equal && at < a.count; at++)
    equal =
        a.terms[at].atom == b.terms[at].atom && a.terms[at].coefficient == b.terms[at].coefficient;
  return equal;
}

Bounds bounds_of(Symbols *symbols, Form form) {
  const Wide huge = (Wide)1 << 100; // so that no sum passes 127 bits
  Bounds bounds = {form.constant, form.constant};
  for (int at = 0; at < form.count; at++) {
    const Bounds own = symbols->all.items[form.terms[at].atom].bounds;
    const Wide a = own.low * form.terms[at].coefficient, b = own.high * form.terms[at].coefficient;
    symbols->overflow |= least(a, b) < -huge || most(a, b) > huge;
    if (symbols->overflow) break;
    bounds.low += least(a, b);
    bounds.high += most(a, b);
  }
  return bounds;
}

bool lies_in(Symbols *symbols, Form form, Wide low, Wide high) {
  const Bounds bounds = bounds_of(symbols, form);
  return bounds.low >= low && bounds.high <= high;
}

// A quotient of a quotient is one division, so that there is one way to write it.
Form quotient(Symbols *symbols, Form form, int64_t divisor) {
  if (divisor == 1) return form;
  const Bounds dividend = bounds_of(symbols, form);
  const Bounds bounds = {divide_down(dividend.low, divisor), divide_down(dividend.high, divisor)};
  if (bounds.low == bounds.high && (Wide)(int64_t)bounds.low == bounds.low)
    return exactly((int64_t)bounds.low);
  const Symbol *inner = lone_symbol(symbols, form, SYMBOL_QUOTIENT);
  if (inner && inner->number <= INT64_MAX / divisor) {
    divisor *= inner->number;
    form = inner->dividend;
  }
  key_start(symbols, SYMBOL_QUOTIENT, divisor);
  key_add_form(symbols, form);
  return find_symbol(symbols, bounds, form);
}

Form remainder_of(Symbols *symbols, Form form, int64_t divisor) {
  const Form whole = quotient(symbols, form, divisor);
  if (divisor == 1 || !whole.count) return plus(symbols, form, -divisor, whole);
  key_start(symbols, SYMBOL_REMAINDER, divisor);
  key_add_form(symbols, form);
  return find_symbol(symbols, (Bounds){0, divisor - 1}, form);
}

Form without_remainder(Symbols *symbols, Form form) {
  const Symbol *rest = lone_symbol(symbols, form, SYMBOL_REMAINDER);
  if (!rest) return form;
  const Symbol own = *rest; // since a new symbol may move it
  return plus(symbols, own.dividend, -own.number, quotient(symbols, own.dividend, own.number));
}

Form lesser(Symbols *symbols, Form a, Form b) {
  const Bounds gap = bounds_of(symbols, plus(symbols, a, -1, b));
  if (gap.high <= 0 || gap.low >= 0) return gap.high <= 0 ? a : b;
  const Bounds x = bounds_of(symbols, a), y = bounds_of(symbols, b);
  // It is also at most their mean, which is what bounds a reflection.
  const Wide mean = divide_down(bounds_of(symbols, plus(symbols, a, 1, b)).high, 2);
  key_start(symbols, SYMBOL_LESSER, 0);
  key_add_form(symbols, a);
  key_add_form(symbols, b);
  return find_symbol(symbols, (Bounds){least(x.low, y.low), least(mean, least(x.high, y.high))},
                     exactly(0));
}

static Form negated(Symbols *symbols, Form form) { return plus(symbols, exactly(0), -1, form); }

Form greater(Symbols *symbols, Form a, Form b) {
  return negated(symbols, lesser(symbols, negated(symbols, a), negated(symbols, b)));
}

bool divides_exactly(Symbols *symbols, Form form, int64_t divisor, Form *result) {
  Term *terms = NEW(symbols->arena, Term, form.count);
  bool exact = form.constant % divisor == 0;
  for (int at = 0; at < form.count; at++) {
    exact &= form.terms[at].coefficient % divisor == 0;
    terms[at] = (Term){form.terms[at].atom, form.terms[at].coefficient / divisor};
  }
  *result = (Form){terms, form.count, form.constant / divisor};
  return exact;
}

// The form, with each remainder written as `dividend - divisor * quotient`.
static Form without_remainders(Symbols *symbols, Form form) {
  Form result = form;
  for (int at = 0; at < form.count; at++) {
    const Term *term = &form.terms[at];
    const Symbol symbol = symbols->all.items[term->atom];
    if (symbol.kind != SYMBOL_REMAINDER) continue;
    const Form whole = quotient(symbols, symbol.dividend, symbol.number);
    result = plus(symbols, result, -1, (Form){term, 1, 0});
    result =
        plus(symbols, result, term->coefficient,
             plus(symbols, without_remainders(symbols, symbol.dividend), -symbol.number, whole));
  }
  return result;
}

// Digits that are in range spell a number below the product of the sizes. Only one such number
// differs from `number` by a multiple of that product.
bool are_digits_of(Symbols *symbols, Form number, const Form *digits, const int64_t *sizes,
                   int count) {
  int64_t weight = 1;
  number = without_remainders(symbols, number);
  for (int at = 0; at < count; at++) {
    if (!lies_in(symbols, digits[at], 0, sizes[at] - 1)) return false;
    number = plus(symbols, number, -weight, without_remainders(symbols, digits[at]));
    weight = checked_multiply(weight, sizes[at], &symbols->overflow);
    if (symbols->overflow) return false;
  }
  return divides_exactly(symbols, number, weight, &number);
}

// ---- Conditions ----

void add_at_most(Symbols *symbols, Facts *facts, Form a, Form b) {
  const Form excess = plus(symbols, a, -1, b);
  if (bounds_of(symbols, excess).high > 0) PUSH(symbols->arena, *facts, excess);
}

void add_less(Symbols *symbols, Facts *facts, Form a, Form b) {
  add_at_most(symbols, facts, a, shifted(symbols, b, -1));
}

void add_all(Symbols *symbols, Facts *facts, const Facts *more) {
  EACH (fact, *more) PUSH(symbols->arena, *facts, *fact);
}

static Form all_hold(Symbols *symbols, const Facts *facts) {
  if (!facts->count) return exactly(1);
  key_start(symbols, SYMBOL_ALL_HOLD, 0);
  EACH (fact, *facts) key_add_form(symbols, *fact);
  return find_symbol(symbols, (Bounds){0, 1}, exactly(0));
}

void add_failure(Symbols *symbols, Facts *facts, const Facts *failing) {
  add_at_most(symbols, facts, all_hold(symbols, failing), exactly(0));
}

// Where a fact is at most 0, the form is at most `form - fact`, and at least `form + fact`.
static Bounds bounds_under(Symbols *symbols, const Facts *facts, Form form) {
  Bounds bounds = bounds_of(symbols, form);
  EACH (fact, *facts) {
    bounds.high = least(bounds.high, bounds_of(symbols, plus(symbols, form, -1, *fact)).high);
    bounds.low = most(bounds.low, bounds_of(symbols, plus(symbols, form, 1, *fact)).low);
  }
  return bounds;
}

bool implies(Symbols *symbols, const Facts *known, const Facts *due) {
  EACH (wanted, *due) {
    bool stated = false;
    EACH (fact, *known) stated |= forms_equal(*fact, *wanted);
    if (!stated && bounds_under(symbols, known, *wanted).high > 0) return false;
  }
  return true;
}

// ---- Values of any dtype ----

// Only an i32 or an i64 may be used as an index, so the bounds of other values do not matter.
static Symbolic find_value(Symbols *symbols, sw_dtype dtype, Bounds bounds) {
  key_add(symbols, dtype);
  return (Symbolic){find_symbol(symbols, bounds, exactly(0)), dtype};
}

static Symbolic find_any_value(Symbols *symbols, sw_dtype dtype) {
  return find_value(symbols, dtype, (Bounds){INT64_MIN, INT64_MAX});
}

bool symbolics_equal(Symbolic a, Symbolic b) {
  return a.dtype == b.dtype && forms_equal(a.form, b.form);
}

Symbolic symbolic_constant(Symbols *symbols, sw_dtype dtype, Number number) {
  key_start(symbols, SYMBOL_CONSTANT, number.integer);
  return find_value(symbols, dtype, (Bounds){number.integer, number.integer});
}

Symbolic symbolic_cast(Symbols *symbols, sw_dtype dtype, Symbolic operand) {
  if (dtype == operand.dtype) return operand;
  const Symbol *constant = lone_symbol(symbols, operand.form, SYMBOL_CONSTANT);
  if (constant && !dtype_is_compound(dtype) && !dtype_is_compound(operand.dtype))
    return symbolic_constant(symbols, dtype,
                             number_cast(dtype, operand.dtype, (Number){constant->number}));
  key_start(symbols, SYMBOL_CAST, 0);
  key_add_symbolic(symbols, operand);
  return find_any_value(symbols, dtype);
}

Symbolic symbolic_reinterpret(Symbols *symbols, sw_dtype dtype, Symbolic operand) {
  key_start(symbols, SYMBOL_REINTERPRET, 0);
  key_add_symbolic(symbols, operand);
  return find_any_value(symbols, dtype);
}

Symbolic symbolic_apply(Symbols *symbols, Function function, const Symbolic *operands) {
  const FunctionRow *row = &function_rows[function];
  const sw_dtype dtype = operands->dtype;
  if (function == FUNCTION_WIDE_DIV && operands->dtype == SW_F32) function = FUNCTION_DIV;
  if (function == FUNCTION_SHARED_DIV &&
      symbolics_equal(operands[2], symbolic_apply(symbols, FUNCTION_DIVISOR, &operands[1])))
    return symbolic_apply(symbols, FUNCTION_DIV, operands);
  if (row->traits & HAS_NARROW && (dtype == SW_F16 || dtype == SW_BF16) &&
      operands[row->operand_count - 1].dtype == dtype) {
    Symbolic widened[2];
    for (int at = 0; at < row->operand_count; at++)
      widened[at] = symbolic_cast(symbols, SW_F32, operands[at]);
    return symbolic_cast(symbols, dtype, symbolic_apply(symbols, function, widened));
  }
  key_start(symbols, SYMBOL_APPLY, function);
  for (int at = 0; at < row->operand_count; at++) key_add_symbolic(symbols, operands[at]);
  return find_any_value(symbols, row->traits & GIVES_BOOL ? SW_BOOL
                                                          : operands[row->operand_count - 1].dtype);
}

Symbolic symbolic_choice(Symbols *symbols, const Facts *facts, Symbolic chosen, Symbolic other) {
  const Form holds = all_hold(symbols, facts);
  const Bounds a = bounds_under(symbols, facts, chosen.form), b = bounds_of(symbols, other.form);
  key_start(symbols, SYMBOL_CHOICE, 0);
  key_add_form(symbols, holds);
  key_add_symbolic(symbols, chosen);
  key_add_symbolic(symbols, other);
  return find_value(symbols, chosen.dtype, (Bounds){least(a.low, b.low), most(a.high, b.high)});
}

Symbolic symbolic_scalar(Symbols *symbols, sw_dtype dtype, int buffer) {
  key_start(symbols, SYMBOL_SCALAR, buffer);
  return find_any_value(symbols, dtype);
}

Symbolic symbolic_element(Symbols *symbols, sw_dtype dtype, int array, int time, int apart,
                          Form slot) {
  key_start(symbols, SYMBOL_ELEMENT, array);
  key_add(symbols, time);
  key_add(symbols, apart);
  key_add_form(symbols, slot);
  return find_any_value(symbols, dtype);
}
