// Memory on any device.
#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "runtime/cuda/cuda.h"

static inline bool device_is_gpu(sw_device device) { return device.kind == SW_DEVICE_CUDA; }

typedef struct {
  char text[32];
} DeviceName;
DeviceName device_name(sw_device device); // "cuda:0"

sw_device device_default(void);
// Replaces SW_DEVICE_DEFAULT, and fails for a device that this process cannot use.
sw_status device_resolve(sw_device *device, Error *error);

// cuda_enter and cuda_leave, which do nothing for the host.
sw_status device_enter(sw_device device, bool relaxed, CudaScope *scope, Error *error);
sw_status device_leave(const CudaScope *scope, sw_status status, Error *error);

// arena_guard inside a relaxed scope of the device.
sw_status device_guard(sw_device device, Arena *arena, sw_status (*work)(void *), void *context,
                       Error *error);

// The functions below need the device to be entered.

sw_status device_allocate(sw_device device, size_t bytes, void **memory, Error *error); // zeroed
void device_free(sw_device device, void *memory);

// These four happen in the order of `stream`.
sw_status device_borrow(sw_device device, size_t bytes, void *stream, void **memory, Error *error);
// Returns `status`, or if that is SW_OK, its own. NULL is ignored.
sw_status device_give_back(sw_device device, void *memory, void *stream, sw_status status,
                           Error *error);
sw_status device_copy(sw_device device, void *to, const void *from, size_t bytes, void *stream,
                      Error *error);
sw_status device_clear(sw_device device, void *memory, size_t bytes, void *stream, Error *error);

sw_status device_synchronize(sw_device device, void *stream, Error *error);

// Bytes that a device is about to touch.
typedef struct {
  const char *subject; // for messages: "input x"
  const void *address;
  size_t bytes;    // not 0
  sw_device claim; // where the caller says that they are
} Memory;

// Fails with SW_WRONG_DEVICE or SW_INVALID_POINTER unless `device` can use the memory. It asks the
// driver or the system, unless the claim fits and is `trusted`. It never touches the memory.
sw_status device_check_memory(sw_device device, const Memory *memory, bool trusted, void *stream,
                              Error *error);

// The same for a value that the host is to read on behalf of `device`.
sw_status device_check_scalar(sw_device device, const Memory *memory, bool trusted, Error *error);

#endif
