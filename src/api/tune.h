// Tuning: times other programs for a graph on scratch memory, and keeps the fastest. Each of them
// goes through the whole pipeline, so it is proved before it is launched.
#ifndef API_TUNE_H
#define API_TUNE_H

#include "api/pipeline.h"
#include "api/specialize.h"

// `*compilation` is the cost model's own choice under `options`, and becomes the fastest. A recipe
// in the disk cache saves the timing. `arena` must be under a guard, and the device entered.
sw_status tune(Arena *arena, const Specialization *special, sw_device device,
               const LowerOptions *options, Compilation *compilation, Error *error);

#endif
