#include "codegen/codegen.h"

#include "base/integer.h"
#include "codegen/printer.h"

#include <inttypes.h>
#include <math.h>

// NVRTC's time grows with the square of the kernels in one unit, and each unit costs a start-up.
// At this length, about a hundred small kernels, neither counts.
enum { UNIT_BYTES = 128 << 10 };

static const Node *reduction_of(const Printer *printer, int value) {
  return &printer->graph->nodes.items[printer->nest->body.values.items[value].node];
}

static Function joining_function(const Node *node) {
  return node->kind == NODE_MATMUL ? FUNCTION_ADD : node->function;
}

static Mask result_parts(const Nest *nest) {
  return nest_parts(nest, PART_UNROLLED) & ~nest_reducing_parts(nest);
}

static void declare_accumulator(Printer *printer, int value) {
  const Node *node = reduction_of(printer, value);
  const Function function = joining_function(node);
  Number identity = {0};
  if (function != FUNCTION_ADD && dtype_is_real(node->computing))
    identity.real = function == FUNCTION_MINIMUM ? INFINITY : -INFINITY;
  else if (function != FUNCTION_ADD)
    identity.integer =
        (function == FUNCTION_MINIMUM ? dtype_highest : dtype_lowest)(node->computing);
  const int64_t count = nest_settings(printer->nest, result_parts(printer->nest));
  const char *name = accumulator_name(printer, value);
  line(printer, "%s %s[%" PRId64 "];", type_name(node->computing), name, count);
  open_unrolled(printer, "at", count);
  line(printer, "%s[at] = %s;", name, spell_number(printer->arena, node->computing, identity));
  close_blocks(printer, 1);
}

static void print_join(Printer *printer, const Node *node, const char *total, const char *term) {
  line(printer, "const %s term = %s;", type_name(node->computing), term);
  const char *operands[] = {total, "term"};
  line(printer, "%s = %s;", total,
       spell_function(printer->arena, joining_function(node), node->computing, operands));
}

// Every thread of a group ends with the same result, joined in an order that never changes.
static void print_combine(Printer *printer, const Statement *statement) {
  Arena *arena = printer->arena;
  const Nest *nest = printer->nest;
  const Node *node = reduction_of(printer, statement->target);
  const char *type = type_name(node->computing);
  const char *total = arena_printf(arena, "%s[at]", accumulator_name(printer, statement->target));
  const int64_t count = nest_settings(nest, result_parts(nest));
  const int span = statement->spacing * statement->count,
            step = (int)maximum(statement->spacing, WARP);
  if (statement->spacing < WARP) {
    open_unrolled(printer, "at", count);
    line(printer, "#pragma unroll");
    open_block(printer, "for (int apart = %d; apart < %d; apart *= 2)", statement->spacing,
               (int)minimum(span, WARP));
    const char *bits =
        arena_printf(arena, "shuffle%d(%s, apart)", dtype_size(node->computing) == 8 ? 64 : 32,
                     spell_bits(arena, node->computing, total));
    print_join(printer, node, total, spell_from_bits(arena, node->computing, bits));
    close_blocks(printer, 2);
  }
  if (span <= WARP) return;
  open_block(printer, "%s", "");
  line(printer, "%s *const scratch = (%s *)(shared + %d);", type, type, nest->scratch_offset);
  line(printer, "const int first = threadIdx.x & ~%d;", span - step);
  open_unrolled(printer, "at", count);
  line(printer, "scratch[%d * at + threadIdx.x] = %s;", nest->threads, total);
  close_blocks(printer, 1);
  line(printer, "__syncthreads();");
  open_unrolled(printer, "at", count);
  line(printer, "%s = scratch[%d * at + first];", total, nest->threads);
  open_block(printer, "for (int apart = %d; apart < %d; apart += %d)", step, span, step);
  print_join(printer, node, total,
             arena_printf(arena, "scratch[%d * at + first + apart]", nest->threads));
  close_blocks(printer, 2);
  line(printer, "__syncthreads();");
  close_blocks(printer, 1);
}

static void print_pass(Printer *printer, const Statement *statement) {
  int blocks = open_unrolled_parts(printer, statement->unrolled);
  if (statement->guards.count) {
    open_block(printer, "if (%s)", print_guards(printer, &statement->guards));
    blocks++;
  }
  EACH (target, statement->targets) {
    if (statement->kind == STATEMENT_STORE) {
      print_store(printer, &printer->nest->body.stores.items[*target]);
      continue;
    }
    const char *term = print_term(printer, &printer->nest->body.values.items[*target]);
    open_block(printer, "%s", "");
    print_join(printer, reduction_of(printer, *target), print_accumulator(printer, *target), term);
    close_blocks(printer, 1);
  }
  close_blocks(printer, blocks);
}

static void open_serial_loops(Printer *printer) {
  const Nest *nest = printer->nest;
  for (int part = nest->parts.count - 1; part >= 0; part--) {
    if (nest->parts.items[part].role != PART_SERIAL) continue;
    const char *name = nest->parts.items[part].name;
    line(printer, "#pragma unroll 1");
    open_block(
        printer, "for (i%d %s = 0; %s < %s; %s++)", nest->index_bits, name, name,
        print_number(printer, &nest->atoms.items[nest->first_part + part].size, nest->index_bits),
        name);
  }
}

static void print_statement(Printer *printer, const Statement *statement) {
  printer->at_real_points = statement->kind != STATEMENT_MOVE;
  switch (statement->kind) {
  case STATEMENT_MOVE: print_move(printer, statement->target); break;
  case STATEMENT_BARRIER: line(printer, "barrier();"); break;
  case STATEMENT_BEGIN: open_serial_loops(printer); break;
  case STATEMENT_END:
    close_blocks(printer, __builtin_popcountll(nest_parts(printer->nest, PART_SERIAL)));
    break;
  case STATEMENT_COMBINE: print_combine(printer, statement); break;
  case STATEMENT_ACCUMULATE:
  case STATEMENT_STORE: print_pass(printer, statement); break;
  }
}

static void print_nest(Printer *printer, const Nest *nest) {
  printer->nest = nest;
  printer->atoms = NEW(printer->arena, const char *, nest->atoms.count);
  printer->values = NEW(printer->arena, const char *, nest->body.values.count);
  const int bits = nest->flat ? nest->index_bits : 32;
  if (nest->flat) {
    line(printer, "const i%d thread = (u%d)block * %d + threadIdx.x;", bits, bits, nest->threads);
    line(printer, "u%d rest = thread;", bits);
  } else {
    line(printer, "const i32 thread = threadIdx.x;");
    line(printer, "u32 rest = block;");
    print_decode(printer, &nest->block_order, nest->blocks, bits, true);
    line(printer, "rest = thread;");
  }
  print_decode(printer, &nest->thread_order, nest->threads * (nest->flat ? nest->blocks : 1), bits,
               nest->flat);
  for (int window = 0; window < nest->windows.count; window++) declare_window(printer, window);
  for (int value = 0; value < nest->body.values.count; value++)
    if (nest->body.values.items[value].kind == VALUE_REDUCE) declare_accumulator(printer, value);
  EACH (statement, nest->statements) print_statement(printer, statement);
}

// Each nest takes the next range of blocks.
static void print_body(Printer *printer) {
  const Kernel *kernel = printer->kernel;
  if (kernel->shared_bytes)
    line(printer, "__shared__ __align__(16) u8 shared[%d];", kernel->shared_bytes);
  line(printer, "u32 block = blockIdx.x;");
  EACH (nest, kernel->nests) {
    if (nest == kernel->nests.items + kernel->nests.count - 1) {
      print_nest(printer, *nest);
      break;
    }
    const char *blocks = print_number(printer, &(*nest)->blocks, 32);
    open_block(printer, "if (block < %s)", blocks);
    print_nest(printer, *nest);
    line(printer, "return;");
    close_blocks(printer, 1);
    line(printer, "block -= %s;", blocks);
  }
}

static bool kernel_writes(const Kernel *kernel, int buffer) {
  EACH (nest, kernel->nests)
    EACH (store, (*nest)->body.stores)
      if (store->buffer == buffer) return true;
  return false;
}

static void print_signature(Text *text, const Printer *printer) {
  const Kernel *kernel = printer->kernel;
  const char *name = printer->nameless ? "" : kernel->name;
  if (kernel->numbers.count)
    text_printf(text, "typedef struct {\n  i64 at[%d];\n} sizes_of_%s;\n\n", kernel->numbers.count,
                name);
  text_printf(text, "SW_KERNEL void __launch_bounds__(%d) %s(", kernel->threads, name);
  EACH (index, kernel->buffers) {
    const Buffer *buffer = &printer->program->buffers.items[*index];
    text_add(text, index == kernel->buffers.items ? "\n    " : ",\n    ");
    if (buffer->kind == BUFFER_SCALAR)
      text_add(text, dtype_is_real(buffer->dtype) ? "f64 " : "i64 ");
    else
      text_printf(text, "%s%s *__restrict__ ", kernel_writes(kernel, *index) ? "" : "const ",
                  type_name(buffer->dtype));
    text_add(text, buffer_name(printer, *index));
  }
  if (kernel->checks_indices) text_add(text, ",\n    int *status");
  if (kernel->numbers.count) text_printf(text, ",\n    const sizes_of_%s sizes", name);
  text_add(text, ") {\n");
}

static void print_kernel(Text *text, Printer printer) {
  // The body comes first, since it decides which numbers are parameters.
  Text body = {.arena = printer.arena};
  printer.text = &body;
  printer.kernel->numbers.count = 0;
  print_body(&printer);
  print_signature(text, &printer);
  text_add_bytes(text, body.bytes, body.length);
  text_add(text, "}\n");
}

// The first step whose kernel has this one's text, but for names.
static int first_alike(Table *texts, Printer printer, int step) {
  Text text = {.arena = printer.arena};
  printer.nameless = true;
  print_kernel(&text, printer);
  const int earlier = table_find(texts, text.bytes, text.length);
  if (earlier >= 0) return earlier;
  table_set(printer.arena, texts, text.bytes, text.length, step);
  return step;
}

static const char *with_helpers(Arena *arena, const char *kernels) {
  Text text = {.arena = arena};
  print_helpers(&text, kernels);
  text_add(&text, kernels);
  return text_string(&text);
}

const char *codegen(Arena *arena, const Graph *graph, Program *program, bool share_sizes) {
  Text kernels = {.arena = arena};
  size_t unit_start = 0;
  Table texts = {0};
  Step *steps = program->steps.items;
  for (int step = 0; step < program->steps.count; step++) {
    if (steps[step].kind != STEP_KERNEL) continue;
    Kernel *kernel = &steps[step].kernel;
    const Printer printer = {.arena = arena,
                             .depth = 1,
                             .graph = graph,
                             .program = program,
                             .kernel = kernel,
                             .share_sizes = share_sizes};
    const int first = program->steps.count > 1 ? first_alike(&texts, printer, step) : step;
    if (first != step) {
      kernel->name = steps[first].kernel.name;
      kernel->unit = steps[first].kernel.unit;
      continue;
    }
    if (kernels.length - unit_start >= UNIT_BYTES) {
      PUSH(arena, program->units, with_helpers(arena, text_string(&kernels) + unit_start));
      unit_start = kernels.length;
    }
    if (kernels.length) text_add(&kernels, "\n");
    kernel->unit = program->units.count;
    print_kernel(&kernels, printer);
  }
  PUSH(arena, program->units, with_helpers(arena, text_string(&kernels) + unit_start));
  return unit_start ? with_helpers(arena, text_string(&kernels)) : program->units.items[0];
}
