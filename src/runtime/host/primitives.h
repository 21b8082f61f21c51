// What CUDA gives a kernel besides its execution model, and the host's versions of the helpers that
// codegen/prelude.h writes in PTX. Like execution.h, this is text for the cpu device.

typedef struct __align__(8) {
  unsigned x, y;
}
uint2;

typedef struct __align__(16) {
  unsigned x, y, z, w;
}
uint4;

float copysignf(float, float);
double copysign(double, double);

// clang-format off
#define SW_BITS(from, to, value) (((union { from given; to taken; }){value}).taken)
// clang-format on
#define __uint_as_float(bits) SW_BITS(unsigned, float, bits)
#define __float_as_uint(value) SW_BITS(float, unsigned, value)
#define __longlong_as_double(bits) SW_BITS(long long, double, bits)
#define __double_as_longlong(value) SW_BITS(double, long long, value)

float fabsf(float);
float fminf(float, float);
double erf(double);

static inline float __saturatef(float x) { return x >= 1 ? 1 : x > 0 ? x : 0; }

// Replaces the `old` value at `to` with `formula`, atomically.
#define SW_UPDATE(type, to, formula)                                                               \
  type old, new;                                                                                   \
  __atomic_load((type *)(to), &old, __ATOMIC_RELAXED);                                             \
  do new = (formula);                                                                              \
  while (                                                                                          \
      !__atomic_compare_exchange((type *)(to), &old, &new, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))

#define SW_LAUNCH_SHARED(bytes) __shared__ __align__(16) u8 shared[bytes]
double sqrt(double);

static inline double rsqrt(double x) { return 1 / sqrt(x); }
static inline float rsqrtf(float x) { return (float)rsqrt(x); }

static inline int __float2int_rz(float x) {
  return x != x ? 0 : x >= 0x1p31f ? 0x7fffffff : x <= -0x1p31f ? -0x7fffffff - 1 : (int)x;
}

static inline float f32_from_f16(unsigned short x) {
  const unsigned rest = (x & 0x7fffu) << 13;
  const float size =
      rest >= 0x7c00u << 13 ? __uint_as_float(rest | 0x7f800000) : __uint_as_float(rest) * 0x1p112f;
  return x & 0x8000 ? -size : size;
}

static inline unsigned short f16_from_f32(float x) {
  const unsigned bits = __float_as_uint(x), sign = bits >> 16 & 0x8000, rest = bits & 0x7fffffff;
  if (rest > 0x7f800000) return 0x7fff;
  if (rest >= 0x47800000) return sign | 0x7c00;
  // Adding a half rounds to the spacing of the subnormals.
  if (rest < 0x38800000) return sign | (__float_as_uint(fabsf(x) + 0.5f) - 0x3f000000);
  return sign | (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
}
