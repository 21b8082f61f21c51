// The only file that sees CUDA's headers.
#include "runtime/cuda/vendor.h"

#ifndef HAVE_CUDA

const CudaCalls *const cudart_calls = NULL;

#else

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>

static const char *describe(int status) { return cudaGetErrorString((cudaError_t)status); }

static bool driver_is_loaded(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver) dlclose(driver);
  return driver != NULL;
}

static int driver_version(void) {
  int version = 0;
  return cudaDriverGetVersion(&version) ? 0 : version;
}

static int device_count(int *count) { return (int)cudaGetDeviceCount(count); }
static int get_device(int *device) { return (int)cudaGetDevice(device); }
static int set_device(int device) { return (int)cudaSetDevice(device); }
static int synchronize(void *stream) { return (int)cudaStreamSynchronize(stream); }

static int architecture(int device, int *number) {
  int major = 0, minor = 0;
  cudaError_t status = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  if (!status) status = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
  *number = 10 * major + minor;
  return (int)status;
}

// cudart cannot say that a thread has no context, nor go back to one that is not a primary.
static int (*driver_get_context)(void **), (*driver_set_context)(void *);
static pthread_once_t driver_once = PTHREAD_ONCE_INIT;

static void find_driver_calls(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver) return;
  *(void **)&driver_get_context = dlsym(driver, "cuCtxGetCurrent");
  *(void **)&driver_set_context = dlsym(driver, "cuCtxSetCurrent");
}

static int get_context(void **context) {
  pthread_once(&driver_once, find_driver_calls);
  return driver_get_context ? driver_get_context(context) : cudaErrorInsufficientDriver;
}

static int set_context(void *context) {
  pthread_once(&driver_once, find_driver_calls);
  return driver_set_context ? driver_set_context(context) : cudaErrorInsufficientDriver;
}

static int exchange_capture_mode(int *mode) {
  enum cudaStreamCaptureMode exchanged = (enum cudaStreamCaptureMode)(*mode);
  const cudaError_t status = cudaThreadExchangeStreamCaptureMode(&exchanged);
  *mode = (int)exchanged;
  return (int)status;
}

static int is_capturing(void *stream, bool *capturing) {
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  *capturing = capture != cudaStreamCaptureStatusNone;
  return (int)status;
}

static int locate(const void *address, Residence *residence) {
  struct cudaPointerAttributes found;
  const cudaError_t status = cudaPointerGetAttributes(&found, address);
  *residence = (Residence){.kind = MEMORY_UNKNOWN};
  if (status) return status == cudaErrorInvalidValue ? 0 : (int)status;
  if (found.type == cudaMemoryTypeHost) residence->kind = MEMORY_PINNED;
  if (found.type == cudaMemoryTypeDevice) residence->kind = MEMORY_DEVICE;
  if (found.type == cudaMemoryTypeManaged) residence->kind = MEMORY_MANAGED;
  residence->device = found.device;
  residence->on_device = found.devicePointer;
  return 0;
}

static int allocate(void **memory, size_t bytes) { return (int)cudaMalloc(memory, bytes); }
static int release(void *memory) { return (int)cudaFree(memory); }
static int release_pinned(void *memory) { return (int)cudaFreeHost(memory); }
static int give_back(void *memory, void *stream) { return (int)cudaFreeAsync(memory, stream); }

static int allocate_pinned(void **memory, size_t bytes) {
  return (int)cudaHostAlloc(memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
}

static int create_pool(void **pool, int device, uint64_t kept_bytes) {
  const struct cudaMemPoolProps properties = {
      .allocType = cudaMemAllocationTypePinned,
      .location = {.type = cudaMemLocationTypeDevice, .id = device}};
  cudaMemPool_t made;
  cudaError_t status = cudaMemPoolCreate(&made, &properties);
  if (status) return (int)status;
  status = cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
  if (status)
    (void)cudaMemPoolDestroy(made);
  else
    *pool = made;
  return (int)status;
}

static int borrow(void **memory, size_t bytes, void *pool, void *stream) {
  return (int)cudaMallocFromPoolAsync(memory, bytes, pool, stream);
}

static int copy(void *to, const void *from, size_t bytes, void *stream) {
  return (int)cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

static int clear(void *memory, size_t bytes, void *stream) {
  return (int)cudaMemsetAsync(memory, 0, bytes, stream);
}

static int load(void **library, const void *image) {
  cudaLibrary_t loaded = NULL;
  const cudaError_t status = cudaLibraryLoadData(&loaded, image, NULL, NULL, 0, NULL, NULL, 0);
  *library = loaded;
  return (int)status;
}

static int unload(void *library) { return (int)cudaLibraryUnload(library); }

static int find_kernel(void **kernel, void *library, const char *name) {
  cudaKernel_t found = NULL;
  const cudaError_t status = cudaLibraryGetKernel(&found, library, name);
  if (status) return (int)status;
  *kernel = found;
  // This makes the driver load the code into the current context now, not at the first launch.
  struct cudaFuncAttributes attributes;
  return (int)cudaFuncGetAttributes(&attributes, found);
}

static int launch(void *kernel, unsigned blocks, unsigned threads, void **parameters,
                  void *stream) {
  return (int)cudaLaunchKernel(kernel, (dim3){blocks, 1, 1}, (dim3){threads, 1, 1}, parameters, 0,
                               stream);
}

static const CudaCalls calls = {
    .describe = describe,
    .driver_is_loaded = driver_is_loaded,
    .device_count = device_count,
    .architecture = architecture,
    .get_device = get_device,
    .set_device = set_device,
    .get_context = get_context,
    .set_context = set_context,
    .exchange_capture_mode = exchange_capture_mode,
    .is_capturing = is_capturing,
    .synchronize = synchronize,
    .locate = locate,
    .allocate = allocate,
    .release = release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .create_pool = create_pool,
    .borrow = borrow,
    .give_back = give_back,
    .copy = copy,
    .clear = clear,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .launch = launch,
    .driver_version = driver_version,
    .runtime_version = CUDART_VERSION,
};

const CudaCalls *const cudart_calls = &calls;

#endif
