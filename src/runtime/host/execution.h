// CUDA's execution model in plain C. This is not a header of the library: the cpu device puts its
// text, then primitives.h, in front of the kernels that it compiles.

#define SW_KERNEL static
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// A block's threads take turns inside one call, which would break the promise.
#define __restrict__

#ifdef SW_CHECKED
// Checked kernels run on one host thread. ASan guards plain statics, but not thread-local ones.
#define SW_PER_HOST_THREAD static
#define __shared__ static __attribute__((section("sw_shared")))

__shared__ char sw_shared_is_never_empty __attribute__((used));
extern char __start_sw_shared[] __attribute__((visibility("hidden")));
extern char __stop_sw_shared[] __attribute__((visibility("hidden")));

// So that a slot which was never written cannot pass by holding what the last block left there.
__attribute__((no_sanitize("address"))) void sw_poison_shared(void) {
  for (volatile char *byte = __start_sw_shared; byte < __stop_sw_shared; byte++) *byte = -91;
}
#else
#define SW_PER_HOST_THREAD static __thread
#define __shared__ static __thread
#endif

// Waits for the whole cluster, or else block, and returns the value of the thread `lane_mask` away.
typedef unsigned sw_exchange_function(void *team, unsigned value, int lane_mask);

SW_PER_HOST_THREAD struct sw_running {
  struct {
    unsigned x;
  } block, thread;
  sw_exchange_function *exchange;
  void *team;
} sw_running;

#define blockIdx (sw_running.block)
#define threadIdx (sw_running.thread)

static inline unsigned __shfl_xor_sync(unsigned mask, unsigned value, int lane_mask) {
  const unsigned block = blockIdx.x, thread = threadIdx.x;
  (void)mask;
  value = sw_running.exchange(sw_running.team, value, lane_mask);
  __asm__ volatile("" ::: "memory");
  blockIdx.x = block;
  threadIdx.x = thread;
  return value;
}

static inline void __syncthreads(void) { __shfl_xor_sync(~0u, 0, 0); }
static inline void wait_for_cluster(void) { __syncthreads(); }
static inline void wait_for_far_reads(void) { __syncthreads(); }

// A cluster's blocks run on one host thread, so it holds the shared memory of them all.
#define SW_CLUSTER_SHARED(blocks, bytes)                                                           \
  __shared__ __align__(16) u8 sw_cluster_shared[blocks][((bytes) + 15) / 16 * 16];                 \
  u8 *const shared = sw_cluster_shared[blockIdx.x % (blocks)]
#define in_cluster(own, block) (sw_cluster_shared[block] + ((const u8 *)(own)-shared))

// An asynchronous copy lands as late as it may: when its thread waits. Until then its destination
// holds junk, so that a kernel which forgets to wait gives wrong values here too.
enum { SW_MOST_COPIES = 1 << 14 }; // in flight; any more land at once

struct sw_copies {
  // Each thread has a list. A link is a place in `started` plus 1, and 0 ends the list.
  unsigned short latest[8][1024], count, in_flight;
  struct sw_copy {
    void *to;
    const void *from;
    unsigned short bytes, earlier;
  } started[SW_MOST_COPIES];
};

static inline struct sw_copies *sw_copies(void) {
  SW_PER_HOST_THREAD struct sw_copies copies;
  return &copies;
}

static inline unsigned short *sw_latest_copy(void) {
  return &sw_copies()->latest[blockIdx.x % 8][threadIdx.x];
}

// The types carry the alignment that a GPU demands, for the sanitiser to check.
static inline void sw_copy_vector(void *to, const void *from, int bytes) {
  struct __align__(16) sixteen {
    unsigned words[4];
  };
  if (bytes == 4) *(unsigned *)to = *(const unsigned *)from;
  if (bytes == 8) *(unsigned long long *)to = *(const unsigned long long *)from;
  if (bytes == 16) *(struct sixteen *)to = *(const struct sixteen *)from;
}

static inline void copy_async_cached(void *to, const void *from, int bytes, int wanted) {
  static const __align__(16) unsigned junk[] = {0xa5a5a5a5, 0xa5a5a5a5, 0xa5a5a5a5, 0xa5a5a5a5};
  if (!wanted) return;
  struct sw_copies *copies = sw_copies();
  if (!copies->in_flight) copies->count = 0;
  sw_copy_vector(to, copies->count < SW_MOST_COPIES ? junk : from, bytes);
  if (copies->count == SW_MOST_COPIES) return;
  copies->started[copies->count++] = (struct sw_copy){to, from, bytes, *sw_latest_copy()};
  copies->in_flight++;
  *sw_latest_copy() = copies->count;
}

static inline void copy_async(void *to, const void *from, int wanted) {
  copy_async_cached(to, from, 16, wanted);
}

static inline void wait_for_copies(void) {
  struct sw_copies *copies = sw_copies();
  for (unsigned short *link = sw_latest_copy(); *link; copies->in_flight--) {
    const struct sw_copy *copy = &copies->started[*link - 1];
    sw_copy_vector(copy->to, copy->from, copy->bytes);
    *link = copy->earlier;
  }
}

// Opens the function that runs one thread of a kernel: a HostEntry of runtime/host/grid.h.
#define SW_ENTRY(name)                                                                             \
  void sw_enter_##name(void **parameters, unsigned block, unsigned thread,                         \
                       sw_exchange_function *exchange, void *team)
#define SW_ENTER (sw_running = (struct sw_running){{block}, {thread}, exchange, team})
