// The body's values, and their effects.
#include "base/integer.h"
#include "lower/arithmetic.h"
#include "lower/code/writer.h"
#include "lower/form.h"

static const Value *value_at(const Writer *writer, int index) {
  return &writer->nest->body.values.items[index];
}

static const Node *node_of(const Writer *writer, int value) {
  return &writer->graph->nodes.items[value_at(writer, value)->node];
}

static sw_dtype value_dtype(const Writer *writer, int index) {
  const Value *value = value_at(writer, index);
  if (value->kind == VALUE_LOAD) return writer->program->buffers.items[value->buffer].dtype;
  return node_of(writer, index)->dtype;
}

static int cast(Writer *writer, sw_dtype dtype, int variable) {
  if (variable_dtype(writer, variable) == dtype) return variable;
  return EMIT(writer, CODE_CAST, dtype, .operands = {variable});
}

// Gives a line of its own to a variable that would be spelled out wherever it is used.
static int named(Writer *writer, const char *role, int value, int variable) {
  Instruction *instruction = &writer->code->instructions.items[variable];
  if (!instruction->name && instruction->opcode != CODE_CONSTANT)
    instruction->name = name_after(writer, role, value_at(writer, value)->node);
  return variable;
}

// ---- Using a value ----

// Passes over values that are only their operand, from another place.
static int source_of(const Writer *writer, int index) {
  const Value *value = value_at(writer, index);
  const Node *node = node_of(writer, index);
  if (value->kind != VALUE_COMPUTE || value->operand_count != 1) return index;
  const bool copies = node->kind == NODE_POINTWISE && node->function == FUNCTION_COPY &&
                      node->dtype == value_dtype(writer, value->operands->value);
  const bool moves = copies || node->kind == NODE_REMAP || node->kind == NODE_CAT ||
                     node->kind == NODE_GATHER || node->kind == NODE_WRITE;
  return moves ? source_of(writer, value->operands->value) : index;
}

static bool is_constant(const Writer *writer, int index) {
  return value_at(writer, index)->kind == VALUE_COMPUTE &&
         node_of(writer, index)->kind == NODE_CONSTANT;
}

// A count, such as a mean's, is passed like any other size.
static int write_constant(Writer *writer, const Node *node, sw_dtype dtype) {
  const Number whole = number_cast(SW_I64, node->dtype, node->constant);
  if (writer->share_sizes && node->follows_sizes &&
      number_cast(node->dtype, SW_I64, whole).integer == node->constant.integer) {
    const Amount amount = passed(writer, node, 0, whole.integer);
    if (amount.passed)
      return cast(writer, dtype,
                  cast(writer, node->dtype, EMIT(writer, CODE_CONSTANT, SW_I64, .amount = amount)));
  }
  return EMIT(writer, CODE_CONSTANT, dtype,
              .number = number_cast(dtype, node->dtype, node->constant));
}

// For arithmetic. In memory any byte but 0 is true, so such a byte is made a bool first.
static int as_number(Writer *writer, int index, sw_dtype dtype) {
  const int source = source_of(writer, index);
  const Node *node = node_of(writer, source);
  if (is_constant(writer, source) && dtype_is_compound(dtype))
    return cast(writer, dtype, as_number(writer, source, node->dtype));
  if (is_constant(writer, source)) return write_constant(writer, node, dtype);
  return cast(writer, dtype,
              cast(writer, value_dtype(writer, source), write_value(writer, source)));
}

// For a reader that passes the bits on without looking at them. A bool keeps its byte.
static int as_bits(Writer *writer, int index, sw_dtype dtype) {
  const int source = source_of(writer, index);
  const bool keeps = value_dtype(writer, source) == dtype && !is_constant(writer, source);
  return cast(writer, dtype_in_memory(dtype),
              keeps ? write_value(writer, source) : as_number(writer, source, dtype));
}

CheckedIndex check_index(Writer *writer, int value, const int64_t *size) {
  EACH (earlier, writer->checked)
    if (earlier->value == value && earlier->size == *size) return *earlier;
  CheckedIndex checked = {value, *size,
                          .given = named(writer, "given", value, as_number(writer, value, SW_I64))};
  const Index given = index_variable(writer, checked.given);
  Condition inside = {0};
  require_at_most(writer, &inside, index_literal(writer, 0, 32), given);
  require_less(writer, &inside, given,
               index_of(writer, size_amount(writer, size, 0, *size), 0, 64));
  checked.valid = EMIT(writer, CODE_TEST, SW_BOOL, "valid", .condition = inside);
  PUSH(writer->arena, writer->checked, checked);
  return checked;
}

// ---- Computing a value ----

static Index slot_of(Writer *writer, const Access *access) {
  const Window *window = &writer->nest->windows.items[access->window];
  const Index row = write_form(writer, &window->slot, 32, false);
  return index_add(writer, row, 1, write_form(writer, &access->column, 32, false));
}

// The number of the current setting of these parts.
static Index setting_slot(Writer *writer, Mask parts) {
  Index slot = index_literal(writer, 0, 32);
  int64_t pitch = 1;
  EACH_BIT (part, parts) {
    slot = index_add(writer, slot, pitch, index_variable(writer, writer->parts[part]));
    pitch *= part_size(writer->nest, part);
  }
  return slot;
}

static Index total_slot(Writer *writer, int value) {
  return setting_slot(writer, nest_result_parts(writer->nest, value));
}

static Index kept_slot(Writer *writer) {
  return setting_slot(writer, nest_parts(writer->nest, PART_UNROLLED));
}

static int read_array(Writer *writer, int value, int array, Index slot) {
  return named(
      writer, "v", value,
      EMIT(writer, CODE_READ, variable_dtype(writer, array), .array = array, .slot = slot));
}

// Each point reads the whole vector that its element lies in, and the compiler merges the reads of
// one vector. It could not do so across a write to shared memory.
static bool reads_are_joined(const Writer *writer, const Window *window) {
  const Nest *nest = writer->nest;
  bool joined = window->joined > 1;
  EACH (target, writer->statement->targets)
    joined &= writer->statement->kind != STATEMENT_STORE ||
              !nest->windows.items[nest->store_accesses[*target].window].shared;
  return joined;
}

static int read_joined(Writer *writer, int value, const Access *access) {
  const Window *window = &writer->nest->windows.items[access->window];
  const int count = window->joined, tile = writer->windows[access->window];
  const Form slot = form_add(writer->arena, window->slot, 1, access->column);
  Form inside = form_constant(slot.constant); // unrolled parts alone, so a constant in the end
  for (int at = 0; at < slot.count; at++)
    if (slot.terms[at].coefficient % count)
      inside =
          form_add_term(writer->arena, inside, slot.terms[at].atom, slot.terms[at].coefficient);
  const Range range = form_range(&writer->nest->atoms, inside);
  const int64_t skipped = floor_divide(range.low, count) * count;
  inside = form_shift(inside, -skipped);
  const Form aligned = form_add(writer->arena, slot, -1, inside);
  Index start = write_form(writer, &aligned, 32, false),
        element = write_form(writer, &inside, 32, false);
  if (range.high - skipped >= count) {
    const int vector =
        EMIT(writer, CODE_DIVIDE, SW_I32, "vector", .index = element, .divisor = literal(count));
    start = index_add(writer, start, count, index_variable(writer, vector));
    element = write_remainder(writer, "element", element, count);
  }
  return named(writer, "v", value,
               EMIT(writer, CODE_READ_JOINED, variable_dtype(writer, tile), .array = tile,
                    .slot = start, .index = element, .count = count));
}

// One term of a reduction or a product, in the type that it is added in.
static int write_term(Writer *writer, int index) {
  const Value *value = value_at(writer, index);
  const sw_dtype computing =
      value->kind == VALUE_REDUCE ? value->accumulator : node_of(writer, index)->computing;
  const int first = as_number(writer, value->operands[0].value, computing);
  if (value->operand_count == 1) return first;
  const int second = as_number(writer, value->operands[1].value, computing);
  return EMIT(writer, CODE_APPLY, computing, .operands = {first, second}, .function = FUNCTION_MUL);
}

int write_divisor(Writer *writer, int index) {
  if (writer->divisors[index]) return writer->divisors[index];
  const int divisor = as_number(writer, index, SW_F32);
  return writer->divisors[index] = named(
             writer, "divisor", index,
             EMIT(writer, CODE_APPLY, SW_F32, .operands = {divisor}, .function = FUNCTION_DIVISOR));
}

static int write_reinterpretation(Writer *writer, const Node *node, const Value *value) {
  const int bits = as_bits(writer, value->operands->value, node->computing);
  return EMIT(writer, CODE_REINTERPRET, dtype_in_memory(node->dtype), .operands = {bits});
}

// Whether to divide by it in f64: it is an f32 literal that the compiler could not turn into a
// product, and there is no serial loop, in which the compiler would repeat that work at each turn.
// That saves NVRTC one long routine, but each use takes it longer, and most cards are slow in f64.
static bool divides_widely(const Writer *writer, int divisor) {
  const Instruction *given = &writer->code->instructions.items[divisor];
  return given->opcode == CODE_CONSTANT && given->dtype == SW_F32 &&
         !is_real_power_of_two(given->number.real) && !nest_parts(writer->nest, PART_SERIAL) &&
         takes_few_means(writer->graph, &writer->nest->body);
}

static int write_pointwise(Writer *writer, const Node *node, const Value *value) {
  if (node->function == FUNCTION_REINTERPRET) return write_reinterpretation(writer, node, value);
  const Spelling spelling = choose_spelling(writer->graph, &writer->nest->body, value);
  const bool chooses = node->function == FUNCTION_WHERE;
  const bool moves = chooses && node->computing == node->dtype;
  Instruction applied = {CODE_APPLY, .function = spelling.function};
  for (int at = 0; at < value->operand_count; at++) {
    const int operand = value->operands[at].value;
    applied.operands[at] = chooses && !at ? as_number(writer, operand, SW_BOOL)
                           : moves        ? as_bits(writer, operand, node->dtype)
                                          : as_number(writer, operand, spelling.dtype);
  }
  if (node->function == FUNCTION_COPY) return cast(writer, node->dtype, applied.operands[0]);
  if (spelling.function == FUNCTION_SHARED_DIV)
    applied.operands[2] = write_divisor(writer, value->operands[1].value);
  if (spelling.function == FUNCTION_DIV && divides_widely(writer, applied.operands[1]))
    applied.function = FUNCTION_WIDE_DIV;
  applied.dtype = function_rows[node->function].traits & GIVES_BOOL
                      ? SW_BOOL
                      : variable_dtype(writer, applied.operands[value->operand_count - 1]);
  const int result = emit(writer, &applied);
  return moves ? result : cast(writer, node->dtype, result);
}

static int write_cat(Writer *writer, const Node *node, const Value *value) {
  const int bits = writer->nest->index_bits;
  const Index along =
      index_named(writer, "along", write_form(writer, &value->coordinates[node->axis], bits, true));
  int later = as_bits(writer, value->operands[value->operand_count - 1].value, node->dtype);
  for (int at = value->operand_count - 2; at >= 0; at--) {
    const int chosen = as_bits(writer, value->operands[at].value, node->dtype);
    const int64_t *end = &value->starts[at + 1];
    Condition before = {0};
    require_less(writer, &before, along,
                 index_of(writer, size_amount(writer, end, 0, *end), 0, bits));
    later = EMIT(writer, CODE_CHOOSE, dtype_in_memory(node->dtype), .operands = {chosen, later},
                 .condition = before);
  }
  return later;
}

// A bad index gives 0 and is recorded. A kernel never traps, since that would kill the context.
static int write_gather(Writer *writer, const Node *node, const Value *value) {
  const Layout *from = &writer->graph->nodes.items[node->operands[0]].layout;
  const int valid = check_index(writer, value->operands[1].value, &from->shape[node->axis]).valid;
  const int element = as_bits(writer, value->operands[0].value, node->dtype);
  // The node's number is passed, so that equal layers of a model can share a kernel.
  if (writer->in_pass)
    EMIT(writer, CODE_REPORT, .condition = with_test(writer, (Condition){0}, TEST_FAILS, valid),
         .amount = passed(writer, node, 0, 1 + value->node));
  const int zero = EMIT(writer, CODE_CONSTANT, dtype_in_memory(node->dtype));
  return EMIT(writer, CODE_CHOOSE, dtype_in_memory(node->dtype), .operands = {element, zero},
              .condition = with_test(writer, (Condition){0}, TEST_HOLDS, valid));
}

static int apply_constant(Writer *writer, Function function, int variable, int64_t number) {
  const int constant = EMIT(writer, CODE_CONSTANT, SW_I64, .number = {number});
  return EMIT(writer, CODE_APPLY, SW_I64, .operands = {variable, constant}, .function = function);
}

static int write_iota(Writer *writer, const Node *node, const Value *value) {
  const Index coordinate =
      write_form(writer, &value->coordinates[0], writer->nest->index_bits, true);
  int result = EMIT(writer, CODE_SUM, SW_I64, "along", .index = coordinate);
  if (node->step != 1) result = apply_constant(writer, FUNCTION_MUL, result, node->step);
  return node->start ? apply_constant(writer, FUNCTION_ADD, result, node->start) : result;
}

static int write_running_total(Writer *writer, int index) {
  const int before = read_array(writer, index, writer->befores[index], total_slot(writer, index));
  const int prefix = read_array(writer, index, writer->kept[index], kept_slot(writer));
  return EMIT(writer, CODE_APPLY, variable_dtype(writer, prefix), .operands = {before, prefix},
              .function = FUNCTION_ADD);
}

static int compute_value(Writer *writer, int index) {
  const Value *value = value_at(writer, index);
  const Node *node = node_of(writer, index);
  if (nest_has_kept(writer->nest, writer->statement, index))
    return read_array(writer, index, writer->kept[index], kept_slot(writer));
  if (value->kind == VALUE_SCALAR)
    return cast(writer, node->dtype, writer->parameters[value->buffer]);
  if (value->kind == VALUE_LOAD) {
    const Access *access = load_access(writer->nest, value);
    if (reads_are_joined(writer, &writer->nest->windows.items[access->window]))
      return read_joined(writer, index, access);
    return read_array(writer, index, writer->windows[access->window], slot_of(writer, access));
  }
  if (value->scans) return write_running_total(writer, index);
  if (value->kind == VALUE_REDUCE)
    return cast(writer, node->dtype,
                read_array(writer, index, writer->totals[index], total_slot(writer, index)));
  switch (node->kind) {
  case NODE_POINTWISE: return write_pointwise(writer, node, value);
  case NODE_CAT: return write_cat(writer, node, value);
  case NODE_GATHER: return write_gather(writer, node, value);
  case NODE_IOTA: return write_iota(writer, node, value);
  default: return cast(writer, node->dtype, write_term(writer, index)); // a reduction of one term
  }
}

int write_value(Writer *writer, int index) {
  if (!writer->values[index])
    writer->values[index] = named(writer, "v", index, compute_value(writer, index));
  return writer->values[index];
}

// ---- Effects ----

Function joining_function(const Writer *writer, int value) {
  const Node *node = node_of(writer, value);
  return node->kind == NODE_MATMUL ? FUNCTION_ADD : node->function;
}

void write_store(Writer *writer, const Store *store) {
  const Access *access = store_access(writer->nest, store);
  const int array = writer->windows[access->window];
  const int value =
      store_is_partial(&writer->nest->body, store)
          ? cast(writer, variable_dtype(writer, array),
                 read_array(writer, store->value, writer->totals[store->value],
                            total_slot(writer, store->value)))
          : as_bits(writer, store->value, writer->program->buffers.items[store->buffer].dtype);
  EMIT(writer, CODE_WRITE, .operands = {value}, .array = array, .slot = slot_of(writer, access));
}

void write_keeping(Writer *writer, int value) {
  const int variable = write_value(writer, value);
  EMIT(writer, CODE_WRITE, .operands = {variable}, .array = writer->kept[value],
       .slot = kept_slot(writer));
}

void write_accumulation(Writer *writer, int value) {
  const int term = named(writer, "term", value, write_term(writer, value));
  EMIT(writer, CODE_ACCUMULATE, .operands = {term}, .function = joining_function(writer, value),
       .array = writer->totals[value], .slot = total_slot(writer, value));
  if (!value_at(writer, value)->scans) return;
  const int prefix = read_array(writer, value, writer->totals[value], total_slot(writer, value));
  EMIT(writer, CODE_WRITE, .operands = {prefix}, .array = writer->kept[value],
       .slot = kept_slot(writer));
}
