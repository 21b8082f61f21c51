// What a caller asks to have compiled.
#ifndef API_REQUEST_H
#define API_REQUEST_H

#include "ir/read/description.h"
#include "lower/schedule/precedent.h"

typedef struct {
  const Description *description;
  sw_prepare_options options;
  const sw_tensor *inputs;  // examples, one for each; NULL for what the graph declares
  const sw_tensor *outputs; // examples, of which only the alignment counts; or NULL
  bool layouts_suffice;     // an example with no storage stands for the least that holds it
  Precedents precedents;    // from a function's earlier plans
} PlanRequest;

// Checks the arguments of sw_prepare or sw_compile.
sw_status request_import(const sw_graph *graph, const sw_tensor *examples, int example_count,
                         const sw_prepare_options *options, PlanRequest *request, Error *error);
sw_status request_import_options(const sw_prepare_options *given, sw_prepare_options *options,
                                 Error *error);

// Fails unless the caller gave an array of `expected` tensors. `role` is "input" or "output".
sw_status request_expect_count(const char *role, int expected, const sw_tensor *tensors, int count,
                               Error *error);

// Where the examples are, if `wanted` is SW_DEVICE_DEFAULT and there are any.
sw_device request_choose_device(sw_device wanted, const sw_tensor *examples, int count);
// That choice for a whole request, as a device that this process can use.
sw_status request_device(const PlanRequest *request, sw_device *device, Error *error);

#endif
