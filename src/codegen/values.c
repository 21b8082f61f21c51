#include "codegen/printer.h"

#include <inttypes.h>

static const Node *node_of(const Printer *printer, const Value *value) {
  return &printer->graph->nodes.items[value->node];
}

static sw_dtype value_dtype(const Printer *printer, const Value *value) {
  if (value->kind == VALUE_LOAD) return printer->program->buffers.items[value->buffer].dtype;
  return node_of(printer, value)->dtype;
}

static const char *print_moved(Printer *printer, int index, sw_dtype dtype);

static const char *print_slot(Printer *printer, const Access *access) {
  const Window *window = &printer->nest->windows.items[access->window];
  const int bits = printer->nest->index_bits;
  const char *row = print_form(printer, &window->slot, bits, false);
  const char *column = print_form(printer, &access->column, bits, false);
  if (!window->slot.count && !window->slot.constant) return column;
  if (!access->column.count && !access->column.constant) return row;
  return arena_printf(printer->arena, "%s + %s", row, column);
}

static const char *print_load(Printer *printer, const Value *value) {
  const Window *window = &printer->nest->windows.items[load_access(printer->nest, value)->window];
  const char *name = window_name(printer, load_access(printer->nest, value)->window),
             *slot = print_slot(printer, load_access(printer->nest, value));
  const sw_dtype dtype = window_dtype(printer, window);
  if (!window_is_packed(window)) return arena_printf(printer->arena, "%s[%s]", name, slot);
  return spell_from_bits(
      printer->arena, dtype,
      arena_printf(printer->arena, "get%d(%s, %s)", 8 * dtype_size(dtype), name, slot));
}

void print_store(Printer *printer, const Store *store) {
  const Window *window = &printer->nest->windows.items[store_access(printer->nest, store)->window];
  const sw_dtype dtype = window_dtype(printer, window);
  const char *value = store->partial ? print_accumulator(printer, store->value)
                                     : print_moved(printer, store->value, dtype);
  const char *name = window_name(printer, store_access(printer->nest, store)->window),
             *slot = print_slot(printer, store_access(printer->nest, store));
  if (window_is_packed(window))
    line(printer, "put%d(%s, %s, %s);", 8 * dtype_size(dtype), name, slot,
         spell_bits(printer->arena, dtype, value));
  else
    line(printer, "%s[%s] = %s;", name, slot, value);
}

const char *accumulator_name(const Printer *printer, int value) {
  return arena_printf(
      printer->arena, "total%d_%s", value,
      node_name(printer, node_of(printer, &printer->nest->body.values.items[value])));
}

const char *print_accumulator(Printer *printer, int value) {
  const Nest *nest = printer->nest;
  Text slot = {.arena = printer->arena};
  int64_t pitch = 1;
  EACH_BIT (part, nest_parts(nest, PART_UNROLLED) & ~nest_reducing_parts(nest)) {
    if (pitch > 1) text_printf(&slot, " + %" PRId64 " * ", pitch);
    text_add(&slot, nest->parts.items[part].name);
    pitch *= part_size(nest, part);
  }
  return arena_printf(printer->arena, "%s[%s]", accumulator_name(printer, value),
                      slot.length ? slot.bytes : "0");
}

const char *print_term(Printer *printer, const Value *value) {
  const sw_dtype computing = node_of(printer, value)->computing;
  const char *factors[2] = {0};
  for (int at = 0; at < value->operand_count; at++)
    factors[at] = print_value(printer, value->operands[at].value, computing);
  return spell_function(printer->arena, value->operand_count == 2 ? FUNCTION_MUL : FUNCTION_COPY,
                        computing, factors);
}

static const char *print_pointwise(Printer *printer, const Value *value) {
  const Node *node = node_of(printer, value);
  if (node->function == FUNCTION_WHERE && node->computing == SW_BOOL) {
    const char *condition = print_value(printer, value->operands[0].value, SW_BOOL);
    const char *chosen = print_moved(printer, value->operands[1].value, SW_BOOL);
    const char *other = print_moved(printer, value->operands[2].value, SW_BOOL);
    return arena_printf(printer->arena, "%s ? %s : %s", condition, chosen, other);
  }
  const char *operands[3] = {0};
  for (int at = 0; at < value->operand_count; at++) {
    const bool condition = node->function == FUNCTION_WHERE && at == 0;
    operands[at] =
        print_value(printer, value->operands[at].value, condition ? SW_BOOL : node->computing);
  }
  return spell_cast(printer->arena, node->dtype, node->computing,
                    spell_function(printer->arena, node->function, node->computing, operands));
}

static const char *print_choice(Printer *printer, const Value *value) {
  const Node *node = node_of(printer, value);
  const int bits = printer->nest->index_bits;
  const char *along = print_form(printer, &value->coordinates[node->axis], bits, true);
  Text text = {.arena = printer->arena};
  for (int at = 0; at < value->operand_count; at++) {
    const char *operand = print_moved(printer, value->operands[at].value, node->dtype);
    if (at == value->operand_count - 1)
      text_add(&text, operand);
    else
      text_printf(&text, "%s < %s ? %s : ", along,
                  print_number(printer, &value->starts[at + 1], bits), operand);
  }
  return text_string(&text);
}

// A bad index gives 0 and is recorded. A kernel never traps, since that would kill the context.
static const char *print_gather(Printer *printer, const Value *value) {
  const Node *node = node_of(printer, value);
  const char *index = print_value(printer, value->operands[1].value, SW_I64);
  const char *element = print_moved(printer, value->operands[0].value, node->dtype);
  const char *size = print_number(
      printer, &printer->graph->nodes.items[node->operands[0]].layout.shape[node->axis], 64);
  if (printer->at_real_points)
    line(printer, "if ((u64)%s >= %s) *status = %d;", index, size, 1 + value->node);
  return arena_printf(printer->arena, "(u64)%s < %s ? %s : 0", index, size, element);
}

static const char *print_iota(Printer *printer, const Value *value) {
  const Node *node = node_of(printer, value);
  const char *coordinate =
      print_form(printer, &value->coordinates[0], printer->nest->index_bits, true);
  return arena_printf(printer->arena, "(i64)((u64)%s + (u64)%s * (u64)(%s))",
                      spell_number(printer->arena, SW_I64, (Number){.integer = node->start}),
                      spell_number(printer->arena, SW_I64, (Number){.integer = node->step}),
                      coordinate);
}

static const char *value_expression(Printer *printer, int index) {
  const Value *value = &printer->nest->body.values.items[index];
  const Node *node = node_of(printer, value);
  if (value->kind == VALUE_LOAD) return print_load(printer, value);
  if (value->kind == VALUE_SCALAR)
    return spell_cast(printer->arena, node->dtype, dtype_is_real(node->dtype) ? SW_F64 : SW_I64,
                      buffer_name(printer, value->buffer));
  switch (node->kind) {
  case NODE_POINTWISE: return print_pointwise(printer, value);
  case NODE_CAT: return print_choice(printer, value);
  case NODE_GATHER: return print_gather(printer, value);
  case NODE_IOTA: return print_iota(printer, value);
  default:
    return spell_cast(printer->arena, node->dtype, node->computing,
                      value->kind == VALUE_REDUCE ? print_accumulator(printer, index)
                                                  : print_term(printer, value));
  }
}

// Whether the value is its operand, from another place.
static bool only_moves(const Printer *printer, const Value *value) {
  if (value->kind != VALUE_COMPUTE || value->operand_count != 1) return false;
  const Node *node = node_of(printer, value);
  if (node->kind != NODE_POINTWISE) return node->kind == NODE_REMAP || node->kind == NODE_CAT;
  return node->function == FUNCTION_COPY &&
         node->dtype ==
             value_dtype(printer, &printer->nest->body.values.items[value->operands->value]);
}

static int source_of(const Printer *printer, int index) {
  const Value *values = printer->nest->body.values.items;
  while (only_moves(printer, &values[index])) index = values[index].operands->value;
  return index;
}

// The name of a value that is not a constant, which is declared on first use.
static const char *print_variable(Printer *printer, int index) {
  const Value *value = &printer->nest->body.values.items[index];
  if (!printer->values[index]) {
    const char *expression = value_expression(printer, index);
    printer->values[index] =
        arena_printf(printer->arena, "v%d_%s", index, node_name(printer, node_of(printer, value)));
    line(printer, "const %s %s = %s;", type_name(value_dtype(printer, value)),
         printer->values[index], expression);
  }
  return printer->values[index];
}

// In memory any byte but 0 is true, and moves keep that byte.
static bool is_raw_bool(const Printer *printer, const Value *value) {
  if (value_dtype(printer, value) != SW_BOOL) return false;
  const Node *node = node_of(printer, value);
  return value->kind == VALUE_LOAD || node->kind == NODE_CAT || node->kind == NODE_GATHER ||
         (node->kind == NODE_POINTWISE && node->function == FUNCTION_WHERE);
}

// For a reader that passes the bits on without looking at them.
static const char *print_moved(Printer *printer, int index, sw_dtype dtype) {
  const int source = source_of(printer, index);
  if (dtype == SW_BOOL && is_raw_bool(printer, &printer->nest->body.values.items[source]))
    return print_variable(printer, source);
  return print_value(printer, source, dtype);
}

const char *print_value(Printer *printer, int index, sw_dtype dtype) {
  const int source = source_of(printer, index);
  const Value *value = &printer->nest->body.values.items[source];
  const Node *node = node_of(printer, value);
  if (value->kind == VALUE_COMPUTE && node->kind == NODE_CONSTANT)
    return spell_number(printer->arena, dtype, number_cast(dtype, node->dtype, node->constant));
  const char *text = print_variable(printer, source);
  if (is_raw_bool(printer, value)) text = spell_cast(printer->arena, SW_BOOL, SW_U8, text);
  return spell_cast(printer->arena, dtype, value_dtype(printer, value), text);
}
