// Runs the nodes in order, and keeps each intermediate only while something may still read it.
#include "eager/eager.h"

#include "eager/evaluate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  const Graph *graph;
  const EagerArguments *arguments;
  Error *error;
  Arena arena;
  unsigned char **storages;
  int *last_use; // of each base that the interpreter owns; -1 for the caller's
  double total, done, current, reported; // work, in elements
} Run;

static bool has_work(const Node *node) {
  return node_is_write(node) || (node->kind != NODE_INPUT && !node_is_view(node));
}

static double work_of(const Graph *graph, const Node *node) {
  if (!has_work(node)) return 0;
  return (double)layout_count(&node->layout) * (double)evaluate_depth(graph, node);
}

static size_t bytes_of(const Node *base) {
  return (size_t)base->storage * (size_t)dtype_size(base->dtype);
}

static void report(void *context, double share_of_node) {
  Run *run = context;
  const double done = (run->done + share_of_node * run->current) / run->total;
  if (!run->arguments->progress || done <= run->reported) return;
  run->reported = done;
  run->arguments->progress(run->arguments->context, done);
}

static void give_storage(Run *run, int base, void *storage) {
  if (run->last_use[base] < 0) return;
  run->last_use[base] = -1;
  run->storages[base] = storage;
}

static sw_status plan(void *context) {
  Run *run = context;
  const Graph *graph = run->graph;
  const Node *nodes = graph->nodes.items;
  run->last_use = NEW(&run->arena, int, graph->nodes.count);
  run->storages = NEW(&run->arena, unsigned char *, graph->nodes.count);
  for (int at = 0; at < graph->nodes.count; at++) {
    run->last_use[at] = at;
    for (int k = 0; k < nodes[at].operand_count; k++)
      run->last_use[nodes[nodes[at].operands[k]].base] = at;
    run->total += work_of(graph, &nodes[at]);
  }
  for (int at = 0; at < graph->inputs.count; at++)
    give_storage(run, graph->inputs.items[at], run->arguments->inputs[at]);
  for (int at = 0; at < graph->outputs.count; at++) {
    const int base = nodes[graph->outputs.items[at]].base;
    if (run->last_use[base] >= 0) give_storage(run, base, run->arguments->outputs[at]);
  }
  return SW_OK;
}

// Goes on with a copy of the graph, in which each view at a position has that in its offset.
static sw_status apply_positions(void *context) {
  Run *run = context;
  const Node *given = run->graph->nodes.items;
  Graph *placed = COPY(&run->arena, Graph, run->graph, 1);
  Node *nodes = placed->nodes.items = COPY(&run->arena, Node, given, placed->nodes.count);
  run->graph = placed;
  EACH (node, placed->nodes) {
    if (!node->displaced_by) continue;
    const int x = node->operands[0];
    node->layout.offset += nodes[x].layout.offset - given[x].layout.offset;
    if (!node_takes_position(node)) continue;
    const int input = node->operands[1];
    const int64_t position = number_load(nodes[input].dtype, run->storages[input]).integer;
    if (position < 0 || position >= node_positions(placed, node))
      return fail_at(run->error, SW_INDEX_OUT_OF_RANGE, node->name, node->position,
                     "input %s: expected a position from 0 to %" PRId64 ", got %" PRId64,
                     nodes[input].name, node_positions(placed, node) - 1, position);
    if (layout_count(&node->layout))
      node->layout.offset += position * nodes[x].layout.strides[node->axis];
  }
  return SW_OK;
}

// The system may grant memory that it cannot back, and kill the process later. So a run that
// cannot fit is refused before it starts.
static sw_status check_peak(void *context) {
  Run *run = context;
  const Graph *graph = run->graph;
  double *released = NEW(&run->arena, double, graph->nodes.count), alive = 0;
  const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  for (int at = 0; at < graph->nodes.count; at++) {
    const Node *node = &graph->nodes.items[at];
    if (node->base == at && run->last_use[at] >= 0) {
      alive += (double)bytes_of(node);
      released[run->last_use[at]] += (double)bytes_of(node);
    }
    if (installed > 0 && alive > installed)
      return fail_at(
          run->error, SW_ENVIRONMENT, node->name, node->position,
          "out of host memory: the interpreter needs %.0f bytes, and the machine has %.0f", alive,
          installed);
    alive -= released[at];
  }
  return SW_OK;
}

// Gaps read as 0.
static sw_status prepare_storage(Run *run, int base) {
  const Node *node = &run->graph->nodes.items[base];
  if (!node->storage) return SW_OK;
  if (run->last_use[base] < 0) {
    if (node->storage != layout_count(&node->layout))
      memset(run->storages[base], 0, bytes_of(node));
    return SW_OK;
  }
  run->storages[base] = calloc(bytes_of(node), 1);
  if (run->storages[base]) return SW_OK;
  return fail_at(run->error, SW_ENVIRONMENT, node->name, node->position,
                 "out of host memory: %zu more bytes are needed", bytes_of(node));
}

static void release(Run *run, int base, int now) {
  if (run->last_use[base] < 0 || run->last_use[base] > now) return;
  free(run->storages[base]);
  run->storages[base] = NULL;
}

static sw_status run_nodes(Run *run) {
  const Graph *graph = run->graph;
  const Machine machine = {graph, run->storages, report, run};
  for (int at = 0; at < graph->nodes.count; at++) {
    const Node *node = &graph->nodes.items[at];
    if (has_work(node)) {
      if (node->base == at) TRY(prepare_storage(run, at));
      run->current = work_of(graph, node);
      TRY(evaluate_node(&machine, node, run->error));
      if (run->current > 0) report(run, 1);
      run->done += run->current;
    }
    release(run, at, at);
    for (int k = 0; k < node->operand_count; k++)
      release(run, graph->nodes.items[node->operands[k]].base, at);
  }
  return SW_OK;
}

sw_status eager_run(const Graph *graph, const EagerArguments *arguments, Error *error) {
  Run run = {.graph = graph, .arguments = arguments, .error = error};
  sw_status status = arena_guard(&run.arena, plan, &run, error);
  if (status == SW_OK) status = arena_guard(&run.arena, apply_positions, &run, error);
  if (status == SW_OK) status = arena_guard(&run.arena, check_peak, &run, error);
  if (status == SW_OK) status = run_nodes(&run);
  for (int at = 0; run.storages && at < graph->nodes.count; at++)
    release(&run, at, graph->nodes.count);
  arena_free(&run.arena);
  return status;
}
