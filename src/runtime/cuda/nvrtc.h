// CUDA C to PTX or machine code, by NVRTC, which is loaded on first use. It needs no GPU.
#ifndef RUNTIME_CUDA_NVRTC_H
#define RUNTIME_CUDA_NVRTC_H

#include "base/text.h"

typedef enum {
  IMAGE_CUBIN,
  IMAGE_PTX,
  IMAGE_LOADABLE // a cubin that this machine's driver takes
} ImageFormat;

// Fills the empty `image`, whose arena must be under a guard. `architecture` is 90
// for sm_90. It takes the first NVRTC that can do this, and looks in the disk cache first.
sw_status nvrtc_compile(const char *source, int architecture, ImageFormat format, Text *image,
                        Error *error);

#endif
