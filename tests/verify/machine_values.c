// Indices, values and passes, as a nest defines them.
#include "base/integer.h"
#include "machine.h"

bool first_setting(Machine *machine, Mask unrolled) {
  DEMAND(machine, !(unrolled >> machine->nest->parts.count), "it names what does not exist");
  EACH_BIT (part, unrolled) machine->parts[part] = 0;
  machine->bound |= unrolled;
  machine->scope++;
  return true;
}

bool next_setting(Machine *machine, Mask unrolled) {
  machine->scope++;
  EACH_BIT (part, unrolled) {
    if (++machine->parts[part] < part_size(machine->nest, part)) return true;
    machine->parts[part] = 0;
  }
  return false;
}

void decode(Machine *machine, const IntVector *parts, int64_t number, int64_t count) {
  EACH (part, *parts) {
    (void)ITEM(machine, machine->nest->parts, *part);
    const int64_t size = part_size(machine->nest, *part);
    const bool whole = part == parts->items + parts->count - 1 && count <= size;
    machine->parts[*part] = whole ? number : number % size;
    machine->bound |= bit(*part);
    number /= size;
    count = ceiling_divide(count, size);
  }
  machine->scope++;
}

int64_t fit(Machine *machine, int64_t number, int bits) {
  DEMAND(machine, bits == 64 || magnitude(number) < INT64_C(1) << (bits - 1), "an index overflows");
  return number;
}

static Token value_token(Machine *machine, int index);
static int64_t atom_value(Machine *machine, int index);

static int64_t digit_value(Machine *machine, int digit) {
  const Nest *nest = machine->nest;
  EACH (loop, nest->loops)
    for (int at = 0; at < loop->digits.count; at++) {
      if (loop->digits.terms[at].atom != digit) continue;
      const int64_t weight = loop->digits.terms[at].coefficient;
      DEMAND(machine, weight, "it divides by 0");
      const int64_t counter =
          minimum(form_value(machine, loop->parts, nest->index_bits), loop->size - 1);
      return loop->digits.count == 1 ? counter : counter / weight % nest->atoms.items[digit].size;
    }
  machine_stop(machine, "a digit is not defined");
}

static int64_t compute_atom(Machine *machine, int index) {
  const Nest *nest = machine->nest;
  const Atom *atom = &nest->atoms.items[index];
  if (atom->kind == ATOM_DIGIT) return digit_value(machine, index);
  if (atom->kind == ATOM_DATA) {
    const int64_t given = token_index(value_token(machine, atom->source));
    return given >= 0 && given < atom->size ? given : 0;
  }
  if (atom->kind == ATOM_STRAY) {
    const Atom *index_atom = ITEM(machine, nest->atoms, atom->source);
    const int64_t given = token_index(value_token(machine, index_atom->source));
    return given < 0 || given >= index_atom->size;
  }
  const Atom *divided =
      atom->kind == ATOM_REMAINDER ? ITEM(machine, nest->atoms, atom->source) : atom;
  const int64_t operand = form_value(machine, divided->operand, nest->index_bits);
  const int64_t last = divided->size - 1;
  if (atom->kind == ATOM_CLAMP) return minimum(maximum(operand, 0), last);
  if (atom->kind == ATOM_REFLECT) return last - magnitude(magnitude(operand) - last);
  const uint64_t dividend = nest->index_bits == 32 ? (uint32_t)operand : (uint64_t)operand;
  return (int64_t)(atom->kind == ATOM_QUOTIENT ? dividend / (uint64_t)divided->size
                                               : dividend % (uint64_t)divided->size);
}

static void descend(Machine *machine) {
  DEMAND(machine, ++machine->depth < 1000, "something is defined by itself");
}

static int64_t atom_value(Machine *machine, int index) {
  const Nest *nest = machine->nest;
  const Atom *atom = ITEM(machine, nest->atoms, index);
  if (atom->kind == ATOM_THREAD) return machine->threads[machine->thread].number;
  if (atom->kind == ATOM_PART) {
    const int part = index - nest->first_part;
    DEMAND(machine, part >= 0 && part < MAX_PARTS && has(machine->bound, part),
           "a part is used outside its loop");
    return machine->parts[part];
  }
  if (machine->atoms[index].scope != machine->scope) {
    descend(machine);
    const int64_t value = fit(machine, compute_atom(machine, index), nest->index_bits);
    machine->atoms[index] = (struct Known){machine->scope, (uint64_t)value};
    machine->depth--;
  }
  return (int64_t)machine->atoms[index].value;
}

int64_t form_value(Machine *machine, Form form, int bits) {
  bool overflow = false;
  int64_t sum = 0;
  for (int at = form.count - 1; at >= 0; at--) {
    const int64_t term = checked_multiply(form.terms[at].coefficient,
                                          atom_value(machine, form.terms[at].atom), &overflow);
    sum = fit(machine, checked_add(sum, fit(machine, term, bits), &overflow), bits);
  }
  sum = checked_add(sum, form.constant, &overflow);
  DEMAND(machine, !overflow, "an index overflows");
  return fit(machine, sum, bits);
}

bool guards_hold(Machine *machine, const Guards *guards) {
  EACH (guard, *guards)
    if (form_value(machine, guard->form, machine->nest->index_bits) >= guard->limit) return false;
  return true;
}

// ---- Windows ----

static int element_bytes(Machine *machine, const Window *window) {
  return dtype_size(ITEM(machine, machine->program->buffers, window->buffer)->dtype);
}

static Token *in_registers(Machine *machine, int index, int64_t slot) {
  DEMAND(machine, slot >= 0 && slot < machine->nest->windows.items[index].slots,
         "a slot lies outside its registers");
  return &machine->threads[machine->thread].windows[index][slot];
}

Token window_read(Machine *machine, int index, int64_t slot) {
  const Window *window = &machine->nest->windows.items[index];
  const int bytes = element_bytes(machine, window);
  return window->shared ? shared_read(machine, window->shared_offset + slot * bytes, bytes)
                        : *in_registers(machine, index, slot);
}

void window_write(Machine *machine, int index, int64_t slot, Token token) {
  const Window *window = &machine->nest->windows.items[index];
  const int bytes = element_bytes(machine, window);
  if (window->shared)
    shared_write(machine, window->shared_offset + slot * bytes, bytes, token);
  else
    *in_registers(machine, index, slot) = token;
}

static int64_t slot_of(Machine *machine, const Access *access) {
  const Window *window = ITEM(machine, machine->nest->windows, access->window);
  return form_value(machine, window->slot, 32) + form_value(machine, access->column, 32);
}

// ---- Values ----

static int64_t setting_of(Machine *machine, Mask parts) {
  DEMAND(machine, !(parts & ~machine->bound), "a part is used outside its loop");
  int64_t slot = 0;
  EACH_BIT (part, parts) slot = slot * part_size(machine->nest, part) + machine->parts[part];
  return slot;
}

static Token *kept_of(Machine *machine, int index) {
  const Mask unrolled = nest_parts(machine->nest, PART_UNROLLED);
  Token **kept = &machine->threads[machine->thread].kept[index];
  if (!*kept) *kept = NEW(&machine->block_arena, Token, nest_settings(machine->nest, unrolled));
  return *kept + setting_of(machine, unrolled);
}

static Token *total_of(Machine *machine, int index) {
  DEMAND(machine, ITEM(machine, machine->nest->body.values, index)->kind == VALUE_REDUCE,
         "a total is not declared");
  const int64_t slot = setting_of(machine, nest_result_parts(machine->nest, index));
  return &machine->threads[machine->thread].totals[index][slot];
}

static Token running_total(Machine *machine, int index) {
  Thread *thread = &machine->threads[machine->thread];
  const int64_t result = total_of(machine, index) - thread->totals[index];
  return token_add(thread->befores[index][result], *kept_of(machine, index));
}

static Token term_token(Machine *machine, const Value *value) {
  DEMAND(machine, value->operand_count, "a term has no operand");
  const Token first = value_token(machine, value->operands[0].value);
  return value->operand_count == 2
             ? token_join(first, value_token(machine, value->operands[1].value))
             : first;
}

static Token choose(Machine *machine, const Node *node, const Value *value) {
  int at = 0;
  while (at + 1 < value->operand_count &&
         form_value(machine, value->coordinates[node->axis], machine->nest->index_bits) >=
             value->starts[at + 1])
    at++;
  return value_token(machine, value->operands[at].value);
}

static Token gather(Machine *machine, const Node *node, const Value *value) {
  const Token given = value_token(machine, value->operands[1].value);
  const Token element = value_token(machine, value->operands[0].value);
  DEMAND(machine, machine->kernel->checks_indices, "the status is not declared");
  DEMAND(machine, given != JUNK || !machine->in_pass, "junk may be reported as a bad index");
  const int64_t size = machine->graph->nodes.items[node->operands[0]].layout.shape[node->axis];
  return given == JUNK ? JUNK : (uint64_t)token_index(given) < (uint64_t)size ? element : ZERO;
}

static Token compute_value(Machine *machine, int index) {
  const Value *value = &machine->nest->body.values.items[index];
  const Node *node = ITEM(machine, machine->graph->nodes, value->node);
  if (nest_has_kept(machine->nest, machine->statement, index)) return *kept_of(machine, index);
  if (value->kind == VALUE_LOAD)
    return window_read(machine, load_access(machine->nest, value)->window,
                       slot_of(machine, load_access(machine->nest, value)));
  if (value->kind == VALUE_SCALAR) {
    const Buffer *buffer = ITEM(machine, machine->program->buffers, value->buffer);
    DEMAND(machine, buffer->kind == BUFFER_SCALAR, "a pointer is taken for a number");
    return token_of_input(buffer->node, 0);
  }
  Token operands[3] = {0};
  int count = 1;
  switch (node->kind) {
  case NODE_WRITE:
  case NODE_REMAP: return value_token(machine, value->operands[0].value);
  case NODE_CAT: return choose(machine, node, value);
  case NODE_GATHER:
    return value->operand_count == 1 ? value_token(machine, value->operands->value)
                                     : gather(machine, node, value);
  case NODE_IOTA:
    return token_of_iota(node,
                         form_value(machine, value->coordinates[0], machine->nest->index_bits));
  case NODE_CONSTANT:
  case NODE_POINTWISE:
    for (count = 0; count < value->operand_count; count++)
      operands[count] = value_token(machine, value->operands[count].value);
    break;
  default:
    operands[0] = value->scans ? running_total(machine, index)
                  : value->kind == VALUE_REDUCE
                      ? finish_total(machine, value->accumulator, *total_of(machine, index))
                      : term_token(machine, value);
  }
  return token_of_node(node, operands, count);
}

static Token value_token(Machine *machine, int index) {
  (void)ITEM(machine, machine->nest->body.values, index);
  if (machine->values[index].scope != machine->scope) {
    descend(machine);
    const Token token = compute_value(machine, index);
    machine->values[index] = (struct Known){machine->scope, token};
    machine->depth--;
  }
  return machine->values[index].value;
}

static bool is_partial_result(Machine *machine, int index) {
  const Value *value = ITEM(machine, machine->nest->body.values, index);
  return value->kind == VALUE_LOAD &&
         ITEM(machine, machine->program->buffers, value->buffer)->partials;
}

void run_pass(Machine *machine, const Statement *statement) {
  const Nest *nest = machine->nest;
  EACH_SETTING (machine, statement->unrolled) {
    if (!guards_hold(machine, &statement->guards)) continue;
    EACH (value, statement->keeps) {
      const Token token = value_token(machine, *value);
      *kept_of(machine, *value) = token;
    }
    EACH (target, statement->targets) {
      if (statement->kind == STATEMENT_ACCUMULATE) {
        Token *total = total_of(machine, *target);
        const Value *value = &nest->body.values.items[*target];
        DEMAND(machine,
               !dtype_is_compound(value->accumulator) ||
                   machine->graph->nodes.items[value->node].function == FUNCTION_ADD,
               "compound totals can only be added");
        Token term = term_token(machine, value);
        if (!is_partial_result(machine, value->operands->value))
          term = total_of_term(machine, value->accumulator, term);
        *total = join_totals(machine, value->accumulator, *total, term);
        if (value->scans) *kept_of(machine, *target) = *total;
        continue;
      }
      const Store *store = ITEM(machine, nest->body.stores, *target);
      const Token token = ITEM(machine, nest->body.values, store->value)->partial
                              ? *total_of(machine, store->value)
                              : value_token(machine, store->value);
      window_write(machine, store_access(machine->nest, store)->window,
                   slot_of(machine, store_access(machine->nest, store)), token);
    }
  }
}
