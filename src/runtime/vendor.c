// Finds and loads NVRTC and cuBLAS.
#include "runtime/vendor.h"

#include "base/vector.h"
#include "runtime/system.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *name;
  size_t member; // its offset in the table of calls
} Symbol;

typedef struct {
  const char *title, *setting, *package;
  const char *stem;      // of the file's name
  const char *companion; // the stem of a library that it needs from its own folder
  bool share_loaded;     // use the host program's copy, since two cannot share one companion
  const Symbol *symbols;
  void *calls;

  pthread_mutex_t lock;
  char path[PATH_MAX]; // empty until it is found
  bool loaded;
} Library;

static NvrtcCalls nvrtc_calls;
static const Symbol nvrtc_symbols[] = {
    {"nvrtcGetErrorString", offsetof(NvrtcCalls, describe)},
    {"nvrtcCreateProgram", offsetof(NvrtcCalls, create)},
    {"nvrtcDestroyProgram", offsetof(NvrtcCalls, destroy)},
    {"nvrtcCompileProgram", offsetof(NvrtcCalls, compile)},
    {"nvrtcGetProgramLogSize", offsetof(NvrtcCalls, log_size)},
    {"nvrtcGetProgramLog", offsetof(NvrtcCalls, log)},
    {"nvrtcGetCUBINSize", offsetof(NvrtcCalls, cubin_size)},
    {"nvrtcGetCUBIN", offsetof(NvrtcCalls, cubin)},
    {"nvrtcGetPTXSize", offsetof(NvrtcCalls, ptx_size)},
    {"nvrtcGetPTX", offsetof(NvrtcCalls, ptx)},
    {0},
};
static Library nvrtc = {.title = "NVRTC",
                        .setting = "STRIDEWISE_NVRTC",
                        .package = "nvidia-cuda-nvrtc",
                        .stem = "libnvrtc",
                        .companion = "libnvrtc-builtins",
                        .symbols = nvrtc_symbols,
                        .calls = &nvrtc_calls,
                        .lock = PTHREAD_MUTEX_INITIALIZER};

static BlasCalls blas_calls;
static const Symbol blas_symbols[] = {
    {"cublasGetStatusString", offsetof(BlasCalls, describe)},
    {"cublasCreate_v2", offsetof(BlasCalls, create)},
    {"cublasSetMathMode", offsetof(BlasCalls, set_math_mode)},
    {"cublasSetStream_v2", offsetof(BlasCalls, set_stream)},
    {"cublasSetWorkspace_v2", offsetof(BlasCalls, set_workspace)},
    {"cublasGemmEx_64", offsetof(BlasCalls, gemm)},
    {"cublasGemmStridedBatchedEx_64", offsetof(BlasCalls, gemm_batched)},
    {0},
};
static Library blas = {.title = "cuBLAS",
                       .setting = "STRIDEWISE_CUBLAS",
                       .package = "nvidia-cublas",
                       .stem = "libcublas",
                       .companion = "libcublasLt",
                       .share_loaded = true,
                       .symbols = blas_symbols,
                       .calls = &blas_calls,
                       .lock = PTHREAD_MUTEX_INITIALIZER};

static const CudaCalls *cuda_double;
static const NvrtcCalls *nvrtc_double;
static const BlasCalls *blas_double;

// Stores in `path` the first file that the pattern matches.
PRINTF_LIKE(2, 3) static bool match(char path[PATH_MAX], const char *format, ...) {
  char pattern[PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(pattern, sizeof pattern, format, arguments);
  va_end(arguments);
  if (length >= PATH_MAX) return false;
  glob_t matches = {0};
  const bool found = !glob(pattern, 0, NULL, &matches);
  if (found) (void)snprintf(path, PATH_MAX, "%s", matches.gl_pathv[0]);
  globfree(&matches);
  return found;
}

static bool ask_loader(char path[PATH_MAX], const char *file, int flags) {
  void *handle = dlopen(file, RTLD_LAZY | flags);
  struct link_map *map;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map)) return false;
  (void)snprintf(path, PATH_MAX, "%s", map->l_name);
  return true;
}

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) : 0;
}

static bool find_in_toolkit(char path[PATH_MAX], const char *file) {
  const char *roots[] = {system_setting("CUDA_HOME"), system_setting("CUDA_PATH"),
                         "/usr/local/cuda"};
  for (int at = 0; at < COUNT_OF(roots); at++)
    if (roots[at] &&
        (match(path, "%s/lib64/%s", roots[at], file) || match(path, "%s/lib/%s", roots[at], file)))
      return true;
  return false;
}

// NVIDIA's wheels lie beside our own package, or else in the active Python environment.
static bool find_in_wheels(char path[PATH_MAX], const char *file) {
  Dl_info own;
  if (dladdr(&nvrtc, &own) && own.dli_fname && own.dli_fname[0] == '/') {
    const int length = folder_length(own.dli_fname);
    if (match(path, "%.*s/../nvidia/*/lib/%s", length, own.dli_fname, file) ||
        match(path, "%.*s/../../nvidia/*/lib/%s", length, own.dli_fname, file))
      return true;
  }
  const char *roots[] = {system_setting("VIRTUAL_ENV"), system_setting("CONDA_PREFIX")};
  for (int at = 0; at < COUNT_OF(roots); at++)
    if (roots[at] && match(path, "%s/lib/python3*/site-packages/nvidia/*/lib/%s", roots[at], file))
      return true;
  return false;
}

static sw_status find(Library *library, Error *error) {
  if (*library->path) return SW_OK;
  const char *chosen = system_setting(library->setting);
  if (chosen) {
    (void)snprintf(library->path, PATH_MAX, "%s", chosen);
    return SW_OK;
  }
  // A driver that runs our cudart also runs what that version, or an older one, compiles.
  for (int major = cudart_major ? cudart_major : 13; major >= 12; major--) {
    char file[64];
    (void)snprintf(file, sizeof file, "%s.so.%d", library->stem, major);
    if ((library->share_loaded && ask_loader(library->path, file, RTLD_NOLOAD)) ||
        find_in_toolkit(library->path, file) || ask_loader(library->path, file, 0) ||
        find_in_wheels(library->path, file))
      return SW_OK;
  }
  return fail(error, SW_ENVIRONMENT,
              "%s was not found. Install the CUDA toolkit or the Python package %s, or set %s to "
              "the path of %s.so",
              library->title, library->package, library->setting, library->stem);
}

static sw_status load(Library *library, Error *error) {
  if (library->loaded) return SW_OK;
  TRY(find(library, error));
  const char *path = library->path;
  char companion[PATH_MAX];
  if (match(companion, "%.*s/%s.so.*", folder_length(path), path, library->companion))
    (void)dlopen(companion, RTLD_LAZY);

  void *handle = dlopen(path, RTLD_LAZY);
  if (!handle)
    return fail(error, SW_ENVIRONMENT, "%s could not be loaded: %s", library->title, dlerror());
  for (const Symbol *symbol = library->symbols; symbol->name; symbol++) {
    void *function = dlsym(handle, symbol->name);
    if (!function)
      return fail(error, SW_ENVIRONMENT, "%s lacks %s: it is not %s of CUDA 12 or later", path,
                  symbol->name, library->title);
    memcpy((char *)library->calls + symbol->member, &function, sizeof function);
  }
  library->loaded = true;
  return SW_OK;
}

static sw_status locked(sw_status (*work)(Library *, Error *), Library *library, Error *error) {
  pthread_mutex_lock(&library->lock);
  const sw_status status = work(library, error);
  pthread_mutex_unlock(&library->lock);
  return status;
}

const CudaCalls *vendor_cuda(void) { return cuda_double ? cuda_double : cudart_calls; }

sw_status vendor_nvrtc(const NvrtcCalls **calls, Error *error) {
  *calls = nvrtc_double ? nvrtc_double : &nvrtc_calls;
  return nvrtc_double ? SW_OK : locked(load, &nvrtc, error);
}

sw_status vendor_blas(const BlasCalls **calls, Error *error) {
  *calls = blas_double ? blas_double : &blas_calls;
  return blas_double ? SW_OK : locked(load, &blas, error);
}

sw_status vendor_describe_nvrtc(Text *text, Error *error) {
  if (nvrtc_double) return SW_OK;
  TRY(locked(find, &nvrtc, error));
  system_describe_file(text, nvrtc.path);
  return SW_OK;
}

void vendor_substitute(const CudaCalls *cuda, const NvrtcCalls *compiler,
                       const BlasCalls *products) {
  cuda_double = cuda;
  nvrtc_double = compiler;
  blas_double = products;
}
