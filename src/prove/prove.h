// The prover behind `stridewise prove` and `audit`: decides a claim about an index exactly.
#ifndef PROVE_PROVE_H
#define PROVE_PROVE_H

#include "base/error.h"

// Past its cap, a claim is SW_UNPROVED. A step is one coefficient or one interval computed.
#define DEFAULT_WORK_CAP INT64_C(200000000)

// As sw_prove, for a claim whose pointers are good and whose `bits` are given.
sw_status prove(const sw_claim *claim, sw_verdict *verdict, Error *error);

#endif
