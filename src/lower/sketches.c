// The candidates. Each is built from a leader, whose memory order the threads follow, and a choice
// of inner lanes, which give vectors.
#include "lower/proposer.h"

#include <math.h>
#include <string.h>

enum {
  MAX_LANES = 64,
  SHORT_LOOP = 9,       // up to this size a loop is unrolled whole
  SMALL_PROBLEM = 1024, // points; below this nothing is worth a search
  CODE_BUDGET = 2048,   // instructions in an unrolled body
  LONGEST_CHAIN = 2048, // terms that one thread adds in a row; the graph format promises 4096
  PARTIAL_BLOCKS = 2048 // enough to fill a GPU a few times over
};

static int64_t lanes_of(const Problem *problem, const Sketch *sketch, Mask loops) {
  int64_t lanes = 1;
  for (int loop = 0; loop < problem->loop_count; loop++)
    if (has(loops, loop))
      lanes = minimum(lanes * sketch->splits[loop].inner * sketch->splits[loop].outer, 1 << 20);
  return lanes;
}

// The values of a loop that its parts so far do not cover.
static int64_t left_of(const Problem *problem, const Sketch *sketch, int loop) {
  const Split *split = &sketch->splits[loop];
  return ceiling_divide(problem->sizes[loop],
                        split->inner * split->thread * split->outer * split->serial);
}

static int64_t power_of_two_from(int64_t count) {
  int64_t power = 1;
  while (power < count && power < MAX_THREADS) power *= 2;
  return power;
}

double offer(const Proposer *proposer, const Sketch *sketch) {
  if (lanes_of(proposer->problem, sketch, ~(Mask)0) > proposer->most_lanes) return INFINITY;
  return proposer->consider(proposer->context, sketch);
}

// ---- Seeds ----

// Gives a thread a whole number of `bytes` that lie together in the stream.
static void add_vector_lanes(const Problem *problem, const Stream *stream, int bytes,
                             Sketch *sketch) {
  const int64_t width = bytes / stream->bytes;
  int64_t run = 0;
  for (int at = 0; at < problem->loop_count && width > 1; at++) {
    const int loop = stream->order[at];
    const int64_t stride = stream->strides[loop], size = problem->sizes[loop];
    if (!stride || has(stream->staged_loops, loop) || (run ? stride != run : stride >= width))
      return;
    const int64_t wanted = width / greatest_common_divisor(width, stride);
    int64_t *inner = &sketch->splits[loop].inner;
    if (size > SHORT_LOOP || size % wanted == 0) {
      *inner =
          maximum(*inner, size >= 16 * wanted ? wanted : greatest_common_divisor(size, wanted));
      return;
    }
    *inner = size;
    run = stride * size;
  }
}

static void add_seed(Proposer *proposer, const Stream *leader, int bytes, bool for_all) {
  const Problem *problem = proposer->problem;
  Sketch *seed = &proposer->seeds[proposer->seed_count];
  *seed = (Sketch){0};
  memcpy(seed->order, leader->order, sizeof seed->order);
  for (int loop = 0; loop < problem->loop_count; loop++)
    seed->splits[loop] = (Split){1, 1, 1, 1, 1};
  EACH (stream, problem->streams)
    if (stream == leader || (for_all && stream->major))
      add_vector_lanes(problem, stream, bytes, seed);
  for (const Sketch *earlier = proposer->seeds; earlier < seed; earlier++)
    if (!memcmp(earlier->order, seed->order, sizeof seed->order) &&
        !memcmp(earlier->splits, seed->splits, sizeof seed->splits))
      return;
  if (lanes_of(problem, seed, ~(Mask)0) <= proposer->most_lanes) proposer->seed_count++;
}

static void choose_seeds(Proposer *proposer) {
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
      add_seed(proposer, stream, bytes, false);
      add_seed(proposer, stream, bytes, true);
    }
    add_seed(proposer, stream, 0, false);
  }
}

// A loop along which a thread could reuse what it has loaded; else -1.
static int reusing_loop(const Problem *problem, const Sketch *sketch, Mask among) {
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = sketch->order[at];
    if (!has(among, loop) || left_of(problem, sketch, loop) == 1 || sketch->splits[loop].inner > 1)
      continue;
    EACH (stream, problem->streams)
      if (stream->major && !has(stream->loops, loop)) return loop;
  }
  return -1;
}

// ---- Streaming: one long count of threads, and no shared memory ----

// A loop along which a thread could reuse its index arithmetic, past those that threads run along.
static int linear_loop(const Problem *problem, const Sketch *sketch) {
  int64_t inside = 1;
  for (int at = 0; at < problem->loop_count && problem->staged_loops; at++) {
    const int loop = sketch->order[at];
    if (inside >= THREADS && !has(problem->staged_loops, loop)) return loop;
    inside *= left_of(problem, sketch, loop);
  }
  return -1;
}

// Unrolls the first loop that has room for it once a block's threads have been laid along memory.
static bool unroll_nearby(const Problem *problem, Sketch *sketch, int64_t unroll) {
  int64_t inside = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = sketch->order[at];
    Split *split = &sketch->splits[loop];
    const int64_t left = left_of(problem, sketch, loop);
    const int64_t threads = power_of_two_from(ceiling_divide(sketch->flat_threads, inside));
    if (left >= threads * unroll) {
      split->thread = threads;
      split->outer = even_share(ceiling_divide(left, threads), unroll);
      return true;
    }
    inside *= split->thread = left;
  }
  return false;
}

static void propose_streaming(const Proposer *proposer, Sketch seed, int threads) {
  const Problem *problem = proposer->problem;
  seed.flat_threads = threads;
  offer(proposer, &seed);
  if (!proposer->tuned) return;
  const int distant[] = {reusing_loop(problem, &seed, ~(Mask)0), linear_loop(problem, &seed)};
  const int64_t lanes = lanes_of(problem, &seed, ~(Mask)0);
  for (int64_t unroll = 2; unroll <= 16 && lanes * unroll <= proposer->most_lanes; unroll *= 2) {
    Sketch sketch = seed;
    // Where a stream has vectors already, a steady schedule leaves the outer loops alone.
    if (!(proposer->steady && lanes > 1) && unroll_nearby(problem, &sketch, unroll))
      offer(proposer, &sketch);
    for (int at = 0; at < COUNT_OF(distant); at++) {
      if (distant[at] < 0 || 2 * left_of(problem, &seed, distant[at]) <= unroll) continue;
      sketch = seed;
      // Threads keep their order, so each loop's share of them is all that it has left.
      sketch.splits[distant[at]].outer = even_share(left_of(problem, &seed, distant[at]), unroll);
      offer(proposer, &sketch);
    }
  }
}

// ---- Reductions ----

// Gives the loops in `among` up to `threads` threads, in powers of two. Returns how many they took.
static int64_t spread_threads(const Problem *problem, Sketch *sketch, Mask among, int64_t threads) {
  int64_t taken = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = sketch->order[at];
    if (!has(among, loop)) continue;
    const int64_t share =
        minimum(threads / taken, power_of_two_from(left_of(problem, sketch, loop)));
    sketch->splits[loop].thread *= share;
    taken *= share;
  }
  return taken;
}

// Takes turns away from the slowest serial loops, and leaves them to `blocks` blocks.
static void share_among_blocks(const Problem *problem, Sketch *sketch, int64_t blocks) {
  for (int at = problem->loop_count - 1; at >= 0 && blocks > 1; at--) {
    Split *split = &sketch->splits[sketch->order[at]];
    const int64_t share = minimum(blocks, split->serial);
    split->serial = ceiling_divide(split->serial, share);
    blocks = ceiling_divide(blocks, share);
  }
}

static double chain_of(const Problem *problem, const Sketch *sketch) {
  double chain = (double)lanes_of(problem, sketch, problem->reducing);
  EACH_BIT (loop, problem->reducing) chain *= (double)sketch->splits[loop].serial;
  return chain;
}

// The terms that threads leave go to lanes, up to `lanes` in all, and then to a serial loop.
static void finish_reduction(const Proposer *proposer, Sketch sketch, int64_t lanes) {
  const Problem *problem = proposer->problem;
  double blocks = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = sketch.order[at];
    Split *split = &sketch.splits[loop];
    if (has(problem->reducing, loop)) {
      split->outer =
          even_share(left_of(problem, &sketch, loop), lanes / lanes_of(problem, &sketch, ~(Mask)0));
      split->serial = left_of(problem, &sketch, loop);
    }
    blocks *= (double)left_of(problem, &sketch, loop);
  }
  if (problem->nest->stores.items->partial) {
    const double for_accuracy = 2 * chain_of(problem, &sketch) / LONGEST_CHAIN;
    const double for_speed = PARTIAL_BLOCKS / blocks;
    share_among_blocks(problem, &sketch,
                       1 + (int64_t)(for_accuracy > for_speed ? for_accuracy : for_speed));
  }
  if (chain_of(problem, &sketch) <= LONGEST_CHAIN) offer(proposer, &sketch);
}

// Threads lie along `across` results that are neighbours in the leader, then along `sharers` terms,
// then along more results.
static void propose_reduction(const Proposer *proposer, Sketch sketch, Mask inside, int64_t across,
                              int64_t sharers) {
  const Problem *problem = proposer->problem;
  const Mask parallel = (bit(problem->loop_count) - 1) & ~problem->reducing;
  if (spread_threads(problem, &sketch, inside, across) < across ||
      spread_threads(problem, &sketch, problem->reducing, sharers) < sharers)
    return;
  spread_threads(problem, &sketch, parallel & ~inside, maximum(THREADS / (across * sharers), 1));
  int64_t terms = 1; // that are left for each thread
  EACH_BIT (loop, problem->reducing) terms *= left_of(problem, &sketch, loop);
  const int64_t inner = lanes_of(problem, &sketch, ~(Mask)0);
  const bool resident = terms <= proposer->most_lanes / inner;
  if (resident && sharers > 1 && terms * inner < 4 && proposer->tuned) return;
  if (!resident && sharers > 1 && across * sharers != THREADS && across * sharers != MAX_THREADS)
    return;

  int unrolled = reusing_loop(problem, &sketch, parallel);
  for (int at = 0; at < problem->loop_count && unrolled < 0; at++)
    if (has(parallel, sketch.order[at]) && left_of(problem, &sketch, sketch.order[at]) > 1)
      unrolled = sketch.order[at];
  for (int64_t unroll = 1; unroll <= (unrolled < 0 ? 1 : 4); unroll *= 2) {
    if (unroll > 1) sketch.splits[unrolled].outer = unroll;
    if (resident && terms * inner * unroll > proposer->most_lanes) return;
    if (!resident)
      finish_reduction(proposer, sketch, minimum(proposer->most_lanes, 4 * inner * unroll));
    finish_reduction(proposer, sketch, proposer->most_lanes);
  }
}

static void propose_reductions(const Proposer *proposer, const Sketch *seed) {
  const Problem *problem = proposer->problem;
  // The threads that share a result must lie evenly apart, so reducing loops come together.
  Sketch sketch = *seed;
  Mask inside = 0;
  int count = 0;
  while (!has(problem->reducing, seed->order[count])) inside |= bit(seed->order[count++]);
  for (int pass = 0; pass < 2; pass++)
    for (int at = 0; at < problem->loop_count; at++)
      if (!has(inside, seed->order[at]) && has(problem->reducing, seed->order[at]) == !pass)
        sketch.order[count++] = seed->order[at];

  Sketch widest = sketch;
  const int64_t most = spread_threads(problem, &widest, inside, THREADS);
  for (int64_t across = 1; across <= most; across *= 2) {
    if (across != 1 && across != most && (across < 8 || across > WARP)) continue;
    for (int64_t sharers = 1; across * sharers <= MAX_THREADS; sharers *= 2)
      propose_reduction(proposer, sketch, inside, across, sharers);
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

void propose_sketches(const Problem *problem, Judge *consider, void *context) {
  const LowerOptions *options = problem->lowering->options;
  Proposer proposer = {.problem = problem,
                       .consider = consider,
                       .context = context,
                       .tuned = options->effort == EFFORT_TUNED && problem->points >= SMALL_PROBLEM,
                       .steady = options->share_sizes};
  const double instructions = problem->instructions + problem->streams.count;
  proposer.most_lanes =
      proposer.tuned ? maximum(1, minimum(MAX_LANES, (int64_t)(CODE_BUDGET / instructions))) : 1;
  choose_seeds(&proposer);
  for (int seed = 0; seed < proposer.seed_count; seed++) {
    if (problem->reducing) propose_reductions(&proposer, &proposer.seeds[seed]);
    for (int threads = THREADS; !problem->reducing && threads >= THREADS / 2; threads /= 2)
      propose_streaming(&proposer, proposer.seeds[seed], threads);
  }
  // Where a tile gains little, which one wins changes with every size.
  const bool agree = streams_agree(problem);
  if (proposer.tuned && !problem->reducing && !(proposer.steady && agree))
    propose_tiles(&proposer, !proposer.steady && !agree);
}
