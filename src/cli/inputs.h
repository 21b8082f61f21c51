// The data that `run` starts from: from files, from the command line, or made up.
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "invocation.h"

// Fills `storages`, which has a zeroed host storage for each input, and reports where each came
// from.
bool fill_inputs(Invocation *call, const Values *inputs, const sw_tensor *storages, uint64_t seed);

#endif
