// A description as a graph file.
#ifndef IR_READ_WRITE_H
#define IR_READ_WRITE_H

#include "base/text.h"
#include "ir/ops/resolve.h"

// With `layouts`, which has resolved every entry, each node's `expect` is filled in from it.
void description_write(Text *text, const Description *description, const Resolver *layouts);

#endif
