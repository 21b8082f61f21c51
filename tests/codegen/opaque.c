// The way around NVRTC's fault with remainders, which lower/code/opaque.h describes.
#include "lower/code/opaque.h"
#include "codegen/helpers.h"
#include "codegen/printer.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/vendor.h"
#include "support/subject.h"

#include <criterion/criterion.h>
#include <string.h>

static Subject subject;
static void clean_up(void) { subject_free(&subject); }
TestSuite(opaque, .fini = clean_up);

enum { OUT = 1, BLOCK, ZEROS, REMAINDER, TURN };

static Addend times(int64_t factor, int variable) { return (Addend){{factor, 0}, variable}; }

static Index sum_of(Addend first, Addend second) {
  const Addend both[] = {first, second};
  return (Index){COPY(&subject.arena, Addend, both, 2), 2, 32};
}

// out[235296 * ((block + start) % modulus) + 41412096 * turn] = 0, for two turns
static Code example(int64_t start, int64_t modulus) {
  const Instruction instructions[] = {
      {.opcode = CODE_KERNEL},
      [OUT] = {CODE_POINTER, SW_U8, "out", .written = true},
      [BLOCK] = {CODE_BLOCK, SW_I32, .name = "block"},
      [ZEROS] = {CODE_REGISTERS, SW_U8, "zeros", .count = 4, .packed = true},
      [REMAINDER] = {CODE_DIVIDE, SW_I32, "remainder",
                     .index = sum_of(times(1, BLOCK), times(start, 0)), .divisor.literal = 1,
                     .modulus.literal = modulus},
      [TURN] = {CODE_LOOP, SW_I32, "turn", .amount.literal = 2, .unrolled = true},
      {CODE_STORE, .index = sum_of(times(235296, REMAINDER), times(41412096, TURN)),
       .function = FUNCTION_COPY, .array = ZEROS, .pointer = OUT, .slot.bits = 32, .count = 4},
      {.opcode = CODE_END}};
  const int count = COUNT_OF(instructions);
  Code code = {
      .instructions = {COPY(&subject.arena, Instruction, instructions, count), count, count}};
  mark_opaque_remainders(&subject.arena, &code);
  return code;
}

static bool is_marked(int64_t start, int64_t modulus) {
  return example(start, modulus).instructions.items[REMAINDER].opaque;
}

// 235296 * 8951 + 41412096 is the first to pass 2^31.
Test(opaque, only_a_remainder_whose_constant_could_wrap_is_marked) {
  cr_expect(!is_marked(8950, 11));
  cr_expect(is_marked(8951, 11));
  cr_expect(is_marked(-8951, 11));
  cr_expect(!is_marked(8951, 16));
}

Test(opaque, the_step_between_two_stores_is_compiled_rightly) {
  if (!vendor_path(VENDOR_NVRTC, 0)) cr_skip_test("NVRTC was not found");
  Arena *arena = &subject.arena;
  const Code code = example(8986, 11);
  const char *kernel = print_kernel(arena, &(Kernel){.name = "two", .threads = WARP}, &code, false);
  Text ptx = {.arena = arena};
  cr_assert_eq(nvrtc_compile(arena_printf(arena, "%s%s", print_helpers(arena, kernel), kernel), 90,
                             IMAGE_PTX, &ptx, &subject.error),
               SW_OK, "%s", subject.error.message);
  cr_expect(strstr(ptx.bytes, "41412096") && !strstr(ptx.bytes, "-4253555200"), "%s", ptx.bytes);
}

// The second kernel counts its blocks down from a constant, and divides to find its place.
Test(opaque, a_large_kernel_that_runs_backward_is_marked_and_still_proved) {
  subject_parse(&subject, "inputs: [{name: x, dtype: u8, shape: [11, 3001, 3001, 7]}]\n"
                          "nodes:\n"
                          "- {name: most, op: amax, in: x, dims: [0, 1, 2, 3]}\n"
                          "- {name: gap, op: sub, in: [most, x]}\n"
                          "- {name: moved, op: permute, in: gap, dims: [2, 1, 0, 3]}\n"
                          "- {name: out, op: contiguous, in: moved}\n"
                          "outputs: [out]");
  subject_compile(&subject);
  cr_expect_eq(subject.compilation.effort, EFFORT_FULL);
  cr_expect(strstr(subject.compilation.source.text, " = opaque("));
}
