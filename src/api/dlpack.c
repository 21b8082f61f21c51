#include "api/error.h"
#include "base/vector.h"
#include "runtime/arguments.h"

#include <dlpack/dlpack.h>

// Codes that are newer than the header in some distributions.
enum { CODE_BOOL = 6, CODE_F8E4M3 = 10, CODE_F8E5M2 = 12, DEVICE_CUDA_MANAGED = 13 };

static sw_status import_dtype(DLDataType given, sw_dtype *dtype, Error *error) {
  static const int codes[DTYPE_COUNT] = {
      [SW_BOOL] = CODE_BOOL, [SW_U8] = kDLUInt,         [SW_I8] = kDLInt,
      [SW_I16] = kDLInt,     [SW_I32] = kDLInt,         [SW_I64] = kDLInt,
      [SW_F16] = kDLFloat,   [SW_BF16] = kDLBfloat,     [SW_F32] = kDLFloat,
      [SW_F64] = kDLFloat,   [SW_F8E4M3] = CODE_F8E4M3, [SW_F8E5M2] = CODE_F8E5M2,
      [SW_U16] = kDLUInt,    [SW_U32] = kDLUInt,        [SW_U64] = kDLUInt};
  for (int at = 0; at < DTYPE_COUNT; at++) {
    *dtype = (sw_dtype)at;
    if (given.code == codes[at] && given.bits == 8 * dtype_size(*dtype) && given.lanes == 1)
      return SW_OK;
  }
  return fail(error, SW_BAD_DATA, "no dtype matches DLPack's code %d with %d bits and %d lanes",
              given.code, given.bits, given.lanes);
}

static sw_status import_device(DLDevice given, sw_device *device, Error *error) {
  switch ((int)given.device_type) {
  case kDLCPU:
  case kDLCUDAHost: *device = (sw_device){SW_DEVICE_CPU, 0}; return SW_OK;
  case kDLCUDA:
  case DEVICE_CUDA_MANAGED: *device = (sw_device){SW_DEVICE_CUDA, given.device_id}; return SW_OK;
  default:
    return fail(error, SW_WRONG_DEVICE, "expected host or CUDA memory, got DLPack's device type %d",
                (int)given.device_type);
  }
}

static sw_status import(const DLTensor *given, sw_tensor *tensor, Error *error) {
  sw_tensor made = {
      .layout = {.rank = given->ndim, .shape = given->shape, .strides = given->strides}};
  TRY(import_dtype(given->dtype, &made.layout.dtype, error));
  TRY(import_device(given->device, &made.device, error));
  Layout layout;
  TRY(layout_import("the DLPack tensor", &made.layout, &layout, error));

  // DLPack points at the first element, and negative strides reach before that.
  int64_t lowest = 0, highest = -1;
  if (layout_count(&layout)) (void)layout_extent(&layout, &lowest, &highest);
  const size_t size = sw_dtype_size(made.layout.dtype);
  made.layout.offset = -lowest;
  made.storage_bytes = ((size_t)highest - (size_t)lowest + 1) * size;
  if (given->data)
    made.storage = (void *)((uintptr_t)given->data + given->byte_offset - (size_t)-lowest * size);
  *tensor = made;
  return SW_OK;
}

sw_status sw_tensor_from_dlpack(const void *dl_tensor, sw_tensor *tensor, sw_error **error) {
  if (!dl_tensor || !tensor)
    return error_export_misuse(error, "sw_tensor_from_dlpack needs two tensors");
  Error failure;
  return error_export(import(dl_tensor, tensor, &failure), &failure, error);
}
