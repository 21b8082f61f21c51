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
SW_API size_t sw_dtype_size(sw_dtype dtype);      // in bytes; 0 for a number that is no dtype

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
// Any number of threads may use one at once, while none changes it. A call that fails leaves it
// as it was. docs/graph-format.md lists the ops, their arguments and the limits.
typedef struct sw_graph sw_graph;

// The two readers check a file's structure. Shapes are checked when the graph is first inferred
// or prepared, so that sw_graph_set_dim can come before.
SW_API sw_status sw_graph_create(sw_graph **graph, sw_error **error);
SW_API sw_status sw_graph_parse(const char *text, size_t length, sw_graph **graph,
                                sw_error **error);
SW_API sw_status sw_graph_load(const char *path, sw_graph **graph, sw_error **error);
SW_API void sw_graph_free(sw_graph *graph);

// One key of an input or a node, as in a graph file. Those under `expect` are "expect.shape" and
// so on. The value is `text`, spelled as in a file ("f16", "0.5", "[N, 2*C]"); or, where that is
// NULL, `count` integers.
typedef struct sw_attribute {
  const char *key;
  const char *text;
  const int64_t *integers;
  int count;
} sw_attribute;

// The builder copies its arguments, and checks each input and node as it is added, at the sizes
// that the graph has then. An operand is a value's name, or a number such as "0.5".
SW_API sw_status sw_graph_add_dim(sw_graph *graph, const char *name, int64_t size,
                                  sw_error **error);
SW_API sw_status sw_graph_add_input(sw_graph *graph, const char *name,
                                    const sw_attribute *attributes, int attribute_count,
                                    sw_error **error);
SW_API sw_status sw_graph_add_node(sw_graph *graph, const char *name, const char *op,
                                   const char *const *operands, int operand_count,
                                   const sw_attribute *attributes, int attribute_count,
                                   sw_error **error);
SW_API sw_status sw_graph_add_output(sw_graph *graph, const char *name, sw_error **error);

// Changes a named size that the graph has.
SW_API sw_status sw_graph_set_dim(sw_graph *graph, const char *name, int64_t size,
                                  sw_error **error);

// What is known of an input or a node. The library owns it, and may add members at its end.
typedef struct sw_value {
  const char *name;
  const char *op;              // "input" for an input
  sw_layout layout;            // its strides are never NULL
  const struct sw_value *base; // the value that owns the storage: two alias if they share it
  int64_t storage;             // the elements in that storage
  int input;                   // its place among the inputs, or -1
  int scalar;                  // nonzero for an input that is passed by value
  int written;                 // of a base: nonzero if a node writes into its storage
  const double *range;         // an input's [low, high) for made-up data, or NULL
} sw_value;

typedef enum sw_value_list {
  SW_INPUTS = 0,
  SW_OUTPUTS = 1,
  SW_NODES = 2 // in the order that they run
} sw_value_list;

// Both infer the layouts at the graph's present sizes, and fail if the graph is not valid at
// those. What they give lasts until a size is changed or the graph is freed; the array of
// sw_graph_values, only until the graph next changes.
SW_API sw_status sw_graph_values(const sw_graph *graph, sw_value_list list,
                                 const sw_value *const **values, int *count, sw_error **error);
SW_API sw_status sw_graph_find(const sw_graph *graph, const char *name, const sw_value **value,
                               sw_error **error);

// The graph as a file; if `with_layouts` is nonzero, with every node's `expect` filled in. The
// caller releases `*text` with free().
SW_API sw_status sw_graph_to_yaml(const sw_graph *graph, int with_layouts, char **text,
                                  sw_error **error);

// ---- Plans ----

#ifdef __cplusplus
}
#endif
#endif
