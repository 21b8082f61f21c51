// The names of cudart and cuBLAS that an export calls, passed on to the GPU double.
#ifndef TESTS_EXPORT_CUDA_SHIM_H
#define TESTS_EXPORT_CUDA_SHIM_H

typedef struct {
  int architecture, multiprocessors, cache_bytes; // of every GPU
  const void *image;                              // the last that it was asked to load
  int refuses_images;                             // as it must real ones, which are not text
} CudaShim;

extern CudaShim cuda_shim;

#endif
