// A Nest is a body under a schedule. It says which thread takes which point, and how the data gets
// there, but not yet with which instructions.
#ifndef KERNEL_NEST_H
#define KERNEL_NEST_H

#include "kernel/schedule.h"
#include "kernel/target.h"

enum { MAX_PARTS = 64, COST_FEATURES = 73 };

// ---- Who takes which point ----

// A counter in [0, size), written in mixed radix twice: as the body's digits, and as parts. A loop
// of 1000 may be `256 * block + 4 * thread + unrolled`, which counts to 1023. What lies past the
// size is its tail.
typedef struct {
  int64_t size;
  Form digits, parts;
  const char *name; // after the user's axes
} Loop;
typedef VECTOR(Loop) Loops;

typedef enum {
  PART_BLOCK,    // decoded from the block's number
  PART_THREAD,   // decoded from ATOM_THREAD
  PART_UNROLLED, // a loop that the compiler writes out
  PART_SERIAL    // a loop around whole statements, from STATEMENT_BEGIN to STATEMENT_END
} PartRole;

typedef struct {
  PartRole role;
  int loop;
  const char *name; // for people only
} Part;

typedef struct {
  Form form;
  int64_t limit; // holds where form < limit
} Guard;
typedef VECTOR(Guard) Guards;

// ---- How the data moves ----

// The body never touches a buffer itself. It reads and writes windows: small arrays, in a thread's
// registers or in the block's shared memory, that mirror some rows of a buffer. A row is `run`
// neighbouring elements, and there is one for each setting of the parts in `rows`:
//
//   window[slot + column] mirrors buffer[address + column], for each column in [0, run)
//
// `address` and `slot` depend on the row. Rows at which a guard fails are left out. A thread moves
// its own registers. A shared window, or tile, is moved by the whole block, whose threads deal the
// rows out afresh; that is how a tile is read along one axis and used along another.
typedef struct {
  int buffer;
  bool shared, writes;
  IntVector rows; // parts, fastest first
  Guards guards;
  Form address; // from the kernel's pointer, so with the buffer's phase
  int address_bits;
  Form slot;
  int slots, run;
  int width;         // rows move in aligned vectors of this many elements
  int shared_offset; // in bytes
  int joined;        // a pass may read so many neighbouring slots of a tile as one vector
  bool cached;       // a tile is filled through L1
  // Rows start anywhere in a vector. A load then takes the neighbours along, and a store moves the
  // row's two ends element by element.
  bool skewed;
  // A load leaves out elements outside the buffer; a store, columns from `limit` on.
  bool clipped;
  Form limit;
  Function function; // unless it is a copy, a store joins each element to what is there, atomically
} Window;

// Where a load or a store of the body finds its element: in `column` of the current row.
typedef struct {
  int window;
  Form column;
} Access;

// ---- In which order ----

typedef enum {
  STATEMENT_MOVE,    // fills the window `target` or, if it writes, drains it
  STATEMENT_BARRIER, // waits for this thread's fills, then for the block
  STATEMENT_BEGIN,   // opens a loop over every serial part
  STATEMENT_END,
  // These two are passes. They run for each setting of `unrolled` under which `guards` hold.
  STATEMENT_ACCUMULATE, // adds a term to each reduction or scan in `targets`
  STATEMENT_STORE,      // puts each store in `targets` into its window
  // Joins the reduction `target` over each group of `count` threads that lie `spacing` apart.
  // Across warps, it may use the shared memory from Nest.scratch_offset on. If the nest has
  // clusters, each thread then joins it with the like threads of its cluster's blocks. A scan has
  // one in each turn, even for a single thread, which also finds the terms ahead of each thread's
  // own.
  STATEMENT_COMBINE
} StatementKind;

typedef struct {
  StatementKind kind;
  int target;
  IntVector targets;
  Mask unrolled;
  Guards guards;
  // Values that a pass leaves in registers, one for each setting of the unrolled parts. Later
  // statements take them from there, and do not work them out again.
  IntVector keeps;
  int spacing, count;
} Statement;

// The cost model's view: totals over the launch.
typedef struct {
  double sectors_needed, sectors_touched; // 32-byte sectors of global memory
  double bank_conflict_ways;              // 1 is none, 0 is no shared access
  double instructions_per_element;
  double microseconds; // predicted, for the target
  double rounds;       // its blocks, over those that the target runs at once
} KernelCost;

typedef struct {
  int number; // its place among the program's bodies
  Body body;
  Schedule schedule;

  Atoms atoms;    // the body's, then the parts, then any that the windows need
  int first_part; // part k is the atom first_part + k
  Loops loops;
  VECTOR(Part) parts;
  IntVector block_order, thread_order; // parts, fastest first; numbers past the last wrap around
  bool flat, backward;                 // if backward, the blocks are numbered from the last
  bool unrolls_turns;                  // the compiler writes out the serial loops too
  int threads;
  int64_t blocks;
  int cluster;    // so many neighbouring blocks share the terms of each whole reduction; else 1
  int index_bits; // of every index but a window's address

  VECTOR(Window) windows;
  Access *load_accesses, *store_accesses; // for each of the body's values, and of its stores
  VECTOR(Statement) statements;
  int shared_bytes, scratch_offset;

  KernelCost cost;
  double features[COST_FEATURES]; // what the cost was predicted from
} Nest;

static inline int64_t part_size(const Nest *nest, int part) {
  return nest->atoms.items[nest->first_part + part].size;
}

static inline Access *load_access(const Nest *nest, const Value *load) {
  return &nest->load_accesses[load - nest->body.values.items];
}

static inline Access *store_access(const Nest *nest, const Store *store) {
  return &nest->store_accesses[store - nest->body.stores.items];
}

// The parts with this role.
Mask nest_parts(const Nest *nest, PartRole role);
// The parts of the loops that have any of these digits.
Mask nest_parts_over(const Nest *nest, Mask digits);
// The unrolled parts that are not a reduction's terms. A thread has a total for each setting.
Mask nest_result_parts(const Nest *nest, int value);
// Whether a reduction starts afresh at each turn of the serial loop, which is not over its terms.
// A scan's total always does, since its carry has the earlier turns.
bool nest_restarts(const Nest *nest, int value);
// Whether a statement before this one keeps the value.
bool nest_has_kept(const Nest *nest, const Statement *statement, int value);
// Whether no combine comes after this statement.
bool nest_has_combined(const Nest *nest, const Statement *statement);
// How many settings these parts have.
int64_t nest_settings(const Nest *nest, Mask parts);
// The parts in a window's `rows`.
Mask window_rows(const Window *window);
// Whether it is filled once for all the turns, though each turn reads its own slots.
bool window_is_resident(const Nest *nest, const Window *window);

#endif
