#include "export/cuda_shim.h"

CudaShim cuda_shim = {90, 132, 50 << 20, .refuses_images = 0};

#ifdef HAVE_CUDA
#include "support/gpu_double.h"

#include <criterion/criterion.h>
#include <cuda_runtime_api.h>

// The export is linked with --wrap for each of these.
#define SHIM(type, name, ...)                                                                      \
  __attribute__((visibility("default"))) type __wrap_##name(__VA_ARGS__);                          \
  type __wrap_##name(__VA_ARGS__)

SHIM(const char *, cudaGetErrorString, int status) { return vendor_cuda()->describe(status); }
SHIM(int, cudaGetDevice, int *device) { return vendor_cuda()->get_device(device); }

SHIM(int, cudaThreadExchangeStreamCaptureMode, int *mode) {
  return vendor_cuda()->exchange_capture_mode(mode);
}

SHIM(int, cudaStreamIsCapturing, void *stream, enum cudaStreamCaptureStatus *capture) {
  bool capturing = false;
  const int status = vendor_cuda()->is_capturing(stream, &capturing);
  *capture = capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return status;
}

SHIM(int, cudaDeviceGetAttribute, int *value, enum cudaDeviceAttr attribute, int device) {
  switch (attribute) {
  case cudaDevAttrComputeCapabilityMajor: *value = cuda_shim.architecture / 10; break;
  case cudaDevAttrComputeCapabilityMinor: *value = cuda_shim.architecture % 10; break;
  case cudaDevAttrMultiProcessorCount: *value = cuda_shim.multiprocessors; break;
  case cudaDevAttrL2CacheSize: *value = cuda_shim.cache_bytes; break;
  default: cr_assert_fail("attribute %d", (int)attribute);
  }
  return vendor_cuda()->architecture(device, &(int){0});
}

SHIM(int, cudaPointerGetAttributes, struct cudaPointerAttributes *found, const void *address) {
  static const enum cudaMemoryType types[] = {[MEMORY_UNKNOWN] = cudaMemoryTypeUnregistered,
                                              [MEMORY_PINNED] = cudaMemoryTypeHost,
                                              [MEMORY_DEVICE] = cudaMemoryTypeDevice,
                                              [MEMORY_MANAGED] = cudaMemoryTypeManaged};
  Residence residence = {0};
  const int status = vendor_cuda()->locate(address, &residence);
  *found = (struct cudaPointerAttributes){.type = types[residence.kind],
                                          .device = residence.device,
                                          .devicePointer = (void *)residence.on_device};
  return status;
}

SHIM(int, cudaHostAlloc, void **memory, size_t bytes, unsigned flags) {
  cr_assert_eq(flags, cudaHostAllocMapped | cudaHostAllocPortable);
  cr_assert_eq(gpu_double.capture_mode, CUDA_CAPTURE_RELAXED);
  return vendor_cuda()->allocate_pinned(memory, bytes);
}

SHIM(int, cudaMemsetAsync, void *memory, int value, size_t bytes, void *stream) {
  cr_assert_eq(value, 0);
  return vendor_cuda()->clear(memory, bytes, stream);
}

// The options that follow are not looked at.
SHIM(int, cudaLibraryLoadData, void **library, const void *image) {
  cr_assert_eq(gpu_double.capture_mode, CUDA_CAPTURE_RELAXED);
  cuda_shim.image = image;
  return cuda_shim.refuses_images ? cudaErrorInvalidKernelImage
                                  : vendor_cuda()->load(library, image);
}

SHIM(int, cudaLibraryGetKernel, void **kernel, void *library, const char *name) {
  return vendor_cuda()->find_kernel(kernel, library, name);
}

SHIM(int, cudaFuncGetAttributes, void *attributes, const void *kernel) {
  cr_assert(attributes && kernel);
  return 0;
}

SHIM(int, cudaFuncSetAttribute, void *kernel, enum cudaFuncAttribute attribute, int bytes) {
  cr_assert_eq(attribute, cudaFuncAttributeMaxDynamicSharedMemorySize);
  return vendor_cuda()->allow_shared(kernel, bytes);
}

SHIM(int, cudaLaunchKernelExC, const cudaLaunchConfig_t *given, void *kernel, void **parameters) {
  cr_assert(given->gridDim.y * given->gridDim.z * given->blockDim.y * given->blockDim.z == 1);
  const bool early = given->numAttrs == 1 &&
                     given->attrs->id == cudaLaunchAttributeProgrammaticStreamSerialization &&
                     given->attrs->val.programmaticStreamSerializationAllowed;
  const Launch launch = {kernel, given->gridDim.x, given->blockDim.x, (int)given->dynamicSmemBytes,
                         early};
  return vendor_cuda()->launch(&launch, parameters, given->stream);
}

// ---- cuBLAS ----

SHIM(const char *, cublasGetStatusString, int status) { return gpu_double_blas.describe(status); }
SHIM(int, cublasCreate_v2, void **handle) { return gpu_double_blas.create(handle); }

SHIM(int, cublasSetMathMode, void *handle, int mode) {
  return gpu_double_blas.set_math_mode(handle, mode);
}

SHIM(int, cublasSetStream_v2, void *handle, void *stream) {
  return gpu_double_blas.set_stream(handle, stream);
}

SHIM(int, cublasSetWorkspace_v2, void *handle, void *workspace, size_t bytes) {
  return gpu_double_blas.set_workspace(handle, workspace, bytes);
}

SHIM(int, cublasGemmEx_64, void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n,
     int64_t k, const void *alpha, const void *a, int a_type, int64_t a_leading, const void *b,
     int b_type, int64_t b_leading, const void *beta, void *c, int c_type, int64_t c_leading,
     int compute_type, int algorithm) {
  return gpu_double_blas.gemm(handle, transpose_a, transpose_b, m, n, k, alpha, a, a_type,
                              a_leading, b, b_type, b_leading, beta, c, c_type, c_leading,
                              compute_type, algorithm);
}

SHIM(int, cublasGemmStridedBatchedEx_64, void *handle, int transpose_a, int transpose_b, int64_t m,
     int64_t n, int64_t k, const void *alpha, const void *a, int a_type, int64_t a_leading,
     long long a_stride, const void *b, int b_type, int64_t b_leading, long long b_stride,
     const void *beta, void *c, int c_type, int64_t c_leading, long long c_stride, int64_t batch,
     int compute_type, int algorithm) {
  return gpu_double_blas.gemm_batched(handle, transpose_a, transpose_b, m, n, k, alpha, a, a_type,
                                      a_leading, a_stride, b, b_type, b_leading, b_stride, beta, c,
                                      c_type, c_leading, c_stride, batch, compute_type, algorithm);
}

#endif
