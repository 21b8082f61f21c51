// The real NVRTC, which needs no GPU, and the choice between several copies.
#include "runtime/cuda/nvrtc.h"
#include "base/vector.h"
#include "runtime/cuda/vendor.h"
#include "runtime/modules.h"
#include "support/gpu_double.h"
#include "support/scratch_folder.h"

#include <criterion/criterion.h>
#include <stdio.h>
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
  if (!vendor_path(VENDOR_NVRTC, 0)) cr_skip_test("NVRTC was not found");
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
  cr_assert(compile(source, 11, IMAGE_CUBIN) && strstr(error.message, "lacks sm_11"));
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

// Its every image is its own major version, as one byte.
static const char imitation[] =
    "int nvrtcVersion(int *major, int *minor) { *major = MAJOR, *minor = MINOR; return 0; }\n"
    "int nvrtcGetNumSupportedArchs(int *count) { *count = 2; return 0; }\n"
    "int nvrtcGetSupportedArchs(int *known) { known[0] = 11, known[1] = NEWEST; return 0; }\n"
    "int nvrtcGetCUBINSize(void *p, long *size) { *size = 1; return 0; }\n"
    "int nvrtcGetCUBIN(void *p, char *image) { *image = MAJOR; return 0; }\n"
    "#define NOTHING(name) int nvrtc##name(void) { return 0; }\n"
    "NOTHING(CreateProgram) NOTHING(DestroyProgram) NOTHING(CompileProgram) NOTHING(GetPTX)\n"
    "NOTHING(GetPTXSize) NOTHING(GetProgramLog) NOTHING(GetProgramLogSize) NOTHING(GetErrorString)";

// Makes an imitation in a folder of its own, to which the environment variable then points.
static void install(const char *variable, const char *inside, int version, int newest) {
  const char *root = scratch_path(variable);
  FILE *compiler = popen(arena_printf(&arena,
                                      "mkdir -p %s/%s && cc -shared -fPIC -xc - "
                                      "-DMAJOR=%d -DMINOR=%d -DNEWEST=%d -o %s/%s/libnvrtc.so.%d",
                                      root, inside, VERSION_PARTS(version), newest, root, inside,
                                      VERSION_MAJOR(version)),
                         "w");
  fputs(imitation, compiler);
  cr_assert_eq(pclose(compiler), 0);
  setenv(variable, root, 1);
}

static void use_driver(int version) {
  gpu_double_install();
  gpu_double.driver = version;
  vendor_substitute(vendor_cuda(), NULL, NULL);
}

// No real NVRTC has these architectures, so one that the machine has is passed over too.
Test(nvrtc, the_first_copy_that_can_do_the_work_does_it) {
  install("CUDA_HOME", "lib64", VERSION(12, 1), 12);
  install("CUDA_PATH", "lib", VERSION(12, 8), 11);
  install("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib", VERSION(13, 0), 12);
  use_driver(VERSION(13, 0));
  cr_assert(compile(source, 11, IMAGE_LOADABLE) == SW_OK && *image.bytes == 12, "%s",
            error.message);
  cr_assert(compile(source, 12, IMAGE_LOADABLE) == SW_OK && *image.bytes == 13, "%s",
            error.message);

  gpu_double.driver = VERSION(12, 8);
  cr_assert_eq(compile(source, 12, IMAGE_LOADABLE), SW_ENVIRONMENT);
  static const char *const reasons[] = {
      "CUDA_HOME/lib64/libnvrtc.so.12 is NVRTC 12.1, and 12.4 or later is needed",
      "CUDA_PATH/lib/libnvrtc.so.12 is NVRTC 12.8, which lacks sm_12",
      "cu13/lib/libnvrtc.so.13 is NVRTC 13.0, and the driver is for CUDA 12.8",
      "nvidia-cuda-nvrtc-cu12"};
  for (int at = 0; at < COUNT_OF(reasons); at++)
    cr_expect(strstr(error.message, reasons[at]), "%s", error.message);
  // A cubin for another machine is no concern of this one's driver.
  cr_assert(compile(source, 12, IMAGE_CUBIN) == SW_OK && *image.bytes == 13, "%s", error.message);
}

Test(nvrtc, an_image_for_a_newer_driver_is_not_taken_from_the_cache) {
  install("CUDA_HOME", "lib64", VERSION(13, 0), 11);
  install("CUDA_PATH", "lib64", VERSION(12, 8), 11);
  use_driver(VERSION(13, 0));
  unsetenv("STRIDEWISE_CACHE_MIB");
  cr_assert(compile(source, 11, IMAGE_LOADABLE) == SW_OK && *image.bytes == 13);
  gpu_double.driver = VERSION(12, 9);
  for (int turn = 0; turn < 2; turn++)
    cr_assert(compile(source, 11, IMAGE_LOADABLE) == SW_OK && *image.bytes == 12);
  cr_assert_eq(module_compile_count(), 2);
}

Test(nvrtc, cublas_has_every_function_that_we_call) {
  const char *path = vendor_path(VENDOR_BLAS, 0);
  if (!path) cr_skip_test("cuBLAS was not found");
  VendorCopy copy;
  cr_assert_eq(vendor_open(VENDOR_BLAS, path, 0, &copy, &error), SW_OK, "%s", error.message);
  cr_assert_str_eq(copy.blas.describe(0), "success");
  cr_assert(vendor_open(VENDOR_BLAS, path, VERSION(11, 8), &copy, &error) &&
            strstr(error.message, "the driver is for CUDA 11.8"));
}
