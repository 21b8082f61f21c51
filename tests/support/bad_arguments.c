#include "support/bad_arguments.h"

#include "support/gpu_double.h"

void expect_refusal(Call *good, sw_tensor bad, sw_status status, const char *word) {
  static const float zeroes[64 * 64];
  SUCCEEDS(sw_tensor_write(&good->outputs[0], zeroes, sizeof zeroes, NULL, &last_error));
  Call call = *good;
  call.inputs[1] = bad;
  const int launches = gpu_double.launches;
  FAILS(launch_call(&call), status, "input y", word);
  cr_assert(gpu_double.launches == launches && values_of(&good->outputs[0])[1] == 0);

  SUCCEEDS(launch_call(good));
  cr_assert(gpu_double.launches > launches || values_of(&good->outputs[0])[1] == 1 + 65);
}

#define REFUSED(change, status, word)                                                              \
  do {                                                                                             \
    sw_tensor y = good.inputs[1];                                                                  \
    change;                                                                                        \
    expect_refusal(&good, y, status, word);                                                        \
  } while (0)

void expect_bad_arguments_refused(sw_device device) {
  Call good = call_for(transpose_add_graph, device);
  char *roomy = vector_on(device, 64 * 64 + 8, 0).storage;
  const int64_t *turned = LIST(1, 64), *short_shape = LIST(64, 63), *negative = LIST(64, -1);
  const int64_t *huge = LIST(INT64_MAX, 1);

  REFUSED(y.layout.strides = turned, SW_LAYOUT_MISMATCH, "strides");
  REFUSED(y.layout.shape = short_shape, SW_LAYOUT_MISMATCH, "63");
  REFUSED(y.layout.rank = 1, SW_LAYOUT_MISMATCH, "64");
  REFUSED(y.layout.offset = 4, SW_LAYOUT_MISMATCH, "offset");
  REFUSED(y.layout.dtype = SW_I32, SW_LAYOUT_MISMATCH, "expected dtype f32, got i32");
  REFUSED(y.layout.dtype = (sw_dtype)77, SW_INVALID_ARGUMENT, "77");
  REFUSED(y.layout.shape = NULL, SW_INVALID_ARGUMENT, "NULL");
  REFUSED(y.layout.shape = negative, SW_INVALID_ARGUMENT, "negative");
  REFUSED(y.layout.rank = 99, SW_LIMIT, "99");
  REFUSED(y.layout.strides = huge, SW_LIMIT, "63 bits");
  REFUSED(y.device.kind = SW_DEVICE_DEFAULT, SW_INVALID_ARGUMENT, "device");

  REFUSED(y.storage_bytes--, SW_OUT_OF_BOUNDS, "at least 16384 bytes, got 16383");
  REFUSED(y.storage = NULL, SW_INVALID_POINTER, "null");
  REFUSED(y.storage = (void *)4096, SW_INVALID_POINTER, "integer");
  REFUSED(y.storage = (void *)0x123400000000, SW_INVALID_POINTER, "not an address");
  REFUSED(y.storage = (void *)-16, SW_INVALID_POINTER, "address");
  REFUSED(y.storage = roomy + 2, SW_INVALID_POINTER, "misaligned");
  REFUSED(y.storage = good.outputs[0].storage, SW_OVERLAP, "output out");

  // The last element of one on the first of the other; then just apart.
  char *pair = vector_on(device, 2 * 64 * 64, 0).storage;
  Call call = good;
  call.outputs[0].storage = pair;
  call.inputs[0].storage = pair + 16384 - 16;
  FAILS(launch_call(&call), SW_OVERLAP, "output out", "input x");
  call.inputs[0].storage = call.inputs[1].storage = pair + 16384;
  SUCCEEDS(launch_call(&call));
  call.outputs[0].storage_bytes = 100;
  FAILS(launch_call(&call), SW_OUT_OF_BOUNDS, "output out", "got 100");
}
