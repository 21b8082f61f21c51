#include "cli/files/tensor_file.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_ELEMENTS = 4096 };

bool file_tensor_attach(FileTensor *tensor, unsigned char *bytes, size_t size, bool column_major,
                        Failure *failure) {
  HostTensor *values = &tensor->values;
  int64_t step = 1, needed = 0;
  bool overflow = false, empty = false;
  for (int k = 0; k < values->rank; k++) {
    const int axis = column_major ? k : values->rank - 1 - k;
    values->strides[axis] = step;
    overflow |= __builtin_mul_overflow(step, values->shape[axis], &step);
    empty |= values->shape[axis] == 0;
  }
  overflow |= __builtin_mul_overflow(step, sw_dtype_size(values->dtype), &needed);
  const Phrase shape = list_phrase(values->shape, values->rank);
  if (overflow && !empty) return refuse(failure, SW_BAD_DATA, "shape %s is too large", shape.text);
  if ((uint64_t)needed != size)
    return refuse(failure, SW_BAD_DATA, "%s %s takes %" PRId64 " bytes, but there are %zu",
                  sw_dtype_name(values->dtype), shape.text, needed, size);
  values->storage = bytes;
  return true;
}

static bool check_fit(const FileTensor *tensor, const HostTensor *target, Failure *failure) {
  const HostTensor *values = &tensor->values;
  const bool unknown_to_numpy =
      target->dtype == SW_BF16 || target->dtype == SW_F8E4M3 || target->dtype == SW_F8E5M2;
  const bool same_type = tensor->untyped ? unknown_to_numpy && sw_dtype_size(values->dtype) ==
                                                                   sw_dtype_size(target->dtype)
                                         : values->dtype == target->dtype;
  if (same_type && values->rank == target->rank &&
      memcmp(values->shape, target->shape, (size_t)target->rank * sizeof(int64_t)) == 0)
    return true;
  return refuse(failure, SW_BAD_DATA, "the file has %s %s, but the graph declares %s %s",
                tensor->untyped ? "untyped elements" : sw_dtype_name(values->dtype),
                list_phrase(values->shape, values->rank).text, sw_dtype_name(target->dtype),
                list_phrase(target->shape, target->rank).text);
}

// Gathers the chunk that starts at element `first`, in the host's byte order, and gives its length.
static int64_t read_chunk(const FileTensor *tensor, int64_t first, unsigned char *chunk) {
  const int64_t left = host_count(&tensor->values) - first;
  const int64_t count = left < CHUNK_ELEMENTS ? left : CHUNK_ELEMENTS;
  const size_t size = sw_dtype_size(tensor->values.dtype);
  host_gather(&tensor->values, first, count, chunk);
  for (size_t k = 0; tensor->big_endian && k < (size_t)count; k++) {
    uint64_t bits = 0;
    memcpy(&bits, chunk + k * size, size);
    bits = __builtin_bswap64(bits) >> (64 - 8 * size);
    memcpy(chunk + k * size, &bits, size);
  }
  return count;
}

bool file_tensor_place(const FileTensor *tensor, const HostTensor *target, Failure *failure) {
  if (!check_fit(tensor, target, failure)) return false;
  unsigned char given[CHUNK_ELEMENTS * sizeof(int64_t)], kept[sizeof given];
  const int64_t total = host_count(target);
  for (int64_t first = 0; first < total; first += CHUNK_ELEMENTS) {
    const int64_t count = read_chunk(tensor, first, given);
    for (int64_t k = 0; target->dtype == SW_BOOL && k < count; k++)
      if (given[k] > 1)
        return refuse(failure, SW_BAD_DATA, "element %" PRId64 " is %d, but a bool is 0 or 1",
                      first + k, given[k]);
    host_scatter(target, first, count, given);
  }
  // Where strides overlap, a later element may have replaced an earlier one.
  for (int64_t first = 0; first < total; first += CHUNK_ELEMENTS) {
    const int64_t count = read_chunk(tensor, first, given);
    host_gather(target, first, count, kept);
    if (memcmp(given, kept, (size_t)count * sw_dtype_size(target->dtype)) != 0)
      return refuse(failure, SW_BAD_DATA,
                    "elements that share memory under the declared strides %s differ in the file",
                    list_phrase(target->strides, target->rank).text);
  }
  return true;
}

void write_elements(FILE *stream, const HostTensor *values) {
  unsigned char chunk[CHUNK_ELEMENTS * sizeof(int64_t)];
  const FileTensor tensor = {.values = *values};
  const int64_t total = host_count(values);
  for (int64_t first = 0; first < total && !ferror(stream); first += CHUNK_ELEMENTS)
    fwrite(chunk, sw_dtype_size(values->dtype), (size_t)read_chunk(&tensor, first, chunk), stream);
}
