// How far a right result may be from the interpreter's.
//
// Most ops are exact. The few that are not have an error that the graph format bounds, but what
// follows may magnify it without limit: a cancellation, a `floor`. So no fixed tolerance is right.
// Instead the graph is extended with a radius for each value that such an op reaches, and the
// interpreter computes those element by element.
#include "api/error.h"
#include "api/graph.h"
#include "base/integer.h"
#include "eager/eager.h"
#include "eager/evaluate.h"
#include "ir/ops/resolve.h"
#include "stridewise_unstable.h"

#include <float.h>
#include <math.h>

enum {
  ULPS = 8, // the format's 4, for each of the two results
  LONGEST_CHAIN = 4096
};

typedef struct {
  bool inexact;     // of a base: at some time
  bool either_zero; // of a base: at some time
  int value;        // the same node in the extended graph
  int radius;       // its radius there, an f64 of the same layout, if its base is inexact
} Track;

typedef struct {
  Arena arena;
  const Description *description;
  Graph graph, extended;
  Track *tracks;
  const Node *node; // the one being extended
  sw_leeway *leeways;
  void *const *inputs;
  double *const *bounds;
  Error error;
} Bounding;

static bool is_inexact(const Node *node) {
  if (!dtype_is_real(node->computing)) return false;
  if (node->kind == NODE_MATMUL) return true;
  if (node->kind == NODE_REDUCE || node->kind == NODE_SCAN || node->kind == NODE_SCATTER)
    return node->function == FUNCTION_ADD || node->function == FUNCTION_MUL;
  return node->kind == NODE_POINTWISE && function_rows[node->function].accuracy >= ULPS_OF_RESULT;
}

static bool gives_either_zero(const Node *node) {
  return (node->kind == NODE_POINTWISE || node->kind == NODE_REDUCE) &&
         function_rows[node->function].accuracy == EITHER_ZERO && dtype_is_real(node->computing);
}

static Track *base_track(const Bounding *b, int node) {
  return &b->tracks[b->graph.nodes.items[node].base];
}

static sw_status trace(Bounding *b) {
  TRY(graph_resolve(&b->arena, b->description, NULL, &b->graph, &b->error));
  b->tracks = NEW(&b->arena, Track, b->graph.nodes.count);
  for (int k = 0; k < b->graph.nodes.count; k++) {
    const Node *node = &b->graph.nodes.items[k];
    Track *track = base_track(b, k);
    track->inexact |= is_inexact(node);
    track->either_zero |= gives_either_zero(node);
    for (int j = 0; j < node->operand_count; j++) {
      track->inexact |= base_track(b, node->operands[j])->inexact;
      track->either_zero |= base_track(b, node->operands[j])->either_zero;
    }
  }
  return SW_OK;
}

// ---- Nodes of the extended graph ----

static int append(Bounding *b, Node node, const int *operands, int count) {
  node.operand_count = count;
  node.operands = count ? COPY(&b->arena, int, operands, count) : NULL;
  node.base = count && node_is_view(&node) ? b->extended.nodes.items[operands[0]].base
                                           : b->extended.nodes.count;
  return PUSH(&b->arena, b->extended.nodes, node);
}

static Node widened(const Node *node) {
  Node wide = *node;
  wide.dtype = wide.computing = SW_F64;
  wide.scalar = false;
  return wide;
}

// A row-major f64 base of the shape of `like`.
static Node packed(const Node *like, NodeKind kind, Function function) {
  Node node = widened(like);
  node.kind = kind;
  node.displaced_by = 0;
  node.function = function;
  layout_pack_row_major(&node.layout);
  node.storage = layout_count(&node.layout);
  return node;
}

static int constant(Bounding *b, double value) {
  Node node = packed(&(Node){.name = b->node->name, .op = b->node->op}, NODE_CONSTANT, 0);
  node.constant.real = value;
  return append(b, node, NULL, 0);
}

// These have the layout of the node being extended.
static int pointwise(Bounding *b, Function function, const int *operands, int count) {
  Node node = widened(b->node);
  node.kind = NODE_POINTWISE;
  node.function = function;
  return append(b, node, operands, count);
}

static int unary(Bounding *b, Function function, int x) { return pointwise(b, function, &x, 1); }

static int binary(Bounding *b, Function function, int x, int y) {
  return pointwise(b, function, (int[]){x, y}, 2);
}

// `radius + factor * size`, where `radius` may be -1 for none.
static int widen(Bounding *b, int radius, double factor, int size) {
  const int more = binary(b, FUNCTION_MUL, size, constant(b, factor));
  return radius < 0 ? more : binary(b, FUNCTION_ADD, radius, more);
}

// Zeros, with the layout and the storage of the base `like`, which may be an input.
static int zeros(Bounding *b, const Node *like) {
  Node flat = widened(like), view = flat;
  flat.kind = NODE_CONSTANT;
  flat.constant.real = 0;
  flat.layout = (Layout){.rank = 1, .shape = {like->storage}, .strides = {1}};
  view.kind = NODE_AS_STRIDED;
  return append(b, view, (int[]){append(b, flat, NULL, 0)}, 1);
}

static int radius_or_zeros(Bounding *b, int node) {
  if (base_track(b, node)->inexact) return b->tracks[node].radius;
  const Node shape = packed(&b->graph.nodes.items[node], NODE_CONSTANT, 0);
  return zeros(b, &shape);
}

// The magnitude of an operand, in its own shape; with `padded`, the most that it may be.
static int operand_size(Bounding *b, int which, bool padded) {
  const int operand = b->node->operands[which];
  const Node *like = &b->graph.nodes.items[operand];
  const Track *track = &b->tracks[operand];
  const int size = append(b, packed(like, NODE_POINTWISE, FUNCTION_ABS), &track->value, 1);
  if (!padded || !base_track(b, operand)->inexact) return size;
  return append(b, packed(like, NODE_POINTWISE, FUNCTION_ADD), (int[]){size, track->radius}, 2);
}

// ---- Radii ----

typedef struct {
  double epsilon, least_normal;
} Precision;

static Precision precision(sw_dtype dtype) {
  switch (dtype) {
  case SW_F16: return (Precision){0x1p-10, 0x1p-14};
  case SW_BF16: return (Precision){0x1p-7, FLT_MIN};
  case SW_F32: return (Precision){FLT_EPSILON, FLT_MIN};
  default: return (Precision){DBL_EPSILON, DBL_MIN};
  }
}

// Adds `ulps` of `size` in the computing type, and the rounding of `value` to the node's dtype.
static int add_own_error(Bounding *b, int radius, double ulps, int size, int value) {
  const Precision working = precision(b->node->computing), stored = precision(b->node->dtype);
  radius = widen(b, radius, ulps * working.epsilon, size);
  radius = widen(b, radius, stored.epsilon, radius);
  radius = widen(b, radius, stored.epsilon, unary(b, FUNCTION_ABS, value));
  // An intermediate of sigmoid or silu may overflow where the result is merely tiny.
  const double least = 256 * working.least_normal + stored.epsilon * stored.least_normal;
  return binary(b, FUNCTION_ADD, radius, constant(b, least));
}

// Applies the node itself at every corner of its operands' intervals. -1 if all are exact.
static int carried_radius(Bounding *b, int value) {
  Node node = *b->node;
  if (node.function != FUNCTION_REINTERPRET) node.computing = dtype_computing(node.computing);
  int ends[3][2] = {{0}}, varied = 0;
  for (int k = 0; k < node.operand_count; k++) {
    const Track *operand = &b->tracks[node.operands[k]];
    ends[k][0] = operand->value;
    if (!base_track(b, node.operands[k])->inexact) continue;
    varied |= 1 << k;
    ends[k][0] = binary(b, FUNCTION_SUB, operand->value, operand->radius);
    ends[k][1] = binary(b, FUNCTION_ADD, operand->value, operand->radius);
  }
  int radius = -1;
  for (int corner = 0; varied && corner <= varied; corner++) {
    if (corner & ~varied) continue;
    const int operands[] = {ends[0][corner & 1], ends[1][corner >> 1 & 1],
                            ends[2][corner >> 2 & 1]};
    const int reached = append(b, node, operands, node.operand_count);
    const int distance = unary(b, FUNCTION_ABS, binary(b, FUNCTION_SUB, reached, value));
    radius = radius < 0 ? distance : binary(b, FUNCTION_MAXIMUM, radius, distance);
  }
  return radius;
}

// Whether the node asks which elements attain the extreme that the node before it took of them.
static bool asks_for_extreme(const Bounding *b) {
  const Node *node = b->node, *before = node - 1;
  if (node->function != FUNCTION_GE && node->function != FUNCTION_LE) return false;
  return &b->graph.nodes.items[node->operands[1]] == before && before->kind == NODE_REDUCE &&
         before->operands[0] == node->operands[0] &&
         before->function == (node->function == FUNCTION_GE ? FUNCTION_MAXIMUM : FUNCTION_MINIMUM);
}

// Intervals forget that some element attains an extreme. Where only one may, it surely does.
static int unless_unrivalled(Bounding *b, int radius, int value) {
  Node count = widened(b->node - 1);
  count.function = FUNCTION_ADD;
  const int candidates = append(b, count, (int[]){binary(b, FUNCTION_MAXIMUM, value, radius)}, 1);
  return binary(b, FUNCTION_MINIMUM, radius,
                unary(b, FUNCTION_ABS, binary(b, FUNCTION_SUB, candidates, constant(b, 1))));
}

static int pointwise_radius(Bounding *b, int value) {
  const int radius = carried_radius(b, value);
  if (radius >= 0 && asks_for_extreme(b)) return unless_unrivalled(b, radius, value);
  if (!is_inexact(b->node)) return radius;
  const int size = function_rows[b->node->function].accuracy == ULPS_OF_OPERAND
                       ? operand_size(b, 0, true)
                       : unary(b, FUNCTION_ABS, value);
  return add_own_error(b, radius, ULPS, size, value);
}

// Each addition of a chain errs by half an ulp of the terms' total size.
static double chain_ulps(int64_t additions) { return ULPS + (double)additions / 2; }

static int reduction_radius(Bounding *b, int value) {
  const int operand = b->node->operands[0];
  Node reduction = widened(b->node);
  if (reduction.function == FUNCTION_MINIMUM) reduction.function = FUNCTION_MAXIMUM;
  const int radius =
      base_track(b, operand)->inexact ? append(b, reduction, &b->tracks[operand].radius, 1) : -1;
  if (!is_inexact(b->node)) return radius;
  const int64_t terms = b->node->kind == NODE_SCAN ? b->node->layout.shape[b->node->axis]
                                                   : evaluate_depth(&b->graph, b->node);
  const int size = append(b, reduction, (int[]){operand_size(b, 0, true)}, 1);
  return add_own_error(b, radius, chain_ulps(minimum(terms, LONGEST_CHAIN)), size, value);
}

// Of a matrix product, or of a reduction by multiplying.
static int product_size(Bounding *b, bool padded) {
  int factors[2];
  for (int k = 0; k < b->node->operand_count; k++) factors[k] = operand_size(b, k, padded);
  return append(b, widened(b->node), factors, b->node->operand_count);
}

static int product_radius(Bounding *b, int value) {
  const int *operands = b->node->operands, size = product_size(b, true);
  const bool carried = base_track(b, operands[0])->inexact ||
                       base_track(b, operands[b->node->operand_count - 1])->inexact;
  const int radius = carried ? binary(b, FUNCTION_SUB, size, product_size(b, false)) : -1;
  if (!is_inexact(b->node)) return radius;
  // cuBLAS may add all the terms in one chain. Factors are each rounded, however they are grouped.
  return add_own_error(b, radius, chain_ulps(evaluate_depth(&b->graph, b->node)), size, value);
}

// An infinity or a NaN is given no leeway: it must be matched.
static int finite_or_zero(Bounding *b, int radius) {
  const int finite = binary(b, FUNCTION_LT, radius, constant(b, INFINITY));
  b->extended.nodes.items[finite].dtype = SW_BOOL;
  return pointwise(b, FUNCTION_WHERE, (int[]){finite, radius, constant(b, 0)}, 3);
}

static bool is_index(const Node *node, int which) {
  if (node->kind == NODE_SCATTER) return which >= SCATTER_FIRST_INDEX;
  return which == 1 && (node->kind == NODE_GATHER || node_takes_position(node));
}

// What each addition of a scatter may add to the error, from one of its two kinds of term: what the
// destination holds, and the source.
static int with_scatter_error(Bounding *b, int which, int radius) {
  const Node *scatter = b->node;
  const Node shape = packed(&b->graph.nodes.items[scatter->operands[which]], NODE_POINTWISE, 0);
  const double ulps = chain_ulps(scatter->layout.shape[scatter->axis]);
  const int size = operand_size(b, which, true);
  b->node = &shape;
  // The destination has been written by now. Before, it was no larger by more than the source.
  const Precision own = precision(scatter->dtype);
  const int wider = finite_or_zero(
      b, binary(b, FUNCTION_ADD, widen(b, radius, (1 + which) * ulps * own.epsilon, size),
                constant(b, own.least_normal))); // which a GPU's atomics take for 0
  b->node = scatter;
  if (which) return wider;
  Node write = widened(&b->graph.nodes.items[scatter->operands[0]]);
  write.kind = NODE_WRITE;
  return append(b, write, (int[]){radius, wider}, 2);
}

// A node that only moves elements moves their radii the same way, and a scatter adds them.
static int moved_radius(Bounding *b) {
  int *operands = NEW(&b->arena, int, b->node->operand_count);
  for (int k = 0; k < b->node->operand_count; k++) {
    const int operand = b->node->operands[k];
    operands[k] = is_index(b->node, k) ? b->tracks[operand].value : radius_or_zeros(b, operand);
  }
  // Such a scatter only finds the scale for an exact sum, which does not depend on it.
  if (b->node->function == FUNCTION_MAXIMUM) return operands[0];
  for (int k = 0; is_inexact(b->node) && k < SCATTER_FIRST_INDEX; k++)
    operands[k] = with_scatter_error(b, k, operands[k]);
  return append(b, widened(b->node), operands, b->node->operand_count);
}

static int find_radius(Bounding *b, int value) {
  int radius = -1;
  switch (b->node->kind) {
  case NODE_INPUT:
  case NODE_CONSTANT:
  case NODE_IOTA: break;
  case NODE_POINTWISE: radius = pointwise_radius(b, value); break;
  case NODE_SCAN:
  case NODE_REDUCE:
    radius = (b->node->function == FUNCTION_MUL ? product_radius : reduction_radius)(b, value);
    break;
  case NODE_MATMUL: radius = product_radius(b, value); break;
  default: return moved_radius(b);
  }
  if (radius < 0) return zeros(b, b->node); // it is exact until something is written into it
  return finite_or_zero(b, radius);
}

static sw_status find_bounds(void *context) {
  Bounding *b = context;
  TRY(trace(b));
  for (int k = 0; k < b->graph.nodes.count; k++) {
    b->node = &b->graph.nodes.items[k];
    int *operands = NEW(&b->arena, int, b->node->operand_count);
    for (int j = 0; j < b->node->operand_count; j++)
      operands[j] = b->tracks[b->node->operands[j]].value;
    b->tracks[k].value = append(b, *b->node, operands, b->node->operand_count);
    if (base_track(b, k)->inexact) b->tracks[k].radius = find_radius(b, b->tracks[k].value);
  }
  EACH (input, b->graph.inputs) PUSH(&b->arena, b->extended.inputs, b->tracks[*input].value);
  VECTOR(void *) outputs = {0};
  for (int k = 0; k < b->graph.outputs.count; k++) {
    const int output = b->graph.outputs.items[k];
    if (!base_track(b, output)->inexact) continue;
    Node copy = packed(&b->graph.nodes.items[output], NODE_POINTWISE, FUNCTION_COPY);
    const int node = append(b, copy, &b->tracks[output].radius, 1);
    PUSH(&b->arena, b->extended.outputs, node);
    PUSH(&b->arena, outputs, b->bounds[k]);
  }
  const EagerArguments arguments = {.inputs = b->inputs, .outputs = outputs.items};
  return eager_run(&b->extended, &arguments, &b->error);
}

static sw_status find_leeways(void *context) {
  Bounding *b = context;
  TRY(trace(b));
  for (int k = 0; k < b->graph.outputs.count; k++) {
    const Track *track = base_track(b, b->graph.outputs.items[k]);
    b->leeways[k] = (sw_leeway){.exact = !track->inexact, .either_zero = track->either_zero};
  }
  return SW_OK;
}

static sw_status run_guarded(Bounding *b, sw_status (*work)(void *), sw_error **error) {
  const sw_status status = arena_guard(&b->arena, work, b, &b->error);
  arena_free(&b->arena);
  return error_export(status, &b->error, error);
}

sw_status sw_output_leeways(const sw_graph *graph, sw_leeway *leeways, sw_error **error) {
  Bounding b = {.description = graph_description(graph), .leeways = leeways};
  return run_guarded(&b, find_leeways, error);
}

sw_status sw_output_bounds(const sw_graph *graph, void *const *inputs, double *const *bounds,
                           sw_error **error) {
  Bounding b = {.description = graph_description(graph), .inputs = inputs, .bounds = bounds};
  return run_guarded(&b, find_bounds, error);
}
