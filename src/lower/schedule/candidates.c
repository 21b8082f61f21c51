// The candidates. Each is built from a leader, whose memory order the threads follow, and a choice
// of inner unrolling, which give vectors.
#include "lower/schedule/proposer.h"

#include <math.h>
#include <string.h>

enum {
  MAX_UNROLL = 64,
  SHORT_LOOP = 9,       // up to this size a loop is unrolled whole
  SMALL_PROBLEM = 1024, // points; below this nothing is worth a search
  CODE_BUDGET = 2048,   // instructions in an unrolled body
  LONGEST_CHAIN = 2048, // terms that one thread adds in a row; the graph format promises 4096
  PARTIAL_BLOCKS = 2048 // enough to fill a GPU a few times over
};

static int64_t unroll_of(const Problem *problem, const Splitting *splitting, Mask loops) {
  int64_t unrolled = 1;
  for (int loop = 0; loop < problem->loop_count; loop++)
    if (has(loops, loop))
      unrolled = minimum(unrolled * splitting->splits[loop].inner * splitting->splits[loop].outer,
                         1 << 20);
  return unrolled;
}

// The values of a loop that its parts so far do not cover.
static int64_t left_of(const Problem *problem, const Splitting *splitting, int loop) {
  const Split *split = &splitting->splits[loop];
  return ceiling_divide(problem->sizes[loop],
                        split->inner * split->thread * split->outer * split->serial);
}

static int64_t power_of_two_from(int64_t count) {
  int64_t power = 1;
  while (power < count && power < MAX_THREADS) power *= 2;
  return power;
}

double offer(const Proposer *proposer, const Splitting *splitting) {
  if (unroll_of(proposer->problem, splitting, ~(Mask)0) > proposer->most_unroll) return INFINITY;
  return proposer->consider(proposer->context, splitting);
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

static void add_outline(Proposer *proposer, const Stream *leader, int bytes, bool for_all) {
  const Problem *problem = proposer->problem;
  Splitting *outline = &proposer->outlines[proposer->outline_count];
  *outline = (Splitting){0};
  memcpy(outline->order, leader->order, sizeof outline->order);
  for (int loop = 0; loop < problem->loop_count; loop++)
    outline->splits[loop] = (Split){1, 1, 1, 1, 1};
  EACH (stream, problem->streams)
    if (stream == leader || (for_all && stream->major))
      unroll_for_vectors(problem, stream, bytes, outline);
  for (const Splitting *earlier = proposer->outlines; earlier < outline; earlier++)
    if (!memcmp(earlier->order, outline->order, sizeof outline->order) &&
        !memcmp(earlier->splits, outline->splits, sizeof outline->splits))
      return;
  if (unroll_of(problem, outline, ~(Mask)0) <= proposer->most_unroll) proposer->outline_count++;
}

static void choose_outlines(Proposer *proposer) {
  const Problem *problem = proposer->problem;
  const Stream *leaders[MAX_LEADERS];
  int count = 0;
  EACH (stream, problem->streams) {
    bool fresh = stream->major && count < (proposer->tuned ? MAX_LEADERS : 1);
    for (int at = 0; at < count; at++)
      fresh &= memcmp(leaders[at]->order, stream->order, sizeof stream->order) != 0;
    if (!fresh) continue;
    leaders[count++] = stream;
    for (int bytes = VECTOR_BYTES; proposer->tuned && bytes >= 4; bytes /= 2) {
      add_outline(proposer, stream, bytes, false);
      add_outline(proposer, stream, bytes, true);
    }
    add_outline(proposer, stream, 0, false);
  }
}

// A loop along which a thread could reuse what it has loaded; else -1.
static int reusing_loop(const Problem *problem, const Splitting *splitting, Mask among) {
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
    if (inside >= THREADS && !has(problem->nonlinear_loops, loop)) return loop;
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

static void propose_streaming(const Proposer *proposer, Splitting outline, int threads) {
  const Problem *problem = proposer->problem;
  outline.flat_threads = threads;
  offer(proposer, &outline);
  if (!proposer->tuned) return;
  const int distant[] = {reusing_loop(problem, &outline, ~(Mask)0), linear_loop(problem, &outline)};
  const int64_t unrolled = unroll_of(problem, &outline, ~(Mask)0);
  for (int64_t unroll = 2; unroll <= 16 && unrolled * unroll <= proposer->most_unroll;
       unroll *= 2) {
    Splitting splitting = outline;
    // Where a stream has vectors already, a steady schedule leaves the outer loops alone.
    if (!(proposer->steady && unrolled > 1) && unroll_nearby(problem, &splitting, unroll))
      offer(proposer, &splitting);
    for (int at = 0; at < COUNT_OF(distant); at++) {
      if (distant[at] < 0 || 2 * left_of(problem, &outline, distant[at]) <= unroll) continue;
      splitting = outline;
      // Threads keep their order, so each loop's part of them is all that it has left.
      splitting.splits[distant[at]].outer =
          even_part(left_of(problem, &outline, distant[at]), unroll);
      offer(proposer, &splitting);
    }
  }
}

// ---- Reductions ----

// Gives the loops in `among` up to `threads` threads, in powers of two. Returns how many they took.
static int64_t spread_threads(const Problem *problem, Splitting *splitting, Mask among,
                              int64_t threads) {
  int64_t taken = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    if (!has(among, loop)) continue;
    const int64_t part =
        minimum(threads / taken, power_of_two_from(left_of(problem, splitting, loop)));
    splitting->splits[loop].thread *= part;
    taken *= part;
  }
  return taken;
}

// Takes turns away from the slowest serial loops, and leaves them to `blocks` blocks.
static void split_among_blocks(const Problem *problem, Splitting *splitting, int64_t blocks) {
  for (int at = problem->loop_count - 1; at >= 0 && blocks > 1; at--) {
    Split *split = &splitting->splits[splitting->order[at]];
    const int64_t part = minimum(blocks, split->serial);
    split->serial = ceiling_divide(split->serial, part);
    blocks = ceiling_divide(blocks, part);
  }
}

static double chain_of(const Problem *problem, const Splitting *splitting) {
  double chain = (double)unroll_of(problem, splitting, problem->reducing);
  EACH_BIT (loop, problem->reducing) chain *= (double)splitting->splits[loop].serial;
  return chain;
}

// The terms that threads leave are unrolled, up to `unrolled` in all, and then to a serial loop.
static void finish_reduction(const Proposer *proposer, Splitting splitting, int64_t unrolled) {
  const Problem *problem = proposer->problem;
  double blocks = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting.order[at];
    Split *split = &splitting.splits[loop];
    if (has(problem->reducing, loop)) {
      split->outer = even_part(left_of(problem, &splitting, loop),
                               unrolled / unroll_of(problem, &splitting, ~(Mask)0));
      split->serial = left_of(problem, &splitting, loop);
    }
    blocks *= (double)left_of(problem, &splitting, loop);
  }
  if (problem->body->stores.items->partial) {
    const double for_accuracy = 2 * chain_of(problem, &splitting) / LONGEST_CHAIN;
    const double for_speed = PARTIAL_BLOCKS / blocks;
    split_among_blocks(problem, &splitting,
                       1 + (int64_t)(for_accuracy > for_speed ? for_accuracy : for_speed));
  }
  if (chain_of(problem, &splitting) <= LONGEST_CHAIN) offer(proposer, &splitting);
}

// Threads lie along `across` results that are neighbours in the leader, then along `reducers`
// terms, then along more results.
static void propose_reduction(const Proposer *proposer, Splitting splitting, Mask inside,
                              int64_t across, int64_t reducers) {
  const Problem *problem = proposer->problem;
  const Mask parallel = (bit(problem->loop_count) - 1) & ~problem->reducing;
  if (spread_threads(problem, &splitting, inside, across) < across ||
      spread_threads(problem, &splitting, problem->reducing, reducers) < reducers)
    return;
  spread_threads(problem, &splitting, parallel & ~inside,
                 maximum(THREADS / (across * reducers), 1));
  int64_t terms = 1; // that are left for each thread
  EACH_BIT (loop, problem->reducing) terms *= left_of(problem, &splitting, loop);
  const int64_t inner = unroll_of(problem, &splitting, ~(Mask)0);
  const bool resident = terms <= proposer->most_unroll / inner;
  if (resident && reducers > 1 && terms * inner < 4 && proposer->tuned) return;
  if (!resident && reducers > 1 && across * reducers != THREADS && across * reducers != MAX_THREADS)
    return;

  int unrolled = reusing_loop(problem, &splitting, parallel);
  for (int at = 0; at < problem->loop_count && unrolled < 0; at++)
    if (has(parallel, splitting.order[at]) && left_of(problem, &splitting, splitting.order[at]) > 1)
      unrolled = splitting.order[at];
  for (int64_t unroll = 1; unroll <= (unrolled < 0 ? 1 : 4); unroll *= 2) {
    if (unroll > 1) splitting.splits[unrolled].outer = unroll;
    if (resident && terms * inner * unroll > proposer->most_unroll) return;
    if (!resident)
      finish_reduction(proposer, splitting, minimum(proposer->most_unroll, 4 * inner * unroll));
    finish_reduction(proposer, splitting, proposer->most_unroll);
  }
}

static void propose_reductions(const Proposer *proposer, const Splitting *outline) {
  const Problem *problem = proposer->problem;
  // The threads that share a result must lie evenly apart, so reducing loops come together.
  Splitting splitting = *outline;
  Mask inside = 0;
  int count = 0;
  while (!has(problem->reducing, outline->order[count])) inside |= bit(outline->order[count++]);
  for (int pass = 0; pass < 2; pass++)
    for (int at = 0; at < problem->loop_count; at++)
      if (!has(inside, outline->order[at]) && has(problem->reducing, outline->order[at]) == !pass)
        splitting.order[count++] = outline->order[at];

  Splitting widest = splitting;
  const int64_t most = spread_threads(problem, &widest, inside, THREADS);
  for (int64_t across = 1; across <= most; across *= 2) {
    if (across != 1 && across != most && (across < 8 || across > WARP)) continue;
    for (int64_t reducers = 1; across * reducers <= MAX_THREADS; reducers *= 2)
      propose_reduction(proposer, splitting, inside, across, reducers);
  }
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

void propose_splittings(const Problem *problem, Judge *consider, void *context) {
  const LowerOptions *options = &problem->setting.options;
  Proposer proposer = {.problem = problem,
                       .consider = consider,
                       .context = context,
                       .tuned = options->effort == EFFORT_TUNED && problem->points >= SMALL_PROBLEM,
                       .steady = options->share_sizes};
  const double instructions = problem->instructions + problem->streams.count;
  proposer.most_unroll =
      proposer.tuned ? maximum(1, minimum(MAX_UNROLL, (int64_t)(CODE_BUDGET / instructions))) : 1;
  choose_outlines(&proposer);
  for (int outline = 0; outline < proposer.outline_count; outline++) {
    if (problem->reducing) propose_reductions(&proposer, &proposer.outlines[outline]);
    for (int threads = THREADS; !problem->reducing && threads >= THREADS / 2; threads /= 2)
      propose_streaming(&proposer, proposer.outlines[outline], threads);
  }
  // Where a tile gains little, which one wins changes with every size.
  const bool agree = streams_agree(problem);
  if (proposer.tuned && !problem->reducing && !(proposer.steady && agree))
    propose_tiles(&proposer, !proposer.steady && !agree);
}
