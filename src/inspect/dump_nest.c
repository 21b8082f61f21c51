// A nest, and the body and the schedule that it was built from.
#include "base/integer.h"
#include "inspect/describe.h"
#include "inspect/dump.h"
#include "inspect/formula.h"

#include <inttypes.h>

static const char *buffer_name(const Dump *dump, int index) {
  return name_buffer(dump->text->arena, dump->graph, &dump->program->buffers.items[index]);
}

static const char *form_text(const Dump *dump, const Nest *nest, Form form) {
  return formula(dump->text->arena, nest, form, 0);
}

static void dump_atoms(const Dump *dump, const Nest *nest, int first, int end) {
  for (int index = first; index < end; index++) {
    const Atom *atom = &nest->atoms.items[index];
    const Form itself = {&(Term){index, 1}, 1, 0};
    if (atom->kind >= ATOM_PART) continue;
    text_printf(dump->text, "  %s ", form_text(dump, nest, itself));
    if (atom->kind == ATOM_DIGIT)
      text_printf(dump->text, "< %" PRId64 "%s\n", atom->size,
                  has(nest->body.whole, index) ? body_scans(&nest->body) ? ", scanned" : ", reduced"
                  : has(nest->body.partial, index) ? ", reduced in part"
                                                   : "");
    else if (atom->kind == ATOM_DATA)
      text_printf(dump->text, "= v%d, checked against %" PRId64 "\n", atom->source, atom->size);
    else
      text_printf(dump->text, "= %s\n", formula(dump->text->arena, nest, itself, 1));
  }
}

// ---- Body ----

static void dump_value(const Dump *dump, const Nest *nest, const Value *value) {
  Text *text = dump->text;
  const Node *node = &dump->graph->nodes.items[value->node];
  text_printf(text, "  v%d = ", (int)(value - nest->body.values.items));
  if (value->kind == VALUE_SCALAR) {
    text_printf(text, "scalar %s\n", node->name);
  } else if (value->kind == VALUE_LOAD) {
    text_printf(text, "load %s[%s]\n", buffer_name(dump, value->buffer),
                form_text(dump, nest, value->element));
  } else if (node->kind == NODE_CONSTANT) {
    add_number(text, node->dtype, node->constant);
    text_add(text, "\n");
  } else {
    text_add(text, primitive_name(node));
    if (value->kind == VALUE_REDUCE && dtype_is_compound(value->accumulator))
      text_printf(text, " as %s of", dtype_name(value->accumulator));
    for (int at = 0; at < value->operand_count; at++)
      text_printf(text, "%s v%d", at ? "," : "", value->operands[at].value);
    text_printf(text, ", which is %s(", node->name);
    for (int axis = 0; axis < node->layout.rank; axis++)
      text_printf(text, "%s%s", axis ? ", " : "", form_text(dump, nest, value->coordinates[axis]));
    text_add(text, ")\n");
  }
}

void dump_body(const Dump *dump, const Nest *nest) {
  dump_atoms(dump, nest, 0, nest->first_part);
  EACH (value, nest->body.values) dump_value(dump, nest, value);
  EACH (store, nest->body.stores)
    text_printf(dump->text, "  %s %s[%s] = v%d\n",
                store->function == FUNCTION_COPY ? "store" : function_rows[store->function].name,
                buffer_name(dump, store->buffer), form_text(dump, nest, store->element),
                store->value);
}

// ---- Schedule ----

void dump_schedule(const Dump *dump, const Nest *nest) {
  static const char *const words[] = {"unrolled", "threads", "unrolled", "turns"};
  Text *text = dump->text;
  const Schedule *schedule = &nest->schedule;
  const Splitting *splitting = &schedule->splitting;
  for (int at = 0; at < nest->loops.count; at++) {
    const Loop *loop = &nest->loops.items[splitting->order[at]];
    const Split *split = &splitting->splits[splitting->order[at]];
    const int64_t sizes[] = {split->inner, split->thread, split->outer, split->serial};
    int64_t left = loop->size;
    text_printf(text, "  loop %s of %" PRId64 ":", loop->name, loop->size);
    for (int level = 0; level < COUNT_OF(sizes); level++) {
      if (sizes[level] > 1) text_printf(text, " %" PRId64 " %s,", sizes[level], words[level]);
      left = ceiling_divide(left, sizes[level]);
    }
    text_printf(text, " %" PRId64 " %s%s", left, splitting->flat_threads ? "thread" : "block",
                left == 1 ? "" : "s");
    if (split->group > 1) text_printf(text, " in groups of %" PRId64, split->group);
    text_add(text, "\n");
  }
  if (splitting->flat_threads)
    text_printf(text, "  one count of threads, cut into blocks of %d\n", splitting->flat_threads);
  for (int at = 0; at < schedule->in_shared_count; at++) {
    const Window *window = &nest->windows.items[schedule->in_shared[at].stream];
    const int bytes = tile_vector_bytes(schedule->in_shared[at].route);
    text_printf(text, "  %s waits in shared memory", buffer_name(dump, window->buffer));
    if (window_is_resident(nest, window)) text_add(text, " through all the turns");
    if (bytes < VECTOR_BYTES) text_printf(text, ", moved %d bytes at a time", bytes);
    text_add(text, window->cached ? ", by way of L1\n" : "\n");
  }
}

// ---- Nest ----

static void add_parts(const Dump *dump, const Nest *nest, Mask parts) {
  EACH_BIT (part, parts)
    text_printf(dump->text, "%s %s", part == next_bit(parts, 0) ? " for each" : ",",
                nest->parts.items[part].name);
}

static void add_guards(const Dump *dump, const Nest *nest, const Guards *guards) {
  EACH (guard, *guards)
    text_printf(dump->text, " %s %s < %" PRId64, guard == guards->items ? "where" : "and",
                form_text(dump, nest, guard->form), guard->limit);
}

static void dump_window(const Dump *dump, const Nest *nest, const Window *window) {
  Text *text = dump->text;
  text_printf(text, "  window%d: %d slots in %s; rows of %d in vectors of %d%s%s\n",
              (int)(window - nest->windows.items), window->slots,
              window->shared ? "shared memory" : "registers", window->run, window->width,
              window->skewed ? ", skewed" : "", window->clipped ? ", clipped" : "");
  text_printf(text, "    [%s] mirrors %s[%s]", form_text(dump, nest, window->slot),
              buffer_name(dump, window->buffer), form_text(dump, nest, window->address));
  add_parts(dump, nest, window_rows(window));
  add_guards(dump, nest, &window->guards);
  if (window->writes && window->clipped)
    text_printf(text, ", up to column %s", form_text(dump, nest, window->limit));
  text_add(text, "\n");
  const int index = (int)(window - nest->windows.items);
  for (int at = 0; at < nest->body.values.count; at++)
    if (nest->body.values.items[at].kind == VALUE_LOAD && nest->load_accesses[at].window == index)
      text_printf(text, "    v%d comes from column %s\n", at,
                  form_text(dump, nest, nest->load_accesses[at].column));
  EACH (store, nest->body.stores)
    if (store_access(nest, store)->window == index)
      text_printf(text, "    v%d goes to column %s\n", store->value,
                  form_text(dump, nest, store_access(nest, store)->column));
}

static void add_statement(const Dump *dump, const Nest *nest, const Statement *statement) {
  Text *text = dump->text;
  const bool stores = statement->kind == STATEMENT_STORE;
  switch (statement->kind) {
  case STATEMENT_MOVE:
    text_printf(text, "%s window%d",
                nest->windows.items[statement->target].writes ? "drain" : "fill",
                statement->target);
    break;
  case STATEMENT_BARRIER: text_add(text, "barrier"); break;
  case STATEMENT_BEGIN:
    text_add(text, "begin");
    add_parts(dump, nest, nest_parts(nest, PART_SERIAL));
    break;
  case STATEMENT_END: text_add(text, "end"); break;
  case STATEMENT_COMBINE:
    text_printf(text, "combine v%d over %d threads, %d apart", statement->target, statement->count,
                statement->spacing);
    if (nest->cluster > 1) text_printf(text, ", in each of %d blocks", nest->cluster);
    break;
  case STATEMENT_ACCUMULATE:
  case STATEMENT_STORE:
    text_add(text, stores ? "compute" : "accumulate");
    EACH (target, statement->targets)
      text_printf(text, "%s v%d", target == statement->targets.items ? "" : ",",
                  stores ? nest->body.stores.items[*target].value : *target);
    EACH (kept, statement->keeps)
      text_printf(text, "%s v%d", kept == statement->keeps.items ? " and keep" : ",", *kept);
    add_parts(dump, nest, statement->unrolled);
    add_guards(dump, nest, &statement->guards);
    break;
  }
}

void dump_nest(const Dump *dump, const Nest *nest) {
  Text *text = dump->text;
  text_printf(text, "  %s\n", describe_schedule(text->arena, nest));
  EACH (loop, nest->loops)
    text_printf(text, "  loop %s: %s = %s\n", loop->name, form_text(dump, nest, loop->digits),
                form_text(dump, nest, loop->parts));
  dump_atoms(dump, nest, nest->first_part, nest->atoms.count);
  EACH (window, nest->windows) dump_window(dump, nest, window);
  int depth = 1;
  EACH (statement, nest->statements) {
    depth -= statement->kind == STATEMENT_END;
    text_printf(text, "%*s", 2 * depth, "");
    add_statement(dump, nest, statement);
    text_add(text, "\n");
    depth += statement->kind == STATEMENT_BEGIN;
  }
}
