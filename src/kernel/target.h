// What the choice of a schedule knows of a GPU.
#ifndef KERNEL_TARGET_H
#define KERNEL_TARGET_H

// These hold on every GPU that is supported.
enum { WARP = 32, MAX_THREADS = 1024, MAX_SHARED_BYTES = 48 << 10, VECTOR_BYTES = 16 };

typedef struct {
  const char *name;
  int multiprocessors;
  int threads, blocks, registers, shared_bytes; // that one multiprocessor holds at once
  double copy_bytes_a_microsecond;              // read and written together
  double burst_bytes;                           // about what is in flight at once
  double wave_bytes;                            // what L2 remembers of the traffic before
  double cached_bytes;                          // what stays in L2 however it is read
} Target;

extern const Target h100_target;

#endif
