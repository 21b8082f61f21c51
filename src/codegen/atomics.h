SW_DEVICE void atomic_add_u32(void *to, u32 x) {
#ifdef __CUDACC__
  asm volatile("red.global.add.u32 [%0], %1;" ::"l"(to), "r"(x) : "memory");
#else
  SW_UPDATE(u32, to, old + x);
#endif
}

SW_DEVICE void atomic_add_u64(void *to, u64 x) {
#ifdef __CUDACC__
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(to), "l"(x) : "memory");
#else
  SW_UPDATE(u64, to, old + x);
#endif
}

SW_DEVICE void atomic_add_f32(void *to, f32 x) {
#ifdef __CUDACC__
  asm volatile("red.global.add.f32 [%0], %1;" ::"l"(to), "f"(x) : "memory");
#else
  SW_UPDATE(f32, to, old + x);
#endif
}

SW_DEVICE void atomic_add_f64(void *to, f64 x) {
#ifdef __CUDACC__
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(to), "d"(x) : "memory");
#else
  SW_UPDATE(f64, to, old + x);
#endif
}

SW_DEVICE void atomic_maximum_u32(void *to, u32 x) {
#ifdef __CUDACC__
  asm volatile("red.global.max.u32 [%0], %1;" ::"l"(to), "r"(x) : "memory");
#else
  SW_UPDATE(u32, to, old > x ? old : x);
#endif
}

SW_DEVICE void atomic_maximum_u64(void *to, u64 x) {
#ifdef __CUDACC__
  asm volatile("red.global.max.u64 [%0], %1;" ::"l"(to), "l"(x) : "memory");
#else
  SW_UPDATE(u64, to, old > x ? old : x);
#endif
}

SW_DEVICE void atomic_add_f32x2(f32 *to, const void *from) {
  const u32 *const words = (const u32 *)from;
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(to), "r"(words[0]), "r"(words[1])
               : "memory");
#else
  atomic_add_f32(to, __uint_as_float(words[0])), atomic_add_f32(to + 1, __uint_as_float(words[1]));
#endif
}

SW_DEVICE void atomic_add_f32x4(f32 *to, const void *from) {
  const u32 *const words = (const u32 *)from;
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]),
               "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
#else
  atomic_add_f32x2(to, words), atomic_add_f32x2(to + 2, words + 2);
#endif
}
