// Allocating, writing and reading tensors on any device.
#include "api/error.h"
#include "runtime/arguments.h"
#include "runtime/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

sw_device sw_default_device(void) { return device_default(); }

sw_status sw_gpu_check_usable(sw_error **error) {
  Error failure;
  int gpu;
  return error_export(cuda_is_installed() ? cuda_current(&gpu, &failure) : SW_OK, &failure, error);
}

static sw_status synchronize(sw_device device, void *stream, Error *error) {
  CudaScope scope;
  TRY(device_resolve(&device, error));
  TRY(device_enter(device, false, &scope, error));
  return device_leave(&scope, device_synchronize(device, stream, error), error);
}

sw_status sw_synchronize(sw_device device, void *stream, sw_error **error) {
  Error failure;
  return error_export(synchronize(device, stream, &failure), &failure, error);
}

// A tensor's layout, and the bytes of its storage that it lies in.
typedef struct {
  Layout layout;
  size_t element_bytes, first, end;
} Footprint;

static sw_status measure(const sw_tensor *tensor, Footprint *footprint, Error *error) {
  *footprint = (Footprint){0};
  if (!tensor) return fail(error, SW_INVALID_ARGUMENT, "the tensor is NULL");
  TRY(layout_import("the tensor", &tensor->layout, &footprint->layout, error));
  footprint->element_bytes = sw_dtype_size(tensor->layout.dtype);
  int64_t lowest, highest;
  if (!layout_count(&footprint->layout) || !layout_extent(&footprint->layout, &lowest, &highest))
    return SW_OK;
  if (lowest < 0)
    return fail(error, SW_OUT_OF_BOUNDS,
                "the tensor reaches element %" PRId64 ", before its storage", lowest);
  footprint->first = (size_t)lowest * footprint->element_bytes;
  footprint->end = (size_t)(highest + 1) * footprint->element_bytes;
  return SW_OK;
}

static sw_status allocate(sw_tensor *tensor, Error *error) {
  Footprint footprint;
  TRY(measure(tensor, &footprint, error));
  sw_tensor made = *tensor;
  made.storage = NULL;
  if (made.storage_bytes < footprint.end) made.storage_bytes = footprint.end;
  CudaScope scope;
  TRY(device_resolve(&made.device, error));
  TRY(device_enter(made.device, false, &scope, error));
  const sw_status status = device_leave(
      &scope, device_allocate(made.device, made.storage_bytes, &made.storage, error), error);
  if (status == SW_OK)
    *tensor = made;
  else
    sw_tensor_free(&made);
  return status;
}

sw_status sw_tensor_allocate(sw_tensor *tensor, sw_error **error) {
  Error failure;
  return error_export(allocate(tensor, &failure), &failure, error);
}

void sw_tensor_free(sw_tensor *tensor) {
  if (!tensor || !tensor->storage) return;
  CudaScope scope;
  Error ignored;
  const bool entered = device_enter(tensor->device, true, &scope, &ignored) == SW_OK;
  device_free(tensor->device, tensor->storage);
  if (entered) (void)device_leave(&scope, SW_OK, &ignored);
  tensor->storage = NULL;
}

typedef struct {
  const sw_tensor *tensor;
  char *values;
  size_t bytes;
  void *stream;
  bool writing;
  Footprint footprint;
  char *memory; // the footprint's first byte, on the device
} Transfer;

// Moves each element between the values and `image`, the footprint in host memory.
static void move_elements(const Transfer *transfer, char *image) {
  const Layout *layout = &transfer->footprint.layout;
  const size_t size = transfer->footprint.element_bytes;
  int64_t coordinates[MAX_RANK] = {0};
  int64_t place = layout->offset - (int64_t)(transfer->footprint.first / size);
  for (char *value = transfer->values; value < transfer->values + transfer->bytes; value += size) {
    char *element = image + (size_t)place * size;
    memmove(transfer->writing ? element : value, transfer->writing ? value : element, size);
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
      if (++coordinates[axis] < layout->shape[axis]) {
        place += layout->strides[axis];
        break;
      }
      place -= (layout->shape[axis] - 1) * layout->strides[axis];
      coordinates[axis] = 0;
    }
  }
}

static sw_status move_footprint(const Transfer *transfer, char *host, bool to_device,
                                Error *error) {
  const sw_device device = transfer->tensor->device;
  TRY(device_copy(device, to_device ? transfer->memory : host, to_device ? host : transfer->memory,
                  transfer->footprint.end - transfer->footprint.first, transfer->stream, error));
  return device_synchronize(device, transfer->stream, error);
}

static sw_status move_through(const Transfer *transfer, char *image, Error *error) {
  // What lies in the gaps must survive a write.
  if (!transfer->writing || !layout_is_dense(&transfer->footprint.layout))
    TRY(move_footprint(transfer, image, false, error));
  move_elements(transfer, image);
  return transfer->writing ? move_footprint(transfer, image, true, error) : SW_OK;
}

// Unlike layout_is_row_major, this minds the signs of the strides.
static bool is_in_order(const Layout *layout) {
  Layout packed = *layout;
  layout_pack_row_major(&packed);
  packed.offset = layout->offset;
  return layout_same(layout, &packed);
}

static sw_status move(const Transfer *transfer, Error *error) {
  const sw_device device = transfer->tensor->device, host = {SW_DEVICE_CPU, 0};
  const size_t span = transfer->footprint.end - transfer->footprint.first;
  const Memory memory = {"the tensor", transfer->memory, span, device};
  const Memory values = {"the values", transfer->values, transfer->bytes, host};
  TRY(device_check_memory(device, &memory, false, transfer->stream, error));
  TRY(device_check_memory(host, &values, false, NULL, error));

  if (is_in_order(&transfer->footprint.layout))
    return move_footprint(transfer, transfer->values, transfer->writing, error);
  if (!device_is_gpu(device)) {
    move_elements(transfer, transfer->memory);
    return SW_OK;
  }
  char *image = malloc(span);
  if (!image) return fail_allocation(error, span);
  const sw_status status = move_through(transfer, image, error);
  free(image);
  return status;
}

static sw_status check_and_move(Transfer *transfer, Error *error) {
  const sw_tensor *tensor = transfer->tensor;
  const Footprint *footprint = &transfer->footprint;
  TRY(measure(tensor, &transfer->footprint, error));
  const size_t bytes = (size_t)layout_count(&footprint->layout) * footprint->element_bytes;
  if (transfer->bytes != bytes)
    return fail(error, SW_BAD_DATA, "the values: expected %zu bytes, got %zu", bytes,
                transfer->bytes);
  if (!bytes) return SW_OK;
  if (tensor->storage_bytes < footprint->end)
    return fail(error, SW_OUT_OF_BOUNDS,
                "the tensor: expected a storage of at least %zu bytes, got %zu", footprint->end,
                tensor->storage_bytes);
  if (tensor->storage) transfer->memory = (char *)((uintptr_t)tensor->storage + footprint->first);

  CudaScope scope;
  if (device_is_gpu(tensor->device)) TRY(cuda_expect_gpu(tensor->device.index, error));
  TRY(device_enter(tensor->device, false, &scope, error));
  return device_leave(&scope, move(transfer, error), error);
}

sw_status sw_tensor_write(const sw_tensor *tensor, const void *values, size_t bytes, void *stream,
                          sw_error **error) {
  Error failure;
  Transfer transfer = {tensor, (char *)values, bytes, stream, .writing = true};
  return error_export(check_and_move(&transfer, &failure), &failure, error);
}

sw_status sw_tensor_read(const sw_tensor *tensor, void *values, size_t bytes, void *stream,
                         sw_error **error) {
  Error failure;
  Transfer transfer = {tensor, values, bytes, stream, .writing = false};
  return error_export(check_and_move(&transfer, &failure), &failure, error);
}
