// A Body says what happens at one point of a box of digits: values, and stores of them. It says
// nothing of threads, vectors or the order of the points.
//
// Each value states which element of which node it is. That is the certificate which the verifier
// checks against the graph.
#ifndef KERNEL_BODY_H
#define KERNEL_BODY_H

#include "ir/graph/pointwise.h"
#include "kernel/form.h"
#include "stridewise.h"

enum { MAX_DIGITS = 32 };

typedef struct {
  int value;
  const Form *coordinates; // in the shape of the node's operand, which may be a view
} Operand;

// A number that follows from the point's place alone, exactly: `numerator / 2^shift`.
typedef struct {
  Form numerator;
  int shift;
  Form rest; // where the op rounds down: what its division leaves
} Known;

typedef enum {
  VALUE_LOAD,
  VALUE_SCALAR,  // an input passed by value
  VALUE_COMPUTE, // the node's op on the operands; for a reduction or product, of a single term
  VALUE_REDUCE   // a reduction, product or scan, with a term at each setting of its digits
} ValueKind;

typedef struct {
  ValueKind kind;
  int node;     // the base that this is an element of or, after a write, that write
  Form element; // its place in the base's storage or, if it is loaded, in the buffer
  int buffer;   // of a load or a scalar

  const Form *coordinates;
  Operand *operands;
  int operand_count;
  int first;             // a cat has only the operands that it can reach, from this one on,
  const int64_t *starts; // and chooses between them where each starts

  // A gather whose index is known has only its first operand. The index is then the value
  // `known_index`, which is there for the proof and is never computed.
  int known_index;
  const Known *known; // of such an index, and of all that it comes from; else NULL

  // Of a reduction.
  bool partial; // it has only the terms that one block takes, and can only be stored
  bool scans;   // it has only the terms up to the point's own
  // The type of its running total. If that is compound, its operand is the `x` of dtype.h.
  sw_dtype accumulator;
} Value;

// A partial result is stored unrounded, in a buffer that has a whole copy of the node's storage for
// each block along the terms. A later body joins those.
typedef struct {
  int node; // a base or a write
  int buffer;
  const Form *coordinates; // NULL if the buffer is staged
  Form element;
  int value;
  // Of a scatter: an ATOM_DATA for each of its indices, and how the value joins what is there.
  IntVector indices;
  Function function;
} Store;

typedef struct {
  int digit_count; // the first atoms
  // The digits that number the terms of its whole reductions, and of its partial ones. The two sets
  // are apart. A layer norm's gradient has both: it sums each row whole, and the columns in part.
  Mask whole, partial;
  Atoms atoms;
  VECTOR(Value) values; // each uses only earlier ones
  VECTOR(Store) stores;
} Body;

// The digits that number a reduction's terms.
static inline Mask value_terms(const Body *body, const Value *value) {
  return value->partial ? body->partial : body->whole;
}

static inline bool body_reduces(const Body *body) { return body->whole | body->partial; }

static inline bool body_scans(const Body *body) {
  EACH (value, body->values)
    if (value->scans) return true;
  return false;
}

static inline bool store_scatters(const Store *store) { return store->indices.count; }

// Whether it reads no memory, as the padding around a tensor does not.
static inline bool body_only_fills(const Body *body) {
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD) return false;
  return true;
}

static inline bool store_is_partial(const Body *body, const Store *store) {
  return body->values.items[store->value].partial;
}

#endif
