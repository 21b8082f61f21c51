#include "support/gpu_double.h"

#include "base/vector.h"
#include "runtime/disk_cache.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FAILURE = 999, INVALID_VALUE = 7, INSUFFICIENT_DRIVER = 35, NOT_READY = 600 };
enum { GPU_BYTES = 1 << 30 };

GpuDouble gpu_double;

#define MAY_FAIL                                                                                   \
  if (++gpu_double.calls == gpu_double.failing_call) return FAILURE

// A call that undoes something does so even when it reports a failure.
static int outcome(void) { return ++gpu_double.calls == gpu_double.failing_call ? FAILURE : 0; }

#define TRACE(...) (gpu_double.trace ? fprintf(gpu_double.trace, __VA_ARGS__) : 0)

static char *traced;
static size_t traced_size;

void gpu_double_start_trace(void) { gpu_double.trace = open_memstream(&traced, &traced_size); }

char *gpu_double_end_trace(void) {
  fclose(gpu_double.trace);
  gpu_double.trace = NULL;
  return traced;
}

// ---- Memory ----

typedef struct {
  char *address, *contents; // these differ for device memory, whose address is not readable
  size_t bytes;
  MemoryKind kind;
  int device;
} Region;

static Region regions[64];

static Region *region_of(const void *address) {
  for (Region *region = regions; region < regions + COUNT_OF(regions); region++)
    if ((uintptr_t)address - (uintptr_t)region->address < region->bytes) return region;
  return NULL;
}

static char *map(size_t bytes, int protection) {
  char *memory = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cr_assert_neq(memory, MAP_FAILED);
  return memory;
}

void *gpu_double_allocate(MemoryKind kind, int device, size_t bytes) {
  Region *region = regions;
  while (region->bytes) cr_assert_lt(++region, regions + COUNT_OF(regions));
  char *contents = map(bytes, PROT_READ | PROT_WRITE);
  memset(contents, 0xA5, bytes < 4096 ? bytes : 4096);
  *region = (Region){kind == MEMORY_DEVICE ? map(bytes, PROT_NONE) : contents, contents, bytes,
                     kind, device};
  gpu_double.allocations++;
  return region->address;
}

// A device address stays reserved, as the driver's do.
void gpu_double_free(void *memory) {
  Region *region = region_of(memory);
  cr_assert(region && region->address == memory, "%p was not allocated", memory);
  munmap(region->contents, region->bytes);
  *region = (Region){0};
  gpu_double.allocations--;
}

static char *contents_of(const void *address, size_t bytes) {
  const Region *region = region_of(address);
  if (!region) return (char *)address;
  const size_t offset = (size_t)((const char *)address - region->address);
  cr_assert_leq(offset + bytes, region->bytes, "an access runs off its allocation");
  return region->contents + offset;
}

static int locate(const void *address, Residence *residence) {
  MAY_FAIL;
  const Region *region = region_of(address);
  *residence = region ? (Residence){region->kind, region->device, address} : (Residence){0};
  return 0;
}

static int allocate(void **memory, size_t bytes) {
  MAY_FAIL;
  if (bytes > GPU_BYTES) return CUDA_OUT_OF_MEMORY;
  *memory = gpu_double_allocate(MEMORY_DEVICE, gpu_double.current, bytes);
  return 0;
}

static int allocate_pinned(void **memory, size_t bytes) {
  MAY_FAIL;
  *memory = gpu_double.last_pinned = gpu_double_allocate(MEMORY_PINNED, 0, bytes);
  return 0;
}

static int release(void *memory) { return gpu_double_free(memory), outcome(); }
static int give_back(void *memory, void *stream) { return (void)stream, release(memory); }

static int create_pool(void **pool, int device, uint64_t kept_bytes) {
  (void)kept_bytes;
  MAY_FAIL;
  *pool = &regions[device];
  return 0;
}

static int borrow(void **memory, size_t bytes, void *pool, void *stream) {
  (void)stream;
  cr_assert_eq(pool, &regions[gpu_double.current]);
  return allocate(memory, bytes);
}

static int copy(void *to, const void *from, size_t bytes, void *stream) {
  (void)stream;
  MAY_FAIL;
  memcpy(contents_of(to, bytes), contents_of(from, bytes), bytes);
  return 0;
}

static int clear(void *memory, size_t bytes, void *stream) {
  MAY_FAIL;
  TRACE("clear %p, %zu bytes, on %p\n", memory, bytes, stream);
  memset(contents_of(memory, bytes), 0, bytes);
  return 0;
}

// ---- Devices and kernels ----

static char contexts[2];

static const char *describe(int status) { return (void)status, "a planted failure"; }
static bool driver_is_loaded(void) { return true; }
static int driver_version(void) { return gpu_double.driver ? gpu_double.driver : VERSION(13, 0); }
static int device_count(int *count) {
  if (driver_version() < VERSION(13, 0)) return INSUFFICIENT_DRIVER;
  return *count = 2, outcome();
}
static int architecture(int device, int *number) { return *number = 90 - 10 * device, outcome(); }
static int get_device(int *device) { return *device = gpu_double.current > 0, outcome(); }
static int synchronize(void *stream) { return (void)stream, outcome(); }

static int set_device(int device) {
  MAY_FAIL;
  gpu_double.current = device;
  return 0;
}

static int get_context(void **context) {
  *context = gpu_double.current < 0 ? NULL : &contexts[gpu_double.current];
  return outcome();
}

static int set_context(void *context) {
  gpu_double.current = context ? (int)((char *)context - contexts) : -1;
  return outcome();
}

static int exchange_capture_mode(int *mode) {
  const int status = outcome(), before = gpu_double.capture_mode;
  if (status && *mode == CUDA_CAPTURE_RELAXED) return status;
  gpu_double.capture_mode = *mode;
  *mode = before;
  return status;
}

static int is_capturing(void *stream, bool *capturing) {
  (void)stream;
  *capturing = gpu_double.capturing;
  return outcome();
}

static int stream_id(void *stream, uint64_t *id) {
  cr_assert_not(gpu_double.capturing, "a stream that is being captured has no id to give");
  return *id = (uintptr_t)stream, outcome();
}

// An event is the stream that it was last recorded on.
static int create_event(void **event) {
  MAY_FAIL;
  gpu_double.events++;
  *event = map(sizeof(void *), PROT_READ | PROT_WRITE);
  return 0;
}

static int destroy_event(void *event) {
  munmap(event, sizeof(void *));
  return gpu_double.events--, outcome();
}

static int record_event(void *event, void *stream) {
  MAY_FAIL;
  cr_assert_not(gpu_double.capturing, "the event would become part of the CUDA graph");
  *(void **)event = stream;
  return 0;
}

static int query_event(void *event) {
  MAY_FAIL;
  cr_assert_eq(gpu_double.capture_mode, CUDA_CAPTURE_RELAXED, "this could break a capture");
  return gpu_double.busy_stream && *(void **)event == gpu_double.busy_stream ? NOT_READY : 0;
}

// Here a program, its machine code and its library are all its text.
static int load(void **library, const void *image) {
  MAY_FAIL;
  const size_t bytes = strlen(image) + 1;
  gpu_double.libraries++;
  *library = memcpy(map(bytes, PROT_READ | PROT_WRITE), image, bytes);
  return 0;
}

static int unload(void *library) {
  munmap(library, strlen(library) + 1);
  return gpu_double.libraries--, outcome();
}

static int find_kernel(void **kernel, void *library, const char *name) {
  char declared[300];
  snprintf(declared, sizeof declared, ") %s(", name);
  *kernel = strstr(library, declared);
  cr_assert(*kernel, "the library lacks %s", name);
  return outcome();
}

static int target(int device, Target *found) {
  (void)device;
  *found = card_at(0)->target;
  return outcome();
}

static int allow_shared(void *kernel, int bytes) {
  cr_assert(kernel && bytes > 0);
  return outcome();
}

// A kernel is the place of its name in the text, which tells how many words its parameters have.
static void trace_launch(const Launch *wanted, void **parameters, void *stream) {
  const char *text = (const char *)wanted->kernel + strlen(") "), *end = strchr(text, ')');
  char *own = strndup(text, (size_t)(strstr(text, "\n}\n") - text));
  const CacheKey code = cache_key("", own);
  free(own);
  TRACE("%.*s %" PRIx64 " <<<%u, %u, %d, %p>>>%s", (int)strcspn(text, "("), text, code.low,
        wanted->blocks, wanted->threads, wanted->shared_bytes, stream,
        wanted->early ? " early" : "");
  for (const char *at = text; at && at < end; at = strchr(at + 1, ','), parameters++) {
    int words = 1;
    if (!strncmp(at + strspn(at, ",\n "), "const numbers_of_", strlen("const numbers_of_"))) {
      const char *array = text;
      while (sscanf(--array, "i64 at[%d]", &words) != 1) continue;
    }
    for (int word = 0; word < words; word++) {
      const uintptr_t value = ((const uintptr_t *)*parameters)[word];
      const Region *region = region_of((void *)value);
      TRACE(region && region->kind == MEMORY_PINNED ? " pinned" : " %" PRIxPTR, value);
    }
  }
  TRACE("\n");
}

static int launch(const Launch *wanted, void **parameters, void *stream) {
  MAY_FAIL;
  cr_assert(wanted->kernel && wanted->blocks && wanted->threads && parameters);
  if (gpu_double.trace) trace_launch(wanted, parameters, stream);
  gpu_double.launches++;
  gpu_double.launch_device = gpu_double.current;
  gpu_double.launch_stream = stream;
  return 0;
}

// ---- NVRTC ----

static int create_program(void **program, const char *source, const char *name, int header_count,
                          const char *const *headers, const char *const *header_names) {
  cr_assert(source && name && !header_count && !headers && !header_names);
  MAY_FAIL;
  gpu_double.programs++;
  *program = (void *)source;
  return 0;
}

static int destroy_program(void **program) {
  gpu_double.programs--;
  return *program = NULL, outcome();
}

static int compile(void *program, int count, const char *const *options) {
  MAY_FAIL;
  cr_assert(program && count == 3);
  const char *wanted = gpu_double.current ? "--gpu-architecture=sm_80" : "--gpu-architecture=sm_90";
  // An export also asks for PTX.
  if (gpu_double.current || strcmp(options[0], "--gpu-architecture=compute_90") != 0)
    cr_assert_str_eq(options[0], wanted);
  cr_assert_str_eq(options[2], "--fmad=false");
  gpu_double.compiles++;
  return 0;
}

static int version(int *major, int *minor) { return *major = 13, *minor = 0, outcome(); }
static int architecture_count(int *count) { return *count = 2, outcome(); }
static int architectures(int *known) { return known[0] = 80, known[1] = 90, outcome(); }

static int output_size(void *program, size_t *size) {
  return *size = strlen(program) + 1, outcome();
}

static int output(void *program, char *bytes) {
  return memcpy(bytes, program, strlen(program) + 1), outcome();
}

// ---- cuBLAS. It checks and traces every product, and computes those of f32 ----

enum { TYPE_F32 = 0, TYPE_F64 = 1 };

static int math_mode;
static void *blas_workspace;

static int property(int which, int *value) { return *value = which ? 0 : 13, outcome(); }
static int create_handle(void **handle) { return *handle = &math_mode, outcome(); }

static int set_math_mode(void *handle, int mode) {
  MAY_FAIL;
  *(int *)handle = mode;
  return 0;
}

static int set_stream(void *handle, void *stream) {
  (void)handle;
  blas_workspace = NULL;
  gpu_double.launch_stream = stream;
  return outcome();
}

static int set_workspace(void *handle, void *workspace, size_t bytes) {
  cr_assert(handle && region_of(workspace) && (uintptr_t)workspace % 256 == 0);
  blas_workspace = contents_of(workspace, bytes);
  return outcome();
}

static float *element(const void *matrix, int64_t leading, bool transposed, int64_t row,
                      int64_t column) {
  const int64_t place = transposed ? row * leading + column : column * leading + row;
  return (void *)contents_of((const float *)matrix + place, sizeof(float));
}

static int gemm_batched(void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n,
                        int64_t k, const void *alpha, const void *a, int a_type, int64_t a_leading,
                        long long a_stride, const void *b, int b_type, int64_t b_leading,
                        long long b_stride, const void *beta, void *c, int c_type,
                        int64_t c_leading, long long c_stride, int64_t batch, int compute_type,
                        int algorithm) {
  MAY_FAIL;
  cr_assert(*(int *)handle == 16 && blas_workspace && algorithm == -1);
  cr_assert(b_type == a_type && c_type == a_type);
  cr_assert_eq(compute_type, a_type == TYPE_F32 ? 69 : a_type == TYPE_F64 ? 70 : 68);
  if (a_type == TYPE_F64)
    cr_assert(*(const double *)alpha == 1 && *(const double *)beta == 0);
  else
    cr_assert(*(const float *)alpha == 1 && *(const float *)beta == 0);
  TRACE("type %d: ", a_type);
  TRACE("product %d %d of %" PRId64 " by %" PRId64 " by %" PRId64 " by %" PRId64 ", %p %" PRId64
        " %lld, %p %" PRId64 " %lld, %p %" PRId64 " %lld, with %p on %p\n",
        transpose_a, transpose_b, batch, m, n, k, a, a_leading, a_stride, b, b_leading, b_stride, c,
        c_leading, c_stride, blas_workspace, gpu_double.launch_stream);
  if (a_leading < (transpose_a ? k : m) || b_leading < (transpose_b ? n : k) || c_leading < m)
    return INVALID_VALUE;
  for (int64_t at = 0; a_type == TYPE_F32 && at < batch * m * n; at++) {
    const int64_t which = at / (m * n), row = at / n % m, column = at % n;
    float sum = 0;
    for (int64_t inner = 0; inner < k; inner++)
      sum += *element((const float *)a + which * a_stride, a_leading, transpose_a, row, inner) *
             *element((const float *)b + which * b_stride, b_leading, transpose_b, inner, column);
    *element((float *)c + which * c_stride, c_leading, false, row, column) = sum;
  }
  gpu_double.products++;
  return 0;
}

static int gemm(void *handle, int transpose_a, int transpose_b, int64_t m, int64_t n, int64_t k,
                const void *alpha, const void *a, int a_type, int64_t a_leading, const void *b,
                int b_type, int64_t b_leading, const void *beta, void *c, int c_type,
                int64_t c_leading, int compute_type, int algorithm) {
  return gemm_batched(handle, transpose_a, transpose_b, m, n, k, alpha, a, a_type, a_leading, 0, b,
                      b_type, b_leading, 0, beta, c, c_type, c_leading, 0, 1, compute_type,
                      algorithm);
}

const BlasCalls gpu_double_blas = {describe,      create_handle, set_math_mode, set_stream,
                                   set_workspace, gemm,          gemm_batched,  property};

static const CudaCalls cuda = {describe,        driver_is_loaded,
                               device_count,    architecture,
                               target,          get_device,
                               set_device,      get_context,
                               set_context,     exchange_capture_mode,
                               is_capturing,    synchronize,
                               stream_id,       create_event,
                               destroy_event,   record_event,
                               query_event,     locate,
                               allocate,        release,
                               allocate_pinned, release,
                               create_pool,     borrow,
                               give_back,       copy,
                               clear,           load,
                               unload,          find_kernel,
                               allow_shared,    launch,
                               driver_version,  VERSION(13, 0)};

void gpu_double_install_cuda(void) { vendor_substitute(&cuda, NULL, NULL); }

void gpu_double_install(void) {
  static const NvrtcCalls nvrtc = {
      describe, create_program,     destroy_program, compile,     output_size,
      output,   output_size,        output,          output_size, output,
      version,  architecture_count, architectures};
  setenv("STRIDEWISE_CACHE_MIB", "0", 1);
  vendor_substitute(&cuda, &nvrtc, &gpu_double_blas);
}
