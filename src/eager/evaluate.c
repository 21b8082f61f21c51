#include "eager/evaluate.h"

#include "base/integer.h"
#include "eager/arithmetic.h"
#include "eager/walk.h"

#include <inttypes.h>
#include <string.h>

enum { RESULT, FIRST, SECOND };

// The result and its operands, with the layouts that the walk follows.
typedef struct {
  const Node *node;
  int count;
  Layout layouts[WALK_TENSORS];
  unsigned char *storages[WALK_TENSORS];
  sw_dtype dtypes[WALK_TENSORS];
  int64_t sizes[WALK_TENSORS]; // of an element
  const Layout *source;        // the first operand's own
  Walk inner;                  // over what one element combines
} Job;

static const Node *operand_of(const Machine *machine, const Node *node, int index) {
  return &machine->graph->nodes.items[node->operands[index]];
}

// Adds `tensor`, broadcast to the result's rank.
static void add_tensor(Job *job, const Machine *machine, const Node *tensor) {
  const int k = job->count++, missing = job->node->layout.rank - tensor->layout.rank;
  Layout *layout = &job->layouts[k];
  *layout = job->node->layout;
  layout->offset = tensor->layout.offset;
  for (int axis = 0; axis < layout->rank; axis++) {
    const bool broadcast = axis < missing || tensor->layout.shape[axis - missing] == 1;
    layout->strides[axis] = broadcast ? 0 : tensor->layout.strides[axis - missing];
  }
  job->storages[k] = machine->storages[tensor->base];
  job->dtypes[k] = tensor->dtype;
  job->sizes[k] = dtype_size(tensor->dtype);
}

static unsigned char *address(const Job *job, int k, int64_t place) {
  return job->storages[k] + place * job->sizes[k];
}

static Number load(const Job *job, int k, int64_t place, sw_dtype as) {
  return number_cast(as, job->dtypes[k], number_load(job->dtypes[k], address(job, k, place)));
}

static bool store(const Job *job, const Cursor *at, sw_dtype from, Number number) {
  const sw_dtype dtype = job->dtypes[RESULT];
  number_store(dtype, address(job, RESULT, at->places[RESULT]), number_cast(dtype, from, number));
  return true;
}

// Moves the bits of an element of the result's dtype.
static bool move(const Job *job, const Cursor *at, int k, int64_t place) {
  memcpy(address(job, RESULT, at->places[RESULT]), address(job, k, place), (size_t)job->sizes[k]);
  return true;
}

// ---- One element of each kind of node ----

static bool visit_constant(const void *context, const Cursor *at) {
  const Job *job = context;
  return store(job, at, job->node->dtype, job->node->constant);
}

static bool visit_iota(const void *context, const Cursor *at) {
  const Job *job = context;
  return store(job, at, SW_I64, (Number){job->node->start + job->node->step * at->coordinate[0]});
}

static bool visit_move(const void *context, const Cursor *at) {
  return move(context, at, FIRST, at->places[FIRST]);
}

static bool visit_pointwise(const void *context, const Cursor *at) {
  const Job *job = context;
  const sw_dtype computing = job->node->computing;
  Number operands[3] = {0};
  for (int k = FIRST; k < job->count; k++)
    operands[k - FIRST] = load(job, k, at->places[k], computing);
  return store(job, at, computing, arithmetic_apply(job->node->function, computing, operands));
}

// Only the error bounds give it an operand of another dtype than `computing`.
static bool visit_reinterpret(const void *context, const Cursor *at) {
  const Job *job = context;
  const sw_dtype from = job->node->computing;
  if (job->dtypes[FIRST] == from) return visit_move(job, at);
  number_store(from, address(job, RESULT, at->places[RESULT]),
               load(job, FIRST, at->places[FIRST], from));
  return true;
}

static bool visit_where(const void *context, const Cursor *at) {
  const Job *job = context;
  const int chosen = load(job, FIRST, at->places[FIRST], SW_BOOL).integer ? SECOND : SECOND + 1;
  if (job->dtypes[chosen] == job->dtypes[RESULT]) return move(job, at, chosen, at->places[chosen]);
  const sw_dtype computing = job->node->computing;
  return store(job, at, computing, load(job, chosen, at->places[chosen], computing));
}

// For the two below, the walk leaves the source at 0 on the node's axis.
static bool move_from(const Job *job, const Cursor *at, int64_t index) {
  return move(job, at, FIRST, at->places[FIRST] + index * job->source->strides[job->node->axis]);
}

static bool visit_remap(const void *context, const Cursor *at) {
  const Job *job = context;
  const Node *node = job->node;
  const int64_t last = job->source->shape[node->axis] - 1;
  const int64_t index = node->start + node->step * at->coordinate[node->axis];
  if (index >= 0 && index <= last) return move_from(job, at, index);
  if (node->edge == EDGE_WRAP) return move_from(job, at, floor_modulo(index, last + 1));
  if (node->edge == EDGE_CLAMP) return move_from(job, at, index < 0 ? 0 : last);
  return move_from(job, at, index < 0 ? -index : last - (index - last));
}

static bool visit_gather(const void *context, const Cursor *at) {
  const Job *job = context;
  const int64_t index = load(job, SECOND, at->places[SECOND], SW_I64).integer;
  return index >= 0 && index < job->source->shape[job->node->axis] && move_from(job, at, index);
}

// A reduction combines its operand's elements; a matmul adds products.
static bool visit_combination(const void *context, const Cursor *at) {
  const Job *job = context;
  const sw_dtype computing = job->node->computing;
  const bool products = job->node->kind == NODE_MATMUL, real = dtype_is_real(computing);
  const Function function = products ? FUNCTION_ADD : job->node->function;
  const bool sums_reals = real && function == FUNCTION_ADD;
  const sw_dtype widest = real ? SW_F64 : computing;
  Cursor inner = {.places = {at->places[FIRST], at->places[SECOND]}};
  Sum sum = {0};
  Number result = {0};
  for (int64_t step = 0; step < job->inner.count; step++, walk_step(&job->inner, &inner)) {
    Number term = load(job, FIRST, inner.places[0], computing);
    if (products)
      term = arithmetic_apply(FUNCTION_MUL, widest,
                              (Number[3]){term, load(job, SECOND, inner.places[1], computing)});
    if (sums_reals)
      sum_add(&sum, term.real);
    else
      result = step ? arithmetic_apply(function, widest, (Number[3]){result, term}) : term;
  }
  if (sums_reals) result.real = sum_total(&sum);
  return store(job, at, computing, number_cast(computing, widest, result));
}

// One visit takes a whole row.
static bool visit_scan(const void *context, const Cursor *at) {
  const Job *job = context;
  const sw_dtype computing = job->node->computing;
  const bool real = dtype_is_real(computing);
  Cursor inner = {.places = {at->places[RESULT], at->places[FIRST]}};
  Sum sum = {0};
  Number total = {0};
  for (int64_t step = 0; step < job->inner.count; step++, walk_step(&job->inner, &inner)) {
    const Number term = load(job, FIRST, inner.places[FIRST], computing);
    if (real) sum_add(&sum, term.real);
    total = real ? (Number){.real = sum_total(&sum)}
                 : arithmetic_apply(FUNCTION_ADD, computing, (Number[3]){total, term});
    store(job, &inner, real ? SW_F64 : computing, total);
  }
  return true;
}

// ---- Whole nodes ----

// False, with the place in `fault`, if a visit fails.
static bool run(const Machine *machine, const Job *job, bool (*visit)(const void *, const Cursor *),
                Cursor *fault) {
  const Walk walk = walk_over(job->layouts, job->count);
  const Visitor visitor = {visit, job, maximum(job->inner.count, 1), machine->progress,
                           machine->context};
  const int64_t steps = walk_visit(&walk, &visitor);
  if (steps >= 0 && fault) *fault = walk_seek(&walk, steps);
  return steps < 0;
}

static void run_cat(const Machine *machine, Job *job) {
  const Node *node = job->node;
  Layout *window = &job->layouts[RESULT];
  for (int index = 0; index < node->operand_count; index++) {
    const Node *part = operand_of(machine, node, index);
    job->count = FIRST;
    add_tensor(job, machine, part);
    window->shape[node->axis] = part->layout.shape[node->axis];
    run(machine, job, visit_move, NULL);
    window->offset += window->shape[node->axis] * window->strides[node->axis];
  }
}

static sw_status run_gather(const Machine *machine, const Job *job, Error *error) {
  const Node *node = job->node;
  Cursor fault;
  if (run(machine, job, visit_gather, &fault)) return SW_OK;
  return fail_at(error, SW_INDEX_OUT_OF_RANGE, node->name, node->position,
                 "%s met the index %" PRId64 ", but axis %d has size %" PRId64, node->op,
                 load(job, SECOND, fault.places[SECOND], SW_I64).integer, node->axis,
                 job->source->shape[node->axis]);
}

static int64_t place_at(const Layout *layout, const int64_t *coordinate) {
  int64_t place = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++) place += coordinate[axis] * layout->strides[axis];
  return place;
}

// Moves `*place` by the point's indices. False if one is out of range.
static bool follow_indices(const Machine *machine, const Job *job, const Cursor *at,
                           int64_t *place) {
  const Node *node = job->node;
  for (int k = SCATTER_FIRST_INDEX, axis = node->axis; k < node->operand_count; k++, axis++) {
    const Node *indices = operand_of(machine, node, k);
    const int64_t byte = place_at(&indices->layout, at->coordinate) * dtype_size(indices->dtype);
    const int64_t index =
        number_load(indices->dtype, machine->storages[indices->base] + byte).integer;
    if (index < 0 || index >= job->source->shape[axis]) return false;
    *place += index * job->source->strides[axis];
  }
  return true;
}

// On one thread, since points may meet.
static void run_scatter(const Machine *machine, const Job *job) {
  const Node *node = job->node;
  const Walk walk = walk_over(job->layouts, job->count);
  Cursor at = walk_seek(&walk, 0);
  for (int64_t step = 0; step < walk.count; step++, walk_step(&walk, &at)) {
    Cursor target = at;
    if (!follow_indices(machine, job, &at, &target.places[RESULT])) continue;
    if (node->function == FUNCTION_COPY) {
      visit_move(job, &target);
      continue;
    }
    const Number both[3] = {load(job, RESULT, target.places[RESULT], node->dtype),
                            load(job, FIRST, at.places[FIRST], node->dtype)};
    store(job, &target, node->dtype, arithmetic_apply(node->function, node->dtype, both));
  }
}

// The walk is over the rows, and the inner walk along one.
static void prepare_scan(Job *job) {
  const int axis = job->node->axis;
  Layout along[2];
  for (int k = RESULT; k <= FIRST; k++)
    along[k] = (Layout){
        .rank = 1, .shape = {job->source->shape[axis]}, .strides = {job->layouts[k].strides[axis]}};
  job->inner = walk_over(along, 2);
  job->layouts[RESULT].shape[axis] = 1;
}

static Walk reduced_walk(const Node *node, const Layout *source) {
  Layout reduced = *source;
  for (int axis = 0; axis < reduced.rank; axis++)
    if (!(node->axes >> axis & 1)) reduced.shape[axis] = 1;
  return walk_over(&reduced, 1);
}

// Element [batch, i, j] starts at row i of the first operand and column j of the second.
static void prepare_matmul(const Machine *machine, Job *job) {
  const Layout *a = job->source, *b = &operand_of(machine, job->node, 1)->layout;
  const Layout along[] = {{.rank = 1, .shape = {a->shape[2]}, .strides = {a->strides[2]}},
                          {.rank = 1, .shape = {b->shape[1]}, .strides = {b->strides[1]}}};
  job->inner = walk_over(along, 2);
  job->layouts[FIRST].strides[2] = job->layouts[SECOND].strides[1] = 0;
}

sw_status evaluate_node(const Machine *machine, const Node *node, Error *error) {
  Job job = {.node = node};
  add_tensor(&job, machine, node);
  if (node->kind == NODE_CAT) {
    run_cat(machine, &job);
    return SW_OK;
  }
  const int count = node_is_write(node) ? 2 : node->operand_count;
  for (int index = node_is_write(node); index < count; index++)
    add_tensor(&job, machine, operand_of(machine, node, index));
  job.source = node->operand_count ? &operand_of(machine, node, 0)->layout : &node->layout;
  if (node->kind == NODE_REMAP || node->kind == NODE_GATHER)
    job.layouts[FIRST].strides[node->axis] = 0;

  bool (*visit)(const void *, const Cursor *) = visit_move;
  switch (node->kind) {
  case NODE_CONSTANT: visit = visit_constant; break;
  case NODE_IOTA: visit = visit_iota; break;
  case NODE_REMAP: visit = visit_remap; break;
  case NODE_GATHER: return run_gather(machine, &job, error);
  case NODE_SCATTER: run_scatter(machine, &job); return SW_OK;
  case NODE_POINTWISE:
    if (node->function == FUNCTION_WHERE)
      visit = visit_where;
    else if (node->function == FUNCTION_REINTERPRET)
      visit = visit_reinterpret;
    else if (node->function != FUNCTION_COPY || job.dtypes[FIRST] != node->dtype)
      visit = visit_pointwise;
    break;
  case NODE_REDUCE:
    job.inner = reduced_walk(node, job.source);
    visit = visit_combination;
    break;
  case NODE_SCAN:
    prepare_scan(&job);
    visit = visit_scan;
    break;
  case NODE_MATMUL:
    prepare_matmul(machine, &job);
    visit = visit_combination;
    break;
  default: break;
  }
  run(machine, &job, visit, NULL);
  return SW_OK;
}

int64_t evaluate_depth(const Graph *graph, const Node *node) {
  if (node->kind != NODE_REDUCE && node->kind != NODE_MATMUL) return 1;
  const Layout *source = &graph->nodes.items[node->operands[0]].layout;
  return node->kind == NODE_MATMUL ? source->shape[2] : reduced_walk(node, source).count;
}
