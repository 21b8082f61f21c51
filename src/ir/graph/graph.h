// A graph with every size fixed and every op reduced to primitives. The interpreter, the lowering
// and the verifier all start from this.
//
// Nodes run in order and refer to earlier ones by index. A node is a view, which shares the
// storage of its base; a write; or a base, which owns new storage. A base other than an input lies
// at offset 0, has no negative stride and does not overlap itself; its gaps, if any, read as 0.
// Operands are read when their reader runs, so a view sees every write before its reader.
// Arguments are normalised: axes and indices are non-negative, and bounds are clamped.
#ifndef IR_GRAPH_GRAPH_H
#define IR_GRAPH_GRAPH_H

#include "base/vector.h"
#include "ir/graph/dtype.h"
#include "ir/graph/layout.h"
#include "ir/graph/number.h"
#include "ir/graph/pointwise.h"

// In the comments, `c` is a coordinate of the node and `x` is its first operand.
typedef enum {
  NODE_INPUT,

  // Views.
  NODE_RESHAPE,    // x's elements in row-major order; also squeeze and x itself
  NODE_UNSQUEEZE,  // x at c without `axis`
  NODE_EXPAND,     // x broadcast to the node's shape
  NODE_PERMUTE,    // the node's axis k is x's axis `order[k]`
  NODE_SLICE,      // x at `start + step * c[axis]`
  NODE_SELECT,     // x at `start` on its `axis`, which the node lacks
  NODE_DIAGONAL,   // x at `c[last] + max(-start, 0)` on `axis`, `c[last] + max(start, 0)` on
                   // `other_axis`
  NODE_UNFOLD,     // x at `step * c[axis] + c[last]`; x has rank 1 or more
  NODE_AS_STRIDED, // the node's own layout, in x's storage

  // The second operand, of x's shape and dtype, replaces x's elements. The node is then a view
  // equal to x. That operand is a FUNCTION_COPY node which nothing else reads, so that lowering
  // can store it first. x does not overlap itself.
  NODE_WRITE,

  // Bases.
  NODE_CONSTANT, // `constant` everywhere
  NODE_IOTA,     // rank 1, i64: `start + step * c[0]`
  // `function` of the operands, which broadcast. Each is cast to `computing` (but for where's
  // condition, a bool), and the result is cast to the node's dtype. With FUNCTION_COPY this is
  // every cast, clone and change of layout; a copy or a where within one dtype moves bits
  // untouched.
  NODE_POINTWISE,
  NODE_CAT,   // two or more operands, none empty, all of the node's dtype, joined along `axis`
  NODE_REMAP, // x at `start + step * c[axis]`, step being 1 or -1, brought into range by `edge`
  // x at c, but on `axis` at the second operand's element c. That one has the node's shape and an
  // integer dtype. Where the node is not empty, neither is x.
  NODE_GATHER,
  // `function` (add, mul, minimum or maximum) over x's axes in the mask `axes`, which the node
  // keeps with size 1. Elements are cast to `computing` first. x is not empty, and the mask may be.
  NODE_REDUCE,
  // [batch, m, k] times [batch, k, n], row-major, all of one dtype and not empty, accumulated in
  // `computing`. Real operands have layouts that BLAS can state: no negative stride; one matrix
  // axis of stride 1 or size 1; the other of size 1 or with a stride of at least the first's size.
  NODE_MATMUL,

  // Result number `start` of an op that the front end runs itself, in the layout that the first of
  // its `variants` gives. Result 0 has the op's operands, and each other has result 0 as its only
  // one. Only the choice of layouts meets these: graph_resolve refuses them.
  NODE_CALL
} NodeKind;

typedef struct {
  int rank;
  const int64_t *items; // NULL for an operand that may have any
} CallStrides;

// One way to run a call.
typedef struct {
  const CallStrides *operands, *results;
  int result_count;
  double cost; // in bytes
} CallVariant;

typedef VECTOR(CallVariant) CallVariants;

// For i outside [0, n): i mod n; the nearest end; i mirrored in the nearest end, once.
typedef enum { EDGE_WRAP, EDGE_CLAMP, EDGE_REFLECT } Edge;

typedef struct {
  NodeKind kind;
  const char *name; // of the input or op that this node is, or is a step of
  const char *op;   // that op, as the graph spells it; "input" for an input
  Position position;
  bool named; // it is the value that `name` stands for, and not a step on the way

  sw_dtype dtype;
  Layout layout;
  const char *const *axis_names; // the user's, for people; it or any of them may be NULL
  int base;                      // the node that owns the storage: itself, for an input or a base
  int64_t storage;               // of an input or a base, in elements
  bool scalar;         // an input of rank 0 passed by value, and never written, viewed or returned
  const double *range; // an input's [low, high) for made-up data, or NULL

  int operand_count;
  const int *operands;

  Function function;
  sw_dtype computing; // never a real narrower than f32, unless the node only moves bits
  Edge edge;
  bool starts_at_operand; // an as_strided that was given no offset
  int axis, other_axis;
  uint32_t axes;
  int64_t start, step;
  uint8_t order[MAX_RANK];
  Number constant;
  bool follows_sizes; // the constant may be another at other sizes
  const CallVariants *variants;
} Node;

typedef struct {
  VECTOR(Node) nodes;
  IntVector inputs, outputs; // nodes, in the order that they were declared
} Graph;

static inline bool node_is_view(const Node *node) {
  return node->kind >= NODE_RESHAPE && node->kind <= NODE_WRITE;
}

#endif
