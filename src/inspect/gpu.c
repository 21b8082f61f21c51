// The stopwatch behind `stridewise bench`.
#include "api/error.h"
#include "stridewise_unstable.h"

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>
#include <stdio.h>

static sw_status checked(cudaError_t result, const char *action, sw_error **error) {
  if (result == cudaSuccess) return error_export(SW_OK, NULL, error);
  Error failure;
  fail(&failure, SW_ENVIRONMENT, "cannot %s: %s", action, cudaGetErrorString(result));
  return error_export(SW_ENVIRONMENT, &failure, error);
}

sw_status sw_gpu_name(char *name, size_t size, sw_error **error) {
  int device = 0;
  struct cudaDeviceProp properties;
  TRY(checked(cudaGetDevice(&device), "find a GPU", error));
  TRY(checked(cudaSetDevice(device), "use the GPU", error));
  TRY(checked(cudaGetDeviceProperties(&properties, device), "ask the GPU its name", error));
  snprintf(name, size, "%s", properties.name);
  return SW_OK;
}

sw_status sw_gpu_copy(void *to, const void *from, size_t bytes, sw_error **error) {
  return checked(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, NULL),
                 "copy on the GPU", error);
}

static sw_status time_between(cudaEvent_t events[2], sw_status (*queue)(void *, sw_error **),
                              void *context, int count, double *microseconds, sw_error **error) {
  for (int k = 0; k < 2; k++) TRY(checked(cudaEventCreate(&events[k]), "make an event", error));
  TRY(queue(context, error));
  TRY(checked(cudaEventRecord(events[0], NULL), "record an event", error));
  for (int k = 0; k < count; k++) TRY(queue(context, error));
  TRY(checked(cudaEventRecord(events[1], NULL), "record an event", error));
  TRY(checked(cudaEventSynchronize(events[1]), "finish the timed work", error));
  float milliseconds = 0;
  TRY(checked(cudaEventElapsedTime(&milliseconds, events[0], events[1]), "read the time", error));
  *microseconds = 1e3 * milliseconds / count;
  return SW_OK;
}

sw_status sw_gpu_time(sw_status (*queue)(void *, sw_error **), void *context, int count,
                      double *microseconds, sw_error **error) {
  cudaEvent_t events[2] = {NULL, NULL};
  sw_status status = time_between(events, queue, context, count, microseconds, error);
  for (int k = 0; k < 2 && events[k]; k++) {
    const cudaError_t result = cudaEventDestroy(events[k]);
    if (status == SW_OK) status = checked(result, "destroy an event", error);
  }
  return status;
}

#else

static sw_status unavailable(sw_error **error) {
  Error failure;
  fail(&failure, SW_ENVIRONMENT, "this build has no cuda device: it was made without the toolkit");
  return error_export(SW_ENVIRONMENT, &failure, error);
}

sw_status sw_gpu_name(char *name, size_t size, sw_error **error) {
  if (size > 0) *name = '\0';
  return unavailable(error);
}

sw_status sw_gpu_copy(void *to, const void *from, size_t bytes, sw_error **error) {
  (void)to, (void)from, (void)bytes;
  return unavailable(error);
}

sw_status sw_gpu_time(sw_status (*queue)(void *, sw_error **), void *context, int count,
                      double *microseconds, sw_error **error) {
  (void)queue, (void)context, (void)count;
  *microseconds = 0;
  return unavailable(error);
}

#endif
