#include "runtime/cuda/cuda.h"

#include "base/lock.h"
#include "runtime/cuda/vendor.h"

#include <stdatomic.h>
#include <unistd.h>

// What a pool keeps across a synchronisation, so that the next launch need not map it again.
enum { POOL_KEPT_BYTES = 256 << 20 };

sw_status cuda_check(int status, const char *doing, Error *error) {
  if (!status) return SW_OK;
  return fail(error, SW_ENVIRONMENT, "CUDA failed to %s: %s", doing,
              vendor_cuda()->describe(status));
}

sw_status cuda_check_allocation(int status, size_t bytes, Error *error) {
  if (status != CUDA_OUT_OF_MEMORY) return cuda_check(status, "allocate memory", error);
  return fail(error, SW_ENVIRONMENT, "out of GPU memory: %zu more bytes are needed", bytes);
}

static sw_status explain_absence(int status, Error *error) {
  const CudaCalls *cuda = vendor_cuda();
  const int driver = cuda->driver_version(), runtime = cuda->runtime_version;
  if (!driver)
    return fail(error, SW_ENVIRONMENT, "no GPU is usable: NVIDIA's driver is not installed");
  if (VERSION_MAJOR(driver) < VERSION_MAJOR(runtime))
    return fail(
        error, SW_ENVIRONMENT,
        "no GPU is usable: the driver, libcuda, is for CUDA %d.%d, and Stridewise was built "
        "with the cudart of CUDA %d.%d. Update the driver, or build Stridewise with a toolkit "
        "that it supports, 12.8 or later",
        VERSION_PARTS(driver), VERSION_PARTS(runtime));
  return fail(error, SW_ENVIRONMENT,
              "no GPU is usable: %s. The driver is for CUDA %d.%d, and Stridewise was built with "
              "CUDA %d.%d",
              status ? cuda->describe(status) : "the driver lists none", VERSION_PARTS(driver),
              VERSION_PARTS(runtime));
}

bool cuda_is_installed(void) {
  const CudaCalls *cuda = vendor_cuda();
  if (!cuda) return !access("/dev/nvidiactl", F_OK);
  int count = 0;
  const int status = cuda->device_count(&count);
  return status ? status != CUDA_NO_DEVICE && status != CUDA_STUB_DRIVER && cuda->driver_version()
                : count > 0;
}

sw_status cuda_expect_gpu(int gpu, Error *error) {
  const CudaCalls *cuda = vendor_cuda();
  if (!cuda)
    return fail(error, SW_ENVIRONMENT,
                "the cuda device is off: Stridewise was built without the CUDA toolkit");
  int count = 0;
  const int status = cuda->device_count(&count);
  if (status || !count) return explain_absence(status, error);
  if (gpu < 0 || gpu >= count || gpu >= MAX_GPUS)
    return fail(error, SW_ENVIRONMENT, "there is no cuda:%d: the last GPU is cuda:%d", gpu,
                count - 1);
  return SW_OK;
}

sw_status cuda_current(int *gpu, Error *error) {
  TRY(cuda_expect_gpu(0, error));
  return cuda_check(vendor_cuda()->get_device(gpu), "name the current GPU", error);
}

// The driver is slow to give a GPU's clocks, so it is asked once.
sw_status cuda_target(int gpu, Target *target, Error *error) {
  static Target targets[MAX_GPUS];
  static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
  lock_take(&asking);
  *target = targets[gpu];
  const int status = target->multiprocessors ? 0 : vendor_cuda()->target(gpu, target);
  if (target->block_shared_bytes > MAX_SHARED_BYTES) target->block_shared_bytes = MAX_SHARED_BYTES;
  if (!status) targets[gpu] = *target;
  lock_release(&asking);
  return cuda_check(status, "describe the GPU", error);
}

sw_status cuda_architecture(int gpu, int *architecture, Error *error) {
  return cuda_check(vendor_cuda()->architecture(gpu, architecture), "name the GPU's architecture",
                    error);
}

sw_status cuda_enter(int gpu, bool relaxed, CudaScope *scope, Error *error) {
  const CudaCalls *cuda = vendor_cuda();
  *scope = (CudaScope){.capture_mode = CUDA_CAPTURE_RELAXED};
  int current = -1;
  TRY(cuda_check(cuda->get_context(&scope->context), "name the current context", error));
  if (scope->context) TRY(cuda_check(cuda->get_device(&current), "name the current GPU", error));
  if (current != gpu) {
    TRY(cuda_check(cuda->set_device(gpu), "select the GPU", error));
    // To a thread with no context, GPU 0 was current already.
    scope->switched = scope->context || gpu != 0;
  }
  if (!relaxed) return SW_OK;
  const int status = cuda->exchange_capture_mode(&scope->capture_mode);
  if (status) return cuda_leave(scope, cuda_check(status, "relax stream capture", error), error);
  scope->relaxed = true;
  return SW_OK;
}

sw_status cuda_leave(const CudaScope *scope, sw_status status, Error *error) {
  const CudaCalls *cuda = vendor_cuda();
  int mode = scope->capture_mode;
  const int unrelaxed = scope->relaxed ? cuda->exchange_capture_mode(&mode) : 0;
  const int restored = scope->switched ? cuda->set_context(scope->context) : 0;
  TRY(status);
  return cuda_check(unrelaxed ? unrelaxed : restored, "restore the thread's state", error);
}

static sw_status find_pool(int gpu, void **pool, Error *error) {
  static _Atomic(void *) pools[MAX_GPUS];
  static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
  *pool = pools[gpu];
  if (*pool) return SW_OK;

  CudaScope scope;
  TRY(cuda_enter(gpu, true, &scope, error));
  lock_take(&creating);
  *pool = pools[gpu];
  const int status = *pool ? 0 : vendor_cuda()->create_pool(pool, gpu, POOL_KEPT_BYTES);
  if (!status) pools[gpu] = *pool;
  lock_release(&creating);
  return cuda_leave(&scope, cuda_check(status, "make a memory pool", error), error);
}

sw_status cuda_borrow(int gpu, size_t bytes, void *stream, void **memory, Error *error) {
  void *pool;
  TRY(find_pool(gpu, &pool, error));
  return cuda_check_allocation(vendor_cuda()->borrow(memory, bytes, pool, stream), bytes, error);
}
