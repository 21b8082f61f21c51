// Every call into CUDA, NVRTC and cuBLAS goes through these tables. So the rest of the runtime
// builds without the toolkit, and tests can put a double in their place.
//
// Functions that return an int give the vendor's status, in which 0 is success.
#ifndef RUNTIME_CUDA_VENDOR_H
#define RUNTIME_CUDA_VENDOR_H

#include "base/text.h"
#include "kernel/target.h"

#include <stdbool.h>

typedef enum { MEMORY_UNKNOWN, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED } MemoryKind;

typedef struct {
  MemoryKind kind;
  int device;
  const void *on_device; // the address at which kernels see it
} Residence;

enum { CUDA_OUT_OF_MEMORY = 2, CUDA_STUB_DRIVER = 34, CUDA_NO_DEVICE = 100 };
enum { CUDA_CAPTURE_RELAXED = 2 };
#define CUDA_THREAD_STREAM ((void *)2) // cudaStreamPerThread

// A version is a number as CUDA gives it: 12080 for 12.8. VERSION_PARTS goes with "%d.%d".
#define VERSION(major, minor) (1000 * (major) + 10 * (minor))
#define VERSION_MAJOR(version) ((version) / 1000)
#define VERSION_PARTS(version) VERSION_MAJOR(version), (version) % 1000 / 10

typedef struct {
  void *kernel;
  unsigned blocks, threads;
  int shared_bytes; // beyond what its text declares
  bool early;       // it may start before the kernel before it has ended, since it waits for that
} Launch;

typedef struct {
  const char *(*describe)(int status);
  bool (*driver_is_loaded)(void); // by anyone in the process; asking does not load it

  int (*device_count)(int *count);
  int (*architecture)(int device, int *architecture);
  int (*target)(int device, Target *target);
  int (*get_device)(int *device);
  int (*set_device)(int device);
  int (*get_context)(void **context);
  int (*set_context)(void *context);
  int (*exchange_capture_mode)(int *mode);
  int (*is_capturing)(void *stream, bool *capturing);
  int (*synchronize)(void *stream);
  int (*stream_id)(void *stream, uint64_t *id); // which no other stream of the process ever has

  int (*create_event)(void **event);
  int (*destroy_event)(void *event);
  int (*record_event)(void *event, void *stream);
  int (*query_event)(void *event); // succeeds once the work before it has ended

  int (*locate)(const void *address, Residence *residence);
  int (*allocate)(void **memory, size_t bytes);
  int (*release)(void *memory);
  int (*allocate_pinned)(void **memory, size_t bytes);
  int (*release_pinned)(void *memory);
  int (*create_pool)(void **pool, int device, uint64_t kept_bytes);
  int (*borrow)(void **memory, size_t bytes, void *pool, void *stream);
  int (*give_back)(void *memory, void *stream);
  int (*copy)(void *to, const void *from, size_t bytes, void *stream);
  int (*clear)(void *memory, size_t bytes, void *stream);

  int (*load)(void **library, const void *image);
  int (*unload)(void *library);
  int (*find_kernel)(void **kernel, void *library, const char *name);
  int (*allow_shared)(void *kernel, int bytes); // on the current GPU
  int (*launch)(const Launch *launch, void **parameters, void *stream);

  int (*driver_version)(void); // 0 if there is no driver
  int runtime_version;         // of the cudart that we were built with
} CudaCalls;

typedef struct {
  const char *(*describe)(int status);
  int (*create)(void **program, const char *source, const char *name, int header_count,
                const char *const *headers, const char *const *header_names);
  int (*destroy)(void **program);
  int (*compile)(void *program, int option_count, const char *const *options);
  int (*log_size)(void *program, size_t *size);
  int (*log)(void *program, char *log);
  int (*cubin_size)(void *program, size_t *size);
  int (*cubin)(void *program, char *cubin);
  int (*ptx_size)(void *program, size_t *size);
  int (*ptx)(void *program, char *ptx);
  int (*version)(int *major, int *minor);
  int (*architecture_count)(int *count);
  int (*architectures)(int *architectures);
} NvrtcCalls;

typedef struct {
  const char *(*describe)(int status);
  int (*create)(void **handle);
  int (*set_math_mode)(void *handle, int mode);
  int (*set_stream)(void *handle, void *stream);
  int (*set_workspace)(void *handle, void *workspace, size_t bytes);
  int (*gemm)(void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n, int64_t k,
              const void *alpha, const void *a, int a_type, int64_t a_leading, const void *b,
              int b_type, int64_t b_leading, const void *beta, void *c, int c_type,
              int64_t c_leading, int compute_type, int algorithm);
  int (*gemm_batched)(void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n,
                      int64_t k, const void *alpha, const void *a, int a_type, int64_t a_leading,
                      long long a_stride, const void *b, int b_type, int64_t b_leading,
                      long long b_stride, const void *beta, void *c, int c_type, int64_t c_leading,
                      long long c_stride, int64_t batch, int compute_type, int algorithm);
  int (*property)(int which, int *value);
} BlasCalls;

// NULL in a build without the toolkit.
const CudaCalls *vendor_cuda(void);

// A machine may have several copies of NVRTC and of cuBLAS, and not each suits every driver and
// GPU.
typedef enum { VENDOR_NVRTC, VENDOR_BLAS } VendorLibrary;

// The path of copy number `choice`, in order of preference, or NULL past the last. Loading NVRTC
// costs more than all the rest of a first call from the disk cache, so this does not where it can
// be helped.
const char *vendor_path(VendorLibrary library, int choice);

// A copy that is loaded.
typedef struct {
  const char *path;
  int version;
  union {
    NvrtcCalls nvrtc;
    BlasCalls blas;
  };
} VendorCopy;

// Loads the copy at `path`. It fails if the code that the copy makes or holds is too new for
// `driver`, which is a version, or 0 where no driver is concerned.
sw_status vendor_open(VendorLibrary library, const char *path, int driver, VendorCopy *copy,
                      Error *error);

// Why each copy so far would not do. It starts zeroed.
typedef struct {
  char text[1536];
} VendorRefusals;
void vendor_note_refusal(VendorRefusals *refusals, const Error *why);
// The error for when no copy is left. `driver` is as above.
sw_status vendor_give_up(VendorLibrary library, int driver, const VendorRefusals *refusals,
                         Error *error);

// For tests, before any other use of the runtime. NULL keeps the real one.
void vendor_substitute(const CudaCalls *cuda, const NvrtcCalls *compiler,
                       const BlasCalls *products);

// vendor_cudart.c: the linked runtime, or NULL.
extern const CudaCalls *const cudart_calls;

#endif
