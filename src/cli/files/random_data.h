// Made-up data for inputs. It depends on the seed and the input's name, and on nothing else.
#ifndef CLI_FILES_RANDOM_DATA_H
#define CLI_FILES_RANDOM_DATA_H

#include "cli/report/progress.h"

// Fills the first `count` elements of a storage, within the input's `range` if it has one. Fails if
// its dtype has no value in that range.
bool random_fill(const sw_value *input, uint64_t seed, void *storage, int64_t count,
                 Progress *progress, Failure *failure);

#endif
