// The keys that inputs and ops take. A key has one type, whichever op it is on.
#ifndef IR_OPS_KEYS_H
#define IR_OPS_KEYS_H

#include <stdint.h>

typedef enum {
  TYPE_INTEGER,
  TYPE_INTEGERS,
  TYPE_NUMBER, // an integer or a real
  TYPE_NUMBERS,
  TYPE_FLAG,
  TYPE_DTYPE,
  TYPE_WORD,
  TYPE_VARIANTS // of a call
} KeyType;

// X(NAME, spelling, type), in the order that they are written out.
// clang-format off
#define KEYS(X)                                 \
  X(DTYPE, "dtype", DTYPE)                      \
  X(SHAPE, "shape", INTEGERS)                   \
  X(STRIDES, "strides", INTEGERS)               \
  X(OFFSET, "offset", INTEGER)                  \
  X(STORAGE, "storage", INTEGER)                \
  X(RANGE, "range", NUMBERS)                    \
  X(SCALAR, "scalar", FLAG)                     \
  X(SHIFTS, "shifts", INTEGERS)                 \
  X(REPEATS, "repeats", INTEGERS)               \
  X(DIM, "dim", INTEGER)                        \
  X(DIMS, "dims", INTEGERS)                     \
  X(KEEPDIM, "keepdim", FLAG)                   \
  X(CORRECTION, "correction", NUMBER)           \
  X(INDEX, "index", INTEGER)                    \
  X(START, "start", INTEGER)                    \
  X(END, "end", INTEGER)                        \
  X(SIZE, "size", INTEGER)                      \
  X(SIZES, "sizes", INTEGERS)                   \
  X(STEP, "step", INTEGER)                      \
  X(FORMAT, "format", WORD)                     \
  X(APPROXIMATE, "approximate", WORD)           \
  X(MIN, "min", NUMBER)                         \
  X(MAX, "max", NUMBER)                         \
  X(PAD, "pad", INTEGERS)                       \
  X(MODE, "mode", WORD)                         \
  X(VALUE, "value", NUMBER)                     \
  X(KERNEL_SIZE, "kernel_size", INTEGERS)       \
  X(STRIDE, "stride", INTEGERS)                 \
  X(PADDING, "padding", INTEGERS)               \
  X(DILATION, "dilation", INTEGERS)             \
  X(CEIL_MODE, "ceil_mode", FLAG)               \
  X(COUNT_PADDING, "count_include_pad", FLAG)   \
  X(DIVISOR, "divisor_override", INTEGER)       \
  X(FACTOR, "factor", INTEGER)                  \
  X(DIAGONAL, "diagonal", INTEGER)              \
  X(SCALE, "scale", NUMBER)                     \
  X(ZERO_POINT, "zero_point", INTEGER)          \
  X(ACCUMULATE, "accumulate", FLAG)             \
  X(ANY_ORDER, "any_order", FLAG)               \
  X(VARIANTS, "variants", VARIANTS)             \
  X(EXPECT_DTYPE, "expect.dtype", DTYPE)        \
  X(EXPECT_SHAPE, "expect.shape", INTEGERS)     \
  X(EXPECT_STRIDES, "expect.strides", INTEGERS) \
  X(EXPECT_OFFSET, "expect.offset", INTEGER)

typedef enum {
#define X(NAME, ...) KEY_##NAME,
  KEYS(X)
#undef X
  KEY_COUNT,
  KEY_NONE = KEY_COUNT
} Keyword;
// clang-format on

typedef uint64_t KeyMask;
#define KEY_BIT(key) ((KeyMask)1 << (key))
#define EXPECT_KEYS (KEY_BIT(KEY_COUNT) - KEY_BIT(KEY_EXPECT_DTYPE))
#define EXPECT_PREFIX "expect."

// The first of each is the default.
enum { FORMAT_ROW_MAJOR, FORMAT_CHANNELS_LAST };
enum { APPROXIMATE_NONE, APPROXIMATE_TANH };
enum { MODE_CONSTANT, MODE_REFLECT, MODE_REPLICATE, MODE_CIRCULAR };

const char *key_name(Keyword key);
KeyType key_type(Keyword key);
// The spellings of a TYPE_WORD key's choices, ended by NULL. NULL for any other key.
const char *const *key_words(Keyword key);

#endif
