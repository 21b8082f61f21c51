// A graph as its author states it: ops by name, and sizes that may be named. The reader and the
// builder make one; graph_resolve fixes its sizes and turns it into a Graph.
//
// What is here is well formed: names are unique and known, and each op has its number of operands
// and its keys, with values of the right type. Nothing is known of shapes yet.
#ifndef IR_READ_DESCRIPTION_H
#define IR_READ_DESCRIPTION_H

#include "base/table.h"
#include "base/vector.h"
#include "ir/graph/number.h"
#include "ir/ops/ops.h"
#include "ir/read/document.h"
#include "ir/read/expression.h"

enum {
  MAX_FILE_BYTES = 32 << 20,
  MAX_ENTRIES = 200000, // inputs and nodes together; also dims, outputs, and one node's operands
  MAX_NAME_LENGTH = 255,
  MAX_PIECES = 1024, // in the `sizes` of a split
  MAX_VARIANTS = 16
};

typedef struct {
  const char *name;
  int64_t size;
} Dim;

// An integer expression, or a real.
typedef struct {
  Expression expression;
  bool is_real;
  double real;
  Position position;
} Quantity;

// `terms` is NULL for `any`.
typedef struct {
  int count;
  const Quantity *terms;
} StatedStrides;

typedef VECTOR(StatedStrides) StatedStridesVector;

// One way in which the front end can run a call.
typedef struct {
  StatedStridesVector operands, results;
  Quantity cost;
} StatedVariant;

typedef struct {
  Keyword key;
  Position position;
  int choice;            // a flag, a dtype, or the place of a word among the key's words
  int count;             // of whichever of these two it has
  const Quantity *terms; // an integer, a number or a list
  const StatedVariant *variants;
} Attribute;

typedef struct {
  int entry;      // or -1 for a number, which the next two give
  sw_dtype dtype; // bool, i64 or f64
  Quantity number;
  Position position;
  bool has_key; // it is the value of `key`, and comes after those under `in`
  Keyword key;
} EntryOperand;

// An input or a node.
typedef struct {
  const char *name;
  const Op *op;
  Position position;
  int operand_count, attribute_count;
  const EntryOperand *operands;
  const Attribute *attributes;
} Entry;

typedef struct {
  int entry;
  Position position;
} Output;

// A zeroed one is empty.
typedef struct {
  VECTOR(Dim) dims;
  VECTOR(Entry) entries; // each refers only to earlier ones
  IntVector inputs;      // entries
  VECTOR(Output) outputs;
  Table dim_names, entry_names;
} Description;

// Reads a graph file into an empty description.
sw_status description_read(Arena *arena, const char *text, size_t length, Description *description,
                           Error *error);

// Each of these three changes nothing if it fails, or if memory runs out.
sw_status description_add_dim(Arena *arena, Description *description, const char *name,
                              int64_t size, Position position, Error *error);
sw_status description_add_output(Arena *arena, Description *description, const char *name,
                                 Position position, Error *error);
// `entry` is what entry_read has just given.
void description_add_entry(Arena *arena, Description *description, const Entry *entry);

// Checks the mapping of an input or a node as the next entry of `description`.
sw_status entry_read(Arena *arena, const Description *description, const Item *mapping,
                     bool is_input, Entry *entry, Error *error);

// NULL if it was not given.
const Attribute *entry_attribute(const Entry *entry, Keyword key);

// These fail with SW_INVALID_GRAPH, suggesting a name that is near.
sw_status description_find_dim(const Description *description, const char *name, int *dim,
                               Error *error);
sw_status description_find_entry(const Description *description, const char *name, int *entry,
                                 Error *error);

// Fails with SW_INVALID_ARGUMENT unless a caller's handle is an entry's.
sw_status description_check_handle(const Description *description, int64_t handle, Error *error);

// Whether `name` may be given to an input or a node.
sw_status value_name_check(const char *name, Error *error);

// Reads an integer over the description's dims, or with `may_be_real` any number.
sw_status term_read(Arena *arena, const Description *description, const Item *item,
                    bool may_be_real, Quantity *term, Error *error);

// Reads the value of `variants`: a list, or the text of one.
sw_status variants_read(Arena *arena, const Description *description, const Item *item,
                        Attribute *attribute, Error *error);

#endif
