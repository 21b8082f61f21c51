#include "verify/nest/storage.h"

#include "base/equation.h"
#include "base/integer.h"

#include <string.h>

static const Buffer *buffer_at(const Storage *storage, int index) {
  return &storage->checker->program->buffers.items[index];
}

static int64_t workspace_end(const Buffer *buffer) {
  return buffer->workspace_offset + buffer->extent * dtype_size(buffer->dtype);
}

sw_status storage_require_buffer(Storage *storage, int buffer) {
  return require_that(storage->checker, PROOF_STEPS,
                      buffer >= 0 && buffer < storage->checker->program->buffers.count,
                      "a step names a buffer that does not exist");
}

static sw_status check_buffer(Storage *storage, const Buffer *buffer) {
  Checker *checker = storage->checker;
  const Node *base = node_at(storage->checker, buffer->node);
  const bool temporary = buffer->kind == BUFFER_TEMPORARY;
  if (temporary && !buffer->extent) return SW_OK;
  // A staged buffer may have any extent, since each use of it is held to that.
  const int64_t elements =
      buffer->staging
          ? maximum(buffer->extent, 0)
          : checked_multiply(base->storage, maximum(buffer->partials, 1), &checker->overflow);
  TRY(require_that(
      checker, PROOF_STEPS,
      buffer->extent == elements && is_power_of_two(buffer->alignment) &&
          buffer->alignment >= dtype_size(buffer->dtype) && buffer->phase_bytes >= 0 &&
          buffer->phase_bytes % dtype_size(buffer->dtype) == 0 &&
          (temporary && !buffer->staging ? buffer->partials >= 0 : !buffer->partials) &&
          (buffer->partials || buffer->dtype == base->dtype),
      "its buffer is not its storage"));
  if (!temporary) return SW_OK;
  const int64_t bytes = checked_multiply(elements, dtype_size(buffer->dtype), &checker->overflow);
  const int64_t end = checked_add(buffer->workspace_offset, bytes, &checker->overflow);
  return require_that(checker, PROOF_BOUNDS,
                      !buffer_phase(buffer) && buffer->workspace_offset >= 0 &&
                          buffer->workspace_offset % VECTOR_BYTES == 0 &&
                          end <= checker->program->workspace_bytes,
                      "its buffer is not aligned inside the workspace");
}

// Each storage that the caller sees has exactly one buffer, since two would be the same memory.
sw_status storage_start(Storage *storage) {
  Checker *checker = storage->checker;
  const Graph *graph = checker->graph;
  bool *awaited = NEW(storage->arena, bool, graph->nodes.count);
  EACH (input, graph->inputs) awaited[*input] = true;
  EACH (output, graph->outputs) awaited[node_at(storage->checker, *output)->base] = true;
  Holding *holding = storage->holdings =
      NEW(storage->arena, Holding, checker->program->buffers.count);
  EACH (buffer, checker->program->buffers) {
    TRY(require_that(checker, PROOF_STEPS,
                     buffer->node >= 0 && buffer->node < graph->nodes.count &&
                         (unsigned)buffer->dtype < KERNEL_DTYPE_COUNT,
                     "a buffer belongs to no node, or has no type"));
    const Node *base = node_at(storage->checker, checker->node = buffer->node);
    const bool given = base->kind == NODE_INPUT;
    const BufferKind kind = !given ? BUFFER_OUTPUT : base->scalar ? BUFFER_SCALAR : BUFFER_INPUT;
    const bool temporary = buffer->kind == BUFFER_TEMPORARY;
    TRY(require_that(checker, PROOF_STEPS,
                     temporary ? !given || buffer->staging
                               : buffer->kind == kind && awaited[buffer->node] && !buffer->staging,
                     "its buffer is of the wrong kind, or is not its only one"));
    awaited[buffer->node] &= temporary;
    *holding++ = (Holding){.version = given && !temporary ? buffer->node : -1, .pending = -1};
    TRY(check_buffer(storage, buffer));
  }
  for (int node = 0; node < graph->nodes.count; node++)
    if (awaited[checker->node = node])
      return require_that(checker, PROOF_STEPS, false, "it has no buffer");
  return SW_OK;
}

// Writing a temporary destroys whichever others had its part of the workspace.
static sw_status take_space(Storage *storage, int index) {
  const Buffer *buffer = buffer_at(storage, index);
  TRY(require_that(storage->checker, PROOF_STEPS,
                   buffer->written && buffer->extent && buffer->kind != BUFFER_SCALAR,
                   "it is written to a buffer that is only to be read"));
  if (buffer->kind != BUFFER_TEMPORARY || storage->holdings[index].placed) return SW_OK;
  IntVector *placed = &storage->placed;
  int first = 0; // of those that end after this one starts
  for (int past = placed->count; first < past;) {
    const int middle = (first + past) / 2;
    if (workspace_end(buffer_at(storage, placed->items[middle])) <= buffer->workspace_offset)
      first = middle + 1;
    else
      past = middle;
  }
  int end = first;
  for (; end < placed->count; end++) {
    const int other = placed->items[end];
    if (workspace_end(buffer) <= buffer_at(storage, other)->workspace_offset) break;
    TRY(require_that(storage->checker, PROOF_RACE, storage->holdings[other].pending < 0,
                     "two temporaries are written to one place"));
    storage->holdings[other] = (Holding){.version = -1, .pending = -1};
  }
  INSERT(storage->arena, *placed, first, index);
  REMOVE(*placed, first + 1, end + 1);
  storage->holdings[index].placed = true;
  return SW_OK;
}

sw_status storage_clear(Storage *storage, int buffer) {
  TRY(storage_require_buffer(storage, buffer));
  TRY(take_space(storage, buffer));
  storage->holdings[buffer] =
      (Holding){.version = -1, .pending = -1, .cleared = true, .placed = true};
  return SW_OK;
}

// Whether a write replaces every element that an earlier version of its storage set.
static bool supersedes(const Storage *storage, int write, int earlier) {
  const Node *node = node_at(storage->checker, write), *other = node_at(storage->checker, earlier);
  const Meaning *own = &storage->checker->meanings[write],
                *others = &storage->checker->meanings[earlier];
  if (node->kind != NODE_WRITE || other->kind == NODE_INPUT) return false;
  if (layout_count(&node->layout) == node_at(storage->checker, node->base)->storage) return true;
  return other->kind == NODE_WRITE && layout_same_shape(&node->layout, &other->layout) &&
         others->mapped && own->offset == others->offset &&
         own->displacement == others->displacement &&
         !memcmp(own->strides, others->strides, sizeof own->strides);
}

// Whether `version` may be written over `held`. Those between them, which it supersedes, need never
// have been in memory.
static bool follows(const Storage *storage, int version, int held) {
  for (int earlier = version; earlier >= 0;) {
    const bool is_write = node_is_write(node_at(storage->checker, earlier));
    earlier = is_write ? storage->checker->meanings[earlier].versions[0] : -1;
    if (earlier == held) return true;
    if (earlier >= 0 && !supersedes(storage, version, earlier)) return false;
  }
  return false;
}

// One store fills a staged buffer, so that has no pieces to count.
static bool is_complete(const Storage *storage, int buffer) {
  const Holding *holding = &storage->holdings[buffer];
  return holding->pending >= 0 &&
         (buffer_at(storage, buffer)->staging ||
          holding->written == layout_count(&node_at(storage->checker, holding->pending)->layout));
}

sw_status storage_stage(Storage *storage, int buffer) {
  Holding *holding = &storage->holdings[buffer];
  storage->checker->node = buffer_at(storage, buffer)->node;
  TRY(rely_on(storage->checker, PROOF_RACE, holding->version < 0 && holding->pending < 0,
              "it is staged twice"));
  holding->pending = storage->checker->node;
  return take_space(storage, buffer);
}

// One step may write several versions in a row, to elements that lie apart.
sw_status storage_begin_write(Storage *storage, int buffer, int version) {
  Checker *checker = storage->checker;
  Holding *holding = &storage->holdings[buffer];
  const Node *node = node_at(storage->checker, version);
  checker->node = version;
  if (holding->pending == version) return SW_OK;
  const bool in_a_row = is_complete(storage, buffer);
  TRY(require_that(checker, PROOF_STEPS,
                   (in_a_row || holding->pending < 0) &&
                       follows(storage, version, in_a_row ? holding->pending : holding->version),
                   "it is written over the wrong version of its storage"));
  TRY(require_that(checker, PROOF_COVERAGE,
                   node_is_write(node) || holding->cleared ||
                       layout_count(&node->layout) == node->storage,
                   "the gaps in its layout are not cleared"));
  holding->pending = version;
  holding->written = 0;
  holding->replaced_pieces = holding->pieces.count;
  return take_space(storage, buffer);
}

// Whether two forms, each at any point of its own nest, are never equal.
static bool never_meet(const int64_t *a_tops, Form a, const int64_t *b_tops, Form b) {
  Unknown unknowns[EQUATION_MAX_UNKNOWNS];
  bool overflow = false;
  const int64_t gap =
      checked_add(b.constant, checked_multiply(-1, a.constant, &overflow), &overflow);
  if (overflow || a.count + b.count > EQUATION_MAX_UNKNOWNS) return false;
  for (int at = 0; at < a.count; at++)
    unknowns[at] = (Unknown){a.terms[at].coefficient, 0, a_tops[a.terms[at].atom]};
  for (int at = 0; at < b.count; at++)
    unknowns[a.count + at] = (Unknown){-b.terms[at].coefficient, 0, b_tops[b.terms[at].atom]};
  return equation_solve(unknowns, a.count + b.count, gap, NULL) == SOLUTION_NONE;
}

static bool lie_apart(const Interval *a, const Interval *b, int rank) {
  for (int axis = 0; axis < rank; axis++)
    if (a[axis].high < b[axis].low || b[axis].high < a[axis].low) return true;
  return false;
}

static bool are_disjoint(const Piece *a, const Piece *b, int rank) {
  bool disjoint = lie_apart(a->places, b->places, rank);
  for (int axis = 0; axis < rank && !disjoint; axis++)
    disjoint =
        never_meet(a->tops, a->store->coordinates[axis], b->tops, b->store->coordinates[axis]);
  return disjoint;
}

// Pieces are in range, one-to-one and disjoint; so once their counts agree, they cover the node.
sw_status storage_add_piece(Storage *storage, const int64_t *tops, const Store *store) {
  Checker *checker = storage->checker;
  Holding *holding = &storage->holdings[store->buffer];
  const int rank = node_at(storage->checker, store->node)->layout.rank;
  Piece piece = {.tops = tops, .store = store, .digits = store_digits(checker, store)};
  for (int axis = 0; axis < rank; axis++)
    piece.places[axis] = sum_interval(checker, sum_of(checker, store->coordinates[axis]));
  bool disjoint = true;
  const Piece *pieces = holding->pieces.items;
  const bool first = holding->pieces.count == holding->replaced_pieces;
  for (int at = 0; at < holding->replaced_pieces; at++)
    disjoint &= never_meet(tops, store->element, pieces[at].tops, pieces[at].store->element);
  if (!first && !lie_apart(piece.places, holding->hull, rank))
    for (int at = holding->replaced_pieces; at < holding->pieces.count; at++)
      disjoint &= are_disjoint(&piece, &pieces[at], rank);
  TRY(rely_on(checker, PROOF_RACE, disjoint, "two regions may overlap"));
  for (int axis = 0; axis < rank; axis++) {
    Interval *hull = &holding->hull[axis], place = piece.places[axis];
    *hull =
        !first ? (Interval){minimum(hull->low, place.low), maximum(hull->high, place.high)} : place;
  }
  PUSH(storage->arena, holding->pieces, piece);
  int64_t count = 1;
  EACH_BIT (digit, piece.digits) count *= tops[digit] + 1;
  holding->written += count;
  return SW_OK;
}

sw_status storage_read(Storage *storage, int buffer, int version) {
  const Holding *holding = &storage->holdings[buffer];
  storage->checker->node = version;
  TRY(require_that(storage->checker, PROOF_STEPS, holding->version == version,
                   "it is read when its buffer does not hold all of it"));
  return rely_on(storage->checker, PROOF_STEPS, !holding->earlier_pieces,
                 "it is read when part of it is overwritten");
}

sw_status storage_check_race(Storage *storage, const int64_t *tops, int digit_count,
                             const Value *load) {
  EACH (piece, storage->holdings[load->buffer].pieces) {
    const Form written = piece->store->element;
    const bool own = piece->tops == tops && piece->digits == bit(digit_count) - 1 &&
                     !store_scatters(piece->store) && load->element.constant == written.constant &&
                     forms_have_same_terms(load->element, written);
    TRY(rely_on(storage->checker, PROOF_RACE,
                own || never_meet(tops, load->element, piece->tops, written),
                "one thread may read what another writes"));
  }
  return SW_OK;
}

void storage_settle(Storage *storage, int buffer) {
  Holding *holding = &storage->holdings[buffer];
  if (is_complete(storage, buffer)) {
    holding->version = holding->pending;
    holding->pending = -1;
    holding->pieces.count = 0;
  }
  holding->earlier_pieces = holding->pieces.count;
}

sw_status storage_finish(Storage *storage) {
  Checker *checker = storage->checker;
  for (int index = 0; index < checker->program->buffers.count; index++) {
    const Buffer *buffer = buffer_at(storage, index);
    if (buffer->kind == BUFFER_TEMPORARY) continue;
    checker->node = checker->meanings[buffer->node].last_version;
    TRY(require_that(checker, PROOF_COVERAGE,
                     !buffer->extent || storage->holdings[index].version == checker->node,
                     "not all of it is written"));
  }
  // The caller reads an output by its inferred layout, so that too must be what its views say.
  EACH (output, checker->graph->outputs) {
    const Node *node = node_at(storage->checker, *output);
    const Meaning *meaning = &checker->meanings[checker->node = *output];
    bool agrees =
        meaning->mapped && !meaning->displacement && meaning->offset == node->layout.offset;
    for (int axis = 0; axis < node->layout.rank; axis++)
      agrees &=
          node->layout.shape[axis] == 1 || meaning->strides[axis] == node->layout.strides[axis];
    TRY(require_that(checker, PROOF_ELEMENT, agrees || !layout_count(&node->layout),
                     "its layout is not what its views give"));
  }
  return SW_OK;
}
