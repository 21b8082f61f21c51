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
  // A slice or a select may have a scalar input as its second operand. That position is then added
  // to `start` at run time, and the node's layout is the one at position 0.

  // The second operand, of x's shape and dtype, replaces x's elements. The node is then a view
  // equal to x. That operand is a FUNCTION_COPY node which nothing else reads, so that lowering
  // can store it first. x does not overlap itself.
  NODE_WRITE,
  // A write at indices from the data. The operands are x, a source as above, and an integer index
  // for each of some neighbouring axes of x, from `axis` on. All but x have the node's shape, and
  // each index is a view of a FUNCTION_COPY node of its own. The source's element c goes to x at c,
  // but on those axes at the indices' elements c. If one is out of range, it goes nowhere.
  //
  // `function` says what the element of x becomes: the source's (copy), their sum (add), or the
  // greater of the two (maximum, for numbers that are not negative). The last two take dtypes of 4
  // or 8 bytes. The source's elements go in any order. Nothing reads this node, whose layout gives
  // the place for indices of 0.
  NODE_SCATTER,

  // Bases.
  NODE_CONSTANT, // `constant` everywhere
  NODE_IOTA,     // rank 1, i64: `start + step * c[0]`
  // `function` of the operands, which broadcast. Each is cast to `computing` (but for where's
  // condition, a bool), and the result is cast to the node's dtype. With FUNCTION_COPY this is
  // every cast, clone and change of layout; a copy or a where within one dtype moves bits
  // untouched. FUNCTION_REINTERPRET gives the operand's bits another dtype of their size.
  NODE_POINTWISE,
  NODE_CAT,   // two or more operands, none empty, all of the node's dtype, joined along `axis`
  NODE_REMAP, // x at `start + step * c[axis]`, step being 1 or -1, brought into range by `edge`
  // x at c, but on `axis` at the second operand's element c. That one has the node's shape and an
  // integer dtype. Where the node is not empty, neither is x.
  NODE_GATHER,
  // `function` (add, mul, minimum or maximum) over x's axes in the mask `axes`, which the node
  // keeps with size 1. Elements are cast to `computing` first. x is not empty, and the mask may be.
  NODE_REDUCE,
  // The sum of x's elements up to c on `axis`, which is longer than 1. They are cast to `computing`
  // first, which is also the node's dtype.
  NODE_SCAN,
  // [batch, m, k] times [batch, k, n], row-major, all of one dtype and not empty, accumulated in
  // `computing`. Real operands have layouts that BLAS can state: no negative stride; one matrix
  // axis of stride 1 or size 1; the other of size 1 or with a stride of at least the first's size.
  // No operand is at a position.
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
  int displaced_by;              // the latest view on the way here that takes a position, or 0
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
  return node->kind >= NODE_RESHAPE && node->kind <= NODE_SCATTER;
}

static inline bool node_is_write(const Node *node) {
  return node->kind == NODE_WRITE || node->kind == NODE_SCATTER;
}

enum { SCATTER_FIRST_INDEX = 2 }; // among its operands

static inline bool node_takes_position(const Node *node) {
  return (node->kind == NODE_SLICE || node->kind == NODE_SELECT) && node->operand_count == 2;
}

// How many positions, from 0 on, keep such a view inside its operand.
static inline int64_t node_positions(const Graph *graph, const Node *node) {
  const int64_t reach =
      node->kind == NODE_SLICE ? node->step * (node->layout.shape[node->axis] - 1) : 0;
  return graph->nodes.items[node->operands[0]].layout.shape[node->axis] - node->start - reach;
}

// For an input that several views take: `*count` starts at 0, and ends as what they all allow.
static inline void narrow_positions(int64_t *count, const Graph *graph, const Node *view) {
  if (!*count || *count > node_positions(graph, view)) *count = node_positions(graph, view);
}

#endif
