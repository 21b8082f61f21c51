// Any bytes as a .npy file. What is accepted must lie inside them, and be readable to the end.
#include "cli/files/tensor_file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const Contents file = {.bytes = (unsigned char *)data, .size = size};
  FileTensor tensor;
  Failure failure;
  if (!npy_read(&file, &tensor, &failure)) return 0;
  void *storage = malloc(size);
  const sw_layout layout = {tensor.values.dtype, tensor.values.rank, tensor.values.shape, NULL, 0};
  const HostTensor target = host_tensor(&layout, storage);
  const bool placed = file_tensor_place(&tensor, &target, &failure);
  if (!placed && !tensor.untyped && target.dtype != SW_BOOL) abort();
  free(storage);
  return 0;
}
