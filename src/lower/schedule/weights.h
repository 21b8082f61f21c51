// What the cost model counts, and what each count costs.
#ifndef LOWER_SCHEDULE_WEIGHTS_H
#define LOWER_SCHEDULE_WEIGHTS_H

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, MISSES, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times. They are stated for an H100, and
// `slowness` scales them to another card.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.121)                                                                       \
  X(WRITTEN_BYTES, DRAM, 0.332)                                                                    \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 12.5) /* that a block writes only in part */                      \
  X(DIRECT_READ_LINES, DRAM, 0.526)                                                                \
  X(FORGOTTEN_BYTES, DRAM, 0.361)        /* read again by a later pass, once L2 has lost them */   \
  X(PARTIAL_BYTES, DRAM, 0.711)          /* of partial results */                                  \
  X(NARROW_BYTES, DRAM, 0.0479)          /* moved less than 8 at a time */                         \
  X(DISTANT_LINES, DRAM, 16.3)           /* counted again whenever L2 cannot still have them */    \
  X(PREFETCHED_LINES, DRAM, 3.15)        /* the same, for a tile */                                \
  X(EVICTED_PARTIAL_SECTORS, DRAM, 21.4) /* left unfinished for longer than L2 can wait */         \
  X(LATE_PARTIAL_SECTORS, DRAM, 9.55)    /* or for nearly that long */                             \
  X(COLD_BYTES, DRAM, 0.303)             /* that a later kernel could have found in L2 */          \
  X(READ_SECTORS, L2_CACHE, 0.0347)                                                                \
  X(WRITTEN_SECTORS, L2_CACHE, 0.225)                                                              \
  X(PARTIAL_SECTORS, L2_CACHE, 3.77)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 5.76)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.347) /* that several instructions of a block ask for */            \
  X(REREAD_BYTES, L2_CACHE, 0.00437) /* by later passes over a row */                              \
  X(READ_REQUESTS, L2_CACHE, 5.04)   /* one for each line of each instruction */                   \
  X(SPLIT_REQUESTS, L2_CACHE, 2.46)  /* more, by copies that bypass L1 */                          \
  X(PASSING_BYTES, L2_CACHE, 0.0595) /* to and from DRAM */                                        \
  X(READ_LINES, L1_CACHE, 0.0523)                                                                  \
  X(TILE_LINES, L1_CACHE, 3.02)                                                                    \
  X(SHARED_PASSES, L1_CACHE, 2.6) /* through the banks */                                          \
  X(UNJOINED_PASSES, L1_CACHE, 1.03)                                                               \
  X(DIRECT_MOVES, L1_CACHE, 0.177)                                                                 \
  X(TILE_COPIES, L1_CACHE, 13.2)                                                                   \
  X(CACHED_REQUESTS, L1_CACHE, 0.0274)                                                             \
  X(ARITHMETIC, ISSUE, 0.66)                                                                       \
  X(ADDRESSING, ISSUE, 0.391)                                                                      \
  X(TILE_MOVES, ISSUE, 1.69)                                                                       \
  X(EDGES, ISSUE, 0.815) /* the ragged ends of stored rows */                                      \
  X(REPEATED_ARITHMETIC, ISSUE, 0.705)                                                             \
  X(WARPS, ISSUE, 53.3)                                                                            \
  X(GUARDS, ISSUE, 4.43)                                                                           \
  X(COMBINING, ISSUE, 0.633)                                                                       \
  X(ROUND_TRIPS, LATENCY, 76100)                                                                   \
  X(BARRIERS, LATENCY, 68300)                                                                      \
  X(CLUSTER_BARRIERS, LATENCY, 300000)                                                             \
  X(BLOCKS, LATENCY, 781)                                                                          \
  X(DRAINS, LATENCY, 196000) /* of a tile to memory */                                             \
  X(SHUFFLES, LATENCY, 5530)                                                                       \
  X(TURN_TRIPS, LATENCY, 321000) /* round trips in later turns of a serial loop */                 \
  X(OWN_BYTES, LATENCY, 6.46)    /* these three are what each block waits for */                   \
  X(OWN_PASSES, LATENCY, 561)                                                                      \
  X(OWN_INSTRUCTIONS, LATENCY, 158)                                                                \
  X(WAITING_MISSES, MISSES, 657000) /* over the lines that L1 has room for */                      \
  X(SMALL_BLOCKS, FRICTION, 0.0249)                                                                \
  X(UNROLL, FRICTION, 0.00672)                                                                     \
  X(SMALL_L1, FRICTION, 0.0172)                                                                    \
  X(LAST_ROUND, FRICTION, 0.162)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.0536)                                                                \
  X(IDLE_WARPS, FRICTION, 0.0219)                                                                  \
  X(PADDING, FRICTION, 0.243)                                                                      \
  X(TURNS, FRICTION, 0.0241)                                                                       \
  X(UNEVEN_BLOCKS, FRICTION, 0.0736) /* among the multiprocessors */                               \
  X(GROUPED_BLOCKS, FRICTION, 0.0256)                                                              \
  X(LARGE_TILES, FRICTION, 0.0727)                                                                 \
  X(SCAN_TURNS, FRICTION, 0.0548)                                                                  \
  X(SCATTERED_UNROLL, FRICTION, 0.22)                                                              \
  X(HELD_REGISTERS, FRICTION, 0.00271) /* by loads in flight */                                    \
  X(SCATTERED_WRITES, FRICTION, 0.128) /* far apart at the same time */                            \
  X(CLUSTERS, FRICTION, 0.01)                                                                      \
  X(PART_ROUND, FRICTION, 0.033)                                                                   \
  X(THIN_TURNS, FRICTION, 0.0965)                                                                  \
  X(UNEVEN_WARPS, FRICTION, 0.0378)                                                                \
  X(RESIDENT_TILES, FRICTION, 0.00789)                                                             \
  X(SPARE_SECTORS, FRICTION, 0.0313) /* that several blocks read */

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0123;

#endif
