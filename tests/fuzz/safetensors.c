// Any bytes as a safetensors file. Each entry that is accepted must be readable to its end.
#include "cli/files/tensor_file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const Contents file = {.bytes = (unsigned char *)data, .size = size};
  Safetensors archive;
  Failure failure;
  void *item =
      safetensors_open(&file, &archive, &failure) ? json_object_iter(archive.entries) : NULL;
  for (; item; item = json_object_iter_next(archive.entries, item)) {
    FileTensor tensor;
    if (!safetensors_read(&archive, json_object_iter_key(item), &tensor, &failure)) continue;
    void *storage = malloc(size);
    const sw_layout layout = {tensor.values.dtype, tensor.values.rank, tensor.values.shape, NULL,
                              0};
    const HostTensor target = host_tensor(&layout, storage);
    if (!file_tensor_place(&tensor, &target, &failure) && target.dtype != SW_BOOL) abort();
    free(storage);
  }
  json_decref(archive.entries);
  return 0;
}
