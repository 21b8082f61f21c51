#include "runtime/cuda/kernels.h"

#include "runtime/cuda/batches.h"
#include "runtime/cuda/cuda.h"
#include "runtime/cuda/vendor.h"
#include "runtime/system.h"

#include <stdlib.h>

typedef struct {
  const Unit *unit;
  int architecture;
} Request;

// A module's handle.
typedef struct {
  void *of_batch[MOST_BATCHES];
  int count;
} Libraries;

static void unload(void *handle) {
  Libraries *libraries = handle;
  while (libraries->count) (void)vendor_cuda()->unload(libraries->of_batch[--libraries->count]);
  free(libraries);
}

static sw_status load(Arena *scratch, const void *context, void **handle, Error *error) {
  const Request *request = context;
  Batches batches;
  TRY(compile_batches(scratch, request->unit, request->architecture, IMAGE_LOADABLE, &batches,
                      error));
  Libraries *libraries = calloc(1, sizeof *libraries);
  if (!libraries) return fail_allocation(error, sizeof *libraries);
  for (int batch = 0; batch < batches.count; batch++) {
    const int status = vendor_cuda()->load(&libraries->of_batch[batch], batches.images[batch]);
    if (status) {
      unload(libraries);
      return cuda_check(status, "load the kernels", error);
    }
    libraries->count++;
  }
  *handle = libraries;
  return SW_OK;
}

// A CUDA library belongs to no context, so GPUs of one architecture share it.
sw_status cuda_load(Arena *scratch, int gpu, const Unit *unit, Module **module, Error *error) {
  static const ModuleLoader loader = {load, unload};
  Request request = {.unit = unit};
  TRY(cuda_architecture(gpu, &request.architecture, error));
  const CacheKey key = cache_key(arena_printf(scratch, "sm_%d", request.architecture), unit->text);
  return module_acquire(key, &loader, &request, module, error);
}

sw_status cuda_find_kernel(const Module *module, const KernelFunction *function, void **kernel,
                           Error *error) {
  const Libraries *libraries = module_handle(module);
  void *library = libraries->of_batch[batch_of(function)];
  return cuda_check(vendor_cuda()->find_kernel(kernel, library, function->name), "load a kernel",
                    error);
}
