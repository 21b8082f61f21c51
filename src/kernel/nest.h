// The kernel IR. A nest has two halves.
//
// The body says what happens at one point of a box of digits: values, and stores of them. Each
// value states which element of which node it is; that is the certificate which the verifier
// checks. The schedule spreads the points over blocks, threads and unrolled lanes, and moves all
// data through windows: arrays in registers or shared memory that mirror rows of a buffer.
#ifndef KERNEL_NEST_H
#define KERNEL_NEST_H

#include "kernel/describe.h"

enum {
  MAX_DIGITS = 32,
  MAX_PARTS = 64,
  WARP = 32,
  MAX_THREADS = 1024,
  MAX_SHARED_BYTES = 48 << 10,
  MAX_KERNEL_BUFFERS = 200
};

// A set of digits, loops or parts.
typedef uint64_t Mask;
static inline Mask bit(int index) { return (Mask)1 << index; }
static inline bool has(Mask mask, int index) { return mask >> index & 1; }
static inline int next_bit(Mask mask, int from) {
  return from < 64 && mask >> from ? from + __builtin_ctzll(mask >> from) : -1;
}
#define EACH_BIT(index, mask)                                                                      \
  for (int index = next_bit((mask), 0); (index) >= 0; (index) = next_bit((mask), (index) + 1))

// ---- Indices ----

typedef struct {
  int atom;
  int64_t coefficient;
} Term;

// constant + sum(coefficient * atom), with atoms ascending. A form is never changed in place.
typedef struct {
  const Term *terms;
  int count;
  int64_t constant;
} Form;

// Every atom is non-negative, and refers only to earlier ones.
typedef enum {
  ATOM_DIGIT,     // in [0, size); read off its loop, which is held at its last value past a tail
  ATOM_QUOTIENT,  // operand / size, the operand being non-negative
  ATOM_REMAINDER, // what the quotient `source` leaves
  ATOM_CLAMP,     // operand, held inside [0, size)
  ATOM_REFLECT,   // operand, mirrored once into [0, size)
  ATOM_DATA,      // the value `source` if it is in [0, size), else 0
  ATOM_PART,      // in [0, size): see Part
  ATOM_THREAD     // the thread's number in its block or, if the nest is flat, in the nest
} AtomKind;

typedef struct {
  AtomKind kind;
  int source;
  int64_t size;
  Form operand;
  // Lowering's own notes. The verifier works these out again.
  struct {
    int64_t top;
    Mask digits;
    bool reads_data;
    double expansion; // see form_expansion
  } facts;
} Atom;

typedef struct {
  Form form;
  int64_t limit; // holds where form < limit
} Guard;
typedef VECTOR(Guard) Guards;

// ---- The body ----

// An element in a window: `column` of the row that the current parts select.
typedef struct {
  int window;
  Form column;
} Access;

typedef struct {
  int value;
  const Form *coordinates; // in the shape of the node's operand, which may be a view
} Operand;

typedef enum {
  VALUE_LOAD,
  VALUE_SCALAR,  // an input passed by value
  VALUE_COMPUTE, // the node's op on the operands; for a reduction or product, of a single term
  VALUE_REDUCE   // a reduction or product, with one term at each point of the reducing loops
} ValueKind;

typedef struct {
  ValueKind kind;
  int node;     // the base that this is an element of; for a load after a write, that write
  Form element; // its place in the base's storage

  int buffer; // of a load or a scalar
  Access access;

  const Form *coordinates;
  Operand *operands;
  int operand_count;
  int first;             // a cat has only the operands that it can reach, from this one on,
  const int64_t *starts; // and chooses between them where each starts
} Value;

typedef struct {
  int node; // a base or a write
  int buffer;
  const Form *coordinates;
  Form element;
  int value;
  // The block's share of a reduction, unrounded. Shares are numbered by the block parts of the
  // reducing loops, and each has a whole copy of the node's storage.
  bool partial;
  Access access;
} Store;

// ---- The schedule ----

// A counter in [0, size), written in mixed radix twice: as the body's digits, and as parts. The
// parts may count past the size; that is a tail.
typedef struct {
  int64_t size;
  Form digits, parts;
  bool reduces;
} Loop;

typedef enum {
  PART_BLOCK,  // decoded from the block's number
  PART_THREAD, // decoded from ATOM_THREAD
  PART_LANE,   // an unrolled loop
  PART_SERIAL  // a real loop, between STATEMENT_BEGIN and STATEMENT_END
} PartRole;

typedef struct {
  PartRole role;
  int loop;
  const char *name;
} Part;

// For each setting of `rows` under which `guards` hold, columns [0, run) from `address` in the
// buffer correspond to those from `slot` in the window. They move in aligned vectors of `width`
// elements. A thread moves its own registers; the whole block moves a shared window, and binds
// `rows` anew.
typedef struct {
  int buffer;
  bool shared, writes;
  IntVector rows; // parts, fastest first
  Guards guards;
  Form address; // from the kernel's pointer, so with the buffer's phase
  int address_bits;
  Form slot;
  int slots, run, width;
  int shared_offset; // in bytes
  // Rows start anywhere. Vectors then start at the aligned address before a row: a load takes the
  // neighbours along, and a store moves the row's ends element by element.
  bool skewed;
  // A load leaves out elements outside the buffer; a store, columns from `limit` on.
  bool clipped;
  Form limit;
} Window;

typedef enum {
  STATEMENT_MOVE,    // fills the window `target` or, if it writes, drains it
  STATEMENT_BARRIER, // waits for this thread's fills, then for the block
  STATEMENT_BEGIN,   // opens a loop over every serial part
  STATEMENT_END,
  // These two run for each setting of `lanes` under which `guards` hold.
  STATEMENT_ACCUMULATE, // adds a term to each reduction in `targets`
  STATEMENT_STORE,      // puts each store in `targets` into its window
  // Joins the reduction `target` over each group of `count` threads that lie `spacing` apart, by
  // shuffles and, across warps, through shared memory at Nest.scratch_offset between barriers.
  STATEMENT_COMBINE
} StatementKind;

typedef struct {
  StatementKind kind;
  int target;
  IntVector targets;
  Mask lanes;
  Guards guards;
  int spacing, count;
} Statement;

enum { COST_FEATURES = 36 };

struct Nest {
  int digit_count; // the first atoms
  Mask reducing;   // digits
  VECTOR(Atom) atoms;
  VECTOR(Value) values;
  VECTOR(Store) stores;

  VECTOR(Loop) loops;
  VECTOR(Part) parts;
  int first_part;                      // part k is the atom first_part + k
  IntVector block_order, thread_order; // parts, fastest first; numbers past the last wrap around
  bool flat;
  int threads;
  int64_t blocks;
  int index_bits; // of every index but a window's address
  VECTOR(Window) windows;
  VECTOR(Statement) statements;
  int shared_bytes, scratch_offset;

  KernelCost cost;
  double features[COST_FEATURES]; // what the cost was predicted from
};

static inline int64_t part_size(const Nest *nest, int part) {
  return nest->atoms.items[nest->first_part + part].size;
}

// The parts with this role.
Mask nest_parts(const Nest *nest, PartRole role);
// The parts of the loops that reduce.
Mask nest_reducing_parts(const Nest *nest);
// How many settings these parts have.
int64_t nest_settings(const Nest *nest, Mask parts);
// How many vectors a row of this window can take.
int window_vectors(const Window *window);

#endif
