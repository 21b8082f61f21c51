#include "runtime/device.h"

#include "runtime/cuda/vendor.h"
#include "runtime/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Linux maps nothing this low, so such an address is an integer that was passed as a pointer.
enum { LOWEST_ADDRESS = 1 << 15 };

DeviceName device_name(sw_device device) {
  DeviceName name = {"no device"};
  if (device.kind == SW_DEVICE_CPU) name = (DeviceName){"cpu"};
  if (device.kind == SW_DEVICE_EAGER) name = (DeviceName){"eager"};
  if (device_is_gpu(device)) (void)snprintf(name.text, sizeof name.text, "cuda:%d", device.index);
  return name;
}

static bool is_host(sw_device device) {
  return device.kind == SW_DEVICE_CPU || device.kind == SW_DEVICE_EAGER;
}

sw_device device_default(void) {
  int gpu;
  Error ignored;
  if (cuda_current(&gpu, &ignored) == SW_OK) return (sw_device){SW_DEVICE_CUDA, gpu};
  return (sw_device){SW_DEVICE_CPU, 0};
}

sw_status device_resolve(sw_device *device, Error *error) {
  if (device->kind == SW_DEVICE_DEFAULT) *device = device_default();
  if (device_is_gpu(*device)) return cuda_expect_gpu(device->index, error);
  if (!is_host(*device))
    return fail(error, SW_INVALID_ARGUMENT, "%d is not a kind of device", (int)device->kind);
  device->index = 0;
  return SW_OK;
}

sw_status device_enter(sw_device device, bool relaxed, CudaScope *scope, Error *error) {
  *scope = (CudaScope){0};
  return device_is_gpu(device) ? cuda_enter(device.index, relaxed, scope, error) : SW_OK;
}

sw_status device_leave(const CudaScope *scope, sw_status status, Error *error) {
  return scope->switched || scope->relaxed ? cuda_leave(scope, status, error) : status;
}

sw_status device_guard(sw_device device, Arena *arena, sw_status (*work)(void *), void *context,
                       Error *error) {
  CudaScope scope;
  TRY(device_enter(device, true, &scope, error));
  return device_leave(&scope, arena_guard(arena, work, context, error), error);
}

// ---- Allocating and moving ----

static sw_status check_host_allocation(const void *memory, size_t bytes, Error *error) {
  if (memory) return SW_OK;
  return fail_allocation(error, bytes);
}

sw_status device_allocate(sw_device device, size_t bytes, void **memory, Error *error) {
  if (!bytes) bytes = 1;
  if (!device_is_gpu(device)) {
    *memory = calloc(bytes, 1);
    return check_host_allocation(*memory, bytes, error);
  }
  void *made;
  TRY(cuda_check_allocation(vendor_cuda()->allocate(&made, bytes), bytes, error));
  sw_status status = device_clear(device, made, bytes, NULL, error);
  if (status == SW_OK) status = device_synchronize(device, NULL, error);
  if (status == SW_OK)
    *memory = made;
  else
    device_free(device, made);
  return status;
}

void device_free(sw_device device, void *memory) {
  if (device_is_gpu(device))
    (void)vendor_cuda()->release(memory);
  else
    free(memory);
}

sw_status device_borrow(sw_device device, size_t bytes, void *stream, void **memory, Error *error) {
  if (device_is_gpu(device)) return cuda_borrow(device.index, bytes, stream, memory, error);
  *memory = malloc(bytes);
  return check_host_allocation(*memory, bytes, error);
}

sw_status device_give_back(sw_device device, void *memory, void *stream, sw_status status,
                           Error *error) {
  if (!memory || !device_is_gpu(device)) {
    free(memory);
    return status;
  }
  const int returned = vendor_cuda()->give_back(memory, stream);
  return status == SW_OK ? cuda_check(returned, "free memory", error) : status;
}

sw_status device_copy(sw_device device, void *to, const void *from, size_t bytes, void *stream,
                      Error *error) {
  if (device_is_gpu(device))
    return cuda_check(vendor_cuda()->copy(to, from, bytes, stream), "copy memory", error);
  memmove(to, from, bytes);
  return SW_OK;
}

sw_status device_clear(sw_device device, void *memory, size_t bytes, void *stream, Error *error) {
  if (!bytes) return SW_OK;
  if (device_is_gpu(device))
    return cuda_check(vendor_cuda()->clear(memory, bytes, stream), "clear memory", error);
  memset(memory, 0, bytes);
  return SW_OK;
}

sw_status device_synchronize(sw_device device, void *stream, Error *error) {
  if (!device_is_gpu(device)) return SW_OK;
  return cuda_check(vendor_cuda()->synchronize(stream), "finish the stream's work", error);
}

// ---- Checking addresses ----

static sw_status refuse(sw_status status, sw_device device, const Memory *memory, const char *got,
                        Error *error) {
  return fail(error, status, "%s: expected memory on %s, got %p, which is %s", memory->subject,
              device_name(device).text, memory->address, got);
}

static sw_status refuse_device(sw_device device, const Memory *memory, sw_device got,
                               Error *error) {
  return fail(error, SW_WRONG_DEVICE, "%s: expected memory on %s, got memory on %s (%p)",
              memory->subject, device_name(device).text, device_name(got).text, memory->address);
}

static sw_status check_plausible(sw_device device, const Memory *memory, Error *error) {
  if (!is_host(memory->claim) && !device_is_gpu(memory->claim))
    return fail(error, SW_INVALID_ARGUMENT, "%s: its device is not set (kind %d)", memory->subject,
                (int)memory->claim.kind);
  if ((uintptr_t)memory->address >= LOWEST_ADDRESS) return SW_OK;
  return refuse(SW_INVALID_POINTER, device, memory,
                memory->address ? "an integer and not an address" : "a null pointer", error);
}

// What CUDA knows of an address. A process that has not loaded the driver has no GPU memory.
static Residence locate_quietly(const void *address) {
  const CudaCalls *cuda = vendor_cuda();
  Residence residence;
  if (cuda && cuda->driver_is_loaded() && !cuda->locate(address, &residence)) return residence;
  return (Residence){.kind = MEMORY_UNKNOWN};
}

static sw_status check_for_host(sw_device device, const Memory *memory, bool trusted,
                                Error *error) {
  const bool claims_host = is_host(memory->claim);
  if (claims_host && (trusted || system_can_read(memory->address, memory->bytes))) return SW_OK;
  const Residence found = locate_quietly(memory->address);
  if (found.kind == MEMORY_PINNED || found.kind == MEMORY_MANAGED) return SW_OK;
  if (found.kind == MEMORY_DEVICE)
    return refuse_device(device, memory, (sw_device){SW_DEVICE_CUDA, found.device}, error);
  if (!claims_host) return refuse_device(device, memory, memory->claim, error);
  return refuse(SW_INVALID_POINTER, device, memory,
                "not readable to its end: it was freed, or is not an address", error);
}

static sw_status check_for_gpu(sw_device device, const Memory *memory, bool trusted, void *stream,
                               Error *error) {
  const bool claim_fits = device_is_gpu(memory->claim) && memory->claim.index == device.index;
  if (claim_fits && trusted) return SW_OK;
  const CudaCalls *cuda = vendor_cuda();
  Residence found;
  TRY(cuda_check(cuda->locate(memory->address, &found), "look up an address", error));
  switch (found.kind) {
  case MEMORY_MANAGED: return SW_OK;
  case MEMORY_DEVICE:
    if (found.device == device.index) return SW_OK;
    return refuse_device(device, memory, (sw_device){SW_DEVICE_CUDA, found.device}, error);
  case MEMORY_PINNED:
    if (found.on_device == memory->address) return SW_OK;
    return refuse(SW_WRONG_DEVICE, device, memory,
                  "pinned, but not at that address on the GPU: see cudaHostGetDevicePointer",
                  error);
  case MEMORY_UNKNOWN: break;
  }
  if (system_can_read(memory->address, 1))
    return refuse(SW_WRONG_DEVICE, device, memory, "host memory that is not pinned", error);
  if (!claim_fits) return refuse_device(device, memory, memory->claim, error);
  // What is allocated during a capture has no memory behind it until the graph runs.
  bool capturing;
  TRY(cuda_check(cuda->is_capturing(stream, &capturing), "ask about the stream", error));
  if (capturing) return SW_OK;
  return refuse(SW_INVALID_POINTER, device, memory,
                "unknown to CUDA: it was freed, or is not an address", error);
}

sw_status device_check_memory(sw_device device, const Memory *memory, bool trusted, void *stream,
                              Error *error) {
  TRY(check_plausible(device, memory, error));
  if (device_is_gpu(device)) return check_for_gpu(device, memory, trusted, stream, error);
  return check_for_host(device, memory, trusted, error);
}

sw_status device_check_scalar(sw_device device, const Memory *memory, bool trusted, Error *error) {
  const sw_device host = {SW_DEVICE_CPU, 0};
  TRY(check_plausible(host, memory, error));
  // A system call would take longer than all other checks of a GPU launch together. Asking the
  // driver does not, and finds the likely mistake.
  if (device_is_gpu(device) && !trusted) {
    Residence found;
    TRY(cuda_check(vendor_cuda()->locate(memory->address, &found), "look up an address", error));
    trusted = found.kind != MEMORY_DEVICE;
  }
  return check_for_host(host, memory, trusted, error);
}
