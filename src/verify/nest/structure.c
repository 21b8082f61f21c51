// Shows that a nest is well formed: whatever it names exists, and is of the kind that its place
// calls for. The other checks count on this, and index without looking.
#include "verify/nest/checker.h"

static bool is_below(int index, int count) { return index >= 0 && index < count; }

static bool are_below(const IntVector *indices, int count) {
  bool below = true;
  EACH (index, *indices) below &= is_below(*index, count);
  return below;
}

static bool ascends_below(Form form, int atoms) {
  for (int at = form.count - 1; at >= 0; atoms = form.terms[at--].atom)
    if (!is_below(form.terms[at].atom, atoms)) return false;
  return true;
}

// The body knows nothing of the schedule. Its proofs follow what depends on which digit, and would
// be blind to a part or a thread's number.
static bool are_in_body(const Nest *nest, const Form *forms, int count) {
  bool inside = true;
  for (int at = 0; at < count; at++) inside &= ascends_below(forms[at], nest->first_part);
  return inside;
}

static bool atom_is_formed(const Nest *nest, int index) {
  const Atom *atom = &nest->atoms.items[index];
  const bool part = is_below(index - nest->first_part, nest->parts.count);
  if (atom->size < 1 || (atom->kind == ATOM_DIGIT) != (index < nest->body.digit_count) ||
      (atom->kind == ATOM_PART) != part || !ascends_below(atom->operand, index))
    return false;
  if (atom->kind == ATOM_THREAD) return index >= nest->first_part;
  if (atom->kind == ATOM_STRAY)
    return index >= nest->first_part && atom->size == 2 && is_below(atom->source, index) &&
           nest->atoms.items[atom->source].kind == ATOM_DATA;
  if (atom->kind == ATOM_DATA)
    return is_below(atom->source, nest->body.values.count) &&
           ascends_below(nest->body.values.items[atom->source].element, index);
  return atom->kind != ATOM_REMAINDER ||
         (is_below(atom->source, index) && nest->atoms.items[atom->source].kind == ATOM_QUOTIENT &&
          nest->atoms.items[atom->source].size == atom->size);
}

static bool schedule_is_formed(const Nest *nest) {
  bool formed = is_below(nest->body.digit_count, MAX_DIGITS + 1) &&
                !((nest->body.whole | nest->body.partial) >> nest->body.digit_count) &&
                nest->parts.count <= MAX_PARTS && nest->loops.count <= MAX_DIGITS &&
                nest->first_part >= nest->body.digit_count &&
                nest->first_part + nest->parts.count <= nest->atoms.count &&
                are_below(&nest->block_order, nest->parts.count) &&
                are_below(&nest->thread_order, nest->parts.count);
  for (int index = 0; index < nest->atoms.count; index++) formed &= atom_is_formed(nest, index);
  EACH (loop, nest->loops)
    formed &= loop->digits.count > 0 && ascends_below(loop->digits, nest->body.digit_count) &&
              ascends_below(loop->parts, nest->atoms.count);
  EACH (part, nest->parts) formed &= is_below(part->loop, nest->loops.count);
  return formed;
}

static bool access_is_formed(const Nest *nest, const Access *access) {
  return is_below(access->window, nest->windows.count) &&
         ascends_below(access->column, nest->atoms.count);
}

// Of an operand's coordinates, only those that the op leaves open are ever read.
static bool operands_are_formed(const Checker *checker, const Node *node, const Value *value) {
  const Nest *nest = checker->nest;
  const bool reduces = node->kind == NODE_REDUCE || node->kind == NODE_MATMUL;
  if (reduces && value->operand_count == 1 &&
      is_partial_load(checker, &nest->body.values.items[value->operands->value]))
    return node->layout.rank && are_in_body(nest, value->operands->coordinates, 1);
  if (node->kind == NODE_CAT) {
    bool formed = value->first >= 0 && value->operand_count > 0 &&
                  value->operand_count <= node->operand_count - value->first;
    for (int at = 0; at < value->operand_count; at++)
      formed &= are_in_body(nest, &value->operands[at].coordinates[node->axis], 1);
    return formed;
  }
  if (node->kind == NODE_WRITE) return value->operand_count == 1;
  const bool folded = node->kind == NODE_GATHER && value->operand_count == 1 &&
                      is_below(value->known_index, (int)(value - nest->body.values.items));
  if (value->operand_count != node->operand_count && !folded) return false;
  if (reduces) return are_in_body(nest, value->operands->coordinates, node->layout.rank);
  return (node->kind != NODE_REMAP && node->kind != NODE_GATHER) ||
         are_in_body(nest, &value->operands->coordinates[node->axis], 1);
}

static bool value_is_formed(const Checker *checker, int index) {
  const Nest *nest = checker->nest;
  const Value *value = &nest->body.values.items[index];
  if (!is_below(value->node, checker->graph->nodes.count) || !are_in_body(nest, &value->element, 1))
    return false;
  if (value->kind == VALUE_REDUCE ? !is_below((int)value->accumulator, KERNEL_DTYPE_COUNT)
                                  : value->partial)
    return false;
  const Node *node = &checker->graph->nodes.items[value->node];
  if (value->scans != (node->kind == NODE_SCAN && value->kind > VALUE_SCALAR) ||
      (value->scans && (value->kind != VALUE_REDUCE || value->partial)))
    return false;
  if (value->known &&
      (value->kind != VALUE_COMPUTE || !are_in_body(nest, &value->known->numerator, 1) ||
       !are_in_body(nest, &value->known->rest, 1)))
    return false;
  if (value->kind <= VALUE_SCALAR)
    return is_below(value->buffer, checker->program->buffers.count) &&
           (value->kind == VALUE_SCALAR || access_is_formed(nest, load_access(nest, value)));
  for (int at = 0; at < value->operand_count; at++)
    if (!is_below(value->operands[at].value, index)) return false;
  return node->kind >= (value->kind == VALUE_REDUCE ? NODE_REDUCE : NODE_WRITE) &&
         are_in_body(nest, value->coordinates, node->layout.rank) &&
         operands_are_formed(checker, node, value);
}

static bool indices_are_formed(const Nest *nest, const Node *node, const Store *store) {
  const bool scatters = node->kind == NODE_SCATTER;
  bool formed =
      store->indices.count == (scatters ? node->operand_count - SCATTER_FIRST_INDEX : 0) &&
      store->function == (scatters ? node->function : FUNCTION_COPY);
  EACH (index, store->indices)
    formed &= is_below(*index, nest->first_part) && nest->atoms.items[*index].kind == ATOM_DATA;
  return formed;
}

static bool store_is_formed(const Checker *checker, const Store *store) {
  const Nest *nest = checker->nest;
  return is_below(store->node, checker->graph->nodes.count) &&
         indices_are_formed(nest, node_at(checker, store->node), store) &&
         is_below(store->buffer, checker->program->buffers.count) &&
         is_below(store->value, nest->body.values.count) &&
         access_is_formed(nest, store_access(nest, store)) &&
         are_in_body(nest, &store->element, 1) &&
         (staging_of(checker, store->buffer) ||
          (store->coordinates &&
           are_in_body(nest, store->coordinates, node_at(checker, store->node)->layout.rank)));
}

static bool guards_are_formed(const Nest *nest, const Guards *guards) {
  bool formed = true;
  EACH (guard, *guards) formed &= ascends_below(guard->form, nest->atoms.count);
  return formed;
}

static bool window_is_formed(const Checker *checker, const Window *window) {
  const Nest *nest = checker->nest;
  const int atoms = nest->atoms.count;
  return is_below(window->buffer, checker->program->buffers.count) &&
         checker->program->buffers.items[window->buffer].kind != BUFFER_SCALAR &&
         are_below(&window->rows, nest->parts.count) && guards_are_formed(nest, &window->guards) &&
         ascends_below(window->address, atoms) && ascends_below(window->slot, atoms) &&
         ascends_below(window->limit, atoms) &&
         (window->address_bits == 32 || window->address_bits == 64) && window->run > 0 &&
         window->width > 0 && window->width <= VECTOR_BYTES && window->slots > 0;
}

static bool statement_is_formed(const Nest *nest, const Statement *statement) {
  if (statement->keeps.count && (statement->kind != STATEMENT_ACCUMULATE ||
                                 !are_below(&statement->keeps, nest->body.values.count)))
    return false;
  if (statement->kind == STATEMENT_MOVE) return is_below(statement->target, nest->windows.count);
  if (statement->kind == STATEMENT_COMBINE)
    return is_below(statement->target, nest->body.values.count);
  const bool stores = statement->kind == STATEMENT_STORE;
  return (!stores && statement->kind != STATEMENT_ACCUMULATE) ||
         (statement->targets.count > 0 && guards_are_formed(nest, &statement->guards) &&
          are_below(&statement->targets,
                    stores ? nest->body.stores.count : nest->body.values.count));
}

sw_status check_structure(Checker *checker) {
  const Nest *nest = checker->nest;
  bool formed = nest->body.stores.count > 0 && schedule_is_formed(nest);
  for (int index = 0; formed && index < nest->body.values.count; index++)
    formed = value_is_formed(checker, index);
  EACH (store, nest->body.stores) formed &= store_is_formed(checker, store);
  EACH (window, nest->windows) formed &= window_is_formed(checker, window);
  EACH (statement, nest->statements) formed &= statement_is_formed(nest, statement);
  return require_that(checker, PROOF_ELEMENT, formed, "its kernel is malformed");
}
