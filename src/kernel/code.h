// Code is a kernel as a list of instructions. It is the last level: the verifier proves that it
// does what its nests say, and the printer turns each instruction into CUDA C by itself.
//
// An instruction that gives a result is a variable, and others name it by its place in the list.
// So no variable is ever assigned twice, and no two can be confused. Place 0 stands for "none".
// A variable can be seen until the end of the loop or condition that it is in.
#ifndef KERNEL_CODE_H
#define KERNEL_CODE_H

#include "ir/graph/graph.h"

// A number that stands in the text, or one that the launch passes so that the text need not change.
typedef struct {
  int64_t literal;
  int passed; // if not 0, the number is Code.numbers[passed - 1]
} Amount;

typedef struct {
  Amount factor;
  int variable; // or 0, for the factor alone
} Addend;

// A sum, worked out from left to right in signed integers of `bits` bits.
typedef struct {
  const Addend *addends;
  int count, bits;
} Index;

typedef enum { TEST_LESS, TEST_AT_MOST, TEST_HOLDS, TEST_FAILS } TestKind;

typedef struct {
  TestKind kind;
  Index left, right; // of a comparison
  int variable;      // a CODE_TEST that holds, or fails
} Test;

// It holds if all of its tests do.
typedef VECTOR(Test) Condition;

// X(NAME, name, what it gives or does, in the words of Instruction's fields)
#define OPCODES(X)                                                                                 \
  /* Headings do nothing. They tell the verifier what the instructions after them are for. */      \
  X(KERNEL, kernel, "the first instruction, which the parameters follow")                          \
  X(NEST, nest, "runs what follows where condition holds, as no other nest's does")                \
  X(STATEMENT, statement, "starts the nest's next statement")                                      \
  /* Control. */                                                                                   \
  X(LOOP, loop, "counts from 0 to below amount")                                                   \
  X(IF, if, "runs what follows where condition holds")                                             \
  X(END, end, "closes the latest nest, loop or if")                                                \
  /* Memory. */                                                                                    \
  X(POINTER, pointer, "a parameter that points to a buffer")                                       \
  X(REGISTERS, registers, "an array of count elements, each operands[0] or else zero")             \
  X(SHARED, shared, "an array of count elements, offset bytes into the block's shared memory")     \
  /* Integers. None of these may overflow. */                                                      \
  X(BLOCK, block, "the block's number in the launch")                                              \
  X(THREAD, thread, "the thread's number in the block")                                            \
  X(SUM, sum, "index")                                                                             \
  X(DIVIDE, divide, "index / divisor % modulus, unsigned; a modulus of 0 is left out")             \
  X(MULTIPLY_SHIFT, multiply_shift, "index * amount >> shift, which is to equal index / divisor")  \
  X(REST, rest, "index - modulus * operands[0], that being their quotient")                        \
  X(MINIMUM, minimum, "the lesser of index and other")                                             \
  X(MAXIMUM, maximum, "the greater of index and other")                                            \
  X(TEST, test, "whether condition holds")                                                         \
  /* Values. */                                                                                    \
  X(SCALAR, scalar, "a parameter that is a number")                                                \
  X(CONSTANT, constant, "number; or if amount is passed, that, as an i64")                         \
  X(CAST, cast, "operands[0], as dtype")                                                           \
  X(REINTERPRET, reinterpret, "the bits of operands[0], as a dtype of their size")                 \
  X(APPLY, apply, "function of the operands")                                                      \
  X(CHOOSE, choose, "operands[0] where condition holds, else operands[1]")                         \
  X(READ, read, "array[slot]")                                                                     \
  X(READ_JOINED, read_joined, "element index of the vector of count that starts at array[slot]")   \
  X(READ_FAR, read_far, "array[slot] of the cluster's block with the place index")                 \
  X(SHUFFLE, shuffle, "array[slot] of the thread whose number differs in the bits of count")       \
  /* Effects. Each happens only where its condition holds. */                                      \
  X(WRITE, write, "sets array[slot] to operands[0]")                                               \
  X(ACCUMULATE, accumulate, "sets array[slot] to function of itself and operands[0]")              \
  X(LOAD, load, "moves count elements from pointer[index] to array[slot], as one vector")          \
  X(STORE, store, "moves them back; unless function is copy, joins each atomically")               \
  X(COPY_ASYNC, copy_async, "starts a load into shared memory, which has landed after a wait")     \
  X(FOLLOW, follow, "waits for the kernels before, since a launch may start while they end")       \
  X(WAIT, wait, "waits for the copies that this thread has started")                               \
  X(BARRIER, barrier, "waits for the block's other threads")                                       \
  X(CLUSTER_BARRIER, cluster_barrier, "waits for the cluster, and sees what it has put in shared") \
  X(CLUSTER_RELEASE, cluster_release, "waits until no far read in the cluster is in flight")       \
  X(REPORT, report, "records amount, to say which node has met a bad index")

typedef enum {
#define X(NAME, ...) CODE_##NAME,
  OPCODES(X)
#undef X
} Opcode;

enum { OPCODE_COUNT = CODE_REPORT + 1 };

// What an instruction stands for in its nest or program. The verifier checks each such claim.
typedef struct {
  enum {
    CLAIM_NOTHING,
    CLAIM_BUFFER,
    CLAIM_PART,
    CLAIM_WINDOW,
    CLAIM_TOTAL,
    CLAIM_KEPT,
    CLAIM_BEFORE,
    CLAIM_CARRY
  } kind;
  int which; // from CLAIM_TOTAL on, a value of the body
} Claim;

typedef struct {
  Opcode opcode;
  // Of the result, or of the elements. A bool is 0 or 1, so one from memory is a u8 until it is
  // cast.
  sw_dtype dtype;
  const char *name; // a wish, which the printer may change; of a heading, a comment
  Claim claim;

  int operands[3];
  Index index, other;
  Condition condition;
  Amount amount, divisor, modulus, shift;
  Function function;
  Number number;

  int array, pointer;
  Index slot;
  int count, offset; // a loop over a tile's vectors claims that `count` threads take part
  bool unrolled;     // a loop
  bool packed;       // registers that are 32-bit words, so that vectors can fill them
  bool written;      // a pointer
  bool cached;       // an asynchronous copy that goes through L1, as all but those of 16 bytes must
  bool opaque;       // an i32, whose making the CUDA compiler is not to look into
} Instruction;

typedef struct {
  VECTOR(Instruction) instructions;
  VECTOR(int64_t) numbers; // which the launch passes
} Code;

static inline int64_t amount_value(const Code *code, Amount amount) {
  return amount.passed ? code->numbers.items[amount.passed - 1] : amount.literal;
}

static inline bool opcode_is_effect(Opcode opcode) { return opcode >= CODE_WRITE; }

// The widest store, in bytes, that can join its elements to those in memory. 0 if there is none.
static inline int joining_store_bytes(Function function, sw_dtype dtype) {
  if (function == FUNCTION_ADD && dtype == SW_F32) return 16;
  const bool joins = function == FUNCTION_ADD || function == FUNCTION_MAXIMUM;
  return joins && !dtype_is_compound(dtype) && dtype_size(dtype) >= 4 ? dtype_size(dtype) : 0;
}

// The dtype that memory holds a value as.
static inline sw_dtype dtype_in_memory(sw_dtype dtype) { return dtype == SW_BOOL ? SW_U8 : dtype; }

#endif
