#include "kernel/target.h"

const Target h100_target = {.name = "H100",
                            .multiprocessors = 132,
                            .threads = 2048,
                            .blocks = 32,
                            .registers = 64 << 10,
                            .shared_bytes = 228 << 10,
                            .copy_bytes_a_microsecond = 3050000,
                            .burst_bytes = 3 << 20,
                            .wave_bytes = 14 << 20,
                            .cached_bytes = 8 << 20};
