// The CUDA spelling of each pointwise function, cast and number.
#include "codegen/printer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// $0 and $1 are the operands; $T is the type, or i32 for a narrower integer; $U is that one
// unsigned, in which integers wrap; $B is the type's width; $f is the suffix of a float.
static const struct {
  const char *real, *integer; // without `integer`, `real` serves both
} spellings[FUNCTION_COUNT] = {
    [FUNCTION_COPY] = {.real = "$0"},
    [FUNCTION_NEG] = {.real = "-$0", .integer = "0 - ($U)$0"},
    [FUNCTION_ABS] = {.real = "fabs$f($0)", .integer = "$0 < 0 ? 0 - ($U)$0 : ($U)$0"},
    [FUNCTION_SIGN] = {.real = "($0 > 0) - ($0 < 0)"},
    [FUNCTION_RECIPROCAL] = {.real = "1 / $0"},
    [FUNCTION_SQRT] = {.real = "sqrt$f($0)"},
    [FUNCTION_RSQRT] = {.real = "rsqrt$f($0)"},
    [FUNCTION_EXP] = {.real = "exp$f($0)"},
    [FUNCTION_EXPM1] = {.real = "expm1$f($0)"},
    [FUNCTION_LOG] = {.real = "log$f($0)"},
    [FUNCTION_LOG1P] = {.real = "log1p$f($0)"},
    [FUNCTION_SIN] = {.real = "sin$f($0)"},
    [FUNCTION_COS] = {.real = "cos$f($0)"},
    [FUNCTION_TANH] = {.real = "tanh$f($0)"},
    [FUNCTION_SIGMOID] = {.real = "1 / (1 + exp$f(-$0))"},
    [FUNCTION_ERF] = {.real = "erf$f($0)"},
    [FUNCTION_RELU] = {.real = "maximum_$T($0, 0)", .integer = "$0 < 0 ? 0 : $0"},
    [FUNCTION_SILU] = {.real = "$0 / (1 + exp$f(-$0))"},
    [FUNCTION_GELU] = {.real = "0.5$f * $0 * (1 + erf$f(0.70710678118654752$f * $0))"},
    [FUNCTION_GELU_TANH] =
        {.real =
             "0.5$f * $0 * (1 + tanh$f(0.79788456080286536$f * ($0 + 0.044715$f * $0 * $0 * $0)))"},
    [FUNCTION_FLOOR] = {.real = "floor$f($0)", .integer = "$0"},
    [FUNCTION_CEIL] = {.real = "ceil$f($0)", .integer = "$0"},
    [FUNCTION_ROUND] = {.real = "rint$f($0)", .integer = "$0"},
    [FUNCTION_TRUNC] = {.real = "trunc$f($0)", .integer = "$0"},
    [FUNCTION_ISNAN] = {.real = "$0 != $0", .integer = "0"},
    [FUNCTION_LOGICAL_NOT] = {.real = "$0 == 0"},
    [FUNCTION_BITWISE_NOT] = {.real = "~$0"},
    [FUNCTION_ADD] = {.real = "$0 + $1", .integer = "($U)$0 + ($U)$1"},
    [FUNCTION_SUB] = {.real = "$0 - $1", .integer = "($U)$0 - ($U)$1"},
    [FUNCTION_MUL] = {.real = "$0 * $1", .integer = "($U)$0 * ($U)$1"},
    [FUNCTION_DIV] = {.real = "$0 / $1"},
    [FUNCTION_FLOOR_DIVIDE] = {.real = "floor_divide_$T($0, $1)"},
    [FUNCTION_REMAINDER] = {.real = "remainder_$T($0, $1)"},
    [FUNCTION_FMOD] = {.real = "fmod$f($0, $1)", .integer = "fmod_$T($0, $1)"},
    [FUNCTION_POW] = {.real = "pow$f($0, $1)", .integer = "integer_power($0, $1)"},
    [FUNCTION_MINIMUM] = {.real = "minimum_$T($0, $1)", .integer = "$0 < $1 ? $0 : $1"},
    [FUNCTION_MAXIMUM] = {.real = "maximum_$T($0, $1)", .integer = "$0 > $1 ? $0 : $1"},
    [FUNCTION_EQ] = {.real = "$0 == $1"},
    [FUNCTION_NE] = {.real = "$0 != $1"},
    [FUNCTION_LT] = {.real = "$0 < $1"},
    [FUNCTION_LE] = {.real = "$0 <= $1"},
    [FUNCTION_GT] = {.real = "$0 > $1"},
    [FUNCTION_GE] = {.real = "$0 >= $1"},
    [FUNCTION_LOGICAL_AND] = {.real = "($0 != 0) & ($1 != 0)"},
    [FUNCTION_LOGICAL_OR] = {.real = "($0 != 0) | ($1 != 0)"},
    [FUNCTION_BITWISE_AND] = {.real = "$0 & $1"},
    [FUNCTION_BITWISE_OR] = {.real = "$0 | $1"},
    [FUNCTION_BITWISE_XOR] = {.real = "$0 ^ $1"},
    [FUNCTION_BITWISE_LEFT_SHIFT] = {.real = "($U)$1 < $B ? ($U)$0 << $1 : 0"},
    [FUNCTION_BITWISE_RIGHT_SHIFT] = {.real = "($U)$1 < $B ? $0 >> $1 : -($0 < 0)"},
    [FUNCTION_WHERE] = {.real = "$0 ? $1 : $2"},
};

const char *spell_function(Arena *arena, Function function, sw_dtype computing,
                           const char *const *operands) {
  if (function == FUNCTION_COPY) return operands[0];
  if (computing == SW_BOOL && function == FUNCTION_BITWISE_NOT) function = FUNCTION_LOGICAL_NOT;
  const bool real = dtype_is_real(computing), wide = dtype_size(computing) == 8;
  const char *spelling = spellings[function].real;
  if (!real && spellings[function].integer) spelling = spellings[function].integer;
  Text text = {.arena = arena};
  text_printf(&text, computing == SW_BOOL ? "(%s)(0 != (" : "(%s)(", type_name(computing));
  for (const char *mark; (mark = strchr(spelling, '$')); spelling = mark + 2) {
    text_add_bytes(&text, spelling, (size_t)(mark - spelling));
    switch (mark[1]) {
    case 'T': text_add(&text, real || wide ? type_name(computing) : "i32"); break;
    case 'U': text_add(&text, wide ? "u64" : "u32"); break;
    case 'B': text_printf(&text, "%d", 8 * dtype_size(computing)); break;
    case 'f': text_add(&text, wide ? "" : "f"); break;
    default: text_add(&text, operands[mark[1] - '0']);
    }
  }
  text_printf(&text, computing == SW_BOOL ? "%s))" : "%s)", spelling);
  return text.bytes;
}

static bool is_narrow_real(sw_dtype dtype) { return dtype_computing(dtype) != dtype; }

static const char *spell_integer(Arena *arena, int64_t number) {
  if (number == INT64_MIN) return "(-0x7fffffffffffffffll - 1)";
  const char *suffix = number < -INT32_MAX || number > INT32_MAX ? "ll" : "";
  return arena_printf(arena, number < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s", number, suffix);
}

const char *spell_cast(Arena *arena, sw_dtype to, sw_dtype from, const char *operand) {
  if (to == from) return operand;
  if (is_narrow_real(from))
    return spell_cast(arena, to, SW_F32,
                      arena_printf(arena, "f32_from_%s(%s)", type_name(from), operand));
  if (is_narrow_real(to) || ((to == SW_U8 || to == SW_I64) && from == SW_F32))
    return arena_printf(arena, "%s_from_f32(%s)", type_name(to),
                        spell_cast(arena, SW_F32, from, operand));
  if (to == SW_BOOL) return arena_printf(arena, "(u8)(%s != 0)", operand);
  if (dtype_is_real(from) && !dtype_is_real(to))
    return arena_printf(arena, "(%s)saturate_%s(%s, %s, %s)", type_name(to), type_name(from),
                        operand, spell_integer(arena, dtype_lowest(to)),
                        spell_integer(arena, dtype_highest(to)));
  return arena_printf(arena, "(%s)%s", type_name(to), operand);
}

static const char *spell_real(Arena *arena, sw_dtype dtype, double number) {
  const char *digits = arena_printf(arena, "%.*g", dtype == SW_F32 ? 9 : 17, fabs(number));
  // The host program's locale may have put anything between the digits.
  const size_t whole = strspn(digits, "0123456789");
  const char *rest = digits + whole + strcspn(digits + whole, "0123456789e");
  return arena_printf(arena, signbit(number) ? "(-%.*s.%s%s)" : "%.*s.%s%s", (int)whole, digits,
                      *rest ? rest : "0", dtype == SW_F32 ? "f" : "");
}

const char *spell_number(Arena *arena, sw_dtype dtype, Number number) {
  if (!dtype_is_real(dtype))
    return dtype == SW_I32 && number.integer != INT32_MIN
               ? spell_integer(arena, number.integer)
               : spell_cast(arena, dtype == SW_BOOL ? SW_U8 : dtype,
                            dtype == SW_I64 ? SW_I32 : SW_I64,
                            spell_integer(arena, number.integer));
  if (!is_narrow_real(dtype) && isfinite(number.real)) return spell_real(arena, dtype, number.real);
  uint64_t bits = 0; // every target is little-endian
  number_store(dtype, &bits, number);
  return spell_from_bits(arena, dtype, arena_printf(arena, "0x%" PRIx64 "u", bits));
}

const char *spell_bits(Arena *arena, sw_dtype dtype, const char *operand) {
  if (dtype == SW_F32) return arena_printf(arena, "__float_as_uint(%s)", operand);
  return dtype == SW_F64 ? arena_printf(arena, "__double_as_longlong(%s)", operand) : operand;
}

const char *spell_from_bits(Arena *arena, sw_dtype dtype, const char *operand) {
  if (dtype == SW_F32) return arena_printf(arena, "__uint_as_float(%s)", operand);
  if (dtype == SW_F64) return arena_printf(arena, "__longlong_as_double(%s)", operand);
  return arena_printf(arena, "(%s)%s", type_name(dtype), operand);
}
