// The frame of a kernel: its parameters, which block takes which nest, and each nest's statements.
#include "lower/code/code.h"

#include "lower/code/comments.h"
#include "lower/code/opaque.h"
#include "lower/code/writer.h"

// ---- A nest ----

static void declare_window(Writer *writer, int index) {
  const Window *window = &writer->nest->windows.items[index];
  const Buffer *buffer = &writer->program->buffers.items[window->buffer];
  writer->windows[index] =
      EMIT(writer, window->shared ? CODE_SHARED : CODE_REGISTERS, dtype_in_memory(buffer->dtype),
           name_after(writer, window->shared ? "tile" : "held", buffer->node),
           {CLAIM_WINDOW, index}, .count = window->slots, .offset = window->shared_offset,
           .packed = !window->shared && window->width > 1);
}

// The number that leaves a total's first term as it is. A sum's is the default, 0.
static int write_identity(Writer *writer, Function function, sw_dtype dtype) {
  if (function == FUNCTION_ADD) return 0;
  return EMIT(writer, CODE_CONSTANT, dtype,
              .number = function == FUNCTION_MUL
                            ? number_cast(dtype, SW_I64, (Number){1})
                            : number_extreme(dtype, function == FUNCTION_MINIMUM));
}

static void declare_total(Writer *writer, int value) {
  const int node = writer->nest->body.values.items[value].node;
  const sw_dtype dtype = writer->nest->body.values.items[value].accumulator;
  const int start = write_identity(writer, joining_function(writer, value), dtype);
  writer->totals[value] =
      EMIT(writer, CODE_REGISTERS, dtype, name_after(writer, "total", node), {CLAIM_TOTAL, value},
           .operands = {start},
           .count = (int)nest_settings(writer->nest, nest_result_parts(writer->nest, value)));
}

static void declare_totals(Writer *writer, bool restarting) {
  const Nest *nest = writer->nest;
  for (int value = 0; value < nest->body.values.count; value++)
    if (nest->body.values.items[value].kind == VALUE_REDUCE &&
        nest_restarts(nest, value) == restarting)
      declare_total(writer, value);
}

static void declare_kept(Writer *writer, int value) {
  const Nest *nest = writer->nest;
  const int node = nest->body.values.items[value].node;
  writer->kept[value] = EMIT(writer, CODE_REGISTERS, writer->graph->nodes.items[node].dtype,
                             name_after(writer, "kept", node), {CLAIM_KEPT, value},
                             .count = (int)nest_settings(nest, nest_parts(nest, PART_UNROLLED)));
}

static void decode_parts(Writer *writer, Index block) {
  const Nest *nest = writer->nest;
  Index thread = index_variable(writer, writer->thread);
  writer->numbered_thread = writer->thread;
  if (nest->backward) {
    const Amount last = size_amount(writer, &nest->blocks, 0, nest->blocks - 1);
    block = index_named(writer, "block_from_last",
                        index_add(writer, index_of(writer, last, 0, 32), -1, block));
  }
  if (writer->share_sizes && nest->block_order.count > 1)
    write_varying_digits(writer, &nest->block_order, block);
  else
    write_digits(writer, &nest->block_order, block, 1, nest->blocks);
  if (nest->flat) {
    thread.bits = nest->index_bits;
    writer->numbered_thread = EMIT(writer, CODE_SUM, index_dtype(thread.bits), "grid_thread",
                                   .index = index_add(writer, thread, nest->threads, block));
    thread = index_variable(writer, writer->numbered_thread);
  }
  if (nest->flat && writer->share_sizes)
    write_varying_digits(writer, &nest->thread_order, thread);
  else
    write_digits(writer, &nest->thread_order, thread, 1,
                 nest->threads * (nest->flat ? nest->blocks : 1));
}

static void write_statements(Writer *writer) {
  const Nest *nest = writer->nest;
  bool copying = false;
  int serial_depth = 0, serial_loops = 0;
  EACH (statement, nest->statements) {
    writer->statement = statement;
    EMIT(writer, CODE_STATEMENT, .name = statement_comment(writer, statement));
    switch (statement->kind) {
    case STATEMENT_MOVE: copying |= write_move(writer, statement->target); break;
    case STATEMENT_BARRIER:
      if (copying) EMIT(writer, CODE_WAIT);
      EMIT(writer, CODE_BARRIER);
      copying = false;
      break;
    case STATEMENT_BEGIN:
      serial_depth = 0;
      open_parts(writer, nest_parts(nest, PART_SERIAL), &serial_depth);
      // Each pass starts where the one before has ended, on what is most likely still in L2.
      if (serial_loops++ % 2) count_down(writer, nest_parts(nest, PART_SERIAL));
      declare_totals(writer, true);
      break;
    case STATEMENT_END: close_blocks(writer, serial_depth); break;
    case STATEMENT_COMBINE:
      (nest->body.values.items[statement->target].scans ? write_scan : write_combine)(writer,
                                                                                      statement);
      break;
    case STATEMENT_ACCUMULATE:
    case STATEMENT_STORE: write_pass(writer, statement); break;
    }
  }
}

static void write_nest(Writer *writer, const Nest *nest, Index block) {
  const int values = nest->body.values.count;
  writer->nest = nest;
  writer->far_offset = nest->shared_bytes;
  writer->windows = NEW(writer->arena, int, nest->windows.count);
  writer->totals = NEW(writer->arena, int, values);
  writer->kept = NEW(writer->arena, int, values);
  writer->befores = NEW(writer->arena, int, values);
  writer->carries = NEW(writer->arena, int, values);
  writer->values = NEW(writer->arena, int, values);
  writer->divisors = NEW(writer->arena, int, values);
  writer->atoms = NEW(writer->arena, Index, nest->atoms.count);
  decode_parts(writer, block);
  for (int window = 0; window < nest->windows.count; window++) declare_window(writer, window);
  declare_totals(writer, false);
  EACH (statement, nest->statements)
    EACH (value, statement->keeps) declare_kept(writer, *value);
  for (int value = 0; value < values; value++)
    if (nest->body.values.items[value].scans) declare_scan(writer, value);
  write_statements(writer);
}

// ---- A kernel ----

static void declare_parameter(Writer *writer, const Kernel *kernel, int index) {
  static const char *const roles[] = {[BUFFER_INPUT] = "in",
                                      [BUFFER_SCALAR] = "in",
                                      [BUFFER_OUTPUT] = "out",
                                      [BUFFER_TEMPORARY] = "temporary"};
  const Buffer *buffer = &writer->program->buffers.items[index];
  const bool scalar = buffer->kind == BUFFER_SCALAR;
  const sw_dtype widest = dtype_is_real(buffer->dtype) ? SW_F64 : SW_I64;
  const char *role = buffer->partials  ? "partials"
                     : buffer->staging ? "staged"
                                       : roles[buffer->kind];
  writer->parameters[index] =
      EMIT(writer, scalar ? CODE_SCALAR : CODE_POINTER,
           scalar ? widest : dtype_in_memory(buffer->dtype), name_after(writer, role, buffer->node),
           {CLAIM_BUFFER, index}, .written = kernel_writes(kernel, index));
}

// Each nest takes the next range of blocks, and counts them from 0.
static void write_kernel(Writer *writer, const Kernel *kernel) {
  EMIT(writer, CODE_KERNEL, .name = kernel_comment(writer, kernel));
  EACH (buffer, kernel->buffers) declare_parameter(writer, kernel, *buffer);
  EMIT(writer, CODE_FOLLOW);
  const bool merged = kernel->nests.count > 1;
  const Index block =
      index_variable(writer, EMIT(writer, CODE_BLOCK, SW_I32, merged ? "grid_block" : "block"));
  writer->thread = EMIT(writer, CODE_THREAD, SW_I32, "thread");
  int64_t first = 0;
  EACH (place, kernel->nests) {
    const Nest *nest = *place;
    const int64_t end = first + nest->blocks;
    Condition own = {0};
    Index in_nest = block;
    if (first) {
      const Index start = index_of(writer, size_amount(writer, place, 0, first), 0, 32);
      const Index back = index_of(writer, size_amount(writer, place, 1, -first), 0, 32);
      require_at_most(writer, &own, start, block);
      in_nest = index_add(writer, block, 1, back);
    }
    if (end < kernel->blocks)
      require_less(writer, &own, block,
                   index_of(writer, size_amount(writer, place + 1, 0, end), 0, 32));
    EMIT(writer, CODE_NEST, .name = merged ? nest_comment(writer, nest) : NULL, .condition = own);
    write_nest(writer, nest, index_named(writer, "block", in_nest));
    EMIT(writer, CODE_END);
    first = end;
  }
}

Code *write_code(Arena *arena, const Graph *graph, const Program *program, bool share_sizes) {
  Code *codes = NEW(arena, Code, program->steps.count);
  int *parameters = NEW(arena, int, program->buffers.count);
  Code draft = {0}; // which grows, so that each kernel keeps only what it needs
  for (int step = 0; step < program->steps.count; step++) {
    if (program->steps.items[step].kind != STEP_KERNEL) continue;
    Writer writer = {arena, graph, program, share_sizes, &draft, .parameters = parameters};
    write_kernel(&writer, &program->steps.items[step].kernel);
    mark_opaque_remainders(arena, &draft);
    const int count = draft.instructions.count, numbers = draft.numbers.count;
    codes[step] = (Code){{COPY(arena, Instruction, draft.instructions.items, count), count, count},
                         {COPY(arena, int64_t, draft.numbers.items, numbers), numbers, numbers}};
    draft.instructions.count = draft.numbers.count = 0;
  }
  return codes;
}
