// Stridewise: a tensor-layout compiler that launches only the kernels it has proved.
//
// Build or read a graph, prepare it for a device, and launch the plan on your own buffers. Or
// compile it to a program, which needs no device, and launch the kernels yourself.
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
  SW_F8E5M2 = 11,
  SW_U16 = 12,
  SW_U32 = 13,
  SW_U64 = 14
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

// The same by handle and with typed values, for a program that makes graphs. The inputs and nodes
// of any graph have the handles 0, 1, 2... in the order that they were added.
typedef enum sw_field_kind {
  SW_FIELD_HANDLE = 0, // these four are in `integer`
  SW_FIELD_INTEGER = 1,
  SW_FIELD_FLAG = 2,
  SW_FIELD_DTYPE = 3,
  SW_FIELD_REAL = 4,
  SW_FIELD_INTEGERS = 5,
  SW_FIELD_REALS = 6,
  SW_FIELD_TEXT = 7 // as in a file: a word such as "reflect", or named sizes such as "[N, 2*C]"
} sw_field_kind;

typedef struct sw_field {
  const char *key; // as in sw_attribute; NULL for the next operand, which is a handle or a number
  sw_field_kind kind;
  int count; // of `integers` or `reals`
  int64_t integer;
  double real;
  const int64_t *integers;
  const double *reals;
  const char *text;
} sw_field;

// Adds a node, or with the op "input" an input. With a NULL `name` it is named after its handle, as
// "%3". `handle` may be NULL.
SW_API sw_status sw_graph_add(sw_graph *graph, const char *op, const char *name,
                              const sw_field *fields, int field_count, int *handle,
                              sw_error **error);
SW_API sw_status sw_graph_mark_output(sw_graph *graph, int handle, sw_error **error);

// The library owns these two, and may add members at their ends.
typedef struct sw_key {
  const char *name;
  sw_field_kind kind;       // integers also serve where reals do
  const char *const *words; // of a key that is one of a few words, ended by NULL; else NULL
} sw_key;

typedef struct sw_op {
  const char *name;
  int operand_count;         // -1 for one or more
  const sw_key *const *keys; // the required ones first; without those under `expect`
  int key_count, required_count;
} sw_op;

// Every op, starting with "input". NULL past the last.
SW_API const sw_op *sw_op_at(int index);

// Of all that a graph states but the names of its values. It is a key for a cache in memory: it is
// not cryptographic, and another release may give another.
typedef struct sw_hash {
  uint64_t low, high;
} sw_hash;
SW_API sw_hash sw_graph_hash(const sw_graph *graph);

// Changes a named size that the graph has.
SW_API sw_status sw_graph_set_dim(sw_graph *graph, const char *name, int64_t size,
                                  sw_error **error);

// Changes the named sizes, but for those in `kept`, so that the inputs have these shapes. There is
// a layout for each input, and a negative rank skips it.
SW_API sw_status sw_graph_fit_sizes(sw_graph *graph, const sw_layout *layouts,
                                    const char *const *kept, int kept_count, sw_error **error);
// NULL if out of range. Unlike sw_graph_values, it needs no sizes at which the graph is valid.
SW_API const char *sw_graph_input_name(const sw_graph *graph, int input);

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
  int handle;
  int64_t positions; // if not 0, this scalar input is a position, from 0 to below so many
} sw_value;

typedef enum sw_value_list {
  SW_INPUTS = 0,
  SW_OUTPUTS = 1,
  SW_NODES = 2 // in the order that they run
} sw_value_list;

// These infer the layouts at the graph's present sizes, and fail if the graph is not valid at
// those. What they give lasts until a size is changed or the graph is freed; the array of
// sw_graph_values, only until the graph next changes.
SW_API sw_status sw_graph_values(const sw_graph *graph, sw_value_list list,
                                 const sw_value *const **values, int *count, sw_error **error);
SW_API sw_status sw_graph_find(const sw_graph *graph, const char *name, const sw_value **value,
                               sw_error **error);
SW_API sw_status sw_graph_value(const sw_graph *graph, int handle, const sw_value **value,
                                sw_error **error);

// The graph as a file; if `with_layouts` is nonzero, with every node's `expect` filled in. The
// caller releases `*text` with free().
SW_API sw_status sw_graph_to_yaml(const sw_graph *graph, int with_layouts, char **text,
                                  sw_error **error);

// ---- Choosing layouts ----

// What was chosen for an input or a node. The library owns it, and may add members at its end.
typedef struct sw_choice {
  const char *name;
  const char *role;   // "pinned", "stored", "fused" or "view"
  sw_layout layout;   // for a fused value, the one to store it in, should the caller do so
  int variant;        // of a call or one of its results; else -1
  double saved_bytes; // by the cost model; negative where it pays for a gain elsewhere
} sw_choice;

// Picks a variant for each `call` and a layout for each stored value, so that the whole costs
// least at the graph's present sizes. `*chosen` is a new graph with the same values under the same
// names, and the choices written in. It owns `*choices`, which has one for each handle of `graph`.
// `choices` and `count` may be NULL. docs/layouts.md has the rules.
SW_API sw_status sw_graph_choose_layouts(const sw_graph *graph, sw_graph **chosen,
                                         const sw_choice *const **choices, int *count,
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
// Fails, with the reason, if the machine has a GPU that sw_default_device has to pass over.
SW_API sw_status sw_gpu_check_usable(sw_error **error);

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
  // Time the best few schedules on scratch memory, and keep the fastest in the disk cache. It takes
  // seconds, and may change the last bits of a sum. Without it, preparing runs no kernel.
  int tune;
  int max_plans; // makes an sw_function bounded: it keeps no more idle plans than this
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
  int64_t positions;  // if not 0, this scalar is a position, from 0 to below so many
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
//
// A bounded function evicts the plans that it has used least lately. It passes over those that a
// caller holds or a GPU is still running, and keeps to its end those that a CUDA graph captured.
// To know that, each launch of its plans on a GPU takes a lock and records an event.
typedef struct sw_function sw_function;

SW_API sw_status sw_function_create(const sw_graph *graph, const sw_prepare_options *options,
                                    sw_function **function, sw_error **error);
SW_API void sw_function_free(sw_function *function); // and its plans, as sw_plan_free does

// The plan for these inputs, which says what outputs to allocate. The function owns it, and the
// caller holds it.
SW_API sw_status sw_function_plan(sw_function *function, const sw_tensor *inputs, int input_count,
                                  const sw_plan **plan, sw_error **error);

// sw_launch of the plan for these arguments, which the caller gets and holds unless `plan` is NULL.
// It also takes outputs at any alignment, and outputs that overlap an input that is only read.
SW_API sw_status sw_function_call(sw_function *function, const sw_tensor *inputs, int input_count,
                                  sw_tensor *outputs, int output_count,
                                  const sw_launch_options *options, const sw_plan **plan,
                                  sw_error **error);

// Ends one hold. Only a bounded function's plans need it: it ignores others, and NULL.
SW_API void sw_plan_release(const sw_plan *plan);

// sw_plan_check_indices of all the function's plans, the evicted ones too.
SW_API sw_status sw_function_check_indices(sw_function *function, sw_error **error);

// ---- Programs ----

// What a program is compiled for. The library owns this struct and the others of this section, and
// may add members at the end of those that it hands out by pointer.
typedef struct sw_target {
  const char *name;
  int architecture;                 // 90 for sm_90; 0 for the cpu device
  int multiprocessors, cache_bytes; // that tell one card from another; 0 where any card will do
} sw_target;

// The cards that can be named as targets, such as "h100". NULL past the last.
SW_API const sw_target *sw_card_at(int index);

// Memory that the steps touch, and all that their proof assumes of it.
typedef struct sw_buffer {
  const char *name;  // of the value that it holds
  int input, output; // the argument whose storage it lies in; if both are -1, the workspace
  int64_t offset;    // in bytes, from the start of that
  size_t bytes;
  int phase, alignment; // it starts `phase` bytes past a multiple of `alignment`
  int written;          // then it may overlap no other argument's buffer, nor the workspace
} sw_buffer;

typedef enum sw_parameter_kind {
  SW_PARAMETER_POINTER = 0, // `offset` bytes from the start of buffer `index`
  SW_PARAMETER_REAL = 1,    // scalar input `index`: a value of its dtype, as a double
  SW_PARAMETER_INTEGER = 2, // the same as an int64_t
  SW_PARAMETER_STATUS = 3,  // a pointer to an int, in which a bad index is recorded
  SW_PARAMETER_BYTES = 4    // `size` bytes at `bytes`, by value
} sw_parameter_kind;

typedef struct sw_parameter {
  sw_parameter_kind kind;
  int index;
  int64_t offset;
  const void *bytes;
  size_t size; // of the parameter itself, whatever its kind
} sw_parameter;

// C = op(A) op(B), column-major, as cublasGemmStridedBatchedEx takes it. It sums in f32, or in f64
// for f64, and never in TF32. Each array is of A, B and C, and counts elements.
typedef struct sw_product {
  sw_dtype dtype;
  int transpose_a, transpose_b;
  int64_t batch, m, n, k;
  int64_t leading[3], batch_strides[3];
} sw_product;

typedef struct sw_proof {
  const char *name, *claim;
  int obligations; // how many were met
} sw_proof;

typedef enum sw_step_kind {
  SW_STEP_KERNEL = 0,
  SW_STEP_PRODUCT = 1, // its parameters point to A, B, C and a workspace for cuBLAS
  SW_STEP_CLEAR = 2    // zeroes the whole buffer that its one parameter points to
} sw_step_kind;

typedef struct sw_step {
  sw_step_kind kind;
  const char *name; // a kernel's function; else the value that it makes
  const sw_parameter *parameters;
  int parameter_count;
  const sw_product *product; // or NULL

  // A kernel's launch. Its grid and its blocks have one dimension.
  int module; // kernels with the same number have the same source and image
  int64_t blocks;
  int threads;
  int dynamic_shared_bytes; // to give at launch, and to allow the function beforehand
  int starts_early;         // it may be launched with programmatic stream serialization

  // The rest describes the step, and a launch needs none of it.
  const sw_proof *proofs;
  const int *values;                              // the handles of those that it computes or stores
  const char *const *schedules, *const *accesses; // lines for a person to read
  int proof_count, value_count, schedule_count, access_count;
  int64_t bytes_read, bytes_written;
  // Of a kernel only. The reals are the cost model's predictions.
  int shared_bytes, index_bits;
  double sectors_needed, sectors_touched, bank_conflict_ways, instructions_per_element;
  double microseconds;
} sw_step;

// What became of an input or a node.
typedef struct sw_fate {
  const char *name;
  const char *role;    // "input", "view", "write", "fused", "stored" or "unused"
  const char *reason;  // for a person to read
  const int *operands; // handles; numbers are left out
  int operand_count;
  int bad_index; // what SW_PARAMETER_STATUS gets if this node meets a bad index; 0 if it cannot
} sw_fate;

// A schedule that the verifier could not decide, and that a plainer one replaced.
typedef struct sw_retry {
  const char *schedule, *reason;
} sw_retry;

// A graph that is fused and proved, and loaded nowhere. To run it, run its steps in order on one
// stream. It does not refer to its graph, and any number of threads may use it at once.
typedef struct sw_program {
  const sw_target *target;
  const sw_argument *const *inputs, *const *outputs;
  const sw_buffer *const *buffers;
  const sw_step *const *steps;
  int input_count, output_count, buffer_count, step_count, module_count;
  size_t workspace_bytes; // at a multiple of 256

  // The rest describes the program, and a launch needs none of it.
  const sw_fate *const *fates; // by handle
  const sw_retry *retries;
  int fate_count, retry_count;
  const char *schedule;   // the one that was proved: "tuned", "plain" or "unfused"
  size_t temporary_bytes; // the workspace without cuBLAS's part
  // Traffic: the least that the inputs and outputs need, the steps', and that of one op at a time.
  double needed_bytes, moved_bytes, eager_bytes;
  // What compiling took.
  double resolve_microseconds, lower_microseconds, verify_microseconds, emit_microseconds;
} sw_program;

// As sw_prepare, but it loads nothing. `target` is a card, or an architecture such as "sm_90" for
// kernels that suit any card of it, and then no device is touched. With NULL, the target is the
// device that sw_prepare would take, and the options may ask to tune. An example with no `storage`
// and no `storage_bytes` stands for the least aligned storage that holds it.
SW_API sw_status sw_compile(const sw_graph *graph, const char *target, const sw_tensor *examples,
                            int example_count, const sw_prepare_options *options,
                            const sw_program **program, sw_error **error);
SW_API void sw_program_free(const sw_program *program);

typedef enum sw_format {
  SW_FORMAT_CUDA = 0, // to compile with --fmad=false; it includes no header
  SW_FORMAT_PTX = 1,  // these two need NVRTC
  SW_FORMAT_CUBIN = 2,
  // The compiler's levels, for a person to read. Any release may change their text.
  SW_FORMAT_GRAPH = 3,
  SW_FORMAT_BODY = 4,
  SW_FORMAT_SCHEDULE = 5,
  SW_FORMAT_NEST = 6,
  SW_FORMAT_CODE = 7
} sw_format;

#define SW_WHOLE_PROGRAM (-1)

// `step` is SW_WHOLE_PROGRAM, or one step: in the first three formats, a kernel's module. The
// program owns `*bytes`, and a 0 follows them. `size` may be NULL.
SW_API sw_status sw_program_emit(const sw_program *program, int step, sw_format format,
                                 const char **bytes, size_t *size, sw_error **error);

// A plan that launches this very program on a GPU or, if it has no SW_STEP_PRODUCT, on the cpu
// device. The plan does not refer to the program.
SW_API sw_status sw_program_load(const sw_program *program, sw_device device, sw_plan **plan,
                                 sw_error **error);

// ---- The prover ----

typedef struct sw_claim_variable {
  const char *name;
  int64_t least, most; // it has no value if `most` is the smaller
} sw_claim_variable;

// For all values of the variables that meet every condition: 0 <= index < limit, and every
// subexpression fits a signed integer of `bits` bits, or of the width that a cast gave it.
// docs/command-line.md has the syntax. As in options, `size` is its sizeof and zero is the default.
typedef struct sw_claim {
  size_t size;
  const char *index;
  int64_t limit;
  const char *const *conditions;
  const sw_claim_variable *variables;
  int condition_count, variable_count;
  int bits;         // from 2 to 64, the default
  int truncate;     // division and remainder round toward zero, as in C and Triton
  int64_t work_cap; // in steps
} sw_claim;

typedef struct sw_verdict {
  int64_t *witness; // the caller sets this, to an array with room for each variable
  int refuted;      // and `witness` is filled in
  int vacuous;      // proved, but only because no point meets the conditions
  const char *text; // the index or condition that an error's column is in, or NULL
  int64_t steps;
} sw_verdict;

// SW_OK if proved. SW_OUT_OF_BOUNDS or SW_OVERFLOW with a witness; SW_UNPROVED past the work cap.
SW_API sw_status sw_prove(const sw_claim *claim, sw_verdict *verdict, sw_error **error);

#ifdef __cplusplus
}
#endif
#endif
