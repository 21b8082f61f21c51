// What a nest's atoms, values and passes come to, in the walker's symbols.
#include "verify/code/walker.h"

static const Value *value_at(const Walker *walker, int index) {
  return &walker->nest->body.values.items[index];
}

static const Node *node_of(const Walker *walker, int value) {
  return &walker->graph->nodes.items[value_at(walker, value)->node];
}

static Symbolic no_rule(Walker *walker) {
  rely(walker, PROOF_ELEMENT, false, "no rule says what an atom or a value comes to");
  return (Symbolic){exactly(0), SW_I64};
}

void forget_due(Walker *walker) { walker->stamp++; }

static Symbolic due_value(Walker *walker, int index);

static sw_dtype dtype_of(const Walker *walker, int index) {
  const Value *value = value_at(walker, index);
  return value->kind == VALUE_LOAD ? walker->program->buffers.items[value->buffer].dtype
                                   : node_of(walker, index)->dtype;
}

// The first cast makes a bool of a byte from memory.
static Symbolic due_number(Walker *walker, int index, sw_dtype dtype) {
  const Symbolic own =
      symbolic_cast(walker->symbols, dtype_of(walker, index), due_value(walker, index));
  return symbolic_cast(walker->symbols, dtype, own);
}

// Where a value is only passed on, a bool keeps its byte.
static Symbolic due_bits(Walker *walker, int index, sw_dtype dtype) {
  return symbolic_cast(walker->symbols, dtype_in_memory(dtype),
                       dtype_of(walker, index) == dtype ? due_value(walker, index)
                                                        : due_number(walker, index, dtype));
}

// That the value `index` is in [0, size).
static Facts in_range(Walker *walker, int index, int64_t size) {
  const Form given = due_number(walker, index, SW_I64).form;
  Facts valid = {0};
  add_at_most(walker->symbols, &valid, exactly(0), given);
  add_less(walker->symbols, &valid, given, exactly(size));
  return valid;
}

static Symbolic or_zero(Walker *walker, Facts valid, Symbolic chosen) {
  return symbolic_choice(walker->symbols, &valid, chosen,
                         symbolic_constant(walker->symbols, chosen.dtype, (Number){0}));
}

// ---- Atoms ----

static Form due_digit(Walker *walker, int digit) {
  Symbols *symbols = walker->symbols;
  EACH (loop, walker->nest->loops)
    for (int at = 0; at < loop->digits.count; at++) {
      const Term *term = &loop->digits.terms[at];
      if (term->atom != digit) continue;
      const Form counter = lesser(symbols, due_form(walker, loop->parts), exactly(loop->size - 1));
      return remainder_of(symbols, quotient(symbols, counter, term->coefficient),
                          walker->nest->atoms.items[digit].size);
    }
  return no_rule(walker).form;
}

static Form due_stray(Walker *walker, const Atom *index) {
  Symbols *symbols = walker->symbols;
  const Facts valid = in_range(walker, index->source, index->size);
  return symbolic_choice(symbols, &valid, symbolic_constant(symbols, SW_I32, (Number){0}),
                         symbolic_constant(symbols, SW_I32, (Number){1}))
      .form;
}

static Form due_atom(Walker *walker, int index) {
  Symbols *symbols = walker->symbols;
  const Nest *nest = walker->nest;
  const Atom *atom = &nest->atoms.items[index];
  const Form last = exactly(atom->size - 1), zero = exactly(0);
  const Form operand = due_form(
      walker, nest->atoms.items[atom->kind == ATOM_REMAINDER ? atom->source : index].operand);
  switch (atom->kind) {
  case ATOM_PART: return walker->parts[index - nest->first_part];
  case ATOM_THREAD: return walker->numbered_thread;
  case ATOM_DIGIT: return due_digit(walker, index);
  case ATOM_QUOTIENT: return quotient(symbols, operand, atom->size);
  case ATOM_REMAINDER: return remainder_of(symbols, operand, atom->size);
  case ATOM_CLAMP: return lesser(symbols, greater(symbols, operand, zero), last);
  case ATOM_REFLECT: {
    const Form distance = greater(symbols, operand, plus(symbols, zero, -1, operand));
    return lesser(symbols, distance, plus(symbols, plus(symbols, last, 1, last), -1, distance));
  }
  case ATOM_DATA:
    return or_zero(walker, in_range(walker, atom->source, atom->size),
                   due_number(walker, atom->source, SW_I64))
        .form;
  case ATOM_STRAY: return due_stray(walker, &nest->atoms.items[atom->source]);
  }
  return no_rule(walker).form;
}

Form due_form(Walker *walker, Form form) {
  Form sum = exactly(form.constant);
  for (int at = 0; at < form.count; at++) {
    struct Known *known = &walker->atoms[form.terms[at].atom];
    if (known->stamp != walker->stamp)
      *known = (struct Known){walker->stamp, {due_atom(walker, form.terms[at].atom), SW_I64}};
    sum = plus(walker->symbols, sum, form.terms[at].coefficient, known->value.form);
  }
  return sum;
}

void add_guards_due(Walker *walker, Facts *facts, const Guards *guards) {
  EACH (guard, *guards)
    add_less(walker->symbols, facts, due_form(walker, guard->form), exactly(guard->limit));
}

// ---- Values ----

static Form due_slot(Walker *walker, const Access *access) {
  const Form row = due_form(walker, walker->nest->windows.items[access->window].slot);
  return plus(walker->symbols, row, 1, due_form(walker, access->column));
}

static Form setting_slot(Walker *walker, Mask parts) {
  Form slot = exactly(0);
  int64_t pitch = 1;
  EACH_BIT (part, parts) {
    slot = plus(walker->symbols, slot, pitch, walker->parts[part]);
    pitch *= part_size(walker->nest, part);
  }
  return slot;
}

static Form total_slot(Walker *walker, int value) {
  return setting_slot(walker, nest_result_parts(walker->nest, value));
}

static Form kept_slot(Walker *walker) {
  return setting_slot(walker, nest_parts(walker->nest, PART_UNROLLED));
}

static Symbolic due_total(Walker *walker, int value, sw_dtype dtype) {
  return symbolic_cast(walker->symbols, dtype,
                       element_now(walker, walker->totals[value], total_slot(walker, value), 0));
}

static Symbolic due_running_total(Walker *walker, int value) {
  const Symbolic both[] = {
      element_now(walker, walker->befores[value], total_slot(walker, value), 0),
      element_now(walker, walker->kept[value], kept_slot(walker), 0)};
  return symbolic_apply(walker->symbols, FUNCTION_ADD, both);
}

static Symbolic due_term(Walker *walker, int index) {
  const Value *value = value_at(walker, index);
  const sw_dtype dtype =
      value->kind == VALUE_REDUCE ? value->accumulator : node_of(walker, index)->computing;
  Symbolic factors[2];
  for (int at = 0; at < value->operand_count; at++)
    factors[at] = due_number(walker, value->operands[at].value, dtype);
  return value->operand_count == 2 ? symbolic_apply(walker->symbols, FUNCTION_MUL, factors)
                                   : *factors;
}

static Symbolic due_pointwise(Walker *walker, const Node *node, const Value *value) {
  const int first = value->operands->value;
  if (node->function == FUNCTION_COPY && dtype_of(walker, first) == node->dtype)
    return due_value(walker, first);
  if (node->function == FUNCTION_REINTERPRET)
    return symbolic_reinterpret(walker->symbols, dtype_in_memory(node->dtype),
                                due_bits(walker, first, node->computing));
  const bool chooses = node->function == FUNCTION_WHERE;
  const bool moves = chooses && node->computing == node->dtype;
  Symbolic operands[3];
  for (int at = 0; at < value->operand_count; at++)
    operands[at] = (moves && at ? due_bits : due_number)(
        walker, value->operands[at].value, chooses && !at ? SW_BOOL : node->computing);
  const Symbolic result = node->function == FUNCTION_COPY
                              ? *operands
                              : symbolic_apply(walker->symbols, node->function, operands);
  return moves ? result : symbolic_cast(walker->symbols, node->dtype, result);
}

// The operands from `first` on.
static Symbolic due_cat(Walker *walker, const Node *node, const Value *value, int first) {
  const Symbolic own = due_bits(walker, value->operands[first].value, node->dtype);
  if (first == value->operand_count - 1) return own;
  Facts chosen = {0};
  add_less(walker->symbols, &chosen, due_form(walker, value->coordinates[node->axis]),
           exactly(value->starts[first + 1]));
  return symbolic_choice(walker->symbols, &chosen, own, due_cat(walker, node, value, first + 1));
}

// Only a pass reports a bad index.
static Symbolic due_gather(Walker *walker, const Node *node, const Value *value) {
  const int64_t size = walker->graph->nodes.items[node->operands[0]].layout.shape[node->axis];
  const Facts valid = in_range(walker, value->operands[1].value, size);
  const Symbolic result =
      or_zero(walker, valid, due_bits(walker, value->operands[0].value, node->dtype));
  Effect report = {.opcode = CODE_REPORT, .number = exactly(1 + value->node)};
  add_failure(walker->symbols, &report.facts, &valid);
  if (walker->statement->kind != STATEMENT_MOVE) PUSH(walker->symbols->arena, walker->due, report);
  return result;
}

static Symbolic with_constant(Walker *walker, Function function, Symbolic value, int64_t number) {
  const Symbolic operands[] = {value, symbolic_constant(walker->symbols, SW_I64, (Number){number})};
  return symbolic_apply(walker->symbols, function, operands);
}

static Symbolic due_iota(Walker *walker, const Node *node, const Value *value) {
  Symbolic result = {due_form(walker, value->coordinates[0]), SW_I64};
  if (node->step != 1) result = with_constant(walker, FUNCTION_MUL, result, node->step);
  return node->start ? with_constant(walker, FUNCTION_ADD, result, node->start) : result;
}

static Symbolic due_computation(Walker *walker, int index) {
  Symbols *symbols = walker->symbols;
  const Value *value = value_at(walker, index);
  const Node *node = node_of(walker, index);
  switch (node->kind) {
  case NODE_CONSTANT: return symbolic_constant(symbols, node->dtype, node->constant);
  case NODE_IOTA: return due_iota(walker, node, value);
  case NODE_POINTWISE: return due_pointwise(walker, node, value);
  case NODE_WRITE:
  case NODE_REMAP: return due_value(walker, value->operands->value);
  case NODE_CAT:
    return value->operand_count == 1 ? due_value(walker, value->operands->value)
                                     : due_cat(walker, node, value, 0);
  case NODE_GATHER:
    return value->operand_count == 1 ? due_value(walker, value->operands->value)
                                     : due_gather(walker, node, value);
  case NODE_REDUCE:
  case NODE_MATMUL: return symbolic_cast(symbols, node->dtype, due_term(walker, index));
  default: return no_rule(walker);
  }
}

static Symbolic due_scalar(Walker *walker, int buffer) {
  EACH (parameter, walker->parameters)
    if (instruction_at(walker, *parameter)->claim.which == buffer)
      return walker->variables[*parameter].value;
  return no_rule(walker);
}

static Symbolic work_out_value(Walker *walker, int index) {
  const Value *value = value_at(walker, index);
  const sw_dtype dtype = node_of(walker, index)->dtype;
  if (nest_has_kept(walker->nest, walker->statement, index))
    return element_now(walker, walker->kept[index], kept_slot(walker), 0);
  switch (value->kind) {
  case VALUE_LOAD: {
    const Access *access = load_access(walker->nest, value);
    return element_now(walker, walker->windows[access->window], due_slot(walker, access), 0);
  }
  case VALUE_SCALAR:
    return symbolic_cast(walker->symbols, dtype, due_scalar(walker, value->buffer));
  case VALUE_REDUCE:
    return value->scans ? due_running_total(walker, index) : due_total(walker, index, dtype);
  case VALUE_COMPUTE: return due_computation(walker, index);
  }
  return no_rule(walker);
}

static Symbolic due_value(Walker *walker, int index) {
  struct Known *known = &walker->values[index];
  if (known->stamp != walker->stamp)
    *known = (struct Known){walker->stamp, work_out_value(walker, index)};
  return known->value;
}

// ---- Passes ----

Function due_joining(const Walker *walker, int value) {
  const Node *node = node_of(walker, value);
  return node->kind == NODE_MATMUL ? FUNCTION_ADD : node->function;
}

static Effect due_store(Walker *walker, const Store *store) {
  const Access *access = store_access(walker->nest, store);
  const sw_dtype dtype = walker->program->buffers.items[store->buffer].dtype;
  Effect effect = {.opcode = CODE_WRITE, .array = walker->windows[access->window]};
  effect.slot = due_slot(walker, access);
  effect.value = store_is_partial(&walker->nest->body, store)
                     ? due_total(walker, store->value, dtype_in_memory(dtype))
                     : due_bits(walker, store->value, dtype);
  return effect;
}

static Effect due_accumulation(Walker *walker, int value) {
  Effect effect = {.opcode = CODE_ACCUMULATE, .array = walker->totals[value]};
  effect.slot = total_slot(walker, value);
  effect.value = due_term(walker, value);
  effect.function = due_joining(walker, value);
  return effect;
}

void list_due_effects(Walker *walker) {
  const Statement *pass = walker->statement;
  Facts guards = {0};
  add_guards_due(walker, &guards, &pass->guards);
  EACH (target, pass->targets) {
    const Effect effect = pass->kind == STATEMENT_STORE
                              ? due_store(walker, &walker->nest->body.stores.items[*target])
                              : due_accumulation(walker, *target);
    PUSH(walker->symbols->arena, walker->due, effect);
  }
  EACH (value, pass->keeps) {
    const Effect effect = {CODE_WRITE, walker->kept[*value], kept_slot(walker),
                           .value = due_value(walker, *value)};
    PUSH(walker->symbols->arena, walker->due, effect);
  }
  EACH (effect, walker->due) add_all(walker->symbols, &effect->facts, &guards);
}

void list_due_prefix(Walker *walker, const Effect *added) {
  EACH (target, walker->statement->targets) {
    if (added->array != walker->totals[*target] || !value_at(walker, *target)->scans) continue;
    const Effect effect = {CODE_WRITE, walker->kept[*target], kept_slot(walker),
                           element_now(walker, added->array, added->slot, 0),
                           .facts = added->facts};
    PUSH(walker->symbols->arena, walker->due, effect);
  }
}
