// Finds indices that follow from a point's place alone. `arange(n) * 0.5`, cast to an integer, is
// such an index. A gather by one is then plain arithmetic, with vectors and tiles like any view.
#ifndef LOWER_FUSE_KNOWN_H
#define LOWER_FUSE_KNOWN_H

#include "kernel/body.h"
#include "lower/index.h"

// Sets and returns the value's `known`, and those of the values that it comes from. It is NULL
// unless every step is exact in its dtype, and linear or a division by a constant.
const Known *know_value(Algebra *algebra, const Node *nodes, Body *body, int index);

#endif
