// Writes the choices into a graph: each call keeps one variant, and a `restride` follows whatever
// would otherwise not have its layout. A value keeps its name, which then stands for the restride.
#ifndef LOWER_LAYOUT_APPLY_H
#define LOWER_LAYOUT_APPLY_H

#include "lower/layout/choose.h"

// `result` borrows from `description`, and `layouts` is all of it resolved at `sizes`.
sw_status apply_layouts(Arena *arena, const Description *description, const int64_t *sizes,
                        const LayoutChoice *choices, Description *result, Resolver *layouts,
                        Error *error);

#endif
