#include "codegen/printer.h"

#include "base/table.h"
#include "base/text.h"
#include "codegen/phrases.h"

typedef struct {
  Arena *arena;
  const Kernel *kernel;
  const Code *code;
  bool nameless;
  Phrases phrases;
  Text text, parameters;
  int depth;       // of indentation
  IntVector open;  // the instructions whose blocks are open, after the kernel's
  Table blocks_of; // for each name, the block in which it was last given
} Printer;

static const Instruction *instruction_at(const Printer *printer, int index) {
  return &printer->code->instructions.items[index];
}

PRINTF_LIKE(2, 3) static void line(Printer *printer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (int level = 0; level < printer->depth; level++) text_add_bytes(&printer->text, "  ", 2);
  text_vprintf(&printer->text, format, arguments);
  text_add_bytes(&printer->text, "\n", 1);
  va_end(arguments);
}

static void comment(Printer *printer, const char *lines) {
  if (printer->nameless || !lines) return;
  if (printer->text.length > 1 && printer->text.bytes[printer->text.length - 2] != '{')
    text_add(&printer->text, "\n");
  for (size_t length; *lines; lines += length + (lines[length] == '\n')) {
    length = strcspn(lines, "\n");
    line(printer, "// %.*s", (int)length, lines);
  }
}

// ---- Names ----

static bool is_taken(const Printer *printer, const char *name) {
  const int block = table_find(&printer->blocks_of, name, strlen(name));
  EACH (open, printer->open)
    if (*open == block) return true;
  return false;
}

// The instruction's wish, with a number added if a variable in sight has that name.
static const char *give_name(Printer *printer, int index) {
  const char *wish = printer->nameless ? NULL : instruction_at(printer, index)->name;
  if (!wish) wish = arena_printf(printer->arena, "v%d", index);
  const char *name = wish;
  if (!printer->nameless) {
    for (int number = 2; is_taken(printer, name); number++)
      name = arena_printf(printer->arena, "%s_%d", wish, number);
    table_set(printer->arena, &printer->blocks_of, name, strlen(name),
              printer->open.items[printer->open.count - 1]);
  }
  printer->phrases.variables[index] = (Phrase){name, false};
  return name;
}

// These depend on nothing that changes, so one with no name is spelled out where it is used.
static bool may_be_inlined(Opcode opcode) {
  return opcode == CODE_CONSTANT || opcode == CODE_CAST || opcode == CODE_REINTERPRET ||
         opcode == CODE_APPLY || opcode == CODE_CHOOSE || opcode == CODE_MINIMUM ||
         opcode == CODE_MAXIMUM;
}

static void print_variable(Printer *printer, int index) {
  const Instruction *instruction = instruction_at(printer, index);
  Phrase phrase = result_phrase(&printer->phrases, instruction);
  if (instruction->opaque)
    phrase = (Phrase){arena_printf(printer->arena, "opaque(%s)", phrase.text), false};
  if (!instruction->name && may_be_inlined(instruction->opcode))
    printer->phrases.variables[index] = phrase;
  else
    line(printer, "const %s %s = %s;",
         instruction->opcode == CODE_TEST ? "int" : type_name(instruction->dtype),
         give_name(printer, index), phrase.text);
}

// ---- Memory ----

// No pointer is restricted. Loads through one could be moved ahead of the wait for earlier kernels.
static void print_parameter(Printer *printer, int index) {
  const Instruction *parameter = instruction_at(printer, index);
  const bool pointer = parameter->opcode == CODE_POINTER;
  text_printf(&printer->parameters, "%s\n    %s%s %s%s", printer->parameters.length ? "," : "",
              pointer && !parameter->written ? "const " : "", type_name(parameter->dtype),
              pointer ? "*" : "", give_name(printer, index));
}

static void print_array(Printer *printer, int index) {
  const Instruction *array = instruction_at(printer, index);
  const char *type = type_name(array->dtype), *name = give_name(printer, index);
  Text start = {.arena = printer->arena};
  const char *each = array->operands[0] ? printer->phrases.variables[array->operands[0]].text
                     : dtype_is_compound(array->dtype)
                         ? arena_printf(printer->arena, "no_%s()", type)
                         : NULL;
  for (int at = 0; each && at < array->count; at++)
    text_printf(&start, "%s%s", at ? ", " : "", each);
  if (array->opcode == CODE_SHARED)
    line(printer, "%s *const %s = (%s *)(shared + %d);", type, name, type, array->offset);
  else if (array->packed)
    line(printer, "u32 %s[%d] = {0};", name, array->count * dtype_size(array->dtype) / 4);
  else
    line(printer, "%s %s[%d] = {%s};", type, name, array->count, start.length ? start.bytes : "0");
}

static const char *assignment(const Printer *printer, int array, Index slot, const char *value) {
  const Instruction *declared = instruction_at(printer, array);
  const char *name = printer->phrases.variables[array].text;
  const char *at = index_phrase(&printer->phrases, slot).text;
  if (!declared->packed) return arena_printf(printer->arena, "%s[%s] = %s", name, at, value);
  return arena_printf(printer->arena, "put%d(%s, %s, %s)", 8 * dtype_size(declared->dtype), name,
                      at, spell_bits(printer->arena, declared->dtype, value));
}

// A pointer to an element of a buffer or an array.
static const char *address(const Printer *printer, int memory, Index index) {
  const Instruction *declared = instruction_at(printer, memory);
  const char *name = printer->phrases.variables[memory].text;
  if (!index.count) return name;
  if (declared->packed)
    name = arena_printf(printer->arena, "(%s *)%s", type_name(declared->dtype), name);
  return arena_printf(printer->arena, "%s + %s", name,
                      enclosed(printer->arena, index_phrase(&printer->phrases, index)));
}

static const char *atomic_text(const Printer *printer, const Instruction *store) {
  const sw_dtype dtype = instruction_at(printer, store->array)->dtype;
  const char *name = function_rows[store->function].name;
  const char *far = address(printer, store->pointer, store->index);
  if (store->count > 1)
    return arena_printf(printer->arena, "atomic_%s_%sx%d(%s, %s)", name, type_name(dtype),
                        store->count, far, address(printer, store->array, store->slot));
  const char *value = read_phrase(&printer->phrases, store->array, store->slot).text;
  if (store->function == FUNCTION_ADD && dtype_is_real(dtype))
    return arena_printf(printer->arena, "atomic_add_%s(%s, %s)", type_name(dtype), far, value);
  // Integers add, and numbers that are not negative compare, as their unsigned bits do.
  return arena_printf(printer->arena, "atomic_%s_u%d(%s, %s)", name, 8 * dtype_size(dtype), far,
                      spell_bits(printer->arena, dtype, value));
}

static const char *asynchronous_text(const Printer *printer, const Instruction *copy) {
  const char *near = address(printer, copy->array, copy->slot);
  const char *far = address(printer, copy->pointer, copy->index);
  const char *wanted = condition_text(&printer->phrases, copy->condition);
  if (!copy->cached)
    return arena_printf(printer->arena, "copy_async(%s, %s, %s)", near, far, wanted);
  const int bytes = copy->count * dtype_size(instruction_at(printer, copy->array)->dtype);
  return arena_printf(printer->arena, "copy_async_cached(%s, %s, %d, %s)", near, far, bytes,
                      wanted);
}

static const char *move_text(const Printer *printer, const Instruction *move) {
  const Instruction *array = instruction_at(printer, move->array);
  const bool stores = move->opcode == CODE_STORE;
  if (stores && move->function != FUNCTION_COPY) return atomic_text(printer, move);
  if (move->opcode == CODE_COPY_ASYNC) return asynchronous_text(printer, move);
  if (move->count == 1 && stores)
    return assignment(printer, move->pointer, move->index,
                      read_phrase(&printer->phrases, move->array, move->slot).text);
  if (move->count == 1)
    return assignment(printer, move->array, move->slot,
                      read_phrase(&printer->phrases, move->pointer, move->index).text);
  const char *near = address(printer, move->array, move->slot);
  const char *far = address(printer, move->pointer, move->index);
  return arena_printf(printer->arena, "%s%d(%s, %s)",
                      !array->packed ? "copy"
                      : stores       ? "store"
                                     : "load",
                      move->count * dtype_size(array->dtype), stores ? far : near,
                      stores ? near : far);
}

static const char *effect_text(const Printer *printer, const Instruction *effect) {
  const Phrases *phrases = &printer->phrases;
  const Phrase operand = phrases->variables[effect->operands[0]];
  switch (effect->opcode) {
  case CODE_WRITE: return assignment(printer, effect->array, effect->slot, operand.text);
  case CODE_ACCUMULATE: {
    const Phrase both[] = {read_phrase(phrases, effect->array, effect->slot), operand};
    const sw_dtype dtype = instruction_at(printer, effect->array)->dtype;
    return assignment(printer, effect->array, effect->slot,
                      spell_function(printer->arena, effect->function, dtype, both).text);
  }
  case CODE_FOLLOW: return "wait_for_earlier_kernels()";
  case CODE_WAIT: return "wait_for_copies()";
  case CODE_BARRIER: return "__syncthreads()";
  case CODE_CLUSTER_BARRIER: return "wait_for_cluster()";
  case CODE_CLUSTER_RELEASE: return "wait_for_far_reads()";
  case CODE_REPORT:
    return arena_printf(printer->arena, "*status = %s", amount_text(phrases, effect->amount, 32));
  default: return move_text(printer, effect);
  }
}

static void print_effect(Printer *printer, const Instruction *effect) {
  if (effect->condition.count && effect->opcode != CODE_COPY_ASYNC)
    line(printer, "if (%s) %s;", condition_text(&printer->phrases, effect->condition),
         effect_text(printer, effect));
  else
    line(printer, "%s;", effect_text(printer, effect));
}

// ---- Blocks ----

// A nest that every block runs needs no braces.
static bool has_braces(const Instruction *opener) {
  return opener->opcode != CODE_NEST || opener->condition.count;
}

// No block runs two nests. Saying so with `else` saves registers.
static void open_block(Printer *printer, int index) {
  const Instruction *opener = instruction_at(printer, index);
  PUSH(printer->arena, printer->open, index);
  if (opener->opcode == CODE_LOOP) {
    const char *name = give_name(printer, index);
    line(printer, "#pragma unroll%s", opener->unrolled ? "" : " 1");
    line(printer, "for (%s %s = 0; %s < %s; %s++) {", type_name(opener->dtype), name, name,
         amount_text(&printer->phrases, opener->amount, 8 * dtype_size(opener->dtype)), name);
  } else if (has_braces(opener)) {
    const bool follows = opener->opcode == CODE_NEST && opener[-1].opcode == CODE_END;
    line(printer, "%sif (%s) {", follows ? "else " : "",
         condition_text(&printer->phrases, opener->condition));
  }
  printer->depth += has_braces(opener);
  if (opener->opcode == CODE_NEST) comment(printer, opener->name);
}

static void close_block(Printer *printer) {
  if (!has_braces(instruction_at(printer, printer->open.items[--printer->open.count]))) return;
  printer->depth--;
  line(printer, "}");
}

static void print_instruction(Printer *printer, int index) {
  const Instruction *instruction = instruction_at(printer, index);
  switch (instruction->opcode) {
  case CODE_STATEMENT: comment(printer, instruction->name); break;
  case CODE_NEST:
  case CODE_LOOP:
  case CODE_IF: open_block(printer, index); break;
  case CODE_END: close_block(printer); break;
  case CODE_POINTER:
  case CODE_SCALAR: print_parameter(printer, index); break;
  case CODE_REGISTERS:
  case CODE_SHARED: print_array(printer, index); break;
  default:
    if (opcode_is_effect(instruction->opcode))
      print_effect(printer, instruction);
    else
      print_variable(printer, index);
  }
}

const char *print_kernel(Arena *arena, const Kernel *kernel, const Code *code, bool nameless) {
  static const char *const reserved[] = {"shared", "status", "numbers"};
  Printer printer = {arena,
                     kernel,
                     code,
                     nameless,
                     .phrases = {arena, code, NEW(arena, Phrase, code->instructions.count)},
                     .text = {.arena = arena},
                     .parameters = {.arena = arena},
                     .depth = 1};
  PUSH(arena, printer.open, 0);
  for (int at = 0; at < COUNT_OF(reserved); at++)
    table_set(arena, &printer.blocks_of, reserved[at], strlen(reserved[at]), 0);
  if (kernel->cluster > 1)
    line(&printer, "SW_CLUSTER_SHARED(%d, %d);", kernel->cluster, kernel->shared_bytes);
  else if (kernel_launch_shared_bytes(kernel))
    line(&printer, "SW_LAUNCH_SHARED(%d);", kernel->shared_bytes);
  else if (kernel->shared_bytes)
    line(&printer, "__shared__ __align__(16) u8 shared[%d];", kernel->shared_bytes);
  for (int index = 1; index < code->instructions.count; index++) print_instruction(&printer, index);

  const char *body = printer.text.bytes, *name = nameless ? "" : kernel->name;
  printer.text = (Text){.arena = arena};
  printer.depth = 0;
  comment(&printer, code->instructions.items->name);
  if (kernel->checks_indices) text_add(&printer.parameters, ",\n    int *status");
  if (code->numbers.count) {
    line(&printer, "typedef struct { i64 at[%d]; } numbers_of_%s;", code->numbers.count, name);
    text_printf(&printer.parameters, ",\n    const numbers_of_%s numbers", name);
  }
  const char *cluster =
      kernel->cluster > 1 ? arena_printf(arena, "__cluster_dims__(%d) ", kernel->cluster) : "";
  line(&printer, "SW_KERNEL void %s__launch_bounds__(%d) %s(%s) {", cluster, kernel->threads, name,
       printer.parameters.bytes);
  text_add(&printer.text, body);
  line(&printer, "}");
  return printer.text.bytes;
}
