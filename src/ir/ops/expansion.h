// What an op's definition works with: its operands and arguments, and the primitives.
//
// A definition reads as straight-line code, because a refusal unwinds to expansion_run. Values are
// the indices of their nodes. A Node pointer stays readable after more nodes are added.
#ifndef IR_OPS_EXPANSION_H
#define IR_OPS_EXPANSION_H

#include "base/integer.h"
#include "ir/graph/graph.h"
#include "ir/ops/resolve.h"
#include "ir/read/description.h"

#include <inttypes.h>

enum { MAX_PRIMITIVES = 1000000 };
#define MAX_BYTES ((int64_t)1 << 62) // a tensor, and a storage, is smaller than this

typedef struct Expansion {
  Resolver *resolver;
  Arena *arena;
  const Entry *entry;
  const Placement *placement; // of an input, or NULL
  int first;                  // the first node that this entry adds
  Error *error;
  jmp_buf on_refusal;
} Expansion;

// Runs `work`, and gives the status of its refusal, if any.
sw_status expansion_run(Expansion *e, void (*work)(Expansion *e));

// These point at `key`'s value, or with KEY_NONE at the entry. The first is SW_INVALID_GRAPH.
#define refuse(e, key, ...) refuse_as((e), SW_INVALID_GRAPH, (key), __VA_ARGS__)
_Noreturn void refuse_as(Expansion *e, sw_status status, Keyword key, const char *format, ...)
    PRINTF_LIKE(4, 5);
// Refuses with the error that is filled in, unless `status` is SW_OK.
void require(Expansion *e, sw_status status, Keyword key);

// For messages: "`x` (f32 [2, 3])", and "[2, 3]".
const char *show(Expansion *e, int value);
const char *show_list(Expansion *e, const int64_t *numbers, int count);

// Size arithmetic that refuses to overflow.
int64_t size_add(Expansion *e, int64_t a, int64_t b);
int64_t size_multiply(Expansion *e, int64_t a, int64_t b);

// ---- Operands and arguments ----

typedef struct {
  int count;
  int64_t items[2 * MAX_RANK];
} Integers;

typedef struct {
  sw_dtype dtype; // bool, i64 or f64
  Number number;
  bool follows_sizes;
} Literal;

static inline const Node *node_of(const Expansion *e, int value) {
  return &e->resolver->graph.nodes.items[value];
}
static inline const Layout *layout_of(const Expansion *e, int value) {
  return &node_of(e, value)->layout;
}
static inline sw_dtype dtype_of(const Expansion *e, int value) { return node_of(e, value)->dtype; }
static inline sw_dtype dtype_of_total(const Expansion *e, int value) {
  return dtype_is_real(dtype_of(e, value)) ? dtype_of(e, value) : SW_I64;
}

// For numbers up to `count`. A GPU compares 32 bits at a time.
static inline sw_dtype dtype_of_places(int64_t count) {
  return count <= INT32_MAX ? SW_I32 : SW_I64;
}
static inline bool is_fp8(sw_dtype dtype) { return dtype_is_real(dtype) && dtype_size(dtype) == 1; }

// The operand at `index`, which must be a tensor of a dtype that the op takes.
int operand(Expansion *e, int index);
// The same, but a number or a scalar input is cast to `dtype`.
int operand_or_number(Expansion *e, int index, sw_dtype dtype);
// Refuses a dtype that the op does not take.
void require_dtype(Expansion *e, sw_dtype dtype);
// Refuses a dtype that cannot be promoted with the other.
sw_dtype promote(Expansion *e, sw_dtype a, sw_dtype b);

bool has_argument(const Expansion *e, Keyword key);
// The scalar input that `key` names, or -1.
int launched_argument(Expansion *e, Keyword key);
int choice_argument(const Expansion *e, Keyword key, int absent);
int64_t integer_argument(Expansion *e, Keyword key, int64_t absent);
Integers list_argument(Expansion *e, Keyword key); // empty if absent
Literal literal_of(Expansion *e, const Quantity *term);
Literal number_argument(Expansion *e, Keyword key); // 0 if absent
// That number as a `dtype`, which must have room for it.
Number fill_argument(Expansion *e, Keyword key, sw_dtype dtype);
// A layout with the shape under `key`, whose sizes are not negative.
Layout shape_argument(Expansion *e, Keyword key);
// Sets the strides of `layout`, one for each of its axes.
void strides_argument(Expansion *e, Keyword key, Layout *layout);

// `axis` of `value`, counted from the front among `count` places.
int normal_axis(Expansion *e, Keyword key, int value, int64_t axis, int count);
// The axis under `key`, 0 if absent.
int axis_argument(Expansion *e, Keyword key, int value);
// A mask of the distinct axes under `key`. A value of rank 0 takes 0 and -1, which give no bit.
uint32_t axes_argument(Expansion *e, Keyword key, int value);

// ---- Primitives. Their arguments are already normalised. ----

// Refuses a shape whose elements could not be counted.
void require_countable(Expansion *e, const Layout *layout, sw_dtype dtype);
// Refuses, as SW_OVERLAP, a layout in which two elements share memory.
void require_no_overlap(Expansion *e, Keyword key, const char *subject, const Layout *layout);
// Widens `shape` so that `other` broadcasts to it; false if they conflict.
bool broadcast_shape(Layout *shape, const Layout *other);
// The axes along which `x` only repeats itself, by its op or by the strides that an input states.
uint32_t repeating_axes(Expansion *e, int x);
Layout resized(const Layout *from, int axis, int64_t size);
void append_axis(Expansion *e, Layout *layout, int64_t size, int64_t stride);
Layout row_major(Expansion *e, Layout shape);
// Dense, with its axes in the memory order of `model`, which has the same rank.
Layout ordered_like(Expansion *e, Layout shape, int model);

int emit_input(Expansion *e, Node node);
// `node` has its kind, layout and arguments.
int emit_view(Expansion *e, int x, Node node);
int emit_base(Expansion *e, Node node, const int *operands, int count);

int emit_same(Expansion *e, int x);
int emit_unsqueeze(Expansion *e, int x, int axis);
int emit_expand(Expansion *e, int x, const Layout *shape);
int emit_permute(Expansion *e, int x, const int *order);
int emit_slice(Expansion *e, int x, int axis, int64_t start, int64_t size, int64_t step);
// Makes `view`, the slice or select that was just added, move with a scalar input.
int displace(Expansion *e, int view, int position);
int emit_unfold(Expansion *e, int x, int axis, int64_t size, int64_t step);
// A view where strides can express it, else a view of a row-major copy.
int emit_reshape(Expansion *e, int x, Layout shape);
int emit_write(Expansion *e, int destination, int source);

int emit_constant(Expansion *e, sw_dtype dtype, Layout layout, Number number);
int emit_number(Expansion *e, sw_dtype dtype, Literal literal); // cast, and of rank 0
int emit_integer(Expansion *e, int64_t integer);                // an i64 of rank 0
// A number of rank 0 that changes with the sizes, and so is passed at launch under share_sizes.
int emit_size(Expansion *e, sw_dtype dtype, int64_t size);
int emit_iota(Expansion *e, int64_t start, int64_t step, int64_t count);
// 0, 1, 2 and so on along these axes of `shape`, with size 1 on the others.
int emit_places(Expansion *e, Layout shape, uint32_t axes, sw_dtype dtype);
int emit_copy(Expansion *e, int x, sw_dtype dtype, Layout layout);
// The parts fill `layout` along `axis`. Overwrites `parts`.
int emit_join(Expansion *e, int *parts, int count, int axis, sw_dtype dtype, Layout layout);
int emit_remap(Expansion *e, int x, int axis, int64_t size, int64_t start, int64_t step, Edge edge);
int emit_gather(Expansion *e, int x, int index, int axis);
// `x` itself if it has that dtype.
int emit_cast(Expansion *e, int x, sw_dtype dtype);
// `b` is -1 for a function of one operand.
int emit_pointwise(Expansion *e, Function function, sw_dtype computing, sw_dtype dtype,
                   Layout layout, int a, int b);
// Row-major, in the shape that the two broadcast to. The result is a `computing`, or else a bool.
int emit_binary(Expansion *e, Function function, sw_dtype computing, int a, int b);
// `a` where the bool `condition` holds, else `b`. The two have one dtype.
int emit_choice(Expansion *e, Layout layout, int condition, int a, int b);
// `x` where `condition` holds, else 0. A product with the condition would spread a NaN.
int emit_masked(Expansion *e, int condition, int x);
// The values of `x` as the op's result: in new storage, and row-major.
int emit_packed(Expansion *e, int x);

// ---- Ops that are steps of other ops ----

// A negative width crops, by no more than there is.
int emit_pad(Expansion *e, int x, int axis, int64_t before, int64_t after, Number value);
// A row-major copy with `axis` repeated as a whole, or with `each` one element at a time.
int emit_repeat(Expansion *e, int x, int axis, int64_t times, bool each);
// The whole chunks of this length: `axis` counts them, and a new axis after it runs along each.
int emit_chunks(Expansion *e, int x, int axis, int64_t length);
// Keeps the axes, with size 1.
int emit_reduce(Expansion *e, Function function, int x, uint32_t axes, sw_dtype dtype);

#endif
