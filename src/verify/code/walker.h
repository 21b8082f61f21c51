// What the parts of the proof of Code share.
//
// The nests are proved already, so what is left is that the code does what they say. The walker
// runs the instructions once, on symbols. Whenever it meets an effect, it works out from the nest
// which effect is due there, in the same symbols, and holds the two against each other. How the
// code computes a number is its own affair.
#ifndef VERIFY_CODE_WALKER_H
#define VERIFY_CODE_WALKER_H

#include "verify/code/symbols.h"
#include "verify/verify.h"

typedef struct {
  Symbolic value;
  Facts facts;    // of a CODE_TEST
  int block;      // the instruction that opened the block which it is in; 0 for the kernel's
  bool is_open;   // of such an instruction
  int changed_at; // of an array: the latest instruction that wrote it
} Variable;

typedef struct {
  int opener;
  int facts_before; // how many of Walker.facts hold outside it
} Block;

// An effect as the code has it, or as it is due.
typedef struct {
  Opcode opcode;
  int array;
  Form slot;
  Symbolic value; // that is written or added
  Function function;
  Form number; // the address of a move, or what is reported
  Facts facts; // where it happens
} Effect;

typedef struct {
  Symbols *symbols;
  const Graph *graph;
  const Program *program;
  const Kernel *kernel;
  const Code *code;
  Proofs *proofs;
  Error *error;
  sw_status status; // of the first obligation that failed
  int node;         // that messages are about

  int at; // the current instruction
  Variable *variables;
  IntVector parameters; // their instructions
  VECTOR(Block) blocks; // that are open, the kernel's first
  Facts facts;          // that their conditions give
  Form block, thread;   // the numbers of the block in the launch, and of the thread in the block
  bool copying;         // some copy has not been waited for

  // The current nest.
  const Nest *nest;
  Form own_block, numbered_thread;
  Form claimed[MAX_PARTS];      // the latest variable that claims to be each part
  Form parts[MAX_PARTS];        // what each part is, for the current effect
  int *windows, *totals, *kept; // the arrays, for each window and for each value
  int far_offset;               // from this byte on, other blocks may be reading shared memory
  int *befores, *carries;       // more arrays, for each scan

  // The current statement.
  const Statement *statement; // NULL before the first
  int heading;                // its instruction
  int outer_blocks;           // that were open there
  int effects;                // that it has had
  int barrier;                // the latest one in it, or its heading
  VECTOR(Effect) due;         // of a pass: the effects that are still to come
  int innermost_loop;         // of a pass
  int joined, scratch, step;  // of a combine: see combine.c
  bool cluster_joined;        // the same
  int preceded, carried;      // of the combine of a scan: see scan.c

  // What the nest's atoms and values are under `parts`, where the stamp is current.
  struct Known {
    int stamp;
    Symbolic value;
  } * atoms, *values;
  int stamp;
} Walker;

static inline const Instruction *instruction_at(const Walker *walker, int index) {
  return &walker->code->instructions.items[index];
}

static inline int64_t amount_of(const Walker *walker, Amount amount) {
  return amount_value(walker->code, amount);
}

// ---- Obligations: obligations.c ----

// Counts an obligation, and returns `holds`. Once one has failed, the walk ends with the current
// instruction, and nothing that follows counts.
bool oblige(Walker *walker, Proof proof, bool holds, const char *fault);
// The same for a bound that may only be too coarse, so that the verdict is "unknown".
bool rely(Walker *walker, Proof proof, bool holds, const char *doubt);
// The effect happens exactly where `due` holds. Were it to happen elsewhere, `proof` would fail.
void require_guarded(Walker *walker, Proof proof, const Effect *effect, const Facts *due);

// The loops of the current statement that are open, outermost first.
IntVector open_loops(const Walker *walker);
// Makes `parts` the counters of those of `loops` that claim them. Each must have exactly one, of
// its size. Returns the other loops.
IntVector bind_loops(Walker *walker, IntVector loops, Mask parts);
// The counter of the only one of `loops`, and its count; or 0 and 1, if there is none.
Form sole_counter(Walker *walker, IntVector loops, int64_t *count);

// ---- What the code does: structure.c and instructions.c ----

// Whether all that the current instruction names exists, is in sight, and is of the right kind.
bool is_well_formed(const Walker *walker);
// Gives its variable a value, having proved that computing it cannot overflow or stray.
void evaluate(Walker *walker);
Effect effect_of(Walker *walker);
void add_condition(Walker *walker, Facts *facts, Condition condition);
// What an array holds now.
Symbolic element_now(Walker *walker, int array, Form slot, int apart);
Symbolic far_element_now(Walker *walker, int array, Form slot, Form block); // of the cluster

// ---- What the nest says, under Walker.parts: due.c ----

void forget_due(Walker *walker); // after the parts have changed
Form due_form(Walker *walker, Form form);
void add_guards_due(Walker *walker, Facts *facts, const Guards *guards);
Function due_joining(const Walker *walker, int value);
// Lists in `walker->due` the effects of the current statement, a pass.
void list_due_effects(Walker *walker);
// Adds the one that is due once this effect has added a term, if that was to a scan.
void list_due_prefix(Walker *walker, const Effect *added);

// ---- Statements. Each has a rule for its effects, and says whether it has had them all ----

void check_move_effect(Walker *walker, const Effect *effect); // moves.c
bool move_is_complete(const Walker *walker);
void check_combine_effect(Walker *walker, const Effect *effect); // combine.c
bool combine_is_complete(const Walker *walker);
// Whether all the cluster's blocks have started, and none can end before a later release.
bool cluster_is_running(const Walker *walker);
void check_scan_effect(Walker *walker, const Effect *effect); // scan.c
bool scan_is_complete(const Walker *walker);

// ---- What a scan needs to know of its combine: combine.c ----

// The steps through shared memory.
enum { PUBLISH, WAIT_FOR_ALL, TAKE_FIRST, JOIN_OTHERS, RELEASE };

// The bits of the thread's number over which the totals are still to be joined.
int combine_bits_left(const Walker *walker);
// The total that the group's thread `member`, or else the cluster's block, has in shared memory.
Symbolic combine_published(Walker *walker, Form result, Form member);
// Whether the loops are one over the thread's totals, if it has several. Gives its counter.
bool over_results(Walker *walker, IntVector loops, Form *result);
// Whether the innermost loop counts to `count`. It is taken off the list. A count of 1 has no loop.
bool take_counter(Walker *walker, IntVector *loops, int64_t count, Form *counter);

#endif
