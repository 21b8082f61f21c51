// Any text as a claim: an index, and on a second line a mask. Besides not crashing, the prover must
// agree with itself: what it proves over a box, it cannot refute over a part of that box.
#include "prove/prove.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const sw_claim_variable whole[] = {
      {"x", 0, INT64_C(1) << 40}, {"y", 0, 999}, {"z", -3, 6}};
  static const sw_claim_variable part[] = {{"x", 0, 32}, {"y", 0, 8}, {"z", -1, 1}};
  char *index = strndup((const char *)data, size), *line_break = strchr(index, '\n');
  const char *mask = line_break ? line_break + 1 : NULL;
  if (line_break) *line_break = '\0';
  sw_claim claim = {sizeof claim, index, 100000, &mask,           whole,
                    mask != NULL, 3,     64,     (int)(size % 2), 200000};
  int64_t witness[3];
  sw_verdict verdict = {.witness = witness};
  Error error;
  if (prove(&claim, &verdict, &error) == SW_OK) {
    claim.variables = part;
    const sw_status status = prove(&claim, &verdict, &error);
    if (status != SW_OK && status != SW_UNPROVED) abort();
  }
  free(index);
  return 0;
}
