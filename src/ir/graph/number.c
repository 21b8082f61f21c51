#include "ir/graph/number.h"

#include <math.h>
#include <string.h>

// A real narrower than f32. Its codes are given without the sign bit.
typedef struct {
  int bits, fraction_bits, bias;
  uint32_t largest;  // the greatest finite code
  uint32_t overflow; // what anything greater becomes
  uint32_t nan;
} Format;

static const Format f16 = {16, 10, 15, 0x7bff, 0x7c00, 0x7e00};
static const Format bf16 = {16, 7, 127, 0x7f7f, 0x7f80, 0x7fc0};
static const Format f8e4m3 = {8, 3, 7, 0x7e, 0x7e, 0x7f};
static const Format f8e5m2 = {8, 2, 15, 0x7b, 0x7c, 0x7f};

static inline double power_of_two(int exponent) {
  const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

static inline double decode(const Format *format, uint32_t bits) {
  const uint32_t sign = 1U << (format->bits - 1), code = bits & (sign - 1);
  const uint32_t one = 1U << format->fraction_bits, fraction = code & (one - 1);
  const int exponent = (int)(code >> format->fraction_bits);
  double size = (exponent ? one + fraction : 2 * fraction) *
                power_of_two(exponent - format->bias - format->fraction_bits);
  if (code > format->largest) size = code == format->overflow ? INFINITY : NAN;
  return copysign(size, bits & sign ? -1 : 1);
}

// Rounds to nearest even.
static inline uint32_t encode(const Format *format, float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t sign = bits >> 31 << (format->bits - 1);
  if (isnan(value)) return sign | format->nan;

  // The value is `significand * 2^(exponent - 23)`.
  const int field = (int)(bits >> 23 & 0xff), exponent = (field ? field : 1) - 127;
  const uint32_t significand = (bits & 0x7fffff) | (field ? 0x800000 : 0);
  const int above_least = exponent - (1 - format->bias);
  const int dropped = 23 - format->fraction_bits - (above_least < 0 ? above_least : 0);
  if (dropped > 24) return sign;
  const uint32_t odd = significand >> dropped & 1;
  const uint32_t kept = (significand + (1U << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading bit, and any carry out of the fraction, count in the exponent field.
  const uint32_t code =
      kept + (above_least > 0 ? (uint32_t)above_least << format->fraction_bits : 0);
  return sign | (code > format->largest ? format->overflow : code);
}

typedef union {
  uint8_t u8;
  int8_t i8;
  uint16_t u16;
  int16_t i16;
  uint32_t u32;
  int32_t i32;
  int64_t i64;
  float f32;
  double f64;
} Bits;

#define LOAD(member) (memcpy(&bits.member, address, sizeof bits.member), bits.member)
#define STORE(member, value) (bits.member = (value), memcpy(address, &bits, sizeof bits.member))

Number number_load(sw_dtype dtype, const void *address) {
  Bits bits;
  switch (dtype) {
  case SW_BOOL: return (Number){.integer = LOAD(u8) != 0};
  case SW_U8: return (Number){.integer = LOAD(u8)};
  case SW_I8: return (Number){.integer = LOAD(i8)};
  case SW_I16: return (Number){.integer = LOAD(i16)};
  case SW_U16: return (Number){.integer = LOAD(u16)};
  case SW_I32: return (Number){.integer = LOAD(i32)};
  case SW_U32: return (Number){.integer = LOAD(u32)};
  case SW_U64:
  case SW_I64: return (Number){.integer = LOAD(i64)};
  case SW_F16: return (Number){.real = decode(&f16, LOAD(u16))};
  case SW_BF16: return (Number){.real = decode(&bf16, LOAD(u16))};
  case SW_F8E4M3: return (Number){.real = decode(&f8e4m3, LOAD(u8))};
  case SW_F8E5M2: return (Number){.real = decode(&f8e5m2, LOAD(u8))};
  case SW_F32: return (Number){.real = LOAD(f32)};
  default: return (Number){.real = LOAD(f64)};
  }
}

void number_store(sw_dtype dtype, void *address, Number number) {
  Bits bits;
  switch (dtype) {
  case SW_BOOL: STORE(u8, number.integer != 0); break;
  case SW_U8:
  case SW_I8: STORE(u8, (uint8_t)number.integer); break;
  case SW_U16:
  case SW_I16: STORE(i16, (int16_t)number.integer); break;
  case SW_U32:
  case SW_I32: STORE(i32, (int32_t)number.integer); break;
  case SW_U64:
  case SW_I64: STORE(i64, number.integer); break;
  case SW_F16: STORE(u16, (uint16_t)encode(&f16, (float)number.real)); break;
  case SW_BF16: STORE(u16, (uint16_t)encode(&bf16, (float)number.real)); break;
  case SW_F8E4M3: STORE(u8, (uint8_t)encode(&f8e4m3, (float)number.real)); break;
  case SW_F8E5M2: STORE(u8, (uint8_t)encode(&f8e5m2, (float)number.real)); break;
  case SW_F32: STORE(f32, (float)number.real); break;
  default: STORE(f64, number.real); break;
  }
}

static int64_t saturate(sw_dtype to, double real) {
  if (to == SW_BOOL) return real != 0;
  if (isnan(real)) return 0;
  if (real <= (double)dtype_lowest(to)) return dtype_lowest(to);
  if (to == SW_U64) return (int64_t)(real >= 0x1p64 ? UINT64_MAX : (uint64_t)real);
  return real >= (double)dtype_highest(to) ? dtype_highest(to) : (int64_t)real;
}

// An integer goes straight to f32: by way of f64 it would be rounded twice.
static double nearest_real(sw_dtype to, sw_dtype from, int64_t integer) {
  if (from == SW_U64)
    return to == SW_F64 ? (double)(uint64_t)integer : (double)(float)(uint64_t)integer;
  return to == SW_F64 ? (double)integer : (double)(float)integer;
}

Number number_cast(sw_dtype to, sw_dtype from, Number number) {
  if (to == from) return number;
  const bool real = dtype_is_real(from);
  if (real && !dtype_is_real(to)) return (Number){.integer = saturate(to, number.real)};
  if (!real && dtype_is_real(to)) number.real = nearest_real(to, from, number.integer);
  Bits bits;
  number_store(to, &bits, number);
  return number_load(to, &bits);
}

Number number_extreme(sw_dtype dtype, bool greatest) {
  if (dtype == SW_BOOL) return (Number){greatest};
  return number_cast(dtype, SW_F64, (Number){.real = greatest ? INFINITY : -INFINITY});
}
