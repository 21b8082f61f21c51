// Candidates for a body that reduces. The threads that share a result must lie evenly apart, so the
// loops of one kind of reduction come together in the thread order.
#include "lower/schedule/proposer.h"

#include <math.h>

// Whether to try the schedules whose code changes with the number of terms: resident tiles,
// clusters, and blocks of any number of threads. Scans and second passes have no use for them.
static bool fits_these_sizes(const Proposer *proposer) {
  const Problem *problem = proposer->problem;
  return proposer->thorough && !proposer->steady && !problem->scans && !problem->finishes;
}

// Moves the loops `first` to the front of the thread order, and `second` after them.
static void put_first(const Problem *problem, Splitting *splitting, Mask first, Mask second) {
  const Splitting before = *splitting;
  const Mask turns[] = {first, second, ~(first | second)};
  for (int turn = 0, count = 0; turn < COUNT_OF(turns); turn++)
    for (int at = 0; at < problem->loop_count; at++)
      if (has(turns[turn], before.order[at])) splitting->order[count++] = before.order[at];
}

// Gives the loops in `among` up to `threads` threads, in powers of two. Returns how many they took.
// With `evenly`, a loop takes only as many as divide it, if a later one can take the rest.
static int64_t spread_threads(const Problem *problem, Splitting *splitting, Mask among,
                              int64_t threads, bool evenly) {
  int64_t taken = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    if (!has(among, loop)) continue;
    among &= ~bit(loop);
    const int64_t left = left_of(problem, splitting, loop);
    const int64_t part =
        minimum(threads / taken, evenly && among ? left & -left : power_of_two_from(left));
    splitting->splits[loop].thread *= part;
    taken *= part;
  }
  return taken;
}

// What threads leave of these loops is unrolled, up to `unrolled` in all, and the rest is serial.
// In a scan, a thread's terms come in a row.
static void take_the_rest(const Problem *problem, Splitting *splitting, Mask loops,
                          int64_t unrolled) {
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    if (!has(loops, loop)) continue;
    Split *split = &splitting->splits[loop];
    *(problem->scans ? &split->inner : &split->outer) *= even_part(
        left_of(problem, splitting, loop), unrolled / unroll_of(problem, splitting, ~(Mask)0));
    split->serial = left_of(problem, splitting, loop);
  }
}

// ---- One kind of reduction ----

static void finish(Proposer *proposer, Splitting splitting, int64_t unrolled) {
  const Problem *problem = proposer->problem;
  take_the_rest(problem, &splitting, reducing_loops(problem), unrolled);
  if (problem->partial.loops) {
    enter_in_shortlist(proposer, &splitting);
    return;
  }
  offer_short_chain(proposer, &splitting);
  if (fits_these_sizes(proposer)) offer_held(proposer, &splitting);
}

// The threads are laid out, `sharing` of them along one group of results. This chooses the
// unrolling.
static void propose_unrolling(Proposer *proposer, Splitting splitting, int64_t reducers,
                              int64_t sharing) {
  const Problem *problem = proposer->problem;
  const Mask parallel = all_loops(problem) & ~reducing_loops(problem);
  const int64_t inner = unroll_of(problem, &splitting, ~(Mask)0), most = proposer->most_unroll;
  const double each = left_in(problem, &splitting, reducing_loops(problem)) * (double)inner;
  const bool in_registers = each <= (double)most;
  if (reducers > 1 && (in_registers ? each < 4 && proposer->thorough && !problem->finishes
                                    : sharing < USUAL_THREADS))
    return;

  // A scan reads its terms once, however few a turn takes. A long row that fits the registers may
  // still do better in a resident tile, which lets more blocks run at once.
  const bool may_reside = fits_these_sizes(proposer) && reducers >= 4 * WARP;
  const int64_t turn_limit = problem->scans || !in_registers ? most
                             : may_reside                    ? (int64_t)each / 3
                                                             : 0;
  int unrolled = reusing_loop(problem, &splitting, parallel);
  for (int at = 0; at < problem->loop_count && unrolled < 0; at++)
    if (has(parallel, splitting.order[at]) && left_of(problem, &splitting, splitting.order[at]) > 1)
      unrolled = splitting.order[at];
  for (int64_t unroll = 1; unroll <= (unrolled < 0 ? 1 : in_registers ? 4 : 2); unroll *= 2) {
    if (unroll > 1) splitting.splits[unrolled].outer = unroll;
    if (in_registers && !problem->scans && each * (double)unroll > (double)most) return;
    for (int64_t turn = problem->scans ? inner * unroll : maximum(2 * inner, 8); turn < turn_limit;
         turn *= 2)
      finish(proposer, splitting, turn);
    finish(proposer, splitting, most);
  }
}

// Gives the loops in `among` up to `threads` threads, and leaves them the least tails. Returns how
// many they took.
static int64_t fit_threads(const Problem *problem, Splitting *splitting, Mask among,
                           int64_t threads) {
  int64_t taken = 1;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = splitting->order[at];
    if (!has(among, loop)) continue;
    const int64_t left = left_of(problem, splitting, loop), most = minimum(threads / taken, left);
    int64_t part = most;
    while (left % part && 2 * (part - 1) > most) part--;
    splitting->splits[loop].thread *= left % part ? even_part(left, most) : part;
    taken *= splitting->splits[loop].thread;
  }
  return taken;
}

// A block that has no other results can join any number of threads. So rows of 49 or of 784 need
// not be padded to a power of two.
static void propose_whole_block(Proposer *proposer, Splitting outline, int64_t across,
                                int64_t threads) {
  const Problem *problem = proposer->problem;
  if (8 * across > threads) return;
  const int64_t reducers =
      fit_threads(problem, &outline, reducing_loops(problem), threads / across);
  if (!is_power_of_two(reducers) && 2 * across * reducers > threads)
    propose_unrolling(proposer, outline, reducers, threads);
}

// Threads lie along `across` results that are neighbours in the leader, then along terms, then
// along more results.
static void propose_one_kind(Proposer *proposer, Splitting outline) {
  const Problem *problem = proposer->problem;
  const Mask terms = reducing_loops(problem);
  Mask inside = 0;
  for (int at = 0; at < problem->loop_count; at++) {
    const int loop = outline.order[at];
    if (has(terms, loop) && left_of(problem, &outline, loop) > 1) break;
    inside |= bit(loop) & ~terms;
  }
  put_first(problem, &outline, inside, terms);

  Splitting widest = outline;
  const int64_t most = spread_threads(problem, &widest, inside, USUAL_THREADS, false);
  const bool several_loops = __builtin_popcountll(terms) > 1;
  const bool few_partials = problem->finishes && left_in(problem, &outline, terms) <= 1 << 16;
  const bool any_count = fits_these_sizes(proposer);
  for (int64_t across = 1; across <= most; across *= 2) {
    if (across != 1 && across != most && (across < 4 || across > WARP)) continue;
    Splitting beside = outline;
    const int64_t spacing = spread_threads(problem, &beside, inside, across, false);
    for (int64_t threads = USUAL_THREADS / 2; any_count && across <= 4 && threads <= MAX_THREADS;
         threads *= 2)
      propose_whole_block(proposer, beside, spacing, threads);
    for (int64_t reducers = 1; across * reducers <= (few_partials ? USUAL_THREADS : MAX_THREADS);
         reducers *= 2)
      for (int evenly = 0; evenly <= (proposer->thorough && several_loops); evenly++) {
        Splitting splitting = beside;
        if (spread_threads(problem, &splitting, terms, reducers, evenly) < reducers) continue;
        spread_threads(problem, &splitting, all_loops(problem) & ~terms & ~inside,
                       maximum(USUAL_THREADS / (across * reducers), 1), false);
        propose_unrolling(proposer, splitting, reducers, across * reducers);
      }
  }
}

// ---- Whole reductions beside partial ones ----

// A turn of the serial loop takes a few rows. Each lies in the registers of `reducers` threads.
static void propose_rows(Proposer *proposer, Splitting splitting, int64_t reducers, int64_t rows) {
  const Problem *problem = proposer->problem;
  const Mask whole = problem->whole.loops, partial = problem->partial.loops;
  if (spread_threads(problem, &splitting, whole, reducers, false) < reducers) return;
  spread_threads(problem, &splitting, partial, rows, false);
  const double each =
      left_in(problem, &splitting, whole) * (double)unroll_of(problem, &splitting, ~(Mask)0);
  if (each > (double)proposer->most_unroll) return;
  take_the_rest(problem, &splitting, whole, proposer->most_unroll);
  for (int64_t unrolled = (int64_t)each; unrolled <= proposer->most_unroll; unrolled *= 2) {
    Splitting turns = splitting;
    take_the_rest(problem, &turns, partial, unrolled);
    enter_in_shortlist(proposer, &turns);
  }
}

static void propose_both_kinds(Proposer *proposer, Splitting outline) {
  const Problem *problem = proposer->problem;
  const Mask whole = problem->whole.loops, partial = problem->partial.loops;
  const Mask first = has(partial, outline.order[0]) ? partial : whole;
  put_first(problem, &outline, first, (whole | partial) & ~first);
  for (int64_t reducers = 1; reducers <= MAX_THREADS; reducers *= 2)
    for (int64_t threads = maximum(reducers, USUAL_THREADS / 2);
         threads <= maximum(reducers, 2 * USUAL_THREADS); threads *= 2)
      propose_rows(proposer, outline, reducers, threads / reducers);
}

// ---- A scan whose length changes ----

// A few short rows take little more than their launch, so one schedule serves every length. It has
// a second turn even where that is idle, since a loop of one turn would be other code.
static bool offer_for_any_length(const Proposer *proposer) {
  enum { SHORT_ROW = 1 << 14 };
  const Problem *problem = proposer->problem;
  Splitting splitting = proposer->outlines[0];
  const int loop = splitting.order[0];
  const int64_t length = problem->sizes[loop];
  if (!has(problem->whole.loops, loop) || length > SHORT_ROW ||
      problem->points > (double)length * problem->setting.target->multiprocessors)
    return false;
  for (int at = 0; at < problem->loop_count; at++) splitting.splits[at] = (Split){1, 1, 1, 1, 1};
  splitting.splits[loop].thread = MAX_THREADS;
  splitting.splits[loop].serial = maximum(2, left_of(problem, &splitting, loop));
  return !isinf(offer(proposer, &splitting));
}

void propose_reductions(Proposer *proposer) {
  const Problem *problem = proposer->problem;
  if (problem->scans && proposer->steady && offer_for_any_length(proposer)) return;
  const bool both = problem->whole.loops && problem->partial.loops;
  for (int outline = 0; outline < proposer->outline_count; outline++)
    (both ? propose_both_kinds : propose_one_kind)(proposer, proposer->outlines[outline]);
  if (proposer->thorough && !proposer->steady) vary_blocks(proposer);
}
