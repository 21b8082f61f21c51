// What tells apart the calls that need different plans.
//
// A key has two parts. The first is the device and each input's layout and alignment. Any plan with
// that part tells what else matters, which is the second: the offsets that as_strided makes
// absolute, how written inputs overlap others, and the outputs' alignment.
#ifndef API_PLAN_KEY_H
#define API_PLAN_KEY_H

#include "runtime/arguments.h"

// Words past the capacity are counted but not kept, and the caller then tries again with room.
typedef struct {
  int64_t *words;
  size_t count, capacity;
  size_t layout_count; // the words of the first part
} Key;

// The first part, and the second.
void key_start(Key *key, sw_device device, const sw_tensor *inputs, int count);
void key_finish(Key *key, const Signature *signature, const Arguments *arguments);

#endif
