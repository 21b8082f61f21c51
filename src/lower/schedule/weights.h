// What the cost model counts, and what each count costs.
#ifndef LOWER_SCHEDULE_WEIGHTS_H
#define LOWER_SCHEDULE_WEIGHTS_H

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, MISSES, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times. They are stated for an H100, and
// `slowness` scales them to another card.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.147)                                                                       \
  X(WRITTEN_BYTES, DRAM, 0.345)                                                                    \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 13.1) /* that a block writes only in part */                      \
  X(DIRECT_READ_LINES, DRAM, 0.392)                                                                \
  X(FORGOTTEN_BYTES, DRAM, 0.284)        /* read again by a later pass, once L2 has lost them */   \
  X(PARTIAL_BYTES, DRAM, 1.22)           /* of partial results */                                  \
  X(NARROW_BYTES, DRAM, 0.0558)          /* moved less than 8 at a time */                         \
  X(DISTANT_LINES, DRAM, 9.77)           /* counted again whenever L2 cannot still have them */    \
  X(PREFETCHED_LINES, DRAM, 3.75)        /* the same, for a tile */                                \
  X(EVICTED_PARTIAL_SECTORS, DRAM, 15.6) /* left unfinished for longer than L2 can wait */         \
  X(LATE_PARTIAL_SECTORS, DRAM, 7.41)    /* or for nearly that long */                             \
  X(COLD_BYTES, DRAM, 0.262)             /* that a later kernel could have found in L2 */          \
  X(READ_SECTORS, L2_CACHE, 0.035)                                                                 \
  X(WRITTEN_SECTORS, L2_CACHE, 0.232)                                                              \
  X(PARTIAL_SECTORS, L2_CACHE, 2.62)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 6.62)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.362) /* that several instructions of a block ask for */            \
  X(REREAD_BYTES, L2_CACHE, 0.00463) /* by later passes over a row */                              \
  X(READ_REQUESTS, L2_CACHE, 5.76)   /* one for each line of each instruction */                   \
  X(SPLIT_REQUESTS, L2_CACHE, 1.46)  /* more, by copies that bypass L1 */                          \
  X(FAR_READS, L2_CACHE, 32.6)       /* by a warp, of another block's shared memory */             \
  X(PASSING_BYTES, L2_CACHE, 0.0624) /* to and from DRAM */                                        \
  X(READ_LINES, L1_CACHE, 0.0516)                                                                  \
  X(TILE_LINES, L1_CACHE, 2.47)                                                                    \
  X(SHARED_PASSES, L1_CACHE, 3.03) /* through the banks */                                         \
  X(DIRECT_MOVES, L1_CACHE, 0.178)                                                                 \
  X(TILE_COPIES, L1_CACHE, 12.3)                                                                   \
  X(CACHED_REQUESTS, L1_CACHE, 0.0276)                                                             \
  X(ARITHMETIC, ISSUE, 0.823)                                                                      \
  X(ADDRESSING, ISSUE, 0.237)                                                                      \
  X(TILE_MOVES, ISSUE, 1.53)                                                                       \
  X(EDGES, ISSUE, 0.81) /* the ragged ends of stored rows */                                       \
  X(REPEATED_ARITHMETIC, ISSUE, 0.649)                                                             \
  X(WARPS, ISSUE, 30.5)                                                                            \
  X(GUARDS, ISSUE, 3.93)                                                                           \
  X(COMBINING, ISSUE, 0.783)                                                                       \
  X(ROUND_TRIPS, LATENCY, 72500)                                                                   \
  X(BARRIERS, LATENCY, 29300)                                                                      \
  X(CLUSTER_BARRIERS, LATENCY, 453000)                                                             \
  X(BLOCKS, LATENCY, 536)                                                                          \
  X(DRAINS, LATENCY, 200000) /* of a tile to memory */                                             \
  X(SHUFFLES, LATENCY, 3600)                                                                       \
  X(TURN_TRIPS, LATENCY, 548000) /* round trips in later turns of a serial loop */                 \
  X(OWN_BYTES, LATENCY, 7.06)    /* these three are what each block waits for */                   \
  X(OWN_PASSES, LATENCY, 970)                                                                      \
  X(OWN_INSTRUCTIONS, LATENCY, 133)                                                                \
  X(WAITING_MISSES, MISSES, 637000) /* over the lines that L1 has room for */                      \
  X(SMALL_BLOCKS, FRICTION, 0.0444)                                                                \
  X(UNROLL, FRICTION, 0.0104)                                                                      \
  X(SMALL_L1, FRICTION, 0.0132)                                                                    \
  X(LAST_ROUND, FRICTION, 0.158)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.065)                                                                 \
  X(IDLE_WARPS, FRICTION, 0.0169)                                                                  \
  X(PADDING, FRICTION, 0.202)                                                                      \
  X(TURNS, FRICTION, 0.0106)                                                                       \
  X(UNEVEN_BLOCKS, FRICTION, 0.101) /* among the multiprocessors */                                \
  X(GROUPED_BLOCKS, FRICTION, 0.0683)                                                              \
  X(LARGE_TILES, FRICTION, 0.0474)                                                                 \
  X(SCAN_TURNS, FRICTION, 0.0548)                                                                  \
  X(SCATTERED_UNROLL, FRICTION, 0.22)                                                              \
  X(HELD_REGISTERS, FRICTION, 0.00267) /* by loads in flight */                                    \
  X(SCATTERED_WRITES, FRICTION, 0.118) /* far apart at the same time */                            \
  X(CLUSTERS, FRICTION, 0.0115)        /* by their doublings */                                    \
  X(PART_ROUND, FRICTION, 0.05)        /* what the last round leaves empty */                      \
  X(THIN_TURNS, FRICTION, 0.0249)      /* that load little */                                      \
  X(UNEVEN_WARPS, FRICTION, 0.0379)    /* among a multiprocessor's four schedulers */              \
  X(CLUSTER_ROUNDS, FRICTION, 0.0901)  /* clusters with few rounds to hide their start */          \
  X(TIGHT_ROUND, FRICTION, 0.377)      /* that a few more registers would make two */              \
  X(COPIES_IN_TURNS, FRICTION, 0.0421) /* that a block waits for, turn by turn */                  \
  X(LONELY_TURNS, FRICTION, 0.125)     /* with few blocks to overlap them */                       \
  X(RESIDENT_TILES, FRICTION, 0.00396)                                                             \
  X(SPARE_SECTORS, FRICTION, 0.06) /* that several blocks read */                                  \
  X(STAGES, FRICTION, 0.06)        /* whose order is the luckiest of many guesses */

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0114;

#endif
