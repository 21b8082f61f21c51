// How the verifier says no.
#ifndef VERIFY_VERDICT_H
#define VERIFY_VERDICT_H

#include "verify/verify.h"

// `status` is SW_REFUTED or SW_UNPROVED, and is returned. `step` is a name for messages.
sw_status verdict_against(Error *error, sw_status status, Proof proof, const char *step,
                          const Node *node, const char *detail);

#endif
