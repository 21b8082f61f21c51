// Decides, from the graph alone, in how many passes a reduction is taken and with which total.
#ifndef LOWER_FUSE_REDUCTION_H
#define LOWER_FUSE_REDUCTION_H

#include "lower/fuse/fuser.h"

typedef struct {
  int64_t terms; // of each element
  bool two_passes;
  sw_dtype accumulator;
  int reader; // the node whose first operand gives the terms: itself, unless the total is compound
} ReductionPlan;

// A node that is no reduction, or that cuBLAS computes, never takes two passes.
ReductionPlan plan_reduction(Fuser *fuser, int index);

// If a compound total gives this reduction, sets the plan's accumulator and reader. compound.c
void find_compound(const Fuser *fuser, int reduction, ReductionPlan *plan);

#endif
