// The real NVRTC, which needs no GPU.
#include "runtime/nvrtc.h"
#include "runtime/modules.h"
#include "runtime/vendor.h"
#include "support/scratch_folder.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "extern \"C\" __global__ void k(float *x) { x[0] = x[1] * x[2] + x[3]; }";

static Arena arena;
static Text image;
static Error error;

static void clean_up(void) {
  arena_free(&arena);
  scratch_folder_remove();
}

TestSuite(nvrtc, .init = scratch_folder_make, .fini = clean_up);

static sw_status compile(const char *text, int architecture, ImageFormat format) {
  image = (Text){.arena = &arena};
  return nvrtc_compile(text, architecture, format, &image, &error);
}

static void need_nvrtc(void) {
  const NvrtcCalls *calls;
  if (vendor_nvrtc(&calls, &error) != SW_OK) cr_skip_test("%s", error.message);
}

Test(nvrtc, does_not_contract_into_fma) {
  need_nvrtc();
  cr_assert_eq(compile(source, 90, IMAGE_PTX), SW_OK, "%s", error.message);
  cr_assert(strstr(image.bytes, "mul.rn.f32") && !strstr(image.bytes, "fma"), "%s", image.bytes);
  cr_assert_eq(image.length, strlen(image.bytes));
}

Test(nvrtc, caches_by_target) {
  need_nvrtc();
  for (int turn = 0; turn < 4; turn++) {
    cr_assert_eq(compile(source, turn % 2 ? 80 : 90, IMAGE_CUBIN), SW_OK, "%s", error.message);
    cr_assert(!memcmp(image.bytes, "\177ELF", 4));
  }
  cr_assert_eq(module_compile_count(), 2);
}

Test(nvrtc, failures_carry_the_log) {
  need_nvrtc();
  cr_assert(compile("not_a_type x;", 90, IMAGE_CUBIN) && strstr(error.message, "not_a_type"));
  cr_assert(compile(source, 11, IMAGE_CUBIN) && strstr(error.message, "sm_11, which"));
  cr_assert_eq(scratch_count("cache/*.kernel"), 0);
}

Test(nvrtc, an_override_is_never_swapped_for_another) {
  setenv("STRIDEWISE_NVRTC", scratch_path("absent.so"), 1);
  cr_assert(compile(source, 90, IMAGE_PTX) == SW_ENVIRONMENT && strstr(error.message, "absent.so"));
}

Test(nvrtc, another_library_is_recognised) {
  setenv("STRIDEWISE_NVRTC", "libm.so.6", 1);
  cr_assert(compile(source, 90, IMAGE_PTX) == SW_ENVIRONMENT && strstr(error.message, "lacks"));
}

Test(nvrtc, cublas_has_every_function_that_we_call) {
  const BlasCalls *calls;
  const sw_status status = vendor_blas(&calls, &error);
  if (status != SW_OK && strstr(error.message, "not found")) cr_skip_test("%s", error.message);
  cr_assert_eq(status, SW_OK, "%s", error.message);
  cr_assert_str_eq(calls->describe(0), "success");
}
