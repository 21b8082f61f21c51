// The rounding of `power` is made good by `rest`, which a small bias keeps positive. A quarter of
// the divisor has a reciprocal that is never subnormal. It is a third as long as expf and a
// division, and near enough for a result that is rounded to 16 bits.
SW_DEVICE f32 near_silu(f32 x) {
  const f32 power = fmaf(x, -1.44269504f, -0x1p-16f);
  const f32 rest = __saturatef(fmaf(power, 1.9046542e-9f, fmaf(power, -0.693147182f, -x)));
  const f32 divisor = fmaf(near_exp2(power), fmaf(rest, 0.25f, 0.25f), 0.25f);
  return x * (0.25f * near_reciprocal(divisor));
}

SW_DEVICE f16 add_f16(f16 a, f16 b) {
#ifdef __CUDACC__
  asm("add.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return f16_from_f32(f32_from_f16(a) + f32_from_f16(b));
#endif
}

SW_DEVICE f16 sub_f16(f16 a, f16 b) {
#ifdef __CUDACC__
  asm("sub.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return f16_from_f32(f32_from_f16(a) - f32_from_f16(b));
#endif
}

SW_DEVICE f16 mul_f16(f16 a, f16 b) {
#ifdef __CUDACC__
  asm("mul.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return f16_from_f32(f32_from_f16(a) * f32_from_f16(b));
#endif
}

SW_DEVICE f16 relu_f16(f16 x) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f16 %0, %0, %1;" : "+h"(x) : "h"((f16)0));
  return x;
#else
  return f16_from_f32(maximum_f32(f32_from_f16(x), 0));
#endif
}

SW_DEVICE f16 silu_f16(f16 x) { return f16_from_f32(near_silu(f32_from_f16(x))); }

SW_DEVICE bf16 add_bf16(bf16 a, bf16 b) {
#if __CUDA_ARCH__ >= 900
  asm("add.rn.bf16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return bf16_from_f32(f32_from_bf16(a) + f32_from_bf16(b));
#endif
}

SW_DEVICE bf16 sub_bf16(bf16 a, bf16 b) {
#if __CUDA_ARCH__ >= 900
  asm("sub.rn.bf16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return bf16_from_f32(f32_from_bf16(a) - f32_from_bf16(b));
#endif
}

SW_DEVICE bf16 mul_bf16(bf16 a, bf16 b) {
#if __CUDA_ARCH__ >= 900
  asm("mul.rn.bf16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return bf16_from_f32(f32_from_bf16(a) * f32_from_bf16(b));
#endif
}

SW_DEVICE bf16 relu_bf16(bf16 x) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.bf16 %0, %0, %1;" : "+h"(x) : "h"((bf16)0));
  return x;
#else
  return bf16_from_f32(maximum_f32(f32_from_bf16(x), 0));
#endif
}

SW_DEVICE bf16 silu_bf16(bf16 x) { return bf16_from_f32(near_silu(f32_from_bf16(x))); }
