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

static int target(int device, Target *found) {
  int kilohertz = 0, memory_kilohertz = 0, bus_bits = 0, has_clusters = 0;
  const struct {
    enum cudaDeviceAttr attribute;
    int *value;
  } wanted[] = {{cudaDevAttrMultiProcessorCount, &found->multiprocessors},
                {cudaDevAttrMaxThreadsPerMultiProcessor, &found->threads},
                {cudaDevAttrMaxBlocksPerMultiprocessor, &found->blocks},
                {cudaDevAttrMaxRegistersPerMultiprocessor, &found->registers},
                {cudaDevAttrMaxSharedMemoryPerMultiprocessor, &found->shared_bytes},
                {cudaDevAttrMaxSharedMemoryPerBlockOptin, &found->block_shared_bytes},
                {cudaDevAttrClusterLaunch, &has_clusters},
                {cudaDevAttrL2CacheSize, &found->cache_bytes},
                {cudaDevAttrClockRate, &kilohertz},
                {cudaDevAttrMemoryClockRate, &memory_kilohertz},
                {cudaDevAttrGlobalMemoryBusWidth, &bus_bits}};
  cudaError_t status = cudaSuccess;
  for (size_t at = 0; !status && at < sizeof wanted / sizeof *wanted; at++)
    status = cudaDeviceGetAttribute(wanted[at].value, wanted[at].attribute, device);
  // A small part of a partitioned GPU may have no room for a whole cluster.
  found->cluster_blocks = has_clusters && found->multiprocessors >= 32 ? MAX_CLUSTER_BLOCKS : 0;
  found->megahertz = kilohertz / 1e3;
  found->copy_bytes_a_microsecond = COPY_BYTES_A_MICROSECOND(memory_kilohertz, bus_bits);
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

static int stream_id(void *stream, uint64_t *id) {
  unsigned long long found = 0;
  const cudaError_t status = cudaStreamGetId(stream, &found);
  *id = found;
  return (int)status;
}

static int create_event(void **event) {
  cudaEvent_t made = NULL;
  const cudaError_t status = cudaEventCreateWithFlags(&made, cudaEventDisableTiming);
  *event = made;
  return (int)status;
}

static int destroy_event(void *event) { return (int)cudaEventDestroy(event); }
static int record_event(void *event, void *stream) { return (int)cudaEventRecord(event, stream); }
static int query_event(void *event) { return (int)cudaEventQuery(event); }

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

static int allow_shared(void *kernel, int bytes) {
  return (int)cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

static int launch(const Launch *wanted, void **parameters, void *stream) {
  struct cudaLaunchAttribute_st early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                         .val.programmaticStreamSerializationAllowed = 1};
  const cudaLaunchConfig_t configuration = {.gridDim = {wanted->blocks, 1, 1},
                                            .blockDim = {wanted->threads, 1, 1},
                                            .dynamicSmemBytes = (size_t)wanted->shared_bytes,
                                            .stream = stream,
                                            .attrs = &early,
                                            .numAttrs = wanted->early};
  return (int)cudaLaunchKernelExC(&configuration, wanted->kernel, parameters);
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
    .stream_id = stream_id,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .query_event = query_event,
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
    .target = target,
    .allow_shared = allow_shared,
    .launch = launch,
    .driver_version = driver_version,
    .runtime_version = CUDART_VERSION,
};

const CudaCalls *const cudart_calls = &calls;

#endif
