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

// ---- Devices and memory ----

typedef enum sw_device_kind {
  SW_DEVICE_DEFAULT = 0, // in options only: where the examples are, else sw_default_device()
  SW_DEVICE_CPU = 1,     // the generated kernels, compiled for the host
  SW_DEVICE_CUDA = 2,
  SW_DEVICE_EAGER = 3 // the reference interpreter. It shares host memory with SW_DEVICE_CPU
} sw_device_kind;

typedef struct sw_device {
  sw_device_kind kind;
  int index; // of the GPU; else 0
} sw_device;

// The thread's current GPU where one is usable, else the cpu device.
SW_API sw_device sw_default_device(void);

// Waits for the work on `stream`. Here and below a stream is a cudaStream_t, NULL being the default
// one. Host devices have finished when a launch returns, and ignore it.
SW_API sw_status sw_synchronize(sw_device device, void *stream, sw_error **error);

// A tensor in memory. It owns nothing, the arrays of its layout included.
typedef struct sw_tensor {
  void *storage; // where element number 0 is, which need not be the tensor's first
  size_t storage_bytes;
  sw_device device;
  sw_layout layout;
} sw_tensor;

// Gives `tensor` zeroed storage on its device: `storage_bytes`, raised to what its layout needs.
SW_API sw_status sw_tensor_allocate(sw_tensor *tensor, sw_error **error);
// Frees what sw_tensor_allocate gave, and sets `storage` to NULL.
SW_API void sw_tensor_free(sw_tensor *tensor);

// These copy a tensor's elements from or to `bytes` of host memory in row-major order. They run
// after the work on `stream`, and have finished when they return.
SW_API sw_status sw_tensor_write(const sw_tensor *tensor, const void *values, size_t bytes,
                                 void *stream, sw_error **error);
SW_API sw_status sw_tensor_read(const sw_tensor *tensor, void *values, size_t bytes, void *stream,
                                sw_error **error);

// Describes a DLTensor, borrowing its shape and strides. The storage is the least that holds it.
SW_API sw_status sw_tensor_from_dlpack(const void *dl_tensor, sw_tensor *tensor, sw_error **error);

// ---- Plans ----

// A graph verified and compiled for one device and one set of layouts. It is immutable, may be
// launched from many threads and streams at once, and does not refer to its graph.
typedef struct sw_plan sw_plan;

typedef struct sw_named_size {
  const char *name;
  int64_t size;
} sw_named_size;

// In every struct of options, `size` is its sizeof and a zero is the default. So is NULL for all.
typedef struct sw_prepare_options {
  size_t size;
  sw_device device;
  const sw_named_size *dims; // these override the graph's
  int dim_count;
  int share_sizes; // pass outer sizes and strides at launch, so that other sizes need no compile
} sw_prepare_options;

// With no examples, prepares for the layouts that the graph declares, in aligned storage. With one
// for each input, prepares for their strides and alignment, and infers named sizes from them.
SW_API sw_status sw_prepare(const sw_graph *graph, const sw_tensor *examples, int example_count,
                            const sw_prepare_options *options, sw_plan **plan, sw_error **error);
// The plan's launches must have finished, and CUDA graphs that captured one may not run again.
SW_API void sw_plan_free(sw_plan *plan);

// What a plan takes or gives. The plan owns it, and later versions may add fields at its end.
typedef struct sw_argument {
  const char *name;
  sw_tensor tensor;   // with no storage, ready for sw_tensor_allocate
  int view_of_input;  // for an output that lies in an input's storage, that input; else -1
  int view_of_output; // for one that lies in an earlier output's new storage, that output; else -1
  int written;        // the graph writes to this input
  int scalar;         // an input passed by value: a tensor of rank 0 in host memory, read at launch
} sw_argument;

SW_API sw_device sw_plan_device(const sw_plan *plan);
SW_API int sw_plan_input_count(const sw_plan *plan);
SW_API int sw_plan_output_count(const sw_plan *plan);
SW_API const sw_argument *sw_plan_input(const sw_plan *plan, int index); // NULL if out of range
SW_API const sw_argument *sw_plan_output(const sw_plan *plan, int index);
SW_API size_t sw_plan_workspace_bytes(const sw_plan *plan);

typedef struct sw_launch_options {
  size_t size;
  void *stream;
  // At least sw_plan_workspace_bytes on the plan's device, at a multiple of 256, and not in use by
  // another launch. Without it, a plan that needs one borrows it in stream order.
  void *workspace;
  size_t workspace_bytes;
  int trust_pointers; // do not ask the driver or the system what each address points to
} sw_launch_options;

// Checks every argument against the plan, then queues its steps. If a check fails, nothing is
// launched. Unless it must borrow a workspace or call cuBLAS, a launch on a GPU does not allocate,
// lock or wait. It can be captured in a CUDA graph.
// The caller fills in the outputs that have storage of their own. The launch fills in those that
// are views of an input or of an earlier output.
SW_API sw_status sw_launch(const sw_plan *plan, const sw_tensor *inputs, int input_count,
                           sw_tensor *outputs, int output_count, const sw_launch_options *options,
                           sw_error **error);

// SW_INDEX_OUT_OF_RANGE if, since the last call, a finished launch on a GPU met a bad index in its
// data. Synchronise first. On the host devices sw_launch itself returns that status.
SW_API sw_status sw_plan_check_indices(const sw_plan *plan, sw_error **error);

// ---- Functions ----

// A graph with a cache of plans, so that new sizes, strides, offsets and overlaps just work. Any
// thread may call it. It borrows the graph, which must outlive it and stay unchanged.
typedef struct sw_function sw_function;

SW_API sw_status sw_function_create(const sw_graph *graph, const sw_prepare_options *options,
                                    sw_function **function, sw_error **error);
SW_API void sw_function_free(sw_function *function); // and its plans, as sw_plan_free does

// The plan for these inputs, which says what outputs to allocate. The function owns it.
SW_API sw_status sw_function_plan(sw_function *function, const sw_tensor *inputs, int input_count,
                                  const sw_plan **plan, sw_error **error);

// sw_launch of the plan for these arguments, which is stored in `*plan` unless that is NULL. It
// also takes outputs at any alignment, and outputs that overlap an input that is only read.
SW_API sw_status sw_function_call(sw_function *function, const sw_tensor *inputs, int input_count,
                                  sw_tensor *outputs, int output_count,
                                  const sw_launch_options *options, const sw_plan **plan,
                                  sw_error **error);

#ifdef __cplusplus
}
#endif
#endif
