// What every scatter op comes to, once its operands have been brought into line.
#ifndef IR_OPS_SCATTER_H
#define IR_OPS_SCATTER_H

#include "ir/ops/expansion.h"

// Each element of the source is a **point**. It goes to the destination's element at the same
// coordinates, but for `count` neighbouring axes from `axis` on, where the indices give them. The
// source has the destination's size on every other axis. Points lie along `axis`, so it has size 1
// on the rest of the indexed ones.
typedef struct {
  int destination, source; // of one dtype and rank, and not empty
  int axis, count;
  int indices[MAX_RANK]; // of that rank too; they broadcast to the source
} Scatter;

// The primitive. It skips a bad index, and takes the points in any order. primitives.c
void emit_scatter(Expansion *e, Function function, const Scatter *scatter);

// These report a bad index. Unless `any_order`, their results repeat from run to run. scatter.c
void scatter_replace(Expansion *e, Scatter scatter, bool any_order);
void scatter_add(Expansion *e, Scatter scatter, bool any_order);

#endif
