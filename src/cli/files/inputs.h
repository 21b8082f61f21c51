// The data that `run` starts from: from files, from the command line, or made up.
#ifndef CLI_FILES_INPUTS_H
#define CLI_FILES_INPUTS_H

#include "cli/invocation.h"

// Where one input's data comes from.
typedef struct Given Given;

// Reads what the command line gives for each input, and fits the graph's named sizes to the files.
bool read_inputs(Invocation *call, sw_graph *graph, Given **given);

// Fills `storages`, which has a zeroed host storage for each input, and reports where each came
// from.
bool fill_inputs(Invocation *call, const Given *given, const Values *inputs,
                 const sw_tensor *storages, uint64_t seed);

#endif
