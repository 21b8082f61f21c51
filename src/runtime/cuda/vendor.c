// Loads NVRTC and cuBLAS, and says why a copy will not do.
#include "runtime/cuda/vendor.h"

#include "base/lock.h"
#include "runtime/cuda/library_search.h"
#include "runtime/system.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *name;
  size_t member; // its offset in a VendorCopy
} Symbol;

static const Symbol nvrtc_symbols[] = {
    {"nvrtcVersion", offsetof(VendorCopy, nvrtc.version)},
    {"nvrtcGetErrorString", offsetof(VendorCopy, nvrtc.describe)},
    {"nvrtcCreateProgram", offsetof(VendorCopy, nvrtc.create)},
    {"nvrtcDestroyProgram", offsetof(VendorCopy, nvrtc.destroy)},
    {"nvrtcCompileProgram", offsetof(VendorCopy, nvrtc.compile)},
    {"nvrtcGetProgramLogSize", offsetof(VendorCopy, nvrtc.log_size)},
    {"nvrtcGetProgramLog", offsetof(VendorCopy, nvrtc.log)},
    {"nvrtcGetCUBINSize", offsetof(VendorCopy, nvrtc.cubin_size)},
    {"nvrtcGetCUBIN", offsetof(VendorCopy, nvrtc.cubin)},
    {"nvrtcGetPTXSize", offsetof(VendorCopy, nvrtc.ptx_size)},
    {"nvrtcGetPTX", offsetof(VendorCopy, nvrtc.ptx)},
    {"nvrtcGetNumSupportedArchs", offsetof(VendorCopy, nvrtc.architecture_count)},
    {"nvrtcGetSupportedArchs", offsetof(VendorCopy, nvrtc.architectures)},
    {0},
};

static const Symbol blas_symbols[] = {
    {"cublasGetProperty", offsetof(VendorCopy, blas.property)},
    {"cublasGetStatusString", offsetof(VendorCopy, blas.describe)},
    {"cublasCreate_v2", offsetof(VendorCopy, blas.create)},
    {"cublasSetMathMode", offsetof(VendorCopy, blas.set_math_mode)},
    {"cublasSetStream_v2", offsetof(VendorCopy, blas.set_stream)},
    {"cublasSetWorkspace_v2", offsetof(VendorCopy, blas.set_workspace)},
    {"cublasGemmEx_64", offsetof(VendorCopy, blas.gemm)},
    {"cublasGemmStridedBatchedEx_64", offsetof(VendorCopy, blas.gemm_batched)},
    {0},
};

typedef struct {
  const char *title, *setting, *package;
  const char *companion; // the stem of a library that it needs from its own folder
  const Symbol *symbols;
  LibrarySearch search;
  bool substituted;
  VendorCopy substitute;
} Library;

static Library libraries[] = {
    [VENDOR_NVRTC] = {.title = "NVRTC",
                      .setting = "STRIDEWISE_NVRTC",
                      .package = "nvidia-cuda-nvrtc",
                      .companion = "libnvrtc-builtins",
                      .symbols = nvrtc_symbols,
                      .search = {.stem = "libnvrtc"}},
    // Two copies of cuBLAS cannot share one companion, so the host program's comes first.
    [VENDOR_BLAS] = {.title = "cuBLAS",
                     .setting = "STRIDEWISE_CUBLAS",
                     .package = "nvidia-cublas",
                     .companion = "libcublasLt",
                     .symbols = blas_symbols,
                     .search = {.stem = "libcublas", .loaded_first = true}},
};

static const CudaCalls *cuda_double;

const CudaCalls *vendor_cuda(void) { return cuda_double ? cuda_double : cudart_calls; }

const char *vendor_path(VendorLibrary library, int choice) {
  Library *wanted = &libraries[library];
  const char *only = wanted->substituted ? "a substitute" : system_setting(wanted->setting);
  if (only) return choice ? NULL : only;
  return library_search_path(&wanted->search, choice);
}

// It is never unloaded, so asking again is cheap.
static sw_status load(const Library *library, VendorCopy *copy, Error *error) {
  library_load_beside(copy->path, library->companion);
  void *handle = dlopen(copy->path, RTLD_LAZY);
  if (!handle)
    return fail(error, SW_ENVIRONMENT, "%s could not be loaded: %s", copy->path, dlerror());
  for (const Symbol *symbol = library->symbols; symbol->name; symbol++) {
    void *function = dlsym(handle, symbol->name);
    if (!function)
      return fail(error, SW_ENVIRONMENT, "%s lacks %s: it is not %s of CUDA 12 or later",
                  copy->path, symbol->name, library->title);
    memcpy((char *)copy + symbol->member, &function, sizeof function);
  }
  return SW_OK;
}

sw_status vendor_open(VendorLibrary library, const char *path, int driver, VendorCopy *copy,
                      Error *error) {
  const Library *wanted = &libraries[library];
  *copy = wanted->substitute;
  copy->path = path;
  forks_hold();
  const sw_status status = wanted->substituted ? SW_OK : load(wanted, copy, error);
  forks_resume();
  TRY(status);

  enum { PROPERTY_MAJOR, PROPERTY_MINOR };
  const bool is_nvrtc = library == VENDOR_NVRTC;
  int major = 0, minor = 0;
  int failure =
      is_nvrtc ? copy->nvrtc.version(&major, &minor) : copy->blas.property(PROPERTY_MAJOR, &major);
  if (!failure && !is_nvrtc) failure = copy->blas.property(PROPERTY_MINOR, &minor);
  if (failure)
    return fail(error, SW_ENVIRONMENT, "%s failed to tell its version: %s", path,
                (is_nvrtc ? copy->nvrtc.describe : copy->blas.describe)(failure));
  copy->version = VERSION(major, minor);
  // A driver runs the machine code of any release of its own major version, or of an earlier one.
  if (driver && major > VERSION_MAJOR(driver))
    return fail(error, SW_ENVIRONMENT, "%s is %s %d.%d, and the driver is for CUDA %d.%d", path,
                wanted->title, major, minor, VERSION_PARTS(driver));
  return SW_OK;
}

void vendor_note_refusal(VendorRefusals *refusals, const Error *why) {
  const size_t used = strlen(refusals->text);
  (void)snprintf(refusals->text + used, sizeof refusals->text - used, "\n  %.500s", why->message);
}

sw_status vendor_give_up(VendorLibrary library, int driver, const VendorRefusals *refusals,
                         Error *error) {
  const Library *wanted = &libraries[library];
  char for_driver[64] = "";
  if (driver)
    (void)snprintf(for_driver, sizeof for_driver, " for the driver's CUDA %d.%d",
                   VERSION_PARTS(driver));
  // NVIDIA's packages for CUDA 12 have a suffix, and later ones have none.
  const char *suffix = VERSION_MAJOR(driver) == 12 ? "-cu12" : "";
  if (*refusals->text)
    return fail(error, SW_ENVIRONMENT,
                "no %s here will do%s:%s\nInstall one that does, from the CUDA toolkit or the "
                "Python package %s%s. %s names the only one to try",
                wanted->title, for_driver, refusals->text, wanted->package, suffix,
                wanted->setting);
  return fail(
      error, SW_ENVIRONMENT,
      "%s was not found. Install the CUDA toolkit or the Python package %s%s%s, or set %s to "
      "the path of %s.so",
      wanted->title, wanted->package, suffix, for_driver, wanted->setting, wanted->search.stem);
}

void vendor_substitute(const CudaCalls *cuda, const NvrtcCalls *compiler,
                       const BlasCalls *products) {
  cuda_double = cuda;
  libraries[VENDOR_NVRTC].substituted = compiler;
  libraries[VENDOR_BLAS].substituted = products;
  if (compiler) libraries[VENDOR_NVRTC].substitute.nvrtc = *compiler;
  if (products) libraries[VENDOR_BLAS].substitute.blas = *products;
}
