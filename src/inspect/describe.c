#include "inspect/describe.h"

#include "base/integer.h"
#include "base/text.h"
#include "inspect/formula.h"

#include <inttypes.h>
#include <stdlib.h>

// ---- Words ----

enum { DEEPEST_FORMULA = 3 };

const char *name_buffer(Arena *arena, const Graph *graph, const Buffer *buffer) {
  const char *name = graph->nodes.items[buffer->node].name;
  if (buffer_is_storage(buffer)) return name;
  return arena_printf(arena, "%s.%s", name, buffer->staging ? "staged" : "partials");
}

static const char *describe_window(Arena *arena, const Graph *graph, const Program *program,
                                   const Nest *nest, int index) {
  const Window *window = &nest->windows.items[index];
  const Buffer *buffer = &program->buffers.items[window->buffer];
  Text text = {.arena = arena};
  text_printf(&text, "%s %s[", window->writes ? "store" : "load",
              name_buffer(arena, graph, buffer));
  Form address = window->address;
  address.constant -= buffer_phase(buffer);
  text_add(&text, formula(arena, nest, address, DEEPEST_FORMULA));
  if (window->run > 1) text_printf(&text, " + 0..%d", window->run - 1);
  text_add(&text, "]");
  if (window->width > 1)
    text_printf(&text, " in %d-byte vectors", window->width * dtype_size(buffer->dtype));
  if (window->shared)
    text_printf(&text, ", %s a shared tile", window->skewed ? "realigned in" : "through");
  if (window->cached) text_add(&text, " by way of L1");
  return text.bytes;
}

const char *describe_schedule(Arena *arena, const Nest *nest) {
  Text text = {.arena = arena};
  text_printf(&text, "%s, %" PRId64 " block%s of %d threads",
              body_reduces(&nest->body) ? "reducing"
              : nest->flat              ? "streaming"
                                        : "tiled",
              nest->blocks, nest->blocks == 1 ? "" : "s", nest->threads);
  if (nest->cluster > 1) text_printf(&text, " in clusters of %d", nest->cluster);
  if (nest->shared_bytes) text_printf(&text, ", %d bytes shared", nest->shared_bytes);
  for (int part = 0; part < nest->parts.count; part++)
    text_printf(&text, "%s%s %" PRId64, part ? ", " : ": ", nest->parts.items[part].name,
                part_size(nest, part));
  return text.bytes;
}

// ---- Bytes ----

// The elements that a form can reach: no more than its points, nor than its span.
static int64_t distinct_elements(const Nest *nest, Form form) {
  double points = 1, span = 1;
  Mask digits = 0;
  for (int at = 0; at < form.count; at++) {
    const Atom *atom = &nest->atoms.items[form.terms[at].atom];
    span += (double)magnitude(form.terms[at].coefficient) * (double)atom->facts.top;
    digits |= atom->facts.digits;
  }
  EACH_BIT (digit, digits) points *= (double)nest->atoms.items[digit].size;
  return (int64_t)(points < span ? points : span);
}

typedef struct {
  int buffer;
  int64_t start, elements;
} Touch;
typedef VECTOR(Touch) Touches;

// Accesses that start at one place and are as large count once, and no buffer more than whole.
static int64_t distinct_bytes(Arena *arena, const Program *program, const Kernel *kernel,
                              Touches touches) {
  int64_t bytes = 0;
  EACH (index, kernel->buffers) {
    const Buffer *buffer = &program->buffers.items[*index];
    Touches counted = {0};
    int64_t elements = 0;
    EACH (touch, touches) {
      bool fresh = touch->buffer == *index;
      for (int at = 0; fresh && at < counted.count; at++)
        fresh = counted.items[at].start != touch->start ||
                counted.items[at].elements != touch->elements;
      if (!fresh) continue;
      PUSH(arena, counted, *touch);
      elements = minimum(elements + touch->elements, buffer->extent);
    }
    bool overflow = false;
    bytes = checked_add(bytes, elements * dtype_size(buffer->dtype), &overflow);
    if (overflow) return INT64_MAX;
  }
  return bytes;
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void keep_distinct(IntVector *numbers) {
  if (!numbers->count) return;
  qsort(numbers->items, (size_t)numbers->count, sizeof(int), ascending);
  int kept = 1;
  EACH (number, *numbers)
    if (*number != numbers->items[kept - 1]) numbers->items[kept++] = *number;
  numbers->count = kept;
}

static void add_cost(KernelCost *total, const KernelCost *cost, double weight) {
  total->sectors_needed += cost->sectors_needed;
  total->sectors_touched += cost->sectors_touched;
  total->microseconds += cost->microseconds;
  total->instructions_per_element += weight * cost->instructions_per_element;
  if (cost->bank_conflict_ways > total->bank_conflict_ways)
    total->bank_conflict_ways = cost->bank_conflict_ways;
}

KernelSummary describe_kernel(Arena *arena, const Graph *graph, const Program *program,
                              const Kernel *kernel) {
  KernelSummary summary = {0};
  Touches reads = {0}, writes = {0};
  EACH (each, kernel->nests) {
    const Nest *nest = *each;
    summary.index_bits = (int)maximum(summary.index_bits, nest->index_bits);
    add_cost(&summary.cost, &nest->cost, (double)nest->blocks / (double)kernel->blocks);
    PUSH(arena, summary.schedules, describe_schedule(arena, nest));
    for (int window = 0; window < nest->windows.count; window++) {
      summary.index_bits =
          (int)maximum(summary.index_bits, nest->windows.items[window].address_bits);
      PUSH(arena, summary.accesses, describe_window(arena, graph, program, nest, window));
    }
    EACH (value, nest->body.values) {
      if (value->kind == VALUE_LOAD)
        PUSH(arena, reads,
             (Touch){value->buffer, value->element.constant,
                     distinct_elements(nest, value->element)});
      else if (value->kind != VALUE_SCALAR)
        PUSH(arena, summary.nodes, value->node);
    }
    EACH (store, nest->body.stores) {
      const int64_t elements = store_is_partial(&nest->body, store)
                                   ? program->buffers.items[store->buffer].extent
                                   : distinct_elements(nest, store->element);
      PUSH(arena, writes, (Touch){store->buffer, store->element.constant, elements});
      PUSH(arena, summary.nodes, store->node);
    }
  }
  keep_distinct(&summary.nodes);
  summary.bytes_read = distinct_bytes(arena, program, kernel, reads);
  summary.bytes_written = distinct_bytes(arena, program, kernel, writes);
  return summary;
}

const char *describe_buffer(const Buffer *buffer) {
  if (buffer->kind == BUFFER_TEMPORARY) return buffer->reason;
  return buffer->kind == BUFFER_OUTPUT ? "an output" : "an input";
}
