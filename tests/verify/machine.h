// What the parts of the simulated GPU share.
#ifndef TESTS_VERIFY_MACHINE_H
#define TESTS_VERIFY_MACHINE_H

#include "tokens.h"

typedef struct {
  int64_t parts[MAX_PARTS], number;
  Token **windows, **totals, **kept; // its registers, for each window and each value
  Token **befores, **carries;        // and for each scan
} Thread;

// A copy to shared memory, which lands at the next barrier.
typedef struct {
  int64_t byte;
  int bytes;
  Token token;
} Landing;
typedef VECTOR(Landing) Landings;

// A compound total: of one term, `first`, if `second` is junk; else of two totals.
typedef struct {
  Token first, second, finished;
} Compound;

typedef struct {
  Arena arena, block_arena;
  jmp_buf stop;
  const char *fault;
  const Graph *graph;
  const Program *program;
  const Code *codes; // to run in place of the nests, or NULL
  bool backward;     // blocks and threads run last first
  Cells memory;
  Table compound_index;
  VECTOR(Compound) compounds;

  const Kernel *kernel;
  const Nest *nest;
  int64_t step, block, phase; // a phase ends at a barrier
  Token *shared;              // for each byte
  Landings landings;
  Thread *threads;
  int thread; // that is running

  // The current scope.
  int64_t parts[MAX_PARTS], scope;
  Mask bound;
  const Statement *statement;
  bool in_pass;
  int depth;
  struct Known {
    int64_t scope;
    uint64_t value;
  } * atoms, *values;
} Machine;

// machine.c
_Noreturn void machine_stop(Machine *machine, const char *fault);
#define DEMAND(machine, condition, fault) ((condition) ? (void)0 : machine_stop(machine, fault))
// The item, if `index` names one.
#define ITEM(machine, vector, index)                                                               \
  (DEMAND(machine, (index) >= 0 && (index) < (vector).count, "it names what does not exist"),      \
   &(vector).items[index])
// Addresses count elements from the kernel's pointer.
Token memory_read(Machine *machine, int buffer, int64_t address);
void memory_write(Machine *machine, int buffer, int64_t address, Token token);
// A write by a kernel's store, which may join its value to what is there.
void memory_store(Machine *machine, int buffer, int64_t address, Function function, Token token);
Token shared_read(Machine *machine, int64_t byte, int bytes);
void shared_write(Machine *machine, int64_t byte, int bytes, Token token);

// machine_values.c
// Runs the body for each setting of these lanes, in a scope of its own.
#define EACH_SETTING(machine, unrolled)                                                            \
  for (bool more = first_setting(machine, unrolled); more; more = next_setting(machine, unrolled))
bool first_setting(Machine *machine, Mask unrolled);
bool next_setting(Machine *machine, Mask unrolled);
void decode(Machine *machine, const IntVector *parts, int64_t number, int64_t count);
int64_t fit(Machine *machine, int64_t number, int bits);
int64_t form_value(Machine *machine, Form form, int bits);
bool guards_hold(Machine *machine, const Guards *guards);
Token window_read(Machine *machine, int index, int64_t slot);
void window_write(Machine *machine, int index, int64_t slot, Token token);
void run_pass(Machine *machine, const Statement *statement);

// machine_totals.c
Token total_of_term(Machine *machine, sw_dtype accumulator, Token term);
Token join_totals(Machine *machine, sw_dtype accumulator, Token a, Token b);
// The sum of the terms that the graph's reduction is to have.
Token finish_total(Machine *machine, sw_dtype accumulator, Token total);

// machine_moves.c
void run_move(Machine *machine, int index);

// machine_code.c
void run_code(Machine *machine, const Kernel *kernel, const Code *code);

#endif
