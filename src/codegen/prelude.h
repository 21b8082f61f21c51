#ifdef __CUDACC__
#define SW_KERNEL extern "C" __global__
#define SW_LAUNCH_SHARED(bytes) extern __shared__ __align__(16) u8 shared[]
#define SW_CLUSTER_SHARED(blocks, bytes) SW_LAUNCH_SHARED(bytes)
#define SW_DEVICE_CALLED static __device__ __noinline__
#else
#define SW_DEVICE_CALLED static
#endif
#define SW_DEVICE static __device__ __forceinline__
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8, f8e4m3, f8e5m2;
typedef unsigned short u16, f16, bf16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef struct __align__(16) {
  f32 count, mean, squares;
}
moments;
typedef struct __align__(8) {
  f32 greatest, sum;
}
exponentials;
typedef struct {
  u32 words[4];
} fetched;

#ifdef __CUDACC__
SW_DEVICE f32 f32_from_f16(f16 x) {
  f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));
  return result;
}
#endif

#ifdef __CUDACC__
SW_DEVICE f16 f16_from_f32(f32 x) {
  f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
  return result;
}
#endif

SW_DEVICE f32 f32_from_bf16(bf16 x) {
#ifdef __CUDACC__
  f32 result; // unlike a shift, this merges with get16 into one instruction
  asm("mov.b32 %0, {%1, %2};" : "=f"(result) : "h"((u16)0), "h"(x));
  return result;
#else
  return __uint_as_float((u32)x << 16);
#endif
}

SW_DEVICE bf16 bf16_from_f32(f32 x) {
#if __CUDA_ARCH__ >= 800
  u32 pair; // converting a pair is the faster instruction
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0f), "f"(x));
  return (bf16)pair;
#else
  const u32 bits = __float_as_uint(x);
  return x != x ? 0x7fff : (bf16)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
}

SW_DEVICE f32 f32_from_f8e4m3(f8e4m3 x) {
  if ((x & 0x7f) == 0x7f) return __uint_as_float(0x7fffffff);
  return f32_from_f16((f16)((x & 0x80) << 8 | (x & 0x7f) << 7)) * 256.0f;
}

SW_DEVICE f8e4m3 f8e4m3_from_f32(f32 x) {
#if __CUDA_ARCH__ >= 890
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x));
  return (f8e4m3)pair;
#else
  const u32 sign = __float_as_uint(x) >> 24 & 0x80, rest = __float_as_uint(fabsf(x));
  if (!(fabsf(x) < 448.0f)) return (f8e4m3)(sign | (x != x ? 0x7f : 0x7e));
  if (rest < 0x3c800000) return (f8e4m3)(sign | (__float_as_uint(fabsf(x) + 16384.0f) & 0xf));
  return (f8e4m3)(sign | (rest - 0x3c000000 + 0x7ffff + (rest >> 20 & 1)) >> 20);
#endif
}

SW_DEVICE f32 f32_from_f8e5m2(f8e5m2 x) { return f32_from_f16((f16)(x << 8)); }

SW_DEVICE f8e5m2 f8e5m2_from_f32(f32 x) {
  const u32 sign = __float_as_uint(x) >> 24 & 0x80, rest = __float_as_uint(fabsf(x));
  if (rest >= 0x47800000) return (f8e5m2)(sign | (x != x ? 0x7f : 0x7c));
  if (rest < 0x38800000) return (f8e5m2)(sign | (__float_as_uint(fabsf(x) + 128.0f) & 0x7));
  return (f8e5m2)(sign | (rest - 0x38000000 + 0xfffff + (rest >> 21 & 1)) >> 21);
}

// Takes no instruction, but the optimiser learns nothing of the result from how it was made.
SW_DEVICE i32 opaque(i32 x) {
#ifdef __CUDACC__
  asm("" : "+r"(x));
#endif
  return x;
}

SW_DEVICE i32 min_i32(i32 a, i32 b) { return a < b ? a : b; }

SW_DEVICE i32 max_i32(i32 a, i32 b) { return a > b ? a : b; }

SW_DEVICE i64 min_i64(i64 a, i64 b) { return a < b ? a : b; }

SW_DEVICE i64 max_i64(i64 a, i64 b) { return a > b ? a : b; }

SW_DEVICE i32 saturate_f32(f32 x, i32 low, i32 high) {
  return min_i32(max_i32(__float2int_rz(x), low), high);
}

SW_DEVICE u8 u8_from_f32(f32 x) {
#ifdef __CUDACC__
  u32 result;
  asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(result) : "f"(x));
  return (u8)result;
#else
  return x >= 255 ? 255 : x > 0 ? (u8)x : 0;
#endif
}

// Most GPUs are slow at f64, so this does not go through it.
SW_DEVICE i64 i64_from_f32(f32 x) {
  const i64 high = 0x7fffffffffffffffll;
  return x != x ? 0 : x <= -(f32)high ? -high - 1 : x >= (f32)high ? high : (i64)x;
}

SW_DEVICE i64 saturate_f64(f64 x, i64 low, i64 high) {
  return x != x ? 0 : x <= (f64)low ? low : x >= (f64)high ? high : (i64)x;
}

SW_DEVICE u64 u64_from_f64(f64 x) { return x >= 0x1p64 ? ~0ull : x > 0 ? (u64)x : 0; }

SW_DEVICE f32 minimum_f32(f32 a, f32 b) {
#if __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a < b || a != a ? a : b;
#endif
}

SW_DEVICE f32 maximum_f32(f32 a, f32 b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || a != a ? a : b;
#endif
}

// Within 1 ulp, and 0 where the result would be subnormal.
SW_DEVICE f32 near_reciprocal(f32 x) {
#ifdef __CUDACC__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

// Within 2 ulp, and 0 where the result would be subnormal.
SW_DEVICE f32 near_exp2(f32 x) {
#ifdef __CUDACC__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2f(x);
#endif
}

SW_DEVICE u32 shuffle32(u32 x, int apart) { return __shfl_xor_sync(~0u, x, apart); }

SW_DEVICE u64 shuffle64(u64 x, int apart) {
  const u64 low = shuffle32((u32)x, apart);
  return low | (u64)shuffle32((u32)(x >> 32), apart) << 32;
}

// Registers hold vectors as 32-bit words. `at` counts elements, and is a constant once unrolled.
SW_DEVICE u8 get8(const u32 *words, int at) { return (u8)(words[at / 4] >> at % 4 * 8); }

// Told of a word's halves, the assembler converts or adds both with one instruction.
SW_DEVICE u16 get16(const u32 *words, int at) {
#ifdef __CUDACC__
  u16 low, high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(words[at / 2]));
  return at % 2 ? high : low;
#else
  return (u16)(words[at / 2] >> at % 2 * 16);
#endif
}

SW_DEVICE u32 get32(const u32 *words, int at) { return words[at]; }

SW_DEVICE u64 get64(const u32 *words, int at) {
  return words[2 * at] | (u64)words[2 * at + 1] << 32;
}

SW_DEVICE void put8(u32 *words, int at, u8 x) {
  words[at / 4] = (words[at / 4] & ~(0xffu << at % 4 * 8)) | (u32)x << at % 4 * 8;
}

SW_DEVICE void put16(u32 *words, int at, u16 x) {
  const u16 low = at % 2 ? (u16)words[at / 2] : x, high = at % 2 ? x : (u16)(words[at / 2] >> 16);
#ifdef __CUDACC__
  asm("mov.b32 %0, {%1, %2};" : "=r"(words[at / 2]) : "h"(low), "h"(high));
#else
  words[at / 2] = low | (u32)high << 16;
#endif
}

SW_DEVICE void put32(u32 *words, int at, u32 x) { words[at] = x; }

SW_DEVICE void put64(u32 *words, int at, u64 x) {
  words[2 * at] = (u32)x, words[2 * at + 1] = (u32)(x >> 32);
}

SW_DEVICE void load4(void *words, const void *from) { *(u32 *)words = *(const u32 *)from; }

SW_DEVICE void load8(void *to, const void *from) {
  const uint2 vector = *(const uint2 *)from;
  u32 *const words = (u32 *)to;
  words[0] = vector.x, words[1] = vector.y;
}

SW_DEVICE void load16(void *to, const void *from) {
  const uint4 vector = *(const uint4 *)from;
  u32 *const words = (u32 *)to;
  words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
}

SW_DEVICE fetched fetch4(const void *from) {
  fetched vector = {{0}};
  load4(vector.words, from);
  return vector;
}

// The empty asm keeps the compiler from loading only the word that one point wants.
SW_DEVICE fetched fetch8(const void *from) {
  fetched vector = {{0}};
  load8(vector.words, from);
#ifdef __CUDACC__
  asm("" : "+r"(vector.words[0]), "+r"(vector.words[1]));
#endif
  return vector;
}

SW_DEVICE fetched fetch16(const void *from) {
  fetched vector = {{0}};
  load16(vector.words, from);
#ifdef __CUDACC__
  asm(""
      : "+r"(vector.words[0]), "+r"(vector.words[1]), "+r"(vector.words[2]), "+r"(vector.words[3]));
#endif
  return vector;
}

SW_DEVICE void store4(void *to, const void *words) { *(u32 *)to = *(const u32 *)words; }

SW_DEVICE void store8(void *to, const void *from) {
  const u32 *const words = (const u32 *)from;
  const uint2 vector = {words[0], words[1]};
  *(uint2 *)to = vector;
}

SW_DEVICE void store16(void *to, const void *from) {
  const u32 *const words = (const u32 *)from;
  const uint4 vector = {words[0], words[1], words[2], words[3]};
  *(uint4 *)to = vector;
}

SW_DEVICE void copy4(void *to, const void *from) { *(u32 *)to = *(const u32 *)from; }

SW_DEVICE void copy8(void *to, const void *from) { *(uint2 *)to = *(const uint2 *)from; }

SW_DEVICE void copy16(void *to, const void *from) { *(uint4 *)to = *(const uint4 *)from; }

// Then lets the next kernel's blocks take their places, and wait here in their turn.
SW_DEVICE void wait_for_earlier_kernels(void) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#ifdef __CUDACC__
// Starts a copy of 16 bytes to shared memory. It takes no registers, and no branch.
SW_DEVICE void copy_async(void *to, const void *from, int wanted) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0;"
               "  @p cp.async.cg.shared.global.L2::128B [%1], [%2], 16; }" ::"r"(wanted),
               "r"((u32)__cvta_generic_to_shared(to)), "l"(from));
#else
  if (wanted) copy16(to, from);
#endif
}
#endif

#ifdef __CUDACC__
// The same through L1, for 4, 8 or 16 bytes.
SW_DEVICE void copy_async_cached(void *to, const void *from, int bytes, int wanted) {
#if __CUDA_ARCH__ >= 800
#define SW_COPY(size)                                                                              \
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0;"                                             \
               "  @p cp.async.ca.shared.global.L2::128B [%1], [%2], " #size "; }" ::"r"(wanted),   \
               "r"((u32)__cvta_generic_to_shared(to)), "l"(from))
#else
#define SW_COPY(size)                                                                              \
  if (wanted) memcpy(to, from, size)
#endif
  if (bytes == 4) SW_COPY(4);
  if (bytes == 8) SW_COPY(8);
  if (bytes == 16) SW_COPY(16);
}
#endif

#ifdef __CUDACC__
SW_DEVICE void wait_for_copies(void) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
#endif

#ifdef __CUDACC__
// The full barrier, which waits for every access in flight.
SW_DEVICE void wait_for_far_reads(void) {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}
#endif

#ifdef __CUDACC__
// It orders only a block's accesses to its own shared memory, and is the faster for that.
SW_DEVICE void wait_for_cluster(void) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;"
               "barrier.cluster.arrive.relaxed; barrier.cluster.wait.acquire;" ::
                   : "memory");
#else
  wait_for_far_reads();
#endif
}
#endif

#ifdef __CUDACC__
// The same place in the shared memory of one of the cluster's blocks.
SW_DEVICE const void *in_cluster(const void *own, int block) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(block));
  return own;
}
#endif
