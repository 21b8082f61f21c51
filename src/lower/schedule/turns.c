// Shares out the turns of a reduction's serial loop among blocks. These either leave partial
// results to a second kernel, or form a cluster, which joins them on the chip.
#include "lower/schedule/proposer.h"

#include <math.h>

// Terms that one thread adds in a row. The graph format promises 4096.
enum { LONGEST_CHAIN = 2048 };

static double chain_of(const Problem *problem, const Splitting *splitting, Mask loops) {
  double chain = (double)unroll_of(problem, splitting, loops);
  EACH_BIT (loop, loops) chain *= (double)splitting->splits[loop].serial;
  return chain;
}

static int64_t turns_of(const Problem *problem, const Splitting *splitting) {
  int64_t turns = 1;
  for (int loop = 0; loop < problem->loop_count; loop++) turns *= splitting->splits[loop].serial;
  return turns;
}

double offer_short_chain(const Proposer *proposer, const Splitting *splitting) {
  const Problem *problem = proposer->problem;
  const Mask terms = problem->partial.loops ? problem->partial.loops : problem->whole.loops;
  return chain_of(problem, splitting, terms) <= LONGEST_CHAIN ? offer(proposer, splitting)
                                                              : INFINITY;
}

// Takes turns away from the serial loops, and leaves them to at most `blocks` blocks. Those take
// the slowest loops, unless the turns are to sweep through memory.
static void split_among_blocks(const Problem *problem, Splitting *splitting, int64_t blocks,
                               bool sweeping) {
  for (int at = 0; at < problem->loop_count && blocks > 1; at++) {
    Split *split =
        &splitting->splits[splitting->order[sweeping ? at : problem->loop_count - 1 - at]];
    const int64_t turns = ceiling_divide(split->serial, blocks);
    blocks /= ceiling_divide(split->serial, turns);
    split->serial = turns;
  }
}

// ---- Partial results ----

// Offers the splitting in enough blocks to fill the GPU `filling` times.
static double offer_in_blocks(const Proposer *proposer, Splitting splitting, double filling,
                              bool sweeping) {
  const Problem *problem = proposer->problem;
  const Target *target = problem->setting.target;
  const Mask terms = problem->partial.loops;
  const double threads = threads_of(problem, &splitting);
  const double for_accuracy = ceil(4 * chain_of(problem, &splitting, terms) / LONGEST_CHAIN);
  const double to_fill = target->multiprocessors * fmin(target->threads / threads, target->blocks) /
                         left_in(problem, &splitting, all_loops(problem));
  splitting.interleaved = !proposer->steady;
  split_among_blocks(problem, &splitting, (int64_t)fmax(for_accuracy, filling * to_fill), sweeping);
  return offer_short_chain(proposer, &splitting);
}

// Only the best few are tried in other numbers of blocks, once all are known.
void enter_in_shortlist(Proposer *proposer, const Splitting *splitting) {
  Shortlisted entry = {*splitting, offer_in_blocks(proposer, *splitting, 0.5, false)};
  if (isinf(entry.microseconds)) return;
  for (int at = 0; at < proposer->shortlist_count; at++) {
    if (proposer->shortlist[at].microseconds <= entry.microseconds) continue;
    const Shortlisted slower = proposer->shortlist[at];
    proposer->shortlist[at] = entry;
    entry = slower;
  }
  if (proposer->shortlist_count < SHORTLIST)
    proposer->shortlist[proposer->shortlist_count++] = entry;
}

// Few blocks make few partial results, and many share the work out more evenly.
void vary_blocks(const Proposer *proposer) {
  static const double fillings[] = {0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 1, 2, 4, 16};
  for (int entry = 0; entry < proposer->shortlist_count; entry++)
    for (int at = 0; at < COUNT_OF(fillings); at++)
      for (int sweeping = 0; sweeping < 2; sweeping++)
        offer_in_blocks(proposer, proposer->shortlist[entry].splitting, fillings[at], sweeping);
}

// ---- Terms that stay on the chip ----

// Whether a serial loop over the terms would read some of them more than once.
static bool reads_again(const Problem *problem, const Splitting *splitting) {
  bool again = false;
  EACH (stream, problem->streams) again |= stream->major && stream->passes > 1;
  return again && turns_of(problem, splitting) > 1;
}

void offer_held(const Proposer *proposer, const Splitting *splitting) {
  const Problem *problem = proposer->problem;
  const Target *target = problem->setting.target;
  const double points = problem->points / left_in(problem, splitting, all_loops(problem));
  const int64_t worth = minimum(turns_of(problem, splitting), (int64_t)points / target->threads);
  for (int64_t blocks = 1; blocks <= maximum(1, minimum(worth, target->cluster_blocks));
       blocks *= 2) {
    Splitting held = *splitting;
    split_among_blocks(problem, &held, blocks, false);
    held.resident = reads_again(problem, &held);
    if (blocks > 1 || held.resident) offer_short_chain(proposer, &held);
  }
}
