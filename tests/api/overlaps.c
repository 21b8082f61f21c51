// The quick test of whether arguments are apart, against the meaning of that.
#include "runtime/overlaps.h"

#include <criterion/criterion.h>

// More are written than are sorted at a time.
enum { COUNT = 700, BYTES = 8 };

static Parameter parameters[COUNT];
static sw_tensor tensors[COUNT];
static char memory[(COUNT + 1) * BYTES];

static bool are_apart(void) {
  const Signature signature = {.input_count = COUNT, .count = COUNT, .parameters = parameters};
  return arguments_are_apart(&signature, &(Arguments){.inputs = tensors}, COUNT);
}

Test(overlaps, any_pair_that_meets_is_found_if_either_is_written) {
  for (int at = 0; at < COUNT; at++) {
    parameters[at] = (Parameter){.element_bytes = 1, .written = at % 4 != 0, .end = BYTES};
    tensors[at].storage = memory + at * 311 % COUNT * BYTES; // side by side, in a shuffled order
  }
  cr_assert(are_apart());
  for (int moved = 0; moved < COUNT; moved += 23)
    for (int other = 1; other < COUNT; other += 37) {
      if (moved == other) continue;
      void *home = tensors[moved].storage;
      tensors[moved].storage = (char *)tensors[other].storage + (moved % 2 ? 0 : BYTES - 1);
      parameters[moved].end = 1;
      cr_assert_eq(are_apart(), !parameters[moved].written && !parameters[other].written);
      parameters[moved].end = 0;
      cr_assert(are_apart(), "one that has no bytes meets nothing");
      tensors[moved].storage = home;
      parameters[moved].end = BYTES;
    }
}
