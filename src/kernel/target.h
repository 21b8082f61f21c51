// What the choice of a schedule knows of a GPU.
#ifndef KERNEL_TARGET_H
#define KERNEL_TARGET_H

#include "stridewise.h"

// These hold on every GPU that is supported.
enum { WARP = 32, MAX_THREADS = 1024, VECTOR_BYTES = 16 };
// A cluster is a few blocks that run at once, and can read one another's shared memory.
enum { MAX_CLUSTER_BLOCKS = 8 };
// A kernel declares this much shared memory in its text. For more, its launch has to ask.
enum { DECLARED_SHARED_BYTES = 48 << 10, MAX_SHARED_BYTES = 227 << 10 };

typedef struct {
  int multiprocessors;
  int threads, blocks, registers, shared_bytes; // that one multiprocessor holds at once
  int block_shared_bytes;                       // that one block may ask for
  int cluster_blocks;              // that a cluster may have; 0 for a GPU without clusters
  int cache_bytes;                 // of L2
  double megahertz;                // of the multiprocessors
  double copy_bytes_a_microsecond; // read and written together
} Target;

// Memory moves on both edges of its clock, and a copy reaches nine tenths of that peak.
#define COPY_BYTES_A_MICROSECOND(kilohertz, bus_bits) (0.9 * 2 * (kilohertz) / 1e3 * (bus_bits) / 8)

// The card that the cost model is fitted to, and that stands in where no card is named. It asks
// for no clusters and no more shared memory than every GPU has, so that the kernels run on any.
extern const Target h100_target;

// A card that can be compiled for by name. Its figures are those that its driver reports, so that
// it gets the kernels that a plan on it would.
typedef struct {
  sw_target shown;
  Target target;
} Card;

const Card *card_at(int index); // NULL if out of range

#endif
