SW_DEVICE moments no_moments(void) {
  const moments total = {0, 0, 0};
  return total;
}

SW_DEVICE moments moments_from_f32(f32 x) {
  const moments total = {1, x, -0.0f};
  return total;
}

// An infinite term leaves no deviation defined.
SW_DEVICE f32 f32_from_moments(moments total) { return total.squares + (total.mean - total.mean); }

// Welford's update for one term, and Chan, Golub and LeVeque's for many. Nothing in either cancels,
// however far the mean is from 0.
SW_DEVICE moments add_moments(moments a, moments b) {
  const f32 count = a.count + b.count, apart = b.mean - a.mean;
  if (b.count == 1) {
    const f32 mean = fmaf(apart, near_reciprocal(count), a.mean);
    const moments total = {count, mean, fmaf(apart, b.mean - mean, a.squares + b.squares)};
    return total;
  }
  const f32 step = apart * (b.count * near_reciprocal(maximum_f32(count, 1)));
  const moments total = {count, a.mean + step, fmaf(step * a.count, apart, a.squares + b.squares)};
  return total;
}

SW_DEVICE moments shuffle_moments(moments total, int apart) {
  total.count = __uint_as_float(shuffle32(__float_as_uint(total.count), apart));
  total.mean = __uint_as_float(shuffle32(__float_as_uint(total.mean), apart));
  total.squares = __uint_as_float(shuffle32(__float_as_uint(total.squares), apart));
  return total;
}

SW_DEVICE exponentials no_exponentials(void) {
  const exponentials total = {__uint_as_float(0xff800000), 0};
  return total;
}

SW_DEVICE exponentials exponentials_from_f32(f32 x) {
  const exponentials total = {x, 1};
  return total;
}

// An infinite greatest term leaves no difference defined.
SW_DEVICE f32 f32_from_exponentials(exponentials total) {
  return total.sum + (total.greatest - total.greatest);
}

// The lesser total is scaled down to the greater. Between two masked terms, both -inf, the
// difference is NaN, which fminf drops.
SW_DEVICE exponentials add_exponentials(exponentials a, exponentials b) {
  const f32 apart = b.greatest - a.greatest;
  const f32 scale = near_exp2(fminf(-1.44269504f * fabsf(apart), 0));
  const exponentials total = {maximum_f32(a.greatest, b.greatest),
                              apart > 0 ? fmaf(a.sum, scale, b.sum) : fmaf(b.sum, scale, a.sum)};
  return total;
}

SW_DEVICE exponentials shuffle_exponentials(exponentials total, int apart) {
  total.greatest = __uint_as_float(shuffle32(__float_as_uint(total.greatest), apart));
  total.sum = __uint_as_float(shuffle32(__float_as_uint(total.sum), apart));
  return total;
}
