// The graphs in which faults are planted: small enough to simulate, and large enough to tile.
#ifndef TESTS_VERIFY_SPECIMENS_H
#define TESTS_VERIFY_SPECIMENS_H

#include "support/subject.h"

void choose_specimen(Subject *subject, uint64_t seed);

#endif
