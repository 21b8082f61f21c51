#include "api/request.h"

#include "api/error.h"
#include "api/graph.h"
#include "api/options.h"
#include "runtime/device.h"

sw_status request_import(const sw_graph *graph, const sw_tensor *examples, int example_count,
                         const sw_prepare_options *options, PlanRequest *request, Error *error) {
  *request = (PlanRequest){graph_description(graph), .inputs = example_count ? examples : NULL};
  TRY(request_import_options(options, &request->options, error));
  if (!example_count) return SW_OK;
  return request_expect_count("input", request->description->inputs.count, examples, example_count,
                              error);
}

sw_status request_import_options(const sw_prepare_options *given, sw_prepare_options *options,
                                 Error *error) {
  TRY(OPTIONS_IMPORT(sw_prepare_options, options, given, error));
  if (!is_array(options->dims, options->dim_count))
    return fail(error, SW_INVALID_ARGUMENT, "the options' dims are not an array of %d",
                options->dim_count);
  if (options->max_plans < 0)
    return fail(error, SW_INVALID_ARGUMENT, "`max_plans` is %d, and must be 0 or more",
                options->max_plans);
  return SW_OK;
}

sw_status request_expect_count(const char *role, int expected, const sw_tensor *tensors, int count,
                               Error *error) {
  if (count != expected)
    return fail(error, SW_INVALID_ARGUMENT, "expected %d %s%s, got %d", expected, role,
                expected == 1 ? "" : "s", count);
  if (count && !tensors) return fail(error, SW_INVALID_ARGUMENT, "the array of %ss is NULL", role);
  return SW_OK;
}

sw_device request_choose_device(sw_device wanted, const sw_tensor *examples, int count) {
  if (wanted.kind != SW_DEVICE_DEFAULT || !count) return wanted;
  for (int at = 0; at < count; at++)
    if (device_is_gpu(examples[at].device)) return examples[at].device;
  return examples[0].device;
}

sw_status request_device(const PlanRequest *request, sw_device *device, Error *error) {
  *device = request_choose_device(request->options.device, request->inputs,
                                  request->inputs ? request->description->inputs.count : 0);
  return device_resolve(device, error);
}
