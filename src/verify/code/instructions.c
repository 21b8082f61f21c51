// What each instruction gives, as C computes it. An integer is the exact number only if no step of
// it overflows, so that is proved on the way.
#include "base/integer.h"
#include "verify/code/walker.h"

#include <math.h>

static int64_t highest(int bits) { return bits == 64 ? INT64_MAX : INT32_MAX; }
static int bits_of(sw_dtype dtype) { return 8 * dtype_size(dtype); }

static Symbolic value_of(const Walker *walker, int variable) {
  return walker->variables[variable].value;
}

static void require_fit(Walker *walker, Form form, int bits) {
  rely(walker, PROOF_OVERFLOW, lies_in(walker->symbols, form, -highest(bits) - 1, highest(bits)),
       "an integer may not fit its type");
}

// Any partial sum lies between that of the negative addends and that of the positive ones.
static Form index_value(Walker *walker, Index index) {
  Symbols *symbols = walker->symbols;
  const Addend *first = index.addends;
  if (index.count == 1 && first->variable && !first->factor.passed && first->factor.literal == 1)
    return value_of(walker, first->variable).form;
  const int64_t most = highest(index.bits);
  Form sum = exactly(0);
  Bounds partial = {0, 0};
  bool fits = true;
  for (int at = 0; fits && at < index.count; at++) {
    const Addend *addend = &index.addends[at];
    const int64_t factor = amount_of(walker, addend->factor);
    const Form form = addend->variable ? value_of(walker, addend->variable).form : exactly(1);
    const Bounds own = bounds_of(symbols, form); // which fit 64 bits, as the variable does
    const Wide low = factor * (factor < 0 ? own.high : own.low);
    const Wide high = factor * (factor < 0 ? own.low : own.high);
    partial.low += low < 0 ? low : 0;
    partial.high += high > 0 ? high : 0;
    fits = factor >= -most && factor <= most && partial.low >= -most && partial.high <= most;
    sum = plus(symbols, sum, factor, form);
  }
  if (index.count) rely(walker, PROOF_OVERFLOW, fits, "a step of a sum may not fit its type");
  return sum;
}

void add_condition(Walker *walker, Facts *facts, Condition condition) {
  Symbols *symbols = walker->symbols;
  EACH (test, condition) {
    if (test->kind == TEST_HOLDS || test->kind == TEST_FAILS) {
      (test->kind == TEST_HOLDS ? add_all : add_failure)(symbols, facts,
                                                         &walker->variables[test->variable].facts);
      continue;
    }
    const Form left = index_value(walker, test->left), right = index_value(walker, test->right);
    (test->kind == TEST_LESS ? add_less : add_at_most)(symbols, facts, left, right);
  }
}

// ---- Division ----

static bool require_divisor(Walker *walker, int64_t divisor, int bits) {
  return oblige(walker, PROOF_OVERFLOW, divisor > 0 && divisor <= highest(bits),
                "a divisor is not a positive number of its type");
}

static void require_dividend(Walker *walker, Form dividend, int bits) {
  rely(walker, PROOF_OVERFLOW, lies_in(walker->symbols, dividend, 0, highest(bits)),
       "a dividend may be negative, or too wide");
}

// Wrapping to unsigned keeps the low bits, so a remainder by a power of two takes any sign.
static Form divide(Walker *walker, const Instruction *given) {
  const int bits = given->index.bits;
  const int64_t divisor = amount_of(walker, given->divisor);
  const int64_t modulus = amount_of(walker, given->modulus);
  const bool wraps = given->modulus.passed || modulus;
  const Form dividend = index_value(walker, given->index);
  if (!require_divisor(walker, divisor, bits) || (wraps && !require_divisor(walker, modulus, bits)))
    return dividend;
  if (divisor > 1 || !is_power_of_two(modulus)) require_dividend(walker, dividend, bits);
  const Form whole = quotient(walker->symbols, dividend, divisor);
  return wraps ? remainder_of(walker->symbols, whole, modulus) : whole;
}

// Let multiplier * divisor be 2^shift + excess. Then x * multiplier / 2^shift is x / divisor, plus
// x * excess / 2^shift / divisor. That cannot carry it past a whole number if x * excess < 2^shift.
static Form multiply_and_shift(Walker *walker, const Instruction *given) {
  const int64_t multiplier = amount_of(walker, given->amount),
                shift = amount_of(walker, given->shift);
  const int64_t divisor = amount_of(walker, given->divisor);
  const Form dividend = index_value(walker, given->index);
  require_dividend(walker, dividend, 32);
  require_divisor(walker, divisor, 32);
  oblige(walker, PROOF_OVERFLOW,
         multiplier > 0 && multiplier <= UINT32_MAX && shift >= 0 && shift < 64,
         "a multiplier or a shift does not fit its type");
  if (walker->status != SW_OK) return dividend;
  const Wide power = (Wide)1 << shift, excess = (Wide)multiplier * divisor - power;
  oblige(walker, PROOF_ELEMENT,
         excess >= 0 && excess * bounds_of(walker->symbols, dividend).high < power,
         "a multiplication is not the division that it stands for");
  return quotient(walker->symbols, dividend, divisor);
}

static Form take_rest(Walker *walker, const Instruction *given) {
  const int64_t modulus = amount_of(walker, given->modulus);
  const Form dividend = index_value(walker, given->index);
  require_dividend(walker, dividend, given->index.bits);
  if (!require_divisor(walker, modulus, given->index.bits)) return dividend;
  oblige(walker, PROOF_ELEMENT,
         forms_equal(value_of(walker, given->operands[0]).form,
                     quotient(walker->symbols, dividend, modulus)),
         "a remainder is taken with another quotient");
  return remainder_of(walker->symbols, dividend, modulus);
}

static Form take_extreme(Walker *walker, const Instruction *given) {
  const Form a = index_value(walker, given->index), b = index_value(walker, given->other);
  require_fit(walker, a, bits_of(given->dtype));
  require_fit(walker, b, bits_of(given->dtype));
  return (given->opcode == CODE_MINIMUM ? lesser : greater)(walker->symbols, a, b);
}

static Form count_loop(Walker *walker, const Instruction *loop) {
  const int64_t count = amount_of(walker, loop->amount);
  const bool fits =
      oblige(walker, PROOF_OVERFLOW, count > 0 && count <= highest(bits_of(loop->dtype)),
             "a loop's count is not a positive number of its type");
  return new_counter(walker->symbols, fits ? count : 1);
}

// ---- Arrays ----

// The time changes with each statement, with each write to the array and, if other threads can
// write it, with each barrier.
Symbolic element_now(Walker *walker, int array, Form slot, int apart) {
  const Instruction *declared = instruction_at(walker, array);
  const int since = declared->opcode == CODE_SHARED ? walker->barrier : walker->heading;
  return symbolic_element(walker->symbols, declared->dtype, array,
                          (int)maximum(since, walker->variables[array].changed_at), apart, slot);
}

static Form slot_inside(Walker *walker, const Instruction *given) {
  const Form slot = index_value(walker, given->slot);
  rely(walker, PROOF_BOUNDS,
       lies_in(walker->symbols, slot, 0, instruction_at(walker, given->array)->count - 1),
       "a slot may lie outside its array");
  return slot;
}

// The vector is aligned, so it lies inside the array if its start does.
static Symbolic read_joined(Walker *walker, const Instruction *given) {
  const Instruction *array = instruction_at(walker, given->array);
  const Form start = slot_inside(walker, given), element = index_value(walker, given->index);
  const int64_t bytes = (int64_t)given->count * dtype_size(array->dtype);
  Form vector;
  oblige(walker, PROOF_ALIGNMENT,
         (bytes == 4 || bytes == 8 || bytes == 16) && array->offset % bytes == 0 &&
             !dtype_is_compound(array->dtype) && array->count % given->count == 0 &&
             divides_exactly(walker->symbols, start, given->count, &vector),
         "it reads a vector of the wrong width, or one that is not aligned");
  oblige(walker, PROOF_BOUNDS, lies_in(walker->symbols, element, 0, (int64_t)given->count - 1),
         "an element may lie outside its vector");
  return element_now(walker, given->array,
                     plus(walker->symbols, start, 1, without_remainder(walker->symbols, element)),
                     0);
}

// The other blocks' copies of an array count as lying after the thread's own.
Symbolic far_element_now(Walker *walker, int array, Form slot, Form block) {
  const int count = instruction_at(walker, array)->count;
  return element_now(walker, array,
                     plus(walker->symbols, slot, count, shifted(walker->symbols, block, 1)), 0);
}

static Symbolic read_far(Walker *walker, const Instruction *given) {
  const Form block = index_value(walker, given->index);
  oblige(walker, PROOF_BOUNDS,
         cluster_is_running(walker) &&
             lies_in(walker->symbols, block, 0, walker->kernel->cluster - 1),
         "it may read the memory of a block that is not running");
  return far_element_now(walker, given->array, slot_inside(walker, given), block);
}

static Symbolic shuffle(Walker *walker, const Instruction *given) {
  oblige(walker, PROOF_REDUCTIONS,
         walker->kernel->synchronizes && !walker->facts.count && given->count > 0 &&
             given->count < WARP,
         "a shuffle leaves its warp, or not every thread takes part");
  return element_now(walker, given->array, slot_inside(walker, given), given->count);
}

static void check_array(Walker *walker, const Instruction *array) {
  const int bytes = dtype_size(array->dtype);
  const int64_t total = (int64_t)array->count * bytes;
  const bool inside = array->offset >= 0 && array->offset % bytes == 0 &&
                      array->offset + total <= walker->kernel->shared_bytes;
  oblige(walker, PROOF_BOUNDS,
         array->opcode == CODE_SHARED ? inside : !array->packed || total % 4 == 0,
         "an array is misaligned, or passes the end of its memory");
}

// ---- Any instruction ----

static Symbolic integer(Walker *walker, const Instruction *given, Form form) {
  require_fit(walker, form, bits_of(given->dtype));
  return (Symbolic){form, given->dtype};
}

// The printer would round or wrap a number that its dtype cannot hold.
static Symbolic constant(Walker *walker, const Instruction *given) {
  const bool real = dtype_is_real(given->dtype);
  if (given->amount.passed) {
    oblige(walker, PROOF_ELEMENT, given->dtype == SW_I64, "a constant that is passed is no i64");
    return symbolic_constant(walker->symbols, SW_I64, (Number){amount_of(walker, given->amount)});
  }
  if (!rely(walker, PROOF_ELEMENT, !dtype_is_compound(given->dtype),
            "no rule gives a compound constant"))
    return (Symbolic){exactly(0), given->dtype};
  const Number held = number_cast(given->dtype, real ? SW_F64 : SW_I64, given->number);
  oblige(walker, PROOF_OVERFLOW,
         held.integer == given->number.integer ||
             (real && isnan(held.real) && isnan(given->number.real)),
         "a constant does not fit its type");
  return symbolic_constant(walker->symbols, given->dtype, given->number);
}

static Symbolic apply(Walker *walker, const Instruction *given) {
  Symbolic operands[3];
  for (int at = 0; at < function_rows[given->function].operand_count; at++)
    operands[at] = value_of(walker, given->operands[at]);
  return symbolic_apply(walker->symbols, given->function, operands);
}

static Symbolic choose(Walker *walker, const Instruction *given) {
  const Symbolic chosen = value_of(walker, given->operands[0]);
  const Symbolic other = value_of(walker, given->operands[1]);
  Facts facts = {0};
  add_condition(walker, &facts, given->condition);
  oblige(walker, PROOF_ELEMENT, chosen.dtype == other.dtype, "it chooses between two types");
  return symbolic_choice(walker->symbols, &facts, chosen, other);
}

static Symbolic result_of(Walker *walker, const Instruction *given) {
  Symbols *symbols = walker->symbols;
  const Symbolic none = {exactly(0), given->dtype};
  switch (given->opcode) {
  case CODE_LOOP: return integer(walker, given, count_loop(walker, given));
  case CODE_BLOCK: return integer(walker, given, walker->block);
  case CODE_THREAD: return integer(walker, given, walker->thread);
  case CODE_SUM: return integer(walker, given, index_value(walker, given->index));
  case CODE_DIVIDE: return integer(walker, given, divide(walker, given));
  case CODE_MULTIPLY_SHIFT: return integer(walker, given, multiply_and_shift(walker, given));
  case CODE_REST: return integer(walker, given, take_rest(walker, given));
  case CODE_MINIMUM:
  case CODE_MAXIMUM: return integer(walker, given, take_extreme(walker, given));
  case CODE_SCALAR: return symbolic_scalar(symbols, given->dtype, given->claim.which);
  case CODE_CONSTANT: return constant(walker, given);
  case CODE_CAST: return symbolic_cast(symbols, given->dtype, value_of(walker, given->operands[0]));
  case CODE_REINTERPRET:
    return symbolic_reinterpret(symbols, given->dtype, value_of(walker, given->operands[0]));
  case CODE_APPLY: return apply(walker, given);
  case CODE_CHOOSE: return choose(walker, given);
  case CODE_READ: return element_now(walker, given->array, slot_inside(walker, given), 0);
  case CODE_READ_JOINED: return read_joined(walker, given);
  case CODE_READ_FAR: return read_far(walker, given);
  case CODE_SHUFFLE: return shuffle(walker, given);
  case CODE_TEST:
    add_condition(walker, &walker->variables[walker->at].facts, given->condition);
    return none;
  case CODE_REGISTERS:
  case CODE_SHARED: check_array(walker, given); return none;
  case CODE_POINTER: return none;
  default: rely(walker, PROOF_ELEMENT, false, "no rule gives an instruction's value"); return none;
  }
}

void evaluate(Walker *walker) {
  const Instruction *given = instruction_at(walker, walker->at);
  const Symbolic value = walker->variables[walker->at].value = result_of(walker, given);
  if (value.dtype != given->dtype)
    oblige(walker, PROOF_ELEMENT, false, "a variable has another type than its value");
  if (given->claim.kind == CLAIM_PART) walker->claimed[given->claim.which] = value.form;
}

Effect effect_of(Walker *walker) {
  const Instruction *given = instruction_at(walker, walker->at);
  const Opcode opcode = given->opcode;
  Effect effect = {.opcode = opcode};
  add_all(walker->symbols, &effect.facts, &walker->facts);
  add_condition(walker, &effect.facts, given->condition);
  if (opcode == CODE_WRITE || opcode == CODE_ACCUMULATE) {
    effect.array = given->array;
    effect.slot = slot_inside(walker, given);
    effect.value = value_of(walker, given->operands[0]);
    effect.function = opcode == CODE_ACCUMULATE ? given->function : FUNCTION_COPY;
  } else if (opcode == CODE_LOAD || opcode == CODE_STORE || opcode == CODE_COPY_ASYNC) {
    effect.array = given->array;
    effect.slot = index_value(walker, given->slot);
    effect.number = index_value(walker, given->index);
  } else if (opcode == CODE_REPORT) {
    effect.number = exactly(amount_of(walker, given->amount));
  }
  return effect;
}
