// A nest's parts, atoms and forms as integer instructions.
#include "base/integer.h"
#include "lower/code/writer.h"
#include "lower/form.h"

// The numbers that are passed for one size.
enum { ITSELF, LAST, TWICE_LAST, MULTIPLIER, SHIFT };

static const int64_t *size_of_part(const Writer *writer, int part) {
  return &writer->nest->atoms.items[writer->nest->first_part + part].size;
}

// Appends an instruction, of the nest's index type, that is the value of `part` from now on.
static int define_part(Writer *writer, int part, Instruction instruction) {
  instruction.dtype = instruction.unrolled ? SW_I32 : index_dtype(writer->nest->index_bits);
  instruction.name = writer->nest->parts.items[part].name;
  instruction.claim = (Claim){CLAIM_PART, part};
  return writer->parts[part] = emit(writer, &instruction);
}

static bool is_written_out(const Nest *nest, int part) {
  const PartRole role = nest->parts.items[part].role;
  return role == PART_UNROLLED || (role == PART_SERIAL && nest->unrolls_turns);
}

void open_part(Writer *writer, int part, int *depth) {
  const bool unrolled = is_written_out(writer->nest, part);
  const int64_t *size = size_of_part(writer, part);
  const Amount count = unrolled ? literal(*size) : size_amount(writer, size, ITSELF, *size);
  define_part(writer, part, (Instruction){CODE_LOOP, .amount = count, .unrolled = unrolled});
  ++*depth;
}

void open_parts(Writer *writer, Mask parts, int *depth) {
  const Nest *nest = writer->nest;
  for (int part = nest->parts.count - 1; part >= 0; part--)
    if (has(parts, part)) open_part(writer, part, depth);
  memset(writer->atoms, 0, (size_t)nest->atoms.count * sizeof *writer->atoms);
  memset(writer->values, 0, (size_t)nest->body.values.count * sizeof *writer->values);
  memset(writer->divisors, 0, (size_t)nest->body.values.count * sizeof *writer->divisors);
  writer->checked.count = 0;
}

void count_down(Writer *writer, Mask parts) {
  EACH_BIT (part, parts) {
    const int64_t *size = size_of_part(writer, part);
    const Index last =
        index_of(writer, size_amount(writer, size, LAST, *size - 1), 0, writer->nest->index_bits);
    define_part(
        writer, part,
        (Instruction){CODE_SUM, .index = index_add(writer, last, -1,
                                                   index_variable(writer, writer->parts[part]))});
  }
}

// ---- Division ----

// The compiler turns a division by a literal into a multiplication, but cannot do that for a size
// that is passed. With 2^(shift - 31) at least the divisor, rounding 2^shift / divisor up gives a
// multiplier of 32 bits that is exact for every dividend under 2^31.
static Instruction quotient_of(Writer *writer, Index dividend, const int64_t *divisor) {
  if (!writer->share_sizes || dividend.bits == 64)
    return (Instruction){CODE_DIVIDE, .index = dividend,
                         .divisor = size_amount(writer, divisor, ITSELF, *divisor)};
  int shift = 31;
  while (INT64_C(1) << (shift - 31) < *divisor) shift++;
  const Amount multiplier =
      passed(writer, divisor, MULTIPLIER, (INT64_C(1) << shift) / *divisor + 1);
  return (Instruction){CODE_MULTIPLY_SHIFT, .index = dividend, .amount = multiplier,
                       .divisor = literal(*divisor),
                       .shift = passed(writer, divisor, SHIFT, shift)};
}

static Instruction rest_of(Writer *writer, Index dividend, const int64_t *divisor, int quotient) {
  return (Instruction){CODE_REST, .operands = {quotient}, .index = dividend,
                       .modulus = size_amount(writer, divisor, ITSELF, *divisor)};
}

static Index define(Writer *writer, const char *name, Instruction instruction) {
  instruction.dtype = index_dtype(instruction.index.bits);
  instruction.name = name;
  return index_variable(writer, emit(writer, &instruction));
}

void write_digits(Writer *writer, const IntVector *parts, Index number, int64_t divisor,
                  int64_t count) {
  EACH (part, *parts) {
    const int64_t size = *size_of_part(writer, *part);
    const bool wraps = part < parts->items + parts->count - 1 || count > divisor * size;
    const Opcode opcode = wraps || divisor > 1 ? CODE_DIVIDE : CODE_SUM;
    define_part(writer, *part,
                (Instruction){opcode, .index = number, .divisor = literal(divisor),
                              .modulus = literal(wraps ? size : 0)});
    divisor *= size;
  }
}

Index take_digit(Writer *writer, Counter *counter, const char *name, int64_t size) {
  const int64_t divisor = counter->taken;
  counter->taken *= size;
  if (size == 1) return index_literal(writer, 0, 32);
  if (size == counter->count) return counter->number;
  return define(writer, name,
                (Instruction){CODE_DIVIDE, .index = counter->number, .divisor = literal(divisor),
                              .modulus = literal(counter->taken < counter->count ? size : 0)});
}

void set_part(Writer *writer, int part, Index value) {
  define_part(writer, part, (Instruction){CODE_SUM, .index = value});
}

void write_varying_digits(Writer *writer, const IntVector *parts, Index number) {
  EACH (part, *parts) {
    const int64_t *size = size_of_part(writer, *part);
    const char *name =
        arena_printf(writer->arena, "past_%s", writer->nest->parts.items[*part].name);
    const Index quotient = define(writer, name, quotient_of(writer, number, size));
    define_part(writer, *part, rest_of(writer, number, size, quotient.addends->variable));
    number = quotient;
  }
}

Index write_remainder(Writer *writer, const char *name, Index index, int64_t modulus) {
  return index_variable(writer, EMIT(writer, CODE_DIVIDE, SW_I32, name, .index = index,
                                     .divisor = literal(1), .modulus = literal(modulus)));
}

// ---- Atoms ----

static Index write_extreme(Writer *writer, Opcode opcode, const char *name, Index a, Index b) {
  return define(writer, name, (Instruction){opcode, .index = a, .other = b});
}

Index write_clamp(Writer *writer, const char *name, Index index, Amount most) {
  const Index raised =
      write_extreme(writer, CODE_MAXIMUM, NULL, index, index_literal(writer, 0, index.bits));
  return write_extreme(writer, CODE_MINIMUM, name, raised, index_of(writer, most, 0, index.bits));
}

static Index write_reflection(Writer *writer, const Atom *atom, Index operand) {
  const int bits = operand.bits;
  const Index given = index_named(writer, "unreflected", operand);
  const Index negated = index_add(writer, index_literal(writer, 0, bits), -1, given);
  const Index distance = write_extreme(writer, CODE_MAXIMUM, "distance", given, negated);
  const Amount twice = size_amount(writer, &atom->size, TWICE_LAST, 2 * (atom->size - 1));
  return write_extreme(writer, CODE_MINIMUM, "reflected", distance,
                       index_add(writer, index_of(writer, twice, 0, bits), -1, distance));
}

// Past a tail the counter stays at its last value, so that whatever follows from it is in range.
static Index write_digit(Writer *writer, int digit) {
  const Nest *nest = writer->nest;
  const Loop *loop = nest->loops.items;
  while (!form_coefficient(loop->digits, digit)) loop++;
  const char *name = arena_printf(writer->arena, "at_%s", loop->name);
  Index counter = write_form(writer, &loop->parts, nest->index_bits, false);
  if (form_range(&nest->atoms, loop->parts).high >= loop->size ||
      (writer->share_sizes && loop->parts.count > 1)) {
    const Amount last = size_amount(writer, &loop->size, LAST, loop->size - 1);
    counter =
        write_extreme(writer, CODE_MINIMUM, name, counter, index_of(writer, last, 0, counter.bits));
  }
  if (loop->digits.count == 1) return index_named(writer, name, counter);
  return define(writer, "digit",
                (Instruction){CODE_DIVIDE, .index = counter,
                              .divisor = literal(form_coefficient(loop->digits, digit)),
                              .modulus = literal(nest->atoms.items[digit].size)});
}

static Index write_data_index(Writer *writer, const Atom *atom) {
  const CheckedIndex checked = check_index(writer, atom->source, &atom->size);
  const int zero = EMIT(writer, CODE_CONSTANT, SW_I64);
  const int safe = EMIT(writer, CODE_CHOOSE, SW_I64, .operands = {checked.given, zero},
                        .condition = with_test(writer, (Condition){0}, TEST_HOLDS, checked.valid));
  return index_variable(writer, EMIT(writer, CODE_SUM, index_dtype(writer->nest->index_bits),
                                     "index", .index = index_variable(writer, safe)));
}

static Index write_stray(Writer *writer, const Atom *index) {
  const int valid = check_index(writer, index->source, &index->size).valid;
  const int zero = EMIT(writer, CODE_CONSTANT, SW_I32);
  const int one = EMIT(writer, CODE_CONSTANT, SW_I32, .number = {1});
  return index_variable(writer,
                        EMIT(writer, CODE_CHOOSE, SW_I32, "stray", .operands = {zero, one},
                             .condition = with_test(writer, (Condition){0}, TEST_HOLDS, valid)));
}

static Index write_atom(Writer *writer, int index);

static Index write_remainder_atom(Writer *writer, const Atom *atom) {
  const Atom *divided = &writer->nest->atoms.items[atom->source];
  const Index dividend = write_form(writer, &divided->operand, writer->nest->index_bits, true);
  if (!writer->share_sizes)
    return define(writer, "remainder",
                  (Instruction){CODE_DIVIDE, .index = dividend, .divisor = literal(1),
                                .modulus = literal(atom->size)});
  const int quotient = write_atom(writer, atom->source).addends->variable;
  return define(writer, "remainder", rest_of(writer, dividend, &divided->size, quotient));
}

static Index define_atom(Writer *writer, int index) {
  const Nest *nest = writer->nest;
  const Atom *atom = &nest->atoms.items[index];
  const int bits = nest->index_bits;
  switch (atom->kind) {
  case ATOM_PART: return index_variable(writer, writer->parts[index - nest->first_part]);
  case ATOM_THREAD: return index_variable(writer, writer->numbered_thread);
  case ATOM_DIGIT: return write_digit(writer, index);
  case ATOM_DATA: return write_data_index(writer, atom);
  case ATOM_STRAY: return write_stray(writer, &nest->atoms.items[atom->source]);
  case ATOM_REMAINDER: return write_remainder_atom(writer, atom);
  case ATOM_REFLECT:
    return write_reflection(writer, atom, write_form(writer, &atom->operand, bits, true));
  case ATOM_CLAMP: {
    const Index operand = write_form(writer, &atom->operand, bits, true);
    return write_clamp(writer, "clamped", operand,
                       size_amount(writer, &atom->size, LAST, atom->size - 1));
  }
  case ATOM_QUOTIENT: break;
  }
  const Index dividend = write_form(writer, &atom->operand, bits, true);
  return define(writer, "quotient", quotient_of(writer, dividend, &atom->size));
}

// It is always one variable.
static Index write_atom(Writer *writer, int index) {
  if (!writer->atoms[index].bits) writer->atoms[index] = define_atom(writer, index);
  return writer->atoms[index];
}

// ---- Forms ----

static bool is_unrolled(const Nest *nest, int atom) {
  return nest->atoms.items[atom].kind == ATOM_PART && is_written_out(nest, atom - nest->first_part);
}

// Slow parts come first and unrolled ones last, so that unrolled copies share all but their end.
Index write_form(Writer *writer, const Form *form, int bits, bool varying) {
  Addend *addends = NEW(writer->arena, Addend, form->count + 1);
  int count = 0;
  for (int unrolled = 0; unrolled < 2; unrolled++)
    for (int at = form->count - 1; at >= 0; at--) {
      const Term *term = &form->terms[at];
      if (is_unrolled(writer->nest, term->atom) != unrolled) continue;
      const int variable = write_atom(writer, term->atom).addends->variable;
      const int64_t factor = term->coefficient;
      const bool varies = varying && magnitude(factor) != 1;
      addends[count++] =
          (Addend){varies ? size_amount(writer, term, ITSELF, factor) : literal(factor), variable};
    }
  const Amount constant = varying ? size_amount(writer, &form->constant, ITSELF, form->constant)
                                  : literal(form->constant);
  if (constant.passed || constant.literal) addends[count++] = (Addend){constant, 0};
  return (Index){addends, count, bits};
}

void add_guards(Writer *writer, const Guards *guards, Condition *condition) {
  const int bits = writer->nest->index_bits;
  EACH (guard, *guards) {
    const Index guarded = write_form(writer, &guard->form, bits, false);
    const Amount limit = size_amount(writer, &guard->limit, ITSELF, guard->limit);
    require_less(writer, condition, guarded, index_of(writer, limit, 0, bits));
  }
}
