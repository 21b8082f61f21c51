#include "lower/schedule/streams.h"

#include "base/integer.h"
#include "lower/arithmetic.h"

#include <string.h>

Mask problem_loops(const Problem *problem, Mask digits) {
  Mask loops = 0;
  EACH_BIT (digit, digits) loops |= bit(problem->loop_of[digit]);
  return loops;
}

static const Node *node_of(const Problem *problem, const Value *value) {
  return &problem->setting.graph->nodes.items[value->node];
}

// ---- Loops ----

static void mark_live(Problem *problem, Form form) {
  for (int at = 0; at < form.count; at++) problem->live[form.terms[at].atom] = true;
}

static void find_passes(Problem *problem) {
  const Body *body = problem->body;
  int *levels = problem->levels = NEW(problem->setting.arena, int, body->values.count);
  for (int index = 0; index < body->values.count; index++) {
    const Value *value = &body->values.items[index];
    for (int at = 0; at < value->operand_count; at++)
      levels[index] = (int)maximum(levels[index], levels[value->operands[at].value]);
    if (value->kind == VALUE_REDUCE && !value->partial)
      problem->level_count = (int)maximum(problem->level_count, ++levels[index]);
  }
  Mask *passes = problem->passes = NEW(problem->setting.arena, Mask, body->values.count);
  EACH (store, body->stores) {
    passes[store->value] = bit(0);
    EACH (index, store->indices) passes[body->atoms.items[*index].source] = bit(0);
  }
  for (int index = body->values.count - 1; index >= 0; index--) {
    const Value *value = &body->values.items[index];
    if (passes[index] && value->kind == VALUE_REDUCE && !value->partial)
      passes[index] = bit((int)minimum(levels[index], 63));
    for (int at = 0; at < value->operand_count; at++)
      passes[value->operands[at].value] |= passes[index];
  }
}

// Finds the atoms that the kernel computes; the others serve only the certificate. A digit counts
// only where it is used on its own, outside an address's linear part.
static void find_live(Problem *problem) {
  const Body *body = problem->body;
  problem->live = NEW(problem->setting.arena, bool, body->atoms.count);
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD) mark_live(problem, value->element);
  EACH (store, body->stores) {
    mark_live(problem, store->element);
    EACH (index, store->indices) problem->live[*index] = true;
  }
  memset(problem->live, 0, (size_t)body->digit_count * sizeof(bool));
  EACH (value, body->values) {
    const Node *node = node_of(problem, value);
    if (value->kind != VALUE_COMPUTE || !problem->passes[value - body->values.items]) continue;
    if (node->kind == NODE_IOTA) mark_live(problem, value->coordinates[0]);
    if (node->kind == NODE_CAT && value->operand_count > 1)
      mark_live(problem, value->coordinates[node->axis]);
  }
  for (int atom = body->atoms.count - 1; atom >= body->digit_count; atom--) {
    const Atom *live = &body->atoms.items[atom];
    if (!problem->live[atom]) continue;
    if (live->kind == ATOM_REMAINDER) problem->live[live->source] = true;
    mark_live(problem, live->operand);
  }
}

static bool steps_with(Form form, int fast, int64_t size, int slow) {
  const int64_t coefficient = form_coefficient(form, slow);
  return coefficient % size == 0 && coefficient / size == form_coefficient(form, fast);
}

static Mask index_digits(const Body *body, const Store *store) {
  Mask digits = 0;
  EACH (index, store->indices) digits |= atom_digits(&body->atoms, *index);
  return digits;
}

// Whether every address sees the two digits as one.
static bool continues(const Problem *problem, int fast, int slow) {
  const Body *body = problem->body;
  const int64_t size = body->atoms.items[fast].size;
  if (problem->live[fast] || problem->live[slow] ||
      has(body->whole, fast) != has(body->whole, slow) ||
      has(body->partial, fast) != has(body->partial, slow))
    return false;
  EACH (store, body->stores) {
    const Mask digits = index_digits(body, store);
    if (!steps_with(store->element, fast, size, slow) || has(digits, fast) != has(digits, slow))
      return false;
  }
  EACH (value, body->values) {
    if (value->kind != VALUE_LOAD) continue;
    const Mask digits = form_digits(&body->atoms, value->element);
    if (!steps_with(value->element, fast, size, slow) || has(digits, fast) != has(digits, slow))
      return false;
  }
  return true;
}

static void merge_digits(Problem *problem) {
  const Body *body = problem->body;
  Arena *arena = problem->setting.arena;
  int next[MAX_DIGITS], head[MAX_DIGITS];
  Mask followers = 0;
  for (int digit = 0; digit < body->digit_count; digit++) head[digit] = digit;
  for (int fast = 0; fast < body->digit_count; fast++) {
    next[fast] = -1;
    for (int slow = 0; slow < body->digit_count && next[fast] < 0; slow++) {
      if (has(followers, slow) || head[fast] == slow || !continues(problem, fast, slow)) continue;
      next[fast] = slow;
      followers |= bit(slow);
      for (int digit = 0; digit < body->digit_count; digit++)
        if (head[digit] == slow) head[digit] = head[fast];
    }
  }
  for (int first = 0; first < body->digit_count; first++) {
    if (has(followers, first)) continue;
    Loop loop = {.size = 1};
    for (int digit = first; digit >= 0; digit = next[digit]) {
      loop.digits = form_add_term(arena, loop.digits, digit, loop.size);
      loop.size *= body->atoms.items[digit].size;
      problem->loop_of[digit] = problem->loop_count;
    }
    problem->sizes[problem->loop_count++] = loop.size;
    problem->points *= (double)loop.size;
    PUSH(arena, problem->loops, loop);
  }
  problem->whole.loops = problem_loops(problem, body->whole);
  problem->partial.loops = problem_loops(problem, body->partial);
}

// ---- Streams ----

static int fastest_digit(const Loop *loop) {
  int at = 0;
  while (loop->digits.terms[at].coefficient != 1) at++;
  return loop->digits.terms[at].atom;
}

static int64_t form_slope(Form form, const int64_t *slopes) {
  uint64_t slope = 0; // only a guide, so it may wrap
  for (int at = 0; at < form.count; at++)
    slope += (uint64_t)form.terms[at].coefficient * (uint64_t)slopes[form.terms[at].atom];
  return (int64_t)slope;
}

// How far each atom moves, at most points, when `digit` goes up by one.
static void find_slopes(const Body *body, int digit, int64_t *slopes) {
  // Indices in the data may be anywhere, but those of a short axis cannot be far apart.
  enum { SCATTERED = 37, SHORT_AXIS = 1 << 12 };
  for (int index = 0; index < body->atoms.count; index++) {
    const Atom *atom = &body->atoms.items[index];
    const Form input =
        atom->kind == ATOM_REMAINDER ? body->atoms.items[atom->source].operand : atom->operand;
    const int64_t slope = form_slope(input, slopes);
    switch (atom->kind) {
    case ATOM_DIGIT: slopes[index] = index == digit; break;
    case ATOM_QUOTIENT: slopes[index] = slope / atom->size; break;
    case ATOM_REMAINDER: slopes[index] = slope % atom->size; break;
    case ATOM_DATA:
      slopes[index] = !has(atom->facts.digits, digit) ? 0
                      : atom->size > SHORT_AXIS
                          ? SCATTERED
                          : maximum(1, atom->size / body->atoms.items[digit].size);
      break;
    default: slopes[index] = slope;
    }
  }
}

static Stream new_stream(const Problem *problem, int buffer, Form element) {
  const Body *body = problem->body;
  const Buffer *storage = &problem->setting.buffers[buffer];
  Stream stream = {.buffer = buffer,
                   .bytes = dtype_size(storage->dtype),
                   .accesses = 1,
                   .passes = 1,
                   .start = element.constant + buffer_phase(storage),
                   .nonlinear = {element.terms, element.count, 0},
                   .reads_data = form_reads_data(&body->atoms, element)};
  for (; stream.nonlinear.count && stream.nonlinear.terms->atom < body->digit_count;
       stream.nonlinear.count--)
    stream.nonlinear.terms++;
  for (int loop = 0; loop < problem->loop_count; loop++)
    stream.linear[loop] = form_coefficient(element, fastest_digit(&problem->loops.items[loop]));
  stream.loops = problem_loops(problem, form_digits(&body->atoms, element));
  stream.nonlinear_loops = problem_loops(problem, form_digits(&body->atoms, stream.nonlinear));
  return stream;
}

static bool same_steps(const Problem *problem, const Stream *a, const Stream *b) {
  return !a->store == !b->store && a->bytes == b->bytes &&
         form_same_terms(a->nonlinear, b->nonlinear) &&
         !memcmp(a->linear, b->linear, (size_t)problem->loop_count * sizeof(int64_t));
}

static int add_load(Problem *problem, const Value *value) {
  const Stream load = new_stream(problem, value->buffer, value->element);
  EACH (stream, problem->streams) {
    const int64_t start = minimum(stream->start, load.start);
    const int64_t spread = maximum(stream->start + stream->spread, load.start) - start;
    if (stream->buffer != load.buffer || !same_steps(problem, stream, &load) ||
        spread >= VECTOR_BYTES / load.bytes)
      continue;
    stream->start = start;
    stream->spread = spread;
    stream->accesses++;
    return (int)(stream - problem->streams.items);
  }
  return PUSH(problem->setting.arena, problem->streams, load);
}

// Takes in a store that has no stream yet, if it writes the element just before or after the run.
static bool extend_stores(Problem *problem, int index) {
  const Body *body = problem->body;
  Stream *stream = &problem->streams.items[index];
  const int phase = buffer_phase(&problem->setting.buffers[stream->buffer]);
  for (int at = 0; at < body->stores.count; at++) {
    const Store *store = &body->stores.items[at];
    const int64_t start = store->element.constant + phase;
    if (problem->stream_of_store[at] >= 0 || store->buffer != stream->buffer ||
        (start != stream->start - 1 && start != stream->start + stream->spread + 1) ||
        !form_same_terms(store->element, stream->store->element))
      continue;
    problem->stream_of_store[at] = index;
    stream->start = minimum(stream->start, start);
    stream->spread++;
    stream->accesses++;
    return true;
  }
  return false;
}

static void add_stores(Problem *problem) {
  const Body *body = problem->body;
  int *streams = problem->stream_of_store = NEW(problem->setting.arena, int, body->stores.count);
  for (int at = 0; at < body->stores.count; at++) streams[at] = -1;
  for (int at = 0; at < body->stores.count; at++) {
    if (streams[at] >= 0) continue;
    const Store *store = &body->stores.items[at];
    Stream stream = new_stream(problem, store->buffer, store->element);
    stream.store = store;
    // Each point of a scatter is a store of its own, even where the address does not move.
    if (store_scatters(store)) stream.loops = bit(problem->loop_count) - 1;
    stream.nonlinear_loops |= problem_loops(problem, index_digits(body, store));
    problem->stores_everywhere |= !(reducing_loops(problem) & ~stream.loops);
    streams[at] = PUSH(problem->setting.arena, problem->streams, stream);
    while (extend_stores(problem, streams[at]))
      ;
  }
}

static void measure_strides(Problem *problem) {
  int64_t *slopes = NEW(problem->setting.arena, int64_t, problem->body->atoms.count);
  for (int loop = 0; loop < problem->loop_count; loop++) {
    find_slopes(problem->body, fastest_digit(&problem->loops.items[loop]), slopes);
    EACH (stream, problem->streams) {
      const uint64_t slope =
          (uint64_t)stream->linear[loop] + (uint64_t)form_slope(stream->nonlinear, slopes);
      const int64_t extent = problem->setting.buffers[stream->buffer].extent;
      const int64_t stride = magnitude((int64_t)slope),
                    most = stream->reads_data ? maximum(extent / problem->sizes[loop], 1) : extent;
      if (has(stream->loops, loop))
        stream->strides[loop] =
            has(stream->nonlinear_loops, loop) ? maximum(1, minimum(stride, most)) : stride;
    }
  }
}

// Loops that a stream does not move along keep the order of the first store.
static void order_loops(const Problem *problem, Stream *stream) {
  const Stream *first = problem->streams.items;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = stream == first ? at : first->order[at];
    int to = at;
    for (; to > 0 && (uint64_t)stream->strides[stream->order[to - 1]] - 1 >
                         (uint64_t)stream->strides[loop] - 1;
         to--)
      stream->order[to] = stream->order[to - 1];
    stream->order[to] = loop;
  }
}

int find_leaders(const Problem *problem, int most, const Stream **leaders) {
  int count = 0;
  EACH (stream, problem->streams) {
    bool fresh = stream->major && count < most;
    for (int at = 0; at < count; at++)
      fresh &= memcmp(leaders[at]->order, stream->order, sizeof stream->order) != 0;
    if (fresh) leaders[count++] = stream;
  }
  return count;
}

static void weigh_streams(Problem *problem) {
  double largest = 0;
  EACH (stream, problem->streams) {
    order_loops(problem, stream);
    double elements = stream->accesses, span = (double)stream->spread + 1;
    EACH_BIT (loop, stream->loops) {
      elements *= (double)problem->sizes[loop];
      span += (double)stream->strides[loop] * (double)(problem->sizes[loop] - 1);
    }
    stream->footprint =
        (elements < span || stream->nonlinear.count ? elements : span) * stream->bytes;
    if (stream->footprint > largest) largest = stream->footprint;
  }
  EACH (stream, problem->streams) {
    problem->bytes_per_point += stream->footprint / problem->points;
    stream->major = 16 * stream->footprint >= largest;
    Stream *twin = problem->streams.items;
    while (!same_steps(problem, twin, stream) || twin->spread != stream->spread ||
           twin->passes != stream->passes || (twin->start - stream->start) % VECTOR_BYTES)
      twin++;
    stream->twin = (int)(twin - problem->streams.items);
    twin->twins++;
  }
}

// ---- Arithmetic ----

static double value_instructions(const Problem *problem, const Value *value) {
  const Node *node = node_of(problem, value);
  if (value->kind <= VALUE_SCALAR) return 0;
  if (value->kind == VALUE_REDUCE && dtype_is_compound(value->accumulator)) return 9;
  if (node->kind != NODE_POINTWISE)
    return value->kind == VALUE_COMPUTE && value->operand_count <= 1 ? 0
                                                                     : 2 * value->operand_count - 1;
  return pointwise_instructions(problem->setting.graph, problem->body, value);
}

static void add_work(Problem *problem, Mask digits, double instructions, Mask passes) {
  const double again = instructions * (__builtin_popcountll(passes) - 1);
  const Mask loops = problem_loops(problem, digits);
  if (instructions <= 0 || !loops) return;
  problem->instructions += instructions;
  EACH (work, problem->work) {
    if (work->loops != loops) continue;
    work->instructions += instructions;
    work->again += again;
    return;
  }
  PUSH(problem->setting.arena, problem->work, (Work){loops, instructions, again});
}

static void count_work(Problem *problem) {
  const Body *body = problem->body;
  for (int atom = 0; atom < body->atoms.count; atom++) {
    if (!problem->live[atom]) continue;
    add_work(problem, atom_digits(&body->atoms, atom), atom < body->digit_count ? 1 : 3, bit(0));
    problem->nonlinear_loops |= problem_loops(problem, atom_digits(&body->atoms, atom));
  }
  for (int index = 0; index < body->values.count; index++) {
    const Value *value = &body->values.items[index];
    const bool reduces = value->kind == VALUE_REDUCE;
    if (!problem->passes[index]) continue;
    add_work(problem,
             form_digits(&body->atoms, value->element) | (reduces ? value_terms(body, value) : 0),
             value_instructions(problem, value), problem->passes[index]);
    if (!reduces) continue;
    Reductions *reductions = value->partial ? &problem->partial : &problem->whole;
    const int bytes = (int)maximum(4, dtype_size(value->accumulator));
    reductions->count++;
    reductions->bytes += bytes;
    reductions->widest = (int)maximum(reductions->widest, bytes);
  }
}

// The values at each point that the pass at `level`, or an earlier one, hands to a later pass.
static int count_kept(const Problem *problem, int level) {
  const Body *body = problem->body;
  const Mask so_far = bit(level + 1) - 2;
  bool *kept = NEW(problem->setting.arena, bool, body->values.count);
  int count = 0;
  for (int index = body->values.count - 1; index >= 0; index--) {
    const Value *value = &body->values.items[index];
    const Mask passes = problem->passes[index];
    count += kept[index] && passes & so_far &&
             form_digits(&body->atoms, value->element) == bit(body->digit_count) - 1;
    for (int at = 0; passes && !(passes & so_far) && at < value->operand_count; at++)
      kept[value->operands[at].value] = true;
  }
  return count;
}

Problem analyse(const Setting *setting, const Body *body) {
  Problem problem = {.setting = *setting, .body = body, .scans = body_scans(body), .points = 1};
  find_passes(&problem);
  find_live(&problem);
  merge_digits(&problem);
  add_stores(&problem);
  problem.stream_of = NEW(setting->arena, int, body->values.count);
  for (int index = 0; index < body->values.count; index++)
    if (body->values.items[index].kind == VALUE_LOAD) {
      problem.stream_of[index] = add_load(&problem, &body->values.items[index]);
      Stream *stream = &problem.streams.items[problem.stream_of[index]];
      stream->passes = (int)maximum(stream->passes, __builtin_popcountll(problem.passes[index]));
    }
  EACH (stream, problem.streams) {
    problem.finishes |= !stream->store && setting->buffers[stream->buffer].partials;
    problem.gathers |= !stream->store && stream->reads_data;
  }
  measure_strides(&problem);
  weigh_streams(&problem);
  count_work(&problem);
  for (int level = 1; level <= minimum(problem.level_count, 61); level++)
    problem.kept = (int)maximum(problem.kept, count_kept(&problem, level));
  return problem;
}
