#ifndef INSPECT_FORMULA_H
#define INSPECT_FORMULA_H

#include "kernel/nest.h"

// A form in words, as in "64*H_block + mod(digit1, 7)". Atoms nest, and would grow without bound if
// all were spelled out. So those more than `depth` deep go by a name, such as "index4".
const char *formula(Arena *arena, const Nest *nest, Form form, int depth);

#endif
