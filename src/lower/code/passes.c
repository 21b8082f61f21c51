// A pass is a set of unrolled loops. Each value is computed in the outermost one that it can be:
// NVRTC does not find such repeated work by itself where it has a branch or an `asm` in it.
#include "lower/arithmetic.h"
#include "lower/code/writer.h"
#include "lower/form.h"

typedef struct {
  bool used, kept; // by this pass; by an earlier one
  Mask parts;      // the unrolled ones that it changes with
} Use;

static void mark_used(const Writer *writer, Use *uses, int index, bool as_terms) {
  const Value *value = &writer->nest->body.values.items[index];
  if (uses[index].used) return;
  uses[index].used = !as_terms;
  uses[index].kept = nest_has_kept(writer->nest, writer->statement, index);
  const bool descends = as_terms || (value->kind == VALUE_COMPUTE && !uses[index].kept);
  for (int at = 0; descends && at < value->operand_count; at++)
    mark_used(writer, uses, value->operands[at].value, false);
}

// What depends on an index in the data counts as changing with every part, so that it stays under
// the pass's guards.
static Use *find_uses(const Writer *writer, const Statement *statement) {
  const Nest *nest = writer->nest;
  const Body *body = &nest->body;
  const bool stores = statement->kind == STATEMENT_STORE;
  Use *uses = NEW(writer->arena, Use, body->values.count);
  EACH (target, statement->targets)
    mark_used(writer, uses, stores ? body->stores.items[*target].value : *target, !stores);
  for (int index = 0; index < body->values.count; index++) {
    const Value *value = &body->values.items[index];
    const Node *node = &writer->graph->nodes.items[value->node];
    if (!uses[index].used || (value->kind == VALUE_COMPUTE && node->kind == NODE_CONSTANT))
      continue;
    Mask parts = nest_parts_over(nest, form_digits(&body->atoms, value->element));
    if (value->kind == VALUE_REDUCE) parts |= nest_result_parts(nest, index);
    if (checks_index(writer->graph, value) || form_reads_data(&body->atoms, value->element))
      parts = ~(Mask)0;
    for (int at = 0; value->kind == VALUE_COMPUTE && at < value->operand_count; at++)
      parts |= uses[value->operands[at].value].parts;
    uses[index].parts = parts & statement->unrolled;
  }
  return uses;
}

static bool is_arithmetic(const Writer *writer, const Value *value) {
  const Node *node = &writer->graph->nodes.items[value->node];
  return value->kind == VALUE_COMPUTE && node->kind == NODE_POINTWISE &&
         node->function != FUNCTION_COPY;
}

// The part that most work depends on goes outermost. Ties go to the slower part.
static int next_part(const Writer *writer, const Use *uses, Mask left) {
  const Body *body = &writer->nest->body;
  int best = 0;
  double most = 0;
  EACH_BIT (part, left) {
    double work = 0;
    for (int index = 0; index < body->values.count; index++)
      if (has(uses[index].parts, part) && is_arithmetic(writer, &body->values.items[index]))
        work += pointwise_instructions(writer->graph, body, &body->values.items[index]);
    if (work < most) continue;
    most = work;
    best = part;
  }
  return best;
}

// Computes what does not change with the parts that are `left` to open.
static void write_steady_values(Writer *writer, const Use *uses, Mask left) {
  const Body *body = &writer->nest->body;
  for (int index = 0; index < body->values.count; index++) {
    const Value *value = &body->values.items[index];
    if (!uses[index].used || uses[index].kept || !is_arithmetic(writer, value)) continue;
    if (!(uses[index].parts & left))
      write_value(writer, index);
    else if (choose_spelling(writer->graph, body, value).function == FUNCTION_SHARED_DIV &&
             !(uses[value->operands[1].value].parts & left))
      write_divisor(writer, value->operands[1].value);
  }
}

// Reads that come before a point's guard need no branch, and can be joined with their neighbours.
// Those at an index from the data stay under the guard, where a bad one is reported.
static void read_tiles(Writer *writer, const Use *uses) {
  const Nest *nest = writer->nest;
  for (int index = 0; index < nest->body.values.count; index++) {
    const Value *value = &nest->body.values.items[index];
    if (uses[index].used && !uses[index].kept && value->kind == VALUE_LOAD &&
        nest->windows.items[load_access(nest, value)->window].shared &&
        !form_reads_data(&nest->body.atoms, value->element))
      write_value(writer, index);
  }
}

static bool changes_with(const Nest *nest, const Guard *guard, Mask parts) {
  bool changes = false;
  EACH_BIT (part, parts) changes |= form_coefficient(guard->form, nest->first_part + part) != 0;
  return changes;
}

// Opens an `if` for those of the `waiting` guards that do not change with the parts that are `left`
// to open. Inside those loops, the compiler would keep a branch for each point.
static void open_steady_guards(Writer *writer, Mask *waiting, Mask left, int *depth) {
  Condition condition = {0};
  EACH_BIT (at, *waiting) {
    Guard *guard = &writer->statement->guards.items[at];
    if (changes_with(writer->nest, guard, left)) continue;
    add_guards(writer, &(Guards){guard, 1, 1}, &condition);
    *waiting &= ~bit(at);
  }
  open_if(writer, condition, depth);
}

void write_pass(Writer *writer, const Statement *statement) {
  const Body *body = &writer->nest->body;
  const Use *uses = find_uses(writer, statement);
  Mask waiting = bit(statement->guards.count) - 1;
  int depth = 0;
  open_parts(writer, 0, &depth);
  for (Mask left = statement->unrolled; left;) {
    open_steady_guards(writer, &waiting, left, &depth);
    write_steady_values(writer, uses, left);
    const int part = next_part(writer, uses, left);
    open_part(writer, part, &depth);
    left &= ~bit(part);
  }
  if (waiting) read_tiles(writer, uses);
  open_steady_guards(writer, &waiting, 0, &depth);
  writer->in_pass = true;
  EACH (target, statement->targets) {
    if (statement->kind == STATEMENT_STORE)
      write_store(writer, &body->stores.items[*target]);
    else
      write_accumulation(writer, *target);
  }
  EACH (value, statement->keeps) write_keeping(writer, *value);
  writer->in_pass = false;
  close_blocks(writer, depth);
}
