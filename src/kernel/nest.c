#include "kernel/nest.h"

#include "base/integer.h"

Mask nest_parts(const Nest *nest, PartRole role) {
  Mask parts = 0;
  for (int part = 0; part < nest->parts.count; part++)
    if (nest->parts.items[part].role == role) parts |= bit(part);
  return parts;
}

Mask nest_parts_over(const Nest *nest, Mask digits) {
  Mask parts = 0;
  for (int part = 0; part < nest->parts.count; part++) {
    const Form own = nest->loops.items[nest->parts.items[part].loop].digits;
    for (int at = 0; at < own.count; at++)
      if (has(digits, own.terms[at].atom)) parts |= bit(part);
  }
  return parts;
}

static Mask term_parts(const Nest *nest, int value) {
  return nest_parts_over(nest, value_terms(&nest->body, &nest->body.values.items[value]));
}

Mask nest_result_parts(const Nest *nest, int value) {
  return nest_parts(nest, PART_UNROLLED) & ~term_parts(nest, value);
}

bool nest_restarts(const Nest *nest, int value) {
  const Mask serial = nest_parts(nest, PART_SERIAL);
  return nest->body.values.items[value].scans ? serial : serial & ~term_parts(nest, value);
}

bool nest_has_kept(const Nest *nest, const Statement *statement, int value) {
  for (const Statement *earlier = nest->statements.items; earlier < statement; earlier++)
    EACH (kept, earlier->keeps)
      if (*kept == value) return true;
  return false;
}

bool nest_has_combined(const Nest *nest, const Statement *statement) {
  EACH (later, nest->statements)
    if (later > statement && later->kind == STATEMENT_COMBINE) return false;
  return true;
}

int64_t nest_settings(const Nest *nest, Mask parts) {
  bool overflow = false;
  int64_t count = 1;
  EACH_BIT (part, parts) count = checked_multiply(count, part_size(nest, part), &overflow);
  return overflow ? INT64_MAX : count;
}

Mask window_rows(const Window *window) {
  Mask rows = 0;
  EACH (part, window->rows) rows |= bit(*part);
  return rows;
}

bool window_is_resident(const Nest *nest, const Window *window) {
  Mask parts = window_rows(window);
  EACH (value, nest->body.values) {
    const Access *access = load_access(nest, value);
    if (value->kind != VALUE_LOAD || &nest->windows.items[access->window] != window) continue;
    for (int at = 0; at < access->column.count; at++) {
      const int atom = access->column.terms[at].atom;
      if (nest->atoms.items[atom].kind == ATOM_PART) parts |= bit(atom - nest->first_part);
    }
  }
  return parts & nest_parts(nest, PART_SERIAL);
}
