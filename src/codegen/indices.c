#include "base/integer.h"
#include "codegen/printer.h"

#include <inttypes.h>

// With the pointers, this many fit the 4 KB of a launch's parameters. Any more stay in the text.
enum { MAX_NUMBERS = 300 };

static const char *literal(const Printer *printer, int64_t number, int bits) {
  return arena_printf(printer->arena, "%" PRId64 "%s", number, bits == 64 ? "ll" : "");
}

// Where `count` numbers that belong to `place` start among the kernel's; -1 if they stay in the
// text.
static int pass_numbers(Printer *printer, const void *place, const int64_t *numbers, int count) {
  if (!printer->share_sizes) return -1;
  const uintptr_t key[] = {(uintptr_t)place, (uintptr_t)count};
  int first = table_find(&printer->numbers, key, sizeof key);
  if (first >= 0 || printer->kernel->numbers.count + count > MAX_NUMBERS) return first;
  first = printer->kernel->numbers.count;
  for (int at = 0; at < count; at++) PUSH(printer->arena, printer->kernel->numbers, numbers[at]);
  table_set(printer->arena, &printer->numbers, key, sizeof key, first);
  return first;
}

const char *print_number(Printer *printer, const int64_t *place, int bits) {
  const int at = pass_numbers(printer, place, place, 1);
  if (at < 0) return literal(printer, *place, bits);
  return arena_printf(printer->arena, "%ssizes.at[%d]", bits == 64 ? "" : "(i32)", at);
}

static const char *print_quotient(Printer *printer, const char *dividend, const int64_t *divisor,
                                  int bits) {
  if (printer->share_sizes && bits == 32) {
    int shift = 31;
    while (INT64_C(1) << (shift - 31) < *divisor) shift++;
    const int64_t magic[] = {(INT64_C(1) << shift) / *divisor + 1, shift};
    const int at = pass_numbers(printer, divisor, magic, 2);
    if (at >= 0)
      return arena_printf(printer->arena, "divide(%s, sizes.at[%d], sizes.at[%d])", dividend, at,
                          at + 1);
  }
  return arena_printf(printer->arena, "(u%d)(%s) / %s", bits, dividend,
                      print_number(printer, divisor, bits));
}

static const char *print_atom(Printer *printer, int index);

static const char *digit_expression(Printer *printer, int digit) {
  const Nest *nest = printer->nest;
  const int bits = nest->index_bits;
  const Loop *loop = nest->loops.items;
  const Term *term = loop->digits.terms;
  while (term->atom != digit)
    if (++term == loop->digits.terms + loop->digits.count) term = (++loop)->digits.terms;
  const char *counter = print_form(printer, &loop->parts, bits, false);
  int64_t top = 0;
  for (int at = 0; at < loop->parts.count; at++)
    top += loop->parts.terms[at].coefficient *
           (nest->atoms.items[loop->parts.terms[at].atom].size - 1);
  if (top >= loop->size || (printer->share_sizes && loop->parts.count > 1))
    counter = arena_printf(printer->arena, "clamp%d(%s, 0, %s - 1)", bits, counter,
                           print_number(printer, &loop->size, bits));
  if (loop->digits.count == 1) return counter;
  return arena_printf(printer->arena, "(%s) / %" PRId64 " %% %" PRId64, counter, term->coefficient,
                      nest->atoms.items[digit].size);
}

static const char *atom_expression(Printer *printer, int index) {
  const Nest *nest = printer->nest;
  const Atom *atom = &nest->atoms.items[index];
  const int bits = nest->index_bits;
  if (atom->kind == ATOM_DIGIT) return digit_expression(printer, index);
  if (atom->kind == ATOM_DATA) {
    const char *value = print_value(printer, atom->source, SW_I64);
    return arena_printf(printer->arena, "(u64)%s < %s ? %s : 0", value,
                        print_number(printer, &atom->size, 64), value);
  }
  const Atom *divided = atom->kind == ATOM_REMAINDER ? &nest->atoms.items[atom->source] : atom;
  const char *operand = print_form(printer, &divided->operand, bits, true);
  if (atom->kind == ATOM_QUOTIENT) return print_quotient(printer, operand, &atom->size, bits);
  const char *size = print_number(printer, &divided->size, bits);
  if (atom->kind == ATOM_CLAMP)
    return arena_printf(printer->arena, "clamp%d(%s, 0, %s - 1)", bits, operand, size);
  if (atom->kind == ATOM_REFLECT)
    return arena_printf(printer->arena, "reflect%d(%s, %s - 1)", bits, operand, size);
  if (!printer->share_sizes)
    return arena_printf(printer->arena, "(u%d)(%s) %% %s", bits, operand, size);
  return arena_printf(printer->arena, "%s - %s * %s", operand, size,
                      print_atom(printer, atom->source));
}

static const char *print_atom(Printer *printer, int index) {
  static const char *const stems[] = {"digit",   "quotient",  "remainder",
                                      "clamped", "reflected", "index"};
  const Nest *nest = printer->nest;
  const AtomKind kind = nest->atoms.items[index].kind;
  if (kind == ATOM_THREAD) return "thread";
  if (kind == ATOM_PART) return nest->parts.items[index - nest->first_part].name;
  if (!printer->atoms[index]) {
    const char *expression = atom_expression(printer, index);
    printer->atoms[index] = arena_printf(printer->arena, "%s%d", stems[kind], index);
    line(printer, "const i%d %s = %s;", nest->index_bits, printer->atoms[index], expression);
  }
  return printer->atoms[index];
}

static void add_addend(Printer *printer, Text *sum, const int64_t *number, const char *atom,
                       int bits, bool varying) {
  const bool unit = atom && magnitude(*number) == 1;
  const bool passed = varying && printer->share_sizes && !unit;
  if (!*number && !passed) return;
  const bool subtracts = *number < 0 && !passed;
  text_add(sum, sum->length ? (subtracts ? " - " : " + ") : subtracts ? "-" : "");
  if (unit)
    text_add(sum, bits == 64 && sum->length < 2 ? "(i64)" : "");
  else
    text_add(sum, passed ? print_number(printer, number, bits)
                         : literal(printer, magnitude(*number), bits));
  if (atom) text_printf(sum, "%s%s", unit ? "" : " * ", atom);
}

// Slow parts come first and lanes last, so that unrolled copies differ by a final constant.
const char *print_form(Printer *printer, const Form *form, int bits, bool varying) {
  const Nest *nest = printer->nest;
  Text sum = {.arena = printer->arena};
  for (int unrolled = 0; unrolled < 2; unrolled++)
    for (int at = form->count - 1; at >= 0; at--) {
      const Term *term = &form->terms[at];
      const bool is_unrolled =
          nest->atoms.items[term->atom].kind == ATOM_PART &&
          nest->parts.items[term->atom - nest->first_part].role == PART_UNROLLED;
      if (is_unrolled == unrolled)
        add_addend(printer, &sum, &term->coefficient, print_atom(printer, term->atom), bits,
                   varying);
    }
  add_addend(printer, &sum, &form->constant, NULL, bits, varying);
  return sum.length ? sum.bytes : "0";
}

const char *print_guards(Printer *printer, const Guards *guards) {
  const int bits = printer->nest->index_bits;
  Text text = {.arena = printer->arena};
  EACH (guard, *guards) {
    const char *form = print_form(printer, &guard->form, bits, false);
    text_printf(&text, "%s%s < %s", text.length ? " && " : "", form,
                print_number(printer, &guard->limit, bits));
  }
  return text_string(&text);
}

void print_decode(Printer *printer, const IntVector *parts, int64_t count, int bits, bool varying) {
  const Nest *nest = printer->nest;
  EACH (part, *parts) {
    const int64_t *size = &nest->atoms.items[nest->first_part + *part].size;
    const char *name = nest->parts.items[*part].name;
    const bool last = part == parts->items + parts->count - 1;
    if (varying && printer->share_sizes) {
      line(printer, "const u%d past_%s = %s;", bits, name,
           print_quotient(printer, "rest", size, bits));
      line(printer, "const i%d %s = rest - %s * past_%s;", nest->index_bits, name,
           print_number(printer, size, bits), name);
      if (!last) line(printer, "rest = past_%s;", name);
    } else if (last && count <= *size) {
      line(printer, "const i%d %s = rest;", nest->index_bits, name);
    } else {
      line(printer, "const i%d %s = rest %% %" PRId64 ";%s", nest->index_bits, name, *size,
           last ? "" : arena_printf(printer->arena, " rest /= %" PRId64 ";", *size));
    }
    count = ceiling_divide(count, *size);
  }
}
