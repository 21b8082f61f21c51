#include "ir/graph/dtype.h"

#include "base/integer.h"
#include "base/vector.h"

#include <string.h>

static const struct {
  const char *name;
  int size;
  DtypeKind kind;
  int digits;            // binary digits of magnitude that it holds exactly
  const char *spellings; // other names, each between spaces
} dtypes[KERNEL_DTYPE_COUNT] = {
    [SW_BOOL] = {"bool", 1, KIND_BOOL, 1, " bool_ boolean "},
    [SW_U8] = {"u8", 1, KIND_INTEGER, 8, " uint8 "},
    [SW_I8] = {"i8", 1, KIND_INTEGER, 7, " int8 "},
    [SW_I16] = {"i16", 2, KIND_INTEGER, 15, " int16 short "},
    [SW_I32] = {"i32", 4, KIND_INTEGER, 31, " int32 torch.int "},
    [SW_I64] = {"i64", 8, KIND_INTEGER, 63, " int64 long "},
    [SW_F16] = {"f16", 2, KIND_REAL, 11, " float16 fp16 half "},
    [SW_BF16] = {"bf16", 2, KIND_REAL, 8, " bfloat16 "},
    [SW_F32] = {"f32", 4, KIND_REAL, 24, " float32 fp32 single torch.float "},
    [SW_F64] = {"f64", 8, KIND_REAL, 53, " float64 fp64 double "},
    [SW_F8E4M3] = {"f8e4m3", 1, KIND_REAL, 4, " float8_e4m3fn f8e4m3fn f8_e4m3 fp8_e4m3 e4m3 "},
    [SW_F8E5M2] = {"f8e5m2", 1, KIND_REAL, 3, " float8_e5m2 f8_e5m2 fp8_e5m2 e5m2 "},
    [SW_U16] = {"u16", 2, KIND_INTEGER, 16, " uint16 "},
    [SW_U32] = {"u32", 4, KIND_INTEGER, 32, " uint32 "},
    [SW_U64] = {"u64", 8, KIND_INTEGER, 64, " uint64 "},
    [DTYPE_MOMENTS] = {"moments", 16, KIND_COMPOUND, 0, ""},
    [DTYPE_EXPONENTIALS] = {"exponentials", 8, KIND_COMPOUND, 0, ""},
};

const char *dtype_name(sw_dtype dtype) { return dtypes[dtype].name; }
int dtype_size(sw_dtype dtype) { return dtypes[dtype].size; }
DtypeKind dtype_kind(sw_dtype dtype) { return dtypes[dtype].kind; }
bool dtype_is_real(sw_dtype dtype) { return dtypes[dtype].kind == KIND_REAL; }
bool dtype_is_compound(sw_dtype dtype) { return dtypes[dtype].kind == KIND_COMPOUND; }

sw_dtype dtype_computing(sw_dtype dtype) {
  return dtype_is_real(dtype) && dtype != SW_F64 ? SW_F32 : dtype;
}

bool dtype_is_unsigned(sw_dtype dtype) {
  return dtype == SW_BOOL || dtypes[dtype].digits == 8 * dtypes[dtype].size;
}

sw_dtype dtype_unsigned(int size) {
  return size == 1 ? SW_U8 : size == 2 ? SW_U16 : size == 4 ? SW_U32 : SW_U64;
}

int64_t dtype_highest(sw_dtype dtype) { return INT64_MAX >> maximum(63 - dtypes[dtype].digits, 0); }

int64_t dtype_lowest(sw_dtype dtype) {
  return dtype_is_unsigned(dtype) ? 0 : -dtype_highest(dtype) - 1;
}

sw_dtype dtype_promote(sw_dtype a, sw_dtype b) {
  if (dtype_kind(a) != dtype_kind(b)) return dtype_kind(a) > dtype_kind(b) ? a : b;
  if (dtype_holds(a, b) || dtype_holds(b, a)) return dtype_holds(a, b) ? a : b;
  if (dtype_is_real(a)) return SW_F32;
  const int64_t size = maximum(dtype_size(a), dtype_size(b));
  return size == 1 ? SW_I16 : size == 2 ? SW_I32 : SW_I64;
}

bool dtype_holds(sw_dtype to, sw_dtype from) {
  if (to == from) return true;
  if (dtype_is_real(from)) return dtype_is_real(to) && dtype_size(to) > dtype_size(from);
  return dtypes[to].digits >= dtypes[from].digits &&
         (dtype_is_unsigned(from) || !dtype_is_unsigned(to));
}

static bool find_spelling(const char *word, sw_dtype *dtype) {
  const size_t length = strlen(word);
  for (int at = 0; length && at < DTYPE_COUNT; at++) {
    bool found = !strcmp(word, dtypes[at].name);
    for (const char *space = dtypes[at].spellings; space[1]; space = strchr(space + 1, ' '))
      found |= !strncmp(space + 1, word, length) && space[length + 1] == ' ';
    if (!found) continue;
    *dtype = (sw_dtype)at;
    return true;
  }
  return false;
}

bool dtype_parse(const char *text, sw_dtype *dtype) {
  static const char *const modules[] = {"", "torch.", "numpy.", "np.", "jnp.", "cupy.", "cp."};
  char word[32] = {0};
  const size_t length = strlen(text);
  if (length >= sizeof word || strchr(text, ' ')) return false;
  // Not tolower, which follows the locale.
  for (size_t at = 0; at < length; at++)
    word[at] = (char)(text[at] >= 'A' && text[at] <= 'Z' ? text[at] - 'A' + 'a' : text[at]);
  for (int at = 0; at < COUNT_OF(modules); at++) {
    const size_t skipped = strlen(modules[at]);
    if (!strncmp(word, modules[at], skipped) && find_spelling(word + skipped, dtype)) return true;
  }
  return false;
}
