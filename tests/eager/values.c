// Each op's values, on operands small enough to work out on paper.
#include "base/text.h"
#include "eager/eager.h"
#include "support/allocation.h"
#include "support/graph_text.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  GraphText graph;
  void **inputs, *output;
  double progress;
} Run;

static void note_progress(void *context, double done) {
  Run *run = context;
  cr_assert(done > run->progress && done <= 1);
  run->progress = done;
}

// `nodes` are mappings, and one is named `out`.
static void prepare(Run *run, const char *nodes) {
  char text[2048];
  (void)snprintf(text, sizeof text,
                 "outputs: [out]\nnodes: [%s]\ninputs:\n"
                 "- {name: m, dtype: i32, shape: [2, 3], strides: [1, 2]}\n"
                 "- {name: v, dtype: i8, shape: [4]}\n"
                 "- {name: w, dtype: i8, shape: [4], strides: [-1], offset: 3}\n"
                 "- {name: r, dtype: f32, shape: [4]}\n"
                 "- {name: odd, dtype: f32, shape: [3]}\n"
                 "- {name: i, dtype: i64, shape: [1, 2]}\n"
                 "- {name: rate, dtype: f64, scalar: true}\n"
                 "- {name: at, dtype: i64, scalar: true}\n",
                 nodes);
  *run = (Run){0};
  graph_text_resolve(&run->graph, text, NULL);
  cr_assert_eq(run->graph.status, SW_OK, "%s: %s", nodes, run->graph.error.message);
  const Node *base = &run->graph.graph.nodes.items[graph_text_output(&run->graph)->base];
  run->output = memset(NEW(&run->graph.arena, double, base->storage), 0xff,
                       (size_t)base->storage * sizeof(double));
  Arena *arena = &run->graph.arena;
  void *const inputs[] = {
      COPY(arena, int32_t, ((int32_t[]){1, 4, 2, 5, 3, 6}), 6), // m = [[1, 2, 3], [4, 5, 6]]
      COPY(arena, int8_t, ((int8_t[]){-128, -7, 0, 7}), 4),
      COPY(arena, int8_t, ((int8_t[]){-2, 0, 2, -1}), 4), // w = [-1, 2, 0, -2]
      COPY(arena, float, ((float[]){-2.5F, 0, 0.25F, 4}), 4),
      COPY(arena, float, ((float[]){NAN, INFINITY, 1}), 3),
      COPY(arena, int64_t, ((int64_t[]){1, 0}), 2),
      COPY(arena, double, &(double){0.5}, 1),
      COPY(arena, int64_t, &(int64_t){1}, 1)};
  if (base->kind == NODE_INPUT) run->output = inputs[base->base];
  run->inputs = COPY(arena, void *, inputs, COUNT_OF(inputs));
}

static sw_status execute(Run *run) {
  const EagerArguments arguments = {run->inputs, &run->output, note_progress, run};
  return eager_run(&run->graph.graph, &arguments, &run->graph.error);
}

// In row-major order, to six digits.
static void expect_values(const char *nodes, const char *expected) {
  Run run;
  prepare(&run, nodes);
  cr_assert_eq(execute(&run), SW_OK, "%s: %s", nodes, run.graph.error.message);
  const Node *out = graph_text_output(&run.graph);
  Text text = {.arena = &run.graph.arena};
  for (int64_t index = 0; index < layout_count(&out->layout); index++) {
    int64_t place = out->layout.offset, rest = index;
    for (int axis = out->layout.rank - 1; axis >= 0; rest /= out->layout.shape[axis--])
      place += rest % out->layout.shape[axis] * out->layout.strides[axis];
    const Number number =
        number_load(out->dtype, (char *)run.output + place * dtype_size(out->dtype));
    const double real = number_cast(SW_F64, out->dtype, number).real;
    text_printf(&text, "%s%g", index ? " " : "", isnan(real) ? NAN : real + 0);
  }
  cr_expect_str_eq(text_string(&text), expected, "%s: %s", nodes, text_string(&text));
  arena_free(&run.graph.arena);
}

static const char *const single_ops[][2] = {
    {"unsqueeze, in: w, dim: 0", "-1 2 0 -2"},
    {"squeeze, in: i", "1 0"},
    {"expand, in: i, shape: [2, 2]", "1 0 1 0"},
    {"permute, in: m, dims: [1, 0]", "1 4 2 5 3 6"},
    {"transpose, in: m, dims: [1, 0]", "1 4 2 5 3 6"},
    {"view, in: w, shape: [2, 2]", "-1 2 0 -2"},
    {"slice, in: m, dim: 1, step: 2", "1 3 4 6"},
    {"split, in: m, dim: 1, size: 2, index: -1", "3 6"},
    {"split, in: v, sizes: [1, 0, 2, 1], index: 2", "-7 0"},
    {"select, in: m, dim: 0, index: 1", "4 5 6"},
    {"diagonal, in: m, offset: 1", "2 6"},
    {"unfold, in: m, dim: 1, size: 2, step: 1", "1 2 2 3 4 5 5 6"},
    {"as_strided, in: m, shape: [3], strides: [-2], offset: 5", "6 5 4"},
    {"reshape, in: m, shape: [3, 2]", "1 2 3 4 5 6"},
    {"flatten, in: m", "1 2 3 4 5 6"},
    {"contiguous, in: m", "1 2 3 4 5 6"},
    {"clone, in: w", "-1 2 0 -2"},
    {"restride, in: m, strides: [9, 2]", "1 2 3 4 5 6"},
    {"cast, in: odd, dtype: i8", "0 127 1"},
    {"cast, in: odd, dtype: f8e4m3", "nan 448 1"},
    {"copy_, in: [v, r]", "-2 0 0 4"},
    {"copy_, in: [m, 7]", "7 7 7 7 7 7"},
    {"cast, in: v, dtype: u16", "65408 65529 0 7"},
    {"cast, in: r, dtype: u64", "0 0 0 4"},
    {"bitcast, in: w, dtype: u8", "255 2 0 254"},
    {"bitcast, in: w, dtype: i16", "767 -512"},
    {"bitcast, in: r, dtype: bf16", "0 -2.5 0 0 0 0.25 0 4"},

    {"scatter, in: [m, i, 9], dim: 0", "1 9 3 9 5 6"},
    {"scatter_, in: [m, i, m], dim: 1", "2 1 3 4 5 6"},
    {"scatter_add, in: [m, i, m], dim: 0", "1 4 3 5 5 6"},
    {"scatter_add_, in: [m, i, -1], dim: 1", "0 1 3 4 5 6"},
    {"index_put, in: [r, i, 7]", "7 7 0.25 4"},
    {"index_put_, in: [m, i, i, 10], accumulate: true", "11 2 3 4 15 6"},

    {"neg, in: v", "-128 7 0 -7"},
    {"abs, in: v", "-128 7 0 7"},
    {"abs, in: r", "2.5 0 0.25 4"},
    {"sign, in: v", "-1 -1 0 1"},
    {"sign, in: odd", "0 1 1"},
    {"reciprocal, in: w", "-1 0.5 inf -0.5"},
    {"sqrt, in: r", "nan 0 0.5 2"},
    {"rsqrt, in: r", "nan inf 2 0.5"},
    {"exp, in: i", "2.71828 1"},
    {"exp2, in: r", "0.176777 1 1.18921 16"},
    {"expm1, in: i", "1.71828 0"},
    {"log, in: r", "nan -inf -1.38629 1.38629"},
    {"log1p, in: i", "0.693147 0"},
    {"log2, in: r", "nan -inf -2 2"},
    {"sin, in: i", "0.841471 0"},
    {"cos, in: i", "0.540302 1"},
    {"tan, in: i", "1.55741 0"},
    {"atan, in: odd", "nan 1.5708 0.785398"},
    {"tanh, in: i", "0.761594 0"},
    {"sigmoid, in: i", "0.731059 0.5"},
    {"erf, in: i", "0.842701 0"},
    {"relu, in: v", "0 0 0 7"},
    {"relu, in: odd", "nan inf 1"},
    {"silu, in: odd", "nan inf 0.731059"},
    {"gelu, in: odd", "nan inf 0.841345"},
    {"gelu, in: odd, approximate: tanh", "nan inf 0.841192"},
    {"floor, in: r", "-3 0 0 4"},
    {"ceil, in: r", "-2 0 1 4"},
    {"round, in: r", "-2 0 0 4"},
    {"trunc, in: r", "-2 0 0 4"},
    {"isnan, in: odd", "1 0 0"},
    {"isnan, in: i", "0 0"},
    {"logical_not, in: r", "0 1 0 0"},
    {"bitwise_not, in: v", "127 6 -1 -8"},
    {"add, in: [v, w]", "127 -5 0 5"},
    {"add, in: [true, true]", "1"},
    {"sub, in: [1, r]", "3.5 1 0.75 -3"},
    {"mul, in: [v, rate]", "-64 -3.5 0 3.5"},
    {"div, in: [v, w]", "128 -3.5 nan -3.5"},
    {"floor_divide, in: [v, w]", "-128 -4 0 -4"},
    {"floor_divide, in: [r, w]", "2 0 inf -2"},
    {"floor_divide, in: [-9223372036854775808, -1]", "-9.22337e+18"},
    {"remainder, in: [v, w]", "0 1 0 -1"},
    {"remainder, in: [r, -3]", "-2.5 0 -2.75 -2"},
    {"fmod, in: [v, w]", "0 -1 0 1"},
    {"fmod, in: [r, 2]", "-0.5 0 0.25 0"},
    {"pow, in: [v, w]", "0 49 1 0"},
    {"pow, in: [r, 3]", "-15.625 0 0.015625 64"},
    {"pow, in: [r, -0.5]", "nan inf 2 0.5"},
    {"pow, in: [4, r]", "0.03125 1 1.41421 256"},
    {"minimum, in: [odd, 2]", "nan 2 1"},
    {"maximum, in: [2, odd]", "nan inf 2"},
    {"eq, in: [odd, odd]", "0 1 1"},
    {"ne, in: [odd, 1]", "1 1 0"},
    {"lt, in: [v, w]", "1 1 0 0"},
    {"le, in: [v, w]", "1 1 1 0"},
    {"gt, in: [r, 0]", "0 0 1 1"},
    {"ge, in: [r, 0]", "0 1 1 1"},
    {"logical_and, in: [v, r]", "1 0 0 1"},
    {"logical_or, in: [v, w]", "1 1 0 1"},
    {"bitwise_and, in: [v, 3]", "0 1 0 3"},
    {"bitwise_or, in: [v, 1]", "-127 -7 1 7"},
    {"bitwise_xor, in: [v, 1]", "-127 -8 1 6"},
    {"bitwise_left_shift, in: [v, w]", "0 -28 0 0"},
    {"bitwise_right_shift, in: [v, w]", "-1 -2 0 0"},
    {"clamp, in: r, min: -1, max: 1", "-1 0 0.25 1"},
    {"clamp, in: r, max: rate", "-2.5 0 0.25 0.5"},
    {"clamp, in: v, min: at", "1 1 1 7"},
    {"fma, in: [v, w, 1]", "-127 -13 1 -13"},
    {"fma, in: [r, rate, w]", "-2.25 2 0.125 0"},
    // A product that was rounded first would give 0.
    {"fma, in: [0.1, 10, -1]", "1.49012e-08"},
    {"lerp, in: [r, w, 0.25]", "-2.125 0.5 0.1875 2.5"},
    {"lerp, in: [1, 3, r]", "-4 1 1.5 9"},
    {"lerp, in: [1e10, 1, 1]", "1"},
    {"where, in: [false, r, w]", "-1 2 0 -2"},
    {"quantize, in: r, scale: 0.02, zero_point: 100, dtype: u8", "0 100 112 255"},
    {"dequantize, in: w, scale: 0.5, zero_point: 2", "-1.5 0 -1 -2"},

    {"cat, in: [i, i], dim: 1", "1 0 1 0"},
    {"stack, in: [w, r], dim: 1", "-1 -2.5 2 0 0 0.25 -2 4"},
    {"pad, in: m, pad: [-1, 1, 1, 0], value: 9", "9 9 9 2 3 9 5 6 9"},
    {"pad, in: m, pad: [2, -2], mode: reflect", "3 2 1 6 5 4"},
    {"pad, in: m, pad: [-1, 2], mode: reflect", "2 3 2 1 5 6 5 4"},
    {"pad, in: i, pad: [2, 1], mode: replicate", "1 1 1 0 0"},
    {"pad, in: i, pad: [-0x7fffffffffffffff, 0x7fffffffffffffff], mode: replicate", "0 0"},
    {"pad, in: m, pad: [-1, 1], mode: circular", "2 3 2 5 6 5"},
    {"flip, in: m, dims: [0, 1]", "6 5 4 3 2 1"},
    {"roll, in: m, shifts: [-4], dims: [1]", "2 3 1 5 6 4"},
    {"roll, in: m, shifts: 1", "6 1 2 3 4 5"},
    {"repeat, in: odd, repeats: [2, 1]", "nan inf 1 nan inf 1"},
    {"repeat_interleave, in: i, repeats: 2, dim: 1", "1 1 0 0"},
    {"tril, in: m", "1 0 0 4 5 0"},
    {"triu, in: m, diagonal: 1", "0 2 3 0 0 6"},
    {"gather, in: [m, i], dim: 0", "4 2"},
    {"full, shape: [2], value: 0.1, dtype: bf16", "0.100098 0.100098"},
    {"arange, start: 5, end: 0, step: -2", "5 3 1"},
    {"sum, in: v", "-128"},
    {"sum, in: m, dims: [0]", "5 7 9"},
    {"mean, in: r", "0.4375"},
    {"prod, in: m, dims: [1]", "6 120"},
    {"prod, in: m", "720"},
    {"any, in: i, dims: [0]", "1 0"},
    {"any, in: r", "1"},
    {"all, in: r", "0"},
    {"all, in: odd", "1"},
    {"var, in: r", "7.18229"},
    {"var, in: r, correction: 0", "5.38672"},
    {"var, in: r, correction: 9", "inf"},
    {"argmax, in: m", "5"},
    {"argmax, in: m, dim: 0", "1 1 1"},
    {"argmax, in: odd", "0"},
    {"argmin, in: odd", "0"},
    {"argmin, in: w, dim: -1", "3"},
    {"log_softmax, in: r, dim: 0", "-6.54242 -4.04242 -3.79242 -0.0424241"},
    {"cumsum, in: m, dim: 0", "1 2 3 5 7 9"},
    {"cumsum, in: v, dim: -1", "-128 -135 -135 -128"},
    {"max_pool, in: m, kernel_size: [2, 2], stride: 1", "5 6"},
    {"max_pool, in: v, kernel_size: 2, padding: 1", "-128 0 7"},
    {"max_pool, in: r, kernel_size: 3, ceil_mode: true", "0.25 4"},
    {"max_pool, in: w, kernel_size: 2, stride: 1, dilation: 2", "0 2"},
    {"argmax_pool, in: m, kernel_size: [2, 2], stride: 1", "4 5"},
    {"argmax_pool, in: v, kernel_size: 2, padding: 1", "0 2 3"},
    {"argmax_pool, in: i, kernel_size: 2, padding: 1, dilation: 3", "2"},
    {"avg_pool, in: r, kernel_size: 2, padding: 1", "-1.25 0.125 2"},
    {"avg_pool, in: r, kernel_size: 2, padding: 1, count_include_pad: false", "-2.5 0.125 4"},
    {"avg_pool, in: r, kernel_size: 3, ceil_mode: true", "-0.75 4"},
    {"avg_pool, in: r, kernel_size: 2, divisor_override: -1", "2.5 -4.25"},
    {"avg_pool, in: v, kernel_size: 2", "-67 3"},
    {"avg_pool_backward, in: odd, shape: [7], kernel_size: 3, stride: 2",
     "nan nan nan inf inf 0.333333 0.333333"},
    {"pad_backward, in: r, pad: [1, 0], mode: reflect", "0 -2.25 4"},
    {"pad_backward, in: r, pad: [-1, 2], mode: replicate", "0 -2.5 4.25"},
    {"amax, in: m, dims: [1]", "3 6"},
    {"amin, in: odd", "nan"},
    {"softmax, in: r, dim: 0", "0.00144099 0.0175549 0.0225409 0.958463"},
    {"matmul, in: [r, r]", "22.3125"},
};

#define RANGE(count) "{name: a, op: arange, end: " #count ", dtype: f32}, "
// The indices [0, 0, 1, 1].
#define PAIRS "{name: n, op: arange, end: 4}, {name: j, op: floor_divide, in: [n, 2]}, "
#define DEEP                                                                                       \
  "{name: d, op: reshape, in: m, shape: [2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3]}, "

static const char *const chains[][2] = {
    {"{name: j, op: flatten, in: i}, {name: out, op: index_select, in: [m, j], dim: 1}", "2 1 5 4"},
    {"{name: t, op: transpose, in: m, dims: [0, 1]}, {name: out, op: matmul, in: [m, t]}",
     "14 32 32 77"},
    {RANGE(8) "{name: b, op: view, in: a, shape: [4, 1, 2]}, {name: out, op: pixel_shuffle, in: b, "
              "factor: 2}",
     "0 2 1 3 4 6 5 7"},
    {RANGE(8) "{name: b, op: view, in: a, shape: [1, 2, 4]}, {name: out, op: pixel_unshuffle, in: "
              "b, factor: 2}",
     "0 2 1 3 4 6 5 7"},
    {RANGE(4) "{name: b, op: view, in: a, shape: [2, 1, 1, 2]}, {name: c, op: view, in: r, shape: "
              "[2, 2, 1]}, {name: out, op: matmul, in: [b, c]}",
     "0 4 -5 12.5"},
    // Ops that need more axes on the way than a tensor may have.
    {DEEP "{name: out, op: repeat_interleave, in: d, repeats: 2, dim: 0}",
     "1 2 3 1 2 3 4 5 6 4 5 6"},
    {DEEP "{name: out, op: pixel_shuffle, in: d, factor: 1}", "1 2 3 4 5 6"},
    // Nothing to combine.
    {RANGE(0) "{name: out, op: sum, in: a}", "0"},
    {RANGE(0) "{name: out, op: mean, in: a}", "nan"},
    {RANGE(0) "{name: out, op: prod, in: a}", "1"},
    {RANGE(0) "{name: out, op: any, in: a}", "0"},
    {RANGE(0) "{name: out, op: all, in: a}", "1"},
    {RANGE(0) "{name: out, op: var, in: a}", "nan"},
    {RANGE(0) "{name: out, op: matmul, in: [a, a]}", "0"},
    {RANGE(0) "{name: out, op: pad, in: a, pad: [1, 1], value: 3}", "3 3"},
    // The first of equal extremes wins, in the order of the shape and not of memory.
    {"{name: a, op: clamp, in: m, max: 3}, {name: out, op: argmax, in: a}", "2"},
    {"{name: a, op: flip, in: odd, dims: 0}, {name: b, op: repeat, in: a, repeats: 2}, {name: out, "
     "op: argmax, in: b}",
     "2"},
    // In a pool the first of equal maxima wins, but the last NaN.
    {"{name: a, op: clamp, in: m, max: 2}, {name: out, op: argmax_pool, in: a, kernel_size: [2, "
     "3]}",
     "1"},
    {"{name: a, op: repeat, in: odd, repeats: 2}, {name: out, op: argmax_pool, in: a, kernel_size: "
     "6}",
     "3"},
    // A maximum that two windows share takes both their gradients.
    {"{name: a, op: argmax_pool, in: w, kernel_size: 3, stride: 1, padding: 1}, {name: out, op: "
     "max_pool_backward, in: [r, a], shape: [4], kernel_size: 3, stride: 1, padding: 1}",
     "0 -2.25 4 0"},
    // A NaN spoils only the totals from its own place on.
    {"{name: a, op: flip, in: odd, dims: 0}, {name: out, op: cumsum, in: a, dim: 0}", "1 inf nan"},
    // A mean of squares would lose every digit.
    {"{name: a, op: add, in: [r, 1e6]}, {name: out, op: var, in: a}", "7.18229"},
    // Gaps read as 0, even in the caller's buffer.
    {"{name: a, op: restride, in: i, strides: [1, 3]}, {name: out, op: as_strided, in: a, shape: "
     "[4], strides: [1]}",
     "1 0 0 0"},
    // The source of a write is read whole first, and an earlier view sees the result.
    {"{name: a, op: slice, in: m, dim: 1, end: 2}, {name: b, op: slice, in: m, dim: 1, start: 1}, "
     "{name: out, op: view, in: m, shape: [2, 3]}, {name: c, op: copy_, in: [b, a]}",
     "1 1 2 4 4 5"},
    // 2049 is rounded to f16 before the sum, but a number stays in f32.
    {"{name: a, op: full, shape: [1], value: 2049, dtype: i32}, {name: h, op: full, shape: [1], "
     "value: 0.5, dtype: f16}, {name: out, op: add, in: [a, h]}",
     "2048"},
    {"{name: h, op: full, shape: [1], value: 0.5, dtype: f16}, {name: out, op: add, in: [2049, h]}",
     "2050"},
    {"{name: a, op: select, in: m, dim: 1, index: at}, {name: out, op: clone, in: a}", "2 5"},
    {"{name: a, op: slice, in: w, dim: 0, start: at, size: 2, step: 2}, {name: out, op: neg, in: "
     "a}",
     "-2 2"},
    // The last duplicate wins, or all are added.
    {PAIRS "{name: out, op: index_copy, in: [w, j, v], dim: 0}", "-7 7 0 -2"},
    {PAIRS "{name: out, op: index_add, in: [w, j, v], dim: 0}", "120 9 0 -2"},
    {PAIRS "{name: out, op: index_add_, in: [odd, j, r], dim: 0}", "nan inf 1"},
    {PAIRS "{name: out, op: index_copy_, in: [r, j, r], dim: 0}", "0 4 0.25 4"},
    {"{name: j, op: neg, in: i}, {name: out, op: index_put, in: [v, j, 1]}", "1 -7 0 1"},
    // A write shows through a bitcast, in both directions.
    {"{name: out, op: bitcast, in: v, dtype: i16}, {name: a, op: copy_, in: [v, 1]}", "257 257"},
    {"{name: a, op: bitcast, in: w, dtype: u16}, {name: b, op: copy_, in: [a, 513]}, {name: out, "
     "op: clone, in: w}",
     "1 2 1 2"},
    // A long scan goes by chunks, and has a remainder.
    {"{name: a, op: full, shape: [300001], value: 1, dtype: i8}, {name: b, op: cumsum, in: a, dim: "
     "0}, "
     "{name: out, op: slice, in: b, dim: 0, step: 100000}",
     "1 100001 200001 300001"},
    // So does a long argmax. Here the first of many ties wins, and then one in the remainder.
    {RANGE(4200001) "{name: b, op: clamp, in: a, max: 1234567}, {name: c, op: argmax, in: b}, "
                    "{name: out, op: sub, in: [c, 1234000]}",
     "567"},
    {RANGE(4200002) "{name: b, op: view, in: a, shape: [-1, 2]}, {name: c, op: argmax, in: b, dim: "
                    "0}, "
                    "{name: out, op: sub, in: [c, 2099999]}",
     "1 1"},
    {RANGE(4200000) "{name: b, op: sub, in: [9000, a]}, {name: c, op: sqrt, in: b}, {name: d, op: "
                    "view, in: c, shape: [-1, 3]}, "
                    "{name: out, op: argmin, in: d}",
     "9001"},
    // Large enough for several threads.
    {RANGE(1000000) "{name: b, op: flip, in: a, dims: 0}, {name: c, op: add, in: [a, b]}, {name: "
                    "d, op: eq, in: [c, 999999]}, {name: out, op: amin, in: d}",
     "1"},
};

Test(eager, single_ops) {
  for (int at = 0; at < COUNT_OF(single_ops); at++) {
    char node[256];
    (void)snprintf(node, sizeof node, "{name: out, op: %s}", single_ops[at][0]);
    expect_values(node, single_ops[at][1]);
  }
}

Test(eager, chains) {
  for (int at = 0; at < COUNT_OF(chains); at++) expect_values(chains[at][0], chains[at][1]);
}

Test(eager, every_op_has_a_case) {
  for (int index = 0; op_at(index); index++) {
    char mention[64];
    const size_t length = (size_t)snprintf(mention, sizeof mention, "op: %s,", op_at(index)->name);
    bool found = op_is_opaque(op_at(index));
    for (int at = 0; at < COUNT_OF(single_ops); at++)
      found |= !strncmp(single_ops[at][0], mention + 4, length - 4);
    for (int at = 0; at < COUNT_OF(chains); at++) found |= strstr(chains[at][0], mention) != NULL;
    cr_expect(found, "%s", mention);
  }
}

Test(eager, the_first_bad_index_is_reported) {
  Run run;
  prepare(&run, "{name: j, op: arange, end: 1000000}, {name: out, op: gather, in: [r, j], dim: 0}");
  cr_expect_eq(execute(&run), SW_INDEX_OUT_OF_RANGE);
  cr_expect_str_eq(run.graph.error.node, "out");
  cr_expect_str_eq(run.graph.error.message, "gather met the index 4, but axis 0 has size 4");
  arena_free(&run.graph.arena);
}

Test(eager, too_little_memory_is_an_error_with_the_bytes_needed) {
  Run run;
  prepare(&run, RANGE(1000000000000000) "{name: out, op: sum, in: a}");
  cr_expect_eq(execute(&run), SW_ENVIRONMENT);
  cr_expect(strstr(run.graph.error.message, "8000000000000000 bytes"));
  arena_free(&run.graph.arena);
}

Test(eager, each_allocation_may_fail_and_progress_ends_at_one) {
  bool failed = true;
  for (long successes = 0; failed; successes++) {
    Run run;
    prepare(&run, "{name: out, op: softmax, in: r, dim: 0}");
    allocation_fail_after(successes);
    const sw_status status = execute(&run);
    failed = allocation_failed();
    cr_assert_eq(status, failed ? SW_ENVIRONMENT : SW_OK);
    cr_assert(failed || (successes > 3 && run.progress == 1));
    arena_free(&run.graph.arena);
  }
}
