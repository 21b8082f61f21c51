SW_DEVICE f64 minimum_f64(f64 a, f64 b) { return a < b || a != a ? a : b; }

SW_DEVICE f64 maximum_f64(f64 a, f64 b) { return a > b || a != a ? a : b; }

// The reciprocal for shared_div_f32, or 0 for a divisor too large or small for its short road.
SW_DEVICE f32 divisor_f32(f32 b) {
  const f32 rough = fabsf(b) > 0x1p-40f && fabsf(b) < 0x1p40f ? near_reciprocal(b) : 0;
  return rough == 0 ? 0 : fmaf(rough, fmaf(-b, rough, 1), rough);
}

// It is called and not inlined, since a copy for each element would double a kernel's length.
SW_DEVICE_CALLED f32 long_div_f32(f32 a, f32 b, f32 reciprocal) {
  return a == 0 && reciprocal != 0 ? a * reciprocal : a / b;
}

// Exactly a / b, by the GPU's own method. Numbers that could underflow or overflow on the way take
// the long road.
SW_DEVICE f32 shared_div_f32(f32 a, f32 b, f32 reciprocal) {
#ifdef __CUDACC__
  const f32 first = a * reciprocal, quotient = fmaf(fmaf(-b, first, a), reciprocal, first);
  if (__builtin_expect(fabsf(quotient) > 0x1p-60f, 1)) return quotient;
#endif
  return long_div_f32(a, b, reciprocal);
}

// Exactly a / b, for a constant b. The GPU's own division has a branch to a long routine, which
// takes NVRTC a tenth of a norm's time. In f64 nothing underflows, and a quotient that is a tie in
// f32 comes out exact.
SW_DEVICE f32 wide_div_f32(f32 a, f32 b) {
  const f64 reciprocal = 1 / (f64)b, first = a * reciprocal, rest = fma(-(f64)b, first, (f64)a);
  return (f32)(rest < 0 || rest > 0 ? fma(rest, reciprocal, first) : first);
}

// Minimax polynomials: for erf(x) / x near 0, and for log2(erfc(x)) beyond.
SW_DEVICE f32 erf_f32(f32 x) {
  const f32 size = fabsf(x), square = x * x;
  f32 near = fmaf(-0.000631509814f, square, 0.00505108992f);
  near = fmaf(fmaf(near, square, -0.0268025454f), square, 0.112827174f);
  near = fmaf(fmaf(near, square, -0.376125723f), square, 0.128379166f);
  f32 far = fmaf(-0.00188083586f, size, 0.0230488498f);
  far = fmaf(fmaf(far, size, -0.133140802f), size, -0.936393201f);
  far = fmaf(fmaf(far, size, -1.61781287f), size, -0.00223795325f);
  return size < 0.85f ? fmaf(near, x, x) : copysignf(1 - near_exp2(far), x);
}

SW_DEVICE f64 erf_f64(f64 x) { return erf(x); }

// A minimax polynomial for log2 of the normal distribution's tail.
SW_DEVICE f32 gelu_f32(f32 x) {
  const f32 size = fabsf(x);
  f32 power = fmaf(fmaf(-2.83490976e-06f, size, 3.93776572e-05f), size, -0.000186180085f);
  power = fmaf(fmaf(power, size, -0.000136936724f), size, 0.00706342049f);
  power = fmaf(fmaf(power, size, -0.0524961799f), size, -0.45920819f);
  const f32 tail = near_exp2(fmaf(fmaf(power, size, -1.15110517f), size, -1));
  return x * (x < 0 ? tail : 1 - tail);
}

SW_DEVICE f64 gelu_f64(f64 x) { return 0.5 * x * (1 + erf(0.70710678118654752 * x)); }

// From the nearer end, so that the weights 0 and 1 give the ends themselves.
SW_DEVICE f32 lerp_f32(f32 a, f32 b, f32 weight) {
  const i32 near_a = fabsf(weight) < 0.5f;
  return fmaf(near_a ? weight : weight - 1, b - a, near_a ? a : b);
}

SW_DEVICE f64 lerp_f64(f64 a, f64 b, f64 weight) {
  const i32 near_a = fabs(weight) < 0.5;
  return fma(near_a ? weight : weight - 1, b - a, near_a ? a : b);
}

SW_DEVICE f32 remainder_f32(f32 a, f32 b) {
  const f32 rest = fmodf(a, b);
  return rest != 0 && (b < 0) != (rest < 0) ? rest + b : rest;
}

SW_DEVICE f64 remainder_f64(f64 a, f64 b) {
  const f64 rest = fmod(a, b);
  return rest != 0 && (b < 0) != (rest < 0) ? rest + b : rest;
}

SW_DEVICE f32 floor_divide_f32(f32 a, f32 b) {
  if (b == 0) return a / b;
  const f32 rest = fmodf(a, b), near = (a - rest) / b - (rest != 0 && (b < 0) != (rest < 0));
  return near == 0 ? copysignf(0.0f, a / b) : floorf(near) + (near - floorf(near) > 0.5f);
}

SW_DEVICE f64 floor_divide_f64(f64 a, f64 b) {
  if (b == 0) return a / b;
  const f64 rest = fmod(a, b), near = (a - rest) / b - (rest != 0 && (b < 0) != (rest < 0));
  return near == 0 ? copysign(0.0, a / b) : floor(near) + (near - floor(near) > 0.5);
}

SW_DEVICE i32 fmod_i32(i32 a, i32 b) { return b == 0 || b == -1 ? 0 : a % b; }

SW_DEVICE i64 fmod_i64(i64 a, i64 b) { return b == 0 || b == -1 ? 0 : a % b; }

SW_DEVICE i32 remainder_i32(i32 a, i32 b) {
  const i32 rest = fmod_i32(a, b);
  return rest && (a ^ b) < 0 ? rest + b : rest;
}

SW_DEVICE i64 remainder_i64(i64 a, i64 b) {
  const i64 rest = fmod_i64(a, b);
  return rest && (a ^ b) < 0 ? rest + b : rest;
}

SW_DEVICE i32 floor_divide_i32(i32 a, i32 b) {
  return b == 0 ? 0 : b == -1 ? (i32)(0 - (u32)a) : a / b - (a % b && (a ^ b) < 0);
}

SW_DEVICE i64 floor_divide_i64(i64 a, i64 b) {
  return b == 0 ? 0 : b == -1 ? (i64)(0 - (u64)a) : a / b - (a % b && (a ^ b) < 0);
}

SW_DEVICE u32 fmod_u32(u32 a, u32 b) { return b == 0 ? 0 : a % b; }

SW_DEVICE u64 fmod_u64(u64 a, u64 b) { return b == 0 ? 0 : a % b; }

SW_DEVICE u32 remainder_u32(u32 a, u32 b) { return fmod_u32(a, b); }

SW_DEVICE u64 remainder_u64(u64 a, u64 b) { return fmod_u64(a, b); }

SW_DEVICE u32 floor_divide_u32(u32 a, u32 b) { return b == 0 ? 0 : a / b; }

SW_DEVICE u64 floor_divide_u64(u64 a, u64 b) { return b == 0 ? 0 : a / b; }

SW_DEVICE u64 integer_power(i64 base, u64 exponent, int negative) {
  if (negative && base != 1 && base != -1) return 0;
  u64 power = 1, square = (u64)base;
  for (u64 bits = exponent; bits; bits >>= 1, square *= square)
    if (bits & 1) power *= square;
  return power;
}
