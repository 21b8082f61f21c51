// The prover behind `stridewise prove`: decides a claim about an index expression exactly.
#ifndef PROVE_PROVE_H
#define PROVE_PROVE_H

#include "base/error.h"
#include "stridewise_unstable.h"

// Past this many steps, a claim is SW_UNPROVED. A step is one coefficient or one interval computed.
#define PROVE_WORK_CAP INT64_C(200000000)

// As sw_prove, with a cap of the caller's choice.
sw_status prove(const sw_claim *claim, int64_t work_cap, sw_verdict *verdict, Error *error);

#endif
