// What the rest of src/api may know of a plan.
#ifndef API_PLAN_H
#define API_PLAN_H

#include "api/pipeline.h"
#include "api/specialize.h"
#include "runtime/executable.h"

struct sw_plan {
  Arena arena;
  Signature signature;
  Executable executable; // on the cuda and cpu devices
  Arena graph_arena;     // on the eager device, these two instead
  Graph graph;
};

// Checks and copies a caller's options.
sw_status plan_import_options(const sw_prepare_options *given, sw_prepare_options *options,
                              Error *error);
// Where the examples are, if `wanted` is SW_DEVICE_DEFAULT and there are any.
sw_device plan_choose_device(sw_device wanted, const sw_tensor *examples, int count);

// Fails unless the caller gave an array of `expected` tensors. `role` is "input" or "output".
sw_status plan_expect_count(const char *role, int expected, const sw_tensor *tensors, int count,
                            Error *error);

// sw_prepare. Of `lowering`, which may be NULL, only the effort and the choice count.
sw_status plan_prepare(const PlanRequest *request, const LowerOptions *lowering, sw_plan **plan,
                       Error *error);

// sw_launch. With `copy_overlapped`, an input that is only read, and that overlaps an argument
// which is written, is read from a copy.
sw_status plan_launch(const sw_plan *plan, const Arguments *arguments, bool copy_overlapped,
                      Error *error);

#endif
