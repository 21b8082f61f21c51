#include "codegen/spelling.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *type_name(sw_dtype dtype) { return dtype_name(dtype == SW_BOOL ? SW_U8 : dtype); }

const char *enclosed(Arena *arena, Phrase phrase) {
  return phrase.loose ? arena_printf(arena, "(%s)", phrase.text) : phrase.text;
}

static Phrase tight(const char *text) { return (Phrase){text, false}; }

static bool is_narrow_real(sw_dtype dtype) { return dtype_computing(dtype) != dtype; }

// C knows nothing of these types. Helpers compute with them, and convert them to and from f32.
static bool goes_through_f32(sw_dtype dtype) {
  return is_narrow_real(dtype) || dtype_is_compound(dtype);
}

// Whether a function's CUDA is one call, as in "exp$f($0)".
static bool is_call(const char *cuda) {
  const char *bracket = cuda + strspn(cuda, "abcdefghijklmnopqrstuvwxyz0123456789_$T");
  return bracket > cuda && *bracket == '(' && strchr(bracket, ')') == cuda + strlen(cuda) - 1;
}

Phrase spell_function(Arena *arena, Function function, sw_dtype computing, const Phrase *operands) {
  const FunctionRow *row = &function_rows[function];
  const bool real = dtype_is_real(computing), wide = dtype_size(computing) == 8;
  if (goes_through_f32(computing) && function != FUNCTION_WHERE) {
    const bool binary = row->operand_count == 2;
    return tight(arena_printf(arena, "%s_%s(%s%s%s)", row->name, type_name(computing),
                              operands[0].text, binary ? ", " : "",
                              binary ? operands[1].text : ""));
  }
  const char *const cuda = !real && row->integer_cuda ? row->integer_cuda : row->real_cuda;
  const char *rest = cuda;
  Text text = {.arena = arena};
  for (const char *mark; (mark = strchr(rest, '$')); rest = mark + 2) {
    text_add_bytes(&text, rest, (size_t)(mark - rest));
    switch (mark[1]) {
    case 'T': text_add(&text, dtype_size(computing) >= 4 ? type_name(computing) : "i32"); break;
    case 'U': text_add(&text, wide ? "u64" : "u32"); break;
    case 'B': text_printf(&text, "%d", 8 * dtype_size(computing)); break;
    case 'f': text_add(&text, wide ? "" : "f"); break;
    default: text_add(&text, enclosed(arena, operands[mark[1] - '0']));
    }
  }
  text_add(&text, rest);
  const Phrase result = {text.bytes, !is_call(cuda)};
  if (real || row->traits & GIVES_BOOL) return result;
  // C has widened the integers, and they wrap here.
  if (computing == SW_BOOL)
    return (Phrase){arena_printf(arena, "%s != 0", enclosed(arena, result)), true};
  return tight(arena_printf(arena, "(%s)%s", type_name(computing), enclosed(arena, result)));
}

static const char *spell_integer(Arena *arena, int64_t number) {
  if (number == INT64_MIN) return "(-0x7fffffffffffffffll - 1)";
  const char *suffix = number < -INT32_MAX || number > INT32_MAX ? "ll" : "";
  return arena_printf(arena, number < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s", number, suffix);
}

Phrase spell_cast(Arena *arena, sw_dtype to, sw_dtype from, Phrase operand) {
  if (to == from || (to == SW_U8 && from == SW_BOOL)) return operand;
  if (goes_through_f32(from))
    return spell_cast(arena, to, SW_F32,
                      tight(arena_printf(arena, "f32_from_%s(%s)", type_name(from), operand.text)));
  if (goes_through_f32(to) || ((to == SW_U8 || to == SW_I64) && from == SW_F32))
    return tight(arena_printf(arena, "%s_from_f32(%s)", type_name(to),
                              spell_cast(arena, SW_F32, from, operand).text));
  if (to == SW_BOOL)
    return (Phrase){arena_printf(arena, "%s != 0", enclosed(arena, operand)), true};
  if (dtype_is_real(from) && to == SW_U64)
    return tight(arena_printf(arena, "u64_from_f64(%s)", operand.text));
  if (dtype_is_real(from) && !dtype_is_real(to))
    return tight(arena_printf(arena, "(%s)saturate_%s(%s, %s, %s)", type_name(to),
                              type_name(to == SW_U32 ? SW_F64 : from), operand.text,
                              spell_integer(arena, dtype_lowest(to)),
                              spell_integer(arena, dtype_highest(to))));
  return tight(arena_printf(arena, "(%s)%s", type_name(to), enclosed(arena, operand)));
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
  if (!dtype_is_real(dtype)) {
    const char *digits = spell_integer(arena, number.integer);
    const bool is_int = dtype_size(dtype) <= 4 && dtype != SW_U32 && number.integer != INT32_MIN;
    return is_int ? digits : arena_printf(arena, "(%s)%s", type_name(dtype), digits);
  }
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
