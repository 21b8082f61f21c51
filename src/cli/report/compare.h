// Holds a result against the interpreter's.
#ifndef CLI_REPORT_COMPARE_H
#define CLI_REPORT_COMPARE_H

#include "cli/files/host_tensor.h"
#include "cli/report/progress.h"

typedef struct {
  int64_t unequal; // elements whose bits differ, two NaNs aside and two zeros if they may
  int64_t wrong;   // those of them that are also outside their bound
  int64_t first;   // the first wrong one, in row-major order
} Difference;

// The two have one dtype and shape. `bounds` is NULL, or says for each element in row-major order
// how far apart the two may be.
Difference compare_tensors(const HostTensor *actual, const HostTensor *expected, bool either_zero,
                           const double *bounds, Progress *progress);

// Fails with `mismatch`, saying how many elements are wrong, and where and what the first is.
bool refuse_difference(Failure *failure, const char *name, const HostTensor *actual,
                       const HostTensor *expected, const double *bounds, Difference difference);

#endif
