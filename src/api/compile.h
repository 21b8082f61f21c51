// From a graph that is fitted to its tensors to a proved program: what plans and programs share.
#ifndef API_COMPILE_H
#define API_COMPILE_H

#include "api/pipeline.h"
#include "api/specialize.h"

// Schedules for `target` or, if that is NULL, for the signature's device, which must then be
// entered. The signature comes to ask for what the proof assumed. `arena` must be under a guard.
sw_status compile_specialized(Arena *arena, Specialization *special, const Target *target,
                              const PlanRequest *request, Compilation *compilation, Error *error);

// Fails for the interpreter.
sw_status expect_compiling_device(sw_device device, Error *error);

#endif
