// What the files of the random graph generator share.
#ifndef TESTS_SUPPORT_RANDOM_BUILDER_H
#define TESTS_SUPPORT_RANDOM_BUILDER_H

#include "base/text.h"
#include "ir/graph/dtype.h"
#include "ir/graph/layout.h"
#include "support/random_graph.h"

// A value of the graph. Every function here passes on a NULL one, which means "not valid".
typedef struct {
  const char *name, *base;
  sw_dtype dtype;
  int rank;
  int64_t shape[MAX_RANK], count, storage;
  bool small; // its elements are whole numbers that fit a byte
} Tensor;

typedef struct {
  Arena arena;
  Dice *dice;
  GraphScale scale;
  sw_graph *graph;
  int names;
  bool has_positions;
  const char *prefix; // of the next node's name
  VECTOR(Tensor *) made, pool;
} Builder;

// `attributes` reads "key=text;key=text". Operands end with NULL.
Tensor *builder_node(Builder *builder, const char *op, const Tensor *const *operands,
                     const char *attributes, ...) PRINTF_LIKE(4, 5);
#define OF(...) ((const Tensor *const[]){__VA_ARGS__, NULL})
#define NODE(...) builder_node(builder, __VA_ARGS__)
#define WORD(...) ONE_OF(builder->dice, const char *, __VA_ARGS__)
#define NONE ";"

// In a random layout. With a `bound`, it holds indices below that.
Tensor *builder_input(Builder *builder, sw_dtype dtype, int rank, const int64_t *shape,
                      int64_t bound);
Tensor *builder_scalar(Builder *builder);
// The name of a new scalar input that is below `count`.
const char *builder_position(Builder *builder, int64_t count);
const Tensor *builder_literal(Builder *builder, int64_t value);
Tensor *builder_as_small_as(Tensor *made, const Tensor *x);
Tensor *builder_cast(Builder *builder, const Tensor *x, sw_dtype dtype);
// What lies in the storage of `x` is no longer known to be small.
void builder_note_write(Builder *builder, const Tensor *x);
int builder_axis(Builder *builder, const Tensor *x);
const char *builder_list(Builder *builder, const int64_t *numbers, int count);
void builder_order(Builder *builder, int64_t *order, int count);
int64_t builder_size(Builder *builder, int64_t most);
sw_dtype builder_dtype(Builder *builder);

// Applies a random op to `x`, with whatever other operands that needs. random_ops.c
Tensor *random_op(Builder *builder, Tensor *x);
// The same, of an op whose result is not exact.
Tensor *random_rough_op(Builder *builder, Tensor *x);

// random_indexing.c
Tensor *random_gather(Builder *builder, Tensor *x);
Tensor *random_scatter(Builder *builder, Tensor *x);
Tensor *random_position(Builder *builder, Tensor *x);
Tensor *random_bitcast(Builder *builder, Tensor *x);

#endif
