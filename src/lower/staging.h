// Body -> two Bodies. Where streams run along three or four different axes, no tile gives each of
// them a long run. It can then pay to stage one value: to compute it in a kernel of its own, into a
// temporary that lies in the order of another stream.
#ifndef LOWER_STAGING_H
#define LOWER_STAGING_H

#include "lower/schedule/streams.h"

typedef struct {
  const Body *first, *second; // one stores the value, and the other loads it
} Stages;

// The values that are worth a try; none if the body cannot be staged.
IntVector values_to_stage(const Problem *problem);

// Whether staging one of them could beat a schedule that takes this long, though it moves more.
bool staging_may_gain(const Problem *problem, IntVector values, double microseconds);

// Stages the value that the cost model prefers, in the order that it prefers. The temporary is
// added to `buffers`, which are the problem's and must have room.
Stages choose_stages(const Problem *problem, IntVector values, Buffers *buffers);

#endif
