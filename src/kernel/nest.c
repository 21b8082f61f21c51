#include "kernel/nest.h"

#include "base/integer.h"

Mask nest_parts(const Nest *nest, PartRole role) {
  Mask parts = 0;
  for (int part = 0; part < nest->parts.count; part++)
    if (nest->parts.items[part].role == role) parts |= bit(part);
  return parts;
}

Mask nest_reducing_parts(const Nest *nest) {
  Mask parts = 0;
  for (int part = 0; part < nest->parts.count; part++)
    if (nest->loops.items[nest->parts.items[part].loop].reduces) parts |= bit(part);
  return parts;
}

Mask nest_result_parts(const Nest *nest) {
  return nest_parts(nest, PART_UNROLLED) & ~nest_reducing_parts(nest);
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
