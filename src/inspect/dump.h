// Each level as text for a person to read. Nothing parses these, and any release may change them.
#ifndef INSPECT_DUMP_H
#define INSPECT_DUMP_H

#include "base/text.h"
#include "kernel/code.h"
#include "kernel/program.h"

typedef struct {
  Text *text;
  const Graph *graph;
  const Program *program;
} Dump;

void dump_graph(const Dump *dump);
// `level` is from SW_FORMAT_BODY on. It takes one of the next four.
void dump_kernel(const Dump *dump, sw_format level, const Kernel *kernel, const Code *code);
void dump_body(const Dump *dump, const Nest *nest);
void dump_schedule(const Dump *dump, const Nest *nest);
void dump_nest(const Dump *dump, const Nest *nest);
void dump_code(const Dump *dump, const Code *code);

// The primitive's name; for a pointwise one, its function's.
const char *primitive_name(const Node *node);
void add_number(Text *text, sw_dtype dtype, Number number);

#endif
