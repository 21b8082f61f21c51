// Keeps a proved kernel clear of a fault in NVRTC 13.0, which it has for every GPU up to sm_90.
//
// To reach one address from another by a constant step, NVRTC takes the difference of the constants
// in their 32-bit indices. But it first rewrites `x % m` as `x - m * (x / m)`, so a constant in `x`
// is multiplied by a stride, though the index never gets that large. In
//
//   out[235296 * ((block + 8986) % 11) + 41412096 * turn]
//
// the constant is just under 2^31 in turn 0 and wraps around in turn 1. The step is then wrong by
// 2^32, and the kernel writes far outside its buffer.
#ifndef LOWER_CODE_OPAQUE_H
#define LOWER_CODE_OPAQUE_H

#include "kernel/code.h"

// If the constant in any address could wrap, marks each remainder that brings one as opaque.
void mark_opaque_remainders(Arena *arena, Code *code);

#endif
