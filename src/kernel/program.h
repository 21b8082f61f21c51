// What lowering hands on: buffers, and the steps that run on them in order.
#ifndef KERNEL_PROGRAM_H
#define KERNEL_PROGRAM_H

#include "ir/graph/graph.h"
#include "kernel/nest.h"

enum { WORKSPACE_ALIGNMENT = 256, MAX_KERNEL_BUFFERS = 200 };

typedef enum {
  BUFFER_INPUT,     // an input's storage
  BUFFER_SCALAR,    // an input passed by value
  BUFFER_OUTPUT,    // the storage of a base that some output is, or is a view of
  BUFFER_TEMPORARY, // part of the workspace
} BufferKind;

// Some elements of a node, in another order. At each point of a box of digits, the buffer has at
// `place` what the node's storage has at `source`. A body that uses the buffer has just that box.
typedef struct {
  int digit_count;
  int64_t sizes[MAX_DIGITS];
  Form source, place;
} Staging;

typedef struct {
  BufferKind kind;
  int node; // the input or base whose elements it holds
  sw_dtype dtype;
  int64_t extent; // elements that kernels may touch, from the storage's start
  // Kernels get a pointer `phase_bytes` before the storage, so that it is aligned even where the
  // storage is not. It must be a multiple of `alignment` bytes.
  int phase_bytes, alignment;
  bool written;             // by some step; such a buffer may overlap no other
  int64_t workspace_offset; // of a temporary, in bytes
  int64_t partials;       // if not 0, it holds this many partial results for each element of `node`
  const Staging *staging; // if not NULL, it holds elements of `node` as this says
  const char *reason;     // why a temporary was not fused away
} Buffer;
typedef VECTOR(Buffer) Buffers;

// Whether each element lies where the node's layout puts it.
static inline bool buffer_is_storage(const Buffer *buffer) {
  return !buffer->partials && !buffer->staging;
}

// The element, counted from a kernel's pointer, at which the storage starts.
static inline int buffer_phase(const Buffer *buffer) {
  return buffer->phase_bytes / dtype_size(buffer->dtype);
}

// Whether the value takes an index from the data, and so has to check it.
static inline bool checks_index(const Graph *graph, const Value *value) {
  return graph->nodes.items[value->node].kind == NODE_GATHER && value->kind == VALUE_COMPUTE &&
         value->operand_count == 2;
}

// One launch, on a 1-D grid. Its parameters are, in order: for each of `buffers` a pointer, or for
// a scalar its value as a double or an int64_t; if `checks_indices`, a pointer to an int in which a
// bad index in the data records 1 + its node; and, if its Code has any numbers, those as one struct
// of int64_t.
typedef struct {
  const char *name;
  int threads;
  int64_t blocks;
  int cluster; // the blocks in each; 1 for no clusters. Its text says so, and a launch need not
  int shared_bytes;
  IntVector buffers;
  bool checks_indices;
  bool synchronizes;    // it has barriers or shuffles
  bool starts_early;    // its blocks may take their places while the kernel before it ends
  VECTOR(Nest *) nests; // independent loop nests, each with a range of the blocks
} Kernel;

bool kernel_writes(const Kernel *kernel, int buffer);

// Fails with SW_LIMIT if no launch can take it.
sw_status kernel_check_launchable(const Kernel *kernel, Error *error);

// The shared memory that its text does not declare.
static inline int kernel_launch_shared_bytes(const Kernel *kernel) {
  return kernel->shared_bytes > DECLARED_SHARED_BYTES || kernel->cluster > 1 ? kernel->shared_bytes
                                                                             : 0;
}

// Only from sm_90 on does CODE_FOLLOW have an instruction.
static inline bool kernel_starts_early(const Kernel *kernel, int architecture) {
  return kernel->starts_early && architecture >= 90;
}

// Element [b, row, column] is at `offset + b * batch_stride + row * leading + column`, or with row
// and column exchanged if `transposed`. The offset counts from the storage's start.
typedef struct {
  int buffer;
  int64_t offset, batch_stride, leading;
  bool transposed;
} Matrix;

// result[batch, m, n] = left[batch, m, k] times right[batch, k, n], by cuBLAS.
typedef struct {
  int node;
  int64_t batch, m, n, k;
  Matrix left, right, result;
} Product;

typedef enum {
  STEP_KERNEL,
  STEP_PRODUCT,
  STEP_CLEAR, // zeroes a whole buffer, whose layout has gaps
} StepKind;

typedef struct {
  StepKind kind;
  Kernel kernel;
  Product product;
  int cleared;
} Step;

typedef struct {
  Buffers buffers; // every input has one, in order, before the others
  VECTOR(Step) steps;
  int64_t workspace_bytes;
  unsigned departures, doubts; // that lowering took, and that it might have: see lower/options.h
} Program;

#define LAUNCH_MICROSECONDS 1.5

// What the cost model predicts for its kernels, with their launches.
double program_microseconds(const Program *program);

#endif
