#include "lower/steps.h"

#include "base/integer.h"
#include "base/text.h"

enum { MAX_NESTS = 32 };

// How the steps so far use a buffer.
typedef struct {
  int first, last;         // steps; `first` is -1 while it is unused
  int read_in, written_in; // the latest steps that do
  int version;             // which that one writes
} Use;

typedef struct {
  Arena *arena;
  const Graph *graph;
  Program *program;
  Use *uses;
  int *buffer_of; // for each base
} Packer;

static int last_step(const Packer *packer) { return packer->program->steps.count - 1; }

static void touch(Packer *packer, int buffer, bool writes) {
  Use *use = &packer->uses[buffer];
  const int index = last_step(packer);
  Step *step = &packer->program->steps.items[index];
  if (step->kind == STEP_KERNEL && (use->first < 0 || use->last < index))
    PUSH(packer->arena, step->kernel.buffers, buffer);
  if (use->first < 0) use->first = index;
  use->last = index;
  *(writes ? &use->written_in : &use->read_in) = index;
  packer->program->buffers.items[buffer].written |= writes;
}

// Gaps in a new storage read as 0.
static void clear_if_gapped(Packer *packer, int buffer) {
  const Buffer *cleared = &packer->program->buffers.items[buffer];
  const Node *base = &packer->graph->nodes.items[cleared->node];
  if (packer->uses[buffer].first >= 0 || base->kind == NODE_INPUT || cleared->staging ||
      layout_count(&base->layout) == base->storage)
    return;
  PUSH(packer->arena, packer->program->steps, (Step){.kind = STEP_CLEAR, .cleared = buffer});
  touch(packer, buffer, true);
}

// At most.
static int buffers_of(const Nest *nest) {
  int count = nest->windows.count;
  EACH (value, nest->body.values) count += value->kind == VALUE_SCALAR;
  return count;
}

// Whether the nest can run beside those of the last step.
static bool fits_last_step(const Packer *packer, const Nest *nest) {
  const int index = last_step(packer);
  if (index < 0 || packer->program->steps.items[index].kind != STEP_KERNEL) return false;
  const Kernel *kernel = &packer->program->steps.items[index].kernel;
  // A nest that reads nothing is as fast with any occupancy.
  const bool small =
      maximum(kernel->blocks, nest->blocks) < SMALL_NEST_BLOCKS || body_only_fills(&nest->body);
  if (kernel->threads != nest->threads || kernel->cluster > 1 || nest->cluster > 1 ||
      kernel->nests.count == MAX_NESTS || kernel->blocks + nest->blocks > INT32_MAX ||
      kernel->buffers.count + buffers_of(nest) > MAX_KERNEL_BUFFERS ||
      (!small &&
       (kernel->synchronizes || nest->shared_bytes || nest->body.whole || nest->body.partial)))
    return false;
  EACH (value, nest->body.values)
    if (value->kind == VALUE_LOAD && packer->uses[value->buffer].written_in == index) return false;
  EACH (store, nest->body.stores) {
    const Use *use = &packer->uses[store->buffer];
    if (use->read_in == index || (use->written_in == index && use->version != store->node))
      return false;
  }
  return true;
}

// Blocks that start early crowd onto whichever multiprocessors are free first. That costs more than
// it saves if they are too few to fill all of them, and have much to do.
static bool gains_by_early_start(const Kernel *kernel) {
  const double brief = 40;
  double rounds = 0, microseconds = 0;
  EACH (nest, kernel->nests) {
    rounds += (*nest)->cost.rounds;
    microseconds += (*nest)->cost.microseconds;
  }
  return rounds > 0.9 || microseconds < brief;
}

static void add_nest(Packer *packer, Nest *nest) {
  Arena *arena = packer->arena;
  const Node *nodes = packer->graph->nodes.items;
  EACH (store, nest->body.stores) clear_if_gapped(packer, store->buffer);
  if (!fits_last_step(packer, nest)) {
    const char *name =
        arena_printf(arena, "kernel%d_%.40s", packer->program->steps.count,
                     arena_identifier(arena, nodes[nest->body.stores.items->node].name));
    PUSH(arena, packer->program->steps,
         (Step){.kind = STEP_KERNEL,
                .kernel = {.name = name, .threads = nest->threads, .cluster = nest->cluster}});
  }
  Kernel *kernel = &packer->program->steps.items[last_step(packer)].kernel;
  PUSH(arena, kernel->nests, nest);
  kernel->blocks += nest->blocks;
  kernel->shared_bytes = (int)maximum(kernel->shared_bytes, nest->shared_bytes);
  kernel->starts_early = gains_by_early_start(kernel);
  EACH (statement, nest->statements)
    kernel->synchronizes |=
        statement->kind == STATEMENT_BARRIER || statement->kind == STATEMENT_COMBINE;
  EACH (value, nest->body.values) {
    if (value->kind <= VALUE_SCALAR) touch(packer, value->buffer, false);
    kernel->checks_indices |= checks_index(packer->graph, value);
  }
  EACH (store, nest->body.stores) {
    touch(packer, store->buffer, true);
    packer->uses[store->buffer].version = store->node;
  }
  // The widest, whichever is used, so that what callers must do does not move with the schedule.
  EACH (window, nest->windows)
    if (window->width > 1) packer->program->buffers.items[window->buffer].alignment = VECTOR_BYTES;
}

static Matrix matrix_of(Packer *packer, int index) {
  const Node *node = &packer->graph->nodes.items[index];
  const int64_t *shape = node->layout.shape, *strides = node->layout.strides;
  const bool by_rows =
      (shape[2] == 1 || strides[2] == 1) && (shape[1] == 1 || strides[1] >= shape[2]);
  const int slow = by_rows ? 1 : 2, fast = by_rows ? 2 : 1;
  return (Matrix){.buffer = packer->buffer_of[node->base],
                  .offset = node->layout.offset,
                  .batch_stride = shape[0] == 1 ? 0 : strides[0],
                  .leading = shape[slow] == 1 ? shape[fast] : strides[slow],
                  .transposed = !by_rows};
}

static void add_product(Packer *packer, int index) {
  const Node *nodes = packer->graph->nodes.items, *node = &nodes[index];
  const Product product = {.node = index,
                           .batch = node->layout.shape[0],
                           .m = node->layout.shape[1],
                           .n = node->layout.shape[2],
                           .k = nodes[node->operands[0]].layout.shape[2],
                           .left = matrix_of(packer, node->operands[0]),
                           .right = matrix_of(packer, node->operands[1]),
                           .result = matrix_of(packer, index)};
  PUSH(packer->arena, packer->program->steps, (Step){.kind = STEP_PRODUCT, .product = product});
  touch(packer, product.left.buffer, false);
  touch(packer, product.right.buffer, false);
  touch(packer, product.result.buffer, true);
}

// The free parts of the workspace, by ascending offset. None touches the next.
typedef struct {
  int64_t start, end;
} Gap;
typedef VECTOR(Gap) Gaps;

static int64_t padded_bytes(const Buffer *buffer) {
  return round_up(buffer->extent * dtype_size(buffer->dtype), WORKSPACE_ALIGNMENT);
}

// Gives the buffer the first gap that holds it.
static bool occupy(Gaps *gaps, Buffer *buffer) {
  for (int at = 0; at < gaps->count; at++) {
    Gap *gap = &gaps->items[at];
    if (gap->end - gap->start < padded_bytes(buffer)) continue;
    buffer->workspace_offset = gap->start;
    gap->start += padded_bytes(buffer);
    if (gap->start == gap->end) REMOVE(*gaps, at, at + 1);
    return true;
  }
  return false;
}

static void vacate(Arena *arena, Gaps *gaps, const Buffer *buffer) {
  Gap freed = {buffer->workspace_offset, buffer->workspace_offset + padded_bytes(buffer)};
  int at = 0;
  while (at < gaps->count && gaps->items[at].end < freed.start) at++;
  while (at < gaps->count && gaps->items[at].start <= freed.end) {
    freed.start = minimum(freed.start, gaps->items[at].start);
    freed.end = maximum(freed.end, gaps->items[at].end);
    REMOVE(*gaps, at, at + 1);
  }
  INSERT(arena, *gaps, at, freed);
}

static sw_status plan_workspace(Packer *packer, Error *error) {
  Arena *arena = packer->arena;
  Program *program = packer->program;
  Buffer *buffers = program->buffers.items;
  IntVector *starting = NEW(arena, IntVector, program->steps.count);
  IntVector *ending = NEW(arena, IntVector, program->steps.count);
  for (int index = 0; index < program->buffers.count; index++) {
    const Use *use = &packer->uses[index];
    if (buffers[index].kind != BUFFER_TEMPORARY) continue;
    // A body that was thrown away may have named a buffer that nothing uses.
    if (use->first < 0) buffers[index].extent = 0;
    if (!buffers[index].extent) continue;
    PUSH(arena, starting[use->first], index);
    PUSH(arena, ending[use->last], index);
  }
  Gaps gaps = {0};
  PUSH(arena, gaps, (Gap){0, INT64_MAX / 4});
  for (int step = 0; step < program->steps.count; step++) {
    EACH (index, starting[step]) {
      Buffer *buffer = &buffers[*index];
      if (!occupy(&gaps, buffer))
        return fail(error, SW_LIMIT, "the temporaries need more than 2^61 bytes");
      program->workspace_bytes =
          maximum(program->workspace_bytes, buffer->workspace_offset + padded_bytes(buffer));
    }
    EACH (index, ending[step]) vacate(arena, &gaps, &buffers[*index]);
  }
  return SW_OK;
}

sw_status plan_steps(Arena *arena, const Graph *graph, const Buffers *buffers, const Jobs *jobs,
                     Program *program, Error *error) {
  const int count = buffers->count;
  *program = (Program){.buffers = {COPY(arena, Buffer, buffers->items, count), count, count}};
  Packer packer = {arena, graph, program, NEW(arena, Use, count),
                   NEW(arena, int, graph->nodes.count)};
  for (int index = 0; index < count; index++) {
    packer.uses[index] = (Use){.first = -1, .read_in = -1, .written_in = -1};
    if (buffer_is_storage(&buffers->items[index]))
      packer.buffer_of[buffers->items[index].node] = index;
  }
  EACH (job, *jobs) {
    if (job->nest)
      add_nest(&packer, job->nest);
    else
      add_product(&packer, job->product);
  }
  return plan_workspace(&packer, error);
}
