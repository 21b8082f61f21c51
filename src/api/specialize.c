#include "api/specialize.h"

#include "base/integer.h"
#include "ir/ops/resolve.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  Arena *arena, *scratch;
  const PlanRequest *request;
  Graph *graph;
  Parameter *parameters;
  int input_count;
  Error *error;
} Specializer;

// ---- Sizes and strides ----

sw_status specialize_find_dim(const Description *description, const char *name, int *place,
                              Error *error) {
  *place = name ? table_find(&description->dim_names, name, strlen(name)) : -1;
  if (*place >= 0) return SW_OK;
  return fail(error, SW_INVALID_ARGUMENT, "the graph has no named size %s", name ? name : "NULL");
}

static sw_status resolve(Specializer *work) {
  const PlanRequest *request = work->request;
  // A copy with other defaults, so that inference sees the sizes given in the options.
  Description description = *request->description;
  description.dims.items = COPY(work->scratch, Dim, description.dims.items, description.dims.count);
  int *given = NEW(work->scratch, int, request->options.dim_count);
  bool *chosen = NEW(work->scratch, bool, description.dims.count);
  for (int at = 0; at < request->options.dim_count; at++) {
    const sw_named_size *dim = &request->options.dims[at];
    TRY(specialize_find_dim(&description, dim->name, &given[at], work->error));
    description.dims.items[given[at]].size = dim->size;
    chosen[given[at]] = true;
  }
  if (!request->inputs)
    return graph_resolve(work->scratch, &description, NULL, work->graph, work->error);

  sw_layout *layouts = NEW(work->scratch, sw_layout, work->input_count);
  Placement *placements = NEW(work->scratch, Placement, work->input_count);
  for (int input = 0; input < work->input_count; input++) {
    const sw_tensor *example = &request->inputs[input];
    Layout checked;
    TRY(layout_import(work->parameters[input].subject, &example->layout, &checked, work->error));
    layouts[input] = example->layout;
    const size_t bytes = example->storage_bytes < INT64_MAX ? example->storage_bytes : INT64_MAX;
    placements[input] = (Placement){true, example->layout.strides, example->layout.offset,
                                    (int64_t)bytes / dtype_size(example->layout.dtype)};
    if (request->layouts_suffice && !example->storage && !bytes) placements[input].storage = -1;
  }
  int64_t *sizes = NEW(work->scratch, int64_t, description.dims.count);
  TRY(sizes_infer(work->scratch, &description, layouts, chosen, sizes, work->error));
  for (int at = 0; at < request->options.dim_count; at++) {
    const Dim *dim = &description.dims.items[given[at]];
    if (sizes[given[at]] != dim->size)
      return fail(work->error, SW_LAYOUT_MISMATCH,
                  "the options set %s to %" PRId64 ", but the inputs' shapes make it %" PRId64,
                  dim->name, dim->size, sizes[given[at]]);
  }
  return graph_resolve(work->scratch, &description, &(Overrides){sizes, placements}, work->graph,
                       work->error);
}

// ---- Parameters ----

static void describe(Specializer *work, Parameter *parameter, const Node *node) {
  const Layout *layout = &node->layout;
  const Node *base = &work->graph->nodes.items[node->base];
  parameter->layout = *layout;
  parameter->node = (int)(node - work->graph->nodes.items);
  parameter->alignment = parameter->element_bytes = dtype_size(node->dtype);
  parameter->empty = !layout_count(layout);
  parameter->end = node->scalar ? 0 : base->storage * parameter->element_bytes;
  parameter->shown.view_of_input = parameter->shown.view_of_output = -1;
  parameter->shown.tensor = (sw_tensor){
      .storage_bytes = (size_t)(base->storage * parameter->element_bytes),
      .layout = {node->dtype, layout->rank, parameter->layout.shape, parameter->layout.strides,
                 layout->offset},
  };
}

static void name(Specializer *work, Parameter *parameter, const char *role, int entry) {
  const char *text = work->request->description->entries.items[entry].name;
  parameter->shown.name = arena_string(work->arena, text);
  parameter->subject = arena_printf(work->arena, "%s %s", role, text);
}

static sw_status describe_inputs(Specializer *work) {
  for (int input = 0; input < work->input_count; input++) {
    const Node *node = &work->graph->nodes.items[input];
    Parameter *parameter = &work->parameters[input];
    describe(work, parameter, node);
    parameter->owner = input;
    parameter->shown.scalar = node->scalar;
    parameter->fixed = !work->request->inputs && !node->scalar;
    if (work->request->inputs &&
        argument_check_dtype(parameter->subject, node->dtype, node->scalar,
                             work->request->inputs[input].layout.dtype, work->error) != SW_OK) {
      error_locate(work->error, node->name, node->position);
      return work->error->status;
    }
  }
  EACH (node, work->graph->nodes) {
    if (node_takes_position(node))
      narrow_positions(&work->parameters[node->operands[1]].shown.positions, work->graph, node);
    if (node->base >= work->input_count || !layout_count(&node->layout)) continue;
    Parameter *parameter = &work->parameters[node->base];
    parameter->reached = true;
    parameter->written = parameter->shown.written |= node_is_write(node);
  }
  return SW_OK;
}

// It runs before any input is moved or merged, so that the caller sees the graph's own offsets.
static void describe_outputs(Specializer *work, int *argument_of) {
  for (int output = 0; output < work->graph->outputs.count; output++) {
    const Node *node = &work->graph->nodes.items[work->graph->outputs.items[output]];
    const int index = work->input_count + output;
    Parameter *parameter = &work->parameters[index];
    describe(work, parameter, node);
    if (argument_of[node->base] < 0) argument_of[node->base] = index;
    const int owner = parameter->owner = argument_of[node->base];
    parameter->written = owner == index;
    parameter->derived = owner != index;
    if (owner < work->input_count) parameter->shown.view_of_input = owner;
    if (parameter->derived && owner >= work->input_count)
      parameter->shown.view_of_output = owner - work->input_count;
  }
}

// ---- Fitting the inputs' storage to the examples ----

static void take_layouts(Parameter *parameters, int count, const Node *nodes) {
  for (int index = 0; index < count; index++)
    parameters[index].layout = nodes[parameters[index].node].layout;
}

// Moves each input's origin by `shifts[input]` elements.
static void move_origins(Specializer *work, const int64_t *shifts) {
  Node *nodes = work->graph->nodes.items;
  EACH (node, work->graph->nodes)
    if (node->base < work->input_count) node->layout.offset -= shifts[node->base];
  take_layouts(work->parameters, work->input_count + work->graph->outputs.count, nodes);
}

// Cuts each storage down to what the graph can reach. Neither the example's offset nor the length
// of its storage is then part of the kernels, and one plan serves a tensor wherever it slides to.
static void trim_inputs(Specializer *work) {
  int64_t *lowest = NEW(work->scratch, int64_t, work->input_count);
  int64_t *ends = NEW(work->scratch, int64_t, work->input_count);
  for (int input = 0; input < work->input_count; input++) lowest[input] = INT64_MAX;
  EACH (node, work->graph->nodes) {
    const int input = node->base;
    int64_t low, high;
    if (input >= work->input_count) continue;
    // Its offset may count from the start of the storage, so the input's own matters.
    if (node->kind == NODE_AS_STRIDED) work->parameters[input].fixed = true;
    if (!layout_count(&node->layout) || !layout_extent(&node->layout, &low, &high)) continue;
    lowest[input] = minimum(lowest[input], low);
    ends[input] = maximum(ends[input], high + 1);
  }
  for (int input = 0; input < work->input_count; input++) {
    Parameter *parameter = &work->parameters[input];
    Node *node = &work->graph->nodes.items[input];
    if (!ends[input]) lowest[input] = 0;
    node->storage = ends[input] - lowest[input];
    parameter->shown.tensor.storage_bytes = (size_t)(ends[input] * parameter->element_bytes);
    parameter->end = node->scalar ? 0 : node->storage * parameter->element_bytes;
  }
  move_origins(work, lowest);
}

static Span example_span(const Specializer *work, int input) {
  const sw_tensor *example = &work->request->inputs[input];
  return example->storage ? argument_span(&work->parameters[input], example) : (Span){0, 0};
}

// Gives one owner to inputs that overlap where one of them is written. False if there are none.
static bool group_inputs(Specializer *work) {
  Parameter *parameters = work->parameters;
  bool any = false;
  for (int writer = 0; writer < work->input_count; writer++) {
    if (!parameters[writer].written) continue;
    const Span written = example_span(work, writer);
    for (int other = 0; other < work->input_count; other++) {
      const Span span = example_span(work, other);
      const int a = parameters[writer].owner, b = parameters[other].owner;
      if (a == b || !spans_meet(written, span) ||
          work->graph->nodes.items[writer].dtype != work->graph->nodes.items[other].dtype ||
          (written.first - span.first) % (unsigned)parameters[writer].element_bytes)
        continue;
      for (int input = 0; input < work->input_count; input++)
        if (parameters[input].owner == maximum(a, b)) parameters[input].owner = (int)minimum(a, b);
      any = true;
    }
  }
  return any;
}

// Makes each group views of one input, whose storage covers them all. The graph then says what
// eager execution would do with such tensors, and is lowered and proved like any other.
static void merge_inputs(Specializer *work) {
  Graph *graph = work->graph;
  Node *nodes = graph->nodes.items;
  Span *wholes = NEW(work->scratch, Span, work->input_count);
  int64_t *shifts = NEW(work->scratch, int64_t, work->input_count);
  for (int input = 0; input < work->input_count; input++) {
    const Span span = wholes[input] = example_span(work, input);
    Span *whole = &wholes[work->parameters[input].owner];
    if (span.first < whole->first) whole->first = span.first;
    if (span.end > whole->end) whole->end = span.end;
  }
  for (int input = 0; input < work->input_count; input++) {
    Parameter *parameter = &work->parameters[input];
    const int64_t gap = (int64_t)(example_span(work, input).first - wholes[parameter->owner].first);
    shifts[input] = -gap / parameter->element_bytes;
    parameter->first += gap;
    parameter->end += gap;
  }
  move_origins(work, shifts);

  graph->inputs.count = 0;
  for (int input = 0; input < work->input_count; input++) {
    const Parameter *parameter = &work->parameters[input];
    const int owner = parameter->owner;
    if (owner == input) {
      PUSH(work->scratch, graph->inputs, input);
      continue;
    }
    work->parameters[input].merged = work->parameters[owner].merged = true;
    nodes[input].kind = NODE_AS_STRIDED;
    nodes[input].operand_count = 1;
    nodes[input].operands = COPY(work->scratch, int, &owner, 1);
    nodes[owner].storage =
        (int64_t)(wholes[owner].end - wholes[owner].first) / parameter->element_bytes;
  }
  EACH (node, graph->nodes)
    if (node->base < work->input_count) node->base = work->parameters[node->base].owner;
}

// ---- Alignment ----

static sw_status find_phase(const Specializer *work, int index, const sw_tensor *example,
                            int *phase) {
  const Parameter *parameter = &work->parameters[index];
  if (parameter->owner != index || parameter->first == parameter->end) return SW_OK;
  *phase = (int)(argument_origin(parameter, example) % VECTOR_BYTES);
  if (*phase % parameter->element_bytes == 0) return SW_OK;
  return fail_at(work->error, SW_INVALID_POINTER, parameter->shown.name, (Position){0, 0},
                 "%s is misaligned: expected a multiple of %d, its element's size, got %p",
                 parameter->subject, parameter->element_bytes, example->storage);
}

sw_status specialize(Arena *arena, Arena *scratch, const PlanRequest *request,
                     Specialization *result, Error *error) {
  const Description *description = request->description;
  const int inputs = description->inputs.count, outputs = description->outputs.count;
  Parameter *parameters = NEW(arena, Parameter, inputs + outputs);
  result->signature =
      (Signature){.input_count = inputs, .count = inputs + outputs, .parameters = parameters};
  Graph *graph = &result->graph;
  Specializer work = {arena, scratch, request, graph, parameters, inputs, error};
  for (int input = 0; input < inputs; input++)
    name(&work, &parameters[input], "input", description->inputs.items[input]);
  for (int output = 0; output < outputs; output++)
    name(&work, &parameters[inputs + output], "output", description->outputs.items[output].entry);

  TRY(resolve(&work));
  result->phases = NEW(scratch, int, graph->nodes.count);
  result->argument_of = NEW(scratch, int, graph->nodes.count);
  for (int node = 0; node < graph->nodes.count; node++)
    result->argument_of[node] = node < inputs ? node : -1;
  TRY(describe_inputs(&work));
  describe_outputs(&work, result->argument_of);

  if (request->inputs) {
    trim_inputs(&work);
    if (group_inputs(&work)) merge_inputs(&work);
  }
  for (int input = 0; request->inputs && input < inputs; input++)
    TRY(find_phase(&work, input, &request->inputs[input], &result->phases[input]));
  for (int output = 0; request->outputs && output < outputs; output++) {
    const int base = graph->nodes.items[graph->outputs.items[output]].base;
    TRY(find_phase(&work, inputs + output, &request->outputs[output], &result->phases[base]));
  }
  return SW_OK;
}

void specialize_keep_names(Arena *arena, Graph *graph) {
  // The nodes of one op are neighbours, and go on sharing the pointer that tells them from others.
  const char *original = NULL, *copy = NULL;
  EACH (node, graph->nodes) {
    if (node->name != original) copy = arena_string(arena, node->name);
    original = node->name;
    node->name = copy;
    node->op = arena_string(arena, node->op);
  }
}

void specialize_to_program(Specialization *result, const Program *program) {
  Signature *signature = &result->signature;
  take_layouts(signature->parameters, signature->count, result->graph.nodes.items);
  EACH (buffer, program->buffers) {
    if (buffer->kind != BUFFER_INPUT && buffer->kind != BUFFER_OUTPUT) continue;
    Parameter *parameter = &signature->parameters[result->argument_of[buffer->node]];
    parameter->alignment = buffer->alignment;
    parameter->phase_bytes = buffer->phase_bytes;
    // Inputs that were merged each answer for their own part of the buffer.
    if (parameter->merged) continue;
    parameter->written = buffer->written;
    parameter->end = buffer->extent * parameter->element_bytes;
  }
}
