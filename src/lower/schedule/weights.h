// What the cost model counts, and what each count costs.
#ifndef LOWER_SCHEDULE_WEIGHTS_H
#define LOWER_SCHEDULE_WEIGHTS_H

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times. They are for an H100, and
// `slowness` scales them to another card.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.219)                                                                       \
  X(WRITTEN_BYTES, DRAM, 0.275)                                                                    \
  X(BLOCK_READ_RUNS, DRAM, 3.95)                                                                   \
  X(BLOCK_WRITTEN_RUNS, DRAM, 2.38)                                                                \
  X(BURST_READ_RUNS, DRAM, 0.447)                                                                  \
  X(BURST_WRITTEN_RUNS, DRAM, 9.25)                                                                \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 13.7)                                                             \
  X(READ_SECTORS, L2_CACHE, 2.6)                                                                   \
  X(WRITTEN_SECTORS, L2_CACHE, 1.78)                                                               \
  X(PARTIAL_SECTORS, L2_CACHE, 2.69)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 10.5)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.143)                                                               \
  X(READ_LINES, L1_CACHE, 1.34)                                                                    \
  X(TILE_LINES, L1_CACHE, 4.96)                                                                    \
  X(SHARED_PASSES, L1_CACHE, 2.36)                                                                 \
  X(ARITHMETIC, ISSUE, 0.546)                                                                      \
  X(ADDRESSING, ISSUE, 0.722)                                                                      \
  X(TILE_MOVES, ISSUE, 0.905)                                                                      \
  X(EDGES, ISSUE, 0.665)                                                                           \
  X(ROUND_TRIPS, LATENCY, 374000)                                                                  \
  X(BARRIERS, LATENCY, 78200)                                                                      \
  X(THREAD_INSTRUCTIONS, LATENCY, 2090)                                                            \
  X(BLOCKS, LATENCY, 604)                                                                          \
  X(DRAINS, LATENCY, 474000)                                                                       \
  X(DIRECT_WRITTEN_BYTES, DRAM, 0.00632)                                                           \
  X(DIRECT_READ_LINES, DRAM, 1.2)                                                                  \
  X(FEW_BLOCKS, FRICTION, 0.335)                                                                   \
  X(SMALL_BLOCKS, FRICTION, 0.0941)                                                                \
  X(UNROLL, FRICTION, 0.053)                                                                       \
  X(TILE_LOADS, FRICTION, 0.0277)                                                                  \
  X(SMALL_L1, FRICTION, 0.0882)                                                                    \
  X(LAST_ROUND, FRICTION, 0.194)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.0174)                                                                \
  X(IDLE_WARPS, FRICTION, 0.0277)                                                                  \
  X(PADDING, FRICTION, 0.063)                                                                      \
  X(TILE_STORES, FRICTION, 0.00703)                                                                \
  X(FORGOTTEN_BYTES, DRAM, 0.517)                                                                  \
  X(PARTIAL_BYTES, DRAM, 0.455)                                                                    \
  X(REREAD_BYTES, L2_CACHE, 0.0339)                                                                \
  X(SHUFFLES, LATENCY, 11300)                                                                      \
  X(REPEATED_ARITHMETIC, ISSUE, 0.69)                                                              \
  X(WARPS, ISSUE, 17.8)                                                                            \
  X(GUARDS, ISSUE, 5.76)                                                                           \
  X(COMBINING, ISSUE, 1.39)                                                                        \
  X(DIRECT_MOVES, L1_CACHE, 5.05)                                                                  \
  X(NARROW_BYTES, DRAM, 0.0483)                                                                    \
  X(TURN_TRIPS, LATENCY, 81500)                                                                    \
  X(PHASES, FRICTION, 0.0694)                                                                      \
  X(TURNS, FRICTION, 0.0116)                                                                       \
  X(UNEVEN_BLOCKS, FRICTION, 0.277)                                                                \
  X(UNEVEN_ROUNDS, FRICTION, 0.0822)                                                               \
  X(GROUPED_BLOCKS, FRICTION, 0.0453)                                                              \
  X(LARGE_TILES, FRICTION, 0.222)                                                                  \
  X(THREAD_STORES, FRICTION, 0.0426)                                                               \
  X(BANK_REPLAYS, ISSUE, 0.5)                                                                      \
  X(SCAN_TURNS, FRICTION, 0.2)                                                                     \
  X(SCATTERED_UNROLL, FRICTION, 0.1)

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0102;

#endif
