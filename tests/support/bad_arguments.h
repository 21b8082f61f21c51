// The mistakes that any device must refuse. Tests run them on the hosts, the double and a real GPU.
#ifndef TESTS_SUPPORT_BAD_ARGUMENTS_H
#define TESTS_SUPPORT_BAD_ARGUMENTS_H

#include "support/plans.h"

// `good` is a call of transpose_add_graph. Its launch with `bad` in place of y must fail as stated
// and leave the output alone; then `good` itself must succeed.
void expect_refusal(Call *good, sw_tensor bad, sw_status status, const char *word);

void expect_bad_arguments_refused(sw_device device);

#endif
