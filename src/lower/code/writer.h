// What the files that write Code share. A function that returns an Index or a variable first
// appends whatever instructions that needs.
#ifndef LOWER_CODE_WRITER_H
#define LOWER_CODE_WRITER_H

#include "base/table.h"
#include "base/text.h"
#include "kernel/code.h"
#include "kernel/program.h"

// A value that is used as an index, and the CODE_TEST of whether it is in [0, size).
typedef struct {
  int value;
  int64_t size;
  int given, valid;
} CheckedIndex;

typedef struct {
  Arena *arena;
  const Graph *graph;
  const Program *program;
  bool share_sizes;
  Code *code;
  Table passed;    // from where a number comes from, to its place in Code.numbers
  int *parameters; // for each buffer
  int thread;

  // The variables of the current nest.
  const Nest *nest;
  int numbered_thread;          // ATOM_THREAD
  int parts[MAX_PARTS];         // the latest for each part
  int *windows, *totals, *kept; // the arrays, for each window and for each value
  int *befores, *carries;       // more arrays, for each scan
  int far_offset;               // from this byte on, other blocks may be reading shared memory
  const Statement *statement;

  // What has been worked out under the current loops.
  Index *atoms;           // those with no bits have not
  int *values, *divisors; // the second, for each value that many dividends share
  VECTOR(CheckedIndex) checked;
  bool in_pass; // its guards keep out stale data, so a bad index is really one
} Writer;

// ---- Instructions and sums: writer.c ----

#define EMIT(writer, ...) emit((writer), &(Instruction){.opcode = __VA_ARGS__})
int emit(Writer *writer, const Instruction *instruction);
sw_dtype variable_dtype(const Writer *writer, int variable);
// "row_x", for the role "row" and the node x. The prefix keeps a node's name from being a keyword.
const char *name_after(const Writer *writer, const char *role, int node);

static inline sw_dtype index_dtype(int bits) { return bits == 64 ? SW_I64 : SW_I32; }
static inline Amount literal(int64_t number) { return (Amount){.literal = number}; }
// A number that the launch passes, if it has room. Those with one `origin` and `use` are one.
Amount passed(Writer *writer, const void *origin, int use, int64_t number);
// The same under share_sizes, and else a literal.
Amount size_amount(Writer *writer, const void *origin, int use, int64_t number);

Index index_of(Writer *writer, Amount factor, int variable, int bits);
Index index_literal(Writer *writer, int64_t number, int bits);
Index index_variable(Writer *writer, int variable);
// a + scale * b, in the wider of their types. Unless `scale` is 1, b must hold no passed number.
Index index_add(Writer *writer, Index a, int64_t scale, Index b);
Index index_shift(Writer *writer, Index index, int64_t amount);
// A variable that holds the index, unless it is one already or is a literal.
Index index_named(Writer *writer, const char *name, Index index);
void require_less(Writer *writer, Condition *condition, Index left, Index right);
void require_at_most(Writer *writer, Condition *condition, Index left, Index right);
// `condition`, and that the CODE_TEST `variable` holds or fails.
Condition with_test(Writer *writer, Condition condition, TestKind kind, int variable);

// Each `open` function adds to `*depth` the number of blocks that it opened, which may be none.
// This one gives the counter.
Index open_loop(Writer *writer, const char *name, int64_t count, bool unrolled, int *depth);
void open_if(Writer *writer, Condition condition, int *depth);
void close_blocks(Writer *writer, int depth);

// ---- The nest's indices: indices.c ----

void open_part(Writer *writer, int part, int *depth);
// Opens a loop for each of these parts, and forgets what was worked out before.
void open_parts(Writer *writer, Mask parts, int *depth);
// Makes the parts, whose loops have just been opened, run from their last values to their first.
void count_down(Writer *writer, Mask parts);
// Under share_sizes, the numbers of a `varying` form are passed at launch.
Index write_form(Writer *writer, const Form *form, int bits, bool varying);
void add_guards(Writer *writer, const Guards *guards, Condition *condition);
// Defines `parts` as the digits of `number / divisor`, where number is below `count`.
void write_digits(Writer *writer, const IntVector *parts, Index number, int64_t divisor,
                  int64_t count);
// A number below `count`, whose digits are taken off from the fastest. They have `taken` settings.
typedef struct {
  Index number;
  int64_t taken, count;
} Counter;
Index take_digit(Writer *writer, Counter *counter, const char *name, int64_t size);
void set_part(Writer *writer, int part, Index value);
// As write_digits, for sizes that vary, with a divisor of 1.
void write_varying_digits(Writer *writer, const IntVector *parts, Index number);
// What is left of an index of any sign by a power of two.
Index write_remainder(Writer *writer, const char *name, Index index, int64_t modulus);
// The index, held inside [0, most].
Index write_clamp(Writer *writer, const char *name, Index index, Amount most);

// ---- The body: values.c ----

CheckedIndex check_index(Writer *writer, int value, const int64_t *size);
// The function that adds a term to the reduction `value`.
Function joining_function(const Writer *writer, int value);
// Gives its variable, which is made only once under the current loops.
int write_value(Writer *writer, int index);
int write_divisor(Writer *writer, int index);
void write_store(Writer *writer, const Store *store);
void write_accumulation(Writer *writer, int value);
void write_keeping(Writer *writer, int value);

// passes.c
void write_pass(Writer *writer, const Statement *statement);

// moves.c. Returns whether it started copies that must be waited for.
bool write_move(Writer *writer, int window);

// combine.c
void write_combine(Writer *writer, const Statement *statement);

// scan.c
void declare_scan(Writer *writer, int value);
void write_scan(Writer *writer, const Statement *statement);

#endif
