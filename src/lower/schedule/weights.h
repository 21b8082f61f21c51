// What the cost model counts, and what each count costs.
#ifndef LOWER_SCHEDULE_WEIGHTS_H
#define LOWER_SCHEDULE_WEIGHTS_H

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, MISSES, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times. They are stated for an H100, and
// `slowness` scales them to another card.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.152)                                                                       \
  X(WRITTEN_BYTES, DRAM, 0.331)                                                                    \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 10.4) /* that a block writes only in part */                      \
  X(DIRECT_READ_LINES, DRAM, 0.362)                                                                \
  X(FORGOTTEN_BYTES, DRAM, 0.358)        /* read again by a later pass, once L2 has lost them */   \
  X(PARTIAL_BYTES, DRAM, 0.786)          /* of partial results */                                  \
  X(NARROW_BYTES, DRAM, 0.0618)          /* moved less than 8 at a time */                         \
  X(DISTANT_LINES, DRAM, 10.8)           /* counted again whenever L2 cannot still have them */    \
  X(PREFETCHED_LINES, DRAM, 3.92)        /* the same, for a tile */                                \
  X(EVICTED_PARTIAL_SECTORS, DRAM, 27.8) /* left unfinished for longer than L2 can wait */         \
  X(LATE_PARTIAL_SECTORS, DRAM, 10.2)    /* or for nearly that long */                             \
  X(COLD_BYTES, DRAM, 0.329)             /* that a later kernel could have found in L2 */          \
  X(READ_SECTORS, L2_CACHE, 0.0351)                                                                \
  X(WRITTEN_SECTORS, L2_CACHE, 0.221)                                                              \
  X(PARTIAL_SECTORS, L2_CACHE, 3.44)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 5.82)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.295) /* that several instructions of a block ask for */            \
  X(REREAD_BYTES, L2_CACHE, 0.00426) /* by later passes over a row */                              \
  X(READ_REQUESTS, L2_CACHE, 5.74)   /* one for each line of each instruction */                   \
  X(SPLIT_REQUESTS, L2_CACHE, 2.28)  /* more, by copies that bypass L1 */                          \
  X(PASSING_BYTES, L2_CACHE, 0.0627) /* to and from DRAM */                                        \
  X(READ_LINES, L1_CACHE, 0.0525)                                                                  \
  X(TILE_LINES, L1_CACHE, 3.01)                                                                    \
  X(SHARED_PASSES, L1_CACHE, 3.12) /* through the banks */                                         \
  X(UNJOINED_PASSES, L1_CACHE, 3.12)                                                               \
  X(DIRECT_MOVES, L1_CACHE, 0.179)                                                                 \
  X(TILE_COPIES, L1_CACHE, 17.8)                                                                   \
  X(CACHED_REQUESTS, L1_CACHE, 0.0274)                                                             \
  X(ARITHMETIC, ISSUE, 0.576)                                                                      \
  X(ADDRESSING, ISSUE, 0.402)                                                                      \
  X(TILE_MOVES, ISSUE, 1.58)                                                                       \
  X(EDGES, ISSUE, 0.824) /* the ragged ends of stored rows */                                      \
  X(REPEATED_ARITHMETIC, ISSUE, 0.681)                                                             \
  X(WARPS, ISSUE, 68.1)                                                                            \
  X(GUARDS, ISSUE, 5.44)                                                                           \
  X(COMBINING, ISSUE, 0.529)                                                                       \
  X(ROUND_TRIPS, LATENCY, 95500)                                                                   \
  X(BARRIERS, LATENCY, 99000)                                                                      \
  X(CLUSTER_BARRIERS, LATENCY, 300000)                                                             \
  X(BLOCKS, LATENCY, 758)                                                                          \
  X(DRAINS, LATENCY, 383000) /* of a tile to memory */                                             \
  X(SHUFFLES, LATENCY, 7160)                                                                       \
  X(TURN_TRIPS, LATENCY, 340000) /* round trips in later turns of a serial loop */                 \
  X(OWN_BYTES, LATENCY, 7.47)    /* these three are what each block waits for */                   \
  X(OWN_PASSES, LATENCY, 608)                                                                      \
  X(OWN_INSTRUCTIONS, LATENCY, 135)                                                                \
  X(WAITING_MISSES, MISSES, 670000) /* over the lines that L1 has room for */                      \
  X(SMALL_BLOCKS, FRICTION, 0.0328)                                                                \
  X(UNROLL, FRICTION, 0.00689)                                                                     \
  X(SMALL_L1, FRICTION, 0.0226)                                                                    \
  X(LAST_ROUND, FRICTION, 0.351)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.0642)                                                                \
  X(IDLE_WARPS, FRICTION, 0.0302)                                                                  \
  X(PADDING, FRICTION, 0.293)                                                                      \
  X(TURNS, FRICTION, 0.035)                                                                        \
  X(UNEVEN_BLOCKS, FRICTION, 0.098) /* among the multiprocessors */                                \
  X(GROUPED_BLOCKS, FRICTION, 0.0186)                                                              \
  X(LARGE_TILES, FRICTION, 0.05)                                                                   \
  X(SCAN_TURNS, FRICTION, 0.0548)                                                                  \
  X(SCATTERED_UNROLL, FRICTION, 0.22)                                                              \
  X(HELD_REGISTERS, FRICTION, 0.00241) /* by loads in flight */                                    \
  X(SCATTERED_WRITES, FRICTION, 0.165) /* far apart at the same time */                            \
  X(RESIDENT_ROWS, FRICTION, 0.01)                                                                 \
  X(CLUSTERS, FRICTION, 0.01)                                                                      \
  X(PART_ROUND, FRICTION, 0.1)                                                                     \
  X(RESIDENT_TILES, FRICTION, 0.02)                                                                \
  X(SPARE_SECTORS, FRICTION, 0.035) /* that several blocks read */

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0134;

#endif
