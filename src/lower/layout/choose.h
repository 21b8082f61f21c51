// Chooses a variant for each call of a graph, and a layout for each value.
#ifndef LOWER_LAYOUT_CHOOSE_H
#define LOWER_LAYOUT_CHOOSE_H

#include "ir/ops/resolve.h"

typedef enum {
  ROLE_VIEW, // of an earlier value, whose layout it follows
  ROLE_PINNED,
  ROLE_STORED,
  ROLE_FUSED
} LayoutRole;

typedef struct {
  LayoutRole role;
  Layout layout;
  int variant;  // of a call or a result; else -1
  bool written; // its storage is, at some time
  double saved_bytes;
} LayoutChoice;

// One for each entry. `resolved` is the whole of `description`.
LayoutChoice *choose_layouts(Arena *arena, const Description *description,
                             const Resolver *resolved);

#endif
