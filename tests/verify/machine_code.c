// Runs Code as the printed C would run, instruction by instruction. It knows nothing of nests, and
// reads no claim but a parameter's place.
#include "base/integer.h"
#include "machine.h"

// A number, or else a token.
typedef struct {
  bool known;
  sw_dtype dtype;
  Number number;
  Token token;
} Held;

typedef struct {
  int next;     // instruction
  bool follows; // it has waited for the kernels before
  Held *variables;
  Token **arrays;
  Landings in_flight;
} Runner;

typedef struct {
  Machine *machine;
  const Code *code;
  int *partner;    // of an instruction that opens a block, its end; and the other way round
  int *seen_until; // for each variable
  int *buffers;    // for each parameter
  Runner *runner;  // that is running
  Token *shared[MAX_CLUSTER_BLOCKS]; // of each block of the cluster, while it is running
  bool reading_far;                  // some such read has not been waited for
} Run;

#define SURE(condition, fault) DEMAND(run->machine, condition, fault)

static const Instruction *instruction(const Run *run, int at) {
  return &run->code->instructions.items[at];
}

static const Instruction *in_sight(const Run *run, int variable) {
  const int at = run->runner->next;
  SURE(variable > 0 && variable < at && at < run->seen_until[variable], "a name is not declared");
  return instruction(run, variable);
}

// ---- Values ----

static Held number(sw_dtype dtype, int64_t integer) {
  return (Held){.known = true, .dtype = dtype, .number = {integer}};
}

static Held unknown(sw_dtype dtype, Token token) { return (Held){.dtype = dtype, .token = token}; }

static Held held(const Run *run, int variable) {
  const Opcode opcode = in_sight(run, variable)->opcode;
  SURE(opcode == CODE_LOOP || (opcode >= CODE_BLOCK && opcode <= CODE_SHUFFLE),
       "it is not a value");
  return run->runner->variables[variable];
}

static Token token_of(Held value) {
  return value.known ? token_join(2 + value.dtype, scramble((uint64_t)value.number.integer) | 2)
                     : value.token;
}

static Held converted(Held value, sw_dtype dtype) {
  if (value.dtype == dtype) return value;
  if (value.known && !dtype_is_compound(dtype) && !dtype_is_compound(value.dtype))
    return number(dtype, number_cast(dtype, value.dtype, value.number).integer);
  return unknown(dtype, token_join(100 + dtype, token_of(value)));
}

// ---- Integers ----

static int64_t amount(const Run *run, Amount given, int bits) {
  SURE(given.passed >= 0 && given.passed <= run->code->numbers.count, "a number is not passed");
  return fit(run->machine, amount_value(run->code, given), bits);
}

static int64_t integer(const Run *run, int variable) {
  const Held value = held(run, variable);
  if (value.known) return value.number.integer;
  return value.token == JUNK ? -(INT64_C(1) << 40) : token_index(value.token);
}

static int64_t sum(const Run *run, Index index) {
  const Addend *first = index.addends;
  if (index.count == 1 && first->variable && !first->factor.passed && first->factor.literal == 1)
    return integer(run, first->variable);
  bool overflow = false;
  int64_t total = 0;
  for (const Addend *addend = first; addend < first + index.count; addend++) {
    const int64_t product =
        checked_multiply(amount(run, addend->factor, index.bits),
                         addend->variable ? integer(run, addend->variable) : 1, &overflow);
    total = checked_add(total, fit(run->machine, product, index.bits), &overflow);
    fit(run->machine, total, index.bits);
  }
  SURE(!overflow, "an index overflows");
  return total;
}

static bool holds(const Run *run, Condition condition) {
  EACH (test, condition) {
    const bool passed = test->kind == TEST_LESS ? sum(run, test->left) < sum(run, test->right)
                        : test->kind == TEST_AT_MOST
                            ? sum(run, test->left) <= sum(run, test->right)
                            : !integer(run, test->variable) == (test->kind == TEST_FAILS);
    if (!passed) return false;
  }
  return true;
}

static int64_t divide(const Run *run, const Instruction *given) {
  const int bits = given->index.bits;
  const uint64_t mask = bits == 64 ? UINT64_MAX : UINT32_MAX;
  const uint64_t divisor = (uint64_t)amount(run, given->divisor, bits) & mask;
  const uint64_t modulus = (uint64_t)amount(run, given->modulus, bits) & mask;
  SURE(divisor && (modulus || !given->modulus.passed), "it divides by 0");
  const uint64_t whole = ((uint64_t)sum(run, given->index) & mask) / divisor;
  return (int64_t)(modulus ? whole % modulus : whole);
}

static int64_t compute_integer(const Run *run, const Instruction *given) {
  switch (given->opcode) {
  case CODE_BLOCK: return run->machine->block;
  case CODE_THREAD: return run->machine->thread;
  case CODE_DIVIDE: return divide(run, given);
  case CODE_MULTIPLY_SHIFT: {
    const uint32_t shift = (uint32_t)amount(run, given->shift, 64);
    SURE(shift < 64, "it shifts too far");
    return (int64_t)((uint64_t)(uint32_t)sum(run, given->index) *
                         (uint32_t)amount(run, given->amount, 64) >>
                     shift);
  }
  case CODE_REST:
    return (int64_t)((uint64_t)sum(run, given->index) -
                     (uint64_t)amount(run, given->modulus, 64) *
                         (uint64_t)integer(run, given->operands[0]));
  case CODE_MINIMUM: return minimum(sum(run, given->index), sum(run, given->other));
  case CODE_MAXIMUM: return maximum(sum(run, given->index), sum(run, given->other));
  default: return sum(run, given->index);
  }
}

// ---- Memory ----

static const Instruction *array_at(const Run *run, int array, int64_t slot) {
  const Instruction *declared = in_sight(run, array);
  SURE(declared->opcode == CODE_SHARED || declared->opcode == CODE_REGISTERS, "it is not an array");
  const int bytes = dtype_size(declared->dtype);
  const int count = declared->packed ? declared->count * bytes / 4 * 4 / bytes : declared->count;
  SURE(declared->opcode == CODE_SHARED || (slot >= 0 && slot < count),
       "a slot lies outside its registers");
  return declared;
}

static Held read_array(const Run *run, int array, int64_t slot) {
  const Instruction *declared = array_at(run, array, slot);
  const int bytes = dtype_size(declared->dtype);
  return unknown(declared->dtype,
                 declared->opcode == CODE_SHARED
                     ? shared_read(run->machine, declared->offset + slot * bytes, bytes)
                     : run->runner->arrays[array][slot]);
}

static Held read_joined(const Run *run, const Instruction *given) {
  const int64_t start = sum(run, given->slot), element = sum(run, given->index);
  const Instruction *array = array_at(run, given->array, start);
  const int size = dtype_size(array->dtype), bytes = given->count * size;
  SURE(array->opcode == CODE_SHARED && (bytes == 4 || bytes == 8 || bytes == 16),
       "no instruction moves such a vector");
  SURE(element >= 0 && element < given->count, "an element lies outside its vector");
  (void)shared_read(run->machine, array->offset + start * size, bytes);
  return read_array(run, given->array, start + element);
}

static Held read_far(Run *run, const Instruction *given) {
  const int64_t block = sum(run, given->index);
  SURE(block >= 0 && block < run->machine->kernel->cluster && run->shared[block] &&
           in_sight(run, given->array)->opcode == CODE_SHARED,
       "it reads other than the shared memory of a block that is running");
  run->reading_far = true;
  Token *own = run->machine->shared;
  run->machine->shared = run->shared[block];
  const Held value = read_array(run, given->array, sum(run, given->slot));
  run->machine->shared = own;
  return value;
}

static void write_array(const Run *run, int array, int64_t slot, Held value) {
  const Instruction *declared = array_at(run, array, slot);
  const int bytes = dtype_size(declared->dtype);
  const Token token = token_of(converted(value, declared->dtype));
  if (declared->opcode == CODE_SHARED)
    shared_write(run->machine, declared->offset + slot * bytes, bytes, token);
  else
    run->runner->arrays[array][slot] = token;
}

// Vectors come from zeroed registers only where nothing uses them, so those start as junk.
static void declare_registers(const Run *run, const Instruction *given) {
  SURE(given->count > 0 && given->count < 1 << 16, "an array has no size");
  Token *tokens = NEW(&run->machine->block_arena, Token, given->count);
  const Held start = given->operands[0] ? held(run, given->operands[0]) : number(given->dtype, 0);
  for (int at = 0; !given->packed && at < given->count; at++)
    tokens[at] = token_of(converted(start, given->dtype));
  run->runner->arrays[run->runner->next] = tokens;
}

static void move(const Run *run, const Instruction *given) {
  Machine *machine = run->machine;
  const int64_t address = sum(run, given->index), slot = sum(run, given->slot);
  const Instruction *array = array_at(run, given->array, slot),
                    *pointer = in_sight(run, given->pointer);
  SURE(pointer->opcode == CODE_POINTER && (pointer->written || given->opcode != CODE_STORE),
       "it is not a pointer that it may use");
  SURE(run->runner->follows, "an earlier kernel may still be using the memory");
  const int index = run->buffers[given->pointer];
  const Buffer *buffer = &machine->program->buffers.items[index];
  const int size = dtype_size(pointer->dtype), bytes = given->count * size;
  const bool shared = array->opcode == CODE_SHARED, later = given->opcode == CODE_COPY_ASYNC;
  if (given->count != 1 || later) {
    SURE((bytes == 4 || bytes == 8 || bytes == 16) &&
             (later ? shared && (bytes == 16 || given->cached) : shared || array->packed),
         "no instruction moves such a vector");
    SURE(buffer->alignment >= bytes && address * size % bytes == 0 &&
             (slot * size + array->offset * shared) % (shared ? bytes : 4) == 0,
         "a vector is misaligned");
  }
  for (int at = 0; at < given->count; at++) {
    if (given->opcode == CODE_STORE) {
      const Held value = converted(read_array(run, given->array, slot + at), pointer->dtype);
      memory_store(machine, index, address + at, given->function, value.token);
      continue;
    }
    const Token token = memory_read(machine, index, address + at);
    write_array(run, given->array, slot + at, unknown(pointer->dtype, later ? JUNK : token));
    if (later)
      PUSH(&machine->block_arena, run->runner->in_flight,
           (Landing){array->offset + (slot + at) * size, size, token});
  }
}

// ---- One thread ----

static Token token_of_application(Function function, const Token *tokens) {
  const bool commutes = function == FUNCTION_ADD || function == FUNCTION_MUL;
  const Token both = commutes ? token_add(*tokens, tokens[1]) : token_join(*tokens, tokens[1]);
  return token_join(token_join(200 + function, both), tokens[2]);
}

static bool is_division(const Run *run, const Instruction *given) {
  if (given->function == FUNCTION_WIDE_DIV) return held(run, given->operands[0]).dtype == SW_F32;
  return given->function == FUNCTION_SHARED_DIV &&
         token_of(held(run, given->operands[2])) ==
             token_of_application(FUNCTION_DIVISOR,
                                  (Token[]){token_of(held(run, given->operands[1])), 2, 2});
}

// Two spellings of one function give one token.
static Held apply(const Run *run, const Instruction *given) {
  SURE((unsigned)given->function < FUNCTION_COUNT, "it is not a function");
  const Function function = is_division(run, given) ? FUNCTION_DIV : given->function;
  const FunctionRow *row = &function_rows[function];
  const sw_dtype dtype = held(run, given->operands[row->operand_count - 1]).dtype;
  const bool widens = row->traits & HAS_NARROW && (dtype == SW_F16 || dtype == SW_BF16);
  Token tokens[3] = {2, 2, 2};
  for (int at = 0; at < row->operand_count; at++) {
    const Held operand = held(run, given->operands[at]);
    tokens[at] = token_of(widens && operand.dtype == dtype ? converted(operand, SW_F32) : operand);
  }
  const Token token = token_of_application(function, tokens);
  if (widens) return converted(unknown(SW_F32, token), dtype);
  return unknown(row->traits & GIVES_BOOL ? SW_BOOL : dtype, token);
}

static Held compute(Run *run, const Instruction *given) {
  switch (given->opcode) {
  case CODE_SCALAR:
    return unknown(given->dtype, token_of_input(run->buffers[run->runner->next], 0));
  case CODE_CONSTANT:
    SURE(!given->amount.passed || given->dtype == SW_I64, "it passes a constant that is no i64");
    return number(given->dtype,
                  given->amount.passed ? amount(run, given->amount, 64) : given->number.integer);
  case CODE_CAST: return held(run, given->operands[0]);
  case CODE_REINTERPRET:
    return unknown(given->dtype,
                   token_join(300 + given->dtype, token_of(held(run, given->operands[0]))));
  case CODE_APPLY: return apply(run, given);
  case CODE_CHOOSE: return held(run, given->operands[!holds(run, given->condition)]);
  case CODE_READ:
  case CODE_SHUFFLE: return read_array(run, given->array, sum(run, given->slot));
  case CODE_READ_JOINED: return read_joined(run, given);
  case CODE_READ_FAR: return read_far(run, given);
  case CODE_TEST: return number(given->dtype, holds(run, given->condition));
  default:
    return number(given->dtype,
                  fit(run->machine, compute_integer(run, given), 8 * dtype_size(given->dtype)));
  }
}

// Joining is made associative, so that the order of the terms does not count.
static void take_effect(const Run *run, const Instruction *given) {
  switch (given->opcode) {
  case CODE_WRITE:
    write_array(run, given->array, sum(run, given->slot), held(run, given->operands[0]));
    break;
  case CODE_ACCUMULATE: {
    const int64_t slot = sum(run, given->slot);
    const Held total = read_array(run, given->array, slot);
    const Token term =
        token_add(token_of(held(run, given->operands[0])), scramble(given->function));
    write_array(run, given->array, slot, unknown(total.dtype, token_add(total.token, term)));
    break;
  }
  case CODE_FOLLOW: run->runner->follows = true; break;
  case CODE_WAIT:
    EACH (landing, run->runner->in_flight)
      shared_write(run->machine, landing->byte, landing->bytes, landing->token);
    run->runner->in_flight.count = 0;
    break;
  case CODE_REPORT:
    run->machine->memory.reports |= bit((int)floor_modulo(amount(run, given->amount, 32), 64));
    break;
  default: move(run, given);
  }
}

// Runs a thread until it ends, or meets a barrier or a shuffle. Gives that instruction.
static int run_thread(Run *run) {
  Runner *runner = run->runner;
  for (; runner->next < run->code->instructions.count; runner->next++) {
    const int at = runner->next, partner = run->partner[at];
    const Instruction *given = instruction(run, at);
    if (given->opcode == CODE_NEST || given->opcode == CODE_IF) {
      if (!holds(run, given->condition)) runner->next = partner;
    } else if (given->opcode == CODE_LOOP) {
      runner->variables[at] = number(given->dtype, 0);
      if (amount(run, given->amount, 32) < 1) runner->next = partner;
    } else if (given->opcode == CODE_END) {
      const Instruction *opener = instruction(run, partner);
      if (opener->opcode == CODE_LOOP &&
          ++runner->variables[partner].number.integer < amount(run, opener->amount, 32))
        runner->next = partner;
    } else if (given->opcode == CODE_REGISTERS) {
      declare_registers(run, given);
    } else if (opcode_is_effect(given->opcode)) {
      if (!holds(run, given->condition)) continue;
      if (given->opcode >= CODE_BARRIER && given->opcode <= CODE_CLUSTER_RELEASE)
        return runner->next++;
      take_effect(run, given);
    } else if (given->opcode >= CODE_BLOCK) {
      runner->variables[at] = converted(compute(run, given), given->dtype);
      if (given->opcode == CODE_SHUFFLE) return runner->next++;
    }
  }
  return 0;
}

// ---- A kernel ----

// Runs a warp to its next barrier, which it gives, or to its end.
static int run_warp(Run *run, Runner *runners, int first) {
  Machine *machine = run->machine;
  for (;;) {
    int stop = -1;
    Held offered[WARP];
    for (int turn = 0; turn < WARP; turn++) {
      const int lane = machine->backward ? WARP - 1 - turn : turn;
      run->runner = &runners[machine->thread = first + lane];
      const int own = run_thread(run);
      SURE(stop < 0 || own == stop, "its threads wait at different places");
      offered[lane] = run->runner->variables[stop = own];
    }
    if (!stop || instruction(run, stop)->opcode != CODE_SHUFFLE) return stop;
    for (int lane = 0; lane < WARP; lane++)
      runners[first + lane].variables[stop] =
          offered[(lane ^ instruction(run, stop)->count) & (WARP - 1)];
  }
}

// Runs a block to its next barrier of the cluster, which it gives, or to its end.
static int run_block(Run *run, Runner *runners) {
  Machine *machine = run->machine;
  const int threads = machine->kernel->threads;
  for (;;) {
    int stop = -1;
    for (int turn = 0; turn < threads; turn += WARP) {
      const int own = run_warp(run, runners, machine->backward ? threads - WARP - turn : turn);
      SURE(stop < 0 || own == stop, "its threads wait at different places");
      stop = own;
    }
    machine->phase++;
    if (!stop || instruction(run, stop)->opcode != CODE_BARRIER) return stop;
  }
}

static void run_cluster(Run *run, const Kernel *kernel, int64_t first_block) {
  Machine *machine = run->machine;
  Arena *arena = &machine->block_arena;
  const int count = run->code->instructions.count;
  arena_reset(arena);
  Runner *runners = NEW(arena, Runner, kernel->cluster * kernel->threads);
  for (int thread = 0; thread < kernel->cluster * kernel->threads; thread++)
    runners[thread] =
        (Runner){.next = 1, .variables = NEW(arena, Held, count), NEW(arena, Token *, count)};
  for (int stop = -1; stop;) {
    stop = -1;
    for (int turn = 0; turn < kernel->cluster; turn++) {
      const int block = machine->backward ? kernel->cluster - 1 - turn : turn;
      if (!run->shared[block]) run->shared[block] = NEW(arena, Token, kernel->shared_bytes);
      machine->shared = run->shared[block];
      machine->block = first_block + block;
      const int own = run_block(run, runners + block * kernel->threads);
      SURE(stop < 0 || own == stop, "its blocks wait at different places");
      stop = own;
      if (!stop) run->shared[block] = NULL;
    }
    run->reading_far &= instruction(run, stop)->opcode != CODE_CLUSTER_RELEASE;
    SURE(stop || !run->reading_far, "a block ends while another may still be reading its memory");
  }
}

static void bind_parameter(Run *run, const Kernel *kernel, int at, int place) {
  SURE(place < kernel->buffers.count, "it has a parameter too many");
  const Buffer *buffer =
      &run->machine->program->buffers.items[run->buffers[at] = kernel->buffers.items[place]];
  const Instruction *given = instruction(run, at);
  SURE(buffer->kind == BUFFER_SCALAR
           ? given->opcode == CODE_SCALAR &&
                 given->dtype == (dtype_is_real(buffer->dtype) ? SW_F64 : SW_I64)
           : given->opcode == CODE_POINTER && given->dtype == dtype_in_memory(buffer->dtype),
       "a parameter has the wrong type");
}

static void match_blocks(Run *run, const Kernel *kernel) {
  const int count = run->code->instructions.count;
  IntVector open = {0};
  int parameters = 0;
  for (int at = 1; at < count; at++) {
    const Opcode opcode = instruction(run, at)->opcode;
    run->seen_until[at] = count;
    if (opcode == CODE_POINTER || opcode == CODE_SCALAR)
      bind_parameter(run, kernel, at, parameters++);
    if (opcode == CODE_NEST || opcode == CODE_LOOP || opcode == CODE_IF)
      PUSH(&run->machine->arena, open, at);
    if (opcode != CODE_END) continue;
    SURE(open.count, "its braces do not pair up");
    const int opener = run->partner[at] = open.items[--open.count];
    run->partner[opener] = at;
    for (int inside = opener; inside < at; inside++)
      run->seen_until[inside] = (int)minimum(run->seen_until[inside], at);
  }
  SURE(!open.count && parameters == kernel->buffers.count, "it lacks a brace or a parameter");
}

void run_code(Machine *machine, const Kernel *kernel, const Code *code) {
  const int count = code->instructions.count;
  Run run = {machine, code, NEW(&machine->arena, int, count), NEW(&machine->arena, int, count),
             .buffers = NEW(&machine->arena, int, count)};
  machine->kernel = kernel;
  match_blocks(&run, kernel);
  for (int64_t turn = 0; turn < kernel->blocks; turn += kernel->cluster)
    run_cluster(&run, kernel, machine->backward ? kernel->blocks - kernel->cluster - turn : turn);
}
