#include "inspect/formula.h"

#include "base/integer.h"
#include "base/text.h"

#include <inttypes.h>

static void add_form(Text *text, const Nest *nest, Form form, int depth);

static void add_atom(Text *text, const Nest *nest, int index, int depth) {
  static const char *const functions[] = {[ATOM_QUOTIENT] = "div",
                                          [ATOM_REMAINDER] = "mod",
                                          [ATOM_CLAMP] = "clamp",
                                          [ATOM_REFLECT] = "reflect"};
  const Atom *atom = &nest->atoms.items[index];
  if (atom->kind == ATOM_PART) {
    text_add(text, nest->parts.items[index - nest->first_part].name);
  } else if (atom->kind == ATOM_THREAD) {
    text_add(text, "thread");
  } else if (atom->kind == ATOM_DIGIT) {
    text_printf(text, "digit%d", index);
  } else if (atom->kind == ATOM_STRAY) {
    text_printf(text, "stray(index%d)", atom->source);
  } else if (atom->kind == ATOM_DATA || !depth) {
    text_printf(text, "index%d", index);
  } else {
    text_printf(text, "%s(", functions[atom->kind]);
    add_form(text, nest,
             nest->atoms.items[atom->kind == ATOM_REMAINDER ? atom->source : index].operand,
             depth - 1);
    text_printf(text, ", %" PRId64 ")", atom->size);
  }
}

static void add_form(Text *text, const Nest *nest, Form form, int depth) {
  for (int at = form.count - 1; at >= 0; at--) {
    const int64_t coefficient = form.terms[at].coefficient;
    text_add(text, at < form.count - 1 ? (coefficient < 0 ? " - " : " + ")
                   : coefficient < 0   ? "-"
                                       : "");
    if (magnitude(coefficient) != 1) text_printf(text, "%" PRId64 "*", magnitude(coefficient));
    add_atom(text, nest, form.terms[at].atom, depth);
  }
  if (!form.count)
    text_printf(text, "%" PRId64, form.constant);
  else if (form.constant)
    text_printf(text, " %c %" PRId64, form.constant < 0 ? '-' : '+', magnitude(form.constant));
}

const char *formula(Arena *arena, const Nest *nest, Form form, int depth) {
  Text text = {.arena = arena};
  add_form(&text, nest, form, depth);
  return text.bytes;
}
