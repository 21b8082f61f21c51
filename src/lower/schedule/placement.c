#include "lower/schedule/placement.h"

#include "base/integer.h"
#include "kernel/code.h"

enum { BANKS = 32, MAX_COLUMN_TERMS = 8 };

// A part, or a term of Stream.nonlinear, that could count columns.
typedef struct {
  int part, term;
  int64_t coefficient, top;
} Candidate;

static int insert_candidate(Candidate *candidates, int count, Candidate candidate) {
  int to = count;
  for (; to > 0 && magnitude(candidates[to - 1].coefficient) > magnitude(candidate.coefficient);
       to--)
    candidates[to] = candidates[to - 1];
  candidates[to] = candidate;
  return count + 1;
}

static Mask term_parts(const Problem *problem, const Tiling *tiling, Term term) {
  return tiling_parts(tiling,
                      problem_loops(problem, atom_digits(&problem->body->atoms, term.atom)));
}

static bool scatters(const Stream *stream) {
  return stream->store && store_scatters(stream->store);
}

// Whether a row of `run` elements can go on in steps of `step`. A load may take small gaps along.
static bool extends_row(const Stream *stream, bool shared, int64_t run, int64_t step) {
  if (stream->store) return step == run;
  step = magnitude(step);
  if (step <= run) return true;
  return shared ? (step - run) * stream->bytes < 32 && step <= 4 * run
                : 2 * step * stream->bytes <= VECTOR_BYTES;
}

// Makes the `local` parts columns for as long as they stay together in memory, and the rest rows.
static void choose_columns(const Problem *problem, const Stream *stream, const Tiling *tiling,
                           Mask local, Mask eligible, Placement *placement) {
  Candidate candidates[MAX_PARTS + MAX_COLUMN_TERMS];
  int count = 0;
  EACH_BIT (part, eligible & tiling_parts(tiling, stream->loops & ~stream->nonlinear_loops))
    count = insert_candidate(candidates, count,
                             (Candidate){part, -1, part_coefficient(stream, tiling, part),
                                         tiling->parts[part].size - 1});
  for (int at = 0; placement->shared && at < stream->nonlinear.count && at < MAX_COLUMN_TERMS;
       at++) {
    const Term term = stream->nonlinear.terms[at];
    const Mask parts = term_parts(problem, tiling, term);
    if (parts && !(parts & ~local))
      count = insert_candidate(
          candidates, count,
          (Candidate){-1, at, term.coefficient, atom_top(&problem->body->atoms, term.atom)});
  }

  int64_t run = stream->spread + 1;
  int tailed = -1; // a store's row ends where this loop does, so no other loop may follow it
  placement->columns = placement->column_terms = 0;
  placement->lead = 0;
  for (const Candidate *next = candidates; next < candidates + count; next++) {
    const int loop = next->part < 0 ? -1 : tiling->parts[next->part].loop;
    // Threads that lie a multiple of 64 bytes apart would meet in the banks. As rows they are
    // padded.
    const bool collides = loop >= 0 && has(tiling->roles[PART_THREAD], next->part) &&
                          stream->spread && next->coefficient * stream->bytes % 64 == 0;
    if (collides || !extends_row(stream, placement->shared, run, next->coefficient) ||
        (tailed >= 0 && loop != tailed) || next->top > MAX_SHARED_BYTES ||
        run + magnitude(next->coefficient) * next->top > MAX_SHARED_BYTES)
      break;
    run += magnitude(next->coefficient) * next->top;
    placement->lead -= minimum(next->coefficient, 0) * next->top;
    *(loop < 0 ? &placement->column_terms : &placement->columns) |=
        bit(loop < 0 ? next->term : next->part);
    if (stream->store && has(tiling->tails, loop)) tailed = loop;
  }
  placement->run = (int)run;

  Mask rows = 0;
  EACH_BIT (part, local & ~placement->columns)
    if (part_coefficient(stream, tiling, part) || scatters(stream)) rows |= bit(part);
  for (int at = 0; at < stream->nonlinear.count; at++)
    if (at >= MAX_COLUMN_TERMS || !has(placement->column_terms, at))
      rows |= local & term_parts(problem, tiling, stream->nonlinear.terms[at]);
  placement->rows = rows;
}

// The widest vector that every row's start is aligned to, but for the constant.
static int row_alignment(const Problem *problem, const Stream *stream, const Tiling *tiling,
                         const Placement *placement) {
  int64_t steps = VECTOR_BYTES / stream->bytes;
  for (int part = 0; part < tiling->count; part++)
    if (!has(placement->columns, part)) steps |= part_coefficient(stream, tiling, part);
  for (int at = 0; at < stream->nonlinear.count; at++)
    if (at >= MAX_COLUMN_TERMS || !has(placement->column_terms, at))
      steps |= stream->nonlinear.terms[at].coefficient;
  if (stream->store && store_is_partial(problem->body, stream->store))
    steps |= problem->setting.graph->nodes.items[stream->store->node].storage;
  if (stream->store && stream->store->function != FUNCTION_COPY)
    steps |= joining_store_bytes(stream->store->function,
                                 problem->setting.buffers[stream->buffer].dtype) /
             stream->bytes;
  return (int)(steps & -steps);
}

// Widens the row to whole vectors.
static void align_row(const Stream *stream, Placement *placement) {
  const int64_t before = floor_modulo(stream->start - placement->lead, placement->width);
  placement->lead += before;
  placement->run = (int)round_up(placement->run + before, placement->width);
}

static int64_t vectors_needed(const Stream *stream, const Placement *placement, int width) {
  const int64_t before = floor_modulo(stream->start - placement->lead, width);
  if (stream->store && (before || placement->run % width)) return INT64_MAX;
  return ceiling_divide(placement->run + before, width);
}

static void add_row_part(const Stream *stream, const Tiling *tiling, int part, int64_t pitch,
                         Placement *placement) {
  const TilingPart *parts = tiling->parts;
  int to = placement->row_count++;
  for (; to > 0; to--) {
    const TilingPart *earlier = &parts[placement->row_order[to - 1]];
    if (stream->strides[earlier->loop] * earlier->weight <=
        stream->strides[parts[part].loop] * parts[part].weight)
      break;
    placement->row_order[to] = placement->row_order[to - 1];
  }
  placement->row_order[to] = part;
  placement->pitches[part] = (int)pitch;
}

static void place_in_registers(const Problem *problem, const Stream *stream, const Tiling *tiling,
                               Placement *placement) {
  const Mask unrolled = tiling->roles[PART_UNROLLED];
  placement->shared = placement->skewed = placement->cached = false;
  choose_columns(problem, stream, tiling, unrolled, unrolled, placement);
  placement->width = 1;
  // A compound total is a vector by itself.
  const bool compound = dtype_is_compound(problem->setting.buffers[stream->buffer].dtype);
  const int widest = compound ? 1 : row_alignment(problem, stream, tiling, placement);
  for (int width = stream->bytes < 4 ? 4 / stream->bytes : 2; width <= widest; width *= 2)
    if (vectors_needed(stream, placement, width) <
        vectors_needed(stream, placement, placement->width))
      placement->width = width;
  if (placement->width == 1 && placement->columns)
    choose_columns(problem, stream, tiling, unrolled, 0, placement);
  align_row(stream, placement);

  placement->slots = placement->run;
  placement->row_count = 0;
  EACH_BIT (part, placement->rows) {
    add_row_part(stream, tiling, part, placement->slots, placement);
    placement->slots *= (int)tiling->parts[part].size;
  }
}

// The values of a thread part that has `inside` settings of the earlier ones within it.
static Warp part_values(int64_t inside, int64_t size) {
  Warp values;
  for (int thread = 0, value = 0, held = 0; thread < WARP; thread++) {
    values.of[thread] = value;
    if (++held < inside) continue;
    held = 0;
    if (++value == size) value = 0;
  }
  return values;
}

static Warp with_pitch(const Warp *slots, const Warp *values, int64_t pitch) {
  Warp sum;
  for (int thread = 0; thread < WARP; thread++)
    sum.of[thread] = slots->of[thread] + values->of[thread] * (int)pitch;
  return sum;
}

// The most words that `count` threads want from one bank, or `enough` if that is less. Threads that
// want the same word are served together; slots being linear, they follow one another in that bank
// or nearly so.
static int most_in_a_bank(const int *slots, int count, int bytes, int enough) {
  int latest[BANKS], most = 1;
  uint8_t counts[BANKS] = {0};
  for (int bank = 0; bank < BANKS; bank++) latest[bank] = -1;
  for (int thread = 0; thread < count; thread++) {
    const int word = (slots[thread] * bytes) >> 2, bank = word & (BANKS - 1);
    if (latest[bank] == word) continue;
    latest[bank] = word;
    if (++counts[bank] > most && ++most >= enough) break;
  }
  return most;
}

// The banks serve as many threads at a time as could fill them.
int conflict_ways(const Warp *slots, int bytes, int words, int enough) {
  int ways = 0;
  for (int first = 0; first < WARP && ways < enough; first += WARP / words)
    ways += most_in_a_bank(slots->of + first, WARP / words, bytes, enough - ways);
  return ways;
}

// How many neighbouring slots a thread takes as one aligned vector. Reads are joined by the code,
// and writes by the compiler, which leaves narrow elements alone.
static int joined_slots(const Stream *stream, const Tiling *tiling, const Placement *placement) {
  if (placement->skewed || placement->column_terms || (stream->store && stream->bytes < 4))
    return 1;
  int64_t together = 1, steps = placement->width;
  EACH_BIT (part, placement->columns) {
    const int64_t step = magnitude(part_coefficient(stream, tiling, part));
    if (!has(tiling->roles[PART_UNROLLED], part))
      steps |= step;
    else if (step == together)
      together *= tiling->parts[part].size;
  }
  const int joined = (int)((together | steps) & -(together | steps));
  return joined * stream->bytes < 4 ? 1 : joined;
}

// The slots that the warp reaches through the thread parts that are not rows.
static Warp column_slots(const Stream *stream, const Tiling *tiling, Mask rows) {
  Warp slots = {{0}};
  int64_t inside = 1;
  EACH_BIT (part, tiling->roles[PART_THREAD]) {
    const TilingPart *own = &tiling->parts[part];
    if (inside < WARP && !has(rows, part)) {
      const Warp values = part_values(inside, own->size);
      slots =
          with_pitch(&slots, &values, stream->strides[own->loop] * own->weight % MAX_SHARED_BYTES);
    }
    inside *= own->size;
  }
  return slots;
}

// Each pitch is congruent to the part's stride in memory, so that aligned vectors there are aligned
// here while slots stay linear. Whole vectors of padding then spread a warp over the banks.
static bool choose_pitches(const Stream *stream, const Tiling *tiling, Placement *placement) {
  placement->joined = joined_slots(stream, tiling, placement);
  const int width = placement->width, words = joined_words(stream, placement);
  Warp slots = column_slots(stream, tiling, placement->rows);
  placement->ways = conflict_ways(&slots, stream->bytes, words, WARP);
  placement->row_count = 0;
  int64_t span = placement->run + (placement->skewed ? width - 1 : 0), threads = 1;
  for (int part = 0; part < tiling->count; part++) {
    const int64_t inside = threads;
    const bool in_warp = has(tiling->roles[PART_THREAD], part) && inside < WARP;
    if (in_warp) threads *= tiling->parts[part].size;
    if (!has(placement->rows, part)) continue;
    const int64_t least = span + floor_modulo(part_coefficient(stream, tiling, part) - span, width);
    int64_t pitch = least;
    if (in_warp) {
      const Warp values = part_values(inside, tiling->parts[part].size);
      const int good = placement->ways;
      placement->ways = WARP + 1;
      for (int64_t padding = 0; padding < 8 && placement->ways > good; padding++) {
        const Warp tried = with_pitch(&slots, &values, least + padding * width);
        const int ways = conflict_ways(&tried, stream->bytes, words, placement->ways);
        if (ways >= placement->ways) continue;
        placement->ways = ways;
        pitch = least + padding * width;
      }
      slots = with_pitch(&slots, &values, pitch);
    }
    span += pitch * (tiling->parts[part].size - 1);
    if (span * stream->bytes > MAX_SHARED_BYTES) return false;
    add_row_part(stream, tiling, part, pitch, placement);
  }
  placement->slots = (int)round_up(span + (placement->skewed ? width - 1 : 0), width);
  return true;
}

static bool place_in_shared(const Problem *problem, const Stream *stream, const Tiling *tiling,
                            Route route, Placement *placement) {
  const Mask local = tiling->roles[PART_UNROLLED] | tiling->roles[PART_THREAD] |
                     (stream_resides(stream, tiling) ? tiling->roles[PART_SERIAL] : 0);
  if (tiling->flat || scatters(stream) ||
      (stream->store && (reducing_loops(problem) & ~stream->loops)))
    return false;
  placement->shared = true;
  placement->cached = !stream->store && route != ROUTE_TILE;
  placement->width = tile_vector_bytes(route) / stream->bytes;
  if (!placement->width || (stream->store && route == ROUTE_CACHED_TILE)) return false;
  choose_columns(problem, stream, tiling, local, local, placement);
  if (placement->run < maximum(placement->width, 2)) return false;
  for (int at = 0; at < stream->nonlinear.count; at++) {
    const Term term = stream->nonlinear.terms[at];
    if (at < MAX_COLUMN_TERMS && has(placement->column_terms, at)) continue;
    // No pitch can follow the alignment of rows that do not lie evenly apart, and the threads that
    // fill a tile do not have the indices of those that read it.
    if ((term.coefficient % placement->width && (term_parts(problem, tiling, term) & local)) ||
        problem->body->atoms.items[term.atom].facts.reads_data)
      return false;
  }
  placement->skewed = row_alignment(problem, stream, tiling, placement) < placement->width ||
                      vectors_needed(stream, placement, placement->width) == INT64_MAX;
  if (!placement->skewed) align_row(stream, placement);
  return choose_pitches(stream, tiling, placement);
}

bool place_stream(const Problem *problem, const Stream *stream, const Tiling *tiling, Route route,
                  Placement *placement) {
  if (route != ROUTE_REGISTERS) return place_in_shared(problem, stream, tiling, route, placement);
  place_in_registers(problem, stream, tiling, placement);
  return true;
}
