// What the cost model counts, and what each count costs.
#ifndef LOWER_SCHEDULE_WEIGHTS_H
#define LOWER_SCHEDULE_WEIGHTS_H

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, MISSES, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times. They are stated for an H100, and
// `slowness` scales them to another card.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.12)                                                                        \
  X(WRITTEN_BYTES, DRAM, 0.334)                                                                    \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 12.3) /* that a block writes only in part */                      \
  X(DIRECT_READ_LINES, DRAM, 0.569)                                                                \
  X(FORGOTTEN_BYTES, DRAM, 0.326)        /* read again by a later pass, once L2 has lost them */   \
  X(PARTIAL_BYTES, DRAM, 0.719)          /* of partial results */                                  \
  X(NARROW_BYTES, DRAM, 0.0416)          /* moved less than 8 at a time */                         \
  X(DISTANT_LINES, DRAM, 15.1)           /* counted again whenever L2 cannot still have them */    \
  X(PREFETCHED_LINES, DRAM, 3.56)        /* the same, for a tile */                                \
  X(EVICTED_PARTIAL_SECTORS, DRAM, 18.5) /* left unfinished for longer than L2 can wait */         \
  X(LATE_PARTIAL_SECTORS, DRAM, 9.08)    /* or for nearly that long */                             \
  X(COLD_BYTES, DRAM, 0.289)             /* that a later kernel could have found in L2 */          \
  X(READ_SECTORS, L2_CACHE, 0.0344)                                                                \
  X(WRITTEN_SECTORS, L2_CACHE, 0.226)                                                              \
  X(PARTIAL_SECTORS, L2_CACHE, 3.11)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 5.55)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.336) /* that several instructions of a block ask for */            \
  X(REREAD_BYTES, L2_CACHE, 0.00447) /* by later passes over a row */                              \
  X(READ_REQUESTS, L2_CACHE, 5.04)   /* one for each line of each instruction */                   \
  X(SPLIT_REQUESTS, L2_CACHE, 2.16)  /* more, by copies that bypass L1 */                          \
  X(FAR_READS, L2_CACHE, 27.6)       /* by a warp, of another block's shared memory */             \
  X(PASSING_BYTES, L2_CACHE, 0.0726) /* to and from DRAM */                                        \
  X(READ_LINES, L1_CACHE, 0.0522)                                                                  \
  X(TILE_LINES, L1_CACHE, 2.71)                                                                    \
  X(SHARED_PASSES, L1_CACHE, 2.85) /* through the banks */                                         \
  X(UNJOINED_PASSES, L1_CACHE, 0.787)                                                              \
  X(DIRECT_MOVES, L1_CACHE, 0.177)                                                                 \
  X(TILE_COPIES, L1_CACHE, 10.8)                                                                   \
  X(CACHED_REQUESTS, L1_CACHE, 0.0275)                                                             \
  X(ARITHMETIC, ISSUE, 0.684)                                                                      \
  X(ADDRESSING, ISSUE, 0.388)                                                                      \
  X(TILE_MOVES, ISSUE, 1.52)                                                                       \
  X(EDGES, ISSUE, 0.899) /* the ragged ends of stored rows */                                      \
  X(REPEATED_ARITHMETIC, ISSUE, 0.747)                                                             \
  X(WARPS, ISSUE, 53.7)                                                                            \
  X(GUARDS, ISSUE, 3.83)                                                                           \
  X(COMBINING, ISSUE, 0.749)                                                                       \
  X(ROUND_TRIPS, LATENCY, 83600)                                                                   \
  X(BARRIERS, LATENCY, 74000)                                                                      \
  X(CLUSTER_BARRIERS, LATENCY, 262000)                                                             \
  X(BLOCKS, LATENCY, 763)                                                                          \
  X(DRAINS, LATENCY, 160000) /* of a tile to memory */                                             \
  X(SHUFFLES, LATENCY, 4490)                                                                       \
  X(TURN_TRIPS, LATENCY, 360000) /* round trips in later turns of a serial loop */                 \
  X(OWN_BYTES, LATENCY, 5.94)    /* these three are what each block waits for */                   \
  X(OWN_PASSES, LATENCY, 631)                                                                      \
  X(OWN_INSTRUCTIONS, LATENCY, 164)                                                                \
  X(WAITING_MISSES, MISSES, 700000) /* over the lines that L1 has room for */                      \
  X(SMALL_BLOCKS, FRICTION, 0.0224)                                                                \
  X(UNROLL, FRICTION, 0.00701)                                                                     \
  X(SMALL_L1, FRICTION, 0.0161)                                                                    \
  X(LAST_ROUND, FRICTION, 0.139)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.0536)                                                                \
  X(IDLE_WARPS, FRICTION, 0.0183)                                                                  \
  X(PADDING, FRICTION, 0.217)                                                                      \
  X(TURNS, FRICTION, 0.0173)                                                                       \
  X(UNEVEN_BLOCKS, FRICTION, 0.0673) /* among the multiprocessors */                               \
  X(GROUPED_BLOCKS, FRICTION, 0.0353)                                                              \
  X(LARGE_TILES, FRICTION, 0.0687)                                                                 \
  X(SCAN_TURNS, FRICTION, 0.0548)                                                                  \
  X(SCATTERED_UNROLL, FRICTION, 0.22)                                                              \
  X(HELD_REGISTERS, FRICTION, 0.00279)  /* by loads in flight */                                   \
  X(SCATTERED_WRITES, FRICTION, 0.0975) /* far apart at the same time */                           \
  X(CLUSTERS, FRICTION, 0.0193)                                                                    \
  X(PART_ROUND, FRICTION, 0.0349)                                                                  \
  X(THIN_TURNS, FRICTION, 0.0704)                                                                  \
  X(UNEVEN_WARPS, FRICTION, 0.0331)                                                                \
  X(CLUSTER_ROUNDS, FRICTION, 0.126)                                                               \
  X(RESIDENT_TILES, FRICTION, 0.0051)                                                              \
  X(SPARE_SECTORS, FRICTION, 0.0255) /* that several blocks read */

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0143;

#endif
