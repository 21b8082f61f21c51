#include "kernel/target.h"

#include "base/vector.h"

const Target h100_target = {.multiprocessors = 132,
                            .threads = 2048,
                            .blocks = 32,
                            .registers = 64 << 10,
                            .shared_bytes = 228 << 10,
                            .block_shared_bytes = DECLARED_SHARED_BYTES,
                            .cache_bytes = 50 << 20,
                            .megahertz = 1980,
                            .copy_bytes_a_microsecond = 3050000};

#define HOPPER_CARD(name, cache, memory_kilohertz, bus_bits)                                       \
  {                                                                                                \
    {name, .architecture = 90, .multiprocessors = 132, .cache_bytes = (cache)}, {                  \
      .multiprocessors = 132, .threads = 2048, .blocks = 32, .registers = 64 << 10,                \
      .shared_bytes = 228 << 10, .block_shared_bytes = MAX_SHARED_BYTES,                           \
      .cluster_blocks = MAX_CLUSTER_BLOCKS, .cache_bytes = (cache), .megahertz = 1980,             \
      .copy_bytes_a_microsecond = COPY_BYTES_A_MICROSECOND(memory_kilohertz, bus_bits)             \
    }                                                                                              \
  }

// The SXM boards.
static const Card cards[] = {HOPPER_CARD("h100", 50 << 20, 2619000, 5120),
                             HOPPER_CARD("h200", 60 << 20, 3201000, 6016)};

const Card *card_at(int index) {
  return index >= 0 && index < COUNT_OF(cards) ? &cards[index] : NULL;
}
