#include "verify/verdict.h"

sw_status verdict_against(Error *error, sw_status status, Proof proof, const char *step,
                          const Node *node, const char *detail) {
  static const char *const names[] = {
#define X(NAME, name, ...) #name,
      PROOFS(X)
#undef X
  };
  return fail_at(error, status, node->name, node->position, "%s of %s is %s at '%s': %s",
                 names[proof], step, status == SW_REFUTED ? "refuted" : "not proved", node->name,
                 detail);
}
