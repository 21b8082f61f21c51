// What the cost model counts, and what each count costs.
#ifndef LOWER_SCHEDULE_WEIGHTS_H
#define LOWER_SCHEDULE_WEIGHTS_H

typedef enum { DRAM, L2_CACHE, L1_CACHE, ISSUE, LATENCY, MISSES, FRICTION, RESOURCES } Resource;

// X(NAME, resource, weight). A weight is picoseconds each or, for friction, a share of the whole
// time. bench/fit.py fits the weights to measured times. They are for an H100, and
// `slowness` scales them to another card.
#define FEATURES(X)                                                                                \
  X(READ_BYTES, DRAM, 0.15)                                                                        \
  X(WRITTEN_BYTES, DRAM, 0.333)                                                                    \
  X(BLOCK_PARTIAL_SECTORS, DRAM, 11.6) /* that a block writes only in part */                      \
  X(DIRECT_READ_LINES, DRAM, 0.348)                                                                \
  X(FORGOTTEN_BYTES, DRAM, 0.338)        /* read again by a later pass, once L2 has lost them */   \
  X(PARTIAL_BYTES, DRAM, 0.716)          /* of partial results */                                  \
  X(NARROW_BYTES, DRAM, 0.065)           /* moved less than 8 at a time */                         \
  X(DISTANT_LINES, DRAM, 12.6)           /* counted again whenever L2 cannot still have them */    \
  X(PREFETCHED_LINES, DRAM, 4.12)        /* the same, for a tile */                                \
  X(EVICTED_PARTIAL_SECTORS, DRAM, 37.4) /* left unfinished for longer than L2 can wait */         \
  X(LATE_PARTIAL_SECTORS, DRAM, 11.4)    /* or for nearly that long */                             \
  X(COLD_BYTES, DRAM, 0.334)             /* that a later kernel could have found in L2 */          \
  X(READ_SECTORS, L2_CACHE, 0.036)                                                                 \
  X(WRITTEN_SECTORS, L2_CACHE, 0.213)                                                              \
  X(PARTIAL_SECTORS, L2_CACHE, 4.64)                                                               \
  X(WRITTEN_LINES, L2_CACHE, 5.92)                                                                 \
  X(REREAD_SECTORS, L2_CACHE, 0.526) /* that several instructions of a block ask for */            \
  X(REREAD_BYTES, L2_CACHE, 0.00432) /* by later passes over a row */                              \
  X(READ_REQUESTS, L2_CACHE, 5.99)   /* one for each line of each instruction */                   \
  X(SPLIT_REQUESTS, L2_CACHE, 2.55)  /* more, by copies that bypass L1 */                          \
  X(PASSING_BYTES, L2_CACHE, 0.0273) /* to and from DRAM */                                        \
  X(READ_LINES, L1_CACHE, 0.0529)                                                                  \
  X(TILE_LINES, L1_CACHE, 2.52)                                                                    \
  X(SHARED_PASSES, L1_CACHE, 3.09) /* through the banks */                                         \
  X(DIRECT_MOVES, L1_CACHE, 0.182)                                                                 \
  X(TILE_COPIES, L1_CACHE, 17.3)                                                                   \
  X(CACHED_REQUESTS, L1_CACHE, 0.0274)                                                             \
  X(ARITHMETIC, ISSUE, 0.689)                                                                      \
  X(ADDRESSING, ISSUE, 0.395)                                                                      \
  X(TILE_MOVES, ISSUE, 1.33)                                                                       \
  X(EDGES, ISSUE, 0.9) /* the ragged ends of stored rows */                                        \
  X(REPEATED_ARITHMETIC, ISSUE, 0.681)                                                             \
  X(WARPS, ISSUE, 41)                                                                              \
  X(GUARDS, ISSUE, 4.67)                                                                           \
  X(COMBINING, ISSUE, 0.591)                                                                       \
  X(ROUND_TRIPS, LATENCY, 39300)                                                                   \
  X(BARRIERS, LATENCY, 100000)                                                                     \
  X(BLOCKS, LATENCY, 823)                                                                          \
  X(DRAINS, LATENCY, 416000) /* of a tile to memory */                                             \
  X(SHUFFLES, LATENCY, 7060)                                                                       \
  X(TURN_TRIPS, LATENCY, 371000) /* round trips in later turns of a serial loop */                 \
  X(OWN_BYTES, LATENCY, 7)       /* these three are what each block waits for */                   \
  X(OWN_PASSES, LATENCY, 580)                                                                      \
  X(OWN_INSTRUCTIONS, LATENCY, 137)                                                                \
  X(WAITING_MISSES, MISSES, 588000) /* over the lines that L1 has room for */                      \
  X(SMALL_BLOCKS, FRICTION, 0.0383)                                                                \
  X(UNROLL, FRICTION, 0.00728)                                                                     \
  X(SMALL_L1, FRICTION, 0.0288)                                                                    \
  X(LAST_ROUND, FRICTION, 0.237)                                                                   \
  X(LARGE_BLOCKS, FRICTION, 0.0532)                                                                \
  X(IDLE_WARPS, FRICTION, 0.0292)                                                                  \
  X(PADDING, FRICTION, 0.273)                                                                      \
  X(TURNS, FRICTION, 0.0318)                                                                       \
  X(UNEVEN_BLOCKS, FRICTION, 0.143) /* among the multiprocessors */                                \
  X(GROUPED_BLOCKS, FRICTION, 0.0161)                                                              \
  X(LARGE_TILES, FRICTION, 0.0622)                                                                 \
  X(SCAN_TURNS, FRICTION, 0.0578)                                                                  \
  X(SCATTERED_UNROLL, FRICTION, 0.189)                                                             \
  X(HELD_REGISTERS, FRICTION, 0.00274) /* by loads in flight */                                    \
  X(SCATTERED_WRITES, FRICTION, 0.16)  /* far apart at the same time */

enum {
#define X(NAME, ...) NAME,
  FEATURES(X)
#undef X
};

// The busiest resource sets the time, but none overlaps with the others perfectly.
static const double interference = 0.0146;

#endif
