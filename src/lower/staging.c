#include "lower/staging.h"

#include "lower/schedule/cost.h"
#include "lower/schedule/schedule.h"

#include <math.h>

enum {
  MOST_VALUES = 6, // compile time grows with the product of these two
  MOST_ORDERS = 4,
  TANGLED_ORDERS = 3,     // a tile serves two well
  LEAST_MICROSECONDS = 10 // of a copy; below that, a second launch costs too much
};
static const double BEST_SHARE = 0.9; // of a copy's speed, that two stages reach

// ---- The two bodies ----

static Body *copy_body(Arena *arena, const Body *body) {
  Body *copy = COPY(arena, Body, body, 1);
  copy->values.items = COPY(arena, Value, body->values.items, body->values.capacity);
  copy->stores.items = COPY(arena, Store, body->stores.items, body->stores.capacity);
  return copy;
}

static void drop_unused_values(Arena *arena, Body *body) {
  Value *values = body->values.items;
  bool *used = NEW(arena, bool, body->values.count);
  used[body->stores.items->value] = true;
  for (int index = body->values.count - 1; index >= 0; index--)
    for (int at = 0; used[index] && at < values[index].operand_count; at++)
      used[values[index].operands[at].value] = true;

  int *numbers = NEW(arena, int, body->values.count), count = 0;
  for (int index = 0; index < body->values.count; index++) {
    if (!used[index]) continue;
    Value value = values[index];
    value.operands = COPY(arena, Operand, value.operands, value.operand_count);
    for (int at = 0; at < value.operand_count; at++)
      value.operands[at].value = numbers[value.operands[at].value];
    numbers[index] = count;
    values[count++] = value;
  }
  body->values.count = count;
  body->stores.items->value = numbers[body->stores.items->value];
}

static Stages split_body(const Setting *setting, const Body *body, int value, int buffer) {
  const int node = body->values.items[value].node;
  const Form place = setting->buffers[buffer].staging->place;
  Body *first = copy_body(setting->arena, body), *second = copy_body(setting->arena, body);
  *first->stores.items =
      (Store){node, buffer, .element = place, .value = value, .function = FUNCTION_COPY};
  second->values.items[value] = (Value){VALUE_LOAD, node, place, .buffer = buffer};
  drop_unused_values(setting->arena, first);
  drop_unused_values(setting->arena, second);
  return (Stages){first, second};
}

static sw_dtype dtype_of(const Problem *problem, int value) {
  return problem->setting.graph->nodes.items[problem->body->values.items[value].node].dtype;
}

// A temporary for the value, with its loops in this order. Its rows are not padded: DRAM would have
// to read each sector that the padding leaves half written.
static Buffer temporary_for(const Problem *problem, int value, const int *order) {
  Arena *arena = problem->setting.arena;
  const Body *body = problem->body;
  Staging staging = {body->digit_count, .source = body->values.items[value].element};
  for (int digit = 0; digit < body->digit_count; digit++)
    staging.sizes[digit] = body->atoms.items[digit].size;
  int64_t extent = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const Loop *loop = &problem->loops.items[order[at]];
    staging.place = form_add(arena, staging.place, extent, loop->digits);
    extent *= loop->size;
  }
  return (Buffer){.kind = BUFFER_TEMPORARY,
                  .node = body->values.items[value].node,
                  .dtype = dtype_of(problem, value),
                  .extent = extent,
                  .alignment = dtype_size(dtype_of(problem, value)),
                  .staging = COPY(arena, Staging, &staging, 1),
                  .reason = "no tile suits all that its reader moves"};
}

// ---- The candidates ----

// Whether its values are tied to one another by their operands alone.
static bool is_plain(const Problem *problem) {
  bool plain = !reducing_loops(problem) && problem->body->stores.count == 1;
  EACH (atom, problem->body->atoms) plain &= atom->kind != ATOM_DATA;
  EACH (value, problem->body->values) plain &= !value->known;
  return plain;
}

// Whether the value is an element of a base, which moves linearly with every digit.
static bool can_be_staged(const Problem *problem, const Value *value) {
  const Body *body = problem->body;
  return !node_is_write(&problem->setting.graph->nodes.items[value->node]) &&
         value->element.count == body->digit_count && form_is_linear(&body->atoms, value->element);
}

// For each value, the major streams that it is computed from.
static const Mask *find_sources(const Problem *problem) {
  const Body *body = problem->body;
  Mask *sources = NEW(problem->setting.arena, Mask, body->values.count);
  for (int index = 0; index < body->values.count; index++) {
    const Value *value = &body->values.items[index];
    const int stream = problem->stream_of[index];
    if (value->kind == VALUE_LOAD && stream < 64 && problem->streams.items[stream].major)
      sources[index] = bit(stream);
    for (int at = 0; at < value->operand_count; at++)
      sources[index] |= sources[value->operands[at].value];
  }
  return sources;
}

// Of the values that have the same sources, it takes the narrowest. One with none, or with all,
// would leave a stage as tangled as the whole.
IntVector values_to_stage(const Problem *problem) {
  IntVector values = {0};
  // Whether staging gains changes with the sizes, and so would the kernels.
  if (problem->setting.options.share_sizes || !is_plain(problem)) return values;
  const Mask *sources = find_sources(problem);
  const Mask all = sources[problem->body->stores.items->value];
  for (int index = 0; index < problem->body->values.count; index++) {
    if (!sources[index] || sources[index] == all ||
        !can_be_staged(problem, &problem->body->values.items[index]))
      continue;
    int *like = NULL;
    EACH (value, values)
      if (sources[*value] == sources[index]) like = value;
    if (!like && values.count < MOST_VALUES) PUSH(problem->setting.arena, values, index);
    if (like && dtype_size(dtype_of(problem, index)) < dtype_size(dtype_of(problem, *like)))
      *like = index;
  }
  return values;
}

// ---- The choice ----

// What a copy takes to write or to read the value.
static double pass_microseconds(const Problem *problem, int value) {
  return problem->points * dtype_size(dtype_of(problem, value)) /
         problem->setting.target->copy_bytes_a_microsecond;
}

bool staging_may_gain(const Problem *problem, IntVector values, double microseconds) {
  const Stream *leaders[MOST_ORDERS];
  const double copy = copy_microseconds(problem);
  if (copy < LEAST_MICROSECONDS || find_leaders(problem, MOST_ORDERS, leaders) < TANGLED_ORDERS)
    return false;
  double least = INFINITY;
  EACH (value, values) least = fmin(least, copy + 2 * pass_microseconds(problem, *value));
  return least < BEST_SHARE * microseconds;
}

static double stage_microseconds(const Setting *setting, const Body *body) {
  Problem problem = analyse(setting, body);
  problem.hasty = true;
  Schedule ignored;
  return choose_schedule(&problem, 0, 0, &ignored);
}

Stages choose_stages(const Problem *problem, IntVector values, Buffers *buffers) {
  const Setting *setting = &problem->setting;
  const Stream *leaders[MOST_ORDERS];
  const int order_count = find_leaders(problem, MOST_ORDERS, leaders),
            count = values.count * order_count;
  const int buffer = buffers->count++;
  int best = setting->options.choice % count; // which tests set, to reach the others
  double least = INFINITY;
  for (int at = 0; at < count && !setting->options.choice; at++) {
    const Arena before = *setting->arena;
    const int value = values.items[at / order_count];
    buffers->items[buffer] = temporary_for(problem, value, leaders[at % order_count]->order);
    const Stages stages = split_body(setting, problem->body, value, buffer);
    const double microseconds =
        stage_microseconds(setting, stages.first) + stage_microseconds(setting, stages.second);
    arena_rewind(setting->arena, &before);
    if (microseconds >= least) continue;
    least = microseconds;
    best = at;
  }
  const int value = values.items[best / order_count];
  buffers->items[buffer] = temporary_for(problem, value, leaders[best % order_count]->order);
  return split_body(setting, problem->body, value, buffer);
}
