// Stridewise: a tensor-layout compiler that launches only the kernels it has proved.
//
// Build or read a graph, prepare it for a device, and launch the plan on your own buffers.
// No function prints, exits or aborts. Each that can fail returns a status and, where `error` is
// not NULL, stores there an object that the caller frees with sw_error_free.
#ifndef STRIDEWISE_H
#define STRIDEWISE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define SW_API __attribute__((visibility("default")))
#else
#define SW_API
#endif

// ---- Errors ----

typedef enum sw_status {
  SW_OK = 0,
  SW_PARSE = 1,              // not YAML, or not the structure of a graph
  SW_INVALID_GRAPH = 2,      // an op does not accept its operands or arguments
  SW_LAYOUT_MISMATCH = 3,    // an `expect`, or a bound tensor, differs from what the graph has
  SW_OUT_OF_BOUNDS = 4,      // a tensor reaches outside its storage
  SW_OVERFLOW = 5,           // an index does not fit its integer width
  SW_OVERLAP = 6,            // a destination overlaps itself, or bound buffers overlap unsafely
  SW_INDEX_OUT_OF_RANGE = 7, // an index in the data
  SW_LIMIT = 8,              // past a documented limit
  SW_UNPROVED = 9,           // the verifier could not decide, so nothing is launched
  SW_WRONG_DEVICE = 10,      // a bound tensor is not where the kernel runs
  SW_INVALID_POINTER = 11,   // null, freed, misaligned, or no address at all
  SW_BAD_DATA = 12,          // tensor data that does not fit
  SW_MISMATCH = 13,          // a result differs from the reference interpreter's
  SW_ENVIRONMENT = 14,       // no GPU, NVRTC, compiler, memory or disk
  SW_INVALID_ARGUMENT = 15,  // a call that breaks this header's contract
  SW_REFUTED = 16            // the verifier found a wrong kernel: a bug in Stridewise
} sw_status;

typedef struct sw_error sw_error;

SW_API const char *sw_status_name(sw_status status); // "layout_mismatch"
SW_API sw_status sw_error_status(const sw_error *error);
SW_API const char *sw_error_message(const sw_error *error);
SW_API const char *sw_error_node(const sw_error *error); // NULL where no node is at fault
SW_API int sw_error_line(const sw_error *error);         // from 1; 0 where there is no source text
SW_API int sw_error_column(const sw_error *error);
SW_API void sw_error_free(sw_error *error);

// ---- Tensors ----

typedef enum sw_dtype {
  SW_BOOL = 0,
  SW_U8 = 1,
  SW_I8 = 2,
  SW_I16 = 3,
  SW_I32 = 4,
  SW_I64 = 5,
  SW_F16 = 6,
  SW_BF16 = 7,
  SW_F32 = 8,
  SW_F64 = 9,
  SW_F8E4M3 = 10,
  SW_F8E5M2 = 11
} sw_dtype;

SW_API const char *sw_dtype_name(sw_dtype dtype); // NULL for a number that is no dtype
SW_API size_t sw_dtype_size(sw_dtype dtype);

// Element [i, j, ...] is number `offset + i * strides[0] + j * strides[1] + ...` of its storage.
typedef struct sw_layout {
  sw_dtype dtype;
  int rank;
  const int64_t *shape;
  const int64_t *strides; // NULL means row-major
  int64_t offset;
} sw_layout;

// ---- Graphs ----

// A graph is a description: its sizes may be named, and are fixed when it is prepared.
typedef struct sw_graph sw_graph;

// ---- Plans ----

#ifdef __cplusplus
}
#endif
#endif
