#include "api/compile.h"

#include "api/tune.h"

sw_status compile_specialized(Arena *arena, Specialization *special, const Target *target,
                              const PlanRequest *request, Compilation *compilation, Error *error) {
  const sw_device device = special->signature.device;
  Target at_hand;
  if (!target && device_is_gpu(device)) {
    TRY(cuda_target(device.index, &at_hand, error));
    target = &at_hand;
  }
  const LowerOptions lowering = {.target = target,
                                 .blas = device_is_gpu(device),
                                 .share_sizes = request->options.share_sizes,
                                 .phases = special->phases,
                                 .precedents = request->precedents};
  TRY(pipeline_compile(arena, &special->graph, &lowering, compilation, error));
  if (request->options.tune) TRY(tune(arena, special, device, &lowering, compilation, error));
  specialize_to_program(special, &compilation->program);
  return SW_OK;
}

sw_status expect_compiling_device(sw_device device, Error *error) {
  if (device.kind != SW_DEVICE_EAGER) return SW_OK;
  return fail(error, SW_INVALID_ARGUMENT, "the eager device runs graphs, and not programs");
}
