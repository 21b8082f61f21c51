// The candidates. Each is built from a leader, whose memory order the threads follow, and a choice
// of inner unrolling, which give vectors.
#include "lower/schedule/cost.h"
#include "lower/schedule/proposer.h"

#include <math.h>
#include <string.h>

enum {
  MAX_UNROLL = 64,
  SHORT_LOOP = 9,       // up to this size a loop is unrolled whole
  SMALL_PROBLEM = 1024, // points; below this nothing is worth a search
  CODE_BUDGET = 2048,   // instructions in an unrolled body
  ROW_UNROLL = 8        // with which any row that fusion keeps beside partial results fits a block
};

int64_t unroll_of(const Problem *problem, const Splitting *splitting, Mask loops) {
  int64_t unrolled = 1;
  for (int loop = 0; loop < problem->loop_count; loop++)
    if (has(loops, loop))
      unrolled = minimum(unrolled * splitting->splits[loop].inner * splitting->splits[loop].outer,
                         1 << 20);
  return unrolled;
}

double threads_of(const Problem *problem, const Splitting *splitting) {
  double threads = 1;
  for (int loop = 0; loop < problem->loop_count; loop++)
    threads *= (double)splitting->splits[loop].thread;
  return threads;
}

int64_t left_of(const Problem *problem, const Splitting *splitting, int loop) {
  const Split *split = &splitting->splits[loop];
  return ceiling_divide(problem->sizes[loop],
                        split->inner * split->thread * split->outer * split->serial);
}

double left_in(const Problem *problem, const Splitting *splitting, Mask loops) {
  double left = 1;
  EACH_BIT (loop, loops) left *= (double)left_of(problem, splitting, loop);
  return left;
}

int64_t power_of_two_from(int64_t count) {
  int64_t power = 1;
  while (power < count && power < MAX_THREADS) power *= 2;
  return power;
}

double offer_against(const Proposer *proposer, const Splitting *splitting, double rival) {
  if (unroll_of(proposer->problem, splitting, ~(Mask)0) > proposer->most_unroll) return INFINITY;
  return proposer->consider(proposer->context, splitting, rival);
}

// ---- Outlines ----

// Gives a thread a whole number of `bytes` that lie together in the stream.
static void unroll_for_vectors(const Problem *problem, const Stream *stream, int bytes,
                               Splitting *splitting) {
  const int64_t width = bytes / stream->bytes;
  int64_t run = 0;
  for (int at = 0; at < problem->loop_count && width > 1; at++) {
    const int loop = stream->order[at];
    const int64_t stride = stream->strides[loop], size = problem->sizes[loop];
    if (!stride || has(stream->nonlinear_loops, loop) || (run ? stride != run : stride >= width))
      return;
    const int64_t wanted = width / greatest_common_divisor(width, stride);
    int64_t *inner = &splitting->splits[loop].inner;
    if (size > SHORT_LOOP || size % wanted == 0) {
      *inner =
          maximum(*inner, size >= 16 * wanted ? wanted : greatest_common_divisor(size, wanted));
      return;
    }
    *inner = size;
    run = stride * size;
  }
}

static void add_outline(Proposer *proposer, const Stream *leader, int bytes, int others_bytes) {
  const Problem *problem = proposer->problem;
  Splitting *outline = &proposer->outlines[proposer->outline_count];
  *outline = (Splitting){0};
  memcpy(outline->order, leader->order, sizeof outline->order);
  for (int loop = 0; loop < problem->loop_count; loop++)
    outline->splits[loop] = (Split){1, 1, 1, 1, 1};
  EACH (stream, problem->streams)
    if (stream->major)
      unroll_for_vectors(problem, stream, stream == leader ? bytes : others_bytes, outline);
  for (const Splitting *earlier = proposer->outlines; earlier < outline; earlier++)
    if (!memcmp(earlier->order, outline->order, sizeof outline->order) &&
        !memcmp(earlier->splits, outline->splits, sizeof outline->splits))
      return;
  if (unroll_of(problem, outline, ~(Mask)0) <= proposer->most_unroll) proposer->outline_count++;
}

static void choose_outlines(Proposer *proposer) {
  const Stream *leaders[MAX_LEADERS];
  const int count = find_leaders(proposer->problem, proposer->thorough ? MAX_LEADERS : 1, leaders);
  for (int at = 0; at < count; at++) {
    const Stream *stream = leaders[at];
    for (int bytes = VECTOR_BYTES; proposer->thorough && bytes >= 4; bytes /= 2) {
      add_outline(proposer, stream, bytes, 0);
      add_outline(proposer, stream, bytes, bytes);
    }
    // Narrow elements then leave a tile as whole words, which the thread transposes in its
    // registers.
    if (proposer->thorough) add_outline(proposer, stream, VECTOR_BYTES, 4);
    add_outline(proposer, stream, 0, 0);
  }
}

int reusing_loop(const Problem *problem, const Splitting *splitting, Mask among) {
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    if (!has(among, loop) || left_of(problem, splitting, loop) == 1 ||
        splitting->splits[loop].inner > 1)
      continue;
    EACH (stream, problem->streams)
      if (stream->major && !has(stream->loops, loop)) return loop;
  }
  return -1;
}

// ---- Streaming: one long count of threads, and no shared memory ----

// A loop along which a thread could reuse its index arithmetic, past those that threads run along.
static int linear_loop(const Problem *problem, const Splitting *splitting) {
  int64_t inside = 1;
  for (int at = 0; at < problem->loop_count && problem->nonlinear_loops; at++) {
    const int loop = splitting->order[at];
    if (inside >= USUAL_THREADS && !has(problem->nonlinear_loops, loop)) return loop;
    inside *= left_of(problem, splitting, loop);
  }
  return -1;
}

// Unrolls the first loop that has room for it once a block's threads have been laid along memory.
static bool unroll_nearby(const Problem *problem, Splitting *splitting, int64_t unroll) {
  int64_t inside = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    Split *split = &splitting->splits[loop];
    const int64_t left = left_of(problem, splitting, loop);
    const int64_t threads = power_of_two_from(ceiling_divide(splitting->flat_threads, inside));
    if (left >= threads * unroll) {
      split->thread = threads;
      split->outer = even_part(ceiling_divide(left, threads), unroll);
      return true;
    }
    inside *= split->thread = left;
  }
  return false;
}

// Gives the least time of them.
static double propose_streaming(const Proposer *proposer, Splitting outline, int threads) {
  const Problem *problem = proposer->problem;
  outline.flat_threads = threads;
  double least = offer(proposer, &outline);
  if (!proposer->thorough) return least;
  const int distant[] = {reusing_loop(problem, &outline, ~(Mask)0), linear_loop(problem, &outline)};
  const int64_t unrolled = unroll_of(problem, &outline, ~(Mask)0);
  for (int64_t unroll = 2; unroll <= 16 && unrolled * unroll <= proposer->most_unroll;
       unroll *= 2) {
    Splitting splitting = outline;
    // Where a stream has vectors already, a steady schedule leaves the outer loops alone.
    if (!(proposer->steady && unrolled > 1) && unroll_nearby(problem, &splitting, unroll))
      least = fmin(least, offer(proposer, &splitting));
    for (int at = 0; at < COUNT_OF(distant); at++) {
      if (distant[at] < 0 || 2 * left_of(problem, &outline, distant[at]) <= unroll) continue;
      splitting = outline;
      // Threads keep their order, so each loop's part of them is all that it has left.
      splitting.splits[distant[at]].outer =
          even_part(left_of(problem, &outline, distant[at]), unroll);
      least = fmin(least, offer(proposer, &splitting));
    }
  }
  return least;
}

// Whether every major stream runs along one loop for a whole cache line.
static bool streams_agree(const Problem *problem) {
  const int loop = problem->streams.items->order[0];
  bool agree = true;
  EACH (stream, problem->streams)
    agree &= !stream->major ||
             (stream->strides[loop] == 1 && problem->sizes[loop] >= 128 / stream->bytes);
  return agree;
}

bool may_climb(const Problem *problem) {
  enum { LEAST_MICROSECONDS = 10 }; // of a copy; a smaller problem gains less than the climb costs
  return !problem->setting.options.share_sizes && !problem->hasty && !streams_agree(problem) &&
         copy_microseconds(problem) >= LEAST_MICROSECONDS;
}

void propose_splittings(const Problem *problem, Judge *consider, void *context) {
  const LowerOptions *options = &problem->setting.options;
  // A precedent counts only if it is among the candidates, so small sizes need them all too.
  const bool is_small = problem->points < SMALL_PROBLEM && !options->precedents.count;
  Proposer proposer = {.problem = problem,
                       .consider = consider,
                       .context = context,
                       .thorough = options->effort == EFFORT_FULL && !is_small,
                       .steady = options->share_sizes};
  const double instructions = problem->instructions + problem->streams.count;
  proposer.most_unroll =
      proposer.thorough ? maximum(1, minimum(MAX_UNROLL, (int64_t)(CODE_BUDGET / instructions)))
                        : 1;
  if (problem->whole.loops && problem->partial.loops)
    proposer.most_unroll = maximum(proposer.most_unroll, ROW_UNROLL);
  choose_outlines(&proposer);
  if (reducing_loops(problem)) {
    propose_reductions(&proposer);
    return;
  }
  const int given = problem->given_threads;
  double streaming = INFINITY;
  for (int at = 0; at < proposer.outline_count; at++) {
    const Splitting outline = proposer.outlines[at];
    streaming =
        fmin(streaming, propose_streaming(&proposer, outline, given ? given : USUAL_THREADS));
    if (!given)
      streaming = fmin(streaming, propose_streaming(&proposer, outline, USUAL_THREADS / 2));
  }
  if (given) return;
  // Where a tile gains little, which one wins changes with every size.
  if (!proposer.thorough || (proposer.steady && streams_agree(problem))) return;
  Shortlisted starts[MAX_OUTLINES];
  const int count = propose_tiles(&proposer, may_climb(problem) ? streaming : 0, starts);
  climb(&proposer, starts, count);
}
