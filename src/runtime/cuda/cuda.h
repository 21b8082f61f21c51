// The cuda device. But for the first four, these need the GPU that they work on to be entered.
#ifndef RUNTIME_CUDA_CUDA_H
#define RUNTIME_CUDA_CUDA_H

#include "kernel/program.h"
#include "runtime/modules.h"

enum { MAX_GPUS = 64, BLAS_WORKSPACE_BYTES = 32 << 20 };

// Whether the machine seems to have a GPU, usable or not.
bool cuda_is_installed(void);
// The thread's current GPU, or why there is none.
sw_status cuda_current(int *gpu, Error *error);
sw_status cuda_expect_gpu(int gpu, Error *error);

// What the scheduler is to know of a GPU.
sw_status cuda_target(int gpu, Target *target, Error *error);
sw_status cuda_architecture(int gpu, int *architecture, Error *error); // 90 for sm_90

// What cuda_enter changed.
typedef struct {
  bool switched, relaxed;
  void *context;
  int capture_mode;
} CudaScope;

// Makes `gpu` current. A `relaxed` scope may allocate and load while some stream is being captured.
sw_status cuda_enter(int gpu, bool relaxed, CudaScope *scope, Error *error);
// Puts all back as it was found. Returns `status`, or if that is SW_OK, its own.
sw_status cuda_leave(const CudaScope *scope, sw_status status, Error *error);

// Turns a status of CudaCalls into ours. `doing` completes "CUDA failed to".
sw_status cuda_check(int status, const char *doing, Error *error);
sw_status cuda_check_allocation(int status, size_t bytes, Error *error);

// Memory in stream order, from a pool of the library's own.
sw_status cuda_borrow(int gpu, size_t bytes, void *stream, void **memory, Error *error);

// Loads cuBLAS and makes the GPU's handle, if that is still to do.
sw_status blas_prepare(int gpu, Error *error);

// A product in cuBLAS's terms. `matrices` gets its A, B and C.
sw_product blas_state(const Product *product, sw_dtype dtype, const Matrix *matrices[3]);

// `addresses` are of the first elements of A, B and C. `workspace` has BLAS_WORKSPACE_BYTES.
sw_status blas_multiply(int gpu, const sw_product *product, void *const addresses[3],
                        void *workspace, void *stream, Error *error);

#endif
