#include "ir/graph/number.h"

#include "base/vector.h"
#include "ir/read/literal.h"

#include <criterion/criterion.h>
#include <math.h>

static double decoded(sw_dtype dtype, unsigned code) {
  const uint8_t byte = (uint8_t)code;
  const uint16_t half = (uint16_t)code;
  return number_load(dtype, dtype_size(dtype) == 1 ? (const void *)&byte : &half).real;
}

static double rounded(sw_dtype dtype, double real) {
  return number_cast(dtype, SW_F64, (Number){.real = real}).real;
}

Test(number, every_narrow_real_rounds_to_nearest_even) {
  static const struct {
    sw_dtype dtype;
    unsigned one, last;
    double least, greatest, beyond;
  } formats[] = {{SW_F16, 0x3c00, 0x7bff, 0x1p-24, 65504, INFINITY},
                 {SW_BF16, 0x3f80, 0x7f7f, 0x1p-133, 0x1.fep127, INFINITY},
                 {SW_F8E4M3, 0x38, 0x7e, 0x1p-9, 448, 448},
                 {SW_F8E5M2, 0x3c, 0x7b, 0x1p-16, 57344, INFINITY}};
  for (int at = 0; at < COUNT_OF(formats); at++) {
    const sw_dtype dtype = formats[at].dtype;
    cr_expect(decoded(dtype, 1) == formats[at].least && decoded(dtype, formats[at].one) == 1 &&
              decoded(dtype, formats[at].last) == formats[at].greatest);
    cr_expect(rounded(dtype, 3.4e38) == formats[at].beyond &&
              rounded(dtype, -INFINITY) == -formats[at].beyond);
    cr_expect(isnan(rounded(dtype, NAN)) && signbit(rounded(dtype, -1e-44)));
    for (unsigned code = 0; code < formats[at].last; code++) {
      const double low = decoded(dtype, code), high = decoded(dtype, code + 1);
      const float middle = (float)((low + high) / 2);
      if (low >= high || rounded(dtype, -low) != -low ||
          rounded(dtype, middle) != (code % 2 ? high : low) ||
          rounded(dtype, nextafterf(middle, 0)) != low ||
          rounded(dtype, nextafterf(middle, INFINITY)) != high)
        cr_assert_fail("%s code %#x", dtype_name(dtype), code);
    }
  }
}

Test(number, reals_saturate_and_integers_wrap) {
  static const struct {
    sw_dtype dtype;
    double real;
    int64_t integer;
  } cases[] = {{SW_U8, -3, 0},
               {SW_U8, 255.9, 255},
               {SW_I8, -1.9, -1},
               {SW_I16, 1e9, 32767},
               {SW_I32, NAN, 0},
               {SW_I64, 0x1p63, INT64_MAX},
               {SW_I64, -INFINITY, INT64_MIN},
               {SW_BOOL, NAN, 1},
               {SW_BOOL, -0.0, 0}};
  for (int at = 0; at < COUNT_OF(cases); at++)
    cr_expect_eq(number_cast(cases[at].dtype, SW_F64, (Number){.real = cases[at].real}).integer,
                 cases[at].integer, "case %d", at);
  cr_expect_eq(number_cast(SW_I8, SW_I64, (Number){200}).integer, -56);
  cr_expect_eq(number_cast(SW_BOOL, SW_I64, (Number){256}).integer, 1);
  // By way of f64 this would become a tie, and round down.
  cr_expect_eq(number_cast(SW_F32, SW_I64, (Number){0x4000004000000001}).real, 0x1.000002p62);
}

Test(number, written_reals_read_back_exactly) {
  static const struct {
    double value;
    const char *spelling;
  } cases[] = {
      {2, "2.0"},     {0.1, "0.1"},        {-1e-6, "-1.0e-06"}, {1.0 / 3, "0.3333333333333333"},
      {-0.0, "-0.0"}, {1e300, "1.0e+300"}, {-INFINITY, "-.inf"}};
  Arena arena = {0};
  for (int at = 0; at < COUNT_OF(cases); at++) {
    Text text = {.arena = &arena};
    double back;
    literal_write_real(&text, cases[at].value);
    cr_expect_str_eq(text_string(&text), cases[at].spelling);
    cr_expect(literal_real(text_string(&text), &back) && back == cases[at].value);
  }
  arena_free(&arena);
}
