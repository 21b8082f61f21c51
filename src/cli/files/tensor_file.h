// Tensor files: NumPy's .npy and safetensors. What does not fit its format is `bad_data`.
#ifndef CLI_FILES_TENSOR_FILE_H
#define CLI_FILES_TENSOR_FILE_H

#include "cli/failure.h"
#include "cli/files/files.h"
#include "cli/files/host_tensor.h"

#include <jansson.h>

// A tensor that points into a file's contents, within which it is known to lie.
typedef struct {
  HostTensor values;
  bool big_endian;
  bool untyped; // bytes of the dtype's size: how NumPy saves bf16 and the 8-bit reals
} FileTensor;

// Points `tensor`, whose dtype and shape are set, at `size` bytes that must be just enough.
bool file_tensor_attach(FileTensor *tensor, unsigned char *bytes, size_t size, bool column_major,
                        Failure *failure);
// Puts the values where the layout of `target` says, if dtype and shape agree.
bool file_tensor_place(const FileTensor *tensor, const HostTensor *target, Failure *failure);
// In row-major order.
void write_elements(FILE *stream, const HostTensor *values);

bool npy_read(const Contents *file, FileTensor *tensor, Failure *failure);
bool npy_write(const char *path, const HostTensor *values, Failure *failure);

typedef struct {
  json_t *entries; // by name; the caller releases it, on failure too
  unsigned char *data;
  size_t size;
} Safetensors;

bool safetensors_open(const Contents *file, Safetensors *archive, Failure *failure);
bool safetensors_has(const Safetensors *archive, const char *name);
bool safetensors_read(const Safetensors *archive, const char *name, FileTensor *tensor,
                      Failure *failure);

typedef struct {
  const char *name;
  HostTensor values;
} NamedTensor;

// Writes each row-major. Of several with one name, the first is written.
bool safetensors_write(const char *path, const NamedTensor *tensors, int count, Failure *failure);

#endif
