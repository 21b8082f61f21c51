SW_DEVICE f64 minimum_f64(f64 a, f64 b) { return a < b || a != a ? a : b; }

SW_DEVICE f64 maximum_f64(f64 a, f64 b) { return a > b || a != a ? a : b; }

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

SW_DEVICE u64 integer_power(i64 base, i64 exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  u64 power = 1, square = (u64)base;
  for (u64 bits = (u64)exponent; bits; bits >>= 1, square *= square)
    if (bits & 1) power *= square;
  return power;
}
