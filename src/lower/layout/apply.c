#include "lower/layout/apply.h"

#include "base/text.h"

// Where an entry of the given graph is in the result.
typedef struct {
  int made;  // as its op gives it
  int laid;  // in its chosen layout
  int spare; // its latest copy for a call, which the next may share; or 0
} Place;

typedef struct {
  Arena *arena;
  const Description *given;
  const LayoutChoice *choices;
  Description *result;
  Resolver *resolver;
  Place *places;
  Error *error;
} Writer;

static const Node *node_at(const Writer *writer, int entry) {
  return &writer->resolver->graph.nodes.items[writer->resolver->values.items[entry]];
}

static int newest(const Writer *writer) { return writer->result->entries.count - 1; }

static bool is_taken(const Description *description, const char *name) {
  return table_find(&description->entry_names, name, strlen(name)) >= 0;
}

static const char *name_after(const Writer *writer, const char *name) {
  for (int number = 1;; number++) {
    const char *made = arena_printf(writer->arena, "%.*s.%d", MAX_NAME_LENGTH - 16, name, number);
    if (!is_taken(writer->given, made) && !is_taken(writer->result, made)) return made;
  }
}

static sw_status add(const Writer *writer, const Entry *entry) {
  if (writer->result->entries.count == MAX_ENTRIES)
    return fail_at(writer->error, SW_LIMIT, entry->name, entry->position,
                   "with its restrides, the graph would have over %d inputs and nodes",
                   MAX_ENTRIES);
  TRY(resolver_add(writer->resolver, entry, NULL, writer->error));
  description_add_entry(writer->arena, writer->result, entry);
  return SW_OK;
}

static sw_status add_restride(const Writer *writer, const char *name, int source,
                              const Layout *layout) {
  const Position position = writer->result->entries.items[source].position;
  Quantity *terms = NEW(writer->arena, Quantity, layout->rank);
  for (int axis = 0; axis < layout->rank; axis++)
    terms[axis].expression.constant = layout->strides[axis];
  const EntryOperand operand = {.entry = source};
  const Attribute strides = {KEY_STRIDES, position, .count = layout->rank, .terms = terms};
  return add(writer, &(Entry){name, op_find("restride"), position, 1, 1,
                              COPY(writer->arena, EntryOperand, &operand, 1),
                              COPY(writer->arena, Attribute, &strides, 1)});
}

static bool has_strides(const Node *node, const Layout *wanted) {
  Layout moved = *wanted;
  moved.offset = node->layout.offset;
  return layout_same(&moved, &node->layout);
}

// ---- Calls ----

// Points `operand` at a value that has the stated strides.
static sw_status convert(const Writer *writer, int given, const StatedStrides *stated,
                         EntryOperand *operand) {
  if (!stated->terms) return SW_OK;
  Layout wanted = node_at(writer, operand->entry)->layout;
  for (int axis = 0; axis < wanted.rank; axis++)
    TRY(expression_evaluate(stated->terms[axis].expression, writer->resolver->sizes,
                            &wanted.strides[axis], writer->error));
  if (has_strides(node_at(writer, operand->entry), &wanted)) return SW_OK;
  int *spare = &writer->places[given].spare;
  if (!*spare || writer->choices[given].written || !has_strides(node_at(writer, *spare), &wanted)) {
    const char *name = name_after(writer, writer->given->entries.items[given].name);
    TRY(add_restride(writer, name, operand->entry, &wanted));
    *spare = newest(writer);
  }
  operand->entry = *spare;
  return SW_OK;
}

static sw_status keep_variant(const Writer *writer, int index, Entry *call,
                              EntryOperand *operands) {
  Attribute *attributes = COPY(writer->arena, Attribute, call->attributes, call->attribute_count);
  Attribute *variants = &attributes[entry_attribute(call, KEY_VARIANTS) - call->attributes];
  variants->variants += writer->choices[index].variant;
  variants->count = 1;
  call->attributes = attributes;
  for (int at = 0; at < call->operand_count; at++)
    TRY(convert(writer, writer->given->entries.items[index].operands[at].entry,
                &variants->variants->operands.items[at], &operands[at]));
  return SW_OK;
}

// ---- Entries ----

// Whether the entry, as its op makes it, already is what was chosen. The trial leaves no trace.
static sw_status suffices(const Writer *writer, const Entry *entry, const LayoutChoice *choice,
                          bool *answer) {
  Resolver *resolver = writer->resolver;
  const int first = resolver->graph.nodes.count;
  TRY(resolver_add(resolver, entry, NULL, writer->error));
  const Node *node = node_at(writer, --resolver->values.count);
  // A `reshape` that used to copy may now be a view, through which a write would reach too far.
  *answer =
      has_strides(node, &choice->layout) && (choice->role != ROLE_PINNED || node->base >= first);
  resolver->graph.nodes.count = first;
  return SW_OK;
}

// An `expect` of the entry is of its chosen layout, and all are written anew anyway.
static void drop_expectations(Entry *entry) {
  while (entry->attribute_count &&
         (EXPECT_KEYS & KEY_BIT(entry->attributes[entry->attribute_count - 1].key)))
    entry->attribute_count--;
}

static sw_status write_entry(const Writer *writer, int index) {
  const LayoutChoice *choice = &writer->choices[index];
  Entry entry = writer->given->entries.items[index];
  const char *name = entry.name;
  drop_expectations(&entry);
  EntryOperand *operands = COPY(writer->arena, EntryOperand, entry.operands, entry.operand_count);
  entry.operands = operands;
  const bool calls = entry_attribute(&entry, KEY_VARIANTS),
             is_result = choice->variant >= 0 && !calls;
  for (EntryOperand *operand = operands; operand < operands + entry.operand_count; operand++)
    if (operand->entry >= 0) {
      const Place *place = &writer->places[operand->entry];
      operand->entry = is_result ? place->made : place->laid;
    }
  if (calls) TRY(keep_variant(writer, index, &entry, operands));
  if (entry.op == op_find("view")) {
    Layout shape = choice->layout;
    if (!layout_view(&shape, &node_at(writer, operands->entry)->layout))
      entry.op = op_find("reshape");
  }

  bool done = choice->role == ROLE_VIEW || choice->role == ROLE_FUSED || entry.op == &input_op;
  if (!done) TRY(suffices(writer, &entry, choice, &done));
  if (!done) entry.name = name_after(writer, name);
  TRY(add(writer, &entry));
  writer->places[index].made = newest(writer);
  if (!done) TRY(add_restride(writer, name, newest(writer), &choice->layout));
  writer->places[index].laid = newest(writer);
  return SW_OK;
}

sw_status apply_layouts(Arena *arena, const Description *description, const int64_t *sizes,
                        const LayoutChoice *choices, Description *result, Resolver *layouts,
                        Error *error) {
  *result = (Description){.dims = description->dims, .dim_names = description->dim_names};
  *layouts = (Resolver){.arena = arena, .sizes = sizes};
  const Writer writer = {arena,  description, choices,
                         result, layouts,     NEW(arena, Place, description->entries.count),
                         error};
  for (int index = 0; index < description->entries.count; index++) TRY(write_entry(&writer, index));
  EACH (output, description->outputs)
    PUSH(arena, result->outputs, (Output){writer.places[output->entry].laid, output->position});
  return SW_OK;
}
