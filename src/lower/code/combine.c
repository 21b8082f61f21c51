// Joins a reduction over the threads that hold its terms. Each of them ends with the same result,
// joined in an order that never changes. On the way, a scan takes in the totals of the threads
// below.
#include "base/integer.h"
#include "lower/code/writer.h"

typedef struct {
  Writer *writer;
  int total, before; // the arrays; the second is 0 unless it is a scan
  sw_dtype dtype;
  Function function;
  int results; // that a thread holds
} Combiner;

static void join(const Combiner *combiner, Index result, int other) {
  EMIT(combiner->writer, CODE_ACCUMULATE, .operands = {other}, .function = combiner->function,
       .array = combiner->total, .slot = result);
}

static int read_array(const Combiner *combiner, const char *name, int array, Index slot) {
  return EMIT(combiner->writer, CODE_READ, combiner->dtype, name, .array = array, .slot = slot);
}

// Adds `other`, the total of the run of threads `earlier`, if that lies below the thread's own run.
// There are `runs` of them, `spacing` apart.
static void take_earlier(const Combiner *combiner, Index result, int other, Index earlier,
                         int spacing, int runs) {
  Writer *writer = combiner->writer;
  const int own =
      EMIT(writer, CODE_DIVIDE, SW_I32, "run", .index = index_variable(writer, writer->thread),
           .divisor = literal(spacing), .modulus = literal(runs));
  Condition below = {0};
  require_less(writer, &below, earlier, index_variable(writer, own));
  EMIT(writer, CODE_ACCUMULATE, .operands = {other}, .condition = below,
       .function = combiner->function, .array = combiner->before, .slot = result);
}

static void combine_in_warps(const Combiner *combiner, int spacing, int span) {
  Writer *writer = combiner->writer;
  int depth = 0;
  const Index result = open_loop(writer, "result", combiner->results, true, &depth);
  for (int apart = spacing; apart < span; apart *= 2) {
    const int other =
        EMIT(writer, CODE_SHUFFLE, combiner->dtype, arena_printf(writer->arena, "apart%d", apart),
             .array = combiner->total, .slot = result, .count = apart);
    if (combiner->before)
      take_earlier(combiner, result, other, index_literal(writer, 0, 32), apart, 2);
    join(combiner, result, other);
  }
  close_blocks(writer, depth);
}

// Every thread puts its totals in shared memory, from byte `offset` on. Gives the array.
static int publish(const Combiner *combiner, int offset) {
  Writer *writer = combiner->writer;
  const int threads = writer->nest->threads;
  const int scratch = EMIT(writer, CODE_SHARED, combiner->dtype, "scratch",
                           .count = combiner->results * threads, .offset = offset);
  int depth = 0;
  const Index result = open_loop(writer, "result", combiner->results, true, &depth);
  const int own = read_array(combiner, "own", combiner->total, result);
  EMIT(writer, CODE_WRITE, .operands = {own}, .array = scratch,
       .slot = index_add(writer, index_variable(writer, writer->thread), threads, result));
  close_blocks(writer, depth);
  return scratch;
}

// The first of the `count` threads, `spacing` apart, that this one is among.
static Index write_leader(Writer *writer, int spacing, int count) {
  const Index thread = index_variable(writer, writer->thread);
  const Index place = spacing > 1 ? write_remainder(writer, "place", thread, spacing)
                                  : index_literal(writer, 0, 32);
  if (spacing * count == writer->nest->threads) return place;
  const int group = EMIT(writer, CODE_DIVIDE, SW_I32, "group", .index = thread,
                         .divisor = literal(spacing * count));
  return index_add(writer, place, spacing * count, index_variable(writer, group));
}

// Every thread joins the totals of its group, of which there are `count` that lie `spacing` apart.
static void combine_across_warps(const Combiner *combiner, int spacing, int count) {
  Writer *writer = combiner->writer;
  const int threads = writer->nest->threads,
            scratch = publish(combiner, writer->nest->scratch_offset);
  EMIT(writer, CODE_BARRIER);

  const Index leader = write_leader(writer, spacing, count);
  int depth = 0;
  const Index result = open_loop(writer, "result", combiner->results, true, &depth);
  const Index first = index_add(writer, leader, threads, result);
  if (combiner->before) {
    int inner = 0;
    const Index earlier = open_loop(writer, "earlier", count - 1, true, &inner);
    const Index slot = index_add(writer, first, spacing, earlier);
    take_earlier(combiner, result, read_array(combiner, "below", scratch, slot), earlier, spacing,
                 count);
    close_blocks(writer, inner);
  }
  const int leading = read_array(combiner, "first", scratch, first);
  EMIT(writer, CODE_WRITE, .operands = {leading}, .array = combiner->total, .slot = result);
  const Index later = open_loop(writer, "later", count - 1, true, &depth);
  const Index slot = index_shift(writer, index_add(writer, first, spacing, later), spacing);
  join(combiner, result, read_array(combiner, "next", scratch, slot));
  close_blocks(writer, depth);
  EMIT(writer, CODE_BARRIER);
}

// Waiting for far reads to end is slow, so it is done once, before a block may leave. Until then
// nothing may overwrite their source, so each reduction has a place of its own, from the top down.
static void combine_across_blocks(const Combiner *combiner) {
  Writer *writer = combiner->writer;
  writer->far_offset -= combiner->results * writer->nest->threads * dtype_size(combiner->dtype);
  const int scratch = publish(combiner, writer->far_offset);
  EMIT(writer, CODE_CLUSTER_BARRIER);
  // A group's threads agree, so all read its leader's total, and a warp asks for few bytes.
  const Index leader = write_leader(writer, writer->statement->spacing, writer->statement->count);
  int depth = 0;
  const Index result = open_loop(writer, "result", combiner->results, true, &depth);
  const Index slot = index_add(writer, leader, writer->nest->threads, result);
  const int first = EMIT(writer, CODE_READ_FAR, combiner->dtype, "first", .array = scratch,
                         .slot = slot, .index = index_literal(writer, 0, 32));
  EMIT(writer, CODE_WRITE, .operands = {first}, .array = combiner->total, .slot = result);
  const Index later = open_loop(writer, "later", writer->nest->cluster - 1, true, &depth);
  join(combiner, result,
       EMIT(writer, CODE_READ_FAR, combiner->dtype, "next", .array = scratch, .slot = slot,
            .index = index_shift(writer, later, 1)));
  close_blocks(writer, depth);
  if (nest_has_combined(writer->nest, writer->statement)) EMIT(writer, CODE_CLUSTER_RELEASE);
}

void write_combine(Writer *writer, const Statement *statement) {
  const int total = writer->totals[statement->target];
  const Combiner combiner = {
      writer,
      total,
      writer->befores[statement->target],
      variable_dtype(writer, total),
      joining_function(writer, statement->target),
      (int)nest_settings(writer->nest, nest_result_parts(writer->nest, statement->target))};
  const int span = statement->spacing * statement->count;
  const int across = (int)maximum(statement->spacing, WARP);
  if (statement->count > 1 && statement->spacing < WARP)
    combine_in_warps(&combiner, statement->spacing, (int)minimum(span, WARP));
  if (span > across) combine_across_warps(&combiner, across, span / across);
  if (writer->nest->cluster > 1) combine_across_blocks(&combiner);
}
